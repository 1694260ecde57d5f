//! A row of the table of operators, and typed access to the arguments of a call.

use crate::element::{Number, Type};
use crate::memory::{Done, Run};
use crate::refusal::{Checked, computed_if, require};
use crate::view::{View, size};
use crate::{Argument, Generation, Refusal, Tensor};

pub(crate) type Work = Box<dyn Fn(&mut Run<'_>) -> Done + Send + Sync>;
pub(crate) type Plan = Checked<Work>;

pub(crate) fn work(run: impl Fn(&mut Run<'_>) -> Done + Send + Sync + 'static) -> Plan {
    Ok(Box::new(run))
}

/// Work that has nothing to do if its outputs have no elements, however large the other sizes are.
pub(crate) fn work_for(
    count: usize,
    run: impl Fn(&mut Run<'_>) -> Done + Send + Sync + 'static,
) -> Plan {
    if count == 0 { work(|_| Ok(())) } else { work(run) }
}

/// The operator has none of the traits below.
pub(crate) const PLAIN: u8 = 0;
/// There is an `Inplace` form, whose first argument is also its output.
pub(crate) const IN_PLACE: u8 = 1;
/// The output must have the type of the first argument.
pub(crate) const SAME: u8 = 2;
/// The first argument must be a float of 16 or 32 bits.
pub(crate) const FLOAT: u8 = 4;
/// The first argument must be a float of any size.
pub(crate) const REAL: u8 = 8;
/// The shape of the output depends on the values of the inputs.
pub(crate) const SHAPING: u8 = 16;

pub(crate) struct Operator {
    /// The name without `aclnn`.
    pub name: &'static str,
    /// The index of the first output.
    out: usize,
    traits: u8,
    plan: fn(&Call<'_>) -> Plan,
}

pub(crate) const fn op(
    name: &'static str,
    out: usize,
    traits: u8,
    plan: fn(&Call<'_>) -> Plan,
) -> Operator {
    Operator { name, out, traits, plan }
}

impl Operator {
    pub fn has(&self, traits: u8) -> bool {
        self.traits & traits != 0
    }
}

/// The values of `aclFormat` in which strides say where each element is.
const PLAIN_FORMATS: [i32; 9] = [-1, 0, 1, 2, 16, 27, 30, 35, 47];
const FRACTAL_NZ: i32 = 29;

/// The arguments of a call. They are numbered as in the form that is not in place.
pub(crate) struct Call<'a> {
    operator: &'a Operator,
    arguments: &'a [Argument],
    in_place: bool,
    pub generation: Generation,
}

impl<'a> Call<'a> {
    pub fn new(
        operator: &'a Operator,
        arguments: &'a [Argument],
        in_place: bool,
        generation: Generation,
    ) -> Self {
        Self { operator, arguments, in_place, generation }
    }

    pub fn plan(&self) -> Plan {
        let plan = (self.operator.plan)(self);
        if matches!(plan, Err(Refusal::Null { .. })) {
            return plan;
        }
        if self.operator.has(FLOAT | REAL) {
            let kind = self.tensor(0)?.kind;
            let allowed = kind.is_float() && (kind != Type::F64 || self.operator.has(REAL));
            require!(allowed, 0, "has type {kind}, which the operator does not take");
        }
        if self.operator.has(SAME) {
            self.out()?.typed_as(&self.tensor(0)?)?;
        }
        plan
    }

    /// The index that the caller knows an argument by.
    pub fn index(&self, at: usize) -> usize {
        match at.cmp(&self.operator.out) {
            std::cmp::Ordering::Equal if self.in_place => 0,
            std::cmp::Ordering::Greater if self.in_place => at - 1,
            _ => at,
        }
    }

    /// The number of arguments before the first output.
    pub fn inputs(&self) -> usize {
        self.operator.out
    }

    pub fn argument(&self, at: usize) -> Option<&'a Argument> {
        self.arguments.get(self.index(at))
    }

    pub fn is_null(&self, at: usize) -> bool {
        matches!(self.argument(at), Some(Argument::Null))
    }

    fn expected(&self, at: usize, what: &str) -> Refusal {
        let argument = self.index(at);
        if self.is_null(at) {
            return Refusal::Null { argument };
        }
        Refusal::Invalid { argument, why: format!("is not {what}") }
    }

    /// The index of the address of an argument's first tensor.
    pub fn slot(&self, at: usize) -> usize {
        self.arguments[..self.index(at)].iter().map(|a| a.tensors().len()).sum()
    }

    fn view(&self, at: usize, tensor: &Tensor, position: usize) -> Checked<View> {
        View::new(tensor, self.index(at), self.slot(at) + position)
    }

    fn plain(view: View) -> Checked<View> {
        computed_if!(PLAIN_FORMATS.contains(&view.format), "format {}", view.format);
        computed_if!(view.kind != Type::I4, "type {}", view.kind);
        Ok(view)
    }

    pub fn tensor(&self, at: usize) -> Checked<View> {
        let Some(Argument::Tensor(tensor)) = self.argument(at) else {
            return Err(self.expected(at, "a tensor"));
        };
        Self::plain(self.view(at, tensor, 0)?)
    }

    /// The right side of a product, which may be of `I4`, or have been given to `TransMatmulWeight`.
    ///
    /// That operator leaves a weight as it is, so a weight that is merely labelled `FRACTAL_NZ` is
    /// read by its strides. One whose storage has the extra dimensions of that format is packed.
    pub fn weight(&self, at: usize) -> Checked<View> {
        let Some(Argument::Tensor(tensor)) = self.argument(at) else {
            return Err(self.expected(at, "a tensor"));
        };
        let labelled =
            tensor.format == FRACTAL_NZ && tensor.storage_dims.len() <= tensor.dims.len();
        computed_if!(labelled || PLAIN_FORMATS.contains(&tensor.format), "a packed weight");
        self.view(at, tensor, 0)
    }

    pub fn out(&self) -> Checked<View> {
        self.tensor(self.operator.out)
    }

    pub fn optional(&self, at: usize) -> Checked<Option<View>> {
        if self.is_null(at) { Ok(None) } else { self.tensor(at).map(Some) }
    }

    /// A tensor that is NULL or has the given shape.
    pub fn optional_shaped(&self, at: usize, dims: &[usize]) -> Checked<Option<View>> {
        self.optional(at)?.map(|view| view.shaped(dims)).transpose()
    }

    pub fn indices(&self, at: usize) -> Checked<View> {
        let view = self.tensor(at)?;
        let allowed = matches!(view.kind, Type::I32 | Type::I64);
        require!(
            allowed,
            view.argument,
            "has type {}, and needs ACL_INT32 or ACL_INT64",
            view.kind
        );
        Ok(view)
    }

    pub fn tensors(&self, at: usize) -> Checked<Vec<View>> {
        let Some(Argument::Tensors(tensors)) = self.argument(at) else {
            return Err(self.expected(at, "a tensor list"));
        };
        let view = |(position, tensor)| Self::plain(self.view(at, tensor, position)?);
        tensors.iter().enumerate().map(view).collect()
    }

    pub fn scalar(&self, at: usize) -> Checked<Number> {
        let Some(Argument::Scalar(scalar)) = self.argument(at) else {
            return Err(self.expected(at, "a scalar"));
        };
        Ok(Number { kind: self.known(scalar.data_type.into(), at)?, bytes: scalar.bytes })
    }

    fn known(&self, code: i64, at: usize) -> Checked<Type> {
        let kind = Type::of(code, self.index(at))?;
        computed_if!(kind != Type::I4, "type {kind}");
        Ok(kind)
    }

    pub fn data_type(&self, at: usize) -> Checked<Type> {
        self.known(self.integer(at)?, at)
    }

    pub fn integers(&self, at: usize) -> Checked<&'a [i64]> {
        match self.argument(at) {
            Some(Argument::Integers(values)) => Ok(values),
            _ => Err(self.expected(at, "an integer array")),
        }
    }

    pub fn flags(&self, at: usize) -> Checked<&'a [bool]> {
        match self.argument(at) {
            Some(Argument::Bools(values)) => Ok(values),
            _ => Err(self.expected(at, "an array of flags")),
        }
    }

    pub fn integer(&self, at: usize) -> Checked<i64> {
        match self.argument(at) {
            Some(Argument::Integer(value)) => Ok(*value),
            _ => Err(self.expected(at, "an integer")),
        }
    }

    pub fn flag(&self, at: usize) -> Checked<bool> {
        Ok(self.integer(at)? != 0)
    }

    /// One of the modes from 0 to `last`.
    pub fn mode(&self, at: usize, last: i64) -> Checked<i64> {
        let mode = self.integer(at)?;
        require!((0..=last).contains(&mode), self.index(at), "is {mode}, and must be 0 to {last}");
        Ok(mode)
    }

    pub fn float(&self, at: usize) -> Checked<f64> {
        match self.argument(at) {
            Some(Argument::Float(value)) => Ok(*value),
            _ => Err(self.expected(at, "a float")),
        }
    }

    pub fn text(&self, at: usize) -> Checked<&'a str> {
        match self.argument(at) {
            Some(Argument::Text(text)) => Ok(text),
            _ => Err(self.expected(at, "a string")),
        }
    }

    pub fn size(&self, at: usize) -> Checked<usize> {
        size(self.integer(at)?, self.index(at))
    }

    pub fn sizes(&self, at: usize) -> Checked<Vec<usize>> {
        self.integers(at)?.iter().map(|&value| size(value, self.index(at))).collect()
    }

    /// A size of at least `least` for each of `count` dimensions. A single one stands for all.
    pub fn each(&self, at: usize, count: usize, least: usize) -> Checked<Vec<usize>> {
        let (sizes, argument) = (self.sizes(at)?, self.index(at));
        let length = sizes.len();
        require!(
            length == 1 || length == count,
            argument,
            "has {length} values, and needs {count}"
        );
        require!(sizes.iter().all(|size| *size >= least), argument, "has a value below {least}");
        Ok(sizes.into_iter().cycle().take(count).collect())
    }

    /// Resolves a dimension that argument `at` holds. A negative one counts from the end.
    pub fn resolve(&self, at: usize, dim: i64, rank: usize) -> Checked<usize> {
        let rank = rank.max(1) as i64;
        let exists = (-rank..rank).contains(&dim);
        require!(exists, self.index(at), "names dimension {dim} of a tensor that has {rank}");
        Ok(dim.rem_euclid(rank) as usize)
    }

    pub fn axis(&self, at: usize, rank: usize) -> Checked<usize> {
        self.resolve(at, self.integer(at)?, rank)
    }

    /// Dimensions, of which none is named twice.
    pub fn axes(&self, at: usize, rank: usize) -> Checked<Vec<usize>> {
        let mut axes = Vec::new();
        for &dim in self.integers(at)? {
            let axis = self.resolve(at, dim, rank)?;
            require!(!axes.contains(&axis), self.index(at), "names dimension {axis} twice");
            axes.push(axis);
        }
        Ok(axes)
    }
}
