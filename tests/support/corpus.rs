//! Every case, recorded run and source file, for the playground's self-test.

use std::fs;

use aclguard_checker::{Language, Options};
use aclguard_source::{self as source, Input};

use crate::{BesideCases, Checked, check, models, path};

/// The path below this crate and the text of each.
pub fn all_programs() -> Vec<(String, String)> {
    let (mut programs, mut unread) =
        (Vec::new(), ["cases", "runs", "sources"].map(String::from).to_vec());
    while let Some(name) = unread.pop() {
        if let Ok(entries) = fs::read_dir(path(&name)) {
            let names = entries.map(|entry| entry.unwrap().file_name());
            unread.extend(names.map(|inner| format!("{name}/{}", inner.display())));
        } else if Language::of_path(name.as_ref()).is_some() {
            programs.push((name.clone(), fs::read_to_string(path(&name)).unwrap()));
        }
    }
    programs.sort();
    programs
}

/// Checks a program in the language of its name.
pub fn check_named(name: &str, text: &str) -> Checked {
    let language = Language::detect(name, text);
    if language == Language::Acl {
        return check(text);
    }
    let (input, mut findings) = (Input::pasted(language, text), Vec::new());
    let report =
        source::check(input, &Options::default(), &BesideCases, &mut |it| findings.push(it));
    Checked { findings, report }
}

/// The configuration or the model that a case calls `name`.
pub fn file_beside_cases(name: &str) -> Option<Vec<u8>> {
    let is_config = name.ends_with(".json");
    let config = is_config.then(|| fs::read(path("cases/resources").join(name)).ok());
    config.flatten().or_else(|| models::image(name))
}
