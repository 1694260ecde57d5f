//! The objects of `aclnn` operators: tensors, scalars, arrays and executors.

use std::ptr::NonNull;

use aclguard_hal::table::{Operator, Parameter, Role};
use aclguard_hal::{AclCode, DataType};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::Handle;
use aclguard_hal_mock::c_interface::operators::{
    Argument, Executor, Operand, Passed, Scalar, Tensor, Unprepared,
};
use aclguard_model_file::tensor_size;

use super::words::{FromWord, Out, Words, array, constant};
use super::{Refusal, Result, handlers};

type Object = Handle<Operand>;

/// # Safety
///
/// `start` must be NULL or point to `count` elements.
pub(super) unsafe fn copied<T: Copy>(start: *mut T, count: usize) -> Result<Vec<T>> {
    // SAFETY: the caller's promise.
    Ok(if start.is_null() { Vec::new() } else { unsafe { array(start, count) }?.to_vec() })
}

/// # Safety
///
/// These must be the words of a call of `aclCreateTensor`.
unsafe fn tensor_of(words: &mut Words<'_>) -> Result<Tensor> {
    // SAFETY: the caller's promise.
    unsafe {
        let (dims, rank, data_type) = (words.take()?, words.take()?, words.take()?);
        let (strides, offset, format) = (words.take()?, words.take()?, words.take()?);
        let storage_dims = copied(words.take()?, words.take()?)?;
        let (dims, strides) = (copied(dims, rank)?, copied(strides, rank)?);
        Ok(Tensor {
            data_type,
            dims,
            strides,
            offset,
            format,
            storage_dims,
            address: words.take()?,
        })
    }
}

fn create(npu: &MockNpu, argument: Argument) -> Result<Object> {
    npu.create_descriptor(Operand::Single(argument))
}

/// The program releases the array with `free` or `delete[]`, which are the same for plain numbers.
pub(super) fn for_program<T: Copy>(values: &[T]) -> Result<*mut T> {
    // SAFETY: `calloc` takes any size.
    let copy = NonNull::new(unsafe { libc::calloc(values.len() + 1, size_of::<T>()) }.cast::<T>());
    let copy = copy
        .ok_or_else(|| Refusal::new(AclCode::RT_MEMORY_ALLOCATION, "the host is out of memory"))?;
    // SAFETY: the new array has room for the values.
    unsafe { copy.as_ptr().copy_from(values.as_ptr(), values.len()) };
    Ok(copy.as_ptr())
}

pub(super) fn give_array<T: Copy>(values: &[T], start: Out<*mut T>, count: Out<usize>) -> Result {
    start.set(for_program(values)?);
    count.set(values.len());
    Ok(())
}

fn strides_of(tensor: &mut Tensor) -> Vec<i64> {
    let dense = |axis: usize| {
        tensor.dims[axis + 1..].iter().fold(1, |all: i64, dim| all.wrapping_mul(*dim))
    };
    (0..tensor.dims.len())
        .map(|axis| tensor.strides.get(axis).copied().unwrap_or(dense(axis)))
        .collect()
}

/// # Safety
///
/// `word` must be an argument for the parameter.
unsafe fn passed(parameter: &Parameter, word: u64) -> Passed {
    Passed::Value(match parameter.role {
        Role::Float if parameter.number().bytes == 4 => {
            Argument::Float(f32::from_bits(word as u32).into())
        }
        Role::Float => Argument::Float(f64::from_bits(word)),
        role if role.is_integer() => Argument::Integer(word as i64),
        role if role.is_text() => {
            // SAFETY: the caller's promise.
            unsafe { String::from_word(word) }.map_or(Argument::Null, Argument::Text)
        }
        _ => {
            // SAFETY: the NPU answers a stale handle with a code.
            let object = unsafe { Object::from_word(word) };
            return object.map_or(Passed::Value(Argument::Null), Passed::Object);
        }
    })
}

/// # Safety
///
/// These must be the words of a call of the operator's first phase.
pub unsafe fn prepare(
    npu: &MockNpu,
    operator: Operator,
    words: &[u64],
) -> std::result::Result<Executor, Unprepared> {
    let arguments = operator.preparation().parameters.iter().zip(words).take(words.len() - 2);
    // SAFETY: the caller's promise.
    npu.prepare(operator, arguments.map(|(it, &word)| unsafe { passed(it, word) }).collect())
}

