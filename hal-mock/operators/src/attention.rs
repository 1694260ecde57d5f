//! Rotary position embedding, and fused attention.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Slice};

use crate::call::{Call, FLOAT, Operator, PLAIN, Plan, SAME, op, work};
use crate::element::Type;
use crate::memory::{Done, Run, filled, fitted, room};
use crate::products::{matrix, multiply};
use crate::reductions::largest;
use crate::refusal::{Checked, computed_if, require};
use crate::view::{View, rows, rows_mut};

pub(crate) const OPERATORS: &[Operator] = &[
    op("RotaryPositionEmbedding", 4, FLOAT, rotate),
    op("FusedInferAttentionScore", 28, PLAIN, |c| attention(c, 17)),
    op("FusedInferAttentionScoreV2", 37, PLAIN, |c| attention(c, 24)),
    op("FlashAttentionScore", 19, FLOAT | SAME, flash_attention),
    op("TransformBiasRescaleQkv", 3, FLOAT | SAME, split_heads),
];

fn rotate(call: &Call<'_>) -> Plan {
    let (x, cos, sin, out) = (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?, call.out()?);
    let (cos, sin) = (cos.typed_as(&x)?.expand(&x.dims)?, sin.typed_as(&x)?.expand(&x.dims)?);
    let (out, mode, width) = (out.shaped(&x.dims)?.typed_as(&x)?, call.mode(3, 3)?, x.width());
    let parts = if mode == 2 { 4 } else { 2 };
    require!(width.is_multiple_of(parts), 0, "has a last dimension that {parts} does not divide");
    // Each element is paired with the one at this distance.
    let distance = if mode == 1 { 1 } else { width / parts };
    // Mode 3 first moves the even elements to the front.
    let from = move |at: usize| if mode == 3 { at % distance * 2 + at / distance } else { at };
    work(move |run| {
        let (x, cos, sin) = (run.load::<f32>(&x)?, run.load::<f32>(&cos)?, run.load::<f32>(&sin)?);
        let mut values = room(x.len())?;
        for ((x, cos), sin) in rows(&x, width).zip(rows(&cos, width)).zip(rows(&sin, width)) {
            values.extend((0..width).map(|at| {
                let is_first = (at / distance).is_multiple_of(2);
                let turned =
                    if is_first { -x[from(at + distance)] } else { x[from(at - distance)] };
                x[from(at)] * cos[at] + turned * sin[at]
            }));
        }
        run.store(&out, &values)
    })
}

/// Every view has the dimensions batch, head, token, and feature or key.
struct Attention {
    query: View,
    key: View,
    value: View,
    bias: Option<View>,
    /// A key is hidden where this is set.
    mask: Option<View>,
    band: Band,
    /// How many keys count, for each sequence of the batch or once for all.
    key_lengths: Vec<usize>,
    scale: f64,
    out: View,
    /// They take each query's largest score, and the sum of the exponentials of its scores less that.
    statistics: Option<[View; 2]>,
}

/// The keys that a query sees, apart from the mask.
#[derive(Clone, Copy)]
enum Band {
    /// Those up to these distances before and after its own position.
    Around(i64, i64),
    /// The last query sees all, and each earlier one sees one fewer.
    CausalFromEnd,
}

/// How many queries have their scores in memory at a time.
const QUERIES: usize = 64;

/// Brings a tensor in the layout `BSH`, `BSND` or `BNSD` into the last of these.
fn by_head(view: View, layout: &str, heads: usize) -> Checked<View> {
    let argument = view.argument;
    let view = if layout == "BSH" {
        let (view, width) = (view.clone().with_rank(3..=3)?, view.width());
        require!(width.is_multiple_of(heads), argument, "has {width} features for {heads} heads");
        computed_if!(width > 0, "no features");
        view.split(2, heads, width / heads)
    } else {
        view.with_rank(4..=4)?
    };
    let view = if layout == "BNSD" { view } else { view.swap(1, 2) };
    require!(view.dims[1] == heads, argument, "has {} heads, and needs {heads}", view.dims[1]);
    Ok(view)
}

/// A bias or a mask may be larger than the scores, of which it then covers the first.
fn over_scores(view: View, scores: &[usize; 4]) -> Checked<View> {
    let view = view.with_rank(4..=4)?;
    let covers = view.dims[2] >= scores[2] && view.dims[3] >= scores[3];
    require!(covers, view.argument, "has shape {:?}, and the scores have {scores:?}", view.dims);
    view.narrow(2, 0, scores[2]).narrow(3, 0, scores[3]).expand(scores)
}

