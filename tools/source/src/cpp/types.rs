//! Types and declarators.

use tree_sitter::Node;

use super::declarations::Lowering;
use crate::parse::{Lower, field, part, parts};
use crate::syntax::{Argument, Expression, Form, Name, Reference, Type};

/// What a declarator adds to the type before it.
pub struct Declared<'t> {
    pub kind: Type,
    /// The node of its name, which may be qualified.
    pub name: Option<Node<'t>>,
    /// The parameters of a function, but not those of a pointer to one.
    pub parameters: Option<Node<'t>>,
    pub value: Option<Node<'t>>,
}

impl Lowering<'_> {
    /// The innermost scope of a name, and its last part.
    pub fn split_name<'t>(&self, mut node: Node<'t>) -> (Option<Name>, Node<'t>) {
        let (mut scope, mut is_std) = (None, false);
        while node.kind() == "qualified_identifier"
            && let Some(name) = field(node, "name")
        {
            scope = field(node, "scope").map(|scope| self.plain_name(scope)).or(scope);
            is_std |= scope.as_deref() == Some("std");
            node = name;
        }
        (if is_std { Some("std".into()) } else { scope }, node)
    }

    /// A name without its template arguments or blanks.
    pub fn plain_name(&self, node: Node<'_>) -> Name {
        let node = if node.kind() == "dependent_name" { node.named_child(0) } else { Some(node) };
        let name = node.map(|node| field(node, "name").unwrap_or(node));
        name.map_or("", |name| self.text(name)).replace([' ', '\n'], "").into()
    }

    pub fn named_type(&mut self, node: Node<'_>) -> Type {
        let (scope, last) = self.split_name(node);
        let is_std = scope.as_deref() == Some("std");
        let name = match last.kind() {
            "sized_type_specifier" => sized(self.text(last)).into(),
            "enum_specifier" => "int".into(),
            "class_specifier" | "struct_specifier" | "union_specifier" => self.class_name(last),
            _ => self.plain_name(last),
        };
        self.mention(&name);
        let arguments = field(last, "arguments").map(parts).unwrap_or_default();
        if let ("array", &[element, length]) = (&*name, &arguments[..]) {
            let mut array = self.described_type(element);
            let length = match field(length, "type") {
                Some(name) if length.kind() == "type_descriptor" => self.expression(name),
                _ => self.expression(length),
            };
            array.lengths.insert(0, Some(length));
            return Type { is_std_array: true, ..array };
        }
        let arguments = arguments.into_iter().map(|it| self.described_type(it)).collect();
        Type { name, is_std, arguments, ..Type::default() }
    }

    /// A type without a variable, as in a cast.
    pub fn described_type(&mut self, node: Node<'_>) -> Type {
        self.nested(|this| this.declared(node, field(node, "declarator")).kind).unwrap_or_default()
    }

    /// `holder` is the declaration that `declarator` belongs to.
    pub fn declared<'t>(&mut self, holder: Node<'t>, declarator: Option<Node<'t>>) -> Declared<'t> {
        let mut kind = field(holder, "type").map(|it| self.named_type(it)).unwrap_or_default();
        kind.is_const = self.has_word(holder, "const") || self.has_word(holder, "constexpr");
        let mut declared = Declared { kind, name: None, parameters: None, value: None };
        let mut next = declarator;
        while let Some(node) = next {
            let kind = &mut declared.kind;
            next = field(node, "declarator");
            match node.kind().trim_start_matches("abstract_") {
                "init_declarator" => declared.value = field(node, "value"),
                "pointer_declarator" | "pointer_type_declarator" => {
                    kind.pointers = kind.pointers.saturating_add(1);
                    // What came before describes what it points to.
                    declared.parameters = None;
                    kind.lengths.clear();
                }
                "reference_declarator" => {
                    let is_rvalue = part(node, "&&").is_some();
                    kind.reference =
                        Some(if is_rvalue { Reference::Rvalue } else { Reference::Lvalue });
                    next = node.named_child(0);
                }
                "array_declarator" => {
                    let length = field(node, "size").map(|size| self.expression(size));
                    kind.lengths.insert(0, length);
                }
                "function_declarator" => declared.parameters = field(node, "parameters"),
                "parenthesized_declarator" | "attributed_declarator" => next = node.named_child(0),
                _ => (declared.name, next) = (Some(node), None),
            }
        }
        declared
    }

    /// Whether the declaration has this qualifier or storage class.
    pub fn has_word(&self, holder: Node<'_>, word: &str) -> bool {
        let is_word = |node: &Node<'_>| {
            matches!(node.kind(), "type_qualifier" | "storage_class_specifier")
                && self.text(*node) == word
        };
        const MOST_SPECIFIERS: usize = 8;
        holder.named_children(&mut holder.walk()).take(MOST_SPECIFIERS).any(|node| is_word(&node))
    }

    /// In `Guard guard(a, b[i])` the grammar takes the arguments for parameters.
    pub fn misread_argument(&mut self, parameter: Node<'_>) -> Option<Expression> {
        let name = field(parameter, "type")?;
        let is_name = matches!(name.kind(), "type_identifier" | "qualified_identifier");
        if parameter.kind() != "parameter_declaration" || !is_name || parameter.child_count() > 2 {
            return None;
        }
        let first = self.expression(name);
        self.mention_function(self.text(name), name);
        self.misread_suffix(first, field(parameter, "declarator"))
    }

    fn misread_suffix(&mut self, first: Expression, rest: Option<Node<'_>>) -> Option<Expression> {
        let Some(rest) = rest else { return Some(first) };
        let at = first.at;
        let inner = |this: &mut Self, first| {
            this.nested(|this| this.misread_suffix(first, field(rest, "declarator")))?
        };
        match rest.kind() {
            "abstract_array_declarator" => {
                let index = Box::new(self.expression(field(rest, "size")?));
                Some(Expression::new(at, Form::Index(Box::new(inner(self, first)?), index)))
            }
            "abstract_function_declarator" => {
                let arguments = self.misread_arguments(field(rest, "parameters")?)?;
                Some(Expression::call(inner(self, first)?, arguments))
            }
            "parenthesized_declarator" => {
                Some(Expression::call(first, vec![self.expression(rest.named_child(0)?).into()]))
            }
            "pointer_declarator" if self.is_in_function() => {
                let factor = self.expression(field(rest, "declarator")?);
                Some(Expression::binary(at, "*", first, factor))
            }
            _ => None,
        }
    }

    pub fn misread_arguments(&mut self, list: Node<'_>) -> Option<Vec<Argument>> {
        let arguments = parts(list).into_iter();
        self.nested(|this| arguments.map(|it| this.misread_argument(it).map(Into::into)).collect())?
    }
}

/// The fixed-width name of `unsigned long` and its like.
fn sized(words: &str) -> &'static str {
    let names = match words {
        _ if words.contains("double") => ["long double"; 2],
        _ if words.contains("char") => ["int8_t", "uint8_t"],
        _ if words.contains("short") => ["int16_t", "uint16_t"],
        _ if words.contains("long") => ["int64_t", "uint64_t"],
        _ => ["int32_t", "uint32_t"],
    };
    names[usize::from(words.contains("unsigned"))]
}
