//! `aclnnAdd` and `aclnnMul`, with broadcasting, strides and mixed types.

use aclguard_hal::{DataType, HalResult};
use aclguard_hal_mock::KernelContext;
use aclguard_model_file::tensor_size;
use half::{bf16, f16};

use super::operators::invalid;
use super::{Refusal, Result};

/// Of a view with gaps, this many stretches take part in race checks.
const MOST_STRETCHES: usize = 64;

/// As `aclCreateTensor` was given it.
#[derive(Clone)]
pub struct Tensor {
    pub data_type: DataType,
    pub shape: Vec<i64>,
    /// `None` for a dense one.
    pub strides: Option<Vec<i64>>,
    /// In elements.
    pub offset: i64,
    pub data: usize,
}

#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    fn float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    fn integer(self) -> i64 {
        match self {
            Self::Integer(value) => value,
            Self::Float(value) => value as i64,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Bool,
    Integer { bytes: usize, is_signed: bool },
    Half,
    Brain,
    Single,
    Double,
}

impl Element {
    pub fn of(data_type: DataType) -> Option<Self> {
        let integer = |bytes, is_signed| Self::Integer { bytes, is_signed };
        Some(match data_type {
            DataType::BOOL => Self::Bool,
            DataType::INT8 => integer(1, true),
            DataType::INT16 => integer(2, true),
            DataType::INT32 => integer(4, true),
            DataType::INT64 => integer(8, true),
            DataType::UINT8 => integer(1, false),
            DataType::UINT16 => integer(2, false),
            DataType::UINT32 => integer(4, false),
            DataType::FLOAT16 => Self::Half,
            DataType::BF16 => Self::Brain,
            DataType::FLOAT => Self::Single,
            DataType::DOUBLE => Self::Double,
            _ => return None,
        })
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Integer { bytes, .. } => bytes,
            Self::Half | Self::Brain => 2,
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    fn is_float(self) -> bool {
        !matches!(self, Self::Bool | Self::Integer { .. })
    }

    pub fn read(self, bytes: &[u8]) -> Number {
        let mut word = [0; 8];
        word[..self.bytes()].copy_from_slice(&bytes[..self.bytes()]);
        let (bits, unused) = (u64::from_le_bytes(word), 64 - 8 * self.bytes());
        match self {
            Self::Bool => Number::Integer((bits != 0).into()),
            Self::Integer { is_signed: true, .. } => {
                Number::Integer((bits << unused) as i64 >> unused)
            }
            Self::Integer { .. } => Number::Integer(bits as i64),
            Self::Half => Number::Float(f16::from_bits(bits as u16).to_f64()),
            Self::Brain => Number::Float(bf16::from_bits(bits as u16).to_f64()),
            Self::Single => Number::Float(f32::from_bits(bits as u32).into()),
            Self::Double => Number::Float(f64::from_bits(bits)),
        }
    }

    fn append(self, number: Number, bytes: &mut Vec<u8>) {
        let bits: u64 = match self {
            Self::Bool => (number.float() != 0.0).into(),
            Self::Integer { .. } => number.integer() as u64,
            Self::Half => f16::from_f64(number.float()).to_bits().into(),
            Self::Brain => bf16::from_f64(number.float()).to_bits().into(),
            Self::Single => (number.float() as f32).to_bits().into(),
            Self::Double => number.float().to_bits(),
        };
        bytes.extend(&bits.to_le_bytes()[..self.bytes()]);
    }
}

#[derive(Clone, Copy)]
pub enum Operation {
    /// `left + alpha * right`
    Add {
        alpha: Number,
    },
    Multiply,
}

impl Operation {
    fn apply(self, left: Number, right: Number) -> Number {
        use Number::{Float, Integer};
        match (self, left, right) {
            (Self::Add { alpha: Integer(alpha) }, Integer(left), Integer(right)) => {
                Integer(left.wrapping_add(alpha.wrapping_mul(right)))
            }
            (Self::Add { alpha }, ..) => Float(left.float() + alpha.float() * right.float()),
            (Self::Multiply, Integer(left), Integer(right)) => Integer(left.wrapping_mul(right)),
            (Self::Multiply, ..) => Float(left.float() * right.float()),
        }
    }
}

/// Bytes that a launch reads or writes.
#[derive(Clone)]
pub struct Use {
    pub address: usize,
    pub size: usize,
    pub write: bool,
}

/// A tensor, broadcast to the result's shape.
struct View {
    element: Element,
    start: usize,
    /// From its first byte to its last.
    span: usize,
    /// Each dimension's length and its stride in bytes, innermost first.
    steps: Vec<(usize, usize)>,
}

/// The offset of each element, in the order of the result's.
fn offsets(steps: &[(usize, usize)]) -> impl Iterator<Item = usize> {
    let count = steps.iter().map(|(length, _)| length).product();
    (0..count).map(move |index| {
        let step = |(rest, offset), &(length, stride): &(usize, usize)| {
            (rest / length, offset + rest % length * stride)
        };
        steps.iter().fold((index, 0), step).1
    })
}

impl View {
    fn new(tensor: &Tensor, shape: &[i64]) -> Result<Self> {
        let element = Element::of(tensor.data_type);
        let element = element.ok_or_else(|| {
            Refusal::unsupported(&format!("a tensor of type {:?}", tensor.data_type))
        })?;
        let bad = || invalid("a tensor's shape, strides or offset are negative or overflow");
        let bytes = |elements: i64| usize::try_from(elements).ok()?.checked_mul(element.bytes());
        let (mut steps, mut dense, mut span) = (Vec::new(), 1_i64, element.bytes());
        for (from_end, &length) in shape.iter().rev().enumerate() {
            let own = tensor
                .shape
                .len()
                .checked_sub(from_end + 1)
                .filter(|&index| tensor.shape[index] != 1);
            let stride = own
                .map_or(0, |index| tensor.strides.as_ref().map_or(dense, |strides| strides[index]));
            dense = dense.checked_mul(own.map_or(1, |_| length)).ok_or_else(bad)?;
            let (length, stride) =
                usize::try_from(length).ok().zip(bytes(stride)).ok_or_else(bad)?;
            span = stride
                .checked_mul(length.saturating_sub(1))
                .and_then(|it| it.checked_add(span))
                .ok_or_else(bad)?;
            steps.push((length, stride));
        }
        steps
            .iter()
            .try_fold(element.bytes(), |size, (length, _)| size.checked_mul(*length))
            .ok_or_else(bad)?;
        let start = bytes(tensor.offset).and_then(|offset| tensor.data.checked_add(offset));
        let start = start.filter(|start| start.checked_add(span).is_some()).ok_or_else(bad)?;
        Ok(Self { element, start, span: if shape.contains(&0) { 0 } else { span }, steps })
    }

