//! Casts, copies, fills, and the operators that rearrange or pad elements.

use crate::call::{Call, IN_PLACE, Operator, PLAIN, Plan, SAME, op, work, work_for};
use crate::element::{Bits, Number, Type, Wide};
use crate::memory::{Done, Run, room};
use crate::refusal::{Checked, computed_if, require};
use crate::view::{MAX_RANK, View, bounded, contiguous_strides, rows_mut, size};

pub(crate) const OPERATORS: &[Operator] = &[
    op("Cast", 2, PLAIN, cast),
    op("InplaceCopy", 0, PLAIN, |c| copy(vec![(c.tensor(1)?.expand(&c.out()?.dims)?, c.out()?)])),
    op("InplaceFillScalar", 0, PLAIN, |c| fill(c.out()?, c.scalar(1)?)),
    op("InplaceFillTensor", 0, PLAIN, fill_from_tensor),
    op("InplaceOne", 0, PLAIN, |c| fill(c.out()?, Number::integer(1))),
    op("InplaceZero", 0, PLAIN, |c| fill(c.out()?, Number::integer(0))),
    op("Arange", 3, PLAIN, arange),
    op("Linspace", 3, PLAIN, linspace),
    op("Eye", 2, PLAIN, eye),
    op("Cat", 2, PLAIN, concatenate),
    op("Stack", 2, PLAIN, stack),
    op("SplitTensor", 3, PLAIN, split_evenly),
    op("SplitWithSize", 3, PLAIN, |c| split(c, c.sizes(1)?)),
    op("Expand", 2, SAME, expand),
    op("Flatten", 2, SAME, flatten),
    op("Permute", 2, SAME, permute),
    op("Repeat", 2, SAME, repeat),
    op("RepeatInterleaveInt", 3, SAME, interleave),
    op("RepeatInterleaveIntWithDim", 4, SAME, interleave_along),
    op("Slice", 5, SAME, slice),
    op("Flip", 2, SAME, flip),
    op("Roll", 3, PLAIN, roll),
    op("Tril", 2, IN_PLACE | SAME, |c| triangle(c, false)),
    op("Triu", 2, IN_PLACE | SAME, |c| triangle(c, true)),
    op("ConstantPadNd", 3, SAME, |c| pad(c, Edge::Constant(c.scalar(2)?), None)),
    op("CircularPad2d", 2, SAME, |c| pad(c, Edge::Wrap, Some(2))),
    op("CircularPad3d", 2, SAME, |c| pad(c, Edge::Wrap, Some(3))),
    op("ReflectionPad1d", 2, PLAIN, |c| pad(c, Edge::Reflect, Some(1))),
    op("ReflectionPad2d", 2, PLAIN, |c| pad(c, Edge::Reflect, Some(2))),
    op("ReflectionPad3d", 2, PLAIN, |c| pad(c, Edge::Reflect, Some(3))),
    op("ReplicationPad1d", 2, SAME, |c| pad(c, Edge::Repeat, Some(1))),
    op("ReplicationPad2d", 2, SAME, |c| pad(c, Edge::Repeat, Some(2))),
    op("ReplicationPad3d", 2, SAME, |c| pad(c, Edge::Repeat, Some(3))),
    op("UpsampleNearest2d", 2, PLAIN, |c| upsample(c, [0.0; 2])),
    op("UpsampleNearest2dV2", 4, PLAIN, |c| upsample(c, [c.float(2)?, c.float(3)?])),
];

/// Copies each view to one with as many elements, in row-major order, and converts them.
fn copy(pairs: Vec<(View, View)>) -> Plan {
    fn through<T: Wide>(run: &mut Run<'_>, pairs: &[(View, View)]) -> Done {
        let loaded: Vec<Vec<T>> =
            pairs.iter().map(|(from, _)| run.load(from)).collect::<Done<_>>()?;
        pairs.iter().zip(loaded).try_for_each(|((_, to), values)| run.store(to, &values))
    }
    let all = |test: fn(Type) -> bool| pairs.iter().all(|(from, _)| test(from.kind));
    let through = if pairs.iter().all(|(from, to)| from.kind == to.kind) {
        through::<Bits>
    } else if all(|kind| !kind.is_float()) {
        through::<i64>
    } else if all(|kind| kind.is_float() && kind != Type::F64) {
        through::<f32>
    } else {
        through::<f64>
    };
    work(move |run| through(run, &pairs))
}

