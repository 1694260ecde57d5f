//! What was assumed or skipped, for the summary.

use std::collections::BTreeSet;

use aclguard_checker::words::{counted, quoted};
use aclguard_checker::{Place, Summary, Tally};

use super::program::Program;
use super::texts::Position;

const MOST_PLACES: usize = 3;

#[derive(Default)]
pub struct Notes {
    pub hit_bound: bool,
    pub assumed_set_up: bool,
    pub assumed_board: bool,
    pub has_ellipsis: bool,
    pub threw: bool,
    pub guessed_conditions: u64,
    pub guessed_rounds: bool,
    pub threads_skipped: u64,
    pub cut_loops: Vec<Position>,
    pub too_deep: Vec<Position>,
    /// The functions out of sight that were given a handle, or are taken to wait.
    pub unseen: Tally,
    pub unseen_calls: BTreeSet<Position>,
    pub entry_points: Tally,
    pub further_paths: u64,
    /// The macros that further readings assumed.
    pub assumed_macros: Tally,
    /// The calls in branches of `#if` that the build does not take.
    pub left_out: Vec<Position>,
    pub has_endless_loop: bool,
}

impl Notes {
    pub fn absorb(&mut self, run: Self) {
        self.hit_bound |= run.hit_bound;
        self.assumed_set_up |= run.assumed_set_up;
        self.assumed_board |= run.assumed_board;
        self.has_ellipsis |= run.has_ellipsis;
        self.threw |= run.threw;
        self.guessed_conditions += run.guessed_conditions;
        self.guessed_rounds |= run.guessed_rounds;
        self.threads_skipped += run.threads_skipped;
        self.cut_loops.extend(run.cut_loops);
        self.too_deep.extend(run.too_deep);
        self.unseen.add(&run.unseen);
        self.unseen_calls.extend(run.unseen_calls);
    }

    /// Lists what was left unchecked, as opposed to what was only assumed.
    pub fn add_skipped(&self, program: &Program, summary: &mut Summary) {
        let mut add = |at: Option<Position>, reason: &str| {
            summary.note_skipped(
                &at.map_or_else(Place::default, |at| program.texts.place(at)),
                reason,
            );
        };
        if self.hit_bound {
            add(None, "the rest of the program, after the bound on steps");
        }
        if self.threads_skipped > 0 {
            add(None, &counted(self.threads_skipped, "further thread"));
        }
        for (name, at) in &program.missing {
            add(*at, &format!("{} was not found", quoted(name)));
        }
        for (places, reason) in [
            (&Vec::from_iter(self.unseen_calls.clone()), "the function's body is out of sight"),
            (&self.left_out, "`#if` leaves it out of this build"),
            (&self.cut_loops, "the loop was cut short"),
            (&self.too_deep, "the call is nested too deeply to follow"),
        ] {
            places.iter().for_each(|&at| add(Some(at), reason));
        }
    }

    pub fn in_words(&self, program: &Program) -> Vec<String> {
        let places = |all: &[Position]| {
            let mut places: Vec<String> = Vec::new();
            for place in all.iter().map(|&at| program.texts.describe(at)) {
                if places.len() == MOST_PLACES && !places.contains(&place) {
                    return format!("{}, and more", places.join(", "));
                } else if !places.contains(&place) {
                    places.push(place);
                }
            }
            places.join(", ")
        };
        let mut missing = Tally::default();
        program.missing.iter().for_each(|(name, _)| missing.count(name, 1));
        let mut notes = Vec::new();
        let mut flag = |is_set: bool, note: &str| notes.extend(is_set.then(|| note.to_owned()));
        flag(
            self.hit_bound,
            "stopped at the bound on steps, so the rest of the program was not checked",
        );
        flag(self.threw, "the program ends early, by an exception or an exit");
        flag(
            self.assumed_set_up,
            "assumed that code out of sight initialized AscendCL and set a device",
        );
        flag(
            self.has_ellipsis,
            "assumed that the lines left out at an ellipsis do any set-up that is missing",
        );
        flag(
            self.assumed_board,
            "the CPU uses device memory, as only a board allows; `--run-mode host` reports where",
        );
        flag(self.guessed_rounds, "ran loops of unknown count for 3 rounds");
        flag(
            self.guessed_conditions > 0,
            &format!(
                "took the success path at {}",
                counted(self.guessed_conditions, "unknown condition")
            ),
        );
        flag(
            self.further_paths > 0,
            &format!(
                "followed {} to reach other calls",
                counted(self.further_paths, "further path")
            ),
        );
        flag(
            self.threads_skipped > 0,
            &format!("did not follow {}", counted(self.threads_skipped, "further thread")),
        );
        for (what, list) in [
            ("checked on their own, as entry points", self.entry_points.names()),
            (
                "also read with these macros, which `-D` or `-U` settles",
                self.assumed_macros.names(),
            ),
            ("AscendCL calls that `#if` leaves out of this build", places(&self.left_out)),
            ("out of sight, so what they were given became unknown", self.unseen.names()),
            ("not found", missing.names()),
            ("loops that were cut short", places(&self.cut_loops)),
            ("calls nested too deeply to follow", places(&self.too_deep)),
            ("AscendCL calls in text that did not parse", places(&program.unparsed)),
        ] {
            notes.extend((!list.is_empty()).then(|| format!("{what}: {list}")));
        }
        notes
    }
}
