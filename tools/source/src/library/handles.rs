//! The handles that the program holds, and what stands in for the work of code out of our sight.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use aclguard_checker::player::{Recorded, Returned};
use aclguard_checker::sources::{Source, Trust};
use aclguard_checker::vendor::{self, Callee, Invocation};
use aclguard_core::internal::{
    Arg, Call, CollectiveCall, ConfigFile, EventCreation, EventQuery, Family, Handle, MediaCall,
    OperatorCall, Unmodelled,
};
use aclguard_hal::table::{self, Function, ObjectKind};

use super::callbacks::Callback;
use super::sizes::Unit;
use super::video::Channel;
use crate::machine::chooser::Guard;
use crate::machine::heap::{Address, Location, ObjectId, Value};
use crate::machine::threads::MAIN;
use crate::machine::{Machine, Passed, Stage, World};
use crate::texts::Position;

#[derive(Default)]
pub struct Acl {
    /// By their tokens, which count from 1.
    pub calls: Vec<Circumstances>,
    pub(super) last_token: usize,
    pub(super) last_at: Position,
    /// By their addresses.
    pub(super) made: BTreeMap<u64, Made>,
    /// The token of each model's load.
    pub(super) models: HashMap<i64, usize>,
    /// For the handles that the code around a fragment made.
    stand_ins: HashMap<Value, Value>,
    /// Handles that code out of sight may have replaced, or begun a capture on.
    lost: HashSet<Value>,
    has_stream: bool,
    /// A stand-in is for a stream that code out of sight returned.
    has_lost_stream: bool,
    set_up: SetUp,
    /// The threads that chose a device or context themselves.
    bound_threads: HashSet<u64>,
    /// Those for which code out of sight may have done so.
    maybe_bound_threads: HashSet<u64>,
    pub(super) has_assumed_device: bool,
    pub has_asked_run_mode: bool,
    /// A branch on the run mode was taken with the runtime's answer.
    pub(super) has_heeded_run_mode: bool,
    /// A branch on the run mode was taken without the runtime's answer.
    pub(super) has_guessed_run_mode: bool,
    pub(super) has_begun_capture: bool,
    pub(super) has_begun_profiling: bool,
    pub(super) open_captures: u32,
    pub(super) callbacks: VecDeque<Callback>,
    /// Each stream's report thread.
    pub(super) servers: HashMap<Value, Option<u64>>,
    pub(super) channels: BTreeMap<Value, Channel>,
    /// The host's last use of tracked memory, and the token after it.
    pub(super) last_touch: Option<(Address, bool, usize)>,
    /// The call of unseen code that is being followed.
    pub unseen_at: Position,
    /// Counts the handles that went to such code.
    pub escaped_handles: u64,
    pub escaped_objects: HashSet<ObjectId>,
    /// The latest handle that was given each name.
    pub(super) names: HashMap<String, u64>,
}

/// What a finding on a call rests on.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub at: Position,
    pub guard: Guard,
    pub stage: Stage,
    /// We have made an earlier call fail, or chosen error handling.
    pub has_failed: bool,
    /// Since then, code out of sight may have ended the program.
    pub may_have_ended: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum SetUp {
    #[default]
    NotYet,
    Possibly,
    Assumed,
    Seen,
}

pub(super) struct Made {
    pub kind: ObjectKind,
    pub token: usize,
    pub is_pageable: bool,
    /// A queued call has been given it.
    pub was_queued: bool,
    pub is_foreign: bool,
    pub is_dead: bool,
    /// Another handle has its name.
    pub has_namesake: bool,
    /// What its size is a multiple of, if that size is unknown.
    pub unit: Option<Unit>,
}

impl Acl {
    pub fn is_pageable(&self, base: u64) -> bool {
        self.made.get(&base).is_some_and(|made| made.is_pageable)
    }

    /// Whether work was queued on a stream that the caller made, and can wait for.
    pub fn has_outside_stream(&self) -> bool {
        self.made.values().any(|it| it.kind == ObjectKind::Stream && it.is_foreign)
    }

    pub(super) fn made(&self, value: &Value) -> Option<&Made> {
        if let Value::Address(address) = value { self.made.get(&address.base) } else { None }
    }

    pub(super) fn is_kind(&self, value: &Value, kind: ObjectKind) -> bool {
        self.made(value).is_some_and(|made| made.kind == kind)
    }

    pub(super) fn note_made(&mut self, base: u64, kind: ObjectKind) -> &mut Made {
        self.has_stream |= kind == ObjectKind::Stream;
        let token = self.last_token;
        let new = Made {
            kind,
            token,
            is_pageable: false,
            was_queued: false,
            is_foreign: false,
            is_dead: false,
            has_namesake: false,
            unit: None,
        };
        self.made.entry(base).or_insert(new)
    }
}

