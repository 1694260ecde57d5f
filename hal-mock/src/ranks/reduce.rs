//! Sums, products, maxima and minima, each step rounded to the elements' own type.

use aclguard_hal::table::hccl::{BAD_ARGUMENT, NOT_SUPPORTED};
use aclguard_hal::table::known;
use half::{bf16, f16};

use crate::prelude::*;

#[derive(Clone, Copy)]
enum Operator {
    Sum,
    Product,
    Most,
    Least,
}

#[derive(Clone, Copy)]
pub(crate) struct Reduction {
    operator: Operator,
    combine: fn(Operator, &mut [u8], &[u8]),
}

/// Makes the function that combines elements of a type.
macro_rules! combine {
    (integer $type:ty) => {
        combine!($type, <$type>::wrapping_add, <$type>::wrapping_mul)
    };
    (float $type:ty) => {
        combine!($type, std::ops::Add::add, std::ops::Mul::mul)
    };
    ($type:ty, $sum:expr, $product:expr) => {
        |operator, totals, others| {
            let (totals, others) = (totals.as_chunks_mut().0, others.as_chunks().0);
            for (total, other) in totals.iter_mut().zip(others) {
                let (left, right) =
                    (<$type>::from_ne_bytes(*total), <$type>::from_ne_bytes(*other));
                // A NaN on the left stays, since it compares with nothing. One on the right wins.
                let is_nan = right.partial_cmp(&right).is_none();
                let result = match operator {
                    Operator::Sum => $sum(left, right),
                    Operator::Product => $product(left, right),
                    Operator::Most if is_nan || right > left => right,
                    Operator::Least if is_nan || right < left => right,
                    Operator::Most | Operator::Least => left,
                };
                *total = result.to_ne_bytes();
            }
        }
    };
}

impl Reduction {
    pub fn new(data_type: i64, operator: i64) -> Outcome<Self> {
        let operators = [
            (const { known("HCCL_REDUCE_SUM") }, Operator::Sum),
            (const { known("HCCL_REDUCE_PROD") }, Operator::Product),
            (const { known("HCCL_REDUCE_MAX") }, Operator::Most),
            (const { known("HCCL_REDUCE_MIN") }, Operator::Least),
        ];
        let Some((_, operator)) = operators.into_iter().find(|it| it.0 == operator) else {
            return fail(BAD_ARGUMENT, format!("{operator} is no reduction"));
        };
        let combine: fn(Operator, &mut [u8], &[u8]) = match data_type {
            it if it == const { known("HCCL_DATA_TYPE_INT8") } => combine!(integer i8),
            it if it == const { known("HCCL_DATA_TYPE_INT16") } => combine!(integer i16),
            it if it == const { known("HCCL_DATA_TYPE_INT32") } => combine!(integer i32),
            it if it == const { known("HCCL_DATA_TYPE_INT64") } => combine!(integer i64),
            it if it == const { known("HCCL_DATA_TYPE_UINT64") } => combine!(integer u64),
            it if it == const { known("HCCL_DATA_TYPE_FP16") } => combine!(float f16),
            it if it == const { known("HCCL_DATA_TYPE_BFP16") } => combine!(float bf16),
            it if it == const { known("HCCL_DATA_TYPE_FP32") } => combine!(float f32),
            it if it == const { known("HCCL_DATA_TYPE_FP64") } => combine!(float f64),
            _ => return fail(NOT_SUPPORTED, format!("type {data_type} cannot be reduced")),
        };
        Ok(Self { operator, combine })
    }

    pub fn apply(self, totals: &mut [u8], others: &[u8]) {
        (self.combine)(self.operator, totals, others);
    }
}
