//! What the files of the safe API share: the backend's types, errors, the link to the runtime, the log
//! of tasks and the validator's calls.

pub(super) use aclguard_hal::{
    AclCode, CaptureMode, CopyKind, CoreMetric, DataType, Hal, HalError, HalResult, IoDims, Media,
    ModelMemory, ModelSizes, PixelFormat, RawContext, RawDataBuffer, RawDataset, RawEvent,
    RawGraph, RawModel, RawPicture, RawProfilingConfig, RawStamp, RawStream, RawTaskGroup, RunMode,
    Side, StreamFlags, Timeout,
};

pub(super) use crate::api::faults::{
    Fault, List, Listener, Part, Point, QueueId, Settler, StepId, Taint, TaskLog,
};
pub(super) use crate::api::ledger::{Address, Key, Ledger};
pub(super) use crate::api::link::{Caller, Owner, RuntimeId, Shared, handle_of};
pub(super) use crate::api::{
    DeviceBuffer, DeviceError, Error, Invalid, OnDevice, QueuedCopyTo, Result,
};
pub(super) use crate::finding::ObjectKind;
pub(super) use crate::validator::call::{
    Bytes, Call, Counted, EventCallForm, FOREVER, Family, Field, GraphCall, Handle, MediaCall,
    MediaObject, ModelCall, Pointer, ProfilerCall,
};
pub(super) use crate::validator::runtime::routine::Routine;
pub(super) use crate::validator::{Lent, Outcome, Route, Ticket};
pub(super) use crate::{Chip, Finding, Full, Rule, Site, TableKind};
