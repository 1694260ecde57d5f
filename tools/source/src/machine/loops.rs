//! Loops, and when to stop following one.

use super::Round;
use super::choices::Preference;
use super::guesses::ROUNDS;
use super::threads::{Wait, WaitTimer};
use crate::prelude::*;
use crate::syntax::{ForEach, Loop};
use crate::walk::Node;

/// More than a chip has streams, so that a leak in a loop meets its limit.
const MOST_ROUNDS: u32 = 2500;
const MOST_ENDLESS_ROUNDS: u32 = 100;
/// A loop gets this share of the steps, so that what follows it is checked too.
const SHARE_OF_STEPS: usize = 8;
/// The bound on rounds that make no AscendCL call. Such loops mostly fill or read data.
const MOST_QUIET_ROUNDS: u32 = 300;
const MOST_QUIET_STEPS: usize = 8000;

/// How far a loop has got.
struct Progress {
    at: Position,
    rounds: u32,
    most_rounds: u32,
    first_step: usize,
    /// Where the last round's writes begin.
    first_write: usize,
    side_effects: u64,
    quiet_rounds: u32,
    last_busy_step: usize,
    /// This is set if the loop may be waiting for another thread.
    timer: Option<WaitTimer>,
}

impl<'a> Machine<'a> {
    fn progress(&self, at: Position, most_rounds: u32, may_wait: bool) -> Progress {
        Progress {
            at,
            rounds: 0,
            most_rounds,
            first_step: self.own_steps,
            first_write: self.heap.write_count(),
            side_effects: self.side_effects,
            quiet_rounds: 0,
            last_busy_step: self.own_steps,
            timer: may_wait.then(|| self.timer(Wait::Short)),
        }
    }

    /// Returns whether to follow another round.
    async fn end_round(&mut self, it: &mut Progress) -> Flow<bool> {
        let writes = it.first_write..self.heap.write_count();
        let is_busy =
            std::mem::replace(&mut it.side_effects, self.side_effects) != self.side_effects;
        it.rounds += 1;
        it.quiet_rounds += 1;
        if is_busy {
            (it.quiet_rounds, it.last_busy_step) = (0, self.own_steps);
        }
        let has_company = !self.is_alone() || self.world.acl.has_callbacks();
        let goes_on = match &mut it.timer {
            Some(timer) if has_company && it.quiet_rounds > ROUNDS as u32 => {
                it.rounds -= 1;
                self.pause(timer).await?
            }
            _ if is_busy => {
                if it.timer.is_some() {
                    self.yield_now().await?;
                }
                it.rounds < it.most_rounds
                    && self.own_steps - it.first_step < self.world.most_steps / SHARE_OF_STEPS
            }
            _ => {
                it.quiet_rounds < MOST_QUIET_ROUNDS
                    && (self.own_steps - it.last_busy_step < MOST_QUIET_STEPS || it.rounds < 2)
            }
        };
        it.first_write = self.heap.write_count();
        if !goes_on {
            let changed = self.heap.written(writes);
            changed.iter().for_each(|&cell| self.heap.havoc(cell));
            if is_busy {
                self.world.notes.cut_loops.push(it.at);
                // The rounds that we skip would have released or filled something.
                self.suppress_all_leaks();
            } else if changed.is_empty() || (it.timer.is_some() && has_company) {
                self.assume_wait(it.at);
            }
        }
        Ok(goes_on)
    }

    /// Runs a body. Returns false after `break`.
    async fn round(&mut self, body: &'a [Statement], round: Round) -> Flow<bool> {
        let outer = std::mem::replace(&mut self.frame.round, round);
        let result = self.block(body).await;
        self.frame.round = outer;
        match result {
            Ok(()) | Err(Jump::Continue) => Ok(true),
            Err(Jump::Break) => Ok(false),
            Err(jump) => Err(jump),
        }
    }

