//! The reports and the trace of a run.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use aclguard_checker::recording::TRACE_HEADER;
use aclguard_checker::{Diagnostic, Report};
use aclguard_layer_protocol::{Log, Tail, trace_file};
use aclguard_report::render::{Json, Renderer, Sarif};

use super::Arguments;
use crate::output::{Kind, Output};

pub struct Outputs(Vec<(Kind, Output)>);

fn unwritable(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}

/// The traces that an earlier run's further processes left beside `first`.
fn further_traces(first: &Path) -> io::Result<Vec<PathBuf>> {
    let first = std::path::absolute(first)?;
    let is_further = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut numbers = name.split('.').filter_map(|part| part.parse().ok());
        numbers.any(|number| number > 1 && trace_file(&first, number) == *path)
            && path.is_file()
            && Kind::Trace.may_replace(path).unwrap_or(false)
    };
    let neighbours = fs::read_dir(first.parent().unwrap_or(&first))?.flatten();
    Ok(neighbours.map(|entry| entry.path()).filter(is_further).collect())
}

fn write(
    kind: Kind,
    file: &File,
    program: &str,
    findings: &[Diagnostic],
    report: &Report,
) -> io::Result<()> {
    let mut renderer: Box<dyn Renderer> = match kind {
        Kind::Sarif => Box::new(Sarif::new(BufWriter::new(file))?),
        _ => Box::new(Json(BufWriter::new(file))),
    };
    findings.iter().try_for_each(|finding| renderer.finding(program, finding))?;
    renderer.end_file(program, report)?;
    renderer.end()
}

impl Outputs {
    /// Changes no file yet, so that a run which cannot start keeps the earlier one's.
    pub fn open(arguments: &Arguments) -> Result<Self, String> {
        let mut outputs = Vec::<(Kind, Output)>::new();
        let Arguments { json, sarif, trace, .. } = arguments;
        for (kind, path) in [(Kind::Json, json), (Kind::Sarif, sarif), (Kind::Trace, trace)] {
            let Some(path) = path else { continue };
            let output = Output::open(path, kind).map_err(|error| unwritable(path, &error))?;
            if let Some((other, _)) = outputs.iter().find(|(_, it)| it.is_same_file(&output)) {
                let (first, second) = (other.option(), kind.option());
                return Err(format!("`{first}` and `{second}` name the same file"));
            }
            outputs.push((kind, output));
        }
        Ok(Self(outputs))
    }

    /// Drops the earlier run's, and returns what failed. A run with no call leaves a trace too.
    pub fn clear(&mut self) -> Vec<String> {
        let clear = |(kind, output): &mut (Kind, Output)| {
            let cleared = output.clear().and_then(|mut file| {
                if *kind == Kind::Trace {
                    further_traces(&output.path)?.iter().try_for_each(fs::remove_file)?;
                    file.write_all(TRACE_HEADER.as_bytes())?;
                }
                Ok(())
            });
            cleared.err().map(|error| unwritable(&output.path, &error))
        };
        self.0.iter_mut().filter_map(clear).collect()
    }

    /// Adds the calls that a process had no time to write, and returns what failed.
    pub fn complete_traces(&self, log: Log) -> Vec<String> {
        let Some((_, first)) = self.0.iter().find(|(kind, _)| *kind == Kind::Trace) else {
            return Vec::new();
        };
        let complete = |(process, tail): (u32, Tail)| {
            let path = trace_file(&first.path, process);
            let rescued = File::options().write(true).open(&path).and_then(|it| tail.rescue(&it));
            rescued.err().map(|error| unwritable(&path, &error))
        };
        (1..).zip(log.tails()).filter(|(_, tail)| !tail.is_empty()).filter_map(complete).collect()
    }

    /// Writes every report that it can.
    pub fn write(
        &mut self,
        program: &str,
        findings: &[Diagnostic],
        report: &Report,
    ) -> Result<(), String> {
        let mut result = Ok(());
        for (kind, output) in self.0.iter_mut().filter(|(kind, _)| *kind != Kind::Trace) {
            let fill = |file| write(*kind, &file, program, findings, report);
            if let Err(error) = output.clear().and_then(fill) {
                // The next run would not know half a report for ours.
                _ = output.clear();
                result = result.and(Err(unwritable(&output.path, &error)));
            }
        }
        result
    }
}
