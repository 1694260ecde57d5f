//! What arrives for each operator, and what is destroyed when a call fails.

use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::without_provenance_mut;

use aclguard_hal::Operation::*;
use aclguard_hal::*;

use super::calls::{DEVICE, ON};
use super::{BAD_ANSWER, Rig};

/// The controls of the library's operators.
pub struct OperatorControls {
    pub calls: extern "C" fn() -> *const c_char,
    pub restart: extern "C" fn(failing_call: c_int),
}

const fn tensor(address: usize) -> RawTensor<'static> {
    let data = without_provenance_mut(address);
    RawTensor { data_type: DataType::FLOAT16, shape: &[2, 3], strides: &[1, 4], data }
}

const A: RawTensor = tensor(0xa0);
const B: RawTensor = tensor(0xb0);
const C: RawTensor = tensor(0xc0);
const D: RawTensor = RawTensor { data_type: DataType::INT32, ..tensor(0xd0) };
pub const SUM: Operation = Add { left: A, right: B, output: C };

/// Each operation, and the arguments of its first phase, with a tensor's address for the tensor.
#[rustfmt::skip]
const OPERATIONS: [(Operation, &str); 15] = [
    (SUM, "0xa0, 0xb0, (1, 9), 0xc0"),
    (AddAssign { target: A, term: B }, "0xa0, 0xb0, (1, 9)"),
    (Sub { left: A, right: B, output: C }, "0xa0, 0xb0, (1, 9), 0xc0"),
    (Mul { left: A, right: B, output: C }, "0xa0, 0xb0, 0xc0"),
    (Div { left: A, right: B, output: C }, "0xa0, 0xb0, 0xc0"),
    (Cast { input: A, output: D }, "0xa0, 3, 0xd0"),
    (Relu { input: A, output: B }, "0xa0, 0xb0"),
    (Gelu { input: A, output: B }, "0xa0, 0xb0"),
    (Silu { input: A, output: B }, "0xa0, 0xb0"),
    (Sigmoid { input: A, output: B }, "0xa0, 0xb0"),
    (Tanh { input: A, output: B }, "0xa0, 0xb0"),
    (Matmul { left: A, right: B, output: C }, "0xa0, 0xb0, 0xc0, 0"),
    (Softmax { input: A, dim: -1, output: B }, "0xa0, -1, 0xb0"),
    (LayerNorm { input: A, weight: B, bias: C, epsilon: 0.25, output: D }, "0xa0, ([2 3]), 0xb0, 0xc0, 0.25, 0xd0, #0, #0"),
    (RmsNorm { input: A, weight: B, epsilon: 0.25, output: C, scales: D }, "0xa0, 0xb0, 0.25, 0xc0, 0xd0"),
];

/// Makes both phases.
pub fn run(npu: &impl Hal, operation: &Operation) -> HalResult<()> {
    let mut launched = Err(AclCode::SUCCESS.into());
    // SAFETY: the library dereferences no handle, and no address of the device.
    unsafe {
        npu.operators().prepare_operator(operation, &mut |it| launched = it.launch(DEVICE, ON))?;
    }
    launched
}

/// Checks that each object is destroyed once, by the function for its kind. `failed` counts from 1.
fn assert_all_destroyed(calls: &[String], failed: usize) {
    let made = calls.iter().enumerate().filter(|(at, _)| at + 1 != failed);
    let kinds = made.filter_map(|(_, call)| call.strip_prefix("aclCreate")?.split('(').next());
    let expected: Vec<_> =
        kinds.zip(1..).map(|(kind, number)| format!("aclDestroy{kind}(#{number})")).collect();
    let (earlier, last) = calls.split_at(calls.len() - expected.len());
    assert_eq!(last, expected, "{calls:#?}");
    assert!(!earlier.iter().any(|call| call.starts_with("aclDestroy")), "{calls:#?}");
}

impl OperatorControls {
    fn record<R>(&self, failing_call: usize, work: impl FnOnce() -> R) -> (R, Vec<String>) {
        (self.restart)(failing_call as c_int);
        let result = work();
        // SAFETY: the library returns this thread's C string.
        let calls = unsafe { CStr::from_ptr((self.calls)()) }.to_str().unwrap();
        (result, calls.lines().map(str::to_owned).collect())
    }

