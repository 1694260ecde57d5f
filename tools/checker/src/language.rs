//! Which reader a text is for.

use std::path::Path;

use crate::vendor::is_vendor_name;

pub const HEADER_EXTENSIONS: [&str; 7] = ["h", "hh", "hpp", "hxx", "inc", "inl", "cuh"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Acl,
    /// C++ or C.
    Cpp,
    Python,
}

impl Language {
    pub fn of_path(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "acl" => Some(Self::Acl),
            "c" | "cc" | "cpp" | "cxx" | "c++" | "asc" | "cce" | "cu" => Some(Self::Cpp),
            "py" | "pyw" | "ipynb" => Some(Self::Python),
            other => HEADER_EXTENSIONS.contains(&other).then_some(Self::Cpp),
        }
    }

    /// Tells the language by the file's extension, or else by its first lines. Text that has only
    /// calls and plain assignments is a `.acl` sequence.
    pub fn detect(file_name: &str, text: &str) -> Self {
        if let Some(language) = Self::of_path(Path::new(file_name)) {
            return language;
        }
        let (mut python, mut cpp) = (0, 0);
        let mut in_comment = false;
        for line in text.lines().map(str::trim) {
            let was_in_comment = std::mem::replace(&mut in_comment, false);
            in_comment =
                line.rfind("/*") > line.rfind("*/") || (was_in_comment && !line.contains("*/"));
            let code = line
                .split("//")
                .next()
                .unwrap_or_default()
                .split("/*")
                .next()
                .unwrap_or_default()
                .trim();
            // Any other directive may also stand in source code, as a comment.
            if line.starts_with("//@ aclguard") || line == "//@ trace" {
                return Self::Acl;
            }
            if !was_in_comment && !code.is_empty() {
                python += usize::from(is_python(code));
                cpp += usize::from(is_cpp(code));
            }
        }
        match (python, cpp) {
            (0, 0) => Self::Acl,
            _ if python > cpp => Self::Python,
            _ => Self::Cpp,
        }
    }
}

fn is_python(code: &str) -> bool {
    let code = code.trim_start_matches(|c: char| c.is_ascii_digit() || " \t|:>".contains(c));
    let is_call = code.match_indices("acl.").any(|(at, _)| {
        let rest = code[at..].trim_start_matches(|c: char| c.is_alphanumeric() || "._".contains(c));
        rest.starts_with('(')
    });
    !code.ends_with(';')
        && (is_call || ["import ", "from ", "def "].iter().any(|word| code.starts_with(word)))
}

/// Whether it is C, and no line of a `.acl` file.
fn is_cpp(code: &str) -> bool {
    let head = code.split(['(', '=', ';']).next().unwrap_or_default();
    let is_declaration = code.ends_with([';', '{'])
        && head.split([' ', '\t', '*', '&']).filter(|it| !it.is_empty()).count() > 1;
    let called =
        code.split('(').next().and_then(|it| it.rsplit([' ', '=']).next()).unwrap_or_default();
    let is_wrapped = code.ends_with(';') && !is_vendor_name(called) && code.contains("(acl");
    let is_own_call = code.ends_with(");")
        && called.starts_with(|c: char| c.is_alphabetic())
        && !["acl", "Hccl", "hi_mpi_"].iter().any(|start| called.starts_with(start))
        && !["malloc", "free"].contains(&called);
    let is_dots = code.len() >= 3 && code.chars().all(|c| matches!(c, '.' | '…'));
    ["#include", "#define", "#if"].iter().any(|word| code.starts_with(word))
        || code.len() > 1 && code.ends_with('{')
        || is_declaration
        || is_wrapped
        || is_own_call
        || is_dots
        || ["sizeof", "::", "->", "<<<", "(void"]
            .iter()
            .any(|sign| code.split('"').step_by(2).any(|it| it.contains(sign)))
}
