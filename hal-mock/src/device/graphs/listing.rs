//! A graph's tasks, for people to read.

use std::collections::BTreeMap;

use super::Action;
use crate::prelude::*;

/// One captured task.
pub(crate) struct Listed {
    pub stream: RawStream,
    pub kind: &'static str,
    pub group: Option<RawTaskGroup>,
    /// The index of the record that it waits for.
    pub waits_for: Option<usize>,
}

impl State {
    /// The tasks in the order of their capture.
    pub fn list_graph(&self, handle: RawGraph) -> Outcome<Vec<Listed>> {
        let graph = self.own_graph(handle)?;
        let streams = BTreeMap::from_iter(graph.lanes.iter().map(|it| (it.handle, it.captured)));
        let listed = graph.steps.iter().map(|step| {
            let (kind, group, waits_for) = match step.action {
                Action::Run(ref task @ Task::Grouped { group, .. }) => {
                    (task.kind(), Some(group), None)
                }
                Action::Run(ref task) => (task.kind(), None, None),
                Action::Record { .. } => ("record", None, None),
                Action::Wait(record) => ("wait", None, Some(record)),
                Action::RecordExternal(_) => ("external record", None, None),
                Action::WaitExternal(_) => ("external wait", None, None),
            };
            Listed { stream: streams[&step.lane], kind, group, waits_for }
        });
        Ok(listed.collect())
    }
}
