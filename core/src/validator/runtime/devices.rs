//! Setting and resetting devices, and peer access.

use super::lifecycle::DefaultDevice;
use super::problems::devices::Problem;
use super::problems::lifecycle;
use crate::validator::prelude::*;

pub(in crate::validator) enum Effect {
    Set(Option<Id<Device>>),
    Get(Option<i64>),
    Abort(Id<Device>),
    Reset { device: Option<Id<Device>>, force: bool },
    PeerAccess { device: Option<Id<Device>>, peer: Option<i32>, enable: bool },
}

fn peer_bit(number: i32) -> u64 {
    1 << (number % 64)
}

impl Validator<'_> {
    pub(in crate::validator) fn check_device_id(
        &self,
        check: &mut Check,
        device: i64,
    ) -> Step<i32> {
        let count = self.settings.devices;
        let problem = Problem::IdOutOfRange { device, count };
        check.require((0..i64::from(count)).contains(&device), problem)?;
        Ok(device as i32)
    }

    /// Checks an id, and finds or makes its entry.
    pub(super) fn device_entry(&mut self, check: &mut Check, device: i64) -> Step<Id<Device>> {
        let number = self.check_device_id(check, device)?;
        check.proceed()?;
        if let Some(entry) = self.devices.find(device as u64) {
            return Ok(entry);
        }
        let state = DeviceState::Unset { last_reset: None };
        let entry = Device {
            number,
            state,
            default_context: None,
            explicit_contexts: 0,
            streams: 0,
            graph_streams: 0,
            budget_reported: false,
            hardware_events: 0,
            notifies: 0,
            peers: 0,
        };
        let entry = self.devices.insert(entry).ok_or(TableKind::Devices)?;
        self.devices.set_key(entry, device as u64);
        Ok(entry)
    }

    /// The numbers of two devices, if both are known and they differ.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn different_devices(
        &self,
        first: Option<Id<Device>>,
        second: Option<Id<Device>>,
    ) -> Option<(i32, i32)> {
        let (first, second) = (first?, second?);
        (first != second).then(|| (self.devices[first].number, self.devices[second].number))
    }

    /// As [`different_devices`](Self::different_devices), if the first has no peer access to the second.
    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn unreachable_peer(
        &self,
        first: Option<Id<Device>>,
        second: Option<Id<Device>>,
    ) -> Option<(i32, i32)> {
        let (one, other) = self.different_devices(first, second)?;
        (!self.peers_unknown && self.devices[first?].peers & peer_bit(other) == 0)
            .then_some((one, other))
    }

    pub(super) fn set_device(&mut self, check: &mut Check, device: Option<i64>) -> Verdict {
        let device = device.map(|device| self.prepare_device(check, device)).transpose()?;
        check.proceed()?;
        self.reserve_binding(check)?;
        Ok(Effect::Set(device).into())
    }

    pub(in crate::validator) fn abort_device(
        &mut self,
        check: &mut Check,
        device: Option<i64>,
        timeout: Millis,
    ) -> Verdict {
        const LONGEST: i64 = 36 * 60 * 1000;
        self.settings.require(check, Feature::DeviceAbort)?;
        let (timeout, allowed) =
            (timeout.unwrap_or(0), "at most 36 minutes in milliseconds, or 0 to wait for ever");
        check.require(timeout <= LONGEST, lifecycle::Problem::Timeout { timeout, allowed })?;
        let number = device.map(|device| self.check_device_id(check, device)).transpose()?;
        let Some(number) = number.filter(|_| !self.device_counts_unknown) else {
            return self.assume_all_work_over(check);
        };
        let is_open =
            |it: &Device| it.explicit_contexts > 0 || matches!(it.state, DeviceState::Set { .. });
        let device = self.devices.find(number as u64).filter(|&id| is_open(&self.devices[id]));
        let device = device.ok_or_else(|| check.reject(Problem::AbortUnused { device: number }))?;
        check.proceed_even_if_failed().map(|()| Effect::Abort(device).into())
    }

    /// An abort that fails midway leaves the device refusing all work, until another succeeds.
    fn settle_abort(&mut self, device: Id<Device>, has_ended: bool, site: Site, sink: &mut Sink) {
        for slot in self.streams.slots() {
            if let Some(id) =
                self.streams.id_at(slot).filter(|&id| self.streams[id].device == Some(device))
            {
                self.drop_work(id);
            }
        }
        self.order.release_lanes(site, sink);
        for context in self.contexts.values_mut().filter(|it| it.device == Some(device)) {
            context.health = match (has_ended, context.health) {
                (false, _) => Health::Stopped {
                    since: site,
                    code: AclCode::RT_DEVICE_TASK_ABORT,
                    fault: site,
                },
                (true, Health::Stopped { code: AclCode::RT_DEVICE_TASK_ABORT, .. }) => {
                    Health::Continues
                }
                (true, Health::Stopped { since, .. }) => Health::Stops { since },
                (true, health) => health,
            };
        }
    }

    /// Makes all that a set needs, so that confirming it cannot fail.
    fn prepare_device(&mut self, check: &mut Check, device: i64) -> Step<Id<Device>> {
        let device = self.device_entry(check, device)?;
        let context = match self.devices[device].default_context {
            Some(context) => context,
            None => {
                let object = Object { kind: ObjectKind::DefaultContext, created: check.site };
                self.add_context(object, Some(device), ContextState::Dormant { since: check.site })?
            }
        };
        self.devices[device].default_context = Some(context);
        self.add_default_stream(context, check.site)?;
        Ok(device)
    }

    /// Sets the configured default device for a thread that has no context.
    pub(super) fn set_default_device(&mut self, check: &mut Check) -> Step<bool> {
        let device = match self.lifecycle.default_device {
            DefaultDevice::Is(device) if device < i64::from(self.settings.devices) => {
                Some(self.prepare_device(check, device)?)
            }
            DefaultDevice::Unknown => None,
            DefaultDevice::Is(_) | DefaultDevice::None => return Ok(false),
        };
        self.reserve_binding(check)?;
        self.confirm_set(device, check.thread, check.site);
        Ok(true)
    }

    fn confirm_set(&mut self, device: Option<Id<Device>>, thread: u64, site: Site) {
        let Some(device) = device else {
            self.device_counts_unknown = true;
            return self.threads.bind(thread, Binding::Unknown);
        };
        let device = &mut self.devices[device];
        device.state = match device.state {
            DeviceState::Unset { .. } => DeviceState::Set { count: 1, first: site },
            DeviceState::Set { count, first } => {
                DeviceState::Set { count: count.saturating_add(1), first }
            }
        };
        let Some(context) = device.default_context else { return };
        self.contexts[context].state = ContextState::Active;
        // Another thread's reset may have taken the stream that was made ready.
        let binding = match self.add_default_stream(context, site) {
            Ok(()) => Binding::ByDevice { context, since: site },
            Err(_) => Binding::Unknown,
        };
        self.threads.bind(thread, binding);
    }

    pub(super) fn reset_device(
        &self,
        check: &mut Check,
        device: Option<i64>,
        force: bool,
    ) -> Verdict {
        let mut entry = None;
        if let Some(device) = device {
            let number = self.check_device_id(check, device)?;
            entry = self.devices.find(device as u64);
            let state = entry
                .map_or(DeviceState::Unset { last_reset: None }, |entry| self.devices[entry].state);
            let may_be_set = self.device_counts_unknown
                || self.lifecycle.default_device == DefaultDevice::Unknown;
            if let DeviceState::Unset { last_reset } = state {
                check
                    .require(may_be_set, Problem::ResetUnbalanced { device: number, last_reset })?;
            }
        }
        check.proceed()?;
        Ok(Effect::Reset { device: entry, force }.into())
    }

    pub(super) fn get_device(&mut self, check: &mut Check) -> Verdict {
        let number = match (self.find_current(check, false)?, self.lifecycle.default_device) {
            (Ok(current), _) => current.device.map(|device| i64::from(self.devices[device].number)),
            (Err(_), DefaultDevice::Is(number)) => Some(number),
            (Err(_), DefaultDevice::Unknown) => None,
            (Err(problem), DefaultDevice::None) => return Err(check.answer(problem)),
        };
        check.proceed().map(|()| Effect::Get(number).into())
    }

    pub(in crate::validator) fn can_access_peer(
        &self,
        check: &mut Check,
        device: Option<i64>,
        peer: Option<i64>,
    ) -> Verdict {
        if let Some(device) = device {
            check.require(peer != Some(device), Problem::PeerIsSelf { device })?;
        }
        for id in peer.into_iter().chain(device) {
            self.check_device_id(check, id)?;
        }
        check.proceed().map(|()| dispatch::Effect::None)
    }

    pub(super) fn set_peer_access(
        &mut self,
        check: &mut Check,
        peer: Option<i64>,
        flags: Option<i64>,
        enable: bool,
    ) -> Verdict {
        if let Some(flags) = flags {
            check.require(flags == 0, Problem::PeerFlags { flags })?;
        }
        let Current { device, .. } = self.current(check)?;
        if let (Some(device), Some(peer)) = (device, peer) {
            let problem = Problem::PeerIsSelf { device: peer };
            check.require(i64::from(self.devices[device].number) != peer, problem)?;
        }
        let peer = peer.map(|peer| self.check_device_id(check, peer)).transpose()?;
        self.settings.require_unless_passed_on(check, Feature::PeerAccess)?;
        check.proceed()?;
        Ok(Effect::PeerAccess { device, peer, enable }.into())
    }

    pub(in crate::validator) fn settle_device(
        &mut self,
        effect: Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let has_ended = outcome.output().is_some();
        match effect {
            Effect::Abort(device) => self.settle_abort(device, has_ended, origin.site, sink),
            _ if !has_ended => {}
            Effect::Set(device) => self.confirm_set(device, origin.thread, origin.site),
            Effect::Get(number) => return number.map(|number| number as u64),
            Effect::Reset { device: None, .. } => {
                self.device_counts_unknown = true;
                self.order.assume_all_complete(origin.site, sink);
            }
            Effect::Reset { device: Some(device), force } => match self.devices[device].state {
                DeviceState::Set { count: count @ 2.., first } if !force => {
                    self.devices[device].state = DeviceState::Set { count: count - 1, first };
                }
                DeviceState::Set { .. } if force || !self.device_counts_unknown => {
                    self.last_reset(device, origin, sink)
                }
                // It may have been the last one.
                DeviceState::Set { .. } | DeviceState::Unset { .. } => {
                    self.order.assume_all_complete(origin.site, sink)
                }
            },
            Effect::PeerAccess { device: Some(device), peer: Some(peer), enable } => {
                let peers = &mut self.devices[device].peers;
                *peers = if enable { *peers | peer_bit(peer) } else { *peers & !peer_bit(peer) };
            }
            Effect::PeerAccess { enable, .. } => self.peers_unknown |= enable,
        }
        None
    }
}
