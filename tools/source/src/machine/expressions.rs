//! Expressions, as values and as places.

use std::collections::BTreeMap;

use crate::prelude::*;
use crate::syntax::Argument;

/// What the program does with a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// It only takes the address.
    Address,
}

/// Whether the place may lie behind a pointer.
fn is_indirect(place: &Expression) -> bool {
    matches!(place.form, Form::Dereference(_) | Form::Index(..))
}

impl<'a> Machine<'a> {
    pub fn evaluate<'s>(&'s mut self, expression: &'a Expression) -> Pending<'s, Operand> {
        self.locate(expression, Access::Read)
    }

    pub(super) fn locate(&mut self, it: &'a Expression, access: Access) -> Pending<'_, Operand> {
        self.nested(async move |this| {
            let found = this.locate_now(it, access).await?;
            if let Some(cell) =
                found.cell.filter(|_| access != Access::Address && this.has_late_outputs())
            {
                this.use_variable(cell, access == Access::Write, it.at);
            }
            Ok(found)
        })
    }

    async fn locate_now(&mut self, it: &'a Expression, access: Access) -> Flow<Operand> {
        if let Some(name) = it.name().filter(|name| self.awaits_declaration(name)) {
            self.declare_globals(name).await?;
        }
        let value = match &it.form {
            &Form::Int(value) => Value::Int(value),
            &Form::Bool(value) => value.into(),
            Form::Null if self.program.is_python => Value::None,
            Form::Null => Value::Int(0),
            Form::Text(text) => Value::Text(text.clone()),
            Form::Name(name) if access == Access::Write => {
                let cell = self.variable(name).unwrap_or_else(|| self.undeclared(name));
                return Ok(self.read(cell));
            }
            Form::Name(name) => return Ok(self.look_up(None, name)),
            Form::Scoped(scope, name) => return Ok(self.look_up(Some(scope), name)),
            Form::Member(object, name) => {
                let inner = self.access_around(object, name, access);
                let changes_variable =
                    access != Access::Read && matches!(object.form, Form::Name(_));
                let Operand { value, cell } = self.locate(object, inner).await?;
                if self.program.is_python {
                    return self.attribute(value, name, access, it.at).await;
                }
                let changed = cell.filter(|_| changes_variable);
                let value = changed.map_or(value, |cell| self.heap.unshare(cell));
                return Ok(self.member(&value, name));
            }
            Form::Index(list, index) => {
                let list = match &list.form {
                    // An array lies inside its structure, so the item is in the structure's memory.
                    Form::Member(object, name)
                        if is_indirect(object) && self.program.is_array_field(name) =>
                    {
                        let object = self.locate(object, access).await?.value;
                        self.member(&object, name)
                    }
                    _ => self.evaluate(list).await?,
                };
                let index = self.evaluate(index).await?.value;
                return self.index(list, index, access, it.at).await;
            }
            Form::Slice(array, ..) if access == Access::Write => {
                let array = self.evaluate(array).await?.value;
                self.use_array(&array, true, it.at);
                self.heap.unknown()
            }
            Form::Dereference(pointer) => {
                let pointer = self.evaluate(pointer).await?;
                return self.dereference(pointer, access, it.at).await;
            }
            Form::Call(call) => return self.call(call).await,
            Form::Not(inner) => {
                let value = self.evaluate(inner).await?.value;
                let value = self.tested(&value);
                self.heap.guesses.combine(Operator::Equal, &value, &Value::Int(0))
            }
            Form::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left).await?, self.evaluate(right).await?);
                let value = self.apply(*operator, &left, &right);
                self.wrapped(value, it)
            }
            _ => return self.nested(async |this| this.evaluate_uncommon(it).await).await,
        };
        Ok(value.into())
    }

    /// What the use of a member does to the object that holds it.
    fn access_around(&self, object: &Expression, member: &Name, access: Access) -> Access {
        match access {
            Access::Address => access,
            _ if self.program.is_python || !is_indirect(object) => Access::Read,
            // The name of an array stands for its address.
            Access::Read if self.program.is_array_field(member) => Access::Address,
            _ => access,
        }
    }

    /// These forms are kept apart so that the future of the common ones stays small.
    async fn evaluate_uncommon(&mut self, it: &'a Expression) -> Flow<Operand> {
        let value = match &it.form {
            Form::And(left, right) => return self.short_circuit((left, right), false).await,
            Form::Or(left, right) => return self.short_circuit((left, right), true).await,
            Form::Choice(condition, then, otherwise) => {
                return self.choose([condition, then, otherwise]).await;
            }
            Form::Assign(target, None, value) => {
                let value = self.evaluate(value).await?;
                self.assign_to(target, value.clone()).await?;
                return Ok(value);
            }
            Form::Assign(target, Some(operator), value) => {
                let value = self.evaluate(value).await?.value;
                return Ok(self.update(target, *operator, &value).await?.1);
            }
            Form::PostStep(target, by) => {
                self.update(target, Operator::Add, &Value::Int(*by)).await?.0
            }
            Form::AddressOf(place) => self.address_of(place).await?,
            Form::Cast(kind, operand) => {
                let operand = self.evaluate(operand).await?;
                return self.cast(kind, operand, it.at).await;
            }
            Form::SizeOfType(kind) => self.size_of_type(kind).await?,
            Form::SizeOf(operand) => match &operand.form {
                Form::Name(name)
                    if self.variable(name).is_none() && !self.awaits_declaration(name) =>
                {
                    let named = Type { name: name.clone(), ..Type::default() };
                    let size = ResolvedType::of(&named, self.program).layout().size;
                    self.size_or_unknown(size, name)
                }
                _ => {
                    let operand = self.locate(operand, Access::Address).await?;
                    self.size_of(&operand)
                }
            },
            Form::List(items) => self.list(items).await?,
            Form::Designated(items) => self.designated(items).await?,
            Form::Function(function) => self.closure(function).await?,
            Form::New(kind, arguments) => {
                let arguments = self.arguments(arguments).await?;
                self.allocate(ResolvedType::of(kind, self.program), arguments, it.at).await?
            }
            Form::Delete(pointer) if !self.program.is_python => {
                let pointer = self.evaluate(pointer).await?.value;
                self.delete(pointer, it.at).await?;
                Value::None
            }
            Form::Block(block) => return self.block_value(block).await,
            Form::Unknown(parts) => {
                for part in parts {
                    self.evaluate(part).await?;
                }
                self.heap.unknown()
            }
            _ => self.evaluate_python(it).await?,
        };
        Ok(value.into())
    }

    pub(super) async fn arguments(&mut self, arguments: &'a [Argument]) -> Flow<Vec<Passed>> {
        self.arguments_for(&[], arguments).await
    }

    /// Evaluates a call's arguments. `callees` are the functions that may be the one called.
    pub(super) async fn arguments_for(
        &mut self,
        callees: &[Function],
        arguments: &'a [Argument],
    ) -> Flow<Vec<Passed>> {
        let mut passed = Vec::with_capacity(arguments.len());
        for (index, Argument { name, value, is_spread }) in arguments.iter().enumerate() {
            // `std::forward<T>(pack)...` spreads the pack.
            let inner = match &value.form {
                Form::Call(call) if *is_spread && !self.program.is_python => {
                    call.arguments.first().map_or(value, |first| &first.value)
                }
                _ => value,
            };
            // A function that takes a mutable reference may want only the address.
            let is_reference = |callee: &Function| {
                let kind = callee.parameters.get(index).map(|parameter| &parameter.kind);
                kind.is_some_and(|kind| kind.reference == Some(Reference::Lvalue) && !kind.is_const)
            };
            let may_be_shared = is_indirect(inner) || self.has_late_outputs();
            let is_bound = may_be_shared && callees.iter().any(is_reference);
            let operand =
                self.locate(inner, if is_bound { Access::Address } else { Access::Read }).await?;
            let is_ellipsis = *is_spread || matches!(value.form, Form::Ellipsis);
            let is_number = matches!(value.form, Form::Int(_));
            match operand.value.object().filter(|_| *is_spread) {
                Some(map) if self.heap.is_map(map) => {
                    for (key, cell) in self.heap.entries(map) {
                        let name = if let Value::Text(name) = key { Some(name) } else { None };
                        passed.push(Passed { name, ..self.read(cell).into() });
                    }
                }
                Some(list) if self.heap.list(list).is_some() => {
                    let items = self.heap.items(list);
                    passed.extend(items.into_iter().map(|cell| Passed::from(self.read(cell))));
                }
                _ => passed.push(Passed {
                    name: name.clone(),
                    is_ellipsis,
                    is_number,
                    ..operand.into()
                }),
            }
        }
        Ok(passed)
    }

    async fn list(&mut self, items: &'a [Argument]) -> Flow<Value> {
        let items = self.arguments(items).await?;
        let id = self.heap.new_list(Value::Int(0), None);
        for item in &items {
            let value = self.own(item.operand()).await?;
            match &item.name {
                Some(name) => self.heap.set_field(id, name, value),
                None => self.heap.push(id, value),
            }
        }
        if items.iter().any(|item| item.is_ellipsis) {
            let length = self.heap.unknown();
            self.heap.set_length(id, length);
        }
        let is_braces = !self.program.is_python;
        if let Some(list) = self.heap.list_mut(id) {
            list.is_braces = is_braces;
        }
        Ok(Value::Object(id))
    }

    async fn designated(&mut self, items: &'a [(Option<Expression>, Expression)]) -> Flow<Value> {
        let (mut placed, mut next) = (BTreeMap::new(), Some(0));
        for (index, value) in items {
            if let Some(index) = index {
                next = self.evaluate(index).await?.value.int();
            }
            let value = self.evaluate(value).await?;
            let Some(at) = next.filter(|it| (0..MOST_ITEMS as i64).contains(it)) else {
                return Ok(self.heap.unknown());
            };
            placed.insert(at, self.own(value).await?);
            next = Some(at + 1);
        }
        let Value::Object(id) = self.list(&[]).await? else { return Ok(self.heap.unknown()) };
        for at in 0..placed.keys().next_back().map_or(0, |last| last + 1) {
            let value = match placed.remove(&at) {
                Some(value) => value,
                None => self.list(&[]).await?,
            };
            self.heap.push(id, value);
        }
        Ok(Value::Object(id))
    }

    async fn closure(&mut self, function: &'a Function) -> Flow<Value> {
        let visible = self.frame.outer_locals.unwrap_or(self.frame.locals.len());
        let is_used = |it: &&Local| {
            &*it.name == "this" && function.captures.has_this
                || function.mentions.names.contains(&it.name)
        };
        let used: Vec<_> = self.frame.locals[..visible].iter().filter(is_used).cloned().collect();
        let (captures, mut captured) = (&function.captures, Vec::new());
        let mut copies = Vec::new();
        for local in used {
            if captures.copies_by_default && !captures.shared.contains(&local.name) {
                copies.push((local.name, self.read(local.cell)));
            } else {
                captured.push(Local { is_owned: false, ..local });
            }
        }
        for (name, value) in &captures.copied {
            copies.push((name.clone(), self.evaluate(value).await?));
        }
        for (name, operand) in copies {
            let value = self.own(operand).await?;
            let cell = self.heap.cell(value, Location::Variable(name.clone()));
            captured.push(Local { name, cell, is_owned: false });
        }
        let (binding, class) = (Binding::Instance, self.frame.class);
        let closure = Closure { function, captured, binding, class };
        let value = Value::Object(self.heap.object(Kind::Closure(closure)));
        // A module's functions and methods are entry points of their own.
        if self.frame.function.is_some() || function.name.contains("lambda") {
            self.note_handler(&value);
        }
        Ok(value)
    }

    async fn block_value(&mut self, block: &'a [Statement]) -> Flow<Operand> {
        let locals = self.frame.locals.len();
        let mut result = Ok(Value::None.into());
        for statement in block {
            result = match statement {
                Statement::Evaluate(expression) => self.evaluate(expression).await,
                _ => self.execute(statement).await.map(|()| Value::None.into()),
            };
            if result.is_err() {
                break;
            }
        }
        // The value outlives the block's variable that holds it.
        if let Ok(last) = &result
            && self.frame.locals[locals..].iter().any(|it| Some(it.cell) == last.cell)
        {
            result = self.own(last.clone()).await.map(Operand::from);
        }
        self.leave_scope(locals, result).await
    }

    /// Applies `+=` or its like. Returns the old value and the place.
    async fn update(
        &mut self,
        target: &'a Expression,
        operator: Operator,
        by: &Value,
    ) -> Flow<(Value, Operand)> {
        let place = self.evaluate(target).await?;
        let value = self.operate(operator, &place.value, by);
        if let Some(cell) = place.cell {
            self.heap.set(cell, value.clone());
        }
        Ok((place.value, Operand { value, cell: place.cell }))
    }

    pub fn member(&mut self, object: &Value, name: &Name) -> Operand {
        let id = match object {
            Value::Object(id) => *id,
            Value::Unknown(_) => self.heap.pointee(object),
            _ => return self.unknown(),
        };
        if self.heap.field(id, name).is_none()
            && matches!(self.heap[id].kind, Kind::Record(Some(_)))
            && !self.world.globals.named(name).is_empty()
        {
            // It is a static member.
            return self.look_up(None, name);
        }
        let cell = self.heap.part(id, Key::Field(name.clone()));
        self.read(cell)
    }

    pub fn index<'s>(
        &'s mut self,
        list: Operand,
        index: Value,
        access: Access,
        at: Position,
    ) -> Pending<'s, Operand> {
        self.nested(async move |this| {
            let cell = match (&list.value, this.heap.kind(&list.value)) {
                (&Value::Object(id), Some(Kind::List(_))) => match index {
                    Value::Int(back @ ..0) if this.program.is_python => {
                        let index = this.heap.rounds(&list.value).saturating_add(back);
                        return Ok(this.nth(&list.value, index));
                    }
                    Value::Int(index) => return Ok(this.nth(&list.value, index)),
                    _ => this.heap.item(id, &index),
                },
                (&Value::Object(id), Some(&Kind::Map(values))) => {
                    let is_new = this.heap.contains(id, &index) == Some(false);
                    let cell = this.heap.part(id, Key::Item(index));
                    if let Some(typed) = values.filter(|_| is_new) {
                        let value = this.default_value(typed, true, at).await?;
                        this.heap.set(cell, value);
                    }
                    cell
                }
                (_, Some(Kind::Record(_) | Kind::Instance(_))) => {
                    let name = if this.program.is_python { "__getitem__" } else { "operator[]" };
                    let answer = this.call_own_method(&list, name, vec![index.into()], at).await?;
                    return Ok(answer.unwrap_or_else(|| this.unknown()));
                }
                (Value::Unknown(_) | Value::Named(_), _) => {
                    // Reading a slice only makes another view.
                    if this.program.is_python && (access == Access::Write || index.int().is_some())
                    {
                        this.use_array(&list.value, access == Access::Write, at);
                    }
                    let pointee = this.heap.pointee(&list.value);
                    this.heap.item(pointee, &index)
                }
                _ => {
                    let pointer = this.raw_pointer(&list.value);
                    let pointer = this.operate(Operator::Add, &pointer, &index);
                    return this.dereference(pointer.into(), access, at).await;
                }
            };
            Ok(this.read(cell))
        })
    }

    pub async fn dereference(
        &mut self,
        pointer: Operand,
        access: Access,
        at: Position,
    ) -> Flow<Operand> {
        let raw = self.raw_pointer(&pointer.value);
        match raw {
            Value::Address(address) if access != Access::Address => {
                self.touch(address, None, access == Access::Write, at);
            }
            Value::Element(map, position) if self.heap.is_map(map) => {
                let entry = self.heap.entries(map).into_iter().nth(position as usize);
                let pair = entry.map(|it| self.pair_for(it).into());
                return Ok(pair.unwrap_or_else(|| self.unknown()));
            }
            Value::Object(id) if self.heap.list(id).is_none() => {
                let inner = self.call_own_method(&pointer, "operator->", Vec::new(), at).await?;
                let cell = inner.and_then(|inner| self.pointee_cell(&inner.value));
                return Ok(cell.map_or(pointer, |cell| self.read(cell)));
            }
            Value::Named(_) => return Ok(pointer),
            _ => {}
        }
        let cell = self.pointee_cell(&raw).unwrap_or_else(|| {
            let location = match raw {
                Value::Address(address) => Location::Memory(address),
                _ => Location::Outside("".into()),
            };
            let contents = self.heap.unknown();
            self.heap.cell(contents, location)
        });
        Ok(self.read(cell))
    }

    /// What a pointer points to, if we keep it.
    pub fn pointee_cell(&mut self, pointer: &Value) -> Option<Cell> {
        let (id, index) = match *pointer {
            Value::Pointer(cell) => return Some(cell),
            Value::Element(list, index) => (list, index),
            Value::Object(list) if self.heap.list(list).is_some() => (list, 0),
            Value::Unknown(_) => (self.heap.pointee(pointer), 0),
            Value::Address(Address { base, offset, .. }) if self.world.acl.is_pageable(base) => {
                (self.heap.pointee(pointer), offset? as i64)
            }
            _ => return None,
        };
        Some(self.heap.item(id, &Value::Int(index)))
    }

    async fn address_of(&mut self, place: &'a Expression) -> Flow<Value> {
        let (base, index) = match &place.form {
            Form::Index(base, index) => {
                (self.evaluate(base).await?, self.evaluate(index).await?.value)
            }
            Form::Dereference(pointer) => {
                let pointer = self.evaluate(pointer).await?.value;
                return Ok(self.raw_pointer(&pointer));
            }
            _ => {
                let operand = self.locate(place, Access::Address).await?;
                return Ok(self.pointer_to(operand));
            }
        };
        let raw = self.raw_pointer(&base.value);
        let is_list = raw.object().is_some_and(|id| self.heap.list(id).is_some());
        if is_list || matches!(raw, Value::Address(_) | Value::Element(..)) {
            return Ok(self.operate(Operator::Add, &raw, &index));
        }
        let item = self.index(base, index, Access::Address, place.at).await?;
        Ok(self.pointer_to(item))
    }

    pub fn pointer_to(&mut self, Operand { value, cell }: Operand) -> Value {
        match (cell, &value) {
            (Some(cell), _) => self.heap.pointer_to(cell),
            (None, Value::Object(_)) => Value::Pointer(self.heap.cell(value, Location::Nowhere)),
            (None, Value::Named(_)) => value,
            (None, _) => self.heap.unknown(),
        }
    }
}