/// Copies a view to the output, which must have the shape `dims`.
fn copy_out(call: &Call<'_>, from: View, dims: &[usize]) -> Plan {
    bounded(&from.dims)?;
    copy(vec![(from, call.out()?.shaped(dims)?)])
}

fn cast(call: &Call<'_>) -> Plan {
    let (x, out, kind) = (call.tensor(0)?, call.out()?, call.data_type(1)?);
    computed_if!(kind == out.kind, "an output of another type than the one it casts to");
    copy_out(call, x.clone(), &x.dims)
}

fn fill(out: View, value: Number) -> Plan {
    work(move |run| run.fill(&out, value.bits(out.kind)))
}

fn fill_from_tensor(call: &Call<'_>) -> Plan {
    let out = call.out()?;
    copy(vec![(call.tensor(1)?.shaped(&[])?.expand(&out.dims)?, out)])
}

fn generate<T: Wide>(out: View, value: impl Fn(usize) -> T + Send + Sync + 'static) -> Plan {
    work(move |run| {
        let mut values = room(out.count())?;
        values.extend((0..out.count()).map(&value));
        run.store(&out, &values)
    })
}

fn arange(call: &Call<'_>) -> Plan {
    let (numbers, out) = ([call.scalar(0)?, call.scalar(1)?, call.scalar(2)?], call.out()?);
    let [start, end, step] = numbers.map(Number::get::<f64>);
    let steps = (end - start) / step;
    require!(
        step != 0.0 && steps >= 0.0,
        2,
        "is {step}, which does not lead from {start} to {end}"
    );
    let is_whole = numbers.iter().all(|number| !number.kind.is_float());
    let [first, last, stride] = numbers.map(Number::get::<i64>);
    // A program may have counted the steps in either precision.
    let counts = if is_whole {
        [first.abs_diff(last).div_ceil(stride.unsigned_abs()); 2]
    } else {
        [steps.ceil() as u64, ((end as f32 - start as f32) / step as f32).ceil() as u64]
    };
    let count = out.count() as u64;
    computed_if!(counts.contains(&count), "an output of {count} elements for {} steps", counts[0]);
    if is_whole {
        return generate(out, move |at| first.wrapping_add(stride.wrapping_mul(at as i64)));
    }
    let has_fraction = start.fract() != 0.0 || step.fract() != 0.0;
    computed_if!(out.kind.is_float() || !has_fraction, "fractions for an integer output");
    generate(out, move |at| start + step * at as f64)
}

fn linspace(call: &Call<'_>) -> Plan {
    let (start, end): (f64, f64) = (call.scalar(0)?.get(), call.scalar(1)?.get());
    let steps = call.size(2)?;
    let out = call.out()?.shaped(&[steps])?;
    computed_if!(out.kind.is_float(), "an integer output");
    generate(out, move |at| start + (end - start) * at as f64 / (steps.max(2) - 1) as f64)
}

fn eye(call: &Call<'_>) -> Plan {
    let (height, width) = (call.size(0)?, call.size(1)?);
    generate(call.out()?.shaped(&[height, width])?, move |at| i64::from(at / width == at % width))
}

/// The consecutive parts of `whole` along an axis, for views that agree with it in the others.
fn parts(whole: &View, axis: usize, views: Vec<View>) -> Checked<Vec<(View, View)>> {
    let total = views.iter().fold(0_usize, |total, view| total.saturating_add(view.dims[axis]));
    let whole = whole.shaped(&views[0].dims_with(axis, total))?;
    let mut start = 0;
    let part = |view: View| {
        let part = whole.narrow(axis, start, view.dims[axis]);
        start += view.dims[axis];
        (view, part)
    };
    Ok(views.into_iter().map(part).collect())
}

fn join(call: &Call<'_>, views: Vec<View>, axis: usize) -> Plan {
    let mut common = views[0].kind;
    for view in &views {
        let (own, first) = (&view.dims, &views[0].dims);
        let agrees = own.len() == first.len() && view.dims_with(axis, first[axis]) == *first;
        require!(agrees, 0, "holds the shapes {first:?} and {own:?}, which cannot be joined");
        common = common.promote(view.kind, 0)?;
    }
    copy(parts(&call.out()?.holding(common)?, axis, views)?)
}

