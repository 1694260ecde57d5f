//! Updates: kernels that replace those of a task group.

use super::Effect;
use super::problems::groups::Problem;
use super::records::{Action, Group, Update, whole};
use crate::finding::{ObjectKind, Site, Verb};
use crate::order::{Piece, Room, Spot, Stamp, View};
use crate::storage::Id;
use crate::validator::call::{Handle, KernelKind};
use crate::validator::runtime::problems::capture_conflicts;
use crate::validator::runtime::{
    DestroyedHandle, Event, EventKind, Grouping, Named, Stream, TaskKind, Uses, Work, tasks,
};
use crate::validator::{Check, Step, Stop, Validator, Verdict, dispatch};

const MOST_UPDATING_KERNELS: u32 = 1024 * 1024;

impl KernelKind {
    fn words(self) -> &'static str {
        match self {
            Self::Cube => "a cube kernel",
            Self::Vector => "a vector kernel",
            Self::Mixed => "a kernel for both kinds of core",
            Self::Cpu => "an AI CPU kernel",
            Self::Opaque => "an operator",
        }
    }
}

impl Validator<'_> {
    /// The checks that the beginning and the end of an update share.
    fn updating_stream(&mut self, check: &mut Check, handle: Handle) -> Step<Option<Id<Stream>>> {
        let named = self.name_capture_stream(check, handle)?;
        self.refuse_in_capture(check, named, |stream, since| Problem::UpdateInCapture {
            stream,
            since,
        })?;
        if let Named::Known(stream) = named {
            self.refuse_bound(check, stream)?;
        }
        self.own_stream(check, named)
    }

    /// A live group, or `None` for any other handle. The runtime does not look at it.
    fn name_group(&self, check: &mut Check, handle: Handle) -> Option<Id<Group>> {
        let problem = match handle {
            Handle::Raw(raw) if let Some(group) = self.graphs.groups.find(raw) => {
                return Some(group);
            }
            Handle::Raw(raw) => match self.destroyed.find(raw) {
                _ if self.live_object(raw).is_some() => Problem::NotAGroup {},
                Some(DestroyedHandle { object, destroyed })
                    if object.kind == ObjectKind::TaskGroup =>
                {
                    Problem::StaleGroup { group: object, destroyed }
                }
                Some(_) => Problem::NotAGroup {},
                None => return None,
            },
            Handle::Null | Handle::Wild => Problem::NotAGroup {},
        };
        check.flag(problem);
        None
    }

    pub(super) fn begin_update(
        &mut self,
        check: &mut Check,
        stream: Handle,
        group: Handle,
    ) -> Verdict {
        let id = self.updating_stream(check, stream)?;
        if let Some(id) = id
            && let Some((what, since)) = self.streams[id].grouping.scope()
        {
            let stream = self.stream_object(id);
            return Err(check.reject(Problem::UpdateTwice { stream, since, what }));
        }
        let group = self.name_group(check, group);
        if let Some(&Group { object, update: Some(Update { stream, since, .. }), .. }) =
            group.map(|group| &self.graphs.groups[group])
        {
            return Err(check.reject(Problem::GroupBusy { group: object, stream, since }));
        }
        check.proceed()?;
        let Some(id) = id else {
            // Its kernels are replaced out of sight.
            group.into_iter().for_each(|group| self.lose_sight_of_group(group));
            return Err(Stop::NoEffect);
        };
        let (stream, since) = (self.stream_object(id), check.site);
        self.streams[id].grouping = Grouping::Updating { group, since };
        if let Some(group) = group.map(|group| &mut self.graphs.groups[group]) {
            let (is_counted, next_kind) = (group.is_counted, group.kinds.first);
            group.updates = group.updates.wrapping_add(1);
            group.update = Some(Update { stream, since, replaced: 0, is_counted, next_kind });
        }
        Ok(Effect::BeginUpdate(id).into())
    }

    fn lose_sight_of_group(&mut self, group: Id<Group>) {
        let uses = self.graphs.groups[group].uses.take();
        self.order.drop_footprint(uses);
    }

    /// Refuses whatever is no kernel, if the stream is inside an update.
    pub(super) fn refuse_in_update(
        &self,
        check: &mut Check,
        id: Id<Stream>,
        work: Work<'_>,
    ) -> Step<()> {
        let Stream { grouping: Grouping::Updating { since, .. }, lane, .. } = self.streams[id]
        else {
            return Ok(());
        };
        let is_sure = match work {
            Work::Task(kind, _) => kind.is_surely_no_kernel(),
            // The runtime queues no wait that it knows to be needless.
            Work::Wait { event: Some(event), .. } => match self.events[event] {
                Event { kind: EventKind::Latch(_), .. } => true,
                Event {
                    kind: kind @ (EventKind::Plain | EventKind::Ex),
                    latest: Some(mark),
                    ..
                } => {
                    let is_own = self.order.mark_stamp(mark).lane == lane;
                    !(self.order.may_be_complete(mark) || (is_own && matches!(kind, EventKind::Ex)))
                }
                _ => false,
            },
            Work::Wait { event: None, .. } => false,
            _ => true,
        };
        check.require(!is_sure, Problem::UpdateTaskKind { stream: self.stream_object(id), since })
    }

    pub(super) fn update_kernel(
        &mut self,
        check: &mut Check,
        stream: Id<Stream>,
        (group, since): (Option<Id<Group>>, Site),
        kind: TaskKind,
        uses: Uses<'_>,
    ) -> Verdict {
        self.refuse_in_update(check, stream, Work::Task(kind, uses))?;
        let id = group.ok_or(Stop::NoEffect)?;
        let Some(&Group { object: group, region, kernels, update: Some(update), .. }) =
            self.graphs.groups.get(id)
        else {
            check.flag(Problem::GroupGone { since });
            return Err(Stop::NoEffect);
        };
        let is_counted = update.is_counted && kind != TaskKind::Unknown;
        let has_room = !is_counted || update.replaced < kernels;
        check.require(has_room, Problem::TooMany { group, kernels, since })?;
        if let Some(problem) = self.kind_mismatch(update, kind).filter(|_| is_counted) {
            return Err(self.reject_and(check, problem, |this, _| this.pass_kernel(id, is_counted)));
        }
        self.check_update_limit(check, id);
        let lane = self.streams[stream].lane;
        if self.order.judges_now(lane)
            && let Some(other) = self.order.conflict(View::Lane(lane), whole(region, true))
        {
            let (first, earlier) = (other.stream, other.site);
            // The earlier replay could get the new operands, which nothing would protect.
            if check.refuses() {
                check.flag(Problem::MustNotOvertake { group, first, earlier });
            } else {
                check.flag(capture_conflicts::Problem::race(
                    self.stream_object(stream),
                    Verb::Writes,
                    other.task,
                ));
            }
        }
        check.proceed_even_if_failed()?;
        if check.proceed().is_err() {
            return Ok(Effect::UpdateKernel(None).into());
        }
        self.order.ensure_piece_room(uses.len())?;
        let mut task = self.order.begin_task(lane, check.site, 1)?;
        self.order.add_use(&mut task, check.site, whole(region, true));
        let Group { graph, updates: epoch, .. } = self.graphs.groups[id];
        let spot = Spot { graph: graph.index(), at: Stamp { lane, tick: 0 }, epoch, segment: None };
        self.for_each_use(uses, |this, access| {
            #[cfg(feature = "_timeline")]
            this.order.note_use(check.site, access);
            let piece = Piece::new(access, check.site, spot);
            this.order.add_kernel_piece(&mut this.graphs.groups[id].uses, update.replaced, piece);
        });
        self.pass_kernel(id, is_counted);
        let task = tasks::Effect { stream: Some(stream), task };
        Ok(Effect::UpdateKernel(Some(task)).into())
    }

    fn kind_mismatch(&self, update: Update, kind: TaskKind) -> Option<Problem> {
        let node = &self.graphs.nodes[update.next_kind?];
        match (node.action, kind) {
            (Action::Kernel { number, kind: old }, TaskKind::Kernel(Some(new)))
                if number == update.replaced && old != new =>
            {
                Some(Problem::KernelType {
                    old: old.words(),
                    new: new.words(),
                    captured: node.site,
                })
            }
            _ => None,
        }
    }

    /// Moves an update on to the group's next kernel.
    fn pass_kernel(&mut self, group: Id<Group>, is_counted: bool) {
        let Some(update) = &mut self.graphs.groups[group].update else { return };
        if let Some(node) = update.next_kind.map(|node| &self.graphs.nodes[node])
            && matches!(node.action, Action::Kernel { number, .. } if number == update.replaced)
        {
            update.next_kind = node.next;
        }
        if self.graphs.updating_kernels < u32::MAX {
            self.graphs.updating_kernels += 1;
            update.replaced += 1;
        }
        update.is_counted = is_counted;
    }

    fn check_update_limit(&self, check: &mut Check, group: Id<Group>) {
        if self.graphs.updating_kernels < MOST_UPDATING_KERNELS {
            return;
        }
        let device_of = |group: &Group| self.graphs.table[group.graph].device;
        let device = device_of(&self.graphs.groups[group]);
        let groups = self.graphs.groups.values().filter(|group| device_of(group) == device);
        let updating: u32 = groups.filter_map(|group| Some(group.update?.replaced)).sum();
        if updating == MOST_UPDATING_KERNELS {
            check.flag(Problem::Limit { limit: MOST_UPDATING_KERNELS });
        }
    }

    pub(super) fn end_update(&mut self, check: &mut Check, handle: Handle, force: bool) -> Verdict {
        let stream = self.updating_stream(check, handle)?.ok_or(Stop::NoEffect)?;
        let Grouping::Updating { group, since } = self.streams[stream].grouping else {
            let stream = self.stream_object(stream);
            return Err(check.reject(Problem::UpdateEndWithoutBegin { stream }));
        };
        let live = group.and_then(|id| Some((id, self.graphs.groups.get(id)?.update?)));
        let Some((id, Update { replaced, is_counted, .. })) = live else {
            if group.is_some() && !force {
                check.flag(Problem::GroupGone { since });
            }
            check.proceed_even_if_failed()?;
            self.close_update(stream);
            return Ok(dispatch::Effect::None);
        };
        let Group { object: group, kernels, .. } = self.graphs.groups[id];
        let is_complete = !is_counted || replaced == kernels;
        let too_few = Problem::TooFew { group, kernels, replaced, since };
        if check.refuses() {
            check.require(is_complete || force, too_few)?;
            check.proceed()?;
            self.close_update(stream);
            // One launch may be several kernels, so only an update that the driver finds complete
            // shows which operands are no longer used.
            return Ok(if force { dispatch::Effect::None } else { Effect::EndUpdate(id).into() });
        }
        self.ensure_room_in_held_replays(id)?;
        self.close_update(stream);
        self.forget_replaced(id, Some(replaced).filter(|_| is_counted));
        if replaced > 0 {
            let Group { region, uses, .. } = self.graphs.groups[id];
            self.order.update_held_replays(self.streams[stream].lane, region, uses);
        }
        check.require(is_complete, too_few).map(|()| dispatch::Effect::None)
    }

    fn ensure_room_in_held_replays(&mut self, id: Id<Group>) -> Step<()> {
        let Group { region, uses, .. } = self.graphs.groups[id];
        let (replays, mut count) = (self.order.held_uses(region), 0);
        self.order.for_each_piece(uses.filter(|_| replays > 0), &mut |_, _| count += replays);
        Ok(self.order.ensure_room(Room { accesses: count, held: count, records: 0 })?)
    }

    pub(super) fn close_update(&mut self, stream: Id<Stream>) {
        let Some(stream) = self.streams.get_mut(stream) else { return };
        if let Grouping::Updating { group: Some(group), .. } =
            core::mem::replace(&mut stream.grouping, Grouping::None)
            && let Some(update) = self.graphs.groups.get_mut(group).and_then(|it| it.update.take())
        {
            self.graphs.updating_kernels -= update.replaced;
        }
    }

    /// Forgets what the group's first `replaced` kernels, or all, used before its latest update.
    pub(super) fn forget_replaced(&mut self, id: Id<Group>, replaced: Option<u32>) {
        // Another thread's update may have begun since, and has replaced nothing for certain yet.
        let Some(group) = self.graphs.groups.get_mut(id).filter(|it| it.update.is_none()) else {
            return;
        };
        let kernels = 0..replaced.unwrap_or(group.kernels);
        self.order.drop_replaced(&mut group.uses, kernels, group.updates);
    }
}
