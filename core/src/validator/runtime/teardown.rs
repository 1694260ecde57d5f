//! What goes with a context or a device, and the leaks that come to light then.

use super::problems::devices::Problem;
use super::problems::lifecycle;
use crate::validator::prelude::*;

fn report_once(reported: &mut bool, object: Object, problem: AnyProblem, sink: &mut Sink) {
    if !core::mem::replace(reported, true) {
        sink(Finding::new(problem, object.created));
    }
}

impl Validator<'_> {
    /// `aclrtDestroyContext`
    pub(super) fn end_context(
        &mut self,
        id: Id<Context>,
        raw: Option<u64>,
        origin: Origin,
        sink: &mut Sink,
    ) {
        let Some(&Context { object: context, .. }) = self.contexts.get(id) else { return };
        let destroyed = origin.site;
        let problem = |stream| Problem::StreamAtContextEnd { stream, context, destroyed }.into();
        self.report_streams(|owner| owner == Some(id), problem, sink);
        for thread in self.threads.values_mut() {
            if matches!(thread.binding, Binding::Explicit { context, .. } if context == id) {
                thread.binding = Binding::Dangling { raw: raw.unwrap_or(0), destroyed };
            }
        }
        if matches!(self.threads.of(origin.thread).map(|thread| thread.binding), Some(Binding::Dangling { raw: bound, .. }) if Some(bound) == raw)
        {
            self.threads.bind(origin.thread, Binding::None { lost: Some(destroyed) });
        }
        if let Some(device) = self.remove_context(id, destroyed, sink)
            && let Device { state: DeviceState::Unset { .. }, explicit_contexts: 0, .. } =
                self.devices[device]
            && !self.device_counts_unknown
        {
            self.report_left_on(device, destroyed, sink);
            // A destroyed context that another thread is bound to keeps the device open.
            if !self.threads.values().any(|it| matches!(it.binding, Binding::Dangling { .. })) {
                self.close_device(device, destroyed);
            }
        }
    }

    /// Removes an explicit context with its streams, and returns its device.
    pub(super) fn remove_context(
        &mut self,
        id: Id<Context>,
        site: Site,
        sink: &mut Sink,
    ) -> Option<Id<Device>> {
        self.destroy_streams_of(id, site, sink);
        let device = self.contexts.remove(id)?.device?;
        self.devices[device].explicit_contexts -= 1;
        Some(device)
    }

    /// The reset that brings a device's count to 0.
    pub(super) fn last_reset(&mut self, id: Id<Device>, origin: Origin, sink: &mut Sink) {
        let reset = origin.site;
        let Device { number: device, default_context, explicit_contexts, .. } = self.devices[id];
        self.devices[id].state = DeviceState::Unset { last_reset: Some(reset) };
        for context in self.contexts.values_mut().filter(|context| {
            context.device == Some(id) && context.object.kind == ObjectKind::Context
        }) {
            context.state = ContextState::Outlived { reset };
            let problem = Problem::ContextAtReset { context: context.object, device, reset };
            report_once(&mut context.leak_reported, context.object, problem.into(), sink);
        }
        if let Some(context) = default_context {
            let problem = |object| Problem::LiveAtReset { object, device, closed: reset }.into();
            self.report_streams(|owner| owner == Some(context), problem, sink);
            self.destroy_streams_of(context, reset, sink);
            let context = &mut self.contexts[context];
            (context.state, context.health) =
                (ContextState::Dormant { since: reset }, Health::Continues);
        }
        // Other threads keep their binding until they next use it, by when the device may be set again.
        let is_unbound = match self.threads.of(origin.thread).map(|thread| thread.binding) {
            Some(Binding::ByDevice { .. }) => true,
            Some(Binding::Explicit { context, .. }) => Some(context) == default_context,
            _ => false,
        };
        if is_unbound {
            self.threads.bind(origin.thread, Binding::None { lost: Some(reset) });
        }
        self.report_left_on(id, reset, sink);
        if explicit_contexts == 0 && !self.device_counts_unknown {
            self.close_device(id, reset);
        }
    }

    pub(in crate::validator) fn settle_lifecycle(
        &mut self,
        effect: super::lifecycle::Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        if self.lifecycle.settle(effect, origin.site, outcome) {
            self.report_leaks_at_finalize(origin.site, sink);
        }
        None
    }

    fn report_leaks_at_finalize(&mut self, finalized: Site, sink: &mut Sink) {
        self.announce_end(Ended::Runtime, finalized, sink);
        if self.device_counts_unknown {
            return;
        }
        for device in self.devices.values() {
            if let DeviceState::Set { first, .. } = device.state {
                let device = device.number;
                let problem = lifecycle::Problem::DeviceLiveAtFinalize { device, finalized };
                sink(Finding::new(problem, first));
            }
        }
        let problem = |object| lifecycle::Problem::LiveAtFinalize { object, finalized }.into();
        for context in self.contexts.values_mut().filter(|it| it.object.kind == ObjectKind::Context)
        {
            report_once(&mut context.leak_reported, context.object, problem(context.object), sink);
        }
        self.report_streams(|owner| owner.is_some(), problem, sink);
        self.report_owned(|device| device.is_some(), problem, sink);
        self.announce_end(Ended::LeakReport, finalized, sink);
    }

    fn report_left_on(&mut self, id: Id<Device>, closed: Site, sink: &mut Sink) {
        let device = self.devices[id].number;
        self.announce_end(Ended::Device(id), closed, sink);
        let problem = |object| Problem::LiveAtReset { object, device, closed }.into();
        self.report_owned(|owner| owner == Some(id), problem, sink);
    }

    fn report_streams(
        &mut self,
        owned: impl Fn(Option<Id<Context>>) -> bool,
        problem: impl Fn(Object) -> AnyProblem,
        sink: &mut Sink,
    ) {
        for stream in self.streams.values_mut().filter(|it| !it.is_default && owned(it.context)) {
            // A captured stream cannot be destroyed, so the finding on its capture says it all.
            stream.leak_reported |= stream.track.is_some();
            let object = self.order.lane_object(stream.lane);
            report_once(&mut stream.leak_reported, object, problem(object), sink);
        }
    }

    fn report_owned(
        &mut self,
        owned: impl Fn(Option<Id<Device>>) -> bool,
        problem: impl Fn(Object) -> AnyProblem,
        sink: &mut Sink,
    ) {
        let events = self.events.values_mut().map(|it| (it.object, &mut it.ownership));
        let notifies = self.notifies.values_mut().map(|it| (it.object, &mut it.ownership));
        let buffers = self.buffers.values_mut().filter(|it| it.kind != BufferKind::Registered);
        let buffers = buffers.map(|it| (self.order.region_object(it.region), &mut it.ownership));
        for (object, Ownership { device, leak_reported }) in events.chain(notifies).chain(buffers) {
            if owned(*device) {
                report_once(leak_reported, object, problem(object), sink);
            }
        }
    }

    fn destroy_streams_of(&mut self, context: Id<Context>, site: Site, sink: &mut Sink) {
        self.announce_end(Ended::Context(context), site, sink);
        for slot in self.streams.slots() {
            let stream = self.streams.id_at(slot);
            let is_its_own = |stream: &Id<Stream>| self.streams[*stream].context == Some(context);
            let Some(stream) = stream.filter(is_its_own) else { continue };
            let object = self.stream_object(stream);
            self.destroyed.retire(&mut self.streams, stream, object, site);
            if let Some(lane) = self.remove_stream(stream) {
                self.order.close_lane(lane);
            }
        }
        self.order.end_abandoned_lanes(Some(Cover::Context(context.index())));
        self.order.release_lanes(site, sink);
        if let Some(context) = self.contexts.get_mut(context) {
            context.default_stream = DefaultStream::Absent;
        }
    }

    /// Nothing keeps the device open any more. Its memory is gone, and its events point at nothing.
    fn close_device(&mut self, id: Id<Device>, site: Site) {
        let on_device = |ownership: Ownership| ownership.device == Some(id);
        let events = self.events.values_mut().map(|it| (&mut it.ownership, &mut it.orphaned));
        let notifies = self.notifies.values_mut().map(|it| (&mut it.ownership, &mut it.orphaned));
        for (ownership, orphaned) in events.chain(notifies).filter(|it| on_device(*it.0)) {
            (ownership.device, *orphaned) = (None, Some(site));
        }
        for slot in self.buffers.slots() {
            let Some(buffer) = self.buffers.id_at(slot) else { continue };
            if on_device(self.buffers[buffer].ownership)
                && self.buffers[buffer].kind == BufferKind::Allocated(Family::Device)
            {
                self.retire_buffer(buffer, site);
                self.remove_buffer(buffer);
            }
        }
        let device = &mut self.devices[id];
        (device.hardware_events, device.notifies, device.peers) = (0, 0, 0);
    }
}
