//! Capture, replay and update, and safe short forms of their calls.

mod capture;
mod external;
mod groups;
mod printing;
mod replay;

use aclguard_hal::*;

use crate::rig::*;

const EXTERNAL: EventKind = EventKind::WithFlag(EventFlags::EXTERNAL);

impl Rig {
    fn streams<const N: usize>(&self) -> [Option<RawStream>; N] {
        [(); N].map(|()| self.stream())
    }

    fn begin(&self, stream: Option<RawStream>, mode: CaptureMode) -> HalResult<()> {
        // SAFETY: the mock checks the handle, and each replay's addresses.
        unsafe { self.graphs().begin_capture(stream.unwrap(), mode) }
    }

    fn end(&self, stream: Option<RawStream>) -> HalResult<RawGraph> {
        // SAFETY: the mock checks the handle.
        unsafe { self.end_capture(stream.unwrap()) }
    }

    fn status(&self, stream: Option<RawStream>) -> CaptureStatus {
        // SAFETY: the mock checks the handle.
        unsafe { self.capture_status(stream.unwrap()) }.unwrap()
    }

    pub fn capture(&self, stream: Option<RawStream>, body: impl FnOnce()) -> RawGraph {
        self.begin(stream, CaptureMode::Global).unwrap();
        body();
        self.end(stream).unwrap()
    }

    pub fn replay(&self, graph: RawGraph, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the mock checks the handles, and the addresses of the tasks.
        unsafe { self.launch_graph(graph, stream.unwrap()) }
    }

    fn destroy(&self, graph: RawGraph) -> HalResult<()> {
        // SAFETY: the mock checks the handle, and waits for the replays.
        unsafe { self.destroy_graph(graph) }
    }

    /// Makes `later` wait for what `earlier` holds now.
    fn order(&self, earlier: Option<RawStream>, later: Option<RawStream>) {
        let event = self.event(EX);
        self.record(event, earlier).and(self.wait(later, event)).unwrap();
    }

    fn fill(&self, stream: Option<RawStream>, word: usize, byte: u8) -> HalResult<()> {
        // SAFETY: the mock checks the handle, and its own memory.
        unsafe { self.memset_async(std::ptr::without_provenance_mut(word), byte, 4, stream) }
    }

    fn add(&self, stream: Option<RawStream>, word: usize, amount: u32) {
        self.run(stream, move |kernel| {
            let sum = kernel.read::<u32>(word)?.wrapping_add(amount);
            kernel.write(word, sum)
        })
        .unwrap();
    }

    fn zeroed_word(&self) -> usize {
        let word = self.alloc(4);
        // SAFETY: these are the bytes just allocated.
        unsafe { self.memset(word.as_ptr(), 0, 4) }.unwrap();
        word.addr().get()
    }

    fn group(&self, stream: Option<RawStream>, body: impl FnOnce()) -> HalResult<RawTaskGroup> {
        // SAFETY: the mock checks the handle.
        unsafe {
            self.begin_group(stream.unwrap())?;
            body();
            self.end_group(stream.unwrap())
        }
    }

    fn update(
        &self,
        on: Option<RawStream>,
        group: RawTaskGroup,
        body: impl FnOnce(),
    ) -> HalResult<()> {
        // SAFETY: the mock checks the handles.
        unsafe {
            self.begin_update(on.unwrap(), group)?;
            body();
            self.end_update(on.unwrap())
        }
    }
}
