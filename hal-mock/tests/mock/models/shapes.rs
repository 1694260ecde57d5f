use std::sync::{Arc, Mutex};

use super::*;

const SELECTOR: &[f32] = &[0.0];

#[test]
fn a_run_covers_the_batch_that_its_selector_holds_when_it_starts() {
    let rig = Rig::for_models(0);
    let model = rig.load(&doubler(&[-1, 1]).batch_gears([1, 3, 2])).unwrap();
    let io = || rig.io(&[&[1.0, 2.0, 3.0], SELECTOR], &[&[0.0; 3]]);
    let (unset, set, late) = (io(), io(), io());
    rig.batch(model, set, 2).and(rig.batch(model, late, 2)).unwrap();
    [unset, set, late].into_iter().for_each(|io| rig.queue(model, io, None).unwrap());
    rig.batch(model, late, 1).and(rig.sync(None)).unwrap();
    let outputs = [unset, set, late].map(|io| rig.output(io, 0));
    assert_eq!(outputs, [[2.0, 4.0, 6.0], [2.0, 4.0, 0.0], [2.0, 0.0, 0.0]]);

    let (desc, mut gears) = (rig.describe(model), [0; _]);
    // SAFETY: the description is live.
    unsafe {
        assert_eq!((rig.batch_gears(desc, &mut gears), &gears[..3]), (Ok(3), &[1, 3, 2][..]));
        assert_eq!(rig.current_output_dims(desc, 0).unwrap().dims(), [1, 1]);
    }
}

#[test]
fn resolutions_and_dims_reach_the_closure_as_shapes() {
    let (rig, seen) = (Rig::for_models(0), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&seen);
    rig.register_model("double", move |run| {
        log.lock().unwrap().push([run.input_shape(0)?.to_vec(), run.output_shape(0)?.to_vec()]);
        Ok(())
    });
    let by_size = rig.load(&doubler(&[1, -1, -1]).resolution_gears([[2, 3], [4, 4]])).unwrap();
    let by_dims = doubler(&[-1, 2, -1]).dims_gears([[1, 3], [2, 4]]).output_shape(0, 0, [6, 2, 1]);
    let by_dims = rig.load(&by_dims).unwrap();
    // One selector takes 8 bytes for each value, and the other 4.
    let [wide, narrow] =
        [4, 2].map(|words| rig.io(&[&[0.0; 16], &vec![0.0; words]], &[&[0.0; 16]]));
    let dims = |dims: &[i64]| IoDims::new(c"", dims).unwrap();
    let (mut sizes, mut listed) = ([[0; 2]; _], [IoDims::EMPTY; 2]);
    // SAFETY: the mock checks the handles and the addresses.
    unsafe {
        rig.set_resolution(by_size, wide.inputs, 1, 2, 3).and(rig.infer(by_size, wide)).unwrap();
        let set = |given: &[i64]| rig.set_input_dims(by_dims, narrow.inputs, 1, &dims(given));
        let refused = [&[][..], &[1, 3], &[1, 5, 3], &[2, 2, 3]].map(set);
        assert_eq!(refused, [100000, 145012, 145012, 145013].map(code));
        set(&[1, 2, 3]).and(rig.infer(by_dims, narrow)).unwrap();

        assert_eq!(rig.resolution_gears(rig.describe(by_size), &mut sizes), Ok(2));
        let desc = rig.describe(by_dims);
        assert_eq!(rig.dims_gears(desc, &mut listed[..1]), code(100000));
        assert_eq!((rig.dims_gear_count(desc), rig.dims_gears(desc, &mut listed)), (Ok(2), Ok(())));
    }
    assert_eq!(sizes[..2], [[2, 3], [4, 4]]);
    assert_eq!(listed, [dims(&[1, 2, 3]), dims(&[2, 2, 4])]);
    assert_eq!(*seen.lock().unwrap(), [[[1, 2, 3], [1, 2, 3]], [[1, 2, 3], [6, 2, 1]]]);
}

#[test]
fn a_gear_that_cannot_be_set_has_the_vendors_code() {
    let rig = Rig::for_models(0);
    let model = rig.load(&doubler(&[-1]).batch_gears([1, 2])).unwrap();
    let io = rig.io(&[&[0.0], SELECTOR], &[]);
    // SAFETY: the mock checks the handles and the address.
    let resolution = unsafe { rig.set_resolution(model, io.inputs, 1, 1, 1) };
    let results = [
        (rig.batch(model, io, 0), 100000),
        (rig.batch(model, rig.io(&[&[0.0]], &[]), 1), 100000),
        (rig.batch(model, rig.io(&[&[0.0], &[]], &[]), 1), 100000),
        (rig.batch(RawModel(9), io, 1), 145003),
        (resolution, 145012),
        (rig.batch(model, io, 3), 145013),
        (rig.batch(rig.load(&doubler(&[1])).unwrap(), io, 1), 145013),
    ];
    assert_eq!(results.map(|it| it.0), results.map(|it| code(it.1)));
}

#[test]
fn a_model_with_dynamic_shapes_takes_them_from_its_dataset_and_gives_them_back() {
    let rig = Rig::for_models(0);
    rig.register_model("positives", |run| {
        let kept = Vec::from_iter(run.input::<f32>(0)?.into_iter().filter(|x| *x > 0.0));
        run.set_output_shape(0, &[kept.len() as i64]).and_then(|()| run.set_output(0, &kept))
    });
    let positives = Builder::new("positives").input(floats("x", &[-1]).with_ranges([(2, 4)]));
    let model = rig.load(&positives.output(floats("y", &[-1])).dynamic()).unwrap();
    let io = |output: &[f32]| rig.io(&[&[5.0, -1.0, 6.0, 7.0]], &[output]);
    let (allocated, queued, short) = (io(&[]), io(&[0.0; 3]), io(&[0.0]));
    assert_eq!(rig.infer(model, allocated), code(100000), "no shape");
    for dims in [&[1][..], &[5], &[2, 2]] {
        rig.shape_input(allocated, dims);
        assert_eq!(rig.infer(model, allocated), code(100000), "{dims:?}");
    }

    [allocated, queued, short].into_iter().for_each(|io| rig.shape_input(io, &[3]));
    rig.infer(model, allocated).unwrap();
    assert_eq!((rig.output_dims(allocated), rig.output(allocated, 0)), (vec![2], vec![5.0, 6.0]));
    rig.queue(model, queued, None).and(rig.sync(None)).unwrap();
    assert_eq!((rig.output_dims(queued), rig.output(queued, 0)), (vec![2], vec![5.0, 6.0, 0.0]));
    assert_eq!(rig.infer(model, short), code(507011));
    rig.assert_message("output `y`: its 8 bytes do not fit in 4");
    // SAFETY: the description is live.
    assert_eq!(unsafe { rig.current_output_dims(rig.describe(model), 0) }, code(200001));
}
