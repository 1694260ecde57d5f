//! Writes traces in the shapes that real programs have.

use std::fs::File;
use std::io::{BufWriter, Result, Write};
use std::path::Path;

use fastrand::Rng;

const GIB: u64 = 1 << 30;
const MIB: u64 = 1 << 20;
/// What one token takes in a cache.
const TOKEN: u64 = 256;
const KERNELS_PER_LAYER: u64 = 15;

/// A variable, an offset and a size.
type Bytes = (&'static str, u64, u64);

/// Every shape begins with streams `s0`, `s1` and so on, a `pool` of 60 GiB and 2 GiB of `weights`.
pub struct Trace {
    file: BufWriter<File>,
    pub calls: u64,
}

/// Writes a trace of this size. Each shape says what that counts.
pub type Shape = fn(&mut Trace, u64) -> Result<()>;

macro_rules! call {
    ($trace:expr, $($text:tt)*) => {{
        $trace.calls += 1;
        writeln!($trace.file, "{};  //= 0", format_args!($($text)*))?
    }};
}

impl Trace {
    /// Returns the number of calls.
    pub fn write(path: &Path, shape: Shape, size: u64) -> Result<u64> {
        let mut trace = Self { file: BufWriter::new(File::create(path)?), calls: 0 };
        shape(&mut trace, size)?;
        trace.file.flush().map(|()| trace.calls)
    }

    fn begin(&mut self, streams: u64) -> Result<()> {
        call!(self, "aclInit(NULL)");
        call!(self, "aclrtSetDevice(0)");
        for stream in 0..streams {
            call!(self, "aclrtCreateStream(&s{stream})");
        }
        call!(self, "aclrtMalloc(&pool, {}, 0)", 60 * GIB);
        call!(self, "aclrtMalloc(&weights, {}, 0)", 2 * GIB);
        Ok(())
    }

    fn kernel(&mut self, stream: u64, reads: &[Bytes], write: Bytes) -> Result<()> {
        let uses = reads.iter().map(|it| ("reads", it)).chain([("writes", &write)]);
        for (verb, (base, offset, size)) in uses {
            writeln!(self.file, "//@ {verb} {base} + {offset}, {size}")?;
        }
        call!(self, "aclnnLaunch(NULL, 0, executor, s{stream})");
        Ok(())
    }

    /// `steps` kernels on one stream, with no wait.
    fn ranges(&mut self, steps: u64, mut uses: impl FnMut(u64) -> [Bytes; 2]) -> Result<()> {
        self.begin(1)?;
        (0..steps).map(&mut uses).try_for_each(|[read, write]| self.kernel(0, &[read], write))
    }

    fn attention(&mut self, stream: u64, layer: u64, batch: u64) -> Result<()> {
        let cache = ("pool", GIB + 16 * MIB * layer, 8 * MIB);
        self.kernel(stream, &[cache, ("pool", 0, batch)], ("pool", 16 * MIB, batch))
    }

    /// Captures the graph `g{graph}` on `s1`, with a task group in each layer.
    fn capture(&mut self, graph: u64, layers: u64, has_events: bool) -> Result<()> {
        for layer in (0..layers).filter(|_| has_events) {
            call!(self, "aclrtCreateEventWithFlag(&e{layer}, ACL_EVENT_EXTERNAL)");
        }
        call!(self, "aclmdlRICaptureBegin(s1, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL)");
        let activation = |index: u64| ("pool", index % 7 * 16 * MIB, batch_bytes(graph));
        for layer in 0..layers {
            for kernel in 0..KERNELS_PER_LAYER {
                let weights = ("weights", (layer * KERNELS_PER_LAYER + kernel) << 16, 1 << 15);
                self.kernel(1, &[weights, activation(kernel)], activation(kernel + 1))?;
            }
            if has_events {
                call!(self, "aclrtStreamWaitEvent(s1, e{layer})");
                call!(self, "aclrtResetEvent(e{layer}, s1)");
            }
            call!(self, "aclmdlRICaptureTaskGrpBegin(s1)");
            self.attention(1, layer, batch_bytes(graph))?;
            call!(self, "aclmdlRICaptureTaskGrpEnd(s1, &t{graph}_{layer})");
        }
        call!(self, "aclmdlRICaptureEnd(s1, &g{graph})");
        Ok(())
    }
}

fn batch_bytes(graph: u64) -> u64 {
    (graph + 1) * 8192
}

/// Buffers that are allocated, filled, copied, waited for and freed. The size is in calls.
pub fn short_lives(trace: &mut Trace, calls: u64) -> Result<()> {
    trace.begin(8)?;
    for own in (0..calls / 5).map(|life| life % 8) {
        call!(trace, "aclrtMalloc(&m{own}, 4096, 0)");
        call!(trace, "aclrtMemsetAsync(m{own}, 4096, 0, 4096, s{own})");
        call!(trace, "aclrtMemcpyAsync(m{own} + 64, 64, m{own}, 64, 3, s{own})");
        call!(trace, "aclrtSynchronizeStream(s{own})");
        call!(trace, "aclrtFree(m{own})");
    }
    Ok(())
}

const RESULT: Bytes = ("weights", 0, 4096);

/// A cache that is read whole, and then gets one more token. The size of this and the next three is in calls.
pub fn growing(trace: &mut Trace, calls: u64) -> Result<()> {
    trace.ranges(calls, |step| {
        [("pool", 0, (step + 1) * TOKEN), ("pool", (step + 1) * TOKEN, TOKEN)]
    })
}

pub fn shrinking(trace: &mut Trace, calls: u64) -> Result<()> {
    trace.ranges(calls, |step| [("pool", 0, (calls - step) * TOKEN), RESULT])
}

pub fn sliding(trace: &mut Trace, calls: u64) -> Result<()> {
    trace.ranges(calls, |step| [("pool", step * TOKEN, 4096 * TOKEN), RESULT])
}

/// The blocks of a caching allocator.
pub fn overlapping(trace: &mut Trace, calls: u64) -> Result<()> {
    let mut random = Rng::with_seed(1);
    let mut block = || ("pool", random.u64(..1 << 20) * 512, random.u64(1..4096) * 512);
    trace.ranges(calls, |_| [block(), block()])
}

/// Copies of pageable memory, beside a stream that is never waited for. The size is in calls.
pub fn pageable_copies(trace: &mut Trace, calls: u64) -> Result<()> {
    trace.begin(2)?;
    call!(trace, "pageable = malloc({TOKEN})");
    for step in 0..calls / 2 {
        trace.kernel(0, &[], ("pool", step * TOKEN, TOKEN))?;
        call!(trace, "aclrtMemcpyAsync(weights, {TOKEN}, pageable, {TOKEN}, 1, s1)");
    }
    Ok(())
}

/// The size is in streams.
pub fn shared_weights(trace: &mut Trace, streams: u64) -> Result<()> {
    trace.begin(streams)?;
    (0..10_000)
        .map(|step| step % streams)
        .try_for_each(|own| trace.kernel(own, &[("weights", 0, GIB)], ("pool", own * MIB, MIB)))
}

/// One graph with an external event in each layer. The size is in layers.
pub fn layers_with_events(trace: &mut Trace, layers: u64) -> Result<()> {
    trace.begin(2)?;
    trace.capture(0, layers, true)
}

/// The same graph, replayed 20 times while another stream releases each layer.
pub fn replays_with_events(trace: &mut Trace, layers: u64) -> Result<()> {
    trace.begin(3)?;
    trace.capture(0, layers, true)?;
    for _ in 0..20 {
        call!(trace, "aclmdlRIExecuteAsync(g0, s0)");
        for layer in 0..layers {
            call!(trace, "aclmdlRICaptureTaskUpdateBegin(s2, t0_{layer})");
            trace.attention(2, layer, batch_bytes(0))?;
            call!(trace, "aclmdlRICaptureTaskUpdateEnd(s2)");
            call!(trace, "aclrtRecordEvent(e{layer}, s2)");
        }
        call!(trace, "aclrtSynchronizeStream(s0)");
    }
    Ok(())
}

/// A language model with a graph for each of 200 batch sizes. Each step updates every task group of
/// one, and replays it. The size is in calls.
pub fn serving(trace: &mut Trace, calls: u64) -> Result<()> {
    const GRAPHS: u64 = 200;
    const LAYERS: u64 = 32;
    trace.begin(2)?;
    (0..GRAPHS).try_for_each(|graph| trace.capture(graph, LAYERS, false))?;
    let mut random = Rng::with_seed(1);
    while trace.calls < calls {
        let graph = random.u64(..GRAPHS);
        for layer in 0..LAYERS {
            call!(trace, "aclmdlRICaptureTaskUpdateBegin(s0, t{graph}_{layer})");
            trace.attention(0, layer, batch_bytes(graph))?;
            call!(trace, "aclmdlRICaptureTaskUpdateEnd(s0)");
        }
        call!(trace, "aclmdlRIExecuteAsync(g{graph}, s0)");
        call!(trace, "aclrtSynchronizeStream(s0)");
    }
    Ok(())
}
