//! Binaries of kernels, and their arguments. A binary can be loaded and searched, but it holds NPU
//! code, so its kernels cannot be launched.

use std::collections::BTreeMap;
use std::ffi::CStr;

use super::bad_argument;
use crate::prelude::*;

#[derive(Default)]
pub(crate) struct Binaries {
    /// The names of each binary's symbols.
    symbols: BTreeMap<usize, Vec<Vec<u8>>>,
    /// The binary of each function.
    functions: BTreeMap<usize, usize>,
    /// The binary of each list of arguments.
    arguments: BTreeMap<usize, usize>,
}

fn not_live() -> Failure {
    Failure::new(AclCode::RT_INVALID_HANDLE, "the handle is not live")
}

#[doc(hidden)]
impl MockNpu {
    #[cfg(feature = "elf")]
    pub fn load_binary(&self, path: &CStr) -> Outcome<usize> {
        use object::{Object, ObjectSymbol};

        let unreadable = || bad_argument(format!("{} is no ELF file", path.to_string_lossy()));
        let bytes = crate::files::read(path).ok_or_else(unreadable)?;
        let file = object::File::parse(&*bytes).map_err(|_| unreadable())?;
        let defined = file.symbols().filter(|symbol| !symbol.is_undefined());
        let names = defined.filter_map(|symbol| Some(symbol.name_bytes().ok()?.to_vec())).collect();
        self.shared.with(|state| {
            let binary = state.new_handle()?.get();
            state.binaries.symbols.insert(binary, names);
            Ok(binary)
        })
    }

    pub fn unload_binary(&self, binary: usize) -> Outcome {
        self.shared.with(|state| {
            state.binaries.symbols.remove(&binary).ok_or_else(not_live)?;
            state.binaries.functions.retain(|_, owner| *owner != binary);
            state.binaries.arguments.retain(|_, owner| *owner != binary);
            Ok(())
        })
    }

    pub fn find_kernel(&self, binary: usize, name: &CStr) -> Outcome<usize> {
        // The program's memory may be protected, so it is not read under the lock.
        let name = name.to_owned();
        // The compiler adds suffixes for tiling keys and for the kinds of core.
        let is_it = |symbol: &Vec<u8>| {
            matches!(symbol.strip_prefix(name.to_bytes()), Some([] | [b'_', ..]))
        };
        self.shared.with(|state| {
            if !state.binaries.symbols.get(&binary).ok_or_else(not_live)?.iter().any(is_it) {
                return Err(bad_argument(format!("the binary has no {name:?}")));
            }
            let function = state.new_handle()?.get();
            state.binaries.functions.insert(function, binary);
            Ok(function)
        })
    }

    pub fn create_kernel_arguments(&self, function: usize) -> Outcome<usize> {
        self.shared.with(|state| {
            let binary = *state.binaries.functions.get(&function).ok_or_else(not_live)?;
            let arguments = state.new_handle()?.get();
            state.binaries.arguments.insert(arguments, binary);
            Ok(arguments)
        })
    }

    /// Returns the argument's handle. Its value is not kept, since no launch would read it.
    pub fn append_kernel_argument(&self, arguments: usize) -> Outcome<usize> {
        self.check_kernel_arguments(arguments)?;
        Ok(self.shared.with(|state| state.new_handle())?.get())
    }

    pub fn check_kernel_arguments(&self, arguments: usize) -> Outcome {
        self.shared
            .with(|state| state.binaries.arguments.get(&arguments).map(drop).ok_or_else(not_live))
    }
}
