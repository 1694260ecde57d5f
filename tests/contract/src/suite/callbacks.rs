use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use aclguard_hal::{AclCode, CopyKind, RawStream};

use super::{AMPLE, BRIEF, tests};
use crate::outcome::{Outcome, Unmet, distinct, ensure, equal, if_chip_has, refused};
use crate::rig::{Backend, Rig, Work};

tests! { callbacks:
    OnDevice a_host_function_runs_once_in_stream_order,
    OnDevice a_blocking_callback_runs_once_in_stream_order,
    OnDevice a_non_blocking_callback_follows_earlier_work,
    OnDevice another_thread_serves_a_stream + threads,
    OnDevice a_refused_callback_is_never_called,
    OnDevice an_unsubscribed_thread_cannot_serve,
    OnDevice an_idle_server_times_out,
    OnDevice a_stream_has_one_server,
    Initialized threads_have_their_own_ids + threads,
}

/// What a callback saw. It is leaked, since a broken backend may call back at any time.
struct Probe {
    earlier: Work,
    /// A pinned byte that the callback sets to 1.
    mark: *mut u8,
    calls: AtomicU32,
    saw_earlier_work: AtomicBool,
}

unsafe extern "C" fn visit(probe: *mut c_void) {
    // SAFETY: the data is a leaked `Probe`, whose mark no task is using now.
    let probe = unsafe {
        let probe = &*probe.cast::<Probe>();
        probe.mark.write(1);
        probe
    };
    probe.saw_earlier_work.store(probe.earlier.has_arrived(), SeqCst);
    probe.calls.fetch_add(1, SeqCst);
}

impl Probe {
    /// Queues the work that the callback is to follow.
    fn after_work(rig: &Rig, stream: Option<RawStream>) -> Result<&'static Self, Unmet> {
        Ok(Box::leak(Box::new(Self {
            mark: rig.pinned(1)?,
            earlier: rig.queue_work(stream)?,
            calls: AtomicU32::new(0),
            saw_earlier_work: AtomicBool::new(false),
        })))
    }

    fn data(&'static self) -> *mut c_void {
        (&raw const *self).cast_mut().cast()
    }

    /// Queues an upload of the mark, which reads 1 only if the callback came first.
    fn upload_mark(&self, rig: &Rig, stream: Option<RawStream>) -> Outcome {
        let kind = rig.kind(CopyKind::HostToDevice)?;
        // SAFETY: the rig keeps the stream and both ranges.
        Ok(unsafe { rig.hal.memcpy_async(self.earlier.device, self.mark, 1, kind, stream) }?)
    }

    #[track_caller]
    fn expect_one_call(&self) -> Outcome {
        equal(self.calls.load(SeqCst), 1)?;
        ensure(self.saw_earlier_work.load(SeqCst), "the callback ran before earlier tasks")
    }

    #[track_caller]
    fn expect_mark_uploaded(&self, rig: &Rig) -> Outcome {
        ensure(rig.read(self.earlier.device, 1)? == [1], "a later task ran before the callback")
    }
}

/// Runs `test` on a new stream that this thread serves.
fn subscribed(rig: &Rig, test: impl FnOnce(Option<RawStream>) -> Outcome) -> Outcome {
    let (stream, thread) = (rig.stream()?, rig.hal.thread_id()?);
    // SAFETY: the rig keeps the stream.
    unsafe {
        rig.hal.subscribe_report(thread, stream)?;
        test(stream)?;
        Ok(rig.hal.unsubscribe_report(thread, stream)?)
    }
}

fn a_host_function_runs_once_in_stream_order(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    let probe = Probe::after_work(rig, stream)?;
    // SAFETY: the rig keeps the stream, and the probe is leaked.
    let launched = unsafe { rig.hal.launch_host_func(visit, probe.data(), stream) };
    if_chip_has("aclrtLaunchHostFunc", launched)?;
    probe.upload_mark(rig, stream)?;
    rig.synchronize(stream)?;
    probe.expect_one_call()?;
    probe.expect_mark_uploaded(rig)
}

