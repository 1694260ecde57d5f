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
    pub(super) fn marker_call(&mut self, cx: &mut AreaCx, call: &MarkerCall) -> Verdict {
        let effect = match *call {
            MarkerCall::CreateStamp => self.create_stamp(cx)?,
            MarkerCall::DestroyStamp(stamp) => self.destroy_stamp(cx, stamp)?,
            MarkerCall::Push(stamp) => self.push_stamp(cx, stamp)?,
            MarkerCall::Pop => self.pop_stamp(cx)?,
            MarkerCall::StartRange { stamp, has_output } => {
                let stamp = name_stamp(cx.base, cx.check, stamp, INVALID)?;
                require_present(cx.check, has_output, "rangeId")?;
                self.require_markers(cx.base, cx.check, Some(FAILURE))?;
                cx.check.proceed().map(|()| Effect::StartRange(stamp))?
            }
            MarkerCall::StopRange(id) => self.stop_range(cx, id)?,
            MarkerCall::SetMessage(stamp, message) => {
                name_stamp(cx.base, cx.check, stamp, FAILURE)?;
                check_stamp_message(cx.check, message)?;
                return Ok(dispatch::Effect::None);
            }
            MarkerCall::Mark(stamp) => {
                self.require_markers(cx.base, cx.check, Some(FAILURE))?;
                name_stamp(cx.base, cx.check, stamp, FAILURE)?;
                return cx.check.proceed().map(|()| dispatch::Effect::None);
            }
            MarkerCall::MarkStream(message, stream) => {
                return self.mark_stream(cx, message, stream);
            }
            MarkerCall::PushOperator(has_attributes) => {
                require_present(cx.check, has_attributes, "attr")?;
                cx.check.proceed()?;
                self.has_operator_range = true;
                return Ok(dispatch::Effect::None);
            }
            MarkerCall::PopOperator => {
                cx.check.require(self.has_operator_range, Problem::NoOperatorRange {})?;
                return cx.check.proceed().map(|()| dispatch::Effect::None);
            }
            MarkerCall::NameToId(has_text) => {
                if !has_text {
                    cx.check.flag(Problem::NullName {});
                }
                return cx.check.proceed().map(|()| dispatch::Effect::None);
            }
            MarkerCall::CreateStep => {
                let contents = Contents::Step { start: None, end: None };
                return cx.base.create_descriptor(cx.check, ObjectKind::StepInfo, contents);
            }
            MarkerCall::DestroyStep(step) => {
                return Ok(cx.base.retire_descriptor(cx.check, step, ObjectKind::StepInfo)?.into());
            }
            MarkerCall::MarkStep { step, tag, stream } => {
                return mark_step(cx, step, tag, stream);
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

    fn create_stamp(&mut self, cx: &mut AreaCx) -> Step<Effect> {
        self.require_markers(cx.base, cx.check, None)?;
        let slot = self.pool.in_use.trailing_ones();
        cx.check.require(slot < POOL_SIZE, Problem::PoolExhausted { limit: POOL_SIZE })?;
        let slot = slot as u8;
        let contents = Contents::Stamp { slot, range: None };
        let stamp = cx.base.add_descriptor(cx.check, ObjectKind::Stamp, contents, [])?;
        self.pool.in_use |= bit(slot);
        Ok(Effect::Create { stamp, slot })
    }

    fn destroy_stamp(&self, cx: &mut AreaCx, handle: Handle) -> Step<Effect> {
        let id = cx.base.name_descriptor(cx.check, handle, ObjectKind::Stamp);
        let (Some(id), Contents::Stamp { slot, range }) = (id, cx.base.contents_of(id)) else {
            return Err(Stop::NoEffect);
        };
        if let Markers::Stopped(stopped) = self.markers {
            cx.check.flag(Problem::AfterStop { stopped });
        }
        let pushed = cx.base.properties.iter(self.stack).find_map(|property| match property {
            Property::Pushed { stamp, site, .. } if handle == Handle::Raw(stamp) => Some(site),
            _ => None,
        });
        if let Some(pushed) = pushed {
            let stamp = cx.base.descriptors[id].object;
            cx.check.flag(Problem::DestroyedWhilePushed { stamp, pushed });
        }
        let release = cx.base.retire_descriptor(cx.check, handle, ObjectKind::Stamp)?;
        Ok(Effect::Destroy { release, slot, range })
    }

    fn push_stamp(&self, cx: &mut AreaCx, handle: Handle) -> Step<Effect> {
        let stamp = name_stamp(cx.base, cx.check, handle, INVALID)?;
        self.require_markers(cx.base, cx.check, Some(FAILURE))?;
        cx.check.proceed()?;
        let stamp = stamp.and_then(|stamp| cx.base.descriptors.key(stamp)).unwrap_or(0);
        let pushed = Property::Pushed { stamp, thread: cx.check.thread, site: cx.check.site };
        Ok(Effect::Push(cx.base.properties.list([pushed])?))
    }

    fn pop_stamp(&self, cx: &mut AreaCx) -> Step<Effect> {
        self.require_markers(cx.base, cx.check, Some(FAILURE))?;
        match cx.base.properties.iter(self.stack).next() {
            Some(Property::Pushed { thread, site, .. }) if thread != cx.check.thread => {
                cx.check.flag(Problem::PopOtherThread { pushed: site });
            }
            Some(_) => {}
            None => return Err(cx.check.reject(Problem::PopEmpty {})),
        }
        cx.check.proceed().map(|()| Effect::Pop)
    }

    fn stop_range(&self, cx: &mut AreaCx, id: Option<u32>) -> Step<Effect> {
        self.require_markers(cx.base, cx.check, Some(FAILURE))?;
        let (id, pool) = (id.ok_or(Stop::NoEffect)?, &self.pool);
        if !pool.is_unknown {
            cx.check.require(pool.ever_started & bit(id) != 0, Problem::RangeUnknown { id })?;
            if pool.open & bit(id) == 0 {
                cx.check.flag(Problem::RangeOver { id });
            }
        }
        cx.check.proceed().map(|()| Effect::StopRange(id))
    }

    fn mark_stream(&self, cx: &mut AreaCx, message: Counted, stream: Handle) -> Verdict {
        self.require_markers(cx.base, cx.check, Some(FAILURE))?;
        cx.check.require(stream != Handle::Null, Problem::MarkNullStream {})?;
        if let Some(why) = message.fault(1..=MOST_MARK_BYTES) {
            return Err(cx.check.reject(Problem::Message { why, limit: MOST_MARK_BYTES }));
        }
        require_stream_alive(cx.base, cx.check, stream, FAILURE)?;
        cx.check.proceed().map(|()| dispatch::Effect::None)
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

fn mark_step(cx: &mut AreaCx, step: Handle, tag: Option<i64>, stream: Handle) -> Verdict {
    require_present(cx.check, step != Handle::Null, "stepInfo")?;
    let id = cx.base.name_descriptor(cx.check, step, ObjectKind::StepInfo);
    let mut contents = cx.base.contents_of(id);
    if let (Some(id), Contents::Step { start, end }, Some(tag)) = (id, &mut contents, tag) {
        const START: i64 = known("ACL_STEP_START");
        const END: i64 = known("ACL_STEP_END");
        let (taken, what) = if tag == START { (start, "start") } else { (end, "end") };
        if let (Some(first), START | END) = (taken.replace(cx.check.site), tag) {
            let step = cx.base.descriptors[id].object;
            return Err(cx.check.reject(Problem::StepTwice { step, what, first }));
        }
    }
    require_stream_alive(cx.base, cx.check, stream, AclCode::GE_FAILURE)?;
    cx.base.change_descriptor(cx.check, id, Some(contents), Replaces::Nothing, [])
}

/// The length may cut the text short, and the copy needs room for a terminator within 127 bytes.
fn check_stamp_message(check: &mut Check, Counted { is_null, text, length }: Counted) -> Step {
    let copied = text.zip(length).map(|(text, length)| length.min(text.len() as u64));
    let is_too_long = length > Some(MOST_STAMP_BYTES) || copied == Some(MOST_STAMP_BYTES);
    let why = if is_null { "is NULL" } else { "is too long" };
    check
        .require(!is_null && !is_too_long, Problem::Message { why, limit: MOST_STAMP_BYTES - 1 })?;
    check.proceed()
}
