//! Marks and ranges that a program adds to a collection, and the steps of a training loop.

use aclguard_hal::table::known;

use super::INVALID;
use super::call::{Counted, MarkerCall};
use super::problems::markers::Problem;
use super::records::{Markers, Profiler, StampPool};
use crate::config::ProfilerSwitch;
use crate::validator::descriptors;
use crate::validator::descriptors::properties::{List, Property};
use crate::validator::descriptors::{Contents, Descriptor, Replaces};
use crate::validator::models::require_present;
use crate::validator::prelude::*;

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

impl Profiler {
    pub(super) fn marker_call(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        call: &MarkerCall<'_>,
    ) -> Verdict {
        let effect = match *call {
            MarkerCall::CreateStamp => self.create_stamp(base, check)?,
            MarkerCall::DestroyStamp(stamp) => self.destroy_stamp(base, check, stamp)?,
            MarkerCall::Push(stamp) => self.push_stamp(base, check, stamp)?,
            MarkerCall::Pop => self.pop_stamp(base, check)?,
            MarkerCall::StartRange { stamp, has_output } => {
                let stamp = name_stamp(base, check, stamp, INVALID)?;
                require_present(check, has_output, "rangeId")?;
                self.require_markers(base, check, Some(FAILURE))?;
                check.proceed().map(|()| Effect::StartRange(stamp))?
            }
            MarkerCall::StopRange(id) => self.stop_range(base, check, id)?,
            MarkerCall::SetMessage(stamp, message) => {
                name_stamp(base, check, stamp, FAILURE)?;
                check_stamp_message(check, message)?;
                return Ok(dispatch::Effect::None);
            }
            MarkerCall::Mark(stamp) => {
                self.require_markers(base, check, Some(FAILURE))?;
                name_stamp(base, check, stamp, FAILURE)?;
                return check.proceed().map(|()| dispatch::Effect::None);
            }
            MarkerCall::MarkStream(message, stream) => {
                return self.mark_stream(base, check, message, stream);
            }
            MarkerCall::CreateStep => {
                let contents = Contents::Step { start: None, end: None };
                return base.create_descriptor(check, ObjectKind::StepInfo, contents);
            }
            MarkerCall::DestroyStep(step) => {
                return base.retire_descriptor(check, step, ObjectKind::StepInfo).map(Into::into);
            }
            MarkerCall::MarkStep { step, tag, stream } => {
                return mark_step(base, check, step, tag, stream);
            }
        };
        Ok(effect.into())
    }

    /// A collection has really started; `asks` is whether its configuration has the flag.
    pub(super) fn enable_markers(&mut self, base: &mut Validator, asks: Option<bool>) {
        if let Markers::Off = self.markers {
            base.properties.clear(core::mem::take(&mut self.stack));
            // The pool is made anew unless a stamp was left in it.
            if self.pool.in_use == 0 {
                self.pool = StampPool::default();
            }
        }
        self.wants_markers |= asks != Some(false);
        self.markers = match asks {
            None => Markers::Unknown,
            Some(_) if self.wants_markers => Markers::On,
            Some(_) => Markers::Off,
        };
    }

    /// `code` is the call's answer to a failure, unless that is NULL.
    fn require_markers(&self, base: &Validator, check: &mut Check, code: Option<AclCode>) -> Step {
        let may_be_configured = matches!(
            base.lifecycle.profiler,
            ProfilerSwitch::On { has_markers: true } | ProfilerSwitch::Unknown
        );
        match self.markers {
            Markers::Off => check.require(may_be_configured, Problem::NotEnabled { code })?,
            Markers::Stopped(stopped) => check.flag(Problem::AfterStop { stopped }),
            Markers::On | Markers::Unknown => {}
        }
        Ok(())
    }

    fn create_stamp(&mut self, base: &mut Validator, check: &mut Check) -> Step<Effect> {
        self.require_markers(base, check, None)?;
        let slot = self.pool.in_use.trailing_ones();
        check.require(slot < POOL_SIZE, Problem::PoolExhausted { limit: POOL_SIZE })?;
        let slot = slot as u8;
        let contents = Contents::Stamp { slot, range: None };
        let stamp = base.add_descriptor(check, ObjectKind::Stamp, contents, [])?;
        self.pool.in_use |= bit(slot);
        Ok(Effect::Create { stamp, slot })
    }

    fn destroy_stamp(
        &self,
        base: &mut Validator,
        check: &mut Check,
        handle: Handle,
    ) -> Step<Effect> {
        let id = base.name_descriptor(check, handle, ObjectKind::Stamp);
        let (Some(id), Contents::Stamp { slot, range }) = (id, base.contents_of(id)) else {
            return Err(Stop::NoEffect);
        };
        if let Markers::Stopped(stopped) = self.markers {
            check.flag(Problem::AfterStop { stopped });
        }
        let pushed = base.properties.iter(self.stack).find_map(|property| match property {
            Property::Pushed { stamp, site, .. } if handle == Handle::Raw(stamp) => Some(site),
            _ => None,
        });
        if let Some(pushed) = pushed {
            check
                .flag(Problem::DestroyedWhilePushed { stamp: base.descriptors[id].object, pushed });
        }
        let release = base.retire_descriptor(check, handle, ObjectKind::Stamp)?;
        Ok(Effect::Destroy { release, slot, range })
    }

    fn push_stamp(&self, base: &mut Validator, check: &mut Check, handle: Handle) -> Step<Effect> {
        let stamp = name_stamp(base, check, handle, INVALID)?;
        self.require_markers(base, check, Some(FAILURE))?;
        check.proceed()?;
        let stamp = stamp.and_then(|stamp| base.descriptors.key(stamp)).unwrap_or(0);
        let pushed = Property::Pushed { stamp, thread: check.thread, site: check.site };
        Ok(Effect::Push(base.properties.list([pushed])?))
    }

