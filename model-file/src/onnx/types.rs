//! The element types that a twin computes in.

use super::Outcome;
use crate::DataType;
use crate::tensor::type_name;

/// ONNX's numbers for the element types.
const NUMBERS: [(i32, DataType); 16] = [
    (1, DataType::FLOAT),
    (2, DataType::UINT8),
    (3, DataType::INT8),
    (4, DataType::UINT16),
    (5, DataType::INT16),
    (6, DataType::INT32),
    (7, DataType::INT64),
    (8, DataType::STRING),
    (9, DataType::BOOL),
    (10, DataType::FLOAT16),
    (11, DataType::DOUBLE),
    (12, DataType::UINT32),
    (13, DataType::UINT64),
    (14, DataType::COMPLEX64),
    (15, DataType::COMPLEX128),
    (16, DataType::BF16),
];

pub type Types = &'static [DataType];

/// The order lets each of the sets below be a part of this one.
pub const ANY: Types = &[
    DataType::FLOAT16,
    DataType::FLOAT,
    DataType::DOUBLE,
    DataType::INT64,
    DataType::INT32,
    DataType::INT16,
    DataType::UINT32,
    DataType::UINT16,
    DataType::INT8,
    DataType::UINT8,
    DataType::BOOL,
];
/// The types that are computed in `f32`.
pub const SINGLES: Types = part(0, 2);
pub const FLOATS: Types = part(0, 3);
/// Floats, `int64` and `int32`.
pub const WIDE: Types = part(0, 5);
pub const NUMERIC: Types = part(0, 10);
pub const INDICES: Types = part(3, 5);
pub const INTEGERS: Types = part(3, 10);
pub const BYTES: Types = part(8, 10);
pub const BOOL: Types = part(10, 11);

const fn part(start: usize, end: usize) -> Types {
    ANY.split_at(end).0.split_at(start).1
}

pub fn is_float(data_type: DataType) -> bool {
    FLOATS.contains(&data_type)
}

/// The least and the greatest value of an integer type.
pub fn range(data_type: DataType) -> (i64, i64) {
    match data_type {
        DataType::BOOL => (0, 1),
        DataType::INT8 => (i8::MIN.into(), i8::MAX.into()),
        DataType::UINT8 => (0, u8::MAX.into()),
        DataType::INT16 => (i16::MIN.into(), i16::MAX.into()),
        DataType::UINT16 => (0, u16::MAX.into()),
        DataType::INT32 => (i32::MIN.into(), i32::MAX.into()),
        DataType::UINT32 => (0, u32::MAX.into()),
        _ => (i64::MIN, i64::MAX),
    }
}

pub fn to_number(data_type: DataType) -> i32 {
    NUMBERS.iter().find(|row| row.1 == data_type).map_or(0, |row| row.0)
}

/// The error completes a sentence that begins with the thing of this type.
pub fn from_number(number: impl Into<i64>) -> Outcome<DataType> {
    let number = number.into();
    match NUMBERS.iter().find(|row| i64::from(row.0) == number) {
        Some(&(_, data_type)) => check(data_type, ANY),
        None => Err(format!("is ONNX type {number}, and a twin takes only {}", list(ANY))),
    }
}

/// The error completes a sentence that begins with the thing of this type.
pub fn check(data_type: DataType, allowed: Types) -> Outcome<DataType> {
    if !allowed.contains(&data_type) {
        let (given, allowed) = (type_name(data_type), list(allowed));
        return Err(format!("is {given}, and a twin takes only {allowed}"));
    }
    Ok(data_type)
}

fn list(types: Types) -> String {
    Vec::from_iter(types.iter().copied().map(type_name)).join(", ")
}
