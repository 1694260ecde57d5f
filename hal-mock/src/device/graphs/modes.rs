//! Whose blocking copies and fills an open capture bars.

use crate::prelude::*;

impl State {
    pub fn exchange_capture_mode(&mut self, mode: CaptureMode) -> Outcome<CaptureMode> {
        self.current_context()?;
        Ok(self.graphs.thread_modes.replace(Some(mode)).unwrap_or(CaptureMode::Global))
    }

    /// Checks that the thread has a context, and may make a blocking copy or fill in it.
    pub(in crate::device) fn check_may_block(&self) -> Outcome {
        let (context, thread) = (self.current_context()?.0, ThreadKey::current());
        let (mut any_here, mut global_here) = (false, false);
        // A thread's own captures count in whichever context it began them.
        let (mut own_global, mut own_local) = (false, false);
        let graphs = &self.graphs;
        for graph in graphs.open_captures.iter().filter_map(|handle| graphs.by_handle.get(handle)) {
            let Some(capture) = &graph.capture else { continue };
            let (here, own) = (graph.context == context, capture.thread == thread);
            any_here |= here;
            global_here |= here && capture.mode == CaptureMode::Global;
            own_global |= own && capture.mode == CaptureMode::Global;
            own_local |= own && capture.mode == CaptureMode::ThreadLocal;
        }
        let barred = match self.graphs.thread_modes.get() {
            None | Some(CaptureMode::Global) => global_here || (own_local && !own_global),
            Some(CaptureMode::ThreadLocal) => own_global || own_local,
            Some(_) => false,
        };
        let reason = "the mode of an open capture bars this thread's blocking copies and fills";
        require(!any_here || !barred, AclCode::RT_CAPTURE_MODE_NOT_SUPPORT, reason)
    }
}
