//! Keeps the backend's wait for a device apart from what would make it hang.
//!
//! That wait holds a lock of its context throughout, which unloading a model and destroying a stream
//! also take. So a report thread must release nothing meanwhile, as the wait may need it to serve a
//! callback. The wait also covers the streams of video channels, and a decoder keeps a frame's stream
//! waiting until later frames come. So it is left out while a channel is open.

use std::vec::Vec;

use crate::api::prelude::*;
use crate::platform;

#[derive(Default)]
pub(super) struct Gate {
    device_waits: usize,
    /// How many report threads are releasing objects.
    releases: usize,
    /// The context of each open video channel.
    channels: Vec<Option<RawContext>>,
}

impl Gate {
    pub fn is_device_waiting(&self) -> bool {
        self.device_waits > 0
    }
}

/// Leave to make the backend's wait for a device.
pub(super) struct DeviceWait<'a, 's>(&'a Shared<'s>);

impl<'a, 's> DeviceWait<'a, 's> {
    /// `None` while the context has a video channel.
    pub fn begin(shared: &'a Shared<'s>, context: Option<RawContext>) -> Option<Self> {
        shared.with(|state| {
            (!state.gate.channels.contains(&context)).then(|| state.gate.device_waits += 1)
        })?;
        while shared.with(|state| state.gate.releases > 0) {
            platform::let_others_run();
        }
        Some(Self(shared))
    }
}

impl Drop for DeviceWait<'_, '_> {
    fn drop(&mut self) {
        self.0.with(|state| state.gate.device_waits -= 1);
    }
}

/// Leave for a report thread to release objects.
pub(super) struct Releasing<'a, 's>(&'a Shared<'s>);

impl<'a, 's> Releasing<'a, 's> {
    /// `None` during a wait for a device. The thread that waits does the releases afterwards.
    pub fn begin(shared: &'a Shared<'s>) -> Option<Self> {
        shared.with(|state| (state.gate.device_waits == 0).then(|| state.gate.releases += 1))?;
        Some(Self(shared))
    }
}

impl Drop for Releasing<'_, '_> {
    fn drop(&mut self) {
        self.0.with(|state| state.gate.releases -= 1);
    }
}

/// Call it before a video channel is opened.
pub(super) fn add_channel(shared: &Shared<'_>, context: Option<RawContext>) {
    shared.with(|state| state.gate.channels.push(context));
    while shared.with(|state| state.gate.is_device_waiting()) {
        platform::let_others_run();
    }
}

/// Call it once the channel is gone, or could not be opened.
pub(super) fn remove_channel(shared: &Shared<'_>, context: Option<RawContext>) {
    shared.with(|state| {
        let channels = &mut state.gate.channels;
        if let Some(index) = channels.iter().position(|it| *it == context) {
            channels.swap_remove(index);
        }
        // Fixed storage is never dropped.
        channels.shrink_to_fit();
    });
}