    pub fn check(&self, rig: &Rig) {
        (rig.answer)(0, 1, 0);
        self.check_arguments(&rig.npu);
        self.check_each_failure(&rig.npu);
        self.check_executors(&rig.npu);

        (rig.answer)(0, 1, 1);
        let (result, calls) = self.record(0, || run(&rig.npu, &SUM));
        assert_eq!(result.err(), BAD_ANSWER);
        assert_all_destroyed(&calls, 0);
    }

    fn check_arguments(&self, npu: &impl Hal) {
        for (operation, expected) in OPERATIONS {
            let (result, calls) = self.record(0, || run(npu, &operation));
            assert_eq!(result, Ok(()));
            assert_eq!(calls[0], "aclCreateTensor([2 3], 1, [1 4], 0, 2, [10], 0xa0)");
            let objects = calls.iter().take_while(|call| call.starts_with("aclCreate")).count();
            let mut first_phase = calls[objects].clone();
            for (call, number) in calls[..objects].iter().zip(1..) {
                let object = match call.strip_prefix("aclCreateTensor") {
                    Some(arguments) => arguments.rsplit(' ').next().unwrap().trim_end_matches(')'),
                    None => &call[call.find('(').unwrap()..],
                };
                first_phase = first_phase.replace(&format!("#{number}"), object);
            }
            let (name, stream) = (operation.name(), ON.unwrap().as_ptr());
            assert_eq!(first_phase, format!("{name}GetWorkspaceSize({expected})"));
            let launch = format!("{name}({DEVICE:p}, 0x100000007, #{}, {stream:p})", objects + 1);
            assert_eq!(calls[objects + 1], launch);
            assert_all_destroyed(&calls, 0);
        }
    }

    fn check_each_failure(&self, npu: &impl Hal) {
        for (operation, _) in OPERATIONS {
            let (_, calls) = self.record(0, || run(npu, &operation));
            let needed = calls.iter().take_while(|call| !call.starts_with("aclDestroy"));
            for (call, failing) in needed.zip(1..) {
                let (result, calls) = self.record(failing, || run(npu, &operation));
                let is_creation = call.starts_with("aclCreate");
                let code = if is_creation { AclCode::FAILURE } else { AclCode(561000) };
                assert_eq!(result, Err(code.into()), "{call}");
                assert!(calls[failing..].iter().all(|call| call.starts_with("aclDestroy")));
                assert_all_destroyed(&calls, failing);
            }
        }
        let uneven = Relu { input: A, output: RawTensor { strides: &[1], ..B } };
        let (result, calls) = self.record(0, || run(npu, &uneven));
        assert_eq!((result, calls.len()), (Err(AclCode::NN_PARAM_INVALID.into()), 2));
        assert_all_destroyed(&calls, 0);
    }

    fn check_executors(&self, npu: &impl Hal) {
        let prepare = |then: &mut dyn FnMut(&mut dyn Executor)| {
            // SAFETY: the library dereferences no address of the device.
            let work = || unsafe { npu.operators().prepare_operator(&SUM, then) };
            self.record(0, || catch_unwind(AssertUnwindSafe(work)).ok())
        };
        let unlaunched = prepare(&mut |it| assert_eq!(it.workspace_size(), 0x100000007));
        let unwound = prepare(&mut |_| panic!("between the phases"));
        assert_eq!((unlaunched.0, unwound.0), (Some(Ok(())), None));
        for mut calls in [unlaunched.1, unwound.1] {
            assert_eq!(calls.remove(5), "aclDestroyAclOpExecutor(#5)");
            assert_all_destroyed(&calls, 0);
        }

        let mut results = Vec::new();
        // SAFETY: the library dereferences no handle.
        let (_, calls) = prepare(&mut |it| unsafe {
            results.extend([it.launch(DEVICE, ON), it.launch(DEVICE, ON)]);
        });
        assert_eq!(results, [Ok(()), Err(AclCode::NN_PARAM_NULLPTR.into())]);
        assert_eq!(calls.iter().filter(|call| call.starts_with("aclnnAdd(")).count(), 1);
    }
}
