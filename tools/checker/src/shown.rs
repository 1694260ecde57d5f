//! The findings that source code has drawn, so that a loop or another entry point shows none again.

use std::collections::{HashMap, HashSet};

use aclguard_core::Rule;

use crate::Place;

/// Recursion can reach one call by millions of paths.
pub const MOST_PATHS: usize = 100;

#[derive(Default)]
pub struct Shown {
    paths: HashMap<(Rule, Place), HashSet<Option<u64>>>,
    pub has_left_out_paths: bool,
}

impl Shown {
    /// Returns whether the finding is to be shown. `callers` is a hash of the calls that led to it.
    pub fn admit(&mut self, rule: Rule, place: &Place, callers: Option<u64>) -> bool {
        let paths = self.paths.entry((rule, place.clone())).or_default();
        if paths.len() == MOST_PATHS {
            self.has_left_out_paths |= !paths.contains(&callers);
            return false;
        }
        paths.insert(callers)
    }
}
