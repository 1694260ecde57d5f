//! Where the runtime library may be.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::vec::Vec;
use std::{format, vec};

use super::error::Problem;

/// The library of every release so far.
pub(super) const WHOLE_RUNTIME: &str = "libascendcl.so";
/// The library that replaces it, from CANN 8.5 on.
pub(super) const SPLIT_RUNTIME: &str = "libacl_rt.so";
const RUNTIMES: [&str; 2] = [WHOLE_RUNTIME, SPLIT_RUNTIME];

const ROOT_VARIABLES: [&str; 3] =
    ["ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME", "ASCEND_INSTALL_PATH"];
const PACKAGES: [&str; 4] = ["cann", "ascend-toolkit/latest", "nnrt/latest", "nnae/latest"];

/// A library to try, or a place that is already known to have none.
pub(super) struct Candidate {
    pub path: PathBuf,
    pub problem: Option<Problem>,
}

impl Candidate {
    fn library(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), problem: None }
    }
}

/// The candidates of `Ascend::load`, in order.
pub(super) fn usual(variable: impl Fn(&str) -> Option<OsString>) -> Vec<Candidate> {
    let variable = |name| variable(name).filter(|value| !value.is_empty());
    let mut candidates = Vec::new();
    for root in ROOT_VARIABLES.into_iter().filter_map(variable) {
        candidates.extend(given(root.as_ref()));
    }
    let library_path = variable("LD_LIBRARY_PATH").unwrap_or_default();
    for folder in env::split_paths(&library_path).filter(|folder| !folder.as_os_str().is_empty()) {
        candidates.extend(within(&folder, &[""]));
    }
    let home = variable("HOME").map(PathBuf::from);
    for prefix in home.into_iter().chain(["/usr/local".into()]) {
        for package in PACKAGES {
            candidates.extend(given(&prefix.join("Ascend").join(package)));
        }
    }
    candidates.extend(RUNTIMES.map(Candidate::library));

    let mut seen = HashSet::new();
    candidates.retain(|candidate| seen.insert(candidate.path.clone()));
    candidates
}

/// The candidates for a library file, a CANN root or a library folder.
pub(super) fn given(path: &Path) -> Vec<Candidate> {
    if path.is_file() {
        return vec![Candidate::library(absolute(path))];
    }
    let platform = format!("{}-linux/lib64", env::consts::ARCH);
    within(path, &["", "lib64", &platform, "runtime/lib64", "acllib/lib64"])
}

fn within(root: &Path, folders: &[&str]) -> Vec<Candidate> {
    let root = absolute(root);
    let files = folders.iter().flat_map(|folder| RUNTIMES.map(|file| root.join(folder).join(file)));
    let found: Vec<_> = files.filter(|file| file.is_file()).map(Candidate::library).collect();
    if !found.is_empty() {
        return found;
    }
    let problem = if root.exists() { Problem::NoRuntimeInFolder } else { Problem::NotFound };
    vec![Candidate { path: root, problem: Some(problem) }]
}

/// The system's loader would search for a bare file name instead of opening it.
fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_folders_come_after_the_environment_and_before_the_system_loader() {
        let candidates = usual(|name| match name {
            "ASCEND_HOME_PATH" | "ASCEND_TOOLKIT_HOME" => Some("/absent/root".into()),
            "ASCEND_INSTALL_PATH" => Some("".into()),
            "LD_LIBRARY_PATH" => Some(":/absent/lib:".into()),
            _ => None,
        });
        let paths: Vec<_> = candidates.iter().map(|it| it.path.to_str().unwrap()).collect();
        assert_eq!(paths[..2], ["/absent/root", "/absent/lib"]);
        assert!(paths[2].starts_with("/usr/local/Ascend/cann"));
        assert!(paths.ends_with(&RUNTIMES));
    }
}
