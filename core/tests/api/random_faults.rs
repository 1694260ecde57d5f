//! Random pipelines, each run once with no fault and then with one at each of its tasks.
//!
//! A pipeline has rounds, and each round starts by writing every buffer afresh. No read may succeed with
//! other bytes than in the faultless run, and reads may fail in one round only.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use aclguard_core::hal::{AclCode, CaptureMode, DataType, HalResult, ModelSource, RawStream};
use aclguard_core::{
    Device, DeviceBuffer, Error, Event, Gear, Graph, Hal, Kernels, Model, PinnedBuffer, Result,
    Runtime, Stream, TaskGroup, storage,
};
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Builder, Tensor};
use fastrand::Rng;

use crate::vendor::Vendor;
use crate::{assert_clean, npu};

const FAULT: AclCode = AclCode::RT_AICORE_EXCEPTION;
const ROUNDS: usize = 3;
const STEPS: usize = 14;
const STREAMS: usize = 3;
const BLOCK: usize = 64;
const BLOCKS: usize = 3;
const SIZE: usize = BLOCK * BLOCKS;
/// The device buffers are the first things that tasks share, and these are the others.
const BUFFERS: usize = 4;
const PINNED: usize = BUFFERS;
const MODEL: usize = BUFFERS + 1;
const GRAPH: usize = BUFFERS + 2;

/// A read's round, its place in the program, and what it gave unless it was refused as a race.
type Read = (usize, usize, Option<Result<Vec<u8>>>);

struct Pipeline<'s, H: Hal> {
    npu: MockNpu,
    device: Device<'s, H>,
    streams: Vec<Stream<'s, H>>,
    events: Vec<Event<'s, H>>,
    buffers: Vec<Arc<Mutex<DeviceBuffer<'s, u8, H>>>>,
    pinned: PinnedBuffer<'s, u8, H>,
    /// One for queued runs, and one for blocking ones.
    models: [Model<'s, H>; 2],
    graph: Graph<'s, H>,
    group: TaskGroup<'s, H>,
    /// For each shared thing, the streams that may be reading it and the one that may be writing it.
    users: [(Vec<usize>, Option<usize>); GRAPH + 1],
    random: Rng,
    place: (usize, usize),
    reads: mpsc::Sender<Read>,
}

/// Queues a read in a callback, where the runtime's storage allows closures.
type ReadLater<'s, H> =
    fn(&Stream<'s, H>, Arc<Mutex<DeviceBuffer<'s, u8, H>>>, Reader) -> Result<()>;

struct Reader(Range<usize>, (usize, usize), mpsc::Sender<Read>);

impl Reader {
    fn read(self, buffer: &DeviceBuffer<'_, u8, impl Hal>, is_in_callback: bool) {
        let Self(range, (round, step), reads) = self;
        let bytes = match buffer.slice(range).and_then(|it| it.to_vec()) {
            // The validator cannot always prove that another stream's later task is behind a callback.
            Err(Error::Misuse(_)) if is_in_callback => None,
            bytes => Some(bytes),
        };
        reads.send((round, step, bytes)).unwrap();
    }
}

fn in_callback<H: Hal + Send + Sync + 'static>(
    stream: &Stream<'static, H>,
    buffer: Arc<Mutex<DeviceBuffer<'static, u8, H>>>,
    reader: Reader,
) -> Result<()> {
    stream.callback(move || reader.read(&buffer.lock().unwrap(), true))
}

/// The injected fault is the only error that any call may return.
fn allow_fault(result: Result<()>) {
    assert!(
        matches!(&result, Ok(()))
            || matches!(&result, Err(Error::Device(it)) if it.code() == FAULT),
        "{result:?}"
    );
}

