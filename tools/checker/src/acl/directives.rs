//! The `//@` lines.

use aclguard_core::Chip;
use aclguard_core::internal::{Coding, Jpeg, KernelKind};
use aclguard_hal::{AclCode, RunMode};

use super::models;
use super::syntax::{self, Expression, RecordedResult, Terms};
use super::tokens::{Cursor, Mistake, Parsed};
use crate::binder::lasting;
use crate::model::Model;
use crate::options::BadName;
use crate::words::{did_you_mean, quoted};
use crate::{parse_chip, parse_run_mode};

const FORMAT_VERSION: i64 = 1;
const MOST_DEVICES: i64 = 64;
const MOST_REPEATS: i64 = 100_000;
const NAMES: [&str; 24] = [
    "aclguard",
    "soc",
    "devices",
    "run-mode",
    "thread",
    "thread-end",
    "model",
    "absent",
    "repeat",
    "kernel",
    "jpeg",
    "refused",
    "callback-enter",
    "callback-exit",
    "file",
    "reads",
    "writes",
    "changed",
    "cpu-reads",
    "cpu-writes",
    "trace",
    "site",
    "return",
    "stalled",
];

pub enum Directive<'a> {
    Version,
    /// A version that this release cannot read, so that nothing after it means anything.
    NewerVersion(i64),
    Chip(Chip),
    Devices(u32),
    RunMode(RunMode),
    Thread(u64),
    EndThread(u64),
    Model(String, Box<Model>),
    Absent(String),
    Repeat(u32),
    Kernel(KernelKind),
    Jpeg(Jpeg),
    Refused(AclCode, &'static str),
    EnterCallback(Expression<'a>),
    ExitCallback,
    File {
        name: String,
        text: String,
    },
    Operand {
        pointer: Expression<'a>,
        size: u64,
        write: bool,
    },
    Changed(Expression<'a>),
    CpuAccess {
        pointer: Expression<'a>,
        size: u64,
        write: bool,
    },
    Trace,
    Site {
        /// What stands between its quotes.
        file: &'a str,
        line: usize,
    },
    Return(RecordedResult<'a>),
    Stalled,
}

pub fn parse<'a: 't, 't>(
    cursor: &mut Cursor<'a>,
    terms: &'t mut Terms<'a>,
) -> Parsed<Directive<'t>> {
    let (name, span) = cursor.word("a directive")?;
    Ok(match name {
        "aclguard" => match cursor.integer("the format version", 1..=i64::MAX)? {
            FORMAT_VERSION => Directive::Version,
            newer => {
                while cursor.enter_comment() {}
                Directive::NewerVersion(newer)
            }
        },
        "soc" => Directive::Chip(named(cursor, "a chip's name", parse_chip)?),
        "devices" => {
            Directive::Devices(cursor.integer("the device count", 0..=MOST_DEVICES)? as u32)
        }
        "run-mode" => Directive::RunMode(named(cursor, "`host` or `device`", parse_run_mode)?),
        "thread" => Directive::Thread(thread(cursor)?),
        "thread-end" => Directive::EndThread(thread(cursor)?),
        "model" => Directive::Model(cursor.string()?, models::parse(cursor)?.into()),
        "absent" => Directive::Absent(cursor.string()?),
        "repeat" => {
            Directive::Repeat(cursor.integer("the number of repeats", 1..=MOST_REPEATS)? as u32)
        }
        "kernel" => Directive::Kernel(named(cursor, "a kind of kernel", parse_kernel_kind)?),
        "jpeg" => Directive::Jpeg(jpeg(cursor)?),
        "refused" => {
            let code = cursor.integer("a return code", 1..=i32::MAX.into())?;
            Directive::Refused(AclCode(code as i32), lasting(&cursor.string()?))
        }
        "callback-enter" => Directive::EnterCallback(syntax::expression(cursor, terms)?),
        "callback-exit" => Directive::ExitCallback,
        "file" => Directive::File { name: cursor.string()?, text: cursor.string()? },
        "reads" | "writes" => {
            let pointer = syntax::expression(cursor, terms)?;
            cursor.expect(",", "`,` and a size")?;
            Directive::Operand { pointer, size: models::size(cursor)?, write: name == "writes" }
        }
        "changed" => Directive::Changed(syntax::expression(cursor, terms)?),
        "cpu-reads" | "cpu-writes" => {
            let pointer = syntax::expression(cursor, terms)?;
            cursor.expect(",", "`,` and a size")?;
            let write = name == "cpu-writes";
            Directive::CpuAccess { pointer, size: models::size(cursor)?, write }
        }
        "trace" => Directive::Trace,
        "site" => Directive::Site {
            file: cursor.written_string()?,
            line: cursor.integer("a line number", 0..=u32::MAX.into())? as usize,
        },
        "return" => Directive::Return(syntax::recorded_result(cursor)?),
        "stalled" => Directive::Stalled,
        _ => {
            let help = did_you_mean(name, NAMES)
                .unwrap_or_else(|| format!("the directives are {}", NAMES.join(", ")));
            return Err(
                Mistake::new(span, format!("unknown directive {}", quoted(name))).with_help(help)
            );
        }
    })
}

fn thread(cursor: &mut Cursor<'_>) -> Parsed<u64> {
    Ok(cursor.integer("a thread's number", 0..=i64::MAX)? as u64)
}

pub fn newer_version(span: std::ops::Range<usize>, version: i64) -> Box<Mistake> {
    Mistake::new(span, format!("the file is in format version {version}, and this aclguard reads version {FORMAT_VERSION}"))
        .with_help("upgrade aclguard".to_owned())
}

fn parse_kernel_kind(name: &str) -> Result<KernelKind, BadName> {
    match name {
        "cube" => Ok(KernelKind::Cube),
        "vector" => Ok(KernelKind::Vector),
        "mixed" => Ok(KernelKind::Mixed),
        "cpu" => Ok(KernelKind::Cpu),
        "opaque" => Ok(KernelKind::Opaque),
        _ => Err(BadName {
            message: format!("unknown kind of kernel {}", quoted(name)),
            help: "the kinds are cube, vector, mixed, cpu and opaque".to_owned(),
        }),
    }
}

fn jpeg(cursor: &mut Cursor<'_>) -> Parsed<Jpeg> {
    let (name, span) = cursor.word("a kind of JPEG")?;
    let coding = match name {
        "sequential" => Coding::Sequential,
        "progressive" => Coding::Progressive,
        "arithmetic" => Coding::Arithmetic,
        "jpeg2000" => return Ok(Jpeg::Jpeg2000),
        "unreadable" => return Ok(Jpeg::Unreadable),
        _ => {
            let help = "the kinds are sequential, progressive, arithmetic, jpeg2000 and unreadable";
            return Err(Mistake::new(span, format!("unknown kind of JPEG {}", quoted(name)))
                .with_help(help.to_owned()));
        }
    };
    let mut side = |what| cursor.integer(what, 0..=u16::MAX.into()).map(|side| side as u32);
    Ok(Jpeg::Frame { coding, width: side("the width")?, height: side("the height")? })
}

pub fn named<T>(
    cursor: &mut Cursor<'_>,
    expected: &str,
    parse: fn(&str) -> Result<T, BadName>,
) -> Parsed<T> {
    let (name, span) = cursor.word(expected)?;
    parse(name).map_err(|BadName { message, help }| Mistake::new(span, message).with_help(help))
}
