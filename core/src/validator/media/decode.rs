//! What each C function for media means. Those for descriptions follow from their rows.

use aclguard_hal::AclCode;
use aclguard_hal::table::{Action, Function, Header, Returns, Role};

use super::call::{Field, MediaCall, MediaObject, MediaWork};
use crate::finding::ObjectKind;
use crate::validator::call::{Call, Family, Handle};
use crate::validator::decode::{Decoder, Pointees};

impl Decoder<'_> {
    pub(in crate::validator) fn media_call<'p>(&self, seen: Pointees<'p>) -> Option<Call<'p>> {
        let signature = self.function.signature();
        if signature.header != Header::Dvpp {
            return None;
        }
        let call = self.media_meaning(seen)?;
        let code = (signature.returns == Returns::Code).then_some(AclCode::INVALID_PARAM);
        let refusal = |parameter| Call::Media(MediaCall::NullArgument { parameter, code });
        Some(self.refused_null().map_or(call, refusal))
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
        Some(match self.function {
            acldvppJpegDecodeAsync => {
                MediaWork::DecodeJpeg { data, output: output?, jpeg: seen.jpeg }
            }
            acldvppPngDecodeAsync => MediaWork::DecodePng { data, output: output? },
            acldvppJpegEncodeAsync => {
                let data = self.pointer(2);
                MediaWork::EncodeJpeg { input, data, config: self.any(4) }
            }
            acldvppVpcResizeAsync
            | acldvppVpcCropAsync
            | acldvppVpcCropResizeAsync
            | acldvppVpcCropAndPasteAsync
            | acldvppVpcCropResizePasteAsync => {
                let [crop, paste, config] =
                    ["cropArea", "pasteArea", "resizeConfig"].map(|name| self.named(name));
                MediaWork::Scale { input, output: output?, crop, paste, config }
            }
            _ => match self.named("dstBatchPicDescs") {
                Some(outputs) => MediaWork::Batch {
                    inputs: input,
                    outputs,
                    count: self.int(3).map(|count| count as u64),
                    regions: self.counted(seen, 3),
                    pastes: !matches!(
                        self.function,
                        acldvppVpcBatchCropAsync | acldvppVpcBatchCropResizeAsync
                    ),
                },
                None => MediaWork::Filter { input, output },
            },
        })
    }

    fn object_call(&self) -> Option<MediaCall<'static>> {
        let signature = self.function.signature();
        let is_followed = |kind: &ObjectKind| *kind != ObjectKind::Other;
        if let Returns::Creates(kind) = signature.returns {
            return Some(kind).filter(is_followed).map(MediaCall::Create);
        }
        let role = signature.parameters.first()?.role;
        let object = MediaObject(role.kind().filter(is_followed)?, self.any(0));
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
