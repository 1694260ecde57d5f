//! `aclguard inspect`: what an `.om` file says about its model.

mod human;
mod json;

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use aclguard_checker::InputError;
use aclguard_model_file::{
    AIPP_FORMATS, AippFormat, Description, ErrorKind, GearKind, read, read_from,
};
use aclguard_report::render;
use anstream::AutoStream;
use clap::{Args, ValueEnum};

use crate::BAD_INPUT;
use crate::check::ignore_closed_pipe;

#[derive(Args)]
pub struct Arguments {
    /// How descriptions are printed
    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
    /// `.om` files; `-` is standard input
    #[arg(value_name = "MODEL", required = true)]
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
}

pub fn run(Arguments { format, files }: Arguments) -> io::Result<u8> {
    let (mut status, mut gap) = (0, "");
    for path in &files {
        let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy() };
        let text = match (describe(path), format) {
            (Ok(model), Format::Human) => format!("{gap}{}", human::render(&name, &model)),
            (Ok(model), Format::Json) => json::render(&name, &model)?,
            (Err(error), _) => {
                let error = InputError { place: None, message: error.to_string(), help: None };
                let text = render::input_error(&name, &error, true);
                ignore_closed_pipe(writeln!(AutoStream::auto(io::stderr()), "{text}"))?;
                status = BAD_INPUT;
                continue;
            }
        };
        ignore_closed_pipe(io::stdout().write_all(text.as_bytes()))?;
        gap = "\n";
    }
    Ok(status)
}

fn describe(path: &Path) -> Result<Description, Box<dyn Error>> {
    if path == Path::new("-") {
        return describe_stream(io::stdin().lock());
    }
    if path.is_dir() {
        return Err("it is a folder".into());
    }
    let file = File::open(path).map_err(unreadable)?;
    if path.is_file() { Ok(read_from(file)?) } else { describe_stream(file) }
}

/// A pipe cannot skip, and may never end, so it is read on only if its start is that of a model.
fn describe_stream(mut stream: impl Read) -> Result<Description, Box<dyn Error>> {
    let mut image = Vec::new();
    stream.by_ref().take(4096).read_to_end(&mut image).map_err(unreadable)?;
    if read(&image).map_or_else(|error| error.kind() == ErrorKind::WrongLength, |_| true) {
        stream.read_to_end(&mut image).map_err(unreadable)?;
    }
    Ok(read(&image)?)
}

fn unreadable(error: io::Error) -> String {
    format!("cannot read it: {error}")
}

fn gear_kind(kind: GearKind) -> &'static str {
    match kind {
        GearKind::Batch => "batch",
        GearKind::Resolution => "resolution",
        GearKind::Dims => "dims",
    }
}

fn aipp_format(format: AippFormat) -> String {
    let named = AIPP_FORMATS.iter().find(|(_, it)| *it == format);
    named.map_or_else(|| format!("format {}", format.0), |(name, _)| (*name).to_owned())
}

/// Whatever a terminal would act on or hide becomes an escape such as `\u{1b}`.
fn escaped(text: &str) -> String {
    text.escape_debug().to_string().replace("\\'", "'").replace("\\\"", "\"")
}
