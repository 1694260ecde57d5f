//! Strided views, and the arithmetic of shapes.

use crate::Tensor;
use crate::element::Type;
use crate::refusal::{Checked, computed_if, require};

pub(crate) const MAX_RANK: usize = 8;

/// The most elements of a tensor or an intermediate. It keeps every product of sizes in range.
const MAX_COUNT: usize = if usize::BITS > 32 { 1 << 30 } else { 1 << 26 };

/// A checked tensor. Its size is within `MAX_COUNT`, and its offsets cannot overflow.
#[derive(Clone)]
pub(crate) struct View {
    /// The index of the argument that holds it.
    pub argument: usize,
    /// The index of its address.
    pub slot: usize,
    pub kind: Type,
    pub format: i32,
    pub dims: Vec<usize>,
    /// The stride of a dimension of size 1 is 0.
    pub strides: Vec<i64>,
    pub offset: i64,
}

/// The number of elements of a shape that is not too large to compute.
///
/// The other dimensions of an empty shape count too, since kernels loop over them.
pub(crate) fn bounded(dims: &[usize]) -> Checked<usize> {
    let most = dims.iter().fold(1_usize, |count, &dim| count.saturating_mul(dim.max(1)));
    computed_if!(most <= MAX_COUNT, "more than {MAX_COUNT} elements");
    Ok(dims.iter().product())
}

/// A size that the given argument holds or leads to.
pub(crate) fn size(value: impl Into<i128>, argument: usize) -> Checked<usize> {
    let value = value.into();
    require!(value >= 0, argument, "gives the negative size {value}");
    bounded(&[usize::try_from(value).unwrap_or(usize::MAX)])
}

pub(crate) fn contiguous_strides(dims: &[usize]) -> Vec<i64> {
    (0..dims.len()).map(|axis| dims[axis + 1..].iter().product::<usize>() as i64).collect()
}

/// The shape that `dims` and those of `argument` broadcast to.
pub(crate) fn broadcast(dims: &[usize], other: &[usize], argument: usize) -> Checked<Vec<usize>> {
    let (long, short) = if dims.len() > other.len() { (dims, other) } else { (other, dims) };
    let mut both = long.to_vec();
    for (dim, &size) in both.iter_mut().rev().zip(short.iter().rev()) {
        let meet = *dim == size || *dim == 1 || size == 1;
        require!(meet, argument, "has shape {other:?}, which does not broadcast with {dims:?}");
        *dim = if size == 1 { *dim } else { size };
    }
    bounded(&both)?;
    Ok(both)
}

