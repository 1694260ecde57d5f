//! The `Foreach` operators, which optimizers use. Each runs another operator on every tensor of its lists.

use crate::call::{Call, Operator, PLAIN, Plan, op, work};
use crate::refusal::require;
use crate::{Argument, Refusal, Scalar, Tensor, prepare_on};

use Part::{Flag, Given, NoAxes, One};

#[rustfmt::skip]
pub(crate) const OPERATORS: &[Operator] = &[
    op("ForeachAbs", 1, PLAIN, |c| each(c, "aclnnAbs")),
    op("ForeachNeg", 1, PLAIN, |c| each(c, "aclnnNeg")),
    op("ForeachReciprocal", 1, PLAIN, |c| each(c, "aclnnReciprocal")),
    op("ForeachSqrt", 1, PLAIN, |c| each(c, "aclnnSqrt")),
    op("ForeachAddListV2", 3, PLAIN, |c| each(c, "aclnnAdd")),
    op("ForeachSubListV2", 3, PLAIN, |c| each(c, "aclnnSub")),
    op("ForeachAddScalarV2", 2, PLAIN, |c| each_of(c, "aclnnAdds", &[Given(0), Given(1), One, Given(2)])),
    op("ForeachSubScalarV2", 2, PLAIN, |c| each_of(c, "aclnnSubs", &[Given(0), Given(1), One, Given(2)])),
    op("ForeachMulList", 2, PLAIN, |c| each(c, "aclnnMul")),
    op("ForeachMulScalarList", 2, PLAIN, |c| each(c, "aclnnMuls")),
    op("ForeachMulScalarV2", 2, PLAIN, |c| each(c, "aclnnMuls")),
    op("ForeachDivList", 2, PLAIN, |c| each(c, "aclnnDiv")),
    op("ForeachDivScalarList", 2, PLAIN, |c| each(c, "aclnnDivs")),
    op("ForeachDivScalarV2", 2, PLAIN, |c| each(c, "aclnnDivs")),
    op("ForeachAddcdivScalarList", 4, PLAIN, |c| each(c, "aclnnAddcdiv")),
    op("ForeachAddcdivScalarV2", 4, PLAIN, |c| each(c, "aclnnAddcdiv")),
    op("ForeachAddcmulScalarList", 4, PLAIN, |c| each(c, "aclnnAddcmul")),
    op("ForeachAddcmulScalarV2", 4, PLAIN, |c| each(c, "aclnnAddcmul")),
    op("ForeachLerpScalar", 3, PLAIN, |c| each(c, "aclnnLerps")),
    op("ForeachMaximumList", 2, PLAIN, |c| each(c, "aclnnMaximum")),
    op("ForeachNorm", 2, PLAIN, |c| each_of(c, "aclnnNorm", &[Given(0), Given(1), NoAxes, Flag, Given(2)])),
    op("ForeachCopy", 1, PLAIN, |c| each_of(c, "aclnnInplaceCopy", &[Given(1), Given(0)])),
    op("ForeachZeroInplace", 0, PLAIN, |c| each(c, "aclnnInplaceZero")),
];

/// An argument of the operator that is repeated.
#[derive(Clone, Copy)]
enum Part {
    /// This argument of ours, or its member.
    Given(usize),
    One,
    NoAxes,
    /// One that is not set.
    Flag,
}

const INT64: i32 = 9;

fn each(call: &Call<'_>, name: &str) -> Plan {
    each_of(call, name, &Vec::from_iter((0..=call.inputs()).map(Given)))
}

/// A member of argument `at`, with the index of its address if it is a tensor.
fn member(
    call: &Call<'_>,
    at: usize,
    index: usize,
    count: usize,
) -> Result<(Argument, Option<usize>), Refusal> {
    let length = match call.argument(at) {
        Some(Argument::Tensors(all)) => all.len(),
        Some(Argument::Scalars(all)) => all.len(),
        Some(Argument::Tensor(_)) => call.tensor(at)?.with_rank(1..=1)?.count(),
        _ => count,
    };
    require!(length == count, at, "has {length} members, and the first list has {count}");
    Ok(match call.argument(at) {
        Some(Argument::Tensors(all)) => {
            (Argument::Tensor(all[index].clone()), Some(call.slot(at) + index))
        }
        Some(Argument::Scalars(all)) => (Argument::Scalar(all[index]), None),
        // It holds a scalar for each member.
        Some(Argument::Tensor(tensor)) => {
            let offset = call.tensor(at)?.narrow(0, index, 1).offset;
            let one = Tensor { dims: Vec::new(), strides: Vec::new(), offset, ..tensor.clone() };
            (Argument::Tensor(one), Some(call.slot(at)))
        }
        other => (other.cloned().unwrap_or(Argument::Null), None),
    })
}

fn each_of(call: &Call<'_>, name: &str, parts: &[Part]) -> Plan {
    call.tensors(call.inputs())?;
    let ours = |argument: usize| if let Some(Given(at)) = parts.get(argument) { *at } else { 0 };
    let mut kernels = Vec::new();
    let count = call.tensors(0)?.len();
    for index in 0..count {
        let part = |part: &Part| match *part {
            Given(at) => member(call, at, index, count),
            One => Ok((
                Argument::Scalar(Scalar { data_type: INT64, bytes: 1_i64.to_le_bytes() }),
                None,
            )),
            NoAxes => Ok((Argument::Integers(Vec::new()), None)),
            Flag => Ok((Argument::Integer(0), None)),
        };
        let (arguments, slots): (Vec<_>, Vec<_>) =
            parts.iter().map(part).collect::<Result<_, _>>()?;
        let kernel = prepare_on(call.generation, name, &arguments).map_err(|it| match it {
            Refusal::Null { argument } => Refusal::Null { argument: ours(argument) },
            Refusal::Invalid { argument, why } => {
                Refusal::Invalid { argument: ours(argument), why }
            }
            not_computed => not_computed,
        })?;
        kernels.push((kernel, Vec::from_iter(slots.into_iter().flatten())));
    }
    work(move |run| kernels.iter().try_for_each(|(kernel, slots)| run.delegate(kernel, slots)))
}
