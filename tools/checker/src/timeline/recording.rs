//! Follows one program, and turns the validator's journal into calls, tasks and edges.

use std::collections::{HashMap, VecDeque};
use std::fmt;

use aclguard_core::internal::{
    self, Entry, GraphCall, Handle, ModelCall, Names, Object, ObjectKind, ScopeKind, Validator,
};
use aclguard_core::{Finding, Site};

use super::state::{self, Section};
use super::{
    Call, Edge, EdgeKind, Lane, LaneKind, Mark, Recorder, Run, Span, SpanKind, Task, TaskKind,
    Timeline,
};
use crate::Diagnostic;
use crate::player::Returned;
use crate::sources::{Sources, Trust, token_of};

const MOST_USES: usize = 6;

/// A call that has just been played.
pub struct Played<'a> {
    pub token: usize,
    pub thread: u64,
    pub call: &'a internal::Call<'a>,
    pub returned: &'a Returned,
}

pub struct Recording {
    recorder: Recorder,
    /// The current run, which starts at the first call that the program really makes.
    run: Option<usize>,
    run_name: Option<String>,
    /// The latest call with each token.
    calls: HashMap<usize, usize>,
    threads: HashMap<u64, usize>,
    /// Each stream's lane, by the token of the stream's creation and its kind.
    streams: HashMap<(usize, u8), usize>,
    /// The names of events, notifies and graphs, by their handles.
    names: HashMap<u64, String>,
    /// For each of the validator's lanes, the tick and the call of each task that is not over.
    pending: HashMap<u32, VecDeque<(u64, usize)>>,
    open_spans: HashMap<(usize, SpanKind), usize>,
    /// All that was alive after the last call whose state was described.
    state: Vec<Section>,
}

impl Recording {
    pub fn start(recorder: &Recorder, validator: &mut Validator<'_>) -> Self {
        validator.take_journal();
        let (calls, threads, streams, names, pending, open_spans, state) = Default::default();
        let (run_name, recorder) = (recorder.lock().next_run.take(), recorder.clone());
        Self {
            recorder,
            run: None,
            run_name,
            calls,
            threads,
            streams,
            names,
            pending,
            open_spans,
            state,
        }
    }

    pub fn add_call(&mut self, played: &Played, validator: &mut Validator<'_>, sources: &Sources) {
        let (journal, recorder) = (validator.take_journal(), self.recorder.clone());
        let timeline = &mut *recorder.lock();
        let Some(source) = sources.get(Site::Token(played.token)) else { return };
        self.note_name(played, sources);
        if source.trust == Trust::Assumed {
            return;
        }
        if timeline.calls.len() == recorder.most_calls {
            timeline.omitted += 1;
            self.calls.remove(&played.token);
            return;
        }
        let number = timeline.calls.len();
        let run = *self.run.get_or_insert_with(|| {
            timeline.runs.push(Run { name: self.run_name.take(), first: number });
            timeline.runs.len() - 1
        });
        let lane = *self.threads.entry(played.thread).or_insert_with(|| {
            let name = format!("thread {}", played.thread);
            timeline.lanes.push(Lane { name, kind: LaneKind::Thread, run });
            timeline.lanes.len() - 1
        });
        let place = &source.place;
        timeline.calls.push(Call {
            name: place.text.get(place.span.clone()).unwrap_or_default().to_owned(),
            file: place.file.clone(),
            line: place.line,
            from: place.text.get(..place.span.start).map_or(0, |it| it.encode_utf16().count()),
            lane,
            task: None,
            code: if let Returned::Failed(code) = played.returned {
                code.map(|it| it.0)
            } else {
                None
            },
            returned: None,
            hangs: false,
        });
        self.calls.insert(played.token, number);

        let names = sources.seen_from_input();
        self.add_task(timeline, played, &journal, &names);
        journal.iter().for_each(|&entry| self.follow(timeline, entry, &names));
        if matches!(played.call, internal::Call::Graph(_)) || !self.open_spans.is_empty() {
            self.follow_scopes(timeline, validator, &names);
        }
        let is_wanted = recorder.states.contains(&number);
        if is_wanted || number + 1 == recorder.states.start {
            let all = validator.describe_state(&sources.each_alone(), usize::MAX).into_iter();
            let all = all.map(|it| Section::new(it, |site| self.call_at(site))).collect();
            let before = std::mem::replace(&mut self.state, all);
            if is_wanted {
                timeline.states.push(state::shown(&before, &self.state));
            }
        }
    }

