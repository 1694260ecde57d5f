//! Sends warnings to `log` and `defmt`. The second gets names and numbers, so that firmware links no sentences.

use crate::api::prelude::*;

pub(super) fn warn(finding: &Finding) {
    #[cfg(feature = "log")]
    log::warn!(target: "aclguard", "{finding:#}");
    #[cfg(feature = "defmt")]
    defmt::warn!("{}", finding);
    _ = finding;
}

/// For a failure in a `Drop`, which has nobody to return it to.
pub(super) fn release_failed(error: &Error) {
    #[cfg(feature = "log")]
    log::error!(target: "aclguard", "while releasing: {error}");
    #[cfg(feature = "defmt")]
    defmt::error!("while releasing: {}", error);
    _ = error;
}

/// For a task's failure that a wait of our own has found.
pub(super) fn task_failed(error: &Error) {
    #[cfg(feature = "log")]
    log::warn!(target: "aclguard", "a task failed: {error}");
    #[cfg(feature = "defmt")]
    defmt::warn!("a task failed: {}", error);
    _ = error;
}

#[cfg(feature = "defmt")]
mod formats {
    use aclguard_hal::HalError;
    use defmt::{Format, Formatter, write};

    use crate::api::error::noun;
    use crate::{Error, Finding, Invalid, Severity, Site};

    impl Format for Site {
        fn format(&self, f: Formatter<'_>) {
            match self {
                Self::Source(location) => {
                    write!(f, "{=str}:{=u32}", location.file(), location.line())
                }
                Self::Token(token) => write!(f, "call {=usize}", token),
            }
        }
    }

    impl Format for Finding {
        fn format(&self, f: Formatter<'_>) {
            let severity = if self.severity() == Severity::Error { "error" } else { "warning" };
            write!(f, "{=str}[{=istr}] at {}", severity, self.rule_name(), self.site());
            self.related().for_each(|site| write!(f, ", after {}", site));
            if let Some(code) = self.code() {
                write!(f, " (the runtime returns {=i32})", code.0);
            }
        }
    }

    impl Format for Error {
        fn format(&self, f: Formatter<'_>) {
            match self {
                Self::Misuse(misuse) => misuse.format(f),
                Self::Device(error) if let Some(task) = error.failed_task() => write!(
                    f,
                    "the call at {} needs the result of the task at {}, which failed with {=i32}",
                    error.site(),
                    task,
                    error.code().0
                ),
                Self::Device(error) => match error.cause() {
                    HalError::Unsupported(function) => {
                        write!(f, "the call at {} needs {=str}", error.site(), function)
                    }
                    _ => write!(
                        f,
                        "the call at {} returned {=i32} {=str}",
                        error.site(),
                        error.code().0,
                        error.message()
                    ),
                },
                Self::Full(full) => write!(f, "the {=str} table is full", full.0.name()),
                Self::Invalid(Invalid::LengthMismatch { source, target }) => {
                    write!(f, "cannot copy {=usize} elements to {=usize}", source, target)
                }
                Self::Invalid(Invalid::OutOfRange { len }) => {
                    write!(f, "the range is not within {=usize} elements", len)
                }
                Self::Invalid(Invalid::TooLarge) => write!(f, "the buffer is too large"),
                Self::Invalid(Invalid::OtherRuntime) => {
                    write!(f, "the handles belong to different runtimes")
                }
                Self::Invalid(Invalid::NotHostVisible) => {
                    write!(f, "this host cannot address device memory")
                }
                Self::Invalid(Invalid::TooManyOperands) => {
                    write!(f, "a launch takes at most 16 operands")
                }
                Self::Invalid(Invalid::SharedStream) => write!(f, "the stream has other handles"),
                Self::Invalid(Invalid::OtherCapture) => {
                    write!(f, "the streams are in different captures")
                }
                Self::Invalid(Invalid::InputShape { index }) => {
                    write!(f, "the gear does not fit input {=usize}", index)
                }
                Self::Invalid(Invalid::UnboundedOutput { index }) => {
                    write!(f, "output {=usize} has no bound", index)
                }
                Self::Invalid(Invalid::PictureFormat { index, .. }) => {
                    write!(f, "input {=usize} has another format", index)
                }
                Self::Invalid(Invalid::AippMissing { index }) => {
                    write!(f, "input {=usize} needs its AIPP set", index)
                }
                Self::Invalid(Invalid::NoDynamicAipp { index }) => {
                    write!(f, "input {=usize} has no dynamic AIPP", index)
                }
                Self::Invalid(Invalid::PictureRoom { .. }) => {
                    write!(f, "the file does not fit the picture")
                }
                Self::Invalid(Invalid::BatchSize { most }) => {
                    write!(f, "a batch has 1 to {=usize} pictures", most)
                }
                Self::Invalid(Invalid::Blocks { .. } | Invalid::OtherCommunicator) => {
                    write!(f, "the collective's arguments do not fit")
                }
                Self::Invalid(Invalid::NulInPath) => write!(f, "the path holds a NUL byte"),
                Self::Invalid(Invalid::NoGraph) => write!(f, "the task group has no graph"),
                Self::Invalid(Invalid::NoThread) => write!(f, "cannot start a thread"),
                Self::Invalid(Invalid::NoPipe) => write!(f, "cannot open a pipe"),
                Self::Invalid(Invalid::OtherContext) => {
                    write!(f, "the memory is of another context")
                }
                Self::Invalid(Invalid::TensorCount { side, given, needed }) => {
                    write!(f, "{=usize} {=str} buffers for {=usize}", given, noun(*side), needed)
                }
                Self::Invalid(Invalid::TensorSize { side, index, needed, .. }) => {
                    write!(f, "{=str} {=usize} takes {=usize} bytes", noun(*side), index, needed)
                }
                Self::Invalid(Invalid::TensorAlignment { side, index }) => {
                    write!(f, "{=str} {=usize} is not aligned", noun(*side), index)
                }
                Self::Invalid(Invalid::TensorType { side, index, .. }) => {
                    write!(f, "{=str} {=usize} has another type", noun(*side), index)
                }
                Self::Invalid(Invalid::PictureLayout { index, .. }) => {
                    write!(f, "input {=usize} has other strides", index)
                }
                Self::Invalid(Invalid::Misaligned) => write!(f, "the memory is not aligned"),
                Self::Invalid(Invalid::ReadOnlyOutput { index }) => {
                    write!(f, "output {=usize} is read-only", index)
                }
                Self::Invalid(Invalid::GearMissing) => write!(f, "the run needs a gear"),
                Self::Invalid(Invalid::NoGears) => write!(f, "the model has no gears"),
                Self::Invalid(Invalid::DynamicModel) => write!(f, "the model is dynamic"),
                Self::Invalid(Invalid::PixelFormat(_)) => write!(f, "the format has no layout"),
                Self::Invalid(Invalid::NoBytes) => write!(f, "the picture or file is empty"),
                Self::Invalid(Invalid::Quality(_)) => write!(f, "a quality is from 1 to 100"),
                Self::Invalid(Invalid::FrameShape { .. }) => {
                    write!(f, "the frame does not fit the video")
                }
                Self::Invalid(Invalid::Shape(_)) => write!(f, "a tensor's shape does not fit"),
                Self::CallbackPanicked => write!(f, "a callback panicked"),
            }
        }
    }
}
