//! What the Python line alone does not say of a call by torch_npu.

mod advice;

use std::collections::HashMap;
use std::ops::Range;

use aclguard_core::{Finding, Rule, Site};
use aclguard_hal::table::{Action, Function};
use aclguard_layer_protocol::Spot;
use rustc_hash::FxHashMap;

pub use self::advice::advice;
use crate::Invocation;
use crate::report::{Reporter, origin_of, site_of};

#[derive(Default)]
pub struct Torch {
    pub library: Range<u64>,
    pub is_exiting: bool,
    /// How many streams torch_npu has made on each device.
    streams: HashMap<u32, u32>,
    /// The origin of each executor's first phase.
    executors: FxHashMap<u64, u64>,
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

impl Torch {
    /// The origin under which a call is judged. `device` is the calling thread's.
    pub fn origin(&mut self, call: &Invocation, device: u32, reporter: &mut Reporter) -> u64 {
        let origin = call.return_address;
        if call.action() == Action::LaunchesOperator {
            // This holds also if several threads fill the queue at once.
            return self.executors.remove(&call.words[2]).unwrap_or(origin);
        }
        let is_own =
            || reporter.line(origin).map_or(self.library.contains(&origin), |it| it.is_torchs);
        if call.function() != Some(Function::aclrtCreateStreamWithConfig) || !is_own() {
            return origin;
        }
        let count = self.streams.entry(device).or_default();
        let creates = Some(stream_name(*count, device));
        *count += 1;
        let spot = reporter.spot(site_of(call.callee, origin));
        reporter.describe(Spot { creates, is_torchs: true, ..spot })
    }

    pub fn note_executor(&mut self, executor: u64, origin: u64, reporter: &Reporter) {
        match reporter.line(origin) {
            Some(spot) if spot.is_torchs => self.executors.insert(executor, origin),
            _ => self.executors.remove(&executor),
        };
    }

    /// Whether the finding is about what torch_npu leaves behind, does as Python exits, or does
    /// with the seed of a graph, which it writes on several streams with no wait.
    pub fn is_to_blame(&self, finding: &Finding, reporter: &Reporter) -> bool {
        let is_own = |site: Site| match reporter.line(origin_of(site)) {
            Some(spot) => spot.is_torchs && finding.is_leak(),
            None => self.library.contains(&origin_of(site)),
        };
        // The shutdown only brings these to light.
        let is_users = matches!(finding.rule(), Rule::CaptureNeverEnded | Rule::WaitDeadlock);
        let writes_seed = |site: Site| {
            reporter.line(origin_of(site)).is_some_and(|spot| spot.seeds_graph)
                && (reporter.callee_of(site))
                    .is_some_and(|it| it.kind.function() == Some(Function::aclnnLaunch))
        };
        let mut sites = finding.related().chain([finding.site()]);
        self.is_exiting && !is_users && is_own(finding.site())
            || finding.rule() == Rule::RaceStreams && sites.any(writes_seed)
    }
}
