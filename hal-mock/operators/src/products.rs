//! Matrix products, also with quantized weights, and triangular systems.
//!
//! Products accumulate in `f32`. The `cubeMathType` that asks for halves rounds the operands to
//! them. The modes that merely allow less precision keep all of it.

use half::f16;
use ndarray::linalg::{general_mat_mul, general_mat_vec_mul};
use ndarray::{ArrayD, ArrayView2, ArrayViewD, ArrayViewMut1, ArrayViewMut2, Axis, Ix2, Slice};

use crate::Refusal;
use crate::call::{Call, FLOAT, IN_PLACE, Operator, PLAIN, Plan, REAL, op, work};
use crate::element::Type;
use crate::memory::{Done, Run, filled, fitted};
use crate::refusal::{Checked, computed_if, require};
use crate::view::{MAX_RANK, View, bounded, broadcast, rows, rows_mut};

pub(crate) const OPERATORS: &[Operator] = &[
    op("Matmul", 2, FLOAT, |c| plain(c, c.tensor(0)?, c.weight(1)?)),
    op("Mm", 2, FLOAT, |c| plain(c, ranked(c, 0, 2)?, c.weight(1)?.with_rank(2..=2)?)),
    op("BatchMatMul", 2, FLOAT, |c| plain(c, ranked(c, 0, 3)?, c.weight(1)?.with_rank(3..=3)?)),
    op("Mv", 2, PLAIN, |c| plain(c, ranked(c, 0, 2)?, ranked(c, 1, 1)?)),
    op("Dot", 2, PLAIN, |c| Product::new(ranked(c, 0, 1)?, ranked(c, 1, 1)?, 0)?.plan(c, None)),
    op("Ger", 2, PLAIN, outer),
    op("Addmm", 5, IN_PLACE, |c| added(c, [2, 2], [4, 3])),
    op("Addmv", 5, PLAIN, |c| added(c, [2, 1], [3, 4])),
    op("Baddbmm", 5, IN_PLACE, |c| added(c, [3, 3], [4, 3])),
    op("Gemm", 7, FLOAT, gemm),
    op("TransMatmulWeight", 0, PLAIN, keep_weight),
    op("WeightQuantBatchMatmulV2", 8, FLOAT, quantized),
    op("TriangularSolve", 5, REAL, solve),
];

/// The `cubeMathType` that rounds floats to halves.
pub(crate) const USE_FP16: i64 = 2;
pub(crate) const LAST_MATH_TYPE: i64 = 4;

/// How many elements of a weight are loaded at a time, when it is used too little to be kept.
const PANEL: usize = 1 << 16;

/// For so few rows, packing the other matrix would cost more than the product.
const FEW_ROWS: usize = 8;

/// Sets `out` to `a` times `b`.
pub(crate) fn multiply(
    a: ArrayView2<'_, f32>,
    b: ArrayView2<'_, f32>,
    mut out: ArrayViewMut2<'_, f32>,
) {
    if a.nrows() == 1 && b.strides()[0] == 1 {
        // Packing a matrix for a single row would cost more than the product.
        general_mat_vec_mul(1.0, &b.t(), &a.row(0), 0.0, &mut out.row_mut(0));
    } else {
        general_mat_mul(1.0, &a, &b, 0.0, &mut out);
    }
}

pub(crate) fn round_to_half(value: f32) -> f32 {
    f16::from_f32(value).to_f32()
}

/// The matrix with the given row-major number in an array that is broadcast to `dims`.
pub(crate) fn matrix<'a>(
    array: &'a ArrayD<f32>,
    dims: &[usize],
    mut number: usize,
) -> Done<ArrayView2<'a, f32>> {
    let mut view: ArrayViewD<'a, f32> = array.broadcast(dims).ok_or(crate::Fault::OutOfMemory)?;
    for axis in (0..dims.len() - 2).rev() {
        view = view.index_axis_move(Axis(axis), number % dims[axis]);
        number /= dims[axis];
    }
    fitted(view.into_dimensionality::<Ix2>())
}