impl Machine<'_> {
    /// Says where the next calls stand.
    pub(super) fn set_site(&mut self, at: Position, name: Option<String>, trust: Trust) {
        self.set_source(at, Source { name, trust, ..Source::default() });
    }

    pub(super) fn set_source(&mut self, at: Position, source: Source) {
        let World { acl, chooser, stage, .. } = &mut self.world;
        (acl.last_token, acl.last_at) = (acl.last_token + 1, at);
        acl.calls.push(Circumstances {
            at,
            guard: self.guard,
            stage: *stage,
            has_failed: chooser.has_failed,
            may_have_ended: chooser.may_have_ended,
        });
        let (place, callers) = (self.program.texts.place(at), self.callers());
        let mut vendor = self.vendor.borrow_mut();
        vendor.thread = self.thread;
        vendor.player.enter(self.world.acl.last_token, Source { place, callers, ..source });
        // A call costs as much as many steps.
        self.heap.extra_steps += 64;
    }

    /// Plays what is no call of the vendor's table, and returns the handle that it makes.
    pub(super) fn play(&mut self, call: &Call<'_>) -> Option<u64> {
        match self.vendor.borrow_mut().player.play(self.thread, call, Recorded::default()) {
            Ok(Returned::New(address)) => Some(address),
            _ => None,
        }
    }

    pub(super) fn assume(
        &mut self,
        call: &Call<'_>,
        at: Position,
        name: Option<String>,
    ) -> Option<u64> {
        self.set_site(at, name, Trust::Assumed);
        self.play(call)
    }

    /// Code out of sight may have initialized the library, and given this thread a context.
    pub fn assume_context(&mut self) {
        let acl = &mut self.world.acl;
        acl.maybe_bound_threads.insert(self.thread);
        if acl.set_up == SetUp::NotYet {
            acl.set_up = SetUp::Possibly;
        }
    }

    /// What prepared for an entry point may have left the device to code out of sight.
    pub fn assume_context_unless_bound(&mut self) {
        if !self.world.acl.bound_threads.contains(&self.thread)
            && self.world.acl.set_up != SetUp::NotYet
        {
            self.assume_context();
        }
    }

    /// Makes the calls that must have come before this one, if code out of sight can have made
    /// them. Returns false if it is an `aclInit` that we already stood in for.
    pub(super) fn assume_set_up(&mut self, callee: Option<Callee>, at: Position) -> bool {
        use Function::*;
        let acl = &mut self.world.acl;
        if callee == Some(Callee::Vendor(aclInit)) {
            return std::mem::replace(&mut acl.set_up, SetUp::Seen) != SetUp::Assumed;
        }
        let is_surrounded = self.world.is_fragment && acl.set_up != SetUp::Seen;
        let needs_init =
            acl.set_up == SetUp::Possibly || (is_surrounded && acl.set_up == SetUp::NotYet);
        let may_be_bound = acl.maybe_bound_threads.contains(&self.thread)
            || (is_surrounded && self.thread == MAIN);
        let binds = matches!(
            callee,
            Some(Callee::Vendor(aclrtSetDevice | aclrtCreateContext | aclrtSetCurrentContext))
        );
        let is_newly_bound = (binds || may_be_bound) && acl.bound_threads.insert(self.thread);
        if needs_init {
            (acl.set_up, self.world.notes.assumed_set_up) = (SetUp::Assumed, true);
            self.assume(&Call::Init(ConfigFile::None), at, None);
        }
        if is_newly_bound && !binds {
            self.world.acl.has_assumed_device = true;
            self.assume(&Call::SetDevice(Some(0)), at, None);
        }
        true
    }

    /// Code out of sight may have waited for anything.
    pub fn assume_wait(&mut self, at: Position) {
        if self.world.acl.last_token > 0 {
            self.assume(&Call::Unmodelled(Unmodelled::any_wait()), at, None);
            self.lose_frames(|_, _| true);
        }
    }

    /// Code out of sight may have filled any media description, and opened any channel.
    pub fn assume_media_set_up(&mut self) {
        if self.world.acl.last_token > 0 {
            let call = Call::Media(MediaCall::LoseSight(Arg::Unknown.handle()));
            self.assume(&call, self.world.acl.last_at, None);
        }
    }

    /// The value as we follow it now: unknown once we have lost track, or its stand-in.
    pub(super) fn followed(&mut self, value: &Value) -> Value {
        let acl = &self.world.acl;
        let value =
            acl.stand_ins.get(value).filter(|_| value.is_unknown()).unwrap_or(value).clone();
        if acl.lost.contains(&value.identity()) { self.heap.unknown() } else { value }
    }

    /// What code out of sight returned may be an object that we know. Taking memory for new can only
    /// hide a conflict, but a second name for one stream would invent races.
    fn may_stand_in(&self, value: &Value, kind: ObjectKind) -> bool {
        let (acl, guesses) = (&self.world.acl, &self.heap.guesses);
        match kind {
            ObjectKind::Stream if guesses.is_lost(value) => {
                self.world.is_fragment && !acl.has_stream
            }
            ObjectKind::Stream if acl.has_lost_stream => false,
            _ => guesses.is_outside(value) || kind.is_memory() && guesses.is_lost(value),
        }
    }

    /// Makes an object for a handle from outside, so that the order of its uses is checked.
    pub(super) fn stand_in(&mut self, passed: &Passed, kind: ObjectKind, at: Position) -> Value {
        let value = self.followed(&passed.value);
        let allocate = |family| Call::Allocate { family, size: None, padded: false };
        let call = match kind {
            _ if !self.may_stand_in(&value, kind) => return value,
            ObjectKind::Stream => Call::CreateStream { flags: Some(0) },
            ObjectKind::Event => {
                Call::CreateEvent(EventCreation::Ex(Some(const { table::known("ACL_EVENT_SYNC") })))
            }
            ObjectKind::DeviceMemory => allocate(Family::Device),
            ObjectKind::MediaMemory => allocate(Family::Media),
            _ => return value,
        };
        let name = passed.cell.and_then(|cell| self.heap.label(cell));
        let Some(base) = self.assume(&call, at, name) else { return value };
        self.world.acl.note_made(base, kind).is_foreign = true;
        self.world.acl.has_lost_stream |=
            kind == ObjectKind::Stream && self.heap.guesses.is_lost(&value);
        let made = Value::Address(Address::at(base, None));
        self.world.acl.stand_ins.insert(value, made.clone());
        made
    }

    /// The same for a model's id, which in a fragment may also be a plain number.
    pub(super) fn stand_in_model(&mut self, passed: &Passed, at: Position) -> Option<Value> {
        let (value, acl) = (&passed.value, &self.world.acl);
        let is_made_up = value.int().is_some_and(|id| !acl.models.contains_key(&id));
        if !(self.heap.guesses.is_outside(value) || is_made_up && self.world.is_fragment) {
            return None;
        }
        if !acl.stand_ins.contains_key(value) {
            let id = self.heap.cell(value.clone(), Location::Nowhere);
            let name = passed.cell.and_then(|cell| self.heap.label(cell));
            self.set_site(at, name, Trust::Assumed);
            let arguments = vec![vendor::Value::UNKNOWN, vendor::Value::Variable(id.0)];
            let load = Invocation::new("", Callee::Vendor(Function::aclmdlLoadFromFile), arguments);
            let counted = self.vendor.borrow().player.summary.clone();
            self.make_call(&load, &[id]);
            self.vendor.borrow_mut().player.summary = counted;
            self.world.acl.stand_ins.insert(value.clone(), self.heap.get(id));
        }
        self.world.acl.stand_ins.get(value).cloned()
    }

    pub fn lose_track_of(&mut self, value: &Value) {
        let value = self.followed(value);
        if value.is_unknown()
            || [ObjectKind::Stream, ObjectKind::Event]
                .iter()
                .any(|&it| self.world.acl.is_kind(&value, it))
        {
            self.escape_handle(&value);
            self.world.acl.lost.insert(value.identity());
        }
    }

    /// Code out of sight got this value, and may wait for it, change it or release it.
    pub fn escape_handle(&mut self, value: &Value) {
        let (value, at) = (self.followed(value), self.world.acl.unseen_at);
        self.suppress_leak(&value);
        let Value::Address(Address { base, .. }) = value else { return };
        let Some(made) = self.world.acl.made.get_mut(&base) else { return };
        made.is_foreign = true;
        self.world.acl.escaped_handles += u64::from(!made.is_pageable);
        let call = match made.kind {
            // It may be made anew, through a reference.
            _ if made.is_dead => {
                self.world.acl.lost.insert(value.identity());
                return;
            }
            ObjectKind::Stream => Call::Unmodelled(Unmodelled::any_use_of(Handle::Raw(base))),
            ObjectKind::Event if self.world.acl.open_captures == 0 => {
                Call::QueryEvent(Handle::Raw(base), EventQuery::Status)
            }
            ObjectKind::Executor => Call::Operator(OperatorCall::LoseSight(Handle::Raw(base))),
            ObjectKind::Communicator => {
                Call::Collective(CollectiveCall::LoseSight(Handle::Raw(base)))
            }
            ObjectKind::Context => Call::SetCurrentContext(Arg::Unknown.handle()),
            kind if kind.is_memory() || kind == ObjectKind::Event => return,
            _ => Call::Media(MediaCall::LoseSight(Handle::Raw(base))),
        };
        self.assume(&call, at, None);
    }

    /// What the value leads to is no leak of the code that we see.
    pub fn suppress_leaks(&mut self, value: &Value) {
        if !matches!(value, Value::Int(_) | Value::Text(_) | Value::None) {
            self.reachable_from(value).1.iter().for_each(|value| self.suppress_leak(value));
        }
    }

    fn suppress_leak(&mut self, value: &Value) {
        let acl = &self.world.acl;
        let model = value.int().and_then(|id| acl.models.get(&id).copied());
        if let Some(token) = acl.made(value).map(|made| made.token).or(model) {
            self.vendor.borrow_mut().player.suppress_findings(token);
        }
    }

    pub fn suppress_all_leaks(&mut self) {
        let (acl, mut vendor) = (&self.world.acl, self.vendor.borrow_mut());
        let tokens = acl.made.values().map(|made| made.token).chain(acl.models.values().copied());
        tokens.for_each(|token| vendor.player.suppress_findings(token));
        self.heap.extra_steps += acl.made.len();
    }
}
