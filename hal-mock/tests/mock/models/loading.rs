use std::{fs, ptr};

use aclguard_hal_mock::MockNpu;

use super::*;

fn sized() -> Builder {
    doubler(&[2]).work_size(1000).zero_copy_size(200).weight_size(64)
}

#[test]
#[cfg_attr(miri, ignore = "uses files")]
fn each_of_the_four_loads_gives_a_model_that_runs() {
    let (rig, folder, image) = (Rig::for_models(0), tempfile::tempdir().unwrap(), sized().build());
    fs::write(folder.path().join("double.om"), &image).unwrap();
    let (path, mut ids) = (c_path(folder.path().join("double.om")), Vec::new());
    for source in [ModelSource::File(&path), ModelSource::Memory(&image)] {
        let sizes = rig.model_sizes(source).unwrap();
        assert_eq!(sizes, ModelSizes { work: 1000, weights: 64 });
        let (work, weights) = (rig.alloc(1000).as_ptr(), rig.alloc(64).as_ptr());
        let memory = ModelMemory { work, weights, sizes };
        // SAFETY: the mock runs no code from a file, and the memory stays live.
        ids.extend(unsafe { [rig.load_model(source), rig.load_model_into(source, memory)] });
    }
    assert_eq!(ids, [1, 2, 3, 4].map(|id| Ok(RawModel(id))));
    for model in ids.into_iter().flatten() {
        let io = rig.io(&[&[1.0, 2.5]], &[&[0.0; 2]]);
        assert_eq!((rig.infer(model, io), rig.output(io, 0)), (Ok(()), vec![2.0, 5.0]));
    }
    assert_eq!(rig.load(&doubler(&[-1]).dynamic()), Ok(RawModel(0x8000_0000)));
}

#[test]
#[cfg_attr(miri, ignore = "uses files")]
fn a_load_that_cannot_work_says_why() {
    let (rig, folder, image) = (Rig::new(), tempfile::tempdir().unwrap(), sized().build());
    assert_eq!(rig.load_file(folder.path().join("missing.om")), code(145002));
    assert_eq!(rig.load_file(folder.path()), code(145002));
    assert_eq!(rig.load(&sized()), code(145001));
    let rig = rig.initialized();
    for (bytes, expected) in [(&image[..100], 145006), (&image[..image.len() - 1], 145000)] {
        fs::write(folder.path().join("cut.om"), bytes).unwrap();
        assert_eq!(rig.load_file(folder.path().join("cut.om")), code(expected));
        rig.assert_message("cut.om: it ");
    }
    assert_eq!(rig.load(&sized().chip("Ascend310B4")), code(500002));
    rig.assert_message("the model is for Ascend310B4, and the chip is Ascend910B1");
    assert_eq!(rig.stats().live.models, 0);
    assert!(rig.load(&sized().chip("Ascend910B4")).is_ok());
    rig.reset(0).unwrap();
    assert_eq!(rig.load(&sized()), code(107002));
}

#[test]
fn a_model_holds_device_memory_until_it_is_unloaded_or_reclaimed() {
    let rig = Rig::with(MockNpu::builder().device_memory(2200)).initialized();
    let free = || rig.memory_info().unwrap().free;
    let models = [(); 3].map(|()| rig.load(&sized()));
    assert_eq!((models, free()), ([Ok(RawModel(1)), Ok(RawModel(2)), code(245000)], 72));
    assert_eq!(rig.load(&doubler(&[1]).work_size(u64::MAX >> 1)), code(245000));
    assert_eq!([(); 2].map(|()| rig.unload(RawModel(1))), [Ok(()), code(145003)]);
    assert_eq!((free(), rig.stats().live.models, rig.stats().invalid_releases), (1136, 1, 1));

    rig.reset(0).and(rig.set_device(0)).unwrap();
    assert_eq!((free(), rig.stats().live.models, rig.stats().reclaimed.models), (2200, 0, 1));
}

#[test]
fn lent_memory_must_be_large_enough_and_stay_live() {
    let (rig, image) = (Rig::for_models(0), sized().build());
    let (work, weights) = (rig.alloc(1000), rig.alloc(64));
    let load = |work, work_size, weight_size| {
        let sizes = ModelSizes { work: work_size, weights: weight_size };
        let memory = ModelMemory { work, weights: weights.as_ptr(), sizes };
        // SAFETY: the mock runs no code from a file, and checks the memory at each use.
        unsafe { rig.load_model_into(ModelSource::Memory(&image), memory) }
    };
    assert_eq!([load(work.as_ptr(), 799, 64), load(ptr::null_mut(), 0, 63)], [code(145000); 2]);
    let (model, io) = (load(work.as_ptr(), 800, 64).unwrap(), rig.io(&[&[0.0; 2]], &[&[0.0; 2]]));
    let untouched = |memory: ptr::NonNull<u8>, at| rig.peek(memory.addr().get() + at) == FRESH_WORD;
    assert_eq!([untouched(weights, 60), untouched(work, 0)], [false, true]);
    rig.infer(model, io).unwrap();
    assert_eq!([untouched(work, 796), untouched(work, 800)], [false, true]);

    for (memory, part) in [(work, "its work memory"), (weights, "its weights")] {
        // SAFETY: the mock checks the later use.
        unsafe { rig.free(memory) }.unwrap();
        assert_eq!(rig.infer(model, io), code(507011));
        rig.assert_message(part);
    }
}
