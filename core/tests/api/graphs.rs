use std::panic::{AssertUnwindSafe, catch_unwind};

use aclguard_core::hal::{AclCode, CaptureMode};
use aclguard_core::{Error, Full, Invalid, Result, Rule, Runtime, TableKind, storage};
use aclguard_hal_mock::MockNpu;

use crate::task_groups::add;
use crate::{assert_clean, broken_rule, line_of, npu, on_every_npu};

const MODE: CaptureMode = CaptureMode::ThreadLocal;

#[test]
fn a_capture_runs_nothing_and_each_replay_takes_the_current_contents() {
    on_every_npu(|_, device| {
        let (mut upload, mut download) = (device.stream()?, device.stream()?);
        let (mut input, mut output) = (device.pinned::<u8>(2)?, device.pinned::<u8>(2)?);
        let mut slot = device.buffer(2)?;
        input.copy_from_slice(&[1, 2])?;
        let (mut graph, ()) =
            device.capture(MODE, [&mut upload, &mut download], |[up, down]| {
                up.copy(&input, &mut slot)?;
                down.wait_for(&up)?;
                down.copy(&slot, &mut output)
            })?;
        device.synchronize()?;
        assert_eq!(output.to_vec()?, [0, 0]);
        graph.run(&upload)?;
        assert_eq!(output.to_vec()?, [1, 2]);
        input.write_with(|bytes| bytes.fill(7))?;
        graph.run(&device.default_stream()?)?;
        assert_eq!(output.read_with(<[u8]>::to_vec)?, [7, 7]);
        graph.print()
    });
}

#[test]
#[cfg_attr(miri, ignore = "it writes a file")]
fn a_graph_writes_its_tasks_to_a_file() -> Result<()> {
    let device = Runtime::new(MockNpu::new())?.device(0)?;
    let (mut stream, mut buffer) = (device.stream()?, device.buffer::<u8>(2)?);
    let (graph, ()) = device.capture(MODE, [&mut stream], |[it]| it.fill(&mut buffer, 1))?;
    let file = tempfile::NamedTempFile::new().unwrap();
    graph.print_json(&std::ffi::CString::new(file.path().to_str().unwrap()).unwrap())?;
    assert_eq!(std::fs::read_to_string(&file).unwrap().matches("description").count(), 1);
    Ok(())
}

#[test]
fn a_race_inside_a_graph_is_refused_where_it_is_captured() {
    on_every_npu(|_, device| {
        let (mut one, mut other) = (device.stream()?, device.stream()?);
        let mut buffer = device.buffer::<u8>(2)?;
        let (mut graph, ()) = device.capture(MODE, [&mut one, &mut other], |[one, other]| {
            one.fill(&mut buffer, 1)?;
            let (race, line) = (other.fill(&mut buffer.slice_mut(1..)?, 2), line!());
            let Err(Error::Misuse(race)) = race else { panic!("{race:?}") };
            assert_eq!((race.rule(), line_of(race.site())), (Rule::RaceStreams, line));
            assert_eq!(race.related().map(line_of).collect::<Vec<_>>(), [line - 1]);
            Ok(())
        })?;
        graph.run(&one)?;
        assert_eq!(buffer.to_vec()?, [1, 1]);
        Ok(())
    });
}

#[test]
fn a_replay_races_like_its_tasks() {
    on_every_npu(|_, device| {
        let (mut stream, other) = (device.stream()?, device.stream()?);
        let mut buffer = device.buffer::<u8>(2)?;
        let (mut graph, ()) =
            device.capture(MODE, [&mut stream], |[it]| it.fill(&mut buffer.slice_mut(..1)?, 1))?;
        other.fill(&mut buffer, 2)?;
        assert_eq!(broken_rule(graph.launch(&stream)), Rule::RaceStreams);
        other.synchronize()?;
        graph.launch(&stream)?;
        assert_eq!(broken_rule(other.fill(&mut buffer, 3)), Rule::RaceStreams);
        assert_eq!(broken_rule(buffer.to_vec()), Rule::RaceHost);
        other.fill(&mut buffer.slice_mut(1..)?, 3)?;
        device.synchronize()?;
        assert_eq!(buffer.to_vec()?, [1, 3]);
        Ok(())
    });
}

