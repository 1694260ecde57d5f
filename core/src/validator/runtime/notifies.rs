//! Notifies: a bit that one record sets and one wait clears.

use super::event_tasks;
use super::problems::events::Problem;
use super::problems::lifecycle;
use super::records::Notify;
use crate::validator::prelude::*;

pub(in crate::validator) enum Effect {
    Create(Id<Notify>),
    Destroy { notify: Id<Notify>, raw: Option<u64> },
}

impl Validator<'_> {
    /// A live notify, or `None` for an unknown one.
    pub(super) fn name_notify(&self, check: &mut Check, handle: Handle) -> Lookup<Notify> {
        let notify = match handle {
            Handle::Raw(raw) if let Some(notify) = self.notifies.find(raw) => notify,
            _ => return self.check_stray_handle(check, handle, ObjectKind::Notify).map(|()| None),
        };
        if let Notify { object, orphaned: Some(closed), .. } = self.notifies[notify] {
            check.flag(lifecycle::Problem::Orphaned { object, closed });
        }
        Ok(Some(notify))
    }

    pub(super) fn create_notify(&mut self, check: &mut Check, flags: Option<i64>) -> Verdict {
        let flags = flags.unwrap_or(0);
        let why = "pass `ACL_NOTIFY_DEFAULT` or `ACL_NOTIFY_DEVICE_USE_ONLY`";
        let problem = Problem::Flags { flags, why, code: AclCode::RT_PARAM_INVALID };
        check.require(matches!(flags, 0 | 1), problem)?;
        let device = self.current(check)?.device;
        if let (Some(device), Some(chip)) = (device, self.settings.chip) {
            let (device, limit) = (&self.devices[device], chip.limits().notifies);
            let problem = Problem::NotifyLimit { device: device.number, limit, chip };
            check.require(device.notifies < limit, problem)?;
        }
        check.proceed()?;
        let object = Object { kind: ObjectKind::Notify, created: check.site };
        let signal = self.notifies.has_room().then(|| self.order.open_signal(object));
        let signal = signal.flatten().ok_or(TableKind::Notifies)?;
        // Kernels drive a notify that is for device use.
        if flags != 0 {
            self.order.lose_sight_of(signal, check.site, check.sink);
        }
        device.into_iter().for_each(|device| self.devices[device].notifies += 1);
        let ownership = Ownership { device, leak_reported: false };
        let notify = Notify { object, ownership, orphaned: None, signal };
        Ok(Effect::Create(self.notifies.insert(notify).ok_or(TableKind::Notifies)?).into())
    }

    pub(super) fn destroy_notify(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        let notify = self.name_notify(check, handle)?;
        self.current(check)?;
        check.proceed()?;
        let notify = notify.ok_or(Stop::NoEffect)?;
        let object = self.notifies[notify].object;
        let raw = self.destroyed.retire(&mut self.notifies, notify, object, check.site);
        Ok(Effect::Destroy { notify, raw }.into())
    }

    /// With its id, kernels may drive it from now on.
    pub(in crate::validator) fn share_notify(
        &mut self,
        check: &mut Check,
        handle: Handle,
    ) -> Verdict {
        let notify = self.name_notify(check, handle)?;
        self.current(check)?;
        check.proceed()?;
        let signal = self.notifies[notify.ok_or(Stop::NoEffect)?].signal;
        self.order.lose_sight_of(signal, check.site, check.sink);
        Ok(dispatch::Effect::None)
    }

    pub(super) fn record_notify(
        &mut self,
        check: &mut Check,
        notify: Handle,
        stream: Handle,
    ) -> Verdict {
        let notify = self.name_notify(check, notify)?;
        let named = self.name_stream(check, stream)?;
        let stream = self.target(check, named)?.stream;
        let signal = notify.map(|notify| self.notifies[notify].signal);
        if let Some(effect) = self.divert(check, stream, Work::Notify(signal, SignalOp::Record))? {
            return Ok(effect);
        }
        self.queue_record(check, stream, None, Some(signal.ok_or(Stop::NoEffect)?))
    }

    pub(super) fn wait_notify(
        &mut self,
        check: &mut Check,
        notify: Handle,
        stream: Handle,
        expires: bool,
    ) -> Verdict {
        let notify = self.name_notify(check, notify)?;
        let named = self.name_stream(check, stream)?;
        let stream = self.target(check, named)?.stream;
        let signal = notify.map(|notify| self.notifies[notify].signal);
        if let Some(effect) = self.divert(check, stream, Work::Notify(signal, SignalOp::Wait))? {
            return Ok(effect);
        }
        check.proceed()?;
        let Some(notify) = notify else { return Ok(event_tasks::Effect::LoseSight(stream).into()) };
        self.order.set_wait_expires(self.notifies[notify].signal, expires);
        let op = self.order.reserve_signal_op(self.notifies[notify].signal, true)?;
        Ok(event_tasks::Effect::Queue { stream, op }.into())
    }

    pub(in crate::validator) fn settle_notify(
        &mut self,
        effect: Effect,
        _: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        match (effect, outcome.output()) {
            (Effect::Create(notify), raw @ Some(_)) | (Effect::Destroy { notify, raw }, None) => {
                self.destroyed.revive(&mut self.notifies, notify, raw);
            }
            (Effect::Create(notify), None) | (Effect::Destroy { notify, .. }, Some(_)) => {
                let notify = self.notifies.remove(notify)?;
                self.order.release_signal(notify.signal);
                self.devices[notify.ownership.device?].notifies -= 1;
            }
        }
        None
    }
}
