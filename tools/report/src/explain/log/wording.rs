//! The vendor's words for a misuse or a fault, which often come with no code.
//!
//! A phrase is in lower case. Its spaces count for nothing, and `*` stands for a few words.

use aclguard_core::Rule::{self, *};

use super::calls::Library::{self, *};
use super::scan::{Detail, Mention, Source};
use super::unspaced::Unspaced;
use crate::explain::code::Code;

type Row = (&'static str, Library, &'static [Rule]);

/// These are the vendor's wherever they stand. The device's log prints them with no mark of CANN.
const DISTINCT: &[Row] = &[
    ("check failed*dvpp_malloc*buffer size", Media, &[DvppMemoryKind, PicSize]),
    ("allocated with*dvppmalloc", Media, &[DvppMemoryKind]),
    ("allocated with*dvpp_malloc", Media, &[DvppMemoryKind]),
    ("allocated by acldvppmalloc", Media, &[DvppMemoryKind]),
    ("addr (start*is illegal", Media, &[DvppMemoryKind]),
    ("dvpp_check_mem_usable", Media, &[DvppMemoryKind, PicSize, FreeInFlight]),
    ("vpc_cvdr_axi_", Media, &[PicSize, FreeInFlight]),
    ("smaller than need buffer size", Media, &[PicSize]),
    ("buffersize(*smaller than widthstride", Media, &[PicSize]),
    ("vpc end address is illegal", Media, &[PicSize]),
    ("terminal address is invalid", Media, &[PicSize]),
    ("stride(*is not right", Media, &[VpcStride]),
    ("offset*it should be odd", Media, &[RoiParity]),
    ("offset*it should be even", Media, &[RoiParity]),
    ("scale must be in*cropwidth", Media, &[VpcScale]),
    ("scale must be in*cropheight", Media, &[VpcScale]),
    ("croparea,*should", Media, &[RoiBounds]),
    ("crop width*greater than input width", Media, &[RoiBounds]),
    ("crop height*greater than input height", Media, &[RoiBounds]),
    ("width should be in [*], width is", Media, &[PicDimension]),
    ("height should be in [*], height is", Media, &[PicDimension]),
    ("resize interpolation [*not support", Media, &[VpcInterpolation]),
    ("not support progressive mode", Media, &[JpegdStream]),
    ("not support arithmetic code", Media, &[JpegdStream]),
    ("just support jpeg with", Media, &[JpegdStream]),
    ("eoi segment*invalid", Media, &[JpegdStream]),
    ("stream len can't be zero", Media, &[VdecFrame]),
    ("modelcheckarchversion", Model, &[LoadWrongSoc]),
    ("check model compatibility failed", Model, &[LoadWrongSoc]),
    ("model soc version[*not support", Model, &[LoadWrongSoc]),
    ("model soc version[*is invalid", Model, &[LoadWrongSoc]),
    ("model_file_magic_num", Model, &[LoadCorrupt]),
    ("invalid om file*model data size", Model, &[LoadShortImage]),
    ("invalid om file", Model, &[LoadCorrupt]),
    ("partition_table->num", Model, &[LoadBadPartitions]),
    ("from user add align", Model, &[IoTooSmall]),
    ("plus the aligned*less than the tensor size", Model, &[IoTooSmall]),
    ("match the gear of model", Model, &[GearUnknown]),
    ("src loc type*kind=*invalid", Runtime, &[CopyKindPageable, CopyKindMismatch]),
];

/// Other programs say such things too, so these count only in CANN's own text.
const COMMON: &[Row] = &[
    ("model file path*is invalid", Model, &[LoadPath]),
    ("model data size*must be greater", Model, &[LoadShortImage]),
    ("invalid mem param", Model, &[WorkTooSmall, WeightTooSmall]),
    ("from model and input*not equal", Model, &[IoCount]),
    ("total input data num", Model, &[IoCount]),
    ("out of shape range", Model, &[IoShapeRange]),
    ("model is not loaded", Model, &[ModelIdInvalid]),
    ("make sure model has been loa", Model, &[ModelIdInvalid]),
    ("model id*does not exist", Model, &[ModelIdInvalid]),
    ("ctx is null", Runtime, &[ContextMissing, ContextStale]),
];

/// The words in which the device's faults are told, with the code that a wait gives for each.
const FAULTS: [(&str, i32); 13] = [
    ("aivec error", 507035),
    ("vector core kernel execut*failed", 507035),
    ("fftsplus aicore error", 507049),
    ("aicore error exception", 507015),
    ("exception of aicore error", 507015),
    ("aicore kernel execut*failed", 507015),
    ("aicpu kernel execut*failed", 507018),
    ("exception occurred during aicpu", 507018),
    ("there is a sdma error", 507013),
    ("fftsplus sdma error", 507049),
    ("fftsplus task execute failed", 507049),
    ("the error from device*aicore error", 507015),
    ("error occurs on the device*aicore error", 507015),
];

/// A mention for each line that has such words. The first row that matches a line decides.
pub fn mentions(text: &Unspaced<'_>, source: Source) -> Vec<Mention> {
    let common = if source == Source::Program { &[] } else { COMMON };
    let misuses = DISTINCT.iter().chain(common);
    let misuses = misuses.map(|&(phrase, library, rules)| (phrase, None, Some(library), rules));
    let faults = FAULTS.iter().map(|&(phrase, code)| (phrase, Some(code), None, &[][..]));
    let mut mentions = Vec::<Mention>::new();
    for (phrase, code, library, rules) in misuses.chain(faults) {
        let Some(&(at, _)) = text.matches(phrase).first() else { continue };
        let quote = text.quote(at);
        if mentions.iter().all(|mention| mention.quote.line != quote.line) {
            let detail = Detail { library, rules, message_id: None, quote: quote.clone() };
            mentions.push(Mention {
                code: code.map(Code::acl),
                is_inferred: code.is_some(),
                detail: Some(detail),
                quote,
                ..Mention::default()
            });
        }
    }
    mentions
}
