//! The shapes of tensors in the vendor's private formats, which store them in padded blocks.

use crate::element::Type;
use crate::refusal::{Checked, computed_if, require};
use crate::{Generation, Refusal, Tensor};

const NCHW: i32 = 0;
const NHWC: i32 = 1;
const ND: i32 = 2;
const NC1HWC0: i32 = 3;
const FRACTAL_Z: i32 = 4;
const HWCN: i32 = 16;
const NDHWC: i32 = 27;
const FRACTAL_NZ: i32 = 29;
const NCDHW: i32 = 30;
const DHWCN: i32 = 31;
const NDC1HWC0: i32 = 32;
const FRACTAL_Z_3D: i32 = 33;
const NCL: i32 = 47;
const FRACTAL_NZ_C0_16: i32 = 50;
const FRACTAL_NZ_C0_32: i32 = 51;

/// A block has this many rows, each of [`ROW_BYTES`].
const ROWS: i64 = 16;
const ROW_BYTES: i64 = 32;

/// A plain format, the order of its axes, and the private formats that it converts to and from.
const CONVERSIONS: [(i32, &str, &[i32]); 6] = [
    (NCHW, "NCHW", &[NC1HWC0, FRACTAL_Z]),
    (NHWC, "NHWC", &[NC1HWC0]),
    (HWCN, "HWCN", &[FRACTAL_Z]),
    (NCDHW, "NCDHW", &[NDC1HWC0, FRACTAL_Z_3D]),
    (NDHWC, "NDHWC", &[NDC1HWC0]),
    (DHWCN, "DHWCN", &[FRACTAL_Z_3D]),
];

/// The blocks that a dimension takes, which is not negative.
fn blocks(dim: i64, block: i64) -> i64 {
    dim / block + i64::from(dim % block != 0)
}

fn product(factors: &[i64]) -> Checked<i64> {
    let product = factors.iter().try_fold(1, |all: i64, factor| all.checked_mul(*factor));
    product
        .ok_or_else(|| Refusal::Invalid { argument: 0, why: "gives too large a size".to_owned() })
}

fn axes_between(plain: i32, private: i32) -> Option<&'static str> {
    CONVERSIONS.iter().find(|row| row.0 == plain && row.2.contains(&private)).map(|row| row.1)
}

/// The storage shape and the format that `aclnnNpuFormatCastCalculateSizeAndFormat` gives, or
/// `None` where the vendor has no such cast. `partner` is the type of a product's other operand.
pub fn cast_layout(
    generation: Generation,
    tensor: &Tensor,
    format: i32,
    partner: Option<i32>,
) -> Checked<Option<(Vec<i64>, i32)>> {
    use Type::{Bf16, F16, F32, I8, I32, U8, U32};
    let own = Type::of(tensor.data_type.into(), 0)?;
    require!(matches!(own, I8 | U8 | F32 | F16 | Bf16 | I32 | U32), 0, "has type {own}");
    let partner = partner.map_or(Ok(own), |it| Type::of(it.into(), 2))?;
    let dims = &tensor.dims[..];
    require!(dims.iter().all(|dim| *dim >= 0), 0, "has a negative dimension");
    let is_950 = generation == Generation::Ascend950;
    if dims.contains(&0) && !is_950 {
        return Ok(None);
    }
    let width = ROW_BYTES / partner.size() as i64;
    let is_matrix = matches!(tensor.format, ND | NCL)
        || partner == own && matches!(tensor.format, NCHW | NCDHW);
    if format == FRACTAL_NZ && is_matrix {
        require!(dims.len() >= 2, 0, "has fewer than 2 dimensions");
        let format = if is_950 { matrix_format_on_950(dims, own, partner)? } else { FRACTAL_NZ };
        let (batch, matrix) = dims.split_at(dims.len() - 2);
        let blocked = [blocks(matrix[1], width), blocks(matrix[0], ROWS), ROWS, width];
        return Ok(Some(([batch, &blocked].concat(), format)));
    }
    let is_quantized = is_950 && matches!(tensor.format, FRACTAL_NZ_C0_16 | FRACTAL_NZ_C0_32);
    if format == ND && (tensor.format == FRACTAL_NZ || is_quantized) {
        return Ok(Some((dims.to_vec(), ND)));
    }
    if let Some(axes) = axes_between(format, tensor.format) {
        return Ok((dims.len() == axes.len()).then(|| (dims.to_vec(), format)));
    }
    let Some(axes) = axes_between(tensor.format, format) else { return Ok(None) };
    require!(dims.len() == axes.len(), 0, "has {} dimensions, and the format {axes}", dims.len());
    let [n, c, d, h, w] = b"NCDHW".map(|axis| axes.find(char::from(axis)).map_or(1, |at| dims[at]));
    let c = blocks(c, width);
    let shape = match format {
        NC1HWC0 => vec![n, c, h, w, width],
        NDC1HWC0 => vec![n, d, c, h, w, width],
        _ => vec![product(&[d, c, h, w])?, blocks(n, ROWS), ROWS, width],
    };
    Ok(Some((shape, format)))
}

