//! Physical memory, and what processes share: memory, events and notifies.

use aclguard_hal::table::known;

use super::arguments::{ACL, RT, Subject};
use super::conditions;
use crate::chip::{Product, Products};
use crate::validator::call::EventCreation;
use crate::validator::prelude::*;

const SHARES: Products = Products::RECENT.and(Product::Training).and(Product::Inference);
/// Others drive an imported notify, as kernels do one of this kind.
const DRIVEN_ELSEWHERE: Option<i64> = Some(known("ACL_NOTIFY_DEVICE_USE_ONLY"));
const IPC_EVENT: EventCreation = EventCreation::Ex(Some(known("ACL_EVENT_IPC")));

impl Subject<'_, '_, '_, '_> {
    fn map(&mut self) -> Verdict {
        self.objects()?;
        self.base.map(self.check, self.pointer("virPtr"), self.arg("size").size())
    }

    fn unmap(&mut self) -> Verdict {
        self.base.unmap(self.check, self.pointer("virPtr"))
    }

    fn flag(&mut self) -> Step {
        self.within("flags", 0..=1, "0 or 1", RT)
    }

    fn share_type(&mut self) -> Step {
        self.within("shareType", 1..=2, "an `aclrtMemSharedHandleType`", RT)
    }
}

conditions! {
    aclrtMallocPhysical: positive("size", ACL), reserved("flags", ACL);
    aclrtFreePhysical | aclrtMemGetAllocationPropertiesFromHandle: ;
    aclrtMapMem | aclrtMemMapNoAccess: positive("size", ACL), reserved("flags", ACL) => map();
    aclrtUnmapMem: => unmap();
    aclrtMemSetAccess: given(&["virPtr", "desc"]), live("virPtr");
    aclrtMemGetAccess: live("virPtr");
    aclrtMemRetainAllocationHandle: live("virPtr") => retain();
    aclrtMemP2PMap: positive("size", ACL), reserved("flags", ACL), device("dstDevId"), live("devPtr");

    aclrtMemExportToShareableHandle: within("handleType", 0..=0, "`ACL_MEM_HANDLE_TYPE_NONE`", ACL), flag();
    aclrtMemExportToShareableHandleV2: share_type(), flag();
    aclrtMemImportFromShareableHandle: device("deviceId");
    aclrtMemImportFromShareableHandleV2: reserved("flags", ACL), context(), share_type();
    aclrtMemSetPidToShareableHandle: positive("pidNum", ACL);
    aclrtMemSetPidToShareableHandleV2: positive("pidNum", ACL), share_type();

    aclrtIpcMemGetExportKey: positive("size", RT), positive("len", RT), flag(), live("devPtr");
    aclrtIpcMemImportByKey: flag(), context() => as_call(Call::Reserve(None));
    aclrtIpcMemSetImportPid: positive("num", RT);
    aclrtIpcMemSetAttr: given(&["key"]);
    aclrtIpcMemClose: only_on(SHARES);

    aclrtIpcGetEventHandle: has(Feature::IpcEvents);
    aclrtIpcOpenEventHandle: => as_call(Call::CreateEvent(IPC_EVENT));
    aclrtNotifyGetExportKey: positive("len", RT), only_on(SHARES);
    aclrtNotifySetImportPid: only_on(SHARES), positive("num", RT);
    aclrtNotifyImportByKey: only_on(SHARES) => as_call(Call::CreateNotify { flags: DRIVEN_ELSEWHERE });
    aclrtNotifyBatchReset: positive("num", RT), only_on(Products::RECENT);
}
