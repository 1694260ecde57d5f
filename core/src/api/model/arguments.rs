//! Putting a run's buffers, shapes and gear into its datasets.

use core::ptr;

use super::dataset::Dataset;
use super::operands::size_of_tensor;
use super::outputs::Unbounded;
use super::{Gear, Model};
use crate::api::Operand;
use crate::api::buffer::ALIGNMENT;
use crate::api::faults::{Action, Extent, Use};
use crate::api::prelude::*;
use crate::api::queuing::Task;

/// The device writes in blocks of this size, and may write one more.
const BLOCK: usize = 32;

/// What a run does to an operand for a tensor of `size` bytes, of which it uses the first `used`.
fn action(operand: &Operand<'_>, side: Side, used: Option<usize>, size: usize) -> Action {
    let how = match (side, used) {
        (Side::Input, _) => Use::Read,
        (Side::Output, Some(_)) => Use::Overwrite,
        (Side::Output, None) => Use::Update,
    };
    let used = used.unwrap_or(size);
    let Some(part) = operand.part.filter(|_| used > 0) else { return Action::Nothing };
    let (start, end) = part.extent.bounds();
    let end = if operand.bytes.size == Some(used as u64) { end } else { start + used };
    Action::Uses(how, Part { extent: Extent::Bytes { start, end }, ..part })
}

pub(super) type Operands<'i, 'a> = &'i mut dyn Iterator<Item = Operand<'a>>;