fn concatenate(call: &Call<'_>) -> Plan {
    let (mut views, out) = (call.tensors(0)?, call.out()?);
    views.retain(|view| view.dims != [0]);
    if views.is_empty() {
        computed_if!(out.count() == 0, "nothing to join");
        return copy(Vec::new());
    }
    let axis = call.axis(1, views[0].clone().with_rank(1..=MAX_RANK)?.rank())?;
    join(call, views, axis)
}

fn stack(call: &Call<'_>) -> Plan {
    let views = call.tensors(0)?;
    computed_if!(!views.is_empty(), "nothing to join");
    let axis = call.axis(1, views[0].rank() + 1)?;
    require!(views.iter().all(|view| view.dims == views[0].dims), 0, "holds different shapes");
    join(call, views.into_iter().map(|view| view.insert(axis, 1)).collect(), axis)
}

fn split_evenly(call: &Call<'_>) -> Plan {
    let (x, each, count) = (call.tensor(0)?.raised(1), call.size(1)?, call.tensors(3)?.len());
    let length = x.dims[call.axis(2, x.rank())?];
    require!(each > 0 || length == 0, 1, "is 0, and the dimension has size {length}");
    let needed = length.div_ceil(each.max(1)).max(1);
    require!(count == needed, 3, "holds {count} tensors, and needs {needed}");
    split(call, (0..count).map(|part| each.min(length - part * each)).collect())
}

fn split(call: &Call<'_>, sizes: Vec<usize>) -> Plan {
    let (x, outs) = (call.tensor(0)?.with_rank(1..=MAX_RANK)?, call.tensors(3)?);
    let axis = call.axis(2, x.rank())?;
    let total: u64 = sizes.iter().map(|&size| size as u64).sum();
    let (length, count) = (x.dims[axis], sizes.len());
    require!(total == length as u64, 1, "adds up to {total}, and the dimension has size {length}");
    require!(outs.len() == count, 3, "holds {} tensors, and needs {count}", outs.len());
    let (mut pairs, mut start) = (Vec::new(), 0);
    for (out, size) in outs.into_iter().zip(sizes) {
        let part = x.narrow(axis, start, size);
        pairs.push((part.clone(), out.shaped(&part.dims)?.holding(x.kind)?));
        start += size;
    }
    copy(pairs)
}

fn expand(call: &Call<'_>) -> Plan {
    let (x, sizes) = (call.tensor(0)?, call.integers(1)?);
    let own = x.clone().raised(sizes.len().min(MAX_RANK)).dims;
    require!(sizes.len() == own.len(), 1, "has {} values, and needs {}", sizes.len(), own.len());
    let dim = |(&wanted, &own)| if wanted == -1 { Ok(own) } else { size(wanted, 1) };
    let dims: Vec<_> = sizes.iter().zip(&own).map(dim).collect::<Checked<_>>()?;
    copy_out(call, x.expand(&dims)?, &dims)
}

fn flatten(call: &Call<'_>) -> Plan {
    let x = call.tensor(0)?;
    let (outer, inner) = x.dims.split_at(call.axis(1, x.rank())?);
    copy_out(call, x.clone(), &[outer.iter().product(), inner.iter().product()])
}

fn permute(call: &Call<'_>) -> Plan {
    let x = call.tensor(0)?;
    let axes = call.axes(1, x.rank())?;
    require!(axes.len() == x.rank(), 1, "has {} values, and needs {}", axes.len(), x.rank());
    let x = x.permute(&axes);
    copy_out(call, x.clone(), &x.dims)
}

fn repeat(call: &Call<'_>) -> Plan {
    let (x, times) = (call.tensor(0)?, call.sizes(1)?);
    let (length, rank) = (times.len(), x.rank());
    require!((rank..=MAX_RANK).contains(&length), 1, "has {length} values for {rank} dimensions");
    let x = x.raised(length);
    let dims: Vec<_> = x.dims.iter().zip(&times).map(|(dim, n)| dim.saturating_mul(*n)).collect();
    copy_out(call, (0..length).rev().fold(x, |x, axis| x.insert(axis, times[axis])), &dims)
}

