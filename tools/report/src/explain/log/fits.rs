//! The rules that fit a code and a call.

use aclguard_core::Rule;
use aclguard_hal::AclCode;

use super::calls::{Call, family};
use super::{Failure, RuleLink};

/// A longer list helps nobody.
const MOST_RULES: usize = 6;
/// Almost any call can break these with this code, so their pages cannot name every one.
const OF_ANY_CALL: [(Rule, AclCode); 6] = [
    (Rule::ContextMissing, AclCode::RT_CONTEXT_NULL),
    (Rule::ContextStale, AclCode::RT_CONTEXT_NULL),
    (Rule::StreamWrongContext, AclCode::RT_STREAM_CONTEXT),
    (Rule::NullArgument, AclCode::INVALID_PARAM),
    (Rule::HandleStale, AclCode::RT_INVALID_HANDLE),
    (Rule::ProductUnsupported, AclCode::RT_FEATURE_NOT_SUPPORT),
];
/// Misuse that the runtime accepts, and that hands a kernel bad memory.
const BEHIND_KERNEL_FAULTS: [Rule; 5] = [
    Rule::FreeInFlight,
    Rule::MemoryStale,
    Rule::RaceStreams,
    Rule::GraphResourceFreed,
    Rule::CopyOutOfBounds,
];
const BEHIND_MODEL_FAULTS: [Rule; 6] = [
    Rule::GraphResourceFreed,
    Rule::UpdateRacesLaunch,
    Rule::FreeInFlight,
    Rule::RaceStreams,
    Rule::ModelMemoryFreed,
    Rule::IoSizeOverstated,
];
const OUT_OF_STREAMS: [Rule; 4] = [
    Rule::GraphStreamBudget,
    Rule::GraphTooManyStreams,
    Rule::CaptureOutOfResources,
    Rule::StreamLimit,
];

/// Whether a task failed on the device, some time before the call that returned this.
pub fn is_device_fault(code: AclCode) -> bool {
    matches!(
        code.0,
        507011 | 507013 | 507015 | 507016 | 507018 | 507035 | 507036 | 507042
            ..=507045 | 507049 | 507050 | 507057
    )
}

/// Whether an earlier failure can lead to this one however long ago it was.
pub fn follows_earlier_failure(code: AclCode) -> bool {
    code == AclCode::RT_STREAM_CAPTURE_INVALIDATED
}

pub fn add_rules(failure: &mut Failure, code: AclCode, call: Option<&Call>) {
    let number = code.0;
    let mut note = |text: String| failure.notes.push(text);
    let rules = if code.name().is_none() {
        note(format!(
            "{number} is not a return code of CANN 9.1's AscendCL headers; an operator library or another release may define it"
        ));
        Vec::new()
    } else if is_device_fault(code) {
        note("this call only noticed the fault; a task queued before it caused it, and the runtime accepted that task, as it does the misuse below".to_owned());
        match code {
            AclCode::RT_MODEL_EXECUTE => BEHIND_MODEL_FAULTS.to_vec(),
            _ => BEHIND_KERNEL_FAULTS.to_vec(),
        }
    } else if matches!(code, AclCode::RT_RESOURCE_ALLOC_FAIL | AclCode::RT_NO_STREAM_RESOURCE) {
        note("running out of streams gives 207005 or 207008, and each captured graph holds streams of its own".to_owned());
        let mut rules = OUT_OF_STREAMS.to_vec();
        rules.sort_by_key(|&rule| call.map(|call| closeness(rule, code, call) != Some(0)));
        rules
    } else {
        let all: Vec<_> =
            Rule::ALL.iter().copied().filter(|rule| rule.codes().contains(&code)).collect();
        let mut fitting: Vec<_> =
            all.iter().filter_map(|&rule| Some((closeness(rule, code, call?)?, rule))).collect();
        fitting.sort_by_key(|(closeness, _)| *closeness);
        if !fitting.is_empty() && fitting.len() <= MOST_RULES {
            fitting.into_iter().map(|(_, rule)| rule).collect()
        } else if all.len() <= MOST_RULES {
            all
        } else {
            let count = all.len();
            note(format!(
                "{count} rules lead to this code, and `aclguard explain {number}` lists them all"
            ));
            fitting.into_iter().take(MOST_RULES).map(|(_, rule)| rule).collect()
        }
    };
    let link = |rule: Rule| RuleLink { name: rule.name(), summary: rule.summary() };
    failure.rules = rules.into_iter().map(link).collect();
}

/// How well a rule's page fits the call, from 0 for the call that its wrong program marks.
fn closeness(rule: Rule, code: AclCode, call: &Call) -> Option<usize> {
    let names_call = |text: &str| {
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
        words.any(|word| family(word) == family(call.name()))
    };
    let (prose, programs) = rule.page().split_once("```")?;
    let is_marked = programs.lines().filter(|line| line.contains("//~")).any(names_call);
    let is_of_any_call = OF_ANY_CALL.contains(&(rule, code));
    [is_marked, names_call(prose), is_of_any_call].iter().position(|fits| *fits)
}
