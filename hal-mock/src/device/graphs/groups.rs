//! Task groups, and the updates that replace their kernels.

use std::mem;

use super::Action;
use crate::device::unknown_handle;
use crate::kernel::Kernel;
use crate::prelude::*;

/// A replay looks each kernel up when it reaches it, which is how an update gets to a launched one.
#[derive(Default)]
pub(crate) struct Group {
    pub(super) kernels: Vec<Task>,
}

/// What a stream has to do with groups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::device) enum Grouping {
    None,
    Recording,
    Updating { group: RawTaskGroup, replaced: usize },
}

/// The calls.
impl State {
    pub fn begin_group(&mut self, stream: RawStream) -> Outcome {
        let graph = self.own_captured_stream(stream)?;
        self.check_not_grouping(stream)?;
        self.check_no_open_group(graph, stream)?;
        let group = self.create(Group::default())?;
        self.get_mut(graph)?.groups.push(group);
        self.capture_mut(graph)?.open_group = Some((stream, group));
        self.get_mut(stream)?.grouping = Grouping::Recording;
        Ok(())
    }

    pub fn end_group(&mut self, stream: RawStream) -> Outcome<RawTaskGroup> {
        let graph = self.own_captured_stream(stream)?;
        if self.stream(stream)?.grouping != Grouping::Recording {
            let reason = format!("no task group is open on stream {:#x}", stream.0);
            return fail(AclCode::STREAM_TASK_GROUP_STATUS, reason);
        }
        let capture = self.capture_mut(graph)?;
        let Some((_, group)) = capture.open_group.take_if(|(open, _)| *open == stream) else {
            // The vendor's runtime never lets such a stream out of its group either.
            return fail(AclCode::RT_INTERNAL_ERROR, "the group's capture ended while it was open");
        };
        let verdict = match (&capture.group_failure, &capture.invalidated) {
            (Some(failure), _) => Err(failure.clone()),
            (None, Some(cause)) => fail(AclCode::RT_STREAM_CAPTURE_INVALIDATED, cause),
            (None, None) => Ok(group),
        };
        self.get_mut(stream)?.grouping = Grouping::None;
        verdict
    }

    pub fn begin_update(&mut self, stream: RawStream, group: RawTaskGroup) -> Outcome {
        self.check_not_captured(stream)?;
        self.check_not_grouping(self.own_stream(Some(stream))?)?;
        self.group(group)?;
        let rival = self.streams.iter().find(|(_, other)| {
            matches!(other.grouping, Grouping::Updating { group: theirs, .. } if theirs == group)
        });
        if let Some((rival, _)) = rival {
            let reason = format!("stream {:#x} is updating the group", rival.0);
            return fail(AclCode::STREAM_TASK_GROUP_STATUS, reason);
        }
        self.get_mut(stream)?.grouping = Grouping::Updating { group, replaced: 0 };
        Ok(())
    }

    pub fn end_update(&mut self, stream: RawStream) -> Outcome {
        self.check_not_captured(stream)?;
        let grouping = &mut self.get_mut(self.own_stream(Some(stream))?)?.grouping;
        let Grouping::Updating { group, replaced } = *grouping else {
            let reason = format!("no update is open on stream {:#x}", stream.0);
            return fail(AclCode::STREAM_TASK_GROUP_STATUS, reason);
        };
        *grouping = Grouping::None;
        let size = self.group(group)?.kernels.len();
        let reason = format_args!("the update replaced {replaced} of the group's {size} kernels");
        require(replaced >= size, AclCode::RT_INTERNAL_ERROR, reason)
    }
}