fn interleave(call: &Call<'_>) -> Plan {
    let (x, times) = (call.tensor(0)?, call.size(1)?);
    copy_out(call, x.clone().insert(x.rank(), times), &[x.count().saturating_mul(times)])
}

fn interleave_along(call: &Call<'_>) -> Plan {
    let (x, times) = (call.tensor(0)?.raised(1), call.size(1)?);
    let axis = call.axis(2, x.rank())?;
    let dims = x.dims_with(axis, x.dims[axis].saturating_mul(times));
    copy_out(call, x.insert(axis + 1, times), &dims)
}

fn slice(call: &Call<'_>) -> Plan {
    let x = call.tensor(0)?.with_rank(1..=MAX_RANK)?;
    let (axis, step) = (call.axis(1, x.rank())?, call.integer(4)?);
    require!(step > 0, 4, "is {step}, and must be positive");
    let length = x.dims[axis] as i64;
    let bound = |at: i64| if at < 0 { (at + length).max(0) } else { at.min(length) } as usize;
    let (start, end) = (bound(call.integer(2)?), bound(call.integer(3)?));
    let step = step.min(length.max(1));
    let mut x = x.narrow(axis, start, end.saturating_sub(start).div_ceil(step as usize));
    x.strides[axis] *= step;
    copy_out(call, x.clone(), &x.dims)
}

/// Takes each element of the output from the position that `source` gives for its own position
/// along each axis. Where there is none, the element is `fill`.
fn remap(
    x: View,
    out: View,
    fill: Bits,
    source: impl Fn(usize, usize) -> Option<usize> + Send + Sync + 'static,
) -> Plan {
    let out = out.typed_as(&x)?;
    work_for(out.count(), move |run| {
        let values = run.load::<Bits>(&x)?;
        let mut picked = room(out.count())?;
        let tables: Vec<Vec<_>> = (contiguous_strides(&x.dims).iter().zip(&out.dims).enumerate())
            .map(|(axis, (&stride, &dim))| {
                (0..dim).map(|at| source(axis, at).map(|at| at * stride as usize)).collect()
            })
            .collect();
        pick(&values, fill, &tables, Some(0), &mut picked);
        run.store(&out, &picked)
    })
}

fn pick(
    values: &[Bits],
    fill: Bits,
    tables: &[Vec<Option<usize>>],
    start: Option<usize>,
    picked: &mut Vec<Bits>,
) {
    let Some((table, inner)) = tables.split_first() else {
        return picked.push(start.map_or(fill, |at| values[at]));
    };
    for step in table {
        pick(values, fill, inner, start.zip(*step).map(|(start, step)| start + step), picked);
    }
}

fn flip(call: &Call<'_>) -> Plan {
    let x = call.tensor(0)?;
    let (axes, dims) = (call.axes(1, x.rank())?, x.dims.clone());
    remap(x, call.out()?.shaped(&dims)?, 0, move |axis, at| {
        Some(if axes.contains(&axis) { dims[axis] - 1 - at } else { at })
    })
}

fn roll(call: &Call<'_>) -> Plan {
    let (x, shifts, axes) = (call.tensor(0)?, call.integers(1)?, call.integers(2)?);
    let out = call.out()?.shaped(&x.dims)?.typed_as(&x)?;
    let needed = axes.len().max(1);
    require!(shifts.len() == needed, 1, "has {} values, and needs {needed}", shifts.len());
    let within = |shift: i64, size: usize| shift.rem_euclid(size.max(1) as i64) as usize;
    if axes.is_empty() {
        let shift = within(shifts[0], x.count());
        return work(move |run| {
            let mut values = run.load::<Bits>(&x)?;
            values.rotate_right(shift);
            run.store(&out, &values)
        });
    }
    let dims = x.clone().raised(1).dims;
    let mut moves = vec![0; dims.len()];
    for (&shift, &dim) in shifts.iter().zip(axes) {
        let axis = call.resolve(2, dim, dims.len())?;
        moves[axis] = (moves[axis] + within(shift, dims[axis])) % dims[axis].max(1);
    }
    remap(x, out, 0, move |axis, at| Some((at + dims[axis] - moves[axis]) % dims[axis]))
}

