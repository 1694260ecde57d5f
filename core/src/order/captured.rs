//! The bytes that captured tasks use.
//!
//! A *footprint* holds them as few pieces as is exact: neighbours in one segment merge, and a task
//! stands in for the earlier ones that it covers. So a graph costs by its buffers, not its tasks.

use core::ops::Range;

use super::{Extent, LaneId, Order, Region, Stamp, Use};
use crate::finding::{Object, Site, TaskUse};
use crate::storage::{Fate, Full, Id, Link, Span, TableKind, Tree};

/// Keeps the buffers of a footprint apart. Larger ones merely share keys with their neighbours.
const BUFFER_KEY_BITS: u32 = 40;

pub(crate) type Footprint = Tree<Piece>;
type PieceId = Link<Span<Piece>>;

/// Where in a graph a task stands.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    /// The graph's slot.
    pub graph: u32,
    pub at: Stamp,
    /// Tasks with the same epoch come after the same waits for the world outside. In a task group,
    /// the number of the update that put the task there.
    pub epoch: u32,
    /// The slot of a run of tasks that no record or wait divides. A group's kernel has none.
    pub segment: Option<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub access: Use,
    /// One of its tasks.
    pub site: Site,
    /// Other tasks use some of the bytes that this one does not.
    pub is_merged: bool,
    pub spot: Spot,
    pub freed: Option<(Object, Site)>,
    /// The other pieces of the same buffer, in any graph.
    previous: Option<PieceId>,
    next: Option<PieceId>,
}

impl Piece {
    pub fn new(access: Use, site: Site, spot: Spot) -> Self {
        Self { access, site, is_merged: false, spot, freed: None, previous: None, next: None }
    }

    pub fn at(self, spot: Spot) -> Self {
        Self { spot, ..self }
    }

    /// Words to follow a description of the task at `site`.
    pub fn with_others(&self) -> &'static str {
        if self.is_merged { ", together with other tasks" } else { "" }
    }

    fn can_merge(&self, other: &Self) -> bool {
        self.spot.segment == other.spot.segment
            && self.spot.segment.is_some()
            && self.access.write == other.access.write
            && self.access.extent.adjoins(&other.access.extent)
    }

    /// Whether all that races with `older` races with this too, given that `older` comes first.
    fn stands_in_for(&self, older: &Self) -> bool {
        self.spot.epoch == older.spot.epoch
            // An update may take a group's kernel away.
            && (self.spot.segment.is_some() || older.spot.segment.is_none())
            && (self.access.write || !older.access.write)
            && self.access.extent.covers(&older.access.extent)
    }
}

/// Pieces of different epochs never meet in a capture, so they are kept apart too.
fn key_of(access: Use, epoch: u32) -> Range<u64> {
    let place = access.region.index() ^ epoch.reverse_bits() >> (BUFFER_KEY_BITS - u32::BITS);
    let base = u64::from(place) << BUFFER_KEY_BITS;
    let start = base.saturating_add(access.extent.start).min(u64::MAX - 1);
    start..base.saturating_add(access.extent.end).max(start + 1)
}