/// The mask and the band that a sparse mode stands for. `settings` is as for `attention`.
fn hidden(call: &Call<'_>, settings: usize, scores: &[usize; 4]) -> Checked<(Option<View>, Band)> {
    const ALL: Band = Band::Around(i64::MAX, i64::MAX);
    let (queries, mode) = (scores[2], call.integer(settings + 6)?);
    let Some(mask) = call.optional(4)? else {
        computed_if!(mode == 0 || queries == 1, "sparse mode {mode} and no mask");
        return Ok((None, ALL));
    };
    let allowed = matches!(mask.kind, Type::Bool | Type::I8 | Type::U8);
    require!(allowed, 4, "has type {}, and needs ACL_BOOL", mask.kind);
    let mask = match mask.rank() {
        2 if queries == 1 => mask.insert(1, 1).insert(1, 1),
        3 => mask.insert(1, 1),
        _ => mask.raised(4),
    };
    let band = match mode {
        _ if queries == 1 => ALL,
        0 => Band::Around(call.integer(settings + 2)?, call.integer(settings + 3)?),
        1 => ALL,
        // The causal modes take a fixed triangle, which says nothing more.
        2 => return Ok((None, Band::Around(i64::MAX, 0))),
        3 => return Ok((None, Band::CausalFromEnd)),
        _ => return Err(crate::Refusal::NotComputed { what: format!("sparse mode {mode}") }),
    };
    Ok((Some(over_scores(mask, scores)?), band))
}

/// The lengths of the sequences in a batch, or a single one for all.
fn lengths(call: &Call<'_>, at: usize, batch: usize, most: usize) -> Checked<Vec<usize>> {
    if call.is_null(at) || call.integers(at)?.is_empty() {
        return Ok(vec![most]);
    }
    let mut lengths = call.sizes(at)?;
    let count = lengths.len();
    require!(count == 1 || count >= batch, at, "has {count} values for a batch of {batch}");
    lengths.truncate(batch.max(1));
    require!(lengths.iter().all(|length| *length <= most), at, "has a value above {most}");
    Ok(lengths)
}

/// `settings` is the index of `numHeads`, which follows the optional tensors.
fn attention(call: &Call<'_>, settings: usize) -> Plan {
    let (query, keys, values, out) =
        (call.tensor(0)?, call.tensors(1)?, call.tensors(2)?, call.out()?);
    let is_plain = (7..settings).all(|at| call.is_null(at));
    computed_if!(is_plain, "quantization, paging, padding or a shared prefix");
    computed_if!(!call.flag(settings + 10)?, "the softmax's logarithmic sums");
    computed_if!(keys.len() == 1 && values.len() == 1, "a list of several keys or values");
    for view in [&query, &keys[0], &values[0], &out] {
        computed_if!(view.kind != Type::I8, "type {}", view.kind);
        let allowed = matches!(view.kind, Type::F16 | Type::Bf16);
        require!(
            allowed,
            view.argument,
            "has type {}, which the operator does not take",
            view.kind
        );
    }
    let layout = if call.is_null(settings + 4) { "BSH" } else { call.text(settings + 4)? };
    let (layout, out_layout) = layout.split_once('_').unwrap_or((layout, layout));
    let known = |layout| matches!(layout, "BSH" | "BSND" | "BNSD");
    computed_if!(known(layout) && known(out_layout), "the layout {layout}");
    let (heads, shared) = (call.size(settings)?, call.size(settings + 5)?);
    let shared = if shared == 0 { heads } else { shared };
    require!(heads > 0, settings, "is 0");
    require!(heads.is_multiple_of(shared), settings + 5, "does not divide {heads} heads");

    let (query, key) = (by_head(query, layout, heads)?, by_head(keys[0].clone(), layout, shared)?);
    let value = by_head(values[0].clone(), layout, shared)?;
    let scores = [query.dims[0], heads, query.dims[2], key.dims[2]];
    let key = key.shaped(&[scores[0], shared, scores[3], query.width()])?;
    let value = value.shaped(&key.dims_with(3, value.width()))?;
    let out = by_head(out, out_layout, heads)?.shaped(&query.dims_with(3, value.width()))?;
    // The lengths of the queries are ignored when there is one to a sequence.
    if scores[2] > 1 {
        let are_whole = lengths(call, 5, scores[0], scores[2])?.iter().all(|n| *n == scores[2]);
        computed_if!(are_whole, "fewer queries than their tensor holds");
    }
    let key_lengths = lengths(call, 6, scores[0], scores[3])?;
    let bias = call.optional(3)?.map(|bias| over_scores(bias, &scores)).transpose()?;
    let ((mask, band), scale) = (hidden(call, settings, &scores)?, call.float(settings + 1)?);
    let statistics = None;
    let attention =
        Attention { query, key, value, bias, mask, band, key_lengths, scale, out, statistics };
    work(move |run| attention.run(run))
}

