//! Filling each table of fixed storage gives an error that names it, and loses nothing.

use aclguard_checker::Options;
use aclguard_core::internal::*;
use aclguard_core::{Full, Site, TableKind, storage};
use aclguard_hal::{Devices, Lifecycle, RunMode, StreamFlags, Streams};
use aclguard_hal_mock::MockNpu;
use aclguard_tests::{Checked as Outcome, check_with};

use crate::front::Front;

const START: &str =
    "aclInit(NULL);\naclrtSetDevice(0);\naclrtCreateStream(&s);\naclrtMalloc(&d, 64, 0);\n";

fn run(calls: &str) -> Outcome {
    let mut storage = storage! { devices: 1, contexts: 2, streams: 3, events: 3, latches: 1, notifies: 1, buffers: 2, threads: 1, accesses: 3, records: 2, held: 3, models: 1, wrappers: 2, details: 3 };
    check_with(
        storage.lend(),
        format!("{START}{}", calls.replace("; ", ";\n")).as_bytes(),
        &Options::default(),
    )
}

fn fill(offset: usize) -> String {
    format!("aclrtMemsetAsync(d + {offset}, 1, 0, 1, s); ")
}

#[test]
fn each_table_takes_its_size_and_names_itself_for_one_more() {
    let latch = "aclrtCreateEventWithFlag(&e, ACL_EVENT_SYNC); aclrtStreamWaitEvent(s, e); ";
    let recorded = "aclrtCreateEvent(&e); aclrtRecordEvent(e, s); ";
    let load = "aclmdlLoadFromFile(\"a.om\", &m); ";
    let dataset = "b = aclCreateDataBuffer(d, 64); io = aclmdlCreateDataset(); ";
    let add = "aclmdlAddDatasetBuffer(io, b); ";
    let cases = [
        (TableKind::Models, load.to_owned(), load.trim_end()),
        (TableKind::Wrappers, dataset.to_owned(), "desc = aclmdlCreateDesc();"),
        (TableKind::Wrappers, dataset.to_owned(), "c = aclprofCreateConfig({0}, 1, 0, NULL, 1);"),
        (TableKind::Details, dataset.to_owned() + &add.repeat(3), add.trim_end()),
        (TableKind::Details, String::new(), "aclmdlLoadFromFile(\"batched.om\", &m);"),
        (TableKind::Details, String::new(), "t = aclCreateTensorDesc(0, 4, {1, 3, 8, 8}, 0);"),
        (
            TableKind::Accesses,
            format!("{load}{dataset}{add}{}", fill(0)),
            "aclmdlExecuteAsync(m, io, io, s);",
        ),
        (TableKind::Devices, String::new(), "aclrtSetDevice(1);"),
        (
            TableKind::Contexts,
            "aclrtCreateContext(&c, 0); ".to_owned(),
            "aclrtCreateContext(&c, 0);",
        ),
        (TableKind::Streams, "aclrtCreateStream(&s); ".to_owned(), "aclrtCreateStream(&s);"),
        (TableKind::Streams, "aclrtCreateStream(&s); ".to_owned(), "aclrtCreateContext(&c, 0);"),
        (TableKind::Events, "aclrtCreateEvent(&e); ".repeat(3), "aclrtCreateEvent(&e);"),
        (
            TableKind::Latches,
            latch.to_owned() + "aclrtCreateNotify(&n, 0); ",
            "aclrtCreateEventWithFlag(&e, ACL_EVENT_SYNC);",
        ),
        (TableKind::Notifies, "aclrtCreateNotify(&n, 0); ".to_owned(), "aclrtCreateNotify(&n, 0);"),
        (TableKind::Buffers, "aclrtMallocHost(&h, 8); ".to_owned(), "p = malloc(8);"),
        (TableKind::Threads, "//@ thread 2\n".to_owned(), "aclrtSetDevice(0);"),
        (TableKind::Accesses, (0..3).map(fill).collect(), "aclrtMemsetAsync(d + 9, 1, 0, 1, s);"),
        (TableKind::Records, recorded.repeat(2), "aclrtLaunchHostFunc(s, f, NULL);"),
        (
            TableKind::Held,
            latch.to_owned() + &fill(0) + "aclrtResetEvent(e, s); ",
            "aclrtMemsetAsync(d + 9, 1, 0, 1, s);",
        ),
    ];
    for (table, fits, one_more) in cases {
        assert_eq!(run(&fits).report.input_errors, [], "{table:?}");
        let errors = run(&(fits + one_more)).report.input_errors;
        let name = table.name();
        assert_eq!(errors.len(), 1, "{table:?}");
        assert_eq!(
            errors[0].message,
            format!(
                "the `{name}` table is full, so the call was not made; raise `{name}` in `storage!`"
            )
        );
        assert_eq!(errors[0].place.as_ref().unwrap().text, one_more);
    }
}

