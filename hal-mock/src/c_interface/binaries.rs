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
    /// The binary and the name of each function.
    functions: BTreeMap<usize, (usize, String)>,
    /// The binary of each list of arguments.
    arguments: BTreeMap<usize, usize>,
    parameters: BTreeMap<usize, Parameter>,
}

struct Parameter {
    arguments: usize,
    /// `None` for a placeholder. No value is kept, since no launch would read it.
    size: Option<usize>,
    /// What the program fills a placeholder's data into.
    buffer: Vec<u8>,
}

fn not_live() -> Failure {
    Failure::new(AclCode::RT_INVALID_HANDLE, "the handle is not live")
}

#[doc(hidden)]
impl MockNpu {
    #[cfg(feature = "elf")]
    pub fn load_binary(&self, path: &CStr) -> Outcome<usize> {
        let unreadable = || bad_argument(format!("{} cannot be read", path.to_string_lossy()));
        self.load_binary_from(&crate::files::read(path).ok_or_else(unreadable)?)
    }

    #[cfg(feature = "elf")]
    pub fn load_binary_from(&self, bytes: &[u8]) -> Outcome<usize> {
        use object::{Object, ObjectSymbol};

        let file =
            object::File::parse(bytes).map_err(|_| bad_argument("the binary is no ELF file"))?;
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
            state.binaries.functions.retain(|_, (owner, _)| *owner != binary);
            let Binaries { arguments, parameters, .. } = &mut state.binaries;
            arguments.retain(|_, owner| *owner != binary);
            parameters.retain(|_, it| arguments.contains_key(&it.arguments));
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
            state
                .binaries
                .functions
                .insert(function, (binary, name.to_string_lossy().into_owned()));
            Ok(function)
        })
    }

    pub fn create_kernel_arguments(&self, function: usize) -> Outcome<usize> {
        self.shared.with(|state| {
            let binary = state.binaries.functions.get(&function).ok_or_else(not_live)?.0;
            let arguments = state.new_handle()?.get();
            state.binaries.arguments.insert(arguments, binary);
            Ok(arguments)
        })
    }

    /// The binary and the name.
    pub fn describe_kernel(&self, function: usize) -> Outcome<(usize, String)> {
        self.shared
            .with(|state| state.binaries.functions.get(&function).cloned().ok_or_else(not_live))
    }

    /// Returns the parameter's handle. With no size it is a placeholder.
    pub fn append_kernel_argument(&self, arguments: usize, size: Option<usize>) -> Outcome<usize> {
        self.check_kernel_arguments(arguments)?;
        self.shared.with(|state| {
            let handle = state.new_handle()?.get();
            state
                .binaries
                .parameters
                .insert(handle, Parameter { arguments, size, buffer: Vec::new() });
            Ok(handle)
        })
    }

    pub fn update_kernel_argument(&self, parameter: usize, size: usize) -> Outcome {
        let former =
            self.shared.with(|state| state.binaries.parameters.get(&parameter).map(|it| it.size));
        let fits = former.ok_or_else(not_live)? == Some(size);
        require(
            fits,
            AclCode::RT_PARAM_INVALID,
            "the parameter is a placeholder, or has another size",
        )
    }

    /// The bytes stay valid until the binary is unloaded.
    pub fn placeholder_buffer(&self, parameter: usize, size: usize) -> Outcome<*mut u8> {
        const MOST_BYTES: usize = 64 << 10;
        self.shared.with(|state| {
            let parameter = state.binaries.parameters.get_mut(&parameter).ok_or_else(not_live)?;
            let fits =
                parameter.size.is_none() && parameter.buffer.is_empty() && size <= MOST_BYTES;
            require(
                fits,
                AclCode::RT_PARAM_INVALID,
                "only a placeholder gets a buffer: one, of at most 64 KiB",
            )?;
            parameter.buffer = vec![0; size];
            Ok(parameter.buffer.as_mut_ptr())
        })
    }

    pub fn check_kernel_arguments(&self, arguments: usize) -> Outcome {
        self.shared
            .with(|state| state.binaries.arguments.get(&arguments).map(drop).ok_or_else(not_live))
    }
}
