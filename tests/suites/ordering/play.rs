//! Plays a program on the simulated NPU, through the validator.

use std::cell::RefCell;
use std::ptr::NonNull;

use aclguard_core::internal::*;
use aclguard_core::{Finding, Rule, Site};
use aclguard_hal::*;
use aclguard_hal_mock::{KernelContext, MockNpu};

use crate::front::Front;
use crate::ordering::program::{BUFFERS, BYTES, Bytes, EVENTS, SIGNALS, STREAMS, Step};

const SET_UP: usize = usize::MAX;

#[derive(Debug, PartialEq)]
pub struct Run {
    /// The step that was judged, and the one that it races with.
    pub races: Vec<(usize, usize)>,
    /// All buffers at the end.
    pub bytes: Vec<u8>,
}

pub struct Player {
    front: Front<'static>,
    pub findings: RefCell<Vec<Finding>>,
}

impl Player {
    pub fn new(seed: u64, policy: Policy) -> Self {
        let chip = Some(Default::default());
        let settings = Settings { chip, devices: 2, run_mode: RunMode::Host, policy };
        let validator = Validator::new(settings, Lent::growing());
        let front = Front::new(MockNpu::builder().seed(seed).build(), validator);
        Self { front, findings: RefCell::default() }
    }

    pub fn call<T: Output>(
        &self,
        step: usize,
        call: Call<'_>,
        forward: impl FnOnce(&MockNpu) -> HalResult<T>,
    ) -> Option<T> {
        // The programs copy at any offset, which has nothing to do with their order.
        let mut sink = |finding: Finding| {
            if finding.rule() != aclguard_core::Rule::CopyUnaligned {
                self.findings.borrow_mut().push(finding);
            }
        };
        match self.front.call(&call, Site::Token(step), &mut sink, forward) {
            Err(Halt::Misuse(finding)) => {
                sink(finding);
                None
            }
            result => Some(result.unwrap()),
        }
    }

    pub fn make<T: Output>(
        &self,
        call: Call<'_>,
        forward: impl FnOnce(&MockNpu) -> HalResult<T>,
    ) -> T {
        self.call(SET_UP, call, forward).unwrap()
    }

    /// All buffers, which must be live and idle.
    pub fn bytes(&self, objects: &Objects) -> Vec<u8> {
        let mut bytes = vec![0; BUFFERS * BYTES];
        for (index, (buffer, chunk)) in
            objects.buffers.iter().zip(bytes.chunks_mut(BYTES)).enumerate()
        {
            let kind =
                if index == BUFFERS - 1 { CopyKind::HostToHost } else { CopyKind::DeviceToHost };
            // SAFETY: both hold `BYTES` bytes, and the mock refuses an address that is not live.
            unsafe { self.front.npu.memcpy(chunk.as_mut_ptr(), buffer.as_ptr(), BYTES, kind) }
                .unwrap();
        }
        bytes
    }
}

pub struct Objects {
    pub streams: Vec<RawStream>,
    pub events: Vec<RawEvent>,
    pub latches: Vec<RawEvent>,
    pub notifies: Vec<RawNotify>,
    pub buffers: Vec<NonNull<u8>>,
}

pub fn handle(raw: std::num::NonZeroUsize) -> Handle {
    Handle::Raw(raw.get() as u64)
}

pub fn set_up(player: &Player) -> Objects {
    player.make(Call::Init(ConfigFile::None), |npu| npu.init(None));
    player.make(Call::SetDevice(Some(0)), |npu| npu.set_device(0));
    let stream = |_| {
        player.make(Call::CreateStream { flags: Some(0) }, |npu| {
            npu.create_stream(0, StreamFlags::default())
        })
    };
    let event =
        |(creation, kind)| player.make(Call::CreateEvent(creation), |npu| npu.create_event(kind));
    let kinds = [
        (EventCreation::Plain, EventKind::Plain),
        (EventCreation::Ex(Some(1)), EventKind::Ex(EventFlags::SYNC)),
    ];
    let buffer = |index| {
        let family = if index == BUFFERS - 1 { Family::Pinned } else { Family::Device };
        let allocate = |npu: &MockNpu| {
            if family == Family::Pinned {
                npu.malloc_host(BYTES)
            } else {
                npu.malloc(BYTES, AllocPolicy::default())
            }
        };
        player.make(Call::Allocate { family, size: Some(BYTES as u64), padded: true }, allocate)
    };
    Objects {
        streams: (0..=STREAMS).map(stream).collect(),
        events: kinds.into_iter().cycle().take(EVENTS).map(event).collect(),
        latches: (0..SIGNALS)
            .map(|_| {
                event((EventCreation::WithFlag(Some(1)), EventKind::WithFlag(EventFlags::SYNC)))
            })
            .collect(),
        notifies: (0..SIGNALS)
            .map(|_| player.make(Call::CreateNotify { flags: Some(0) }, MockNpu::create_notify))
            .collect(),
        buffers: (0..BUFFERS).map(buffer).collect(),
    }
}

/// A result that depends on both operands, so that any change of order shows in the bytes.
fn mix(kernel: &mut KernelContext<'_>, from: usize, to: usize, count: usize) -> HalResult<()> {
    let pairs =
        kernel.read_vec::<u8>(from, count)?.into_iter().zip(kernel.read_vec::<u8>(to, count)?);
    kernel.write_slice(
        to,
        &pairs
            .map(|(input, old)| old.wrapping_mul(3).wrapping_add(input).wrapping_add(1))
            .collect::<Vec<_>>(),
    )
}

