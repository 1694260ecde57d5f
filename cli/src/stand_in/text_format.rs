//! The text format of Protocol Buffers, as far as files of AIPP settings use it.

use std::collections::BTreeMap;

use aclguard_checker::words::quoted;

/// Each field's line and value. Of a list, it has the first value.
pub type Fields<'a> = BTreeMap<&'a str, (usize, &'a str)>;

const MARKS: &str = "{}<>[]:;,";

/// Each word, string or mark of a line, up to a comment.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.chars().next()? {
            '#' => return None,
            quote @ ('"' | '\'') => rest[1..].find(quote).map_or(rest.len(), |end| end + 2),
            mark if MARKS.contains(mark) => 1,
            _ => rest
                .find(|it: char| it.is_whitespace() || it == '#' || MARKS.contains(it))
                .unwrap_or(rest.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

/// The fields of each block, all of which must have this name.
pub fn blocks<'a>(text: &'a str, name: &str) -> Result<Vec<Fields<'a>>, String> {
    let lines = (1..).zip(text.lines());
    let mut tokens = lines
        .flat_map(|(number, line)| tokens(line).map(move |token| (number, token)))
        .filter(|(_, token)| ![":", ";", ","].contains(token));
    let expected = |what: &str, found: Option<(usize, &str)>| match found {
        Some((line, token)) => format!("line {line}: expected {what}, and found {}", quoted(token)),
        None => format!("expected {what}, but the file ends"),
    };
    let is_word = |token: &str| !token.starts_with(|it| MARKS.contains(it));
    let mut blocks = Vec::new();
    while let Some(first) = tokens.next() {
        match (first, tokens.next()) {
            ((_, word), _) if word != name => return Err(expected(&quoted(name), Some(first))),
            (_, Some((_, "{" | "<"))) => {}
            (_, other) => return Err(expected("`{`", other)),
        }
        let mut fields = Fields::new();
        loop {
            let (line, field) = match tokens.next() {
                Some((_, "}" | ">")) => break,
                Some((line, field)) if is_word(field) => (line, field),
                other => return Err(expected("a field or `}`", other)),
            };
            let mut value = tokens.next();
            if let Some((_, "[")) = value {
                value = tokens.next();
                tokens.find(|(_, token)| *token == "]");
            }
            let Some((_, value)) = value.filter(|(_, it)| is_word(it)) else {
                return Err(expected(&format!("a value for {}", quoted(field)), value));
            };
            if fields.insert(field, (line, value.trim_matches(['"', '\'']))).is_some() {
                return Err(format!("line {line}: {} is given twice", quoted(field)));
            }
        }
        blocks.push(fields);
    }
    if blocks.is_empty() { Err(expected(&quoted(name), None)) } else { Ok(blocks) }
}
