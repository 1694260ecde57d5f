//! Macro definitions and their expansion.

use std::collections::HashMap;
use std::rc::Rc;

use super::tokens::{ELIDED_COMMENT, Token, closing, split_arguments};
use crate::syntax::Name;

/// The bound on tokens made over the whole program. A few lines of macros can ask for more than any
/// machine has.
const MOST_TOKENS: usize = 4_000_000;
const DEEPEST_ARGUMENTS: usize = 48;

pub struct Macro {
    /// This is `None` unless the macro takes arguments.
    parameters: Option<Vec<Name>>,
    is_variadic: bool,
    body: Vec<Token>,
}

#[derive(Default)]
pub struct Macros {
    defined: HashMap<Name, Rc<Macro>>,
    /// The macros that are being expanded, and so do not expand again.
    active: Vec<Name>,
    tokens_made: usize,
}

enum Pending {
    Token(Token),
    /// Where the innermost active macro ends.
    End,
}

impl Macros {
    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn is_exhausted(&self) -> bool {
        self.tokens_made > MOST_TOKENS
    }

    pub fn undefine(&mut self, name: &str) -> Option<Rc<Macro>> {
        self.defined.remove(name)
    }

    /// Takes what [`undefine`](Self::undefine) gave.
    pub fn restore(&mut self, name: &Name, former: Option<Rc<Macro>>) {
        match former {
            Some(former) => self.defined.insert(name.clone(), former),
            None => self.undefine(name),
        };
    }

    /// Takes the tokens after `#define`.
    pub fn define(&mut self, line: &[Token]) {
        let Some((name, mut body)) = line.split_first() else { return };
        let (mut parameters, mut is_variadic) = (None, false);
        if body.first().is_some_and(|open| open.is("(") && !open.follows_space) {
            let Some(close) = closing(body, 0) else { return };
            let list = split_arguments(&body[1..close]);
            is_variadic = body[close - 1].is("...");
            let name_of = |first: &Token| {
                if first.is("...") { "__VA_ARGS__".into() } else { first.text.clone() }
            };
            parameters = Some(list.iter().filter_map(|it| it.first()).map(name_of).collect());
            body = &body[close + 1..];
        }
        let body = body.iter().filter(|token| !token.is(ELIDED_COMMENT)).cloned().collect();
        self.defined.insert(name.text.clone(), Rc::new(Macro { parameters, is_variadic, body }));
    }

    pub fn expand(&mut self, tokens: &[Token]) -> Vec<Token> {
        self.expand_within(tokens, 0)
    }

    fn expand_within(&mut self, tokens: &[Token], depth: usize) -> Vec<Token> {
        let mut pending: Vec<_> = tokens.iter().rev().cloned().map(Pending::Token).collect();
        self.tokens_made += if depth > 0 { tokens.len() } else { 0 };
        let mut output = Vec::with_capacity(tokens.len());
        while let Some(next) = pending.pop() {
            let Pending::Token(token) = next else {
                self.active.pop();
                continue;
            };
            let may_expand = depth < DEEPEST_ARGUMENTS && !self.is_exhausted();
            let found = self.defined.get(&token.text).filter(|_| may_expand).cloned();
            let Some(found) = found.filter(|_| !self.active.contains(&token.text)) else {
                output.push(token);
                continue;
            };
            let inside = match found.parameters {
                None => Vec::new(),
                Some(_) if let Some(inside) = self.take_arguments(&mut pending) => inside,
                Some(_) => {
                    output.push(token);
                    continue;
                }
            };
            let made = self.substitute(&found, &token, &inside, depth);
            self.tokens_made += made.len() + self.active.len() + 1;
            self.active.push(token.text);
            pending.push(Pending::End);
            pending.extend(made.into_iter().rev().map(Pending::Token));
        }
        output
    }

    /// The tokens between the parentheses that come next.
    fn take_arguments(&mut self, pending: &mut Vec<Pending>) -> Option<Vec<Token>> {
        let mut depth = 0;
        let mut end = None;
        for (index, next) in pending.iter().enumerate().rev() {
            let Pending::Token(token) = next else { continue };
            self.tokens_made += 1;
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            if depth <= 0 {
                end = Some(index).filter(|_| depth == 0 && token.is(")"));
                break;
            }
        }
        let mut inside = Vec::new();
        for next in pending.drain(end?..).rev() {
            match next {
                Pending::Token(token) => inside.push(token),
                Pending::End => _ = self.active.pop(),
            }
        }
        inside.pop();
        Some(inside.split_off(1))
    }

    fn substitute(
        &mut self,
        it: &Macro,
        name: &Token,
        inside: &[Token],
        depth: usize,
    ) -> Vec<Token> {
        let parameters = it.parameters.as_deref().unwrap_or_default();
        let arguments = split_arguments(inside);
        let argument = |token: &Token| {
            let index = parameters.iter().position(|parameter| *parameter == token.text)?;
            let skipped: usize = arguments.iter().take(index).map(|it| it.len() + 1).sum();
            Some(if it.is_variadic && index + 1 == parameters.len() {
                inside.get(skipped..).unwrap_or_default()
            } else {
                arguments.get(index).copied().unwrap_or_default()
            })
        };
        let mut made: Vec<Token> = Vec::new();
        let mut body = it.body.iter().peekable();
        while let Some(token) = body.next().filter(|_| made.len() < MOST_TOKENS) {
            if token.is("#") && body.next_if(|next| argument(next).is_some()).is_some() {
                made.push(name.with("\"\""));
            } else if token.is("##") {
                let Some(next) = body.next() else { break };
                let own = [name.with(&next.text)];
                paste(&mut made, argument(next).unwrap_or(&own));
            } else if let Some(tokens) = argument(token) {
                if body.peek().is_some_and(|next| next.is("##")) {
                    made.extend_from_slice(tokens);
                } else {
                    made.extend(self.expand_within(tokens, depth + 1));
                }
            } else {
                // A finding stands where the macro is used.
                made.push(Token { text: token.text.clone(), starts_line: false, ..*name });
            }
        }
        made
    }
}

fn paste(made: &mut Vec<Token>, right: &[Token]) {
    const LONGEST_WORD: usize = 1024;
    match (made.last_mut(), right.split_first()) {
        // GNU's `, ##args` drops the comma if there are no arguments.
        (Some(left), None) if left.is(",") => _ = made.pop(),
        (Some(left), Some((first, rest))) if left.is_word() && left.text.len() < LONGEST_WORD => {
            left.text = format!("{}{}", left.text, first.text).into();
            made.extend_from_slice(rest);
        }
        _ => made.extend_from_slice(right),
    }
}