    /// Its bytes, without the gaps between them, which another stream may rightly be using.
    fn uses(&self, write: bool) -> Vec<Use> {
        let mut steps: Vec<_> = self
            .steps
            .iter()
            .copied()
            .filter(|&(length, stride)| length > 1 && stride > 0)
            .collect();
        steps.sort_by_key(|&(_, stride)| stride);
        let mut size = self.element.bytes();
        steps.retain(|&(length, stride)| {
            let has_gap = stride > size;
            size += if has_gap { 0 } else { (length - 1) * stride };
            has_gap
        });
        let stretches = offsets(&steps).take(if self.span == 0 { 0 } else { MOST_STRETCHES });
        stretches.map(|offset| Use { address: self.start + offset, size, write }).collect()
    }
}

impl Tensor {
    /// Its bytes, whatever its type. There are none where they cannot be worked out.
    pub fn uses(&self, write: bool) -> Vec<Use> {
        let data_type = match tensor_size(self.data_type, &[8]) {
            Some(8) => DataType::INT8,
            Some(16) => DataType::INT16,
            Some(32) => DataType::INT32,
            Some(64) => DataType::INT64,
            _ => return Vec::new(),
        };
        let view = View::new(&Self { data_type, ..self.clone() }, &self.shape);
        view.map_or(Vec::new(), |view| view.uses(write))
    }
}

pub struct Program {
    operation: Operation,
    inputs: [View; 2],
    output: View,
}

fn broadcast(left: &[i64], right: &[i64]) -> Option<Vec<i64>> {
    let length = |shape: &[i64], from_end| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
    let both = |from_end| match (length(left, from_end), length(right, from_end)) {
        (1, other) | (other, 1) => Some(other),
        (left, right) => (left == right).then_some(left),
    };
    (0..left.len().max(right.len())).rev().map(both).collect()
}

impl Program {
    pub fn new(operation: Operation, [left, right]: [Tensor; 2], output: Tensor) -> Result<Self> {
        let shape = &output.shape;
        if broadcast(&left.shape, &right.shape).as_ref() != Some(shape) {
            return Err(invalid(format!(
                "the shapes {:?} and {:?} do not broadcast to {shape:?}",
                left.shape, right.shape
            )));
        }
        let (inputs, output) =
            ([View::new(&left, shape)?, View::new(&right, shape)?], View::new(&output, shape)?);
        if !output.element.is_float() && inputs.iter().any(|input| input.element.is_float()) {
            return Err(invalid("a floating-point result cannot be cast to the output's type"));
        }
        Ok(Self { operation, inputs, output })
    }

    pub fn uses(&self) -> Vec<Use> {
        self.inputs
            .iter()
            .flat_map(|input| input.uses(false))
            .chain(self.output.uses(true))
            .collect()
    }

    pub fn run(&self, kernel: &mut KernelContext<'_>) -> HalResult<()> {
        let ([left, right], output) = (&self.inputs, &self.output);
        let left_bytes = kernel.read_vec::<u8>(left.start, left.span)?;
        let right_bytes = kernel.read_vec::<u8>(right.start, right.span)?;
        let (mut address, mut stretch) = (output.start, Vec::new());
        for ((from_left, from_right), to) in
            offsets(&left.steps).zip(offsets(&right.steps)).zip(offsets(&output.steps))
        {
            if output.start + to != address + stretch.len() {
                kernel.write_slice(address, &stretch)?;
                stretch.clear();
                address = output.start + to;
            }
            let operands = (
                left.element.read(&left_bytes[from_left..]),
                right.element.read(&right_bytes[from_right..]),
            );
            output.element.append(self.operation.apply(operands.0, operands.1), &mut stretch);
        }
        kernel.write_slice(address, &stretch)
    }
}
