//! The tasks of a hand-built graph that decide, as it runs, which of its tasks come next.

use std::cmp::Ordering;

use super::{Action, Role};
use crate::device::streams::Queued;
use crate::prelude::*;

#[derive(Clone)]
pub(crate) enum Branch {
    /// Starts this lane, unless it has work.
    Activate(RawStream),
    /// If the numbers at two addresses compare so, starts `lane` and ends its own.
    Switch {
        addresses: [usize; 2],
        is_wide: bool,
        outcomes: Vec<Ordering>,
        lane: RawStream,
    },
    Label(usize),
    /// Goes on at the label that the number at `address` picks, or at the last.
    Jump {
        address: usize,
        labels: Vec<usize>,
    },
}

fn fault(reason: String) -> Failure {
    Failure::new(AclCode::RT_MODEL_EXECUTE, format!("a branch failed: {reason}"))
}

impl State {
    pub fn add_branch(&mut self, stream: RawStream, branch: Branch) -> Outcome {
        self.keep_step(stream, Action::Run(Task::Branch(Box::new(branch))))
    }

    fn number_at(&self, lane: RawStream, address: usize, is_wide: bool) -> Outcome<i64> {
        let number =
            self.kernel_memory(lane, address, if is_wide { 8 } else { 4 }).map_err(fault)?;
        // SAFETY: the lock keeps those bytes valid.
        Ok(unsafe {
            if is_wide {
                number.cast::<i64>().read_unaligned()
            } else {
                number.cast::<i32>().read_unaligned().into()
            }
        })
    }

    /// `own` is the lane whose running task the branch is.
    pub(in crate::device) fn branch(&mut self, own: RawStream, branch: Branch) -> Outcome {
        let Role::Lane(graph) = self.stream(own)?.role else { return Ok(()) };
        let (lane, first) = match branch {
            Branch::Label(_) => return Ok(()),
            Branch::Activate(lane) => return self.start_lane(graph, own, lane, 0),
            Branch::Switch { addresses: [left, right], is_wide, outcomes, lane } => {
                let order =
                    self.number_at(own, left, is_wide)?.cmp(&self.number_at(own, right, is_wide)?);
                if !outcomes.contains(&order) {
                    return Ok(());
                }
                (lane, 0)
            }
            Branch::Jump { address, labels } => {
                let index = self.number_at(own, address, false)? as u32 as usize;
                let (label, steps) =
                    (labels.get(index).or(labels.last()), &self.graph(graph)?.steps);
                let first = steps.iter().position(|step| {
                    matches!(&step.action, Action::Run(Task::Branch(it)) if matches!(&**it, Branch::Label(it) if Some(it) == label))
                });
                let first =
                    first.ok_or_else(|| fault("its label is not set in this graph".into()))?;
                (steps[first].lane, first)
            }
        };
        let skipped = std::mem::take(&mut self.get_mut(own)?.queue);
        self.discarded.extend(skipped.into_iter().map(|queued| queued.task));
        self.scheduler.mark_idle(own);
        self.start_lane(graph, own, lane, first)
    }

    /// Queues the lane's tasks from the graph's step `first` on.
    fn start_lane(
        &mut self,
        graph: RawGraph,
        own: RawStream,
        lane: RawStream,
        first: usize,
    ) -> Outcome {
        let own = self.stream(own)?;
        let is_idle = self.streams.get(&lane).is_some_and(|it| it.queue.is_empty());
        let Some(running) = own.running.as_ref().filter(|_| is_idle) else { return Ok(()) };
        let (Mark { context, stream, serial, .. }, queued_at) = (running.mark.clone(), own.clock);
        let steps = self.graph(graph)?.steps[first..].iter().filter(|step| step.lane == lane);
        let tasks = steps.filter_map(|step| {
            if let Action::Run(task) = &step.action { Some(task.clone()) } else { None }
        });
        for mut task in Vec::from_iter(tasks) {
            self.inject_task_fault(&mut task);
            self.get_mut(lane)?.queue.push_back(Queued {
                task,
                mark: Mark::new(context, stream, serial),
                queued_at,
            });
            self.scheduler.mark_busy(lane);
        }
        Ok(())
    }
}
