//! What the targets share. Each links this crate, if only for its allocator.

mod allocator;

use std::io::{Result, sink};

use aclguard_checker::timeline::Recorder;
use aclguard_checker::timeline::chrome::Trace;
use aclguard_checker::{Diagnostic, Options, Report};
use aclguard_report::render::{Human, Json, Renderer, Sarif, input_error};

const DRAWN_CALLS: usize = 200;

/// Runs a check, and writes out its results in every format.
pub fn check_and_render(
    with_timeline: bool,
    check: impl FnOnce(&Options, &mut dyn FnMut(Diagnostic)) -> Report,
) -> Result<()> {
    let recorder = with_timeline.then(|| Recorder::new(DRAWN_CALLS));
    let (options, mut findings) = (Options { recorder, ..Options::default() }, Vec::new());
    let report = check(&options, &mut |finding| findings.push(finding));
    let renderers: [&mut dyn Renderer; 3] =
        [&mut Human::new(sink(), true), &mut Json(sink()), &mut Sarif::new(sink())?];
    for renderer in renderers {
        findings.iter().take(8).try_for_each(|finding| renderer.finding("input", finding))?;
        renderer.end_file("input", &report)?;
    }
    for error in &report.input_errors {
        assert!(!error.message.is_empty() && input_error("input", error, false).contains("error"));
    }
    options.recorder.map_or(Ok(()), |it| Trace::new(sink())?.add("input", &it.take()))
}