    fn pop_stamp(&self, base: &mut Validator, check: &mut Check) -> Step<Effect> {
        self.require_markers(base, check, Some(FAILURE))?;
        match base.properties.iter(self.stack).next() {
            Some(Property::Pushed { thread, site, .. }) if thread != check.thread => {
                check.flag(Problem::PopOtherThread { pushed: site });
            }
            Some(_) => {}
            None => return Err(check.reject(Problem::PopEmpty {})),
        }
        check.proceed().map(|()| Effect::Pop)
    }

    fn stop_range(&self, base: &mut Validator, check: &mut Check, id: Option<u32>) -> Step<Effect> {
        self.require_markers(base, check, Some(FAILURE))?;
        let (id, pool) = (id.ok_or(Stop::NoEffect)?, &self.pool);
        if !pool.is_unknown {
            check.require(pool.ever_started & bit(id) != 0, Problem::RangeUnknown { id })?;
            if pool.open & bit(id) == 0 {
                check.flag(Problem::RangeOver { id });
            }
        }
        check.proceed().map(|()| Effect::StopRange(id))
    }

    fn mark_stream(
        &self,
        base: &mut Validator,
        check: &mut Check,
        message: Counted<'_>,
        stream: Handle,
    ) -> Verdict {
        self.require_markers(base, check, Some(FAILURE))?;
        check.require(stream != Handle::Null, Problem::MarkNullStream {})?;
        if let Some(why) = message.fault(1..=MOST_MARK_BYTES) {
            return Err(check.reject(Problem::Message { why, limit: MOST_MARK_BYTES }));
        }
        require_stream_alive(base, check, stream, FAILURE)?;
        check.proceed().map(|()| dispatch::Effect::None)
    }

    pub(super) fn settle_marker(
        &mut self,
        base: &mut Validator,
        effect: Effect,
        outcome: Outcome,
    ) -> Option<u64> {
        let Validator { descriptors, destroyed, properties, .. } = base;
        let pool = &mut self.pool;
        match (effect, outcome.output()) {
            (Effect::Create { stamp, slot }, output) => {
                if output.is_none() {
                    pool.in_use &= !bit(slot);
                }
                let create = descriptors::Effect::Create(stamp);
                return descriptors.confirm(destroyed, properties, create, outcome);
            }
            (Effect::Destroy { release, slot, range }, output) => {
                if output.is_some() {
                    pool.in_use &= !bit(slot);
                    pool.open &= !range.map_or(0, bit);
                }
                return descriptors.confirm(destroyed, properties, release, outcome);
            }
            (Effect::Push(pushed), Some(_)) => self.stack = properties.join(pushed, self.stack),
            (Effect::Push(pushed), None) => properties.clear(pushed),
            (Effect::Pop, Some(_)) => self.stack = properties.without_first(self.stack),
            (Effect::StartRange(stamp), Some(output)) => {
                let stamp = stamp.and_then(|stamp| descriptors.get_mut(stamp));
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

fn name_stamp(
    base: &Validator,
    check: &mut Check,
    stamp: Handle,
    code: AclCode,
) -> Lookup<Descriptor> {
    check.require(stamp != Handle::Null, Problem::Null { code })?;
    Ok(base.name_descriptor(check, stamp, ObjectKind::Stamp))
}

/// The profiler puts a code of its own in place of the runtime's for a dead stream.
fn require_stream_alive(
    base: &Validator,
    check: &mut Check,
    stream: Handle,
    code: AclCode,
) -> Step {
    if let Handle::Raw(raw) = stream
        && let Some(DestroyedHandle { object, destroyed }) = base.destroyed.find(raw)
    {
        return Err(check.reject(Problem::StaleStream { stream: object, destroyed, code }));
    }
    Ok(())
}

fn mark_step(
    base: &mut Validator,
    check: &mut Check,
    step: Handle,
    tag: Option<i64>,
    stream: Handle,
) -> Verdict {
    require_present(check, step != Handle::Null, "stepInfo")?;
    let id = base.name_descriptor(check, step, ObjectKind::StepInfo);
    let mut contents = base.contents_of(id);
    if let (Some(id), Contents::Step { start, end }, Some(tag)) = (id, &mut contents, tag) {
        const START: i64 = known("ACL_STEP_START");
        const END: i64 = known("ACL_STEP_END");
        let (taken, what) = if tag == START { (start, "start") } else { (end, "end") };
        if let (Some(first), START | END) = (taken.replace(check.site), tag) {
            let step = base.descriptors[id].object;
            return Err(check.reject(Problem::StepTwice { step, what, first }));
        }
    }
    require_stream_alive(base, check, stream, AclCode::GE_FAILURE)?;
    base.change_descriptor(check, id, Some(contents), Replaces::Nothing, [])
}

/// The length may cut the text short, and the copy needs room for a terminator within 127 bytes.
fn check_stamp_message(check: &mut Check, Counted { is_null, text, length }: Counted<'_>) -> Step {
    let copied = text.zip(length).map(|(text, length)| length.min(text.len() as u64));
    let is_too_long = length > Some(MOST_STAMP_BYTES) || copied == Some(MOST_STAMP_BYTES);
    let why = if is_null { "is NULL" } else { "is too long" };
    check
        .require(!is_null && !is_too_long, Problem::Message { why, limit: MOST_STAMP_BYTES - 1 })?;
    check.proceed()
}