/// How often the statistics of a query are repeated.
const COPIES: usize = 8;

fn flash_attention(call: &Call<'_>) -> Plan {
    let (query, key, value, out) = (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?, call.out()?);
    let (largest, sums, heads, layout) =
        (call.tensor(16)?, call.tensor(17)?, call.size(12)?, call.text(13)?);
    computed_if!(call.is_null(3), "a positional bias");
    computed_if!(call.is_null(4) || call.float(9)? == 1.0, "dropout");
    computed_if!(matches!(layout, "BSH" | "BSND" | "BNSD"), "the layout {layout}");
    require!(heads > 0, 12, "is 0");
    let query = by_head(query, layout, heads)?;
    let shared = match layout {
        "BSH" => key.width() / query.width(),
        _ => key.clone().with_rank(4..=4)?.dims[if layout == "BNSD" { 1 } else { 2 }],
    };
    require!(shared > 0 && heads.is_multiple_of(shared), 1, "has {shared} heads for {heads}");
    let (key, value) = (by_head(key, layout, shared)?, by_head(value, layout, shared)?);
    let scores = [query.dims[0], heads, query.dims[2], key.dims[2]];
    let key = key.shaped(&[scores[0], shared, scores[3], query.width()])?;
    let value = value.shaped(&key.dims_with(3, value.width()))?;
    computed_if!(value.width() > 0, "no features");
    let out = by_head(out, layout, heads)?.shaped(&query.dims_with(3, value.width()))?;
    let all = Band::Around(i64::MAX, i64::MAX);
    let (mask, band) = match (call.optional(6)?, call.integer(15)?) {
        (None, _) => (None, all),
        (mask, 0) => (mask, Band::Around(call.integer(10)?, call.integer(11)?)),
        (mask, 1) => (mask, all),
        (_, 2) => (None, Band::Around(i64::MAX, 0)),
        (_, 3) => (None, Band::CausalFromEnd),
        (_, mode) => {
            return Err(crate::Refusal::NotComputed { what: format!("sparse mode {mode}") });
        }
    };
    let mask = mask.map(|mask| mask.expand(&scores)).transpose()?;
    let dims = query.dims_with(3, COPIES);
    let statistics = Some([largest.shaped(&dims)?, sums.shaped(&dims)?]);
    let (bias, key_lengths, scale) = (None, vec![scores[3]], call.float(8)?);
    let attention =
        Attention { query, key, value, bias, mask, band, key_lengths, scale, out, statistics };
    work(move |run| attention.run(run))
}

/// Adds the bias to packed queries, keys and values, parts them by head, and scales the queries.
fn split_heads(call: &Call<'_>) -> Plan {
    let (x, heads) = (call.tensor(0)?.with_rank(3..=3)?, call.size(2)?);
    let (bias, width) = (call.tensor(1)?.shaped(&[x.width()])?.expand(&x.dims)?, x.width() / 3);
    require!(heads > 0 && x.width().is_multiple_of(3), 0, "does not hold three parts with heads");
    let mut parts = Vec::new();
    for at in 0..3 {
        let [x, bias] =
            [&x, &bias].map(|it| by_head(it.narrow(2, at * width, width), "BSH", heads));
        let (x, bias) = (x?, bias?);
        let scale = if at == 0 { (x.width() as f64).sqrt().recip() } else { 1.0 };
        parts.push((call.tensor(3 + at)?.shaped(&x.dims)?, x, bias, scale));
    }
    work(move |run| {
        parts.iter().try_for_each(|(out, x, bias, scale)| {
            let sums = run.load::<f64>(x)?.into_iter().zip(run.load::<f64>(bias)?);
            run.store(out, &Vec::from_iter(sums.map(|(x, bias)| (x + bias) * scale)))
        })
    })
}