handlers! {
    |npu, words|
    aclnnInit | aclnnFinalize() => ();
    aclCreateTensor() => create(npu, Argument::Tensor(tensor_of(&mut words)?))?;
    aclInitTensor(tensor: Object) => {
        let new = tensor_of(&mut words)?;
        npu.tensor(tensor, |it| *it = new)?
    };
    aclCreateScalar(value: NonNull<u8>, data_type: i32) => {
        let (mut bytes, size) = ([0; 8], tensor_size(DataType(data_type), &[]).unwrap_or(1).min(8) as usize);
        value.as_ptr().copy_to(bytes.as_mut_ptr(), size);
        create(npu, Argument::Scalar(Scalar { data_type, bytes }))?
    };
    aclCreateIntArray(values: *mut i64, count: usize) => create(npu, Argument::Integers(copied(values, count)?))?;
    aclCreateFloatArray(values: *mut f32, count: usize) => create(npu, Argument::Floats(copied(values, count)?))?;
    aclCreateBoolArray(values: *mut u8, count: usize) =>
        create(npu, Argument::Bools(copied(values, count)?.iter().map(|&it| it != 0).collect()))?;
    aclCreateTensorList | aclCreateScalarList(members: *mut u64, count: usize) => {
        let members = copied(members, count)?.into_iter().filter_map(|word| Object::from_word(word));
        npu.create_descriptor(Operand::List(members.collect()))?
    };
    aclDestroyTensor | aclDestroyScalar | aclDestroyIntArray | aclDestroyFloatArray | aclDestroyBoolArray
        | aclDestroyTensorList | aclDestroyScalarList(object: Option<Object>) => npu.destroy_operand(object);

    aclGetIntArraySize | aclGetFloatArraySize | aclGetBoolArraySize | aclGetTensorListSize
        | aclGetScalarListSize(object: Object, size: Out<u64>) => size.set(npu.operand_length(object)?);
    aclGetDataType(tensor: Object, out: Out<i32>) => out.set(npu.tensor(tensor, |it| it.data_type)?);
    aclGetFormat(tensor: Object, out: Out<i32>) => out.set(npu.tensor(tensor, |it| it.format)?);
    aclGetViewOffset(tensor: Object, out: Out<i64>) => out.set(npu.tensor(tensor, |it| it.offset)?);
    aclGetRawTensorAddr(tensor: Object, out: Out<u64>) => out.set(npu.tensor(tensor, |it| it.address)?);
    aclSetRawTensorAddr(tensor: Object, address: u64) => npu.tensor(tensor, |it| it.address = address)?;
    aclGetViewShape(tensor: Object, start: Out<*mut i64>, count: Out<usize>) =>
        give_array(&npu.tensor(tensor, |it| it.dims.clone())?, start, count)?;
    aclGetStorageShape(tensor: Object, start: Out<*mut i64>, count: Out<usize>) =>
        give_array(&npu.tensor(tensor, |it| it.storage_dims.clone())?, start, count)?;
    aclGetViewStrides(tensor: Object, start: Out<*mut i64>, count: Out<usize>) =>
        give_array(&npu.tensor(tensor, strides_of)?, start, count)?;

    aclSetAclOpExecutorRepeatable(executor: Handle<Executor>) => npu.descriptor(executor, |it| it.is_repeatable = true)?;
    aclDestroyAclOpExecutor(executor: Handle<Executor>) => npu.destroy_descriptor(Some(executor))?;
    aclSetTensorAddr | aclSetInputTensorAddr | aclSetOutputTensorAddr | AclSetTensorAddr | AclSetInputTensorAddr
        | AclSetOutputTensorAddr(executor: Handle<Executor>, _: usize, tensor: Object, address: u64) =>
        npu.repoint(executor, tensor, address)?;
    aclSetDynamicTensorAddr | aclSetDynamicInputTensorAddr | aclSetDynamicOutputTensorAddr | AclSetDynamicTensorAddr
        | AclSetDynamicInputTensorAddr | AclSetDynamicOutputTensorAddr(
        executor: Handle<Executor>, _: usize, position: usize, list: Object, address: u64
    ) => {
        let invalid = AclCode(constant!(ACLNN_ERR_PARAM_INVALID) as i32);
        let tensor = npu.members(list)?.get(position).copied();
        npu.repoint(executor, tensor.ok_or_else(|| Refusal::new(invalid, "the list is too short"))?, address)?
    };
}
