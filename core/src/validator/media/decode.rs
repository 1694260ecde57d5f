//! What each C function for media means. Those for descriptions follow from their rows.

use aclguard_hal::AclCode;
use aclguard_hal::table::{Action, Function, Header, Returns, Role};

use super::call::{Field, Filter, MediaCall, MediaObject, MediaWork};
use crate::finding::ObjectKind;
use crate::validator::call::{Call, Family, Handle};
use crate::validator::decode::{Arg, Decoder, Pointees};

impl Decoder<'_> {
    pub(in crate::validator) fn media_call<'p>(&self, seen: Pointees<'p>) -> Option<Call<'p>> {
        let signature = self.function.signature();
        if signature.header != Header::Dvpp {
            return None;
        }
        let call = self.media_refusal().or_else(|| self.media_meaning(seen))?;
        let code = (signature.returns == Returns::Code).then_some(AclCode::INVALID_PARAM);
        let refusal = |parameter| Call::Media(MediaCall::NullArgument { parameter, code });
        Some(self.refused_null().map_or(call, refusal))
    }

    /// The refusal of an argument that is wrong whatever the state.
    fn media_refusal(&self) -> Option<Call<'static>> {
        use Function::*;
        let code = AclCode::INVALID_PARAM;
        match self.function {
            acldvppGetHistData | acldvppGetLutMapData => {
                self.bad_value(1, |it| it < 3, "0, 1 or 2", code)
            }
            acldvppSetBorderConfigValue => self.bad_value(1, |it| it < 4, "from 0 to 3", code),
            acldvppSetBorderConfigTop
            | acldvppSetBorderConfigBottom
            | acldvppSetBorderConfigLeft
            | acldvppSetBorderConfigRight => {
                self.bad_value(1, |it| it <= 65535, "at most 65535", code)
            }
            acldvppVpcCalcHistAsync | acldvppVpcPyrDownAsync => {
                (!matches!(self.arg(3), Arg::Int(0) | Arg::Unknown))
                    .then_some(Call::Media(MediaCall::Reserved))
            }
            function => {
                let (setter, size) = function.numbered_parameter(self.int(1)?)?;
                let Some(size) = size else {
                    return self.bad_value(
                        1,
                        |_| false,
                        "a parameter of this kind of channel",
                        code,
                    );
                };
                // The value is copied whole, so only its destination may be the longer.
                let (fits, allowed): (fn(&u64, &u64) -> bool, _) = match setter == function {
                    true => (u64::le, "the size of the parameter"),
                    false => (u64::ge, "at least the size of the parameter"),
                };
                self.bad_value(2, |length| fits(&(length as u64), &size), allowed, code)
            }
        }
    }

    fn media_meaning<'p>(&self, seen: Pointees<'p>) -> Option<Call<'p>> {
        use Function::*;
        let (channel, jpeg) = (self.any(0), seen.jpeg);
        Some(Call::Media(match self.function {
            acldvppMalloc | acldvppMallocWithCfg => {
                let (family, size) = (Family::Media, self.size(1));
                return Some(Call::Allocate { family, size, padded: true });
            }
            acldvppFree => {
                let free =
                    |pointer| Call::Free { family: Family::Media, pointer, synchronize: false };
                return Some(self.arg(0).pointer().map_or(Call::Harmless, free));
            }
            acldvppPngGetImageInfo | acldvppPngPredictDecSize => {
                MediaCall::ReadHeader { jpeg: None, format: None }
            }
            acldvppJpegGetImageInfo | acldvppJpegGetImageInfoV2 => {
                MediaCall::ReadHeader { jpeg, format: None }
            }
            acldvppJpegPredictDecSize => {
                MediaCall::ReadHeader { jpeg, format: Some(self.value(2)) }
            }
            acldvppJpegPredictEncSize => {
                MediaCall::PredictEncoded { picture: self.any(0), config: self.any(1) }
            }
            acldvppCreateRoiConfig => {
                MediaCall::CreateRegion([0, 1, 2, 3].map(|at| self.value(at)))
            }
            acldvppCreateBatchPicDesc => MediaCall::CreateBatch(self.value(0)),
            acldvppGetPicDesc => {
                MediaCall::GetPicture { batch: self.any(0), index: self.int(1).map(|it| it as u64) }
            }
            acldvppClearHist => {
                MediaCall::Touch(MediaObject(ObjectKind::Histogram, self.any(0)), "cleared")
            }
            acldvppGetHistRetCode => {
                MediaCall::Touch(MediaObject(ObjectKind::Histogram, self.any(0)), "read")
            }
            // These give an address or a value that no rule depends on.
            acldvppGetHistData | acldvppGetLutMapData | acldvppGetBorderConfigValue => {
                MediaCall::Get(self.first_object()?, Field::Other)
            }
            acldvppSetBorderConfigValue | acldvppSetChannelDescParam => {
                MediaCall::Set(self.first_object()?, Field::Other, Arg::Unknown)
            }
            aclvdecSendFrame | aclvdecSendSkippedFrame => {
                MediaCall::SendPacket { channel, packet: self.any(1), output: self.named("output") }
            }
            aclvencSendFrame => {
                MediaCall::SendPicture { channel, picture: self.any(1), config: self.any(3) }
            }
            _ => match self.first(ObjectKind::Stream) {
                Some(stream) => MediaCall::Task { channel, stream, work: self.media_work(seen)? },
                None => self.object_call()?,
            },
        }))
    }

    fn media_work<'p>(&self, seen: Pointees<'p>) -> Option<MediaWork<'p>> {
        use Function::*;
        let (input, output) = (self.any(1), self.named("outputDesc"));
        let mut data = self.bytes(1);
        data.size = self.int(2).map(|size| size as u64);
        let filter = |filter, object| MediaWork::Filter { filter, input, output, object };
        Some(match self.function {
            acldvppJpegDecodeAsync => {
                MediaWork::DecodeJpeg { data, output: output?, jpeg: seen.jpeg }
            }
            acldvppPngDecodeAsync => MediaWork::DecodePng { data, output: output? },
            acldvppJpegEncodeAsync => {
                let (data, length) = (self.pointer(2), self.pointer(3));
                MediaWork::EncodeJpeg { input, data, length, config: self.any(4) }
            }
            acldvppVpcConvertColorAsync => filter(Filter::Convert, Handle::Null),
            acldvppVpcPyrDownAsync => filter(Filter::Halve, Handle::Null),
            acldvppVpcEqualizeHistAsync => filter(Filter::Map, self.any(3)),
            acldvppVpcMakeBorderAsync => filter(Filter::Border, self.any(3)),
            acldvppVpcCalcHistAsync => filter(Filter::Count, self.any(2)),
            acldvppVpcResizeAsync
            | acldvppVpcCropAsync
            | acldvppVpcCropResizeAsync
            | acldvppVpcCropAndPasteAsync
            | acldvppVpcCropResizePasteAsync => {
                let [crop, paste, config] =
                    ["cropArea", "pasteArea", "resizeConfig"].map(|name| self.named(name));
                MediaWork::Scale { input, output: output?, crop, paste, config }
            }
            _ => MediaWork::Batch {
                inputs: input,
                outputs: self.named("dstBatchPicDescs")?,
                count: self.int(3).map(|count| count as u64),
                regions: self.counted(seen, 3),
                pastes: self.named("pasteAreas").is_some(),
                has_borders: self.named("borderCfgs").is_some(),
            },
        })
    }

    fn first_object(&self) -> Option<MediaObject> {
        Some(MediaObject(self.function.signature().parameters.first()?.role.kind()?, self.any(0)))
    }

    fn object_call(&self) -> Option<MediaCall<'static>> {
        let signature = self.function.signature();
        if let Returns::Creates(kind) = signature.returns {
            return Some(MediaCall::Create(kind));
        }
        let (object, role) = (self.first_object()?, signature.parameters[0].role);
        Some(match signature.action {
            Action::Opens => MediaCall::Open(object),
            Action::Closes => MediaCall::Close(object),
            Action::Sets(field) => MediaCall::Set(object, field, self.value(1)),
            Action::Gets(setter) if let Action::Sets(field) = setter.signature().action => {
                MediaCall::Get(object, field)
            }
            Action::Inspects => MediaCall::Get(object, Field::Other),
            Action::Changes => MediaCall::LoseSight(object.1),
            _ if matches!(role, Role::Releases(_)) => MediaCall::Destroy(object),
            _ => return None,
        })
    }

    fn named(&self, name: &str) -> Option<Handle> {
        let mut parameters = self.function.signature().parameters.iter();
        parameters.position(|it| it.name == name).map(|index| self.any(index))
    }
}
