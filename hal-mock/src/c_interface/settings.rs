//! What a program sets and reads back, and that changes nothing in how the simulated NPU works.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use aclguard_hal::Devices;

use super::StreamSettings;
use crate::prelude::*;

/// One number that is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    /// An `aclSysParamOpt` of the process.
    Option(i32),
    /// One of a context.
    ContextOption(RawContext, i32),
    /// What floats do on overflow, on this device.
    OverflowMode(i32),
    /// How many milliseconds an operator may take.
    OperatorTimeout,
    /// How many seconds a stream may wait for an event.
    WaitTimeout,
    /// The most cores of a type that kernels may take on this device.
    CoreLimit(i32, usize),
    /// An `aclrtDeviceLimit`.
    Limit(i64),
    /// The address of the few bytes that this function gives out in this context.
    Scratch(RawContext, &'static str),
}

#[derive(Default)]
pub(crate) struct Options {
    numbers: BTreeMap<Setting, i64>,
    /// The stream whose limits each thread has asked to work within.
    pub(super) limiting_streams: PerThread<RawStream>,
}

/// The small number that stands for an object in logs and exceptions.
pub fn id_of(handle: NonZeroUsize) -> u32 {
    crate::device::number_of(handle)
}

#[doc(hidden)]
impl MockNpu {
    pub fn keep(&self, setting: Setting, value: i64) {
        self.shared.with(|state| state.options.numbers.insert(setting, value));
    }

    /// `None` if it was never set.
    pub fn kept(&self, setting: Setting) -> Option<i64> {
        self.shared.with(|state| state.options.numbers.get(&setting).copied())
    }

    /// Shows `body` the stream's settings, and whether it stops on failure.
    pub fn stream_settings<T>(
        &self,
        stream: Option<RawStream>,
        body: impl FnOnce(&mut StreamSettings, bool) -> T,
    ) -> Outcome<T> {
        self.shared.with(|state| {
            let stream = state.live_stream(stream).and_then(|stream| state.get_mut(stream))?;
            Ok(body(&mut stream.settings, stream.stops_on_failure))
        })
    }

    pub fn stream_id(&self, stream: Option<RawStream>) -> Outcome<u32> {
        self.shared.with(|state| state.live_stream(stream)).map(|stream| id_of(stream.0))
    }

    pub fn has_peer_access(&self, device: i32, peer: i32) -> Outcome<bool> {
        self.can_access_peer(device, peer)?;
        Ok(self.shared.with(|state| state.reaches(device, peer)))
    }
}
