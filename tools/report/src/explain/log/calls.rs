//! The names under which logs know the vendor's functions.

use std::sync::LazyLock;

use aclguard_hal::table::Function::{self, *};
use aclguard_hal::table::Header;

/// The call that `aclGetRecentErrMsg` makes.
const FETCHES_MESSAGES: &str = "rtGetDevMsg";
const LONGEST_NAME: usize = 80;
/// Stands for whichever function loaded a model.
pub const ANY_LOAD: &str = "aclmdlLoad*";
/// How HCCL's functions go on after `Hccl`, in lower case. Its types and classes start likewise.
const HCCL_VERBS: &str =
    "all broadcast reduce scatter send recv batch barrier comminit commdestroy create get set";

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

/// A part of CANN. All the others call the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Runtime,
    Model,
    Media,
    Operator,
    Collective,
    Profiler,
}

/// How a log points at a call, from the least direct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// By the runtime's function below it, which the rest of CANN calls too.
    #[default]
    Inner,
    /// By words such as "load model failed", which any program may print.
    Vague,
    /// By words such as "synchronize stream failed".
    Described,
    Named,
}

/// A call that a log names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Known(Function),
    /// An operator, or a function of HCCL, of `hi_mpi` or of the runtime below AscendCL.
    Other(Library, String),
}

impl Call {
    /// The call whose name starts `text`, and the length of that name. A wrap may have swallowed
    /// the space after it.
    pub fn at_start_of(text: &str) -> Option<(Self, usize)> {
        if let Some(rest) = text.strip_prefix("hi_mpi_").or(text.strip_prefix("acl.himpi.")) {
            let end = leading_name(rest, b"_");
            let call = Self::Other(Library::Media, format!("hi_mpi_{end}"));
            return Some((call, text.len() - rest.len() + end.len()));
        }
        if let Some(rest) = text.strip_prefix("Hccl").or(text.strip_prefix("hccl")) {
            let end = leading_name(rest, b"");
            let lower = end.to_ascii_lowercase();
            let is_function = HCCL_VERBS.split(' ').any(|verb| lower.starts_with(verb));
            return (is_function && end.starts_with(|c: char| c.is_ascii_uppercase()))
                .then(|| (Self::Other(Library::Collective, format!("Hccl{end}")), 4 + end.len()));
        }
        if text.starts_with("acl.") {
            return python(leading_name(text, b"._"));
        }
        if !(text.starts_with("acl") || text.starts_with("Acl") || is_of_runtime(text)) {
            return None;
        }
        let name = leading_name(text, b"");
        // A name ends where a word in lower case may start.
        let mut lengths = (4..=name.len())
            .rev()
            .take_while(|&length| !name[length..].starts_with(|c: char| !c.is_ascii_lowercase()));
        if let Some(found) = lengths.find_map(|end| Some((Self::Known(known(&name[..end])?), end)))
        {
            return Some(found);
        }
        let rest = text[name.len()..].trim_start();
        let fails = [":ErrCode", ":[", "execut", "fail"].iter().any(|next| rest.starts_with(next));
        let library = match name.strip_prefix("aclnn") {
            Some("" | "Status") => return None,
            Some(_) => Library::Operator,
            None if is_of_runtime(name) && fails => Library::Runtime,
            None => return None,
        };
        Some((Self::Other(library, name.to_owned()), name.len()))
    }

    /// What torch_npu calls an operator, which may be a function's name or a bare one.
    pub fn of_operator(name: &str) -> Self {
        let whole = Self::at_start_of(name).filter(|(_, length)| *length == name.len());
        whole.map_or_else(|| Self::Other(Library::Operator, name.to_owned()), |(call, _)| call)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Known(function) => function.name(),
            Self::Other(_, name) => name,
        }
    }

    pub fn library(&self) -> Library {
        match self {
            Self::Other(library, _) => *library,
            Self::Known(function) => match function.signature().header {
                Header::BaseRt | Header::Rt => Library::Runtime,
                header if header.is_supplement() => Library::Runtime,
                Header::BaseMdl | Header::Mdl => Library::Model,
                Header::Dvpp => Library::Media,
                Header::Prof => Library::Profiler,
                _ => Library::Operator,
            },
        }
    }

    pub fn fetches_messages(&self) -> bool {
        self.name() == FETCHES_MESSAGES
    }

    pub fn loads_model(&self) -> bool {
        family(self.name()) == ANY_LOAD
    }

    /// Whether the two may be one call, under two names.
    pub fn may_be(&self, other: &Self) -> bool {
        let is_unlisted = |call: &Self| matches!(call, Self::Other(Library::Runtime, _));
        if is_unlisted(self) || is_unlisted(other) {
            return self.fetches_messages() == other.fetches_messages();
        }
        let (one, other) = (family(self.name()), family(other.name()));
        one.eq_ignore_ascii_case(other) || (runs_model(one) && runs_model(other))
    }
}

pub fn is_of_runtime(name: &str) -> bool {
    let rest = name.strip_prefix("rts").or(name.strip_prefix("rt"));
    rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
}

pub fn runs_model(name: &str) -> bool {
    name.starts_with("aclmdlExecute")
}

/// A function's name without what marks a variant or a phase of it.
pub fn family(name: &str) -> &str {
    if name.starts_with("aclmdlLoad") {
        return ANY_LOAD;
    }
    let name = name.split_once("With").map_or(name, |(base, _)| base);
    let ends = ["GetWorkspaceSize", "V2", "Ex", "Force", "Align32"];
    ends.iter().fold(name, |name, end| name.strip_suffix(end).unwrap_or(name))
}

/// The letters, digits and `marks` at the start, up to a word that tells of a result.
fn leading_name<'a>(text: &'a str, marks: &[u8]) -> &'a str {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || marks.contains(byte);
    let word = &text[..text.bytes().take(LONGEST_NAME).take_while(is_part).count()];
    let starts_result = |&at: &usize| {
        !word[..at].ends_with(['_', '.'])
            && ["execut", "fail", "error", "return", "Impl"]
                .iter()
                .any(|result| word[at..].starts_with(result))
    };
    &word[..(1..word.len()).find(starts_result).unwrap_or(word.len())]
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

/// The function with the longest pyACL name that starts `word`.
fn python(word: &str) -> Option<(Call, usize)> {
    static BY_NAME: LazyLock<Vec<(&str, Function)>> = LazyLock::new(|| {
        let named = |function: &Function| Some((function.signature().pyacl?, *function));
        let mut functions = Vec::from_iter(Function::ALL.iter().filter_map(named));
        functions.sort_by_key(|(name, _)| *name);
        functions
    });
    ("acl.".len()..=word.len()).rev().find_map(|length| {
        let index = BY_NAME.binary_search_by_key(&&word[..length], |(name, _)| name).ok()?;
        Some((Call::Known(BY_NAME[index].1), length))
    })
}