impl Order<'_> {
    pub fn ensure_piece_room(&self, count: usize) -> Result<(), Full> {
        if self.pieces.pool.has_room(count) { Ok(()) } else { Err(Full(TableKind::Captured)) }
    }

    /// A captured task that surely races with `new`, the next task of `lane`. Whether tasks of
    /// different epochs race shows only in a replay.
    pub fn captured_conflict(
        &mut self,
        footprint: &mut Footprint,
        lane: LaneId,
        epoch: u32,
        new: Use,
    ) -> Option<(TaskUse, Piece)> {
        let Self { pieces, lanes, clocks, .. } = self;
        let mut latest: Option<Piece> = None;
        pieces.visit(footprint, key_of(new, epoch), |_, span| {
            let Piece { access, spot: Spot { at, epoch: its_epoch, .. }, .. } = span.value;
            if at.lane != lane
                && its_epoch == epoch
                && access.region == new.region
                && (access.write || new.write)
                && access.extent.overlaps(&new.extent)
                && !at.is_done(lanes)
                && !clocks.includes(lanes[lane].clock, at)
                && latest.is_none_or(|latest| latest.spot.at.tick < at.tick)
            {
                latest = Some(span.value);
            }
            Fate::Keep
        });
        let (piece, buffer) = (latest?, self.regions.get(new.region)?.object);
        Some((self.describe(piece.spot.at.lane, piece.site, piece.access, buffer), piece))
    }

    /// Adds the latest task of its lane. There must be room for one piece.
    pub fn add_piece(&mut self, footprint: &mut Footprint, mut new: Piece) {
        loop {
            let key = key_of(new.access, new.spot.epoch);
            let around = key.start.saturating_sub(1)..key.end.saturating_add(1);
            let Self { pieces, lanes, clocks, .. } = self;
            let comes_first = |at: Stamp| {
                at.lane == new.spot.at.lane || clocks.includes(lanes[new.spot.at.lane].clock, at)
            };
            let Some(link) = pieces.detach_first(footprint, around, |_, old| {
                old.access.region == new.access.region
                    && (new.can_merge(old) || (new.stands_in_for(old) && comes_first(old.spot.at)))
            }) else {
                return self.insert_piece(footprint, key, new);
            };
            let old = self.unlink_piece(link).access.extent;
            let extent = &mut new.access.extent;
            if !extent.covers(&old) {
                (extent.start, extent.end) = (extent.start.min(old.start), extent.end.max(old.end));
                new.is_merged = true;
            }
        }
    }

    /// Adds a use of a group's kernel, which stays apart so that an update can replace it.
    pub fn add_kernel_piece(&mut self, footprint: &mut Footprint, kernel: u32, new: Piece) {
        self.insert_piece(footprint, u64::from(kernel)..u64::from(kernel) + 1, new);
    }

    /// Drops what one of a group's kernels used before the update numbered `epoch`.
    pub fn drop_replaced(&mut self, footprint: &mut Footprint, kernels: Range<u32>, epoch: u32) {
        for kernel in kernels.map(u64::from) {
            let is_old = |_, piece: &Piece| piece.spot.epoch != epoch;
            while let Some(link) = self.pieces.detach_first(footprint, kernel..kernel + 1, is_old) {
                self.unlink_piece(link);
            }
        }
    }

    pub fn take_piece(&mut self, footprint: &mut Footprint) -> Option<Piece> {
        self.pieces.detach_root(footprint).map(|link| self.unlink_piece(link))
    }

    pub fn drop_footprint(&mut self, mut footprint: Footprint) {
        while self.take_piece(&mut footprint).is_some() {}
    }

    /// `step` must leave the footprint as it is.
    pub fn for_each_piece(
        &mut self,
        footprint: Footprint,
        step: &mut impl FnMut(&mut Self, Piece),
    ) {
        let Some(root) = footprint else { return };
        let (left, right) = self.pieces.children(root);
        self.for_each_piece(left, step);
        step(self, self.pieces[root].value);
        self.for_each_piece(right, step);
    }

    /// A captured task, of any graph, that a use of these bytes would conflict with.
    pub fn captured_use(&self, region: Id<Region>, extent: Extent, write: bool) -> Option<&Piece> {
        let first = self.regions.get(region)?.pieces.map(|link| &self.pieces[link].value);
        core::iter::successors(first, |piece| piece.next.map(|link| &self.pieces[link].value))
            .find(|piece| (write || piece.access.write) && piece.access.extent.overlaps(&extent))
    }

    pub fn is_captured(&self, region: Id<Region>) -> bool {
        self.regions.get(region).is_some_and(|region| region.pieces.is_some())
    }

    /// Tells the graphs that use a buffer that it is gone, or with `None` that it is back.
    pub fn set_freed(&mut self, region: Id<Region>, site: Option<Site>) {
        let Some(&Region { object, pieces: mut next, .. }) = self.regions.get(region) else {
            return;
        };
        while let Some(link) = next {
            let piece = &mut self.pieces[link].value;
            (piece.freed, next) = (site.map(|site| (object, site)), piece.next);
        }
    }

    fn insert_piece(&mut self, footprint: &mut Footprint, key: Range<u64>, piece: Piece) {
        let region = self.regions.get_mut(piece.access.region);
        let next = region.as_ref().and_then(|region| region.pieces);
        let link = self.pieces.insert(footprint, key, Piece { previous: None, next, ..piece });
        if let (Some(region), Some(_)) = (region, link) {
            region.pieces = link;
            next.into_iter().for_each(|next| self.pieces[next].value.previous = link);
        }
    }

    /// Frees a piece that is in no footprint any more.
    fn unlink_piece(&mut self, link: PieceId) -> Piece {
        let piece = self.pieces[link].value;
        if let Some(region) = self.regions.get_mut(piece.access.region) {
            *piece
                .previous
                .map_or(&mut region.pieces, |previous| &mut self.pieces[previous].value.next) =
                piece.next;
            if let Some(next) = piece.next {
                self.pieces[next].value.previous = piece.previous;
            }
        }
        self.pieces.pool.remove(link);
        piece
    }
}
