//! The contract on the installed CANN. `cargo xtask test --hardware` runs this.

use std::error::Error;
use std::ffi::{c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use aclguard_hal::AclCode;
use aclguard_hal_ascend::Ascend;
use aclguard_hal_contract::runner::{self, Arguments, Job};
use aclguard_hal_contract::{FillKernel, Supplies, Unmet, tests};
use clap::Parser;

/// Runs the contract tests on device 0, each in a process of its own.
#[derive(Parser)]
struct Options {
    /// A library file, or a CANN root or library folder, instead of the usual places
    #[arg(long, value_name = "PATH")]
    library: Option<PathBuf>,
    /// A library with `int fill(void *address, uint8_t value, size_t count, aclrtStream stream)`,
    /// which launches one AI Core kernel
    #[arg(long, value_name = "PATH")]
    kernel: Option<PathBuf>,
    /// An `.om` model for this chip, with fixed shapes
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    /// An `.om` model for this chip, with two or more batch sizes
    #[arg(long, value_name = "PATH")]
    batch_model: Option<PathBuf>,
    /// An `.om` model for this chip, with two or more resolutions
    #[arg(long, value_name = "PATH")]
    resolution_model: Option<PathBuf>,
    /// An `.om` model for this chip, with two or more gears of dynamic dimensions
    #[arg(long, value_name = "PATH")]
    dims_model: Option<PathBuf>,
    /// An `.om` model for this chip, whose first input has shape ranges
    #[arg(long, value_name = "PATH")]
    ranged_model: Option<PathBuf>,
    /// An `.om` model for this chip, with static AIPP
    #[arg(long, value_name = "PATH")]
    static_aipp_model: Option<PathBuf>,
    /// An `.om` model for this chip, with dynamic AIPP for one picture of 224x224
    #[arg(long, value_name = "PATH")]
    dynamic_aipp_model: Option<PathBuf>,
    /// How long one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    time_limit: u32,
    /// Lists the tests, and runs none
    #[arg(long)]
    list: bool,
    /// Runs only the tests whose names contain this
    filter: Option<String>,
}

fn load_kernel(path: &Path) -> Result<FillKernel, Box<dyn Error>> {
    type Fill = unsafe extern "C" fn(*mut u8, u8, usize, *mut c_void) -> c_int;
    let explain = |error: libloading::Error| {
        format!("cannot use {}: {}", path.display(), error.source().unwrap_or(&error))
    };
    // SAFETY: the user vouches for the library and its function's type. It is never unloaded.
    let fill = unsafe {
        let library = libloading::Library::new(std::path::absolute(path)?).map_err(explain)?;
        *Box::leak(Box::new(library)).get::<Fill>("fill").map_err(explain)?
    };
    // SAFETY: the tests pass live device memory and a live stream.
    Ok(Arc::new(move |address, value, count, stream| unsafe {
        AclCode(fill(address, value, count, stream.as_ptr())).into_result()
    }))
}

/// A wrong path would look like a fault of the backend.
fn existing(model: Option<PathBuf>) -> Result<Option<PathBuf>, String> {
    match model {
        Some(path) if !path.is_file() => Err(format!("{} is not a file", path.display())),
        model => Ok(model),
    }
}

fn main() -> ExitCode {
    run(Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run(options: Options) -> Result<ExitCode, Box<dyn Error>> {
    let Options { library, time_limit, list, filter, .. } = options;
    let npu = library.map_or_else(Ascend::load, Ascend::load_from)?;
    let supplies = Supplies {
        kernel: options.kernel.as_deref().map(load_kernel).transpose()?,
        model: existing(options.model)?,
        batch_model: existing(options.batch_model)?,
        resolution_model: existing(options.resolution_model)?,
        dims_model: existing(options.dims_model)?,
        ranged_model: existing(options.ranged_model)?,
        static_aipp_model: existing(options.static_aipp_model)?,
        dynamic_aipp_model: existing(options.dynamic_aipp_model)?,
        ..Supplies::default()
    };
    let jobs = tests().map(|test| -> Job {
        let (npu, supplies) = (npu.clone(), supplies.clone());
        let job = move || {
            let folder = tempfile::tempdir().map_err(|error| Unmet::Failed(error.to_string()))?;
            test.run(&npu, &Supplies { folder: Some(folder.path().into()), ..supplies.clone() })
        };
        (test.name.to_owned(), Box::new(job))
    });
    let jobs: Vec<_> = jobs.collect();
    runner::serve(&jobs);
    if filter.as_ref().is_some_and(|filter| !tests().any(|test| test.name.contains(filter))) {
        return Err("the filter matches no test".into());
    }
    npu.libraries().iter().for_each(|path| eprintln!("library: {}", path.display()));
    // One at a time, since they share the device.
    let arguments = Arguments { list, filter, test_threads: Some(1), ..Arguments::default() };
    Ok(runner::run(&arguments, &jobs, Duration::from_secs(time_limit.into())))
}
