//! The timeline, the state after each call, and the trace for Perfetto.

use std::collections::HashMap;

use aclguard_checker::Options;
use aclguard_checker::timeline::chrome::Trace;
use aclguard_checker::timeline::{Change, EdgeKind, Recorder, SpanKind, Timeline};
use aclguard_core::Rule;
use aclguard_core::internal::Lent;
use aclguard_tests::{Checked, check, check_with, examples, programs};
use serde_json::Value;

/// Calls 0 to 4. A test's own calls are therefore numbered from 5.
const SETUP: &str = "aclInit(NULL);
aclrtSetDevice(0);
aclrtCreateStream(&one);
aclrtCreateStream(&two);
aclrtMalloc(&data, 64, ACL_MEM_MALLOC_HUGE_FIRST);
";

fn record_with(recorder: Recorder, program: &str) -> (Timeline, Checked) {
    let options = Options { recorder: Some(recorder.clone()), ..Options::default() };
    let checked = check_with(Lent::growing(), program.as_bytes(), &options);
    assert_eq!(checked.report.input_errors, []);
    (recorder.take(), checked)
}

fn record(calls: &str) -> Timeline {
    record_with(Recorder::new(100).with_states(0..100), &format!("{SETUP}{calls}")).0
}

fn edges(timeline: &Timeline) -> Vec<(EdgeKind, usize, usize)> {
    timeline.edges.iter().map(|edge| (edge.kind, edge.from, edge.to)).collect()
}

fn tasks(timeline: &Timeline) -> Vec<(&str, &str, Option<usize>)> {
    let tasks = timeline.calls.iter().filter_map(|call| call.task.as_ref());
    tasks.map(|task| (&*timeline.lanes[task.lane].name, &*task.label, task.over)).collect()
}

/// Its status and details after a call.
fn state(timeline: &Timeline, call: usize, name: &str) -> String {
    let mut rows = timeline.states[call].iter().flat_map(|section| &section.rows);
    let row = rows.find(|row| row.name == name && row.change != Some(Change::Removed));
    row.map_or("absent".to_owned(), |row| format!("{}: {}", row.status, row.details.join("; ")))
}

fn every_program() -> impl Iterator<Item = (String, String)> {
    let pages = Rule::ALL.iter().map(|&rule| (rule.to_string(), examples(rule)[0].to_owned()));
    let folders = ["cases/resources", "cases/capture", "cases/edges", "runs/forks", "runs/updates"];
    folders.into_iter().flat_map(programs).chain(pages)
}

#[test]
fn an_event_orders_two_streams_and_a_wait_ends_both() {
    let timeline = record(
        "aclrtCreateEvent(&ready);
aclrtMemsetAsync(data, 64, 0, 32, one);
aclrtRecordEvent(ready, one);
aclrtStreamWaitEvent(two, ready);
aclnnRelu(data, 64, executor, two);
aclrtSynchronizeStream(two);
aclnnAbs(data, 64, executor, NULL);",
    );
    assert_eq!(
        tasks(&timeline),
        [
            ("one", "fill", Some(10)),
            ("one", "record ready", Some(10)),
            ("two", "wait ready", Some(10)),
            ("two", "aclnnRelu", Some(10)),
            ("default stream", "aclnnAbs", None),
        ]
    );
    assert_eq!(edges(&timeline), [(EdgeKind::Event, 7, 8), (EdgeKind::Sync, 9, 10)]);
    assert_eq!(timeline.calls[6].task.as_ref().unwrap().uses, ["writes bytes 0..32 of `data`"]);
    assert_eq!(state(&timeline, 5, "`ready`"), "not recorded: ");
    assert_eq!(state(&timeline, 7, "`ready`"), "pending: last recorded by line 8");
    assert_eq!(state(&timeline, 10, "`ready`"), "complete: last recorded by line 8");
    assert_eq!(state(&timeline, 3, "`data`"), "absent");
    assert_eq!(
        state(&timeline, 6, "`data`"),
        "in use: 64 bytes of device memory; `one` may still be writing it, for line 7"
    );
    assert_eq!(state(&timeline, 10, "`data`"), "idle: 64 bytes of device memory");
}

#[test]
fn a_wait_for_an_event_is_joined_to_its_record_and_not_to_later_tasks() {
    let timeline = record(
        "aclrtCreateEvent(&ready);
aclrtRecordEvent(ready, one);
aclrtMemsetAsync(data, 64, 0, 64, one);
aclrtSynchronizeEvent(ready);",
    );
    assert_eq!(edges(&timeline), [(EdgeKind::Sync, 6, 8)]);
}

