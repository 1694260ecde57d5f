//! What every area builds on: findings, ordering, storage, calls and the records of the base.
//! Nothing of an optional area belongs here.

pub(super) use aclguard_hal::{
    AclCode, CaptureMode, EventFlags, PixelFormat, PixelLayout, RunMode, Side,
};

pub(super) use crate::chip::{Counters, Feature};
pub(super) use crate::finding::text::{Show, problems};
pub(super) use crate::finding::{
    AnyProblem, Finding, Object, ObjectKind, Sink, Site, TaskUse, Verb,
};
pub(super) use crate::order::{
    Cover, Extent, LaneId, MarkId, Order, Region, Room, Scope, SignalId, Task, Use, View,
};
pub(super) use crate::storage::{Backing, Id, Pool, Pooled, Table};
pub(super) use crate::validator::area::Ended;
pub(super) use crate::validator::call::{
    Bytes, Call, FOREVER, Family, Handle, KernelKind, Millis, Pointer,
};
pub(super) use crate::validator::decode::Arg;
pub(super) use crate::validator::runtime::{
    Binding, Buffer, BufferKind, Context, ContextState, Current, DefaultStream, DestroyedHandle,
    Device, DeviceState, Event, EventKind, Grouping, Health, InCapture, Named, Ownership, Place,
    Placement, SignalOp, Stream, TaskKind, Then, ThreadModes, Uses, Work,
};
pub(super) use crate::validator::{
    AreaEffect, AreaId, Check, Origin, Outcome, Policy, Step, Stop, Validator, Verdict, dispatch,
};
pub(super) use crate::{Chip, TableKind};

/// What a handle names: a live object, or `None` for one that we cannot see.
pub(super) type Lookup<T> = Step<Option<Id<T>>>;

/// What the handlers of an optional area work on, besides the area's own state.
pub(super) struct AreaCx<'a, 's, 'c, 'k> {
    /// The validator, from which the area has been moved out.
    pub base: &'a mut Validator<'s>,
    /// The call that is being judged, and its findings.
    pub check: &'a mut Check<'c, 'k>,
}
