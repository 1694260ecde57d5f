//! The answers of the `aclnn` functions that work on the host and launch nothing.

use crate::Refusal;
use crate::element::Type;
use crate::refusal::require;

/// The elements that a weight needs for `aclnnTransMatmulWeight`, which pads its last dimensions.
///
/// This answers `aclnnCalculateMatmulWeightSizeV2`, and with `ACL_FLOAT16` also
/// `aclnnCalculateMatmulWeightSize`.
pub fn matmul_weight_size(dims: &[i64], data_type: i32) -> Result<u64, Refusal> {
    require!((2..=6).contains(&dims.len()), 0, "has {} values, and needs 2 to 6", dims.len());
    require!(dims.iter().all(|dim| *dim > 0), 0, "has a value below 1");
    let is_half = matches!(Type::of(data_type.into(), 1), Ok(Type::F16 | Type::Bf16));
    let blocks = [if is_half { 16 } else { 32 }, 16].into_iter().chain(std::iter::repeat(1));
    let mut padded =
        dims.iter().rev().zip(blocks).map(|(&dim, to)| (dim as u64).next_multiple_of(to));
    let size = padded.try_fold(1, u64::checked_mul);
    size.ok_or_else(|| Refusal::Invalid { argument: 0, why: "gives too large a size".to_owned() })
}

/// Packs scales and offsets for the quantized products, as `aclnnTransQuantParam` does.
///
/// A word has the bits of its scale at the bottom, its offset as 9 bits from bit 37, and bit 46
/// set if it has a scale. More than one word are padded with zeros to a multiple of 16.
pub fn quantization_words(scales: &[f32], offsets: &[f32]) -> Vec<u64> {
    let word = |index: usize| {
        let scale = scales.get(index).map_or(0, |scale| u64::from(scale.to_bits()) | 1 << 46);
        let offset = offsets.get(index).map_or(0, |it| it.round().clamp(-256.0, 255.0) as i64);
        scale | (offset as u64 & 0x1FF) << 37
    };
    let count = scales.len().max(offsets.len());
    (0..if count == 1 { 1 } else { count.next_multiple_of(16) }).map(word).collect()
}
