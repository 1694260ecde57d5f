//! What a task on pictures can write.

use core::ops::DerefMut;

use aclguard_hal::Region;

use super::{Picture, Shape};
use crate::api::Operand;
use crate::api::faults::{Extent, Use};
use crate::api::prelude::*;
use crate::api::span::Span;
use crate::api::transfer::End;

/// A [`Picture`], or a `Slot` of a batch.
pub trait Canvas: Sealed {}

/// Keeps other crates from naming memory that they do not borrow.
pub trait Sealed {
    fn target(&mut self) -> Result<Target<'_>>;
}

/// A canvas, borrowed exclusively.
pub struct Target<'a> {
    pub(super) raw: RawPicture,
    pub(super) shape: Shape,
    /// The first plane, and all after it.
    pub(super) planes: [End; 2],
    operand: Operand<'a>,
    /// It has its buffer to itself.
    is_alone: bool,
}

impl<'a> Target<'a> {
    pub(super) fn new<H: Hal>(
        span: Span<'a, '_, H>,
        raw: RawPicture,
        shape: Shape,
        is_alone: bool,
    ) -> Result<Self> {
        let first = shape.strides[0] as usize * shape.strides[1] as usize;
        let planes = [span.part(..first)?.end(), span.part(first..)?.end()];
        Ok(Self { raw, shape, planes, operand: span.operand::<u8>(Use::Overwrite), is_alone })
    }

    /// Its memory, for a task that overwrites `paste`, or else all of it. A later paste over the
    /// same pixels of a picture makes good a failed one.
    pub(super) fn operand(&self, paste: Option<Region>) -> Operand<'a> {
        let (mut operand, [width, height]) = (Operand { ..self.operand }, self.shape.sides);
        let Some(Region { left, right, top, bottom }) = paste else { return operand };
        match [left, right, top, bottom].map(u16::try_from) {
            _ if [left, top, right, bottom] == [0, 0, width - 1, height - 1] => {}
            [Ok(left), Ok(right), Ok(top), Ok(bottom)] if self.is_alone => {
                let extent = Extent::Pixels { left, right, top, bottom };
                operand.part = operand.part.map(|part| Part { extent, ..part });
            }
            _ => operand.how = Use::Scatter,
        }
        operand
    }
}

impl<H: Hal> Canvas for Picture<'_, H> {}

impl<H: Hal> Sealed for Picture<'_, H> {
    fn target(&mut self) -> Result<Target<'_>> {
        Target::new(self.memory.span(), self.raw, self.shape, true)
    }
}

impl<T: DerefMut<Target: Canvas>> Canvas for T {}

impl<T: DerefMut<Target: Canvas>> Sealed for T {
    fn target(&mut self) -> Result<Target<'_>> {
        T::Target::target(self)
    }
}
