//! The names that a file gives to pyACL and its parts, wherever it assigns them.

use std::collections::HashMap;

use tree_sitter::Node;

use crate::library::pyacl_function;
use crate::parse::{field, fields};

/// From a name or an attribute as it is written, to a dotted path that begins with `acl`.
pub struct Aliases<'a>(HashMap<&'a str, String>);

impl<'a> Aliases<'a> {
    pub fn of(root: Node<'_>, text: &'a str) -> Self {
        let mut aliases = Self(HashMap::from([("acl", "acl".to_owned())]));
        let pairs = if text.contains("acl") { bindings(root, text) } else { Vec::new() };
        // A function may use an alias that a later line makes.
        for (name, value) in pairs.iter().chain(&pairs) {
            if let Some(path) = aliases.resolve(value) {
                aliases.0.entry(name).or_insert(path);
            }
        }
        aliases
    }

    fn resolve(&self, written: &str) -> Option<String> {
        const LONGEST_PATH: usize = 128;
        let is_path = written.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
        if written.len() > LONGEST_PATH || !is_path {
            return None;
        }
        let ends = [written.len()].into_iter().chain(written.rmatch_indices('.').map(|(at, _)| at));
        ends.into_iter()
            .find_map(|end| Some(format!("{}{}", self.0.get(&written[..end])?, &written[end..])))
    }

    /// The pyACL function that a call of this text means, if it is one.
    pub fn function(&self, written: &str) -> Option<String> {
        // Another file may have stored the module, as in `backend.acl.rt.free`.
        let stored = || {
            written
                .find(".acl.")
                .map(|at| written[at + 1..].to_owned())
                .filter(|it| pyacl_function(it).is_some())
        };
        self.resolve(written).or_else(stored)
    }
}

/// Each name that is imported or assigned, with the text of what it gets.
fn bindings<'a>(root: Node<'_>, text: &'a str) -> Vec<(&'a str, String)> {
    let text_of = |node: Node<'_>| text.get(node.byte_range()).unwrap_or_default();
    let (mut pairs, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        match (node.kind(), field(node, "left"), field(node, "right")) {
            ("assignment", Some(left), Some(right)) => {
                let value = text_of(right);
                let is_import = value.contains("import")
                    && (value.ends_with("(\"acl\")") || value.ends_with("('acl')"));
                if is_import || matches!(right.kind(), "identifier" | "attribute") {
                    pairs.push((text_of(left), if is_import { "acl" } else { value }.to_owned()));
                }
            }
            ("import_statement" | "import_from_statement", ..) => {
                let from = field(node, "module_name")
                    .map_or(String::new(), |it| format!("{}.", text_of(it)));
                for item in fields(node, "name") {
                    let name = text_of(field(item, "name").unwrap_or(item));
                    pairs.push((
                        field(item, "alias").map_or(name, text_of),
                        format!("{from}{name}"),
                    ));
                }
            }
            ("call", ..) => {}
            _ => pending.extend(node.named_children(&mut node.walk())),
        }
    }
    pairs.reverse();
    pairs
}