/// Sets each byte at `to` to the one at `from` plus `term`, and plus its own value if it `accumulates`.
fn kernel<H>(
    npu: &MockNpu,
    [from, to]: [*mut u8; 2],
    term: u8,
    accumulates: bool,
) -> impl FnOnce(&H, RawStream) -> HalResult<()> {
    let (from, to) = (from.addr(), to.addr());
    // SAFETY: each caller declares both blocks as operands.
    move |_, stream| unsafe {
        npu.launch(Some(stream), move |kernel| {
            let (input, old) =
                (kernel.read_vec::<u8>(from, BLOCK)?, kernel.read_vec::<u8>(to, BLOCK)?);
            let sum =
                |(x, y): (&u8, u8)| x.wrapping_add(term).wrapping_add(y * u8::from(accumulates));
            kernel.write_slice(to, &Vec::from_iter(input.iter().zip(old).map(sum)))
        })
    }
}

/// The kernel of the graph's group, from the second buffer to a block of the third.
fn grouped<'s, H: Hal>(
    npu: &MockNpu,
    kernels: &Kernels<'_, 's, H>,
    buffers: &[Arc<Mutex<DeviceBuffer<'s, u8, H>>>],
    block: usize,
) -> Result<()> {
    let (input, mut output) = (buffers[1].lock().unwrap(), buffers[2].lock().unwrap());
    let (from, mut to) =
        (input.slice(..BLOCK)?, output.slice_mut(block * BLOCK..(block + 1) * BLOCK)?);
    let work = kernel(npu, [from.as_ptr(), to.as_ptr()], 5, false);
    // SAFETY: the kernel keeps to its operands.
    unsafe { kernels.launch(&[from.reads(), to.overwrites()], work) }
}

impl<'s, H: Hal + Send + Sync> Pipeline<'s, H> {
    fn new(
        npu: &MockNpu,
        device: Device<'s, H>,
        seed: u64,
        reads: mpsc::Sender<Read>,
    ) -> Result<Self> {
        npu.register_model("next", |run| {
            run.set_output(
                0,
                &Vec::from_iter(run.input::<u8>(0)?.iter().map(|x| x.wrapping_add(1))),
            )
        });
        let tensor = |name| Tensor::new(name, DataType::UINT8, [BLOCK as i64]);
        let image = Builder::new("next").input(tensor("x")).output(tensor("y")).build();
        let load = || device.load_model(ModelSource::Memory(&image));
        let buffers = (0..BUFFERS).map(|_| Ok(Arc::new(Mutex::new(device.buffer(SIZE)?))));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let lock = |index: usize| buffers[index].lock().unwrap();
        let streams = [&mut device.stream()?, &mut device.stream()?];
        let (graph, group) = device.capture(CaptureMode::Relaxed, streams, |[one, other]| {
            one.copy(&lock(0).slice(BLOCK..)?, &mut lock(1).slice_mut(..2 * BLOCK)?)?;
            one.fill(&mut lock(0).slice_mut(..BLOCK)?, 9)?;
            other.wait_for(&one)?;
            let group = other.group(|kernels| grouped(npu, kernels, &buffers, 0))?;
            other.copy(&lock(2).slice(..BLOCK)?, &mut lock(0).slice_mut(2 * BLOCK..)?)?;
            Ok(group)
        })?;
        Ok(Self {
            npu: npu.clone(),
            streams: (0..STREAMS).map(|_| device.stream()).collect::<Result<_>>()?,
            events: (0..STREAMS).map(|_| device.event()).collect::<Result<_>>()?,
            pinned: device.pinned(SIZE)?,
            models: [load()?, load()?],
            users: Default::default(),
            random: Rng::with_seed(seed),
            place: (0, 0),
            buffers,
            graph,
            group,
            device,
            reads,
        })
    }

    fn lock(&self, buffer: usize) -> MutexGuard<'_, DeviceBuffer<'s, u8, H>> {
        self.buffers[buffer].lock().unwrap()
    }

    /// The streams that a new use of the things must come after.
    fn conflicts(&self, reads: &[usize], writes: &[usize]) -> Vec<usize> {
        let writers = reads.iter().chain(writes).filter_map(|&thing| self.users[thing].1);
        let mut streams =
            Vec::from_iter(writers.chain(writes.iter().flat_map(|&it| self.users[it].0.clone())));
        streams.sort_unstable();
        streams.dedup();
        streams
    }

