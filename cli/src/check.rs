//! `aclguard check`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use aclguard_checker::ranks::Gathering;
use aclguard_checker::words::printable;
use aclguard_checker::{
    InputError, Language, Options, Report, parse_chip, parse_rule, parse_run_mode,
};
use aclguard_core::{Chip, Rule};
use aclguard_hal::RunMode;
use aclguard_report::render::{self, Human, Json, Renderer, Sarif};
use aclguard_source::Build;
use anstream::{AutoStream, ColorChoice};
use clap::{Args, ValueEnum};

use crate::baseline::{self, Baseline};
use crate::inputs::Program;
use crate::timeline::TimelineFile;
use crate::{BAD_INPUT, compile_commands, config, fixes, refuse};

const FOUND: u8 = 1;
/// What the summary calls the ranks of several files.
const ALL_RANKS: &str = "across ranks";
/// Each fix is tried by checking the program again, which may take as long as checking this many bytes.
const FIX_BUDGET: u64 = 2 << 20;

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
    /// Defines a macro, as for a compiler; may be repeated
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]", value_parser = definition)]
    define: Vec<String>,
    /// Says that the build does not define a macro; may be repeated
    #[arg(short = 'U', long, value_name = "NAME", value_parser = definition)]
    undefine: Vec<String>,
    /// Starts at this function alone, such as `infer` or `Model::Run`; may be repeated
    #[arg(long, value_name = "FUNCTION")]
    entry: Vec<String>,
    /// Exit with 1 if a smaller share of the call sites is reached, such as 95% or 0.95
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_coverage: Option<f64>,
    /// Writes the fixes that are certain into the files, and reports what is left
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    baseline: baseline::Arguments,
    #[command(flatten)]
    config: config::Arguments,
    /// `.acl`, C, C++, Python or Jupyter files, or folders of source, each a program of its own; `-` is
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
    let Arguments { format, run_mode, deny_warnings, timeline, files, .. } = arguments;
    let (chip, allowed, entries) = (arguments.soc, arguments.allow, arguments.entry);
    let (include, defined, undefined) = (arguments.include, arguments.define, arguments.undefine);
    let build = Build { include, defined, undefined, ..Build::default() };
    if arguments.fix && files.iter().any(|path| !path.is_file() && !path.is_dir()) {
        return refuse("`--fix` needs files or folders that it can write to");
    }
    let mut baseline = match Baseline::open(&arguments.baseline) {
        Ok(baseline) => baseline,
        Err(message) => return refuse(&message),
    };
    let mut timeline = timeline.map(|path| TimelineFile::create(path, &files)).transpose()?;
    let recorder = timeline.as_ref().map(|file| file.recorder.clone());
    let gathering = (files.len() > 1).then(Gathering::default);
    let options =
        Options { chip, run_mode, allowed, entries, recorder, gathering, ..Options::default() };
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
        let mut program =
            Program { path, build: build.clone(), options: &options, fix_budget: FIX_BUDGET };
        let may_be_compiled = Language::of_path(path).is_none_or(|it| it == Language::Cpp);
        let notes = if may_be_compiled {
            compile_commands::add_to(&mut program.build, path)
        } else {
            Vec::new()
        };
        let unfixed = if arguments.fix { fix(&program, &name).err() } else { None };
        let mut covered = Vec::new();
        options.gathering.iter().for_each(|it| it.begin_file(&name));
        let mut report = program.check(&mut |diagnostic| {
            if baseline.covers(&name, &diagnostic) {
                covered.push(diagnostic.severity);
            } else if written.is_ok() {
                written = renderer.finding(&name, &diagnostic);
            }
        });
        report.summary.in_baseline = covered.len() as u64;
        covered.into_iter().for_each(|severity| *report.summary.count_of(severity) -= 1);
        report.summary.notes.extend(notes);
        report.input_errors.extend(unfixed.map(|message| InputError {
            place: None,
            message,
            help: None,
        }));
        let reached =
            report.summary.coverage.as_ref().map(|it| it.reached as f64 / it.total() as f64);
        let least = arguments.min_coverage.filter(|&least| reached.is_some_and(|it| it < least));
        report.summary.notes.extend(least.map(|it| {
            format!("fails `--min-coverage`, which asks for {}%", (it * 1e4).round() / 100.0)
        }));
        // On a terminal: the findings, then what stopped the check, then the summary.
        written = written.and_then(|()| renderer.flush());
        ignore_closed_pipe(tell_on_stderr(&name, &report, format))?;
        written = written.and_then(|()| renderer.end_file(&name, &report));
        timeline.iter_mut().try_for_each(|file| file.add(&name))?;
        has_calls |= report.summary.calls > 0;
        has_notes |= !report.summary.notes.is_empty();
        let found = least.is_some()
            || report.summary.errors > 0
            || (deny_warnings && report.summary.warnings > 0);
        let own = if report.input_errors.is_empty() { u8::from(found) * FOUND } else { BAD_INPUT };
        status = status.max(own);
    }
    let gathered = options.gathering.as_ref().map(Gathering::end);
    if let Some((findings, mut summary)) = gathered.filter(|(_, summary)| summary.calls > 0) {
        for finding in findings {
            if options.allowed.contains(&finding.rule) {
                summary.allowed += 1;
            } else if baseline.covers(ALL_RANKS, &finding) {
                summary.in_baseline += 1;
            } else {
                *summary.count_of(finding.severity) += 1;
                written = written.and_then(|()| renderer.finding(ALL_RANKS, &finding));
            }
        }
        status = status.max(u8::from(summary.errors > 0) * FOUND);
        let report = Report { summary, ..Report::default() };
        ignore_closed_pipe(tell_on_stderr(ALL_RANKS, &report, format))?;
        written = written.and_then(|()| renderer.end_file(ALL_RANKS, &report));
    }
    timeline.map_or(Ok(()), TimelineFile::end)?;
    ignore_closed_pipe(written.and_then(|()| renderer.end()))?;
    if let Err(message) = baseline.end(status != BAD_INPUT && has_calls) {
        return refuse(&message);
    }
    if status == 0 && !has_calls {
        let cause = likely_cause(&files, has_notes);
        let message = "error: no input holds an AscendCL call, so nothing was checked";
        ignore_closed_pipe(writeln!(io::stderr(), "{message}\n  help: {cause}"))?;
        return Ok(BAD_INPUT);
    }
    Ok(status)
}

