//! The state of devices, contexts, streams, events and memory.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::records::Server;
use crate::validator::inspect::{Report, Row, Section, Tone, Words, counted};
use crate::validator::prelude::*;

pub(in crate::validator) fn describe(base: &mut Validator, report: &mut Report) {
    let Report { words, most, .. } = *report;
    report.sections.extend([
        describe_runtime(base, words),
        describe_contexts(base, words, most),
        describe_streams(base, words, most),
        describe_events(base, words, most),
        describe_notifies(base, words, most),
        describe_buffers(base, words, most),
    ]);
}

pub(in crate::validator) fn on_device(
    base: &Validator,
    device: Option<Id<Device>>,
) -> Option<String> {
    Some(format!("on device {}", base.devices.get(device?)?.number))
}

fn describe_runtime(base: &Validator, words: Words) -> Section {
    let lifecycle = match (base.lifecycle.initialized(), base.lifecycle.finalized()) {
        (Some(since), _) => Row::new("AscendCL", Some(since), ("initialized", Tone::Quiet)),
        (None, Some(at)) => Row::new("AscendCL", Some(at), ("finalized", Tone::Quiet)),
        (None, None) => Row::new("AscendCL", None, ("not initialized", Tone::Quiet)),
    };
    let devices = base.devices.values().filter_map(|device| {
        let name = format!("device {}", device.number);
        Some(match device.state {
            DeviceState::Set { count, first } => {
                let times = (count > 1).then(|| format!("set {count} times"));
                let held = (device.graph_streams > 0)
                    .then(|| format!("graphs hold {}", counted(device.graph_streams, "stream")));
                Row::new(name, Some(first), ("set", Tone::Quiet)).with(times).with(held)
            }
            DeviceState::Unset { last_reset } => {
                let reset = last_reset?;
                Row::new(name, Some(reset), ("reset", Tone::Quiet))
                    .with([format!("by {}", words.site(reset))])
            }
        })
    });
    Section { title: "Runtime", rows: [lifecycle].into_iter().chain(devices).collect(), more: 0 }
}

fn threads_in(base: &Validator, context: Id<Context>) -> Option<String> {
    let is_inside = |&thread: &Id<_>| match base.threads[thread].binding {
        Binding::ByDevice { context: own, .. } | Binding::Explicit { context: own, .. } => {
            own == context
        }
        Binding::None { .. } | Binding::Dangling { .. } | Binding::Unknown => false,
    };
    let threads = base.threads.ids().filter(is_inside).filter_map(|id| base.threads.key(id));
    let threads: Vec<_> = threads.map(|number| format!("{number}")).collect();
    let noun = if threads.len() == 1 { "thread" } else { "threads" };
    (!threads.is_empty()).then(|| format!("current on {noun} {}", threads.join(", ")))
}

fn describe_contexts(base: &Validator, words: Words, most: usize) -> Section {
    let is_live = |&id: &Id<_>| !matches!(base.contexts[id].state, ContextState::Dormant { .. });
    Section::of("Contexts", base.contexts.ids().filter(is_live).collect(), most, |id| {
        let Context { object, device, state, health, .. } = base.contexts[id];
        let (status, why) = match (state, health) {
            (_, Health::Stopped { code, fault, .. }) => (
                ("stopped", Tone::Troubled),
                Some(format!("{} returned {}", words.site(fault), code.0)),
            ),
            (ContextState::Outlived { reset }, _) => (
                ("outlived", Tone::Troubled),
                Some(format!("{} reset its device", words.site(reset))),
            ),
            _ => (("active", Tone::Quiet), None),
        };
        let row = words.row(object, status);
        row.with(on_device(base, device)).with(threads_in(base, id)).with(why)
    })
}

