//! Functions, classes, enumerations and variables.

use std::collections::HashSet;

use aclguard_checker::vendor::{Callee, is_vendor_name};
use aclguard_hal::table::TYPES;
use tree_sitter::Node;

use super::repairs::{ELIDED, ELLIPSIS};
use super::types::Declared;
use crate::parse::{Lower, field, fields, parse, part, parts};
use crate::prelude::*;
use crate::program::Unit;
use crate::syntax::{Mentions, Variadic};
use crate::texts::Rewritten;

/// Turns one file's tree into ours.
pub struct Lowering<'a> {
    pub program: &'a mut Program,
    source: &'a Rewritten,
    /// What the file's top level mentions, and then what each open function does.
    pub mentions: Vec<Mentions>,
    /// The enclosing class or namespace.
    owner: Option<Name>,
    /// Enumerators and static members, which count as globals.
    hoisted: Vec<Statement>,
    /// Where the vendor's functions are named in what was understood.
    pub understood: HashSet<usize>,
    depth: usize,
}

/// Adds a file to the program, unless parsing fails.
pub fn read(program: &mut Program, file: FileId, source: &Rewritten) -> bool {
    let Some(tree) = parse(&tree_sitter_cpp::LANGUAGE.into(), &source.text) else { return false };
    let (owner, hoisted, understood, depth) = Default::default();
    let mentions = vec![Mentions::default()];
    let mut lowering = Lowering { program, source, mentions, owner, hoisted, understood, depth };
    let mut statements = Vec::new();
    lowering.statement(tree.root_node(), &mut statements);
    lowering.note_unparsed();
    let mentions = lowering.mentions.pop().unwrap_or_default();
    let is_code = |it: &Statement| !matches!(it, Statement::Declare(_) | Statement::Elided);
    let is_snippet = mentions.has_vendor_call || statements.iter().any(is_code);
    program.units.push(Unit { file, statements, is_snippet, definitions: Vec::new() });
    true
}

impl<'a> Lower<'a> for Lowering<'a> {
    fn source(&self) -> &'a Rewritten {
        self.source
    }

    fn depth(&mut self) -> &mut usize {
        &mut self.depth
    }

    fn lower_expression(&mut self, node: Node<'_>) -> Expression {
        self.expression_of_kind(node)
    }
}