/// Where a stream's tasks go.
impl State {
    /// Hands `task` to the stream's update or capture. It comes back if the stream has neither.
    pub(in crate::device) fn divert(
        &mut self,
        stream: RawStream,
        task: Task,
    ) -> Outcome<Option<Task>> {
        if let super::Role::Bound { .. } = self.stream(stream)?.role {
            return self.keep_step(stream, Action::Run(task)).map(|()| None);
        }
        match (self.stream(stream)?.grouping, self.capture_of(stream), task) {
            (Grouping::Updating { group, replaced }, _, Task::Kernel(kernel)) => {
                self.queue_update(stream, group, replaced, kernel)?;
            }
            (Grouping::Recording, Some(graph), task @ Task::Kernel(_))
                if let Some((open, group)) = self.capture_mut(graph)?.open_group
                    && open == stream =>
            {
                let kernels = &mut self.graphs.groups.entry(group).or_default().kernels;
                kernels.push(task);
                let slot = kernels.len() - 1;
                self.push_step(stream, Action::Run(Task::Grouped { group, slot }))?;
            }
            (_, Some(_), task) => _ = self.add_step(stream, Action::Run(task))?,
            (_, None, task) => return self.check_not_updating(stream).map(|()| Some(task)),
        }
        Ok(None)
    }

    pub(super) fn check_not_updating(&self, stream: RawStream) -> Outcome {
        match self.stream(stream)?.grouping {
            Grouping::Updating { .. } => {
                fail(AclCode::RT_TASK_TYPE_NOT_SUPPORT, "an update takes only kernels")
            }
            Grouping::None | Grouping::Recording => Ok(()),
        }
    }

    /// A step that is not one of an open group's kernels spoils the group, and with it the capture.
    pub(super) fn check_no_open_group(&mut self, graph: RawGraph, stream: RawStream) -> Outcome {
        let capture = self.capture_mut(graph)?;
        let failure = match capture.open_group {
            None => return Ok(()),
            Some((open, _)) if open == stream => {
                Failure::new(AclCode::RT_TASK_TYPE_NOT_SUPPORT, "a task group takes only kernels")
            }
            Some((open, _)) => {
                let reason = format!("a task group is open on stream {:#x}", open.0);
                Failure::new(AclCode::STREAM_TASK_GROUP_INTR, reason)
            }
        };
        capture.group_failure = Some(failure.clone());
        self.invalidate(graph, &failure);
        Err(failure)
    }

    fn queue_update(
        &mut self,
        stream: RawStream,
        group: RawTaskGroup,
        slot: usize,
        kernel: Kernel,
    ) -> Outcome {
        let reason = format_args!("the update has replaced all of the group's {slot} kernels");
        require(slot != self.group(group)?.kernels.len(), AclCode::RT_INTERNAL_ERROR, reason)?;
        self.get_mut(stream)?.grouping = Grouping::Updating { group, replaced: slot + 1 };
        self.push_task(stream, Task::Update { group, slot, kernel }).map(drop)
    }

    fn group(&self, group: RawTaskGroup) -> Outcome<&Group> {
        self.graphs.groups.get(&group).ok_or_else(|| unknown_handle("task group", group.0))
    }

    fn own_captured_stream(&self, stream: RawStream) -> Outcome<RawGraph> {
        let (graph, _) = self.membership(stream)?;
        self.own_stream(Some(stream)).map(|_| graph)
    }

    fn check_not_grouping(&self, stream: RawStream) -> Outcome {
        if self.stream(stream)?.grouping != Grouping::None {
            let reason = format!("a task group or update is open on stream {:#x}", stream.0);
            return fail(AclCode::STREAM_TASK_GROUP_STATUS, reason);
        }
        Ok(())
    }
}

/// What the device does with a group.
impl State {
    pub(in crate::device) fn grouped_kernel(&self, group: RawTaskGroup, slot: usize) -> Task {
        let kernel = self.graphs.groups.get(&group).and_then(|group| group.kernels.get(slot));
        kernel.cloned().unwrap_or_else(|| Task::Fault(graph_gone(group)))
    }

    pub(in crate::device) fn run_update(
        &mut self,
        group: RawTaskGroup,
        slot: usize,
        kernel: Kernel,
    ) -> Outcome {
        let mut spare = Task::Kernel(kernel);
        let held = self.graphs.groups.get_mut(&group).and_then(|group| group.kernels.get_mut(slot));
        let swapped = held.map(|held| mem::swap(held, &mut spare));
        self.discarded.push(spare);
        swapped.ok_or_else(|| graph_gone(group))
    }
}

/// An update is a copy into the graph's memory, so it faults as a copy does.
fn graph_gone(group: RawTaskGroup) -> Failure {
    let reason = format!("the graph of task group {:#x} was destroyed", group.0);
    Failure::new(AclCode::RT_SYS_DMA, reason)
}
