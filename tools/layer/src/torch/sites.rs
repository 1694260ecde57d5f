//! What the Python line alone does not say of a call.

use std::collections::HashMap;

use aclguard_hal::table::{Action, Function};
use aclguard_layer_protocol::Spot;

use crate::entry::Invocation;
use crate::report::{Reporter, site_of};
use crate::scripts;

#[derive(Default)]
pub struct Sites {
    /// How many streams torch_npu has made on each device.
    streams: HashMap<u32, u32>,
    /// The origin of each executor's first phase.
    executors: HashMap<u64, u64>,
}

/// One line makes a whole pool of streams, which `torch.npu.Stream` then gives out in order.
fn stream_name(number: u32, device: u32) -> String {
    let name = match number {
        0 => "the default stream".to_owned(),
        1 => "torch_npu's secondary stream".to_owned(),
        _ => format!("side stream {}", number - 1),
    };
    if device == 0 { name } else { format!("{name} of device {device}") }
}

impl Sites {
    /// The origin under which a call is judged. `device` is the calling thread's.
    pub fn origin(&mut self, call: &Invocation, device: u32, reporter: &Reporter) -> u64 {
        let origin = call.return_address;
        if call.action() == Action::LaunchesOperator {
            // This holds also if several threads fill the queue at once.
            return self.executors.remove(&call.words[2]).unwrap_or(origin);
        }
        if call.function() != Some(Function::aclrtCreateStreamWithConfig) || !super::made(origin) {
            return origin;
        }
        let count = self.streams.entry(device).or_default();
        let creates = Some(stream_name(*count, device));
        *count += 1;
        let spot = reporter.spot(site_of(call.callee, origin));
        scripts::describe(Spot { creates, is_torchs: true, ..spot })
    }

    pub fn note_executor(&mut self, executor: u64, origin: u64) {
        match scripts::spot_of(origin) {
            Some(spot) if spot.is_torchs => self.executors.insert(executor, origin),
            _ => self.executors.remove(&executor),
        };
    }
}