    /// A call that was added earlier has returned.
    pub fn add_return(
        &mut self,
        played: &Played,
        validator: &mut Validator<'_>,
        sources: &Sources,
    ) {
        let (journal, recorder) = (validator.take_journal(), self.recorder.clone());
        let timeline = &mut *recorder.lock();
        self.note_name(played, sources);
        let Some(number) = self.calls.get(&played.token).copied() else { return };
        if let Returned::Failed(code) = played.returned {
            timeline.calls[number].code = code.map(|it| it.0);
        }
        let names = sources.seen_from_input();
        self.add_task(timeline, played, &journal, &names);
        journal.iter().for_each(|&entry| self.follow(timeline, entry, &names));
        self.follow_scopes(timeline, validator, &names);
    }

    fn note_name(&mut self, played: &Played, sources: &Sources) {
        let name = sources.get(Site::Token(played.token)).and_then(|source| source.name.as_ref());
        if let (&Returned::New(handle), Some(name)) = (played.returned, name)
            && is_named_by_tasks(played.call)
        {
            self.names.insert(handle, name.clone());
        }
    }

    /// `others` are the calls of other ranks, for which a `Finding` has no room.
    pub fn add_finding(
        &self,
        finding: &Finding,
        others: impl IntoIterator<Item = Site>,
        describe: impl Fn() -> Diagnostic,
    ) {
        let timeline = &mut *self.recorder.lock();
        let Some(call) = self.call_at(finding.site()) else { return };
        let diagnostic = describe();
        timeline.calls[call].hangs |= diagnostic.note.is_some_and(|it| it.contains("hangs here"));
        timeline.marks.push(Mark {
            call,
            rule: diagnostic.rule.name(),
            severity: diagnostic.severity.to_string(),
            message: diagnostic.message,
            related: finding
                .related()
                .chain(others)
                .filter_map(|site| self.call_at(site))
                .collect(),
        });
        if let Some([Some(from), Some(to)]) = finding.race().map(|it| it.map(|it| self.call_at(it)))
            && timeline.calls[from].task.is_some()
        {
            add_edge(timeline, EdgeKind::Race, Some(from), Some(to));
        }
    }

    fn call_at(&self, site: Site) -> Option<usize> {
        self.calls.get(&token_of(site)).copied()
    }

    fn stream_lane(&mut self, timeline: &mut Timeline, stream: Object, names: &dyn Names) -> usize {
        let key = (token_of(stream.created), stream.kind as u8);
        *self.streams.entry(key).or_insert_with(|| {
            let name = fmt::from_fn(|f| names.object(stream, f)).to_string();
            let name = name.strip_prefix("the ").unwrap_or(&name).trim_matches('`').to_owned();
            timeline.lanes.push(Lane { name, kind: LaneKind::Stream, run: self.run.unwrap_or(0) });
            timeline.lanes.len() - 1
        })
    }

    /// A call gets at most one task: a replay is shown whole, on the stream of its launch.
    fn add_task(
        &mut self,
        timeline: &mut Timeline,
        played: &Played,
        journal: &[Entry],
        names: &dyn Names,
    ) {
        let own = Site::Token(played.token);
        let Some(number) = self.call_at(own) else { return };
        let last = journal.iter().rev().find_map(|entry| match *entry {
            Entry::Task { site, stream, lane, tick } if site == own => Some((stream, lane, tick)),
            _ => None,
        });
        let Some((stream, queue, tick)) = last else { return };
        let Some((kind, label)) = self.describe(played.call, &timeline.calls[number].name) else {
            return;
        };
        let uses = journal.iter().filter_map(|entry| match *entry {
            Entry::Use { site, object, start, end, write } if site == own && is_memory(object) => {
                let verb = if write { "writes" } else { "reads" };
                let object = fmt::from_fn(|f| names.object(object, f));
                Some(format!("{verb} bytes {start}..{end} of {object}"))
            }
            _ => None,
        });
        let (uses, lane) =
            (uses.take(MOST_USES).collect(), self.stream_lane(timeline, stream, names));
        timeline.calls[number].task =
            Some(Task { lane, kind, label, uses, captured: false, over: None });
        self.pending.entry(queue).or_default().push_back((tick, number));
    }

