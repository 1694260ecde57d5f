//! The names under which logs know AscendCL's functions.

use aclguard_hal::table::Function::{self, *};

/// The call that `aclGetRecentErrMsg` makes.
const FETCHES_MESSAGES: &str = "rtGetDevMsg";
const LONGEST_NAME: usize = 80;

/// The runtime's functions whose names are not those of AscendCL less `acl`.
const RUNTIME_NAMES: &[(&str, Function)] = &[
    ("rtStreamSynchronize", aclrtSynchronizeStream),
    ("rtStreamSynchronizeWithTimeout", aclrtSynchronizeStreamWithTimeout),
    ("rtDeviceSynchronize", aclrtSynchronizeDevice),
    ("rtDeviceSynchronizeWithTimeout", aclrtSynchronizeDeviceWithTimeout),
    ("rtEventSynchronize", aclrtSynchronizeEvent),
    ("rtEventSynchronizeWithTimeout", aclrtSynchronizeEventWithTimeout),
    ("rtStreamCreate", aclrtCreateStream),
    ("rtStreamCreateWithFlags", aclrtCreateStreamWithConfig),
    ("rtStreamDestroy", aclrtDestroyStream),
    ("rtStreamDestroyForce", aclrtDestroyStreamForce),
    ("rtEventCreate", aclrtCreateEvent),
    ("rtEventCreateWithFlag", aclrtCreateEventWithFlag),
    ("rtEventCreateExWithFlag", aclrtCreateEventExWithFlag),
    ("rtEventDestroy", aclrtDestroyEvent),
    ("rtEventRecord", aclrtRecordEvent),
    ("rtEventReset", aclrtResetEvent),
    ("rtEventQueryStatus", aclrtQueryEventStatus),
    ("rtCtxCreateEx", aclrtCreateContext),
    ("rtCtxDestroyEx", aclrtDestroyContext),
    ("rtCtxSetCurrent", aclrtSetCurrentContext),
    ("rtCtxGetCurrent", aclrtGetCurrentContext),
    ("rtDeviceReset", aclrtResetDevice),
    ("rtMemGetInfoEx", aclrtGetMemInfo),
    ("rtCallbackLaunch", aclrtLaunchCallback),
    ("rtStreamBeginCapture", aclmdlRICaptureBegin),
    ("rtStreamEndCapture", aclmdlRICaptureEnd),
    ("rtStreamBeginTaskGrp", aclmdlRICaptureTaskGrpBegin),
    ("rtStreamEndTaskGrp", aclmdlRICaptureTaskGrpEnd),
    ("rtStreamBeginTaskUpdate", aclmdlRICaptureTaskUpdateBegin),
    ("rtStreamEndTaskUpdate", aclmdlRICaptureTaskUpdateEnd),
];

/// A call that a log names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Known(Function),
    /// An operator, or a function of the runtime below AscendCL.
    Other(String),
}

impl Call {
    /// The call whose name starts `text`. A wrap may have swallowed the space after it.
    pub fn at_start_of(text: &str) -> Option<Self> {
        let is_runtime = |text: &str| {
            let rest = text.strip_prefix("rts").or(text.strip_prefix("rt"));
            rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
        };
        if !(text.starts_with("acl") || text.starts_with("Acl") || is_runtime(text)) {
            return None;
        }
        if text.starts_with("acl.") {
            return python(text).map(Self::Known);
        }
        let length = text.bytes().take(LONGEST_NAME).take_while(u8::is_ascii_alphanumeric).count();
        let word = &text[..length];
        let endings = ["execut", "failed", "fail", "error", "return", "Impl"];
        let end = endings.iter().filter_map(|ending| word.find(ending)).min();
        let name = &word[..end.unwrap_or(length)];
        // A name ends where a word in lower case may start.
        let mut lengths = (4..=name.len())
            .rev()
            .take_while(|&length| !name[length..].starts_with(|c: char| !c.is_ascii_lowercase()));
        if let Some(function) = lengths.find_map(|length| known(&name[..length])) {
            return Some(Self::Known(function));
        }
        let rest = text[name.len()..].trim_start();
        let fails = [":ErrCode", "execut", "fail"].iter().any(|next| rest.starts_with(next));
        ((name.starts_with("aclnn") && name.len() > 5) || (is_runtime(name) && fails))
            .then(|| Self::Other(name.to_owned()))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Known(function) => function.name(),
            Self::Other(name) => name,
        }
    }

    pub fn fetches_messages(&self) -> bool {
        self.name() == FETCHES_MESSAGES
    }

    /// Whether the two may be one call, seen at two levels.
    pub fn may_be(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Known(one), Self::Known(other)) => family(one.name()) == family(other.name()),
            _ => self.fetches_messages() == other.fetches_messages(),
        }
    }
}

/// A function's name without what marks a variant of it.
pub fn family(name: &str) -> &str {
    let name = name.split_once("With").map_or(name, |(base, _)| base);
    ["V2", "Ex", "Force", "Align32"].iter().fold(name, |name, end| name.trim_end_matches(end))
}

fn known(name: &str) -> Option<Function> {
    if let Some(rest) = name.strip_prefix("rt") {
        let name = format!("rt{}", rest.strip_prefix('s').unwrap_or(rest));
        let renamed = RUNTIME_NAMES.iter().find(|(runtime, _)| *runtime == name);
        return renamed.map(|(_, function)| *function).or(Function::named(&format!("acl{name}")));
    }
    // torch_npu's wrappers start with a capital.
    Function::named(&format!("a{}", &name[1..]))
}

fn python(text: &str) -> Option<Function> {
    let spelling = |function: &Function| function.signature().pyacl.unwrap_or_default();
    let fits = |function: &Function| {
        !spelling(function).is_empty() && text.starts_with(spelling(function))
    };
    Function::ALL.iter().copied().filter(fits).max_by_key(|function| spelling(function).len())
}
