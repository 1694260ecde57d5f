//! Questions about the chip and the machine, and limits on cores.

use std::ptr::NonNull;

use aclguard_core::Chip;
use aclguard_hal::chips::Product;
use aclguard_hal::{AclCode, Devices, Lifecycle};
use aclguard_hal_mock::MockNpu;

use super::words::{Out, Stream, array, constant, store_text};
use super::{Refusal, Result, handlers};

static CANN_ATTRIBUTES: [i32; 3] = [
    constant!(ACL_CANN_ATTR_INF_NAN) as i32,
    constant!(ACL_CANN_ATTR_BF16) as i32,
    constant!(ACL_CANN_ATTR_JIT_COMPILE) as i32,
];

/// `aclrtMemUsageInfo`
#[repr(C)]
struct Usage {
    name: [u8; 32],
    now_and_peak: [usize; 2],
    reserved: [usize; 8],
}

fn is_recent(npu: &MockNpu) -> bool {
    use Product::*;
    matches!(npu.product(), None | Some(AtlasA2 | AtlasA3 | Ascend950Pr | Ascend950Dt))
}

fn bus_id(device: u32) -> String {
    format!("0000:{:02x}:00.0", device + 1)
}

fn bad_argument(reason: &str) -> Refusal {
    Refusal::new(AclCode::RT_PARAM_INVALID, reason)
}

/// How many more streams and events there is room for.
fn room(npu: &MockNpu) -> Result<[u32; 2]> {
    let (streams, events) =
        Chip::named(npu.soc_name()?).unwrap_or_default().most_streams_and_events();
    let used = npu.occupancy();
    Ok([streams.saturating_sub(used.0 as u32), events.saturating_sub(used.1 as u32)])
}

