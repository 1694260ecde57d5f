//! What both front ends need of tree-sitter.

use std::ops::ControlFlow;

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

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
