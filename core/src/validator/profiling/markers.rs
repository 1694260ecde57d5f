//! Marks and ranges that a program adds to a collection, and the steps of a training loop.

use aclguard_hal::AclCode;
use aclguard_hal::table::known;

use super::INVALID;
use super::call::{Counted, MarkerCall};
use super::problems::markers::Problem;
use super::records::{Markers, StampPool};
use crate::config::ProfilerSwitch;
use crate::finding::ObjectKind;
use crate::storage::Id;
use crate::validator::call::Handle;
use crate::validator::descriptors::properties::{List, Property};
use crate::validator::descriptors::{Contents, Descriptor, Replaces};
use crate::validator::models::require_present;
use crate::validator::runtime::DestroyedHandle;
use crate::validator::{Check, Outcome, Step, Stop, Validator, Verdict, descriptors, dispatch};

const POOL_SIZE: u32 = 100;
const MOST_STAMP_BYTES: u64 = 127;
const MOST_MARK_BYTES: u64 = 155;
const FAILURE: AclCode = AclCode::MARKER_FAILURE;

pub(in crate::validator) enum Effect {
    /// A stamp's slot is taken from the start of its creation to the end of its release.
    Create {
        stamp: Id<Descriptor>,
        slot: u8,
    },
    Destroy {
        release: descriptors::Effect,
        slot: u8,
        range: Option<u8>,
    },
    Push(List),
    Pop,
    StartRange(Option<Id<Descriptor>>),
    StopRange(u32),
}

fn bit(slot: impl Into<u32>) -> u128 {
    1_u128.checked_shl(slot.into()).unwrap_or(0)
}

