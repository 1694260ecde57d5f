//! HCCL: communicators, and the operations that they queue.
//!
//! Each process is judged alone here. What its ranks do also goes out as events, and a front hands
//! those of all processes to one [`ranks::Matcher`].

pub(crate) mod call;
mod communicators;
mod decode;
mod groups;
mod neighbours;
mod operations;
pub(crate) mod problems;
pub(crate) mod ranks;
mod shares;

use alloc::boxed::Box;
use alloc::vec::Vec;

use aclguard_hal::table::hccl;

use self::call::CollectiveCall;
use self::communicators::Communicator;
use self::groups::OpenGroup;
use self::neighbours::Neighbours;
use self::operations::{Captured, Parts};
use self::problems::Problem;
use self::ranks::RankEvent;
use super::area::{Action, Area};
use super::runtime::tasks;
use crate::validator::prelude::*;

#[derive(Default)]
pub(super) struct Collectives {
    communicators: Table<'static, Communicator>,
    /// Those of the latest `HcclCommInitAll`, whose handles are yet to be given.
    unnamed: Vec<Id<Communicator>>,
    groups: Vec<OpenGroup>,
    /// The operations whose calls have not returned.
    open: Vec<Parts>,
    captured: Vec<Captured>,
    events: Vec<(RankEvent, Site)>,
    neighbours: Option<Box<dyn Neighbours>>,
    /// The last of the numbers that tell ranks, root infos and calls apart.
    serial: u64,
    /// Some rank of this process is known to the matcher.
    has_members: bool,
}

pub(super) enum Effect {
    Join(Id<Communicator>),
    JoinAll(Vec<Id<Communicator>>),
    Destroy {
        id: Id<Communicator>,
        raw: Option<u64>,
    },
    /// The task is absent if the call is known to have failed.
    Queue {
        task: Option<tasks::Effect>,
        serial: u64,
    },
}

impl Collectives {
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn note_stall(&mut self, site: Site) {
        for parts in core::mem::take(&mut self.open) {
            self.announce(&parts, false);
        }
        self.events.extend(self.has_members.then_some((RankEvent::Stall, site)));
        self.tell_neighbours();
    }

    fn judge_own(&mut self, cx: &mut AreaCx, call: &CollectiveCall) -> Verdict {
        let batch = self.check_in_group(cx.check, call);
        match *call {
            CollectiveCall::NullArgument { parameter, comm } => {
                comm.into_iter().for_each(|comm| self.lose_sight(comm, cx.check.site));
                Err(cx.check.reject(Problem::Null { parameter }))
            }
            CollectiveCall::NewRootInfo => {
                communicators::own_device(cx)?;
                Ok(dispatch::Effect::Give(self.next_serial().wrapping_neg()))
            }
            CollectiveCall::Join { meeting, rank, size } => self.join(cx, meeting, rank, size),
            CollectiveCall::JoinAll { count, devices } => self.join_all(cx, count, devices),
            CollectiveCall::Destroy(comm) => self.destroy(cx, comm),
            CollectiveCall::Ask(function, comm) => self.answer(cx, function, comm),
            CollectiveCall::LoseSight(comm) => {
                self.name(cx, comm)?;
                self.lose_sight(comm, cx.check.site);
                Err(Stop::NoEffect)
            }
            CollectiveCall::StartGroup => self.start_group(cx),
            CollectiveCall::EndGroup => self.end_group(cx.check),
            CollectiveCall::Operation { ref operation, comm, stream } => {
                self.queue(cx, (comm, stream), batch, |cx, place| {
                    Ok(Some(shares::of(cx.check, operation, place)?))
                })
            }
            CollectiveCall::Batch { items, comm, stream } => {
                self.queue(cx, (comm, stream), batch, |cx, place| {
                    shares::of_batch(cx.check, items, place)
                })
            }
        }
    }
}

