//! An operation's arguments: their checks, the bytes that they name, and what ranks must agree on.

use alloc::vec::Vec;

use aclguard_hal::table::hccl::{self, Positions};
use aclguard_hal::table::{Function, Role, known};

use super::call::{ITEM_FIELDS, OperationCall};
use super::communicators::Position;
use super::problems::{Detail, Problem};
use super::ranks::Operation;
use crate::validator::prelude::*;

const MOST_ELEMENTS: u64 = 0x7_FFFF_FFFF;
const PRODUCT: i32 = known("HCCL_REDUCE_PROD") as i32;
const LAST_REDUCTION: i32 = known("HCCL_REDUCE_MIN") as i32;

macro_rules! types {
    ($($name:ident)*) => { [$(known(concat!("HCCL_DATA_TYPE_", stringify!($name))) as i32),*] };
}

const MULTIPLIED: [i32; 7] = types!(INT8 INT32 INT64 UINT64 FP16 FP32 FP64);
/// The other reductions take these too.
const ONLY_ADDED: [i32; 2] = types!(INT16 BFP16);

/// Bytes that an operation uses.
pub(super) struct Share {
    pub parameter: &'static str,
    pub pointer: Pointer,
    /// They count from the pointer.
    pub start: u64,
    pub size: u64,
    pub write: bool,
    pub alignment: u64,
}

#[derive(Default)]
pub(super) struct Shares {
    pub bytes: Vec<Share>,
    pub operations: Vec<Operation>,
}

pub(super) fn is_transfer(function: Function) -> bool {
    matches!(function, Function::HcclSend | Function::HcclRecv)
}

fn is_reduction(value: &i32) -> bool {
    (0..=LAST_REDUCTION).contains(value)
}

/// The offsets and the counts, in elements, that a call has for each rank.
struct Spread {
    offsets: Vec<u64>,
    counts: Vec<u64>,
}

impl Spread {
    fn packed(counts: Vec<u64>) -> Self {
        let offsets = counts
            .iter()
            .scan(0_u64, |end, &count| Some(core::mem::replace(end, end.saturating_add(count))));
        Self { offsets: offsets.collect(), counts }
    }

    /// The same bytes serve every rank.
    fn whole(count: u64, size: usize) -> Self {
        Self { offsets: alloc::vec![0; size], counts: alloc::vec![count; size] }
    }
}

