//! Loads views from device memory, and stores them there.

use std::cmp::Reverse;

use ndarray::{ArrayD, ArrayViewD, ArrayViewMutD};

use crate::element::{Bits, Type, Wide};
use crate::view::{View, contiguous_strides, offsets};
use crate::{Fault, Kernel, Shapes};

/// The memory of a device. Kernels access only the bytes of their tensors' elements.
pub trait Memory {
    /// Fills `bytes` from `address`. Returns false if they are not all device memory.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool;
    /// Writes `bytes` at `address`. Returns false if they are not all device memory.
    fn write(&mut self, address: u64, bytes: &[u8]) -> bool;
}

/// The most elements of one access, so that their bytes stay in the cache while they are converted.
const BLOCK: usize = 8192;

pub(crate) type Done<T = ()> = Result<T, Fault>;

/// An empty vector with room for `count` values.
pub(crate) fn room<T>(count: usize) -> Done<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(count).map_err(|_| Fault::OutOfMemory)?;
    Ok(values)
}

pub(crate) fn filled<T: Clone>(count: usize, value: T) -> Done<Vec<T>> {
    let mut values = room(count)?;
    values.resize(count, value);
    Ok(values)
}

/// Unwraps what ndarray makes of a shape that was checked when the kernel was prepared.
pub(crate) fn fitted<T>(array: Result<T, ndarray::ShapeError>) -> Done<T> {
    array.map_err(|_| Fault::OutOfMemory)
}

/// Copies an array, broadcast to `dims`, in row-major order.
fn flatten<T: Wide>(array: ArrayViewD<'_, T>, dims: &[usize]) -> Done<Vec<T>> {
    let mut values = filled(dims.iter().product(), T::default())?;
    fitted(ArrayViewMutD::from_shape(dims, &mut values))?.assign(&array);
    Ok(values)
}

/// A view's elements in the order in which they lie in memory, as contiguous stretches.
struct Stretches {
    /// The view's axes, from the largest stride to the smallest.
    axes: Vec<usize>,
    /// The view with its axes in that order.
    sorted: View,
    /// How many leading dimensions of `sorted` count stretches.
    outer: usize,
    length: usize,
}

impl Stretches {
    fn new(view: &View) -> Self {
        let mut axes: Vec<_> = (0..view.rank()).collect();
        axes.sort_by_key(|&axis| Reverse(view.strides[axis].abs()));
        let sorted = view.permute(&axes);
        let (mut outer, mut length) = (sorted.rank(), 1);
        while let Some(axis) = outer.checked_sub(1)
            && (sorted.dims[axis] == 1 || sorted.strides[axis] == length as i64)
        {
            length *= sorted.dims[axis];
            outer = axis;
        }
        Self { axes, sorted, outer, length }
    }

    fn is_row_major(&self) -> bool {
        let axes = self.axes.iter().zip(&self.sorted.dims);
        axes.filter(|(_, dim)| **dim > 1).map(|(axis, _)| axis).is_sorted()
    }

    /// The first element and the count of each access.
    fn blocks(&self) -> impl Iterator<Item = (i64, usize)> {
        let Self { sorted, outer, length, .. } = self;
        offsets(&sorted.dims[..*outer], &sorted.strides[..*outer]).flat_map(move |start| {
            let block = move |at| (sorted.offset + start + at as i64, BLOCK.min(length - at));
            (0..*length).step_by(BLOCK).map(block)
        })
    }
}

/// What a negative index means to an operator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Negative {
    Faults,
    FromEnd,
}

/// One launch of a kernel.
pub(crate) struct Run<'a> {
    memory: &'a mut dyn Memory,
    addresses: &'a [u64],
    bytes: Vec<u8>,
    pub shapes: Shapes,
}

impl<'a> Run<'a> {
    pub fn new(memory: &'a mut dyn Memory, addresses: &'a [u64]) -> Self {
        Self { memory, addresses, bytes: Vec::new(), shapes: Vec::new() }
    }

    /// Runs another kernel, whose tensors have the addresses with these indices.
    pub fn delegate(&mut self, kernel: &Kernel, slots: &[usize]) -> Done {
        kernel.run(self.memory, &Vec::from_iter(slots.iter().map(|&slot| self.addresses[slot])))
    }

    fn address(&self, view: &View, distance: i64) -> Done<u64> {
        let address = self.addresses[view.slot];
        address.checked_add_signed(distance).ok_or(Fault::Memory { address })
    }

    /// Appends a stretch of elements to `self.bytes`.
    fn read(&mut self, view: &View, first: i64, count: usize) -> Done {
        let (size, start, odd) = (view.kind.size(), self.bytes.len(), (first & 1) as usize);
        let (distance, length) = match view.kind {
            Type::I4 => (first >> 1, (odd + count).div_ceil(2)),
            _ => (first * size as i64, count * size),
        };
        let address = self.address(view, distance)?;
        self.bytes.resize(start + length, 0);
        if !self.memory.read(address, &mut self.bytes[start..]) {
            return Err(Fault::Memory { address });
        }
        if view.kind == Type::I4 {
            // The low half of a byte comes first. Shifting right extends the sign.
            let pairs = self.bytes.drain(start..).map(|b| [(b << 4) as i8 >> 4, b as i8 >> 4]);
            let pairs: Vec<_> = pairs.collect();
            self.bytes.extend(pairs.as_flattened()[odd..odd + count].iter().map(|&x| x as u8));
        }
        Ok(())
    }

