//! The rules that fit a code and a call.

use aclguard_core::Rule::{self, *};
use aclguard_hal::AclCode;
use aclguard_hal::table::{Function, ObjectKind, Role};

use super::calls::{Call, Library, family, runs_model};
use super::record::Record;
use super::{Failure, RuleLink};
use crate::explain::code::Code;

/// A longer list helps nobody.
const MOST_RULES: usize = 6;
/// Almost any call can break these with this code, so their pages cannot name every one.
const OF_ANY_CALL: [(Rule, AclCode); 6] = [
    (ContextMissing, AclCode::RT_CONTEXT_NULL),
    (ContextStale, AclCode::RT_CONTEXT_NULL),
    (StreamWrongContext, AclCode::RT_STREAM_CONTEXT),
    (NullArgument, AclCode::INVALID_PARAM),
    (HandleStale, AclCode::RT_INVALID_HANDLE),
    (ProductUnsupported, AclCode::RT_FEATURE_NOT_SUPPORT),
];
/// Any call that queues a task can break these.
const OF_ANY_TASK: [Rule; 7] = [
    GroupTaskKind,
    GroupInterrupted,
    UpdateTaskKind,
    UpdateTooMany,
    UpdateKernelType,
    UpdateOldFirmware,
    CaptureOutOfResources,
];
/// How the names of further calls start that can break a rule, beside those on its page.
const FURTHER_CALLS: &[(Rule, &str)] = &[
    (CaptureInvalidated, "aclrtStreamWait"),
    (CaptureLegacyEvent, "aclrtRecordEvent aclrtResetEvent aclrtStreamWait"),
    (CaptureNullArg, "aclmdlRICapture"),
    (CaptureUnsafeCall, "aclmdlLoad"),
    (DescIndex, "aclmdlGetInput aclmdlGetOutput"),
    (DescUnfilled, "aclmdlGetInput aclmdlGetOutput"),
    (DeviceIdRange, "aclrtCreateContext aclrtResetDevice"),
    (ExternalOncePerGraph, "aclrtStreamWaitEventWithFlag"),
    (GearIndex, "aclmdlSetDynamic aclmdlSetInputDynamic"),
    (GearZero, "aclmdlSetDynamic aclmdlSetInputDynamic"),
    (GroupInterrupted, "aclmdlRICaptureTaskGrpBegin"),
    (LoadBeforeInit, "aclmdlLoad aclmdlGetDesc aclmdlExecute"),
    (LoadBundle, "aclmdlLoad"),
    (LoadConfigIncomplete, "aclmdlSetConfigOpt"),
    (LoadNullArgument, "aclmdlQuerySize"),
    (LoadPath, "aclmdlQuerySize"),
    (ModelIdInvalid, "aclmdlExecute aclmdlGetDesc aclmdlUnload"),
    (ProfModeConflict, "aclprofStart aclprofStop"),
    (SubBadRecords, "aclprofGetOp"),
    (SubNameReadTwice, "aclprofGetOpName aclprofGetOpType"),
    (SubUnknownModel, "aclprofModel"),
    (TimeoutValue, "aclrtSynchronize"),
    (WaitDeadlock, "aclrtSynchronize"),
    (WrapperNull, "aclDestroyDataBuffer aclmdlDestroy"),
];
/// The codes that these rules lead to inside CANN, before the call returns another.
const INNER_CODES: [(Rule, i32); 4] = [
    (LoadWrongSoc, 507008),
    (LoadWrongSoc, 145000),
    (LoadOutOfMemory, 207001),
    (IoTooSmall, 145000),
];

/// These lists hold misuse that the runtime accepts, and that hands a task bad memory.
const BEHIND_KERNEL_FAULTS: &[Rule] =
    &[FreeInFlight, MemoryStale, RaceStreams, GraphResourceFreed, CopyOutOfBounds];
const BEHIND_MODEL_FAULTS: &[Rule] = &[
    IoSizeOverstated,
    IoNotDeviceMemory,
    ModelMemoryFreed,
    FreeInFlight,
    ExecuteConcurrent,
    WorkMemoryRace,
];
/// A wait does not say whether a model or a captured graph faulted.
const BEHIND_MODEL_OR_GRAPH_FAULTS: &[Rule] = &[
    GraphResourceFreed,
    UpdateRacesLaunch,
    FreeInFlight,
    RaceStreams,
    ModelMemoryFreed,
    IoSizeOverstated,
];
const BEHIND_PICTURE_FAULTS: &[Rule] = &[DvppMemoryKind, PicSize, DvppMemoryAlign, FreeInFlight];
const BEHIND_DECODER_FAULTS: &[Rule] = &[DvppMemoryKind, PicSize, VdecReleaseEarly];
const OUT_OF_STREAMS: [Rule; 4] =
    [GraphStreamBudget, GraphTooManyStreams, CaptureOutOfResources, StreamLimit];

