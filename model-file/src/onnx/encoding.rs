//! Between values and their bytes, in a buffer or in a file's constants.

use half::f16;

use super::proto::Constant;
use super::value::Value;
use super::{Outcome, shape, types};
use crate::{DataType, tensor_size};

/// The bytes that one element takes up.
pub fn width(data_type: DataType) -> usize {
    tensor_size(data_type, &[1]).map_or(1, |width| width as usize)
}

pub fn decode(data_type: DataType, shape: &[usize], bytes: &[u8]) -> Outcome<Value> {
    fn each<T, const N: usize>(bytes: &[u8], element: impl Fn([u8; N]) -> T) -> Vec<T> {
        bytes.as_chunks().0.iter().copied().map(element).collect()
    }
    let needed = shape::count(shape)? * width(data_type);
    if bytes.len() != needed {
        return Err(format!("the shape {shape:?} needs {needed} bytes, not {}", bytes.len()));
    }
    let integers = match data_type {
        DataType::FLOAT16 => {
            return Value::new(shape, each(bytes, |it| f16::from_le_bytes(it).to_f32()));
        }
        DataType::FLOAT => return Value::new(shape, each(bytes, f32::from_le_bytes)),
        DataType::DOUBLE => return Value::new(shape, each(bytes, f64::from_le_bytes)),
        DataType::INT64 => each(bytes, i64::from_le_bytes),
        DataType::INT32 | DataType::UINT32 => each(bytes, |it| u32::from_le_bytes(it).into()),
        DataType::INT16 | DataType::UINT16 => each(bytes, |it| u16::from_le_bytes(it).into()),
        _ => each(bytes, |[it]| it.into()),
    };
    Value::new(shape, integers)?.converted(data_type)
}

pub fn encode(data_type: DataType, value: &Value) -> Outcome<Vec<u8>> {
    Ok(match data_type {
        DataType::FLOAT16 => {
            value.elements()?.iter().flat_map(|&it| f16::from_f32(it).to_le_bytes()).collect()
        }
        DataType::FLOAT => value.elements()?.iter().copied().flat_map(f32::to_le_bytes).collect(),
        DataType::DOUBLE => value.elements()?.iter().copied().flat_map(f64::to_le_bytes).collect(),
        _ => {
            let width = width(data_type);
            let low_bytes = |it: &i64| it.to_le_bytes().into_iter().take(width);
            value.elements()?.iter().flat_map(low_bytes).collect()
        }
    })
}

/// The error completes a sentence that begins with the constant.
pub fn constant(constant: &Constant) -> Outcome<(DataType, Value)> {
    if constant.location != 0 {
        return Err("is stored in another file".to_owned());
    }
    let data_type = types::from_number(constant.element)?;
    let value = constant_value(data_type, constant);
    Ok((data_type, value.map_err(|reason| format!("cannot be read: {reason}"))?))
}

fn constant_value(data_type: DataType, constant: &Constant) -> Outcome<Value> {
    let shape = shape::sizes(&constant.shape)?;
    if let Some(raw) = &constant.raw {
        return decode(data_type, &shape, raw);
    }
    let narrow = constant.int32s.iter();
    let list = match data_type {
        DataType::FLOAT16 => {
            Value::list(narrow.map(|&bits| f16::from_bits(bits as u16).to_f32()).collect())
        }
        DataType::FLOAT => Value::list(constant.floats.clone()),
        DataType::DOUBLE => Value::list(constant.doubles.clone()),
        DataType::INT64 => Value::list(constant.int64s.clone()),
        DataType::UINT32 => Value::list(constant.uint64s.iter().map(|&it| it as i64).collect()),
        _ => Value::list(narrow.map(|&it| i64::from(it)).collect()),
    };
    list.reshaped(&shape)?.converted(data_type)
}
