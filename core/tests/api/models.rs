use std::sync::mpsc;

use aclguard_core::hal::ModelSource::{File, Memory};
use aclguard_core::hal::{AclCode, DataType, Lifecycle, ModelSizes, RunMode, Side};
use aclguard_core::{Device, Error, Gear, Invalid, Model, Result, Rule, Runtime, WorkMemory};
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Builder, Tensor};

use crate::{assert_clean, broken_rule, invalid, line_of, npu, on_every_npu, open};

const SIZES: ModelSizes = ModelSizes { work: 4096, weights: 256 };

/// A model that doubles a tensor of this shape.
pub fn doubler(npu: &MockNpu, shape: &[i64]) -> Builder {
    npu.register_model("doubler", |run| {
        let doubled: Vec<i32> = run.input::<i32>(0)?.iter().map(|x| 2 * x).collect();
        run.set_output(0, &doubled)
    });
    Builder::new("doubler")
        .input(Tensor::new("x", DataType::INT32, shape))
        .output(Tensor::new("y", DataType::INT32, shape))
        .operator("scale", "Muls")
        .operator("cast", "Cast")
        .work_size(SIZES.work as u64)
        .weight_size(SIZES.weights as u32)
}

pub fn load<'s>(device: &Device<'s, MockNpu>, model: Builder) -> Result<Model<'s, MockNpu>> {
    device.load_model(Memory(&model.build()))
}

pub fn run_once(device: &Device<'_, MockNpu>, model: &mut Model<'_, MockNpu>) -> Result<Vec<i32>> {
    let (x, mut y) = (device.buffer_from(&[1, 2])?, device.buffer::<i32>(2)?);
    model.run(Gear::Fixed, [x.reads()], [y.writes()])?;
    y.to_vec()
}

#[test]
#[cfg_attr(miri, ignore = "it writes a file")]
fn the_four_loads_give_the_same_results() {
    on_every_npu(|npu, device| {
        let (image, file) = (doubler(npu, &[2]).build(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, &image).unwrap();
        let path = std::ffi::CString::new(file.path().to_str().unwrap()).unwrap();
        for source in [File(&path), Memory(&image)] {
            assert_eq!(device.model_sizes(source)?, SIZES);
            let (work, weights) =
                (WorkMemory::new(device.buffer(SIZES.work)?), device.buffer(SIZES.weights)?);
            let lent = device.load_model_into(source, Some(&work), Some(weights))?;
            drop(work);
            for mut model in [device.load_model(source)?, lent] {
                assert_eq!(run_once(&device, &mut model)?, [2, 4]);
            }
        }
        Ok(())
    });
}

#[test]
fn a_failed_load_names_its_cause_and_leaves_nothing() {
    on_every_npu(|npu, device| {
        let image = doubler(npu, &[2]).build();
        let code = |result: Result<Model<_>>| match result {
            Err(Error::Device(error)) => error.code(),
            other => panic!("{other:?}"),
        };
        assert_eq!(broken_rule(device.load_model(Memory(&image[..9]))), Rule::LoadShortImage);
        assert_eq!(code(device.load_model(Memory(&[0; 300]))), AclCode::GE_PARAM_INVALID);
        let few = Some(device.buffer(1)?);
        assert_eq!(
            code(device.load_model_into(Memory(&image), None, few)),
            AclCode::GE_PARAM_INVALID
        );
        let foreign = Some(device.create_context()?.buffer(SIZES.weights)?);
        assert_eq!(
            invalid(device.load_model_into(Memory(&image), None, foreign)),
            Invalid::OtherContext
        );

        let (stream, mut busy) = (device.stream()?, device.buffer(SIZES.weights)?);
        stream.fill(&mut busy, 1)?;
        assert_eq!(
            broken_rule(device.load_model_into(Memory(&image), None, Some(busy))),
            Rule::RaceHost
        );
        Ok(())
    });
}

#[test]
fn a_description_leaves_out_the_selector() {
    let npu = npu(0);
    let model = load(&open(&npu), doubler(&npu, &[-1, 3]).batch_gears([1, 4])).unwrap();
    assert_eq!((model.input_count(), model.output_count()), (1, 1));
    let (x, y) = (model.input(0).unwrap(), model.output(0).unwrap());
    assert_eq!((x.name, x.size, x.data_type, x.dims()), (c"x", 48, DataType::INT32, &[-1, 3][..]));
    assert_eq!(y.size, 48);
    assert_eq!(invalid(model.input(1)), Invalid::OutOfRange { len: 1 });
    assert_eq!(model.batch_sizes().unwrap().collect::<Vec<_>>(), [1, 4]);
    assert_eq!((model.resolutions().unwrap().len(), model.shapes().unwrap().len()), (0, 0));
}

#[test]
fn a_queued_run_holds_its_buffers_until_a_wait() {
    on_every_npu(|npu, device| {
        let (stream, mut model) = (device.stream()?, load(&device, doubler(npu, &[2]))?);
        let (mut x, mut y) = (device.buffer_from(&[3, 4])?, device.buffer::<i32>(2)?);
        let line = line!() + 1;
        stream.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()])?;
        let Err(Error::Misuse(early)) = y.to_vec() else { panic!("the output was read early") };
        assert_eq!(early.rule(), Rule::OutputReadEarly);
        assert!(early.related().any(|site| line_of(site) == line));
        assert_eq!(broken_rule(x.fill(0)), Rule::OutputReadEarly);
        let elsewhere = device.stream()?.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()]);
        assert_eq!(broken_rule(elsewhere), Rule::ExecuteConcurrent);
        stream.synchronize()?;
        assert_eq!(y.to_vec()?, [6, 8]);
        assert_eq!(broken_rule(run_once(&device, &mut model)), Rule::ExecuteModeMixed);
        Ok(())
    });
}

