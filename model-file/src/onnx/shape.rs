//! Checked arithmetic on shapes, axes and indices, all of which come from a file.

use super::Outcome;

/// A failed allocation ends the process, so a damaged shape must be an error before it is one.
pub const MAX_ELEMENTS: usize = 1 << 28;
const MAX_RANK: usize = 32;

/// The number of elements, if a twin can hold that many.
pub fn count(shape: &[usize]) -> Outcome<usize> {
    if shape.len() > MAX_RANK {
        return Err(format!("a tensor has {} axes, and a twin takes {MAX_RANK}", shape.len()));
    }
    // An empty axis must not excuse the others, since strides are products of them.
    match shape.iter().try_fold(1_usize, |product, &size| product.checked_mul(size.max(1))) {
        Some(..=MAX_ELEMENTS) => Ok(shape.iter().product()),
        _ => Err(format!("the shape {shape:?} is beyond a twin's {MAX_ELEMENTS} elements")),
    }
}

pub fn size(size: i64) -> Outcome<usize> {
    let fitting = usize::try_from(size).ok().filter(|size| *size <= MAX_ELEMENTS);
    fitting.ok_or_else(|| format!("the size {size} is not from 0 to {MAX_ELEMENTS}"))
}

pub fn sizes(sizes: &[i64]) -> Outcome<Vec<usize>> {
    sizes.iter().copied().map(size).collect()
}

/// A negative index counts from the end.
pub fn index(index: i64, size: usize) -> Outcome<usize> {
    let from_start = if index < 0 { index + size as i64 } else { index };
    let inside = usize::try_from(from_start).ok().filter(|index| *index < size);
    inside.ok_or_else(|| format!("the index {index} is outside an axis of size {size}"))
}

pub fn axis(axis: i64, rank: usize) -> Outcome<usize> {
    index(axis, rank).map_err(|_| format!("a tensor of rank {rank} has no axis {axis}"))
}

/// Axes that must all differ.
pub fn axes(axes: &[i64], rank: usize) -> Outcome<Vec<usize>> {
    let mut resolved = Vec::new();
    for &given in axes {
        let axis = axis(given, rank)?;
        if resolved.contains(&axis) {
            return Err(format!("the axes {axes:?} name one twice"));
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

/// The shape that NumPy's broadcasting gives to both.
pub fn broadcast(left: &[usize], right: &[usize]) -> Outcome<Vec<usize>> {
    let (long, short) = if left.len() < right.len() { (right, left) } else { (left, right) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return Err(format!("the shapes {left:?} and {right:?} do not broadcast"));
        }
    }
    count(&shape)?;
    Ok(shape)
}

/// The same shape with another size on one axis.
pub fn with_size(shape: &[usize], axis: usize, size: usize) -> Outcome<Vec<usize>> {
    let mut shape = shape.to_vec();
    shape[axis] = size;
    count(&shape)?;
    Ok(shape)
}

/// The distance between neighbours along an axis, in elements.
pub fn stride(shape: &[usize], axis: usize) -> usize {
    shape[axis + 1..].iter().product()
}

/// Where on an axis the element at this offset lies.
pub fn coordinate(shape: &[usize], axis: usize, offset: usize) -> usize {
    offset / stride(shape, axis) % shape[axis]
}

/// The batch size, the channels and the remaining axes of an image.
pub fn image(shape: &[usize]) -> Outcome<(usize, usize, &[usize])> {
    match shape {
        [batch, channels, space @ ..] => Ok((*batch, *channels, space)),
        _ => Err(format!("the shape {shape:?} lacks a batch and channels")),
    }
}

pub fn expect(what: &str, shape: &[usize], expected: &[usize]) -> Outcome {
    if shape != expected {
        return Err(format!("the shape of its {what} is {shape:?}, and should be {expected:?}"));
    }
    Ok(())
}
