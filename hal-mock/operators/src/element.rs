//! Element types, their promotion, and the wide types that kernels compute in.

use std::fmt;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::Refusal;
use crate::refusal::{Checked, require};

/// The integer types are in the order in which they promote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Type {
    Bool,
    I4,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

const TYPES: [(Type, i64, &str); 13] = [
    (Type::Bool, 12, "ACL_BOOL"),
    (Type::I4, 29, "ACL_INT4"),
    (Type::U8, 4, "ACL_UINT8"),
    (Type::I8, 2, "ACL_INT8"),
    (Type::U16, 7, "ACL_UINT16"),
    (Type::I16, 6, "ACL_INT16"),
    (Type::U32, 8, "ACL_UINT32"),
    (Type::I32, 3, "ACL_INT32"),
    (Type::I64, 9, "ACL_INT64"),
    (Type::F16, 1, "ACL_FLOAT16"),
    (Type::Bf16, 27, "ACL_BF16"),
    (Type::F32, 0, "ACL_FLOAT"),
    (Type::F64, 11, "ACL_DOUBLE"),
];

impl Type {
    /// The type with this `aclDataType`, which the given argument holds.
    pub fn of(code: i64, argument: usize) -> Checked<Self> {
        require!(code >= 0, argument, "has no defined data type");
        let row = TYPES.iter().find(|row| row.1 == code);
        row.map(|row| row.0)
            .ok_or_else(|| Refusal::NotComputed { what: format!("data type {code}") })
    }

    /// The bytes of an element. Two `I4` share a byte.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I4 | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        self >= Self::F16
    }

    /// The type in which this one meets that of the tensor in `argument`.
    pub fn promote(self, other: Self, argument: usize) -> Checked<Self> {
        let alone = |kind| matches!(kind, Self::U16 | Self::U32);
        let meet = self == other || !(alone(self) || alone(other));
        require!(meet, argument, "has type {other}, which has no common type with {self}");
        Ok(match (self.min(other), self.max(other)) {
            (Self::U8, Self::I8) => Self::I16,
            (Self::F16, Self::Bf16) => Self::F32,
            (_, wider) => wider,
        })
    }

    /// A scalar widens a tensor's type only from bool to integer, or to float.
    pub fn promote_by_scalar(self, scalar: Self) -> Self {
        match self {
            _ if scalar.is_float() && !self.is_float() => Self::F32,
            Self::Bool => scalar,
            _ => self,
        }
    }

    /// Whether the vendor converts a result of this type to `other` without being asked.
    pub fn converts_to(self, other: Self) -> bool {
        other.is_float() || !self.is_float() && (other != Self::Bool || self == Self::Bool)
    }

    /// Rounds each value to the nearest one of this float type.
    pub fn round(self, values: &mut [f64]) {
        let round: fn(f32) -> f32 = match self {
            Self::F16 => |x| f16::from_f32(x).to_f32(),
            Self::Bf16 => |x| bf16::from_f32(x).to_f32(),
            Self::F32 => |x| x,
            _ => return,
        };
        for value in values {
            *value = round(*value as f32).into();
        }
    }

    /// Wraps a value into the range of this integer type.
    pub fn wrap(self, value: i64) -> i64 {
        match self {
            Self::Bool => (value != 0).into(),
            Self::U8 => (value as u8).into(),
            Self::I8 => (value as i8).into(),
            Self::U16 => (value as u16).into(),
            Self::I16 => (value as i16).into(),
            Self::U32 => (value as u32).into(),
            Self::I32 => (value as i32).into(),
            _ => value,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TYPES[*self as usize].2)
    }
}

/// The unconverted bits of an element, for the operators that only move it.
pub(crate) type Bits = u64;

/// A type that kernels compute in. Having few of them keeps the crate quick to compile.
pub(crate) trait Wide: Copy + Default + Send + Sync + 'static {
    /// Appends the elements that `bytes` hold. An `I4` has been unpacked into a byte.
    fn decode(kind: Type, bytes: &[u8], values: &mut Vec<Self>);
    /// Fills `bytes`, which has room for exactly these values.
    fn encode(kind: Type, values: &[Self], bytes: &mut [u8]);
}

fn decode<const N: usize, T>(bytes: &[u8], values: &mut Vec<T>, convert: impl Fn([u8; N]) -> T) {
    values.extend(bytes.as_chunks().0.iter().map(|&element| convert(element)));
}

fn encode<const N: usize, T: Copy>(values: &[T], bytes: &mut [u8], convert: impl Fn(T) -> [u8; N]) {
    for (element, &value) in bytes.as_chunks_mut().0.iter_mut().zip(values) {
        *element = convert(value);
    }
}

/// Converts halves a slice at a time, which lets the processor's vector instructions do it.
fn widen_halves(bytes: &[u8]) -> Vec<f32> {
    let mut halves = Vec::new();
    decode(bytes, &mut halves, f16::from_le_bytes);
    let mut floats = vec![0.0; halves.len()];
    halves.convert_to_f32_slice(&mut floats);
    floats
}