impl Validator<'_> {
    pub(super) fn marker_call(&mut self, check: &mut Check, call: &MarkerCall<'_>) -> Verdict {
        let effect = match *call {
            MarkerCall::CreateStamp => self.create_stamp(check)?,
            MarkerCall::DestroyStamp(stamp) => self.destroy_stamp(check, stamp)?,
            MarkerCall::Push(stamp) => self.push_stamp(check, stamp)?,
            MarkerCall::Pop => self.pop_stamp(check)?,
            MarkerCall::StartRange { stamp, has_output } => {
                let stamp = self.name_stamp(check, stamp, INVALID)?;
                require_present(check, has_output, "rangeId")?;
                self.require_markers(check, Some(FAILURE))?;
                check.proceed().map(|()| Effect::StartRange(stamp))?
            }
            MarkerCall::StopRange(id) => self.stop_range(check, id)?,
            MarkerCall::SetMessage(stamp, message) => {
                self.name_stamp(check, stamp, FAILURE)?;
                check_stamp_message(check, message)?;
                return Ok(dispatch::Effect::None);
            }
            MarkerCall::Mark(stamp) => {
                self.require_markers(check, Some(FAILURE))?;
                self.name_stamp(check, stamp, FAILURE)?;
                return check.proceed().map(|()| dispatch::Effect::None);
            }
            MarkerCall::MarkStream(message, stream) => {
                return self.mark_stream(check, message, stream);
            }
            MarkerCall::CreateStep => {
                let contents = Contents::Step { start: None, end: None };
                return self.create_descriptor(check, ObjectKind::StepInfo, contents);
            }
            MarkerCall::DestroyStep(step) => {
                return self.retire_descriptor(check, step, ObjectKind::StepInfo).map(Into::into);
            }
            MarkerCall::MarkStep { step, tag, stream } => {
                return self.mark_step(check, step, tag, stream);
            }
        };
        Ok(effect.into())
    }

    /// A collection has really started; `asks` is whether its configuration has the flag.
    pub(super) fn enable_markers(&mut self, asks: Option<bool>) {
        let profiler = &mut self.profiler;
        if let Markers::Off = profiler.markers {
            self.properties.clear(core::mem::take(&mut profiler.stack));
            // The pool is made anew unless a stamp was left in it.
            if profiler.pool.in_use == 0 {
                profiler.pool = StampPool::default();
            }
        }
        profiler.wants_markers |= asks != Some(false);
        profiler.markers = match asks {
            None => Markers::Unknown,
            Some(_) if profiler.wants_markers => Markers::On,
            Some(_) => Markers::Off,
        };
    }

    /// `code` is the call's answer to a failure, unless that is NULL.
    fn require_markers(&self, check: &mut Check, code: Option<AclCode>) -> Step<()> {
        let may_be_configured = matches!(
            self.lifecycle.profiler,
            ProfilerSwitch::On { has_markers: true } | ProfilerSwitch::Unknown
        );
        match self.profiler.markers {
            Markers::Off => check.require(may_be_configured, Problem::NotEnabled { code })?,
            Markers::Stopped(stopped) => check.flag(Problem::AfterStop { stopped }),
            Markers::On | Markers::Unknown => {}
        }
        Ok(())
    }

    fn name_stamp(
        &self,
        check: &mut Check,
        stamp: Handle,
        code: AclCode,
    ) -> Step<Option<Id<Descriptor>>> {
        check.require(stamp != Handle::Null, Problem::Null { code })?;
        Ok(self.name_descriptor(check, stamp, ObjectKind::Stamp))
    }

    fn create_stamp(&mut self, check: &mut Check) -> Step<Effect> {
        self.require_markers(check, None)?;
        let slot = self.profiler.pool.in_use.trailing_ones();
        check.require(slot < POOL_SIZE, Problem::PoolExhausted { limit: POOL_SIZE })?;
        let slot = slot as u8;
        let stamp = self.add_descriptor(
            check,
            ObjectKind::Stamp,
            Contents::Stamp { slot, range: None },
            [],
        )?;
        self.profiler.pool.in_use |= bit(slot);
        Ok(Effect::Create { stamp, slot })
    }

    fn destroy_stamp(&mut self, check: &mut Check, handle: Handle) -> Step<Effect> {
        let id = self.name_descriptor(check, handle, ObjectKind::Stamp);
        let (Some(id), Contents::Stamp { slot, range }) = (id, self.contents_of(id)) else {
            return Err(Stop::NoEffect);
        };
        if let Markers::Stopped(stopped) = self.profiler.markers {
            check.flag(Problem::AfterStop { stopped });
        }
        let pushed =
            self.properties.iter(self.profiler.stack).find_map(|property| match property {
                Property::Pushed { stamp, site, .. } if handle == Handle::Raw(stamp) => Some(site),
                _ => None,
            });
        if let Some(pushed) = pushed {
            check
                .flag(Problem::DestroyedWhilePushed { stamp: self.descriptors[id].object, pushed });
        }
        Ok(Effect::Destroy {
            release: self.retire_descriptor(check, handle, ObjectKind::Stamp)?,
            slot,
            range,
        })
    }

    fn push_stamp(&mut self, check: &mut Check, handle: Handle) -> Step<Effect> {
        let stamp = self.name_stamp(check, handle, INVALID)?;
        self.require_markers(check, Some(FAILURE))?;
        check.proceed()?;
        let stamp = stamp.and_then(|stamp| self.descriptors.key(stamp)).unwrap_or(0);
        let pushed = Property::Pushed { stamp, thread: check.thread, site: check.site };
        Ok(Effect::Push(self.properties.list([pushed])?))
    }

    fn pop_stamp(&mut self, check: &mut Check) -> Step<Effect> {
        self.require_markers(check, Some(FAILURE))?;
        match self.properties.iter(self.profiler.stack).next() {
            Some(Property::Pushed { thread, site, .. }) if thread != check.thread => {
                check.flag(Problem::PopOtherThread { pushed: site });
            }
            Some(_) => {}
            None => return Err(check.reject(Problem::PopEmpty {})),
        }
        check.proceed().map(|()| Effect::Pop)
    }

    fn stop_range(&mut self, check: &mut Check, id: Option<u32>) -> Step<Effect> {
        self.require_markers(check, Some(FAILURE))?;
        let (id, pool) = (id.ok_or(Stop::NoEffect)?, &self.profiler.pool);
        if !pool.is_unknown {
            check.require(pool.ever_started & bit(id) != 0, Problem::RangeUnknown { id })?;
            if pool.open & bit(id) == 0 {
                check.flag(Problem::RangeOver { id });
            }
        }
        check.proceed().map(|()| Effect::StopRange(id))
    }

    /// The profiler puts a code of its own in place of the runtime's for a dead stream.
    fn require_stream_alive(&self, check: &mut Check, stream: Handle, code: AclCode) -> Step<()> {
        if let Handle::Raw(raw) = stream
            && let Some(DestroyedHandle { object, destroyed }) = self.destroyed.find(raw)
        {
            return Err(check.reject(Problem::StaleStream { stream: object, destroyed, code }));
        }
        Ok(())
    }

    fn mark_stream(&mut self, check: &mut Check, message: Counted<'_>, stream: Handle) -> Verdict {
        self.require_markers(check, Some(FAILURE))?;
        check.require(stream != Handle::Null, Problem::MarkNullStream {})?;
        if let Some(why) = message.fault(1..=MOST_MARK_BYTES) {
            return Err(check.reject(Problem::Message { why, limit: MOST_MARK_BYTES }));
        }
        self.require_stream_alive(check, stream, FAILURE)?;
        check.proceed().map(|()| dispatch::Effect::None)
    }

    fn mark_step(
        &mut self,
        check: &mut Check,
        step: Handle,
        tag: Option<i64>,
        stream: Handle,
    ) -> Verdict {
        require_present(check, step != Handle::Null, "stepInfo")?;
        let id = self.name_descriptor(check, step, ObjectKind::StepInfo);
        let mut contents = self.contents_of(id);
        if let (Some(id), Contents::Step { start, end }, Some(tag)) = (id, &mut contents, tag) {
            const START: i64 = known("ACL_STEP_START");
            const END: i64 = known("ACL_STEP_END");
            let (taken, what) = if tag == START { (start, "start") } else { (end, "end") };
            if let (Some(first), START | END) = (taken.replace(check.site), tag) {
                return Err(check.reject(Problem::StepTwice {
                    step: self.descriptors[id].object,
                    what,
                    first,
                }));
            }
        }
        self.require_stream_alive(check, stream, AclCode::GE_FAILURE)?;
        self.change_descriptor(check, id, Some(contents), Replaces::Nothing, [])
    }

    pub(super) fn settle_marker(&mut self, effect: Effect, outcome: Outcome) -> Option<u64> {
        let profiler = &mut self.profiler;
        let pool = &mut profiler.pool;
        match (effect, outcome.output()) {
            (Effect::Create { stamp, slot }, output) => {
                if output.is_none() {
                    pool.in_use &= !bit(slot);
                }
                return self.settle_descriptor(descriptors::Effect::Create(stamp), outcome);
            }
            (Effect::Destroy { release, slot, range }, output) => {
                if output.is_some() {
                    pool.in_use &= !bit(slot);
                    pool.open &= !range.map_or(0, bit);
                }
                return self.settle_descriptor(release, outcome);
            }
            (Effect::Push(pushed), Some(_)) => {
                profiler.stack = self.properties.join(pushed, profiler.stack)
            }
            (Effect::Push(pushed), None) => self.properties.clear(pushed),
            (Effect::Pop, Some(_)) => {
                profiler.stack = self.properties.without_first(profiler.stack)
            }
            (Effect::StartRange(stamp), Some(output)) => {
                let stamp = stamp.and_then(|stamp| self.descriptors.get_mut(stamp));
                let Some(Contents::Stamp { slot, range }) = stamp.map(|stamp| &mut stamp.contents)
                else {
                    pool.is_unknown = true;
                    return None;
                };
                let id = u32::try_from(output).unwrap_or((*slot).into());
                *range = u8::try_from(id).ok();
                pool.is_unknown |= bit(id) == 0;
                (pool.ever_started, pool.open) = (pool.ever_started | bit(id), pool.open | bit(id));
                return Some(id.into());
            }
            (Effect::StopRange(id), Some(_)) => pool.open &= !bit(id),
            (Effect::Pop | Effect::StartRange(_) | Effect::StopRange(_), None) => {}
        }
        None
    }
}

/// The length may cut the text short, and the copy needs room for a terminator within 127 bytes.
fn check_stamp_message(
    check: &mut Check,
    Counted { is_null, text, length }: Counted<'_>,
) -> Step<()> {
    let copied = text.zip(length).map(|(text, length)| length.min(text.len() as u64));
    let is_too_long = length > Some(MOST_STAMP_BYTES) || copied == Some(MOST_STAMP_BYTES);
    let why = if is_null { "is NULL" } else { "is too long" };
    check
        .require(!is_null && !is_too_long, Problem::Message { why, limit: MOST_STAMP_BYTES - 1 })?;
    check.proceed()
}