impl Lowering<'_> {
    pub fn is_in_function(&self) -> bool {
        self.mentions.len() > 1
    }

    pub fn mention(&mut self, name: &Name) {
        if let Some(mentions) = self.mentions.last_mut() {
            mentions.names.insert(name.clone());
        }
    }

    pub fn mention_function(&mut self, name: &str, node: Node<'_>) {
        if let (true, Some(mentions)) = (is_vendor_name(name), self.mentions.last_mut()) {
            self.understood.insert(node.start_byte());
            (mentions.has_vendor_call, self.program.has_vendor_call) = (true, true);
            self.program.has_init |= name == "aclInit";
        }
    }

    /// The parser puts a blank after each token, so a call is a name and then ` (`.
    fn note_unparsed(&mut self) {
        let text = &self.source.text;
        for (start, _) in text.match_indices("acl") {
            let name = text[start..].split([' ', '\n']).next().unwrap_or_default();
            if text[..start].ends_with([' ', '\n'])
                && text[start + name.len()..].starts_with(" (")
                && Callee::named(name).is_some()
                && TYPES.iter().all(|(kind, _)| *kind != name)
                && !self.understood.contains(&start)
            {
                self.program.unparsed.push(self.source.position(start..start + name.len()));
            }
        }
    }

    pub fn take_hoisted(&mut self, out: &mut Vec<Statement>) {
        out.append(&mut self.hoisted);
    }

    pub fn namespace(&mut self, node: Node<'_>, out: &mut Vec<Statement>) {
        let path = field(node, "name").map_or("", |name| self.text(name));
        let names: Vec<Name> = path.split("::").map(|name| name.trim().into()).collect();
        self.program.namespaces.extend(names.iter().cloned());
        let inner = names.last().filter(|name| !name.is_empty()).or(self.owner.as_ref()).cloned();
        let outer = std::mem::replace(&mut self.owner, inner);
        if let Some(body) = field(node, "body") {
            self.statement(body, out);
        }
        self.owner = outer;
    }

    pub fn class_name(&self, node: Node<'_>) -> Name {
        match field(node, "name") {
            Some(name) => self.plain_name(self.split_name(name).1),
            None => format!("unnamed {}:{}", self.at(node).file, node.start_byte()).into(),
        }
    }

    /// Notes the class or enumeration that `node` defines, if it does.
    pub fn type_definition(&mut self, node: Node<'_>) {
        match (node.kind(), field(node, "body")) {
            ("enum_specifier", Some(body)) => {
                self.program.enumerations.push(self.class_name(node));
                self.enumeration(body);
            }
            ("class_specifier" | "struct_specifier", Some(body)) => self.class(node, body),
            _ => {}
        }
    }

    fn enumeration(&mut self, body: Node<'_>) {
        // Each counts from the last with a value, so that none needs all before it.
        let (mut base, mut distance) = (None::<Name>, -1);
        for enumerator in parts(body) {
            let Some(name) = field(enumerator, "name") else { continue };
            let (name, at): (Name, _) = (self.text(name).into(), self.at(name));
            let made = |form| Expression::new(at, form);
            distance += 1;
            let value = match (field(enumerator, "value"), base.clone()) {
                (Some(value), _) => {
                    (base, distance) = (Some(name.clone()), 0);
                    self.expression(value)
                }
                (None, None) => made(Form::Int(distance)),
                (None, Some(base)) => {
                    Expression::binary(at, "+", made(Form::Name(base)), made(Form::Int(distance)))
                }
            };
            let kind = Type { is_const: true, ..Type::default() };
            let variable =
                Variable { name, at, kind, initial: Initial::Value(value), is_static: false };
            self.hoisted.push(Statement::Declare(Box::new(variable)));
        }
    }

    fn class(&mut self, node: Node<'_>, body: Node<'_>) {
        let name = self.class_name(node);
        let bases = part(node, "base_class_clause").map(parts).unwrap_or_default();
        let bases = bases.into_iter().filter(|base| base.kind() != "access_specifier");
        let bases = bases.map(|base| self.named_type(base).name).collect();
        let mut class = Class { name: name.clone(), at: self.at(node), bases, fields: Vec::new() };
        let outer = self.owner.replace(name.clone());
        // Its members' default values are no code of the file's top level.
        self.mentions.push(Mentions::default());
        parts(body).into_iter().for_each(|member| self.member(member, &mut class));
        self.mentions.pop();
        self.owner = outer;
        self.program.classes.entry(name).or_default().push(class);
    }

    fn member(&mut self, node: Node<'_>, class: &mut Class) {
        self.nested(|this| match node.kind() {
            "field_declaration" | "declaration" => {
                if let Some(kind) = field(node, "type") {
                    this.type_definition(kind);
                }
                for declarator in fields(node, "declarator") {
                    let mut declared = this.declared(node, Some(declarator));
                    if declared.parameters.is_some() || declarator.kind() == "operator_cast" {
                        this.function(node, declarator);
                        continue;
                    }
                    let after = declarator.next_named_sibling();
                    declared.value = after.filter(|it| fields(node, "default_value").contains(it));
                    match this.variable(node, declared) {
                        Some(shared) if shared.is_static => {
                            this.hoisted.push(Statement::Declare(Box::new(shared)));
                        }
                        own => class.fields.extend(own),
                    }
                }
            }
            "template_declaration" | "ERROR" => {
                parts(node).into_iter().for_each(|inner| this.member(inner, class));
            }
            _ => {
                let mut hoisted = Vec::new();
                this.statement(node, &mut hoisted);
                hoisted.retain(|statement| matches!(statement, Statement::Declare(_)));
                this.hoisted.append(&mut hoisted);
            }
        });
    }

    pub fn alias(&mut self, node: Node<'_>) {
        let Some(kind) = field(node, "type") else { return };
        self.type_definition(kind);
        if let Some(name) = field(node, "name") {
            let kind = self.described_type(kind);
            self.program.aliases.insert(self.text(name).into(), kind);
        }
        for declarator in fields(node, "declarator") {
            let Declared { kind, name, .. } = self.declared(node, Some(declarator));
            let name = name.map(|name| self.text(name));
            if let Some(name) = name.filter(|name| **name != *kind.name) {
                self.program.aliases.insert(name.into(), kind);
            }
        }
    }

    pub fn declaration(&mut self, node: Node<'_>, out: &mut Vec<Statement>) {
        if let Some(kind) = field(node, "type") {
            self.type_definition(kind);
        }
        self.take_hoisted(out);
        for declarator in fields(node, "declarator") {
            let mut declared = self.declared(node, Some(declarator));
            declared.value = declared.value.or(field(node, "value"));
            if let (Some(names), Some(value)) = (declared.name, declared.value)
                && names.kind() == "structured_binding_declarator"
            {
                out.push(Statement::Unpack(self.names(names), self.expression(value)));
                continue;
            }
            let mut arguments = None;
            if let Some(list) = declared.parameters {
                let is_variable = self.is_in_function() || declared.kind.is_std;
                let may_be_variable = is_variable && list.named_child_count() > 0;
                arguments = may_be_variable.then(|| self.misread_arguments(list)).flatten();
                if arguments.is_none() {
                    self.function(node, declarator);
                    continue;
                }
            }
            if !self.has_word(node, "extern") || declared.value.is_some() {
                let Some(mut variable) = self.variable(node, declared) else { continue };
                variable.initial = arguments.map_or(variable.initial, Initial::Arguments);
                out.push(Statement::Declare(Box::new(variable)));
            }
        }
    }

    pub fn names(&self, list: Node<'_>) -> Vec<Name> {
        parts(list).into_iter().map(|name| self.text(name).into()).collect()
    }

    fn variable(&mut self, holder: Node<'_>, declared: Declared<'_>) -> Option<Variable> {
        let last = self.split_name(declared.name?).1;
        let name = self.plain_name(last);
        let initial = match declared.value {
            None => Initial::Nothing,
            Some(list) if list.kind() == "argument_list" => {
                Initial::Arguments(self.arguments(list))
            }
            Some(value) => Initial::Value(self.expression(value).kept_in(&name)),
        };
        let is_static = self.has_word(holder, "static");
        Some(Variable { name, at: self.at(last), kind: declared.kind, initial, is_static })
    }

    /// Notes a function's definition or declaration.
    pub fn function(&mut self, node: Node<'_>, declarator: Node<'_>) {
        self.mentions.push(Mentions::default());
        let declared = self.declared(node, Some(declarator));
        let (scope, last) = self.split_name(declared.name.unwrap_or(declarator));
        let is_conversion = last.kind() == "operator_cast";
        let name = if is_conversion { "operator".into() } else { self.plain_name(last) };
        self.understood.insert(last.start_byte());
        let body = field(node, "body").or_else(|| part(node, "try_statement"));
        let mut function = Function {
            name,
            owner: scope.or_else(|| self.owner.clone()),
            at: self.at(last),
            parameters: declared.parameters.map(|list| self.parameters(list)).unwrap_or_default(),
            returns: declared.kind,
            body: body.map(|body| self.block(body)),
            ..Function::default()
        };
        for initializer in part(node, "field_initializer_list").map(parts).unwrap_or_default() {
            if let [name, .., list] = parts(initializer)[..] {
                let name = self.plain_name(self.split_name(name).1);
                function.initializers.push((name, self.arguments(list)));
            }
        }
        function.mentions = self.mentions.pop().unwrap_or_default();
        if part(node, "default_method_clause").is_none() && &*function.name != ELIDED {
            self.program.functions.entry(function.name.clone()).or_default().push(function);
        }
    }

    pub fn parameters(&mut self, list: Node<'_>) -> Vec<Parameter> {
        let mut parameters = Vec::new();
        for node in parts(list) {
            let Declared { kind, name, .. } = self.declared(node, field(node, "declarator"));
            if &*kind.name == "void" && kind.pointers == 0 {
                continue;
            }
            let variadic =
                node.kind() == "variadic_parameter_declaration" || &*kind.name == ELLIPSIS;
            parameters.push(Parameter {
                name: name.map_or("", |name| self.text(name).trim_start_matches(['.', ' '])).into(),
                kind,
                default: field(node, "default_value").map(|value| self.expression(value)),
                variadic: variadic.then_some(Variadic::Positional),
            });
        }
        parameters
    }
}
