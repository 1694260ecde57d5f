//! Turns a finding into words.

use core::fmt::{self, Display, Formatter};

use aclguard_hal::{AclCode, PixelFormat};

use super::{Answer, Finding, Object, ObjectKind, Site, TaskUse, Verb};
use crate::chip::Feature;
use crate::{Chip, Rule};

/// What a reader of findings calls objects and sites.
pub trait Names {
    /// A noun phrase, such as "`upload`".
    fn object(&self, object: Object, f: &mut Formatter<'_>) -> fmt::Result;

    /// The same for an object in a sentence that also names `first`, which is another one.
    fn second(&self, object: Object, first: Object, f: &mut Formatter<'_>) -> fmt::Result {
        // One line in a loop or a helper makes many.
        if object != first {
            return self.object(object, f);
        }
        write!(f, "the other {} from ", object.kind.noun())?;
        self.site(object.created, f)
    }

    /// A noun phrase, such as "line 12".
    fn site(&self, site: Site, f: &mut Formatter<'_>) -> fmt::Result;
}

/// Calls an object by its kind and the place where it was created. Places in the same file as this
/// one go without the file's name.
pub(super) struct SiteNames(pub Site);

impl Names for SiteNames {
    fn object(&self, Object { kind, created }: Object, f: &mut Formatter<'_>) -> fmt::Result {
        if kind.is_implicit() {
            write!(f, "the {}", kind.noun())
        } else {
            write!(f, "the {} from {}", kind.noun(), shown(&created, self))
        }
    }

    fn site(&self, site: Site, f: &mut Formatter<'_>) -> fmt::Result {
        match (site, self.0) {
            (Site::Source(there), Site::Source(here)) if there.file() == here.file() => {
                write!(f, "line {}:{}", there.line(), there.column())
            }
            _ => site.fmt(f),
        }
    }
}

/// The parts of a finding's text.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub(super) finding: &'a Finding,
    pub(super) names: &'a dyn Names,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Message,
    Label,
    Help,
    Related(usize),
}

impl<'a> Text<'a> {
    fn part(self, part: Part) -> impl Display + use<'a> {
        fmt::from_fn(move |f| self.finding.problem.data.write(part, self.names, f))
    }

    pub fn message(self) -> impl Display + use<'a> {
        self.part(Part::Message)
    }

    /// What to print under the call itself. Often empty.
    pub fn label(self) -> impl Display + use<'a> {
        self.part(Part::Label)
    }

    pub fn help(self) -> impl Display + use<'a> {
        self.part(Part::Help)
    }

    pub fn related(self) -> impl Iterator<Item = (Site, impl Display + use<'a>)> + use<'a> {
        let sites = self.finding.problem.related.into_iter().enumerate();
        sites.filter_map(move |(index, site)| Some((site?, self.part(Part::Related(index)))))
    }

    /// What the vendor's runtime does with the call.
    pub fn note(self) -> Option<impl Display + use<>> {
        let answer = self.finding.problem.answer;
        let words = match answer {
            Answer::Returns(_) => "the runtime returns",
            Answer::Undetected => "the runtime returns 0 here",
            Answer::Unreliable => "the runtime returns 0 here; the result is wrong only sometimes",
            Answer::Late => "the runtime returns 0 here; the task fails later, on the device",
            Answer::Driver => {
                "the runtime does not check this; the driver may refuse it, or the device may fault later"
            }
            Answer::Timing => "what the runtime returns depends on how far the device has got",
            Answer::Hangs => "the runtime hangs here",
            Answer::Crashes => "the runtime does not check this, and is likely to crash",
            Answer::Leak => return None,
            Answer::Null => "the runtime returns NULL here",
            Answer::Empty => "the runtime returns an empty or a wrong value here, and no code",
        };
        Some(fmt::from_fn(move |f| match answer {
            Answer::Returns(code) => write!(f, "{words} {code}"),
            _ => f.write_str(words),
        }))
    }
}

