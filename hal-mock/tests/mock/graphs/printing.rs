use std::fs;

use serde_json::Value;

use super::*;
use crate::logs::logged_by;

fn sample(rig: &Rig) -> (RawGraph, [String; 5]) {
    let ([origin, side], word, mut group) = (rig.streams(), rig.word(), None);
    let graph = rig.capture(origin, || {
        rig.order(origin, side);
        group = rig.group(side, || rig.store(side, word, 1)).ok();
        rig.order(side, origin);
    });
    let (origin, side, group) = (origin.unwrap().0, side.unwrap().0, group.unwrap().0);
    let tasks = [
        format!("record on stream {origin:#x}"),
        format!("wait on stream {side:#x}, for task 0"),
        format!("kernel on stream {side:#x}, in group {group:#x}"),
        format!("record on stream {side:#x}"),
        format!("wait on stream {origin:#x}, for task 3"),
    ];
    (graph, tasks)
}

#[test]
fn the_log_lists_each_task() {
    let rig = Rig::new();
    let (graph, tasks) = sample(&rig);
    // SAFETY: the graph is live.
    let lines = logged_by(|| unsafe { rig.print_graph(graph) }.unwrap());
    assert_eq!(lines[0], format!("graph {:#x} has 5 tasks", graph.0));
    let expected = tasks.iter().enumerate().map(|(index, task)| format!("task {index}: {task}"));
    assert_eq!(lines[1..], Vec::from_iter(expected));
}

#[test]
#[cfg_attr(miri, ignore = "uses files")]
fn the_trace_file_has_an_event_for_each_task() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let (graph, tasks) = sample(&rig);
    let print = |name| {
        let path = c_path(folder.path().join(name));
        // SAFETY: the graph is live.
        unsafe { rig.print_graph_json(graph, &path) }
    };
    assert_eq!([print("graph.json"), print("missing/graph.json")], [Ok(()), code(107000)]);
    rig.assert_message("cannot write");

    let text = fs::read_to_string(folder.path().join("graph.json")).unwrap();
    let events: Vec<Value> = serde_json::from_str(&text).unwrap();
    let described = events.iter().map(|event| event["args"]["description"].as_str().unwrap());
    assert_eq!(Vec::from_iter(described), tasks);
}
