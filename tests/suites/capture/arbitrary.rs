//! No sequence of calls on graphs makes the validator panic, or costs it a slot for good.

use std::collections::BTreeSet;

use aclguard_core::internal::*;
use aclguard_core::{Chip, Finding, Full, Site, TableKind, storage};
use aclguard_hal::RunMode;

use crate::capture::caller::*;

const SEEDS: u64 = 2000;
const THREADS: usize = 3;
const POLICIES: [Policy; 3] = [Policy::Refuse, Policy::Imitate, Policy::Observe];

struct Process<'s> {
    validator: Validator<'s>,
    calls: usize,
    has_reset: bool,
    may_have_lost_context: bool,
    /// The rules that were drawn, and the tables that were full.
    met: BTreeSet<&'static str>,
}

fn sink(met: &mut BTreeSet<&'static str>) -> impl FnMut(Finding) {
    |finding| {
        if met.insert(finding.rule().name()) {
            assert!(!format!("{finding:#}").contains('{'));
        }
    }
}

impl<'s> Process<'s> {
    fn new(seed: u64, slots: Lent<'s>) -> Self {
        let chips = ["Ascend910B1", "Ascend910B1", "Ascend310P3", "Ascend950PR_9599", "unknown"];
        let (chip, policy) = (Chip::named(chips[seed as usize % 5]), POLICIES[seed as usize % 3]);
        let settings = Settings { chip, devices: 2, run_mode: RunMode::Host, policy };
        let mut process = Self {
            validator: Validator::new(settings, slots),
            calls: 0,
            has_reset: false,
            may_have_lost_context: false,
            met: BTreeSet::new(),
        };
        process.make(Call::Init(ConfigFile::None)).unwrap();
        process
    }

    fn begin(&mut self, thread: usize, call: &Call<'_>, has_failed: bool) -> Result<Ticket, Halt> {
        self.calls += 1;
        self.has_reset |= matches!(call, Call::ResetDevice { .. });
        let origin = Origin {
            thread: thread as u64,
            site: Site::Token(self.calls),
            has_failed,
            context: None,
        };
        let ticket = self.validator.begin(call, origin, &mut sink(&mut self.met));
        match ticket {
            Err(Halt::Misuse(finding)) => sink(&mut self.met)(finding),
            Err(Halt::Full(Full(table))) => _ = self.met.insert(table.name()),
            Ok(_) => {}
        }
        ticket
    }

    fn success(&self) -> Outcome {
        Outcome::Succeeded(self.calls as u64 * 2 * SIZE)
    }

    fn finish(&mut self, ticket: Ticket, outcome: Outcome) -> Option<u64> {
        if self.validator.is_blocked(&ticket) {
            self.validator.give_up(ticket, &mut sink(&mut self.met));
            return None;
        }
        self.validator.finish(ticket, outcome, &mut sink(&mut self.met))
    }

    fn make_on(&mut self, thread: usize, call: Call<'_>) -> Result<Handle, Halt> {
        let ticket = self.begin(thread, &call, false)?;
        Ok(self.finish(ticket, self.success()).map_or(Handle::Null, Handle::Raw))
    }

    fn make(&mut self, call: Call<'_>) -> Result<Handle, Halt> {
        self.make_on(0, call)
    }

    fn all(&mut self, actions: &[Action]) -> Result<Handle, Halt> {
        actions.iter().try_fold(Handle::Null, |_, action| self.make(action.call()))
    }

    /// Returns the handles that were given out. Calls of different threads overlap.
    fn misbehave(&mut self, seed: u64) -> Vec<(Kind, u64)> {
        let mut caller = Caller::new(seed);
        (0..THREADS).for_each(|thread| _ = self.make_on(thread, Call::SetDevice(Some(0))));
        let mut open: [Option<(Ticket, Outcome, Action)>; THREADS] = Default::default();
        let finish =
            |this: &mut Self, caller: &mut Caller, (ticket, outcome, action): (_, _, Action)| {
                this.finish(ticket, outcome)
                    .into_iter()
                    .for_each(|raw| caller.keep(&action.call(), raw));
            };
        let mut thread = 0;
        for _ in 0..300 {
            if caller.slips() {
                thread = caller.random.usize(..THREADS);
            }
            open[thread].take().into_iter().for_each(|call| finish(self, &mut caller, call));
            let (action, failure) = (caller.action(), caller.failure());
            let is_recorded = failure.is_some() && caller.random.bool();
            let Ok(ticket) = self.begin(thread, &action.call(), is_recorded) else { continue };
            self.may_have_lost_context |=
                matches!(action.call(), Call::SetCurrentContext(_) | Call::EnterCallback(_));
            let call = (ticket, failure.map_or(self.success(), Outcome::Failed), action);
            if caller.slips() {
                open[thread] = Some(call);
                thread = (thread + 1) % THREADS;
            } else {
                finish(self, &mut caller, call);
            }
        }
        open.into_iter().flatten().for_each(|call| finish(self, &mut caller, call));
        let calls = self.calls;
        self.validator
            .visit_sites(&mut |site| assert!(matches!(site, Site::Token(call) if call <= calls)));
        caller.made
    }

