//! Judges what a process records in its ring, for as long as it lives.

use std::time::Duration;

use aclguard_layer_protocol::now;
use aclguard_layer_protocol::ring::Reader;

use crate::plan::{Passing, Plans};
use crate::records::{
    self, HAS_ROWLESS_OPERATORS, HAS_TIME, ID_MASK, IS_EVENT, IS_RESULT, Recorded, WAITS,
};
use crate::threads::Thread;
use crate::{Invocation, Judge, Reading, Verdict};

/// A program that makes few calls has its findings shown within this time.
const NAP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Running,
    Ended,
    /// It still runs, but the run is over.
    Left,
}

/// A call whose result has not been read.
struct Open {
    thread: Thread,
    invocation: Invocation,
    verdict: Verdict,
}

struct Follower<'a> {
    judge: &'a mut Judge,
    life: &'a dyn Fn() -> Life,
    reading: Reading,
    /// A callback's calls stand after the one that it runs in. Those beyond `count` are there to be reused.
    open: Vec<Open>,
    count: usize,
}

/// The error says why checking had to stop.
pub fn follow(judge: &mut Judge, mut ring: Reader, life: &dyn Fn() -> Life) -> Result<(), String> {
    let (reading, open, count) = Default::default();
    let mut follower = Follower { judge, life, reading, open, count };
    loop {
        // A wait that ended before this moment is known to have, once the ring has been read.
        let (now, life) = (now(), if ring.is_replaced() { Life::Ended } else { life() });
        let read =
            ring.read(life == Life::Ended, |ring, tag, words| follower.take(ring, tag, words));
        follower.judge.flush_trace();
        read?;
        match life {
            Life::Running => {
                follower.judge.patrol(now);
                ring.sleep(NAP);
            }
            Life::Ended => {
                ring.release();
                return Ok(());
            }
            Life::Left => return Ok(()),
        }
    }
}

fn damaged() -> String {
    Reader::DAMAGED.to_owned()
}

impl Follower<'_> {
    #[inline]
    fn take(&mut self, ring: &Reader, tag: u32, words: &[u64]) -> Result<(), String> {
        let (&[id, serial], mut words) = words.split_first_chunk().ok_or_else(damaged)?;
        let (thread, life) = (Thread { id, serial }, self.life);
        self.judge.watchdog.recorded_at =
            (tag & HAS_TIME != 0).then(|| words.split_off_first().copied()).flatten();
        if tag & IS_RESULT != 0 {
            return self.finish(thread, tag, words).ok_or_else(damaged);
        }
        let has_ended = || life() != Life::Running;
        let waiting = (tag & WAITS != 0).then_some((ring, &has_ended as &dyn Fn() -> bool));
        let program = Recorded { pointees: &[], waiting };
        let answer = if tag & IS_EVENT != 0 {
            let event = serde_json::from_slice(bytemuck::cast_slice(words));
            self.judge.take((&program, thread), event.map_err(|_| damaged())?)
        } else {
            self.begin((program, thread), tag, words)?
        };
        if waiting.is_some() {
            ring.answer(answer);
        }
        Ok(())
    }

    /// Returns whether the call frees something too soon.
    #[inline]
    fn begin<'a>(
        &mut self,
        (mut program, thread): (Recorded<'a>, Thread),
        tag: u32,
        words: &'a [u64],
    ) -> Result<bool, String> {
        static PLANS: std::sync::LazyLock<Plans> = std::sync::LazyLock::new(Plans::default);
        let callee = self.judge.reporter.callee(tag & ID_MASK).ok_or_else(damaged)?;
        let (plan, mut words) = (PLANS.of(callee), words.iter());
        if self.count == self.open.len() {
            let (invocation, verdict) = (Invocation::new(callee, plan, 0), Verdict::default());
            self.open.push(Open { thread, invocation, verdict });
        }
        let Open { thread: caller, invocation, verdict } = &mut self.open[self.count];
        (*caller, self.count) = (thread, self.count + 1);
        (invocation.callee, invocation.plan) = (callee, plan);
        invocation.return_address = *words.next().ok_or_else(damaged)?;
        invocation.has_rowless_operators = tag & HAS_ROWLESS_OPERATORS != 0;
        let passing = plan.map_or(&[][..], |plan| &plan.passing);
        invocation.set_arguments(passing.iter().map(|passing| match passing {
            Passing::Float => 0,
            passing => passing.value(words.next().copied().unwrap_or(0)),
        }));
        program.pointees = words.as_slice();
        self.judge.read((&program, thread), invocation, &mut self.reading);
        let call = self.reading.call(invocation);
        self.judge.begin(invocation, &self.reading, &call, verdict)?;
        verdict.keep(invocation, &mut self.reading);
        Ok(verdict.frees_too_soon)
    }

    #[inline]
    fn finish(&mut self, thread: Thread, tag: u32, words: &[u64]) -> Option<()> {
        // An exception or a cancelled thread leaves a call with no result.
        let is_it = |it: &Open| it.thread == thread && it.invocation.callee.id == tag & ID_MASK;
        let index = self.open[..self.count].iter().rposition(is_it)?;
        let Open { invocation, verdict, .. } = &mut self.open[index];
        self.judge.finish(invocation, verdict, records::read_result(tag, words));
        self.count -= 1;
        if index < self.count {
            self.open[index..=self.count].rotate_left(1);
        }
        Some(())
    }
}
