//! The tasks that the runtime has built in, and counting notifies.

use aclguard_hal::chips::Product;
use aclguard_hal::{AclCode, DataType, Devices, Memory};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::{
    Change, Condition, CountingNotify, Handle, RandomTask, id_of,
};

use super::words::{Out, Stream, constant};
use super::{Refusal, Result, handlers};

type Notify = Handle<CountingNotify>;

fn description_bytes(npu: &MockNpu) -> usize {
    if matches!(npu.product(), Some(Product::Ascend950Pr | Product::Ascend950Dt)) { 64 } else { 32 }
}

fn no_such_mode(mode: u32) -> Refusal {
    Refusal::new(AclCode::RT_PARAM_INVALID, format!("there is no mode {mode}"))
}

/// Reads an `aclrtCntNotifyRecordInfo`.
fn change([mode, value]: [u32; 2]) -> Result<Change> {
    let all = [
        (constant!(ACL_RT_CNT_NOTIFY_RECORD_SET_VALUE_MODE), Change::Set(value.into())),
        (constant!(ACL_RT_CNT_NOTIFY_RECORD_ADD_MODE), Change::Add(value.into())),
        (constant!(ACL_RT_CNT_NOTIFY_RECORD_BIT_OR_MODE), Change::Or(value.into())),
        (constant!(ACL_RT_CNT_NOTIFY_RECORD_BIT_AND_MODE), Change::And(value.into())),
    ];
    all.into_iter()
        .find(|it| it.0 == i64::from(mode))
        .map(|it| it.1)
        .ok_or_else(|| no_such_mode(mode))
}

/// `mode` is an `aclrtCntNotifyWaitMode`.
fn condition(mode: u32, value: u64) -> Result<Condition> {
    use Condition::*;
    let all = [Below(value), Equal(value), AtLeast(value + 1), AtLeast(value), HasBits(value)];
    all.get(mode as usize).copied().ok_or_else(|| no_such_mode(mode))
}

handlers! {
    |npu|
    aclrtReduceAsync(dst: usize, src: usize, count: usize, kind: i64, data_type: i32, stream: Stream) =>
        npu.reduce([dst, src], count, kind, DataType(data_type), stream)?;
    aclrtRandomNumAsync(task: Out<RandomTask>, stream: Stream) => npu.fill_at_random(task.get(), stream)?;

    aclrtGetMemcpyDescSize(_: i32, size: Out<usize>) => size.set(description_bytes(npu));
    aclrtSetMemcpyDesc(description: *mut u8, _: i32, src: u64, dst: u64, count: u64) => npu.describe_task(description, [dst, src, count])?;
    aclrtMemcpyAsyncWithDesc(description: usize, _: i32, stream: Stream) => npu.copy_as_described(description, stream)?;
    aclrtMemcpyAsyncWithOffset(dst: usize, _: usize, dst_offset: u64, src: usize, count: u64, src_offset: u64, _: i32, stream: Stream) =>
        if count > 0 { npu.copy_by_offset([(dst, dst_offset), (src, src_offset)], count, stream)? };

    // The simulated caches are always coherent, so these tasks only find out whether the address is good.
    aclrtCmoAsync(start: usize, _: usize, _: i32, stream: Stream) => npu.launch(stream, move |it| it.read::<u8>(start).map(drop))?;
    aclrtCmoAsyncWithBarrier(start: usize, _: usize, _: i32, _: u32, stream: Stream) =>
        npu.launch(stream, move |it| it.read::<u8>(start).map(drop))?;
    aclrtCmoGetDescSize(size: Out<usize>) => size.set(description_bytes(npu));
    aclrtCmoSetDesc(description: *mut u8, start: u64, size: u64) => npu.describe_task(description, [start, start, size])?;
    aclrtCmoAsyncWithDesc(description: usize, _: i32, stream: Stream) =>
        npu.launch(stream, move |it| it.read::<u64>(description).and_then(|start| it.read::<u8>(start as usize)).map(drop))?;
    aclrtCmoWaitBarrier(_: u64, stream: Stream) => npu.launch(stream, |_| Ok(()))?;
    aclrtDeviceL2CacheFlush() => _ = npu.current_device()?;

    // The simulated kernels give infinities, and never set the flag for an overflow.
    aclrtGetOverflowStatus | aclrtGetFloatOverflowStatus(status: *mut u8, size: usize, stream: Stream) =>
        npu.memset_async(status, 0, size, stream)?;
    aclrtNpuGetFloatOverFlowStatus(status: *mut u8, size: usize, _: u32, stream: Stream) => npu.memset_async(status, 0, size, stream)?;
    aclrtResetOverflowStatus | aclrtResetFloatOverflowStatus(stream: Stream) => _ = npu.stream_id(stream)?;
    aclrtNpuClearFloatOverFlowStatus(_: u32, stream: Stream) => _ = npu.stream_id(stream)?;
    // These only add to what the vendor's profiler shows of a task.
    aclrtProfTrace(_: u64, _: i32, stream: Stream) => npu.launch(stream, |_| Ok(()))?;
    aclrtCacheLastTaskOpInfo | aclrtCacheLastTaskExtendInfo() => ();

    aclrtCntNotifyCreate(notify: Out<u64>) => notify.give(npu.create_descriptor(CountingNotify::default())?);
    aclrtCntNotifyDestroy(notify: Notify) => npu.destroy_descriptor(Some(notify))?;
    aclrtCntNotifyGetId(notify: Notify, id: Out<u32>) => id.set(npu.descriptor(notify, |_| id_of(notify.0))?);
    aclrtCntNotifyRecord(notify: Notify, stream: Stream, info: Out<[u32; 2]>) => npu.change_count(notify, change(info.get())?, stream)?;
    aclrtCntNotifyReset(notify: Notify, stream: Stream) => npu.change_count(notify, Change::Set(0), stream)?;
    aclrtCntNotifyWaitWithTimeout(notify: Notify, stream: Stream, info: Out<[u32; 4]>) => {
        let [mode, value, _, clears] = info.get();
        npu.wait_for_count(notify, condition(mode, value.into())?, clears as u8 != 0, stream)?
    };
}
