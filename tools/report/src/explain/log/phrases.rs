//! Wordings that stand for a code or a call. They are matched whatever the case and the spaces.

use std::sync::LazyLock;

use aclguard_hal::table::Function::{self, *};

use crate::explain::code::Code;

/// The runtime's reasons, old and new, and torch_npu's.
const REASONS: &[(&str, i32)] = &[
    ("invalid value", 107000),
    ("device id error", 107001),
    ("invalid device", 107001),
    ("context pointer null", 107002),
    ("context is a null pointer", 107002),
    ("context is empty", 107002),
    ("stream not in current context", 107003),
    ("stream is not in the current context", 107003),
    ("model not in current ctx", 107004),
    ("event timestamp invalid", 107006),
    ("subscribe stream error", 107011),
    ("subscribe thread error", 107012),
    ("stream not registered", 107015),
    ("invalid handle", 107017),
    ("task timeout", 107020),
    ("dependency created on uncaptured work", 107024),
    ("was not joined", 107025),
    ("model is captured", 107026),
    ("stream is captured", 107027),
    ("event is captured", 107028),
    ("not in capture status", 107029),
    ("capture mode does not support", 107030),
    ("disallowed implicit dependency", 107031),
    ("begin capture conflict", 107032),
    ("task group status error", 107033),
    ("task group interrupted", 107034),
    ("not initiated in this stream", 107036),
    ("model is running", 107037),
    ("capture in the wrong thread", 107038),
    ("graph is capturing", 107045),
    ("feature not support", 207000),
    ("feature is not supported", 207000),
    ("out of memory", 207001),
    ("alloc memory error", 207001),
    ("no valid device", 207004),
    ("resource alloc fail", 207005),
    ("no event resource", 207007),
    ("no stream resource", 207008),
    ("stream resources are insufficient", 207008),
    ("too many streams are captured", 207008),
    ("no notify resource", 207009),
    ("no model resource", 207010),
    ("context release error", 507007),
    ("task not supported", 507009),
    ("lost heartbeat", 507010),
    ("model execute failed", 507011),
    ("model stream execute failed", 507011),
    ("model execution failed", 507011),
    ("sdma copy error", 507013),
    ("aicore timeout", 507014),
    ("aicore exception", 507015),
    ("aicpu timeout", 507017),
    ("aicpu exception", 507018),
    ("device retain error", 507033),
    ("vector core timeout", 507034),
    ("vector core exception", 507035),
    ("stream sync timeout", 507046),
    ("event sync timeout", 507047),
    ("fftsplus timeout", 507048),
    ("fftsplus exception", 507049),
    ("suspect remote error", 507057),
    ("driver error:internal error", 507899),
    ("invalidated the stream capture", 507903),
];

/// The message ids that go with one code only.
const MESSAGE_IDS: &[(&str, i32)] = &[
    ("EE1002", 507046),
    ("EL0002", 107001),
    ("EL0004", 207001),
    ("EL0008", 207007),
    ("EL0009", 207008),
    ("EL0010", 207009),
    ("EL0011", 207010),
];

/// How AscendCL and its hosts describe a call without naming it.
pub const DESCRIPTIONS: &[(&str, Function)] = &[
    ("stream synchronize failed", aclrtSynchronizeStream),
    ("synchronize stream failed", aclrtSynchronizeStream),
    ("wait for compute device to finish failed", aclrtSynchronizeDevice),
    ("wait event to be complete failed", aclrtSynchronizeEvent),
    ("asynchronized memcpy failed", aclrtMemcpyAsync),
    ("synchronized memcpy failed", aclrtMemcpy),
    ("begin capture stream failed", aclmdlRICaptureBegin),
    ("end capture stream failed", aclmdlRICaptureEnd),
    ("stream wait event failed", aclrtStreamWaitEvent),
    ("create stream failed", aclrtCreateStream),
    ("alloc device memory failed", aclrtMalloc),
    ("get memory information failed", aclrtGetMemInfo),
    ("open device#failed", aclrtSetDevice),
    ("set device#failed", aclrtSetDevice),
    ("reset device#failed", aclrtResetDevice),
    ("create context failed", aclrtCreateContext),
    ("unload model failed", aclmdlUnload),
    ("execute model(*.om", aclmdlExecute),
    ("acl init failed", aclInit),
    ("load model from file*failed", aclmdlLoadFromFile),
    ("get model description failed", aclmdlGetDesc),
    ("execute model failed, model", aclmdlExecute),
    ("[exec][model]", aclmdlExecute),
    ("nnexecute", aclmdlExecute),
    ("vdec fail to synchronize sendframe", aclvdecSendFrame),
];

/// Words for a failed load that do not say which function made it.
pub const FAILED_LOADS: [&str; 8] = [
    "load_from_file failed",
    "load model from data failed",
    "load model failed",
    "model load failed",
    "failed to load model",
    "模型加载失败",
    "模型载入失败",
    "加载模型失败",
];

/// The code of the table's first reason in `text`, which is in lower case and has no spaces.
pub fn code_of_reason(text: &str) -> Option<Code> {
    static UNSPACED: LazyLock<Vec<String>> =
        LazyLock::new(|| REASONS.iter().map(|(phrase, _)| phrase.replace(' ', "")).collect());
    let index = UNSPACED.iter().position(|phrase| text.contains(phrase))?;
    Some(Code::acl(REASONS[index].1))
}

pub fn code_of_message(id: &str) -> Option<Code> {
    MESSAGE_IDS.iter().find(|(known, _)| *known == id).map(|(_, code)| Code::acl(*code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reason_gives_its_own_code_which_the_vendor_defines() {
        for &(phrase, number) in REASONS {
            let code = Code::numbered(number.into()).unwrap();
            assert_eq!(code_of_reason(&phrase.replace(' ', "")), Some(code), "{phrase}");
        }
    }
}