#[test]
fn a_race_joins_its_two_tasks_or_a_task_and_the_host() {
    let timeline = record(
        "aclrtMemsetAsync(data, 64, 0, 64, one);
aclnnRelu(data, 64, executor, two);
aclrtMemset(data, 64, 0, 64);",
    );
    assert_eq!(edges(&timeline), [(EdgeKind::Race, 5, 6), (EdgeKind::Race, 6, 7)]);
    let marks: Vec<_> = timeline.marks.iter().map(|mark| (mark.call, mark.rule)).collect();
    assert_eq!(marks, [(6, "race-streams"), (7, "race-host")]);
}

#[test]
fn a_later_record_releases_a_held_stream_and_its_waiting_thread() {
    let timeline = record(
        "aclrtCreateNotify(&go, 0);
aclrtWaitAndResetNotify(go, two, 0);
aclnnRelu(data, 64, executor, two);
aclrtSynchronizeStream(two);
//@ thread 2
aclrtSetDevice(0);
aclrtRecordNotify(go, one);",
    );
    assert_eq!(edges(&timeline), [(EdgeKind::Event, 10, 6), (EdgeKind::Sync, 7, 8)]);
    assert_eq!(timeline.calls[8].returned, Some(10));
    assert_eq!(timeline.lanes[timeline.calls[10].lane].name, "thread 2");
    assert!(state(&timeline, 7, "`two`").ends_with("line 7 waits for a record of `go`"));
}

#[test]
fn a_race_found_on_release_joins_the_tasks_and_not_the_record() {
    let timeline = record(
        "aclrtCreateNotify(&go, 0);
aclrtWaitAndResetNotify(go, two, 0);
aclnnRelu(data, 64, executor, two);
aclnnAbs(data, 64, executor, NULL);
aclrtRecordNotify(go, one);",
    );
    assert!(edges(&timeline).contains(&(EdgeKind::Race, 8, 7)), "{:?}", timeline.edges);
}