pub(crate) trait Describe {
    fn rule(&self) -> Rule;
    #[cfg(feature = "defmt")]
    fn rule_name(&self) -> defmt::Str;
    fn answer(&self) -> Answer;
    fn related(&self) -> [Option<Site>; 2];
    fn write(&self, part: Part, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result;
}

/// A field of a problem, as it appears in a sentence.
pub(crate) trait Show {
    fn show(&self, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result;
}

pub(crate) fn shown<'a>(value: &'a dyn Show, names: &'a dyn Names) -> impl Display + use<'a> {
    fmt::from_fn(move |f| value.show(names, f))
}

/// An object, and another that its sentence names too.
pub(crate) struct Second(pub Object, pub Object);

impl Show for Second {
    fn show(&self, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        names.second(self.0, self.1, f)
    }
}

macro_rules! show_as_displayed {
    ($($type:ty)*) => {$(
        impl Show for $type {
            fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
                Display::fmt(self, f)
            }
        }
    )*};
}

show_as_displayed!(u8 i32 u32 i64 u64 bool &str AclCode Chip Feature);

impl Show for PixelFormat {
    fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        match self.layout() {
            Some(_) => write!(f, "`PIXEL_FORMAT_{self:?}`"),
            None => write!(f, "format {}", self.0),
        }
    }
}

pub(crate) struct Hex(pub u64);

impl Show for Hex {
    fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// A byte of the program's text, escaped.
pub(crate) struct Character(pub u8);

impl Show for Character {
    fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", char::from(self.0))
    }
}

impl Show for Object {
    fn show(&self, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        names.object(*self, f)
    }
}

impl Show for ObjectKind {
    fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        let article = match self {
            _ if self.is_memory() => "",
            _ if self.noun().starts_with(['a', 'e', 'i', 'o', 'u', 'A']) => "an ",
            _ => "a ",
        };
        write!(f, "{article}{}", self.noun())
    }
}

impl Show for Site {
    fn show(&self, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        names.site(*self, f)
    }
}

impl<T: Show> Show for Option<T> {
    fn show(&self, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        self.as_ref().map_or(Ok(()), |value| value.show(names, f))
    }
}

impl Show for Verb {
    fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Writes { "writes" } else { "reads" })
    }
}

impl Verb {
    pub(crate) fn ing(self) -> &'static str {
        if self == Self::Writes { "writing" } else { "reading" }
    }
}

impl Show for TaskUse {
    fn show(&self, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { verb, start, end, .. } = *self;
        write!(
            f,
            "{} bytes {start}..{end} on {}",
            shown(&verb, names),
            shown(&self.stream(), names)
        )
    }
}

/// Declares the situations of one area: their data, their rule, the runtime's answer and their words.
///
/// The strings are format strings over the fields, and over the names that `with` adds.
macro_rules! problems {
    ($(
        $name:ident { $($field:ident: $type:ty),* } => $rule:ident, $answer:expr,
        $(with $($extra:ident = $value:expr),+;)?
        $message:literal,
        $(label $label:literal,)?
        $(at $site:expr => $note:literal,)*
        help $help:literal;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Problem {
            $($name { $($field: $type),* },)*
        }

        #[allow(unused_variables, unused_mut, unused_assignments, reason = "each part uses only some fields")]
        impl crate::finding::text::Describe for Problem {
            fn rule(&self) -> crate::Rule {
                match self { $(Self::$name { .. } => crate::Rule::$rule,)* }
            }

            #[cfg(feature = "defmt")]
            fn rule_name(&self) -> defmt::Str {
                match self { $(Self::$name { .. } => crate::Rule::$rule.interned_name(),)* }
            }

            fn answer(&self) -> crate::finding::Answer {
                use crate::finding::Answer::*;
                match *self { $(Self::$name { $($field),* } => $answer,)* }
            }

            fn related(&self) -> [Option<crate::finding::Site>; 2] {
                match *self {
                    $(Self::$name { $($field),* } => {
                        let [first, second, ..] = [$($site.into(),)* None, None];
                        [first, second]
                    })*
                }
            }

            fn write(&self, part: crate::finding::text::Part, names: &dyn crate::finding::Names, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                use crate::finding::text::{Part, shown};
                match *self {
                    $(Self::$name { $($field),* } => {
                        $($(let $extra = $value;)+)?
                        $($(let $extra = shown(&$extra, names);)+)?
                        $(let $field = shown(&$field, names);)*
                        let mut index = 0;
                        $(
                            if part == Part::Related(index) {
                                return write!(f, $note);
                            }
                            index += 1;
                        )*
                        match part {
                            Part::Message => write!(f, $message),
                            Part::Help => write!(f, $help),
                            $(Part::Label => write!(f, $label),)?
                            _ => Ok(()),
                        }
                    })*
                }
            }
        }
    };
}
pub(crate) use problems;