    /// Picks a stream for a task, and has it wait for the tasks that it would race with.
    fn stream_for(&mut self, reads: &[usize], writes: &[usize]) -> Result<usize> {
        let stream = self.random.usize(..STREAMS);
        for other in self.conflicts(reads, writes).into_iter().filter(|&other| other != stream) {
            self.streams[other].record(&mut self.events[other])?;
            self.streams[stream].wait(&self.events[other])?;
        }
        reads.iter().for_each(|&thing| self.users[thing].0.push(stream));
        writes.iter().for_each(|&thing| self.users[thing] = (vec![], Some(stream)));
        Ok(stream)
    }

    /// Waits, in any of the ways that there are, until the host may use the things.
    fn wait_for(&mut self, reads: &[usize], writes: &[usize]) -> Result<()> {
        for index in self.conflicts(reads, writes) {
            let (stream, event) = (&self.streams[index], &mut self.events[index]);
            let way = self.random.u8(..9);
            if way < 4 {
                stream.record(event)?;
            }
            if way < 2 {
                // The stream is then busy when its event is reached, so it cannot be asked.
                stream.fill(&mut self.device.buffer::<u8>(1)?, 0)?;
            }
            match way {
                0 | 2 => allow_fault(event.synchronize()),
                1 | 3 => while !event.is_complete()? {},
                4 => while !stream.is_complete()? {},
                5 => allow_fault(stream.synchronize()),
                6 => allow_fault(self.device.synchronize()),
                7 => std::thread::scope(|scope| {
                    let (device, stream) = (&self.device, stream);
                    scope.spawn(|| allow_fault(device.synchronize()));
                    allow_fault(stream.synchronize());
                }),
                _ => self.streams[index] = self.device.stream()?,
            }
        }
        Ok(())
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.random.u8(..)).collect()
    }

    /// Writes every buffer afresh, from the host or by tasks, at once or in parts.
    fn refresh(&mut self) -> Result<()> {
        allow_fault(self.device.synchronize());
        let bytes = self.bytes(SIZE);
        self.pinned.copy_from_slice(&bytes)?;
        for buffer in 0..BUFFERS {
            let way = self.random.u8(..4);
            let stream = if way < 2 { self.stream_for(&[PINNED], &[buffer])? } else { 0 };
            let (stream, mut buffer) = (&self.streams[stream], self.lock(buffer));
            match way {
                0 => stream.copy(&self.pinned, &mut *buffer)?,
                1 => {
                    stream.fill(&mut buffer.slice_mut(BLOCK..)?, bytes[0])?;
                    stream.copy(
                        &self.pinned.slice(BLOCK..2 * BLOCK)?,
                        &mut buffer.slice_mut(..BLOCK)?,
                    )?;
                }
                2 => buffer.overwrite_with(|it| it.copy_from_slice(&bytes))?,
                _ => buffer.split_at_mut(7)?.iter_mut().try_for_each(|it| it.fill(bytes[1]))?,
            }
        }
        Ok(())
    }

    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<()> {
        self.wait_for(&[buffer], &[])?;
        if buffer == PINNED {
            let bytes = self.pinned.slice(range)?.as_slice().map(<[u8]>::to_vec);
            self.reads.send((self.place.0, self.place.1, Some(bytes))).unwrap();
        } else {
            Reader(range, self.place, self.reads.clone()).read(&self.lock(buffer), false);
        }
        Ok(())
    }

    fn step(&mut self, read_later: Option<ReadLater<'s, H>>) -> Result<()> {
        let a = self.random.usize(..BUFFERS);
        let b = (a + self.random.usize(1..BUFFERS)) % BUFFERS;
        let blocks = self.random.usize(1..=BLOCKS);
        let [from, to] = [(); 2].map(|()| self.random.usize(..=BLOCKS - blocks) * BLOCK);
        let (source, target) = (from..from + blocks * BLOCK, to..to + blocks * BLOCK);
        let (byte, kind) = (self.random.u8(..), self.random.u8(..16));
        match kind {
            0 | 1 => {
                let stream = self.stream_for(&[a], &[b])?;
                self.streams[stream]
                    .copy(&self.lock(a).slice(source)?, &mut self.lock(b).slice_mut(target)?)
            }
            2 => {
                let stream = self.stream_for(&[], &[b])?;
                self.streams[stream].fill(&mut self.lock(b).slice_mut(target)?, byte)
            }
            3 => {
                let stream = self.stream_for(&[a], &[PINNED])?;
                let input = self.buffers[a].lock().unwrap();
                self.streams[stream]
                    .copy(&input.slice(source)?, &mut self.pinned.slice_mut(target)?)
            }
            4 => {
                let stream = self.stream_for(&[PINNED], &[b])?;
                self.streams[stream]
                    .copy(&self.pinned.slice(source)?, &mut self.lock(b).slice_mut(target)?)
            }
            5 | 6 => {
                let stream = self.stream_for(&[a], &[b])?;
                let (input, mut output) = (self.lock(a), self.lock(b));
                let (input, mut output) =
                    (input.slice(from..from + BLOCK)?, output.slice_mut(to..to + BLOCK)?);
                let work = kernel(&self.npu, [input.as_ptr(), output.as_ptr()], byte, kind == 5);
                let output = if kind == 5 { output.writes() } else { output.overwrites() };
                // SAFETY: the kernel keeps to its operands.
                unsafe { self.streams[stream].launch(&[input.reads(), output], work) }
            }
            7 | 8 => {
                let stream = (kind == 7).then(|| self.stream_for(&[a], &[b, MODEL])).transpose()?;
                if stream.is_none() {
                    self.wait_for(&[a], &[b])?;
                }
                let (x, mut y) = (self.buffers[a].lock().unwrap(), self.buffers[b].lock().unwrap());
                let (x, mut y, [queued, blocking]) =
                    (x.slice(from..)?, y.slice_mut(to..)?, &mut self.models);
                match stream {
                    Some(it) => {
                        self.streams[it].run(queued, Gear::Fixed, [x.reads()], [y.writes()])?
                    }
                    None => allow_fault(blocking.run(Gear::Fixed, [x.reads()], [y.writes()])),
                }
                Ok(())
            }
            9 | 10 => {
                let stream = self.stream_for(&[], &[0, 1, 2, GRAPH])?;
                if kind == 10 {
                    let update = |kernels: &Kernels<'_, 's, H>| {
                        grouped(&self.npu, kernels, &self.buffers, to / BLOCK)
                    };
                    self.group.update(&mut self.streams[stream], update)?;
                }
                // A launch is refused while a callback is reading, even one that it would come after.
                let _locks = [0, 1, 2].map(|buffer| self.buffers[buffer].lock().unwrap());
                self.graph.launch(&self.streams[stream])
            }
            11 => {
                self.wait_for(&[a], &[b])?;
                let (input, mut output) = (self.lock(a), self.lock(b));
                allow_fault(output.slice_mut(target)?.copy_from(&input.slice(source)?));
                Ok(())
            }
            12 => {
                self.wait_for(&[], &[b])?;
                self.lock(b).slice_mut(to + 3..target.end - 5)?.fill(byte)
            }
            13 | 14 if let Some(read_later) = read_later => {
                let stream = self.stream_for(&[a], &[])?;
                let reader = Reader(source, self.place, self.reads.clone());
                read_later(&self.streams[stream], self.buffers[a].clone(), reader)
            }
            _ => self.read(a, source),
        }
    }

    fn play(mut self, read_later: Option<ReadLater<'s, H>>) -> Result<()> {
        for round in 0..ROUNDS {
            self.refresh()?;
            for step in 0..STEPS {
                self.place = (round, step);
                self.step(read_later)?;
            }
            for (index, block) in
                (0..=PINNED).flat_map(|it| (0..BLOCKS).map(move |block| (it, block)))
            {
                self.place.1 += 1;
                self.read(index, block * BLOCK..(block + 1) * BLOCK)?;
            }
        }
        Ok(())
    }
}

