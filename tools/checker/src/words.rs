//! Counts, quotations and suggestions, as messages spell them.

use aclguard_hal::table::Function;

/// Longer words are no typing mistake, and would make the comparison slow.
const LONGEST: usize = 80;

/// The candidate that `word` was most likely meant to be, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST {
        return None;
    }
    let word = word.to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate));
    scored
        .filter(|(distance, _)| *distance <= word.len().div_ceil(4).min(4))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    nearest(word, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}

/// A user's word, short and harmless enough to quote in a message.
pub fn quoted(word: &str) -> String {
    let shown: String = printable(word).chars().take(LONGEST).collect();
    format!("`{shown}{}`", if word.chars().count() > LONGEST { "..." } else { "" })
}

/// Replaces what a terminal would obey or reorder.
pub fn printable(text: &str) -> String {
    let is_active = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|c| if is_active(c) { '\u{FFFD}' } else { c }).collect()
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Replaces each name or number for which `change` gives another text.
pub fn replace_words(text: &str, change: impl Fn(&str) -> Option<String>) -> String {
    let is_inner = |c: char| c.is_alphanumeric() || c == '_';
    let mut changed = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c| !is_inner(c)) {
        let word = piece.trim_end_matches(|c| !is_inner(c));
        changed += &change(word).unwrap_or_else(|| word.to_owned());
        changed += &piece[word.len()..];
    }
    changed
}

/// Names the functions in a text as pyACL does.
pub fn for_python(text: &str) -> String {
    replace_words(text, |word| Function::named(word)?.signature().pyacl.map(str::to_owned))
}
