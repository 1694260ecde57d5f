//! A task's accesses, from its check to the driver's answer, and what they then replace.

use super::accesses::{OPEN, Touch, VACANT};
use super::clock::Clocks;
use super::{Access, AccessId, Lane, LaneId, Op, Order, Region, Stamp, Use, View};
use crate::finding::Site;
use crate::storage::{Fate, Full, Pool, Span, Spans, TableKind};

const FEWEST_TO_SWEEP: usize = 64;

/// A task between its check and the driver's answer.
pub(crate) enum Task {
    Open(OpenTask),
    Held(Stamp),
}

/// A task that has been judged.
pub(crate) struct OpenTask {
    pub lane: LaneId,
    began: u64,
    first: Option<AccessId>,
}

impl OpenTask {
    /// `sole` only saves a search, and may be out of date by the end of the task.
    #[cfg_attr(feature = "std", inline(always))]
    fn add(
        &mut self,
        accesses: &mut Spans<Access>,
        region: &mut Region,
        site: Site,
        access: Use,
        sole: Option<AccessId>,
    ) {
        let mut value = Access::new(Stamp { lane: self.lane, tick: OPEN }, site, access);
        (value.sibling, value.sole) = (self.first, sole);
        self.first = accesses.insert(&mut region.open, access.extent.range(), value).or(self.first);
    }
}

impl Access {
    #[cfg_attr(feature = "std", inline(always))]
    fn new(Stamp { lane, tick }: Stamp, site: Site, Use { region, extent, write }: Use) -> Self {
        let touch = |is_used| Touch { tick: if is_used { tick } else { VACANT }, lane, site };
        let touches = [touch(!write), touch(write)];
        Self {
            touches,
            region,
            rows: extent.rows,
            sibling: None,
            sole: None,
            #[cfg(feature = "alloc")]
            bundle: None,
        }
    }
}

/// Whether a task is done, or comes before the next one of `lane`.
fn is_behind(lanes: &Pool<Lane>, clocks: &Clocks, task: Stamp, lane: Option<LaneId>) -> bool {
    task.is_done(lanes) || lane.is_some_and(|lane| clocks.includes(lanes[lane].clock, task))
}

