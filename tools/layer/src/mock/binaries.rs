//! Binaries of kernels, and the arguments that are put together for them.

use std::ffi::CStr;
use std::ptr::NonNull;

use aclguard_hal::AclCode;
use aclguard_hal_mock::c_interface::Handle;

use super::words::{Out, array, store_text};
use super::{Refusal, handlers};

/// The address and the size of an image, which stays the program's.
#[derive(Clone, Copy)]
struct Image(usize, usize);

handlers! {
    |npu|
    aclrtCreateBinary(start: NonNull<u8>, size: usize) => npu.create_descriptor(Image(start.as_ptr() as usize, size))?;
    aclrtDestroyBinary(image: Handle<Image>) => npu.destroy_descriptor(Some(image))?;
    aclrtBinaryLoad(image: Handle<Image>, binary: Out<usize>) => {
        let Image(start, size) = npu.descriptor(image, |it| *it)?;
        binary.set(npu.load_binary_from(array(start as *mut u8, size)?)?)
    };
    aclrtBinaryLoadFromData(start: *mut u8, size: usize, _: u64, binary: Out<usize>) =>
        binary.set(npu.load_binary_from(array(start, size)?)?);
    aclrtBinaryLoadFromFile(path: &CStr, _: u64, binary: Out<usize>) => binary.set(npu.load_binary(path)?);
    aclrtBinaryUnLoad(binary: usize) => npu.unload_binary(binary)?;
    aclrtBinaryGetFunction(binary: usize, name: &CStr, out: Out<usize>) => out.set(npu.find_kernel(binary, name)?);
    aclrtFunctionGetBinary(function: usize, out: Out<usize>) => out.set(npu.describe_kernel(function)?.0);
    aclrtGetFunctionName(function: usize, room: usize, name: NonNull<u8>) =>
        store_text(&npu.describe_kernel(function)?.1, name, room).map_err(|it| Refusal::new(AclCode::RT_PARAM_INVALID, it.reason))?;

    aclrtKernelArgsInit(function: usize, out: Out<usize>) => out.set(npu.create_kernel_arguments(function)?);
    aclrtKernelArgsAppend(arguments: usize, _: NonNull<u8>, size: usize, out: Out<usize>) =>
        out.set(npu.append_kernel_argument(arguments, Some(size))?);
    aclrtKernelArgsAppendPlaceHolder(arguments: usize, out: Out<usize>) => out.set(npu.append_kernel_argument(arguments, None)?);
    aclrtKernelArgsGetPlaceHolderBuffer(_: usize, parameter: usize, size: usize, out: Out<u64>) =>
        out.give(npu.placeholder_buffer(parameter, size)?);
    aclrtKernelArgsParaUpdate(_: usize, parameter: usize, _: NonNull<u8>, size: usize) => npu.update_kernel_argument(parameter, size)?;
    aclrtKernelArgsFinalize(arguments: usize) => npu.check_kernel_arguments(arguments)?;
}