    /// Describes a call's task. Returns `None` for a call that is no task, even if it changes what
    /// is known of a stream.
    fn describe(&self, call: &internal::Call<'_>, name: &str) -> Option<(TaskKind, String)> {
        use internal::Call::*;
        let on = |verb: &str, handle| match handle {
            Handle::Raw(raw) if let Some(name) = self.names.get(&raw) => format!("{verb} {name}"),
            _ => verb.to_owned(),
        };
        Some(match *call {
            Copy(_) | CopyBatch(_) => (TaskKind::Copy, "copy".to_owned()),
            Fill(_) | FillWords(_) => (TaskKind::Copy, "fill".to_owned()),
            Value(_) => (TaskKind::Signal, name.to_owned()),
            Launch { .. } | Operator(_) | Unmodelled(_) | Profiler(_) | Marker(_) | Media(_) => {
                (TaskKind::Compute, name.to_owned())
            }
            Model(ModelCall::Execute(_)) => (TaskKind::Compute, "model run".to_owned()),
            Graph(GraphCall::Launch { graph, .. }) => (TaskKind::Compute, on("replay", graph)),
            RecordEvent { event: it, .. } | RecordNotify { notify: it, .. } => {
                (TaskKind::Signal, on("record", it))
            }
            WaitEvent { event: it, .. } | WaitNotify { notify: it, .. } => {
                (TaskKind::Signal, on("wait", it))
            }
            ResetEvent { event, .. } => (TaskKind::Signal, on("reset", event)),
            LaunchCallback { .. } | LaunchHostFunc { .. } => {
                (TaskKind::Callback, "callback".to_owned())
            }
            _ => return None,
        })
    }

    fn follow(&mut self, timeline: &mut Timeline, entry: Entry, names: &dyn Names) {
        let now = timeline.calls.len() - 1;
        match entry {
            // A default stream that nothing uses would be an empty lane in every program.
            Entry::Opened { stream } if stream.kind == ObjectKind::Stream => {
                self.stream_lane(timeline, stream, names);
            }
            Entry::Opened { .. } | Entry::Task { .. } | Entry::Use { .. } => {}
            Entry::Join { record, wait } => {
                add_edge(timeline, EdgeKind::Event, self.call_at(record), self.call_at(wait));
            }
            Entry::Entered { launch, site } => {
                add_edge(timeline, EdgeKind::Callback, self.call_at(launch), self.call_at(site));
            }
            Entry::Awaited { site, lane, tick } => {
                let Some(wait) = self.call_at(site) else { return };
                timeline.calls[wait].returned = Some(now).filter(|&now| now != wait);
                let mut tasks = self.pending.get(&lane).into_iter().flatten().rev();
                let last = tasks.find(|(queued, _)| *queued <= tick).map(|&(_, call)| call);
                add_edge(timeline, EdgeKind::Sync, last, Some(wait));
            }
            Entry::Over { lane, tick } => {
                let Some(tasks) = self.pending.get_mut(&lane) else { return };
                while let Some((_, call)) = tasks.pop_front_if(|(queued, _)| *queued <= tick) {
                    let task = timeline.calls[call].task.as_mut().filter(|task| !task.captured);
                    task.into_iter().for_each(|task| task.over = Some(now));
                }
            }
        }
    }

    fn follow_scopes(
        &mut self,
        timeline: &mut Timeline,
        validator: &Validator<'_>,
        names: &dyn Names,
    ) {
        let now = timeline.calls.len() - 1;
        let before = std::mem::take(&mut self.open_spans);
        before.values().for_each(|&span| timeline.spans[span].to = now);
        for scope in validator.open_scopes() {
            let lane = self.stream_lane(timeline, scope.stream, names);
            let kind = match scope.kind {
                ScopeKind::Capture => SpanKind::Capture,
                ScopeKind::Group => SpanKind::Group,
                ScopeKind::Update => SpanKind::Update,
            };
            let span = before.get(&(lane, kind)).copied().unwrap_or_else(|| {
                timeline.spans.push(Span { kind, lane, from: now, to: now });
                timeline.spans.len() - 1
            });
            self.open_spans.insert((lane, kind), span);
        }
        if let Some(task) = &mut timeline.calls[now].task {
            task.captured = self.open_spans.contains_key(&(task.lane, SpanKind::Capture));
        }
    }
}

/// Leaves out an edge to a call that is not shown, or between two parts of one replay.
fn add_edge(timeline: &mut Timeline, kind: EdgeKind, from: Option<usize>, to: Option<usize>) {
    let (Some(from), Some(to)) = (from, to) else { return };
    let edge = Edge { kind, from, to, at: timeline.calls.len() - 1 };
    if from != to && timeline.edges.last() != Some(&edge) {
        timeline.edges.push(edge);
    }
}

fn is_named_by_tasks(call: &internal::Call<'_>) -> bool {
    use internal::Call::{CreateEvent, CreateNotify, Graph};
    matches!(call, CreateEvent(_) | CreateNotify { .. } | Graph(_))
}

fn is_memory(object: Object) -> bool {
    use ObjectKind::{DeviceMemory, PageableMemory, PinnedMemory};
    matches!(object.kind, DeviceMemory | PinnedMemory | PageableMemory)
}
