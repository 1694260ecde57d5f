//! Crowds of overlapping accesses, each tied up as one node.
//!
//! A cache that grows, or a buffer that every stream reads, leaves many accesses to the same bytes
//! that stand in for none of the others. A new one would have to meet them all. A *bundle* holds the
//! reads or the writes of such a crowd apart from the rest, and knows the latest of each lane. Most
//! new accesses come after all those, and pass it by.

use alloc::vec::Vec;
use core::ops::Range;
use core::{iter, mem};

use super::accesses::{Touch, VACANT};
use super::{Access, AccessId, Extent, Lane, Order, Region, Stamp, Use};
use crate::storage::{Fate, Id, Link, Pool, Pooled, Span, Spans, Tree};

/// An access that overlaps more than this many has them bundled.
pub(super) const CROWD: usize = 12;

#[derive(Default)]
pub(super) struct Bundles {
    all: Pool<'static, Bundle>,
    /// The nodes of bundles that a search has met. It is kept for its capacity.
    pub met: Vec<AccessId>,
}

#[derive(Default)]
pub(crate) struct Bundle {
    /// Each has one touch, on the bundle's side.
    members: Tree<Access>,
    /// Further members, each a tree of its own. Most bundles are never searched, so only a search sorts them in.
    unsorted: Vec<Tree<Access>>,
    /// 0 for reads, and 1 for writes.
    side: usize,
    /// In the order of their lanes. A lane whose members are all done may be missing.
    latest: Vec<Stamp>,
    /// No fewer than its members.
    count: usize,
    /// The count at which the members that no longer matter are dropped.
    tidy_at: usize,
    spare: Option<Link<Self>>,
}

impl Pooled for Bundle {
    fn spare_link(&mut self) -> &mut Option<Link<Self>> {
        &mut self.spare
    }
}

impl Bundle {
    fn add(&mut self, accesses: &mut Spans<Access>, member: AccessId) {
        let stamp = accesses[member].value.touches[self.side].stamp();
        match self.latest.binary_search_by_key(&stamp.lane.index(), |it| it.lane.index()) {
            Ok(at) => self.latest[at].tick = self.latest[at].tick.max(stamp.tick),
            Err(at) => self.latest.insert(at, stamp),
        }
        let mut alone = None;
        accesses.attach(&mut alone, member);
        self.unsorted.push(alone);
        self.count += 1;
    }

    /// Takes out all members. The caller frees them.
    fn take_members(&mut self, accesses: &mut Spans<Access>) -> Vec<AccessId> {
        let mut all = Vec::with_capacity(self.count);
        for mut tree in self.unsorted.drain(..).chain([self.members.take()]) {
            all.extend(iter::from_fn(|| accesses.detach_root(&mut tree)));
        }
        all
    }

    fn is_done(&mut self, lanes: &Pool<Lane>) -> bool {
        while self.latest.pop_if(|it| it.is_done(lanes)).is_some() {}
        self.latest.is_empty()
    }

    /// Drops the members that are done, or whose bytes their lane has used again in the same way.
    fn tidy(&mut self, accesses: &mut Spans<Access>, lanes: &Pool<Lane>) {
        let (mut all, side) = (self.take_members(accesses), self.side);
        let key_of = |span: &Span<Access>| {
            let stamp = span.value.touches[side].stamp();
            ((span.extent(), stamp.lane.index()), stamp.tick)
        };
        all.sort_unstable_by_key(|&member| key_of(&accesses[member]));
        self.count = 0;
        for (index, &member) in all.iter().enumerate() {
            let is_alike = |&next| key_of(&accesses[next]).0 == key_of(&accesses[member]).0;
            if all.get(index + 1).is_some_and(is_alike) || accesses[member].value.is_done(lanes) {
                accesses.pool.remove(member);
            } else {
                self.add(accesses, member);
            }
        }
        self.tidy_at = 4 * self.count + CROWD;
    }
}

impl Bundles {
    /// Shows `judge` the members of a bundle that `new` may conflict with. `is_behind` holds for a
    /// task only if it holds for the earlier ones of that lane too.
    pub fn search(
        &mut self,
        accesses: &mut Spans<Access>,
        (node, new): (AccessId, Use),
        is_behind: &dyn Fn(Stamp) -> bool,
        judge: &mut impl FnMut(AccessId, &mut Span<Access>) -> Fate,
    ) {
        if let Some(bundle) = accesses[node].value.bundle.map(|it| &mut self.all[it])
            && (bundle.side == 1 || new.write)
            && !bundle.latest.iter().all(|&stamp| is_behind(stamp))
        {
            for mut alone in bundle.unsorted.drain(..) {
                let member = accesses.detach_root(&mut alone);
                member.into_iter().for_each(|it| accesses.attach(&mut bundle.members, it));
            }
            accesses.visit(&mut bundle.members, new.extent.range(), judge);
        }
    }

