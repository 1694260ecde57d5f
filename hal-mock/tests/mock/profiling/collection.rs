use std::ffi::CString;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

const TASKS: ProfileData = ProfileData::TASK_TIME;
const MARKERS: ProfileData = ProfileData::MSPROFTX;

impl Rig {
    fn config(&self, data: ProfileData) -> Option<RawProfilingConfig> {
        Some(self.create_profiling_config(&[0], CoreMetric::NONE, data).unwrap())
    }

    fn start(&self, data: ProfileData) -> HalResult<()> {
        // SAFETY: the config is live.
        unsafe { self.profiling().start_profiling(self.config(data)) }
    }

    fn stop(&self, data: ProfileData) -> HalResult<()> {
        // SAFETY: the config is live.
        unsafe { self.stop_profiling(self.config(data)) }
    }

    fn collecting(data: ProfileData) -> (Self, TempDir) {
        let (rig, folder) = (Self::for_models(0), tempfile::tempdir().unwrap());
        rig.init_profiling(&c_path(&folder)).and_then(|()| rig.start(data)).unwrap();
        (rig, folder)
    }
}

fn trace(folder: impl AsRef<Path>, number: u32) -> Value {
    let path = folder.as_ref().join(format!("simulated-trace-{number}.json"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The phase, name, start and duration of each event that is not the name of a track.
fn events(trace: &Value) -> Value {
    let timed = trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] != "M");
    let rounded = |micros: &Value| micros.as_f64().map(|micros| (micros * 1e3).round() / 1e3);
    timed.map(|it| json!([it["ph"], it["name"], rounded(&it["ts"]), rounded(&it["dur"])])).collect()
}

#[test]
fn a_stop_writes_the_tasks_and_operators_of_its_window_and_devices() {
    let (rig, folder) = Rig::collecting(TASKS);
    let (model, stream) = (rig.load(&network()).unwrap(), rig.stream());
    let io = rig.io(&[&[0.0; 5]], &[&[0.0; 5]]);
    let start = rig.now().as_nanos() as f64 / 1e3;
    assert_eq!(start, 2.004, "two uploads");
    rig.busy_for(stream, 1);
    rig.queue(model, io, stream).and(rig.sync(stream)).and(rig.set_device(1)).unwrap();
    rig.busy_for(None, 1);
    rig.sync(None).and(rig.stop(TASKS)).unwrap();

    let first = trace(&folder, 1);
    let expected = json!([
        ["X", "kernel", 2.004, 1000.0],
        ["X", "double", 1002.004, 10.036],
        ["X", "conv1", 1003.004, 8.032],
        ["X", "relu\"1", 1011.036, 1.004],
    ]);
    assert_eq!(events(&first), expected);
    assert_eq!(first["otherData"]["simulated"], true);
    assert_eq!(first["traceEvents"][0]["args"]["name"], "Device 0 (simulated)");
    assert_eq!(first["traceEvents"][1]["args"]["name"], format!("Stream {:#x}", stream.unwrap().0));

    rig.start(ProfileData::ACL_API).unwrap();
    rig.busy_for(None, 1);
    // SAFETY: there is no config to be live.
    rig.sync(None).and(unsafe { rig.stop_profiling(None) }).unwrap();
    let expected = json!([
        ["i", "aclrtLaunchKernel", 2012.04, null],
        ["X", "aclrtSynchronizeStream", 2012.04, 1000.0],
    ]);
    assert_eq!((events(&trace(&folder, 2)), trace(&folder, 1)), (expected, first));
}

#[test]
fn markers_keep_their_text_and_their_times() {
    const TEXT: &str = "\"}],\n<script>\\ é";
    let (rig, folder) = Rig::collecting(MARKERS);
    let (stream, [outer, other]) = (rig.stream(), [(); 2].map(|()| rig.create_stamp().unwrap()));
    let pass_a_millisecond = || {
        rig.busy_for(stream, 1);
        rig.sync(stream).unwrap();
    };
    // SAFETY: the handles are live.
    unsafe {
        rig.set_stamp_message(outer, &CString::new(TEXT).unwrap()).unwrap();
        rig.set_stamp_message(other, c"bad \xFF").and(rig.push_range(outer)).unwrap();
        pass_a_millisecond();
        let range = rig.start_range(other).unwrap();
        rig.busy_for(stream, 1);
        rig.mark_stream(c"reached", stream.unwrap()).and(rig.pop_range()).unwrap();
        rig.stamp_step(rig.create_step_info().unwrap(), StepTag::End, stream).unwrap();
        pass_a_millisecond();
        rig.stop_range(range).and(rig.mark(outer)).and(rig.stop(MARKERS)).unwrap();
    }
    let expected = json!([
        ["X", TEXT, 0.0, 1000.0],
        ["i", "reached", 2000.0, null],
        ["i", "step end", 2000.0, null],
        ["b", "bad \u{FFFD}", 1000.0, null],
        ["e", "bad \u{FFFD}", 3000.0, null],
        ["i", TEXT, 3000.0, null],
    ]);
    assert_eq!(events(&trace(&folder, 1)), expected);
}

#[test]
fn markers_have_the_vendors_limits() {
    let (rig, _folder) = Rig::collecting(TASKS);
    assert_eq!(rig.create_stamp(), code(500001));
    rig.stop(TASKS).and(rig.start(MARKERS)).unwrap();
    let stamps = Vec::from_iter(std::iter::from_fn(|| rig.create_stamp().ok()).take(101));
    let (step, stream) = (rig.create_step_info().unwrap(), rig.stream().unwrap());
    let text = |length| CString::new("x".repeat(length)).unwrap();
    assert_eq!(stamps.len(), 100);
    // SAFETY: the mock checks the handles.
    unsafe {
        let set = [126, 127].map(|length| rig.set_stamp_message(stamps[0], &text(length)));
        assert_eq!(set, [Ok(()), code(-1)]);
        let marked = [0, 155, 156].map(|length| rig.mark_stream(&text(length), stream));
        assert_eq!(marked, [code(-1), Ok(()), code(-1)]);
        assert_eq!([rig.pop_range(), rig.stop_range(0)], [code(-1); 2]);
        let stamped = [(); 2].map(|()| rig.stamp_step(step, StepTag::Start, None));
        assert_eq!(stamped, [Ok(()), code(100000)]);

        let live = rig.stats().live.host_objects;
        rig.destroy_stamp(stamps[7]).and(rig.destroy_step_info(step)).unwrap();
        assert_eq!(rig.stats().live.host_objects, live - 2);
        assert_eq!(rig.start_range(rig.create_stamp().unwrap()), Ok(7));
        rig.stop(MARKERS).and(rig.mark(stamps[0])).and(rig.finalize_profiling()).unwrap();
        assert_eq!(rig.mark(stamps[0]), code(-1));
    }
}

#[test]
fn starts_and_stops_compare_the_flags_that_a_config_implies() {
    let (rig, folder) = Rig::collecting(ProfileData::TASK_TIME_L2);
    let same = ProfileData::TASK_TIME_L2 | TASKS | ProfileData::TRAINING_TRACE;
    assert_eq!(rig.init_profiling(&c_path(&folder)), code(100002));
    assert_eq!([rig.start(TASKS), rig.stop(TASKS)], [code(100010); 2]);
    assert_eq!(rig.start(ProfileData(1 << 60)), code(200007));
    assert_eq!([rig.start(same), rig.stop(same), rig.stop(TASKS)], [Ok(()); 3]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn bad_arguments_have_the_vendors_codes() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    assert_eq!([c"", c"a;b"].map(|path| rig.init_profiling(path)), [100000, 100003].map(code));
    for devices in [&[][..], &[2], &[1, 1]] {
        assert_eq!(rig.create_profiling_config(devices, CoreMetric::NONE, TASKS), code(500001));
    }
    assert_eq!(rig.set_profiling_option(ProfilingOption(17), c"1"), code(100000));

    rig.set_profiling_option(ProfilingOption::PATH, &c_path(folder.path().join("out"))).unwrap();
    let config = rig.create_profiling_config(&[0], CoreMetric(9), ProfileData::AICORE_METRICS);
    // SAFETY: the config is live.
    assert_eq!(unsafe { rig.start_profiling(config.ok()) }, code(100000));
    // A start after a failed one does nothing, until a stop.
    rig.start(TASKS).and(rig.stop(TASKS)).unwrap();
    fs::write(folder.path().join("out"), "in the way").unwrap();
    assert_eq!([rig.start(TASKS), rig.stop(TASKS)], [code(100003), Ok(())]);
    fs::remove_file(folder.path().join("out")).unwrap();
    rig.start(TASKS).and(rig.stop(TASKS)).unwrap();
    assert_eq!(events(&trace(folder.path().join("out"), 1)), json!([]));
}

#[test]
fn the_file_of_init_can_collect_until_finalize() {
    for (switch, expected) in [("on", code(100042)), ("off", Ok(()))] {
        let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
        let (file, output) = (folder.path().join("acl.json"), folder.path().join("out"));
        let config = json!({ "profiler": { "switch": switch, "output": output.to_str() } });
        fs::write(&file, config.to_string()).unwrap();
        rig.init(Some(&c_path(file))).unwrap();
        assert_eq!(rig.init_profiling(&c_path(&output)), expected);
        rig.busy_for(None, 1);
        // SAFETY: nothing is used afterwards.
        rig.sync(None).and(unsafe { rig.finalize() }).unwrap();
        let kernel = json!(["X", "kernel", 0.0, 1000.0]);
        let has_kernel = || events(&trace(&output, 1)).as_array().unwrap().contains(&kernel);
        assert_eq!(output.exists() && has_kernel(), switch == "on");
    }
}
