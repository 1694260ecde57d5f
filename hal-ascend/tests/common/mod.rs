//! What must hold however the C library was reached.

mod areas;
mod calls;
#[allow(dead_code, reason = "the old library is tested for what it lacks")]
pub mod operators;

use std::ffi::{CStr, CString, c_char, c_int};

use aclguard_hal::table::Function;
use aclguard_hal::*;
use aclguard_hal_ascend::Ascend;
use areas::{DESC, FILE, GRAPH, graph_calls, listed, model_calls, profiling_calls};
use calls::{Call, EVENT, STREAM, runtime_calls};

pub fn every_call() -> Vec<Call> {
    [runtime_calls(), graph_calls(), model_calls(), profiling_calls()].concat()
}

/// The function in a call as it arrives.
pub fn function_in(arrives: &str) -> Function {
    Function::named(arrives.split('(').next().unwrap()).unwrap()
}

/// The backend, and the controls of the C library under it.
pub struct Rig {
    pub npu: Ascend,
    pub last_call: extern "C" fn() -> *const c_char,
    pub answer: extern "C" fn(code: c_int, status: c_int, writes_nothing: c_int),
    pub set_message: unsafe extern "C" fn(*const c_char),
    pub thread: extern "C" fn() -> u64,
}

/// What the old library lacks, besides graphs, models and profiling.
const RECENT: &str = "aclrtSynchronizeDeviceWithTimeout aclrtCreateStreamWithConfig
    aclrtDestroyStreamForce aclrtCtxGetCurrentDefaultStream aclrtSynchronizeStreamWithTimeout
    aclrtStreamQuery aclrtStreamAbort aclrtSetStreamFailureMode aclrtCreateEventExWithFlag
    aclrtSynchronizeEventWithTimeout aclrtQueryEventStatus aclrtCreateNotify aclrtDestroyNotify
    aclrtRecordNotify aclrtWaitAndResetNotify aclrtLaunchHostFunc";

const BAD_ANSWER: Option<HalError> = Some(HalError::Code(AclCode::RT_INTERNAL_ERROR));

impl Rig {
    fn arrived(&self) -> String {
        // SAFETY: the library returns this thread's C string.
        unsafe { CStr::from_ptr((self.last_call)()) }.to_str().unwrap().to_owned()
    }

    pub fn check_arguments(&self, is_old: bool) {
        let basics = runtime_calls().len();
        for (index, (call, arrives, returns)) in every_call().into_iter().enumerate() {
            (self.answer)(0, 1, 0);
            let result = call(&self.npu);
            let function = function_in(arrives).name();
            if is_old && (index >= basics || RECENT.split_whitespace().any(|it| it == function)) {
                assert_eq!(result, Err(HalError::Unsupported(function)));
                assert_eq!(self.arrived(), "");
            } else {
                assert_eq!(self.arrived(), arrives);
                assert_eq!(result, Ok(returns), "{arrives}");
            }
        }
        assert_eq!(self.npu.thread_id(), Ok((self.thread)()));
    }

    #[allow(dead_code, reason = "the old library is tested for what it lacks")]
    pub fn check_answers(&self) {
        self.check_codes();
        self.check_statuses();
        self.check_captures_and_gears();
        self.check_unwritten_outputs();
        self.check_messages();
    }

    fn check_codes(&self) {
        for code in [507899, -1] {
            (self.answer)(code, 1, 0);
            for (call, arrives, _) in every_call() {
                let function = function_in(arrives).signature();
                let expected = match function.name {
                    _ if function.return_type == "aclError" => Some(AclCode(code).into()),
                    "aclrtGetSocName" => BAD_ANSWER,
                    name if name.contains("Create") => Some(AclCode::FAILURE.into()),
                    _ => None,
                };
                assert_eq!(call(&self.npu).err(), expected, "{arrives}");
            }
        }
    }

