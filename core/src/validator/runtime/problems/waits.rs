//! What can go wrong with the locks and waits inside the vendor's calls.

#![cfg_attr(not(feature = "std"), allow(dead_code, reason = "only `std` checks the stream lock"))]

use crate::validator::prelude::*;

problems! {
    LockBeforeCallback { does: &'static str, wait: Site, launched: Site } => DeviceWaitDeadlock, Hangs,
    "this {does} during a device wait, which waits for a callback that only this thread can run",
    label "needs the context's stream lock",
    at wait => "holds that lock until all work has ended",
    at launched => "this callback has yet to run",
    help "wait with `aclrtSynchronizeStream`, which holds no lock, or make this call on another thread";

    LockBeforeRecord { does: &'static str, wait: Site, call: Site } => DeviceWaitDeadlock, Hangs,
    "this record is never reached: its thread first {does}, during a device wait that needs a record",
    at wait => "holds the context's stream lock until all work has ended",
    at call => "needs that lock",
    help "wait with `aclrtSynchronizeStream`, which holds no lock, or make that call before the device wait";

    PageableCopy { buffer: Object, stream: Object, user: Site } => PageableCopyAsWait, Driver,
    "only this copy of pageable memory orders the work on {stream} before a later use of {buffer}",
    label "waits for its stream only on recent drivers",
    at user => "{buffer} is used here, with no wait between",
    help "call `aclrtSynchronizeStream` after the copy, or use `aclrtMemcpy` once the stream is idle";
}
