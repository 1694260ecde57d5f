//! Where a tensor's elements lie, relative to its first.

use super::ShapeError;
use crate::api::prelude::*;

/// The most dimensions that the vendor's operators take.
pub(super) const MAX_RANK: usize = 8;

/// Its strides, the product of its sizes other than 0, and its extent all fit an `isize`.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    rank: usize,
    shape: [usize; MAX_RANK],
    strides: [usize; MAX_RANK],
}

fn fitting(number: Option<usize>) -> Result<usize> {
    Ok(number.filter(|&it| isize::try_from(it).is_ok()).ok_or(Invalid::TooLarge)?)
}

impl Layout {
    /// Row-major, with no gaps.
    pub fn contiguous(shape: &[usize]) -> Result<Self> {
        let rank = shape.len();
        if rank > MAX_RANK {
            return Err(ShapeError::TooManyDimensions { rank }.into());
        }
        let (mut layout, mut stride) = (Self { rank, shape: [0; _], strides: [0; _] }, 1_usize);
        for (dim, &size) in shape.iter().enumerate().rev() {
            (layout.shape[dim], layout.strides[dim]) = (size, stride);
            stride = fitting(stride.checked_mul(size.max(1)))?;
        }
        Ok(layout)
    }

    pub fn strided(shape: &[usize], strides: &[usize]) -> Result<Self> {
        let mut layout = Self::contiguous(shape)?;
        if strides.len() != shape.len() {
            return Err(
                ShapeError::StrideCount { rank: shape.len(), strides: strides.len() }.into()
            );
        }
        let mut extent = 1_usize;
        for (dim, (&size, &stride)) in shape.iter().zip(strides).enumerate() {
            layout.strides[dim] = fitting(Some(stride))?;
            let reach = size.saturating_sub(1).checked_mul(stride);
            extent = fitting(reach.and_then(|reach| extent.checked_add(reach)))?;
        }
        Ok(layout)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }

    pub fn strides(&self) -> &[usize] {
        &self.strides[..self.rank]
    }

    /// The shape and the strides as the backend takes them, with zeros after them.
    pub fn signed(&self) -> [[i64; MAX_RANK]; 2] {
        [self.shape, self.strides].map(|numbers| numbers.map(|it| it as i64))
    }

    pub fn count(&self) -> usize {
        self.shape().iter().product()
    }

    /// The size and the stride of each dimension that has more than one index.
    fn steps(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        let all = self.shape().iter().copied().zip(self.strides().iter().copied());
        all.filter(|&(size, _)| size > 1)
    }

    /// The number of elements from the first to the last, with the gaps between them.
    pub fn extent(&self) -> usize {
        let last: usize = self.steps().map(|(size, stride)| (size - 1) * stride).sum();
        if self.count() == 0 { 0 } else { last + 1 }
    }

    pub fn is_contiguous(&self) -> bool {
        let follow = |inner, (size, stride)| (stride == inner).then(|| inner * size);
        self.count() == 0 || self.steps().rev().try_fold(1, follow).is_some()
    }

    /// Whether each stride clears all that the other, no larger ones reach. Then no two indices meet.
    pub fn is_nested(&self) -> bool {
        let clears = |(dim, (_, stride)): (usize, (usize, usize))| {
            let inner =
                self.steps().enumerate().filter(|&(other, it)| other != dim && it.1 <= stride);
            stride > inner.map(|(_, (size, stride))| (size - 1) * stride).sum()
        };
        self.count() == 0 || self.steps().enumerate().all(clears)
    }

    pub fn size(&self, dim: usize) -> Result<usize> {
        Ok(*self.shape().get(dim).ok_or(ShapeError::NoDimension { dim, rank: self.rank })?)
    }

    pub fn transposed(mut self, first: usize, second: usize) -> Result<Self> {
        self.size(first.max(second))?;
        self.shape.swap(first, second);
        self.strides.swap(first, second);
        Ok(self)
    }

    /// Keeps the indices `first..end` of a dimension, which has them. Also gives the new first element.
    pub fn narrowed(mut self, dim: usize, first: usize, end: usize) -> (Self, usize) {
        self.shape[dim] = end - first;
        (self, if self.count() == 0 { 0 } else { first * self.strides[dim] })
    }
}
