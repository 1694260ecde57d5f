//! Timelines in Chrome's trace format, which Perfetto opens.
//!
//! Each run is a process and each lane a track. Nothing was timed, so call N stands at millisecond N.

use std::collections::HashMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Call, Edge, EdgeKind, LaneKind, Mark, SpanKind, Timeline};

/// Microseconds from one call to the next.
const SLOT: u64 = 1000;
const CALL_INSET: u64 = 100;

pub struct Trace<W> {
    out: W,
    events: u64,
    /// This counts over all timelines so far, so that their numbers do not collide.
    runs: usize,
    lanes: usize,
    flows: usize,
}

/// Where an end of an edge is drawn.
struct End {
    lane: usize,
    time: u64,
}

fn start_of(call: usize) -> u64 {
    call as u64 * SLOT
}

impl<W: Write> Trace<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        write!(out, r#"{{"displayTimeUnit":"ms","traceEvents":["#)?;
        Ok(Self { out, events: 0, runs: 0, lanes: 0, flows: 0 })
    }

    /// Adds the timeline of the input called `file`.
    pub fn add(&mut self, file: &str, timeline: &Timeline) -> io::Result<()> {
        self.name_tracks(file, timeline)?;
        for span in &timeline.spans {
            let name = match span.kind {
                SpanKind::Capture => "capture",
                SpanKind::Group => "task group",
                SpanKind::Update => "update",
            };
            // Slices on a track must nest, and a group may outlast its capture, so spans stand apart.
            let (start, end) = (start_of(span.from), start_of(span.to + 1));
            let name = format!("{name} on {}", timeline.lanes[span.lane].name);
            self.flows += 1;
            for (phase, time) in [("b", start), ("e", end)] {
                let event =
                    json!({"ph": phase, "cat": "span", "id": self.flows, "name": name, "ts": time});
                self.on_lane(timeline, span.lane, event)?;
            }
        }
        let mut marks: HashMap<usize, Vec<&Mark>> = HashMap::new();
        timeline.marks.iter().for_each(|mark| marks.entry(mark.call).or_default().push(mark));
        for (number, call) in timeline.calls.iter().enumerate() {
            let marks = marks.get(&number).map_or(&[][..], Vec::as_slice);
            self.call(timeline, file, (number, call), marks)?;
        }
        timeline.edges.iter().try_for_each(|edge| self.edge(timeline, edge))?;
        self.runs += timeline.runs.len();
        self.lanes += timeline.lanes.len();
        Ok(())
    }

    pub fn end(mut self) -> io::Result<()> {
        writeln!(self.out, "\n]}}")?;
        self.out.flush()
    }

    fn name_tracks(&mut self, file: &str, timeline: &Timeline) -> io::Result<()> {
        for (run, pid) in timeline.runs.iter().zip(self.runs + 1..) {
            let name = match &run.name {
                Some(function) if timeline.runs.len() > 1 => format!("{file}: {function}"),
                _ => file.to_owned(),
            };
            self.event(
                &json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}),
            )?;
        }
        timeline.lanes.iter().enumerate().try_for_each(|(number, lane)| {
            let name = match lane.kind {
                LaneKind::Stream if !lane.name.contains("stream") => {
                    format!("stream {}", lane.name)
                }
                LaneKind::Stream | LaneKind::Thread => lane.name.clone(),
            };
            let event = json!({"ph": "M", "name": "thread_name", "args": {"name": name}});
            self.on_lane(timeline, number, event)
        })
    }

    fn call(
        &mut self,
        timeline: &Timeline,
        file: &str,
        (number, call): (usize, &Call),
        marks: &[&Mark],
    ) -> io::Result<()> {
        let slice = |name: &str, category: &str, last: usize, args: &Value| {
            let start = start_of(number) + CALL_INSET;
            let duration = start_of(last + 1) - CALL_INSET - start;
            json!({"ph": "X", "name": name, "cat": category, "ts": start, "dur": duration, "args": args})
        };
        let mut args = json!({"file": call.file.as_deref().unwrap_or(file), "line": call.line});
        call.code.into_iter().for_each(|code| args["code"] = code.into());
        // A call that was released only by its own thread's next call must not overlap that one.
        let returned = call.returned.filter(|&last| timeline.calls[last].lane != call.lane);
        let event = slice(&call.name, "call", returned.unwrap_or(number), &args);
        self.on_lane(timeline, call.lane, event)?;
        if let Some(task) = &call.task {
            args["uses"] = task.uses.clone().into();
            let category = if task.captured { "captured" } else { "task" };
            self.on_lane(timeline, task.lane, slice(&task.label, category, number, &args))?;
        }
        marks.iter().try_for_each(|Mark { rule, severity, message, .. }| {
            let instant = json!({
                "ph": "i", "s": "t", "cat": "finding", "name": format!("{severity}[{rule}]"),
                "ts": start_of(number) + SLOT / 2, "args": {"message": message},
            });
            self.on_lane(timeline, call.lane, instant)
        })
    }

    fn edge(&mut self, timeline: &Timeline, edge: &Edge) -> io::Result<()> {
        let task_lane = |call: usize| {
            let call = &timeline.calls[call];
            call.task.as_ref().map_or(call.lane, |task| task.lane)
        };
        let (name, lane) = match edge.kind {
            EdgeKind::Event => ("event", task_lane(edge.to)),
            EdgeKind::Race => ("race", task_lane(edge.to)),
            EdgeKind::Sync => ("host wait", timeline.calls[edge.to].lane),
            EdgeKind::Callback => ("callback", timeline.calls[edge.to].lane),
        };
        let mut ends = [(task_lane(edge.from), edge.from), (lane, edge.to)]
            .map(|(lane, call)| End { lane, time: start_of(call) + SLOT / 2 });
        // A flow cannot run backwards. A race has no direction, and a wait that came before its
        // record gets a mark where it is released.
        if edge.from > edge.to && edge.kind == EdgeKind::Race {
            ends.reverse();
        } else if edge.from > edge.to {
            let time = start_of(edge.at + 1) - CALL_INSET / 2;
            let released = json!({"ph": "X", "name": "released", "cat": "task", "ts": time, "dur": CALL_INSET / 2});
            self.on_lane(timeline, lane, released)?;
            ends[1].time = time + 1;
        }
        self.flows += 1;
        ["s", "f"].into_iter().zip(ends).try_for_each(|(phase, End { lane, time })| {
            let flow = json!({"ph": phase, "bp": "e", "id": self.flows, "name": name, "cat": name, "ts": time});
            self.on_lane(timeline, lane, flow)
        })
    }

    fn on_lane(&mut self, timeline: &Timeline, lane: usize, mut event: Value) -> io::Result<()> {
        /// Perfetto takes a track whose number is that of a process for its main thread.
        const FIRST_TRACK: usize = 1_000_000;
        event["pid"] = (self.runs + timeline.lanes[lane].run + 1).into();
        event["tid"] = (FIRST_TRACK + self.lanes + lane).into();
        self.event(&event)
    }

    fn event(&mut self, event: &Value) -> io::Result<()> {
        self.out.write_all(if self.events == 0 { b"\n" } else { b",\n" })?;
        self.events += 1;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }
}
