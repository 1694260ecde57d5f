//! The operators that select or change elements by indices or by a mask.

use crate::call::{Call, IN_PLACE, Operator, PLAIN, Plan, SAME, op, work};
use crate::element::{Bits, Number, Type, Wide};
use crate::memory::{Done, Negative, Run, filled, room};
use crate::refusal::{Checked, computed_if, require};
use crate::view::{View, broadcast, contiguous_strides, offsets, rows, rows_mut};

pub(crate) const OPERATORS: &[Operator] = &[
    op("Embedding", 2, SAME, |c| {
        select(c, c.tensor(0)?.with_rank(2..=2)?, 0, c.indices(1)?, Negative::Faults)
    }),
    op("GatherV2", 3, SAME, |c| select_along(c, c.indices(2)?, Negative::FromEnd)),
    op("IndexSelect", 3, SAME, |c| {
        select_along(c, c.indices(2)?.with_rank(0..=1)?, Negative::Faults)
    }),
    op("Take", 2, SAME, take),
    op("Gather", 3, SAME, gather),
    op("Scatter", 5, IN_PLACE | SAME, |c| scatter(c, tensor_source(c)?, c.mode(4, 2)?)),
    op("ScatterValue", 5, IN_PLACE | SAME, |c| scatter(c, scalar_source(c)?, c.mode(4, 2)?)),
    op("ScatterAdd", 4, SAME, |c| scatter(c, tensor_source(c)?, 1)),
    op("IndexAdd", 5, SAME, index_add),
    op("IndexCopy", 4, IN_PLACE | SAME, index_copy),
    op("IndexFillTensor", 4, IN_PLACE | SAME, index_fill),
    op("InplaceMaskedFillScalar", 0, PLAIN, |c| masked_fill(c, Source::Scalar(c.scalar(2)?))),
    op("InplaceMaskedFillTensor", 0, PLAIN, masked_fill_from_tensor),
    op("SWhere", 3, PLAIN, choose),
];

/// Where the new values of a change come from.
enum Source {
    Tensor(View),
    Scalar(Number),
}

impl Source {
    /// Loads `count` values, as elements of type `kind`.
    fn load<T: Wide>(&self, run: &mut Run<'_>, kind: Type, count: usize) -> Done<Vec<T>> {
        match self {
            Self::Tensor(view) => run.load(view),
            Self::Scalar(number) => {
                filled(count, Number { kind, bytes: number.bits(kind).to_le_bytes() }.get())
            }
        }
    }
}

fn select_along(call: &Call<'_>, indices: View, negative: Negative) -> Plan {
    let x = call.tensor(0)?.raised(1);
    let axis = call.axis(1, x.rank())?;
    select(call, x, axis, indices, negative)
}

fn select(call: &Call<'_>, x: View, axis: usize, indices: View, negative: Negative) -> Plan {
    let out =
        call.out()?.shaped(&[&x.dims[..axis], &indices.dims, &x.dims[axis + 1..]].concat())?;
    let (size, inner) = (x.dims[axis], x.dims[axis + 1..].iter().product());
    work(move |run| {
        let indices = run.load_positions(&indices, size, negative)?;
        let mut picked = room::<Bits>(out.count())?;
        if axis == 0 {
            // A table of embeddings is far larger than the rows that are taken from it.
            for &index in &indices {
                picked.extend(run.load::<Bits>(&x.narrow(0, index, 1))?);
            }
        } else {
            for block in rows(&run.load::<Bits>(&x)?, size * inner) {
                picked.extend(indices.iter().flat_map(|index| &block[index * inner..][..inner]));
            }
        }
        run.store(&out, &picked)
    })
}

fn take(call: &Call<'_>) -> Plan {
    let (x, indices) = (call.tensor(0)?, call.indices(1)?);
    let out = call.out()?.shaped(&indices.dims)?;
    work(move |run| {
        let (values, indices) =
            (run.load::<Bits>(&x)?, run.load_positions(&indices, x.count(), Negative::FromEnd)?);
        run.store(&out, &indices.into_iter().map(|at| values[at]).collect::<Vec<_>>())
    })
}

/// The elements of a tensor that an index tensor names, by replacing its own position in one axis.
struct Places {
    x: View,
    axis: usize,
    indices: View,
}

