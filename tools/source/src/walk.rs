//! Goes over all that a stretch of code holds, in no order.

use crate::prelude::*;
use crate::syntax::{Argument, Try};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Block(&'a [Statement]),
    Expression(&'a Expression),
    Function(&'a Function),
    Type(&'a Type),
}

impl<'a> Node<'a> {
    /// The same for one piece of a program, and for no other.
    pub fn id(self) -> usize {
        match self {
            Self::Block(block) => block.as_ptr().addr(),
            // It may lie at the start of its block.
            Self::Expression(it) => std::ptr::from_ref(it).addr() + 1,
            Self::Function(it) => std::ptr::from_ref(it).addr(),
            Self::Type(it) => std::ptr::from_ref(it).addr(),
        }
    }

    /// Itself, and all nodes within it.
    pub fn all(self) -> impl Iterator<Item = Self> {
        let mut pending = Nodes(vec![self]);
        std::iter::from_fn(move || {
            let node = pending.0.pop()?;
            match node {
                Self::Block(block) => block.iter().for_each(|it| pending.add_statement(it)),
                Self::Expression(it) => pending.add_parts(&it.form),
                Self::Function(it) => {
                    pending.0.extend(it.body.as_deref().map(Self::Block));
                    it.initializers
                        .iter()
                        .for_each(|(_, arguments)| pending.add_arguments(arguments));
                }
                Self::Type(it) => pending.0.extend(it.arguments.iter().map(Self::Type)),
            }
            Some(node)
        })
    }
}

struct Nodes<'a>(Vec<Node<'a>>);

impl<'a> Nodes<'a> {
    fn add(&mut self, expressions: impl IntoIterator<Item = &'a Expression>) {
        self.0.extend(expressions.into_iter().map(Node::Expression));
    }

    fn add_blocks(&mut self, blocks: impl IntoIterator<Item = &'a Vec<Statement>>) {
        self.0.extend(blocks.into_iter().map(|it| Node::Block(it)));
    }

    fn add_arguments(&mut self, arguments: &'a [Argument]) {
        self.add(arguments.iter().map(|it| &it.value));
    }

    fn add_statement(&mut self, statement: &'a Statement) {
        match statement {
            Statement::Evaluate(it) | Statement::Unpack(_, it) => self.add([it]),
            Statement::Return(it) | Statement::Throw(it) => self.add(it),
            Statement::Declare(variable) => {
                self.0.push(Node::Type(&variable.kind));
                match &variable.initial {
                    Initial::Value(value) => self.add([value]),
                    Initial::Arguments(arguments) => self.add_arguments(arguments),
                    Initial::Nothing => {}
                }
            }
            Statement::Block(block) => self.add_blocks([block]),
            Statement::If(it) => {
                self.add([&it.condition]);
                self.add_blocks([&it.then, &it.otherwise]);
            }
            Statement::Loop(it) => {
                self.add([&it.condition].into_iter().chain(&it.step));
                self.add_blocks([&it.body, &it.afterwards]);
            }
            Statement::ForEach(it) => {
                self.add([&it.items]);
                self.add_blocks([&it.body, &it.afterwards]);
            }
            Statement::Switch(it) => {
                self.add([&it.value]);
                self.add_blocks([&it.body]);
            }
            Statement::Try(it) => {
                let Try { body, handlers, otherwise, finally } = &**it;
                self.add_blocks(
                    [body, otherwise, finally]
                        .into_iter()
                        .chain(handlers.iter().map(|it| &it.body)),
                );
            }
            Statement::With(it) => {
                self.add([&it.manager]);
                self.add_blocks([&it.body]);
            }
            Statement::Break
            | Statement::Continue
            | Statement::Goto(_)
            | Statement::Label(_)
            | Statement::ImportAll(_)
            | Statement::Elided => {}
        }
    }

    fn add_parts(&mut self, form: &'a Form) {
        use Form::*;
        match form {
            Unknown(parts) => self.add(parts),
            Member(it, _)
            | Not(it)
            | PostStep(it, _)
            | AddressOf(it)
            | Dereference(it)
            | Cast(_, it)
            | SizeOf(it)
            | Delete(it)
            | Yield(it)
            | Slice(it, ..)
            | Decorated(_, it) => self.add([&**it]),
            Index(one, other)
            | Binary(_, one, other)
            | And(one, other)
            | Or(one, other)
            | Assign(one, _, other) => self.add([&**one, other]),
            Choice(condition, then, otherwise) => self.add([&**condition, then, otherwise]),
            Call(call) => {
                self.add([&call.callee]);
                self.add_arguments(&call.arguments);
                self.0.extend(call.as_type.iter().flat_map(|it| &it.arguments).map(Node::Type));
            }
            List(items) => self.add_arguments(items),
            Designated(items) => self.add(items.iter().map(|(_, value)| value)),
            Dictionary(pairs) => self.add(pairs.iter().flat_map(|(key, value)| [key, value])),
            Function(function) => self.0.push(Node::Function(function)),
            Class(class) => self.0.push(Node::Function(&class.body)),
            New(kind, arguments) => {
                self.0.push(Node::Type(kind));
                self.add_arguments(arguments);
            }
            Block(block) => self.add_blocks([block]),
            Ellipsis | Int(_) | Bool(_) | Null | Text(_) | Name(_) | Scoped(..) | SizeOfType(_)
            | Import(_) => {}
        }
    }
}
