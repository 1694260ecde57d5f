//! The help for a finding, for a reader who writes PyTorch and makes no AscendCL call.

use aclguard_core::Rule;

pub fn advice(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::RaceStreams => {
            "make the later stream wait for the earlier with `wait_stream`; if the earlier line's \
             tensor was freed and its memory given out again, call `record_stream` on it first"
        }
        Rule::RaceHost | Rule::UploadSourceChanged => {
            "a `non_blocking` copy uses the pinned tensor until it is over; first call \
             `synchronize` on its stream, or on an event that is recorded after it"
        }
        Rule::CaptureSyncStream
        | Rule::CaptureSyncDevice
        | Rule::CaptureSyncEvent
        | Rule::CaptureUnsafeCall => {
            "`.item()`, `.cpu()`, `print` and `synchronize` wait for work that a capture only \
             records; keep the tensor, and read it after `replay`"
        }
        _ => return None,
    })
}
