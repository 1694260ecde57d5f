//! Checks that a buffer or a picture fits its tensor.

use super::{Gear, Model};
use crate::api::Operand;
use crate::api::prelude::*;

/// The bytes of an element, and the Rust types that hold it.
fn rust_types(data_type: DataType) -> Option<(usize, &'static [&'static str])> {
    Some(match data_type {
        DataType::UINT8 | DataType::BOOL => (1, &[]),
        DataType::INT8 => (1, &["i8"]),
        DataType::FLOAT16 => (2, &["f16"]),
        DataType::BF16 => (2, &["bf16"]),
        DataType::INT16 => (2, &["i16"]),
        DataType::UINT16 => (2, &["u16"]),
        DataType::FLOAT => (4, &["f32"]),
        DataType::INT32 => (4, &["i32", "isize"]),
        DataType::UINT32 => (4, &["u32", "usize"]),
        DataType::DOUBLE => (8, &["f64"]),
        DataType::INT64 => (8, &["i64", "isize"]),
        DataType::UINT64 => (8, &["u64", "usize"]),
        DataType::COMPLEX64 => (8, &["f32"]),
        DataType::COMPLEX128 => (16, &["f64"]),
        _ => return None,
    })
}

/// Whether elements of the Rust type with this name and size can stand for a tensor's.
///
/// Numbers and arrays of them are known by name, which also covers the crate `half` with no need to
/// depend on it. Of any other type, only the size can be judged.
fn holds(name: &str, size: usize, data_type: DataType) -> bool {
    const NUMBERS: &str = "i8 i16 i32 i64 i128 isize u16 u32 u64 u128 usize f16 bf16 f32 f64";
    let Some((needed, names)) = rust_types(data_type) else { return true };
    let path = name.trim_start_matches('[').split(';').next().unwrap_or(name);
    match path.rsplit("::").next().unwrap_or(path) {
        "u8" => true,
        number @ ("isize" | "usize") => names.contains(&number) && needed == size_of::<usize>(),
        number if NUMBERS.split(' ').any(|known| known == number) => names.contains(&number),
        _ => size.is_multiple_of(needed),
    }
}

/// The bytes of a tensor, unless a dimension or its type is not known.
pub(super) fn size_of_tensor(dims: &[i64], data_type: DataType) -> Option<usize> {
    let (element, _) = rust_types(data_type)?;
    dims.iter().try_fold(element, |size, &dim| size.checked_mul(usize::try_from(dim).ok()?))
}

impl<H: Hal> Model<'_, H> {
    /// `position` is the vendor's index of the tensor, and `index` the program's.
    pub(super) fn check_type(
        &self,
        operand: &Operand<'_>,
        side: Side,
        [position, index]: [usize; 2],
        site: Site,
    ) -> Result<()> {
        let Some((name, size)) = operand.element else { return Ok(()) };
        // SAFETY: the description is live.
        let needed =
            self.ask(site, |models, desc| unsafe { models.io_data_type(desc, side, position) })?;
        if holds(name, size, needed) {
            return Ok(());
        }
        Err(Invalid::TensorType { side, index, given: name, needed }.into())
    }

    /// Checks that a picture's rows lie where the model reads them. `used` is the tensor's size in this run.
    pub(super) fn check_picture(
        &self,
        operand: &Operand<'_>,
        [position, index]: [usize; 2],
        used: usize,
        site: Site,
    ) -> Result<()> {
        let Some(shape) = operand.picture else { return Ok(()) };
        let tensor = self.tensor_at(Side::Input, position, site)?;
        let size = shape.size as usize;
        let each = if operand.is_batch && used.is_multiple_of(size) { size } else { used };
        let fits = match self.aipp_at(position).and_then(|input| input.settings) {
            Some(aipp) if !aipp.takes(shape.format) => {
                return Err(Invalid::PictureFormat {
                    index,
                    given: shape.format,
                    needed: aipp.format,
                }
                .into());
            }
            Some(aipp) => shape.is_input_of(&aipp) && each as u64 == aipp.picture_bytes(),
            None => shape.is_layout_of(each, tensor.dims()),
        };
        if fits {
            return Ok(());
        }
        let (sides, strides) = (shape.sides, shape.strides);
        Err(Invalid::PictureLayout { index, sides, strides, needed: used }.into())
    }

    /// How many of a tensor's `size` bytes a run with this gear uses, if that is known. For an output,
    /// the gear must have been set.
    pub(super) fn used_size(
        &self,
        side: Side,
        position: usize,
        size: usize,
        gear: Gear<'_>,
        site: Site,
    ) -> Result<Option<usize>> {
        let Some(selector) = &self.selector else { return Ok(Some(size)) };
        let tensor = self.tensor_at(side, position, site)?;
        // Preprocessing makes an input's size differ from what its dimensions say, so it is scaled.
        let scaled = |part: u64| {
            let bytes = (size as u128 * u128::from(part)).div_ceil(selector.largest.max(1).into());
            usize::try_from(bytes).ok()
        };
        let has_settings = self.aipp_at(position).is_some_and(|input| input.dynamic.is_some());
        let used = match (side, gear) {
            (Side::Output, _) => {
                size_of_tensor(self.current_dims(position, site)?.dims(), tensor.data_type)
            }
            (Side::Input, _) if tensor.dims().iter().all(|&dim| dim >= 0) => Some(size),
            (Side::Input, _) if has_settings && tensor.dims().first() > Some(&0) => Some(size),
            (Side::Input, Gear::Batch(batch)) => scaled(batch),
            (Side::Input, Gear::Resolution { height, width }) => {
                scaled(height.saturating_mul(width))
            }
            (Side::Input, Gear::Dims(all)) => {
                let mut first = 0;
                for earlier in (0..position).filter(|&earlier| !self.supplies(earlier)) {
                    first += self.tensor_at(side, earlier, site)?.dims().len();
                }
                let dims = all.get(first..first + tensor.dims().len());
                dims.and_then(|dims| size_of_tensor(dims, tensor.data_type))
            }
            (Side::Input, Gear::Fixed | Gear::Shapes(_)) => None,
        };
        Ok(used.filter(|used| (1..=size).contains(used)))
    }
}
