//! What both front ends need of tree-sitter.

use std::ops::ControlFlow;

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use crate::syntax::{DEEPEST_SYNTAX, Expression, Form};
use crate::texts::{Position, Rewritten};

/// The parser reports progress every so many operations. Clean code needs far fewer reports than
/// it has bytes, while recovering from noise can take minutes.
const BYTES_PER_REPORT: usize = 4;
const SPARE_REPORTS: usize = 2000;

/// `None` if the text is so unlike the language that parsing was given up.
pub fn parse(language: &Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let mut reports = text.len() / BYTES_PER_REPORT + SPARE_REPORTS;
    let mut progress = |_: &ParseState| {
        reports = reports.saturating_sub(1);
        if reports == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut read, None, Some(options))
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

pub fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// The named children, with comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// The named children that are code.
pub fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    let is_code = |child: &Node<'_>| !matches!(child.kind(), "comment" | "line_continuation");
    children(node).into_iter().filter(is_code).collect()
}

pub fn part<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

/// Turns one file's parse tree into our syntax, to a bounded depth.
pub trait Lower<'a>: Sized {
    fn source(&self) -> &'a Rewritten;

    fn depth(&mut self) -> &mut usize;

    /// Callers use [`expression`](Self::expression), which bounds the depth.
    fn lower_expression(&mut self, node: Node<'_>) -> Expression;

    fn text(&self, node: Node<'_>) -> &'a str {
        self.source().text.get(node.byte_range()).unwrap_or_default()
    }

    fn at(&self, node: Node<'_>) -> Position {
        self.source().position(node.byte_range())
    }

    /// Runs `lower` one level deeper. Returns `None` if that would be too deep.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        *self.depth() += 1;
        let lowered = (*self.depth() < DEEPEST_SYNTAX).then(|| lower(self));
        *self.depth() -= 1;
        lowered
    }

    fn expression(&mut self, node: Node<'_>) -> Expression {
        let too_deep = Expression::new(self.at(node), Form::Unknown(Vec::new()));
        self.nested(|this| this.lower_expression(node)).unwrap_or(too_deep)
    }

    /// The expression in the field `name`, or an unknown one if the field is missing.
    fn expression_in(&mut self, node: Node<'_>, name: &str) -> Expression {
        match field(node, name) {
            Some(inner) => self.expression(inner),
            None => Expression::new(self.at(node), Form::Unknown(Vec::new())),
        }
    }

    fn operand(&mut self, node: Node<'_>, name: &str) -> Box<Expression> {
        Box::new(self.expression_in(node, name))
    }
}
