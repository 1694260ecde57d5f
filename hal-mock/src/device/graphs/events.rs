//! Events in a capture: the edges within a graph, and the external ones that leave it.

use super::Action;
use crate::prelude::*;

/// What an event has had to do with graphs.
#[derive(Default)]
pub(in crate::device) struct EventUse {
    /// The step of its latest record in an open capture.
    pub(super) captured: Option<(RawGraph, usize)>,
    /// Whether its first record, and its first wait, were external. Later ones must agree.
    external_records: Option<bool>,
    external_waits: Option<bool>,
    /// An external record or wait has moved it to device memory, where the host cannot follow it.
    in_memory: bool,
}

impl EventUse {
    pub fn note_record(&mut self, external: bool) -> Outcome {
        agree(&mut self.external_records, external, "records")
    }

    pub fn note_wait(&mut self, external: bool) -> Outcome {
        agree(&mut self.external_waits, external, "waits")
    }
}

fn agree(first: &mut Option<bool>, external: bool, uses: &str) -> Outcome {
    let reason = format_args!("an event's {uses} must be all external or all ordinary");
    require(*first.get_or_insert(external) == external, AclCode::RT_PARAM_INVALID, reason)
}

impl State {
    /// Records an event other than an `ACL_EVENT_EXTERNAL` latch on a captured stream.
    pub(in crate::device) fn capture_record(
        &mut self,
        event: RawEvent,
        stream: RawStream,
    ) -> Outcome {
        let (graph, _) = self.membership(stream)?;
        self.check_capturable_event(event)?;
        if self.event(event)?.is_marker() {
            return Ok(());
        }
        let step = self.add_step(stream, Action::Record { awaited: false });
        let step = step.inspect_err(|failure| self.invalidate(graph, failure))?;
        self.capture_mut(graph)?.events.push(event);
        self.get_mut(event)?.usage.captured = Some((graph, step));
        Ok(())
    }

    /// Deals with a wait whose stream or event is captured, and returns `false` for any other.
    pub(in crate::device) fn capture_wait(
        &mut self,
        stream: RawStream,
        handle: RawEvent,
    ) -> Outcome<bool> {
        let event = self.event(handle)?;
        let own_graph = self.capture_of(stream);
        if let Some((graph, record)) = event.usage.captured {
            if stream == self.live_stream(None)? {
                let reason = "a default stream cannot join a capture";
                return fail(AclCode::RT_STREAM_CAPTURE_IMPLICIT, reason);
            }
            return self.add_edge(graph, record, stream).map(|()| true).inspect_err(|failure| {
                own_graph.into_iter().chain([graph]).for_each(|it| self.invalidate(it, failure));
            });
        }
        if own_graph.is_none() || event.is_external_latch() {
            return Ok(false);
        }
        self.check_capturable_event(handle)?;
        let reason = "a captured stream cannot wait for a record outside its capture";
        require(event.latest_record.is_none(), AclCode::RT_CAPTURE_DEPENDENCY, reason)?;
        Ok(true)
    }

    pub fn record_external(&mut self, event: RawEvent, stream: RawStream) -> Outcome {
        self.check_external_kind(event)?;
        self.get_mut(event)?.usage.note_record(true)?;
        self.add_external(stream, event, Action::RecordExternal(event))
    }

    pub fn wait_external(&mut self, stream: RawStream, event: RawEvent) -> Outcome {
        self.check_external_kind(event)?;
        self.get_mut(event)?.usage.note_wait(true)?;
        self.add_external(stream, event, Action::WaitExternal(event))
    }

    /// Checks that the host can wait for the event, or ask about it.
    pub fn check_host_can_follow(&self, handle: RawEvent) -> Outcome {
        let event = self.event(handle)?;
        let reason = "only streams can wait for an ACL_EVENT_EXTERNAL event";
        require(!event.is_external_latch(), AclCode::RT_FEATURE_NOT_SUPPORT, reason)?;
        if let Some((graph, _)) = event.usage.captured {
            let reason = format!("the event is recorded in the capture of graph {:#x}", graph.0);
            return fail(AclCode::RT_EVENT_CAPTURED, reason);
        }
        if event.usage.in_memory && event.latest_record.is_some() {
            let reason = "only streams can wait for an event with an external record or wait";
            return fail(AclCode::RT_INTERNAL_ERROR, reason);
        }
        Ok(())
    }

    pub(in crate::device) fn check_capturable_event(&self, event: RawEvent) -> Outcome {
        if !matches!(self.event(event)?.kind, EventKind::Ex(_)) {
            let reason = "a captured stream takes only Ex events and ACL_EVENT_EXTERNAL latches";
            return fail(AclCode::RT_FEATURE_NOT_SUPPORT, reason);
        }
        Ok(())
    }

    fn add_edge(&mut self, graph: RawGraph, record: usize, stream: RawStream) -> Outcome {
        match self.capture_of(stream) {
            None => self.join(stream, graph)?,
            Some(other) if other == graph => {}
            Some(other) => {
                let reason = format!("a wait would merge graphs {:#x} and {:#x}", other.0, graph.0);
                return fail(AclCode::STREAM_CAPTURE_CONFLICT, reason);
            }
        }
        self.add_step(stream, Action::Wait(record))?;
        if let Some(step) = self.get_mut(graph)?.steps.get_mut(record) {
            step.action = Action::Record { awaited: true };
        }
        Ok(())
    }

    fn check_external_kind(&self, event: RawEvent) -> Outcome {
        if self.event(event)?.kind != EventKind::Ex(EventFlags::SYNC) {
            let reason = "an external record or wait needs an Ex event with only ACL_EVENT_SYNC";
            return fail(AclCode::RT_FEATURE_NOT_SUPPORT, reason);
        }
        Ok(())
    }

    fn add_external(&mut self, stream: RawStream, handle: RawEvent, action: Action) -> Outcome {
        let (graph, _) = self.membership(self.launch_stream(Some(stream))?)?;
        let repeated = self.graph(graph)?.steps.iter().any(|step| match step.action {
            Action::RecordExternal(other) | Action::WaitExternal(other) => other == handle,
            Action::Run(_) | Action::Record { .. } | Action::Wait(_) => false,
        });
        let reason = "the graph has an external record or wait of this event already";
        require(!repeated, AclCode::RT_PARAM_INVALID, reason)?;
        let event = self.get_mut(handle)?;
        if !event.usage.in_memory && event.latest_record.is_some() {
            let reason = "an event's first external use must come before its first record";
            return fail(AclCode::RT_PARAM_INVALID, reason);
        }
        event.usage.in_memory = true;
        self.add_step(stream, action).map(drop)
    }
}
