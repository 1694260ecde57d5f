//! The task that fills memory with random numbers. They have the right distribution and follow from
//! the seed and the counter, but they are not the chip's.

use aclguard_hal::table::known;
use fastrand::Rng;

use super::bad_argument;
use super::built_in::{Element, word_of};
use crate::KernelContext;
use crate::prelude::*;

const DROPOUT: i32 = known("ACL_RT_RANDOM_NUM_FUNC_TYPE_DROPOUT_BITMASK") as i32;
const UNIFORM: i32 = known("ACL_RT_RANDOM_NUM_FUNC_TYPE_UNIFORM_DIS") as i32;
const NORMAL: i32 = known("ACL_RT_RANDOM_NUM_FUNC_TYPE_NORMAL_DIS") as i32;
const TRUNCATED: i32 = known("ACL_RT_RANDOM_NUM_FUNC_TYPE_TRUNCATED_NORMAL_DIS") as i32;

/// `aclrtRandomParaInfo`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct Parameter {
    is_address: u8,
    value: [u8; 8],
    size: u8,
    reserved: [u8; 6],
}

/// The start of an `aclrtRandomNumTaskInfo`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RandomTask {
    data_type: i32,
    distribution: i32,
    parameters: [Parameter; 2],
    parameter_address: usize,
    result: usize,
    counter: usize,
    seed: Parameter,
    count: Parameter,
}

impl Parameter {
    fn word(self, kernel: &mut KernelContext, bytes: usize) -> HalResult<u64> {
        match self.is_address {
            0 => Ok(word_of(&self.value[..bytes])),
            _ => Ok(word_of(&kernel.read_vec(word_of(&self.value) as usize, bytes)?)),
        }
    }
}

/// The Box-Muller transform. A truncated one stays within two deviations.
fn normal(random: &mut Rng, is_truncated: bool) -> f32 {
    loop {
        let radius = (-2.0 * (1.0 - random.f32()).ln()).sqrt();
        let value = radius * (std::f32::consts::TAU * random.f32()).cos();
        if !is_truncated || value.abs() <= 2.0 {
            return value;
        }
    }
}

impl RandomTask {
    fn run(&self, kernel: &mut KernelContext, element: Element) -> HalResult<()> {
        let (size, count) = (element.bytes(), self.count.word(kernel, 8)? as usize);
        let (counter, first) =
            (kernel.read::<u64>(self.counter)?, self.parameters[0].word(kernel, size)?);
        kernel.write(self.counter, counter.wrapping_add(count as u64))?;
        let random =
            &mut Rng::with_seed(Rng::with_seed(self.seed.word(kernel, 8)?).u64(..) ^ counter);
        if self.distribution == DROPOUT {
            let mut mask = kernel.read_vec::<u8>(self.result, count.div_ceil(8))?;
            mask.fill_with(|| {
                (0..8).fold(0, |bits, _| bits << 1 | u8::from(random.f32() >= element.float(first)))
            });
            return kernel.write_slice(self.result, &mask);
        }
        let second = self.parameters[1].word(kernel, size)?;
        let ([low, high], [left, right]) = (
            [first, second].map(|it| element.integer(it)),
            [first, second].map(|it| element.float(it)),
        );
        // Reading first makes a count that does not fit a fault, and no allocation.
        let mut bytes = kernel.read_vec::<u8>(self.result, count.saturating_mul(size))?;
        for number in bytes.chunks_mut(size) {
            let word = match (self.distribution, element) {
                (UNIFORM, Element::Integer { .. }) => random.i128(low..high.max(low + 1)) as u64,
                (UNIFORM, _) => element.word(left + (right - left) * random.f32()),
                (kind, _) => element.word(left + right * normal(random, kind == TRUNCATED)),
            };
            number.copy_from_slice(&word.to_le_bytes()[..size]);
        }
        kernel.write_slice(self.result, &bytes)
    }
}

#[doc(hidden)]
impl MockNpu {
    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    pub unsafe fn fill_at_random(&self, task: RandomTask, stream: Option<RawStream>) -> Outcome {
        let element = Element::of(DataType(task.data_type))?;
        let takes_type =
            task.distribution == UNIFORM || !matches!(element, Element::Integer { .. });
        if ![DROPOUT, UNIFORM, NORMAL, TRUNCATED].contains(&task.distribution) || !takes_type {
            return Err(bad_argument("there is no such distribution of this data type"));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { self.launch(stream, move |kernel| task.run(kernel, element)) }?)
    }
}
