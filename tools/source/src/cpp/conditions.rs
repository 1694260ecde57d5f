//! The value of an `#if`.

use aclguard_checker::vendor::constant;

use super::macros::Macros;
use super::tokens::Token;
use crate::syntax::{DEEPEST_SYNTAX, Operator, integer};

/// The binary operators by precedence, loosest first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub fn holds(line: &[Token], macros: &mut Macros) -> bool {
    let (mut tokens, mut rest) = (Vec::new(), line);
    while let Some((first, after)) = rest.split_first() {
        let tested = match after {
            _ if !first.is("defined") => None,
            [open, name, _, after @ ..] if open.is("(") => Some((name, after)),
            _ => after.split_first(),
        };
        let answer = |(name, _): (&Token, _)| if macros.is_defined(&name.text) { "1" } else { "0" };
        tokens.push(tested.map_or_else(|| first.clone(), |it| first.with(answer(it))));
        rest = tested.map_or(after, |(_, after)| after);
    }
    binary(&mut &macros.expand(&tokens)[..], 0, 0).is_some_and(|value| value != 0)
}

fn binary(rest: &mut &[Token], loosest: usize, depth: usize) -> Option<i64> {
    let mut left = unary(rest, depth)?;
    while let Some((sign, after)) = rest.split_first()
        && let Some(level) = LEVELS.iter().position(|signs| signs.contains(&&*sign.text))
        && level >= loosest
    {
        *rest = after;
        let right = binary(rest, level + 1, depth + 1)?;
        left = match &*sign.text {
            "||" => (left != 0 || right != 0).into(),
            "&&" => (left != 0 && right != 0).into(),
            "!=" => (left != right).into(),
            "<=" => (left <= right).into(),
            ">=" => (left >= right).into(),
            sign => Operator::spelled(sign).apply(left, right)?,
        };
    }
    Some(left)
}

fn unary(rest: &mut &[Token], depth: usize) -> Option<i64> {
    let first = rest.split_off_first().filter(|_| depth < DEEPEST_SYNTAX)?;
    match &*first.text {
        "(" => binary(rest, 0, depth + 1).filter(|_| rest.split_off_first().is_some()),
        "!" => unary(rest, depth + 1).map(|value| (value == 0).into()),
        "-" => unary(rest, depth + 1).map(i64::wrapping_neg),
        "true" => Some(1),
        name if first.is_word() => Some(constant(name).unwrap_or(0)),
        number => integer(number),
    }
}
