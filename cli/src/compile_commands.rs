//! The macros and include folders that a `compile_commands.json` gives each file.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use aclguard_source::{Build, tidy};
use serde::Deserialize;

use crate::inputs::{read_text, relative};

const NAME: &str = "compile_commands.json";

#[derive(Deserialize)]
struct Command {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// Those in the folder and in its build folders, and then the same above it, up to the checkout's top.
fn near(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in folder.ancestors() {
        let inner = fs::read_dir(folder).into_iter().flatten().flatten();
        let is_build = |name: &str| name.contains("build") || name == "out";
        let mut builds: Vec<_> = inner
            .filter(|it| is_build(&it.file_name().to_string_lossy()))
            .map(|it| it.path())
            .collect();
        builds.sort();
        found.extend(
            [folder.to_owned()]
                .into_iter()
                .chain(builds)
                .map(|it| it.join(NAME))
                .filter(|it| it.is_file()),
        );
        if folder.join(".git").exists() {
            break;
        }
    }
    found
}

fn read(path: &Path) -> Result<Vec<Command>, String> {
    let text = read_text(path)?;
    serde_json::from_str(&text).map_err(|it| it.to_string())
}

/// Adds what the nearest database that lists any of the input says, and returns notes for the summary.
pub fn add_to(build: &mut Build, input: &Path) -> Vec<String> {
    let Ok(real) = input.canonicalize() else { return Vec::new() };
    let (own, real_folder) = match real.parent().filter(|_| real.is_file()) {
        Some(folder) => (input.parent().unwrap_or(Path::new("")), folder),
        None => (input, &*real),
    };
    // One file must have one name, so the database's paths are written as the input's is.
    let as_given =
        |path: &Path| Some(tidy(&own.join(relative(real_folder, &path.canonicalize().ok()?)?)));
    let mut notes = Vec::new();
    for database in near(real_folder) {
        let shown = as_given(&database).unwrap_or(database.clone());
        let commands = read(&database).unwrap_or_else(|why| {
            notes.push(format!("could not read {}: {why}", shown.display()));
            Vec::new()
        });
        // Folders outside the project hold other people's headers, which are large and make no call.
        let project =
            real_folder.ancestors().find(|it| database.starts_with(it)).unwrap_or(real_folder);
        let mut included = HashSet::new();
        for Command { directory, file, command, arguments } in commands {
            let directory = database.with_file_name("").join(directory);
            let Some(file) =
                directory.join(file).canonicalize().ok().filter(|it| it.starts_with(&real))
            else {
                continue;
            };
            let mut words =
                arguments.or_else(|| shlex::split(&command?)).unwrap_or_default().into_iter();
            let mut macros = Vec::<String>::new();
            while let Some(word) = words.next() {
                let mut value = |option| {
                    word.strip_prefix(option).and_then(|it| {
                        if it.is_empty() { words.next() } else { Some(it.to_owned()) }
                    })
                };
                if let Some(definition) = value("-D") {
                    macros.push(definition);
                } else if let Some(name) = value("-U") {
                    macros.retain(|it| it.split('=').next() != Some(&name));
                } else if let Some(folder) = value("-I").or_else(|| value("-iquote")) {
                    let folder =
                        Some(directory.join(folder)).filter(|it| included.insert(it.clone()));
                    let folder = folder
                        .and_then(|it| it.canonicalize().ok())
                        .filter(|it| it.starts_with(project));
                    build.include.extend(folder.and_then(|it| as_given(&it)));
                }
            }
            build.by_file.extend(as_given(&file).map(|file| (file, macros)));
        }
        if !build.by_file.is_empty() {
            notes.push(format!("took macros and include folders from {}", shown.display()));
            break;
        }
    }
    notes
}