    /// Releases all that it can, in several passes, since each release may make another one legal.
    fn tear_down(&mut self, made: &[(Kind, u64)]) {
        for thread in (0..THREADS).cycle().take(2 * THREADS) {
            let mut make = |call| _ = self.make_on(thread, call);
            make(Call::ExitCallback);
            let contexts = made.iter().filter(|made| made.0 == Kind::Context);
            let bindings = contexts.map(|made| Call::SetCurrentContext(Handle::Raw(made.1)));
            for binding in bindings.chain([Call::SetDevice(Some(1)), Call::SetDevice(Some(0))]) {
                make(binding);
                made.iter().flat_map(|&(kind, raw)| releases(kind, raw)).for_each(&mut make);
                make(Call::SynchronizeDevice(FOREVER));
            }
        }
        for &(_, context) in made.iter().filter(|made| made.0 == Kind::Context) {
            _ = self.make(Call::DestroyContext(Handle::Raw(context)));
        }
        for device in [Some(1), Some(0)] {
            _ = self.make(Call::SetDevice(device));
            _ = self.make(Call::ResetDevice { device, force: true });
        }
    }

    /// Does `step` in a new context until a table is full, and releases everything.
    fn count(
        &mut self,
        is_captured: bool,
        step: impl Fn(&Objects, u64) -> Vec<Action>,
    ) -> (u64, TableKind) {
        let objects = Objects::new(self).unwrap();
        if is_captured {
            self.all(&[objects.begin()]).unwrap();
        }
        let full = (0..SIZE / 2).find_map(|index| match self.all(&step(&objects, index)) {
            Err(Halt::Full(Full(table))) => Some((index, table)),
            result => result.map(|_| None).unwrap(),
        });
        self.make(Call::DestroyContext(objects.context)).unwrap();
        objects.release(self).unwrap();
        full.unwrap()
    }

    /// How much fits into each table that graphs use.
    fn room(&mut self) -> Vec<(u64, TableKind)> {
        vec![
            self.count(false, |it, _| vec![it.begin(), it.end()]),
            self.count(true, |it, _| it.group(&[])),
            self.count(true, |it, index| vec![it.fill(index)]),
            self.count(true, |it, _| vec![record(it.event, it.stream)]),
            self.count(false, |it, index| vec![it.fill(index)]),
            self.count(false, |it, index| {
                it.behind_latch(index, Call::ResetEvent { event: it.latch, stream: it.stream })
            }),
            self.count(false, |it, index| {
                it.behind_latch(
                    index,
                    Call::RecordEvent {
                        event: it.event,
                        stream: it.stream,
                        form: EventCallForm::Basic,
                    },
                )
            }),
            self.count(false, |_, _| vec![Action::Call(CREATE_STREAM)]),
        ]
    }

    fn use_a_graph(&mut self) -> Result<(), Halt> {
        let it = Objects::new(self)?;
        let Objects { stream, event, latch, .. } = it;
        let side = self.make(CREATE_STREAM)?;
        let reset = Action::Call(Call::ResetEvent { event: latch, stream });
        self.all(&[
            it.begin(),
            wait(latch, stream),
            reset,
            record(event, stream),
            wait(event, side),
        ])?;
        let group = self.all(&it.group(&[it.kernel(0)]))?;
        let model = self.all(&[record(event, side), wait(event, stream), it.end()])?;
        let (begin, end) = (
            GraphCall::BeginUpdate { stream, group },
            GraphCall::EndUpdate { stream, force: false },
        );
        self.all(&[graph(begin), it.kernel(1), graph(end)])?;
        self.all(&[graph(GraphCall::Launch { graph: model, stream }), record(latch, side)])?;
        self.make(Call::SynchronizeDevice(FOREVER))?;
        self.make(Call::Graph(GraphCall::Destroy(model)))?;
        for stream in [stream, side] {
            self.make(Call::DestroyStream { stream, force: false })?;
        }
        self.make(Call::DestroyContext(it.context))?;
        it.release(self)
    }
}

fn releases(kind: Kind, raw: u64) -> Vec<Call<'static>> {
    let (stream, force) = (Handle::Raw(raw), true);
    match kind {
        Kind::Stream => vec![
            Call::Graph(GraphCall::EndGroup { stream, force }),
            Call::Graph(GraphCall::EndUpdate { stream, force }),
            Call::Graph(GraphCall::End { stream, has_output: true, force }),
            Call::Unsubscribe { thread: Some(0), stream },
            Call::DestroyStream { stream, force },
        ],
        Kind::Event => vec![Call::DestroyEvent(Handle::Raw(raw))],
        Kind::Notify => vec![Call::DestroyNotify(Handle::Raw(raw))],
        Kind::Graph => vec![Call::Graph(GraphCall::Destroy(Handle::Raw(raw)))],
        Kind::Buffer => vec![Call::Free {
            family: Family::Device,
            pointer: Pointer::at(raw),
            synchronize: false,
        }],
        Kind::Context | Kind::Group => Vec::new(),
    }
}

