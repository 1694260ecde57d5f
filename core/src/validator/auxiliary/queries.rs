//! Questions about the platform, and settings that no other rule depends on.

use aclguard_hal::table::known;

use super::arguments::{ACL, RT, Subject, UNSUPPORTED};
use super::conditions;
use crate::chip::{Product, Products};
use crate::validator::prelude::*;
use crate::validator::runtime::problems::lifecycle::Problem;

const HAS_GROUPS: Products = Products::only(Product::Inference);
const COUNTS_STREAMS: Products =
    Products::RECENT.and(Product::Training).and(Product::Inference).and(Product::Atlas200I);
const LAST_LIMIT: i64 = known("ACL_RT_DEV_LIMIT_SIMT_PRINTF_FIFO_SIZE");
const LAST_ENGINE: i64 = known("ACL_RT_HAC_TYPE_CCU");
/// The runtime has some that the headers do not name.
const LAST_FEATURE: i64 = 20_001;

impl Subject<'_, '_, '_, '_> {
    /// A few calls refuse a device that is not there with the code of any bad number.
    fn device_or(&mut self, parameter: &'static str, code: AclCode) -> Step {
        let count = i64::from(self.base.settings.devices);
        self.within(parameter, 0..count, "an id below `aclrtGetDeviceCount`", code)
    }

    fn core_type(&mut self) -> Step {
        self.within("type", 0..=1, "an `aclrtDevResLimitType`", RT)
    }

    fn either_output(&mut self) -> Step {
        let has_none = [self.arg("pbase"), self.arg("psize")] == [Arg::Int(0); 2];
        self.check.require(!has_none, Problem::NullArgument { parameter: "pbase", code: RT })
    }

    /// Only the 950 has limits for SIMT kernels.
    fn limit(&mut self) -> Step {
        const OF_SIMD: [i64; 2] = [
            known("ACL_RT_DEV_LIMIT_SIMD_STACK_SIZE"),
            known("ACL_RT_DEV_LIMIT_SIMD_PRINTF_FIFO_SIZE_PER_CORE"),
        ];
        self.within("limit", 0..=LAST_LIMIT, "an `aclrtDeviceLimit`", ACL)?;
        let has_simt = self.base.settings.chip.is_none_or(Chip::is_950);
        self.fits(
            "limit",
            |it| has_simt || OF_SIMD.contains(&it),
            "a limit of SIMD kernels",
            UNSUPPORTED,
        )
    }

    /// The failure mode has rules of its own, and the value is out of sight.
    fn stream_attribute(&mut self) -> Verdict {
        self.stream()?;
        self.check.proceed().map(|()| dispatch::Effect::None)
    }
}

conditions! {
    aclGetCannAttribute: within("cannAttr", 0..=2, "an `aclCannAttr`", ACL);
    aclGetDeviceCapability: device_or("deviceId", ACL), within("deviceInfo", 0..=2, "an `aclDeviceInfo`", ACL);
    aclrtGetDeviceCapability: within("devFeatureType", 0..=LAST_FEATURE, "an `aclrtDevFeatureType`", RT), device("deviceId");
    aclrtGetDeviceInfo: device_or("deviceId", RT);
    aclrtDeviceGetUuid | aclrtResetDeviceResLimit: device("deviceId");
    aclrtDeviceGetPCIBusId: within("len", 13.., "room for 13 characters", RT), device("deviceId");
    aclrtDeviceGetHostAtomicCapabilities: given(&["capabilities", "operations"]), positive("count", RT), device("deviceId");
    aclrtDeviceGetP2PAtomicCapabilities:
        given(&["capabilities", "operations"]), positive("count", RT), device("srcDeviceId"), device("dstDeviceId");
    aclrtCheckArchCompatibility: given(&["socVersion", "canCompatible"]);
    aclrtHostMemMapCapabilities: device("deviceId"), within("hacType", 0..=LAST_ENGINE, "an `aclrtHacType`", RT), context();
    aclrtGetHardwareSyncAddr: given(&["addr"]), only_on(Products::A2_AND_A3), context();
    aclrtCtxGetFloatOverflowAddr: given(&["overflowAddr"]), context();
    aclrtGetStreamAvailableNum: only_on(COUNTS_STREAMS);
    aclrtSetTsDevice: within("tsId", 0..=1, "an `aclrtTsId`", ACL);
    aclrtDeviceL2CacheFlush: reserved("rsv", ACL), context();

    aclrtGetDeviceResLimit | aclrtSetDeviceResLimit: core_type(), device("deviceId");
    aclrtGetStreamResLimit | aclrtSetStreamResLimit: stream(), core_type();
    aclrtGetResInCurrentThread: core_type();
    aclrtDeviceGetLimit: limit();
    aclrtDeviceSetLimit: limit(), within("value", 0..=0xFFFF_FFFF, "a size below 4 GiB", ACL);
    aclrtSetStreamAttribute: => stream_attribute();
    aclrtSetStreamOverflowSwitch: within("flag", 0..=1, "0 or 1", ACL);
    aclrtGetEventId: ;

    aclrtCreateGroupInfo | aclrtDestroyGroupInfo: ;
    aclrtGetGroupCount | aclrtSetGroup | aclrtGetAllGroupInfo | aclrtGetGroupInfoDetail: only_on(HAS_GROUPS), context();

    aclrtGetErrorVerbose | aclrtRepairError | aclrtGetMemUceInfo: only_on(Products::RECENT), device("deviceId");
    aclrtMemUceRepair: within("arraySize", 0..=20, "at most 20", ACL), only_on(Products::RECENT), device("deviceId");

    aclrtMemGetAddressRange: either_output(), live("ptr");
    aclrtHostGetDevicePointer: reserved("flag", ACL), live("pHost");
    aclrtCheckMemType: reserved("reserve", RT), positive("size", RT), context();
    aclrtGetMemUsageInfo: positive("inputNum", RT), device("deviceId");

    aclmdlRIDestroyRegisterCallback | aclmdlRIDestroyUnregisterCallback: given(&["modelRI", "func"]);
    aclrtCacheLastTaskOpInfo: positive("infoSize", ACL), has(Feature::Capture), within("infoSize", 1..=65536, "at most 64 KiB", RT);
    aclrtCacheLastTaskExtendInfo: has(Feature::Capture), given(&["extendInfoPtr"]), positive("infoSize", RT);
}