#[test]
fn callbacks_get_the_results_of_runs_whose_batch_size_changes() {
    // More than the runs that share one allocation for their selectors.
    let runs = if cfg!(miri) { 3 } else { 150 };
    on_every_npu(|npu, device| {
        let mut model = load(&device, doubler(npu, &[-1, 1]).batch_gears([1, 2, 3]))?;
        let (stream, x, (sender, results)) =
            (device.stream()?, device.buffer_from(&[1, 2, 3])?, mpsc::channel());
        for size in (1..=3).cycle().take(runs) {
            let (mut y, sender) = (device.buffer::<i32>(3)?, sender.clone());
            stream.run(&mut model, Gear::Batch(size), [x.reads()], [y.writes()])?;
            stream.callback(move || sender.send(y.to_vec()).unwrap())?;
        }
        stream.synchronize()?;
        let expected = [[2, 0, 0], [2, 4, 0], [2, 4, 6]].map(|y| Ok(y.to_vec()));
        assert!(results.try_iter().eq(expected.into_iter().cycle().take(runs)));
        Ok(())
    });
}

#[test]
fn resolutions_and_dims_are_gears_too() {
    on_every_npu(|npu, device| {
        let (x, mut y) = (device.buffer_from(&[1, 2, 3, 4, 5, 6])?, device.buffer::<i32>(6)?);
        let mut model = load(&device, doubler(npu, &[-1, -1]).resolution_gears([[1, 2], [2, 3]]))?;
        assert_eq!(model.resolutions()?.collect::<Vec<_>>(), [[1, 2], [2, 3]]);
        model.run(Gear::Resolution { height: 1, width: 2 }, [x.reads()], [y.writes()])?;
        assert_eq!(
            (y.to_vec()?, model.current_output(0)?.dims()),
            (vec![2, 4, 0, 0, 0, 0], &[1, 2][..])
        );

        let mut model = load(&device, doubler(npu, &[2, -1]).dims_gears([[2], [3]]))?;
        assert_eq!(model.shapes()?, [[2, 2], [2, 3]]);
        model.run(Gear::Dims(&[2, 2]), [x.reads()], [y.writes()])?;
        assert_eq!(y.to_vec()?, [2, 4, 6, 8, 0, 0]);
        let mut run = |gear| model.run(gear, [x.reads()], [y.writes()]);
        assert_eq!(broken_rule(run(Gear::Dims(&[2, 1]))), Rule::GearUnknown);
        assert_eq!(broken_rule(run(Gear::Batch(0))), Rule::GearZero);
        assert_eq!(invalid(run(Gear::Dims(&[1; 200]))), Invalid::OutOfRange { len: 128 });
        assert_eq!(invalid(run(Gear::Fixed)), Invalid::GearMissing);
        Ok(())
    });
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    on_every_npu(|npu, device| {
        let mut model = load(&device, doubler(npu, &[2]))?;
        let (x, mut y) = (device.buffer::<i32>(32)?, device.buffer::<i32>(32)?);
        let (side, index) = (Side::Input, 0);
        let mut with_inputs = |inputs: Vec<_>| invalid(model.run(Gear::Fixed, inputs, []));
        let (short, shifted) = (x.slice(..1)?, x.slice(1..)?);
        assert_eq!(with_inputs(vec![]), Invalid::TensorCount { side, given: 0, needed: 1 });
        assert_eq!(
            with_inputs(vec![x.reads(), x.reads()]),
            Invalid::TensorCount { side, given: 2, needed: 1 }
        );
        assert_eq!(
            with_inputs(vec![short.reads()]),
            Invalid::TensorSize { side, index, size: 4, needed: 8 }
        );
        assert_eq!(with_inputs(vec![shifted.reads()]), Invalid::TensorAlignment { side, index });
        assert_eq!(
            invalid(model.run(Gear::Fixed, [x.reads()], [y.reads()])),
            Invalid::ReadOnlyOutput { index }
        );
        assert_eq!(invalid(model.run(Gear::Batch(1), [x.reads()], [y.writes()])), Invalid::NoGears);
        let foreign = open(&MockNpu::new()).buffer::<i32>(2)?;
        assert_eq!(
            invalid(model.run(Gear::Fixed, [foreign.reads()], [y.writes()])),
            Invalid::OtherRuntime
        );
        if npu.run_mode() == Ok(RunMode::Host) {
            let pinned = device.pinned::<i32>(2)?;
            let ran = model.run(Gear::Fixed, [pinned.reads()], [y.writes()]);
            assert_eq!(broken_rule(ran), Rule::IoNotDeviceMemory);
        }
        let mut dynamic = load(&device, doubler(npu, &[-1]).dynamic())?;
        assert_eq!(invalid(run_once(&device, &mut dynamic)), Invalid::InputShape { index: 0 });
        Ok(())
    });
}

