//! Queues the operations between ranks.

use core::fmt;
use core::marker::PhantomData;

use aclguard_hal::{Collective, Communication, Reduction};

use super::Communicator;
use crate::api::faults::Use;
use crate::api::prelude::*;
use crate::api::transfer::End;
use crate::api::{Element, Source, Stream, Target};
use crate::validator::collectives::call::{CollectiveCall, OperationCall};

/// Queues one rank's operations on a stream, or records them in a capture. It comes from the
/// `collectives` of a [`Stream`] or a [`Captured`](crate::Captured).
///
/// Each is a task like any other. All ranks must queue the same operations in the same order. Among
/// the ranks of one runtime, a call that differs from another rank's is refused as `rank-mismatch`.
/// One with no elements queues nothing.
pub struct Collectives<'a, 's, H: Hal> {
    stream: &'a Stream<'s, H>,
    communicator: &'a mut Communicator<'s, H>,
    /// The `Group` of the capture that the stream records into.
    graph: Option<StepId>,
    /// Another thread's operation could be judged before a capture ends, and made after it.
    thread: PhantomData<*const ()>,
}

/// A buffer of an operation, with what is done to it.
type Used = Option<(End, Use)>;

fn read<T>(source: &impl Source<T>) -> Used {
    Some((source.end(), Use::Read))
}

fn set<T>(target: &mut impl Target<T>) -> Used {
    Some((target.end(), Use::Overwrite))
}

/// The elements in a block, if `whole` has that many blocks of the length of `block`.
fn block_length(whole: End, blocks: u32, block: End) -> Result<usize> {
    if block.len.checked_mul(blocks as usize) == Some(whole.len) {
        return Ok(block.len);
    }
    Err(Invalid::Blocks { len: whole.len, blocks, block: block.len }.into())
}

impl<'a, 's, H: Hal> Collectives<'a, 's, H> {
    pub(in crate::api) fn new(
        stream: &'a Stream<'s, H>,
        communicator: &'a mut Communicator<'s, H>,
        graph: Option<StepId>,
    ) -> Self {
        Self { stream, communicator, graph, thread: PhantomData }
    }

    /// Gives every rank the reduction of all ranks' sources, element by element.
    #[track_caller]
    pub fn all_reduce<T: Element>(
        &mut self,
        source: &impl Source<T, Memory = OnDevice>,
        target: &mut impl Target<T, Memory = OnDevice>,
        reduction: Reduction,
    ) -> Result<()> {
        let count = block_length(target.end(), 1, source.end())?;
        self.queue::<T>(Collective::AllReduce(reduction), count, [read(source), set(target)])
    }

    /// As [`all_reduce`](Self::all_reduce), with the result in the place of the source.
    #[track_caller]
    pub fn all_reduce_in_place<T: Element>(
        &mut self,
        data: &mut impl Target<T, Memory = OnDevice>,
        reduction: Reduction,
    ) -> Result<()> {
        self.queue::<T>(Collective::AllReduce(reduction), data.end().len, [read(data), set(data)])
    }

    /// As [`all_reduce`](Self::all_reduce), but only `root` gets the result. The targets of the other
    /// ranks then hold anything.
    #[track_caller]
    pub fn reduce<T: Element>(
        &mut self,
        source: &impl Source<T, Memory = OnDevice>,
        target: &mut impl Target<T, Memory = OnDevice>,
        reduction: Reduction,
        root: u32,
    ) -> Result<()> {
        let count = block_length(target.end(), 1, source.end())?;
        let how = if self.communicator.rank() == root { Use::Overwrite } else { Use::Scatter };
        let buffers = [read(source), Some((target.end(), how))];
        self.queue::<T>(Collective::Reduce { reduction, root }, count, buffers)
    }

    /// Gives every rank the `data` of `root`.
    #[track_caller]
    pub fn broadcast<T: Element>(
        &mut self,
        data: &mut impl Target<T, Memory = OnDevice>,
        root: u32,
    ) -> Result<()> {
        let how = if self.communicator.rank() == root { Use::Read } else { Use::Overwrite };
        let buffers = [None, Some((data.end(), how))];
        self.queue::<T>(Collective::Broadcast { root }, data.end().len, buffers)
    }

    /// Makes this rank the root of a scatter. `source` has a block for each rank, in their order, and
    /// `target` gets this rank's. The others call [`scatter_from`](Self::scatter_from).
    #[track_caller]
    pub fn scatter<T: Element>(
        &mut self,
        source: &impl Source<T, Memory = OnDevice>,
        target: &mut impl Target<T, Memory = OnDevice>,
    ) -> Result<()> {
        let count = block_length(source.end(), self.communicator.size(), target.end())?;
        let root = self.communicator.rank();
        self.queue::<T>(Collective::Scatter { root }, count, [read(source), set(target)])
    }

    /// Takes this rank's block of the [`scatter`](Self::scatter) of another.
    #[track_caller]
    pub fn scatter_from<T: Element>(
        &mut self,
        target: &mut impl Target<T, Memory = OnDevice>,
        root: u32,
    ) -> Result<()> {
        self.queue::<T>(Collective::Scatter { root }, target.end().len, [None, set(target)])
    }

