//! The seam between the base and the optional areas.
//!
//! The base reaches an area only through [`Area`], and only after one of the area's own calls has
//! linked it. A program that makes none of those calls therefore contains none of its checks.

use super::call::{Call, Handle};
use super::dispatch::Effect;
#[cfg(feature = "_timeline")]
use super::inspect::Report;
use super::runtime::{Buffer, Context, Device, Event, Stream, TaskKind, Work};
use super::{AreaEffect, AreaId, Check, Origin, Outcome, Step, Stop, Validator, Verdict};
use crate::finding::{Object, Sink, Site};
use crate::order::Use;
use crate::storage::Id;

/// What has come to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ended {
    Context(Id<Context>),
    Device(Id<Device>),
    /// `aclFinalize` has succeeded.
    Runtime,
    /// The runtime has then reported its own leaks, which it does only if it knows every device.
    LeakReport,
    /// The program has ended, some time after `aclFinalize`.
    Program,
}

/// What a call of the base is about to do.
#[derive(Clone, Copy)]
pub(super) enum Action<'a> {
    /// It queues work that a capture or an update may concern.
    Queue(Option<Id<Stream>>, Work<'a>),
    WaitForDevice(Option<Id<Context>>),
    /// The host waits for work that a wait on a stream holds back.
    #[cfg(feature = "alloc")]
    WaitForHeldWork,
    /// The host takes a reference to these bytes.
    Borrow(Use),
    /// The host uses these bytes until the call is finished.
    UseOnHost([Option<Use>; 2]),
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
    /// A call that is not modelled configures the stream.
    Configure(Id<Stream>),
    /// A graph is launched. It is known by the region that its replays read, if at all.
    #[cfg(feature = "alloc")]
    Replay {
        graph: Option<Id<crate::order::Region>>,
        stream: Option<Id<Stream>>,
    },
    ProcessReport,
    EnterCallback(Handle),
    ExitCallback,
}

/// What the base tells or asks every area that is linked. By default an area has nothing to say.
///
/// For a method that takes `&mut self`, the area is moved out of the validator, so that both can
/// change. Until that returns, the base sees an empty area in its place.
#[allow(unused_variables, reason = "the defaults name their parameters")]
pub(super) trait Area {
    /// Judges one of the area's own calls.
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        Err(Stop::NoEffect)
    }

    /// Confirms or undoes one of the area's own calls.
    fn settle(
        &mut self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64>;

    /// Judges what a call of the base is about to do. By giving an effect, the area takes it over.
    fn intercept(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        action: Action,
    ) -> Step<Option<Effect>> {
        Ok(None)
    }

    /// Sees a call that has drawn a problem or frees memory, once its handler has judged it.
    fn review(&mut self, base: &Validator, check: &mut Check, call: &Call) {}

    /// Reports and removes what cannot outlive that which has ended.
    fn on_end(&mut self, base: &mut Validator, ended: Ended, site: Site, sink: &mut Sink) {}

    /// The call since which this thread may make no blocking copy or fill.
    fn forbids_blocking(
        &self,
        base: &Validator,
        thread: u64,
        context: Option<Id<Context>>,
    ) -> Option<Site> {
        None
    }

    /// The graph that takes the stream's tasks, as [`Action::Replay`] names it.
    #[cfg(feature = "alloc")]
    fn capturing_graph(
        &self,
        base: &Validator,
        stream: Id<Stream>,
    ) -> Option<Id<crate::order::Region>> {
        None
    }

    /// The area's live object with this handle.
    fn live_object(&self, raw: u64) -> Option<Object> {
        None
    }

    /// Whether the area remembers a destroyed object with this handle.
    fn remembers(&self, raw: u64) -> bool {
        false
    }

    /// Shows `visit` all that the program has yet to release.
    fn visit_unreleased(&self, visit: &mut dyn FnMut(Object)) {}

    /// Shows `visit` every site that a later finding could name. A reader forgets all others.
    fn visit_sites(&self, visit: &mut dyn FnMut(Site));

    /// Adds the area's live objects to a description of the state.
    #[cfg(feature = "_timeline")]
    fn describe(&mut self, base: &mut Validator, report: &mut Report) {}
}

type Borrower<'a> = dyn FnMut(&mut dyn Area, &mut Validator) + 'a;

/// The way to one area. Nothing else refers to the area's `impl Area`.
pub(super) struct Entry {
    pub view: for<'a> fn(&'a Validator) -> &'a dyn Area,
    pub lend: fn(&mut Validator, &mut Borrower),
}

