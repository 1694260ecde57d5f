//! Which shapes fit an operator, and why others do not.

use core::fmt;

use super::layout::MAX_RANK;
use crate::api::prelude::*;

/// Why a view cannot be made, or does not fit an operator. Dimensions count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum ShapeError {
    /// The shape has `rank` dimensions, which is more than 8.
    TooManyDimensions { rank: usize },
    /// The shape has `rank` dimensions, and another number of `strides`.
    StrideCount { rank: usize, strides: usize },
    /// The shape has `needed` elements, and is to cover `len`.
    ElementCount { needed: usize, len: usize },
    /// The view needs a buffer of `needed` elements, and that has `len`.
    OutOfBounds { needed: usize, len: usize },
    /// The strides of a view to write may lead two indices to one element.
    Overlap,
    /// Only a row-major view with no gaps can be reshaped.
    NotContiguous,
    /// A view of `rank` dimensions has no dimension `dim`.
    NoDimension { dim: usize, rank: usize },
    /// Two operands have the sizes `left` and `right` in the result's dimension `dim`, and neither is 1.
    Broadcast { dim: usize, left: usize, right: usize },
    /// The left side of a product has `columns`, and the right another number of `rows`.
    InnerSize { columns: usize, rows: usize },
    /// The `operand` has `given` dimensions, and needs at least `least`.
    TooFewDimensions { operand: &'static str, given: usize, least: usize },
    /// The `operand` has `given` dimensions, and needs `needed`.
    Rank { operand: &'static str, given: usize, needed: usize },
    /// The `operand` has the size `given` in its dimension `dim`, and needs `needed`.
    Size { operand: &'static str, dim: usize, given: usize, needed: usize },
}

pub(super) type Shape = heapless::Vec<usize, MAX_RANK>;

pub(super) fn require_equal(
    operand: &'static str,
    given: &[usize],
    needed: &[usize],
) -> Result<()> {
    if given.len() != needed.len() {
        return Err(ShapeError::Rank { operand, given: given.len(), needed: needed.len() }.into());
    }
    match given.iter().zip(needed).enumerate().find(|(_, (given, needed))| given != needed) {
        Some((dim, (&given, &needed))) => {
            Err(ShapeError::Size { operand, dim, given, needed }.into())
        }
        None => Ok(()),
    }
}

/// The shapes are aligned at their ends, and a size of 1 or a missing one repeats to fit the other.
pub(super) fn broadcast(left: &[usize], right: &[usize]) -> Result<Shape> {
    let rank = left.len().max(right.len());
    let size = |shape: &[usize], dim: usize| {
        (dim + shape.len()).checked_sub(rank).map_or(1, |own| shape[own])
    };
    let meet = |dim| match (size(left, dim), size(right, dim)) {
        (1, size) | (size, 1) => Ok(size),
        (left, right) if left == right => Ok(left),
        (left, right) => Err(ShapeError::Broadcast { dim, left, right }.into()),
    };
    (0..rank).map(meet).collect()
}

/// The shape of a matrix product.
pub(super) fn product(left: &[usize], right: &[usize]) -> Result<Shape> {
    let too_few = |operand, given| ShapeError::TooFewDimensions { operand, given, least: 2 };
    let (left_batch, &[height, columns]) =
        left.split_last_chunk().ok_or(too_few("left", left.len()))?;
    let (right_batch, &[rows, width]) =
        right.split_last_chunk().ok_or(too_few("right", right.len()))?;
    if columns != rows {
        return Err(ShapeError::InnerSize { columns, rows }.into());
    }
    Ok(broadcast(left_batch, right_batch)?.into_iter().chain([height, width]).collect())
}

/// The input's shape with 1 in the last dimensions, over which a norm with this weight is taken.
pub(super) fn statistics(input: &[usize], weight: &[usize]) -> Result<Shape> {
    if weight.is_empty() {
        return Err(ShapeError::TooFewDimensions { operand: "weight", given: 0, least: 1 }.into());
    }
    let (given, least) = (input.len(), weight.len());
    let too_few = ShapeError::TooFewDimensions { operand: "input", given, least };
    let (outer, last) = input.split_at(given.checked_sub(least).ok_or(too_few)?);
    require_equal("weight", weight, last)?;
    Ok(outer.iter().copied().chain(last.iter().map(|_| 1)).collect())
}

impl From<ShapeError> for Error {
    fn from(error: ShapeError) -> Self {
        Invalid::Shape(error).into()
    }
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManyDimensions { rank } => {
                write!(f, "a tensor has at most {MAX_RANK} dimensions, not {rank}")
            }
            Self::StrideCount { rank, strides } => {
                write!(f, "a shape of rank {rank} needs as many strides, not {strides}")
            }
            Self::ElementCount { needed, len } => {
                write!(f, "the shape has {needed} elements, and there are {len} to view")
            }
            Self::OutOfBounds { needed, len } => {
                write!(f, "the view needs a buffer of {needed} elements, and this one has {len}")
            }
            Self::Overlap => f.write_str(
                "a view to write may not overlap itself: each stride must pass all that the smaller ones reach",
            ),
            Self::NotContiguous => f.write_str(
                "only a row-major view with no gaps can be reshaped; `cast` it into one first",
            ),
            Self::NoDimension { dim, rank } => {
                write!(f, "a tensor of rank {rank} has no dimension {dim}")
            }
            Self::Broadcast { dim, left, right } => write!(
                f,
                "the operands have the sizes {left} and {right} in dimension {dim} of the result; \
                 they must be equal, or one must be 1"
            ),
            Self::InnerSize { columns, rows } => write!(
                f,
                "`left` has {columns} columns, so `right` needs as many rows, and has {rows}"
            ),
            Self::TooFewDimensions { operand, given, least } => {
                write!(f, "`{operand}` has rank {given}, and needs at least {least}")
            }
            Self::Rank { operand, given, needed } => {
                write!(f, "`{operand}` has rank {given}, and needs {needed}")
            }
            Self::Size { operand, dim, given, needed } => {
                write!(f, "`{operand}` has the size {given} in dimension {dim}, and needs {needed}")
            }
        }
    }
}
