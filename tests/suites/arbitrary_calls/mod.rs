//! No sequence of calls, results and interleavings makes the validator panic or hang.

mod inference;

use std::collections::HashSet;

use aclguard_core::internal::*;
use aclguard_core::{Chip, Finding, Rule, Site, storage};
use aclguard_hal::table::{Function, Role};
use aclguard_hal::{AclCode, RunMode};
use aclguard_tests::family_of;
use fastrand::Rng;
use inference::Inference;

const THREADS: usize = 3;

/// Makes calls that are mostly sensible, so that they get past the first checks.
struct Caller {
    random: Rng,
    functions: Vec<Function>,
    /// The values that calls gave out, with their kinds.
    made: Vec<(ObjectKind, u64)>,
}

impl Caller {
    fn new(seed: u64) -> Self {
        use Function::*;
        let mut random = Rng::with_seed(seed);
        let mut functions: Vec<_> =
            Function::ALL.iter().copied().filter(|&function| is_modelled(function)).collect();
        functions.retain(|function| !inference::covers(*function));
        functions.extend([
            aclrtValueWait,
            aclrtNotifyGetExportKey,
            aclrtLaunchKernel,
            aclmdlExecuteAsync,
        ]);
        functions.retain(|_| random.bool());
        let common = [
            aclrtSetDevice,
            aclrtCreateStream,
            aclrtCreateEventWithFlag,
            aclrtCreateNotify,
            aclrtMalloc,
            aclrtMemsetAsync,
        ];
        let ordering = [
            aclrtRecordEvent,
            aclrtStreamWaitEvent,
            aclrtRecordNotify,
            aclrtWaitAndResetNotify,
            aclrtResetEvent,
        ];
        functions.extend([common.as_slice(), &ordering, &ordering].concat());
        Self { random, functions, made: Vec::new() }
    }

    fn arg(&mut self, role: Role, name: &str) -> Arg {
        let (random, kind) = (&mut self.random, family_of(role));
        let role = if role.is_integer() {
            Role::Int
        } else if role.is_output() {
            Role::Out
        } else {
            role
        };
        let recent: Vec<_> = self
            .made
            .iter()
            .rev()
            .filter(|(made, _)| *made == kind || random.u32(..60) == 0)
            .take(3)
            .collect();
        match (random.u32(..24), role) {
            (0, _) => Arg::Unknown,
            (1, _) => Arg::Int([0, -1, i64::MAX, i64::MIN, 1 << 32, -64][random.usize(..6)]),
            (2, Role::Int) => Arg::Int(random.i64(..)),
            (_, Role::Int) if name.contains("Max") || name.contains("max") || name == "size" => {
                Arg::Int(64)
            }
            (3..12, Role::Int) if name == "flag" => Arg::Int(1),
            (_, Role::Int) => Arg::Int([0, 0, 1, 1, 1, 2, 3, 8, 32][random.usize(..9)]),
            (_, Role::Out | Role::Callback) => Arg::Local,
            _ => random.choice(recent).map_or(Arg::Int(0), |&(_, base)| {
                let offsets = [0, 0, 0, 0, 0, 0, 8, u64::MAX - 4];
                Arg::Address {
                    base,
                    offset: Some(if role.is_memory() { offsets[random.usize(..8)] } else { 0 }),
                }
            }),
        }
    }

    fn call(&mut self) -> Call<'static> {
        match self.random.u32(..60) {
            0 => Call::EnterCallback(self.arg(Role::Uses(ObjectKind::Stream), "").handle()),
            1 | 2 => Call::ExitCallback,
            3 => Call::Allocate {
                family: Family::Pageable,
                size: self.arg(Role::Int, "size").size(),
                padded: false,
            },
            _ => {
                let function = self.functions[self.random.usize(..self.functions.len())];
                let args: Vec<_> = function
                    .signature()
                    .parameters
                    .iter()
                    .map(|parameter| self.arg(parameter.role, parameter.name))
                    .collect();
                Decoder {
                    function,
                    args: &args,
                    config: if self.random.bool() { ConfigFile::None } else { ConfigFile::Unknown },
                }
                .call()
            }
        }
    }

    /// Drivers give the same values out again, and a broken one may give anything.
    fn outcome(&mut self, call: &Call<'_>) -> Outcome {
        let kind = match call {
            Call::CreateContext(_) | Call::GetCurrentContext => ObjectKind::Context,
            Call::CreateStream { .. } | Call::GetDefaultStream => ObjectKind::Stream,
            Call::CreateEvent(_) => ObjectKind::Event,
            Call::CreateNotify { .. } => ObjectKind::Notify,
            Call::Allocate { .. } => ObjectKind::Memory,
            _ => ObjectKind::Other,
        };
        let value = if self.random.u32(..50) == 0 {
            u64::MAX - self.random.u64(..2)
        } else {
            4096 + 32 * self.random.u64(..200)
        };
        match self.random.u32(..30) {
            0 => Outcome::NotReady,
            1 => Outcome::Failed(AclCode::RT_AICORE_EXCEPTION),
            2 => Outcome::Failed(AclCode::RT_INTERNAL_ERROR),
            _ => {
                self.made.push((kind, value));
                Outcome::Succeeded(value)
            }
        }
    }
}

