use std::ffi::{CStr, c_int};
use std::fs;
use std::io::Read;
use std::ptr::NonNull;

use aclguard_hal::{
    AclCode, CoreMetric, HalResult, OperatorText, OperatorTime, ProfileData, ProfilingOption,
    RawModel, RawProfilingConfig, RawSubscriptionConfig, RecordKind, StepTag,
};

use super::tests;
use crate::loaded::Loaded;
use crate::outcome::{Outcome, distinct, ensure, equal, failed, refused};
use crate::rig::{Made, Object, Rig};
use crate::supplies::{c_path, require_files, supplied};

tests! { profiling:
    OnDevice a_collection_leaves_results,
    OnDevice a_second_init_is_refused,
    OnDevice a_bad_device_list_makes_no_config,
    OnDevice an_unknown_option_is_refused,
    OnDevice a_stop_must_match_its_start,
    OnDevice markers_need_their_flag,
    OnDevice ranges_pair_up,
    OnDevice a_step_takes_each_tag_once,
    OnDevice an_unknown_model_cannot_be_subscribed,
    OnDevice damaged_records_are_refused,
    OnDevice a_subscription_excludes_another_and_a_collection + threads,
    OnDevice a_subscription_reports_operators_and_closes_its_pipe + threads,
}

fn init(rig: &Rig) -> Made<HalResult<()>> {
    Ok(rig.hal.profiling().init_profiling(&c_path(supplied(&rig.supplies.folder, "folder")?)?))
}

fn config(rig: &Rig, data: ProfileData) -> Made<Option<RawProfilingConfig>> {
    let config = rig.hal.profiling().create_profiling_config(&[0], CoreMetric::NONE, data)?;
    Ok(Some(rig.keep(Object::ProfilingConfig, config)))
}

/// Runs `body` in a collection.
fn collect(rig: &Rig, data: ProfileData, body: impl FnOnce() -> Outcome) -> Outcome {
    let (profiling, config) = (rig.hal.profiling(), config(rig, data)?);
    init(rig)??;
    // SAFETY: the rig keeps the config, and no stamp outlives `body`.
    unsafe {
        profiling.start_profiling(config)?;
        body()?;
        profiling.stop_profiling(config)?;
        Ok(profiling.finalize_profiling()?)
    }
}

fn a_collection_leaves_results(rig: &Rig) -> Outcome {
    require_files()?;
    collect(rig, ProfileData::ACL_API | ProfileData::TASK_TIME, || {
        rig.queue_work(None)?;
        rig.synchronize(None)
    })?;
    let mut entries = fs::read_dir(supplied(&rig.supplies.folder, "folder")?).map_err(failed)?;
    ensure(entries.next().is_some(), "the folder is still empty")
}

fn a_second_init_is_refused(rig: &Rig) -> Outcome {
    for _ in 0..2 {
        init(rig)??;
        refused(init(rig)?, AclCode::REPEAT_INITIALIZE)?;
        // SAFETY: there is no stamp.
        unsafe { rig.hal.profiling().finalize_profiling() }?;
    }
    Ok(())
}

fn a_bad_device_list_makes_no_config(rig: &Rig) -> Outcome {
    let profiling = rig.hal.profiling();
    [&[][..], &[0, 0], &[rig.hal.device_count()?]].into_iter().try_for_each(|devices| {
        let made =
            profiling.create_profiling_config(devices, CoreMetric::NONE, ProfileData::TASK_TIME);
        refused(made, AclCode::FAILURE)
    })
}

fn an_unknown_option_is_refused(rig: &Rig) -> Outcome {
    let set = rig.hal.profiling().set_profiling_option(ProfilingOption(99), c"on");
    refused(set, AclCode::INVALID_PARAM)
}

fn a_stop_must_match_its_start(rig: &Rig) -> Outcome {
    let other = config(rig, ProfileData::ACL_API)?;
    // SAFETY: the rig keeps the config.
    let stop = || unsafe { rig.hal.profiling().stop_profiling(other) };
    collect(rig, ProfileData::TASK_TIME, || refused(stop(), AclCode::INVALID_PROFILING_CONFIG))
}

