use aclguard_hal::{AclCode, AllocPolicy, RunMode};

use super::tests;
use crate::outcome::{Outcome, Unmet, ensure, equal, refused};
use crate::rig::Rig;

tests! { lifecycle:
    Initialized a_second_init_is_refused,
    Cold a_second_finalize_is_refused,
    OnDevice the_runtime_describes_itself,
    OnDevice in_device_mode_the_cpu_reaches_device_memory,
    OnDevice a_failure_leaves_a_message_once,
}

fn a_second_init_is_refused(rig: &Rig) -> Outcome {
    refused(rig.hal.init(None), AclCode::REPEAT_INITIALIZE)
}

fn a_second_finalize_is_refused(rig: &Rig) -> Outcome {
    rig.hal.init(None)?;
    // SAFETY: nothing else uses the runtime.
    unsafe {
        rig.hal.finalize()?;
        refused(rig.hal.finalize(), AclCode::REPEAT_FINALIZE)
    }
}

fn the_runtime_describes_itself(rig: &Rig) -> Outcome {
    ensure(!rig.hal.soc_name()?.is_empty(), "the chip has no name")?;
    ensure(rig.hal.version()? >= [1, 0, 0], "the interface's version is below 1")?;
    ensure(rig.hal.device_count()? > 0, "device 0 is open, yet none is counted")
}

fn in_device_mode_the_cpu_reaches_device_memory(rig: &Rig) -> Outcome {
    if rig.hal.run_mode()? != RunMode::Device {
        return Err(Unmet::Skipped("the run mode is host".to_owned()));
    }
    let device = rig.device(2)?;
    // SAFETY: the run mode promises that the CPU can use these two bytes.
    unsafe {
        rig.hal.memset(device, 7, 1)?;
        equal(device.read(), 7)?;
        device.add(1).write(9);
    }
    equal(rig.read(device, 2)?, vec![7, 9])
}

fn a_failure_leaves_a_message_once(rig: &Rig) -> Outcome {
    refused(rig.hal.malloc(0, AllocPolicy::default()), AclCode::INVALID_PARAM)?;
    for expected in [true, false] {
        let mut has_text = false;
        rig.hal.take_error_message(&mut |text| has_text = !text.is_empty())?;
        equal(has_text, expected)?;
    }
    Ok(())
}