#[test]
fn an_output_takes_its_padding_too() {
    on_every_npu(|npu, device| {
        let (stream, mut model) = (device.stream()?, load(&device, doubler(npu, &[2]))?);
        let (x, mut y) = (device.buffer_from(&[1, 2])?, device.buffer::<i32>(18)?);
        let bare = stream.run(&mut model, Gear::Fixed, [x.reads()], [y.slice_mut(..2)?.writes()]);
        assert_eq!(
            invalid(bare),
            Invalid::TensorSize { side: Side::Output, index: 0, size: 8, needed: 64 }
        );
        stream.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()])?;
        assert_eq!(broken_rule(y.slice(15..16)?.to_vec()), Rule::OutputReadEarly);
        assert_eq!(y.slice(16..)?.to_vec()?, [0, 0]);
        stream.run(&mut model, Gear::Fixed, [x.reads()], [y.slice_mut(16..)?.writes()])?;
        stream.synchronize()?;
        assert_eq!(y.slice(16..)?.to_vec()?, [2, 4]);
        Ok(())
    });
}

#[test]
fn models_share_work_memory_only_in_order() {
    on_every_npu(|npu, device| {
        let (image, work) =
            (doubler(npu, &[2]).build(), WorkMemory::new(device.buffer(SIZES.work)?));
        let load = || device.load_model_into(Memory(&image), Some(&work), None);
        let (mut first, mut second, stream) = (load()?, load()?, device.stream()?);
        let (x, mut y, mut z) =
            (device.buffer_from(&[1, 2])?, device.buffer::<i32>(2)?, device.buffer::<i32>(2)?);
        stream.run(&mut first, Gear::Fixed, [x.reads()], [y.writes()])?;
        let unordered = device.stream()?.run(&mut second, Gear::Fixed, [x.reads()], [z.writes()]);
        assert_eq!(broken_rule(unordered), Rule::WorkMemoryRace);
        stream.run(&mut second, Gear::Fixed, [y.reads()], [z.writes()])?;
        stream.synchronize()?;
        assert_eq!(z.to_vec()?, [4, 8]);
        Ok(())
    });
}

#[test]
fn blocking_runs_in_one_work_memory_take_turns() {
    let npu = npu(0);
    let (device, image) = (open(&npu), doubler(&npu, &[2]).build());
    let running = std::sync::Mutex::new(());
    npu.register_model("doubler", move |run| {
        let _alone = running.try_lock().expect("two runs overlap");
        std::thread::sleep(std::time::Duration::from_millis(2));
        run.set_output(0, &[2, 4])
    });
    let work = WorkMemory::new(device.buffer(SIZES.work).unwrap());
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let mut model = device.load_model_into(Memory(&image), Some(&work), None).unwrap();
                (0..4).for_each(|_| assert_eq!(run_once(&device, &mut model), Ok(vec![2, 4])));
            });
        }
    });
}

