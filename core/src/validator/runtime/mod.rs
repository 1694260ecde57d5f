//! The base area: initialization, devices, contexts, streams, events, memory and callbacks.

#[cfg(feature = "alloc")]
mod batches;
pub(super) mod callbacks;
pub(super) mod contexts;
pub(super) mod copies;
pub(super) mod destroyed;
pub(super) mod devices;
pub(super) mod event_tasks;
pub(super) mod events;
mod fills;
#[cfg(feature = "_timeline")]
pub(super) mod inspect;
pub(super) mod lifecycle;
#[cfg(feature = "alloc")]
pub(super) mod mappings;
pub(super) mod memory;
pub(super) mod notifies;
pub(super) mod pageable;
mod pools;
mod records;
pub(super) mod routes;
pub(crate) mod routine;
pub(super) mod sites;
#[cfg(feature = "std")]
pub(super) mod stream_lock;
pub(super) mod streams;
pub(super) mod tasks;
mod teardown;
mod threads;
pub(super) mod unmodelled;
pub(super) mod waits;
pub(super) mod work;

pub(crate) mod problems {
    pub mod callbacks;
    pub mod capture_conflicts;
    pub mod devices;
    pub mod events;
    pub mod lifecycle;
    pub mod memory;
    pub mod streams;
    pub mod waits;
}

pub(super) use self::contexts::Current;
pub(super) use self::memory::Place;
pub(crate) use self::records::*;
pub(super) use self::streams::{Named, Placement};
pub(super) use self::waits::Then;
pub(super) use self::work::*;
