//! The parameters of media channels, set and read by number. One that has no setter of its own, such
//! as a colour matrix, is only stored.

use std::ptr::NonNull;

use aclguard_hal::table::Function::{self, *};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::Handle;

use super::words::{IntoWord, Out, array, constant};
use super::{Refusal, Result, handlers, simulate};

type Desc = Handle<()>;

const CHANNEL_ID: i64 = constant!(ACL_DVPP_CHANNEL_ID_UINT64);

/// The parameter's own setter, if it has one, and its size.
fn find(function: Function, which: i64) -> Result<(Option<Function>, usize)> {
    match function.numbered_parameter(which) {
        Some((sets, Some(size))) => Ok((sets.setter_of(which), size as usize)),
        _ => Err(Refusal::invalid("the channel has no such parameter")),
    }
}

/// # Safety
///
/// `value` must hold what the parameter's own setter takes.
unsafe fn set(npu: &MockNpu, function: Function, desc: Desc, which: i64, value: &[u8]) -> Result {
    let ((setter, size), mut bytes) = (find(function, which)?, [0; 8]);
    let room = bytes[..size].get_mut(..value.len());
    room.ok_or_else(|| Refusal::invalid("the value is longer than the parameter"))?
        .copy_from_slice(value);
    let value = u64::from_le_bytes(bytes);
    match setter {
        // SAFETY: the caller's promise.
        Some(setter) => unsafe { simulate(npu, setter, &[desc.into_word(), value]) },
        None => npu.numbered_setting(desc, which, Some(value)),
    }
    .map(drop)
}

/// Returns the parameter's size.
fn get(
    npu: &MockNpu,
    function: Function,
    desc: Desc,
    which: i64,
    room: &mut [u8],
) -> Result<usize> {
    let (setter, size) = find(function, which)?;
    let is_id = function == acldvppGetChannelDescParam && which == CHANNEL_ID;
    let getter = if is_id {
        Some(acldvppGetChannelDescChannelId)
    } else {
        setter.and_then(Function::getter)
    };
    let value = match (getter, setter) {
        // SAFETY: a getter takes only the description's handle, which the NPU checks.
        (Some(getter), _) => unsafe { simulate(npu, getter, &[desc.into_word()]) },
        (None, Some(setter)) => npu.setting(desc, setter, None),
        (None, None) => npu.numbered_setting(desc, which, None),
    }?;
    let room =
        room.get_mut(..size).ok_or_else(|| Refusal::invalid("the parameter does not fit"))?;
    room.copy_from_slice(&value.to_le_bytes()[..size]);
    Ok(size)
}

handlers! {
    |npu|
    acldvppSetChannelDescParam(desc: Desc, which: i64, length: usize, value: NonNull<u8>) =>
        set(npu, acldvppSetChannelDescParam, desc, which, array(value.as_ptr(), length)?)?;
    acldvppGetChannelDescParam(desc: Desc, which: i64, length: usize, size: Out<usize>, room: NonNull<u8>) =>
        size.set(get(npu, acldvppGetChannelDescParam, desc, which, array(room.as_ptr(), length)?)?);
    aclvdecSetChannelDescParam(desc: Desc, which: i64, length: usize, value: NonNull<u8>) =>
        set(npu, aclvdecSetChannelDescParam, desc, which, array(value.as_ptr(), length)?)?;
    aclvdecGetChannelDescParam(desc: Desc, which: i64, length: usize, size: Out<usize>, room: NonNull<u8>) =>
        size.set(get(npu, aclvdecGetChannelDescParam, desc, which, array(room.as_ptr(), length)?)?);
    aclvencSetChannelDescParam(desc: Desc, which: i64, length: usize, value: NonNull<u8>) =>
        set(npu, aclvencSetChannelDescParam, desc, which, array(value.as_ptr(), length)?)?;
    aclvencGetChannelDescParam(desc: Desc, which: i64, length: usize, size: Out<usize>, room: NonNull<u8>) =>
        size.set(get(npu, aclvencGetChannelDescParam, desc, which, array(room.as_ptr(), length)?)?);
}