#[test]
fn waits_and_releases_need_no_room_and_make_some() {
    let full: String = (0..3).map(fill).collect();
    let again: String = (3..6).map(fill).collect();
    let outcome = run(&format!(
        "{full}aclrtSynchronizeStream(s); {again}aclrtSynchronizeDevice(); aclrtFree(d); aclrtDestroyStream(s);"
    ));
    assert_eq!((outcome.report.input_errors, outcome.findings), (vec![], vec![]));
}

#[test]
fn slots_are_reused_without_end() {
    let round = "aclrtCreateStream(&t); aclrtMallocHost(&h, 8); aclrtCreateEventWithFlag(&e, ACL_EVENT_SYNC); aclrtStreamWaitEvent(t, e); \
        aclrtMemcpyAsync(h, 8, d, 8, ACL_MEMCPY_DEVICE_TO_HOST, t); aclrtRecordEvent(e, s); aclrtLaunchHostFunc(t, f, NULL); \
        aclrtDestroyEvent(e); aclrtDestroyStream(t); aclrtFreeHost(h); ";
    let outcome = run(&round.repeat(500));
    assert_eq!((outcome.report.input_errors, outcome.findings), (vec![], vec![]));
}

#[test]
fn models_wrappers_and_their_details_are_reused_without_end() {
    let round = "aclmdlLoadFromFile(\"classifier.om\", &m); aclmdlUnload(m); \
        t = aclCreateTensorDesc(0, 1, {8}, 0); io = aclmdlCreateDataset(); aclmdlAddDatasetBuffer(io, theirs); \
        aclmdlSetDatasetTensorDesc(io, t, 0); aclDestroyTensorDesc(t); aclmdlDestroyDataset(io); \
        c = aclprofCreateConfig({0}, 1, 0, NULL, ACL_PROF_MSPROFTX); aclprofInit(\"p\", 1); aclprofStart(c); \
        stamp = aclprofCreateStamp(); aclprofPush(stamp); aclprofPop(); aclprofDestroyStamp(stamp); \
        aclprofStop(c); aclprofFinalize(); aclprofDestroyConfig(c); ";
    let outcome = run(&round.repeat(500));
    assert_eq!((outcome.report.input_errors, outcome.findings), (vec![], vec![]));
}

#[test]
fn finished_callbacks_of_idle_streams_give_their_records_back() {
    let outcome = run(
        "aclrtLaunchHostFunc(s, f, NULL); aclrtLaunchHostFunc(s, f, NULL); aclrtSynchronizeStream(s); aclrtCreateEvent(&e); aclrtRecordEvent(e, s);",
    );
    assert_eq!(outcome.report.input_errors, []);
}

#[test]
fn a_full_table_stops_the_call_before_the_backend_sees_it() {
    let mut storage = storage! { streams: 1 };
    let settings =
        Settings { chip: None, devices: 1, run_mode: RunMode::Host, policy: Policy::Refuse };
    let front = Front::new(MockNpu::new(), Validator::new(settings, storage.lend()));
    let (site, sink) = (Site::caller(), &mut |finding| panic!("{finding}"));
    front.call(&Call::Init(ConfigFile::None), site, sink, |npu| npu.init(None)).unwrap();
    front.call(&Call::SetDevice(Some(0)), site, sink, |npu| npu.set_device(0)).unwrap();
    let calls = front.npu.stats().calls;
    let result = front.call(&Call::CreateStream { flags: Some(0) }, site, sink, |npu| {
        npu.create_stream(0, StreamFlags::default())
    });
    assert_eq!(result, Err(Halt::Full(Full(TableKind::Streams))));
    assert_eq!(front.npu.stats().calls, calls);
}
