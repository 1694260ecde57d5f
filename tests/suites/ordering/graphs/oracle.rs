//! What a program with graphs must draw, found by expanding each replay to its tasks.

use std::collections::BTreeSet;
use std::rc::Rc;

use aclguard_core::Rule;

use super::expansion::{Expansion, HOST, Slot, Task, side_lane};
use super::program::GraphStep::{self, *};
use super::program::INBOUND;
use crate::ordering::oracle::accesses;
use crate::ordering::program::{Bytes, STREAMS, Step};

#[derive(Clone, Default)]
pub struct Graph {
    origin: usize,
    tasks: Vec<Task>,
    /// Its tasks alone, with no edge from or to the outside.
    shape: Expansion,
    /// The last node of its latest replay.
    replayed: Option<usize>,
}

/// Two conflicting nodes with no path either way.
#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub earlier: usize,
    pub later: usize,
    pub buffer: usize,
}

#[derive(Clone, Default)]
pub struct Oracle {
    pub run: Expansion,
    pub graphs: Vec<Rc<Graph>>,
    pub group_sizes: Vec<usize>,
    /// What frees draw, and the launches after them.
    pub lifetime_faults: BTreeSet<(usize, &'static str)>,
    pub freed: Option<(usize, usize)>,
    /// The launches of a graph with external events that are not ordered after its previous
    /// replay, and may hang it.
    pub rival_launches: Vec<usize>,
    calls: usize,
    is_capturing: bool,
    /// The slot of the next kernel, inside a group or an update.
    slot: Option<Slot>,
    faults: std::cell::OnceCell<usize>,
}

fn uses(task: Task) -> Vec<(Bytes, bool)> {
    if let Plain(step) = task.step { accesses(step) } else { Vec::new() }
}

fn touches(task: Task, buffer: usize) -> bool {
    uses(task).iter().any(|(bytes, _)| bytes.buffer == buffer)
}

fn lane_of(step: GraphStep) -> usize {
    match step {
        Plain(Step::Fill { stream, .. } | Step::Copy { stream, .. }) => stream.unwrap_or(HOST),
        Plain(
            Step::Kernel { stream, .. } | Step::Record { stream, .. } | Step::Wait { stream, .. },
        )
        | RecordExternal { stream, .. }
        | WaitExternal { stream, .. }
        | RecordLatch { stream, .. }
        | WaitLatch { stream, .. }
        | ResetLatch { stream, .. } => stream,
        _ => HOST,
    }
}

fn external_event(step: GraphStep) -> Option<usize> {
    if let RecordExternal { event, .. } | WaitExternal { event, .. } = step {
        Some(event)
    } else {
        None
    }
}

fn races_in(run: &Expansion) -> Vec<Race> {
    let work: Vec<_> =
        (0..run.nodes.len()).filter_map(|it| Some((it, uses(run.work(it)?)))).collect();
    let overlap = |a: Bytes, b: Bytes| {
        a.buffer == b.buffer && a.start < b.start + b.count && b.start < a.start + a.count
    };
    let mut races = Vec::new();
    for (index, &(later, ref new)) in work.iter().enumerate() {
        for &(earlier, ref old) in work[..index].iter().filter(|it| !run.are_ordered(it.0, later)) {
            for &(a, writes) in new {
                if old.iter().any(|&(b, also)| (writes || also) && overlap(a, b)) {
                    races.push(Race { earlier, later, buffer: a.buffer });
                }
            }
        }
    }
    races
}

impl Graph {
    pub fn has_external_events(&self) -> bool {
        self.tasks.iter().any(|task| !matches!(task.step, Plain(_)))
    }

    pub fn is_forked(&self) -> bool {
        self.tasks.iter().any(|task| lane_of(task.step) != self.origin)
    }

    /// For each race, the call that captured its later task, and the waits for the outside that
    /// each of the two stands behind.
    pub fn races(&self) -> Vec<(usize, [Vec<usize>; 2])> {
        let waits = |node: usize| {
            let is_wait =
                |&it: &usize| matches!(self.tasks[it].step, WaitExternal { .. } | WaitLatch { .. });
            (0..node).filter(is_wait).filter(|&it| self.shape.nodes[node].before.has(it)).collect()
        };
        let races = races_in(&self.shape).into_iter();
        races
            .map(|race| (self.tasks[race.later].written, [race.earlier, race.later].map(waits)))
            .collect()
    }

    fn capture(&mut self, task: Task) -> Option<()> {
        let (lane, event) = (lane_of(task.step), external_event(task.step));
        if event.is_some() && self.tasks.iter().any(|it| external_event(it.step) == event) {
            return None;
        }
        self.tasks.push(task);
        let step = if let Plain(_) = task.step { task.step } else { BeginGroup(lane) };
        self.shape.add(lane, Task { step, slot: None, ..task }, task.written)
    }
}

impl Oracle {
    /// The program with more steps, unless one of them would hang or be refused.
    pub fn after(&self, steps: &[GraphStep]) -> Option<Self> {
        let mut next = Self { faults: Default::default(), ..self.clone() };
        steps.iter().try_for_each(|&step| next.add(step)).map(|()| next)
    }

