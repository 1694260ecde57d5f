use aclguard_hal::table::hccl::ROOT_INFO_BYTES;
use aclguard_hal::*;

use super::{non_null, output};
use crate::Ascend;

// SAFETY: the trait's promises are HCCL's, and `aclguard-hal-contract` tests them.
unsafe impl Collectives for Ascend {
    fn root_info(&self) -> HalResult<RootInfo> {
        // SAFETY: the output has the size of an `HcclRootInfo`, which is only bytes.
        output([0; ROOT_INFO_BYTES], |bytes| unsafe { self.hccl().HcclGetRootInfo(bytes.cast()) })
            .map(RootInfo)
    }

    unsafe fn join(&self, root: &RootInfo, rank: u32, size: u32) -> HalResult<RawCommunicator> {
        // SAFETY: the caller vouches for the root info, and the output is a live variable.
        non_null(RawCommunicator::from_ptr, |communicator| unsafe {
            self.hccl().HcclCommInitRootInfo(size, root.0.as_ptr().cast(), rank, communicator)
        })
    }

    unsafe fn destroy_communicator(&self, communicator: RawCommunicator) -> HalResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.hccl().HcclCommDestroy(communicator.as_ptr()) }
    }

    unsafe fn communicate(
        &self,
        communicator: RawCommunicator,
        communication: &Communication,
        stream: RawStream,
    ) -> HalResult<()> {
        use Collective::*;

        let Communication { collective, source, target, count, data_type } = *communication;
        let (hccl, comm, stream) = (self.hccl(), communicator.as_ptr(), stream.as_ptr());
        let (from, to, kind) = (source.cast(), target.cast(), data_type.0);
        // SAFETY: the caller's promise.
        unsafe {
            match collective {
                AllReduce(op) => hccl.HcclAllReduce(from, to, count, kind, op.0, comm, stream),
                Reduce { reduction, root } => {
                    hccl.HcclReduce(from, to, count, kind, reduction.0, root, comm, stream)
                }
                Broadcast { root } => hccl.HcclBroadcast(to, count, kind, root, comm, stream),
                Scatter { root } => hccl.HcclScatter(from, to, count, kind, root, comm, stream),
                AllGather => hccl.HcclAllGather(from, to, count, kind, comm, stream),
                ReduceScatter(op) => {
                    hccl.HcclReduceScatter(from, to, count, kind, op.0, comm, stream)
                }
                AllToAll => hccl.HcclAlltoAll(from, count, kind, to, count, kind, comm, stream),
                Barrier => hccl.HcclBarrier(comm, stream),
                SendTo(peer) => hccl.HcclSend(from, count, kind, peer, comm, stream),
                ReceiveFrom(peer) => hccl.HcclRecv(to, count, kind, peer, comm, stream),
                _ => Err(HalError::Unsupported(collective.function().name())),
            }
        }
    }
}