/// `play` runs the pipeline of a seed on an NPU.
fn check(seeds: Range<u64>, play: impl Fn(&MockNpu, u64, mpsc::Sender<Read>) -> Result<()>) {
    let (mut failed, mut spared) = (0, 0);
    for seed in seeds {
        let reads = |nth: Option<u64>| {
            let (npu, (sender, receiver)) = (npu(seed), mpsc::channel());
            if let Some(nth) = nth {
                npu.fail_task(nth, FAULT).unwrap();
            }
            play(&npu, seed, sender)
                .unwrap_or_else(|error| panic!("seed {seed}, task {nth:?}: {error}"));
            assert_clean(&npu);
            let mut reads = Vec::from_iter(receiver.try_iter());
            reads.sort_by_key(|&(round, step, _)| (round, step));
            (npu.stats().armed_faults == 0).then_some(reads)
        };
        let expected = reads(None).unwrap();
        let first_failure =
            |reads: &[Read]| reads.iter().find(|it| matches!(it.2, Some(Err(_)))).cloned();
        assert_eq!(first_failure(&expected), None, "seed {seed}");
        for nth in 1.. {
            let Some(found) = reads(Some(nth)) else { break };
            assert_eq!(found.len(), expected.len());
            let bad_round = first_failure(&found).map(|(round, ..)| round);
            for ((round, step, found), (.., expected)) in found.into_iter().zip(&expected) {
                let (Some(found), Some(expected)) = (found, expected) else { continue };
                let is_in_bad_round = Some(round) == bad_round;
                if is_in_bad_round && found.is_err() {
                    allow_fault(found.map(drop));
                    failed += 1;
                } else {
                    assert_eq!(&found, expected, "seed {seed}, task {nth}, step {round}.{step}");
                    spared += usize::from(is_in_bad_round);
                }
            }
        }
    }
    // Failing every read of the round would pass the checks above.
    assert!(failed > 300 && spared > failed, "{failed} failed, {spared} did not");
}

