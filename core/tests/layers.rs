//! The core's modules depend on each other in one direction, which the compiler does not check.
#![cfg(not(miri))]

use std::fs;
use std::path::Path;

const AREAS: [&str; 7] =
    ["collectives", "operators", "graphs", "models", "media", "profiling", "descriptors"];

/// The lines of code under `folder` that name one of `modules`, in a path or as the validator's field.
fn mentions(folder: &Path, modules: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(mentions(&path, modules));
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let names = |module: &&str| {
                let uses = ["::", "self.", "base.", "validator."].map(|it| format!("{it}{module}"));
                uses.iter().any(|it| line.contains(it)) || line.contains(&format!("{module}::"))
            };
            if modules.iter().any(names) {
                found.push(format!("{}: {}", path.display(), line.trim()));
            }
        }
    }
    found
}

#[test]
fn the_base_names_no_optional_area() {
    for folder in ["src/validator/runtime", "src/order", "src/storage", "src/finding"] {
        assert_eq!(mentions(Path::new(folder), &AREAS), [""; 0]);
    }
    assert_ne!(mentions(Path::new("src/validator"), &AREAS), [""; 0], "the search is blind");
}

#[test]
fn nothing_below_the_safe_api_names_it() {
    for folder in ["src/validator", "src/order", "src/storage", "src/finding"] {
        assert_eq!(mentions(Path::new(folder), &["api"]), [""; 0]);
    }
}
