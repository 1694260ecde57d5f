//! Binaries of kernels, and their arguments. They can be loaded and looked into, but hold NPU code, so
//! a launch is refused.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use aclguard_hal::AclCode;
use object::{Object, ObjectSymbol};

use super::words::Out;
use super::{Refusal, Result, Simulator, handlers};
use crate::process::lock;

#[derive(Default)]
pub struct Kernels {
    /// The names of each binary's symbols.
    binaries: HashMap<u64, Vec<Vec<u8>>>,
    /// The binary of each function and of each list of arguments.
    functions: HashMap<u64, u64>,
    arguments: HashMap<u64, u64>,
}

fn not_live() -> Refusal {
    Refusal::explained(AclCode::RT_INVALID_HANDLE, "the handle is not live")
}

fn symbols_of(path: &CStr) -> Result<Vec<Vec<u8>>> {
    let path = Path::new(OsStr::from_bytes(path.to_bytes()));
    let unreadable = || {
        Refusal::explained(AclCode::RT_PARAM_INVALID, format!("{} is no ELF file", path.display()))
    };
    let bytes =
        path.is_file().then(|| std::fs::read(path).ok()).flatten().ok_or_else(unreadable)?;
    let file = object::File::parse(&*bytes).map_err(|_| unreadable())?;
    let defined = file.symbols().filter(|symbol| !symbol.is_undefined());
    Ok(defined.filter_map(|symbol| symbol.name_bytes().ok().map(<[u8]>::to_vec)).collect())
}

impl Simulator {
    fn find_kernel(&self, binary: u64, name: &CStr) -> Result<u64> {
        let mut kernels = lock(&self.kernels);
        // The compiler adds suffixes for tiling keys and for the kinds of core.
        let is_it = |symbol: &Vec<u8>| {
            matches!(symbol.strip_prefix(name.to_bytes()), Some([] | [b'_', ..]))
        };
        if !kernels.binaries.get(&binary).ok_or_else(not_live)?.iter().any(is_it) {
            return Err(Refusal::explained(
                AclCode::RT_PARAM_INVALID,
                format!("the binary has no {name:?}"),
            ));
        }
        let function = self.new_handle();
        kernels.functions.insert(function, binary);
        Ok(function)
    }
}

handlers! {
    |simulator, npu|
    aclrtBinaryLoadFromFile(path: &CStr, _: u64, out: Out<u64>) => {
        let (symbols, binary) = (symbols_of(path)?, simulator.new_handle());
        lock(&simulator.kernels).binaries.insert(binary, symbols);
        out.set(binary);
    };
    aclrtBinaryUnLoad(binary: u64) => {
        let mut kernels = lock(&simulator.kernels);
        kernels.binaries.remove(&binary).ok_or_else(not_live)?;
        kernels.functions.retain(|_, owner| *owner != binary);
        kernels.arguments.retain(|_, owner| *owner != binary);
    };
    aclrtBinaryGetFunction(binary: u64, name: &CStr, out: Out<u64>) => out.set(simulator.find_kernel(binary, name)?);
    aclrtKernelArgsInit(function: u64, out: Out<u64>) => {
        let mut kernels = lock(&simulator.kernels);
        let (binary, arguments) = (*kernels.functions.get(&function).ok_or_else(not_live)?, simulator.new_handle());
        kernels.arguments.insert(arguments, binary);
        out.set(arguments);
    };
    aclrtKernelArgsAppend(arguments: u64, _: NonNull<u8>, _: usize, out: Out<u64>) => {
        lock(&simulator.kernels).arguments.get(&arguments).ok_or_else(not_live)?;
        out.set(simulator.new_handle());
    };
    aclrtKernelArgsFinalize(arguments: u64) =>
        _ = lock(&simulator.kernels).arguments.get(&arguments).ok_or_else(not_live)?;
}