handlers! {
    |npu|
    aclGetCannAttributeList(list: Out<*const i32>, count: Out<usize>) => {
        list.set(CANN_ATTRIBUTES.as_ptr());
        count.set(CANN_ATTRIBUTES.len())
    };
    // The chips that came before Atlas A2 saturate, lack BF16, and compile their operators on demand.
    aclGetCannAttribute(attribute: i64, out: Out<i32>) =>
        out.set((is_recent(npu) != (attribute == constant!(ACL_CANN_ATTR_JIT_COMPILE))).into());
    aclGetDeviceCapability(_: u32, kind: usize, out: Out<i64>) => {
        let cores = npu.cores();
        let all = [cores.cube.into(), cores.vector.into(), cores.l2_bytes];
        out.set(*all.get(kind).ok_or_else(|| Refusal::invalid("there is no such figure"))?)
    };
    aclrtGetDeviceCapability(_: i32, feature: i64, out: Out<i32>) =>
        out.set((is_recent(npu) && feature == constant!(ACL_FEATURE_TSCPU_TASK_UPDATE_SUPPORT_AIC_AIV)).into());
    aclrtGetDeviceInfo(device: i32, attribute: i64, out: Out<i64>) => out.set(npu.device_attribute(device, attribute)?);
    aclrtDeviceGetUuid(device: u32, out: Out<[[u8; 4]; 4]>) => out.set([*b"aclg", *b"uard", [0; 4], device.to_be_bytes()]);
    aclrtDeviceGetPCIBusId(device: u32, text: NonNull<u8>, room: usize) => store_text(&bus_id(device), text, room)?;
    aclrtDeviceGetByPCIBusId(text: String, out: Out<u32>) => {
        let found = (0..npu.device_count()?).find(|&device| bus_id(device) == text);
        out.set(found.ok_or_else(|| bad_argument("no device has this address"))?)
    };
    aclrtGetDevicesTopo(device: i32, other: i32, out: Out<i64>) => {
        npu.check_device(device).and(npu.check_device(other))?;
        let has_links = is_recent(npu) || npu.product() == Some(Product::Training);
        out.set(if has_links { constant!(ACL_RT_DEVS_TOPOLOGY_HCCS) } else { constant!(ACL_RT_DEVS_TOPOLOGY_PIX) })
    };
    // No simulated task is atomic with the host's or with another device's.
    aclrtDeviceGetHostAtomicCapabilities | aclrtDeviceGetP2PAtomicCapabilities(out: *mut u32, _: u64, count: usize) =>
        array(out, count)?.fill(0);
    aclrtHostMemMapCapabilities(_: u32, _: i32, out: Out<i32>) => out.set(is_recent(npu).into());
    aclrtGetDeviceUtilizationRate(device: i32, out: Out<[i32; 4]>) => {
        let percent = npu.check_device(device).map(|()| if npu.occupancy().2 { 100 } else { 0 })?;
        // The vendor gives no figure for memory either.
        out.set([percent, percent, 0, -1])
    };
    aclrtGetStreamAvailableNum(out: Out<u32>) => out.set(room(npu)?[0]);
    aclrtGetEventAvailNum(out: Out<u32>) => out.set(room(npu)?[1]);
    aclrtGetMemUsageInfo(device: i32, rows: Out<Usage>, _: usize, count: Out<usize>) => {
        let name = std::array::from_fn(|index| b"APP".get(index).copied().unwrap_or(0));
        rows.set(Usage { name, now_and_peak: npu.memory_use(device), reserved: [0; 8] });
        count.set(1)
    };
    aclrtGetHardwareSyncAddr(out: Out<usize>) => out.set(npu.scratch("synchronization")?);
    aclrtCtxGetFloatOverflowAddr(out: Out<usize>) => out.set(npu.scratch("overflow")?);
    // Each simulated device has one scheduler, and then the vendor's function does nothing either.
    aclrtSetTsDevice() => ();

    aclrtSetDeviceResLimit(device: i32, kind: usize, limit: u32) => npu.limit_device(device, kind, Some(limit))?;
    aclrtGetDeviceResLimit(device: i32, kind: usize, out: Out<u32>) => out.set(npu.device_limit(device, kind)?);
    aclrtResetDeviceResLimit(device: i32) => (0..2).try_for_each(|kind| npu.limit_device(device, kind, None))?;
    aclrtSetStreamResLimit(stream: Stream, kind: usize, limit: u32) => npu.limit_stream(stream, kind, limit)?;
    aclrtGetStreamResLimit(stream: Stream, kind: usize, out: Out<u32>) => out.set(npu.stream_limit(stream, kind)?);
    aclrtResetStreamResLimit(stream: Stream) => npu.stream_settings(stream, |it, _| it.core_limits = [None; 2])?;
    aclrtUseStreamResInCurrentThread(stream: Stream) => npu.use_limits_of(stream, true)?;
    aclrtUnuseStreamResInCurrentThread(stream: Stream) => npu.use_limits_of(stream, false)?;
    aclrtGetResInCurrentThread(kind: usize, out: Out<u32>) => out.set(npu.thread_limit(kind)?);

    // No simulated device is divided into groups, and with none the vendor gives no description either.
    aclrtGetGroupCount(count: Out<u32>) => count.set(0);
    aclrtCreateGroupInfo() => 0_u64;
    aclrtSetGroup | aclrtGetAllGroupInfo | aclrtGetGroupInfoDetail | aclrtDestroyGroupInfo() =>
        Err::<(), _>(Refusal::new(AclCode(constant!(ACL_ERROR_RT_GROUP_NOT_CREATE) as i32), "the device has no groups"))?;

    // No simulated fault is one of the hardware.
    aclrtGetMemUceInfo(_: i32, _: u64, _: usize, count: Out<usize>) => count.set(0);
    aclrtMemUceRepair(device: i32) => npu.check_device(device)?;
    aclrtRepairError(_: i32, may_repair: Out<u8>) =>
        if may_repair.get() == 0 { return Err(bad_argument("the error is none that can be repaired")) };
}