impl Order<'_> {
    /// Makes room for `count` accesses of one task, and starts it.
    #[inline]
    pub fn begin_task(&mut self, lane: LaneId, site: Site, count: usize) -> Result<Task, Full> {
        self.ensure_access_room(count)?;
        if self.judges_now(lane) || self.lanes[lane].blind {
            return Ok(Task::Open(self.open_task(lane)));
        }
        self.ensure_held_room(lane, count)?;
        Ok(Task::Held(Stamp { lane, tick: self.advance(lane, site) }))
    }

    /// Starts a task that is judged now. There must be room for its accesses.
    #[inline]
    pub fn open_task(&self, lane: LaneId) -> OpenTask {
        OpenTask { lane, began: self.now, first: None }
    }

    /// Adds one of the accesses that [`begin_task`](Self::begin_task) made room for.
    pub fn add_use(&mut self, task: &mut Task, site: Site, access: Use) {
        #[cfg(feature = "_timeline")]
        self.note_use(site, access);
        match task {
            Task::Open(task) if self.lanes[task.lane].blind => {}
            Task::Open(task) => self.add_open(task, site, access),
            Task::Held(at) => {
                self.regions[access.region].held += 1;
                self.accesses.pool.reserve();
                self.hold(*at, site, Op::Access(access));
            }
        }
    }

    #[cfg_attr(feature = "std", inline(always))]
    fn add_open(&mut self, task: &mut OpenTask, site: Site, access: Use) {
        if let Some(region) = self.regions.get_mut(access.region) {
            task.add(&mut self.accesses, region, site, access, None);
        }
    }

    /// Adds an access, unless it conflicts with another.
    #[inline(always)]
    pub fn add_if_clear(&mut self, task: &mut OpenTask, site: Site, new: Use) -> bool {
        let Self { regions, accesses, lanes, clocks, .. } = self;
        let Some(region) = regions.get_mut(new.region) else { return false };
        if let Some(sole) = region.sole_access(accesses, new.extent)
            && accesses.first_overlap(region.open, new.extent.range()).is_none()
        {
            let [read, write] = &accesses[sole].value.touches;
            let precedes = |earlier: Stamp| {
                earlier.lane == task.lane || is_behind(lanes, clocks, earlier, Some(task.lane))
            };
            let is_clear = precedes(write.stamp()) && (!new.write || precedes(read.stamp()));
            if is_clear {
                task.add(accesses, region, site, new, Some(sole));
            }
            return is_clear;
        }
        core::hint::cold_path();
        let is_clear = self.conflict(View::Lane(task.lane), new).is_none();
        if is_clear {
            self.add_open(task, site, new);
        }
        is_clear
    }

    /// Stamps an accepted task, or takes back one that was refused or whose stream is gone.
    pub fn end_task(&mut self, task: Task, site: Site, accepted: bool) {
        match task {
            Task::Open(task) => self.end_open_task(task, site, accepted),
            Task::Held(_) if accepted => {}
            Task::Held(at) => self.cancel_held(at, |op| matches!(op, Op::Access(_))),
        }
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn end_open_task(&mut self, task: OpenTask, site: Site, accepted: bool) {
        let OpenTask { lane, began, first: mut next } = task;
        let at = accepted.then(|| Stamp { lane, tick: self.advance(lane, site) });
        // A wait that another thread queued meanwhile may stand after this task.
        let trust_clock = self.lanes[lane].last_join <= began;
        while let Some(link) = next {
            let span = &self.accesses[link];
            next = span.value.sibling;
            let region = self.regions.get_mut(span.value.region).filter(|_| span.is_in_tree());
            let is_tracked = region.map(|it| self.accesses.detach(&mut it.open, link)).is_some();
            match at.filter(|_| is_tracked) {
                Some(at) => self.accept(link, at, trust_clock),
                None => self.accesses.pool.remove(link),
            }
        }
    }

    pub(super) fn add_access(&mut self, at: Stamp, site: Site, access: Use) {
        let value = Access::new(Stamp { tick: OPEN, ..at }, site, access);
        if let Some(link) = self.accesses.pool.insert(Span::new(access.extent.range(), value)) {
            self.accept(link, at, true);
        }
    }

    /// Gives an open access that is in no tree its tick, and its place among the accepted ones.
    #[cfg_attr(feature = "std", inline(always))]
    fn accept(&mut self, link: AccessId, at: Stamp, trust_clock: bool) {
        let span = &self.accesses[link];
        let (extent, Access { region, sole, .. }) = (span.extent(), &span.value);
        let write = span.value.touches[1].tick == OPEN;
        let (site, region) = (span.value.touches[0].site, *region);
        let is_current = |&sole: &AccessId| {
            let span = &self.accesses[sole];
            span.is_sole_for(sole, extent) && span.is_in_tree() && span.value.region == region
        };
        let sole = (sole.filter(is_current))
            .or_else(|| self.regions.get(region)?.sole_access(&self.accesses, extent));
        #[cfg(feature = "_timeline")]
        self.note_followed(at, Use { region, extent, write });
        #[cfg(feature = "std")]
        self.note_pending(at, Use { region, extent, write });
        if let Some(sole) = sole {
            let touches = &mut self.accesses[sole].value.touches;
            let gives_way = |side: usize| {
                let stamp = touches[side].stamp();
                (stamp.lane == at.lane && stamp.tick <= at.tick)
                    || is_behind(&self.lanes, &self.clocks, stamp, trust_clock.then_some(at.lane))
            };
            if gives_way(usize::from(write)) {
                let keeps_read = !(write && gives_way(0));
                // Only another lane's touch is set aside.
                #[cfg(feature = "alloc")]
                let former = Some(&*touches)
                    .filter(|it| it.iter().any(|it| it.stamp().lane != at.lane))
                    .copied();
                touches[0].tick = if keeps_read { touches[0].tick } else { VACANT };
                let touch = &mut touches[usize::from(write)];
                (touch.tick, touch.lane, touch.site) = (at.tick, at.lane, site);
                #[cfg(feature = "alloc")]
                if let Some([former_read, former_write]) = former {
                    if !write || !keeps_read {
                        self.keep_covered(region, extent, (0, former_read), at.lane);
                    }
                    if write {
                        self.keep_covered(region, extent, (1, former_write), at.lane);
                    }
                }
                return self.accesses.pool.remove(link);
            }
        }
        self.supersede(link, at, write, trust_clock);
    }

    /// Drops the accesses that a new one stands in for: whatever races with them races with it.
    #[inline(never)]
    fn supersede(&mut self, link: AccessId, at: Stamp, write: bool, trust_clock: bool) {
        let Self { regions, accesses, lanes, clocks, .. } = self;
        let (extent, side) = (accesses[link].extent(), usize::from(write));
        let new = Touch { tick: at.tick, ..accesses[link].value.touches[side] };
        let id = accesses[link].value.region;
        let Some(region) = regions.get_mut(id) else {
            return accesses.pool.remove(link);
        };
        let is_before = |stamp: Stamp| {
            if stamp.lane == at.lane {
                stamp.tick < at.tick
            } else {
                trust_clock && clocks.includes(lanes[at.lane].clock, stamp)
            }
        };
        let (mut home, mut is_sole) = (link, true);
        #[cfg(feature = "alloc")]
        let (mut covered, mut crowd) = (alloc::vec::Vec::new(), 0);
        accesses.visit(&mut region.accepted, extent.range(), |other, span| {
            #[cfg(feature = "alloc")]
            if span.value.bundle.is_some() {
                (crowd, is_sole) = (crowd + 1, false);
                return Fate::Keep;
            }
            let its_extent = span.extent();
            let (is_covered, is_same) = (extent.covers(&its_extent), extent == its_extent);
            let Access { touches, sole, .. } = &mut span.value;
            for (its_side, touch) in touches.iter_mut().enumerate() {
                let stamp = touch.stamp();
                if stamp.is_done(lanes) || (is_covered && its_side <= side && is_before(stamp)) {
                    #[cfg(feature = "alloc")]
                    if stamp.lane != at.lane && !stamp.is_done(lanes) && !self.judge_when_queued {
                        covered.push((its_extent, (its_side, *touch)));
                    }
                    touch.tick = VACANT;
                }
            }
            if home == link && is_same && touches[side].tick == VACANT {
                home = other;
            } else if touches.iter().all(|touch| touch.tick == VACANT) {
                return Fate::Remove;
            } else {
                (*sole, is_sole) = (None, false);
                #[cfg(feature = "alloc")]
                (crowd += 1);
            }
            Fate::Keep
        });
        let access = &mut accesses[home].value;
        (access.touches[side], access.sole) = (new, is_sole.then_some(home));
        if home == link {
            accesses.attach(&mut region.accepted, link);
        } else {
            accesses.pool.remove(link);
        }
        #[cfg(feature = "alloc")]
        for (extent, touch) in covered {
            self.keep_covered(id, extent, touch, at.lane);
        }
        // A bundle takes more slots than its members did, which fixed tables may need.
        #[cfg(feature = "alloc")]
        if crowd > super::bundles::CROWD && self.accesses.pool.grows() {
            self.tie_up(id, extent.range());
        }
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn ensure_access_room(&mut self, count: usize) -> Result<(), Full> {
        let pool = &self.accesses.pool;
        // A task that overshot the mark would raise it, a little at each sweep and for ever.
        if pool.len() + count > self.sweep_at || !pool.has_room(count) {
            self.sweep();
        }
        if self.accesses.pool.has_room(count) { Ok(()) } else { Err(Full(TableKind::Accesses)) }
    }

    /// Drops finished accesses that no later one happened to meet. It runs when their number has
    /// doubled, which spreads its cost evenly.
    #[cold]
    fn sweep(&mut self) {
        #[cfg(feature = "alloc")]
        self.sweep_bundles();
        let is_done = |span: &Span<Access>| span.value.is_done(&self.lanes);
        let decide = |_, span: &mut _| if is_done(span) { Fate::Remove } else { Fate::Keep };
        for link in self.accesses.pool.slots() {
            let span = &self.accesses[link];
            if span.is_in_tree()
                && is_done(span)
                && let Some(region) = self.regions.get_mut(span.value.region)
            {
                let range = span.range();
                #[cfg(feature = "alloc")]
                self.accesses.visit(&mut region.covered, range.clone(), decide);
                self.accesses.visit(&mut region.accepted, range, decide);
            }
        }
        let pool = &self.accesses.pool;
        self.sweep_at = (pool.len() * 2).max(pool.slots().len()).max(FEWEST_TO_SWEEP);
    }
}
