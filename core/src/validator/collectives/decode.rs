//! What each function of HCCL means.

use aclguard_hal::table::hccl::Positions;
use aclguard_hal::table::{Action, Function, ObjectKind};

use super::call::{CollectiveCall, ITEM_FIELDS, Meeting, OperationCall};
use crate::validator::call::Call;
use crate::validator::decode::{Arg, Decoder, Pointees};

impl Decoder<'_> {
    /// `None` for a function that is not modelled.
    pub(in crate::validator) fn collective_call<'a>(&self, seen: Pointees<'a>) -> Option<Call<'a>> {
        use Function::*;
        let at = Positions::of(self.function);
        let is_zero = |index: Option<usize>| index.and_then(|it| self.size(it)) == Some(0);
        let is_empty = match self.function {
            HcclBatchSendRecv => self.int(1) == Some(0),
            _ => self.queues() && !at.has_lists && at.counts.into_iter().all(is_zero),
        };
        if is_empty {
            return Some(Call::Harmless);
        }
        if let Some(parameter) = self.refused_null() {
            let comm = self.first(ObjectKind::Communicator).filter(|_| self.queues());
            return Some(Call::Collective(CollectiveCall::NullArgument { parameter, comm }));
        }
        if self.function.signature().action == Action::Harmless {
            return Some(Call::Harmless);
        }
        self.collective_meaning(&at, seen).map(Call::Collective)
    }

    fn queues(&self) -> bool {
        self.function.signature().stream().is_some()
    }

    fn collective_meaning<'a>(
        &self,
        at: &Positions,
        seen: Pointees<'a>,
    ) -> Option<CollectiveCall<'a>> {
        use Function::*;
        let number = |index| self.int(index).map(|it| it as u32);
        let listed = |index| seen.integers?.get(..number(index)? as usize);
        let (comm, stream) = (self.first(ObjectKind::Communicator), self.first(ObjectKind::Stream));
        Some(match self.function {
            HcclGetRootInfo => CollectiveCall::NewRootInfo,
            HcclCommInitRootInfo | HcclCommInitRootInfoConfig => {
                let meeting = Meeting::RootInfo(seen.value.int());
                CollectiveCall::Join { meeting, rank: number(2), size: number(0) }
            }
            HcclCommInitClusterInfo | HcclCommInitClusterInfoConfig => {
                let size = seen.integers.and_then(|it| u32::try_from(*it.first()?).ok());
                CollectiveCall::Join {
                    meeting: Meeting::Table(seen.value.int()),
                    rank: number(1),
                    size,
                }
            }
            HcclCreateSubCommConfig => {
                let whole = seen.handles.and_then(|it| it.first().copied()).unwrap_or(Arg::Unknown);
                let meeting = Meeting::Subset {
                    whole: whole.handle(),
                    ranks: listed(1),
                    number: self.size(3),
                };
                CollectiveCall::Join { meeting, rank: number(4), size: number(1) }
            }
            HcclCommInitAll => CollectiveCall::JoinAll { count: number(0), devices: listed(0) },
            HcclCommDestroy => CollectiveCall::Destroy(comm?),
            HcclCommSuspend | HcclCommResume => CollectiveCall::LoseSight(comm?),
            HcclGroupStart => CollectiveCall::StartGroup,
            HcclGroupEnd => CollectiveCall::EndGroup,
            HcclBatchSendRecv => {
                let length =
                    number(1).and_then(|count| (count as usize).checked_mul(ITEM_FIELDS.len()));
                let items = seen.handles.zip(length).and_then(|(all, length)| all.get(..length));
                CollectiveCall::Batch { items, comm: comm?, stream: stream? }
            }
            _ if self.function.signature().action == Action::Inspects => {
                CollectiveCall::Ask(self.function, comm?)
            }
            function => {
                let small = |index: Option<usize>| self.int(index?).map(|it| it as i32);
                let operation = OperationCall {
                    function,
                    buffers: at.buffers.map(|index| self.arg(index?).pointer()),
                    counts: at.counts.map(|index| self.size(index?)),
                    data_types: at.data_types.map(small),
                    reduction: small(at.reduction),
                    peer: at.peer.and_then(number),
                    lists: seen.integers,
                };
                CollectiveCall::Operation { operation, comm: comm?, stream: stream? }
            }
        })
    }
}