fn a_blocking_callback_runs_once_in_stream_order(rig: &Rig) -> Outcome {
    subscribed(rig, |stream| {
        let probe = Probe::after_work(rig, stream)?;
        // SAFETY: the rig keeps the stream, and the probe is leaked.
        unsafe { rig.hal.launch_callback(visit, probe.data(), true, stream) }?;
        probe.upload_mark(rig, stream)?;
        // This wait cannot end, and gives the later task its chance to overtake.
        // SAFETY: the rig keeps the stream.
        let waited = unsafe { rig.hal.synchronize_stream(stream, BRIEF) };
        rig.hal.process_report(AMPLE)?;
        rig.synchronize(stream)?;
        refused(waited, AclCode::RT_STREAM_SYNC_TIMEOUT)?;
        probe.expect_one_call()?;
        probe.expect_mark_uploaded(rig)
    })
}

fn a_non_blocking_callback_follows_earlier_work(rig: &Rig) -> Outcome {
    subscribed(rig, |stream| {
        let probe = Probe::after_work(rig, stream)?;
        // SAFETY: the rig keeps the stream, and the probe is leaked.
        unsafe { rig.hal.launch_callback(visit, probe.data(), false, stream) }?;
        rig.hal.process_report(AMPLE)?;
        rig.synchronize(stream)?;
        probe.expect_one_call()
    })
}

fn another_thread_serves_a_stream(rig: &Rig) -> Outcome {
    let (context, stream) = (rig.hal.current_context()?, rig.stream()?);
    let probe = Probe::after_work(rig, stream)?;
    let (subscribed, is_subscribed) = std::sync::mpsc::channel();
    let serve = move |hal: Backend| {
        let thread = hal.thread_id()?;
        // SAFETY: the rig keeps the context and the stream.
        unsafe {
            hal.set_current_context(context)?;
            hal.subscribe_report(thread, stream)?;
        }
        _ = subscribed.send(());
        hal.process_report(AMPLE)?;
        Ok(thread)
    };
    let server = rig.with_thread(serve, || {
        // If the server failed, it is the one to say why.
        if is_subscribed.recv().is_ok() {
            // SAFETY: the rig keeps the stream, and the probe is leaked.
            unsafe { rig.hal.launch_callback(visit, probe.data(), true, stream) }?;
            rig.synchronize(stream)?;
            probe.expect_one_call()?;
        }
        Ok(())
    })?;
    // SAFETY: the rig keeps the stream.
    Ok(unsafe { rig.hal.unsubscribe_report(server, stream) }?)
}

fn a_refused_callback_is_never_called(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    let probe = Probe::after_work(rig, stream)?;
    // SAFETY: the rig keeps the stream, and the probe is leaked.
    let launched = unsafe { rig.hal.launch_callback(visit, probe.data(), true, stream) };
    refused(launched, AclCode::RT_STREAM_NO_CB_REG)?;
    rig.synchronize(stream)?;
    equal(probe.calls.load(SeqCst), 0)
}

fn an_unsubscribed_thread_cannot_serve(rig: &Rig) -> Outcome {
    refused(rig.hal.process_report(BRIEF), AclCode::RT_THREAD_SUBSCRIBE)
}

fn an_idle_server_times_out(rig: &Rig) -> Outcome {
    subscribed(rig, |_| refused(rig.hal.process_report(BRIEF), AclCode::RT_REPORT_TIMEOUT))
}

fn a_stream_has_one_server(rig: &Rig) -> Outcome {
    subscribed(rig, |stream| {
        // SAFETY: the rig keeps the stream.
        let again = unsafe { rig.hal.subscribe_report(rig.hal.thread_id()?, stream) };
        refused(again, AclCode::RT_STREAM_SUBSCRIBE)
    })
}

fn threads_have_their_own_ids(rig: &Rig) -> Outcome {
    let here = rig.hal.thread_id()?;
    distinct(&[here, rig.with_thread(|hal| Ok(hal.thread_id()?), || Ok(()))?])?;
    equal(rig.hal.thread_id()?, here)
}