/// An Ascend 950 has formats of its own for a weight whose type is not that of its partner.
fn matrix_format_on_950(dims: &[i64], own: Type, partner: Type) -> Checked<i32> {
    require!(own != Type::U32, 0, "has type {own}");
    require!(!dims.contains(&0), 0, "is empty");
    let most = if own == partner { 6 } else { 3 };
    require!(dims.len() <= most, 0, "has more than {most} dimensions");
    if own == partner {
        require!(own != Type::I32, 2, "must differ from the tensor's type {own}");
        require!(!own.is_float() || dims[dims.len() - 2] != 1, 0, "has only one row");
        return Ok(FRACTAL_NZ);
    }
    computed_if!(partner.size() == 2 || partner == Type::I8, "a weight for a product in {partner}");
    require!(own != Type::F32 || partner.is_float(), 2, "is {partner}, beside a weight of floats");
    Ok(if partner == Type::I8 { FRACTAL_NZ_C0_32 } else { FRACTAL_NZ_C0_16 })
}

/// The halves that a weight needs in `ACL_FORMAT_FRACTAL_Z`, as `aclnnCalculateConvolutionWeightSize` gives them.
pub fn convolution_weight_size(dims: &[i64], groups: i64) -> Checked<u64> {
    require!(dims.len() == 4, 0, "has {} values, and needs 4", dims.len());
    require!(dims.iter().all(|dim| *dim >= 0), 0, "has a negative value");
    require!(groups > 0, 2, "is below 1");
    if dims.contains(&0) {
        return Ok(0);
    }
    require!(dims[0] % groups == 0, 2, "does not divide the {} output channels", dims[0]);
    let (outputs, inputs) = (dims[0] / groups, dims[1]);
    // Small groups are merged until their channels fill whole blocks.
    let filling = |channels: i64| ROWS >> channels.trailing_zeros().min(ROWS.ilog2());
    let merged = filling(outputs).max(filling(inputs)).min(groups);
    let [outputs, inputs] =
        [outputs * merged, product(&[inputs, merged])?].map(|it| blocks(it, ROWS));
    Ok(product(&[blocks(groups, merged), outputs, inputs, dims[2], dims[3], ROWS * ROWS])? as u64)
}

/// A weight in which at most two of every four values are not zero, without the zeros.
#[derive(Debug, PartialEq, Eq)]
pub struct SparseWeight {
    /// Two values of every four.
    pub values: Vec<i8>,
    /// The shape of `values`.
    pub dims: [i64; 4],
    /// Four bits for each pair of values, which say where they stood.
    pub positions: Vec<u8>,
}

/// Packs a matrix with rows of `length` values, as `aclnnTransSparse4to2Para` does.
pub fn sparse_weight(weight: &[i8], length: usize) -> Checked<SparseWeight> {
    const PACKED: usize = ROW_BYTES as usize;
    let rows = weight.len().checked_div(length).unwrap_or(0).next_multiple_of(ROWS as usize);
    let columns = length.div_ceil(2 * PACKED);
    let size = columns * rows * PACKED;
    let (mut values, mut positions) = (vec![0; size], vec![0; size / 4]);
    for (row, whole) in weight.chunks(length.max(1)).enumerate() {
        for (index, four) in whole.chunks(4).enumerate() {
            let mut kept = (0..).zip(four.iter().copied()).filter(|(_, value)| *value != 0);
            let (pair, bits) = match (kept.next(), kept.next()) {
                (None, _) => continue,
                (Some((3, value)), None) => ([0, value], 2 << 2),
                (Some((at, value)), None) => ([value, 0], at),
                (Some((at, one)), Some((then, other))) => ([one, other], (then - 1) << 2 | at),
            };
            require!(
                kept.next().is_none(),
                0,
                "has more than two values in a group of four in row {row}"
            );
            let at = (2 * index / PACKED * rows + row) * PACKED + 2 * index % PACKED;
            values[at..at + 2].copy_from_slice(&pair);
            positions[at / 4] |= bits << (4 * (index % 2));
        }
    }
    Ok(SparseWeight {
        values,
        dims: [columns as i64, rows as i64 / ROWS, ROWS, ROW_BYTES],
        positions,
    })
}
