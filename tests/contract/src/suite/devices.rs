use aclguard_hal::{AclCode, AllocPolicy, CopyKind, StreamFlags, Timeout};

use super::{AMPLE, tests};
use crate::outcome::{Outcome, Unmet, distinct, equal, if_chip_has, refused};
use crate::rig::{Backend, Rig};

tests! { devices:
    Initialized an_id_out_of_range_is_refused,
    Initialized calls_without_a_context_are_refused,
    Initialized a_reset_too_many_is_refused,
    OnDevice only_the_last_reset_closes_a_device,
    OnDevice contexts_are_distinct_and_can_be_switched,
    OnDevice destroying_the_current_context_leaves_none,
    OnDevice the_default_context_cannot_be_destroyed,
    OnDevice memory_outlives_its_context,
    Initialized an_explicit_context_keeps_the_device_open,
    OnDevice a_wait_covers_every_stream,
    OnDevice a_timed_wait_covers_every_stream,
    OnDevice the_current_context_belongs_to_the_thread + threads,
    OnDevice a_device_is_not_its_own_peer,
    OnDevice peers_copy_between_them,
}

fn an_id_out_of_range_is_refused(rig: &Rig) -> Outcome {
    for device in [-1, rig.hal.device_count()?.cast_signed()] {
        refused(rig.hal.set_device(device), AclCode::RT_INVALID_DEVICEID)?;
        refused(rig.hal.create_context(device), AclCode::RT_INVALID_DEVICEID)?;
    }
    Ok(())
}

fn calls_without_a_context_are_refused(rig: &Rig) -> Outcome {
    let (hal, code) = (rig.hal, AclCode::RT_CONTEXT_NULL);
    refused(hal.current_context(), code)?;
    refused(hal.current_device(), code)?;
    refused(hal.create_stream(0, StreamFlags::default()), code)?;
    refused(hal.malloc(64, AllocPolicy::default()), code)?;
    refused(hal.synchronize_device(Timeout::Never), code)
}

fn a_reset_too_many_is_refused(rig: &Rig) -> Outcome {
    rig.hal.set_device(0)?;
    // SAFETY: nothing was created on the device.
    unsafe {
        rig.hal.reset_device(0)?;
        refused(rig.hal.current_context(), AclCode::RT_CONTEXT_NULL)?;
        refused(rig.hal.reset_device(0), AclCode::RT_CONTEXT_RELEASE_ERROR)
    }
}

fn only_the_last_reset_closes_a_device(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    rig.hal.set_device(0)?;
    // SAFETY: the rig still counts as a user.
    unsafe { rig.hal.reset_device(0) }?;
    equal(rig.hal.current_device()?, 0)?;
    let work = rig.queue_work(stream)?;
    rig.synchronize(stream)?;
    work.expect_arrived()
}

fn contexts_are_distinct_and_can_be_switched(rig: &Rig) -> Outcome {
    let hal = rig.hal;
    let contexts = [hal.current_context()?, hal.create_context(0)?, hal.create_context(0)?];
    distinct(&contexts)?;
    equal(hal.current_context()?, contexts[2])?;
    // SAFETY: the contexts are live until their one destruction.
    unsafe {
        for context in contexts {
            hal.set_current_context(context)?;
            equal(hal.current_context()?, context)?;
        }
        hal.destroy_context(contexts[2])?;
        Ok(hal.destroy_context(contexts[1])?)
    }
}

fn destroying_the_current_context_leaves_none(rig: &Rig) -> Outcome {
    // SAFETY: the context is new.
    unsafe { rig.hal.destroy_context(rig.hal.create_context(0)?) }?;
    refused(rig.hal.current_context(), AclCode::RT_CONTEXT_NULL)
}

fn the_default_context_cannot_be_destroyed(rig: &Rig) -> Outcome {
    let context = rig.hal.current_context()?;
    // SAFETY: the context is live, and stays so because the call is refused.
    refused(unsafe { rig.hal.destroy_context(context) }, AclCode::RT_CONTEXT_NULL)
}