/// Declares the problems of the base, and for each optional area its field of the validator, its
/// effects and its problems. The areas hear of an action in this order.
macro_rules! areas {
    (
        base { problems: $($base:ident($base_type:ty)),+ $(,)? }
        $($(#[$cfg:meta])? $area:ident in $field:ident {
            effects: $($effect:ident($effect_type:ty)),*;
            problems: $($problem:ident($problem_type:ty)),* $(,)?
        })*
    ) => {
        #[derive(Clone, Copy)]
        enum AreaId {
            $($(#[$cfg])? $area,)*
        }

        impl AreaId {
            const COUNT: usize = [$($(#[$cfg])? Self::$area),*].len();

            /// It is inlined, so that a caller refers to its own area alone.
            #[inline(always)]
            fn entry(self) -> &'static area::Entry {
                match self {
                    $($(#[$cfg])? Self::$area => &area::Entry {
                        view: |validator| &validator.$field,
                        lend: |validator, borrower| {
                            let mut area = core::mem::take(&mut validator.$field);
                            borrower(&mut area, validator);
                            validator.$field = area;
                        },
                    },)*
                }
            }
        }

        area::areas!(@effects $($area [$(#[$cfg])?] $($effect($effect_type))*;)*);
        area::areas!(@problems [] $($base($base_type))+; $([$(#[$cfg])?] $($problem($problem_type))*;)*);
    };
    (@effects $($area:ident $cfg:tt $($name:ident($type:ty))*;)*) => {
        area::areas!(@each_effect $($($area $cfg $name($type))*)*);
    };
    (@each_effect $($area:ident [$(#[$cfg:meta])?] $name:ident($type:ty))*) => {
        enum AreaEffect {
            $($(#[$cfg])? $name($type),)*
        }

        $($(#[$cfg])? impl From<$type> for dispatch::Effect {
            fn from(effect: $type) -> Self {
                Self::Area(AreaId::$area, AreaEffect::$name(effect))
            }
        })*
    };
    (@problems $($cfg:tt $($name:ident($type:ty))*;)*) => {
        area::areas!(@each_problem $($($cfg $name($type))*)*);
    };
    (@each_problem $([$(#[$cfg:meta])?] $name:ident($type:ty))*) => {
        /// The data of a problem of any area.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Problems {
            $($(#[$cfg])? $name($type),)*
        }

        $($(#[$cfg])? impl From<$type> for Problems {
            fn from(problem: $type) -> Self {
                Self::$name(problem)
            }
        })*

        impl Problems {
            pub fn write(
                &self,
                part: crate::finding::text::Part,
                names: &dyn crate::finding::Names,
                f: &mut core::fmt::Formatter<'_>,
            ) -> core::fmt::Result {
                use crate::finding::text::Describe;
                match self {
                    $($(#[$cfg])? Self::$name(problem) => problem.write(part, names, f),)*
                }
            }
        }
    };
}
pub(super) use areas;

impl Validator<'_> {
    #[inline(always)]
    pub(super) fn link(&mut self, id: AreaId) {
        self.linked[id as usize] = Some(id.entry());
    }

    /// Links an area, and has it judge one of its own calls.
    #[inline(always)]
    pub(super) fn enter(&mut self, id: AreaId, check: &mut Check, call: &Call) -> Verdict {
        self.link(id);
        self.judge_in(id, check, call)
    }

    pub(super) fn judge_in(&mut self, id: AreaId, check: &mut Check, call: &Call) -> Verdict {
        let mut verdict = Err(Stop::NoEffect);
        self.lend(id, &mut |area, base| verdict = area.judge(base, check, call));
        verdict
    }

    pub(super) fn settle_in(
        &mut self,
        id: AreaId,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let (mut effect, mut output) = (Some(effect), None);
        self.lend(id, &mut |area, base| {
            output = effect.take().and_then(|it| area.settle(base, it, origin, outcome, sink));
        });
        output
    }

    /// Does nothing if the area is not linked.
    fn lend(&mut self, id: AreaId, borrower: &mut Borrower) {
        if let Some(entry) = self.linked[id as usize] {
            (entry.lend)(self, borrower);
        }
    }

    pub(super) fn lend_each(&mut self, borrower: &mut Borrower) {
        for entry in self.linked.into_iter().flatten() {
            (entry.lend)(self, borrower);
        }
    }

    pub(super) fn areas(&self) -> impl Iterator<Item = &dyn Area> {
        self.linked.iter().flatten().map(|entry| (entry.view)(self))
    }

    /// Offers an action to each area, until one rejects it or takes it over.
    pub(super) fn offer(&mut self, check: &mut Check, action: Action) -> Step<Option<Effect>> {
        let mut answer = Ok(None);
        self.lend_each(&mut |area, base| {
            if let Ok(None) = answer {
                answer = area.intercept(base, check, action);
            }
        });
        answer
    }

    /// Gives an effect if an area takes the work, which then does not run.
    #[inline]
    pub(super) fn divert(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        work: Work,
    ) -> Step<Option<Effect>> {
        if !self.may_divert(stream) {
            return Ok(None);
        }
        let effect = self.offer(check, Action::Queue(stream, work))?;
        if effect.is_none() && !matches!(work, Work::Wait { .. } | Work::Task(TaskKind::Unknown, _))
        {
            self.check_takes_tasks(check, stream)?;
        }
        Ok(effect)
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn may_divert(&self, stream: Option<Id<Stream>>) -> bool {
        self.open_captures > 0
            || stream
                .map(|stream| &self.streams[stream])
                .is_some_and(|it| it.device_only || !it.runs_kernels())
    }

    pub(super) fn announce_end(&mut self, ended: Ended, site: Site, sink: &mut Sink) {
        self.lend_each(&mut |area, base| area.on_end(base, ended, site, sink));
    }
}