impl<H: Hal> Model<'_, H> {
    /// AscendCL lets some buffers pass that are too small, so every size is checked here. `task` is
    /// told which bytes the run uses.
    pub(super) fn set_inputs(
        &mut self,
        dataset: &mut Dataset,
        operands: Operands<'_, '_>,
        gear: Gear<'_>,
        task: &mut Task<'_, '_, H>,
        site: Site,
    ) -> Result<()> {
        let (side, needed, mut given, mut dims) = (Side::Input, self.input_count(), 0, 0);
        for position in 0..self.description.inputs {
            let rings =
                self.aipp.iter_mut().filter_map(|input| Some(&mut input.dynamic.as_mut()?.ring));
            let mut rings = rings.chain(self.selector.as_mut().map(|selector| &mut selector.ring));
            if let Some(ring) = rings.find(|ring| ring.position == position) {
                dataset.set(
                    self.owner.caller(),
                    position,
                    ring.free_slot(&self.owner, site)?,
                    site,
                )?;
                continue;
            }
            let operand = operands.next().ok_or(Invalid::TensorCount { side, given, needed })?;
            let (size, shape) = self.input_size([position, given], gear, &mut dims, site)?;
            let used = self.used_size(side, position, size, gear, site)?;
            self.check_type(&operand, side, [position, given], site)?;
            let bytes = self.bytes_of(&operand, side, given, size)?;
            self.check_picture(&operand, [position, given], used.unwrap_or(size), site)?;
            task.add(action(&operand, side, used, size))?;
            dataset.set(self.owner.caller(), position, bytes, site)?;
            if let Some(shape) = shape {
                let tensor = self.tensor_at(side, position, site)?;
                dataset.set_shape(
                    self.owner.caller(),
                    position,
                    (tensor.data_type, tensor.format),
                    shape.dims(),
                    site,
                )?;
            }
            given += 1;
        }
        require_no_more(operands, side, needed)?;
        let is_surplus = match gear {
            Gear::Shapes(all) => all.len() > given,
            Gear::Dims(all) => all.len() > dims,
            Gear::Resolution { .. } => true,
            Gear::Fixed | Gear::Batch(_) => false,
        };
        if let Some(selector) = &self.selector {
            let set = || self.set_gear(dataset, selector.ring.position, gear, site);
            self.owner.caller().despite_capture(site, set)?;
        } else if is_surplus {
            return Err(Invalid::InputShape { index: given }.into());
        }
        self.apply_aipp(dataset, site)
    }

    /// The bytes that an input's buffer must hold, and its shape if the run is to be told that.
    /// `dims` counts the dimensions of the earlier inputs.
    fn input_size(
        &self,
        [position, index]: [usize; 2],
        gear: Gear<'_>,
        dims: &mut usize,
        site: Site,
    ) -> Result<(usize, Option<IoDims>)> {
        let aipp = self.aipp_at(position);
        let pictures = |count: usize| {
            let bytes = aipp.and_then(|it| it.settings).map(|it| it.picture_bytes());
            bytes.map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX).saturating_mul(count))
        };
        if let Some(dynamic) = aipp.and_then(|input| input.dynamic.as_ref()) {
            return Ok((pictures(dynamic.pictures).ok_or(Invalid::AippMissing { index })?, None));
        } else if !self.description.is_dynamic {
            return Ok((self.size_at(Side::Input, position, site)?, None));
        }
        let tensor = self.tensor_at(Side::Input, position, site)?;
        let shape = Self::open_shape(tensor.dims(), gear, index, *dims)?;
        *dims += shape.dims().len();
        let stated = Some(tensor.size).filter(|&size| size > 0);
        let size = match pictures(shape.dims().first().map_or(1, |&batch| batch as usize)) {
            _ if shape.dims() == tensor.dims() && stated.is_some() => stated,
            Some(size) => Some(size),
            None => size_of_tensor(shape.dims(), tensor.data_type).or(stated),
        };
        Ok((size.ok_or(Invalid::TooLarge)?, Some(shape)))
    }

    fn size_at(&self, side: Side, position: usize, site: Site) -> Result<usize> {
        // SAFETY: the description is live.
        self.ask(site, |models, desc| unsafe { models.io_size(desc, side, position) })
    }

    /// As [`set_inputs`](Self::set_inputs). Returns the outputs that the run is to allocate.
    pub(super) fn set_outputs<'a>(
        &self,
        dataset: &mut Dataset,
        operands: Operands<'_, 'a>,
        gear: Gear<'_>,
        is_queued: bool,
        task: &mut Task<'_, '_, H>,
        site: Site,
    ) -> Result<Unbounded<'a>> {
        let (side, needed, mut unbounded) =
            (Side::Output, self.description.outputs, Unbounded::new());
        for index in 0..needed {
            let operand =
                operands.next().ok_or(Invalid::TensorCount { side, given: index, needed })?;
            self.check_type(&operand, side, [index; 2], site)?;
            let (_, room) = operand.address_and_size();
            let size = match self.size_at(side, index, site)? {
                0 if operand.is_large_enough && operand.is_padded => room,
                0 if operand.is_large_enough => room.saturating_sub(BLOCK) / BLOCK * BLOCK,
                0 if is_queued => return Err(Invalid::UnboundedOutput { index }.into()),
                0 => {
                    self.require_usable(&operand, side, index)?;
                    operand
                        .part
                        .map(|part| task.add(Action::Uses(Use::Scatter, part)))
                        .transpose()?;
                    unbounded
                        .push((index, operand))
                        .map_err(|_| Invalid::UnboundedOutput { index })?;
                    dataset.set(self.owner.caller(), index, (ptr::null_mut(), 0), site)?;
                    continue;
                }
                size => size,
            };
            let used = self.used_size(side, index, size, gear, site)?;
            let bytes = self.bytes_of(&operand, side, index, size)?;
            task.add(action(&operand, side, used, size))?;
            dataset.set(self.owner.caller(), index, bytes, site)?;
        }
        require_no_more(operands, side, needed).map(|()| unbounded)
    }

    fn require_usable(&self, operand: &Operand<'_>, side: Side, index: usize) -> Result<()> {
        self.owner.caller().require_same_runtime(operand.runtime)?;
        let is_read_only = side == Side::Output && !operand.bytes.write;
        if is_read_only { Err(Invalid::ReadOnlyOutput { index }.into()) } else { Ok(()) }
    }

    /// The part of an operand that a tensor of `tensor_size` bytes takes.
    fn bytes_of(
        &self,
        operand: &Operand<'_>,
        side: Side,
        index: usize,
        tensor_size: usize,
    ) -> Result<(*mut u8, usize)> {
        self.require_usable(operand, side, index)?;
        let (address, size) = operand.address_and_size();
        let used = match side {
            Side::Input if tensor_size == 0 => return Ok((ptr::null_mut(), 0)),
            Side::Input => tensor_size,
            Side::Output => tensor_size.div_ceil(BLOCK).saturating_add(1).saturating_mul(BLOCK),
        };
        let needed = if operand.is_padded { tensor_size } else { used };
        if size < needed {
            return Err(Invalid::TensorSize { side, index, size, needed }.into());
        }
        if !address.addr().is_multiple_of(ALIGNMENT) {
            return Err(Invalid::TensorAlignment { side, index }.into());
        }
        Ok((address, size.min(used)))
    }
}

fn require_no_more(operands: Operands<'_, '_>, side: Side, needed: usize) -> Result<()> {
    if operands.next().is_none() {
        return Ok(());
    }
    let given = needed.saturating_add(1).saturating_add(operands.size_hint().0);
    Err(Invalid::TensorCount { side, given, needed }.into())
}
