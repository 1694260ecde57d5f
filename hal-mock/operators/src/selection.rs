//! Indexing by several tensors at once, and the operators whose results are as long as a mask says.

use std::iter;

use crate::call::{Call, Operator, PLAIN, Plan, SAME, SHAPING, op, work, work_for};
use crate::element::{Bits, Type, Wide};
use crate::indexing::mask;
use crate::memory::{Done, Negative, Run, filled, room};
use crate::refusal::{Checked, computed_if, require};
use crate::view::{View, bounded, broadcast, contiguous_strides, offsets};
use crate::{Fault, Refusal};

pub(crate) const OPERATORS: &[Operator] = &[
    op("Index", 2, SAME, index),
    op("IndexPutImpl", 0, PLAIN, index_put),
    op("InplaceMaskedScatter", 0, PLAIN, masked_scatter),
    op("MaskedSelect", 2, SAME | SHAPING, masked_select),
    op("Nonzero", 1, SHAPING, |c| nonzero(c, false)),
    op("NonzeroV2", 1, SHAPING, |c| nonzero(c, true)),
    op("OneHot", 5, PLAIN, one_hot),
];

/// The elements that index tensors name together, as in NumPy.
struct Named {
    x: View,
    /// Each axis that is indexed, with its indices, which have been broadcast.
    indices: Vec<(usize, View)>,
    /// The axes that are taken whole, and stand before and after the indices' own in the result.
    whole: [Vec<usize>; 2],
    dims: Vec<usize>,
}

impl Named {
    /// An empty tensor in the list stands for a whole axis. `None` if all are empty.
    fn new(call: &Call<'_>) -> Checked<Option<Self>> {
        let (x, all) = (call.tensor(0)?, call.tensors(1)?);
        require!(all.len() <= x.rank(), 1, "holds {} tensors for {} axes", all.len(), x.rank());
        let mut indices: Vec<_> = all.into_iter().enumerate().collect();
        indices.retain(|(_, view)| view.dims != [0]);
        let mut shape = Vec::new();
        for (_, view) in &indices {
            computed_if!(!matches!(view.kind, Type::Bool | Type::U8), "a mask for an index");
            require!(matches!(view.kind, Type::I32 | Type::I64), 1, "holds {}", view.kind);
            shape = broadcast(&shape, &view.dims, 1)?;
        }
        let Some(((first, _), (last, _))) = indices.first().zip(indices.last()) else {
            return Ok(None);
        };
        let place = if last - first + 1 == indices.len() { *first } else { 0 };
        let mut before: Vec<_> = (0..x.rank()).collect();
        before.retain(|axis| indices.iter().all(|(indexed, _)| indexed != axis));
        let after = before.split_off(place);
        let sizes = |axes: &[usize]| Vec::from_iter(axes.iter().map(|&axis| x.dims[axis]));
        let dims = [sizes(&before), shape.clone(), sizes(&after)].concat();
        bounded(&dims)?;
        for (_, view) in &mut indices {
            *view = view.expand(&shape)?;
        }
        Ok(Some(Self { x, indices, whole: [before, after], dims }))
    }

    /// Their row-major positions in `x`.
    fn load(&self, run: &mut Run<'_>) -> Done<Vec<usize>> {
        let strides = contiguous_strides(&self.x.dims);
        let mut starts = filled(self.indices[0].1.count(), 0)?;
        for (axis, view) in &self.indices {
            let indices = run.load_positions(view, self.x.dims[*axis], Negative::FromEnd)?;
            for (start, index) in starts.iter_mut().zip(indices) {
                *start += index * strides[*axis] as usize;
            }
        }
        let [before, after] = self.whole.each_ref().map(|axes| {
            let (dims, strides): (Vec<_>, Vec<_>) =
                axes.iter().map(|&axis| (self.x.dims[axis], strides[axis])).unzip();
            offsets(&dims, &strides).map(|offset| offset as usize).collect::<Vec<_>>()
        });
        let mut positions = room(self.dims.iter().product())?;
        for (outer, start) in before.iter().flat_map(|outer| iter::repeat(outer).zip(&starts)) {
            positions.extend(after.iter().map(|inner| outer + start + inner));
        }
        Ok(positions)
    }

    fn change<T: Wide>(self, source: View, combine: fn(T, T) -> T) -> Plan {
        work_for(source.count(), move |run| {
            let (mut values, positions) = (run.load(&self.x)?, self.load(run)?);
            for (at, new) in positions.into_iter().zip(run.load(&source)?) {
                values[at] = combine(values[at], new);
            }
            run.store(&self.x, &values)
        })
    }
}

