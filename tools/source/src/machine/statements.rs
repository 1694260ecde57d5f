//! Statements and scopes.

use super::chooser::Turn;
use crate::prelude::*;
use crate::syntax::Try;
use crate::walk::Node;

/// A `goto` that leads back is a loop.
const MOST_GOTOS: usize = 100;

impl<'a> Machine<'a> {
    pub fn block<'s>(&'s mut self, block: &'a [Statement]) -> Pending<'s, ()> {
        self.block_from(block, 0)
    }

    fn block_from<'s>(&'s mut self, block: &'a [Statement], mut next: usize) -> Pending<'s, ()> {
        self.nested(async move |this| {
            let (locals, mut gotos, mut result) = (this.frame.locals.len(), 0, Ok(()));
            while let (Some(statement), Ok(())) = (block.get(next), &result) {
                next += 1;
                result = this.execute(statement).await;
                if let Err(Jump::Goto(wanted)) = &result
                    && let Some(label) = block
                        .iter()
                        .position(|it| matches!(it, Statement::Label(it) if it == wanted))
                {
                    gotos += 1;
                    this.world.chooser.miss(
                        Node::Block(block.get(next..label).unwrap_or_default()),
                        false,
                        false,
                    );
                    next = if label >= next || gotos < MOST_GOTOS { label } else { next };
                    result = Ok(());
                }
            }
            if !matches!(result, Err(Jump::Halt)) {
                // What follows a final `return` is reached by a `goto`, after a failure.
                let is_clean_up = matches!(block.get(next), Some(Statement::Label(_)));
                this.world.chooser.miss(
                    Node::Block(&block[next.min(block.len())..]),
                    is_clean_up,
                    false,
                );
            }
            this.leave_scope(locals, result).await
        })
    }

    /// Ends the locals after the first `kept`, on any way out.
    pub(super) async fn leave_scope<T>(&mut self, kept: usize, result: Flow<T>) -> Flow<T> {
        while self.frame.locals.len() > kept && !matches!(result, Err(Jump::Halt | Jump::Exit)) {
            let Some(Local { cell, is_owned: true, .. }) = self.frame.locals.pop() else {
                continue;
            };
            self.destroy_contents(cell).await?;
        }
        result
    }

    pub(super) async fn execute(&mut self, statement: &'a Statement) -> Flow {
        let temporaries = self.temporaries.len();
        let result = match statement {
            Statement::Evaluate(Expression { form: Form::Ellipsis, .. }) | Statement::Elided => {
                self.skip_elided();
                Ok(())
            }
            Statement::Evaluate(expression) => self.evaluate(expression).await.map(drop),
            Statement::Block(block) => self.block(block).await,
            Statement::If(it) => self.run_if(it, temporaries).await,
            Statement::Break => Err(Jump::Break),
            Statement::Continue => Err(Jump::Continue),
            Statement::Goto(label) => Err(Jump::Goto(label.clone())),
            Statement::Label(_) => Ok(()),
            _ => self.nested(async |this| this.execute_uncommon(statement).await).await,
        };
        if !matches!(result, Err(Jump::Halt | Jump::Exit)) {
            self.end_temporaries(temporaries).await?;
        }
        result
    }

    /// These statements are kept apart so that the future of the common ones stays small.
    async fn execute_uncommon(&mut self, statement: &'a Statement) -> Flow {
        match statement {
            Statement::Declare(variable) => self.declare(variable).await,
            Statement::Unpack(names, value) => {
                let value = self.evaluate(value).await?;
                self.adopt(&value);
                self.unpack(names, &value.value);
                Ok(())
            }
            Statement::Loop(it) => self.run_loop(it).await,
            Statement::ForEach(it) => self.run_for_each(it).await,
            Statement::Switch(it) => {
                let (count, outer) = (self.world.chooser.count, self.guard);
                let Some(start) = self.choose_case(it).await? else { return Ok(()) };
                if self.world.chooser.count != count {
                    self.guard = self.world.chooser.guard(outer);
                }
                let result = self.block_from(&it.body, start).await;
                self.guard = outer;
                if let Err(Jump::Break) = result { Ok(()) } else { result }
            }
            Statement::Try(it) => self.run_try(it).await,
            Statement::With(it) => self.with(it).await,
            Statement::Return(None) => Err(Jump::Return(Value::None.into())),
            Statement::Return(Some(value)) => {
                let value = self.evaluate(value).await?;
                Err(Jump::Return(self.returned(value).await?))
            }
            Statement::Throw(exception) => {
                let made = exception.as_ref().map(|it| match &it.form {
                    Form::Call(call) => &call.callee,
                    _ => it,
                });
                Err(Jump::Throw(made.and_then(Expression::name).cloned()))
            }
            Statement::ImportAll(module) => self.import_all(module).await,
            _ => Ok(()),
        }
    }

