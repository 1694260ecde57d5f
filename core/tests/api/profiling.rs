#![cfg(unix)]

use std::ffi::CString;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use aclguard_core::hal::{AclCode, CoreMetric, ProfileData, ProfilingOption, RecordKind};
use aclguard_core::{Collection, Error, Gear, Invalid, Profiler, Result, Rule, Runtime};
use aclguard_hal_mock::MockNpu;
use tempfile::TempDir;

use crate::models::{doubler, load, run_once};
use crate::warnings::logged;
use crate::{assert_clean, broken_rule, npu, on_every_npu};

const MARKED: ProfileData = ProfileData(ProfileData::MSPROFTX.0 | ProfileData::TASK_TIME.0);

fn profiler(
    runtime: &Runtime<'static, MockNpu>,
    folder: &TempDir,
) -> Result<Profiler<'static, MockNpu>> {
    runtime.profiler(&CString::new(folder.path().to_str().unwrap()).unwrap())
}

fn collect(
    profiler: &mut Profiler<'static, MockNpu>,
    body: impl FnOnce(&Collection<MockNpu>) -> Result<()>,
) -> Result<()> {
    profiler.collect(&[0], MARKED, CoreMetric::NONE, body)
}

/// Runs `test`, which must draw no warning and leave nothing behind, and returns the traces.
fn traces(
    test: impl FnOnce(&MockNpu, Runtime<'static, MockNpu>, &TempDir) -> Result<()>,
) -> Vec<String> {
    let (npu, folder) = (npu(0), tempfile::tempdir().unwrap());
    assert_eq!(logged(|| test(&npu, Runtime::new(npu.clone())?, &folder)), (Ok(()), vec![]));
    assert_clean(&npu);
    let mut files: Vec<_> =
        fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files.iter().map(|file| fs::read_to_string(file).unwrap()).collect()
}

#[test]
#[cfg_attr(miri, ignore = "the simulated profiler writes files and pipes")]
fn a_collection_holds_what_happens_in_its_scope() {
    let traces = traces(|npu, runtime, folder| {
        let (mut profiler, device) = (profiler(&runtime, folder)?, runtime.device(0)?);
        let (stream, mut model) = (device.stream()?, load(&device, doubler(npu, &[2]))?);
        profiler.set(ProfilingOption::STORAGE_LIMIT, c"200MB")?;
        collect(&mut profiler, |collection| {
            collection
                .range(c"outer", || collection.range(c"inner", || run_once(&device, &mut model)))?;
            collection.mark_stream(&stream, c"queued")?;
            stream.synchronize()
        })?;
        run_once(&device, &mut model)?;
        collect(&mut profiler, |collection| collection.mark(c"instant"))
    });
    let names = ["\"outer\"", "\"inner\"", "\"queued\"", "\"scale\"", "\"instant\""];
    let found: Vec<_> = traces.iter().map(|trace| names.map(|name| trace.contains(name))).collect();
    assert_eq!(found, [[true, true, true, true, false], [false, false, false, false, true]]);
}

#[test]
#[cfg_attr(miri, ignore = "the simulated profiler writes files and pipes")]
fn scopes_close_on_an_error_and_on_a_panic() {
    let traces = traces(|_, runtime, folder| {
        let mut profiler = profiler(&runtime, folder)?;
        let failure = || Err(Error::from(Invalid::TooLarge));
        assert_eq!(
            collect(&mut profiler, |collection| collection.range(c"cut", failure)),
            failure()
        );
        let panics = || {
            collect(&mut profiler, |collection| collection.range(c"cut", || panic!("on purpose")))
        };
        assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
        Ok(())
    });
    assert_eq!(traces.iter().filter(|trace| trace.contains("\"cut\"")).count(), 2);
}

#[test]
#[cfg_attr(miri, ignore = "the simulated profiler writes files and pipes")]
fn a_collection_works_after_a_failed_start() {
    let traces = traces(|_, runtime, folder| {
        let mut profiler = profiler(&runtime, folder)?;
        fs::remove_dir(folder).and_then(|()| fs::write(folder, "")).unwrap();
        let (blocked, log) = logged(|| collect(&mut profiler, |_| panic!("the body ran")));
        assert!(matches!(&log[..], [line] if line.contains("prof-path-unwritable")), "{log:?}");
        assert!(
            matches!(&blocked, Err(Error::Device(error)) if error.code() == AclCode::INVALID_FILE)
        );
        fs::remove_file(folder).unwrap();
        collect(&mut profiler, |collection| collection.mark(c"second"))
    });
    assert!(matches!(&traces[..], [trace] if trace.contains("\"second\"")));
}

#[test]
#[cfg_attr(miri, ignore = "the simulated profiler writes files and pipes")]
fn misuse_of_a_collection_is_refused() {
    traces(|npu, runtime, folder| {
        let model = load(&runtime.device(0)?, doubler(npu, &[2]))?;
        assert_eq!(broken_rule(profiler(&runtime, folder)), Rule::ProfInitOrder);
        drop(model);
        let mut first = profiler(&runtime, folder)?;
        assert_eq!(broken_rule(profiler(&runtime, folder)), Rule::ProfInitTwice);
        let mut mark = |devices, data, message| {
            first.collect(devices, data, CoreMetric::NONE, |collection| collection.mark(message))
        };
        let long = CString::new("x".repeat(127)).unwrap();
        assert_eq!(broken_rule(mark(&[0, 0], MARKED, c"a")), Rule::ProfDeviceList);
        assert_eq!(mark(&[0; 65], MARKED, c"a"), Err(Invalid::OutOfRange { len: 64 }.into()));
        assert_eq!(broken_rule(mark(&[0], ProfileData::TASK_TIME, c"a")), Rule::TxNotEnabled);
        assert_eq!(broken_rule(mark(&[0], MARKED, &long)), Rule::TxMessageLength);
        Ok(())
    });
}

#[test]
#[cfg_attr(miri, ignore = "the simulated profiler writes files and pipes")]
fn the_two_kinds_exclude_each_other() {
    traces(|npu, runtime, folder| {
        let collecting = profiler(&runtime, folder)?;
        let mut model = load(&runtime.device(0)?, doubler(npu, &[2]))?;
        assert_eq!(broken_rule(model.subscribe()), Rule::ProfModeConflict);
        drop(collecting);
        let subscription = model.subscribe()?;
        assert_eq!(broken_rule(model.subscribe()), Rule::SubRepeat);
        assert_eq!(broken_rule(profiler(&runtime, folder)), Rule::ProfModeConflict);
        drop(subscription);
        profiler(&runtime, folder).map(drop)
    });
}

#[test]
#[cfg_attr(miri, ignore = "the simulated profiler writes files and pipes")]
fn each_subscription_gets_its_own_models_operators() {
    on_every_npu(|npu, device| {
        let mut first = load(&device, doubler(npu, &[2]))?;
        let mut second = load(&device, doubler(npu, &[2]).operator("extra", "Relu"))?;
        run_once(&device, &mut first)?;
        let (of_first, of_second) = (first.subscribe()?, second.subscribe()?);
        run_once(&device, &mut first)?;
        run_once(&device, &mut second)?;
        drop((first, second));
        assert_eq!(npu.stats().live.models, 2);

        let [scale, cast] = &of_first.finish()?[..] else { panic!("not two records") };
        assert_eq!((&*scale.name, &*scale.op_type, scale.kind), ("scale", "Muls", RecordKind::OP));
        assert_eq!((&*cast.name, &*cast.op_type), ("cast", "Cast"));
        assert!(!scale.duration.is_zero() && scale.start + scale.duration <= cast.start);
        assert_eq!(of_second.finish()?.len(), 3);
        Ok(())
    });
}

#[test]
#[cfg_attr(miri, ignore = "the simulated profiler writes files and pipes")]
fn far_more_records_than_a_pipe_holds_arrive_once() {
    const RUNS: usize = 1500;
    for takes_early in [false, true] {
        traces(|npu, runtime, _| {
            let device = runtime.device(0)?;
            let (stream, mut model) = (device.stream()?, load(&device, doubler(npu, &[2]))?);
            let (x, mut y) = (device.buffer::<i32>(2)?, device.buffer::<i32>(2)?);
            let (mut subscription, mut records) = (model.subscribe()?, Vec::new());
            for _ in 0..RUNS {
                stream.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()])?;
            }
            stream.synchronize()?;
            while takes_early && records.is_empty() {
                records = subscription.take()?;
            }
            records.extend(subscription.finish()?);
            assert_eq!(records.len(), 2 * RUNS);
            assert!(records.is_sorted_by(|earlier, later| earlier.start < later.start));
            Ok(())
        });
    }
}

#[test]
#[cfg_attr(miri, ignore = "the simulated profiler writes files and pipes")]
fn a_failed_subscription_or_unsubscription_does_not_hang() {
    let npu = npu(0);
    let device = crate::open(&npu);
    let mut model = load(&device, doubler(&npu, &[2])).unwrap();
    for function in
        ["aclprofCreateSubscribeConfig", "aclprofModelSubscribe", "aclprofModelUnSubscribe"]
    {
        npu.fail_call(function, 1, AclCode::PROFILING_FAILURE).unwrap();
        let ended = model.subscribe().and_then(|subscription| subscription.finish());
        assert!(
            matches!(&ended, Err(Error::Device(error)) if error.message().contains(function)),
            "{ended:?}"
        );
    }
}
