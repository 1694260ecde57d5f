//! Statements, imports and definitions.

use std::collections::HashSet;

use tree_sitter::Node;

use super::UnresolvedImport;
use super::aliases::Aliases;
use crate::branches::{branch, infer_else_branches};
use crate::parse::{Lower, children, field, fields, parse, part, parts};
use crate::paste::is_ellipsis;
use crate::prelude::*;
use crate::program::{Definition, Unit};
use crate::syntax::{DEEPEST_SYNTAX, ForEach, Handler, Loop, Mentions, Try, Variadic, With};
use crate::texts::Rewritten;

/// Turns one file's tree into ours.
pub struct Lowering<'a> {
    pub program: &'a mut Program,
    source: &'a Rewritten,
    pub scope: Scope,
    pub aliases: Aliases<'a>,
    /// Where the calls that were understood begin.
    pub understood: HashSet<usize>,
    wanted: Vec<UnresolvedImport>,
    definitions: Vec<Definition>,
    depth: usize,
}

/// The function, class body or module that is being read.
#[derive(Default)]
pub struct Scope {
    /// The assigned names in order, which is also the order of their release.
    assigned: Vec<Name>,
    /// The names that are declared `global` or `nonlocal`.
    outer: Vec<Name>,
    annotated: Vec<Name>,
    pub mentions: Mentions,
    pub is_generator: bool,
    holder: ScopeKind,
}

#[derive(Clone, Default)]
enum ScopeKind {
    Module,
    Class(Name),
    #[default]
    Function,
}

