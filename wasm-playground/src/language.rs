//! Which reader gets a text that was typed or pasted.

use std::path::Path;

use aclguard_checker::{Language, NoFiles, Options, check_text};

const NAMES: [(&str, Language); 3] =
    [("acl", Language::Acl), ("cpp", Language::Cpp), ("python", Language::Python)];
/// Nobody cuts more out of a C function.
const LONGEST_SNIPPET: usize = 32 << 10;

pub fn name_of(language: Language) -> &'static str {
    NAMES.iter().find(|(_, it)| *it == language).map_or("cpp", |(name, _)| name)
}

pub fn named(name: &str) -> Result<Language, String> {
    let found = NAMES.iter().find(|(it, _)| *it == name).map(|(_, language)| *language);
    found.ok_or_else(|| format!("unknown language {name:?}; write `cpp`, `python` or `acl`"))
}

pub fn detect(name: &str, text: &str) -> Language {
    Language::of_path(Path::new(name)).unwrap_or_else(|| match Language::detect("", text) {
        Language::Acl if is_cut_from_c(text) => Language::Cpp,
        language => language,
    })
}

/// The chip that a `//@ soc` line names.
pub fn soc_line(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.trim().strip_prefix("//@ soc ")?.split_whitespace().next())
}

/// An `.acl` text is a whole program. Calls that lack their set-up, or use handles from elsewhere,
/// are part of a C function, whose reader makes stand-ins for those.
fn is_cut_from_c(text: &str) -> bool {
    let is_directive = |line: &str| line.starts_with("//@") && !line.starts_with("//@ soc");
    let is_marked = text.contains("//= ") || text.lines().map(str::trim).any(is_directive);
    if is_marked || text.len() > LONGEST_SNIPPET {
        return false;
    }
    let summary = check_text(text, &Options::default(), &NoFiles, &mut drop).summary;
    let is_whole = ["aclInit", "aclFinalize", "//@ soc"].iter().any(|word| text.contains(word));
    // More than a name is a hint at a slip of the finger, which the other reader would not give.
    let names = summary.unknown_handles.iter().map(|(.., words)| words.trim_matches('`'));
    let mut names = names.filter(|words| !words.contains(' '));
    // A call that fails also leaves its handle unknown.
    let is_set = |name| text.contains(&format!("&{name}")) || text.contains(&format!("{name} ="));
    !is_whole && text.contains("acl") && text.contains('(') || names.any(|name| !is_set(name))
}
