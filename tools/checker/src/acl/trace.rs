//! What only recorded runs need: call sites, and calls that return on a later line.

use std::ops::Range;
use std::sync::Arc;

use super::syntax::{self, Action, Line, RecordedResult, Statement};
use super::tokens::{Cursor, Mistake, Parsed};
use super::{Reader, calls};
use crate::player::Half;
use crate::sources::{Chain, Source};
use crate::vendor::Callee;
use crate::{Caller, Place, recording};

/// One for each thread and for each callback that runs within a call.
const MOST_OPEN_CALLS: usize = 4096;

#[derive(Default)]
pub struct Trace {
    /// By `//@ trace`.
    pub is_declared: bool,
    site: Option<(Arc<str>, usize)>,
    /// The thread and the line of each call that has not returned, oldest first.
    open: Vec<(u64, String)>,
}

/// What the recorded program did at the current site, to make a line.
#[derive(Clone, Copy)]
pub enum Made<'a> {
    Call(&'a str),
    CpuAccess,
    /// The line stands for no place in the program.
    Nothing,
}

impl Trace {
    pub fn set_site(&mut self, file: String, line: usize) {
        self.site = Some((file.into(), line));
    }
}

/// Whether the verdict on a call can depend on the machine. A recorder asks for the machine only
/// before the first such call, so as not to start the runtime sooner than the program does.
pub fn needs_machine(name: &str) -> bool {
    matches!(Callee::named(name), Some(Callee::Vendor(it)) if recording::needs_machine(it))
}

fn no_open_call(span: Range<usize>) -> Mistake {
    Mistake::new(span, "this thread has no call that is still open")
        .with_help("a call stays open if its line ends with `//= ?`".to_owned())
}

impl Reader<'_> {
    /// `name` is the variable for what the line creates.
    pub(super) fn enter_line(&mut self, place: Place, name: Option<&str>, made: Made<'_>) {
        let site = self.trace.site.clone().filter(|_| !matches!(made, Made::Nothing));
        let callers = site.map(|(file, line)| {
            let function = if let Made::Call(name) = made { Some(name.to_owned()) } else { None };
            let place = Place { file: Some(file), line, ..Place::default() };
            Chain::new(Caller { function, place }, None)
        });
        let (token, name) = (place.line, name.map(str::to_owned));
        self.vendor.player.enter(token, Source { place, name, callers, ..Source::default() });
    }

    /// A recorded program may create a file that it once missed.
    pub(super) fn note_present(&mut self, name: &str) {
        if self.trace.is_declared {
            self.vendor.files.absent.remove(name);
        }
    }

    pub(super) fn open_call(&mut self, text: &str, count: u32, span: Range<usize>) -> Parsed<()> {
        if count > 1 {
            return Err(Mistake::new(span, "a call that stays open cannot be repeated"));
        }
        if self.trace.open.len() == MOST_OPEN_CALLS {
            return Err(Mistake::new(span, format!("more than {MOST_OPEN_CALLS} calls are open")));
        }
        self.trace.open.push((self.vendor.thread, text.to_owned()));
        Ok(())
    }

    fn latest_open_call(&self, span: &Range<usize>) -> Parsed<usize> {
        let index = self.trace.open.iter().rposition(|(thread, _)| *thread == self.vendor.thread);
        index.ok_or_else(|| no_open_call(span.clone()))
    }

    pub(super) fn stall(&mut self, span: Range<usize>) -> Parsed<()> {
        self.latest_open_call(&span)?;
        self.vendor.player.stall(self.vendor.thread);
        Ok(())
    }

    pub(super) fn return_from_call(
        &mut self,
        result: RecordedResult<'_>,
        span: Range<usize>,
    ) -> Parsed<()> {
        let (_, text) = self.trace.open.remove(self.latest_open_call(&span)?);
        // The line may have begun inside a comment.
        let statement = [false, true].into_iter().find_map(|in_comment| {
            match syntax::line(&mut Cursor::new(&text, in_comment)) {
                Ok(Line::Statement(Statement { target, action: Action::Call(call), .. })) => {
                    Some((target, call))
                }
                _ => None,
            }
        });
        let Some((target, mut call)) = statement.filter(|_| self.errors.is_empty()) else {
            return Ok(());
        };
        call.result = Some(result);
        let at_return = |mistake| Mistake { span: span.clone(), ..mistake };
        let mut invocation =
            calls::prepare(&call, None, &mut self.names).map_err(at_return)?.invocation;
        invocation.half = Some(Half::Return);
        let value = self.vendor.call(&invocation, &mut self.names);
        let value = value.map_err(|full| Mistake::new(span.clone(), full.to_string()))?;
        target.into_iter().for_each(|(name, _)| self.names.assign(name, value.clone()));
        Ok(())
    }
}