fn index(call: &Call<'_>) -> Plan {
    let (named, out) = (Named::new(call)?, call.out()?);
    // An index that is empty cannot be told from a whole axis, but by the result.
    if out.count() == 0 {
        return work(|_| Ok(()));
    }
    let none = || Refusal::Invalid { argument: 1, why: "holds no index".to_owned() };
    let named = named.ok_or_else(none)?;
    let out = out.shaped(&named.dims)?;
    work(move |run| {
        let (values, positions) = (run.load::<Bits>(&named.x)?, named.load(run)?);
        run.store(&out, &positions.into_iter().map(|at| values[at]).collect::<Vec<_>>())
    })
}

fn index_put(call: &Call<'_>) -> Plan {
    let (named, mut source, adds) = (Named::new(call)?, call.tensor(2)?, call.flag(3)?);
    let Some(named) = named else { return work(|_| Ok(())) };
    while source.rank() > named.dims.len() && source.dims[0] == 1 {
        source = source.shaped(&source.dims[1..])?;
    }
    let source = source.typed_as(&named.x)?.expand(&named.dims)?;
    match (adds, source.kind.is_float()) {
        (false, _) => named.change(source, |_, new: Bits| new),
        (true, true) => named.change(source, |old: f64, new| old + new),
        (true, false) => named.change(source, i64::wrapping_add),
    }
}

fn masked_scatter(call: &Call<'_>) -> Plan {
    let x = call.out()?;
    let (mask, source) = (mask(call, 1)?.expand(&x.dims)?, call.tensor(2)?.typed_as(&x)?);
    work(move |run| {
        let (mut values, new) = (run.load::<Bits>(&x)?, run.load::<Bits>(&source)?);
        let chosen = values.iter_mut().zip(run.load::<i64>(&mask)?).filter(|(_, set)| *set != 0);
        for (index, (value, _)) in chosen.enumerate() {
            *value =
                *new.get(index).ok_or(Fault::Index { index: index as i64, size: new.len() })?;
        }
        run.store(&x, &values)
    })
}

/// An output that is filled from its start, and then takes the shape of the result.
fn with_room(out: View, most: usize) -> Checked<View> {
    let (count, dense) = (out.count(), contiguous_strides(&out.dims));
    require!(count >= most, out.argument, "has {count} elements, and may need {most}");
    let mut axes = out.dims.iter().zip(&out.strides).zip(dense);
    let is_dense = count == 0 || axes.all(|((dim, stride), dense)| *dim == 1 || *stride == dense);
    computed_if!(is_dense, "an output that is not contiguous");
    Ok(out)
}

fn masked_select(call: &Call<'_>) -> Plan {
    let (x, mask) = (call.tensor(0)?, mask(call, 1)?);
    let dims = broadcast(&x.dims, &mask.dims, 1)?;
    let (x, mask) = (x.expand(&dims)?, mask.expand(&dims)?);
    let out = with_room(call.out()?, x.count())?;
    work(move |run| {
        let pairs = run.load::<Bits>(&x)?.into_iter().zip(run.load::<i64>(&mask)?);
        let picked: Vec<_> = pairs.filter(|(_, set)| *set != 0).map(|(value, _)| value).collect();
        run.store_as(&out, vec![picked.len()], &picked)
    })
}

/// The result has a row for each element that is set, or a column if it is `transposed`.
fn nonzero(call: &Call<'_>, transposed: bool) -> Plan {
    let (x, out) = (call.tensor(0)?, call.indices(1)?);
    let out = with_room(out, bounded(&[x.count(), x.rank()])?)?;
    work(move |run| {
        let (values, strides) = (run.load::<f64>(&x)?, contiguous_strides(&x.dims));
        let set: Vec<_> = (0..values.len()).filter(|&at| values[at] != 0.0).collect();
        let (count, rank) = (set.len(), x.rank());
        let mut positions = room(count * rank)?;
        positions.extend((0..count * rank).map(|at| {
            let (which, axis) =
                if transposed { (at % count, at / count) } else { (at / rank, at % rank) };
            set[which] as i64 / strides[axis] % x.dims[axis] as i64
        }));
        run.store_as(
            &out,
            if transposed { vec![rank, count] } else { vec![count, rank] },
            &positions,
        )
    })
}

/// An index that is no class sets nothing.
fn one_hot(call: &Call<'_>) -> Plan {
    let (x, classes, out) = (call.indices(0)?, call.size(1)?, call.out()?);
    let value = |at| call.tensor(at)?.typed_as(&out)?.shaped(&[]);
    let (on, off, axis) = (value(2)?, value(3)?, call.axis(4, x.rank() + 1)?);
    let out = out.shaped(&x.clone().insert(axis, classes).dims)?.along(&[axis]);
    work_for(out.count(), move |run| {
        let (on, off) = (run.load::<Bits>(&on)?[0], run.load::<Bits>(&off)?[0]);
        let mut values = room(out.count())?;
        for index in run.load::<i64>(&x)? {
            values.extend((0..classes as i64).map(|class| if class == index { on } else { off }));
        }
        run.store(&out, &values)
    })
}