    async fn run_try(&mut self, it: &'a Try) -> Flow {
        let fork = self.fork(std::ptr::from_ref(it).addr());
        for (way, handler) in it.handlers.iter().enumerate() {
            self.world.chooser.offer(
                Node::Block(&handler.body),
                true,
                Turn { fork, way, is_failure: true },
            );
        }
        // Code out of sight may throw anything, before the body has done any of its work.
        let forced = self.world.chooser.way(fork).and_then(|way| it.handlers.get(way));
        self.world.chooser.has_failed |= forced.is_some();
        let mut result = self.block(forced.map_or(&it.body, |handler| &handler.body)).await;
        if let (Err(Jump::Throw(thrown)), None) = (&result, forced) {
            let is_exit = thrown.as_deref() == Some("SystemExit");
            // We do not know the hierarchy, so any handler but those for signals may take it.
            let takes = |name: &Name| match &**name {
                "BaseException" => true,
                "KeyboardInterrupt" | "SystemExit" | "ImportError" => Some(name) == thrown.as_ref(),
                _ => !is_exit,
            };
            let handlers = || it.handlers.iter();
            let exact = handlers().find(|it| thrown.iter().any(|name| it.catches.contains(name)));
            let any = handlers().find(|it| it.catches.is_empty() || it.catches.iter().any(takes));
            if let Some(handler) = exact.or(any) {
                result = self.block(&handler.body).await;
            }
        } else if result.is_ok() && forced.is_none() {
            result = self.block(&it.otherwise).await;
        }
        if !matches!(result, Err(Jump::Halt | Jump::Exit)) {
            self.block(&it.finally).await?;
        }
        result
    }

    async fn declare(&mut self, variable: &'a Variable) -> Flow {
        let Variable { name, is_static, .. } = variable;
        let mut local = match self.world.globals.static_local(variable) {
            Some(cell) => Local::borrowed(name, cell),
            None => self.create(variable, Location::Variable(name.clone()), *is_static).await?,
        };
        if *is_static && self.world.globals.static_local(variable).is_none() {
            self.world.globals.declare_static_local(variable, &local);
            local.is_owned = false;
        }
        self.frame.locals.push(local);
        Ok(())
    }

    /// Makes a variable or a member. `is_zeroed` is for when nothing initializes it.
    pub(super) async fn create(
        &mut self,
        it: &'a Variable,
        location: Location,
        is_zeroed: bool,
    ) -> Flow<Local> {
        let typed = ResolvedType::of(&it.kind, self.program);
        let value = match &it.initial {
            Initial::Nothing => self.default_value(typed, is_zeroed, it.at).await?,
            Initial::Value(value) => {
                let value = self.evaluate(value).await?;
                return self.local(&it.name, typed, value, location, it.at).await;
            }
            Initial::Arguments(arguments) => {
                let arguments = self.arguments(arguments).await?;
                if let ([only], Some(_)) = (&arguments[..], typed.reference) {
                    return self.local(&it.name, typed, only.operand(), location, it.at).await;
                }
                self.construct(typed, arguments, it.at).await?
            }
        };
        let cell = self.heap.typed_cell(value, location, typed.layout());
        Ok(Local { name: it.name.clone(), cell, is_owned: true })
    }

    /// Gives a loop's or a `with`'s target its value.
    pub(super) async fn bind(&mut self, target: &'a Pattern, value: Operand) -> Flow {
        match target {
            Pattern::Declared(name, kind) => {
                let (typed, location) =
                    (ResolvedType::of(kind, self.program), Location::Variable(name.clone()));
                let local = self.local(name, typed, value, location, self.here()).await?;
                self.frame.locals.push(local);
            }
            Pattern::Unpacked(names) => self.unpack(names, &value.value),
            Pattern::Assigned(target) => self.assign_to(target, value).await?,
        }
        Ok(())
    }

    fn unpack(&mut self, names: &[Name], value: &Value) {
        for (index, name) in names.iter().enumerate() {
            let cell = self.component(value, index);
            self.frame.locals.push(Local::borrowed(name, cell));
        }
    }

    /// The cell of one part of a tuple, a pair or a structure.
    pub fn component(&mut self, value: &Value, index: usize) -> Cell {
        let id = value.object().unwrap_or_else(|| self.heap.pointee(value));
        let name = match self.heap[id].kind {
            Kind::Record(Some(class)) => class.fields.get(index).map(|field| field.name.clone()),
            Kind::Record(None) => ["first", "second"].get(index).map(|&name| name.into()),
            _ => None,
        };
        match name {
            Some(name) => self.heap.part(id, Key::Field(name)),
            None => self.heap.item(id, &Value::Int(index as i64)),
        }
    }

    pub(super) fn assign_to(&mut self, target: &'a Expression, value: Operand) -> Pending<'_, ()> {
        self.nested(async move |this| {
            let items = match &target.form {
                Form::List(items) => items,
                Form::Call(call) if target_is_tie(&call.callee) => &call.arguments,
                _ => {
                    let place = this.locate(target, Access::Write).await?;
                    return this.assign(place, value, target.at).await;
                }
            };
            let whole = this.collected(value.value).await?;
            let mut is_aligned = true;
            for (index, item) in items.iter().enumerate() {
                is_aligned &= !item.is_spread;
                let cell = this.component(&whole, index);
                let part = if is_aligned { this.read(cell) } else { this.unknown() };
                this.assign_to(&item.value, part).await?;
            }
            Ok(())
        })
    }
}

fn target_is_tie(callee: &Expression) -> bool {
    callee.name().is_some_and(|name| &**name == "tie")
}
