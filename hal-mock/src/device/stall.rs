//! Says why a stream cannot go on.

use std::collections::BTreeSet;

use super::streams::Stream;
use crate::prelude::*;

/// What other threads leave to be seen if they free the stream just as its wait gives up.
const NO_OBSTACLE: &str = "the work did not end in time";

impl State {
    /// Follows the chain of event waits from `stream` to whatever holds the last of them.
    pub fn explain_stall(&self, mut stream: Option<RawStream>) -> String {
        let mut links = Vec::new();
        let mut visited = BTreeSet::new();
        while let Some(handle) = stream.filter(|handle| visited.insert(*handle))
            && let Some((obstacle, next)) =
                self.streams.get(&handle).and_then(|it| self.obstacle(it))
        {
            links.push(format!("stream {:#x} {obstacle}", handle.0));
            stream = next;
        }
        if links.is_empty() { NO_OBSTACLE.to_owned() } else { links.join("; ") }
    }

    /// What holds the stream, and the stream that could release it, if that is known.
    fn obstacle(&self, stream: &Stream) -> Option<(String, Option<RawStream>)> {
        let text = if let Some(graph) = stream.replaying {
            let lanes = self.lanes_of(graph).into_iter().filter_map(|lane| self.streams.get(&lane));
            let (text, next) = lanes
                .filter(|lane| !waits_within_replay(lane))
                .find_map(|lane| self.obstacle(lane))?;
            return Some((format!("replays graph {:#x}, which {text}", graph.0), next));
        } else if stream.reports.back().is_some_and(|report| report.blocking) {
            match stream.subscriber {
                Some(thread) => format!("needs thread {thread} to serve a callback"),
                None => "has a callback due, but no subscribed thread".to_owned(),
            }
        } else if stream.running.as_ref().is_some_and(|it| it.traced_as == Some("collective")) {
            "waits for another rank".to_owned()
        } else if stream.running.is_some() {
            "is in a kernel or callback that has not returned".to_owned()
        } else {
            match &stream.queue.front()?.task {
                Task::WaitForLatch(_) => {
                    "waits for a latch event that no record has set".to_owned()
                }
                Task::WaitForCount { .. } => {
                    "waits for a count that no record has reached".to_owned()
                }
                Task::WaitForNotify(_) => "waits for a notify that no record has set".to_owned(),
                Task::WaitForValue { address, .. } => {
                    format!("waits for a value at {address:#x} that nothing has written")
                }
                Task::WaitFor(record) => match record.end() {
                    Some(End::Dropped(why)) => {
                        format!("waits for a dropped record: {}", why.reason)
                    }
                    Some(End::Ran(_)) => return None,
                    None => {
                        let text = format!("waits for a record on stream {:#x}", record.stream.0);
                        return Some((text, Some(record.stream)));
                    }
                },
                Task::Replay(replay) => {
                    let text = format!("waits for another replay of graph {:#x}", replay.graph.0);
                    return Some((text, self.replayed_on(replay.graph)));
                }
                _ => return None,
            }
        };
        Some((text, None))
    }
}

/// Such waits form no cycle, so another lane has the cause.
fn waits_within_replay(lane: &Stream) -> bool {
    let next = lane.queue.front().filter(|_| lane.running.is_none());
    next.is_some_and(|it| matches!(&it.task, Task::WaitFor(on) if on.serial == it.mark.serial))
}
