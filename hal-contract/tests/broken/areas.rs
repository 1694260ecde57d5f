//! The areas that a backend may lack, with one flaw.

use std::ffi::CStr;

use aclguard_hal::*;

use crate::wrapper::{Broken, FIXED, forward};

// SAFETY: as for `Hal`.
unsafe impl Graphs for Broken {
    forward! {
        [unsafe] begin_capture(stream: RawStream, mode: CaptureMode) -> () = ();
        [unsafe] end_capture(stream: RawStream) -> RawGraph = RawGraph(FIXED);
        [unsafe] capture_status(stream: RawStream) -> CaptureStatus = CaptureStatus::None;
        [] exchange_capture_mode(mode: CaptureMode) -> CaptureMode = CaptureMode::Global;
        [unsafe] record_external(event: RawEvent, stream: RawStream) -> () = ();
        [unsafe] wait_external(stream: RawStream, event: RawEvent) -> () = ();
        [unsafe] launch_graph(graph: RawGraph, stream: RawStream) -> () = ();
        [unsafe] destroy_graph(graph: RawGraph) -> () = ();
        [unsafe] print_graph(graph: RawGraph) -> () = ();
        [unsafe] print_graph_json(graph: RawGraph, path: &CStr) -> () = ();
        [unsafe] begin_group(stream: RawStream) -> () = ();
        [unsafe] end_group(stream: RawStream) -> RawTaskGroup = RawTaskGroup(FIXED);
        [unsafe] begin_update(stream: RawStream, group: RawTaskGroup) -> () = ();
        [unsafe] end_update(stream: RawStream) -> () = ();
    }
}