/// Two stacks of matrices with the same leading dimensions.
struct Product {
    a: View,
    b: View,
    /// The shape of the result, without the dimensions that vectors were given.
    dims: Vec<usize>,
    kind: Type,
    in_halves: bool,
    weights: Option<Quantization>,
}

/// What a product is scaled by, and the scaled tensor that is added to it.
struct Sum {
    alpha: f32,
    beta: f32,
    addend: View,
}

impl Product {
    fn new(a: View, b: View, math: i64) -> Checked<Self> {
        let (a, b) = (a.with_rank(1..=MAX_RANK)?, b.with_rank(1..=MAX_RANK)?);
        let kind = a.kind.promote(b.kind, b.argument)?;
        computed_if!(kind.is_float() && kind != Type::F64, "type {kind}");
        let (a_is_vector, b_is_vector) = (a.rank() == 1, b.rank() == 1);
        let (a, b) = (a.raised(2), if b_is_vector { b.insert(1, 1) } else { b });
        let ((a_batch, left), (b_batch, right)) =
            (a.dims.split_at(a.rank() - 2), b.dims.split_at(b.rank() - 2));
        let (k, height) = (left[1], right[0]);
        require!(k == height, b.argument, "has {height} rows, and the left side has {k} columns");
        let mut dims = broadcast(a_batch, b_batch, b.argument)?;
        let expanded = (a.expand(&[&dims, left].concat())?, b.expand(&[&dims, right].concat())?);
        dims.extend((!a_is_vector).then_some(left[0]));
        dims.extend((!b_is_vector).then_some(right[1]));
        bounded(&dims)?;
        let in_halves = math == USE_FP16 && kind == Type::F32;
        Ok(Self { a: expanded.0, b: expanded.1, dims, kind, in_halves, weights: None })
    }

    fn plan(self, call: &Call<'_>, sum: Option<Sum>) -> Plan {
        let out = call.out()?.shaped(&self.dims)?.holding(self.kind)?;
        let expand =
            |sum: Sum| Ok::<_, Refusal>(Sum { addend: sum.addend.expand(&self.dims)?, ..sum });
        let sum = sum.map(expand).transpose()?;
        work(move |run| {
            let mut values = self.compute(run)?;
            if let Some(Sum { alpha, beta, addend }) = &sum {
                for (value, addend) in values.iter_mut().zip(run.load::<f32>(addend)?) {
                    // A factor of zero ignores the addend, even if that is NaN.
                    *value = alpha * *value + if *beta == 0.0 { 0.0 } else { beta * addend };
                }
            }
            run.store(&out, &values)
        })
    }

    fn load(&self, run: &mut Run<'_>, view: &View) -> Done<ArrayD<f32>> {
        let mut array = run.load_compact(view)?;
        if self.in_halves && view.kind != Type::F16 {
            array.mapv_inplace(round_to_half);
        }
        Ok(array)
    }

    /// Multiplies a few rows by a matrix that is stored by rows, which it loads a panel at a time.
    fn sum_rows(&self, run: &mut Run<'_>, a: &ArrayD<f32>, mut sums: Vec<f32>) -> Done<Vec<f32>> {
        let (a, k) = (matrix(a, &self.a.dims, 0)?, self.b.dims[0]);
        let step = (PANEL / self.b.width()).max(1);
        for start in (0..k).step_by(step) {
            let panel = self.b.narrow(0, start, step.min(k - start));
            let b = self.load(run, &panel)?;
            for (at, row) in (start..).zip(matrix(&b, &panel.dims, 0)?.rows()) {
                for (sums, factor) in rows_mut(&mut sums, row.len()).zip(a.column(at)) {
                    ArrayViewMut1::from(sums).scaled_add(*factor, &row);
                }
            }
        }
        Ok(sums)
    }