    fn check_statuses(&self) {
        let npu = &self.npu;
        // SAFETY: the library dereferences no handle.
        let queries = || unsafe { (npu.query_stream(Some(STREAM)), npu.query_event(EVENT)) };
        (self.answer)(0, 0, 0);
        assert_eq!(queries(), (Ok(true), Ok(false)));
        assert_eq!(npu.run_mode(), Ok(RunMode::Device));
        assert_eq!(npu.can_access_peer(0, 1), Ok(false));

        (self.answer)(0, 0xFFFF, 0);
        assert_eq!(queries(), (Ok(false), Ok(false)));
        assert_eq!(npu.run_mode().err(), BAD_ANSWER);

        (self.answer)(0, 0, 1);
        assert_eq!(queries(), (Ok(false), Ok(false)));
    }

    fn check_captures_and_gears(&self) {
        let npu = &self.npu;
        // SAFETY: the library dereferences no handle.
        unsafe {
            (self.answer)(0, 0, 0);
            assert_eq!(npu.capture_status(STREAM), Ok(CaptureStatus::None));
            (self.answer)(0, 2, 0);
            assert_eq!(npu.capture_status(STREAM), Ok(CaptureStatus::Invalidated(GRAPH)));

            (self.answer)(0, 0xFFFF, 0);
            let errors = [
                npu.capture_status(STREAM).err(),
                npu.exchange_capture_mode(CaptureMode::Global).err(),
                listed(|gears| npu.batch_gears(DESC, gears)).err(),
                listed(|gears| npu.resolution_gears(DESC, gears)).err(),
            ];
            assert_eq!(errors, [BAD_ANSWER; 4]);
        }
    }

    fn check_unwritten_outputs(&self) {
        let npu = &self.npu;
        (self.answer)(0, 0, 1);
        let errors = [
            npu.soc_name().err(),
            npu.run_mode().err(),
            npu.create_context(0).err(),
            npu.current_context().err(),
            npu.create_stream(0, StreamFlags(0)).err(),
            npu.create_stream(1, StreamFlags(0)).err(),
            npu.default_stream().err(),
            npu.create_event(EventKind::Plain).err(),
            npu.create_notify().err(),
            npu.malloc(1, AllocPolicy::HugeFirst).err(),
            npu.malloc_host(1).err(),
        ];
        assert_eq!(errors, [BAD_ANSWER; 11]);
        // SAFETY: the library dereferences no handle.
        let errors = unsafe {
            [
                npu.end_capture(STREAM).err(),
                npu.capture_status(STREAM).err(),
                npu.end_group(STREAM).err(),
                npu.load_model(FILE).err(),
                npu.io_name(DESC, Side::Input, 0).err(),
                npu.record_size().err(),
            ]
        };
        assert_eq!(errors, [BAD_ANSWER; 6]);
    }

    fn check_messages(&self) {
        let take = |text: &str| {
            // SAFETY: the library copies the C string.
            unsafe { (self.set_message)(CString::new(text).unwrap().as_ptr()) };
            let mut taken = None;
            let mut read = |message: &CStr| {
                // Asking again overwrites the library's buffer, which `message` must survive.
                self.npu.take_error_message(&mut |_| panic!("the text was not cleared")).unwrap();
                taken = Some(message.to_str().unwrap().to_owned());
            };
            self.npu.take_error_message(&mut read).unwrap();
            taken
        };
        assert_eq!(take(""), None);
        assert_eq!(take("EE1001: 参数错误").as_deref(), Some("EE1001: 参数错误"));
        let kept = if cfg!(feature = "std") { 5000 } else { 2047 };
        assert_eq!(take(&"x".repeat(5000)), Some("x".repeat(kept)));
    }
}

/// A [`Rig`] on the library that the test is linked to.
#[allow(unused_macros)]
macro_rules! linked_rig {
    ($library:literal) => {{
        use std::ffi::{c_char, c_int};

        use fake_cann as _;

        #[link(name = $library)]
        unsafe extern "C" {
            safe fn fake_last_call() -> *const c_char;
            safe fn fake_answer(code: c_int, status: c_int, writes_nothing: c_int);
            fn fake_set_message(text: *const c_char);
            safe fn fake_thread() -> u64;
        }
        common::Rig {
            npu: aclguard_hal_ascend::Ascend::linked(),
            last_call: fake_last_call,
            answer: fake_answer,
            set_message: fake_set_message,
            thread: fake_thread,
        }
    }};
}