impl Places {
    fn new(call: &Call<'_>) -> Checked<Self> {
        let (x, indices) = (call.tensor(0)?.raised(1), call.indices(2)?.raised(1));
        let (axis, indices) = (call.axis(1, x.rank())?, indices.with_rank(x.rank()..=x.rank())?);
        let fits = (0..x.rank()).all(|other| other == axis || indices.dims[other] <= x.dims[other]);
        require!(fits, 2, "has shape {:?}, which is larger than {:?}", indices.dims, x.dims);
        Ok(Self { x, axis, indices })
    }

    /// The row-major positions in `x`.
    fn load(&self, run: &mut Run<'_>) -> Done<Vec<usize>> {
        let mut strides = contiguous_strides(&self.x.dims);
        let step = std::mem::take(&mut strides[self.axis]) as usize;
        let indices = run.load_indices(&self.indices, self.x.dims[self.axis])?;
        let starts = offsets(&self.indices.dims, &strides);
        Ok(starts.zip(indices).map(|(start, index)| start as usize + index * step).collect())
    }

    /// Combines each named element with one of `source`, and stores the whole tensor.
    fn change<T: Wide>(
        self,
        source: Source,
        out: View,
        combine: impl Fn(T, T) -> T + Send + Sync + 'static,
    ) -> Plan {
        work(move |run| {
            let (mut values, places) = (run.load(&self.x)?, self.load(run)?);
            for (&at, new) in places.iter().zip(source.load(run, self.x.kind, places.len())?) {
                values[at] = combine(values[at], new);
            }
            run.store(&out, &values)
        })
    }
}

fn gather(call: &Call<'_>) -> Plan {
    let places = Places::new(call)?;
    let out = call.out()?.shaped(&places.indices.dims)?;
    work(move |run| {
        let (values, places) = (run.load::<Bits>(&places.x)?, places.load(run)?);
        run.store(&out, &places.into_iter().map(|at| values[at]).collect::<Vec<_>>())
    })
}

fn tensor_source(call: &Call<'_>) -> Checked<Source> {
    let (x, dims) = (call.tensor(0)?, call.indices(2)?.raised(1).dims);
    let mut source = call.tensor(3)?.typed_as(&x)?.raised(1).with_rank(dims.len()..=dims.len())?;
    let covers = source.dims.iter().zip(&dims).all(|(own, dim)| own >= dim);
    require!(covers, 3, "has shape {:?}, which is smaller than {dims:?}", source.dims);
    source.dims = dims;
    Ok(Source::Tensor(source))
}

fn scalar_source(call: &Call<'_>) -> Checked<Source> {
    call.scalar(3).map(Source::Scalar)
}

/// Mode 0 replaces, 1 adds and 2 multiplies.
fn scatter(call: &Call<'_>, source: Source, mode: i64) -> Plan {
    let places = Places::new(call)?;
    let out = call.out()?.shaped(&places.x.dims)?;
    match (mode, out.kind.is_float()) {
        (0, _) => places.change(source, out, |_, new: Bits| new),
        (1, true) => places.change(source, out, |old: f64, new| old + new),
        (1, false) => places.change(source, out, i64::wrapping_add),
        (_, true) => places.change(source, out, |old: f64, new| old * new),
        (_, false) => places.change(source, out, i64::wrapping_mul),
    }
}

/// The tensor, the axis, the indices of slices along it, and a new slice for each index.
fn slices(call: &Call<'_>) -> Checked<(View, usize, View, View)> {
    let (x, indices) = (call.tensor(0)?.raised(1), call.indices(2)?.with_rank(0..=1)?);
    let axis = call.axis(1, x.rank())?;
    let source = call.tensor(3)?.typed_as(&x)?.shaped(&x.dims_with(axis, indices.count()))?;
    Ok((x, axis, indices, source))
}

fn index_add(call: &Call<'_>) -> Plan {
    let ((x, axis, indices, source), alpha) = (slices(call)?, call.scalar(4)?);
    let out = call.out()?.shaped(&x.dims)?;
    let indices = indices.raised(x.rank()).swap(axis, x.rank() - 1).expand(&source.dims)?;
    let (places, source) = (Places { x, axis, indices }, Source::Tensor(source));
    let (float, integer): (f64, i64) = (alpha.get(), alpha.get());
    if out.kind.is_float() {
        return places.change(source, out, move |old: f64, new| old + float * new);
    }
    computed_if!(float.fract() == 0.0, "a fraction as the factor of integers");
    places.change(source, out, move |old: i64, new| old.wrapping_add(integer.wrapping_mul(new)))
}