/// # Safety
///
/// The objects must be live. Races are harmless, since this thread alone runs the mock.
pub unsafe fn play_step(
    player: &Player,
    objects: &Objects,
    index: usize,
    step: Step,
) -> Option<()> {
    let address = |bytes: Bytes| objects.buffers[bytes.buffer].as_ptr().wrapping_add(bytes.start);
    let pointer = |bytes| Pointer::at(address(bytes).addr() as u64);
    let raw = |stream: usize| Some(objects.streams[stream]);
    let named = |stream: usize| handle(objects.streams[stream].0);
    let form = EventCallForm::Basic;
    // SAFETY: the caller's promise; every range lies within its buffer.
    unsafe {
        let record = |event: RawEvent, stream| {
            player.call(
                index,
                Call::RecordEvent { event: handle(event.0), stream: named(stream), form },
                |npu| npu.record_event(event, raw(stream)),
            )
        };
        let wait = |event: RawEvent, stream| {
            player.call(
                index,
                Call::WaitEvent { event: handle(event.0), stream: named(stream), form },
                |npu| npu.stream_wait_event(raw(stream), event),
            )
        };
        match step {
            Step::Fill { stream, to, value } => {
                let count = Some(to.count as u64);
                player.call(
                    index,
                    Call::Fill(FillCall {
                        dst: pointer(to),
                        dest_max: count,
                        count,
                        stream: stream.map(named),
                    }),
                    |npu| match stream {
                        Some(stream) => npu.memset_async(address(to), value, to.count, raw(stream)),
                        None => npu.memset(address(to), value, to.count),
                    },
                )
            }
            Step::Copy { stream, from, to } => {
                let kind = match (from.buffer == BUFFERS - 1, to.buffer == BUFFERS - 1) {
                    (true, _) => CopyKind::HostToDevice,
                    (_, true) => CopyKind::DeviceToHost,
                    _ => CopyKind::DeviceToDevice,
                };
                let shape =
                    Shape::Linear { dest_max: Some(to.count as u64), count: Some(to.count as u64) };
                let call = CopyCall {
                    dst: pointer(to),
                    src: pointer(from),
                    shape,
                    kind: Some(kind as i64),
                    stream: stream.map(named),
                };
                player.call(index, Call::Copy(call), |npu| match stream {
                    Some(stream) => {
                        npu.memcpy_async(address(to), address(from), to.count, kind, raw(stream))
                    }
                    None => npu.memcpy(address(to), address(from), to.count, kind),
                })
            }
            Step::Kernel { stream, from, to } => {
                let operands = [(from, false), (to, true)].map(|(bytes, write)| Operand {
                    pointer: pointer(bytes),
                    size: Some(bytes.count as u64),
                    write,
                });
                let (input, output) = (address(from).addr(), address(to).addr());
                let call = Call::Launch { stream: named(stream), operands: &operands, kind: None };
                player.call(index, call, |npu| {
                    npu.launch(raw(stream), move |kernel| mix(kernel, input, output, to.count))
                })
            }
            Step::Record { stream, event } => record(objects.events[event], stream),
            Step::Wait { stream, event } => wait(objects.events[event], stream),
            Step::Signal { stream, signal } if signal % 2 == 0 => {
                record(objects.latches[signal], stream)
            }
            Step::AwaitSignal { stream, signal } if signal % 2 == 0 => {
                wait(objects.latches[signal], stream)
            }
            Step::Signal { stream, signal } => {
                let notify = objects.notifies[signal];
                player.call(
                    index,
                    Call::RecordNotify { notify: handle(notify.0), stream: named(stream) },
                    |npu| npu.record_notify(notify, raw(stream)),
                )
            }
            Step::AwaitSignal { stream, signal } => {
                let notify = objects.notifies[signal];
                player.call(
                    index,
                    Call::WaitNotify {
                        notify: handle(notify.0),
                        stream: named(stream),
                        expires: false,
                    },
                    |npu| npu.wait_notify(notify, raw(stream)),
                )
            }
            Step::SyncStream(stream) => {
                player.call(index, Call::SynchronizeStream(named(stream), FOREVER), |npu| {
                    npu.synchronize_stream(raw(stream), Timeout::Never)
                })
            }
            Step::SyncEvent(event) => {
                let event = objects.events[event];
                player.call(index, Call::SynchronizeEvent(handle(event.0), FOREVER), |npu| {
                    npu.synchronize_event(event, Timeout::Never)
                })
            }
            Step::SyncDevice => player.call(index, Call::SynchronizeDevice(FOREVER), |npu| {
                npu.synchronize_device(Timeout::Never)
            }),
        }
    }
}

fn race(finding: &Finding) -> (usize, usize) {
    assert!(matches!(finding.rule(), Rule::RaceStreams | Rule::RaceHost), "{finding:#}");
    let sites = [finding.site()].into_iter().chain(finding.related());
    let steps: Vec<_> = sites
        .map(|site| if let Site::Token(step) = site { step } else { unreachable!() })
        .collect();
    // A race found on release stands on the record, and relates both tasks.
    (steps[steps.len() - 2], steps[steps.len() - 1])
}

pub fn play(program: &[Step], seed: u64, policy: Policy) -> Run {
    let player = Player::new(seed, policy);
    let objects = set_up(&player);
    for (index, &step) in program.iter().enumerate() {
        // SAFETY: nothing is destroyed before the mock is.
        unsafe { play_step(&player, &objects, index, step) };
    }
    Run { races: player.findings.take().iter().map(race).collect(), bytes: player.bytes(&objects) }
}