/// `ACLGUARD_FAULT_SEEDS` asks for more pipelines.
fn seeds(first: u64) -> Range<u64> {
    let count = std::env::var("ACLGUARD_FAULT_SEEDS").map_or(8, |count| count.parse().unwrap());
    first..first + count
}

#[test]
#[cfg_attr(miri, ignore = "a pipeline takes minutes")]
fn no_read_is_wrong_on_the_simulated_npu() {
    check(seeds(1), |npu, seed, reads| {
        let device = Runtime::new(npu.clone())?.device(0)?;
        Pipeline::new(npu, device, seed, reads)?.play(Some(in_callback))
    });
}

#[test]
#[cfg_attr(miri, ignore = "a pipeline takes minutes")]
fn no_read_is_wrong_where_only_waits_for_streams_return_the_fault() {
    check(seeds(1000), |npu, seed, reads| {
        let device = Runtime::new(Vendor::new(npu))?.device(0)?;
        Pipeline::new(npu, device, seed, reads)?.play(Some(in_callback))
    });
}

#[test]
#[cfg_attr(miri, ignore = "a pipeline takes minutes")]
fn no_read_is_wrong_on_storage_that_keeps_running_out() {
    check(seeds(2000), |npu, seed, reads| {
        let mut storage = storage! {
            models: 2, wrappers: 4, graphs: 1, groups: 1, captured: 12, tasks: 1, tainted: 8
        };
        let device = Runtime::with_storage(npu, &mut storage)?.device(0)?;
        Pipeline::new(npu, device, seed, reads)?.play(None)
    });
}
