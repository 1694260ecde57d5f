//! Expressions.

use tree_sitter::Node;

use super::declarations::Lowering;
use super::repairs::{ELLIPSIS, LAUNCH, UNKNOWN};
use crate::parse::{Lower, field, parts};
use crate::prelude::*;
use crate::syntax::{Argument, Call, Captures, Mentions, integer};

/// The index in `[index] = value`.
fn index_of(item: Node<'_>) -> Option<Node<'_>> {
    field(item, "designator").filter(|it| it.kind() == "subscript_designator")?.named_child(0)
}

impl Lowering<'_> {
    /// A suffix decides the width in which the arithmetic around the literal is done.
    fn typed_literal(&mut self, node: Node<'_>) -> Expression {
        let (literal, text) = (self.expression(node), self.text(node));
        let name = match () {
            () if text.contains(['l', 'L', 'z', 'Z']) => "int64_t",
            () if text.ends_with(['u', 'U'])
                && integer(text).is_some_and(|it| u32::try_from(it).is_ok()) =>
            {
                "uint32_t"
            }
            () => return literal,
        };
        let kind = Type { name: name.into(), ..Type::default() };
        Expression::new(literal.at, Form::Cast(kind.into(), literal.into()))
    }

    /// Keeps the calls inside something that we do not follow.
    pub fn unknown(&mut self, node: Node<'_>) -> Expression {
        let inner = parts(node).into_iter().filter(|inner| inner.named_child_count() > 0);
        let inner = inner.map(|inner| self.expression(inner)).collect();
        Expression::new(self.at(node), Form::Unknown(inner))
    }

    pub fn expression_of_kind(&mut self, node: Node<'_>) -> Expression {
        let (at, text) = (self.at(node), self.text(node));
        let sign = field(node, "operator").map_or("", |sign| self.text(sign));
        let form = match node.kind() {
            "number_literal" if let Some(value) = integer(text) => Form::Int(value),
            "char_literal" if let [_, byte, _] = text.as_bytes() => Form::Int((*byte).into()),
            "true" | "false" => Form::Bool(node.kind() == "true"),
            "null" => Form::Null,
            "string_literal" | "concatenated_string" => {
                Form::Text(text.split('"').skip(1).step_by(2).collect::<String>().into())
            }
            "identifier" | "type_identifier" if text == ELLIPSIS => Form::Ellipsis,
            "identifier"
            | "type_identifier"
            | "this"
            | "qualified_identifier"
            | "template_function"
            | "template_type"
            | "primitive_type"
                if text != UNKNOWN =>
            {
                let (scope, last) = self.split_name(node);
                let name = self.plain_name(last);
                self.mention(&name);
                match scope {
                    Some(scope) => Form::Scoped(scope, name),
                    None => Form::Name(name),
                }
            }
            "parenthesized_expression" | "extension_expression"
                if let [inner] = parts(node)[..] =>
            {
                return self.expression(inner);
            }
            "compound_statement" => {
                let mut block = self.block(node);
                // As a statement, a lone name would be left out.
                let last = parts(node).pop().filter(|it| it.kind() == "expression_statement");
                let name =
                    last.and_then(|it| it.named_child(0)).filter(|it| it.kind() == "identifier");
                block.extend(name.map(|it| Statement::Evaluate(self.expression(it))));
                Form::Block(block)
            }
            "comma_expression" => {
                let both = ["left", "right"].map(|side| self.expression_in(node, side));
                Form::Block(both.map(Statement::Evaluate).into())
            }
            "binary_expression" => {
                let [left, right] = ["left", "right"].map(|side| match field(node, side) {
                    Some(it)
                        if it.kind() == "number_literal"
                            && matches!(sign, "+" | "-" | "*" | "<<") =>
                    {
                        self.typed_literal(it)
                    }
                    _ => self.expression_in(node, side),
                });
                return Expression::binary(at, sign, left, right);
            }
            "unary_expression" => {
                return Expression::unary(at, sign, self.expression_in(node, "argument"));
            }
            "update_expression" => {
                let target = self.operand(node, "argument");
                let by = if sign == "++" { 1 } else { -1 };
                if text.starts_with(sign) {
                    let by = Box::new(Expression::new(at, Form::Int(by)));
                    Form::Assign(target, Some(Operator::Add), by)
                } else {
                    Form::PostStep(target, by)
                }
            }
            "assignment_expression" => {
                let name = field(node, "left").map_or("", |left| self.text(left));
                let value = self.expression_in(node, "right").kept_in(&name.replace(' ', ""));
                let operator = sign.strip_suffix('=').filter(|sign| !sign.is_empty());
                let operator = operator.map(Operator::spelled);
                Form::Assign(self.operand(node, "left"), operator, Box::new(value))
            }
            "conditional_expression" => {
                let [condition, then, otherwise] =
                    ["condition", "consequence", "alternative"].map(|it| self.operand(node, it));
                Form::Choice(condition, then, otherwise)
            }
            "pointer_expression" if sign == "&" => Form::AddressOf(self.operand(node, "argument")),
            "pointer_expression" => Form::Dereference(self.operand(node, "argument")),
            "field_expression" if let Some(member) = field(node, "field") => {
                let mut object = self.operand(node, "argument");
                if sign == "->" {
                    object = Box::new(Expression::new(object.at, Form::Dereference(object)));
                }
                let name = self.plain_name(self.split_name(member).1);
                self.mention(&name);
                let at = if &*name == LAUNCH { object.at } else { self.at(member) };
                if let (LAUNCH, Some(mentions)) = (&*name, self.mentions.last_mut()) {
                    (mentions.has_vendor_call, self.program.has_vendor_call) = (true, true);
                    self.program.sites.push((at, name.clone()));
                }
                return Expression::new(at, Form::Member(object, name));
            }
            "subscript_expression"
                if let Some(index) = field(node, "indices").and_then(|it| it.named_child(0)) =>
            {
                Form::Index(self.operand(node, "argument"), Box::new(self.expression(index)))
            }
            "call_expression" => return self.call(node),
            "cast_expression" if let Some(kind) = field(node, "type") => {
                Form::Cast(Box::new(self.described_type(kind)), self.operand(node, "value"))
            }
            "sizeof_expression" => match field(node, "type") {
                Some(kind) => Form::SizeOfType(Box::new(self.described_type(kind))),
                None => Form::SizeOf(self.operand(node, "value")),
            },
            "initializer_list" if parts(node).into_iter().any(|it| index_of(it).is_some()) => {
                let item = |it| match index_of(it) {
                    Some(index) => (Some(self.expression(index)), self.expression_in(it, "value")),
                    None => (None, self.expression(it)),
                };
                Form::Designated(parts(node).into_iter().map(item).collect())
            }
            "initializer_list" => Form::List(self.arguments(node)),
            "compound_literal_expression" if let Some(kind) = field(node, "type") => {
                let is_named = kind.kind() != "type_descriptor";
                let kind = if is_named { self.named_type(kind) } else { self.described_type(kind) };
                Form::Cast(Box::new(kind), self.operand(node, "value"))
            }
            "new_expression" if let Some(kind) = field(node, "type") => {
                let mut kind = self.named_type(kind);
                if let Some(array) = field(node, "declarator") {
                    kind.lengths.insert(0, Some(self.expression_in(array, "length")));
                }
                let arguments = field(node, "arguments").map(|list| self.arguments(list));
                Form::New(Box::new(kind), arguments.unwrap_or_default())
            }
            "delete_expression" if let Some(pointer) = node.named_child(0) => {
                Form::Delete(Box::new(self.expression(pointer)))
            }
            "lambda_expression" => Form::Function(Box::new(self.lambda(node))),
            _ => return self.unknown(node),
        };
        Expression::new(at, form)
    }

    fn call(&mut self, node: Node<'_>) -> Expression {
        let Some(function) = field(node, "function") else { return self.unknown(node) };
        let callee = self.expression(function);
        let mut arguments =
            field(node, "arguments").map(|it| self.arguments(it)).unwrap_or_default();
        let is_name = matches!(callee.form, Form::Name(_) | Form::Scoped(..));
        let mut as_type = is_name.then(|| self.named_type(function));
        if let Some(Type { name, arguments: types, .. }) = &mut as_type {
            self.mention_function(name, self.split_name(function).1);
            self.program.note_call(name, callee.at);
            if matches!(&**name, "static_cast" | "reinterpret_cast" | "const_cast" | "dynamic_cast")
                && let (Some(kind), Some(operand)) = (types.pop(), arguments.pop())
            {
                return Expression::new(callee.at, Form::Cast(kind.into(), operand.value.into()));
            }
        }
        let call = Call { callee, as_type, arguments, receiver: None, vendor_path: None };
        Expression::new(call.callee.at, Form::Call(Box::new(call)))
    }

    /// The arguments of a call, or the items between braces.
    pub fn arguments(&mut self, list: Node<'_>) -> Vec<Argument> {
        let argument = |node: Node<'_>| match node.kind() {
            "initializer_pair" => {
                let designator = field(node, "designator").map_or("", |it| self.text(it));
                let name = Some(designator.trim_start_matches(['.', ' ']).into());
                Argument { name, value: self.expression_in(node, "value"), is_spread: false }
            }
            "parameter_pack_expansion" => {
                Argument { name: None, value: self.expression_in(node, "pattern"), is_spread: true }
            }
            // What the parser skipped may hide any number of arguments.
            "ERROR" => Expression::new(self.at(node), Form::Ellipsis).into(),
            _ => self.expression(node).into(),
        };
        parts(list).into_iter().map(argument).collect()
    }

    fn lambda(&mut self, node: Node<'_>) -> Function {
        let mut captures = Captures::default();
        for capture in field(node, "captures").map(parts).unwrap_or_default() {
            let is_shared = capture.prev_sibling().is_some_and(|before| before.kind() == "&");
            let name: Name = self.text(field(capture, "left").unwrap_or(capture)).into();
            captures.has_this |= matches!(capture.kind(), "lambda_default_capture" | "this");
            match capture.kind() {
                "lambda_default_capture" => captures.copies_by_default = &*name == "=",
                "identifier" if is_shared => captures.shared.push(name),
                "identifier" => captures.copied.push((name, self.expression(capture))),
                "lambda_capture_initializer" => {
                    captures.copied.push((name, self.expression_in(capture, "right")));
                }
                _ => {}
            }
        }
        self.mentions.push(Mentions::default());
        let list = field(node, "declarator").and_then(|it| field(it, "parameters"));
        let parameters = list.map(|list| self.parameters(list)).unwrap_or_default();
        let body = field(node, "body").map(|body| self.block(body));
        let mentions = self.mentions.pop().unwrap_or_default();
        if let Some(outer) = self.mentions.last_mut() {
            outer.absorb(&mentions);
        }
        let (name, at) = ("lambda".into(), self.at(node));
        Function { name, at, parameters, body, captures, mentions, ..Function::default() }
    }
}
