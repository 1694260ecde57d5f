//! Task groups: the kernels of a graph that can be replaced later.

use aclguard_hal::AclCode;

use super::Effect;
use super::problems::groups::Problem;
use super::records::{Action, Capture, Chain, Group, Node, TrackId};
use crate::TableKind;
use crate::finding::{Object, ObjectKind, Site};
use crate::order::{Piece, Spot};
use crate::storage::Id;
use crate::validator::call::Handle;
use crate::validator::runtime::{Grouping, Named, Stream, TaskKind, Uses};
use crate::validator::{Check, Step, Stop, Validator, Verdict};

impl Validator<'_> {
    /// The checks that the beginning and the end of a group share.
    fn grouping_stream(
        &mut self,
        check: &mut Check,
        handle: Handle,
    ) -> Step<(Id<Stream>, TrackId)> {
        let named = self.name_capture_stream(check, handle)?;
        let Named::Known(id) = named else { return Err(Stop::NoEffect) };
        let Some(track) = self.streams[id].track else {
            let problem = Problem::OutsideCapture { stream: self.stream_object(id) };
            check.require(self.may_be_captured_unseen(Some(id)), problem)?;
            return Err(Stop::NoEffect);
        };
        self.own_stream(check, named).map(|_| (id, track))
    }

    /// The stream of a track that has a group open, and the group's beginning.
    pub(super) fn open_group_of(&self, track: TrackId) -> (Object, Site) {
        let track = &self.graphs.tracks[track];
        let scope = self.streams.get(track.stream).and_then(|stream| stream.grouping.scope());
        (self.order.lane_object(track.lane), scope.map_or(track.since, |(_, since)| since))
    }

    pub(super) fn recording_group(&self, track: TrackId) -> Option<Id<Group>> {
        match self.streams.get(self.graphs.tracks[track].stream)?.grouping {
            Grouping::Recording { group, .. } => self.graphs.groups.get(group).map(|_| group),
            Grouping::None | Grouping::Updating { .. } => None,
        }
    }

    pub(super) fn begin_group(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        let (id, track) = self.grouping_stream(check, handle)?;
        if let Some((what, since)) = self.streams[id].grouping.scope() {
            let stream = self.stream_object(id);
            return Err(check.reject(Problem::BeginTwice { stream, since, what }));
        }
        // The runtime pads the queue with tasks that do nothing.
        self.admit(check, track, TaskKind::Other)?;
        let padding = self.settings.chip.map_or(0, |chip| chip.queues().group_padding);
        self.check_room_in_queue(check, track, padding)?;
        check.proceed()?;
        self.commit(check, track, (1, 0), |this, since| {
            let object = Object { kind: ObjectKind::TaskGroup, created: since };
            let region = (this.graphs.groups.has_room().then(|| this.order.open_region(object)))
                .flatten()
                .ok_or(TableKind::Groups)?;
            let graph = this.graphs.graph_of(track);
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
                next: this.graphs.table[graph].groups,
            };
            let group = this.graphs.groups.insert(group).ok_or(TableKind::Groups)?;
            this.graphs.table[graph].groups = Some(group);
            this.add_node(track, since, Action::Group(group))?;
            this.streams[id].grouping = Grouping::Recording { group, since };
            this.graphs.captures[this.graphs.tracks[track].capture].grouping = Some(track);
            Ok(())
        })?;
        (1..padding).for_each(|_| self.charge(track, 1));
        Ok(Effect::BeginGroup(id).into())
    }

    pub(super) fn add_kernel(
        &mut self,
        id: Id<Group>,
        track: TrackId,
        kind: TaskKind,
        uses: Uses<'_>,
        (site, spot): (Site, Spot),
    ) -> Step<()> {
        let Group { kernels: number, mut kinds, .. } = self.graphs.groups[id];
        if let TaskKind::Kernel(Some(kind)) = kind {
            let node = Node { track, site, action: Action::Kernel { number, kind }, next: None };
            let node = self.graphs.nodes.insert(node).ok_or(TableKind::Captured)?;
            self.graphs.append(&mut kinds, node);
        }
        self.for_each_use(uses, |this, access| {
            let footprint = &mut this.graphs.groups[id].uses;
            this.order.add_kernel_piece(footprint, number, Piece::new(access, site, spot));
        });
        let group = &mut self.graphs.groups[id];
        (group.kernels, group.kinds) = (number.saturating_add(1), kinds);
        group.is_counted &= kind != TaskKind::Unknown;
        Ok(())
    }

    pub(super) fn end_group(&mut self, check: &mut Check, handle: Handle, force: bool) -> Verdict {
        let (id, track) = self.grouping_stream(check, handle)?;
        let stream = self.stream_object(id);
        let Grouping::Recording { group, since } = self.streams[id].grouping else {
            return Err(check.reject(Problem::EndWithoutBegin { stream }));
        };
        let is_live = self.graphs.groups.get(group).is_some();
        check.require(is_live, Problem::EndOfLostGroup { stream, since })?;
        let capture = self.graphs.tracks[track].capture;
        let Capture { group_error, broken, .. } = self.graphs.captures[capture];
        let invalid = broken.map(|broken| (AclCode::RT_STREAM_CAPTURE_INVALIDATED, broken));
        if let Some((code, broken)) = group_error.or(invalid).filter(|_| !force) {
            let problem = Problem::EndAfterError { code, broken };
            return Err(self.reject_and(check, problem, |this, _| this.undo_group(id)));
        }
        check.proceed_even_if_failed()?;
        self.streams[id].grouping = Grouping::None;
        self.graphs.captures[capture].grouping = None;
        let entry = &mut self.graphs.groups[group];
        entry.object.created = check.site;
        self.order.rename_region(entry.region, entry.object);
        Ok(Effect::EndGroup(group).into())
    }

    /// Closes the stream's open group, which gets no handle.
    pub(super) fn undo_group(&mut self, id: Id<Stream>) {
        let Some(stream) = self.streams.get_mut(id) else { return };
        if let (Some(track), Grouping::Recording { group, .. }) = (stream.track, stream.grouping) {
            stream.grouping = Grouping::None;
            self.graphs.captures[self.graphs.tracks[track].capture].grouping = None;
            self.remove_last_group(group);
        }
    }

    /// Removes the group that its graph got last. A node may go on naming it.
    pub(super) fn remove_last_group(&mut self, id: Id<Group>) {
        let Some(group) = self.graphs.groups.remove(id) else { return };
        self.graphs.table[group.graph].groups = group.next;
        self.graphs.updating_kernels -= group.update.map_or(0, |update| update.replaced);
        self.order.drop_footprint(group.uses);
        self.order.close_region(group.region);
        self.remove_chain(group.kinds);
    }
}
