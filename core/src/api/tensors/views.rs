//! Elements of a device buffer, seen with a shape and strides.

use core::fmt;
use core::marker::PhantomData;
use core::ops::RangeBounds;

use aclguard_hal::RawTensor;

use super::layout::{Layout, MAX_RANK};
use super::{Element, ShapeError};
use crate::api::faults::Use;
use crate::api::prelude::*;
use crate::api::span::{Span, bounds_of};
use crate::api::{Buffer, Operand, Slice, SliceMut};

/// A tensor to read, from [`view`](Buffer::view) or [`strided_view`](Buffer::strided_view).
pub struct TensorView<'a, 's, T, H: Hal>(View<'a, 's, H>, PhantomData<&'a T>);

/// A tensor to read and write, from [`view_mut`](Buffer::view_mut) or
/// [`strided_view_mut`](Buffer::strided_view_mut). No two of its indices lead to one element.
pub struct TensorViewMut<'a, 's, T, H: Hal>(View<'a, 's, H>, PhantomData<&'a mut T>);

/// A [`TensorView`] or [`TensorViewMut`].
pub trait TensorSource<T>: sealed::Readable<T> {}

pub(super) mod sealed {
    pub trait Readable<T> {
        fn input(&self) -> super::Argument<'_>;
    }
}

/// A view as an operator takes it.
pub struct Argument<'a> {
    pub(super) operand: Operand<'a>,
    pub(super) layout: &'a Layout,
    data: *mut u8,
    data_type: DataType,
    signed: [[i64; MAX_RANK]; 2],
}

impl Argument<'_> {
    pub(super) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    pub(super) fn raw(&self) -> RawTensor<'_> {
        let [shape, strides] = self.signed.each_ref().map(|it| &it[..self.shape().len()]);
        RawTensor { data_type: self.data_type, shape, strides, data: self.data }
    }
}

struct View<'a, 's, H: Hal> {
    /// Exactly the layout's extent.
    span: Span<'a, 's, H>,
    layout: Layout,
}

impl<'a, 's, H: Hal> View<'a, 's, H> {
    fn new(all: Span<'a, 's, H>, layout: Layout, offset: usize) -> Result<Self> {
        let needed = offset.saturating_add(layout.extent());
        if needed > all.len {
            return Err(ShapeError::OutOfBounds { needed, len: all.len }.into());
        }
        Ok(Self { span: all.part(offset..needed)?, layout })
    }

    fn covering(span: Span<'a, 's, H>, shape: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        if layout.count() != span.len {
            return Err(ShapeError::ElementCount { needed: layout.count(), len: span.len }.into());
        }
        Ok(Self { span, layout })
    }

    fn argument<T: Element>(&self, how: Use) -> Argument<'_> {
        Argument {
            operand: self.span.operand::<T>(how),
            layout: &self.layout,
            data: self.span.start.0.as_ptr(),
            data_type: T::DATA_TYPE,
            signed: self.layout.signed(),
        }
    }
}

impl<T: Element, H: Hal> TensorViewMut<'_, '_, T, H> {
    /// For an operator that sets every element, and reads none.
    pub(super) fn output(&mut self) -> Argument<'_> {
        let has_gaps = self.0.layout.count() < self.0.span.len;
        self.0.argument::<T>(if has_gaps { Use::Scatter } else { Use::Overwrite })
    }

    /// For an operator that works in place.
    pub(super) fn updated(&mut self) -> Argument<'_> {
        self.0.argument::<T>(Use::Update)
    }
}

impl<T, H: Hal> Clone for TensorView<'_, '_, T, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, H: Hal> Copy for TensorView<'_, '_, T, H> {}

impl<H: Hal> Clone for View<'_, '_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Hal> Copy for View<'_, '_, H> {}

