//! An operation as a task on its stream, in a graph, and as news for the matcher.

use alloc::vec::Vec;

use super::communicators::{Communicator, Position};
use super::problems::Problem;
use super::ranks::{Operation, RankEvent};
use super::shares::{Share, Shares, is_transfer};
use super::{Collectives, Effect};
use crate::validator::prelude::*;

/// The operations of one call.
#[derive(Clone)]
pub(super) struct Parts {
    pub serial: u64,
    pub site: Site,
    member: u64,
    stream: u64,
    /// Operations with the same number do not wait for each other.
    batch: u64,
    operations: Vec<Operation>,
}

/// The calls that a graph makes again at each launch.
pub(super) struct Captured {
    graph: Id<Region>,
    pub calls: Vec<Parts>,
}

/// The matcher's number for a stream. One that is unknown holds up nothing but this batch.
fn stream_number(stream: Option<Id<Stream>>, batch: u64) -> u64 {
    stream.map_or(!batch, |stream| u64::from(stream.index()) + 1)
}

fn check_share(cx: &mut AreaCx, placement: &Placement, share: &Share) -> Option<Use> {
    let Share { parameter, pointer, start, size, write, alignment } = *share;
    let place = cx.base.place(pointer);
    let is_on_host = match place {
        Place::Live { buffer, family, .. } => {
            family != Family::Device && cx.base.buffers[buffer].kind != BufferKind::Registered
        }
        _ => place.family().is_some(),
    };
    if is_on_host && cx.base.settings.run_mode == RunMode::Host {
        cx.check.flag(Problem::HostBuffer { parameter });
    } else if matches!(place, Place::Live { offset, .. } if offset % alignment != 0) {
        cx.check.flag(Problem::Misaligned { parameter, alignment });
    }
    let pointer = match pointer {
        Pointer::At { base, offset } => Pointer::At { base, offset: offset.saturating_add(start) },
        other => other,
    };
    cx.base.check_kernel_use(cx.check, placement, pointer, Extent::bytes(0, size), write)
}

impl Collectives {
    /// `shares` checks the arguments, and gives `None` if it cannot tell what the call does.
    pub(super) fn queue(
        &mut self,
        cx: &mut AreaCx,
        (comm, stream): (Handle, Handle),
        batch: Option<u64>,
        shares: impl FnOnce(&mut AreaCx, Position) -> Step<Option<Shares>>,
    ) -> Verdict {
        let id = self.name(cx, comm)?;
        let place = id.map(|id| self.communicators[id].place).unwrap_or_default();
        let checked =
            shares(cx, place).and_then(|it| Ok((it, cx.base.name_stream(cx.check, stream)?)));
        let is_blind = |it: &Operation| is_transfer(it.function()) && it.peer.is_none();
        // The other ranks would wait in vain for a refused call, and one bug draws one finding.
        let is_seen = matches!(&checked, Ok((Some(it), _)) if !it.operations.iter().any(is_blind));
        // A call that we refuse ourselves can be made again.
        let may_come_again = cx.check.refuses();
        if !may_come_again && (id.is_none() || !is_seen) {
            self.lose_sight(comm, cx.check.site);
        }
        let (shares, named) = checked?;
        let Shares { bytes, operations } = shares.unwrap_or_default();
        // HCCL may choose the context itself, so the thread's own is not judged.
        let stream = if let Named::Known(stream) = named { Some(stream) } else { None };
        let placement =
            Placement { stream, device: stream.and_then(|it| cx.base.streams[it].device) };
        let mut uses: Vec<_> =
            bytes.iter().map(|share| check_share(cx, &placement, share)).collect();
        uses.push(id.map(|id| Use {
            region: self.communicators[id].region,
            extent: Extent::bytes(0, 1),
            write: false,
        }));
        let graph = stream
            .and_then(|stream| cx.base.areas().find_map(|it| it.capturing_graph(cx.base, stream)));
        if graph.is_none() {
            let member = id.and_then(|id| self.communicators[id].member);
            self.check_neighbours(cx.check, member, &operations)?;
        }
        let queued =
            cx.base.queue_kernel(cx.check, stream, Some(KernelKind::Opaque), Uses::Resolved(&uses));

        let Some((id, member)) = id.and_then(|id| Some((id, self.communicators[id].member?)))
        else {
            return queued;
        };
        let serial = self.next_serial();
        let (site, batch) = (cx.check.site, batch.unwrap_or(serial));
        let parts =
            Parts { serial, site, member, stream: stream_number(stream, batch), batch, operations };
        let task = match (queued, graph) {
            (Err(stop), _) if may_come_again => return Err(stop),
            (Ok(dispatch::Effect::Task(task)), None) => Some(task),
            (Err(Stop::NoEffect), None) => None,
            // We would not learn whether a failed launch of the graph had made its operations.
            (Ok(effect), Some(graph))
                if cx.check.proceed().is_ok() && self.neighbours.is_none() =>
            {
                self.capture(&cx.base.order, graph, id, parts);
                return Ok(effect);
            }
            (other, _) => {
                self.lose_sight(comm, site);
                return other;
            }
        };
        if self.neighbours.is_some() {
            // The call may block until the other ranks make theirs, which must be compared with it.
            self.announce(&parts, false);
        } else {
            self.open.push(parts);
        }
        Ok(Effect::Queue { task, serial }.into())
    }

    fn capture(
        &mut self,
        order: &Order,
        graph: Id<Region>,
        id: Id<Communicator>,
        mut parts: Parts,
    ) {
        let captures = &mut self.communicators[id].captures;
        for operation in parts.operations.iter_mut().filter(|it| !is_transfer(it.function())) {
            *captures += 1;
            operation.capture = Some(*captures);
        }
        match self.captured.iter_mut().rfind(|it| it.graph == graph) {
            Some(captured) => captured.calls.push(parts),
            None => {
                self.captured.retain(|it| order.has_region(it.graph));
                self.captured.push(Captured { graph, calls: alloc::vec![parts] });
            }
        }
    }

    /// `graph` is `None` if it is unknown.
    pub(super) fn replay(
        &mut self,
        graph: Option<Id<Region>>,
        stream: Option<Id<Stream>>,
        site: Site,
    ) {
        let Some(index) =
            self.captured.iter().rposition(|it| graph.is_none_or(|graph| it.graph == graph))
        else {
            return;
        };
        if graph.is_none() {
            return self.lose_sight(Arg::Unknown.handle(), site);
        }
        let (mut batch, mut captured_batch) = (0, 0);
        let launch = stream_number(stream, self.next_serial());
        for parts in self.captured[index].calls.clone() {
            if core::mem::replace(&mut captured_batch, parts.batch) != parts.batch {
                batch = self.next_serial();
            }
            // The streams of a capture stay apart in its replays.
            self.announce(&Parts { stream: launch << 32 ^ parts.stream, batch, ..parts }, false);
        }
    }

    pub(super) fn announce(&mut self, parts: &Parts, has_failed: bool) {
        let Parts { member, stream, batch, site, .. } = *parts;
        let event =
            |operation| (RankEvent::Call { member, stream, batch, has_failed, operation }, site);
        self.events.extend(parts.operations.iter().cloned().map(event));
    }
}
