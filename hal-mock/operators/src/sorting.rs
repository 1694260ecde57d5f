//! The operators that order elements: extremes, their positions, and sorts.

use crate::call::{Call, Operator, PLAIN, Plan, SAME, op, work};
use crate::element::Bits;
use crate::memory::{Done, Run};
use crate::reductions::Lanes;
use crate::refusal::{Checked, computed_if, require};
use crate::view::{View, rows};

pub(crate) const OPERATORS: &[Operator] = &[
    op("Max", 1, PLAIN, |c| extreme(Lanes::all(c)?, Order::Largest, None)),
    op("Min", 1, PLAIN, |c| extreme(Lanes::all(c)?, Order::Smallest, None)),
    op("Amax", 3, SAME, |c| extreme(Lanes::over(c, 1, 2)?, Order::Largest, None)),
    op("Amin", 3, SAME, |c| extreme(Lanes::over(c, 1, 2)?, Order::Smallest, None)),
    op("MaxDim", 3, PLAIN, |c| extreme(Lanes::one(c)?, Order::Largest, Some(c.indices(4)?))),
    op("MinDim", 3, PLAIN, |c| extreme(Lanes::one(c)?, Order::Smallest, Some(c.indices(4)?))),
    op("ArgMax", 3, PLAIN, |c| position(c, Order::Largest)),
    op("ArgMin", 3, PLAIN, |c| position(c, Order::Smallest)),
    op("Argsort", 3, PLAIN, |c| sort(c, 1, None, None, 3)),
    op("Sort", 4, PLAIN, |c| sort(c, 2, None, Some(c.out()?), 5)),
    op("Topk", 5, PLAIN, |c| sort(c, 2, Some(c.size(1)?), Some(c.out()?), 6)),
];

/// Which elements come first. Equal ones keep their order.
#[derive(Clone, Copy)]
enum Order {
    /// The largest, after any NaN.
    Largest,
    /// The smallest, after any NaN.
    Smallest,
    /// The smallest, with any NaN last.
    Ascending,
}

/// Integers that ascend in the given order of the elements.
fn keys(run: &mut Run<'_>, x: &View, order: Order) -> Done<Vec<i64>> {
    let of_float = |x: f64| match order {
        Order::Smallest if x.is_nan() => i64::MIN,
        _ if x.is_nan() => i64::MAX,
        _ => x.abs().to_bits() as i64 * if x < 0.0 { -1 } else { 1 },
    };
    let keys: Vec<i64> = if x.kind.is_float() {
        run.load(x)?.into_iter().map(of_float).collect()
    } else {
        run.load(x)?
    };
    Ok(if let Order::Largest = order { keys.into_iter().map(|key| !key).collect() } else { keys })
}

/// Stores the first `count` elements of each lane, and their positions in it.
struct Ranking {
    x: View,
    length: usize,
    count: usize,
    order: Order,
    values: Option<View>,
    positions: Option<View>,
}

impl Ranking {
    fn plan(self) -> Plan {
        if let Some(values) = &self.values {
            let same = values.kind == self.x.kind;
            computed_if!(same, "an output of another type than the input");
        }
        work(move |run| self.run(run))
    }

    fn run(&self, run: &mut Run<'_>) -> Done {
        let mut first = Vec::new();
        for lane in rows(&keys(run, &self.x, self.order)?, self.length) {
            if self.count == 1 {
                first.extend((0..self.length).min_by_key(|&at| lane[at]));
            } else {
                let mut sorted: Vec<_> = (0..self.length).collect();
                sorted.sort_by_key(|&at| lane[at]);
                first.extend(&sorted[..self.count]);
            }
        }
        if let Some(out) = &self.values {
            let values = run.load::<Bits>(&self.x)?;
            let lanes = rows(&values, self.length).zip(rows(&first, self.count));
            let picked = lanes.flat_map(|(lane, first)| first.iter().map(|&at| lane[at]));
            run.store(out, &picked.collect::<Vec<_>>())?;
        }
        run.store_optional(&self.positions, &first.iter().map(|&at| at as i64).collect::<Vec<_>>())
    }
}

fn first_of(lanes: Lanes, order: Order) -> Checked<Ranking> {
    let Lanes { x, out, length } = lanes;
    computed_if!(length > 0 || out.count() == 0, "an empty dimension to reduce");
    Ok(Ranking { x, length, count: 1, order, values: Some(out), positions: None })
}

fn extreme(lanes: Lanes, order: Order, positions: Option<View>) -> Plan {
    let positions = positions.map(|view| view.shaped(&lanes.out.dims)).transpose()?;
    Ranking { positions, ..first_of(lanes, order)? }.plan()
}

fn position(call: &Call<'_>, order: Order) -> Plan {
    let positions = Some(call.indices(3)?);
    Ranking { values: None, positions, ..first_of(Lanes::one(call)?, order)? }.plan()
}

/// Argument `axis` names the dimension, and the next says whether the largest come first.
fn sort(
    call: &Call<'_>,
    axis: usize,
    count: Option<usize>,
    values: Option<View>,
    positions: usize,
) -> Plan {
    let (x, positions) = (call.tensor(0)?.raised(1), call.indices(positions)?);
    let order = if call.flag(axis + 1)? { Order::Largest } else { Order::Ascending };
    let axis = call.axis(axis, x.rank())?;
    let (length, count) = (x.dims[axis], count.unwrap_or(x.dims[axis]));
    require!(count <= length, 1, "is {count}, and the dimension has size {length}");
    let lanes = |out: View| out.shaped(&x.dims_with(axis, count)).map(|out| out.along(&[axis]));
    let (values, positions) = (values.map(lanes).transpose()?, Some(lanes(positions)?));
    Ranking { x: x.along(&[axis]), length, count, order, values, positions }.plan()
}
