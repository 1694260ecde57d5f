//! Streams that signal each other through a word of device memory.
//!
//! Anything may write such a word: a kernel, the host or another process. So a wait is paired with a
//! write where we see one, and is never taken for a deadlock.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use aclguard_hal::table;

use super::area::{Action, Area};
use super::call::BadValue;
use super::runtime::event_tasks;
use super::runtime::problems::memory::Problem;
use crate::validator::prelude::*;

/// `aclrtValueWrite` or `aclrtValueWait`
#[derive(Clone, Copy, Debug)]
pub struct ValueCall {
    pub address: Pointer,
    pub value: Option<u64>,
    pub flag: Option<i64>,
    pub stream: Handle,
    pub is_wait: bool,
}

/// The latest write to a word.
struct Write {
    value: u64,
    mark: MarkId,
    awaited_by: Vec<Id<Stream>>,
}

/// A wait that may still hold its stream.
struct Wait {
    value: u64,
    flag: i64,
    signal: SignalId,
    /// A write that ends it has been queued, but is itself held.
    is_answered: bool,
}

/// Each is by the word's address.
#[derive(Default)]
pub(super) struct Values {
    writes: BTreeMap<u64, Write>,
    waits: BTreeMap<u64, Vec<Wait>>,
    /// At this many writes, those that are over are dropped.
    next_sweep: usize,
}

impl Values {
    fn write(&mut self, cx: &mut AreaCx, lane: LaneId, address: u64, value: u64) -> Step {
        let (order, site) = (&mut cx.base.order, cx.check.site);
        let (mut waits, has_run) =
            (self.waits.remove(&address).unwrap_or_default(), order.judges_now(lane));
        let mut result = Ok(());
        waits.retain_mut(|wait| {
            if wait.is_answered || !table::ends_value_wait(value, wait.flag, wait.value) {
                return true;
            }
            wait.is_answered = true;
            let recorded = order.record_signal(lane, wait.signal, site, cx.check.sink);
            result = result.and(recorded.map(|mark| order.release(mark)));
            if has_run {
                order.release_signal(wait.signal);
            }
            !has_run
        });
        self.waits.extend((!waits.is_empty()).then_some((address, waits)));
        result?;
        let write = Write { value, mark: order.record(lane, site)?, awaited_by: Vec::new() };
        self.writes
            .insert(address, write)
            .into_iter()
            .for_each(|former| order.release(former.mark));
        if self.writes.len() >= self.next_sweep {
            self.writes.retain(|_, write| {
                !order.is_complete(write.mark) || {
                    order.release(write.mark);
                    false
                }
            });
            self.next_sweep = 2 * self.writes.len() + 16;
        }
        Ok(())
    }

    fn wait(
        &mut self,
        cx: &mut AreaCx,
        stream: Id<Stream>,
        address: u64,
        value: u64,
        flag: i64,
    ) -> Verdict {
        let order = &mut cx.base.order;
        // A write that is over, or that this stream has waited for, may have been undone out of sight.
        let write = self.writes.get_mut(&address).filter(|write| {
            table::ends_value_wait(write.value, flag, value)
                && !order.is_complete(write.mark)
                && !write.awaited_by.contains(&stream)
        });
        let op = if let Some(write) = write {
            write.awaited_by.push(stream);
            order.reserve_await(write.mark)?
        } else {
            let object = Object { kind: ObjectKind::Event, created: cx.check.site };
            let signal = order.open_signal(object).ok_or(TableKind::Events)?;
            self.waits.entry(address).or_default().push(Wait {
                value,
                flag,
                signal,
                is_answered: false,
            });
            order.reserve_signal_op(signal, true)?
        };
        Ok(event_tasks::Effect::Queue { stream: Some(stream), op }.into())
    }

    /// Takes it that something out of sight ends every wait.
    fn let_waits_pass(&mut self, order: &mut Order, site: Site, sink: &mut Sink) {
        for wait in core::mem::take(&mut self.waits).into_values().flatten() {
            order.lose_sight_of(wait.signal, site, sink);
            order.release_signal(wait.signal);
        }
    }
}

impl Area for Values {
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let Call::Value(ValueCall { address, value, flag, stream, is_wait }) = *call else {
            return Err(Stop::NoEffect);
        };
        base.settings.require(check, Feature::ValueTasks)?;
        let (named, code) = (base.name_stream(check, stream)?, AclCode::RT_PARAM_INVALID);
        let (most, allowed) = match is_wait {
            true => (
                const { table::known("ACL_STREAM_WAIT_VALUE_NOR") },
                "one of the `ACL_STREAM_WAIT_VALUE_` conditions",
            ),
            false => (0, "0"),
        };
        let bad = BadValue { parameter: "flag", value: flag.unwrap_or(0), allowed, code };
        check.require(bad.value <= most, bad.problem())?;
        let place = base.place(address);
        if let Some(family) = place.family().filter(|_| base.settings.run_mode == RunMode::Host) {
            check.require(family == Family::Device, Problem::NotOnDevice {})?;
        }
        let stream = base.target(check, named)?.stream;
        // The word is meant to be used with no other order, so it takes no part in races.
        base.checked_use(check, place, Extent::bytes(0, 8), !is_wait);
        let work = if is_wait {
            Work::UnseenWait
        } else {
            Work::Task(TaskKind::Other, Uses::Resolved(&[]))
        };
        if let Some(effect) = base.divert(check, stream, work)? {
            return Ok(effect);
        }
        check.proceed()?;
        let address = if let Pointer::At { base, offset } = address {
            Some(base.wrapping_add(offset))
        } else {
            None
        };
        let cx = &mut AreaCx { base, check };
        match (is_wait, stream, address.zip(value), flag) {
            (true, Some(stream), Some((address, value)), Some(flag)) => {
                self.wait(cx, stream, address, value, flag)
            }
            (true, ..) => Ok(event_tasks::Effect::LoseSight(stream).into()),
            (false, Some(stream), Some((address, value)), _) => {
                cx.base.reclaim_records();
                self.write(cx, cx.base.streams[stream].lane, address, value)
                    .map(|()| dispatch::Effect::None)
            }
            (false, ..) => {
                // It may have been the write that any later wait is for.
                core::mem::take(&mut self.writes)
                    .into_values()
                    .for_each(|it| cx.base.order.release(it.mark));
                Ok(dispatch::Effect::None)
            }
        }
    }

    fn settle(
        &mut self,
        _: &mut Validator,
        _: AreaEffect,
        _: Origin,
        _: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        None
    }

    fn intercept(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        action: Action,
    ) -> Step<Option<dispatch::Effect>> {
        if let Action::WaitForHeldWork = action {
            self.let_waits_pass(&mut base.order, check.site, check.sink);
        }
        Ok(None)
    }

    fn visit_sites(&self, _: &mut dyn FnMut(Site)) {}
}