#[test]
fn the_host_holds_no_reference_that_a_launch_could_invalidate() {
    on_every_npu(|_, device| {
        let (mut stream, mut slot) = (device.stream()?, device.buffer::<u8>(1)?);
        let (mut input, mut output) = (device.pinned::<u8>(1)?, device.pinned::<u8>(2)?);
        let (mut graph, ()) = device.capture(MODE, [&mut stream], |[it]| {
            it.copy(&input, &mut slot)?;
            it.copy(&slot, &mut output.slice_mut(..1)?)
        })?;
        assert_eq!(broken_rule(output.as_slice()), Rule::RaceHost);
        assert_eq!(broken_rule(input.as_mut_slice()), Rule::RaceHost);
        assert_eq!((input.as_slice()?, output.slice(1..)?.as_slice()?), (&[0][..], &[0][..]));
        assert_eq!(broken_rule(output.read_with(|_| graph.launch(&stream))?), Rule::RaceStreams);
        assert_eq!(broken_rule(input.write_with(|_| graph.launch(&stream))?), Rule::RaceStreams);
        assert!(
            catch_unwind(AssertUnwindSafe(|| output.read_with(|_| panic!("on purpose")))).is_err()
        );
        input.read_with(|_| graph.run(&stream))??;
        drop(graph);
        output.as_mut_slice().map(drop)
    });
}

#[test]
fn a_graph_keeps_its_buffers_and_a_replay_keeps_its_graph() {
    on_every_npu(|npu, device| {
        let (mut stream, mut output) = (device.stream()?, device.pinned::<u8>(1)?);
        let (mut graph, ()) = device.capture(MODE, [&mut stream], |[it]| {
            let (input, mut scratch) = (device.buffer_from(&[5_u8])?, device.buffer(1)?);
            it.copy(&input, &mut scratch)?;
            it.copy(&scratch, &mut output)
        })?;
        graph.run(&stream)?;
        graph.launch(&stream)?;
        drop(graph);
        assert_eq!((npu.stats().live.graphs, npu.stats().live.allocations), (1, 3));
        stream.synchronize()?;
        assert_eq!((npu.stats().live.graphs, npu.stats().live.allocations), (0, 1));
        assert_eq!(output.as_slice()?, [5]);
        Ok(())
    });
}

#[test]
fn a_capture_closes_on_an_error_and_on_a_panic() {
    on_every_npu(|npu, device| {
        let (mut one, mut other) = (device.stream()?, device.stream()?);
        let mut buffer = device.buffer::<u8>(1)?;
        let failed = device.capture(MODE, [&mut one], |[it]| {
            it.fill(&mut device.buffer::<u8>(1)?, 1)?;
            buffer.slice(2..).map(drop)
        });
        assert_eq!(failed.map(drop), Err(Invalid::OutOfRange { len: 1 }.into()));
        let panicking = || {
            device.capture::<2, ()>(MODE, [&mut one, &mut other], |[_, side]| {
                side.fill(&mut device.buffer::<u8>(1)?, 1)?;
                side.group(|_| panic!("on purpose")).map(drop)
            })
        };
        assert!(catch_unwind(AssertUnwindSafe(panicking)).is_err());
        assert_eq!((npu.stats().live.graphs, npu.stats().live.allocations), (0, 1));
        other.fill(&mut buffer, 2)?;
        device.synchronize()?;
        assert_eq!(buffer.to_vec()?, [2]);
        device.capture(MODE, [&mut other], |[it]| it.group(|_| Ok(()))).map(drop)
    });
}

#[test]
fn the_mode_says_whose_blocking_copies_are_refused() {
    on_every_npu(|_, device| {
        let (mut stream, buffer) = (device.stream()?, device.buffer::<u8>(1)?);
        let is_refused = || buffer.to_vec().is_err();
        for (mode, expected) in [
            (CaptureMode::Global, [true, true, false]),
            (CaptureMode::ThreadLocal, [true, false, false]),
            (CaptureMode::Relaxed, [false; 3]),
        ] {
            let (_, refused) = device.capture(mode, [&mut stream], |_| {
                assert_eq!(broken_rule(device.synchronize()), Rule::CaptureSyncDevice);
                device.pinned::<u8>(1)?.fill(1)?;
                let relaxed =
                    device.with_capture_mode(CaptureMode::Relaxed, || Ok(is_refused()))?;
                let elsewhere = std::thread::scope(|scope| scope.spawn(is_refused).join().unwrap());
                Ok([is_refused(), elsewhere, relaxed])
            })?;
            assert_eq!(refused, expected, "{mode:?}");
        }
        buffer.to_vec().map(drop)
    });
}