    fn take(&mut self, link: Link<Bundle>) -> Bundle {
        let bundle = mem::take(&mut self.all[link]);
        self.all.remove(link);
        bundle
    }
}

impl Order<'_> {
    /// Frees a node's bundle if all its members are done, and otherwise returns it.
    pub(super) fn unfinished_bundle(&mut self, node: AccessId) -> Option<Link<Bundle>> {
        let Access { bundle, region, .. } = self.accesses[node].value;
        if !self.bundles.all[bundle?].is_done(&self.lanes) {
            return bundle;
        }
        let members = self.bundles.take(bundle?).take_members(&mut self.accesses);
        self.accesses.detach(&mut self.regions[region].accepted, node);
        self.accesses.pool.remove(node);
        members.into_iter().for_each(|member| self.accesses.pool.remove(member));
        None
    }

    pub(super) fn sweep_bundles(&mut self) {
        for node in self.accesses.pool.slots() {
            if self.accesses[node].is_in_tree()
                && let Some(bundle) = self.unfinished_bundle(node)
            {
                let Self { accesses, lanes, bundles, .. } = self;
                let Bundle { members, unsorted, .. } = &mut bundles.all[bundle];
                for tree in unsorted.iter_mut().chain([members]) {
                    accesses.visit(tree, Extent::EVERYTHING.range(), |_, span| {
                        if span.value.is_done(lanes) { Fate::Remove } else { Fate::Keep }
                    });
                }
                unsorted.retain(Option::is_some);
            }
        }
    }

    /// Puts the members of a buffer's bundles back among its accepted accesses.
    pub(super) fn untie(&mut self, id: Id<Region>) {
        let Self { regions, accesses, bundles, .. } = self;
        let Some(region) = regions.get_mut(id).filter(|_| bundles.all.len() > 0) else { return };
        let mut untied = Vec::new();
        accesses.visit(&mut region.accepted, Extent::EVERYTHING.range(), |_, span| {
            let Some(bundle) = span.value.bundle else { return Fate::Keep };
            untied.push(bundles.take(bundle));
            Fate::Remove
        });
        for mut bundle in untied {
            for member in bundle.take_members(accesses) {
                accesses.attach(&mut region.accepted, member);
            }
        }
    }

    /// Ties the accepted accesses that overlap `range` into one bundle of reads and one of writes.
    #[cold]
    pub(super) fn tie_up(&mut self, id: Id<Region>, range: Range<u64>) {
        let (mut loose, mut former) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        let Self { regions, accesses, lanes, bundles, .. } = self;
        accesses.visit(&mut regions[id].accepted, range, |_, span| {
            if let Some(bundle) = span.value.bundle.map(|it| bundles.take(it)) {
                former[bundle.side].push((span.range(), bundle));
            }
            for (side, touch) in span.value.touches.into_iter().enumerate() {
                loose[side].extend((!touch.stamp().is_done(lanes)).then(|| (span.extent(), touch)));
            }
            Fate::Remove
        });
        for (side, (loose, former)) in loose.into_iter().zip(former).enumerate() {
            self.bundle(id, side, loose, former);
        }
    }

    fn bundle(
        &mut self,
        id: Id<Region>,
        side: usize,
        loose: Vec<(Extent, Touch)>,
        mut former: Vec<(Range<u64>, Bundle)>,
    ) -> Option<AccessId> {
        let ranges =
            loose.iter().map(|it| it.0.range()).chain(former.iter().map(|it| it.0.clone()));
        let range = ranges.reduce(|all, it| all.start.min(it.start)..all.end.max(it.end))?;
        let (accesses, accepted) = (&mut self.accesses, &mut self.regions[id].accepted);
        // The smaller ones move, so that no member moves often.
        let (held, mut bundle) = match (0..former.len()).max_by_key(|&it| former[it].1.count) {
            Some(largest) => former.swap_remove(largest),
            None => (range.end..range.end, Bundle { side, ..Bundle::default() }),
        };
        for (_, mut other) in former {
            for member in other.take_members(accesses) {
                bundle.add(accesses, member);
            }
        }
        for (extent, touch) in loose {
            let member = Span::new(extent.range(), Access::of_touch(id, extent, side, touch));
            accesses.pool.insert(member).into_iter().for_each(|it| bundle.add(accesses, it));
        }
        if bundle.count > bundle.tidy_at {
            bundle.tidy(accesses, &self.lanes);
        }
        // It covers the gaps between its members too, where an access may have been alone.
        for gained in [range.start..held.start, held.end..range.end] {
            accesses.visit(accepted, gained, |_, span| {
                span.value.sole = None;
                Fate::Keep
            });
        }
        let member = bundle.members.or(bundle.unsorted.first().copied().flatten())?;
        let vacant = Touch { tick: VACANT, ..accesses[member].value.touches[side] };
        let node = Access::of_touch(id, Extent::EVERYTHING, side, vacant);
        accesses.insert(accepted, range, Access { bundle: self.bundles.all.insert(bundle), ..node })
    }
}