#[test]
fn everything_may_be_dropped_under_a_queued_run() {
    on_every_npu(|npu, device| {
        let (image, stream) = (doubler(npu, &[-1]).batch_gears([1, 2]).build(), device.stream()?);
        let (work, weights) =
            (WorkMemory::new(device.buffer(SIZES.work)?), device.buffer(SIZES.weights)?);
        let mut model = device.load_model_into(Memory(&image), Some(&work), Some(weights))?;
        let (x, mut y) = (device.buffer_from(&[5, 6])?, device.buffer::<i32>(2)?);
        stream.run(&mut model, Gear::Batch(2), [x.reads()], [y.writes()])?;
        let (result, logged) = crate::warnings::logged(|| {
            drop((work, model, x, device));
            assert_eq!(npu.stats().live.models, 1);
            stream.synchronize().and_then(|()| y.to_vec())
        });
        assert_eq!((result?, logged), (vec![10, 12], vec![]));
        assert_eq!((npu.stats().live.models, npu.stats().live.allocations), (0, 1));
        Ok(())
    });
}

#[test]
fn fixed_storage_runs_a_model_or_names_the_table() {
    let npu = npu(0);
    let image = doubler(&npu, &[2]).build();
    let run = |runtime: Runtime<'_, _>| {
        let device = runtime.device(0)?;
        run_once(&device, &mut device.load_model(Memory(&image))?)
    };
    let mut storage = aclguard_core::storage! { models: 1, wrappers: 4 };
    assert_eq!(run(Runtime::with_storage(&npu, &mut storage).unwrap()), Ok(vec![2, 4]));
    let mut storage = aclguard_core::storage! { models: 1, wrappers: 3 };
    let full = run(Runtime::with_storage(&npu, &mut storage).unwrap());
    assert!(matches!(full, Err(Error::Full(full)) if full.0.name() == "wrappers"), "{full:?}");
    assert_clean(&npu);
}

#[test]
fn each_backend_call_may_fail_with_no_panic_or_double_release() {
    let inference = |npu: &MockNpu| -> Result<()> {
        let device = Runtime::new(npu.clone())?.device(0)?;
        let image = doubler(npu, &[-1]).batch_gears([1, 2]).build();
        let (work, weights) =
            (WorkMemory::new(device.buffer(SIZES.work)?), device.buffer(SIZES.weights)?);
        let mut model = device.load_model_into(Memory(&image), Some(&work), Some(weights))?;
        let (x, mut y) = (device.buffer::<i32>(2)?, device.buffer::<i32>(2)?);
        device.stream()?.run(&mut model, Gear::Batch(2), [x.reads()], [y.writes()])
    };
    for nth in (1..).step_by(if cfg!(miri) { 29 } else { 1 }) {
        let npu = npu(0);
        npu.fail_any_call(nth, AclCode::RT_INTERNAL_ERROR).unwrap();
        let (result, logged) = crate::warnings::logged(|| inference(&npu));
        if npu.stats().armed_faults > 0 {
            return assert_eq!((result, nth > 50), (Ok(()), true));
        }
        assert!(matches!(result, Ok(()) | Err(Error::Device(_))), "call {nth}: {result:?}");
        assert_eq!(npu.stats().invalid_releases, 0, "call {nth}");
        if logged.is_empty() {
            assert_clean(&npu);
        }
    }
}

#[test]
fn pinned_memory_has_no_padding_for_an_output() {
    let npu = MockNpu::builder().run_mode(RunMode::Device).build();
    let device = open(&npu);
    let mut model = load(&device, doubler(&npu, &[2])).unwrap();
    let x = device.buffer_from(&[1, 2]).unwrap();
    let [mut tight, mut padded] = [2, 16].map(|len| device.pinned::<i32>(len).unwrap());
    let too_small = Invalid::TensorSize { side: Side::Output, index: 0, size: 8, needed: 64 };
    assert_eq!(invalid(model.run(Gear::Fixed, [x.reads()], [tight.writes()])), too_small);
    model.run(Gear::Fixed, [x.reads()], [padded.writes()]).unwrap();
    assert_eq!(padded.as_slice().unwrap()[..2], [2, 4]);
}

#[test]
fn a_queued_run_that_fails_may_have_started() {
    on_every_npu(|npu, device| {
        let (mut model, stream) = (load(&device, doubler(npu, &[2]))?, device.stream()?);
        let (x, mut y) = (device.buffer::<i32>(2)?, device.buffer::<i32>(2)?);
        npu.fail_call("aclmdlExecuteAsync", 1, AclCode::GE_FAILURE).unwrap();
        let failed = stream.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()]);
        assert!(matches!(failed, Err(Error::Device(_))));
        assert_eq!(broken_rule(y.to_vec()), Rule::OutputReadEarly);
        stream.synchronize()?;
        assert!(crate::failed_tasks::is_tainted(y.to_vec()));
        Ok(())
    });
}
