//! The simulated NPU's matrix product, against numpy's on one thread.

use std::process::Command;
use std::time::Instant;

use aclguard_operators::{Argument, Memory, Tensor, prepare};
use anyhow::{Context, Result, ensure};

use crate::table::{Reach, Table, median};

const SIDE: i64 = 512;
const BYTES: u64 = (SIDE * SIDE * 4) as u64;
const ROUNDS: usize = 5;
const RUNS: usize = 21;

struct Flat(Vec<u8>);

impl Memory for Flat {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        bytes.copy_from_slice(&self.0[address as usize..][..bytes.len()]);
        true
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.0[address as usize..][..bytes.len()].copy_from_slice(bytes);
        true
    }
}

/// The median of its runs, in nanoseconds.
fn numpy_time() -> Result<f64> {
    let script = format!(
        "import numpy, statistics, timeit
a, b = numpy.random.rand(2, {SIDE}, {SIDE}).astype('float32')
print(statistics.median(timeit.repeat(lambda: a @ b, number=1, repeat={RUNS})) * 1e9)"
    );
    let mut python = Command::new("python3");
    let output = python.args(["-c", &script]).env("OPENBLAS_NUM_THREADS", "1").output();
    let output = output.context("cannot start python3")?;
    ensure!(output.status.success(), "numpy: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

pub fn measure(table: &mut Table) -> Result<()> {
    let matrix = |index| {
        let (dims, address) = (vec![SIDE; 2], index * BYTES);
        let (strides, storage_dims) = (Vec::new(), dims.clone());
        Argument::Tensor(Tensor {
            data_type: 0,
            dims,
            strides,
            offset: 0,
            format: 2,
            storage_dims,
            address,
        })
    };
    let kernel = prepare("aclnnMatmul", &[matrix(0), matrix(1), matrix(2), Argument::Integer(0)])?;
    let mut memory =
        Flat((0..3 * SIDE * SIDE).flat_map(|_| fastrand::f32().to_ne_bytes()).collect());
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            kernel.run(&mut memory, kernel.addresses())?;
            times.push(start.elapsed().as_nanos() as f64);
        }
        rounds.push([median(times), numpy_time()?]);
    }
    let name = "A 512-cube float product on the simulated NPU / numpy";
    table.ratios(name, Reach::AtMost(3.0), &rounds);
    Ok(())
}
