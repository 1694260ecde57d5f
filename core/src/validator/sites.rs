//! Lists the call sites that the validator still holds, so that a reader can forget all others.

use super::Validator;
use super::runtime::{Binding, ContextState, DefaultStream, DeviceState, Health, Server};
use crate::Site;

impl Validator<'_> {
    /// Shows `visit` every site that a later finding could name, and perhaps a few more.
    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.lifecycle.visit_sites(visit);
        self.order.visit_sites(visit);
        self.unsettled.visit_sites(visit);
        #[cfg(feature = "std")]
        self.device_wait.iter().for_each(|wait| wait.visit_sites(visit));
        self.models.loaded().for_each(|model| model.visit_sites(visit));
        self.descriptors.values().for_each(|descriptor| descriptor.visit_sites(visit));
        self.properties.visit_sites(visit);
        self.profiler.visit_sites(visit);
        self.graphs.visit_sites(visit);
        let mut all = |sites: &[Option<Site>]| sites.iter().flatten().for_each(|&site| visit(site));
        for device in self.devices.values() {
            all(&[match device.state {
                DeviceState::Unset { last_reset } => last_reset,
                DeviceState::Set { first, .. } => Some(first),
            }]);
        }
        for context in self.contexts.values() {
            let state = match context.state {
                ContextState::Active => None,
                ContextState::Outlived { reset: site } | ContextState::Dormant { since: site } => {
                    Some(site)
                }
            };
            let stream = if let DefaultStream::Destroyed(site) = context.default_stream {
                Some(site)
            } else {
                None
            };
            all(&[Some(context.object.created), state, stream]);
            match context.health {
                Health::Continues => {}
                Health::Stops { since } => all(&[Some(since)]),
                Health::Stopped { since, fault, .. } => all(&[Some(since), Some(fault)]),
            }
        }
        for thread in self.threads.values() {
            let binding = match thread.binding {
                Binding::None { lost } => lost,
                Binding::ByDevice { since, .. } | Binding::Explicit { since, .. } => Some(since),
                Binding::Dangling { destroyed, .. } => Some(destroyed),
                Binding::Unknown => None,
            };
            all(&[
                binding,
                thread.modes.began,
                thread.serves.map(|service| service.since),
                thread.callback.and_then(|callback| callback.launched),
            ]);
        }
        for stream in self.streams.values() {
            let server = match stream.server {
                Server::Nobody => None,
                Server::Subscriber { since, .. } | Server::Runtime { since } => Some(since),
            };
            all(&[stream.stops_since, server, stream.grouping.scope().map(|(_, since)| since)]);
        }
        self.events.values().for_each(|event| all(&[Some(event.object.created), event.orphaned]));
        self.notifies
            .values()
            .for_each(|notify| all(&[Some(notify.object.created), notify.orphaned]));
        self.destroyed
            .table
            .values()
            .for_each(|entry| all(&[Some(entry.object.created), Some(entry.destroyed)]));
    }
}