fn describe_streams(base: &Validator, words: Words, most: usize) -> Section {
    Section::of("Streams", base.streams.values().collect(), most, |stream: &Stream| {
        let (status, why) = if let Some((what, since)) = stream.grouping.scope() {
            let status = if stream.track.is_some() { "capturing" } else { "updating" };
            ((status, Tone::Recording), Some(format!("in {what} since {}", words.site(since))))
        } else if let Some(since) = stream.track.map(|it| it.since) {
            (("capturing", Tone::Recording), Some(format!("since {}", words.site(since))))
        } else if let Some((signal, wait)) = base.order.held_up_by(stream.lane) {
            let (signal, wait) = (words.object(signal), words.site(wait));
            (("held", Tone::Busy), Some(format!("{wait} waits for a record of {signal}")))
        } else if let Some(last) = base.order.unfinished(stream.lane) {
            let why = format!("the host has not seen {} complete", words.site(last));
            (("busy", Tone::Busy), Some(why))
        } else if base.order.is_out_of_sight(stream.lane) {
            let why = "it was given something whose order is not known".into();
            (("unknown", Tone::Quiet), Some(why))
        } else {
            (("idle", Tone::Quiet), None)
        };
        let context = stream.context.and_then(|context| base.contexts.get(context));
        let context = context.map(|context| format!("in {}", words.object(context.object)));
        let server = match stream.server {
            Server::Subscriber { thread: Some(thread), .. } => {
                Some(format!("thread {thread} runs its callbacks"))
            }
            Server::Subscriber { .. } => Some("a subscribed thread runs its callbacks".into()),
            Server::Runtime { .. } | Server::Nobody => None,
        };
        words.row(base.order.lane_object(stream.lane), status).with(context).with(why).with(server)
    })
}

fn describe_events(base: &Validator, words: Words, most: usize) -> Section {
    Section::of("Events", base.events.values().collect(), most, |event| {
        let captured = event.captured.map(|it| it.since);
        let (status, record) = match (captured, event.latest) {
            _ if event.orphaned.is_some() => (("orphaned", Tone::Troubled), None),
            (Some(record), _) => (("captured", Tone::Recording), Some(record)),
            (None, None) => (("not recorded", Tone::Quiet), None),
            (None, Some(mark)) if base.order.is_complete(mark) => {
                (("complete", Tone::Quiet), Some(base.order.mark_site(mark)))
            }
            (None, Some(mark)) => (("pending", Tone::Busy), Some(base.order.mark_site(mark))),
        };
        let kind = match event.kind {
            EventKind::Latch(_) => Some("stays set until it is reset"),
            EventKind::Marker => Some("no stream can wait for it"),
            EventKind::DeviceOnly => Some("for device use only"),
            EventKind::Unknown => Some("its use is not followed"),
            EventKind::Plain | EventKind::Ex => None,
        };
        let record = record.map(|site| format!("last recorded by {}", words.site(site)));
        words.row(event.object, status).with(record).with(kind.map(String::from))
    })
}

fn describe_notifies(base: &Validator, words: Words, most: usize) -> Section {
    Section::of("Notifies", base.notifies.values().collect(), most, |notify| {
        let status = match base.order.is_set(notify.signal) {
            _ if notify.orphaned.is_some() => ("orphaned", Tone::Troubled),
            Some(true) => ("recorded", Tone::Busy),
            Some(false) => ("clear", Tone::Quiet),
            None => ("unknown", Tone::Quiet),
        };
        words.row(notify.object, status).with(on_device(base, notify.ownership.device))
    })
}

fn describe_buffers(base: &mut Validator, words: Words, most: usize) -> Section {
    Section::of("Buffers", base.buffers.ids().collect(), most, |id| {
        let (object, buffer) = (base.buffer_object(id), &base.buffers[id]);
        let size = buffer.size().map_or("an unknown amount".into(), |size| counted(size, "byte"));
        let user = base.order.in_flight(View::Host, buffer.region, Extent::EVERYTHING);
        let status = if user.is_some() { ("in use", Tone::Busy) } else { ("idle", Tone::Quiet) };
        let user = user.map(|user| {
            let (stream, site) = (words.object(user.stream), words.site(user.site));
            format!("{stream} may still be {} it, for {site}", user.task.verb.ing())
        });
        words.row(object, status).with([format!("{size} of {}", object.kind.noun())]).with(user)
    })
}
