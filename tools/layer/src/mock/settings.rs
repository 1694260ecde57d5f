//! Ids, and the settings that a program reads back.

use aclguard_hal::{AclCode, Devices, FailureMode, RawNotify, Streams};
use aclguard_hal_mock::c_interface::{Setting, StreamSettings, id_of};

use super::words::{Out, Stream, constant, give};
use super::{Refusal, Result, handlers};

const FAILURE_MODE: i64 = constant!(ACL_STREAM_ATTR_FAILURE_MODE);
/// The least and the greatest, of which the greatest is the smaller number.
const PRIORITIES: [i32; 2] = [7, 0];

/// Time limits are kept in steps of this length.
const TIMER_MICROS: u64 = 1000;
/// The bytes of a kernel's stack and of its print buffer, until the program sets them.
const USUAL_LIMIT: i64 = 32 << 10;

fn attribute(settings: &mut StreamSettings, attribute: i64) -> Result<&mut u32> {
    Ok(match attribute {
        _ if attribute == constant!(ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK) => {
            &mut settings.overflow_switch
        }
        _ if attribute == constant!(ACL_STREAM_ATTR_USER_CUSTOM_TAG) => &mut settings.tag,
        _ if attribute == constant!(ACL_STREAM_ATTR_CACHE_OP_INFO) => {
            &mut settings.caches_operator_info
        }
        _ if attribute == constant!(ACL_STREAM_ATTR_PRIORITY) => &mut settings.priority,
        _ => {
            return Err(Refusal::new(
                AclCode::RT_PARAM_INVALID,
                format!("a stream has no attribute {attribute}"),
            ));
        }
    })
}

handlers! {
    |npu|
    // Every simulated device is visible, so all three kinds of id are equal.
    aclrtGetLogicDevIdByPhyDevId | aclrtGetLogicDevIdByUserDevId | aclrtGetPhyDevIdByLogicDevId
        | aclrtGetPhyDevIdByUserDevId | aclrtGetUserDevIdByLogicDevId
        | aclrtGetUserDevIdByPhyDevId(device: i32, out: Out<i32>) => out.set(npu.check_device(device).map(|()| device)?);
    aclrtGetPrimaryCtxState(device: i32, _: u64, is_active: Out<i32>) => is_active.set(npu.check_device(device).map(|()| npu.device_users(device) > 0)?.into());
    aclrtQueryDeviceStatus(device: i32, out: Out<i32>) =>
        out.set(npu.check_device(device).map(|()| constant!(ACL_RT_DEVICE_STATUS_NORMAL) as i32)?);
    aclrtDevicePeerAccessStatus(device: i32, peer: i32, out: Out<i32>) => out.set(npu.has_peer_access(device, peer)?.into());
    aclrtGetNotifyId(notify: RawNotify, id: Out<u32>) => id.set(id_of(notify.0));

    aclrtDeviceGetStreamPriorityRange(least: Option<Out<i32>>, greatest: Option<Out<i32>>) => {
        give(least, PRIORITIES[0]);
        give(greatest, PRIORITIES[1]);
    };
    aclrtStreamGetId(stream: Stream, id: Out<u32>) => id.set(npu.stream_id(stream)?);
    aclrtStreamGetFlags(stream: Stream, out: Out<u32>) => out.set(npu.stream_settings(stream, |it, _| it.flags)?);
    aclrtStreamGetPriority(stream: Stream, out: Out<u32>) =>
        out.set(npu.stream_settings(stream, |it, _| it.priority.min(PRIORITIES[0] as u32))?);
    aclrtSetStreamOverflowSwitch(stream: Stream, is_on: u32) => npu.stream_settings(stream, |it, _| it.overflow_switch = is_on)?;
    aclrtGetStreamOverflowSwitch(stream: Stream, out: Out<u32>) => out.set(npu.stream_settings(stream, |it, _| it.overflow_switch)?);
    // The value is a union of one 64-bit number and several of 32 bits.
    aclrtSetStreamAttribute(stream: Stream, which: i64, value: Out<u64>) => match which {
        FAILURE_MODE if value.get() == FailureMode::Stop as u64 => npu.set_failure_mode(stream, FailureMode::Stop)?,
        FAILURE_MODE => npu.set_failure_mode(stream, FailureMode::Continue)?,
        _ => npu.stream_settings(stream, |it, _| attribute(it, which).map(|it| *it = value.get() as u32))??,
    };
    aclrtGetStreamAttribute(stream: Stream, which: i64, value: Out<u64>) =>
        value.set(npu.stream_settings(stream, |it, stops| match which {
            FAILURE_MODE => Ok(stops.into()),
            _ => attribute(it, which).map(|it| u64::from(*it)),
        })??);

    aclrtSetSysParamOpt(option: i32, value: i64) => npu.keep(Setting::Option(option), value);
    aclrtGetSysParamOpt(option: i32, out: Out<i64>) => out.set(npu.kept(Setting::Option(option)).unwrap_or(0));
    aclrtCtxSetSysParamOpt(option: i32, value: i64) => npu.keep(Setting::ContextOption(npu.current_context()?, option), value);
    aclrtCtxGetSysParamOpt(option: i32, out: Out<i64>) => {
        let unset = || Refusal::new(AclCode::RT_SYSPARAMOPT_NOT_SET, "that option was never set");
        out.set(npu.kept(Setting::ContextOption(npu.current_context()?, option)).ok_or_else(unset)?)
    };
    aclrtSetDeviceSatMode(mode: i64) => npu.keep(Setting::OverflowMode(npu.current_device()?), mode);
    aclrtGetDeviceSatMode(out: Out<i32>) => {
        let mode = npu.kept(Setting::OverflowMode(npu.current_device()?));
        out.set(mode.unwrap_or(constant!(ACL_RT_OVERFLOW_MODE_INFNAN)) as i32)
    };
    aclrtSetOpWaitTimeout(seconds: u32) => npu.keep(Setting::WaitTimeout, seconds.into());
    aclrtSetOpExecuteTimeOut(seconds: u32) => npu.keep(Setting::OperatorTimeout, i64::from(seconds) * 1000);
    aclrtSetOpExecuteTimeOutWithMs(millis: u32) => npu.keep(Setting::OperatorTimeout, millis.into());
    aclrtSetOpExecuteTimeOutV2(micros: u64, actual: Out<u64>) => {
        let millis = micros.div_ceil(TIMER_MICROS);
        npu.keep(Setting::OperatorTimeout, millis as i64);
        actual.set(if millis == 0 { u64::MAX } else { millis.saturating_mul(TIMER_MICROS) })
    };
    aclrtGetOpTimeOutInterval(micros: Out<u64>) => micros.set(TIMER_MICROS);
    aclrtDeviceSetLimit(limit: i64, value: i64) => npu.keep(Setting::Limit(limit), value);
    aclrtDeviceGetLimit(limit: i64, out: Out<i64>) => out.set(npu.kept(Setting::Limit(limit)).unwrap_or(USUAL_LIMIT));
    aclrtGetOpExecuteTimeout(out: Out<u32>) =>
        out.set(npu.kept(Setting::OperatorTimeout).and_then(|it| it.try_into().ok()).unwrap_or(u32::MAX));
    // The simulated NPU has no operators' data to dump.
    aclmdlInitDump | aclmdlSetDump | aclmdlFinalizeDump() => ();
}
