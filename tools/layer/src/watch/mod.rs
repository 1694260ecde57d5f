//! A judge in the program's own process, with the checks that need its verdict before the program goes
//! on. All of it is under one lock, which no backend is called with.

pub mod cpu;
mod uploads;

use std::time::Duration;

use aclguard_core::internal::{Call, ModelCall};
use aclguard_hal::{AclCode, RawModel};
use aclguard_layer_judge::report::{Channel, Symbols, Tally};
use aclguard_layer_judge::{Answer, Event, Invocation, Judge, Reading};
use aclguard_layer_protocol::{Record, now};

use self::uploads::Uploads;
use crate::process::{self, Process, Run};
use crate::{loader, threads, trap};

const LONGEST_NAP: Duration = Duration::from_millis(100);

pub struct Watcher {
    pub judge: Judge,
    /// It is kept for its capacity.
    reading: Reading,
    stubbed: Tally,
    stand_ins: Tally,
    uploads: Option<Uploads>,
    /// `--check-uploads`. Without it, sums only back up the page protection.
    sums_every_upload: bool,
    /// `None` unless the CPU's accesses are trapped.
    guards: Option<cpu::Guards>,
    /// The callbacks that were launched, and have not returned.
    callbacks_due: u64,
}

/// A call between its check and its result.
pub struct Verdict {
    pub judged: aclguard_layer_judge::Verdict,
    sequel: Sequel,
}

/// What the watcher itself notes if the call succeeds.
#[derive(Clone, Copy)]
enum Sequel {
    None,
    Stubbed,
    StandIn,
    Allocation,
    Callback,
}

impl Sequel {
    fn of(process: &Process, invocation: &Invocation, call: &Call<'_>) -> Self {
        let uses_stand_ins = || {
            let model = RawModel(invocation.words[0] as u32);
            process.simulator.as_ref().is_some_and(|it| it.npu.uses_stand_ins(model))
        };
        match call {
            Call::Model(ModelCall::Execute(_)) if uses_stand_ins() => Self::StandIn,
            Call::Allocate { .. } | Call::Reserve(_) => Self::Allocation,
            Call::LaunchCallback { .. } | Call::LaunchHostFunc { .. } => Self::Callback,
            _ => Self::None,
        }
    }
}

impl Watcher {
    pub fn new(Run { settings, folder, .. }: &Run, channel: Channel) -> Self {
        Self {
            judge: Judge::new(settings, folder.as_deref(), channel, Symbols::new(loader::describe)),
            reading: Reading::default(),
            stubbed: Tally::default(),
            stand_ins: Tally::default(),
            uploads: (settings.checks_uploads || trap::is_enabled()).then(Uploads::default),
            sums_every_upload: settings.checks_uploads,
            guards: trap::is_enabled().then(Default::default),
            callbacks_due: 0,
        }
    }

    /// Judges a call. `None` if checking has to stop.
    pub fn begin(&mut self, process: &'static Process, invocation: &Invocation) -> Option<Verdict> {
        let mut reading = std::mem::take(&mut self.reading);
        self.judge.read((process, threads::current()), invocation, &mut reading);
        let call = reading.call(invocation);
        let sequel = if reading.is_stubbed {
            Sequel::Stubbed
        } else {
            Sequel::of(process, invocation, &call)
        };
        if self.uploads.is_some() {
            self.before_call(process, invocation, &call, (reading.thread, reading.site));
        }
        let mut judged = aclguard_layer_judge::Verdict::default();
        let begun = self.judge.begin(invocation, &reading, &call, &mut judged);
        begun.inspect_err(|cause| process.stop_checking(cause)).ok()?;
        judged.keep(invocation, &mut reading);
        self.reading = reading;
        if judged.is_wait() {
            let nap = (process::run().settings.watchdog / 4).min(LONGEST_NAP);
            let patrol = || process.watch(|it| it.judge.patrol(now())).unwrap_or(false);
            process.watchdog.wake(process, ("watchdog", nap), patrol);
        }
        Some(Verdict { judged, sequel })
    }

    pub fn finish(
        &mut self,
        process: &Process,
        call: &Invocation,
        mut verdict: Verdict,
        answer: Answer<'_>,
    ) {
        let (thread, channel) = (verdict.judged.thread, &process.channel);
        let task = self.judge.finish(call, &mut verdict.judged, answer);
        self.uploads.iter_mut().for_each(|uploads| uploads.confirm(thread, task));
        match verdict.sequel {
            _ if answer.code != AclCode::SUCCESS => {}
            Sequel::None => {}
            Sequel::Stubbed => {
                let record = |function, counter| Record::Stubbed { function, counter };
                self.stubbed.count(channel, call.callee, record);
            }
            Sequel::StandIn => {
                self.stand_ins.count(channel, call.callee, |_, counter| Record::StandIn { counter })
            }
            Sequel::Allocation => self.follow_allocation(answer.output.unwrap_or(0) as usize),
            Sequel::Callback => self.callbacks_due += 1,
        }
        if self.uploads.is_some() {
            self.check_completed_uploads(process);
        }
        self.protect_pending(process);
    }

    /// Returns the answer if the event is a question.
    pub fn take(&mut self, process: &Process, event: Event) -> bool {
        let mut read = None;
        match event {
            Event::EnterCallback(_) | Event::EnterFrame(..) => self.end_all_uploads(process),
            Event::ExitCallback | Event::ExitFrame => {
                self.uploads.iter_mut().for_each(Uploads::forget_all);
                self.callbacks_due = self.callbacks_due.saturating_sub(1);
            }
            Event::CpuRead { address, size, .. } => read = Some((address as usize, size as usize)),
            _ => return self.judge.take((process, threads::current()), event),
        }
        self.judge.take((process, threads::current()), event);
        self.protect_pending(process);
        if let Some((address, size)) = read {
            let access =
                cpu::Access { address, size, write: false, instruction: 0, is_exact: true };
            self.allow(process, access);
        }
        false
    }
}
