use std::collections::BTreeSet;

use aclguard_hal_mock::ModelRun;

use super::*;
use crate::logs::logged_by;

#[test]
fn a_queued_run_takes_its_addresses_at_the_call_and_its_bytes_when_it_starts() {
    let rig = Rig::for_models(0);
    let (model, io) = (rig.load(&doubler(&[1])).unwrap(), rig.io(&[&[1.0]], &[&[0.0]]));
    rig.store(None, rig.buffer(io.inputs, 0).0.addr(), 4_f32.to_bits());
    rig.queue(model, io, None).unwrap();
    // SAFETY: the dataset is live, and not used again.
    unsafe { rig.destroy_dataset(io.inputs) }.unwrap();
    assert_eq!(rig.output(io, 0), [0.0]);
    assert_eq!((rig.sync(None), rig.output(io, 0)), (Ok(()), vec![8.0]));
}

#[test]
fn a_run_that_races_its_upload_gives_different_bytes_under_different_seeds() {
    let results = BTreeSet::from_iter(SEEDS.map(|seed| {
        let rig = Rig::for_models(seed);
        let (model, io) = (rig.load(&doubler(&[1])).unwrap(), rig.io(&[&[1.0]], &[&[0.0]]));
        rig.store(rig.stream(), rig.buffer(io.inputs, 0).0.addr(), 4_f32.to_bits());
        rig.queue(model, io, None).and(rig.sync(None)).unwrap();
        rig.output(io, 0)[0] as u32
    }));
    assert_eq!(results, BTreeSet::from([2, 8]));
}

#[test]
fn a_blocking_run_allocates_an_output_that_has_no_memory() {
    let rig = Rig::for_models(0);
    let (model, io) = (rig.load(&doubler(&[2])).unwrap(), rig.io(&[&[1.0, 2.0]], &[&[]]));
    assert_eq!((rig.infer(model, io), rig.output(io, 0)), (Ok(()), vec![2.0, 4.0]));
    assert_eq!(rig.stats().live.allocations, 2);
}

#[test]
fn a_run_is_refused_with_the_vendors_code() {
    let rig = Rig::for_models(0);
    let (model, stream) = (rig.load(&doubler(&[20])).unwrap(), rig.stream());
    let good = rig.io(&[&[1.0; 20]], &[&[0.0; 20]]);
    assert_eq!(rig.queue(RawModel(9), good, None), code(145003));
    assert_eq!(rig.queue(model, rig.io(&[], &[&[0.0; 20]]), None), code(145000));
    assert_eq!(rig.queue(model, rig.io(&[&[1.0; 3]], &[&[0.0; 20]]), None), code(500002));
    assert_eq!(rig.queue(model, rig.io(&[&[1.0; 20]], &[&[]]), None), code(500002));
    assert_eq!(rig.infer(model, good), code(500002), "the failed calls have fixed the mode");
    rig.capture(stream, || assert_eq!(rig.queue(model, good, stream), code(107027)));
    rig.create_context(0).unwrap();
    assert_eq!((rig.queue(model, good, None), rig.stats().pending_tasks), (code(107004), 0));
}

#[test]
fn a_buffer_that_is_short_by_up_to_64_bytes_passes() {
    let rig = Rig::for_models(0);
    let (model, io) = (rig.load(&doubler(&[20])).unwrap(), rig.io(&[&[1.0; 4]], &[&[7.0; 5]]));
    assert_eq!((rig.infer(model, io), rig.output(io, 0)), (Ok(()), vec![2.0, 2.0, 2.0, 2.0, 0.0]));
}

#[test]
fn a_queued_run_faults_without_its_memory_or_its_model() {
    let rig = Rig::for_models(0);
    let (model, io) = (rig.load(&doubler(&[1])).unwrap(), rig.io(&[&[1.0]], &[&[0.0]]));
    rig.queue(model, io, None).unwrap();
    // SAFETY: the mock checks the later use.
    unsafe { rig.free(std::ptr::NonNull::new(rig.buffer(io.outputs, 0).0).unwrap()) }.unwrap();
    assert_eq!(rig.sync(None), code(507011));
    rig.assert_message("model `double`: output `y`: the 4 bytes at");

    rig.queue(model, io, None).and(rig.unload(model)).unwrap();
    assert_eq!(rig.sync(None), code(507011));
    rig.assert_message("it was unloaded");
}

#[test]
fn a_size_from_a_file_allocates_nothing_by_itself() {
    let rig = Rig::for_models(0);
    let huge = Builder::new("huge").output(floats("y", &[1 << 50]));
    let (model, io) = (rig.load(&huge).unwrap(), rig.io(&[], &[&[]]));
    assert_eq!(rig.infer(model, io), code(507011));
    rig.assert_message("do not fit in the memory of device 0");
}

#[test]
fn a_closure_that_fails_faults_its_run() {
    type Closure = fn(&mut ModelRun) -> HalResult<()>;
    let closures: [(Closure, i32, &str); 5] = [
        (|_| code(507018), 507018, "returned an error"),
        (|_| panic!("oops"), 507011, "panicked: oops"),
        (|run| run.input::<f64>(0).map(drop), 507011, "returned an error"),
        (|run| run.set_output(0, &[0_u8]).or(Ok(())), 507011, "has 4 bytes, not 1"),
        (|run| run.set_output_shape(0, &[1]), 507011, "only a model with dynamic shapes"),
    ];
    let rig = Rig::for_models(0);
    let (model, io) = (rig.load(&doubler(&[1])).unwrap(), rig.io(&[&[1.0]], &[&[7.0]]));
    for (closure, expected, reason) in closures {
        rig.register_model("double", closure);
        assert_eq!((rig.infer(model, io), rig.output(io, 0)), (code(expected), vec![7.0]));
        rig.assert_message(reason);
    }
}

#[test]
fn a_fault_can_be_injected_into_either_kind_of_run() {
    let rig = Rig::for_models(0);
    let [blocking, queued] = [(); 2].map(|()| rig.load(&doubler(&[1])).unwrap());
    let io = rig.io(&[&[1.0]], &[&[0.0]]);
    rig.fail_task(1, AclCode(507011)).and(rig.fail_task(2, AclCode(507015))).unwrap();
    let results = [rig.infer(blocking, io), rig.queue(queued, io, None), rig.sync(None)];
    assert_eq!((results, rig.output(io, 0)), ([code(507011), Ok(()), code(507015)], vec![0.0]));
}

#[test]
fn stand_ins_follow_the_inputs_alone_and_are_announced_once() {
    let outputs = |seed, inputs: [f32; 3]| {
        let rig = Rig::seeded(seed).initialized();
        let model = rig.load(&doubler(&[1]).output(floats("z", &[50]))).unwrap();
        let ios = inputs.map(|input| rig.io(&[&[input]], &[&[9.0], &[9.0; 50]]));
        let lines = logged_by(|| ios.into_iter().for_each(|io| rig.infer(model, io).unwrap()));
        assert_eq!(lines.len(), 1);
        assert!(lines[0].starts_with("the outputs of model \"double\" are stand-ins"), "{lines:?}");
        ios.map(|io| rig.output(io, 1))
    };
    let [first, second, first_again] = outputs(0, [1.0, 2.0, 1.0]);
    assert!(first.iter().chain(&second).all(|value| (0.0..1.0).contains(value)));
    assert_ne!(first, second);
    assert_eq!(first, first_again);
    assert_eq!(outputs(1, [2.0; 3])[0], second);
}
