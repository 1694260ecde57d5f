//! The bytes that a strided view occupies.

use alloc::vec::Vec;

use aclguard_hal::table::known;

use super::call::TensorView;
use crate::order::Extent;

/// It bounds the work for a view whose strides overlap. The runs beyond it are not checked.
const MOST_RUNS: usize = 1 << 20;

/// A dimension, whose stride is in bits.
#[derive(Clone, Copy)]
struct Axis {
    count: u64,
    stride: u64,
}

/// A view as runs of equal rows. A run starts at each combination of the outer axes.
pub(super) struct Layout {
    /// The bit at which the lowest element starts, counted from the tensor's address.
    first: i64,
    /// The bits of one row, which is 0 for a view with no elements.
    width: u64,
    rows: Axis,
    outer: Vec<Axis>,
}

fn bits_of(data_type: i64) -> Option<u64> {
    const TYPES: &[(u64, &[i64])] = &[
        (1, &[known("ACL_UINT1")]),
        (4, &[known("ACL_INT4"), known("ACL_FLOAT4_E1M2"), known("ACL_FLOAT4_E2M1")]),
        (8, &[known("ACL_INT8"), known("ACL_UINT8"), known("ACL_BOOL"), known("ACL_HIFLOAT8")]),
        (8, &[known("ACL_FLOAT8_E5M2"), known("ACL_FLOAT8_E4M3FN"), known("ACL_FLOAT8_E8M0")]),
        (16, &[known("ACL_FLOAT16"), known("ACL_BF16"), known("ACL_INT16"), known("ACL_UINT16")]),
        (
            32,
            &[known("ACL_FLOAT"), known("ACL_INT32"), known("ACL_UINT32"), known("ACL_COMPLEX32")],
        ),
        (
            64,
            &[known("ACL_DOUBLE"), known("ACL_INT64"), known("ACL_UINT64"), known("ACL_COMPLEX64")],
        ),
        (128, &[known("ACL_COMPLEX128")]),
    ];
    TYPES.iter().find(|(_, types)| types.contains(&data_type)).map(|&(bits, _)| bits)
}

impl Layout {
    const ONE_ROW: Axis = Axis { count: 1, stride: 0 };

    /// As much of the view as is known: all of it, its first element, or nothing.
    pub fn of(view: &TensorView<'_>) -> Option<Self> {
        let bits = view.data_type.and_then(bits_of);
        let first = match view.offset? {
            0 => 0,
            offset => offset.checked_mul(bits? as i64)?,
        };
        let is_empty = view.dims.is_some_and(|dims| dims.iter().any(|&dim| dim <= 0));
        let least =
            Self { first, width: u64::from(!is_empty), rows: Self::ONE_ROW, outer: Vec::new() };
        match (view.dims.filter(|_| !is_empty), view.strides, bits) {
            (Some(dims), Some(strides), Some(bits)) => Self::exact(dims, strides, bits, first),
            _ => Some(least),
        }
    }

    /// `None` if the view is larger than any memory.
    fn exact(dims: &[i64], strides: &[i64], bits: u64, mut first: i64) -> Option<Self> {
        let (mut axes, mut dense, mut span, mut width) = (Vec::new(), 1_i64, bits as i64, bits);
        for (index, &count) in dims.iter().enumerate().rev().filter(|(_, count)| **count > 1) {
            let stride = strides.get(index).copied().unwrap_or(dense).checked_mul(bits as i64)?;
            dense = dense.saturating_mul(count);
            let reach = stride.checked_mul(count - 1)?;
            span = span.checked_add(reach.checked_abs()?)?;
            first = first.checked_add(reach.min(0))?;
            // Most views are dense, and need no list of axes.
            match stride.unsigned_abs() {
                stride if stride <= width => width += stride * (count as u64 - 1),
                stride => axes.push(Axis { count: count as u64, stride }),
            }
        }
        first.checked_add(span)?;
        axes.sort_unstable_by_key(|axis| axis.stride);
        let mut axes = axes.into_iter().peekable();
        while let Some(axis) = axes.next_if(|axis| axis.stride <= width) {
            width += axis.stride * (axis.count - 1);
        }
        // An extent holds its pitch as 32 bits of whole bytes.
        let is_pitch =
            |axis: &Axis| axis.stride.is_multiple_of(8) && u32::try_from(axis.stride / 8).is_ok();
        let mut rows = axes.next_if(is_pitch).unwrap_or(Self::ONE_ROW);
        while let Some(axis) = axes.next_if(|axis| {
            rows.stride > 0
                && axis.stride.is_multiple_of(rows.stride)
                && axis.stride / rows.stride <= rows.count
        }) {
            rows.count += axis.stride / rows.stride * (axis.count - 1);
        }
        Some(Self { first, width, rows, outer: axes.collect() })
    }

