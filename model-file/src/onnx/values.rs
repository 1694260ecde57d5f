//! Between a buffer's bytes and the library's values, which have only four element types.

use half::f16;
use rten::Value;
use rten_tensor::prelude::*;

use super::{Output, failed};
use crate::{DataType, Error, Tensor, tensor_size};

/// ONNX's numbers for the element types.
pub const ELEMENTS: [(i32, DataType); 16] = [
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

pub const RUNNABLE: [DataType; 8] = [
    DataType::FLOAT16,
    DataType::FLOAT,
    DataType::DOUBLE,
    DataType::INT8,
    DataType::UINT8,
    DataType::INT32,
    DataType::INT64,
    DataType::BOOL,
];

pub fn decode(input: &Tensor, shape: &[i64], bytes: &[u8]) -> Result<Value, Error> {
    let fault = |what: String| failed(format!("input {:?} {what}", input.name));
    let size = tensor_size(input.data_type, shape).filter(|_| fits(&input.shape, shape));
    let size =
        size.ok_or_else(|| fault(format!("is {:?}, and was given {shape:?}", input.shape)))?;
    let bytes = usize::try_from(size).ok().and_then(|size| bytes.get(..size)).ok_or_else(|| {
        fault(format!("needs {size} bytes for {shape:?}, and was given {}", bytes.len()))
    })?;
    let dims: Vec<_> =
        shape.iter().map(|&dim| usize::try_from(dim).unwrap_or(usize::MAX)).collect();
    let value = match input.data_type {
        DataType::FLOAT16 => value(&dims, bytes, |it| f16::from_le_bytes(it).to_f32()),
        DataType::FLOAT => value(&dims, bytes, f32::from_le_bytes),
        DataType::DOUBLE => value(&dims, bytes, |it| f64::from_le_bytes(it) as f32),
        DataType::INT8 => value(&dims, bytes, i8::from_le_bytes),
        DataType::INT32 => value(&dims, bytes, i32::from_le_bytes),
        DataType::INT64 => {
            let mut wide = bytes.as_chunks().0.iter().map(|&it| i64::from_le_bytes(it));
            if let Some(wide) = wide.find(|&it| i32::try_from(it).is_err()) {
                return Err(fault(format!("holds {wide}, and a twin's integers have 32 bits")));
            }
            value(&dims, bytes, |it| i64::from_le_bytes(it) as i32)
        }
        DataType::BOOL => value(&dims, bytes, |[it]| i32::from(it != 0)),
        _ => value(&dims, bytes, u8::from_le_bytes),
    };
    value.map_err(|error| fault(format!("cannot be {shape:?}: {error}")))
}

fn fits(declared: &[i64], shape: &[i64]) -> bool {
    let agrees = |(&declared, &dim): (&i64, &i64)| declared < 0 || declared == dim;
    declared == [-2] || (declared.len() == shape.len() && declared.iter().zip(shape).all(agrees))
}

fn value<T, const N: usize>(
    dims: &[usize],
    bytes: &[u8],
    element: impl Fn([u8; N]) -> T,
) -> Result<Value, String>
where
    Value: From<rten_tensor::Tensor<T>>,
{
    let elements = bytes.as_chunks().0.iter().copied().map(element).collect();
    Value::from_shape(dims, elements).map_err(|error| error.to_string())
}

pub fn encode(output: &Tensor, value: Value) -> Result<Output, Error> {
    use Value::*;
    let fault = |what: String| failed(format!("output {:?} {what}", output.name));
    let result = match (output.data_type, &value) {
        (DataType::FLOAT16, FloatTensor(it)) => bytes(it, |it| f16::from_f32(it).to_le_bytes()),
        (DataType::FLOAT, FloatTensor(it)) => bytes(it, f32::to_le_bytes),
        (DataType::DOUBLE, FloatTensor(it)) => bytes(it, |it| f64::from(it).to_le_bytes()),
        (DataType::INT8, Int8Tensor(it)) => bytes(it, i8::to_le_bytes),
        (DataType::UINT8, UInt8Tensor(it)) => bytes(it, u8::to_le_bytes),
        (DataType::INT32, Int32Tensor(it)) => bytes(it, i32::to_le_bytes),
        (DataType::INT64, Int32Tensor(it)) => bytes(it, |it| i64::from(it).to_le_bytes()),
        (DataType::BOOL, Int32Tensor(it)) => bytes(it, |it| [u8::from(it != 0)]),
        _ => {
            return Err(fault(format!(
                "is {}, and came out as {}",
                output.type_name(),
                value.dtype()
            )));
        }
    };
    Ok(result)
}

fn bytes<T: Copy, const N: usize>(
    tensor: &rten_tensor::Tensor<T>,
    element: impl Fn(T) -> [u8; N],
) -> Output {
    let shape = tensor.shape().iter().map(|&dim| dim as i64).collect();
    Output { shape, bytes: tensor.iter().copied().flat_map(element).collect() }
}
