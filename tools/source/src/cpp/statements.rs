//! Statements.

use tree_sitter::Node;

use super::declarations::Lowering;
use super::repairs::ELIDED;
use crate::branches::{branch, infer_else_branches};
use crate::parse::{Lower, field, parts};
use crate::prelude::*;
use crate::syntax::{ForEach, Handler, Loop, Switch, Try};

impl Lowering<'_> {
    pub fn block(&mut self, node: Node<'_>) -> Vec<Statement> {
        let mut block = Vec::new();
        if matches!(node.kind(), "compound_statement" | "else_clause") {
            parts(node).into_iter().for_each(|inner| self.statement(inner, &mut block));
        } else {
            self.statement(node, &mut block);
        }
        infer_else_branches(block)
    }

    fn block_in(&mut self, node: Node<'_>, name: &str) -> Vec<Statement> {
        field(node, name).map(|inner| self.block(inner)).unwrap_or_default()
    }

    pub fn statement(&mut self, node: Node<'_>, out: &mut Vec<Statement>) {
        self.nested(|this| this.lower_statement(node, out));
    }

    fn lower_statement(&mut self, node: Node<'_>, out: &mut Vec<Statement>) {
        let label = field(node, "label").map_or("", |label| self.text(label));
        let mut value = || node.named_child(0).map(|value| self.expression(value));
        match node.kind() {
            "return_statement" => out.push(Statement::Return(value())),
            "throw_statement" => out.push(Statement::Throw(value())),
            "call_expression" if self.text(node).starts_with(ELIDED) => out.push(Statement::Elided),
            // In text that did not parse, only these are surely code.
            "call_expression" | "assignment_expression" => {
                out.push(Statement::Evaluate(self.expression(node)));
            }
            "expression_statement" => {
                for inner in parts(node) {
                    match inner.kind() {
                        "call_expression" | "ERROR" => self.statement(inner, out),
                        "identifier" => {}
                        _ => out.push(Statement::Evaluate(self.expression(inner))),
                    }
                }
            }
            "break_statement" => out.push(Statement::Break),
            "continue_statement" => out.push(Statement::Continue),
            "goto_statement" => out.push(Statement::Goto(label.into())),
            "labeled_statement" => {
                out.push(Statement::Label(label.into()));
                parts(node).into_iter().for_each(|inner| self.statement(inner, out));
            }
            "compound_statement" => out.push(Statement::Block(self.block(node))),
            "declaration" => self.declaration(node, out),
            "function_definition" => match field(node, "declarator") {
                Some(declarator) => self.function(node, declarator),
                None => out.push(Statement::Block(self.block_in(node, "body"))),
            },
            "class_specifier" | "struct_specifier" | "enum_specifier" => self.type_definition(node),
            "type_definition" | "alias_declaration" => self.alias(node),
            "namespace_definition" => self.namespace(node, out),
            "if_statement" | "while_statement" | "do_statement" | "for_statement"
            | "for_range_loop" | "switch_statement" => {
                // What its head declares ends with it.
                let mut scope = Vec::new();
                let statement = self.control(node, &mut scope);
                if scope.is_empty() {
                    out.push(statement);
                } else {
                    scope.push(statement);
                    out.push(Statement::Block(scope));
                }
            }
            "try_statement" => {
                let catches = parts(node).into_iter().filter(|it| it.kind() == "catch_clause");
                let handler = |it| Handler { catches: Vec::new(), body: self.block_in(it, "body") };
                let handlers = catches.map(handler).collect();
                let body = self.block_in(node, "body");
                out.push(Statement::Try(Box::new(Try { body, handlers, ..Try::default() })));
            }
            "translation_unit"
            | "declaration_list"
            | "linkage_specification"
            | "template_declaration"
            | "attributed_statement"
            | "init_statement"
            | "friend_declaration"
            | "case_statement"
            | "ERROR" => {
                parts(node).into_iter().for_each(|inner| self.statement(inner, out));
            }
            _ => {}
        }
        if self.mentions.len() == 1 || node.kind().ends_with("_specifier") {
            self.take_hoisted(out);
        }
    }

    fn control(&mut self, node: Node<'_>, scope: &mut Vec<Statement>) -> Statement {
        let at = node.child(0).map_or(self.at(node), |keyword| self.at(keyword));
        match field(node, "initializer") {
            Some(start) if matches!(start.kind(), "declaration" | "init_statement") => {
                self.statement(start, scope);
            }
            Some(start) => scope.push(Statement::Evaluate(self.expression(start))),
            None => {}
        }
        let condition = match field(node, "condition") {
            Some(condition) => self.condition(condition, scope),
            None => Expression::new(at, Form::Bool(true)),
        };
        match node.kind() {
            "if_statement" => {
                let then = self.block_in(node, "consequence");
                branch(condition, then, self.block_in(node, "alternative"))
            }
            "switch_statement" => self.switch(node, condition),
            "for_range_loop" => self.range_loop(node),
            kind => Statement::Loop(Box::new(Loop {
                at,
                condition,
                tests_first: kind != "do_statement",
                step: field(node, "update").map(|step| self.expression(step)),
                body: self.block_in(node, "body"),
                afterwards: Vec::new(),
            })),
        }
    }

    fn condition(&mut self, node: Node<'_>, scope: &mut Vec<Statement>) -> Expression {
        if node.kind() != "condition_clause" {
            return self.expression(node);
        }
        if let Some(start) = field(node, "initializer") {
            self.statement(start, scope);
        }
        let Some(declaration) = field(node, "value").filter(|it| it.kind() == "declaration") else {
            return self.expression_in(node, "value");
        };
        self.declaration(declaration, scope);
        // It is assigned in the condition, so that a loop does so on every round.
        let Some(Statement::Declare(variable)) = scope.last_mut() else {
            return self.unknown(node);
        };
        let name = Expression::new(variable.at, Form::Name(variable.name.clone()));
        match std::mem::replace(&mut variable.initial, Initial::Nothing) {
            Initial::Value(value) => {
                Expression::new(name.at, Form::Assign(Box::new(name), None, Box::new(value)))
            }
            _ => name,
        }
    }

    fn range_loop(&mut self, node: Node<'_>) -> Statement {
        let declared = self.declared(node, field(node, "declarator"));
        let target = match declared.name {
            Some(names) if names.kind() == "structured_binding_declarator" => {
                Pattern::Unpacked(self.names(names))
            }
            name => Pattern::Declared(name.map_or("", |it| self.text(it)).into(), declared.kind),
        };
        let (items, body) = (self.expression_in(node, "right"), self.block_in(node, "body"));
        Statement::ForEach(Box::new(ForEach { target, items, body, afterwards: Vec::new() }))
    }

    fn switch(&mut self, node: Node<'_>, value: Expression) -> Statement {
        let mut switch = Switch { value, cases: Vec::new(), body: Vec::new() };
        for case in field(node, "body").map(parts).unwrap_or_default() {
            if case.kind() != "case_statement" {
                self.statement(case, &mut switch.body);
                continue;
            }
            let value = field(case, "value");
            switch.cases.push((value.map(|value| self.expression(value)), switch.body.len()));
            for inner in parts(case).into_iter().filter(|inner| Some(*inner) != value) {
                self.statement(inner, &mut switch.body);
            }
        }
        Statement::Switch(Box::new(switch))
    }
}