    fn add(&mut self, step: GraphStep) -> Option<()> {
        let call = self.calls;
        let task = Task { step, written: call, slot: self.slot };
        self.calls += 1;
        self.slot = self.slot.map(|slot| Slot { kernel: slot.kernel + 1, ..slot });
        match step {
            BeginCapture(origin) => {
                self.graphs.push(Rc::new(Graph { origin, ..Graph::default() }));
                self.is_capturing = true;
            }
            EndCapture(_) => self.is_capturing = false,
            BeginGroup(_) => self.slot = Some(Slot { group: self.group_sizes.len(), kernel: 0 }),
            EndGroup(_) => self.group_sizes.push(self.slot.take().and(task.slot)?.kernel),
            BeginUpdate { group, .. } => self.slot = Some(Slot { group, kernel: 0 }),
            EndUpdate(_) => self.slot = None,
            Launch { stream, graph } => self.launch(graph, stream, call)?,
            Free(buffer) => self.free(buffer, call)?,
            _ if self.freed.is_some_and(|(buffer, _)| touches(task, buffer)) => return None,
            _ if self.is_capturing => Rc::make_mut(self.graphs.last_mut()?).capture(task)?,
            Plain(Step::Record { event: INBOUND, .. }) if !self.is_external(INBOUND) => {
                return None;
            }
            _ => self.run.add(lane_of(step), task, call)?,
        }
        Some(())
    }

    fn is_external(&self, event: usize) -> bool {
        self.graphs
            .iter()
            .flat_map(|graph| &graph.tasks)
            .any(|it| external_event(it.step) == Some(event))
    }

    fn launch(&mut self, number: usize, stream: usize, call: usize) -> Option<()> {
        let graph = self.graphs[number].clone();
        if graph.has_external_events() {
            let seen = self.run.up_to(self.run.last[stream]) | self.run.up_to(self.run.last[HOST]);
            self.rival_launches
                .extend(graph.replayed.filter(|&last| !seen.has(last)).map(|_| call));
        } else {
            // Only a graph with external events is followed on side streams that its replays share.
            (0..STREAMS).for_each(|side| self.run.last[side_lane(number, side)] = None);
        }
        for &task in &graph.tasks {
            let own = lane_of(task.step);
            self.run.add(
                if own == graph.origin { stream } else { side_lane(number, own) },
                task,
                call,
            )?;
        }
        Rc::make_mut(&mut self.graphs[number]).replayed = self.run.last[stream];
        if self.freed.is_some_and(|(buffer, _)| self.needs(&graph, buffer)) {
            self.lifetime_faults.insert((call, Rule::GraphResourceFreed.name()));
        }
        Some(())
    }

    /// Whether the graph's next replay would use the buffer.
    fn needs(&self, graph: &Graph, buffer: usize) -> bool {
        graph.tasks.iter().any(|task| {
            let update =
                self.run.nodes.iter().rfind(|it| it.is_update() && it.task.slot == task.slot);
            touches(update.map_or(*task, |update| update.task), buffer)
        })
    }

    fn free(&mut self, buffer: usize, call: usize) -> Option<()> {
        self.freed.replace((buffer, call)).is_none().then_some(())?;
        let complete = self.run.up_to(self.run.last[HOST]);
        let mut in_flight = (0..self.run.nodes.len()).filter(|&node| !complete.has(node));
        if in_flight.any(|node| self.run.work(node).is_some_and(|task| touches(task, buffer))) {
            self.lifetime_faults.insert((call, Rule::FreeInFlight.name()));
        }
        if self.graphs.iter().any(|graph| self.needs(graph, buffer)) {
            self.lifetime_faults.insert((call, Rule::GraphResourceFreedEarly.name()));
        }
        Some(())
    }

    pub fn races(&self) -> Vec<Race> {
        races_in(&self.run)
    }

    /// The pairs of an update and another use of its group that have no order, the earlier call first.
    pub fn update_races(&self) -> Vec<(usize, usize)> {
        let nodes = &self.run.nodes;
        let grouped: Vec<_> =
            (0..nodes.len()).filter_map(|it| Some((it, nodes[it].task.slot?.group))).collect();
        let pairs = grouped.iter().flat_map(|&(later, group)| {
            grouped
                .iter()
                .filter(move |it| it.0 < later && it.1 == group)
                .map(move |it| (it.0, later))
        });
        pairs
            .filter(|&(a, b)| {
                (nodes[a].is_update() || nodes[b].is_update()) && !self.run.are_ordered(a, b)
            })
            .collect()
    }

    /// How much is wrong, but for what a record that is still to come may put right, and for frees.
    pub fn faults(&self) -> usize {
        *self.faults.get_or_init(|| {
            let captured: usize =
                self.graphs.iter().map(|graph| races_in(&graph.shape).len()).sum();
            let is_sure =
                |&&(a, b): &&(usize, usize)| !self.run.is_waiting(a) || self.run.is_waiting(b);
            let updates = self.update_races().iter().filter(is_sure).count();
            captured + updates + self.races().len() + self.run.lost_signals.len()
        })
    }

    /// The tasks of all replays and streams as direct tasks of one stream, in an order that they may run in.
    pub fn flattened(&self) -> Vec<Step> {
        let mut order: Vec<_> = (0..self.run.nodes.len()).collect();
        order.sort_by_key(|&node| self.run.nodes[node].before.len());
        let direct = |node| match self.run.work(node)?.step {
            Plain(Step::Fill { stream, to, value }) => {
                Some(Step::Fill { stream: stream.and(Some(0)), to, value })
            }
            Plain(Step::Copy { stream, from, to }) => {
                Some(Step::Copy { stream: stream.and(Some(0)), from, to })
            }
            Plain(Step::Kernel { from, to, .. }) => Some(Step::Kernel { stream: 0, from, to }),
            _ => None,
        };
        order.into_iter().filter_map(direct).flat_map(|step| [step, Step::SyncStream(0)]).collect()
    }
}
