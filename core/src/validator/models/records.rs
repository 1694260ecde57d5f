//! What the validator remembers of a model and of the objects that go with it.

use super::call::{Bytes, Digest, DynamicAipp, Fact, GearKind};
use crate::validator::descriptors::properties::{List, Properties, Property};
use crate::validator::prelude::*;
use crate::validator::profiling::records::Subscription;

/// A race with a run from an older call than these is reported like one with any other task.
const MOST_RUN_SITES: usize = 8;

pub(crate) struct Model {
    pub(in crate::validator) object: Object,
    /// `None` if it is unknown.
    pub(super) context: Option<Id<Context>>,
    pub(super) device: Option<Id<Device>>,
    /// Every queued run writes it, so runs that overlap conflict on it.
    pub(super) region: Id<Region>,
    pub(in crate::validator) facts: List,
    pub(super) is_described: bool,
    pub(super) is_dynamic: bool,
    pub(super) membership: Option<Membership>,
    pub(super) work: Option<OwnMemory>,
    pub(super) weights: Option<OwnMemory>,
    /// Whether its first run was queued, and where that was.
    pub(super) first_run: Option<(bool, Site)>,
    /// The thread and the site of its latest run.
    pub(super) last_run: Option<(u64, Site)>,
    /// The latest distinct calls that queued a run.
    pub(super) run_sites: [Option<Site>; MOST_RUN_SITES],
    /// Calls that run it and have not returned.
    pub(super) open_runs: u32,
    /// Dynamic AIPP has been set for it.
    pub(super) has_aipp_settings: bool,
    pub(super) gear: Option<(GearKind, Site)>,
    pub(in crate::validator) subscription: Option<Subscription>,
    /// The call that ended its context.
    pub(super) orphaned: Option<Site>,
    pub(super) threads_reported: bool,
    pub(super) leak_reported: bool,
}

impl Model {
    pub(in crate::validator) fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        let memory = [self.work, self.weights].into_iter().flatten();
        let sites = [
            Some(self.object.created),
            self.first_run.map(|(_, site)| site),
            self.last_run.map(|(_, site)| site),
            self.gear.map(|(_, site)| site),
            self.subscription.map(|subscription| subscription.since),
            self.orphaned,
        ];
        let memory = memory.flat_map(|memory| [Some(memory.object.created), memory.freed]);
        sites.into_iter().chain(self.run_sites).chain(memory).flatten().for_each(visit);
    }

    pub(super) fn note_queued_run(&mut self, site: Site) {
        let stands_at = self.run_sites.iter().position(|known| *known == Some(site));
        self.run_sites[..=stands_at.unwrap_or(MOST_RUN_SITES - 1)].rotate_right(1);
        self.run_sites[0] = Some(site);
    }

    /// Its work memory and its weights, each with its name and whether a run writes it.
    pub(super) fn own_memory(&self) -> [Option<(OwnMemory, &'static str, bool)>; 2] {
        [
            self.work.map(|work| (work, "work memory", true)),
            self.weights.map(|weights| (weights, "weight memory", false)),
        ]
    }
}

/// Which bundle a model came from, and its index if it was loaded with the whole bundle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Membership {
    pub bundle: Option<u32>,
    pub index: Option<u64>,
}

/// Memory of the program's that a model works in, or keeps its weights in.
#[derive(Clone, Copy)]
pub(super) struct OwnMemory {
    pub buffer: Id<Buffer>,
    pub object: Object,
    pub start: u64,
    pub end: u64,
    /// The latest call that set out to free it.
    pub freed: Option<Site>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::validator) enum Filling {
    Empty,
    Known,
    Unknown,
}

/// How the shapes of a dataset's inputs were set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::validator) enum Shaping {
    Gear,
    Tensors,
}

#[derive(Clone, Copy)]
pub(in crate::validator) struct DataBuffer {
    pub bytes: Bytes,
    /// The run that allocated its memory, and on which device, until the program asks for the address.
    pub allocated: Option<(Site, Option<Id<Device>>)>,
}

/// A model's facts, ready for questions.
#[derive(Clone, Copy)]
pub(in crate::validator) struct Facts<'a, 's>(pub &'a Properties<'s>, pub List);

impl Facts<'_, '_> {
    pub fn all(self) -> impl Iterator<Item = Fact> + Clone {
        self.0.iter(self.1).filter_map(|property| {
            if let Property::Fact(fact) = property { Some(fact) } else { None }
        })
    }

    /// Each tensor's size and name.
    pub fn tensors(self, of: Side) -> impl Iterator<Item = (u64, Option<Digest>)> + Clone {
        self.all().filter_map(move |fact| match fact {
            Fact::Tensor { side, size, name } if side == of => Some((size, name)),
            _ => None,
        })
    }

    pub fn count(self, side: Side) -> u64 {
        self.tensors(side).count() as u64
    }

    pub fn index_of(self, side: Side, name: Digest) -> Option<u64> {
        self.tensors(side).position(|(_, known)| known == Some(name)).map(|index| index as u64)
    }

    pub fn gears(self) -> impl Iterator<Item = (GearKind, Digest)> {
        self.all().filter_map(|fact| match fact {
            Fact::Gear { kind, values } => Some((kind, values)),
            _ => None,
        })
    }

    pub fn dynamic_aipp(self) -> impl Iterator<Item = DynamicAipp> {
        self.all().filter_map(|fact| if let Fact::Aipp(aipp) = fact { Some(aipp) } else { None })
    }

    /// How many records a run makes for a subscription, at the least.
    pub fn operators(self) -> u64 {
        self.all()
            .find_map(|fact| if let Fact::Operators(count) = fact { Some(count) } else { None })
            .unwrap_or(1)
    }
}

pub(super) fn noun(side: Side) -> &'static str {
    if side == Side::Input { "input" } else { "output" }
}