    pub(super) async fn run_loop(&mut self, it: &'a Loop) -> Flow {
        if !it.tests_first && matches!(it.condition.form, Form::Int(0) | Form::Bool(false)) {
            return self.round(&it.body, self.frame.round).await.map(drop);
        }
        let counter = it.step.as_ref().and_then(|step| match &step.form {
            Form::PostStep(counter, _) | Form::Assign(counter, ..) => {
                self.variable(counter.name()?)
            }
            _ => None,
        });
        let counters = self.frame.counters.len();
        self.frame.counters.extend(counter);
        let result = self.run_rounds(it).await;
        self.frame.counters.truncate(counters);
        result
    }

    async fn run_rounds(&mut self, it: &'a Loop) -> Flow {
        let is_endless = matches!(it.condition.form, Form::Int(1..) | Form::Bool(true));
        self.world.notes.has_endless_loop |= is_endless;
        let most_rounds = if is_endless { MOST_ENDLESS_ROUNDS } else { MOST_ROUNDS };
        let mut progress = self.progress(it.at, most_rounds, it.step.is_none());
        for round in 0.. {
            let preference = Preference::Loop(round < self.heap.guesses.rounds.of_others);
            if (it.tests_first || round > 0) && !self.decide(&it.condition, preference).await? {
                if round == 0 {
                    self.world.chooser.miss(Node::Block(&it.body), false, false);
                }
                break;
            }
            if !self.round(&it.body, Round { number: round, is_endless }).await? {
                return Ok(());
            }
            if let Some(step) = &it.step {
                self.evaluate(step).await?;
            }
            if !self.end_round(&mut progress).await? {
                break;
            }
        }
        self.block(&it.afterwards).await
    }

    pub(super) async fn run_for_each(&mut self, it: &'a ForEach) -> Flow {
        let mut items = self.evaluate(&it.items).await?.value;
        if let Some(Kind::Generator(..)) = self.heap.kind(&items) {
            return self.iterate_generator(&items, Some(&it.target), &it.body, true).await;
        }
        if let Some(map) = items.object().filter(|&id| self.heap.is_map(id)) {
            let entries = self.heap.entries(map).into_iter();
            let entries: Vec<_> = match self.program.is_python {
                true => entries.map(|(key, _)| key).collect(),
                false => entries.map(|entry| self.pair_for(entry)).collect(),
            };
            items = self.heap.list_of(entries);
        }
        self.world.notes.guessed_rounds |= self.heap.length(&items).is_unknown();
        let mut progress = self.progress(it.items.at, MOST_ROUNDS, false);
        let mut index = 0;
        if self.heap.rounds(&items) == 0 {
            self.world.chooser.miss(Node::Block(&it.body), false, false);
        }
        while index < self.heap.rounds(&items) {
            let item = self.nth(&items, index);
            let locals = self.frame.locals.len();
            self.bind(&it.target, item).await?;
            let result = self.round(&it.body, Round { number: index, is_endless: false }).await;
            if !self.leave_scope(locals, result).await? {
                return Ok(());
            }
            index += 1;
            if index < self.heap.rounds(&items) && !self.end_round(&mut progress).await? {
                break;
            }
        }
        self.block(&it.afterwards).await
    }

    /// An item of a list, of a Python range, or of something unknown.
    pub fn nth(&mut self, items: &Value, index: i64) -> Operand {
        let list = items.object().unwrap_or_else(|| self.heap.pointee(items));
        let range =
            ["start", "step"].map(|name| self.heap[list].parts.get(&Key::Field(name.into())));
        if let ([Some(&start), Some(&step)], Some(_)) = (range, self.heap.list(list)) {
            let (start, step) = (self.heap.get(start), self.heap.get(step));
            let distance = self.operate(Operator::Multiply, &step, &Value::Int(index));
            return self.operate(Operator::Add, &start, &distance).into();
        }
        let cell = self.heap.item(list, &Value::Int(index));
        self.read(cell)
    }
}
