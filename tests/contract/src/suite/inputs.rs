use std::path::PathBuf;

use aclguard_hal::{AclCode, Aipp, AippFormat, AippPicture, AippRole, Region, Side};

use super::tests;
use crate::loaded::Loaded;
use crate::outcome::{Outcome, ensure, equal, failed, refused};
use crate::rig::{Made, Object, Rig};

tests! { inputs:
    OnDevice ranges_bound_an_input,
    OnDevice static_aipp_describes_the_input,
    OnDevice dynamic_aipp_is_checked_and_written,
}

fn load<'a>(rig: &'a Rig, model: &Option<PathBuf>, what: &str) -> Made<Loaded<'a>> {
    Loaded::load(rig, rig.supplies.file(model, what)?.source())
}

fn ranges_bound_an_input(rig: &Rig) -> Outcome {
    let (models, mut ranges) = (rig.hal.models(), [[0; 2]; _]);
    let model = load(rig, &rig.supplies.ranged_model, "model with shape ranges")?;
    // SAFETY: the rig keeps the description.
    let (rank, dims) = unsafe {
        (
            models.input_ranges(model.desc, 0, &mut ranges)?,
            models.io_dims(model.desc, Side::Input, 0)?,
        )
    };
    equal(rank, dims.dims().len())?;
    let elements: i64 = ranges[..rank].iter().map(|[_, most]| most).product();
    ensure(
        (1..=model.inputs[0].1 as i64).contains(&elements),
        "the size cannot hold the largest shape",
    )
}

fn static_aipp_describes_the_input(rig: &Rig) -> Outcome {
    let models = rig.hal.models();
    let model = load(rig, &rig.supplies.static_aipp_model, "model with static AIPP")?;
    equal(models.aipp_role(model.id, 0)?, AippRole::Static)?;
    let (aipp, size) = (models.static_aipp(model.id, 0)?, model.inputs[0].1 as u64);
    equal(aipp.flaw(), None)?;
    ensure(size.is_multiple_of(aipp.picture_bytes()), "the input holds no whole pictures")
}

fn dynamic_aipp_is_checked_and_written(rig: &Rig) -> Outcome {
    let models = rig.hal.models();
    let model = load(rig, &rig.supplies.dynamic_aipp_model, "model with dynamic AIPP")?;
    let AippRole::Dynamic(index) = models.aipp_role(model.id, 0)? else {
        return Err(failed("the first input has no dynamic AIPP"));
    };
    equal(models.aipp_role(model.id, index)?, AippRole::Settings)?;
    let (settings, (address, size)) =
        (rig.keep(Object::Aipp, models.create_aipp(1)?), model.inputs[index]);
    let mut cropped = AippPicture::default();
    cropped.crop = Region::at([0, 0, 16, 16]);
    // SAFETY: the rig keeps the settings and the dataset, and nothing is queued.
    unsafe {
        let apply = || models.set_input_aipp(model.id, model.input_set, index, settings);
        models.set_aipp(settings, &Aipp::new(AippFormat::YUV420SP_U8, 224, 224))?;
        models.set_aipp_picture(settings, 0, &cropped)?;
        refused(apply(), AclCode::INVALID_PARAM)?;
        refused(models.set_aipp_picture(settings, 1, &cropped), AclCode::INVALID_PARAM)?;
        models.set_aipp_picture(settings, 0, &AippPicture::default())?;
        apply()?;
    }
    ensure(
        rig.read(address, size)?.iter().any(|&byte| byte != 0),
        "the settings were not written",
    )?;
    model.run()?;
    model.results().map(drop)
}
