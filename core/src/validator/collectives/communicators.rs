//! A communicator, from the call that joins it to the one that destroys it.

use alloc::vec::Vec;

use aclguard_hal::table::{Function, hccl};

use super::call::Meeting;
use super::problems::Problem;
use super::ranks::{GroupId, JoinAnswer, RankEvent};
use super::{Collectives, Effect};
use crate::order::Conflict;
use crate::validator::prelude::*;
use crate::validator::runtime::problems::lifecycle;

/// A rank among others, as far as we know them.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub rank: Option<u32>,
    pub size: Option<u32>,
}

pub(in crate::validator) struct Communicator {
    pub(super) object: Object,
    pub(super) place: Position,
    /// Each operation reads it, which shows whether one is in flight, or is held by a graph.
    pub(super) region: Id<Region>,
    device: Option<Id<Device>>,
    group: Option<GroupId>,
    /// Its number for the matcher, for as long as we see all that it does.
    pub(super) member: Option<u64>,
    /// How many of its collectives have been captured.
    pub(super) captures: u64,
    pub(super) leak_reported: bool,
}

/// The calling thread's device, which HCCL takes for the rank's.
pub(super) fn own_device(cx: &mut AreaCx) -> Lookup<Device> {
    let current = cx.base.current(cx.check);
    let is_missing = |problem: AnyProblem| problem.rule == crate::Rule::ContextMissing;
    cx.check.refine(|problem| is_missing(problem).then(|| Problem::NoDevice {}.into()));
    current.map(|it| it.device)
}

/// Spreads `number` over all bits of `hash`.
pub(super) fn mix(hash: u64, number: u64) -> u64 {
    (hash ^ number).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
}

impl Collectives {
    /// A live communicator, or `None` for an unknown one.
    pub(super) fn name(&self, cx: &mut AreaCx, handle: Handle) -> Lookup<Communicator> {
        let problem: AnyProblem = match handle {
            Handle::Null => return Err(cx.check.reject(Problem::Null { parameter: "comm" })),
            Handle::Wild => lifecycle::Problem::Wild { expected: ObjectKind::Communicator }.into(),
            Handle::Raw(raw) if let Some(id) = self.communicators.find(raw) => return Ok(Some(id)),
            Handle::Raw(raw) => match (cx.base.live_object(raw), cx.base.destroyed.find(raw)) {
                (Some(object), _) => Problem::WrongType { object }.into(),
                (None, Some(DestroyedHandle { object, destroyed }))
                    if object.kind == ObjectKind::Communicator =>
                {
                    Problem::Stale { object, destroyed }.into()
                }
                (None, _) => return Ok(None),
            },
        };
        cx.check.flag(problem);
        Err(Stop::NoEffect)
    }

    /// Ends the comparing of a communicator's ranks. A handle that we cannot read may be any.
    pub(super) fn lose_sight(&mut self, handle: Handle, site: Site) {
        let Handle::Raw(raw) = handle else { return };
        let ids = match self.communicators.find(raw) {
            None if raw == 0 => self.communicators.ids().collect(),
            found => Vec::from_iter(found),
        };
        for id in ids {
            let member = self.communicators[id].member.take();
            self.events.extend(member.map(|member| (RankEvent::LoseSight { member }, site)));
        }
    }

    fn create(
        &mut self,
        cx: &mut AreaCx,
        (group, whole): (Option<GroupId>, Option<u64>),
        place: Position,
        device: Option<Id<Device>>,
    ) -> Step<Id<Communicator>> {
        let object = Object { kind: ObjectKind::Communicator, created: cx.check.site };
        let region = cx.base.order.open_region(object).ok_or(TableKind::Buffers)?;
        let mut member = None;
        if let (Some(group), Some(rank), Some(size)) = (group, place.rank, place.size) {
            let member = *member.insert(self.next_serial());
            self.events.push((RankEvent::Join { member, group, whole, rank, size }, cx.check.site));
            self.has_members = true;
        }
        let new = Communicator {
            object,
            place,
            region,
            device,
            group,
            member,
            captures: 0,
            leak_reported: false,
        };
        Ok(self.communicators.insert(new).ok_or(TableKind::Buffers)?)
    }

    pub(super) fn join(
        &mut self,
        cx: &mut AreaCx,
        meeting: Meeting,
        rank: Option<u32>,
        size: Option<u32>,
    ) -> Verdict {
        cx.check.require(size != Some(0), Problem::NoRanks {})?;
        if let Some((rank, size)) = rank.zip(size) {
            cx.check.require(rank < size, Problem::NoSuchRank { rank, size })?;
        }
        let named = |number: Option<i64>, is_reusable| {
            number.map(|it| GroupId { number: it as u64, is_local: it < 0, is_reusable })
        };
        let (group, whole, device) = match meeting {
            Meeting::RootInfo(number) => (named(number, false), None, own_device(cx)?),
            Meeting::Table(number) => (named(number, true), None, own_device(cx)?),
            Meeting::Subset { whole, ranks, number } => {
                let whole = self.name(cx, whole)?.map(|id| &self.communicators[id]);
                if let Some((ranks, size)) = ranks.zip(whole.and_then(|it| it.place.size)) {
                    let mut ranks = ranks.iter().map(|&rank| rank as u32);
                    ranks.try_for_each(|rank| {
                        cx.check.require(rank < size, Problem::NoSuchRank { rank, size })
                    })?;
                }
                let group = whole.and_then(|whole| {
                    let (whole, ranks) = (whole.group?, ranks?.iter().map(|&rank| rank as u64));
                    let number = ranks.chain([number?]).fold(whole.number, mix);
                    Some(GroupId { number, is_reusable: true, ..whole })
                });
                (group, whole.and_then(|it| it.member), whole.and_then(|it| it.device))
            }
        };
        let is_neighbour = |it: &&Communicator| {
            it.group == group
                && it.device == device
                && it.place.rank.zip(rank).is_some_and(|(other, own)| other != own)
        };
        if let Some(id) = device.filter(|_| group.is_some())
            && let Some(other) = self.communicators.values().find(is_neighbour)
        {
            cx.check.flag(Problem::SharedDevice {
                device: cx.base.devices[id].number,
                other: other.object.created,
            });
        }
        cx.check.proceed_even_if_failed()?;
        Ok(Effect::Join(self.create(cx, (group, whole), Position { rank, size }, device)?).into())
    }

