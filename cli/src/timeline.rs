//! `aclguard check --timeline`

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use aclguard_checker::Language;
use aclguard_checker::timeline::Recorder;
use aclguard_checker::timeline::chrome::Trace;

use crate::output::{Kind, Output};

/// Of one input. A timeline is held in memory, and a trace may be endless.
const MOST_CALLS: usize = 1_000_000;

pub struct TimelineFile {
    pub recorder: Recorder,
    output: Output,
    /// An earlier timeline stays until there is something to take its place.
    trace: Option<Trace<BufWriter<File>>>,
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

impl TimelineFile {
    /// Refuses to overwrite a program, which is what a forgotten file name would ask for.
    pub fn create(path: PathBuf, inputs: &[PathBuf]) -> io::Result<Self> {
        let is_input = |real| inputs.iter().any(|it| it.canonicalize().is_ok_and(|it| it == real));
        if Language::of_path(&path).is_some() || path.canonicalize().is_ok_and(is_input) {
            let why = "that names a program; give `--timeline` a file such as timeline.json";
            return Err(naming(&path)(io::Error::other(why)));
        }
        let output = Output::open(&path, Kind::Timeline).map_err(naming(&path))?;
        Ok(Self { recorder: Recorder::new(MOST_CALLS), output, trace: None })
    }

    /// Adds what has been checked since the last time.
    pub fn add(&mut self, input: &str) -> io::Result<()> {
        let timeline = self.recorder.take();
        if timeline.omitted > 0 {
            let omitted = timeline.omitted;
            let note = format!("the timeline leaves out the last {omitted} calls of {input}");
            _ = writeln!(io::stderr(), "note: {note}");
        }
        if self.trace.is_none() && !timeline.calls.is_empty() {
            let trace = self.output.clear().map(BufWriter::new).and_then(Trace::new);
            self.trace = Some(trace.map_err(naming(&self.output.path))?);
        }
        let added = self.trace.as_mut().map_or(Ok(()), |trace| trace.add(input, &timeline));
        added.map_err(naming(&self.output.path))
    }

    pub fn end(self) -> io::Result<()> {
        self.trace.map_or(Ok(()), Trace::end).map_err(naming(&self.output.path))
    }
}
