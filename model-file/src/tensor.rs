//! A model's inputs and outputs.

use aclguard_hal::table::{CONSTANTS, known};
use aclguard_hal::{DataType, TensorFormat};

use crate::{AippMode, Preprocessing};

/// An input or output of a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tensor {
    /// Its name. Bytes that are not UTF-8 become U+FFFD.
    pub name: String,
    /// The type of its elements.
    pub data_type: DataType,
    /// Its layout.
    pub format: TensorFormat,
    /// Its dimensions. -1 is one that a gear or a run sets; `[-2]` means any number of them.
    pub shape: Vec<i64>,
    /// The least and greatest value of each dimension, if the file gives them. -1 is no bound.
    pub ranges: Vec<(i64, i64)>,
    /// The bytes that its buffer needs: those of the largest gear, or 0 if only a run can tell.
    pub size: u64,
    /// Of an input that takes pictures, and not the network's own tensor.
    pub aipp: Option<Box<Preprocessing>>,
}

impl Tensor {
    /// A tensor in the format `ND`, whose size follows from its type and shape.
    pub fn new(name: impl Into<String>, data_type: DataType, shape: impl Into<Vec<i64>>) -> Self {
        let shape = shape.into();
        let size = tensor_size(data_type, &shape).unwrap_or(0);
        let (name, format) = (name.into(), TensorFormat::ND);
        Self { name, data_type, format, shape, ranges: Vec::new(), size, aipp: None }
    }

    /// The same tensor in another format.
    pub fn with_format(self, format: TensorFormat) -> Self {
        Self { format, ..self }
    }

    /// The same tensor with the least and greatest value of each dimension.
    pub fn with_ranges(self, ranges: impl Into<Vec<(i64, i64)>>) -> Self {
        Self { ranges: ranges.into(), ..self }
    }

    /// The size that a program is told: with an open dimension, that of the top of its ranges, or 0
    /// if one has no top.
    pub fn largest_size(&self) -> u64 {
        if self.ranges.is_empty() || self.shape.iter().all(|&dim| dim >= 0) {
            return self.size;
        }
        let tops = Vec::from_iter(self.ranges.iter().map(|&(_, greatest)| greatest));
        tensor_size(self.data_type, &tops).unwrap_or(0)
    }

    /// Of an input with dynamic AIPP, the index of the input that holds its settings.
    pub fn aipp_settings(&self) -> Option<usize> {
        if let AippMode::Dynamic(index) = self.aipp.as_ref()?.mode { Some(index) } else { None }
    }

    /// Such as `float32`, or `type 99` for a number that has no name.
    pub fn type_name(&self) -> String {
        type_name(self.data_type)
    }

    /// Such as `NCHW`, or `format 99` for a number that has no name.
    pub fn format_name(&self) -> String {
        let name = formats().find(|row| row.0 == self.format);
        name.map_or_else(|| format!("format {}", self.format.0), |row| row.1.to_owned())
    }
}

/// The bytes of a tensor, unless a dimension is open, the type has no fixed width, or the result
/// is too large.
pub fn tensor_size(data_type: DataType, shape: &[i64]) -> Option<u64> {
    let bits = TypeRow::of(data_type).filter(|row| row.bits > 0)?.bits;
    let times = |bits: u64, &dim: &i64| bits.checked_mul(dim.try_into().ok()?);
    Some(shape.iter().try_fold(bits, times)?.div_ceil(8))
}

struct TypeRow {
    data_type: DataType,
    name: &'static str,
    bits: u64,
    /// A graph numbers the types in a way of its own.
    in_graph: i32,
}

impl TypeRow {
    const fn new(constant: &str, name: &'static str, bits: u64, in_graph: i32) -> Self {
        Self { data_type: DataType(known(constant) as _), name, bits, in_graph }
    }

    fn of(data_type: DataType) -> Option<&'static Self> {
        TYPES.iter().find(|row| row.data_type == data_type)
    }
}

const TYPES: &[TypeRow] = &[
    TypeRow::new("ACL_FLOAT", "float32", 32, 1),
    TypeRow::new("ACL_FLOAT16", "float16", 16, 2),
    TypeRow::new("ACL_INT8", "int8", 8, 3),
    TypeRow::new("ACL_UINT8", "uint8", 8, 4),
    TypeRow::new("ACL_INT16", "int16", 16, 5),
    TypeRow::new("ACL_UINT16", "uint16", 16, 6),
    TypeRow::new("ACL_INT32", "int32", 32, 7),
    TypeRow::new("ACL_INT64", "int64", 64, 8),
    TypeRow::new("ACL_UINT32", "uint32", 32, 9),
    TypeRow::new("ACL_UINT64", "uint64", 64, 10),
    TypeRow::new("ACL_BOOL", "bool", 8, 11),
    TypeRow::new("ACL_DOUBLE", "float64", 64, 12),
    TypeRow::new("ACL_STRING", "string", 0, 13),
    TypeRow::new("ACL_COMPLEX64", "complex64", 64, 16),
    TypeRow::new("ACL_COMPLEX128", "complex128", 128, 17),
    TypeRow::new("ACL_BF16", "bfloat16", 16, 27),
    TypeRow::new("ACL_INT4", "int4", 4, 28),
    TypeRow::new("ACL_UINT1", "uint1", 1, 29),
    TypeRow::new("ACL_COMPLEX32", "complex32", 32, 32),
    TypeRow::new("ACL_HIFLOAT8", "hifloat8", 8, 33),
    TypeRow::new("ACL_FLOAT8_E5M2", "float8_e5m2", 8, 34),
    TypeRow::new("ACL_FLOAT8_E4M3FN", "float8_e4m3fn", 8, 35),
    TypeRow::new("ACL_FLOAT8_E8M0", "float8_e8m0", 8, 36),
    TypeRow::new("ACL_FLOAT6_E3M2", "float6_e3m2", 6, 37),
    TypeRow::new("ACL_FLOAT6_E2M3", "float6_e2m3", 6, 38),
    TypeRow::new("ACL_FLOAT4_E2M1", "float4_e2m1", 4, 39),
    TypeRow::new("ACL_FLOAT4_E1M2", "float4_e1m2", 4, 40),
    TypeRow::new("ACL_DT_UNDEFINED", "undefined", 0, 0),
];

pub fn type_name(data_type: DataType) -> String {
    TypeRow::of(data_type).map_or_else(|| format!("type {}", data_type.0), |row| row.name.into())
}

/// The type that [`Tensor::type_name`] calls so.
pub fn type_named(name: &str) -> Option<DataType> {
    TYPES.iter().find(|row| row.name == name && row.bits > 0).map(|row| row.data_type)
}

pub fn type_from_graph(number: i32) -> DataType {
    let row = TYPES.iter().find(|row| row.in_graph == number);
    row.map_or(DataType::DT_UNDEFINED, |row| row.data_type)
}

pub fn type_in_graph(data_type: DataType) -> i32 {
    TypeRow::of(data_type).map_or(0, |row| row.in_graph)
}

fn formats() -> impl Iterator<Item = (TensorFormat, &'static str)> {
    CONSTANTS.iter().filter_map(|&(name, value)| {
        Some((TensorFormat(value as _), name.strip_prefix("ACL_FORMAT_")?))
    })
}

pub fn format_named(name: &[u8]) -> TensorFormat {
    formats().find(|row| row.1.as_bytes() == name).map_or(TensorFormat::UNDEFINED, |row| row.0)
}