    /// Each run's distance in bytes from the tensor's address, and its bytes from there.
    pub fn runs(&self) -> impl Iterator<Item = (i64, Extent)> {
        let runs = self.outer.iter().fold(1, |runs: u64, axis| runs.saturating_mul(axis.count));
        (0..if self.width == 0 { 0 } else { runs }).take(MOST_RUNS).map(|mut run| {
            let mut start = self.first;
            for axis in &self.outer {
                start += (run % axis.count * axis.stride) as i64;
                run /= axis.count;
            }
            let width = (start.rem_euclid(8) as u64 + self.width).div_ceil(8);
            (start.div_euclid(8), Extent::strided(0, width, self.rows.stride / 8, self.rows.count))
        })
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use super::*;
    use crate::validator::decode::Arg;

    fn layout(data_type: &str, dims: &[i64], strides: &[i64], offset: i64) -> Option<Layout> {
        let (data_type, offset) = (Some(known(data_type)), Some(offset));
        let (dims, strides) = (Some(dims), Some(strides));
        Layout::of(&TensorView { data_type, dims, strides, offset, data: Arg::Unknown })
    }

    #[test]
    fn runs_hold_exactly_the_bytes_of_the_elements() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..if cfg!(miri) { 3 } else { 3000 } {
            let types = [("ACL_INT4", 4), ("ACL_INT8", 8), ("ACL_FLOAT16", 16), ("ACL_FLOAT", 32)];
            let (name, bits) = random.choice(types).unwrap();
            let dims: Vec<_> = (0..random.usize(..5)).map(|_| random.i64(0..5)).collect();
            let strides: Vec<_> = dims.iter().map(|_| random.i64(-6..25)).collect();
            let offset = random.i64(80..90);
            let mut elements = alloc::vec![offset];
            for (&dim, &stride) in dims.iter().zip(&strides) {
                let along =
                    |at: &i64| (0..dim).map(|index| at + index * stride).collect::<Vec<_>>();
                elements = elements.iter().flat_map(along).collect();
            }
            let bytes = |at: &i64| at * bits / 8..((at + 1) * bits + 7) / 8;
            let expected: BTreeSet<_> = elements.iter().flat_map(bytes).collect();
            let mut found = BTreeSet::new();
            for (start, extent) in layout(name, &dims, &strides, offset).unwrap().runs() {
                let inside = extent.range().filter(|&at| extent.overlaps(&Extent::bytes(at, 1)));
                found.extend(inside.map(|at| start + at as i64));
            }
            assert_eq!(found, expected, "{name} {dims:?} {strides:?} {offset}");
        }
    }

    #[test]
    fn a_view_with_gaps_in_one_dimension_is_one_run() {
        let runs = |dims, strides| layout("ACL_FLOAT", dims, strides, 0).unwrap().runs().count();
        assert_eq!(runs(&[2, 3, 4], &[]), 1);
        assert_eq!(runs(&[1000, 1000, 4], &[8000, 8, 1]), 1);
        assert_eq!(runs(&[1000, 500, 4], &[8000, 8, 1]), 1000);
        assert!(layout("ACL_FLOAT", &[i64::MAX, 3], &[i64::MIN, 1], 0).is_none());
    }
}