pub fn add_rules(failure: &mut Failure, record: &Record) {
    let mut rules = Vec::new();
    for rule in record.rules() {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    let is_collective = record.details.iter().any(|it| it.library == Some(Library::Collective));
    if let Some(code) = record.code.filter(|_| rules.is_empty() && !is_collective) {
        let (found, note) = rules_of_code(code, record);
        failure.notes.extend(note);
        rules = found;
    }
    let link = |rule: Rule| RuleLink { name: rule.name(), summary: rule.summary() };
    failure.rules = rules.into_iter().take(MOST_RULES).map(link).collect();
}

/// Whether breaking the rule may have led to the record's call and code.
pub fn may_explain(rule: Rule, record: &Record) -> bool {
    let codes = [record.code, record.reported_as];
    let is_own = |code: &Code| leads_to(rule, *code) || is_inner_code(rule, *code);
    let code_fits = record.code.is_none_or(Code::is_generic) || codes.iter().flatten().any(is_own);
    let call_fits = |call: &Call| {
        OF_ANY_CALL.iter().any(|(its, _)| *its == rule)
            || closeness(rule, None, call).is_some()
            || resembles_marked_call(rule, call)
    };
    // Only its words say what a record with no call and no code is about.
    let is_other_misuse = record.call.is_none()
        && record.is_bad_model_id() != (rule == ModelIdInvalid)
        && record.rules().next().is_some();
    code_fits && !is_other_misuse && record.call.as_ref().is_none_or(call_fits)
}

fn leads_to(rule: Rule, code: Code) -> bool {
    matches!(code, Code::Acl(code) if rule.codes().contains(&code))
}

fn is_inner_code(rule: Rule, code: Code) -> bool {
    INNER_CODES.contains(&(rule, code.number()))
}

/// The rules, and a note on how they were chosen.
fn rules_of_code(code: Code, record: &Record) -> (Vec<Rule>, Option<String>) {
    let call = record.call.as_ref();
    if code.paragraphs().next().is_none() {
        let note = format!(
            "{code} is not a return code of CANN 9.1's AscendCL headers; another library or release may define it"
        );
        return (Vec::new(), Some(note));
    }
    if code.is_device_fault() {
        return behind_fault(code, record);
    }
    if matches!(code.number(), 207005 | 207008) {
        let note = "running out of streams gives 207005 or 207008, and each captured graph holds streams of its own";
        let mut rules = OUT_OF_STREAMS.to_vec();
        if call.is_some_and(|call| matches!(call.library(), Library::Model | Library::Media)) {
            rules = vec![StreamLimit];
        }
        rules.sort_by_key(|&rule| call.map(|call| closeness(rule, None, call) != Some(0)));
        return (rules, Some(note.to_owned()));
    }
    let all = Vec::from_iter(Rule::ALL.iter().copied().filter(|rule| leads_to(*rule, code)));
    let fitting = call.map_or(Vec::new(), |call| fitting(code, call));
    // A function below AscendCL may serve any call.
    let is_open = call.is_none_or(|call| matches!(call, Call::Other(Library::Runtime, _)));
    if is_open && fitting.is_empty() && all.len() <= MOST_RULES {
        return (all, None);
    }
    let (count, number) = (all.len(), code.number());
    let is_partial = fitting.len() > MOST_RULES || (fitting.is_empty() && is_open);
    let note = is_partial.then(|| {
        format!("{count} rules lead to this code, and `aclguard explain {number}` lists them all")
    });
    (fitting, note)
}

fn behind_fault(code: Code, record: &Record) -> (Vec<Rule>, Option<String>) {
    let name = record.call.as_ref().map_or("", Call::name);
    let is_of_model = record.result().and_then(Code::library) == Some(Library::Model);
    let own_task = "a task faulted on the device, most likely this call's own; the runtime accepted that task, as it does the misuse below";
    let earlier_task = "this call only noticed the fault; a task queued before it caused it, and the runtime accepted that task, as it does the misuse below";
    let (rules, note) = match record.library() {
        _ if record.is_load() => return (Vec::new(), None),
        Some(Library::Media) if name.contains("vdec") => (BEHIND_DECODER_FAULTS, own_task),
        Some(Library::Media) if name.ends_with("Channel") || name.ends_with("_chn") => {
            return (Vec::new(), None);
        }
        Some(Library::Media) => (BEHIND_PICTURE_FAULTS, own_task),
        _ if runs_model(name) || is_of_model => (BEHIND_MODEL_FAULTS, own_task),
        _ if code == Code::Acl(AclCode::RT_AICPU_EXCEPTION) && record.seen.is_about_media => {
            (BEHIND_PICTURE_FAULTS, earlier_task)
        }
        _ if code == Code::Acl(AclCode::RT_MODEL_EXECUTE) => {
            (BEHIND_MODEL_OR_GRAPH_FAULTS, earlier_task)
        }
        _ => (BEHIND_KERNEL_FAULTS, earlier_task),
    };
    (rules.to_vec(), Some(note.to_owned()))
}

/// The rules that lead to the code and that the call can break, the best fit first.
fn fitting(code: Code, call: &Call) -> Vec<Rule> {
    let rules = Rule::ALL.iter().copied();
    let rules = rules.filter(|&rule| leads_to(rule, code) || is_inner_code(rule, code));
    let mut named = Vec::from_iter(
        rules.clone().filter_map(|rule| Some((closeness(rule, Some(code), call)?, rule))),
    );
    named.sort_by_key(|(closeness, _)| *closeness);
    if !named.is_empty() {
        return named.into_iter().map(|(_, rule)| rule).collect();
    }
    let similar = Vec::from_iter(rules.filter(|&rule| resembles_marked_call(rule, call)));
    if similar.len() <= MOST_RULES { similar } else { Vec::new() }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

/// The words of the lines that a rule's wrong program marks.
fn marked_words(rule: Rule) -> impl Iterator<Item = &'static str> {
    rule.page().lines().filter(|line| line.contains("//~")).flat_map(words)
}

/// How well a rule's page fits the call, from 0 for the call that its wrong program marks.
fn closeness(rule: Rule, code: Option<Code>, call: &Call) -> Option<usize> {
    let name = call.name();
    // An operator's first phase takes no workspace, and its 561103 is not about an argument.
    if (rule == WorkspaceMissing && name.ends_with("GetWorkspaceSize"))
        || (name.starts_with("aclnn") && code == Some(Code::acl(561103)))
    {
        return None;
    }
    // Pages name the calls that set a context as the cure for this.
    if code == Some(Code::Acl(AclCode::RT_STREAM_CONTEXT)) && !may_take_stream(call) {
        return None;
    }
    let covers = |word: &str| {
        let both = |start: &str| word.starts_with(start) && name.starts_with(start);
        family(word) == family(name)
            || (word == "aclmdlExecute" && runs_model(name))
            || (both("acldvppVpc") && (name.contains("Batch") || !word.contains("Batch")))
            || both("aclnn")
    };
    let prose = rule.page().split_once("```")?.0;
    let is_of_any_call =
        OF_ANY_CALL.iter().any(|&(its, its_code)| (its, Some(Code::Acl(its_code))) == (rule, code));
    let is_listed = FURTHER_CALLS.iter().any(|(its, starts)| {
        *its == rule && starts.split(' ').any(|start| name.starts_with(start))
    });
    let is_of_any_task = OF_ANY_TASK.contains(&rule) && may_queue(call);
    [
        marked_words(rule).any(covers),
        is_listed || words(prose).any(covers),
        is_of_any_call || is_of_any_task,
    ]
    .iter()
    .position(|fits| *fits)
}

fn may_take_stream(call: &Call) -> bool {
    match call {
        Call::Known(function) if call.library() == Library::Runtime => {
            function.signature().stream().is_some()
        }
        // A library may use a stream of its own.
        _ => true,
    }
}

fn may_queue(call: &Call) -> bool {
    use aclguard_hal::table::Action::*;
    match call {
        Call::Known(function) => {
            let signature = function.signature();
            signature.stream().is_some()
                && matches!(signature.action, Queues | LaunchesKernel | LaunchesOperator | Executes)
        }
        Call::Other(library, name) => {
            *library == Library::Operator && !name.ends_with("GetWorkspaceSize")
        }
    }
}

/// Whether the call is of the same library as the one that the rule's page marks, and works on
/// the same kind of object. A page cannot name every function of that kind.
fn resembles_marked_call(rule: Rule, call: &Call) -> bool {
    let Call::Known(function) = call else { return false };
    let objects = |function: Function| {
        function.signature().parameters.iter().filter_map(|parameter| match parameter.role {
            Role::ModelId => Some(None::<ObjectKind>),
            role => role.kind().map(Some),
        })
    };
    marked_words(rule).filter_map(Function::named).any(|marked| {
        Call::Known(marked).library() == call.library()
            && objects(marked).any(|object| objects(*function).any(|its| its == object))
    })
}
