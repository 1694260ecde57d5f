//! Which bytes each operation sends to, and takes from, each rank.

use std::sync::Arc;

use aclguard_hal::table::hccl::{self, BAD_ARGUMENT, NOT_SUPPORTED};

use super::Seat;
use super::reduce::Reduction;
use crate::prelude::*;

/// One rank's call of an operation. What the function does not take is 0 or empty.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub struct Request<'a> {
    pub function: Function,
    /// The addresses that are sent from, and received at.
    pub buffers: [usize; 2],
    /// The types that are sent, and received.
    pub data_types: [i64; 2],
    pub count: u64,
    pub reduction: Option<i64>,
    /// The root, or the other end of a transfer.
    pub peer: u32,
    /// The arrays of counts and of offsets, in the order of the parameters.
    pub lists: &'a [&'a [u64]],
}

/// The bytes that go to one rank, or come from it.
#[derive(Clone)]
pub(crate) struct Leg {
    pub peer: u32,
    pub address: usize,
    pub size: usize,
    /// The name of its letter, once the operation has its place in the order.
    pub letter: String,
}

/// One rank's part in an operation.
#[derive(Clone)]
pub(crate) struct Part {
    pub seat: Arc<Seat>,
    pub function: Function,
    /// What the ranks must agree on.
    pub heading: String,
    pub sends: Vec<Leg>,
    pub receives: Vec<Leg>,
    /// With one, all that is received is combined, and lands on the same bytes.
    pub reduction: Option<Reduction>,
}

/// The offset and the count, in elements, of a rank's share of a buffer.
type Share<'a> = &'a dyn Fn(usize) -> (u64, u64);

impl Request<'_> {
    fn is_transfer(&self) -> bool {
        matches!(self.function, Function::HcclSend | Function::HcclRecv)
    }

    fn heading(&self) -> String {
        let named = |prefix, value| hccl::name_of(prefix, value).unwrap_or("?");
        let mut words =
            vec![if self.is_transfer() { "a transfer" } else { self.function.name() }.to_owned()];
        if self.lists.is_empty() && self.function != Function::HcclBarrier {
            words.push(format!(
                "of {} {}",
                self.count,
                named("HCCL_DATA_TYPE_", self.data_types[0])
            ));
        }
        words.extend(self.reduction.map(|it| format!("with {}", named("HCCL_REDUCE_", it))));
        let has_root = !self.is_transfer() && hccl::Positions::of(self.function).peer.is_some();
        words.extend(has_root.then(|| format!("at root {}", self.peer)));
        words.join(" ")
    }

    /// `side` is 0 for what is sent, and 1 for what is received.
    fn legs(&self, seat: &Seat, side: usize, share: Share<'_>) -> Outcome<Vec<Leg>> {
        let data_type = self.data_types[side];
        let Some(width) = hccl::element_bytes(data_type) else {
            return fail(NOT_SUPPORTED, format!("{data_type} is no type that operations take"));
        };
        let bytes = |elements: u64| usize::try_from(elements.checked_mul(width)?).ok();
        let leg = |peer: u32| {
            let (offset, count) = share(peer as usize);
            let address = self.buffers[side].checked_add(bytes(offset)?)?;
            Some(Leg { peer, address, size: bytes(count)?, letter: String::new() })
        };
        let peers = match (self.function, side) {
            (Function::HcclSend, 0) | (Function::HcclRecv, 1) => self.peer..self.peer + 1,
            _ if self.is_transfer() => 0..0,
            _ => 0..seat.size,
        };
        let legs = peers.map(leg).collect::<Option<_>>();
        legs.ok_or_else(|| Failure::new(BAD_ARGUMENT, "a count or an offset is too large"))
    }

    /// All ranks of a collective write to each other, even with no bytes, so each sees a mismatch.
    pub(crate) fn plan(&self, seat: Arc<Seat>) -> Outcome<Part> {
        use Function::*;
        let reason = format_args!("there is no rank {} among {}", self.peer, seat.size);
        require(self.peer < seat.size, BAD_ARGUMENT, reason)?;
        let (own, size, root) = (seat.rank as usize, seat.size as usize, self.peer as usize);
        let at = |list: usize, index: usize| {
            self.lists.get(list).and_then(|it| it.get(index)).map_or(0, |it| *it)
        };
        let count = self.count;
        let whole = |_| (0, count);
        let only_if = |holds: bool| (0, if holds { count } else { 0 });
        let block = |rank: usize| (count.saturating_mul(rank as u64), count);
        let listed = |rank| (at(1, rank), at(0, rank));
        let packed = |rank: usize, cell: &dyn Fn(usize) -> usize| {
            ((0..rank).map(|it| at(0, cell(it))).fold(0, u64::saturating_add), at(0, cell(rank)))
        };
        let (sent, received): (Share<'_>, Share<'_>) = match self.function {
            HcclBroadcast => (&|to| only_if(own == root && to != root), &|from| {
                only_if(from == root && own != root)
            }),
            HcclReduce => (&|to| only_if(to == root), &|_| only_if(own == root)),
            HcclScatter => {
                (&|to| if own == root { block(to) } else { (0, 0) }, &|from| only_if(from == root))
            }
            HcclAllGather => (&whole, &block),
            HcclAllGatherV => (&whole, &listed),
            HcclReduceScatter => (&block, &whole),
            HcclReduceScatterV => (&listed, &whole),
            HcclAlltoAll => (&block, &block),
            HcclAlltoAllV => (&listed, &|from| (at(3, from), at(2, from))),
            HcclAlltoAllVC => (&|to| packed(to, &|it| own * size + it), &|from| {
                packed(from, &|it| it * size + own)
            }),
            _ => (&whole, &whole),
        };
        let reduction =
            self.reduction.map(|it| Reduction::new(self.data_types[0], it)).transpose()?;
        let (sends, receives) = (self.legs(&seat, 0, sent)?, self.legs(&seat, 1, received)?);
        Ok(Part {
            seat,
            function: self.function,
            heading: self.heading(),
            sends,
            receives,
            reduction,
        })
    }
}

impl Part {
    /// Takes the next place in the order of collectives, or of the transfers between two ranks.
    pub fn take_turn(&mut self) {
        let is_transfer = matches!(self.function, Function::HcclSend | Function::HcclRecv);
        let (own, kind) = (self.seat.rank, if is_transfer { "transfer" } else { "collective" });
        for (is_sent, legs) in [(true, &mut self.sends), (false, &mut self.receives)] {
            for leg in legs {
                let (from, to) = if is_sent { (own, leg.peer) } else { (leg.peer, own) };
                let route = format!("{kind}-{from}-{to}");
                leg.letter = format!("{route}-{}", self.seat.count(&format!("{route}-{is_sent}")));
            }
        }
    }
}