    pub(super) fn join_all(
        &mut self,
        cx: &mut AreaCx,
        count: Option<u32>,
        devices: Option<&[i64]>,
    ) -> Verdict {
        cx.check.require(count != Some(0), Problem::NoRanks {})?;
        let available = cx.base.settings.devices;
        let all = devices.unwrap_or_default();
        for (index, &device) in all.iter().enumerate() {
            let exists = (0..available.into()).contains(&device);
            cx.check.require(exists, Problem::NoSuchDevice { device, count: available })?;
            cx.check.require(!all[..index].contains(&device), Problem::DeviceTwice { device })?;
        }
        cx.check.proceed()?;
        let size = count.filter(|&count| count <= available).ok_or(Stop::NoEffect)?;
        let group = GroupId {
            number: self.next_serial().wrapping_neg(),
            is_local: true,
            is_reusable: false,
        };
        let place = |rank| Position { rank: Some(rank), size: Some(size) };
        let ids = (0..size).map(|rank| self.create(cx, (Some(group), None), place(rank), None));
        Ok(Effect::JoinAll(ids.collect::<Step<_>>()?).into())
    }

    pub(super) fn settle_join(
        &mut self,
        base: &mut Validator,
        id: Id<Communicator>,
        site: Site,
        outcome: Outcome,
    ) {
        let Some(member) = self.communicators.get(id).map(|it| it.member) else { return };
        let raw = outcome.output().filter(|&raw| raw != 0);
        let answer = match outcome {
            Outcome::Succeeded(_) => JoinAnswer::Succeeded,
            Outcome::Failed(hccl::TIMEOUT) => JoinAnswer::TimedOut,
            _ => JoinAnswer::Failed,
        };
        self.events.extend(member.map(|member| (RankEvent::Joined { member, answer }, site)));
        // Whatever had this address was destroyed out of our sight.
        let gone = raw.map_or(Some(id), |raw| self.communicators.find(raw));
        if let Some(gone) = gone.and_then(|gone| self.communicators.remove(gone)) {
            base.order.close_region(gone.region);
        }
        base.destroyed.revive(&mut self.communicators, id, raw);
    }

    pub(super) fn answer(&self, cx: &mut AreaCx, function: Function, handle: Handle) -> Verdict {
        let place =
            self.name(cx, handle)?.map(|id| self.communicators[id].place).unwrap_or_default();
        let known = match function {
            Function::HcclGetRankId => place.rank,
            Function::HcclGetRankSize => place.size,
            _ => None,
        };
        Ok(known.map_or(dispatch::Effect::None, |it| dispatch::Effect::Give(it.into())))
    }

    pub(super) fn destroy(&mut self, cx: &mut AreaCx, handle: Handle) -> Verdict {
        let Some(id) = self.name(cx, handle)? else {
            if handle == Handle::Raw(0) {
                self.communicators.values_mut().for_each(|it| it.leak_reported = true);
            }
            return Err(Stop::NoEffect);
        };
        let Communicator { object, region, .. } = self.communicators[id];
        if let Some(Conflict { stream, site: task, .. }) =
            cx.base.order.in_flight(View::Host, region, Extent::EVERYTHING)
        {
            cx.check.flag(Problem::DestroyInFlight { object, stream, task });
        }
        // A later launch could not be both refused and safe, so the communicator has to stay.
        if cx.check.refuses() && cx.base.order.is_captured(region) {
            cx.check.flag(Problem::KeptByGraph { object });
        }
        cx.check.proceed()?;
        let raw = cx.base.destroyed.retire(&mut self.communicators, id, object, cx.check.site);
        Ok(Effect::Destroy { id, raw }.into())
    }

    pub(super) fn settle_destruction(
        &mut self,
        base: &mut Validator,
        id: Id<Communicator>,
        raw: Option<u64>,
        site: Site,
        outcome: Outcome,
    ) {
        if outcome.output().is_none() {
            return base.destroyed.revive(&mut self.communicators, id, raw);
        }
        let Some(Communicator { region, member, .. }) = self.communicators.remove(id) else {
            return;
        };
        base.order.set_freed(region, Some(site));
        base.order.close_region(region);
        self.events.extend(member.map(|member| (RankEvent::Leave { member }, site)));
    }

    pub(super) fn report_leaks(&mut self, finalized: Site, sink: &mut Sink) {
        for it in self.communicators.values_mut() {
            if !core::mem::replace(&mut it.leak_reported, true) {
                sink(Finding::new(
                    Problem::Leak { object: it.object, finalized },
                    it.object.created,
                ));
            }
        }
    }
}
