//! Outputs that mean nothing, but change with every byte of the inputs.

use aclguard_hal::DataType;
use aclguard_model_file::tensor_size;

use super::{Content, ModelRun};

/// The bits of 1.0. All smaller bits are numbers from 0 to 1.
const FLOAT16_ONE: u64 = 0x3C00;
const BFLOAT16_ONE: u64 = 0x3F80;

/// Small enough to pass for a count or a class.
const INTEGER_END: u64 = 10;

/// The gear selector is left out: its padding is no part of the input, and the shapes show the gear.
pub(super) fn compute(run: &mut ModelRun, selector: Option<usize>) {
    let inputs = run.inputs.iter().enumerate().filter(|(index, _)| Some(*index) != selector);
    let bytes = inputs.flat_map(|(_, input)| &input.bytes);
    let mut seed = bytes.fold(0, |hash, byte| scatter(hash ^ u64::from(*byte)));
    for output in &mut run.outputs {
        seed = scatter(seed);
        output.content = Content::StandIn { seed };
    }
}

/// Valid elements, so that a program's own processing meets no NaN.
pub(super) fn elements(seed: u64, data_type: DataType, size: usize) -> Vec<u8> {
    let width = tensor_size(data_type, &[1]).map_or(1, |width| width.clamp(1, 8) as usize);
    let mut bytes = vec![0; size];
    for (element, index) in bytes.chunks_mut(width).zip(0..) {
        let random = scatter(seed.wrapping_add(index));
        let fraction = (random >> 40) as f32 / (1 << 24) as f32;
        let bits = match data_type {
            DataType::FLOAT => fraction.to_bits().into(),
            DataType::DOUBLE => f64::from(fraction).to_bits(),
            DataType::FLOAT16 => random % FLOAT16_ONE,
            DataType::BF16 => random % BFLOAT16_ONE,
            DataType::BOOL => random % 2,
            _ => random % INTEGER_END,
        };
        element.copy_from_slice(&bits.to_le_bytes()[..element.len()]);
    }
    bytes
}

/// One step of SplitMix64. It is written out so that no dependency's release changes the outputs.
fn scatter(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ (value >> 31)
}
