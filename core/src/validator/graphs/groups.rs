//! Task groups: the kernels of a graph that can be replaced later.

use super::problems::groups::Problem;
use super::records::{Action, Capture, Chain, Group, Node, TrackId};
use super::tasks::for_each_use;
use super::{Effect, Graphs, own_stream};
use crate::order::{Piece, Spot};
use crate::validator::prelude::*;

impl Graphs<'_> {
    /// The checks that the beginning and the end of a group share.
    fn grouping_stream(&self, cx: &mut AreaCx, handle: Handle) -> Step<(Id<Stream>, TrackId)> {
        let named = self.name_capture_stream(cx.base, cx.check, handle)?;
        let Named::Known(id) = named else { return Err(Stop::NoEffect) };
        let Some(track) = cx.base.streams[id].track() else {
            let problem = Problem::OutsideCapture { stream: cx.base.stream_object(id) };
            cx.check.require(cx.base.may_be_captured_unseen(Some(id)), problem)?;
            return Err(Stop::NoEffect);
        };
        own_stream(cx, named).map(|_| (id, track))
    }

    /// The stream of a track that has a group open, and the group's beginning.
    pub(super) fn open_group_of(&self, base: &Validator, track: TrackId) -> (Object, Site) {
        let track = &self.tracks[track];
        let scope = base.streams.get(track.stream).and_then(|stream| stream.grouping.scope());
        (base.order.lane_object(track.lane), scope.map_or(track.since, |(_, since)| since))
    }

    pub(super) fn recording_group(&self, base: &Validator, track: TrackId) -> Option<Id<Group>> {
        match base.streams.get(self.tracks[track].stream)?.grouping {
            Grouping::Recording { group, .. } => {
                self.groups.get(group.cast()).map(|_| group.cast())
            }
            Grouping::None | Grouping::Updating { .. } => None,
        }
    }

    pub(super) fn begin_group(&mut self, cx: &mut AreaCx, handle: Handle) -> Verdict {
        let (id, track) = self.grouping_stream(cx, handle)?;
        if let Some((what, since)) = cx.base.streams[id].grouping.scope() {
            let stream = cx.base.stream_object(id);
            return Err(cx.check.reject(Problem::BeginTwice { stream, since, what }));
        }
        // The runtime pads the queue with tasks that do nothing.
        self.admit(cx, track, TaskKind::Other)?;
        let padding = cx.base.settings.chip.map_or(0, |chip| chip.queues().group_padding);
        self.check_room_in_queue(cx, track, padding)?;
        cx.check.proceed()?;
        self.commit(cx, track, (1, 0), |this, base, since| {
            let object = Object { kind: ObjectKind::TaskGroup, created: since };
            let region = this.groups.has_room().then(|| base.order.open_region(object));
            let region = region.flatten().ok_or(TableKind::Groups)?;
            let graph = this.graph_of(track);
            let group = Group {
                object,
                graph,
                region,
                uses: None,
                kernels: 0,
                is_counted: true,
                kinds: Chain::default(),
                updates: 0,
                update: None,
                next: this.table[graph].groups,
            };
            let group = this.groups.insert(group).ok_or(TableKind::Groups)?;
            this.table[graph].groups = Some(group);
            this.add_node(track, since, Action::Group(group))?;
            base.streams[id].grouping = Grouping::Recording { group: group.cast(), since };
            this.captures[this.tracks[track].capture].grouping = Some(track);
            Ok(())
        })?;
        (1..padding).for_each(|_| self.charge(cx.base, track, 1));
        Ok(Effect::BeginGroup(id).into())
    }

    pub(super) fn add_kernel(
        &mut self,
        base: &mut Validator,
        id: Id<Group>,
        track: TrackId,
        kind: TaskKind,
        uses: Uses,
        (site, spot): (Site, Spot),
    ) -> Step {
        let Group { kernels: number, mut kinds, .. } = self.groups[id];
        if let TaskKind::Kernel(Some(kind)) = kind {
            let node = Node { track, site, action: Action::Kernel { number, kind }, next: None };
            let node = self.nodes.insert(node).ok_or(TableKind::Captured)?;
            self.append(&mut kinds, node);
        }
        for_each_use(base, uses, &mut |order, access| {
            let footprint = &mut self.groups[id].uses;
            order.add_kernel_piece(footprint, number, Piece::new(access, site, spot));
        });
        let group = &mut self.groups[id];
        (group.kernels, group.kinds) = (number.saturating_add(1), kinds);
        group.is_counted &= kind != TaskKind::Unknown;
        Ok(())
    }

    pub(super) fn end_group(&mut self, cx: &mut AreaCx, handle: Handle, force: bool) -> Verdict {
        let (id, track) = self.grouping_stream(cx, handle)?;
        let stream = cx.base.stream_object(id);
        let Grouping::Recording { group, since } = cx.base.streams[id].grouping else {
            return Err(cx.check.reject(Problem::EndWithoutBegin { stream }));
        };
        let group = group.cast();
        let is_live = self.groups.get(group).is_some();
        cx.check.require(is_live, Problem::EndOfLostGroup { stream, since })?;
        let capture = self.tracks[track].capture;
        let Capture { group_error, broken, .. } = self.captures[capture];
        let invalid = broken.map(|broken| (AclCode::RT_STREAM_CAPTURE_INVALIDATED, broken));
        if let Some((code, broken)) = group_error.or(invalid).filter(|_| !force) {
            let problem = Problem::EndAfterError { code, broken };
            return Err(cx.check.reject_and(problem, |_| self.undo_group(cx.base, id)));
        }
        cx.check.proceed_even_if_failed()?;
        cx.base.streams[id].grouping = Grouping::None;
        self.captures[capture].grouping = None;
        let entry = &mut self.groups[group];
        entry.object.created = cx.check.site;
        cx.base.order.rename_region(entry.region, entry.object);
        Ok(Effect::EndGroup(group).into())
    }

    /// Closes the stream's open group, which gets no handle.
    pub(super) fn undo_group(&mut self, base: &mut Validator, id: Id<Stream>) {
        let Some(stream) = base.streams.get_mut(id) else { return };
        if let (Some(track), Grouping::Recording { group, .. }) = (stream.track(), stream.grouping)
        {
            stream.grouping = Grouping::None;
            self.captures[self.tracks[track].capture].grouping = None;
            self.remove_last_group(base, group.cast());
        }
    }

    /// Removes the group that its graph got last. A node may go on naming it.
    pub(super) fn remove_last_group(&mut self, base: &mut Validator, id: Id<Group>) {
        let Some(group) = self.groups.remove(id) else { return };
        self.table[group.graph].groups = group.next;
        self.updating_kernels -= group.update.map_or(0, |update| update.replaced);
        base.order.drop_footprint(group.uses);
        base.order.close_region(group.region);
        self.remove_chain(base, group.kinds);
    }
}
