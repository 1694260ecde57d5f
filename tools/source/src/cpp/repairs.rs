//! Rewrites what the C++ grammar would stumble over: ellipses, kernel launches, and macros whose
//! header we lack.

use super::tokens::{ELIDED_COMMENT, Token, closing, split_arguments};
use crate::branches::is_check;
use crate::syntax::{DEEPEST_SYNTAX, is_one_of};
use crate::texts::Rewritten;

pub const ELIDED: &str = "__elided";
pub const ELLIPSIS: &str = "__ellipsis";
pub const UNKNOWN: &str = "__unknown";
/// `kernel<<<a, b>>>(x)` becomes `kernel.__launch(a, b)(x)`.
pub const LAUNCH: &str = "__launch";

const DECORATIONS: &str = "__global__ __aicore__ __aicpu__ __vector__ __cube__ __gm__ __ubuf__ \
    __host__ __device__ __restrict __restrict__ ACL_FUNC_VISIBILITY";

const OPERATOR_WORDS: &str = "not and or new delete sizeof throw return goto co_await";
const LONGEST_STATEMENT: usize = 512;

pub fn for_parser(tokens: &[Token]) -> Rewritten {
    let mut repaired = Vec::with_capacity(tokens.len());
    repair(tokens, &mut repaired, 0);
    let mut rewritten = Rewritten::default();
    for token in &repaired {
        rewritten.text.push(if token.starts_line { '\n' } else { ' ' });
        rewritten.push(&token.text, token.at);
    }
    rewritten
}

fn repair(tokens: &[Token], out: &mut Vec<Token>, depth: usize) {
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        let rest = &tokens[index + 1..];
        let mut write = |words: &[&str]| out.extend(words.iter().map(|word| token.with(word)));
        match &*token.text {
            word if is_one_of(word, DECORATIONS) => {}
            "..." | ELIDED_COMMENT => {
                let words = ellipsis(token, out, rest.first());
                out.extend(words.iter().map(|word| token.with(word)));
            }
            // The grammar wants these without the blanks that we put between tokens.
            "operator"
                if let [open, close, ..] = rest
                    && matches!((&*open.text, &*close.text), ("(", ")") | ("[", "]")) =>
            {
                write(&["operator", &format!("{}{}", open.text, close.text)]);
                index += 2;
            }
            "[" if let Some(end) = attribute_end(rest) => index += end + 2,
            "<<<" if let Some(end) = launch_end(rest) => {
                write(&[".", LAUNCH, "("]);
                out.extend_from_slice(&rest[..end]);
                out.push(token.with(")"));
                index += end + 2;
            }
            _ if depth < DEEPEST_SYNTAX
                && let Some((condition, action)) = guard_macro(token, rest) =>
            {
                write(&["if", "(", "!", "("]);
                repair(condition, out, depth + 1);
                out.extend([")", ")", "{"].map(|word| token.with(word)));
                repair(action, out, depth + 1);
                out.extend([";", "}"].map(|word| token.with(word)));
                index += condition.len() + action.len() + 3;
            }
            _ if depth < DEEPEST_SYNTAX
                && let Some((declaration, value)) = declaring_macro(token, rest) =>
            {
                out.extend_from_slice(declaration);
                out.extend(["=", "("].map(|word| token.with(word)));
                repair(value, out, depth + 1);
                // The macro takes the value out of a result, or returns.
                out.extend([",", UNKNOWN, ")"].map(|word| token.with(word)));
                index += declaration.len() + value.len() + 3;
            }
            _ if depth < DEEPEST_SYNTAX
                && let Some((check, message)) = check_with_message(token, rest) =>
            {
                out.push(token.clone());
                repair(check, out, depth + 1);
                index += check.len() + message.len();
            }
            _ => {
                if lacks_semicolon(out, token) {
                    out.push(token.with(";"));
                }
                out.push(token.clone());
            }
        }
        index += 1;
    }
}

/// Finds the end of `[[attribute]]`, given the tokens after its first bracket.
fn attribute_end(rest: &[Token]) -> Option<usize> {
    const LONGEST_ATTRIBUTE: usize = 32;
    let is_end = |pair: &[Token]| pair[0].is("]") && pair[1].is("]");
    rest.first().filter(|next| next.is("[") && !next.follows_space)?;
    rest.windows(2).take(LONGEST_ATTRIBUTE).position(is_end)
}

fn launch_end(rest: &[Token]) -> Option<usize> {
    let stop = |pair: &[Token]| pair[0].is(";") || pair[0].is("<<<") || pair[0].is(">>");
    rest.windows(2).position(stop).filter(|&end| rest[end].is(">>") && rest[end + 1].is(">"))
}

/// A call that ends its line, followed by another: manuals leave the semicolon out.
fn lacks_semicolon(out: &[Token], next: &Token) -> bool {
    const LONGEST_CALL: usize = 256;
    if !(next.starts_line && next.is_word() && out.last().is_some_and(|last| last.is(")"))) {
        return false;
    }
    let mut depth = 0;
    let open = out.iter().rev().take(LONGEST_CALL).position(|token| {
        depth += i32::from(token.is(")")) - i32::from(token.is("("));
        depth == 0
    });
    let name = open.and_then(|open| out.iter().rev().nth(open + 1));
    name.is_some_and(|name| name.text.starts_with("acl") || is_macro_name(name))
        && !matches!(&*next.text, "const" | "noexcept" | "override" | "try")
}

