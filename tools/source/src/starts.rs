//! Where to start following a program.

use std::collections::{HashMap, HashSet};

use super::machine::entries::Entry;
use super::program::{Program, Unit};
use super::syntax::{Mentions, Name};
use super::texts::Position;

/// A function that can be checked on its own.
pub struct Candidate<'a> {
    pub entry: Entry<'a>,
    pub title: String,
    pub at: Position,
    pub name: &'a Name,
    pub mentions: &'a Mentions,
    /// No other function of the input mentions it.
    pub is_uncalled: bool,
}

/// The `main` functions, or else the scripts and snippets.
pub fn programs(program: &Program) -> Vec<Entry<'_>> {
    let is_own = |file| !program.texts[file].is_library;
    let mains =
        program.functions_named("main").iter().filter(|it| it.body.is_some() && it.owner.is_none());
    let mains: Vec<_> = mains.filter(|it| is_own(it.at.file)).map(Entry::Main).collect();
    let imported: HashSet<_> =
        program.imports.iter().flat_map(|import| import.files.iter().flatten()).collect();
    let is_script = |unit: &&Unit| match program.is_python {
        true => !imported.contains(&unit.file) || program.texts[unit.file].is_input(),
        false => unit.is_snippet && mains.is_empty(),
    };
    let scripts: Vec<_> =
        program.units.iter().filter(is_script).filter(|unit| is_own(unit.file)).collect();
    mains.into_iter().chain(scripts.into_iter().map(|unit| Entry::Script(unit.file))).collect()
}

/// The input's own functions that can lead to an AscendCL call, the uncalled ones first.
pub fn candidates(program: &Program) -> Vec<Candidate<'_>> {
    let title = |owner: Option<&Name>, separator, name| {
        owner.map_or(format!("{name}"), |owner| format!("{owner}{separator}{name}"))
    };
    let functions = program.functions.values().flatten().filter(|it| it.body.is_some()).map(|it| {
        let title = title(it.owner.as_ref().filter(|_| program.is_method(it)), "::", &it.name);
        Candidate {
            entry: Entry::Function(it),
            title,
            at: it.at,
            name: &it.name,
            mentions: &it.mentions,
            is_uncalled: true,
        }
    });
    let definitions = program.units.iter().flat_map(|unit| &unit.definitions).map(|it| {
        let (entry, title) = (Entry::Definition(it), title(it.class.as_ref(), ".", &it.name));
        // A class's name calls its `__init__`.
        let name = it.class.as_ref().filter(|_| &*it.name == "__init__").unwrap_or(&it.name);
        Candidate { entry, title, at: it.at, name, mentions: &it.mentions, is_uncalled: true }
    });
    let mut all: Vec<_> = functions.chain(definitions).collect();
    let mut callers: HashMap<&Name, Vec<&Candidate<'_>>> = HashMap::new();
    for candidate in &all {
        let others = candidate.mentions.names.iter().filter(|name| *name != candidate.name);
        others.for_each(|name| callers.entry(name).or_default().push(candidate));
    }
    let mut pending: Vec<_> = all.iter().filter(|it| it.mentions.has_vendor_call).collect();
    let mut leading: HashSet<_> = pending.iter().map(|it| it.at).collect();
    while let Some(next) = pending.pop() {
        pending.extend(
            callers.get(next.name).into_iter().flatten().filter(|it| leading.insert(it.at)),
        );
    }
    let is_own = |candidate: &Candidate<'_>| !program.texts[candidate.at.file].is_library;
    let called: HashSet<Name> = callers
        .iter()
        .filter(|(_, all)| all.iter().any(|it| is_own(it)))
        .map(|(name, _)| (*name).clone())
        .collect();
    let is_main = |it: &Candidate<'_>| matches!(it.entry, Entry::Function(it) if &*it.name == "main" && it.owner.is_none());
    all.retain(|it| is_own(it) && leading.contains(&it.at) && !is_main(it));
    all.iter_mut()
        .for_each(|it| it.is_uncalled = !called.contains(it.name.trim_start_matches('~')));
    all.sort_by_key(|it| (!it.is_uncalled, it.at.file, it.at.start));
    all
}

/// Whether the user's `name` means the function with this title. Either may have more scopes.
pub fn is_named(title: &str, name: &str) -> bool {
    let [title, name] =
        [title, name].map(|it| it.rsplit([':', '.']).filter(|part| !part.is_empty()));
    let mut pairs = title.zip(name).peekable();
    pairs.peek().is_some() && pairs.all(|(own, wanted)| own == wanted)
}

/// The titles of all that `--entry` may name.
pub fn titles(program: &Program) -> Vec<String> {
    let main = (!programs(program).is_empty()).then(|| "main".to_owned());
    candidates(program).into_iter().map(|it| it.title).chain(main).collect()
}
