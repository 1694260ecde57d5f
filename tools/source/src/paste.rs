//! Finds the code in text that was copied from a page, an editor or a prompt.

use std::ops::Range;

/// Fewer numbered lines may be chance.
const SHORTEST_GUTTER: usize = 2;

/// For each line, the bytes that are code.
pub fn code_lines(text: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let mut lines: Vec<_> = text
        .split('\n')
        .map(|line| {
            let range = start..start + line.len();
            start = range.end + 1;
            range
        })
        .collect();
    keep_fenced(text, &mut lines);
    drop_gutter_columns(text, &mut lines);
    drop_inline_gutter(text, &mut lines);
    drop_prompts(text, &mut lines);
    lines
}

/// Whether it is dots and nothing else.
pub fn is_ellipsis(text: &str) -> bool {
    let weight = |c| match c {
        '.' | '。' | '·' => Some(1),
        '…' => Some(3),
        _ => c.is_whitespace().then_some(0),
    };
    text.chars().map(weight).sum::<Option<usize>>() >= Some(3)
}

fn clear(line: &mut Range<usize>) {
    line.start = line.end;
}

/// Drops Markdown's fences. Dropping one inside a comment or a string does no harm.
fn keep_fenced(text: &str, lines: &mut [Range<usize>]) {
    let is_fence = |line: &str| {
        let language = line.trim().strip_prefix("```");
        language.is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '+'))
    };
    lines.iter_mut().filter(|line| is_fence(&text[(*line).clone()])).for_each(clear);
}

/// The vendor's pages copy as a column of numbers, and then the code.
fn drop_gutter_columns(text: &str, lines: &mut [Range<usize>]) {
    let numbers: Vec<Option<u32>> =
        lines.iter().map(|line| text[line.clone()].trim().parse().ok()).collect();
    let mut first = 0;
    for run in numbers.chunk_by(|a, b| a.is_some() && a.and_then(|a| a.checked_add(1)) == *b) {
        if run.len() >= SHORTEST_GUTTER {
            lines[first..first + run.len()].iter_mut().for_each(clear);
        }
        first += run.len();
    }
}

/// The number that starts a line, and the bytes that it takes up with its separator.
fn line_number(line: &str) -> Option<(u32, usize)> {
    let digits = line.trim_start();
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = digits[..digits.len() - rest.len()].parse().ok()?;
    let code = rest
        .trim_start_matches(' ')
        .strip_prefix(['|', '│'])
        .or_else(|| rest.strip_prefix([':', '.', '\t', '→']))
        .or_else(|| (rest.is_empty() || rest.starts_with(char::is_whitespace)).then_some(rest))?;
    Some((number, line.len() - code.len()))
}

fn drop_inline_gutter(text: &str, lines: &mut [Range<usize>]) {
    let numbers: Vec<_> = lines.iter().map(|line| line_number(&text[line.clone()])).collect();
    let filled = lines.iter().map(|line| &text[line.clone()]);
    let filled = filled.filter(|line| !line.trim().is_empty() && !is_ellipsis(line)).count();
    let found: Vec<_> = numbers.iter().flatten().map(|(number, _)| number).collect();
    let rising = 1 + found.windows(2).filter(|pair| pair[0] < pair[1]).count();
    if found.len() >= SHORTEST_GUTTER && rising * 4 >= filled * 3 {
        for (line, number) in lines.iter_mut().zip(numbers) {
            line.start += number.map_or(0, |(_, width)| width);
        }
    }
}

/// Of a Python session only what was typed stays.
fn drop_prompts(text: &str, lines: &mut [Range<usize>]) {
    let first = lines.iter().map(|line| &text[line.clone()]).find(|line| !line.trim().is_empty());
    if first.is_some_and(|line| line.starts_with(">>> ")) {
        for line in lines {
            if [">>> ", "... "].iter().any(|prompt| text[line.clone()].starts_with(prompt)) {
                line.start += ">>> ".len();
            } else {
                clear(line);
            }
        }
    }
}
