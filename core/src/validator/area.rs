//! The seam between the runtime and the optional areas.
//!
//! The runtime reaches an area only through [`Area`], and only after one of the area's own calls has
//! linked it. A program that makes none of those calls therefore contains none of its checks.

use super::call::{Call, Handle};
use super::dispatch::{AreaEffect, Effect};
pub(super) use super::graphs::records::{GroupId, NodeId, TrackId};
use super::runtime::{Buffer, Context, Device, Event, Stream, Work};
use super::{
    Check, Origin, Outcome, Step, Stop, Validator, Verdict, descriptors, graphs, media, models,
    profiling,
};
use crate::finding::{Object, Sink, Site};
use crate::order::Use;
use crate::storage::Id;

/// The optional areas, in the order in which they hear of an event.
#[derive(Clone, Copy)]
pub(super) enum AreaId {
    Models,
    Descriptors,
    Profiling,
    Graphs,
    Media,
}

const AREAS: usize = AreaId::Media as usize + 1;

/// What has come to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ended {
    Context(Id<Context>),
    Device(Id<Device>),
    /// `aclFinalize` has succeeded.
    Runtime,
    /// The runtime has then reported its own leaks, which it does only if it knows every device.
    LeakReport,
}

/// What a call of the runtime is about to do, where an area may object.
#[derive(Clone, Copy)]
pub(super) enum Action {
    WaitForDevice(Option<Id<Context>>),
    /// The host takes a reference to these bytes.
    Borrow(Use),
    /// With `waits`, the call first waits for the device.
    Free {
        buffer: Id<Buffer>,
        waits: bool,
    },
    DestroyEvent(Id<Event>),
    AddStreams {
        device: Id<Device>,
        count: u32,
    },
    /// A call that is not modelled binds or configures the stream.
    Configure(Id<Stream>),
}

/// What a capture may concern.
#[derive(Clone, Copy)]
pub(super) enum Captured {
    /// A stream entered a capture as this track.
    Stream(TrackId),
    /// An event's latest record was captured as this node.
    Record(NodeId),
    /// A capture's mode forbids this thread a blocking copy or fill.
    BlockingCall { thread: u64, context: Option<Id<Context>> },
}

/// What a thread does about callbacks.
#[derive(Clone, Copy)]
pub(super) enum Callback {
    ProcessReport,
    Enter(Handle),
    Exit,
}

/// What the runtime tells or asks an optional area. By default the area has nothing to say.
#[allow(unused_variables, reason = "the defaults name their parameters")]
pub(super) trait Area: Sync {
    /// Judges one of the area's own calls.
    fn judge(&self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        Err(Stop::NoEffect)
    }

    /// Confirms or undoes one of the area's own calls.
    fn settle(
        &self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64>;

    /// Sees each call that misses the fast path, once its own handler has judged it.
    fn after_check(&self, base: &mut Validator, call: &Call, check: &mut Check) {}

    /// The area's live object with this handle.
    fn live_object(&self, base: &Validator, raw: u64) -> Option<Object> {
        None
    }

    /// Gives an effect if the area takes the work, which then does not run.
    fn divert(
        &self,
        base: &mut Validator,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        work: Work,
    ) -> Step<Option<Effect>> {
        Ok(None)
    }

    /// The call by which an open capture came to concern the subject, if one does.
    fn capture_site(&self, base: &Validator, subject: Captured) -> Option<Site> {
        None
    }

    /// Judges what a call of the runtime is about to do.
    fn check(&self, base: &mut Validator, check: &mut Check, action: Action) -> Step<()> {
        Ok(())
    }

    /// Lets the area follow these bytes for as long as the host uses them.
    fn on_host_use(
        &self,
        base: &mut Validator,
        check: &mut Check,
        uses: [Option<Use>; 2],
    ) -> Verdict {
        Ok(Effect::None)
    }

    /// Returns whether a callback that begins is the area's own, and not one of a stream.
    fn on_callback(&self, base: &mut Validator, check: &mut Check, callback: Callback) -> bool {
        false
    }

    /// Reports and removes what cannot outlive that which has ended.
    fn on_end(&self, base: &mut Validator, ended: Ended, site: Site, sink: &mut Sink) {}
}

/// The areas that the program has used. The second reference keeps each entry to one word.
#[derive(Default)]
pub(super) struct Linked([Option<&'static &'static dyn Area>; AREAS]);

impl Linked {
    /// It is inlined, so that a caller refers to its own area alone.
    #[inline(always)]
    pub fn link(&mut self, id: AreaId) -> &'static dyn Area {
        let area: &&dyn Area = match id {
            AreaId::Models => &(&models::ModelArea as _),
            AreaId::Descriptors => &(&descriptors::DescriptorArea as _),
            AreaId::Profiling => &(&profiling::ProfilingArea as _),
            AreaId::Graphs => &(&graphs::GraphArea as _),
            AreaId::Media => &(&media::MediaArea as _),
        };
        self.0[id as usize] = Some(area);
        *area
    }

    pub fn get(&self, id: AreaId) -> Option<&'static dyn Area> {
        self.0[id as usize].copied()
    }
}

/// What only one area answers goes to that area alone, which saves time and flash.
impl Validator<'_> {
    #[inline(always)]
    pub(super) fn enter(&mut self, id: AreaId, check: &mut Check, call: &Call) -> Verdict {
        self.linked.link(id).judge(self, check, call)
    }

    pub(super) fn divert(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        work: Work,
    ) -> Step<Option<Effect>> {
        let graphs = self.linked.get(AreaId::Graphs);
        graphs.map_or(Ok(None), |area| area.divert(self, check, stream, work))
    }

    pub(super) fn follow_host_use(&mut self, check: &mut Check, uses: [Option<Use>; 2]) -> Verdict {
        let graphs = self.linked.get(AreaId::Graphs);
        graphs.map_or(Ok(Effect::None), |area| area.on_host_use(self, check, uses))
    }

    pub(super) fn capture_site(&self, subject: Captured) -> Option<Site> {
        self.linked.get(AreaId::Graphs)?.capture_site(self, subject)
    }

    pub(super) fn check_in_areas(&mut self, check: &mut Check, action: Action) -> Step<()> {
        for index in 0..AREAS {
            if let Some(area) = self.linked.0[index] {
                area.check(self, check, action)?;
            }
        }
        Ok(())
    }

    pub(super) fn announce_checked(&mut self, call: &Call, check: &mut Check) {
        if let Some(models) = self.linked.get(AreaId::Models) {
            models.after_check(self, call, check);
        }
    }

    pub(super) fn object_of_areas(&self, raw: u64) -> Option<Object> {
        self.linked.0.iter().flatten().find_map(|area| area.live_object(self, raw))
    }

    pub(super) fn announce_callback(&mut self, check: &mut Check, callback: Callback) -> bool {
        self.linked.get(AreaId::Media).is_some_and(|area| area.on_callback(self, check, callback))
    }

    pub(super) fn announce_end(&mut self, ended: Ended, site: Site, sink: &mut Sink) {
        for index in 0..AREAS {
            if let Some(area) = self.linked.0[index] {
                area.on_end(self, ended, site, sink);
            }
        }
    }
}
