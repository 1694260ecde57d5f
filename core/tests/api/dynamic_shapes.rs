//! Models whose shapes are worked out in each run.

use aclguard_core::hal::CaptureMode;
use aclguard_core::{Gear, Invalid, Rule};
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Builder, DataType, Tensor};

use crate::models::{doubler, load};
use crate::{broken_rule, invalid, on_every_npu};

/// It doubles from 1 to 4 numbers.
fn ranged(npu: &MockNpu) -> Builder {
    _ = doubler(npu, &[-1]);
    let tensor = |name| Tensor::new(name, DataType::INT32, [-1]).with_ranges([(1, 4)]);
    Builder::new("doubler").input(tensor("x")).output(tensor("y")).dynamic()
}

#[test]
fn ranges_bound_a_queued_run() {
    on_every_npu(|npu, device| {
        let (stream, mut model) = (device.stream()?, load(&device, ranged(npu))?);
        let (x, mut y) = (device.buffer_from(&[1, 2, 3, 4, 5])?, device.buffer::<i32>(4)?);
        for (gear, len) in [(Gear::Batch(2), 2), (Gear::Dims(&[3]), 3), (Gear::Shapes(&[&[4]]), 4)]
        {
            stream.run(&mut model, gear, [x.reads()], [y.writes()])?;
            stream.synchronize()?;
            assert_eq!(y.slice(..len)?.to_vec()?, [2, 4, 6, 8][..len]);
            assert_eq!(model.current_output(0)?.dims(), [len as i64]);
        }
        let mut run = |gear| stream.run(&mut model, gear, [x.reads()], [y.writes()]);
        assert_eq!(invalid(run(Gear::Shapes(&[&[2, 2]]))), Invalid::InputShape { index: 0 });
        assert!(run(Gear::Batch(5)).is_err());
        let mut small = device.buffer::<i32>(3)?;
        assert!(stream.run(&mut model, Gear::Batch(1), [x.reads()], [small.writes()]).is_err());
        assert_eq!(npu.stats().pending_tasks, 0);
        Ok(())
    });
}

#[test]
fn the_callers_buffer_bounds_an_output_with_no_range() {
    on_every_npu(|npu, device| {
        let (stream, mut model) = (device.stream()?, load(&device, doubler(npu, &[-1]).dynamic())?);
        let (x, mut y) = (device.buffer_from(&[1, 2, 3])?, device.buffer::<i32>(2)?);
        let queued = stream.run(&mut model, Gear::Batch(2), [x.reads()], [y.writes()]);
        assert_eq!(invalid(queued), Invalid::UnboundedOutput { index: 0 });
        model.run(Gear::Batch(2), [x.reads()], [y.writes()])?;
        assert_eq!(y.to_vec()?, [2, 4]);
        assert!(model.run(Gear::Batch(3), [x.reads()], [y.writes()]).is_err());
        assert!(
            model.run(Gear::Batch(4), [x.reads()], [device.buffer::<i32>(4)?.writes()]).is_err()
        );
        Ok(())
    });
}

#[test]
fn a_graph_holds_only_a_run_with_dynamic_shapes() {
    on_every_npu(|npu, device| {
        let (mut fixed, mut dynamic) =
            (load(&device, doubler(npu, &[4]))?, load(&device, ranged(npu))?);
        let (mut stream, mut x, mut y) =
            (device.stream()?, device.buffer::<i32>(4)?, device.buffer::<i32>(4)?);
        let (mut graph, ()) =
            device.capture(CaptureMode::ThreadLocal, [&mut stream], |[stream]| {
                // SAFETY: the models and the stream outlive the graph, which only that stream launches.
                unsafe {
                    let refused = stream.run(&mut fixed, Gear::Fixed, [x.reads()], [y.writes()]);
                    assert_eq!(broken_rule(refused), Rule::ExecuteInCapture);
                    stream.run(&mut dynamic, Gear::Batch(4), [x.reads()], [y.writes()])
                }
            })?;
        for round in 1..3 {
            x.copy_from_slice(&[round; 4])?;
            graph.launch(&stream)?;
            assert_eq!(broken_rule(y.to_vec()), Rule::RaceHost);
            stream.synchronize()?;
            assert_eq!(y.to_vec()?, [2 * round; 4]);
        }
        Ok(())
    });
}
