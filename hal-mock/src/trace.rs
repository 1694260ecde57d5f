//! A collection as a Chrome trace, which Perfetto opens.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use crate::device::{Entry, Shape, Track};
use crate::files;
use crate::prelude::*;

const NOTICE: &str = "Simulated by aclguard. The times are virtual, and predict no chip's speed.";

/// Writes the collection, if there is one, to a new file in its folder. Call this with the lock
/// released.
pub(crate) fn write(collection: Option<Collection>) -> Outcome {
    let Some(collection) = collection else { return Ok(()) };
    let name = |number| format!("simulated-trace-{number}.json");
    files::write_numbered(&collection.folder, name, &render(&collection))
        .map_err(|reason| Failure::new(AclCode::PROFILING_FAILURE, reason))
}

fn render(collection: &Collection) -> String {
    let tracks = BTreeSet::from_iter(collection.entries.iter().map(|entry| entry.track));
    let ids: BTreeMap<Track, usize> = tracks.into_iter().zip(1..).collect();
    let processes = BTreeMap::from_iter(ids.keys().map(|track| process(*track)));

    let processes = processes.into_iter().map(|(pid, name)| {
        json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": name } })
    });
    let threads = ids.iter().map(|(track, tid)| {
        let (pid, args) = (process(*track).0, json!({ "name": track_name(*track, *tid) }));
        json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args })
    });
    let entries = collection.entries.iter().enumerate();
    let entries = entries.flat_map(|(index, entry)| events(entry, ids[&entry.track], index));

    // One event at a time, since a tree of them all would take many times the text's memory.
    let events = Vec::from_iter(processes.chain(threads).chain(entries).map(|it| it.to_string()));
    let about = json!({ "simulated": true, "notice": NOTICE, "omitted": collection.omitted });
    format!("{{\"otherData\":{about},\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
}

fn events(entry: &Entry, tid: usize, index: usize) -> Vec<Value> {
    let event = |phase: &str, time: Duration, (key, value): (&str, Value)| {
        json!({
            "name": entry.name,
            "cat": entry.category,
            "ph": phase,
            "pid": process(entry.track).0,
            "tid": tid,
            "ts": micros(time),
            key: value,
        })
    };
    match &entry.shape {
        Shape::Instant(time) => vec![event("i", *time, ("s", "t".into()))],
        // Perfetto would stack empty slices inside whichever begins at the same time.
        Shape::Slice(time) if time.is_empty() => vec![event("i", time.start, ("s", "t".into()))],
        Shape::Slice(time) => {
            let duration = micros(time.end.saturating_sub(time.start));
            vec![event("X", time.start, ("dur", duration.into()))]
        }
        Shape::Span(time) => {
            let id = || ("id", index.into());
            vec![event("b", time.start, id()), event("e", time.end, id())]
        }
    }
}

fn process(track: Track) -> (i64, String) {
    match track {
        Track::Markers | Track::Thread(_) => (1, "Host (simulated)".to_owned()),
        Track::BlockingRuns { device } | Track::Stream { device, .. } => {
            (i64::from(device) + 2, format!("Device {device} (simulated)"))
        }
    }
}

fn track_name(track: Track, id: usize) -> String {
    match track {
        Track::Markers => "Markers".to_owned(),
        Track::Thread(_) => format!("Thread {id}"),
        Track::BlockingRuns { .. } => "Blocking runs".to_owned(),
        Track::Stream { stream, is_lane: false, .. } => format!("Stream {:#x}", stream.0),
        Track::Stream { stream, is_lane: true, .. } => format!("Graph stream {:#x}", stream.0),
    }
}

/// Perfetto multiplies by 1000 and truncates. A nanosecond lost there would make neighbours overlap.
fn micros(time: Duration) -> f64 {
    let nanos = time.as_nanos() as f64;
    let micros = nanos / 1e3;
    if micros * 1e3 < nanos { micros.next_up() } else { micros }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg_attr(miri, ignore = "thousands of values")]
    fn a_time_survives_truncation_to_nanoseconds() {
        for nanos in (0..50_000).chain(3_600_000_000_000..3_600_000_050_000) {
            assert_eq!((micros(Duration::from_nanos(nanos)) * 1e3) as u64, nanos);
        }
    }
}
