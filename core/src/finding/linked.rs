//! Lets a program link an area's findings only if it can make one.

use core::fmt;

use super::text::Describe;
use super::{Answer, Site};
use crate::Rule;

/// The methods of a problem that make no text. It is made with the problem and travels with it.
pub(crate) struct Linked<P> {
    pub(super) rule: fn(&P) -> Rule,
    #[cfg(feature = "defmt")]
    pub(super) rule_name: fn(&P) -> &'static str,
    pub(super) answer: fn(&P) -> Answer,
    pub(super) related: fn(&P) -> [Option<Site>; 2],
}

impl<P> Linked<P> {
    pub(super) const fn new() -> Self
    where
        P: Describe,
    {
        Self {
            rule: P::rule,
            #[cfg(feature = "defmt")]
            rule_name: P::rule_name,
            answer: P::answer,
            related: P::related,
        }
    }
}

/// There is one value for each `P`.
impl<P> PartialEq for Linked<P> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<P> Eq for Linked<P> {}

impl<P> fmt::Debug for Linked<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