fn is_macro_name(token: &Token) -> bool {
    token.is_word() && token.text.len() > 2 && !token.text.contains(char::is_lowercase)
}

/// What stands between the parentheses of a macro whose definition was not seen.
fn macro_arguments<'t>(name: &Token, rest: &'t [Token]) -> Option<&'t [Token]> {
    if !is_macro_name(name) || !rest.first()?.is("(") {
        return None;
    }
    rest.get(1..closing(&rest[..rest.len().min(LONGEST_STATEMENT)], 0)?)
}

/// The first argument of such a macro, and all after its comma.
fn first_and_others<'t>(name: &Token, rest: &'t [Token]) -> Option<(&'t [Token], &'t [Token])> {
    let inside = macro_arguments(name, rest)?;
    let first = *split_arguments(inside).first()?;
    Some((first, inside.get(first.len() + 1..)?))
}

/// Matches `ASSIGN_OR_RETURN(auto name, value);`.
fn declaring_macro<'t>(name: &Token, rest: &'t [Token]) -> Option<(&'t [Token], &'t [Token])> {
    let (declaration, value) = first_and_others(name, rest)?;
    let [first, .., before, variable] = declaration else {
        let is_declaration = matches!(declaration, [kind, variable] if kind.is_word() && variable.is_word() && !is_one_of(&kind.text, OPERATOR_WORDS));
        return (is_declaration && rest.get(value.len() + 5)?.is(";"))
            .then_some((declaration, value));
    };
    let is_type = |it: &Token| it.is_word() || is_one_of(&it.text, ":: < > >> * & &&");
    // `a * b` and `a < b` are expressions, unless the first word can only be a type.
    let is_sure = is_one_of(&first.text, "auto const void std")
        || first.text.starts_with("acl")
        || before.is_word();
    let is_declaration = is_sure
        && variable.is_word()
        && !before.is("::")
        && declaration.iter().all(is_type)
        && !declaration.iter().any(|it| is_one_of(&it.text, OPERATOR_WORDS))
        && (before.is_word()
            || is_one_of(&before.text, "* &")
            || declaration.iter().any(|it| it.is("<")) && before.text.ends_with('>'));
    (is_declaration && rest.get(declaration.len() + value.len() + 3)?.is(";"))
        .then_some((declaration, value))
}

/// Matches `CHECK(condition) << message`, whose message is evaluated only after a failure.
fn check_with_message<'t>(name: &Token, rest: &'t [Token]) -> Option<(&'t [Token], &'t [Token])> {
    let (check, after) = rest.split_at(macro_arguments(name, rest)?.len() + 2);
    let is_message = is_check(&name.text) && after.first()?.is("<<");
    let end = after.iter().take(LONGEST_STATEMENT).position(|it| it.is(";"));
    Some((check, &after[..end.filter(|_| is_message)?]))
}

/// Matches `CHECK(condition, statements)`.
fn guard_macro<'t>(name: &Token, rest: &'t [Token]) -> Option<(&'t [Token], &'t [Token])> {
    let (condition, action) = first_and_others(name, rest)?;
    let jumps = |token: &Token| matches!(&*token.text, "return" | "goto" | "break" | "continue");
    let is_lambda = action.first()?.is("[");
    (action.iter().any(jumps) && !is_lambda).then_some((condition, action))
}

/// The text that the parser gets in place of an ellipsis.
fn ellipsis(token: &Token, out: &[Token], next: Option<&Token>) -> &'static [&'static str] {
    const STATEMENT: &[&str] = &[ELIDED, "(", ")", ";"];
    let before = |back: usize| out.iter().rev().nth(back).map_or(";", |token| &*token.text);
    let after = next.map_or("", |next| &*next.text);
    let continues = matches!(after, "else" | "while" | "catch" | "," | ")");
    let opens_block =
        before(0) == "{" && matches!(before(1), ")" | "else" | "do" | "try" | "const");
    let is_statement =
        before(0) == ";" || opens_block || (before(0) == "}" && !continues && after != ";");
    let is_alone = token.starts_line && next.is_none_or(|next| next.starts_line);
    match before(0) {
        _ if is_statement && after != ")" => STATEMENT,
        _ if token.is(ELIDED_COMMENT) => &[],
        "(" | "," | "{" if matches!(after, ")" | "," | "}") => &[ELLIPSIS],
        "(" | "," | "{" => &[ELLIPSIS, ","],
        "=" | "return" | "==" | "<" | "+" | "*" if !next.is_some_and(Token::is_word) => &[UNKNOWN],
        ")" if is_alone => &[";", ELIDED, "(", ")", ";"],
        _ if is_alone => &[],
        _ => &["..."],
    }
}