    fn compute(&self, run: &mut Run<'_>) -> Done<Vec<f32>> {
        let last = self.b.rank() - 1;
        let (m, k, n) = (self.a.dims[last - 1], self.a.dims[last], self.b.dims[last]);
        let mut values = filled(self.dims.iter().product(), 0.0)?;
        if values.is_empty() || k == 0 {
            return Ok(values);
        }
        let a = self.load(run, &self.a)?;
        if m <= FEW_ROWS && last == 1 && self.b.strides[1] == 1 && self.weights.is_none() {
            return self.sum_rows(run, &a, values);
        }
        let streams = m <= 16 && self.b.strides[last - 1] == 1;
        let step = if streams { (PANEL / k).max(16) } else { n };
        for start in (0..n).step_by(step) {
            let panel = self.b.narrow(last, start, step.min(n - start));
            let b = match &self.weights {
                Some(weights) => weights.load(run, &panel, start)?,
                None => self.load(run, &panel)?,
            };
            for (number, out) in rows_mut(&mut values, m * n).enumerate() {
                let mut out = fitted(ArrayViewMut2::from_shape((m, n), out))?;
                out.slice_axis_inplace(Axis(1), Slice::from(start..start + panel.width()));
                multiply(matrix(&a, &self.a.dims, number)?, matrix(&b, &panel.dims, number)?, out);
            }
        }
        Ok(values)
    }
}

fn ranked(call: &Call<'_>, at: usize, rank: usize) -> Checked<View> {
    call.tensor(at)?.with_rank(rank..=rank)
}

/// The product of float operands, whose `cubeMathType` follows the output.
fn of_floats(call: &Call<'_>, a: View, b: View) -> Checked<Product> {
    call.out()?;
    computed_if!(b.kind != Type::I4, "type {}", b.kind);
    Product::new(a, b, call.mode(call.inputs() + 1, LAST_MATH_TYPE)?)
}

fn plain(call: &Call<'_>, a: View, b: View) -> Plan {
    of_floats(call, a, b)?.plan(call, None)
}

fn outer(call: &Call<'_>) -> Plan {
    Product::new(ranked(call, 0, 1)?.insert(1, 1), ranked(call, 1, 1)?.insert(0, 1), 0)?
        .plan(call, None)
}

/// `factors` are the indices of alpha and beta.
fn added(call: &Call<'_>, ranks: [usize; 2], factors: [usize; 2]) -> Plan {
    let addend = call.tensor(0)?;
    let (alpha, beta) = (call.scalar(factors[0])?.get(), call.scalar(factors[1])?.get());
    let b = call.weight(2)?.with_rank(ranks[1]..=ranks[1])?;
    of_floats(call, ranked(call, 1, ranks[0])?, b)?.plan(call, Some(Sum { alpha, beta, addend }))
}

fn gemm(call: &Call<'_>) -> Plan {
    let operand = |at: usize| Ok(ranked(call, at, 2)?.swap(0, call.flag(at + 5)?.into()));
    let (alpha, beta) = (call.float(3)? as f32, call.float(4)? as f32);
    let sum = Sum { alpha, beta, addend: call.tensor(2)? };
    of_floats(call, operand(0)?, operand(1)?)?.plan(call, Some(sum))
}

/// The layout that suits a product is the implementation's choice, and ours is the plain one.
fn keep_weight(call: &Call<'_>) -> Plan {
    let kind = call.out()?.with_rank(2..=6)?.kind;
    let allowed = matches!(kind, Type::F16 | Type::Bf16 | Type::I8 | Type::U8);
    require!(allowed, 0, "has type {kind}, which the operator does not take");
    work(|_| Ok(()))
}

/// The scale and offset of a weight's integers: one for each column and group of rows.
struct Quantization {
    scales: View,
    offsets: Option<View>,
    group: usize,
}

