//! Every guess goes through here. A run takes the usual answers but for those of its [`Path`], and
//! notes the code that it passed by, with the guesses that may have led past it.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::prelude::*;
use crate::walk::Node;

/// How many of the latest guesses, and of the latest calls, may be to blame for a known condition.
const RECENT_GUESSES: usize = 4;
const RECENT_CALLS: usize = 3;

/// A place where a run could go another way, with the calls that lead there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fork(u64);

impl Fork {
    /// The answer of `aclrtGetRunMode`, which holds for a whole run.
    pub const RUN_MODE: Self = Self(0);

    /// A deeper place. This needs no strong hash, as a collision only changes one more guess.
    pub fn within(self, place: usize) -> Self {
        Self((self.0.rotate_left(23) ^ place as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }
}

impl Default for Fork {
    fn default() -> Self {
        Self(1)
    }
}

/// One way at a fork: a truth value, the index of a case, or 1 for a failure.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Turn {
    pub fork: Fork,
    pub way: usize,
    /// A call fails, or throws.
    pub is_failure: bool,
}

/// The ways that a run must take, whenever it meets their forks.
pub type Path = BTreeMap<Fork, usize>;

/// Code that a run passed by.
pub struct Missed<'a> {
    pub code: Node<'a>,
    /// It looks like error handling.
    pub is_failure: bool,
    /// Each may lead to it, the likeliest first.
    pub turns: Vec<Turn>,
    /// The latest `if`, whose variables may have been set under a much earlier guess.
    pub condition: Option<&'a Expression>,
}

/// The guessed branches that a call stands in. Each is known by the unknown value that it tests.
#[derive(Clone, Copy, Default)]
pub struct Guard(usize);

#[derive(Default)]
pub struct Chooser<'a> {
    path: Path,
    /// The ways not taken at the latest forks, oldest first.
    recent: Vec<Turn>,
    /// The way not taken when each unknown value was first guessed about.
    causes: HashMap<Value, Turn>,
    /// The branches that a guess chose between, each with the turn that would change whether it runs.
    pub guessed: Vec<(&'a [Statement], Turn)>,
    pub condition: Option<&'a Expression>,
    pub missed: Vec<Missed<'a>>,
    seen: HashSet<(usize, bool)>,
    branched: HashSet<Fork>,
    /// Counts the conditions that were guessed, or settled by an earlier guess.
    pub count: usize,
    /// Counts those at which the path overruled the usual answer.
    pub overruled: usize,
    /// The value that the latest of them tested.
    tested: Option<Value>,
    guards: Vec<(Guard, Value)>,
    /// The path has made a call fail, or has entered error handling.
    pub has_failed: bool,
    /// Code out of sight was called after that, and may not return.
    pub may_have_ended: bool,
}

impl<'a> Chooser<'a> {
    pub fn new(path: Path) -> Self {
        Self { path, ..Self::default() }
    }

    fn note_recent(&mut self, turn: Turn) {
        self.recent.retain(|it| it.fork != turn.fork);
        let is_alike = |it: &Turn| it.is_failure == turn.is_failure;
        let most = if turn.is_failure { RECENT_CALLS } else { RECENT_GUESSES };
        if self.recent.iter().filter(|it| is_alike(it)).count() == most
            && let Some(oldest) = self.recent.iter().position(is_alike)
        {
            self.recent.remove(oldest);
        }
        self.recent.push(turn);
    }

    /// Answers a condition on the unknown value `tested`.
    pub fn guess(&mut self, fork: Fork, usual: bool, tested: Value) -> bool {
        let answer = self.way(fork).map_or(usual, |way| way == 1);
        self.overruled += usize::from(answer != usual);
        self.note_guess(Turn { fork, way: usize::from(!answer), is_failure: false }, tested);
        answer
    }

    /// `other` is a way that was not taken.
    pub fn note_guess(&mut self, other: Turn, tested: Value) {
        self.note_recent(other);
        self.causes.entry(tested.clone()).or_insert(other);
        (self.count, self.tested) = (self.count + 1, Some(tested));
    }

    /// An earlier guess about `tested` has settled a condition.
    pub fn recall(&mut self, tested: Value) {
        if let Some(&cause) = self.causes.get(&tested) {
            self.note_recent(cause);
            (self.count, self.tested) = (self.count + 1, Some(tested));
        }
    }

    pub fn way(&self, fork: Fork) -> Option<usize> {
        self.path.get(&fork).copied()
    }

    /// Whether a call that could fail does.
    pub fn fails(&mut self, fork: Fork) -> bool {
        let fails = self.way(fork).is_some();
        self.has_failed |= fails;
        if !fails {
            self.note_recent(Turn { fork, way: 1, is_failure: true });
        }
        fails
    }

    /// Notes code that a condition led past. `is_guessed` says that a guess settled that condition.
    pub fn miss(&mut self, code: Node<'a>, is_failure: bool, is_guessed: bool) {
        if matches!(code, Node::Block([])) || !self.seen.insert((code.id(), is_guessed)) {
            return;
        }
        // Only error handling is likely to depend on a call before the latest.
        let is_likely =
            |(age, it): &(usize, &Turn)| !it.is_failure || !is_guessed && (is_failure || *age == 0);
        let turns =
            self.recent.iter().rev().enumerate().filter(is_likely).map(|(_, it)| *it).collect();
        self.missed.push(Missed {
            code,
            is_failure,
            turns,
            condition: self.condition.filter(|_| !is_guessed),
        });
    }

    /// Notes code that exactly this turn leads to.
    pub fn offer(&mut self, code: Node<'a>, is_failure: bool, turn: Turn) {
        if !matches!(code, Node::Block([])) && self.seen.insert((code.id(), true)) {
            self.missed.push(Missed { code, is_failure, turns: vec![turn], condition: None });
            if let (Node::Block(block), false) = (code, turn.is_failure) {
                self.guessed.push((block, turn));
            }
        }
    }

    /// Notes both branches of an `if` that the latest guess settled.
    pub fn note_branches(&mut self, branches: [&'a [Statement]; 2]) {
        let turn = self.recent.iter().rev().find(|it| !it.is_failure);
        if let Some(&turn) = turn.filter(|it| self.branched.insert(it.fork)) {
            self.guessed.extend(branches.map(|it| (it, turn)));
        }
    }

    /// The guard within `outer` for the branch that the latest guess chose.
    pub fn guard(&mut self, outer: Guard) -> Guard {
        let Some(tested) = self.tested.clone() else { return outer };
        self.guards.push((outer, tested));
        Guard(self.guards.len())
    }

    pub fn tested_by(&self, guard: Guard) -> HashSet<&Value> {
        let at = |guard: Guard| self.guards.get(guard.0.checked_sub(1)?);
        std::iter::successors(at(guard), |(outer, _)| at(*outer))
            .map(|(_, tested)| tested)
            .collect()
    }
}
