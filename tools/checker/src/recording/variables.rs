//! The variables of a trace. Old ones are used again, so neither its writer nor its reader grows with it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

/// A freed name is reused only once this many of its kind are free, so that no open call still
/// mentions it.
const QUARANTINED: usize = 4096;
const FEWEST_TO_SWEEP: usize = 4096;

struct Variable {
    name: String,
    /// The validator knew its value, and so can say when that means nothing any more.
    is_followed: bool,
}

/// The names that begin with one noun.
#[derive(Default)]
struct Series {
    count: u64,
    quarantined: VecDeque<String>,
}

/// The name of each handle and allocation.
#[derive(Default)]
pub struct Variables {
    /// The variables, by the handle or the allocation's start that each holds.
    by_value: FxHashMap<u64, Variable>,
    series: FxHashMap<String, Series>,
    sweep_at: usize,
}

impl Variables {
    /// The name that holds `raw`.
    pub fn get(&self, raw: u64) -> Option<&str> {
        self.by_value.get(&raw).map(|variable| variable.name.as_str())
    }

    /// A name that holds nothing. It goes on to [`assign`](Self::assign) or [`rest`](Self::rest).
    pub fn take(&mut self, noun: &str) -> String {
        let series = match self.series.get_mut(noun) {
            Some(series) => series,
            None => self.series.entry(noun.to_owned()).or_default(),
        };
        if series.quarantined.len() >= QUARANTINED
            && let Some(name) = series.quarantined.pop_front()
        {
            return name;
        }
        series.count += 1;
        format!("{noun}{}", series.count)
    }

    /// Takes back a name that holds nothing.
    pub fn rest(&mut self, name: String) {
        let noun = name.trim_end_matches(|c: char| c.is_ascii_digit());
        if let Some(series) = self.series.get_mut(noun) {
            series.quarantined.push_back(name);
        }
    }

    /// Makes the name hold `raw`, until that is forgotten or assigned again.
    pub fn assign(&mut self, name: String, raw: u64) {
        self.insert(raw, Variable { name, is_followed: false });
    }

    fn insert(&mut self, raw: u64, variable: Variable) {
        self.forget(raw);
        self.by_value.insert(raw, variable);
    }

    /// As [`assign`](Self::assign), and frees the names of values that are no longer known.
    pub fn assign_followed(&mut self, name: String, raw: u64, is_known: impl Fn(u64) -> bool) {
        self.insert(raw, Variable { name, is_followed: is_known(raw) });
        if self.by_value.len() > self.sweep_at.max(FEWEST_TO_SWEEP) {
            let is_over = |&raw: &u64, it: &mut Variable| it.is_followed && !is_known(raw);
            let mut over: Vec<_> = self.by_value.extract_if(is_over).collect();
            // They are sorted so that the same run gives the same trace.
            over.sort_unstable_by(|(_, one), (_, other)| one.name.cmp(&other.name));
            over.into_iter().for_each(|(_, variable)| self.rest(variable.name));
            self.sweep_at = self.by_value.len() * 5 / 4;
        }
    }

    /// The value no longer names what it did.
    pub fn forget(&mut self, raw: u64) {
        if let Some(variable) = self.by_value.remove(&raw) {
            self.rest(variable.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_are_used_again_but_never_while_they_hold_something() {
        const UNFOLLOWED: u64 = 0;
        const LASTING: u64 = 1;
        for has_fresh_values in [true, false] {
            let (mut variables, mut names) = (Variables::default(), HashSet::new());
            for step in 0..100_000 {
                let raw = if has_fresh_values || step < 2 { step } else { 2 + step % 10 };
                let name = variables.take("stream");
                assert!(step < 2 || !["stream1", "stream2"].contains(&name.as_str()));
                names.insert(name.clone());
                let is_known = |it| it == LASTING || (it != UNFOLLOWED && it + 100 > raw);
                variables.assign_followed(name, raw, is_known);
            }
            assert!(names.len() <= QUARANTINED + FEWEST_TO_SWEEP + 1, "{}", names.len());
            assert_eq!(variables.get(UNFOLLOWED), Some("stream1"));
            assert_eq!(variables.get(LASTING), Some("stream2"));
        }
    }
}
