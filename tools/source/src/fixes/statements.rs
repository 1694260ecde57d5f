//! A call and the statement around it, as they are written.

use std::ops::Range;

use aclguard_checker::vendor::Callee;
use aclguard_checker::{Language, Place};

use crate::cpp::tokens::{Token, closing, tokenize};
use crate::library::pyacl_function;
use crate::syntax::is_one_of;

/// Nothing can be put before a statement that begins with one of these.
const CONTINUATIONS: &str = "else elif except finally case default catch while #";
/// What follows a statement that begins with one of these does not always run after its call.
const CONTROLS: &str = "if for do switch return with try raise throw def class lambda";

/// A file in C, C++, Python or the `.acl` format.
pub struct Text<'t> {
    text: &'t str,
    pub language: Language,
    pub is_python: bool,
    tokens: Vec<Token>,
    line_starts: Vec<usize>,
}

/// A statement, by its tokens.
pub struct Statement<'t> {
    file: &'t Text<'t>,
    tokens: Range<usize>,
    /// The first token of the called function's name.
    call: usize,
}

/// Where lines can be put.
pub struct Gap<'t> {
    pub before_line: usize,
    pub indent: &'t str,
}

impl<'t> Text<'t> {
    pub fn new(text: &'t str, language: Language) -> Self {
        let is_python = language == Language::Python;
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        // C's tokens serve for Python, once its comments and its floor division are out of the way.
        let blanked = |line: &str| {
            let is_comment =
                |(at, _): &(usize, _)| line[..*at].matches(['"', '\'']).count().is_multiple_of(2);
            let end = line.match_indices('#').find(is_comment).map_or(line.len(), |(at, _)| at);
            line[..end].replace("//", "/ ").replace("/*", "/ ") + &" ".repeat(line.len() - end)
        };
        let code = if is_python {
            &Vec::from_iter(text.split('\n').map(blanked)).join("\n")
        } else {
            text
        };
        Self { text, language, is_python, tokens: tokenize(code, 0), line_starts }
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.text.contains(word)
    }

    fn line_of(&self, token: &Token) -> usize {
        self.line_starts.partition_point(|&start| start <= token.at.start as usize)
    }

    fn written(&self, tokens: &[Token]) -> Option<String> {
        let text =
            self.text.get(tokens.first()?.at.start as usize..tokens.last()?.at.end as usize)?;
        (!text.contains('\n')).then(|| text.to_owned())
    }

    pub fn statement_at(&'t self, place: &Place) -> Option<Statement<'t>> {
        let offset = self.line_starts.get(place.line.checked_sub(1)?)? + place.span.start;
        let call = self.tokens.binary_search_by_key(&offset, |it| it.at.start as usize).ok()?;
        let (mut start, mut depth, mut end) = (0, 0_usize, self.tokens.len());
        let mut in_directive = false;
        for (index, token) in self.tokens.iter().enumerate() {
            let last = &self.tokens[index.saturating_sub(1)];
            let follows_end = if self.is_python || in_directive {
                token.starts_line
            } else {
                is_one_of(&last.text, "; { }")
            };
            if depth == 0 && follows_end {
                if index > call {
                    end = index;
                    break;
                }
                (start, in_directive) = (index, token.is("#"));
            }
            match &*token.text {
                "(" | "[" => depth += 1,
                ")" | "]" => depth = depth.saturating_sub(1),
                "{" if self.is_python => depth += 1,
                "}" if self.is_python => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        Some(Statement { file: self, tokens: start..end, call })
    }
}

impl<'t> Statement<'t> {
    fn all(&self) -> &'t [Token] {
        &self.file.tokens[self.tokens.clone()]
    }

    fn indent(&self) -> Option<&'t str> {
        let first = self
            .all()
            .first()
            .filter(|it| it.starts_line && !is_one_of(&it.text, CONTINUATIONS))?;
        let indent = &self.file.text
            [self.file.line_starts[self.file.line_of(first) - 1]..first.at.start as usize];
        // A body in a lambda or after a label begins within the statement.
        let is_nested = self.file.tokens[self.tokens.start..self.call]
            .iter()
            .any(|it| it.is("{") || it.is(":") || it.is(";"));
        (indent.trim().is_empty() && !is_nested).then_some(indent)
    }

    pub fn gap_before(&self) -> Option<Gap<'t>> {
        Some(Gap { before_line: self.file.line_of(self.all().first()?), indent: self.indent()? })
    }

    pub fn gap_after(&self) -> Option<Gap<'t>> {
        let (first, last) = (self.all().first()?, self.all().last()?);
        let ends_line = self.file.tokens.get(self.tokens.end).is_none_or(|next| next.starts_line);
        let is_plain = !is_one_of(&first.text, CONTROLS) && (self.file.is_python || last.is(";"));
        (ends_line && is_plain)
            .then_some(Gap { before_line: self.file.line_of(last) + 1, indent: self.indent()? })
    }

    /// The called function's name, and the tokens after it.
    fn callee(&self) -> Option<(String, &'t [Token])> {
        let rest = &self.file.tokens[self.call..self.tokens.end];
        let (name, rest) = rest.split_at(rest.iter().position(|it| !it.is_word() && !it.is("."))?);
        Some((self.file.written(name)?, rest))
    }

    /// The stream that the call queues on.
    pub fn stream(&self) -> Option<String> {
        let (name, rest) = self.callee()?;
        let inside = match &*rest.first()?.text {
            "<<<" => &rest[1..rest.iter().position(|it| it.is(">>"))?],
            _ => rest.get(1..closing(rest, 0)?)?,
        };
        let mut depth = 0;
        let arguments = inside.split(|it| {
            depth +=
                i32::from(is_one_of(&it.text, "( [ {")) - i32::from(is_one_of(&it.text, ") ] }"));
            depth == 0 && it.is(",")
        });
        let arguments: Vec<_> = arguments.collect();
        let signature = match name.split_once('.') {
            Some((_, path)) => pyacl_function(&format!("acl.{path}")).map(|it| it.signature()),
            None => Callee::named(&name).and_then(Callee::signature),
        };
        // pyACL leaves out outputs and lengths, so the stream is counted from the end.
        let from_end = match signature {
            Some(it) => it.parameters.len() - it.stream()?,
            None => rest[0].is("<<<").then_some(1).filter(|_| arguments.len() > 2)?,
        };
        let argument = arguments.get(arguments.len().checked_sub(from_end)?)?;
        let has_effect = argument.iter().any(|it| is_one_of(&it.text, "++ -- = += next pop"));
        self.file.written(argument).filter(|_| !has_effect)
    }

    /// What the call says in place of `acl`.
    pub fn module(&self) -> Option<String> {
        let (name, _) = self.callee()?;
        let (module, path) = name.split_once('.')?;
        pyacl_function(&format!("acl.{path}")).map(|_| module.to_owned())
    }

    /// The macro that checks the call's status, if the statement is no more than that.
    pub fn checking_macro(&self) -> Option<&'t str> {
        let [name, open, ..] = self.all() else { return None };
        let after = self.callee()?.1;
        let is_alone = closing(after, 0).is_some_and(|close| after.len() == close + 3);
        (self.call == self.tokens.start + 2 && open.is("(") && name.is_word() && is_alone)
            .then_some(&name.text)
    }
}