/// One fix may uncover another finding, so this goes on until there is none to fix.
fn fix(program: &Program<'_>, name: &str) -> Result<(), String> {
    const MOST_PASSES: usize = 16;
    let options = &Options { recorder: None, gathering: None, ..program.options.clone() };
    let program = Program {
        path: program.path,
        build: program.build.clone(),
        options,
        fix_budget: 256 * FIX_BUDGET,
    };
    for _ in 0..MOST_PASSES {
        let mut findings = Vec::new();
        program.check(&mut |it| findings.push(it));
        let applied = fixes::apply(program.path, &findings)?;
        if applied.is_empty() {
            break;
        }
        for fix in applied {
            _ = writeln!(
                io::stderr(),
                "{}",
                printable(&format!("fixed {}: {}", fix.before.file_and_line(name), fix.title))
            );
        }
    }
    Ok(())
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

fn definition(text: &str) -> Result<String, &'static str> {
    let name = text.split(['=', '(']).next().unwrap_or_default();
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_name.then(|| text.to_owned()).ok_or("it does not begin with a macro's name")
}

/// A bare number above 1 is a percentage.
fn share(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok().filter(|it| (0.0..=100.0).contains(it));
    let number: f64 = number.ok_or("write a percentage from 0 to 100, such as 95%")?;
    Ok(if number > 1.0 || text.ends_with('%') { number / 100.0 } else { number })
}

/// Standard output holds findings alone when a program reads it.
fn tell_on_stderr(name: &str, report: &Report, format: Format) -> io::Result<()> {
    let mut stderr = AutoStream::auto(io::stderr().lock());
    for error in &report.input_errors {
        writeln!(stderr, "{}\n", render::input_error(name, error, true))?;
    }
    let notes = render::unchecked(name, &report.summary);
    if format == Format::Json && (!notes.is_empty() || report.summary.calls == 0) {
        writeln!(stderr, "{}", render::summary(name, report))?;
        notes.iter().try_for_each(|note| writeln!(stderr, "  {note}"))?;
    }
    Ok(())
}
