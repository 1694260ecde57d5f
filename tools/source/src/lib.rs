//! The readers of C, C++ and Python: they follow a program, and check the calls that it makes.
//!
//! Its Rust interface is not part of the public API.
#![forbid(unsafe_code)]
#![doc(hidden)]

mod board;
mod branches;
mod cpp;
mod input;
mod library;
mod machine;
mod notes;
mod parse;
mod paste;
mod prelude;
mod program;
mod python;
mod starts;
mod syntax;
mod texts;

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use aclguard_checker::player::Player;
use aclguard_checker::shown::{MOST_PATHS, Shown};
use aclguard_checker::vendor::{self, Vendor};
use aclguard_checker::{Diagnostic, Files, Language, Options, Report};
use aclguard_core::internal::{Lent, Validator};

use self::input::Loader;
pub use self::input::{Disk, Input, MOST_SOURCE_BYTES, Root};
use self::machine::entries::{self, Entry};
use self::notes::Notes;
use self::program::Program;
use self::texts::Position;

/// The bound on steps over all entry points. One of them gets at most half.
const MOST_STEPS: usize = 8_000_000;
/// Source code does not say which machine it is for, so no device id that any has is wrong.
const DEVICES: u32 = 64;

/// Checks one program, and hands `emit` each finding as it is made.
pub fn check(
    input: Input<'_>,
    options: &Options,
    files: &dyn Files,
    emit: &mut dyn FnMut(Diagnostic),
) -> Report {
    let mut check = Check {
        options,
        files,
        emit,
        shown: Shown::default(),
        report: Report::default(),
        steps: 0,
    };
    for language in [Language::Cpp, Language::Python] {
        let mut loader = Loader::new(&input, language);
        let mut program = if language == Language::Cpp {
            cpp::read(&mut loader)
        } else {
            python::read(&mut loader)
        };
        program.complete();
        check.report.input_errors.append(&mut loader.errors);
        check.program(&program);
    }
    if check.shown.has_left_out_paths {
        let note =
            format!("showed a finding for only the first {MOST_PATHS} paths that lead to it");
        check.report.summary.notes.push(note);
    }
    check.report
}

struct Check<'a> {
    options: &'a Options,
    files: &'a dyn Files,
    emit: &'a mut dyn FnMut(Diagnostic),
    shown: Shown,
    report: Report,
    steps: usize,
}

impl Check<'_> {
    fn program(&mut self, program: &Program) {
        let (mut notes, mut reached) = (Notes::default(), HashSet::new());
        let (candidates, calls) = (starts::candidates(program), self.report.summary.calls);
        let entries = starts::programs(program);
        for &entry in entries.iter().filter(|_| program.has_vendor_call) {
            self.run(program, entry, &mut notes, &mut reached);
        }
        let has_main = entries.iter().any(|it| matches!(it, Entry::Main(_)));
        let is_whole = (has_main || program.has_init) && self.report.summary.calls > calls;
        for candidate in candidates {
            if reached.contains(&candidate.at) {
                continue;
            }
            if !is_whole && (candidate.is_uncalled || candidate.mentions.has_vendor_call) {
                notes.entry_points.count(&candidate.title, 1);
                if let Some(recorder) = &self.options.recorder {
                    recorder.name_next_run(&candidate.title);
                }
                self.run(program, candidate.entry, &mut notes, &mut reached);
            } else if candidate.mentions.has_vendor_call {
                notes.unreached.count(&candidate.title, 1);
            }
        }
        self.report.summary.notes.extend(notes.in_words(program));
    }

    fn run(
        &mut self,
        program: &Program,
        entry: Entry<'_>,
        notes: &mut Notes,
        reached: &mut HashSet<Position>,
    ) {
        let Self { options, files, emit, shown, report: Report { summary, .. }, steps } = self;
        let settings = vendor::settings(options, DEVICES);
        let mut validator = Validator::new(settings, Lent::growing());
        if options.chip.is_none() {
            validator.doubt_chip();
        }
        let mut player = Player::new(validator, options, *emit);
        player.shown = Some(shown);
        let vendor = Rc::new(RefCell::new(Vendor::new(player, settings, *files)));
        let most_steps = MOST_STEPS.saturating_sub(*steps).min(MOST_STEPS / 2);
        let mut world = entries::run(program, &vendor, entry, most_steps);
        *steps += world.steps;
        // A wait may be open only because we stopped following the thread that ends it.
        if !world.notes.hit_bound {
            vendor.borrow_mut().player.end();
        }
        world.notes.assumed_board = vendor.borrow().player.has_assumed_board;
        let run = std::mem::take(&mut vendor.borrow_mut().player.summary);
        reached.extend(&world.reached);
        // A script that has nothing to do with AscendCL assumed nothing worth a word.
        if run.calls > 0 || world.notes.hit_bound {
            notes.absorb(world.notes);
        }
        drop(vendor);
        summary.add(&run);
    }
}