macro_rules! views {
    ($($type:ident),*) => {$(
        impl<T: Element, H: Hal> sealed::Readable<T> for $type<'_, '_, T, H> {
            fn input(&self) -> Argument<'_> {
                self.0.argument::<T>(Use::Read)
            }
        }

        impl<T: Element, H: Hal> TensorSource<T> for $type<'_, '_, T, H> {}

        impl<T: Element, H: Hal> $type<'_, '_, T, H> {
            /// The size of each dimension.
            pub fn shape(&self) -> &[usize] {
                self.0.layout.shape()
            }

            /// For each dimension, the distance in elements from one index to the next.
            pub fn strides(&self) -> &[usize] {
                self.0.layout.strides()
            }

            /// Swaps two dimensions. No element moves.
            pub fn transpose(self, first: usize, second: usize) -> Result<Self> {
                Ok(Self(View { layout: self.0.layout.transposed(first, second)?, ..self.0 }, PhantomData))
            }

            /// Keeps a range of the indices of one dimension.
            pub fn narrow(self, dim: usize, range: impl RangeBounds<usize>) -> Result<Self> {
                let (first, end) = bounds_of(range, self.0.layout.size(dim)?)?;
                let (layout, offset) = self.0.layout.narrowed(dim, first, end);
                Ok(Self(View::new(self.0.span, layout, offset)?, PhantomData))
            }

            /// Gives a row-major view with no gaps another shape of as many elements.
            pub fn reshape(self, shape: &[usize]) -> Result<Self> {
                if !self.0.layout.is_contiguous() {
                    return Err(ShapeError::NotContiguous.into());
                }
                Ok(Self(View::covering(self.0.span, shape)?, PhantomData))
            }
        }

        impl<T: Element, H: Hal> fmt::Debug for $type<'_, '_, T, H> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($type))
                    .field("address", &self.0.span.start.0)
                    .field("shape", &self.shape())
                    .field("strides", &self.strides())
                    .finish()
            }
        }
    )*};
}

macro_rules! readable {
    ($($type:ident $(<$elided:lifetime>)?),*) => {$(
        impl<'s, T: Element, H: Hal> $type<$($elided,)? 's, T, H, OnDevice> {
            /// All the elements as a row-major tensor.
            pub fn view(&self, shape: &[usize]) -> Result<TensorView<'_, 's, T, H>> {
                Ok(TensorView(View::covering(self.span(), shape)?, PhantomData))
            }

            /// A tensor whose first element is at `offset`. That and the strides count elements, and a
            /// stride of 0 repeats them.
            pub fn strided_view(&self, shape: &[usize], strides: &[usize], offset: usize) -> Result<TensorView<'_, 's, T, H>> {
                Ok(TensorView(View::new(self.span(), Layout::strided(shape, strides)?, offset)?, PhantomData))
            }
        }
    )*};
}

macro_rules! writable {
    ($($type:ident $(<$elided:lifetime>)?),*) => {$(
        impl<'s, T: Element, H: Hal> $type<$($elided,)? 's, T, H, OnDevice> {
            /// As [`view`](Self::view), to write.
            pub fn view_mut(&mut self, shape: &[usize]) -> Result<TensorViewMut<'_, 's, T, H>> {
                Ok(TensorViewMut(View::covering(self.span(), shape)?, PhantomData))
            }

            /// As [`strided_view`](Self::strided_view), to write. Each stride must pass all that the
            /// smaller ones reach, so that no element is written twice.
            pub fn strided_view_mut(&mut self, shape: &[usize], strides: &[usize], offset: usize) -> Result<TensorViewMut<'_, 's, T, H>> {
                let layout = Layout::strided(shape, strides)?;
                if !layout.is_nested() {
                    return Err(ShapeError::Overlap.into());
                }
                Ok(TensorViewMut(View::new(self.span(), layout, offset)?, PhantomData))
            }
        }
    )*};
}

views!(TensorView, TensorViewMut);
readable!(Buffer, Slice<'_>, SliceMut<'_>);
writable!(Buffer, SliceMut<'_>);