impl Area for Collectives {
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let Call::Collective(call) = call else { return Err(Stop::NoEffect) };
        let verdict = self.judge_own(&mut AreaCx { base, check }, call);
        self.tell_neighbours();
        verdict
    }

    fn settle(
        &mut self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let AreaEffect::Collective(effect) = effect else { return None };
        match effect {
            Effect::Join(id) => self.settle_join(base, id, origin.site, outcome),
            Effect::JoinAll(ids) if outcome.output().is_some() => self.unnamed = ids,
            Effect::JoinAll(ids) => {
                ids.into_iter().for_each(|id| self.settle_join(base, id, origin.site, outcome))
            }
            Effect::Destroy { id, raw } => {
                self.settle_destruction(base, id, raw, origin.site, outcome)
            }
            Effect::Queue { task, serial } => {
                if let Some(index) = self.open.iter().position(|it| it.serial == serial) {
                    let parts = self.open.remove(index);
                    self.announce(&parts, outcome.output().is_none());
                }
                if outcome == Outcome::Failed(hccl::TIMEOUT) {
                    self.note_stall(origin.site);
                }
                if let Some(task) = task {
                    base.settle_task(task, origin, outcome, sink);
                }
            }
        }
        self.tell_neighbours();
        None
    }

    fn intercept(
        &mut self,
        _: &mut Validator,
        check: &mut Check,
        action: Action,
    ) -> Step<Option<dispatch::Effect>> {
        if let Action::Replay { graph, stream } = action {
            self.replay(graph, stream, check.site);
        }
        Ok(None)
    }

    fn on_end(&mut self, _: &mut Validator, ended: Ended, site: Site, sink: &mut Sink) {
        if ended == Ended::Runtime {
            self.report_open_groups(site, sink);
            self.report_leaks(site, sink);
            self.events.extend(self.has_members.then_some((RankEvent::Exit, site)));
        }
    }

    fn live_object(&self, raw: u64) -> Option<Object> {
        self.communicators.find(raw).map(|id| self.communicators[id].object)
    }

    fn visit_unreleased(&self, visit: &mut dyn FnMut(Object)) {
        self.communicators.values().filter(|it| !it.leak_reported).for_each(|it| visit(it.object));
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.communicators.values().for_each(|it| visit(it.object.created));
        self.groups.iter().for_each(|it| it.visit_sites(visit));
        let captured = self.captured.iter().flat_map(|it| &it.calls);
        self.open.iter().chain(captured).for_each(|it| visit(it.site));
        self.events.iter().for_each(|&(_, site)| visit(site));
    }

    #[cfg(feature = "_timeline")]
    fn describe(&mut self, _: &mut Validator, report: &mut super::inspect::Report) {
        use super::inspect::{Section, Tone};
        let all = self.communicators.values().map(|it| (it.object, it.place)).collect();
        report.sections.push(Section::of("Communicators", all, report.most, |(object, place)| {
            let rank = place
                .rank
                .zip(place.size)
                .map(|(rank, size)| alloc::format!("rank {rank} of {size}"));
            report.words.row(object, ("live", Tone::Quiet)).with(rank)
        }));
    }
}

/// What a front tells and asks the area.
impl Validator<'_> {
    /// Takes what this process's ranks have done since the last time.
    #[inline]
    pub fn take_rank_events(&mut self) -> Vec<(RankEvent, Site)> {
        core::mem::take(&mut self.collectives.events)
    }

    /// The call at `site` has waited for too long, so a rank that has not come by now is missing.
    pub fn note_stall(&mut self, site: Site) {
        self.collectives.note_stall(site);
    }

    /// Whether a wait may be for another rank.
    pub fn has_communicators(&self) -> bool {
        self.collectives.communicators.len() > 0
    }

    /// The number of ranks of a live communicator.
    pub fn rank_count(&self, raw: u64) -> Option<u32> {
        self.collectives.communicators.look_up(raw)?.1.place.size
    }

    /// Takes the handles that `HcclCommInitAll` gave, right after that call is finished.
    pub fn name_communicators(&mut self, handles: impl IntoIterator<Item = u64>) {
        let mut area = core::mem::take(&mut self.collectives);
        for (id, raw) in core::mem::take(&mut area.unnamed).into_iter().zip(handles) {
            let Some(site) = area.communicators.get(id).map(|it| it.object.created) else {
                continue;
            };
            area.settle_join(self, id, site, Outcome::Succeeded(raw));
        }
        self.collectives = area;
    }
}
