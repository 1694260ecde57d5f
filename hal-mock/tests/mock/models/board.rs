//! A board's models may use the program's own memory, and a card's may not.

use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;

use super::{Io, doubler};
use crate::rig::*;

fn rig(mode: RunMode) -> Rig {
    let rig = Rig::with(MockNpu::builder().run_mode(mode)).initialized();
    rig.register_model("double", |run| {
        run.set_output(0, &Vec::from_iter(run.input::<f32>(0)?.iter().map(|x| 2.0 * x)))
    });
    rig
}

fn dataset_of(rig: &Rig, values: &mut [f32; 2]) -> RawDataset {
    let dataset = rig.create_dataset().unwrap();
    // SAFETY: the handles are live, and each test keeps the values until its run has ended.
    unsafe {
        let buffer = rig.create_data_buffer(values.as_mut_ptr().cast(), 8).unwrap();
        rig.add_dataset_buffer(dataset, buffer).unwrap();
    }
    dataset
}

#[test]
fn only_a_board_runs_a_model_on_the_programs_memory() {
    for (mode, result, wanted) in
        [(RunMode::Device, Ok(()), [2.0, 6.0]), (RunMode::Host, code(507011), [0.0; 2])]
    {
        for is_queued in [false, true] {
            let (rig, mut input, mut output) = (rig(mode), [1.0, 3.0], [0.0; 2]);
            let model = rig.load(&doubler(&[2])).unwrap();
            let io =
                Io { inputs: dataset_of(&rig, &mut input), outputs: dataset_of(&rig, &mut output) };
            let ran = match is_queued {
                true => rig.queue(model, io, None).and_then(|()| rig.sync(None)),
                false => rig.infer(model, io),
            };
            assert_eq!((ran, output), (result, wanted), "{mode:?} {is_queued}");
        }
    }
}

#[test]
fn a_board_takes_the_programs_memory_for_work_and_weights() {
    let (rig, mut work, mut weights) = (rig(RunMode::Device), [0_u8; 64], [0_u8; 64]);
    let file = doubler(&[2]).work_size(64).weight_size(64).build();
    let sizes = ModelSizes { work: 64, weights: 64 };
    let memory = ModelMemory { work: work.as_mut_ptr(), weights: weights.as_mut_ptr(), sizes };
    // SAFETY: both arrays outlive the model.
    let model = unsafe { rig.load_model_into(ModelSource::Memory(&file), memory) }.unwrap();
    let io = rig.io(&[&[1.0, 3.0]], &[&[0.0; 2]]);
    assert_eq!(rig.infer(model, io).and_then(|()| rig.unload(model)), Ok(()));
    assert_eq!(rig.output(io, 0), [2.0, 6.0]);
    assert!(work != [0; 64] && weights != [0; 64]);
}

#[test]
fn freed_device_memory_is_not_taken_for_the_programs() {
    let rig = rig(RunMode::Device);
    let (model, io) = (rig.load(&doubler(&[2])).unwrap(), rig.io(&[&[1.0, 3.0]], &[&[0.0; 2]]));
    rig.queue(model, io, None).unwrap();
    // SAFETY: the mock checks the address.
    unsafe { rig.free(std::ptr::NonNull::new(rig.buffer(io.inputs, 0).0).unwrap()) }.unwrap();
    assert_eq!(rig.sync(None), code(507011));
    rig.assert_message("were freed");
}
