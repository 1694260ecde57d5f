//! Slices of buffers, and the methods that they share with whole ones.

use core::fmt;
use core::marker::PhantomData;
use core::ops::RangeBounds;

use bytemuck::Pod;

use super::faults::Use;
use super::span::Span;
use super::transfer::{self, End};
use super::{Buffer, Memory, Operand};
use crate::api::prelude::*;

/// Some elements of a [`Buffer`], to read.
pub struct Slice<'a, 's, T, H: Hal, M>(Span<'a, 's, H>, PhantomData<(&'a T, M)>);

/// Some elements of a [`Buffer`], to read and write.
pub struct SliceMut<'a, 's, T, H: Hal, M>(Span<'a, 's, H>, PhantomData<(&'a mut T, M)>);

/// Keeps other crates from calling a slice writable, or giving it another element type.
mod sealed {
    pub trait Elements<T> {
        fn end(&self) -> super::End;
    }

    pub trait Exclusive {}
}

/// A [`Buffer`], [`Slice`] or [`SliceMut`].
pub trait Source<T>: sealed::Elements<T> {
    /// Where the elements lie.
    type Memory: Memory;
}

/// A [`Buffer`] or [`SliceMut`].
pub trait Target<T>: Source<T> + sealed::Exclusive {}

impl<'s, T, H: Hal, M> Slice<'_, 's, T, H, M> {
    pub(super) fn span(&self) -> Span<'_, 's, H> {
        self.0
    }
}

impl<'s, T, H: Hal, M> SliceMut<'_, 's, T, H, M> {
    pub(super) fn span(&self) -> Span<'_, 's, H> {
        self.0
    }
}

impl<'s, T: Pod, H: Hal, M: Memory> Buffer<'s, T, H, M> {
    pub(super) fn whole(&self) -> Slice<'_, 's, T, H, M> {
        Slice(self.span(), PhantomData)
    }

    pub(super) fn whole_mut(&mut self) -> SliceMut<'_, 's, T, H, M> {
        SliceMut(self.span(), PhantomData)
    }
}

/// Host memory for a span's elements. A vector is cheaper than pinned memory, and may be had in a callback.
fn with_scratch<T: Pod, R>(
    span: Span<'_, '_, impl Hal>,
    site: Site,
    work: impl FnOnce(&mut [T]) -> Result<R>,
) -> Result<R> {
    #[cfg(feature = "alloc")]
    let (scratch, _) = (&mut alloc::vec![T::zeroed(); span.len], site);
    #[cfg(not(feature = "alloc"))]
    let mut pinned = super::PinnedBuffer::allocate(span.owner, span.len, site)?;
    #[cfg(not(feature = "alloc"))]
    let scratch = pinned.as_mut_slice()?;
    work(scratch)
}

macro_rules! readable {
    ($($type:ident $(<$elided:lifetime>)?),*) => {$(
        impl<'s, T: Pod, H: Hal, M: Memory> sealed::Elements<T> for $type<$($elided,)? 's, T, H, M> {
            fn end(&self) -> End {
                self.span().end()
            }
        }

        impl<'s, T: Pod, H: Hal, M: Memory> Source<T> for $type<$($elided,)? 's, T, H, M> {
            type Memory = M;
        }

        impl<'s, T: Pod, H: Hal, M: Memory> $type<$($elided,)? 's, T, H, M> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.span().len
            }

            /// Whether there are none.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Some of the elements. Tasks on ranges that do not overlap need no order.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, 's, T, H, M>> {
                Ok(Slice(self.span().part(range)?, PhantomData))
            }

            /// The elements in place: of pinned memory, or of device memory on a board. It is
            /// refused while a queued task may write them, or a graph does.
            ///
            /// Like every read, it fails if any of them [comes from a failed task](super::DeviceError::failed_task).
            #[track_caller]
            pub fn as_slice(&self) -> Result<&[T]> {
                // SAFETY: they are initialized plain data that the CPU can address and that no queued
                // task or graph writes. Queuing or capturing one that does takes `&mut`, which this borrow rules out.
                Ok(unsafe { self.span().borrow(false, Site::caller())?.as_ref() })
            }

            /// Shows `read` the elements: in place where the CPU can address them, and else a copy.
            #[track_caller]
            pub fn read_with<R>(&self, read: impl FnOnce(&[T]) -> R) -> Result<R> {
                let site = Site::caller();
                if self.span().is_host_visible() {
                    // SAFETY: as in `as_slice`, and the reference ends with the visit.
                    return self.span().visit(Use::Read, site, |elements| read(unsafe { elements.as_ref() }));
                }
                with_scratch(self.span(), site, |scratch| {
                    self.span().copy_to_slice(scratch, site).map(|()| read(scratch))
                })
            }

            /// Copies the elements out. It blocks for the copy, and waits for no stream.
            #[track_caller]
            pub fn copy_to_slice(&self, target: &mut [T]) -> Result<()> {
                self.span().copy_to_slice(target, Site::caller())
            }

            /// As [`copy_to_slice`](Self::copy_to_slice), into a new vector.
            #[cfg(feature = "alloc")]
            #[track_caller]
            pub fn to_vec(&self) -> Result<alloc::vec::Vec<T>> {
                let mut elements = alloc::vec![T::zeroed(); self.len()];
                self.copy_to_slice(&mut elements).map(|()| elements)
            }

            /// Declares that a [launch](super::Stream::launch) reads the elements.
            pub fn reads(&self) -> Operand<'_> {
                self.span().operand::<T>(Use::Read)
            }

            /// The address of the first element, for a [launch](super::Stream::launch).
            pub fn as_ptr(&self) -> *mut T {
                self.span().start.0.as_ptr().cast()
            }
        }

        impl<'s, T: Pod, H: Hal, M: Memory> fmt::Debug for $type<$($elided,)? 's, T, H, M> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($type)).field("address", &self.as_ptr()).field("len", &self.len()).finish()
            }
        }
    )*};
}