#[test]
fn a_capture_takes_only_its_contexts_streams_and_only_unshared_ones() {
    on_every_npu(|_, device| {
        let (mut stream, context) = (device.stream()?, device.create_context()?);
        let shared = Err(Invalid::SharedStream.into());
        let clone = stream.clone();
        assert_eq!(device.capture(MODE, [&mut stream], |_| Ok(())).map(drop), shared);
        drop(clone);
        let mut default = device.default_stream()?;
        assert_eq!(device.capture(MODE, [&mut default], |_| Ok(())).map(drop), shared);
        let foreign = context.capture(MODE, [&mut stream], |_| Ok(()));
        assert_eq!(broken_rule(foreign), Rule::CaptureWrongContext);
        let mixed = device.capture(MODE, [&mut stream, &mut context.stream()?], |_| Ok(()));
        assert_eq!(broken_rule(mixed), Rule::StreamWrongContext);
        let (mut graph, ()) = device.capture(MODE, [&mut stream], |_| Ok(()))?;
        assert_eq!(broken_rule(graph.launch(&context.stream()?)), Rule::GraphWrongContext);
        Ok(())
    });
}

#[test]
fn fixed_storage_holds_any_number_of_tasks_on_the_same_bytes() {
    let npu = npu(0);
    let mut storage = storage! { graphs: 1, captured: 4 };
    let runtime = Runtime::with_storage(&npu, &mut storage).unwrap();
    let device = runtime.device(0).unwrap();
    let (mut stream, mut buffer) = (device.stream().unwrap(), device.buffer::<u8>(64).unwrap());
    for _ in 0..if cfg!(miri) { 1 } else { 3 } {
        let mut capture = |step| {
            device.capture(MODE, [&mut stream], |[it]| {
                (0..64).step_by(step).try_for_each(|at| it.fill(&mut buffer.slice_mut(at..=at)?, 9))
            })
        };
        assert_eq!(capture(2).map(drop), Err(Error::Full(Full(TableKind::Captured))));
        let (mut graph, ()) = capture(1).unwrap();
        assert_eq!(capture(1).map(drop), Err(Error::Full(Full(TableKind::Graphs))));
        graph.run(&stream).unwrap();
    }
    assert_eq!(buffer.to_vec(), Ok(vec![9; 64]));
}

/// Uses every call on graphs, and ends with a replay in flight.
fn everything(npu: &MockNpu) -> Result<()> {
    let device = Runtime::new(npu.clone())?.device(0)?;
    let (mut one, mut other, mut sum) = (device.stream()?, device.stream()?, device.buffer(1)?);
    let (mut graph, mut group) = device.capture(MODE, [&mut one, &mut other], |[one, other]| {
        one.copy(&device.buffer_from(&[1])?, &mut sum)?;
        other.wait_for(&one)?;
        other.group(|kernels| add(kernels, &device.buffer_from(&[2])?, &mut sum))
    })?;
    graph.run(&one)?;
    group.update(&mut other, |kernels| add(kernels, &device.buffer_from(&[3])?, &mut sum))?;
    graph.launch(&other)
}

#[test]
fn each_backend_call_may_fail_and_leaves_no_scope_open() {
    let mut errors = 0;
    for nth in (1..).step_by(if cfg!(miri) { 47 } else { 1 }) {
        let npu = npu(nth % 2);
        npu.fail_any_call(nth, AclCode::RT_INTERNAL_ERROR).unwrap();
        let (result, logged) = crate::warnings::logged(|| everything(&npu));
        let stats = npu.stats();
        if stats.armed_faults > 0 {
            assert_eq!((result, logged), (Ok(()), vec![]));
            break;
        }
        assert!(matches!(result, Ok(()) | Err(Error::Device(_))), "call {nth}: {result:?}");
        assert_eq!(stats.invalid_releases, 0, "call {nth}");
        errors += usize::from(result.is_err());
        let is_release = |line: &String| {
            ["Free", "Destroy", "Reset", "Finalize"].iter().any(|it| line.contains(it))
        };
        if !logged.iter().any(is_release) {
            assert_clean(&npu);
        }
    }
    assert!(cfg!(miri) || errors > 40, "{errors}");
}

#[test]
fn no_reference_leaves_a_capture_that_uses_its_bytes() {
    on_every_npu(|_, device| {
        let (mut stream, mut slot) = (device.stream()?, device.buffer::<u8>(1)?);
        let (mut input, mut output) = (device.pinned::<u8>(1)?, device.pinned::<u8>(1)?);
        let captured = device.capture(MODE, [&mut stream], |[it]| {
            it.copy(&input, &mut slot)?;
            it.copy(&slot, &mut output)?;
            assert_eq!(broken_rule(input.as_mut_slice()), Rule::RaceHost);
            assert_eq!(broken_rule(output.as_slice()), Rule::RaceHost);
            Ok(())
        });
        captured.map(drop)
    });
}