/// Keeps a diagonal, and what lies above or below it.
fn triangle(call: &Call<'_>, is_upper: bool) -> Plan {
    fn cut<T: Wide>(x: View, out: View, diagonal: i64, is_upper: bool) -> Plan {
        work(move |run| {
            let (mut values, height) = (run.load::<T>(&x)?, x.dims[x.rank() - 2]);
            for (row, values) in rows_mut(&mut values, x.width()).enumerate() {
                let edge = diagonal.saturating_add((row % height) as i64 + i64::from(!is_upper));
                let (left, right) = values.split_at_mut(edge.clamp(0, x.width() as i64) as usize);
                if is_upper { left } else { right }.fill(T::default());
            }
            run.store(&out, &values)
        })
    }
    let (x, diagonal) = (call.tensor(0)?.with_rank(2..=MAX_RANK)?, call.integer(1)?);
    let out = call.out()?.shaped(&x.dims)?;
    let cut = if x.kind.size() == 1 { cut::<u8> } else { cut::<Bits> };
    cut(x, out, diagonal, is_upper)
}

/// What lies beyond the edge of a padded tensor.
#[derive(Clone, Copy)]
enum Edge {
    Constant(Number),
    Reflect,
    Repeat,
    Wrap,
}

/// The paddings come in pairs, from the last dimension backwards. A negative one crops.
fn pad(call: &Call<'_>, edge: Edge, padded_axes: Option<usize>) -> Plan {
    let (mut x, pads, out) = (call.tensor(0)?, call.integers(1)?, call.out()?);
    if let Some(count) = padded_axes {
        x = x.with_rank(count + 1..=count + 2)?;
        require!(pads.len() == 2 * count, 1, "has {} values, and needs {}", pads.len(), 2 * count);
    }
    let in_pairs = pads.len() % 2 == 0 && pads.len() <= 2 * x.rank();
    require!(in_pairs, 1, "must hold pairs for at most {} dimensions", x.rank());
    let (mut dims, mut before) = (x.dims.clone(), vec![0; x.rank()]);
    for (axis, &[low, high]) in (0..x.rank()).rev().zip(pads.as_chunks().0) {
        let length = x.dims[axis] as i64;
        let most = match edge {
            Edge::Reflect => length - 1,
            Edge::Wrap => length,
            Edge::Constant(_) | Edge::Repeat => i64::MAX,
        };
        require!(low.max(high) <= most, 1, "pads a dimension of size {length} by more than {most}");
        require!(low.min(high) >= -length, 1, "crops more than a dimension of size {length} has");
        require!(length > 0 || matches!(edge, Edge::Constant(_)), 0, "has no edge to pad from");
        dims[axis] = size(i128::from(length) + i128::from(low) + i128::from(high), 1)?;
        before[axis] = low;
    }
    let fill = if let Edge::Constant(value) = edge { value.bits(x.kind) } else { 0 };
    let lengths = x.dims.clone();
    remap(x, out.shaped(&dims)?, fill, move |axis, at| {
        let (at, last) = (at as i64 - before[axis], lengths[axis] as i64 - 1);
        let from = match edge {
            Edge::Constant(_) => Some(at).filter(|at| (0..=last).contains(at))?,
            Edge::Reflect => last - (last - at.abs()).abs(),
            Edge::Repeat => at.clamp(0, last),
            Edge::Wrap => at.rem_euclid(last + 1),
        };
        Some(from as usize)
    })
}

/// A scale that is not positive follows from the sizes.
fn upsample(call: &Call<'_>, scales: [f64; 2]) -> Plan {
    let (x, sizes) = (call.tensor(0)?.with_rank(4..=4)?, call.each(1, 2, 1)?);
    let first = if crate::convolution::is_channels_last(&x) { 1 } else { 2 };
    let (from, mut to) = (x.dims.clone(), x.dims.clone());
    require!(!from[first..first + 2].contains(&0), 0, "has no pixels");
    to[first..first + 2].copy_from_slice(&sizes);
    remap(x, call.out()?.shaped(&to)?, 0, move |axis, at| {
        if from[axis] == to[axis] {
            return Some(at);
        }
        // The scale is a `float`, whose rounding decides some pixels.
        let given = scales[axis - first];
        let scale =
            if given > 0.0 { given.recip() as f32 } else { from[axis] as f32 / to[axis] as f32 };
        Some(((at as f32 * scale) as usize).min(from[axis] - 1))
    })
}
