//! Findings: plain data from the validator, and the text that is made from it afterwards.

pub(crate) mod text;

use core::fmt;
use core::ops::Range;
use core::panic::Location;

use aclguard_hal::AclCode;
pub use aclguard_hal::table::ObjectKind;
use text::{Describe, SiteNames};
pub use text::{Names, Text};

use crate::validator::Problems;
#[cfg(feature = "_timeline")]
use crate::validator::runtime::problems::{memory, streams};
use crate::{Rule, Severity};

/// Where a call was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    /// A place in a Rust program.
    Source(&'static Location<'static>),
    /// A number that means something to the caller, such as a line or a return address.
    Token(usize),
}

impl Site {
    /// The caller's place in the source.
    #[track_caller]
    pub const fn caller() -> Self {
        Self::Source(Location::caller())
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(location) => location.fmt(f),
            Self::Token(token) => write!(f, "call {token}"),
        }
    }
}

/// Something that a finding names, known by the call that created it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    pub kind: ObjectKind,
    pub created: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Reads,
    Writes,
}

impl Verb {
    pub fn of(write: bool) -> Self {
        if write { Self::Writes } else { Self::Reads }
    }
}

/// What one task does to one buffer.
///
/// Two of these make the largest problem, and so set the size of every finding and error. It is
/// therefore packed, and holds its objects in parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub(crate) struct TaskUse {
    stream_kind: ObjectKind,
    stream_created: Site,
    buffer_kind: ObjectKind,
    buffer_created: Site,
    pub site: Site,
    start: u64,
    end: u64,
    pub verb: Verb,
}

impl TaskUse {
    pub fn new(stream: Object, site: Site, verb: Verb, buffer: Object, bytes: Range<u64>) -> Self {
        Self {
            stream_kind: stream.kind,
            stream_created: stream.created,
            buffer_kind: buffer.kind,
            buffer_created: buffer.created,
            site,
            start: bytes.start,
            end: bytes.end,
            verb,
        }
    }

    pub fn stream(&self) -> Object {
        Object { kind: self.stream_kind, created: self.stream_created }
    }

    pub fn buffer(&self) -> Object {
        Object { kind: self.buffer_kind, created: self.buffer_created }
    }
}

/// What the vendor's runtime makes of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Returns(AclCode),
    Undetected,
    /// Returns 0, and goes wrong only under some timings.
    Unreliable,
    /// Returns 0, and its task fails on the device.
    Late,
    Driver,
    Timing,
    Hangs,
    Crashes,
    /// The finding stands on an earlier call, which was right when it was made.
    Leak,
    /// A call that gives an object fails.
    Null,
    /// A call that gives a value has no way to say that it failed.
    Empty,
}

/// A problem of any area. All but its words is worked out where it is made, so that a program links
/// only the problems that it can have, and their words only if it formats a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AnyProblem {
    pub rule: Rule,
    #[cfg(feature = "defmt")]
    rule_name: RuleName,
    pub answer: Answer,
    related: [Option<Site>; 2],
    pub data: Problems,
}

/// The number under which defmt keeps a rule's name on the host.
#[cfg(feature = "defmt")]
#[derive(Clone, Copy)]
struct RuleName(defmt::Str);

/// The rule beside it says all that it does, so it is neither compared nor shown.
#[cfg(feature = "defmt")]
const _: () = {
    impl PartialEq for RuleName {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    impl Eq for RuleName {}

    impl fmt::Debug for RuleName {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("..")
        }
    }
};

impl<P: Describe + Into<Problems>> From<P> for AnyProblem {
    #[inline(never)]
    fn from(problem: P) -> Self {
        Self {
            rule: problem.rule(),
            #[cfg(feature = "defmt")]
            rule_name: RuleName(problem.rule_name()),
            answer: problem.answer(),
            related: problem.related(),
            data: problem.into(),
        }
    }
}

/// One misuse: the rule, the call that breaks it, and the earlier calls involved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    problem: AnyProblem,
    site: Site,
    /// Timing decides the problem, whatever the call's answer is.
    #[cfg(feature = "_timeline")]
    is_race: bool,
}

/// Receives findings as they are made.
pub type Sink<'a> = dyn FnMut(Finding) + 'a;

impl Finding {
    pub(crate) fn new(problem: impl Into<AnyProblem>, site: Site) -> Self {
        let problem = problem.into();
        Self {
            problem,
            site,
            #[cfg(feature = "_timeline")]
            is_race: matches!(problem.answer, Answer::Unreliable | Answer::Timing),
        }
    }

    /// The answer of the call as a whole, which another of its problems may decide.
    pub(crate) fn answer_mut(&mut self) -> &mut Answer {
        &mut self.problem.answer
    }

    /// The rule that is broken.
    pub fn rule(&self) -> Rule {
        self.problem.rule
    }

    #[cfg(feature = "defmt")]
    pub(crate) fn rule_name(&self) -> defmt::Str {
        self.problem.rule_name.0
    }

    /// The rule's severity.
    pub fn severity(&self) -> Severity {
        self.rule().severity()
    }

    /// The call on which the finding stands.
    pub fn site(&self) -> Site {
        self.site
    }

    /// What the vendor's runtime returns for the call. `None` if it returns 0, hangs or crashes, or
    /// if timing or the driver decides.
    pub fn code(&self) -> Option<AclCode> {
        if let Answer::Returns(code) = self.problem.answer { Some(code) } else { None }
    }

    /// Whether it is about something that was never released.
    #[doc(hidden)]
    pub fn is_leak(&self) -> bool {
        self.problem.answer == Answer::Leak
    }

    /// The earlier calls involved.
    pub fn related(&self) -> impl Iterator<Item = Site> + use<> {
        self.problem.related.into_iter().flatten()
    }

    /// If timing decides the outcome, the two calls whose order is open, the earlier first.
    #[doc(hidden)]
    #[cfg(feature = "_timeline")]
    pub fn race(&self) -> Option<[Site; 2]> {
        match self.problem.data {
            Problems::Memory(memory::Problem::RaceOnRelease { held, other }) => {
                Some([other.site, held.site])
            }
            // Its time limit races with a record that never comes.
            Problems::Streams(streams::Problem::WaitExpires { .. }) => None,
            _ if self.is_race => Some([self.related().last()?, self.site]),
            _ => None,
        }
    }

    /// The finding's words, with objects and sites called what `names` calls them.
    #[doc(hidden)]
    pub fn text<'a>(&'a self, names: &'a dyn Names) -> Text<'a> {
        Text { finding: self, names }
    }
}

/// The first line says what is wrong. The alternate form, `{:#}`, adds the related calls, what the
/// runtime does, and the fix.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = SiteNames(self.site);
        let text = self.text(&names);
        write!(f, "{}[{}] at {}: {}", self.severity(), self.rule(), self.site, text.message())?;
        if f.alternate() {
            text.related().try_for_each(|(site, note)| write!(f, "\n  {site}: {note}"))?;
            text.note().into_iter().try_for_each(|note| write!(f, "\n  note: {note}"))?;
            write!(f, "\n  help: {}", text.help())?;
        }
        Ok(())
    }
}
