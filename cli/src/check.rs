//! `aclguard check`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use aclguard_checker::{Language, Options, Report, parse_chip, parse_rule, parse_run_mode};
use aclguard_core::{Chip, Rule};
use aclguard_hal::RunMode;
use aclguard_report::render::{self, Human, Json, Renderer, Sarif};
use anstream::{AutoStream, ColorChoice};
use clap::{Args, ValueEnum};

use crate::BAD_INPUT;
use crate::inputs::check_path;
use crate::timeline::TimelineFile;

const FOUND: u8 = 1;

#[derive(Args)]
pub struct Arguments {
    /// How findings are printed
    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
    /// The chip, in place of the file's `//@ soc` (Ascend910B1 if neither is given)
    #[arg(long, value_name = "NAME", value_parser = parse_chip)]
    soc: Option<Chip>,
    /// `host` or `device`, in place of the file's `//@ run-mode`
    #[arg(long, value_name = "MODE", value_parser = parse_run_mode)]
    run_mode: Option<RunMode>,
    /// Do not report this rule; may be repeated
    #[arg(long, value_name = "RULE", value_parser = parse_rule, value_delimiter = ',')]
    allow: Vec<Rule>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Also write the calls, tasks and races as a trace that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    timeline: Option<PathBuf>,
    /// Also look here for what source code includes or imports; may be repeated
    #[arg(short = 'I', long = "include", value_name = "DIR", value_parser = folder)]
    include: Vec<PathBuf>,
    /// `.acl`, C, C++ or Python files, or folders of source, each a program of its own; `-` is
    /// standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Human,
    Json,
    Sarif,
}

/// A reader that has seen enough, such as `head`, is no failure, and does not change the status.
pub fn ignore_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub fn run(arguments: Arguments) -> io::Result<u8> {
    let Arguments { format, run_mode, deny_warnings, timeline, include, files, .. } = arguments;
    let (chip, allowed) = (arguments.soc, arguments.allow);
    let mut timeline = timeline.map(|path| TimelineFile::create(path, &files)).transpose()?;
    let recorder = timeline.as_ref().map(|file| file.recorder.clone());
    let options = Options { chip, run_mode, allowed, recorder, ..Options::default() };
    let out = BufWriter::new(io::stdout().lock());
    let mut renderer: Box<dyn Renderer> = match format {
        Format::Human => {
            Box::new(Human::new(out, AutoStream::choice(&io::stdout()) != ColorChoice::Never))
        }
        Format::Json => Box::new(Json(out)),
        Format::Sarif => Box::new(Sarif::new(out)?),
    };
    let (mut status, mut written) = (0, Ok(()));
    let (mut has_calls, mut has_notes) = (false, false);
    for path in &files {
        let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy() };
        let report = check_path(path, &include, &options, &mut |diagnostic| {
            if written.is_ok() {
                written = renderer.finding(&name, &diagnostic);
            }
        });
        // On a terminal: the findings, then what stopped the check, then the summary.
        written = written.and_then(|()| renderer.flush());
        ignore_closed_pipe(tell_on_stderr(&name, &report, format))?;
        written = written.and_then(|()| renderer.end_file(&name, &report));
        timeline.iter_mut().try_for_each(|file| file.add(&name))?;
        has_calls |= report.summary.calls > 0;
        has_notes |= !report.summary.notes.is_empty();
        let found = report.summary.errors > 0 || (deny_warnings && report.summary.warnings > 0);
        let own = if report.input_errors.is_empty() { u8::from(found) * FOUND } else { BAD_INPUT };
        status = status.max(own);
    }
    timeline.map_or(Ok(()), TimelineFile::end)?;
    ignore_closed_pipe(written.and_then(|()| renderer.end()))?;
    if status == 0 && !has_calls {
        let cause = likely_cause(&files, has_notes);
        let message = "error: no input holds an AscendCL call, so nothing was checked";
        ignore_closed_pipe(writeln!(io::stderr(), "{message}\n  help: {cause}"))?;
        return Ok(BAD_INPUT);
    }
    Ok(status)
}

/// Why these inputs gave no call. `has_notes` tells whether the reader of source skipped anything.
fn likely_cause(files: &[PathBuf], has_notes: bool) -> &'static str {
    let is_empty = |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() == 0);
    let is_list = |path: &PathBuf| Language::of_path(path) == Some(Language::Acl);
    if files.iter().all(is_empty) {
        "the input is empty; see whether the step that writes it failed"
    } else if has_notes {
        "the calls may be in code that was not found or not reached; name the program's whole \
         folder, and its libraries with `-I`"
    } else if files.iter().all(is_list) {
        "an `.acl` file has one call on each line, outside comments; a trace with none is of a \
         program that made none"
    } else if files == [Path::new("-")] {
        "standard input was empty, or held none of the program's AscendCL code"
    } else {
        "the calls may be in other files, or in a library such as torch_npu; name the program's \
         whole folder, or watch it with `aclguard run`"
    }
}

fn folder(name: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(name)).filter(|path| path.is_dir()).ok_or("there is no such folder")
}

/// Standard output holds findings alone when a program reads it.
fn tell_on_stderr(name: &str, report: &Report, format: Format) -> io::Result<()> {
    let mut stderr = AutoStream::auto(io::stderr().lock());
    for error in &report.input_errors {
        writeln!(stderr, "{}\n", render::input_error(name, error, true))?;
    }
    let notes = render::unchecked(&report.summary);
    if format == Format::Json && (!notes.is_empty() || report.summary.calls == 0) {
        writeln!(stderr, "{}", render::summary(name, report))?;
        notes.iter().try_for_each(|note| writeln!(stderr, "  {note}"))?;
    }
    Ok(())
}