#[test]
fn captures_groups_and_updates_are_spans() {
    let timeline = record(
        "aclrtCreateEventExWithFlag(&fork, ACL_EVENT_SYNC);
aclmdlRICaptureBegin(one, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
aclmdlRICaptureTaskGrpBegin(one);
aclnnAdd(data, 64, executor, one);
aclmdlRICaptureTaskGrpEnd(one, &group);
aclrtRecordEvent(fork, one);
aclrtStreamWaitEvent(two, fork);
aclrtRecordEvent(fork, two);
aclrtStreamWaitEvent(one, fork);
aclmdlRICaptureEnd(one, &graph);
aclmdlRICaptureTaskUpdateBegin(two, group);
aclnnAdd(data, 64, executor, two);
aclmdlRICaptureTaskUpdateEnd(two);
aclmdlRIExecuteAsync(graph, two);",
    );
    let spans: Vec<_> = (timeline.spans.iter())
        .map(|span| (span.kind, &*timeline.lanes[span.lane].name, span.from, span.to))
        .collect();
    assert_eq!(
        spans,
        [
            (SpanKind::Capture, "one", 6, 14),
            (SpanKind::Group, "one", 7, 9),
            (SpanKind::Capture, "two", 11, 14),
            (SpanKind::Update, "two", 15, 17),
        ]
    );
    let is_captured =
        |call: &usize| timeline.calls[*call].task.as_ref().is_some_and(|it| it.captured);
    assert_eq!((0..19).filter(is_captured).collect::<Vec<_>>(), [8, 10, 11, 12, 13]);
    assert_eq!(edges(&timeline), [(EdgeKind::Event, 10, 11), (EdgeKind::Event, 12, 13)]);
    assert_eq!(tasks(&timeline).last(), Some(&("two", "replay graph", None)));
    assert!(state(&timeline, 11, "the capture of line 7").contains("records `one`, `two`"));
    assert_eq!(
        state(&timeline, 16, "`group`"),
        "updating: 1 kernel; 1 replaced on `two` since line 16"
    );
    assert!(state(&timeline, 18, "`graph`").starts_with("replaying: launched on `two` by line 19"));
}

#[test]
fn the_profiler_shows_its_mode() {
    let timeline = record(
        r#"aclprofInit("./prof", 6);
config = aclprofCreateConfig({0}, 1, ACL_AICORE_NONE, NULL, ACL_PROF_TASK_TIME);
aclprofStart(config);
aclprofStop(config);
aclprofFinalize();"#,
    );
    assert_eq!(
        [4, 5, 7, 8, 9].map(|call| state(&timeline, call, "the profiler")),
        [
            "absent",
            "initialized: since line 6",
            "collecting: since line 8; on device 0",
            "initialized: since line 6",
            "off: "
        ]
    );
}

#[test]
fn calls_past_the_limit_are_counted_and_still_checked() {
    let program =
        format!("{SETUP}//@ repeat 5\naclnnAbs(data, 64, executor, one);\naclrtFree(data);");
    let (timeline, checked) = record_with(Recorder::new(7), &program);
    assert_eq!((timeline.calls.len(), timeline.omitted, timeline.marks.len()), (7, 4, 0));
    assert_eq!(checked.findings[0].rule, Rule::FreeInFlight);
}

#[test]
fn a_state_keeps_what_its_call_changed_among_many_objects() {
    let many: String = (0..70).map(|it| format!("aclrtMalloc(&b{it}, 64, 0);\n")).collect();
    let timeline = record(&format!("{many}aclrtFree(b69);\naclrtFree(b0);\n"));
    for (call, name, change, alive) in [
        (74, "`b69`", Change::Changed, 71),
        (75, "`b69`", Change::Removed, 70),
        (76, "`b0`", Change::Removed, 69),
    ] {
        let buffers = timeline.states[call].iter().find(|it| it.title == "Buffers").unwrap();
        let changes = buffers.rows.iter().filter_map(|row| Some((&*row.name, row.change?)));
        assert_eq!(Vec::from_iter(changes), [(name, change)]);
        assert_eq!((buffers.rows.len(), buffers.count), (60, alive));
    }
}

#[test]
fn a_wait_that_nothing_ends_hangs_and_names_its_cause() {
    let timeline = record(
        "aclrtCreateNotify(&go, 0);
        aclrtWaitAndResetNotify(go, one, 0);
        aclrtSynchronizeStream(one);
        aclrtSynchronizeStream(two);",
    );
    let hanging = (0..timeline.calls.len()).filter(|&call| timeline.calls[call].hangs);
    assert_eq!(Vec::from_iter(hanging), [7]);
    assert_eq!(timeline.marks[0].related, [6]);
}

#[test]
fn recording_changes_no_finding_and_misses_none() {
    for (name, text) in every_program() {
        let (timeline, checked) = record_with(Recorder::new(usize::MAX).with_states(0..200), &text);
        assert_eq!(checked, check(&text), "{name}");
        let of_calls = checked.findings.iter().filter(|it| it.rule != Rule::AllowUnused);
        assert_eq!(timeline.marks.len(), of_calls.count(), "{name}");
        let races = timeline.edges.iter().filter(|edge| edge.kind == EdgeKind::Race).count();
        let has_race = checked.findings.iter().any(|it| it.rule == Rule::RaceStreams);
        assert!(races > 0 || !has_race, "{name}");
    }
}

/// What Perfetto asks: slices on a track nest, and a flow runs forwards from a slice to a slice.
#[test]
fn every_trace_is_well_formed() {
    let mut flows = 0;
    for (name, text) in every_program().filter(|(_, text)| !text.contains("//@ repeat")) {
        let mut bytes = Vec::new();
        let mut trace = Trace::new(&mut bytes).unwrap();
        trace.add("\"a\".acl", &record_with(Recorder::new(500), &text).0).unwrap();
        trace.end().unwrap();
        let trace: Value = serde_json::from_slice(&bytes).unwrap();
        let of = |phase: &'static str| {
            trace["traceEvents"].as_array().unwrap().iter().filter(move |it| it["ph"] == phase)
        };
        let number = |event: &Value, key| event[key].as_u64().unwrap();
        let mut tracks: HashMap<u64, Vec<(u64, u64)>> = HashMap::new();
        for slice in of("X") {
            let (start, track) =
                (number(slice, "ts"), tracks.entry(number(slice, "tid")).or_default());
            let end = start + number(slice, "dur");
            let crosses = |&(a, b): &(u64, u64)| {
                (a < start && start < b && b < end) || (start < a && a < end && end < b)
            };
            assert!(!track.iter().any(crosses), "{name}: {slice}");
            track.push((start, end));
        }
        for (start, finish) in of("s").zip(of("f")) {
            assert!(
                start["id"] == finish["id"] && number(start, "ts") < number(finish, "ts"),
                "{name}: {finish}"
            );
            for end in [start, finish] {
                let is_inside = |&(a, b): &(u64, u64)| (a..b).contains(&number(end, "ts"));
                assert!(tracks[&number(end, "tid")].iter().any(is_inside), "{name}: {end}");
            }
            flows += 1;
        }
    }
    assert!(flows > 500, "{flows}");
}
