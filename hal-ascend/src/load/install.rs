//! The libraries of one CANN install, and which of them holds a function.

use core::ffi::c_void;
use core::ptr::NonNull;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::vec::Vec;

use aclguard_hal::table::{Function, Header};

use super::error::{LoadError, Problem};
use super::library::{Library, file_of};
use super::search::{Candidate, SPLIT_RUNTIME, WHOLE_RUNTIME};
use crate::ffi::Functions;
use crate::hal::configs::Spares;

const RUNTIME: &[Option<Header>] = &[Some(Header::BaseRt), Some(Header::Rt)];
const MODELS: &[Option<Header>] = &[Some(Header::BaseMdl), Some(Header::Mdl)];
const PROFILER: &[Option<Header>] = &[Some(Header::Prof)];
const MEDIA: &[Option<Header>] = &[Some(Header::Dvpp)];
const COLLECTIVES: &[Option<Header>] = &[Some(Header::Hccl)];
const OPERATORS: &[Option<Header>] = &[None];

/// The libraries beside the runtime, each with the headers that it implements. `None` stands for
/// the operators' functions.
const COMPANIONS: [(&str, &[Option<Header>]); 7] = [
    (SPLIT_RUNTIME, RUNTIME),
    ("libacl_mdl.so", MODELS),
    ("libmsprofiler.so", PROFILER),
    ("libacl_dvpp.so", MEDIA),
    ("libhccl.so", COLLECTIVES),
    ("libnnopbase.so", OPERATORS),
    ("libopapi.so", OPERATORS),
];

pub(crate) struct Install {
    runtime: Library,
    /// Loaded on first use: the operator library alone takes hundreds of megabytes.
    companions: [OnceLock<Result<Library, Problem>>; COMPANIONS.len()],
    models: OnceLock<Functions>,
    profiler: OnceLock<Functions>,
    media: OnceLock<Functions>,
    operators: OnceLock<Functions>,
    collectives: OnceLock<Functions>,
    pub spares: Spares,
}

impl Install {
    pub(super) fn open_first(candidates: Vec<Candidate>) -> Result<Self, LoadError> {
        let mut attempts = Vec::new();
        for Candidate { path, problem } in candidates {
            match problem.map_or_else(|| Self::open(&path), Err) {
                Ok(install) => return Ok(install),
                Err(problem) => attempts.push((path, problem)),
            }
        }
        Err(LoadError::runtime(attempts))
    }

    fn open(path: &Path) -> Result<Self, Problem> {
        if path.is_absolute() && path.ends_with(WHOLE_RUNTIME) && path.exists() {
            // Newer releases forward to this library. Once it is loaded, the system's loader does not
            // look for it along `LD_LIBRARY_PATH`, where a stub or another release may come first.
            _ = Library::open(&path.with_file_name(SPLIT_RUNTIME));
        }
        let mut runtime = Library::open(path)?;
        let init = runtime.symbol(Function::aclInit.name())?;
        if path.is_relative() {
            runtime.path = file_of(init).unwrap_or(runtime.path);
        }
        Ok(Self {
            runtime,
            companions: Default::default(),
            models: OnceLock::new(),
            profiler: OnceLock::new(),
            media: OnceLock::new(),
            operators: OnceLock::new(),
            collectives: OnceLock::new(),
            spares: Spares::new(),
        })
    }

    pub(super) fn runtime_functions(&self) -> Functions {
        self.functions_of(RUNTIME)
    }

    pub fn model_functions(&self) -> &Functions {
        self.models.get_or_init(|| self.functions_of(MODELS))
    }

    pub fn profiler_functions(&self) -> &Functions {
        self.profiler.get_or_init(|| self.functions_of(PROFILER))
    }

    pub fn media_functions(&self) -> &Functions {
        self.media.get_or_init(|| self.functions_of(MEDIA))
    }

    pub fn operator_functions(&self) -> &Functions {
        self.operators.get_or_init(|| self.functions_of(OPERATORS))
    }

    pub fn collective_functions(&self) -> &Functions {
        self.collectives.get_or_init(|| self.functions_of(COLLECTIVES))
    }

    /// Leaves out the functions of other headers, so that their libraries stay unloaded.
    fn functions_of(&self, headers: &[Option<Header>]) -> Functions {
        let find =
            |name: &str| headers.contains(&header_of(name)).then(|| self.symbol(name).ok())?;
        // SAFETY: these are the vendor's libraries, and stay loaded.
        unsafe { Functions::resolve(find) }
    }

    pub(super) fn symbol(&self, name: &str) -> Result<NonNull<c_void>, LoadError> {
        let mut attempts = match self.runtime.symbol(name) {
            Ok(address) => return Ok(address),
            Err(problem) => Vec::from([(self.runtime.path.clone(), problem)]),
        };
        let header = header_of(name);
        for ((file, headers), slot) in COMPANIONS.iter().zip(&self.companions) {
            let path = self.runtime.path.with_file_name(file);
            if headers.contains(&header) && path != self.runtime.path {
                let library = slot.get_or_init(|| Library::open(&path)).as_ref();
                match library.map_err(Problem::clone).and_then(|library| library.symbol(name)) {
                    Ok(address) => return Ok(address),
                    Err(problem) => attempts.push((path, problem)),
                }
            }
        }
        Err(LoadError::symbol(name, attempts))
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let companions = self.companions.iter().filter_map(|slot| slot.get()?.as_ref().ok());
        [&self.runtime].into_iter().chain(companions).map(|library| library.path.clone()).collect()
    }
}

fn header_of(name: &str) -> Option<Header> {
    let header = Function::named(name).map(|it| it.signature().header);
    header.filter(|&it| it == Header::Hccl || !it.is_for_operators())
}
