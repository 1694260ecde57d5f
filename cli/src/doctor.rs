//! `aclguard doctor`: what the installed CANN offers.
//!
//! It asks four questions that need neither `aclInit` nor an open device, and looks symbols up.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aclguard_core::Chip;
use aclguard_hal::table::Function::{self, *};
use aclguard_hal::table::Header;
use aclguard_hal::{Devices, HalResult, Lifecycle, RunMode};
use aclguard_hal_ascend::Ascend;

use crate::check::ignore_closed_pipe;

/// The exit status when there is no CANN, or no device.
const UNUSABLE: u8 = 1;

/// Each feature, and the functions that it needs.
#[rustfmt::skip]
const FEATURES: &[(&str, &[Function])] = &[
    ("devices and contexts", &[
        aclInit, aclFinalize, aclrtGetSocName, aclrtGetRunMode, aclrtGetVersion, aclrtGetDeviceCount,
        aclrtSetDevice, aclrtResetDevice, aclrtGetDevice, aclrtSynchronizeDevice, aclrtCreateContext,
        aclrtDestroyContext, aclrtSetCurrentContext, aclrtGetCurrentContext,
    ]),
    ("memory", &[
        aclrtMalloc, aclrtFree, aclrtMallocHost, aclrtFreeHost, aclrtGetMemInfo, aclrtMemcpy,
        aclrtMemcpyAsync, aclrtMemset, aclrtMemsetAsync,
    ]),
    ("streams", &[aclrtCreateStream, aclrtDestroyStream, aclrtSynchronizeStream]),
    ("events", &[
        aclrtCreateEvent, aclrtCreateEventWithFlag, aclrtDestroyEvent, aclrtRecordEvent,
        aclrtResetEvent, aclrtStreamWaitEvent, aclrtSynchronizeEvent, aclrtEventElapsedTime,
    ]),
    ("callbacks", &[
        aclrtSubscribeReport, aclrtUnSubscribeReport, aclrtLaunchCallback, aclrtProcessReport,
    ]),
    ("error messages", &[aclGetRecentErrMsg]),
    ("peer access", &[
        aclrtDeviceCanAccessPeer, aclrtDeviceEnablePeerAccess, aclrtDeviceDisablePeerAccess,
    ]),
    ("polling", &[aclrtStreamQuery, aclrtQueryEventStatus]),
    ("waits with a timeout", &[
        aclrtSynchronizeStreamWithTimeout, aclrtSynchronizeEventWithTimeout,
        aclrtSynchronizeDeviceWithTimeout,
    ]),
    ("stream settings", &[aclrtCreateStreamWithConfig, aclrtSetStreamFailureMode]),
    ("abandoning queued work", &[aclrtStreamAbort, aclrtDestroyStreamForce]),
    ("default stream's handle", &[aclrtCtxGetCurrentDefaultStream]),
    ("reusable (Ex) events", &[aclrtCreateEventExWithFlag]),
    ("notifies", &[
        aclrtCreateNotify, aclrtDestroyNotify, aclrtRecordNotify, aclrtWaitAndResetNotify,
    ]),
    ("host functions", &[aclrtLaunchHostFunc]),
    ("graph capture", &[
        aclmdlRICaptureBegin, aclmdlRICaptureEnd, aclmdlRICaptureGetInfo, aclmdlRIExecuteAsync,
        aclmdlRIDestroy,
    ]),
    ("graph updates", &[
        aclmdlRICaptureTaskGrpBegin, aclmdlRICaptureTaskGrpEnd, aclmdlRICaptureTaskUpdateBegin,
        aclmdlRICaptureTaskUpdateEnd,
    ]),
    ("models", &[
        aclmdlLoadFromFile, aclmdlLoadFromMem, aclmdlGetDesc, aclmdlExecute, aclmdlExecuteAsync,
        aclmdlUnload,
    ]),
    ("profiling", &[aclprofInit, aclprofCreateConfig, aclprofStart, aclprofStop, aclprofFinalize]),
    ("media: images", &[
        acldvppMalloc, acldvppCreateChannel, acldvppJpegDecodeAsync, acldvppJpegEncodeAsync,
        acldvppVpcResizeAsync,
    ]),
    ("media: video", &[aclvdecCreateChannel, aclvdecSendFrame, aclvencCreateChannel, aclvencSendFrame]),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// A library file, or a CANN root or library folder, instead of the usual places
    #[arg(long, value_name = "PATH")]
    library: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> io::Result<u8> {
    let npu = match arguments.library.map_or_else(Ascend::load, Ascend::load_from) {
        Ok(npu) => npu,
        Err(error) => {
            let help =
                "help: source CANN's set_env.sh, or pass --library; `aclguard check` needs no CANN";
            return writeln!(io::stderr(), "error: {error}\n{help}").map(|()| UNUSABLE);
        }
    };
    // Looking for the features loads the further libraries, so it comes before listing them.
    let features: String =
        FEATURES.iter().map(|(name, needs)| feature(&npu, name, needs)).collect();
    let mut text: String =
        npu.libraries().iter().map(|path| row("library", resolved(path))).collect();
    if npu.symbol("aclguard_describe_caller").is_ok() {
        text += &row("note", "this is aclguard's simulated NPU, and neither CANN nor a device");
    }

    let version =
        npu.version().map(|[major, minor, patch]| format!("AscendCL {major}.{minor}.{patch}"));
    text += &answer(&npu, "version", version);
    text += &answer(&npu, "chip", npu.soc_name().map(chip));
    text += &answer(&npu, "run mode", npu.run_mode().map(run_mode));
    let devices = npu.device_count();
    text += &answer(&npu, "devices", devices);
    text += "\nFeatures of the libraries (the chip may have fewer):\n";
    text += &features;
    ignore_closed_pipe(io::stdout().write_all(text.as_bytes()))?;

    if devices.is_ok_and(|count| count > 0) {
        return Ok(0);
    }
    let help = "help: check the driver with `npu-smi info`, and ASCEND_RT_VISIBLE_DEVICES";
    writeln!(io::stderr(), "error: CANN finds no device\n{help}").map(|()| UNUSABLE)
}

fn row(label: &str, value: impl Display) -> String {
    format!("{label:<10}{value}\n")
}

fn indented(text: &str) -> String {
    text.lines().map(|line| row("", line)).collect()
}

/// CANN's usual folders are links, and their target names the release.
fn resolved(path: &Path) -> String {
    match path.canonicalize() {
        Ok(real) if real != path => format!("{} -> {}", path.display(), real.display()),
        _ => path.display().to_string(),
    }
}

fn answer(npu: &Ascend, label: &str, result: HalResult<impl Display>) -> String {
    let error = match result {
        Ok(value) => return row(label, value),
        Err(error) => error,
    };
    let mut text = row(label, format_args!("unknown: {error}"));
    _ = npu.take_error_message(&mut |message| text += &indented(&message.to_string_lossy()));
    text
}

fn chip(name: &str) -> String {
    match Chip::named(name) {
        Some(_) => format!("{name} (known to aclguard)"),
        None => format!("{name} (aclguard does not know this chip's limits)"),
    }
}

fn run_mode(mode: RunMode) -> &'static str {
    match mode {
        RunMode::Host => "host (the NPU is a separate card)",
        RunMode::Device => "device (programs run on the chip)",
    }
}

fn feature(npu: &Ascend, name: &str, needs: &[Function]) -> String {
    let lack = |it: &Function| Some((it.name(), npu.symbol(it.name()).err()?));
    let (missing, errors): (Vec<_>, Vec<_>) = needs.iter().filter_map(lack).unzip();
    let has_own_library =
        needs.iter().all(|it| !matches!(it.signature().header, Header::Rt | Header::BaseRt));
    match errors.first() {
        None => row("  yes", name),
        Some(error) if missing.len() == needs.len() && has_own_library => {
            row("  no", name) + &indented(&error.to_string())
        }
        Some(_) => {
            let verdict = if missing.len() == needs.len() { "  no" } else { "  partly" };
            row(verdict, format_args!("{name}: lacks {}", missing.join(", ")))
        }
    }
}