fn exercise(seed: u64, slots: Lent<'_>) -> usize {
    exercise_with(None, seed, slots, &mut HashSet::new())
}

/// Returns how many calls got a ticket, and adds the rules that were broken to `drawn`.
fn exercise_with(
    mut inference: Option<Inference>,
    seed: u64,
    slots: Lent<'_>,
    drawn: &mut HashSet<Rule>,
) -> usize {
    let mut caller = Caller::new(seed);
    let mut random = caller.random.fork();
    let policy = [Policy::Refuse, Policy::Imitate, Policy::Observe][seed as usize % 3];
    let run_mode = if seed.is_multiple_of(7) { RunMode::Device } else { RunMode::Host };
    let chip = Chip::all().nth(caller.random.usize(..30));
    let mut validator = Validator::new(Settings { chip, devices: 2, run_mode, policy }, slots);
    let mut sink = |finding: Finding| {
        assert!(!format!("{finding:#}").contains('{'));
        drawn.insert(finding.rule());
    };
    let mut open: [Option<(Ticket, Outcome)>; THREADS] = Default::default();
    let mut tickets = 0;
    for step in 0..400 {
        let thread = caller.random.usize(..THREADS);
        match open[thread].take() {
            Some((ticket, _)) if validator.is_blocked(&ticket) && caller.random.bool() => {
                validator.give_up(ticket, &mut sink)
            }
            Some((ticket, outcome)) => _ = validator.finish(ticket, outcome, &mut sink),
            None => {}
        }
        let call = match step {
            0 => Call::Init(ConfigFile::None),
            1..8 => Call::SetDevice(Some(0)),
            _ => match inference.as_mut().filter(|_| random.u32(..4) > 0) {
                Some(inference) => inference.call(&mut random, |it| caller.arg(it.role, it.name)),
                None => caller.call(),
            },
        };
        let origin = Origin {
            thread: thread as u64,
            site: Site::Token(step),
            has_failed: false,
            context: None,
        };
        if let Ok(ticket) = validator.begin(&call, origin, &mut sink) {
            tickets += 1;
            let mut outcome = caller.outcome(&call);
            if let (Outcome::Succeeded(value), Some(inference)) = (&mut outcome, &mut inference) {
                *value = inference.output(&mut random, &call, *value);
            }
            match outcome {
                _ if step < 8 => _ = validator.finish(ticket, Outcome::DONE, &mut sink),
                outcome if caller.random.u32(..3) == 0 => open[thread] = Some((ticket, outcome)),
                outcome => _ = validator.finish(ticket, outcome, &mut sink),
            }
        }
    }
    validator.visit_sites(&mut |site| assert!(matches!(site, Site::Token(0..400))));
    tickets
}

#[test]
fn on_growing_tables() {
    let tickets: usize = (0..6000).map(|seed| exercise(seed, Lent::growing())).sum();
    assert!(tickets > 6000 * 150, "too few calls get past the checks: {tickets}");
}

#[test]
fn on_tables_that_keep_filling_up() {
    let mut storage = storage! { devices: 2, contexts: 3, streams: 5, events: 3, latches: 2, notifies: 2, buffers: 4, accesses: 3, records: 4, held: 4, remembered: 2 };
    let tickets: usize = (6000..12_000).map(|seed| exercise(seed, storage.lend())).sum();
    assert!(tickets > 6000 * 80, "too few calls get past the checks: {tickets}");
}

#[test]
fn with_models_media_and_the_profiler() {
    let mut storage = storage! { devices: 2, contexts: 3, streams: 5, events: 3, latches: 2, notifies: 2, buffers: 4, accesses: 6, held: 4, remembered: 2, models: 2, wrappers: 4, media: 2, details: 14 };
    let mut drawn = HashSet::new();
    for seed in 12_000..18_000 {
        let inference = Inference::new(&mut Rng::with_seed(seed));
        let slots = if seed % 4 == 0 { storage.lend() } else { Lent::growing() };
        exercise_with(Some(inference), seed, slots, &mut drawn);
    }
    // These come late in their calls, or need several calls to have gone right.
    let deep = [
        Rule::ExecuteConcurrent,
        Rule::OutputReadEarly,
        Rule::UnloadInFlight,
        Rule::ModelMemoryFreed,
        Rule::IoSizeOverstated,
        Rule::GearWrongIndex,
        Rule::ProfRetryAfterFailedStart,
        Rule::SubRepeat,
        Rule::TxPopOtherThread,
        Rule::DvppDescInFlight,
        Rule::RoiBounds,
    ];
    let missed: Vec<_> = deep.into_iter().filter(|rule| !drawn.contains(rule)).collect();
    assert_eq!(missed, [], "too few calls get past the checks");
}