#[derive(Clone, Copy)]
struct Objects {
    context: Handle,
    stream: Handle,
    event: Handle,
    latch: Handle,
    buffer: u64,
}

impl Objects {
    fn new(process: &mut Process<'_>) -> Result<Self, Halt> {
        process.make(Call::SetDevice(Some(0)))?;
        let context = process.make(Call::CreateContext(Some(0)))?;
        let Handle::Raw(buffer) = process.make(ALLOCATE)? else { unreachable!() };
        let (stream, event) = (process.make(CREATE_STREAM)?, process.make(CREATE_EVENT)?);
        Ok(Self { context, stream, event, latch: process.make(CREATE_LATCH)?, buffer })
    }

    /// These outlive their context.
    fn release(self, process: &mut Process<'_>) -> Result<(), Halt> {
        process.make(Call::SetDevice(Some(0)))?;
        process.make(Call::Free {
            family: Family::Device,
            pointer: Pointer::at(self.buffer),
            synchronize: false,
        })?;
        process
            .all(&[self.event, self.latch].map(|it| Action::Call(Call::DestroyEvent(it))))
            .map(drop)
    }

    fn begin(&self) -> Action {
        graph(GraphCall::Begin { stream: self.stream, mode: Some(2), is_branch: false })
    }

    fn end(&self) -> Action {
        graph(GraphCall::End { stream: self.stream, has_output: true, force: false })
    }

    fn group(&self, kernels: &[Action]) -> Vec<Action> {
        let end = GraphCall::EndGroup { stream: self.stream, force: false };
        [&[graph(GraphCall::BeginGroup(self.stream))], kernels, &[graph(end)]].concat()
    }

    fn behind_latch(&self, index: u64, call: Call<'static>) -> Vec<Action> {
        vec![if index == 0 { wait(self.latch, self.stream) } else { Action::Call(call) }]
    }

    /// No two of these adjoin.
    fn byte(&self, index: u64) -> Pointer {
        Pointer::at(self.buffer + 2 * index)
    }

    fn fill(&self, index: u64) -> Action {
        let (dst, count, stream) = (self.byte(index), Some(1), Some(self.stream));
        Action::Call(Call::Fill(FillCall { dst, dest_max: count, count, stream }))
    }

    fn kernel(&self, index: u64) -> Action {
        let operand = |write| Operand { pointer: self.byte(index), size: Some(1), write };
        Action::Kernel(self.stream, [false, true].map(operand), None)
    }
}

#[track_caller]
fn assert_met(met: &BTreeSet<&str>, prefixes: &[&str], least: usize) {
    let met: Vec<_> =
        met.iter().filter(|name| prefixes.iter().any(|it| name.starts_with(it))).collect();
    assert!(met.len() >= least, "the calls are too alike: {met:?}");
}

#[test]
fn on_growing_tables() {
    let mut met = BTreeSet::new();
    for seed in 0..SEEDS {
        let mut process = Process::new(seed, Lent::growing());
        process.misbehave(seed);
        met.extend(process.met);
    }
    assert_met(&met, &["capture-", "external-", "graph-", "group-", "update-"], 50);
}

#[test]
fn on_tables_that_keep_filling_up_and_lose_no_slot() {
    let mut storage = storage! { devices: 2, contexts: 3, streams: 6, events: 5, latches: 2, notifies: 1, buffers: 3, threads: 3, accesses: 8, records: 5, held: 13, remembered: 4, graphs: 3, groups: 2, captured: 9 };
    let (mut met, mut torn_down) = (BTreeSet::new(), 0);
    for seed in 0..SEEDS {
        let room = Process::new(seed, storage.lend()).room();
        let mut process = Process::new(seed, storage.lend());
        let made = process.misbehave(seed);
        met.extend(process.met.iter().copied());
        // An event that has outlived its device cannot be destroyed safely. No teardown reaches a
        // graph that has neither a handle nor a known context.
        let has_orphans = process.has_reset && POLICIES[seed as usize % 3] == Policy::Refuse;
        if has_orphans || process.may_have_lost_context {
            continue;
        }
        process.tear_down(&made);
        for round in 0..if seed < 15 { 200 } else { 2 } {
            assert_eq!(process.use_a_graph(), Ok(()), "seed {seed}, round {round}");
        }
        assert_eq!(process.room(), room, "seed {seed}");
        torn_down += 1;
    }
    assert!(torn_down > SEEDS / 3, "{torn_down}");
    assert_met(&met, &["graphs", "groups", "captured", "held", "records", "accesses"], 6);
}