impl OperationCall<'_> {
    /// What it sends and what it receives, if it has a count for each rank and all are known.
    fn spreads(&self, Position { rank, size }: Position) -> Option<[Spread; 2]> {
        let is_list = |role| matches!(role, Role::PerRank | Role::PerPair);
        let number =
            self.function.signature().parameters.iter().filter(|it| is_list(it.role)).count();
        let (all, size) = (self.lists?, size? as usize);
        let length = all.len().checked_div(number).filter(|&length| length >= size)?;
        let list =
            |index: usize| all[index * length..][..size].iter().map(|&it| it as u64).collect();
        let listed = |index| Spread { counts: list(index), offsets: list(index + 1) };
        Some(match self.function {
            Function::HcclAllGatherV => [Spread::whole(self.counts[0]?, size), listed(0)],
            Function::HcclReduceScatterV => [listed(0), Spread::whole(self.counts[0]?, size)],
            Function::HcclAlltoAllV => [listed(0), listed(2)],
            _ => {
                let (matrix, rank) = (all.get(..size.checked_mul(size)?)?, rank? as usize);
                let line = |first: usize, step| {
                    matrix[first..].iter().step_by(step).take(size).map(|&it| it as u64).collect()
                };
                [Spread::packed(line(rank * size, 1)), Spread::packed(line(rank, size))]
            }
        })
    }

    /// How many times its count the call surely reads and writes. `None` where it may use nothing.
    fn blocks(&self, Position { rank, size }: Position) -> [Option<u64>; 2] {
        use Function::*;
        let (one, all) = (Some(1), Some(size.map_or(1, u64::from)));
        let is_root = rank.zip(self.peer).map(|(rank, root)| rank == root);
        let on_root = |blocks: Option<u64>| blocks.filter(|_| is_root == Some(true));
        match self.function {
            HcclAllReduce => [one, one],
            HcclBroadcast if is_root == Some(false) => [None, one],
            HcclBroadcast | HcclSend | HcclAllGatherV => [one, None],
            HcclRecv | HcclReduceScatterV => [None, one],
            HcclReduce => [one, on_root(one)],
            HcclAllGather => [one, all],
            HcclReduceScatter => [all, one],
            HcclScatter => [on_root(all), one],
            HcclAlltoAll => [all, all],
            _ => [None, None],
        }
    }

    fn check_numbers(&self, check: &mut Check, place: Position) -> Step {
        if let Some((rank, size)) = self.peer.zip(place.size) {
            check.require(rank < size, Problem::NoSuchRank { rank, size })?;
        }
        for count in self.counts.into_iter().flatten() {
            check
                .require(count <= MOST_ELEMENTS, Problem::TooMany { count, most: MOST_ELEMENTS })?;
        }
        for data_type in self.data_types.into_iter().flatten() {
            let (name, is_known) = (
                Detail::of("HCCL_DATA_TYPE_", data_type),
                hccl::element_bytes(data_type.into()).is_some(),
            );
            check.require(is_known, Problem::DataType { name })?;
            if let Some(reduction) = self.reduction {
                let fits = MULTIPLIED.contains(&data_type)
                    || (reduction != PRODUCT && ONLY_ADDED.contains(&data_type));
                check.require(
                    fits,
                    Problem::Irreducible { name, reduction: Detail::of("HCCL_REDUCE_", reduction) },
                )?;
            }
        }
        if let Some(value) = self.reduction.filter(|it| !is_reduction(it)) {
            check.flag(Problem::Reduction { value });
        }
        if self.function == Function::HcclAlltoAll {
            let differ = |sent: Option<u64>, received| {
                sent.zip(received).is_some_and(|(one, other)| one != other)
            };
            let [sent, received] = self.data_types.map(|it| it.map(|it| it as u64));
            check.require(
                !differ(self.counts[0], self.counts[1]),
                Problem::Unequal { what: "counts" },
            )?;
            check.require(!differ(sent, received), Problem::Unequal { what: "types" })?;
        }
        let is_all_to_all = matches!(
            self.function,
            Function::HcclAlltoAll | Function::HcclAlltoAllV | Function::HcclAlltoAllVC
        );
        let is_in_place =
            matches!(self.buffers, [Some(from @ Pointer::At { .. }), Some(to)] if from == to);
        check.require(!(is_all_to_all && is_in_place), Problem::InPlace {})
    }

    fn add_to(&self, check: &mut Check, place: Position, shares: &mut Shares) -> Step {
        self.check_numbers(check, place)?;
        let (at, spreads, mut blocks) =
            (Positions::of(self.function), self.spreads(place), self.blocks(place));
        // Every rank must pass a target, and nothing promises that only the root's is written.
        if check.refuses() && self.function == Function::HcclReduce {
            blocks[1] = Some(1);
        }
        let widths = self.data_types.map(|it| hccl::element_bytes(it?.into()));
        for side in 0..2 {
            let Some(index) = at.buffers[side] else { continue };
            let mut runs: Vec<_> = match &spreads {
                Some(both) => both[side]
                    .offsets
                    .iter()
                    .copied()
                    .zip(both[side].counts.iter().copied())
                    .collect(),
                None => Vec::from_iter(
                    blocks[side].map(|it| (0, it.saturating_mul(self.counts[side].unwrap_or(1)))),
                ),
            };
            runs.retain(|&(_, count)| count > 0);
            runs.dedup();
            let (parameter, width) =
                (self.function.signature().parameters[index].name, widths[side].unwrap_or(1));
            let Some(pointer) = self.buffers[side] else {
                let may_be_empty =
                    runs.is_empty() || (spreads.is_none() && self.counts[side].is_none());
                check.require(may_be_empty, Problem::Null { parameter })?;
                continue;
            };
            let alignment = if self.reduction.is_some() { width } else { 1 };
            shares.bytes.extend(runs.into_iter().map(|(offset, count)| {
                let [start, size] = [offset, count].map(|it| it.saturating_mul(width));
                Share { parameter, pointer, start, size, write: side == 1, alignment }
            }));
        }
        let in_bytes = |side: usize| {
            let (counts, width) = (&spreads.as_ref()?[side].counts, widths[side]?);
            Some(counts.iter().map(|count| count.saturating_mul(width)).collect())
        };
        let common_offsets = match self.function {
            Function::HcclAllGatherV => spreads.as_ref().map(|[_, it]| it.offsets.clone()),
            Function::HcclReduceScatterV => spreads.as_ref().map(|[it, _]| it.offsets.clone()),
            _ => None,
        };
        shares.operations.push(Operation {
            function: self.function as u16,
            count: self.counts[0].filter(|_| !at.has_lists),
            data_type: self.data_types[0].filter(|_| self.data_types[0] == self.data_types[1]),
            // A value that is no reduction has drawn its finding, and is not compared too.
            reduction: self.reduction.filter(is_reduction),
            peer: self.peer,
            bytes: in_bytes(0).zip(in_bytes(1)),
            offsets: common_offsets,
            capture: None,
        });
        Ok(())
    }
}

pub(super) fn of(check: &mut Check, call: &OperationCall, place: Position) -> Step<Shares> {
    let is_own = is_transfer(call.function) && place.rank.is_some() && call.peer == place.rank;
    check.require(!is_own, Problem::OwnRank {})?;
    let mut shares = Shares::default();
    call.add_to(check, place, &mut shares).map(|()| shares)
}

/// `None` if we cannot tell the items. Unlike a single transfer, one may be with the rank itself.
pub(super) fn of_batch(
    check: &mut Check,
    items: Option<&[Arg]>,
    place: Position,
) -> Step<Option<Shares>> {
    let Some(items) = items else { return Ok(None) };
    let mut shares = Shares::default();
    for &[direction, buffer, count, data_type, peer] in items.as_chunks::<{ ITEM_FIELDS.len() }>().0
    {
        let function = match direction.int() {
            Some(it) if it == const { known("HCCL_SEND") } => Function::HcclSend,
            Some(it) if it == const { known("HCCL_RECV") } => Function::HcclRecv,
            Some(value) => return Err(check.reject(Problem::Direction { value })),
            None => return Ok(None),
        };
        let call = OperationCall {
            function,
            buffers: [buffer.pointer(); 2],
            counts: [count.size(); 2],
            data_types: [data_type.int().map(|it| it as i32); 2],
            reduction: None,
            peer: peer.int().map(|it| it as u32),
            lists: None,
        };
        if count.size() != Some(0) {
            call.add_to(check, place, &mut shares)?;
        }
    }
    Ok(Some(shares))
}
