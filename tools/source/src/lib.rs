//! The readers of C, C++ and Python: they follow a program, and check the calls that it makes.
//!
//! Its Rust interface is not part of the public API.
#![forbid(unsafe_code)]
#![doc(hidden)]

mod board;
mod branches;
mod cpp;
pub mod fixes;
mod input;
mod library;
mod machine;
mod notebook;
mod notes;
mod parse;
mod paste;
mod prelude;
mod program;
mod python;
mod search;
mod starts;
mod syntax;
mod tables;
mod texts;
mod verdict;
mod walk;

use std::collections::VecDeque;

use aclguard_checker::words::{did_you_mean, quoted};
use aclguard_checker::{Coverage, Diagnostic, Files, InputError, Language, Options, Report};

use self::input::Loader;
pub use self::input::{Build, Disk, Input, Root, most_bytes};
pub use self::notebook::code as notebook_code;
use self::notes::Notes;
use self::program::Program;
use self::search::sites::Sites;
pub use self::texts::tidy;
use self::texts::{FileId, Texts};
use self::verdict::Verdict;

/// A program is read again for each set of macros that leads to more calls, within both of these.
const MOST_READINGS: usize = 32;
const MOST_BYTES_READ_AGAIN: usize = 8 << 20;

/// Checks one program, and hands `emit` each finding as it is made.
pub fn check(
    input: Input<'_>,
    options: &Options,
    files: &dyn Files,
    emit: &mut dyn FnMut(Diagnostic),
) -> Report {
    let (mut verdict, mut input_errors) = (Verdict::new(options, files, emit), Vec::new());
    let (mut coverage, mut titles) = (Coverage::default(), Vec::new());
    for language in [Language::Cpp, Language::Python] {
        let mut check = Check {
            verdict: &mut verdict,
            sites: Sites::default(),
            notes: Notes::default(),
            files_seen: 0,
        };
        let mut loader = Loader::new(&input, language);
        let program = match language {
            Language::Cpp => check.all_builds(&mut loader),
            _ => check.reading(python::read(&mut loader), &[]),
        };
        check.end(&program, &mut coverage);
        input_errors.append(&mut loader.errors);
        if !options.entries.is_empty() {
            titles.extend(starts::titles(&program));
        }
    }
    for name in
        options.entries.iter().filter(|name| !titles.iter().any(|it| starts::is_named(it, name)))
    {
        let message = format!("it has no function {} that leads to an AscendCL call", quoted(name));
        let names =
            titles.iter().flat_map(|it| [&it[..], it.rsplit([':', '.']).next().unwrap_or(it)]);
        input_errors.push(InputError { place: None, message, help: did_you_mean(name, names) });
    }
    verdict.summary.coverage = (coverage.total() > 0).then_some(coverage);
    Report { summary: verdict.end(), input_errors }
}

/// The check of a program's files of one language.
struct Check<'a, 'v> {
    verdict: &'a mut Verdict<'v>,
    sites: Sites,
    notes: Notes,
    files_seen: usize,
}

impl Check<'_, '_> {
    /// Returns the last reading, which has the files of all.
    fn all_builds(&mut self, loader: &mut Loader<'_>) -> Program {
        let mut program = self.reading(cpp::read(loader, Texts::default(), &[]), &[]);
        let bytes: usize = program.texts.iter().map(|text| text.contents.len()).sum();
        let most = (MOST_BYTES_READ_AGAIN / bytes.max(1)).clamp(1, MOST_READINGS);
        let (mut read, mut wanted) = (vec![Vec::new()], VecDeque::new());
        loop {
            let assumed = &read[read.len() - 1];
            for skipped in std::mem::take(&mut program.skipped) {
                let Some(needs) = skipped.needs else {
                    let own =
                        skipped.sites.into_iter().filter(|at| !program.texts[at.file].is_library);
                    self.notes.left_out.extend(own.filter(|_| assumed.is_empty()));
                    continue;
                };
                self.sites.add(&program.texts, skipped.sites.iter().copied());
                wanted.push_back(([assumed.clone(), needs].concat(), skipped.sites));
            }
            wanted.retain(|(macros, sites)| {
                !read.contains(macros) && sites.iter().any(|at| self.sites.unreached.contains(at))
            });
            let Some((mut assumed, _)) = wanted.pop_front().filter(|_| read.len() <= most) else {
                return program;
            };
            // Most macros turn on one feature each, so the last reading tries them together.
            if read.len() == most {
                for name in wanted.drain(..).flat_map(|(macros, _)| macros) {
                    assumed
                        .extend((!name.contains('=') && !assumed.contains(&name)).then_some(name));
                }
            }
            assumed.iter().for_each(|it| self.notes.assumed_macros.count(it, 1));
            program = self.reading(cpp::read(loader, program.texts, &assumed), &assumed);
            read.push(assumed);
        }
    }

    fn reading(&mut self, mut program: Program, assumed: &[String]) -> Program {
        program.complete();
        for file in
            std::mem::replace(&mut self.files_seen, program.texts.count())..program.texts.count()
        {
            let text = &program.texts[file as FileId];
            self.verdict.allowances.read(&text.shown_as, &text.contents);
        }
        let sites = program.sites.iter().map(|(at, _)| at).chain(&program.unparsed);
        self.sites.add(&program.texts, sites.copied());
        if program.has_vendor_call {
            search::run(&program, assumed, self.verdict, &mut self.sites, &mut self.notes);
        }
        program
    }

    fn end(self, program: &Program, coverage: &mut Coverage) {
        let Self { verdict, sites, notes, .. } = self;
        let mut allowances = std::mem::take(&mut verdict.allowances);
        sites
            .unreached
            .iter()
            .chain(&notes.left_out)
            .for_each(|&at| allowances.trust(&program.texts.place(at)));
        let libraries: Vec<_> =
            program.texts.iter().filter(|it| it.is_library).map(|it| &it.shown_as).collect();
        for unused in allowances.unused().filter(|it| !libraries.contains(&&it.place.file)) {
            verdict.add(unused);
        }
        sites.add_to(coverage, &program.texts);
        notes.add_skipped(program, &mut verdict.summary);
        verdict.summary.notes.extend(notes.in_words(program));
    }
}
