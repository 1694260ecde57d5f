//! Lists the call sites that the base still holds, so that a reader can forget all others.

use super::records::Server;
use crate::validator::prelude::*;

/// Shows `visit` every site that a later finding could name, and perhaps a few more.
pub(in crate::validator) fn visit(base: &Validator, visit: &mut dyn FnMut(Site)) {
    base.lifecycle.visit_sites(visit);
    base.order.visit_sites(visit);
    base.unsettled.visit_sites(visit);
    #[cfg(feature = "std")]
    base.device_wait.iter().for_each(|wait| wait.visit_sites(visit));
    let mut all = |sites: &[Option<Site>]| sites.iter().flatten().for_each(|&site| visit(site));
    for device in base.devices.values() {
        all(&[match device.state {
            DeviceState::Unset { last_reset } => last_reset,
            DeviceState::Set { first, .. } => Some(first),
        }]);
    }
    for context in base.contexts.values() {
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
    for thread in base.threads.values() {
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
    for stream in base.streams.values() {
        let server = match stream.server {
            Server::Nobody => None,
            Server::Subscriber { since, .. } | Server::Runtime { since } => Some(since),
        };
        all(&[
            stream.stops_since,
            server,
            stream.track.map(|it| it.since),
            stream.grouping.scope().map(|(_, since)| since),
        ]);
    }
    base.events.values().for_each(|event| {
        all(&[Some(event.object.created), event.orphaned, event.captured.map(|it| it.since)])
    });
    base.notifies.values().for_each(|notify| all(&[Some(notify.object.created), notify.orphaned]));
    for entry in base.destroyed.table.values() {
        all(&[Some(entry.object.created), Some(entry.destroyed)]);
    }
}