    fn read_all<T: Wide>(&mut self, stretches: &Stretches) -> Done<Vec<T>> {
        let view = &stretches.sorted;
        let mut values = room(view.count())?;
        self.bytes.clear();
        for (first, count) in stretches.blocks() {
            self.read(view, first, count)?;
            if self.bytes.len() >= BLOCK {
                T::decode(view.kind, &self.bytes, &mut values);
                self.bytes.clear();
            }
        }
        T::decode(view.kind, &self.bytes, &mut values);
        Ok(values)
    }

    /// Loads a view without reordering it. A dimension along which it repeats has size 1.
    pub fn load_compact<T: Wide>(&mut self, view: &View) -> Done<ArrayD<T>> {
        let mut view = view.clone();
        for (dim, &stride) in view.dims.iter_mut().zip(&view.strides) {
            *dim = if stride == 0 { (*dim).min(1) } else { *dim };
        }
        let stretches = Stretches::new(&view);
        let values = self.read_all(&stretches)?;
        let mut back: Vec<_> = (0..view.rank()).collect();
        back.sort_by_key(|&place| stretches.axes[place]);
        Ok(fitted(ArrayD::from_shape_vec(stretches.sorted.dims, values))?.permuted_axes(back))
    }

    /// Loads a view in row-major order.
    pub fn load<T: Wide>(&mut self, view: &View) -> Done<Vec<T>> {
        let array = self.load_compact(view)?;
        if array.len() == view.count() && array.is_standard_layout() {
            return Ok(array.into_raw_vec_and_offset().0);
        }
        flatten(array.view(), &view.dims)
    }

    pub fn load_optional<T: Wide>(&mut self, view: &Option<View>) -> Done<Option<Vec<T>>> {
        view.as_ref().map(|view| self.load(view)).transpose()
    }

    /// Loads indices into a dimension of the given size.
    pub fn load_indices(&mut self, view: &View, size: usize) -> Done<Vec<usize>> {
        self.load_positions(view, size, Negative::Faults)
    }

    /// As `load_indices`, for an operator that may take negative indices.
    pub fn load_positions(
        &mut self,
        view: &View,
        size: usize,
        negative: Negative,
    ) -> Done<Vec<usize>> {
        let check = |index: i64| {
            let start = if index < 0 && negative == Negative::FromEnd { size } else { 0 };
            let at = isize::try_from(index).ok().and_then(|index| start.checked_add_signed(index));
            at.filter(|at| *at < size).ok_or(Fault::Index { index, size })
        };
        self.load(view)?.into_iter().map(check).collect()
    }

    /// Stores values that are in row-major order.
    pub fn store<T: Wide>(&mut self, view: &View, values: &[T]) -> Done {
        let stretches = Stretches::new(view);
        let array = fitted(ArrayViewD::from_shape(&view.dims[..], values))?;
        let reordered;
        let mut rest = values;
        if !stretches.is_row_major() {
            reordered = flatten(array.permuted_axes(&stretches.axes[..]), &stretches.sorted.dims)?;
            rest = &reordered;
        }
        for (first, count) in stretches.blocks() {
            let size = view.kind.size();
            self.bytes.resize(count * size, 0);
            T::encode(view.kind, &rest[..count], &mut self.bytes);
            rest = &rest[count..];
            let address = self.address(view, first * size as i64)?;
            if !self.memory.write(address, &self.bytes) {
                return Err(Fault::Memory { address });
            }
        }
        Ok(())
    }

    /// Gives every element the same bits.
    pub fn fill(&mut self, view: &View, bits: Bits) -> Done {
        let size = view.kind.size();
        let bytes = bits.to_le_bytes()[..size].repeat(BLOCK.min(view.count()));
        Stretches::new(view).blocks().try_for_each(|(first, count)| {
            let address = self.address(view, first * size as i64)?;
            let is_written = self.memory.write(address, &bytes[..count * size]);
            is_written.then_some(()).ok_or(Fault::Memory { address })
        })
    }

    /// Stores values from the start of a contiguous view, which takes their shape.
    pub fn store_as<T: Wide>(&mut self, view: &View, dims: Vec<usize>, values: &[T]) -> Done {
        self.shapes.push((view.slot, dims.iter().map(|&dim| dim as i64).collect()));
        if values.is_empty() {
            return Ok(());
        }
        self.store(&View { strides: contiguous_strides(&dims), dims, ..view.clone() }, values)
    }

    pub fn store_optional<T: Wide>(&mut self, view: &Option<View>, values: &[T]) -> Done {
        view.as_ref().map_or(Ok(()), |view| self.store(view, values))
    }
}
