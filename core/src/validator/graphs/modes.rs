//! Capture modes, and the calls of the host that an open capture forbids.

use super::problems::capture::Problem;
use super::records::Capture;
use super::{Effect, Graphs, require_capture};
use crate::validator::prelude::*;

/// `None` if it is unknown.
pub(super) fn checked_mode(check: &mut Check, mode: Option<i64>) -> Step<Option<CaptureMode>> {
    let Some(mode) = mode else { return Ok(None) };
    let known = u32::try_from(mode).ok().and_then(CaptureMode::from_raw);
    check.require(known.is_some(), Problem::BadMode { mode }).map(|()| known)
}

impl ThreadModes {
    fn count(&mut self, mode: CaptureMode) -> Option<&mut u32> {
        match mode {
            CaptureMode::Global => Some(&mut self.global),
            CaptureMode::ThreadLocal => Some(&mut self.thread_local),
            _ => None,
        }
    }
}

impl Graphs<'_> {
    pub(super) fn find_forbidding_capture(
        &self,
        base: &Validator,
        thread: u64,
        context: Option<Id<Context>>,
    ) -> Option<Site> {
        let captures = || self.captures.values();
        let in_context = |capture: &&Capture| self.table[capture.graph].context == context;
        context?;
        let strictest = captures().filter(in_context).min_by_key(|capture| capture.mode as u32)?;
        let modes = base.threads.of(thread).map_or(ThreadModes::INITIAL, |thread| thread.modes);
        let is_bound_by_own = match modes.own? {
            CaptureMode::Global if strictest.mode == CaptureMode::Global => {
                return Some(strictest.began);
            }
            CaptureMode::Global => modes.global == 0 && modes.thread_local > 0,
            CaptureMode::ThreadLocal => modes.global > 0 || modes.thread_local > 0,
            _ => false,
        };
        let own = captures().find(|it| it.thread == thread && it.mode != CaptureMode::Relaxed);
        own.map(|capture| capture.began).or(modes.began).filter(|_| is_bound_by_own)
    }

    pub(super) fn refuse_device_wait(&self, cx: &mut AreaCx, context: Option<Id<Context>>) -> Step {
        let mut members = (self.captures.values())
            .flat_map(|capture| self.tracks_from(self.table[capture.graph].tracks));
        let skips_persistent = cx.base.settings.chip.is_some_and(|chip| chip.is_950());
        let member = members.find(|track| {
            cx.base.streams.get(track.stream).is_some_and(|stream| {
                context.is_some()
                    && stream.context == context
                    && (stream.host_can_wait || !skips_persistent)
            })
        });
        member.map_or(Ok(()), |track| {
            let stream = cx.base.order.lane_object(track.lane);
            Err(cx.check.reject(Problem::SyncDevice { stream, since: track.since }))
        })
    }
}

pub(super) fn enter_mode(base: &mut Validator, thread: u64, mode: CaptureMode, site: Site) -> Step {
    if mode != CaptureMode::Relaxed {
        let thread = base.threads.entry(thread)?;
        let modes = &mut base.threads[thread].modes;
        modes.count(mode).into_iter().for_each(|count| *count += 1);
        modes.began = Some(site);
    }
    Ok(())
}

pub(super) fn leave_mode(base: &mut Validator, thread: u64, mode: CaptureMode) {
    let Some(thread) = base.threads.find(thread) else { return };
    let modes = &mut base.threads[thread].modes;
    modes.count(mode).into_iter().for_each(|count| *count = count.saturating_sub(1));
    modes.began = modes.began.filter(|_| modes.global > 0 || modes.thread_local > 0);
    base.threads.forget_if_idle(thread, base.settings.policy);
}

pub(super) fn exchange_mode(cx: &mut AreaCx, mode: Option<i64>) -> Verdict {
    require_capture(cx.base, cx.check)?;
    let mode = checked_mode(cx.check, mode)?;
    cx.base.current(cx.check)?;
    cx.check.proceed()?;
    let entry = cx.base.threads.entry(cx.check.thread)?;
    let old = core::mem::replace(&mut cx.base.threads[entry].modes.own, mode);
    Ok(Effect::Exchange { thread: cx.check.thread, old }.into())
}

/// Returns the call's output.
pub(super) fn settle_exchange(
    base: &mut Validator,
    thread: u64,
    old: Option<CaptureMode>,
    failure: Option<AclCode>,
) -> Option<u64> {
    if let Some(entry) = base.threads.find(thread) {
        if failure.is_some() {
            base.threads[entry].modes.own = old;
        }
        base.threads.forget_if_idle(entry, base.settings.policy);
    }
    old.filter(|_| failure.is_none()).map(|mode| mode as u64)
}