fn index_copy(call: &Call<'_>) -> Plan {
    let (x, axis, indices, source) = slices(call)?;
    let out = call.out()?.shaped(&x.dims)?;
    let (x, source, out) = (x.swap(0, axis), source.swap(0, axis), out.swap(0, axis));
    work(move |run| {
        let (indices, new) = (run.load_indices(&indices, x.dims[0])?, run.load::<Bits>(&source)?);
        // In place, as for a cache of keys, only the named slices are touched.
        if x.slot != out.slot {
            let old = run.load::<Bits>(&x)?;
            run.store(&out, &old)?;
        }
        let mut slices = indices.iter().zip(rows(&new, x.dims[1..].iter().product()));
        slices.try_for_each(|(&index, slice)| run.store(&out.narrow(0, index, 1), slice))
    })
}

fn index_fill(call: &Call<'_>) -> Plan {
    let (x, indices, value) = (call.tensor(0)?.raised(1), call.integers(2)?, call.scalar(3)?);
    let (axis, out) = (call.axis(1, x.rank())?, call.out()?.shaped(&x.dims)?);
    let (size, value) = (x.dims[axis] as i64, value.bits(x.kind));
    let exist = indices.iter().all(|index| (-size..size).contains(index));
    require!(exist, 2, "holds an index that is out of range for a dimension of size {size}");
    let indices: Vec<_> = indices.iter().map(|index| index.rem_euclid(size) as usize).collect();
    let (x, out) = (x.along(&[axis]), out.along(&[axis]));
    work(move |run| {
        let mut values = run.load::<Bits>(&x)?;
        for row in rows_mut(&mut values, x.width()) {
            for &index in &indices {
                row[index] = value;
            }
        }
        run.store(&out, &values)
    })
}

pub(crate) fn mask(call: &Call<'_>, at: usize) -> Checked<View> {
    let mask = call.tensor(at)?;
    let allowed = matches!(mask.kind, Type::Bool | Type::U8 | Type::I8);
    require!(allowed, at, "has type {}, and needs ACL_BOOL", mask.kind);
    Ok(mask)
}

fn blend<T: Wide>(mask: View, chosen: Source, other: View, out: View) -> Plan {
    work(move |run| {
        let (mask, mut values) = (run.load::<i64>(&mask)?, run.load::<T>(&other)?);
        let chosen = chosen.load(run, out.kind, values.len())?;
        for ((value, chosen), set) in values.iter_mut().zip(chosen).zip(mask) {
            *value = if set != 0 { chosen } else { *value };
        }
        run.store(&out, &values)
    })
}

/// Takes `chosen` where the mask is set, and `other` elsewhere.
fn by_mask(mask: View, chosen: Source, other: View, out: View) -> Plan {
    let (mask, other) = (mask.expand(&out.dims)?, other.expand(&out.dims)?);
    let (chosen, kind) = match chosen {
        Source::Tensor(view) => (Source::Tensor(view.expand(&out.dims)?), view.kind),
        scalar => (scalar, out.kind),
    };
    let blend = if kind.is_float() || other.kind.is_float() { blend::<f64> } else { blend::<i64> };
    blend(mask, chosen, other, out)
}

fn masked_fill(call: &Call<'_>, value: Source) -> Plan {
    by_mask(mask(call, 1)?, value, call.out()?, call.out()?)
}

fn masked_fill_from_tensor(call: &Call<'_>) -> Plan {
    let value = call.tensor(2)?.shaped(&[])?;
    computed_if!(
        value.kind.converts_to(call.out()?.kind),
        "a value of a wider kind than the tensor"
    );
    masked_fill(call, Source::Tensor(value))
}

fn choose(call: &Call<'_>) -> Plan {
    let (mask, chosen, other) = (mask(call, 0)?, call.tensor(1)?, call.tensor(2)?);
    let dims = broadcast(&broadcast(&mask.dims, &chosen.dims, 1)?, &other.dims, 2)?;
    let out = call.out()?.shaped(&dims)?.holding(chosen.kind.promote(other.kind, 2)?)?;
    by_mask(mask, Source::Tensor(chosen), other, out)
}