fn memory_outlives_its_context(rig: &Rig) -> Outcome {
    let (default, explicit) = (rig.hal.current_context()?, rig.hal.create_context(0)?);
    let memory = rig.device(64)?;
    // SAFETY: both contexts are live, and the rig keeps the device open.
    unsafe {
        rig.hal.memset(memory, 7, 64)?;
        rig.hal.destroy_context(explicit)?;
        rig.hal.set_current_context(default)?;
    }
    equal(rig.read(memory, 64)?, vec![7; 64])
}

fn an_explicit_context_keeps_the_device_open(rig: &Rig) -> Outcome {
    let hal = rig.hal;
    hal.set_device(0)?;
    let context = hal.create_context(0)?;
    let memory = hal.malloc(64, AllocPolicy::default())?;
    // SAFETY: the context keeps the memory valid until both are released.
    unsafe {
        hal.memset(memory.as_ptr(), 7, 64)?;
        hal.reset_device(0)?;
        hal.set_current_context(context)?;
        equal(rig.read(memory.as_ptr(), 64)?, vec![7; 64])?;
        hal.free(memory)?;
        Ok(hal.destroy_context(context)?)
    }
}

fn wait_covers_every_stream(rig: &Rig, timeout: Timeout) -> Outcome {
    let (first, second) = (rig.stream()?, rig.stream()?);
    let works = [rig.queue_work(None)?, rig.queue_work(first)?, rig.queue_work(second)?];
    rig.hal.synchronize_device(timeout)?;
    works.iter().try_for_each(|work| work.expect_arrived())
}

fn a_wait_covers_every_stream(rig: &Rig) -> Outcome {
    wait_covers_every_stream(rig, Timeout::Never)
}

fn a_timed_wait_covers_every_stream(rig: &Rig) -> Outcome {
    wait_covers_every_stream(rig, AMPLE)
}

fn the_current_context_belongs_to_the_thread(rig: &Rig) -> Outcome {
    let (default, explicit) = (rig.hal.current_context()?, rig.hal.create_context(0)?);
    let bind_default = |hal: Backend| {
        refused(hal.current_context(), AclCode::RT_CONTEXT_NULL)?;
        // SAFETY: the rig keeps the device open.
        unsafe { hal.set_current_context(default) }?;
        equal(hal.current_context()?, default)
    };
    rig.with_thread(bind_default, || Ok(()))?;
    equal(rig.hal.current_context()?, explicit)?;
    // SAFETY: the context is live, and unused afterwards.
    Ok(unsafe { rig.hal.destroy_context(explicit) }?)
}

fn a_device_is_not_its_own_peer(rig: &Rig) -> Outcome {
    refused(rig.hal.can_access_peer(0, 0), AclCode::INVALID_PARAM)
}

fn peers_copy_between_them(rig: &Rig) -> Outcome {
    let hal = rig.hal;
    if hal.device_count()? < 2 || !if_chip_has("peer access", hal.can_access_peer(0, 1))? {
        return Err(Unmet::Skipped("device 0 has no peer 1".to_owned()));
    }
    let (home, near) = (hal.current_context()?, rig.device(64)?);
    hal.enable_peer_access(1)?;
    hal.set_device(1)?;
    equal(hal.current_device()?, 1)?;
    hal.enable_peer_access(0)?;
    let far = hal.malloc(64, AllocPolicy::default())?;
    // SAFETY: both ranges hold 64 bytes, the calls block, and device 1 is unused after its reset.
    unsafe {
        hal.memset(far.as_ptr(), 7, 64)?;
        hal.memcpy(near, far.as_ptr(), 64, CopyKind::DeviceToDevice)?;
        hal.free(far)?;
        hal.disable_peer_access(0)?;
        hal.reset_device(1)?;
        hal.set_current_context(home)?;
        hal.disable_peer_access(1)?;
    }
    equal(rig.read(near, 64)?, vec![7; 64])
}
