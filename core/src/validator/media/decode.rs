//! What each C function for media means. They are regular, so most of it follows from their
//! parameters.

use aclguard_hal::AclCode;
use aclguard_hal::table::{Function, Header, Parameter, Role};

use super::call::{Field, MediaCall, MediaObject, MediaWork};
use crate::finding::ObjectKind;
use crate::validator::call::{Call, Family, Handle, Pointer};
use crate::validator::decode::{Arg, Decoder, Pointees};

const KINDS: [(&str, ObjectKind); 11] = [
    ("acldvppPicDesc *", ObjectKind::Picture),
    ("acldvppStreamDesc *", ObjectKind::Packet),
    ("acldvppBatchPicDesc *", ObjectKind::PictureBatch),
    ("acldvppChannelDesc *", ObjectKind::ImageChannel),
    ("aclvdecChannelDesc *", ObjectKind::DecoderChannel),
    ("aclvencChannelDesc *", ObjectKind::EncoderChannel),
    ("acldvppRoiConfig *", ObjectKind::Region),
    ("acldvppResizeConfig *", ObjectKind::ResizeConfig),
    ("acldvppJpegeConfig *", ObjectKind::JpegConfig),
    ("aclvdecFrameConfig *", ObjectKind::DecoderFrameConfig),
    ("aclvencFrameConfig *", ObjectKind::EncoderFrameConfig),
];

/// Each field is found by the end of its setter's or getter's name.
const FIELDS: [(&str, Field); 18] = [
    ("DescData", Field::Data),
    ("DescSize", Field::Size),
    ("PicDescFormat", Field::Format),
    ("DescWidth", Field::Width),
    ("DescHeight", Field::Height),
    ("DescPicWidth", Field::Width),
    ("DescPicHeight", Field::Height),
    ("WidthStride", Field::WidthStride),
    ("HeightStride", Field::HeightStride),
    ("Left", Field::Left),
    ("Right", Field::Right),
    ("Top", Field::Top),
    ("Bottom", Field::Bottom),
    ("Eos", Field::EndOfStream),
    ("Interpolation", Field::Interpolation),
    ("ChannelId", Field::ChannelId),
    ("ThreadId", Field::Thread),
    ("Callback", Field::Callback),
];

fn kind_of(c_type: &str) -> Option<ObjectKind> {
    let c_type = c_type.trim_start_matches("const ");
    KINDS.iter().find(|(name, _)| *name == c_type).map(|&(_, kind)| kind)
}

fn may_be_null(function: Function, parameter: &Parameter) -> bool {
    use Function::*;
    matches!(parameter.role, Role::Int | Role::Float | Role::Stream)
        || matches!(parameter.name, "reserve" | "userData" | "userdata" | "cfg")
        || match function {
            aclvdecSendFrame | aclvdecSendSkippedFrame => {
                matches!(parameter.name, "output" | "config")
            }
            aclvencSendFrame => parameter.name == "input",
            acldvppJpegGetImageInfo | acldvppJpegGetImageInfoV2 | acldvppPngGetImageInfo => {
                parameter.role == Role::Out
            }
            _ => function.name().contains("Destroy") && !function.name().ends_with("Channel"),
        }
}

impl Decoder<'_> {
    pub(in crate::validator) fn media_call<'p>(&self, seen: Pointees<'p>) -> Option<Call<'p>> {
        let signature = self.function.signature();
        if signature.header != Header::Dvpp {
            return None;
        }
        let call = self.media_meaning(seen)?;
        let mut parameters = signature.parameters.iter().enumerate();
        let null = parameters.find(|(at, it)| self.is_null(*at) && !may_be_null(self.function, it));
        let code = (signature.returns == "aclError").then_some(AclCode::INVALID_PARAM);
        Some(null.map_or(call, |(_, it)| {
            Call::Media(MediaCall::NullArgument { parameter: it.name, code })
        }))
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
            // The pictures of a batch are its own, and are not followed.
            acldvppGetPicDesc => return None,
            aclvdecSendFrame | aclvdecSendSkippedFrame => {
                MediaCall::SendPacket { channel, packet: self.any(1), output: self.named("output") }
            }
            aclvencSendFrame => {
                MediaCall::SendPicture { channel, picture: self.any(1), config: self.any(3) }
            }
            _ => match self.named("stream") {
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
                let data = self.arg(2).pointer().unwrap_or(Pointer::Unknown);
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
                },
                None => MediaWork::Filter { input, output },
            },
        })
    }

    fn object_call(&self) -> Option<MediaCall<'static>> {
        let (signature, name) = (self.function.signature(), self.function.name());
        let Some(first) = signature.parameters.first() else {
            return kind_of(signature.returns).map(MediaCall::Create);
        };
        let object = MediaObject(kind_of(first.c_type)?, self.any(0));
        let field =
            FIELDS.iter().find(|(end, _)| name.ends_with(end)).map_or(Field::Other, |it| it.1);
        Some(match signature.parameters.len() {
            _ if name.ends_with("CreateChannel") => MediaCall::Open(object),
            _ if name.ends_with("DestroyChannel") => MediaCall::Close(object),
            _ if name.contains("Destroy") => MediaCall::Destroy(object),
            1 => MediaCall::Get(object, field),
            2 => MediaCall::Set(object, field, self.value(1)),
            _ if name.contains("Set") => MediaCall::LoseSight(object.1),
            _ => MediaCall::Get(object, Field::Other),
        })
    }

    fn named(&self, name: &str) -> Option<Handle> {
        let mut parameters = self.function.signature().parameters.iter();
        parameters.position(|it| it.name == name).map(|index| self.any(index))
    }

    /// The argument as it arrives.
    fn value(&self, index: usize) -> Arg {
        let is_int =
            self.function.signature().parameters.get(index).is_some_and(|it| it.role == Role::Int);
        if is_int { self.int(index).map_or(Arg::Unknown, Arg::Int) } else { self.arg(index) }
    }
}
