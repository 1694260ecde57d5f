//! The tasks that the runtime has built in, and the branches of graphs that are built by hand.

use aclguard_hal::table::known;

use super::arguments::{ACL, RT, Subject, UNSUPPORTED};
use super::conditions;
use crate::chip::{Product, Products};
use crate::validator::call::{GraphCall, Operand};
use crate::validator::graphs::built::BuildCall;
use crate::validator::prelude::*;

const STATUS_BYTES: i64 = 64;
const LONGEST_COPY: i64 = 4 << 30;
const WITHIN_DEVICE: i64 = known("ACL_MEMCPY_INNER_DEVICE_TO_DEVICE");
const REDUCTIONS: [i64; 2] =
    [known("ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM"), known("ACL_RT_MEMCPY_SDMA_AUTOMATIC_EQUAL")];
const LAST_CONDITION: i64 = known("ACL_RT_LESS_OR_EQUAL");
const HAS_BARRIERS: Products = Products::only(Product::Atlas200I);
const COPIES_BY_OFFSET: Products = Products::RECENT.and(Product::Training);
const HAS_OVERFLOW_STATUS: Products =
    COPIES_BY_OFFSET.and(Product::Inference).and(Product::Atlas200I);

impl Subject<'_, '_, '_, '_> {
    /// Queues a task that writes `target`, and reads `source` if there is one.
    fn queue(&mut self, target: &str, source: Option<&str>, size: &str) -> Verdict {
        let size = self.arg(size).size();
        let operand = |name, write| Operand { pointer: self.pointer(name), size, write };
        let operands = [operand(target, true), operand(source.unwrap_or(target), source.is_none())];
        let (stream, operands) =
            (self.arg("stream").handle(), &operands[..1 + usize::from(source.is_some())]);
        self.as_call(Call::Launch { stream, operands, kind: Some(KernelKind::Cpu) })
    }

    /// A hint to the cache changes no value, so it races with nothing.
    fn hint(&mut self) -> Step {
        let (place, size) = (self.base.place(self.pointer("src")), self.arg("size").size());
        self.base.checked_use(self.check, place, Extent::bytes(0, size.unwrap_or(1)), false);
        Ok(())
    }

    fn cache_operation(&mut self, code: AclCode) -> Step {
        self.within("cmoType", 0..=3, "an `aclrtCmoType`", code)
    }

    fn within_device(&mut self, code: AclCode) -> Step {
        self.within(
            "kind",
            WITHIN_DEVICE..=WITHIN_DEVICE,
            "`ACL_MEMCPY_INNER_DEVICE_TO_DEVICE`",
            code,
        )
    }

    fn status_size(&mut self) -> Step {
        self.within("outputSize", STATUS_BYTES..=STATUS_BYTES, "64", RT)
    }

    fn not_captured(&mut self) -> Step {
        self.call.row().judge(self.base, self.check).map(drop)
    }

    fn copy_by_offset(&mut self) -> Verdict {
        let Some(count @ 1..) = self.arg("count").size() else { return self.by_row() };
        self.within_device(RT)?;
        self.only_on(COPIES_BY_OFFSET)?;
        self.given(&["dst", "src"])?;
        self.fits("destMax", |room| room as u64 >= count, "at least `count`", RT)?;
        self.by_row()
    }

    fn branch(&mut self, started: Option<&str>) -> Verdict {
        let (started, stream) =
            (started.map(|it| self.arg(it).handle()), self.arg("stream").handle());
        self.as_call(Call::Graph(GraphCall::Build(BuildCall::Branch { started, stream })))
    }
}

conditions! {
    aclrtReduceAsync:
        reserved("reserve", ACL), positive("count", RT), within("kind", REDUCTIONS[0]..=REDUCTIONS[1], "an `aclrtReduceKind`", RT)
        => queue("dst", Some("src"), "count");
    aclrtRandomNumAsync: only_on(Products::A2_AND_A3), reserved("reserve", RT);
    aclrtProfTrace: within("length", 1..=18, "the size of an id, a model's id and a tag", RT);

    aclrtCmoAsync: positive("size", ACL), only_on(Products::RECENT), cache_operation(UNSUPPORTED), hint();
    aclrtCmoAsyncWithBarrier: only_on(HAS_BARRIERS), positive("size", RT), cache_operation(UNSUPPORTED), hint();
    aclrtCmoWaitBarrier: only_on(HAS_BARRIERS);
    aclrtCmoGetDescSize: only_on(Products::RECENT), given(&["size"]);
    aclrtCmoSetDesc: only_on(Products::RECENT), given(&["cmoDesc", "src"]), positive("size", RT), live("cmoDesc"), hint();
    aclrtCmoAsyncWithDesc: reserved("reserve", RT), only_on(Products::RECENT), given(&["cmoDesc"]), cache_operation(RT), live("cmoDesc");

    aclrtGetMemcpyDescSize: has(Feature::Scheduler), within_device(UNSUPPORTED);
    aclrtSetMemcpyDesc:
        positive("count", ACL), reserved("config", ACL), has(Feature::Scheduler), within_device(UNSUPPORTED),
        within("count", 1..=LONGEST_COPY, "at most 4 GiB", RT), live("desc"), live("srcAddr"), live("dstAddr");
    aclrtMemcpyAsyncWithDesc: has(Feature::Scheduler), within_device(UNSUPPORTED), live("desc");
    aclrtMemcpyAsyncWithOffset: => copy_by_offset();

    aclrtGetOverflowStatus | aclrtGetFloatOverflowStatus:
        only_on(HAS_OVERFLOW_STATUS), given(&["outputAddr"]), status_size(), not_captured() => queue("outputAddr", None, "outputSize");
    aclrtNpuGetFloatOverFlowStatus:
        only_on(Products::RECENT), given(&["outputAddr"]), status_size(), not_captured() => queue("outputAddr", None, "outputSize");
    aclrtResetOverflowStatus | aclrtResetFloatOverflowStatus: only_on(HAS_OVERFLOW_STATUS), stream();
    aclrtNpuClearFloatOverFlowStatus: only_on(Products::RECENT), stream();

    aclrtCntNotifyCreate: reserved("flag", RT), context(), given(&["cntNotify"]), only_on(Products::ASCEND_950);
    aclrtCntNotifyGetId: given(&["cntNotify", "notifyId"]), only_on(Products::ASCEND_950);
    aclrtCntNotifyRecord | aclrtCntNotifyWaitWithTimeout | aclrtCntNotifyReset | aclrtCntNotifyDestroy:
        given(&["cntNotify"]), only_on(Products::ASCEND_950);

    aclrtSetLabel: => branch(None);
    aclrtSwitchLabelByIndex: live("ptr") => branch(None);
    aclrtSwitchStream:
        reserved("falseStream", ACL), within("cond", 0..=LAST_CONDITION, "an `aclrtCondition`", RT),
        within("dataType", 0..=1, "an `aclrtCompareDataType`", RT), live("leftValue"), live("rightValue")
        => branch(Some("trueStream"));
}
