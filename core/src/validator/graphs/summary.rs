//! Boils a finished capture down to what its replays need.

use super::Graphs;
use super::records::{Action, Chain, Graph, NodeId, Plan, TrackId};
use crate::order::{Footprint, Piece, Spot, Stamp};
use crate::validator::prelude::*;

impl Graphs<'_> {
    /// `footprint` holds the uses of all its segments, as they were captured.
    pub(super) fn summarise(
        &mut self,
        base: &mut Validator,
        id: Id<Graph>,
        mut footprint: Footprint,
    ) {
        let Graph { plan, tracks, nodes, context, .. } = self.table[id];
        let is_forked = self.tracks_from(tracks).nth(1).is_some();
        let keeps_tracks = is_forked && plan == Plan::Segments;
        // In any other graph, all tasks may as well run in the order of their capture.
        let only_segment = (self.node_ids(nodes))
            .find(|&node| matches!(self.nodes[node].action, Action::Segment(_)))
            .filter(|_| plan != Plan::Segments);
        let lane = tracks.map(|origin| self.tracks[origin].lane);
        while let Some(piece) = base.order.take_piece(&mut footprint) {
            let (Some(segment), Some(lane)) = (piece.spot.segment, lane) else { continue };
            let segment = only_segment.unwrap_or(self.nodes.link_at(segment));
            let at = Stamp { lane, tick: 0 };
            let spot = Spot { at, epoch: 0, segment: Some(segment.index()), ..piece.spot };
            if let Action::Segment(uses) = &mut self.nodes[segment].action {
                base.order.add_piece(uses, Piece::at(piece, spot));
            }
        }
        self.prune_nodes(id, only_segment, keeps_tracks);
        if keeps_tracks {
            let cover = context.map_or(Cover::Any, |context| Cover::Context(context.index()));
            let mut next = tracks;
            while let Some(track) = next {
                next = self.tracks[track].next;
                base.order.keep_for_replays(self.tracks[track].lane, cover);
            }
        } else {
            self.table[id].tracks = None;
            self.remove_tracks(base, tracks, false);
        }
    }

    /// Drops the nodes that no replay needs. `first` goes before all others.
    fn prune_nodes(&mut self, id: Id<Graph>, first: Option<NodeId>, keeps_tracks: bool) {
        let (mut kept, mut next) = (Chain::default(), self.table[id].nodes.first);
        let mut front = None;
        while let Some(node) = next {
            next = self.nodes[node].next;
            let is_needed = match self.nodes[node].action {
                Action::Segment(uses) => uses.is_some(),
                Action::Group(group) => self.groups.get(group).is_some(),
                Action::Fork { is_awaited, .. } => keeps_tracks && is_awaited,
                Action::Join(_) => keeps_tracks,
                Action::Signal { .. } | Action::External { .. } => true,
                Action::FailedFork(_) | Action::Kernel { .. } => false,
            };
            match is_needed {
                true if Some(node) == first => front = first,
                true => self.append(&mut kept, node),
                false => self.nodes.remove(node),
            }
        }
        if let Some(front) = front {
            self.nodes[front].next = kept.first.replace(front);
            kept.last.get_or_insert(front);
        }
        self.table[id].nodes = kept;
    }

    /// With `may_be_running`, their lanes' tasks stay in flight.
    pub(super) fn remove_tracks(
        &mut self,
        base: &mut Validator,
        mut next: Option<TrackId>,
        may_be_running: bool,
    ) {
        while let Some(track) = next {
            next = self.tracks[track].next;
            let lane = self.tracks[track].lane;
            if may_be_running {
                base.order.abandon_lane(lane)
            } else {
                base.order.close_lane(lane)
            }
            self.tracks.remove(track);
        }
    }

    pub(super) fn remove_chain(&mut self, base: &mut Validator, chain: Chain) {
        let mut next = chain.first;
        while let Some(node) = next {
            next = self.nodes[node].next;
            let action = self.nodes[node].action;
            match action {
                Action::Segment(uses) => base.order.drop_footprint(uses),
                Action::Signal { signal, .. } => base.order.release_signal(signal),
                _ => {}
            }
            if let Some(event) = action.outside_event().and_then(|it| base.events.get_mut(it)) {
                event.graph_uses -= 1;
            }
            self.nodes.remove(node);
        }
    }
}