fn markers_need_their_flag(rig: &Rig) -> Outcome {
    let create = || rig.hal.profiling().create_stamp();
    collect(rig, ProfileData::TASK_TIME, || refused(create(), AclCode::FAILURE))
}

fn ranges_pair_up(rig: &Rig) -> Outcome {
    let (profiling, stream) = (rig.hal.profiling(), rig.hal.default_stream()?);
    // SAFETY: only this thread uses the stamps, which are destroyed after their ranges have closed.
    collect(rig, ProfileData::MSPROFTX, || unsafe {
        let stamps = [profiling.create_stamp()?, profiling.create_stamp()?];
        distinct(&stamps)?;
        profiling.set_stamp_message(stamps[0], c"frame")?;
        profiling.mark(stamps[0])?;
        profiling.mark_stream(c"frame", stream)?;
        profiling.push_range(stamps[0])?;
        profiling.pop_range()?;
        refused(profiling.pop_range(), AclCode::MARKER_FAILURE)?;
        let ranges = [profiling.start_range(stamps[0])?, profiling.start_range(stamps[1])?];
        distinct(&ranges)?;
        ranges.into_iter().try_for_each(|range| profiling.stop_range(range))?;
        stamps.into_iter().try_for_each(|stamp| profiling.destroy_stamp(stamp))?;
        rig.synchronize(Some(stream))
    })
}

fn a_step_takes_each_tag_once(rig: &Rig) -> Outcome {
    let (profiling, stream) = (rig.hal.profiling(), rig.stream()?);
    // SAFETY: the rig keeps the stream, and the step is unused after its destruction.
    collect(rig, ProfileData::TASK_TIME, || unsafe {
        let step = profiling.create_step_info()?;
        profiling.stamp_step(step, StepTag::Start, stream)?;
        refused(profiling.stamp_step(step, StepTag::Start, stream), AclCode::INVALID_PARAM)?;
        profiling.stamp_step(step, StepTag::End, stream)?;
        rig.synchronize(stream)?;
        Ok(profiling.destroy_step_info(step)?)
    })
}

/// A config, and its variable. That is leaked, since a backend that fails the test may keep using it.
fn subscription(rig: &Rig, descriptor: c_int) -> Made<(RawSubscriptionConfig, NonNull<c_int>)> {
    let (profiling, variable) =
        (rig.hal.profiling(), NonNull::from(Box::leak(Box::new(descriptor))));
    // SAFETY: the variable is never freed or written by us.
    let config = unsafe { profiling.create_subscription_config(true, CoreMetric::NONE, variable) }?;
    Ok((rig.keep(Object::SubscriptionConfig, config), variable))
}

fn an_unknown_model_cannot_be_subscribed(rig: &Rig) -> Outcome {
    let (profiling, (config, _), unknown) =
        (rig.hal.profiling(), subscription(rig, -1)?, RawModel(4242));
    // SAFETY: the rig keeps the config, and no model is loaded.
    unsafe {
        refused(profiling.subscribe_model(unknown, config), AclCode::INVALID_MODEL_ID)?;
        refused(profiling.unsubscribe_model(unknown), AclCode::INVALID_MODEL_ID)
    }
}

/// Shows `read` a copy of `bytes` that starts on a multiple of 8.
fn aligned(bytes: &[u8], read: impl FnOnce(&[u8]) -> Outcome) -> Outcome {
    let mut room = vec![0; bytes.len() + 8];
    let start = room.as_ptr().addr().wrapping_neg() % 8;
    let copy = &mut room[start..start + bytes.len()];
    copy.copy_from_slice(bytes);
    read(copy)
}

