//! Plays a program with graphs through the validator.

use aclguard_core::Finding;
use aclguard_core::internal::*;
use aclguard_hal::*;

use super::program::{EVENTS, GraphStep, LATCHES};
use crate::ordering::play::{Objects, Player, handle, play_step, set_up};
use crate::ordering::program::{BUFFERS, Step};

struct GraphPlayer {
    player: Player,
    objects: Objects,
    graphs: Vec<RawGraph>,
    groups: Vec<RawTaskGroup>,
}

impl GraphPlayer {
    fn new(seed: u64) -> Self {
        let player = Player::new(seed, Policy::Imitate);
        let mut objects = set_up(&player);
        let create =
            |creation, kind| player.make(Call::CreateEvent(creation), |npu| npu.create_event(kind));
        let event = |_| create(EventCreation::Ex(Some(1)), EventKind::Ex(EventFlags::SYNC));
        let latch = |_| {
            create(EventCreation::WithFlag(Some(0x20)), EventKind::WithFlag(EventFlags::EXTERNAL))
        };
        objects.events = (0..EVENTS).map(event).collect();
        objects.latches = (0..LATCHES).map(latch).collect();
        Self { player, objects, graphs: Vec::new(), groups: Vec::new() }
    }

    /// Without `runs`, the mock sees no wait of the host and no free, and so runs nothing.
    fn step(&mut self, index: usize, step: GraphStep, runs: bool) -> Option<()> {
        let Self { player, objects, graphs, groups } = self;
        let Objects { streams, events, latches, buffers, .. } = &*objects;
        let named = |stream: usize| handle(streams[stream].0);
        let (basic, external) =
            (EventCallForm::Basic, EventCallForm::External { timeout: Some(0) });
        let record = |event: RawEvent, stream, form| Call::RecordEvent {
            event: handle(event.0),
            stream: named(stream),
            form,
        };
        let wait = |event: RawEvent, stream, form| Call::WaitEvent {
            event: handle(event.0),
            stream: named(stream),
            form,
        };
        let check_only = |call| player.call(index, call, |_| Ok(()));
        // SAFETY: the mock frees nothing before it is dropped, and this thread alone runs it.
        unsafe {
            match step {
                GraphStep::Plain(Step::SyncStream(stream)) if !runs => {
                    check_only(Call::SynchronizeStream(named(stream), FOREVER))
                }
                GraphStep::Plain(Step::SyncEvent(event)) if !runs => {
                    check_only(Call::SynchronizeEvent(handle(events[event].0), FOREVER))
                }
                GraphStep::Plain(Step::SyncDevice) if !runs => {
                    check_only(Call::SynchronizeDevice(FOREVER))
                }
                GraphStep::Plain(step) => play_step(player, objects, index, step),
                GraphStep::Free(buffer) => {
                    let family =
                        if buffer == BUFFERS - 1 { Family::Pinned } else { Family::Device };
                    let pointer = Pointer::at(buffers[buffer].addr().get() as u64);
                    check_only(Call::Free { family, pointer, synchronize: false })
                }
                GraphStep::BeginCapture(stream) => {
                    let call =
                        GraphCall::Begin { stream: named(stream), mode: Some(0), is_branch: false };
                    player.call(index, Call::Graph(call), |npu| {
                        npu.begin_capture(streams[stream], CaptureMode::Global)
                    })
                }
                GraphStep::EndCapture(stream) => {
                    let call =
                        GraphCall::End { stream: named(stream), has_output: true, force: false };
                    player
                        .call(index, Call::Graph(call), |npu| npu.end_capture(streams[stream]))
                        .map(|graph| graphs.push(graph))
                }
                GraphStep::BeginGroup(stream) => {
                    let call = GraphCall::BeginGroup(named(stream));
                    player.call(index, Call::Graph(call), |npu| npu.begin_group(streams[stream]))
                }
                GraphStep::EndGroup(stream) => {
                    let call = GraphCall::EndGroup { stream: named(stream), force: false };
                    player
                        .call(index, Call::Graph(call), |npu| npu.end_group(streams[stream]))
                        .map(|group| groups.push(group))
                }
                GraphStep::BeginUpdate { stream, group } => {
                    let call = GraphCall::BeginUpdate {
                        stream: named(stream),
                        group: handle(groups[group].0),
                    };
                    player.call(index, Call::Graph(call), |npu| {
                        npu.begin_update(streams[stream], groups[group])
                    })
                }
                GraphStep::EndUpdate(stream) => {
                    let call = GraphCall::EndUpdate { stream: named(stream), force: false };
                    player.call(index, Call::Graph(call), |npu| npu.end_update(streams[stream]))
                }
                GraphStep::Launch { stream, graph } => {
                    let call =
                        GraphCall::Launch { graph: handle(graphs[graph].0), stream: named(stream) };
                    player.call(index, Call::Graph(call), |npu| {
                        npu.launch_graph(graphs[graph], streams[stream])
                    })
                }
                GraphStep::RecordExternal { stream, event } => {
                    player.call(index, record(events[event], stream, external), |npu| {
                        npu.record_external(events[event], streams[stream])
                    })
                }
                GraphStep::WaitExternal { stream, event } => {
                    player.call(index, wait(events[event], stream, external), |npu| {
                        npu.wait_external(streams[stream], events[event])
                    })
                }
                GraphStep::RecordLatch { stream, latch } => {
                    player.call(index, record(latches[latch], stream, basic), |npu| {
                        npu.record_event(latches[latch], Some(streams[stream]))
                    })
                }
                GraphStep::WaitLatch { stream, latch } => {
                    player.call(index, wait(latches[latch], stream, basic), |npu| {
                        npu.stream_wait_event(Some(streams[stream]), latches[latch])
                    })
                }
                GraphStep::ResetLatch { stream, latch } => {
                    let call =
                        Call::ResetEvent { event: handle(latches[latch].0), stream: named(stream) };
                    player.call(index, call, |npu| {
                        npu.reset_event(latches[latch], Some(streams[stream]))
                    })
                }
            }
        }
    }

    fn play(mut self, program: &[GraphStep], runs: bool) -> Self {
        for (index, &step) in program.iter().enumerate() {
            let is_accepted = self.step(index, step, runs).is_some();
            assert!(is_accepted, "{step:?} is refused: {:#?}", self.player.findings);
        }
        self
    }
}

pub fn findings(program: &[GraphStep]) -> Vec<Finding> {
    GraphPlayer::new(0).play(program, false).player.findings.take()
}

/// All buffers after a run on the mock.
pub fn bytes(program: &[GraphStep], seed: u64) -> Vec<u8> {
    let GraphPlayer { player, objects, .. } = GraphPlayer::new(seed).play(program, true);
    player.bytes(&objects)
}