macro_rules! writable {
    ($($type:ident $(<$elided:lifetime>)?),*) => {$(
        impl<'s, T, H: Hal, M> sealed::Exclusive for $type<$($elided,)? 's, T, H, M> {}

        impl<'s, T: Pod, H: Hal, M: Memory> Target<T> for $type<$($elided,)? 's, T, H, M> {}

        impl<'s, T: Pod, H: Hal, M: Memory> $type<$($elided,)? 's, T, H, M> {
            /// Some of the elements, to write.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, 's, T, H, M>> {
                Ok(SliceMut(self.span().part(range)?, PhantomData))
            }

            /// The elements before `middle`, and the rest.
            pub fn split_at_mut(&mut self, middle: usize) -> Result<[SliceMut<'_, 's, T, H, M>; 2]> {
                Ok([self.span().part(..middle)?, self.span().part(middle..)?].map(|span| SliceMut(span, PhantomData)))
            }

            /// As [`as_slice`](Self::as_slice), to write. It is refused while a queued task or a graph may use them.
            #[track_caller]
            pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
                // SAFETY: they are initialized plain data that the CPU can address and that no queued
                // task or graph uses. Queuing or capturing one takes a reference, which this borrow rules out.
                Ok(unsafe { self.span().borrow(true, Site::caller())?.as_mut() })
            }

            /// Lets `write` change the elements: in place where the CPU can address them, and else
            /// through a copy each way. Those that it does not set keep their values, so it counts as a read too.
            #[track_caller]
            pub fn write_with<R>(&mut self, write: impl FnOnce(&mut [T]) -> R) -> Result<R> {
                let site = Site::caller();
                if self.span().is_host_visible() {
                    // SAFETY: as in `as_mut_slice`, and the reference ends with the visit.
                    return self.span().visit(Use::Update, site, |mut elements| write(unsafe { elements.as_mut() }));
                }
                with_scratch(self.span(), site, |scratch| {
                    self.span().copy_to_slice(scratch, site)?;
                    let result = write(scratch);
                    // SAFETY: `self` is borrowed exclusively.
                    unsafe { self.span().copy_from_slice(scratch, site) }.map(|()| result)
                })
            }

            /// As [`write_with`](Self::write_with), but `write` starts from zeros. That spares a card
            /// the download, and replaces what a failed task has left.
            #[track_caller]
            pub fn overwrite_with<R>(&mut self, write: impl FnOnce(&mut [T]) -> R) -> Result<R> {
                let site = Site::caller();
                if self.span().is_host_visible() {
                    return self.span().visit(Use::Overwrite, site, |mut elements| {
                        // SAFETY: as in `write_with`.
                        let elements = unsafe { elements.as_mut() };
                        bytemuck::fill_zeroes(elements);
                        write(elements)
                    });
                }
                with_scratch(self.span(), site, |scratch| {
                    let result = write(scratch);
                    // SAFETY: `self` is borrowed exclusively.
                    unsafe { self.span().copy_from_slice(scratch, site) }.map(|()| result)
                })
            }

            /// Copies elements in. It blocks for the copy, and waits for no stream.
            #[track_caller]
            pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
                // SAFETY: `self` is borrowed exclusively.
                unsafe { self.span().copy_from_slice(source, Site::caller()) }
            }

            /// As [`copy_from_slice`](Self::copy_from_slice), from another buffer or slice.
            #[track_caller]
            pub fn copy_from(&mut self, source: &impl Source<T>) -> Result<()> {
                let span = self.span();
                // SAFETY: `self` is borrowed exclusively.
                unsafe { transfer::copy(span.owner.caller(), source.end(), span.end(), None, Site::caller()) }
            }

            /// Sets every byte. It blocks for that, and waits for no stream.
            #[track_caller]
            pub fn fill(&mut self, byte: u8) -> Result<()> {
                let span = self.span();
                // SAFETY: `self` is borrowed exclusively.
                unsafe { transfer::fill(span.owner.caller(), span.end(), byte, None, Site::caller()) }
            }

            /// Declares that a [launch](super::Stream::launch) writes the elements, and may read them.
            /// So if they come from a failed task, its results do too. A model's run overwrites them.
            pub fn writes(&mut self) -> Operand<'_> {
                self.span().operand::<T>(Use::Update)
            }

            /// Declares that nothing they held before a [launch](super::Stream::launch) matters to it or
            /// after it, as for an output that it sets in full, or a workspace.
            pub fn overwrites(&mut self) -> Operand<'_> {
                self.span().operand::<T>(Use::Overwrite)
            }
        }
    )*};
}

readable!(Buffer, Slice<'_>, SliceMut<'_>);
writable!(Buffer, SliceMut<'_>);