fn damaged_records_are_refused(rig: &Rig) -> Outcome {
    let profiling = rig.hal.profiling();
    let size = profiling.record_size()?;
    [size - 1, size].into_iter().try_for_each(|length| {
        // SAFETY: the bytes are aligned, and 0 is at most their count.
        aligned(&vec![7; length], |records| unsafe {
            refused(profiling.record_count(records), AclCode::INVALID_PARAM)?;
            equal(profiling.record_time(records, 0, OperatorTime::End)?, 0)
        })
    })
}

#[cfg(unix)]
fn pipe() -> Made<(impl Read + Send + use<>, c_int)> {
    let (reader, writer) = std::io::pipe().map_err(failed)?;
    Ok((reader, std::os::fd::IntoRawFd::into_raw_fd(writer)))
}

#[cfg(not(unix))]
fn pipe() -> Made<(impl Read + Send + use<>, c_int)> {
    Err::<(std::io::Empty, _), _>(crate::Unmet::Skipped("this system has no pipes".to_owned()))
}

/// Runs `body` while the model is subscribed, and returns all that came through the pipe.
fn subscribed(
    rig: &Rig,
    model: RawModel,
    body: impl FnOnce(RawSubscriptionConfig) -> Outcome,
) -> Made<Vec<u8>> {
    let (profiling, (mut reader, writer)) = (rig.hal.profiling(), pipe()?);
    let (config, variable) = subscription(rig, writer)?;
    // The thread is not scoped, as it never ends if the backend leaves the pipe open.
    let read = move || {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map(|_| bytes)
    };
    let thread = std::thread::Builder::new().spawn(read).map_err(failed)?;
    // SAFETY: the rig keeps the config and the model, and the runtime has finished with the variable.
    unsafe {
        profiling.subscribe_model(model, config)?;
        let outcome = body(config);
        profiling.unsubscribe_model(model)?;
        outcome?;
        equal(variable.read(), -1)?;
    }
    thread.join().map_err(|_| failed("the reader panicked"))?.map_err(failed)
}

fn a_subscription_excludes_another_and_a_collection(rig: &Rig) -> Outcome {
    let (profiling, model) = (rig.hal.profiling(), Loaded::plain(rig)?.id);
    // SAFETY: the rig keeps the config and the model.
    unsafe {
        subscribed(rig, model, |config| {
            refused(profiling.subscribe_model(model, config), AclCode::PROF_REPEAT_SUBSCRIBE)?;
            refused(init(rig)?, AclCode::PROF_API_CONFLICT)
        })?;
        refused(profiling.unsubscribe_model(model), AclCode::INVALID_MODEL_ID)
    }
}

fn a_subscription_reports_operators_and_closes_its_pipe(rig: &Rig) -> Outcome {
    let (profiling, model) = (rig.hal.profiling(), Loaded::plain(rig)?);
    let bytes = subscribed(rig, model.id, |_| Ok(model.run()?))?;
    // SAFETY: the records are aligned, each index is below their count, and there is one thread.
    aligned(&bytes, |records| unsafe {
        let count = profiling.record_count(records)?;
        ensure(count > 0, "no operator was reported")?;
        equal(count as usize * profiling.record_size()?, records.len())?;
        for index in 0..count {
            equal(profiling.record_model(records, index)?, model.id)?;
            let is_thread = profiling.record_kind(records, index)? == RecordKind::OP_THREAD;
            equal(profiling.record_thread(records, index)?.is_some(), is_thread)?;
            let time = |time| profiling.record_time(records, index, time);
            let span = time(OperatorTime::End)?.checked_sub(time(OperatorTime::Start)?);
            equal(span, Some(time(OperatorTime::Duration)?))?;
            for text in [OperatorText::Name, OperatorText::Type] {
                let mut room = vec![0xFF; profiling.record_text_len(records, index, text)?];
                profiling.take_record_text(records, index, text, &mut room)?;
                let is_whole = CStr::from_bytes_with_nul(&room).is_ok_and(|text| !text.is_empty());
                ensure(is_whole, "a name or type is empty, or not of its stated length")?;
                let again = profiling.take_record_text(records, index, text, &mut room);
                refused(again, AclCode::INVALID_PARAM)?;
            }
        }
        Ok(())
    })
}
