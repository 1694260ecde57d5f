//! What each C function for models means.

use aclguard_hal::Side;
use aclguard_hal::table::{Function, Returns, aipp};

use super::call::{
    AippCall, AippPart, Bytes, DescriptorCall, Digest, Gear, Image, Load, ModelCall, ModelFile,
    Question, Run, RunKind, SetGear, Topic,
};
use crate::finding::ObjectKind;
use crate::validator::call::{Call, Handle};
use crate::validator::decode::{Arg, Decoder, Pointees};

impl Decoder<'_> {
    pub(in crate::validator) fn inference_call<'p>(&self, seen: Pointees<'p>) -> Option<Call<'p>> {
        let descriptor =
            || self.descriptor_call(seen).or_else(|| self.question(seen).map(DescriptorCall::Ask));
        self.model_call(seen).map(Call::Model).or_else(|| descriptor().map(Call::Descriptor))
    }

    pub(in crate::validator) fn is_null(&self, index: usize) -> bool {
        self.any(index) == Handle::Null
    }

    pub(in crate::validator) fn id(&self, index: usize) -> Option<u32> {
        self.int(index).map(|id| id as u32)
    }

    /// A pointer and the size that follows it.
    pub(in crate::validator) fn bytes(&self, index: usize) -> Bytes {
        Bytes { pointer: self.arg(index).pointer(), size: self.size(index + 1) }
    }

    /// As many of the integers as argument `count` says, if they are all known.
    pub(in crate::validator) fn counted<'p>(
        &self,
        seen: Pointees<'p>,
        count: usize,
    ) -> Option<&'p [i64]> {
        seen.integers?.get(..usize::try_from(self.int(count)?).ok()?)
    }

    pub(super) fn file<'p>(&self, index: usize, seen: Pointees<'p>) -> Image<'p> {
        if self.is_null(index) { Image::NullPath } else { Image::File(seen.model) }
    }

    fn model_call<'p>(&self, seen: Pointees<'p>) -> Option<ModelCall<'p>> {
        use Function::*;
        let load = |image, output: usize, has_memory: bool| {
            let memory = |index| if has_memory { self.bytes(output + index) } else { Bytes::NULL };
            let has_output = !self.is_null(output);
            ModelCall::Load(Load { image, has_output, work: memory(1), weights: memory(3) })
        };
        let query = |image, outputs: usize| {
            let nulls = [(outputs, "`workSize`"), (outputs + 1, "`weightSize`")];
            let null = nulls.into_iter().find(|&(index, _)| self.is_null(index));
            ModelCall::QuerySize { image, null_output: null.map(|(_, name)| name) }
        };
        let run = |mode, config| {
            let (model, inputs, outputs) = (self.id(0), self.any(1), self.any(2));
            ModelCall::Execute(Run { model, inputs, outputs, mode, config })
        };
        let gear = |gear| {
            let (model, inputs, index) = (self.id(0), self.any(1), self.size(2));
            ModelCall::SetGear(SetGear { model, inputs, index, gear })
        };
        let (file, memory) = (self.file(0, seen), Image::Memory(self.bytes(0)));
        Some(match self.function {
            aclmdlLoadFromFile | aclmdlLoadFromFileWithQ => load(file, 1, false),
            aclmdlLoadFromFileWithMem => load(file, 1, true),
            aclmdlLoadFromMem | aclmdlLoadFromMemWithQ => load(memory, 2, false),
            aclmdlLoadFromMemWithMem => load(memory, 2, true),
            aclmdlLoadFromModel => load(Image::File(ModelFile::Unknown), 2, false),
            aclmdlLoadWithConfig => ModelCall::LoadWithConfig {
                config: self.any(0),
                file: seen.model,
                has_output: !self.is_null(1),
            },
            aclmdlQuerySize => query(file, 1),
            aclmdlQuerySizeFromMem => query(memory, 2),
            aclmdlSetAttribute | aclmdlGetAttribute => ModelCall::Attribute {
                model: self.id(0),
                attribute: self.int(1),
                has_value: !self.is_null(2),
            },
            aclmdlUnload => ModelCall::Unload(self.id(0)),

            aclmdlExecute => run(RunKind::Blocking, None),
            aclmdlExecuteV2 if self.is_null(3) => run(RunKind::Blocking, Some(self.any(4))),
            aclmdlExecuteV2 => run(RunKind::BlockingOn(self.any(3)), Some(self.any(4))),
            aclmdlExecuteAsync => run(RunKind::Queued(self.any(3)), None),
            aclmdlExecuteAsyncV2 => run(RunKind::Queued(self.any(3)), Some(self.any(4))),

            aclmdlSetDynamicBatchSize => gear(Gear::Batch(self.size(3))),
            aclmdlSetDynamicHWSize => {
                gear(Gear::Resolution { height: self.size(3), width: self.size(4) })
            }
            aclmdlSetInputDynamicDims if self.is_null(3) => gear(Gear::NullDims),
            aclmdlSetInputDynamicDims => gear(Gear::Dims(seen.integers)),
            #[cfg(feature = "alloc")]
            _ if let Some(call) = self.bundle_call(seen) => ModelCall::Bundle(call),
            _ => ModelCall::Aipp(self.aipp_call()?),
        })
    }

    fn aipp_call(&self) -> Option<AippCall> {
        use Function::*;
        let (model, setter) = (self.id(0), self.function);
        // The numbers from this argument on, unless a switch before them is off.
        let numbers = |part: AippPart, first: usize, count: usize| match self.int(1) {
            Some(0) if aipp::has_switch(setter) => (part, Arg::Int(0)),
            None => (part, Arg::Unknown),
            Some(_) => part.with((first..first + count).map(|index| self.int(index))),
        };
        let change = match setter {
            aclmdlCreateAIPP => return Some(AippCall::Create(self.size(0))),
            aclmdlSetInputAIPP | aclmdlSetAIPPByInputIndex => {
                let (inputs, index, settings) = (self.any(1), self.size(2), self.any(3));
                let names_pictures = setter == aclmdlSetAIPPByInputIndex;
                return Some(AippCall::Apply { model, inputs, index, names_pictures, settings });
            }
            aclmdlGetAippType | aclmdlGetFirstAippInfo => {
                return Some(AippCall::Ask {
                    model,
                    index: self.size(1),
                    null: self.refused_null(),
                });
            }
            aclmdlSetAIPPInputFormat => Some(numbers(AippPart::Format, 1, 1)),
            aclmdlSetAIPPSrcImageSize => Some(numbers(AippPart::Sides, 1, 2)),
            aclmdlSetAIPPCscParams => Some(numbers(AippPart::Converts, 1, 1)),
            aclmdlSetAIPPCropParams => Some(numbers(AippPart::Crop, 2, 4)),
            aclmdlSetAIPPPaddingParams => Some(numbers(AippPart::Padding, 2, 4)),
            aclmdlSetAIPPScfParams => Some(numbers(AippPart::Resizes, 1, 1)),
            aclmdlSetAIPPRbuvSwapSwitch
            | aclmdlSetAIPPAxSwapSwitch
            | aclmdlSetAIPPDtcPixelMean
            | aclmdlSetAIPPDtcPixelMin
            | aclmdlSetAIPPPixelVarReci => None,
            _ => return None,
        };
        let refused = aipp::out_of_range(setter, |index| self.int(index));
        let picture = aipp::picture_argument(setter).map(|index| self.size(index));
        Some(AippCall::Set { settings: self.any(0), refused, picture, change })
    }

    fn descriptor_call<'p>(&self, seen: Pointees<'p>) -> Option<DescriptorCall<'p>> {
        use Function::*;
        use ObjectKind as Kind;
        let first = self.any(0);
        Some(match self.function {
            aclmdlCreateDesc => DescriptorCall::Create(Kind::ModelDesc),
            aclmdlCreateDataset => DescriptorCall::Create(Kind::Dataset),
            aclmdlCreateConfigHandle => DescriptorCall::Create(Kind::LoadConfig),
            aclmdlCreateExecConfigHandle => DescriptorCall::Create(Kind::RunConfig),
            aclmdlBundleCreateQueryInfo => DescriptorCall::Create(Kind::BundleQuery),
            aclmdlBundleDestroyQueryInfo => DescriptorCall::Destroy(Kind::BundleQuery, first),
            aclmdlDestroyDesc => DescriptorCall::Destroy(Kind::ModelDesc, first),
            aclmdlDestroyDataset => DescriptorCall::Destroy(Kind::Dataset, first),
            aclmdlDestroyConfigHandle => DescriptorCall::Destroy(Kind::LoadConfig, first),
            aclmdlDestroyExecConfigHandle => DescriptorCall::Destroy(Kind::RunConfig, first),
            aclmdlDestroyAIPP => DescriptorCall::Destroy(Kind::Aipp, first),
            aclDestroyDataBuffer => DescriptorCall::Destroy(Kind::DataBuffer, first),
            aclDestroyTensorDesc => DescriptorCall::Destroy(Kind::TensorDesc, first),
            aclmdlSetExecConfigOpt => DescriptorCall::Use(Kind::RunConfig, first),

            aclCreateDataBuffer => DescriptorCall::CreateDataBuffer(self.bytes(0)),
            aclUpdateDataBuffer => DescriptorCall::UpdateDataBuffer(first, self.bytes(1)),
            aclGetDataBufferAddr => DescriptorCall::GetAddress(first),
            aclGetDataBufferSize => DescriptorCall::GetSize { buffer: first, is_narrow: true },
            aclGetDataBufferSizeV2 => DescriptorCall::GetSize { buffer: first, is_narrow: false },

            aclmdlAddDatasetBuffer => {
                DescriptorCall::AddBuffer { dataset: first, buffer: self.any(1) }
            }
            aclmdlGetDatasetNumBuffers => DescriptorCall::CountBuffers(first),
            aclmdlGetDatasetBuffer => {
                DescriptorCall::GetBuffer { dataset: first, index: self.size(1) }
            }
            aclmdlGetDatasetTensorDesc => {
                DescriptorCall::GetTensor { dataset: first, index: self.size(1) }
            }
            aclmdlSetDatasetTensorDesc => DescriptorCall::SetTensor {
                dataset: first,
                tensor: self.any(1),
                index: self.size(2),
            },
            aclCreateTensorDesc => DescriptorCall::CreateTensor(self.counted(seen, 1)),
            aclSetTensorFormat | aclSetTensorStorageFormat | aclSetTensorOriginFormat => {
                DescriptorCall::Use(Kind::TensorDesc, first)
            }

            aclmdlSetConfigOpt => DescriptorCall::SetLoadOption {
                config: first,
                attribute: self.int(1),
                value: (!self.is_null(2)).then_some(seen.value),
            },
            aclmdlSetExternalWeightAddress => DescriptorCall::SetExternalWeights {
                config: first,
                null: self.refused_null(),
                memory: self.bytes(2),
            },
            aclmdlGetDesc => DescriptorCall::GetDesc { desc: first, model: self.id(1) },
            aclmdlGetDescFromFile => {
                DescriptorCall::GetDescOfImage { desc: first, image: self.file(1, seen) }
            }
            aclmdlGetDescFromMem => {
                DescriptorCall::GetDescOfImage { desc: first, image: Image::Memory(self.bytes(1)) }
            }
            _ => DescriptorCall::Tensor(self.tensor_call(seen)?),
        })
    }

    fn question(&self, seen: Pointees<'_>) -> Option<Question> {
        use Function::*;
        use Side::{Input, Output};
        let (index, name) = (self.size(1), seen.text.map(Digest::of_name));
        let topic = match self.function {
            aclmdlGetNumInputs => Topic::Count(Input),
            aclmdlGetNumOutputs => Topic::Count(Output),
            aclmdlGetInputSizeByIndex => Topic::Size(Input, index),
            aclmdlGetOutputSizeByIndex => Topic::Size(Output, index),
            aclmdlGetInputDims
            | aclmdlGetInputDimsV2
            | aclmdlGetInputDimsRange
            | aclmdlGetInputNameByIndex
            | aclmdlGetInputFormat
            | aclmdlGetInputDataType => Topic::Tensor(Input, index),
            aclmdlGetOutputDims
            | aclmdlGetOutputNameByIndex
            | aclmdlGetOutputFormat
            | aclmdlGetOutputDataType => Topic::Tensor(Output, index),
            aclmdlGetInputIndexByName => Topic::Index(Input, name),
            aclmdlGetOutputIndexByName => Topic::Index(Output, name),
            aclmdlGetCurOutputDims => Topic::CurrentOutputDims(index),
            aclmdlGetTensorRealName | aclmdlGetOpAttr => Topic::Text,
            aclmdlGetDynamicBatch | aclmdlGetDynamicHW => Topic::Gears,
            aclmdlGetInputDynamicGearCount => Topic::DimsGears { index, room: None },
            aclmdlGetInputDynamicDims => Topic::DimsGears { index, room: self.size(3) },
            _ => return None,
        };
        let returns_code = self.function.signature().returns == Returns::Code;
        Some(Question { desc: self.any(0), topic, returns_code, null: self.refused_null() })
    }
}
