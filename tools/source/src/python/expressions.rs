//! Expressions and assignment targets.

use tree_sitter::Node;

use super::statements::Lowering;
use crate::branches::branch;
use crate::parse::{Lower, field, fields, part, parts};
use crate::prelude::*;
use crate::syntax::{Argument, Call, DEEPEST_SYNTAX, ForEach, integer};

/// The variable in which a comprehension collects. No program can spell it.
const COLLECTED: &str = "collected items";

impl Lowering<'_> {
    pub fn target(&mut self, node: Node<'_>) -> Expression {
        fn names(target: &Expression, assign: &mut impl FnMut(&str)) {
            match &target.form {
                Form::Name(name) => assign(name),
                Form::List(items) => items.iter().for_each(|item| names(&item.value, assign)),
                _ => {}
            }
        }
        let target = self.expression(node);
        names(&target, &mut |name| self.note_assigned(name));
        target
    }

    pub fn expression_of_kind(&mut self, node: Node<'_>) -> Expression {
        let (at, text, inner) = (self.at(node), self.text(node), parts(node));
        let sign = field(node, "operator").map_or("", |sign| self.text(sign));
        let form = match (node.kind(), &inner[..]) {
            ("integer", _) if let Some(value) = integer(text) => Form::Int(value),
            ("true" | "false", _) => Form::Bool(node.kind() == "true"),
            ("none", _) => Form::Null,
            ("ellipsis", _) => Form::Ellipsis,
            ("string", _) if part(node, "interpolation").is_none() => {
                Form::Text(part(node, "string_content").map_or("", |it| self.text(it)).into())
            }
            ("string_content", _) => Form::Text(text.into()),
            ("identifier", _) => {
                self.scope.mentions.names.insert(text.into());
                Form::Name(text.into())
            }
            ("parenthesized_expression" | "await" | "dotted_name", &[inner]) => {
                return self.expression(inner);
            }
            ("attribute" | "dotted_name", &[object, name]) => {
                self.scope.mentions.names.insert(self.text(name).into());
                Form::Member(Box::new(self.expression(object)), self.text(name).into())
            }
            ("subscript", &[object, slice]) if slice.kind() == "slice" => self.slice(object, slice),
            ("subscript", &[object, index]) => {
                Form::Index(Box::new(self.expression(object)), Box::new(self.expression(index)))
            }
            ("call", _) => return self.call(node),
            ("binary_operator" | "boolean_operator", _) => {
                let [left, right] = ["left", "right"].map(|side| self.expression_in(node, side));
                return Expression::binary(at, common_sign(sign), left, right);
            }
            ("comparison_operator", _) if inner.len() < DEEPEST_SYNTAX / 4 => {
                let links = inner.windows(2).zip(fields(node, "operators"));
                let tests = links.map(|(pair, sign)| {
                    let [left, right] = [pair[0], pair[1]].map(|it| self.expression(it));
                    Expression::binary(at, sign.kind(), left, right)
                });
                let all = tests.reduce(|left, right| Expression::binary(at, "and", left, right));
                all.map_or(Form::Unknown(Vec::new()), |all| all.form)
            }
            ("not_operator", _) => Form::Not(self.operand(node, "argument")),
            ("unary_operator", _) => {
                return Expression::unary(at, sign, self.expression_in(node, "argument"));
            }
            ("conditional_expression", &[then, condition, otherwise]) => {
                let [a, b, c] = [condition, then, otherwise].map(|it| self.expression(it).into());
                Form::Choice(a, b, c)
            }
            ("assignment" | "augmented_assignment" | "named_expression", &[left, ..]) => {
                if field(node, "type").is_some() {
                    self.annotate(self.text(left));
                }
                let Some(right) = field(node, "right").or(field(node, "value")) else {
                    return Expression::new(at, Form::Null);
                };
                let first = left.named_child(0).filter(|_| left.kind().contains("pattern"));
                let value = self.expression(right).kept_in(self.text(first.unwrap_or(left)));
                let operator = sign.strip_suffix('=').map(|it| Operator::spelled(common_sign(it)));
                Form::Assign(Box::new(self.target(left)), operator, Box::new(value))
            }
            (
                "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern"
                | "list_pattern",
                _,
            ) => Form::List(self.arguments(node)),
            ("dictionary", pairs) if pairs.iter().all(|pair| pair.kind() == "pair") => {
                let pair = |&it| (self.expression_in(it, "key"), self.expression_in(it, "value"));
                Form::Dictionary(pairs.iter().map(pair).collect())
            }
            (kind, [_, clauses @ ..])
                if kind.ends_with("_comprehension") || kind == "generator_expression" =>
            {
                return self.comprehension(node, clauses);
            }
            ("lambda", _) => {
                let parameters = field(node, "parameters");
                let body = |this: &mut Self| {
                    vec![Statement::Return(Some(this.expression_in(node, "body")))]
                };
                Form::Function(Box::new(self.function("<lambda>".into(), at, parameters, body)))
            }
            ("yield", _) => {
                self.scope.is_generator = true;
                let value = inner.first().map(|value| self.expression(*value));
                let value = Box::new(value.unwrap_or(Expression::new(at, Form::Null)));
                if part(node, "from").is_some() {
                    Form::Unknown(vec![*value])
                } else {
                    Form::Yield(value)
                }
            }
            _ => Form::Unknown(inner.iter().map(|inner| self.expression(*inner)).collect()),
        };
        Expression::new(at, form)
    }

    fn slice(&mut self, object: Node<'_>, slice: Node<'_>) -> Form {
        let (mut bounds, mut colons) = ([None, None, None], 0);
        for child in slice.children(&mut slice.walk()) {
            match bounds.get_mut(colons) {
                _ if child.kind() == ":" => colons += 1,
                Some(bound) => *bound = Some(Box::new(self.expression(child))),
                None => {}
            }
        }
        let (object, [from, to, stride]) = (self.expression(object), bounds);
        match stride.map(|stride| stride.form) {
            None => Form::Slice(Box::new(object), from, to),
            Some(Form::Int(-1)) if from.is_none() && to.is_none() => {
                let reversed = Expression::new(object.at, Form::Name("reversed".into()));
                Expression::call(reversed, vec![object.into()]).form
            }
            Some(_) => Form::Unknown(vec![object]),
        }
    }

    fn call(&mut self, node: Node<'_>) -> Expression {
        let callee = self.expression_in(node, "function");
        let path = field(node, "function").map_or("", |function| self.text(function));
        let vendor_path = self.aliases.function(path);
        if let Some(path) = &vendor_path {
            (self.scope.mentions.has_vendor_call, self.program.has_vendor_call) = (true, true);
            self.program.has_init |= path == "acl.init";
            if !path.starts_with("acl.util.") {
                self.program.sites.push((callee.at, path[..].into()));
            }
        }
        self.understood.insert(node.start_byte());
        let arguments = match field(node, "arguments") {
            Some(list) if list.kind() == "argument_list" => self.arguments(list),
            generator => generator.map(|it| self.expression(it).into()).into_iter().collect(),
        };
        let vendor_path = vendor_path.map(Name::from);
        let call = Call { callee, as_type: None, arguments, receiver: None, vendor_path };
        Expression::new(call.callee.at, Form::Call(Box::new(call)))
    }

    fn arguments(&mut self, list: Node<'_>) -> Vec<Argument> {
        let argument = |node: Node<'_>| match (node.kind(), node.named_child(0)) {
            ("keyword_argument", Some(name)) => {
                let value = self.expression_in(node, "value");
                Argument { name: Some(self.text(name).into()), value, is_spread: false }
            }
            ("list_splat" | "dictionary_splat" | "list_splat_pattern", Some(value)) => {
                Argument { name: None, value: self.expression(value), is_spread: true }
            }
            ("ERROR", _) => Expression::new(self.at(node), Form::Ellipsis).into(),
            _ => self.expression(node).into(),
        };
        parts(list).into_iter().map(argument).collect()
    }

    /// Turns a comprehension into a call of a function that loops and collects.
    fn comprehension(&mut self, node: Node<'_>, clauses: &[Node<'_>]) -> Expression {
        let at = self.at(node);
        let made = |form| Expression::new(at, form);
        let collected = || Box::new(made(Form::Name(COLLECTED.into())));
        let function = self.function("<comprehension>".into(), at, None, |this| {
            let (empty, add) = match field(node, "body").filter(|body| body.kind() == "pair") {
                Some(pair) => {
                    let slot = made(Form::Index(collected(), this.operand(pair, "key")));
                    let add = Form::Assign(Box::new(slot), None, this.operand(pair, "value"));
                    (Form::Dictionary(Vec::new()), made(add))
                }
                None => {
                    let append = made(Form::Member(collected(), "append".into()));
                    let item = this.expression_in(node, "body");
                    (Form::List(Vec::new()), Expression::call(append, vec![item.into()]))
                }
            };
            let mut inner = Statement::Evaluate(add);
            for &clause in clauses.iter().take(DEEPEST_SYNTAX / 8).rev() {
                inner = match clause.named_child(0) {
                    Some(test) if clause.kind() == "if_clause" => {
                        branch(this.expression(test), vec![inner], Vec::new())
                    }
                    _ => Statement::ForEach(Box::new(ForEach {
                        target: this.target_in(clause),
                        items: this.expression_in(clause, "right"),
                        body: vec![inner],
                        afterwards: Vec::new(),
                    })),
                };
            }
            let start = this.assignment(COLLECTED, made(empty));
            vec![start, inner, Statement::Return(Some(*collected()))]
        });
        Expression::call(made(Form::Function(Box::new(function))), Vec::new())
    }
}

/// C's spelling of an operator, and none for a division that gives a fraction.
fn common_sign(sign: &str) -> &str {
    match sign {
        "//" => "/",
        "/" => "",
        _ => sign,
    }
}