impl View {
    pub fn new(tensor: &Tensor, argument: usize, slot: usize) -> Checked<Self> {
        let kind = Type::of(tensor.data_type.into(), argument)?;
        let rank = tensor.dims.len();
        require!(rank <= MAX_RANK, argument, "has {rank} dimensions, and the most is {MAX_RANK}");
        let dims: Vec<_> =
            tensor.dims.iter().map(|&dim| size(dim, argument)).collect::<Checked<_>>()?;
        let count = bounded(&dims)?;
        let mut strides = tensor.strides.clone();
        if strides.is_empty() {
            strides = contiguous_strides(&dims);
        }
        require!(strides.len() == rank, argument, "has {rank} dimensions but other strides");
        let mut reach = u128::from(tensor.offset.unsigned_abs());
        for (stride, &dim) in strides.iter_mut().zip(&dims) {
            *stride = if dim == 1 || count == 0 { 0 } else { *stride };
            reach += u128::from(stride.unsigned_abs()) * dim as u128;
        }
        computed_if!(reach < 1 << 56, "a view that is larger than any memory");
        Ok(Self {
            argument,
            slot,
            kind,
            format: tensor.format,
            dims,
            strides,
            offset: tensor.offset,
        })
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn count(&self) -> usize {
        self.dims.iter().product()
    }

    /// The size of the last dimension, which is 1 for a view that has none.
    pub fn width(&self) -> usize {
        self.dims.last().copied().unwrap_or(1)
    }

    pub fn with_rank(self, ranks: std::ops::RangeInclusive<usize>) -> Checked<Self> {
        let (rank, least, most) = (self.rank(), ranks.start(), ranks.end());
        require!(
            rank >= *least,
            self.argument,
            "has {rank} dimensions, and needs at least {least}"
        );
        require!(rank <= *most, self.argument, "has {rank} dimensions, and the most is {most}");
        Ok(self)
    }

    /// Requires the type of another view.
    pub fn typed_as(self, other: &Self) -> Checked<Self> {
        let (kind, needed) = (self.kind, other.kind);
        require!(kind == needed, self.argument, "has type {kind}, and needs {needed}");
        Ok(self)
    }

    /// Requires a type that a result of type `result` converts to.
    pub fn holding(self, result: Type) -> Checked<Self> {
        let kind = self.kind;
        let holds = result.converts_to(kind);
        require!(holds, self.argument, "has type {kind}, which cannot hold a result of {result}");
        Ok(self)
    }

    /// Requires a shape, and takes it. Dimensions of size 1 may differ, as programs rely on that.
    pub fn shaped(&self, dims: &[usize]) -> Checked<Self> {
        let mut own = self.dims.iter().zip(&self.strides).filter(|(dim, _)| **dim != 1);
        let same = own.clone().map(|(dim, _)| dim).eq(dims.iter().filter(|dim| **dim != 1));
        require!(same, self.argument, "has shape {:?}, and needs {dims:?}", self.dims);
        let stride = |&dim| if dim == 1 { 0 } else { own.next().map_or(0, |(_, stride)| *stride) };
        Ok(Self { dims: dims.to_vec(), strides: dims.iter().map(stride).collect(), ..self.clone() })
    }

    /// Repeats the dimensions of size 1, and adds leading ones, to reach a shape.
    pub fn expand(&self, dims: &[usize]) -> Checked<Self> {
        let mut view = self.clone().raised(dims.len());
        let fits = view.rank() == dims.len()
            && view.dims.iter().zip(dims).all(|(own, dim)| own == dim || *own == 1);
        let own = &self.dims;
        require!(fits, self.argument, "has shape {own:?}, which does not broadcast to {dims:?}");
        bounded(dims)?;
        view.dims = dims.to_vec();
        Ok(view)
    }

    /// Adds leading dimensions of size 1 until there are `rank`.
    pub fn raised(mut self, rank: usize) -> Self {
        while self.rank() < rank {
            self = self.insert(0, 1);
        }
        self
    }

    /// Adds a dimension along which the view repeats.
    pub fn insert(mut self, axis: usize, size: usize) -> Self {
        self.dims.insert(axis, size);
        self.strides.insert(axis, 0);
        self
    }

    /// Splits a dimension in two, whose sizes multiply to its own.
    pub fn split(mut self, axis: usize, outer: usize, inner: usize) -> Self {
        let stride = self.strides[axis];
        let outer_stride = if outer == 1 { 0 } else { stride * inner as i64 };
        self.dims.splice(axis..=axis, [outer, inner]);
        self.strides.splice(axis..=axis, [outer_stride, stride * i64::from(inner != 1)]);
        self
    }

    pub fn narrow(&self, axis: usize, start: usize, size: usize) -> Self {
        let mut view = self.clone();
        view.offset += start as i64 * view.strides[axis];
        view.dims[axis] = size;
        view.strides[axis] *= i64::from(size != 1);
        view
    }

    pub fn permute(&self, axes: &[usize]) -> Self {
        let dims = axes.iter().map(|&axis| self.dims[axis]).collect();
        Self {
            dims,
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            ..self.clone()
        }
    }

    pub fn swap(mut self, one: usize, other: usize) -> Self {
        self.dims.swap(one, other);
        self.strides.swap(one, other);
        self
    }

    /// Moves some dimensions to the end, so that each lane along them loads as a row.
    pub fn along(&self, axes: &[usize]) -> Self {
        let others = (0..self.rank()).filter(|axis| !axes.contains(axis));
        self.permute(&others.chain(axes.iter().copied()).collect::<Vec<_>>())
    }

    /// The shape with another size in one dimension.
    pub fn dims_with(&self, axis: usize, size: usize) -> Vec<usize> {
        let mut dims = self.dims.clone();
        dims[axis] = size;
        dims
    }
}

/// The offsets of the elements of a strided shape, in row-major order.
pub(crate) fn offsets<'a>(dims: &'a [usize], strides: &'a [i64]) -> impl Iterator<Item = i64> + 'a {
    let mut position = vec![0; dims.len()];
    let mut next = 0;
    (0..dims.iter().product::<usize>()).map(move |_| {
        let offset = next;
        for axis in (0..dims.len()).rev() {
            position[axis] += 1;
            next += strides[axis];
            if position[axis] < dims[axis] {
                break;
            }
            position[axis] = 0;
            next -= strides[axis] * dims[axis] as i64;
        }
        offset
    })
}

/// The rows of a flat array. It has none if they are empty.
pub(crate) fn rows<T>(values: &[T], width: usize) -> std::slice::ChunksExact<'_, T> {
    values.chunks_exact(width.max(1))
}

pub(crate) fn rows_mut<T>(values: &mut [T], width: usize) -> std::slice::ChunksExactMut<'_, T> {
    values.chunks_exact_mut(width.max(1))
}
