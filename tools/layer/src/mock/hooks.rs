//! Initialization and finalization, with the program's callbacks for them.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use aclguard_hal::{AclCode, Lifecycle};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::{Hook, Moment};

use super::words::{Out, give};
use super::{Refusal, Result, handlers};
use crate::process::lock;
use crate::threads::Inside;

/// The text of the file that `aclInit` was given, with a NUL after it.
static CONFIG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// # Safety
///
/// The hook's function must have the type of its moment.
unsafe fn run(Hook { moment, function, data, .. }: Hook) -> Result<()> {
    type AtInit = unsafe extern "C" fn(*const c_char, usize, usize) -> i32;
    type AtFinalize = unsafe extern "C" fn(usize) -> i32;
    let (config, _inside) = (lock(&CONFIG).clone(), Inside::set(false));
    // SAFETY: the caller's promise.
    let code = unsafe {
        match moment {
            Moment::Init => transmute::<NonZeroUsize, AtInit>(function)(
                config.as_ptr().cast(),
                config.len().saturating_sub(1),
                data,
            ),
            Moment::Finalize => transmute::<NonZeroUsize, AtFinalize>(function)(data),
        }
    };
    if code == 0 {
        Ok(())
    } else {
        Err(Refusal::new(AclCode(code), "a registered callback has failed"))
    }
}

/// # Safety
///
/// The hooks must have been registered through this interface.
unsafe fn run_all(npu: &MockNpu, moment: Moment) -> Result<()> {
    // SAFETY: the program vouched for each when it registered it.
    npu.hooks(moment).into_iter().try_for_each(|hook| unsafe { run(hook) })
}

handlers! {
    |npu|
    aclInit(config: Option<&CStr>) => {
        npu.init(config)?;
        let path = config.and_then(|it| it.to_str().ok()).filter(|it| std::path::Path::new(it).is_file());
        *lock(&CONFIG) = [path.and_then(|it| std::fs::read(it).ok()).unwrap_or_default(), vec![0]].concat();
        run_all(npu, Moment::Init)?
    };
    aclFinalize() => {
        npu.finalize()?;
        run_all(npu, Moment::Finalize)?
    };
    aclFinalizeReference(left: Option<Out<u64>>) => {
        let count = npu.finalize_reference()?;
        give(left, count);
        if count == 0 {
            run_all(npu, Moment::Finalize)?
        }
    };
    aclInitCallbackRegister(kind: i64, function: NonZeroUsize, data: usize) => {
        let hook = Hook { moment: Moment::Init, kind, function, data };
        npu.add_hook(hook)?;
        if npu.is_initialized() {
            _ = run(hook);
        }
    };
    aclFinalizeCallbackRegister(kind: i64, function: NonZeroUsize, data: usize) =>
        npu.add_hook(Hook { moment: Moment::Finalize, kind, function, data })?;
    aclInitCallbackUnRegister(kind: i64, function: NonZeroUsize) => npu.remove_hook(Moment::Init, kind, function)?;
    aclFinalizeCallbackUnRegister(kind: i64, function: NonZeroUsize) => npu.remove_hook(Moment::Finalize, kind, function)?;
}