    /// Gives every rank the sources of all, in their order.
    #[track_caller]
    pub fn all_gather<T: Element>(
        &mut self,
        source: &impl Source<T, Memory = OnDevice>,
        target: &mut impl Target<T, Memory = OnDevice>,
    ) -> Result<()> {
        let count = block_length(target.end(), self.communicator.size(), source.end())?;
        self.queue::<T>(Collective::AllGather, count, [read(source), set(target)])
    }

    /// Reduces the sources of all ranks, and gives each its block of the result.
    #[track_caller]
    pub fn reduce_scatter<T: Element>(
        &mut self,
        source: &impl Source<T, Memory = OnDevice>,
        target: &mut impl Target<T, Memory = OnDevice>,
        reduction: Reduction,
    ) -> Result<()> {
        let count = block_length(source.end(), self.communicator.size(), target.end())?;
        self.queue::<T>(Collective::ReduceScatter(reduction), count, [read(source), set(target)])
    }

    /// Sends a block of `source` to each rank, and fills `target` with a block from each.
    #[track_caller]
    pub fn all_to_all<T: Element>(
        &mut self,
        source: &impl Source<T, Memory = OnDevice>,
        target: &mut impl Target<T, Memory = OnDevice>,
    ) -> Result<()> {
        let (size, len) = (self.communicator.size(), block_length(target.end(), 1, source.end())?);
        let block = End { len: len.div_ceil(size as usize), ..source.end() };
        let count = block_length(source.end(), size, block)?;
        self.queue::<T>(Collective::AllToAll, count, [read(source), set(target)])
    }

    /// Holds back the stream's later tasks until all ranks have come this far. The host goes on.
    #[track_caller]
    pub fn barrier(&mut self) -> Result<()> {
        self.queue::<u8>(Collective::Barrier, 0, [None, None])
    }

    /// Sends to another rank. The task ends only when that rank receives, so two ranks must not both
    /// send first.
    #[track_caller]
    pub fn send<T: Element>(
        &mut self,
        source: &impl Source<T, Memory = OnDevice>,
        to: u32,
    ) -> Result<()> {
        self.queue::<T>(Collective::SendTo(to), source.end().len, [read(source), None])
    }

    /// Receives what another rank [sends](Self::send).
    #[track_caller]
    pub fn receive<T: Element>(
        &mut self,
        target: &mut impl Target<T, Memory = OnDevice>,
        from: u32,
    ) -> Result<()> {
        self.queue::<T>(Collective::ReceiveFrom(from), target.end().len, [None, set(target)])
    }

    /// `buffers` are the source and the target, and hold the blocks of `count` elements that `collective` needs.
    #[track_caller]
    fn queue<T: Element>(
        &mut self,
        collective: Collective,
        count: usize,
        buffers: [Used; 2],
    ) -> Result<()> {
        let (caller, site) = (self.stream.owner.caller(), Site::caller());
        let Communicator { owner, raw, .. } = &*self.communicator;
        let ends = buffers.map(|it| it.map(|(end, _)| end));
        let mut runtimes = ends.iter().flat_map(|it| it.as_ref()?.runtime);
        runtimes.try_for_each(|it| caller.require_same_runtime(it))?;
        caller.require_same_runtime(owner.caller().runtime())?;
        if owner.context != caller.context {
            return Err(Invalid::OtherCommunicator.into());
        }
        let has_elements = collective != Collective::Barrier;
        if has_elements && count == 0 {
            return Ok(());
        }
        let [source, target] = ends.map(|it| it.map_or(core::ptr::null_mut(), |end| end.address));
        let (count, data_type) = (count as u64, T::HCCL_TYPE);
        let communication = Communication { collective, source, target, count, data_type };
        let pointers = ends.map(|it| it.map(End::pointer));
        let is_broadcast = matches!(collective, Collective::Broadcast { .. });
        let operation = OperationCall {
            function: collective.function(),
            buffers: if is_broadcast { [pointers[1]; 2] } else { pointers },
            counts: [has_elements.then_some(count); 2],
            data_types: [has_elements.then_some(data_type.0); 2],
            reduction: collective.reduction().map(|it| it.0),
            peer: collective.peer(),
            lists: None,
        };
        let comm = handle_of(raw.0);
        let call = CollectiveCall::Operation { operation, comm, stream: self.stream.handle() };

        if let Some(graph) = self.graph {
            caller.with_log(|state| state.log.compact(graph));
        }
        let mut task = caller.task(&[], site)?;
        for (end, how) in buffers.into_iter().flatten() {
            task.add(end.action(how))?;
        }
        // SAFETY: the buffers hold their blocks, and a target is borrowed exclusively, as the communicator
        // is. That and the stream are of one context. The validator keeps all three while the task needs them.
        let forward = |hal: &H| unsafe {
            hal.collectives().communicate(*raw, &communication, self.stream.raw)
        };
        let result = task.queue_even_if_failed(self.stream.queue, &Call::Collective(call), forward);
        if let Err(Error::Device(_)) = result {
            // The other ranks may or may not count this call, so later ones cannot be paired.
            let call = Call::Collective(CollectiveCall::LoseSight(comm));
            _ = caller.call_unbound(&call, site, |_| Ok(()));
        }
        result
    }
}

impl<H: Hal> fmt::Debug for Collectives<'_, '_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Collectives").field(self.stream).field(self.communicator).finish()
    }
}
