//! Updates: kernels that replace those of a task group.

use super::problems::groups::Problem;
use super::records::{Action, Group, Update, whole};
use super::tasks::for_each_use;
use super::{Effect, Graphs, own_stream, refuse_bound};
use crate::order::{Piece, Spot, Stamp};
use crate::validator::area::Area;
use crate::validator::prelude::*;
use crate::validator::runtime::problems::capture_conflicts;
use crate::validator::runtime::tasks;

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

impl Graphs<'_> {
    /// The checks that the beginning and the end of an update share.
    fn updating_stream(&self, cx: &mut AreaCx, handle: Handle) -> Lookup<Stream> {
        let named = self.name_capture_stream(cx.base, cx.check, handle)?;
        let problem = |stream, since| Problem::UpdateInCapture { stream, since };
        cx.base.refuse_in_capture(cx.check, named, problem)?;
        if let Named::Known(stream) = named {
            refuse_bound(cx.base, cx.check, stream)?;
        }
        own_stream(cx, named)
    }

    /// A live group, or `None` for any other handle. The runtime does not look at it.
    fn name_group(&self, base: &Validator, check: &mut Check, handle: Handle) -> Option<Id<Group>> {
        let problem = match handle {
            Handle::Raw(raw) if let Some(group) = self.groups.find(raw) => return Some(group),
            Handle::Raw(raw) => match base.destroyed.find(raw) {
                _ if base.live_object(raw).or(self.live_object(raw)).is_some() => {
                    Problem::NotAGroup {}
                }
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
        cx: &mut AreaCx,
        stream: Handle,
        group: Handle,
    ) -> Verdict {
        let id = self.updating_stream(cx, stream)?;
        if let Some(id) = id
            && let Some((what, since)) = cx.base.streams[id].grouping.scope()
        {
            let stream = cx.base.stream_object(id);
            return Err(cx.check.reject(Problem::UpdateTwice { stream, since, what }));
        }
        let group = self.name_group(cx.base, cx.check, group);
        if let Some(&Group { object, update: Some(Update { stream, since, .. }), .. }) =
            group.map(|group| &self.groups[group])
        {
            return Err(cx.check.reject(Problem::GroupBusy { group: object, stream, since }));
        }
        cx.check.proceed()?;
        let Some(id) = id else {
            // Its kernels are replaced out of sight.
            if let Some(group) = group {
                cx.base.order.drop_footprint(self.groups[group].uses.take());
            }
            return Err(Stop::NoEffect);
        };
        let (stream, since) = (cx.base.stream_object(id), cx.check.site);
        cx.base.streams[id].grouping = Grouping::Updating { group: group.map(Id::cast), since };
        if let Some(group) = group.map(|group| &mut self.groups[group]) {
            let (is_counted, next_kind) = (group.is_counted, group.kinds.first);
            group.updates = group.updates.wrapping_add(1);
            group.update = Some(Update { stream, since, replaced: 0, is_counted, next_kind });
        }
        Ok(Effect::BeginUpdate(id).into())
    }

    pub(super) fn update_kernel(
        &mut self,
        cx: &mut AreaCx,
        stream: Id<Stream>,
        (group, since): (Option<Id<Group>>, Site),
        kind: TaskKind,
        uses: Uses,
    ) -> Verdict {
        refuse_in_update(cx.base, cx.check, stream, Work::Task(kind, uses))?;
        let id = group.ok_or(Stop::NoEffect)?;
        let Some(&Group { object: group, region, kernels, update: Some(update), .. }) =
            self.groups.get(id)
        else {
            cx.check.flag(Problem::GroupGone { since });
            return Err(Stop::NoEffect);
        };
        let is_counted = update.is_counted && kind != TaskKind::Unknown;
        let has_room = !is_counted || update.replaced < kernels;
        cx.check.require(has_room, Problem::TooMany { group, kernels, since })?;
        if let Some(problem) = self.kind_mismatch(update, kind).filter(|_| is_counted) {
            return Err(cx.check.reject_and(problem, |_| self.pass_kernel(id, is_counted)));
        }
        self.check_update_limit(cx.check, id);
        let lane = cx.base.streams[stream].lane;
        if cx.base.order.judges_now(lane)
            && let Some(other) = cx.base.order.conflict(View::Lane(lane), whole(region, true))
        {
            let (first, earlier) = (other.stream, other.site);
            // The earlier replay could get the new operands, which nothing would protect.
            if cx.check.refuses() {
                cx.check.flag(Problem::MustNotOvertake { group, first, earlier });
            } else {
                let stream = cx.base.stream_object(stream);
                cx.check.flag(capture_conflicts::Problem::race(stream, Verb::Writes, other.task));
            }
        }
        cx.check.proceed_even_if_failed()?;
        if cx.check.proceed().is_err() {
            return Ok(Effect::UpdateKernel(None).into());
        }
        cx.base.order.ensure_piece_room(uses.len())?;
        let mut task = cx.base.order.begin_task(lane, cx.check.site, 1)?;
        cx.base.order.add_use(&mut task, cx.check.site, whole(region, true));
        let Group { graph, updates: epoch, .. } = self.groups[id];
        let spot = Spot { graph: graph.index(), at: Stamp { lane, tick: 0 }, epoch, segment: None };
        for_each_use(cx.base, uses, &mut |order, access| {
            #[cfg(feature = "_timeline")]
            order.note_use(cx.check.site, access);
            let piece = Piece::new(access, cx.check.site, spot);
            order.add_kernel_piece(&mut self.groups[id].uses, update.replaced, piece);
        });
        self.pass_kernel(id, is_counted);
        let task = tasks::Effect { stream: Some(stream), task };
        Ok(Effect::UpdateKernel(Some(task)).into())
    }

    fn kind_mismatch(&self, update: Update, kind: TaskKind) -> Option<Problem> {
        let node = &self.nodes[update.next_kind?];
        let (Action::Kernel { number, kind: old }, TaskKind::Kernel(Some(new))) =
            (node.action, kind)
        else {
            return None;
        };
        let problem =
            Problem::KernelType { old: old.words(), new: new.words(), captured: node.site };
        (number == update.replaced && old != new).then_some(problem)
    }

    /// Moves an update on to the group's next kernel.
    fn pass_kernel(&mut self, group: Id<Group>, is_counted: bool) {
        let Some(update) = &mut self.groups[group].update else { return };
        if let Some(node) = update.next_kind.map(|node| &self.nodes[node])
            && matches!(node.action, Action::Kernel { number, .. } if number == update.replaced)
        {
            update.next_kind = node.next;
        }
        if self.updating_kernels < u32::MAX {
            self.updating_kernels += 1;
            update.replaced += 1;
        }
        update.is_counted = is_counted;
    }

    fn check_update_limit(&self, check: &mut Check, group: Id<Group>) {
        if self.updating_kernels < MOST_UPDATING_KERNELS {
            return;
        }
        let device_of = |group: &Group| self.table[group.graph].device;
        let device = device_of(&self.groups[group]);
        let groups = self.groups.values().filter(|group| device_of(group) == device);
        let updating: u32 = groups.filter_map(|group| Some(group.update?.replaced)).sum();
        if updating == MOST_UPDATING_KERNELS {
            check.flag(Problem::Limit { limit: MOST_UPDATING_KERNELS });
        }
    }

    pub(super) fn end_update(&mut self, cx: &mut AreaCx, handle: Handle, force: bool) -> Verdict {
        let stream = self.updating_stream(cx, handle)?.ok_or(Stop::NoEffect)?;
        let Grouping::Updating { group, since } = cx.base.streams[stream].grouping else {
            let stream = cx.base.stream_object(stream);
            return Err(cx.check.reject(Problem::UpdateEndWithoutBegin { stream }));
        };
        let live = group.map(Id::cast).and_then(|id| Some((id, self.groups.get(id)?.update?)));
        let Some((id, Update { replaced, is_counted, .. })) = live else {
            if group.is_some() && !force {
                cx.check.flag(Problem::GroupGone { since });
            }
            cx.check.proceed_even_if_failed()?;
            self.close_update(cx.base, stream);
            return Ok(dispatch::Effect::None);
        };
        let Group { object: group, kernels, .. } = self.groups[id];
        let is_complete = !is_counted || replaced == kernels;
        let too_few = Problem::TooFew { group, kernels, replaced, since };
        if cx.check.refuses() {
            cx.check.require(is_complete || force, too_few)?;
            cx.check.proceed()?;
            self.close_update(cx.base, stream);
            // One launch may be several kernels, so only an update that the driver finds complete
            // shows which operands are no longer used.
            return Ok(if force { dispatch::Effect::None } else { Effect::EndUpdate(id).into() });
        }
        self.ensure_room_in_held_replays(cx.base, id)?;
        self.close_update(cx.base, stream);
        self.forget_replaced(cx.base, id, Some(replaced).filter(|_| is_counted));
        if replaced > 0 {
            let Group { region, uses, .. } = self.groups[id];
            cx.base.order.update_held_replays(cx.base.streams[stream].lane, region, uses);
        }
        cx.check.require(is_complete, too_few).map(|()| dispatch::Effect::None)
    }

    fn ensure_room_in_held_replays(&self, base: &mut Validator, id: Id<Group>) -> Step {
        let Group { region, uses, .. } = self.groups[id];
        let (replays, mut count) = (base.order.held_uses(region), 0);
        base.order.for_each_piece(uses.filter(|_| replays > 0), &mut |_, _| count += replays);
        Ok(base.order.ensure_room(Room { accesses: count, held: count, records: 0 })?)
    }

    pub(super) fn close_update(&mut self, base: &mut Validator, stream: Id<Stream>) {
        let Some(stream) = base.streams.get_mut(stream) else { return };
        if let Grouping::Updating { group: Some(group), .. } =
            core::mem::replace(&mut stream.grouping, Grouping::None)
            && let Some(update) = self.groups.get_mut(group.cast()).and_then(|it| it.update.take())
        {
            self.updating_kernels -= update.replaced;
        }
    }

    /// Forgets what the group's first `replaced` kernels, or all, used before its latest update.
    pub(super) fn forget_replaced(
        &mut self,
        base: &mut Validator,
        id: Id<Group>,
        replaced: Option<u32>,
    ) {
        // Another thread's update may have begun since, and has replaced nothing for certain yet.
        let Some(group) = self.groups.get_mut(id).filter(|it| it.update.is_none()) else { return };
        let kernels = 0..replaced.unwrap_or(group.kernels);
        base.order.drop_replaced(&mut group.uses, kernels, group.updates);
    }
}

/// Refuses whatever is no kernel, if the stream is inside an update.
pub(super) fn refuse_in_update(
    base: &Validator,
    check: &mut Check,
    id: Id<Stream>,
    work: Work,
) -> Step {
    let Stream { grouping: Grouping::Updating { since, .. }, lane, .. } = base.streams[id] else {
        return Ok(());
    };
    let is_sure = match work {
        Work::Task(kind, _) => kind.is_surely_no_kernel(),
        // The runtime queues no wait that it knows to be needless.
        Work::Wait { event: Some(event), .. } => match base.events[event] {
            Event { kind: EventKind::Latch(_), .. } => true,
            Event {
                kind: kind @ (EventKind::Plain | EventKind::Ex), latest: Some(mark), ..
            } => {
                let is_own = base.order.mark_stamp(mark).lane == lane;
                !(base.order.may_be_complete(mark) || (is_own && matches!(kind, EventKind::Ex)))
            }
            _ => false,
        },
        Work::Wait { event: None, .. } => false,
        _ => true,
    };
    check.require(!is_sure, Problem::UpdateTaskKind { stream: base.stream_object(id), since })
}
