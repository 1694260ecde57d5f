//! What only recorded runs need: call sites, and calls that return on a later line.

use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::calls::Arguments;
use super::syntax::{self, Action, Line, RecordedResult, Statement};
use super::tokens::{Cursor, Mistake, Parsed, unescape};
use super::{Reader, calls};
use crate::player::Half;
use crate::sources::Chain;
use crate::vendor::Callee;
use crate::{Caller, Place, recording};

/// One for each thread and for each callback that runs within a call.
const MOST_OPEN_CALLS: usize = 4096;
const KEPT_CALLERS: usize = 1024;

#[derive(Default)]
pub struct Trace {
    /// By `//@ trace`.
    pub is_declared: bool,
    /// The current site's file, as it is written between its quotes.
    file: String,
    /// The current site's line, once there is a site.
    line: Option<usize>,
    /// Recent callers by their hash, since a program makes most calls from a few places.
    callers: Vec<Option<KeptCaller>>,
    /// The thread and the line of each call that has not returned, oldest first.
    open: Vec<(u64, String)>,
}

#[derive(Clone)]
struct KeptCaller {
    /// As [`Trace::file`].
    file: String,
    chain: Rc<Chain>,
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
    pub fn set_site(&mut self, file: &str, line: usize) {
        file.clone_into(&mut self.file);
        self.line = Some(line);
    }

    /// The place in the program that made the current line.
    fn caller(&mut self, made: Made<'_>) -> Option<Rc<Chain>> {
        let (line, function) = match made {
            Made::Call(name) => (self.line?, Some(name)),
            Made::CpuAccess => (self.line?, None),
            Made::Nothing => return None,
        };
        if self.callers.is_empty() {
            self.callers.resize(KEPT_CALLERS, None);
        }
        let hash = FxBuildHasher.hash_one((self.file.len(), line, function));
        let kept = &mut self.callers[hash as usize % KEPT_CALLERS];
        kept.take_if(|KeptCaller { file, chain }| {
            let Caller { function: called, place } = &chain.caller;
            place.line != line || called.as_deref() != function || *file != self.file
        });
        let kept = kept.get_or_insert_with(|| {
            let place = Place { file: Some(unescape(&self.file).into()), line, ..Place::default() };
            let caller = Caller { function: function.map(str::to_owned), place };
            KeptCaller { file: self.file.clone(), chain: Chain::new(caller, None) }
        });
        Some(kept.chain.clone())
    }
}

/// Whether the verdict on a call can depend on the machine. A recorder asks for the machine only
/// before the first such call, so as not to start the runtime sooner than the program does.
pub fn needs_machine(name: &str) -> bool {
    matches!(Callee::named(name), Some(Callee::Vendor(it)) if recording::needs_machine(it))
}

fn no_open_call(span: Range<usize>) -> Box<Mistake> {
    Mistake::new(span, "this thread has no call that is still open")
        .with_help("a call stays open if its line ends with `//= ?`".to_owned())
}

impl Reader<'_> {
    /// `name` is the variable for what the line creates.
    #[inline]
    pub(super) fn enter_line(
        &mut self,
        line: usize,
        text: &str,
        span: Range<usize>,
        name: Option<&str>,
        made: Made<'_>,
    ) {
        let source = self.vendor.player.enter_blank(line);
        source.place.text.push_str(text);
        (source.place.line, source.place.span) = (line, span);
        source.name = name.map(str::to_owned);
        source.callers = self.trace.caller(made);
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
        arguments: &mut Arguments,
    ) -> Parsed<()> {
        let (_, text) = self.trace.open.remove(self.latest_open_call(&span)?);
        // The line may have begun inside a comment.
        let mut terms = [Vec::new(), Vec::new()];
        let statement =
            [false, true].into_iter().zip(&mut terms).find_map(|(in_comment, terms)| {
                match syntax::line(&mut Cursor::new(&text, in_comment), terms) {
                    Ok(Line::Statement(Statement {
                        target, action: Action::Call(call), ..
                    })) => Some((target, call)),
                    _ => None,
                }
            });
        let Some((target, mut call)) = statement.filter(|_| self.errors.is_empty()) else {
            return Ok(());
        };
        call.result = Some(result);
        let at_return = |mistake: Box<_>| Box::new(Mistake { span: span.clone(), ..*mistake });
        let mut invocation =
            calls::prepare(&call, &mut self.names, arguments).map_err(at_return)?;
        invocation.half = Some(Half::Return);
        let value = self.vendor.call(&invocation, &mut self.names);
        let value = value.map_err(|full| Mistake::new(span.clone(), full.to_string()))?;
        if let Some(name) = target {
            self.names.assign(name, value);
        }
        Ok(())
    }
}
