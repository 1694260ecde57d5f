use core::ffi::CStr;
use core::ptr;

use aclguard_hal::{HalResult, Lifecycle, RunMode};

use super::{BAD_ANSWER, output};
use crate::Ascend;

// SAFETY: the answer is `Device` only when the runtime says so.
unsafe impl Lifecycle for Ascend {
    fn init(&self, config: Option<&CStr>) -> HalResult<()> {
        // SAFETY: the path is NULL or a C string.
        unsafe { self.functions.aclInit(config.map_or(ptr::null(), CStr::as_ptr)) }
    }

    unsafe fn finalize(&self) -> HalResult<()> {
        // SAFETY: the caller has finished with the runtime.
        unsafe { self.functions.aclFinalize() }
    }

    fn soc_name(&self) -> HalResult<&str> {
        // SAFETY: the call has no conditions.
        let name = unsafe { self.functions.aclrtGetSocName() }?;
        if name.is_null() {
            return Err(BAD_ANSWER);
        }
        // SAFETY: the runtime sets this string once, and is never unloaded.
        unsafe { CStr::from_ptr(name) }.to_str().map_err(|_| BAD_ANSWER)
    }

    fn run_mode(&self) -> HalResult<RunMode> {
        // SAFETY: the output is a live variable.
        let answer = output(-1, |mode| unsafe { self.functions.aclrtGetRunMode(mode) })?;
        let modes = [RunMode::Host, RunMode::Device];
        modes.into_iter().find(|&mode| mode as i32 == answer).ok_or(BAD_ANSWER)
    }

    fn version(&self) -> HalResult<[i32; 3]> {
        let [mut major, mut minor, mut patch] = [0; 3];
        // SAFETY: the outputs are live variables.
        unsafe { self.functions.aclrtGetVersion(&mut major, &mut minor, &mut patch) }?;
        Ok([major, minor, patch])
    }

    /// Without the feature `std`, the text is cut to 2047 bytes.
    fn take_error_message(&self, read: &mut dyn FnMut(&CStr)) -> HalResult<()> {
        // SAFETY: the call has no conditions.
        let text = unsafe { self.functions.aclGetRecentErrMsg() }?;
        // SAFETY: the string lives until this thread's next such call, and is copied before that.
        let text = if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } };
        if !text.is_empty() {
            // `read` may ask for a message again, which frees the runtime's string.
            read(copy_of(text).as_ref());
        }
        Ok(())
    }
}

#[cfg(feature = "std")]
fn copy_of(text: &CStr) -> std::ffi::CString {
    text.into()
}

#[cfg(not(feature = "std"))]
fn copy_of(text: &CStr) -> impl AsRef<CStr> + use<> {
    const CAPACITY: usize = 2047;
    struct Copied([u8; CAPACITY + 1]);

    impl AsRef<CStr> for Copied {
        fn as_ref(&self) -> &CStr {
            CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
        }
    }

    let mut copy = Copied([0; CAPACITY + 1]);
    let length = text.count_bytes().min(CAPACITY);
    copy.0[..length].copy_from_slice(&text.to_bytes()[..length]);
    copy
}