impl Attention {
    fn run(&self, run: &mut Run<'_>) -> Done {
        let (queries, keys, width) = (self.query.dims[2], self.key.dims[2], self.out.width());
        let (query, key) = (run.load_compact(&self.query)?, run.load_compact(&self.key)?);
        let value = run.load_compact(&self.value)?;
        let mut optional =
            |view: &Option<View>| view.as_ref().map(|view| run.load_compact(view)).transpose();
        let (bias, mask) = (optional(&self.bias)?, optional(&self.mask)?);
        let (dims, heads) = (self.query.dims_with(3, keys), self.query.dims[1]);
        let mut values = filled(self.out.count(), 0.0)?;
        // A query has no row of scores if there are no keys.
        let count = if self.statistics.is_some() { values.len() / width.max(1) } else { 0 };
        let mut statistics = filled(count, [f64::NEG_INFINITY, 0.0])?;
        for (head, out) in rows_mut(&mut values, queries * width).enumerate() {
            let shared = head / (heads / self.key.dims[1]);
            // What lies beyond a sequence's length is never used, as it may be NaN.
            let length = self.key_lengths[head / heads % self.key_lengths.len()];
            let key = some_rows(matrix(&key, &self.key.dims, shared)?, 0, length);
            let value = some_rows(matrix(&value, &self.value.dims, shared)?, 0, length);
            let query = matrix(&query, &self.query.dims, head)?;
            let [bias, mask] = [&bias, &mask]
                .map(|all| all.as_ref().map(|all| matrix(all, &dims, head)).transpose());
            let (bias, mask) = (bias?, mask?);
            for (first, out) in (0..).step_by(QUERIES).zip(out.chunks_mut(QUERIES * width)) {
                let count = out.len() / width;
                let mut scores = filled(count.saturating_mul(length), 0.0)?;
                let products = fitted(ArrayViewMut2::from_shape((count, length), &mut scores))?;
                multiply(some_rows(query, first, count), key.t(), products);
                for (query, scores) in (first..).zip(rows_mut(&mut scores, length)) {
                    let found = self.weigh(query, scores, bias, mask);
                    statistics
                        .get_mut(head * queries + query)
                        .into_iter()
                        .for_each(|it| *it = found);
                }
                let weights = fitted(ArrayView2::from_shape((count, length), &scores))?;
                multiply(weights, value, fitted(ArrayViewMut2::from_shape((count, width), out))?);
            }
        }
        for (at, view) in self.statistics.iter().flatten().enumerate() {
            run.store(view, &Vec::from_iter(statistics.iter().flat_map(|it| [it[at]; COPIES])))?;
        }
        run.store(&self.out, &values)
    }

    /// Turns one query's scores into weights, and returns its statistics. One that sees no key gets none.
    fn weigh(
        &self,
        query: usize,
        scores: &mut [f32],
        bias: Option<ArrayView2<'_, f32>>,
        mask: Option<ArrayView2<'_, f32>>,
    ) -> [f64; 2] {
        let (before, after) = match self.band {
            Band::Around(before, after) => (before, after),
            Band::CausalFromEnd => (i64::MAX, scores.len() as i64 - self.query.dims[2] as i64),
        };
        let scaled = |(key, &score): (usize, &f32)| {
            let ahead = key as i64 - query as i64;
            let is_masked = mask.is_some_and(|mask| mask[(query, key)] != 0.0);
            if is_masked || -ahead > before || ahead > after {
                return f64::NEG_INFINITY;
            }
            f64::from(score) * self.scale + bias.map_or(0.0, |bias| bias[(query, key)].into())
        };
        let mut row: Vec<_> = scores.iter().enumerate().map(scaled).collect();
        let top = largest(&row);
        for score in &mut row {
            *score = if top == f64::NEG_INFINITY { 0.0 } else { (*score - top).exp() };
        }
        let sum: f64 = row.iter().sum();
        for (score, weight) in scores.iter_mut().zip(row) {
            *score = if sum == 0.0 { 0.0 } else { (weight / sum) as f32 };
        }
        [top, sum]
    }
}

fn some_rows(matrix: ArrayView2<'_, f32>, first: usize, count: usize) -> ArrayView2<'_, f32> {
    matrix.slice_axis_move(Axis(0), Slice::from(first..first + count))
}
