//! Versions, errors and conversions.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use aclguard_hal::{DataType, Lifecycle};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::{RELEASE, RELEASE_NUMBER};
use aclguard_model_file::tensor_size;
use half::f16;

use super::words::{Out, constant, store_text};
use super::{Refusal, Result, handlers};

const VERSION_BYTES: usize = constant!(ACL_PKG_VERSION_MAX_SIZE) as usize;
const PART_BYTES: usize = constant!(ACL_PKG_VERSION_PARTS_MAX_SIZE) as usize;

thread_local! {
    /// It has no destructor, so that it works during exit, and so leaks with its thread.
    static LENT_TEXT: Cell<*mut c_char> = const { Cell::new(ptr::null_mut()) };
}

/// The text stays valid until this thread asks for another.
pub fn lend(text: CString) -> *const c_char {
    let former = LENT_TEXT.replace(text.into_raw());
    if !former.is_null() {
        // SAFETY: it came from `into_raw` above.
        drop(unsafe { CString::from_raw(former) });
    }
    LENT_TEXT.get()
}

fn last_error(npu: &MockNpu, level: i64, clears: bool) -> Result<i64> {
    if level != constant!(ACL_RT_THREAD_LEVEL) {
        return Err(Refusal::invalid("the level must be ACL_RT_THREAD_LEVEL"));
    }
    Ok(npu.last_error(clears).0.into())
}

/// The text stays valid for as long as the process lives.
fn soc_name(npu: &MockNpu) -> Result<*const c_char> {
    static NAME: OnceLock<CString> = OnceLock::new();
    let name = npu.soc_name()?;
    Ok(NAME.get_or_init(|| CString::new(name).unwrap_or_default()).as_ptr())
}

handlers! {
    |npu|
    aclrtGetSocName() => soc_name(npu)?;
    aclrtGetRunMode(mode: Out<i32>) => mode.set(npu.run_mode()? as i32);
    aclrtGetVersion(major: Out<i32>, minor: Out<i32>, patch: Out<i32>) =>
        [major, minor, patch].into_iter().zip(npu.version()?).for_each(|(out, part)| out.set(part));
    aclsysGetVersionStr(_: &CStr, text: NonNull<u8>) => store_text(&RELEASE.join("."), text, VERSION_BYTES)?;
    aclsysGetVersionNum(_: &CStr, number: Out<i32>) => number.set(RELEASE_NUMBER);
    aclsysGetCANNVersion(_: i32, version: NonNull<u8>) => {
        version.write_bytes(0, 2 * VERSION_BYTES + 4 * PART_BYTES);
        store_text(&RELEASE.join("."), version, VERSION_BYTES)?;
        for (index, part) in RELEASE.into_iter().enumerate() {
            store_text(part, version.add(VERSION_BYTES + index * PART_BYTES), PART_BYTES)?;
        }
    };
    aclrtCheckArchCompatibility(chip: String, fits: Out<i32>) => fits.set(npu.runs_code_of(&chip)?.into());

    aclGetRecentErrMsg() => {
        let mut message = ptr::null();
        npu.take_error_message(&mut |text| message = lend(text.into()))?;
        message
    };
    aclrtGetLastError(level: i64) => last_error(npu, level, true)?;
    aclrtPeekAtLastError(level: i64) => last_error(npu, level, false)?;
    // No simulated fault is one of the hardware, so the first two words say that there is none.
    aclrtGetErrorVerbose(device: i32, info: Out<[u32; 2]>) => {
        npu.check_device(device)?;
        info.set([0; 2])
    };
    // The simulated NPU keeps no log.
    aclAppLog() => ();

    aclDataTypeSize(data_type: i32) => tensor_size(DataType(data_type), &[8]).map_or(0, |bytes| bytes / 8);
    aclFloat16ToFloat(bits: u32) => f16::from_bits(bits as u16).to_f32();
    aclFloatToFloat16(value: f32) => u64::from(f16::from_f32(value).to_bits());
}