impl Quantization {
    /// Loads the columns of `panel`, which begin at `start`.
    fn load(&self, run: &mut Run<'_>, panel: &View, start: usize) -> Done<ArrayD<f32>> {
        let (k, n, groups) = (panel.dims[0], panel.dims[1], self.scales.dims[0]);
        let columns = |view: &View| view.narrow(1, start, n).swap(0, 1);
        let mut values = run.load::<f32>(&panel.clone().swap(0, 1))?;
        let scales = run.load::<f32>(&columns(&self.scales))?;
        let offsets = run.load_optional::<f32>(&self.offsets.as_ref().map(columns))?;
        for (column, values) in rows_mut(&mut values, k).enumerate() {
            for (at, values) in (column * groups..).zip(values.chunks_mut(self.group)) {
                let (scale, offset) = (scales[at], offsets.as_ref().map_or(0.0, |all| all[at]));
                for value in values {
                    *value = (*value + offset) * scale;
                }
            }
        }
        Ok(fitted(ArrayD::from_shape_vec(vec![n, k], values))?.reversed_axes())
    }
}

fn quantized(call: &Call<'_>) -> Plan {
    let (x, weight, scales, out) = (call.tensor(0)?, call.weight(1)?, call.tensor(2)?, call.out()?);
    require!(x.kind != Type::F32, 0, "has type {}, which the operator does not take", x.kind);
    computed_if!(matches!(weight.kind, Type::I4 | Type::I8), "weights of type {}", weight.kind);
    computed_if!(scales.kind.is_float(), "scales of type {}", scales.kind);
    computed_if!(call.is_null(4) && call.is_null(5) && out.kind.is_float(), "a quantized output");
    let (x, weight) = (x.with_rank(2..=2)?, weight.with_rank(2..=2)?);
    let (k, n, group) = (weight.dims[0], weight.dims[1], call.size(7)?);
    require!(group.is_multiple_of(32), 7, "is {group}, and must be a multiple of 32");
    let group = if group == 0 { k.max(1) } else { group };
    let dims = [k.div_ceil(group).max(1), n];
    let spread = |view: View| match view.count() {
        1 => view.shaped(&[])?.expand(&dims),
        _ => view.shaped(&dims),
    };
    let offsets = call.optional(3)?.map(spread).transpose()?;
    let weights = Some(Quantization { scales: spread(scales)?, offsets, group });
    let bias = call.optional_shaped(6, &[n])?.map(|addend| Sum { alpha: 1.0, beta: 1.0, addend });
    Product { weights, ..Product::new(x, weight, 0)? }.plan(call, bias)
}

fn solve(call: &Call<'_>) -> Plan {
    let (b, a, out, copy) = (call.tensor(0)?, call.tensor(1)?, call.out()?, call.tensor(6)?);
    let (b, a) = (b.with_rank(2..=MAX_RANK)?, a.with_rank(2..=MAX_RANK)?);
    let (n, width) = (b.dims[b.rank() - 2], b.width());
    require!(
        a.dims.ends_with(&[n, n]),
        1,
        "has shape {:?}, and needs {n} rows and columns",
        a.dims
    );
    let batch = broadcast(&b.dims[..b.rank() - 2], &a.dims[..a.rank() - 2], 1)?;
    let a = a.typed_as(&b)?.expand(&[&batch[..], &[n, n]].concat())?;
    let b = b.expand(&[&batch[..], &[n, width]].concat())?;
    let (out, copy) = (out.shaped(&b.dims)?.holding(b.kind)?, copy.shaped(&a.dims)?);
    let (transposed, unit) = (call.flag(3)?, call.flag(4)?);
    let upper = call.flag(2)? != transposed;
    work(move |run| {
        let (matrices, mut values) = (run.load::<f64>(&a)?, run.load::<f64>(&b)?);
        for (a, x) in rows(&matrices, n * n).zip(rows_mut(&mut values, n * width)) {
            let a =
                |row, column| if transposed { a[column * n + row] } else { a[row * n + column] };
            for row in (0..n).map(|step| if upper { n - 1 - step } else { step }) {
                for known in if upper { row + 1..n } else { 0..row } {
                    for column in 0..width {
                        x[row * width + column] -= a(row, known) * x[known * width + column];
                    }
                }
                for value in &mut x[row * width..][..width] {
                    *value /= if unit { 1.0 } else { a(row, row) };
                }
            }
        }
        run.store(&copy, &matrices)?;
        run.store(&out, &values)
    })
}
