//! Long tables of numbers, which would take far more memory to parse than the code around them.

use std::borrow::Cow;

const LONGEST_TABLE: usize = 16 << 10;

/// Puts `rest` and blanks in place of most of each table, so that offsets and lines stay.
pub fn shortened<'t>(text: &'t str, rest: &str) -> Cow<'t, str> {
    let is_data = |byte: &u8| byte.is_ascii_hexdigit() || b"xXuUlL.,+-{}[]() \t\n".contains(byte);
    let (mut shortened, mut start) = (Cow::Borrowed(text), 0);
    for run in text.as_bytes().chunk_by(|one, next| is_data(one) == is_data(next)) {
        if run.len() > LONGEST_TABLE
            && let Some((first, last)) = outer_commas(run)
        {
            let cut = start + first + 1..start + last;
            let mut blanks: Vec<_> =
                text[cut.clone()].bytes().map(|it| if it == b'\n' { it } else { b' ' }).collect();
            if let Some(room) = blanks.windows(rest.len()).position(|it| !it.contains(&b'\n')) {
                blanks[room..room + rest.len()].copy_from_slice(rest.as_bytes());
                shortened.to_mut().replace_range(cut, &String::from_utf8_lossy(&blanks));
            }
        }
        start += run.len();
    }
    shortened
}

/// The two commas of one list that lie furthest apart.
fn outer_commas(run: &[u8]) -> Option<(usize, usize)> {
    let (mut firsts, mut widest) = (vec![None], None::<(usize, usize)>);
    for (at, byte) in run.iter().enumerate() {
        match byte {
            b'{' | b'[' | b'(' => firsts.push(None),
            b'}' | b']' | b')' if firsts.len() > 1 => _ = firsts.pop(),
            b'}' | b']' | b')' => firsts[0] = None,
            b',' => {
                let first = *firsts.last_mut()?.get_or_insert(at);
                if widest.map_or(0, |(from, to)| to - from) < at - first {
                    widest = Some((first, at));
                }
            }
            _ => {}
        }
    }
    widest
}
