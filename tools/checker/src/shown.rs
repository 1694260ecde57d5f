//! The findings that source code has drawn, so that a loop or another entry point shows none again.

use std::collections::{HashMap, HashSet};

use aclguard_core::Rule;

use crate::Place;
use crate::sources::Source;

/// Recursion can reach one call by millions of paths.
pub const MOST_PATHS: usize = 100;

#[derive(Default)]
pub struct Shown {
    paths: HashMap<(Rule, Place), HashSet<Option<u64>>>,
    pub has_left_out_paths: bool,
}

impl Shown {
    /// Returns whether the finding is to be shown.
    pub fn admit(&mut self, rule: Rule, Source { place, callers, .. }: &Source) -> bool {
        let paths = self.paths.entry((rule, place.clone())).or_default();
        let path = callers.as_ref().map(|chain| chain.fingerprint);
        if paths.len() == MOST_PATHS {
            self.has_left_out_paths |= !paths.contains(&path);
            return false;
        }
        paths.insert(path)
    }
}