fn narrow_to_halves(floats: Vec<f32>, bytes: &mut [u8]) {
    let mut halves = vec![f16::ZERO; floats.len()];
    halves.convert_from_f32_slice(&floats);
    encode(&halves, bytes, f16::to_le_bytes);
}

macro_rules! number {
    ($($wide:ty),+) => {$(
        impl Wide for $wide {
            fn decode(kind: Type, bytes: &[u8], values: &mut Vec<Self>) {
                match kind {
                    Type::Bool => decode(bytes, values, |[b]| u8::from(b != 0) as Self),
                    Type::U8 => decode(bytes, values, |[b]| b as Self),
                    Type::I4 | Type::I8 => decode(bytes, values, |[b]| b as i8 as Self),
                    Type::U16 => decode(bytes, values, |b| u16::from_le_bytes(b) as Self),
                    Type::I16 => decode(bytes, values, |b| i16::from_le_bytes(b) as Self),
                    Type::U32 => decode(bytes, values, |b| u32::from_le_bytes(b) as Self),
                    Type::I32 => decode(bytes, values, |b| i32::from_le_bytes(b) as Self),
                    Type::I64 => decode(bytes, values, |b| i64::from_le_bytes(b) as Self),
                    Type::F16 => values.extend(widen_halves(bytes).iter().map(|&x| x as Self)),
                    Type::Bf16 => decode(bytes, values, |b| bf16::from_le_bytes(b).to_f32() as Self),
                    Type::F32 => decode(bytes, values, |b| f32::from_le_bytes(b) as Self),
                    Type::F64 => decode(bytes, values, |b| f64::from_le_bytes(b) as Self),
                }
            }

            fn encode(kind: Type, values: &[Self], bytes: &mut [u8]) {
                match kind {
                    Type::Bool => encode(values, bytes, |x| [u8::from(x != Self::default())]),
                    Type::I4 | Type::U8 | Type::I8 => encode(values, bytes, |x| [x as i64 as u8]),
                    Type::U16 | Type::I16 => encode(values, bytes, |x| (x as i64 as u16).to_le_bytes()),
                    Type::U32 | Type::I32 => encode(values, bytes, |x| (x as i64 as u32).to_le_bytes()),
                    Type::I64 => encode(values, bytes, |x| (x as i64).to_le_bytes()),
                    Type::F16 => narrow_to_halves(values.iter().map(|&x| x as f32).collect(), bytes),
                    Type::Bf16 => encode(values, bytes, |x| bf16::from_f32(x as f32).to_le_bytes()),
                    Type::F32 => encode(values, bytes, |x| (x as f32).to_le_bytes()),
                    Type::F64 => encode(values, bytes, |x| (x as f64).to_le_bytes()),
                }
            }
        }
    )+};
}

number!(f32, f64, i64);

impl Wide for Bits {
    fn decode(kind: Type, bytes: &[u8], values: &mut Vec<Self>) {
        match kind.size() {
            1 => decode(bytes, values, |[b]| b.into()),
            2 => decode(bytes, values, |b| u16::from_le_bytes(b).into()),
            4 => decode(bytes, values, |b| u32::from_le_bytes(b).into()),
            _ => decode(bytes, values, u64::from_le_bytes),
        }
    }

    fn encode(kind: Type, values: &[Self], bytes: &mut [u8]) {
        match kind.size() {
            1 => encode(values, bytes, |x| [x as u8]),
            2 => encode(values, bytes, |x| (x as u16).to_le_bytes()),
            4 => encode(values, bytes, |x| (x as u32).to_le_bytes()),
            _ => encode(values, bytes, u64::to_le_bytes),
        }
    }
}

/// The bits of an element of one byte. Masks are too large to widen.
impl Wide for u8 {
    fn decode(_: Type, bytes: &[u8], values: &mut Vec<Self>) {
        values.extend_from_slice(bytes);
    }

    fn encode(_: Type, values: &[Self], bytes: &mut [u8]) {
        bytes.copy_from_slice(values);
    }
}

/// A scalar whose type is known.
#[derive(Clone, Copy)]
pub(crate) struct Number {
    pub kind: Type,
    pub bytes: [u8; 8],
}

impl Number {
    pub fn integer(value: i64) -> Self {
        Self { kind: Type::I64, bytes: value.to_le_bytes() }
    }

    pub fn get<T: Wide>(self) -> T {
        let mut values = Vec::new();
        T::decode(self.kind, &self.bytes[..self.kind.size()], &mut values);
        values[0]
    }

    /// The element of type `kind` that this number converts to.
    pub fn bits(self, kind: Type) -> Bits {
        let mut bytes = [0; 8];
        if self.kind.is_float() {
            f64::encode(kind, &[self.get()], &mut bytes[..kind.size()]);
        } else {
            i64::encode(kind, &[self.get()], &mut bytes[..kind.size()]);
        }
        u64::from_le_bytes(bytes)
    }
}