/// Adds a file to the program, and returns its imports. `None` if parsing fails.
pub(super) fn read(
    program: &mut Program,
    file: FileId,
    source: &Rewritten,
) -> Option<Vec<UnresolvedImport>> {
    let tree = parse(&tree_sitter_python::LANGUAGE.into(), &source.text)?;
    let (understood, wanted, definitions, depth) = Default::default();
    let scope = Scope { holder: ScopeKind::Module, ..Scope::default() };
    let aliases = Aliases::of(tree.root_node(), &source.text);
    let mut lowering =
        Lowering { program, source, scope, aliases, understood, wanted, definitions, depth };
    let statements = lowering.block(Some(tree.root_node()));
    lowering.note_unparsed(tree.root_node());
    let Lowering { definitions, wanted, .. } = lowering;
    program.units.push(Unit { file, statements, is_snippet: false, definitions });
    Some(wanted)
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
    fn note_unparsed(&mut self, root: Node<'_>) {
        let text = &self.source.text;
        for (start, _) in text.match_indices("acl.") {
            let rest = &text[start..];
            let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "._".contains(c));
            let is_name = || {
                let node = root.descendant_for_byte_range(start, start + "acl".len());
                node.is_some_and(|node| node.kind() == "identifier" && node.start_byte() == start)
            };
            if after.starts_with('(') && !self.understood.contains(&start) && is_name() {
                let end = start + rest.len() - after.len();
                self.program.unparsed.push(self.source.position(start..end));
            }
        }
    }

    pub fn block(&mut self, node: Option<Node<'_>>) -> Vec<Statement> {
        let mut block = Vec::new();
        for inner in node.map(children).unwrap_or_default() {
            self.nested(|this| this.statement(inner, &mut block));
        }
        infer_else_branches(block)
    }

    fn statement(&mut self, node: Node<'_>, out: &mut Vec<Statement>) {
        let at = node.child(0).map_or(self.at(node), |keyword| self.at(keyword));
        let first = parts(node).first().copied();
        let statement = match node.kind() {
            "comment" if is_ellipsis(self.text(node).trim_start_matches('#')) => Statement::Elided,
            "expression_statement" => {
                let all = parts(node).into_iter().map(|inner| self.expression(inner));
                return out.extend(all.map(Statement::Evaluate));
            }
            // In text that did not parse, only these are surely code.
            "call" | "assignment" => Statement::Evaluate(self.expression(node)),
            "ERROR" | "block" => return out.extend(self.block(Some(node))),
            "return_statement" => Statement::Return(first.map(|value| self.expression(value))),
            "raise_statement" => Statement::Throw(first.map(|value| self.expression(value))),
            "assert_statement" if let Some(condition) = first => {
                branch(self.expression(condition), Vec::new(), vec![Statement::Throw(None)])
            }
            "break_statement" => Statement::Break,
            "continue_statement" => Statement::Continue,
            "delete_statement" if let Some(targets) = first => {
                let is_list = targets.kind() == "expression_list";
                for target in if is_list { parts(targets) } else { vec![targets] } {
                    let target = Box::new(self.expression(target));
                    out.push(Statement::Evaluate(Expression::new(at, Form::Delete(target))));
                }
                return;
            }
            "global_statement" | "nonlocal_statement" => {
                let names = parts(node).into_iter().map(|name| Name::from(self.text(name)));
                return self.scope.outer.extend(names.collect::<Vec<_>>());
            }
            "if_statement" => self.choice(node, &fields(node, "alternative")),
            "match_statement" => self.cases(node),
            "while_statement" => Statement::Loop(Box::new(Loop {
                at,
                condition: self.expression_in(node, "condition"),
                tests_first: true,
                step: None,
                body: self.block(field(node, "body")),
                afterwards: self.otherwise(node),
            })),
            "for_statement" => Statement::ForEach(Box::new(ForEach {
                target: self.target_in(node),
                items: self.expression_in(node, "right"),
                body: self.block(field(node, "body")),
                afterwards: self.otherwise(node),
            })),
            "try_statement" => self.run_try(node),
            "with_statement" => {
                let items = part(node, "with_clause").map(parts).unwrap_or_default();
                return out.extend(self.with(node, &items));
            }
            "import_statement" | "import_from_statement" => return self.import(node, out),
            "function_definition" | "class_definition" | "decorated_definition" => {
                let definition = field(node, "definition").unwrap_or(node);
                let name = field(definition, "name").map_or("", |name| self.text(name));
                let mut value = self.definition(definition, name.into());
                let decorators = parts(node).into_iter().filter(|it| it.kind() == "decorator");
                let decorators = decorators.filter_map(|it| it.named_child(0));
                let decorators: Vec<_> = decorators.map(|it| self.expression(it)).collect();
                if !decorators.is_empty() {
                    value = Expression::new(at, Form::Decorated(decorators, Box::new(value)));
                }
                self.assignment(name, value)
            }
            _ => return,
        };
        out.push(statement);
    }

    pub fn assignment(&mut self, name: &str, value: Expression) -> Statement {
        self.note_assigned(name);
        let (at, target) = (value.at, Expression::new(value.at, Form::Name(name.into())));
        Statement::Evaluate(Expression::new(at, Form::Assign(target.into(), None, value.into())))
    }

    pub fn note_assigned(&mut self, name: &str) {
        self.scope.assigned.push(name.into());
    }

    pub fn annotate(&mut self, name: &str) {
        self.scope.annotated.push(name.into());
    }

    pub fn target_in(&mut self, node: Node<'_>) -> Pattern {
        Pattern::Assigned(self.target(field(node, "left").unwrap_or(node)))
    }

    fn otherwise(&mut self, node: Node<'_>) -> Vec<Statement> {
        self.block(part(node, "else_clause").and_then(|clause| field(clause, "body")))
    }

    fn choice(&mut self, node: Node<'_>, alternatives: &[Node<'_>]) -> Statement {
        let condition = self.expression_in(node, "condition");
        let then = self.block(field(node, "consequence"));
        let otherwise = match alternatives.split_first() {
            Some((next, rest)) if next.kind() == "elif_clause" => {
                self.nested(|this| this.choice(*next, rest)).into_iter().collect()
            }
            last => self.block(last.and_then(|(clause, _)| field(*clause, "body"))),
        };
        branch(condition, then, otherwise)
    }

    fn cases(&mut self, node: Node<'_>) -> Statement {
        const SUBJECT: &str = "match subject";
        let subject = self.expression_in(node, "subject");
        let (at, mut chain) = (subject.at, Vec::new());
        let cases = field(node, "body").map(parts).unwrap_or_default();
        for case in cases.into_iter().take(DEEPEST_SYNTAX / 4).rev() {
            let condition = match part(case, "case_pattern").and_then(|it| it.named_child(0)) {
                Some(pattern) => {
                    let subject = Expression::new(at, Form::Name(SUBJECT.into()));
                    Expression::binary(at, "==", subject, self.expression(pattern))
                }
                None => Expression::new(at, Form::Bool(true)),
            };
            chain = vec![branch(condition, self.block(field(case, "consequence")), chain)];
        }
        chain.insert(0, self.assignment(SUBJECT, subject));
        Statement::Block(chain)
    }

    fn run_try(&mut self, node: Node<'_>) -> Statement {
        let body = self.block(field(node, "body"));
        let mut handlers = Vec::new();
        for clause in parts(node).into_iter().filter(|it| it.kind() == "except_clause") {
            let named = field(clause, "value").map_or("", |value| self.text(value));
            let named = named.split(" as ").next().unwrap_or_default().split(['(', ',', ')']);
            let catches = named.filter_map(|name| name.trim().rsplit('.').next());
            let catches = catches.filter(|name| !name.is_empty()).map(Name::from).collect();
            handlers.push(Handler { catches, body: self.block(part(clause, "block")) });
        }
        let otherwise = self.otherwise(node);
        let finally = self.block(part(node, "finally_clause").and_then(|it| part(it, "block")));
        Statement::Try(Box::new(Try { body, handlers, otherwise, finally }))
    }

    fn with(&mut self, node: Node<'_>, items: &[Node<'_>]) -> Vec<Statement> {
        let Some((item, rest)) = items.split_first() else {
            return self.block(field(node, "body"));
        };
        let value = field(*item, "value").unwrap_or(*item);
        let alias = field(value, "alias").map(|alias| alias.named_child(0).unwrap_or(alias));
        let manager = self.expression(alias.and(value.named_child(0)).unwrap_or(value));
        let target = alias.map(|alias| Pattern::Assigned(self.target(alias)));
        let body = self.nested(|this| this.with(node, rest)).unwrap_or_default();
        vec![Statement::With(Box::new(With { manager, target, body }))]
    }

    fn module(&mut self, wanted: UnresolvedImport, at: Position) -> Expression {
        self.wanted.push(wanted);
        Expression::new(at, Form::Import(self.program.imports.len() + self.wanted.len() - 1))
    }

    fn import(&mut self, node: Node<'_>, out: &mut Vec<Statement>) {
        let at = self.at(node);
        let from = field(node, "module_name").map(|name| self.text(name));
        let whole = |name: &str| UnresolvedImport {
            name: name.into(),
            binds_first: false,
            is_optional: false,
        };
        if let (Some(from), Some(_)) = (from, part(node, "wildcard_import")) {
            out.push(Statement::ImportAll(self.module(whole(from), at)));
        }
        for item in fields(node, "name") {
            let name = self.text(field(item, "name").unwrap_or(item));
            let alias = field(item, "alias").map(|alias| self.text(alias));
            let bound = alias.or(name.split('.').next()).unwrap_or(name);
            let value = match from {
                None => self
                    .module(UnresolvedImport { binds_first: alias.is_none(), ..whole(name) }, at),
                Some(from) => {
                    let inner =
                        format!("{from}{}{name}", if from.ends_with('.') { "" } else { "." });
                    let inner =
                        self.module(UnresolvedImport { is_optional: true, ..whole(&inner) }, at);
                    if from.ends_with('.') {
                        inner
                    } else {
                        // Importing a submodule makes it an attribute of its package.
                        out.push(Statement::Evaluate(inner));
                        let package = Box::new(self.module(whole(from), at));
                        Expression::new(at, Form::Member(package, name.into()))
                    }
                }
            };
            out.push(self.assignment(bound, value));
        }
    }

    fn definition(&mut self, node: Node<'_>, name: Name) -> Expression {
        let at = field(node, "name").map_or(self.at(node), |name| self.at(name));
        let holder = self.scope.holder.clone();
        if node.kind() == "class_definition" {
            let bases = field(node, "superclasses").map(parts).unwrap_or_default();
            let bases = bases.into_iter().filter(|base| base.kind() != "keyword_argument");
            let bases = bases.map(|base| self.expression(base)).collect();
            let mut annotated = Vec::new();
            let body = self.function(name.clone(), at, None, |this| {
                if let ScopeKind::Module = holder {
                    this.scope.holder = ScopeKind::Class(name);
                }
                let body = this.block(field(node, "body"));
                annotated = std::mem::take(&mut this.scope.annotated);
                body
            });
            return Expression::new(at, Form::Class(PythonClass { bases, body, annotated }.into()));
        }
        let mut function = self.function(name.clone(), at, field(node, "parameters"), |this| {
            this.block(field(node, "body"))
        });
        if !matches!(holder, ScopeKind::Function) {
            let class = if let ScopeKind::Class(class) = holder { Some(class) } else { None };
            function.owner.clone_from(&class);
            let mentions = function.mentions.clone();
            self.definitions.push(Definition { class, name, at, mentions });
        }
        Expression::new(at, Form::Function(Box::new(function)))
    }

    pub fn function(
        &mut self,
        name: Name,
        at: Position,
        parameters: Option<Node<'_>>,
        body: impl FnOnce(&mut Self) -> Vec<Statement>,
    ) -> Function {
        let parameters = parameters.map(parts).unwrap_or_default();
        let parameters: Vec<_> =
            parameters.into_iter().filter_map(|it| self.parameter(it)).collect();
        let outer = std::mem::take(&mut self.scope);
        let body = Some(body(self));
        let Scope { assigned, outer: shared, mentions, is_generator, .. } =
            std::mem::replace(&mut self.scope, outer);
        if matches!(self.scope.holder, ScopeKind::Function) || name.starts_with('<') {
            self.scope.mentions.absorb(&mentions);
        }
        let is_parameter = |name: &Name| parameters.iter().any(|it| it.name == *name);
        let locals = assigned.into_iter().filter(|it| !shared.contains(it) && !is_parameter(it));
        let mut seen = HashSet::new();
        let locals = locals.filter(|name| seen.insert(name.clone())).collect();
        Function {
            name,
            at,
            parameters,
            body,
            locals,
            is_generator,
            mentions,
            ..Function::default()
        }
    }

    fn parameter(&mut self, node: Node<'_>) -> Option<Parameter> {
        let typed = node.named_child(0).filter(|_| node.kind() == "typed_parameter");
        let written = self.text(field(node, "name").or(typed).unwrap_or(node));
        let name = written.trim_start_matches('*');
        let variadic = match written.len() - name.len() {
            0 => None,
            1 => Some(Variadic::Positional),
            _ => Some(Variadic::Named),
        };
        let default = field(node, "value").map(|value| self.expression(value));
        let parameter = Parameter { name: name.into(), default, variadic, ..Parameter::default() };
        (name != "/").then_some(parameter)
    }
}
