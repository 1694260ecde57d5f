use std::time::Duration;

use aclguard_hal::table::hccl;

use crate::c_interface::Handle;
use crate::c_interface::collectives::{Meeting, Request, Venue};
use crate::prelude::*;

/// The vendor's limit for joining. It also stands for that of an operation, which is half an hour.
const PATIENCE: Duration = Duration::from_secs(120);

fn venue() -> Outcome<Venue> {
    Venue::open(&std::env::temp_dir(), PATIENCE)
}

impl MockNpu {
    fn hccl_call<T>(&self, function: Function, body: impl FnOnce() -> Outcome<T>) -> HalResult<T> {
        self.call(function, |_| {
            body().map_err(|failure| Failure { code: hccl::own_code(failure.code), ..failure })
        })
    }
}

// SAFETY: a task reads and writes only the blocks that its own call names, and fails if a rank sends others.
unsafe impl Collectives for MockNpu {
    fn root_info(&self) -> HalResult<RootInfo> {
        self.hccl_call(Function::HcclGetRootInfo, || {
            self.current_device()?;
            venue()?.new_root_info()
        })
    }

    unsafe fn join(&self, root: &RootInfo, rank: u32, size: u32) -> HalResult<RawCommunicator> {
        self.hccl_call(Function::HcclCommInitRootInfo, || {
            let joined =
                self.join_ranks(&venue()?, &Meeting::RootInfo(&root.0), (rank, size), None);
            Ok(RawCommunicator(joined?.0))
        })
    }

    unsafe fn destroy_communicator(&self, communicator: RawCommunicator) -> HalResult<()> {
        self.hccl_call(Function::HcclCommDestroy, || self.leave(Handle::new(communicator.0)))
    }

    unsafe fn communicate(
        &self,
        communicator: RawCommunicator,
        communication: &Communication,
        stream: RawStream,
    ) -> HalResult<()> {
        let Communication { collective, source, target, count, data_type } = *communication;
        let source = if let Collective::Broadcast { .. } = collective { target } else { source };
        let request = Request {
            function: collective.function(),
            buffers: [source.addr(), target.addr()],
            data_types: [data_type.0.into(); 2],
            count: if collective == Collective::Barrier { 0 } else { count },
            reduction: collective.reduction().map(|it| it.0.into()),
            peer: collective.peer().unwrap_or(0),
            lists: &[],
        };
        self.hccl_call(request.function, || {
            if count == 0 && collective != Collective::Barrier {
                return Ok(());
            }
            self.queue_exchange(Handle::new(communicator.0), &[request], stream)
        })
    }
}
