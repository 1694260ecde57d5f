//! Copying, moving and destroying C++ objects.

use crate::prelude::*;

impl<'a> Machine<'a> {
    /// An object that ends with the statement, unless something takes it over.
    pub fn temporary(&mut self, value: Value) -> Operand {
        if let Some(id) = value.object().filter(|_| !self.program.is_python) {
            self.heap[id].lifetime = Lifetime::Temporary;
            self.temporaries.push(id);
        }
        value.into()
    }

    pub(super) async fn end_temporaries(&mut self, kept: usize) -> Flow {
        while self.temporaries.len() > kept {
            if let Some(id) = self.temporaries.pop()
                && self.heap[id].lifetime == Lifetime::Temporary
            {
                self.destroy(id).await?;
            }
        }
        Ok(())
    }

    pub(super) fn adopt(&mut self, operand: &Operand) {
        if let Some(id) =
            operand.value.object().filter(|&id| self.heap[id].lifetime == Lifetime::Temporary)
        {
            self.heap[id].lifetime = Lifetime::Live;
        }
    }

    /// Takes a temporary over, or copies a variable.
    pub async fn own(&mut self, operand: Operand) -> Flow<Value> {
        match (operand.value.object(), operand.cell) {
            (Some(id), Some(cell)) if !self.program.is_python => self.copy(id, cell).await,
            (None, Some(_)) if operand.value.is_unknown() && !self.program.is_python => {
                Ok(self.heap.copy_of_unknown(operand.value))
            }
            _ => {
                self.adopt(&operand);
                Ok(operand.value)
            }
        }
    }

    /// Does what `std::move` leads to. We trust that the class's own move leaves nothing to release
    /// behind.
    pub fn take(&mut self, cell: Cell) -> Value {
        let value = self.heap.get(cell);
        let left = match self.heap.kind(&value).cloned() {
            Some(Kind::SmartPointer(smart)) => {
                Kind::SmartPointer(SmartPointer { share: None, ..smart })
            }
            Some(Kind::List(list)) => {
                let empty = self.heap.new_list(Value::Int(0), list.element);
                self.heap.set(cell, Value::Object(empty));
                return value;
            }
            Some(
                kind @ (Kind::Map(_)
                | Kind::StdObject(StdObject::Thread | StdObject::Future | StdObject::Guard)),
            ) => kind,
            Some(Kind::Record(Some(class))) if self.can_move(class) => Kind::Pointee(Value::None),
            _ => return value,
        };
        let left = self.heap.object(left);
        self.heap.set(cell, Value::Object(left));
        value
    }

    /// A class with a destructor and no move of its own is copied even by `std::move`.
    pub fn can_move(&self, class: &'a Class) -> bool {
        let special = |reference| self.special(class, &class.name, reference);
        special(Reference::Rvalue).is_some()
            || special(Reference::Lvalue).is_none_or(|it| it.body.is_none())
    }

    /// The copy or move constructor or assignment.
    fn special(&self, class: &'a Class, name: &str, reference: Reference) -> Option<&'a Function> {
        let takes_own = |function: &&Function| matches!(&function.parameters[..], [it] if it.kind.name == class.name && it.kind.reference == Some(reference));
        let all = self.program.functions_named(name).iter().filter(takes_own);
        all.filter(|it| it.owner.as_ref() == Some(&class.name)).max_by_key(|it| it.body.is_some())
    }

    fn copy<'s>(&'s mut self, id: ObjectId, cell: Cell) -> Pending<'s, Value> {
        self.nested(async move |this| {
            let kind = this.heap[id].kind.clone();
            if let Kind::Record(Some(class)) = kind {
                let copier = this.special(class, &class.name, Reference::Lvalue);
                if copier.is_some_and(|it| it.body.is_some()) {
                    let original = vec![this.read(cell).into()];
                    return this.make(class, original, false, this.here()).await;
                }
                // It cannot be copied, so this is a move that we did not recognize.
                if copier.or(this.special(class, &class.name, Reference::Rvalue)).is_some() {
                    return Ok(this.take(cell));
                }
            }
            let copy = match &kind {
                Kind::SmartPointer(smart) => return Ok(this.share(smart.clone())),
                Kind::List(list) => {
                    let copy = this.heap.new_list(Value::Int(0), list.element);
                    for &item in &list.items {
                        let value = this.own(this.read(item)).await?;
                        this.heap.push(copy, value);
                    }
                    this.heap.set_length(copy, this.heap.get(list.length));
                    this.heap.set_fill(copy, list.fill.clone());
                    copy
                }
                Kind::Record(_) | Kind::Map(_) => this.heap.object(kind.clone()),
                _ => return Ok(Value::Object(id)),
            };
            this.heap[copy].is_open = this.heap[id].is_open;
            for (key, part) in this.heap[id].parts.clone() {
                let cell = if this.is_reference(id, &key) {
                    part
                } else {
                    let value = this.own(this.read(part)).await?;
                    let location = Location::Part(copy, key.clone());
                    this.heap.typed_cell(value, location, this.heap.layout(part))
                };
                this.heap[copy].parts.insert(key, cell);
            }
            Ok(Value::Object(copy))
        })
    }

    fn classes_of(&self, id: ObjectId) -> Vec<&'a Class> {
        let Kind::Record(Some(class)) = self.heap[id].kind else { return Vec::new() };
        self.classes_named(&class.name, class.at.file)
    }

    /// A class and its bases, as far as their definitions are known.
    pub(super) fn classes_named(&self, name: &'a Name, file: FileId) -> Vec<&'a Class> {
        let names = self.program.class_and_bases(name, file).into_iter();
        names.filter_map(|name| self.program.class(name, file)).collect()
    }

    fn is_reference(&self, id: ObjectId, key: &Key) -> bool {
        let mut fields = self.classes_of(id).into_iter().flat_map(|class| &class.fields);
        fields.any(|it| it.kind.reference.is_some() && *key == Key::Field(it.name.clone()))
    }

    pub async fn assign(&mut self, place: Operand, value: Operand, at: Position) -> Flow {
        let is_kept = |cell: &Cell| matches!(self.heap.pointer_to(*cell), Value::Pointer(_));
        let Some(cell) = place.cell.filter(is_kept) else {
            self.suppress_leaks(&value.value);
            return Ok(());
        };
        self.name_after(cell, &value);
        let old = self.heap.get(cell);
        if self.program.is_python {
            self.heap.set(cell, value.value);
            return self.finalize(vec![old], &Value::None, at).await;
        }
        let new = match self.heap.kind(&old).cloned() {
            _ if old == value.value => return Ok(()),
            Some(Kind::SmartPointer(_)) if value.value.object().is_none() => {
                return self.reset_smart(&old, value.value, at).await;
            }
            Some(Kind::Record(Some(class))) => {
                return self.assign_object(class, cell, value, at).await;
            }
            Some(Kind::List(list)) if let Some(from) = value.value.object() => {
                let new = self.own(value).await?;
                if let Some(it) = self.heap.list_mut(new.object().unwrap_or(from)) {
                    (it.is_braces, it.element) = (false, list.element);
                }
                new
            }
            _ if self.heap.layout(cell).is_fraction() => self.heap.unknown(),
            _ if self.heap.layout(cell).size.is_some() => match self.heap.kind(&value.value) {
                Some(Kind::List(list)) if list.is_braces => {
                    self.heap.values(&value.value).pop().unwrap_or(Value::Int(0))
                }
                _ => self.decayed(&value.value),
            },
            // An array cannot be copied, so what takes it is a pointer.
            _ if value.cell.is_some_and(|it| self.heap.layout(it).is_array) => {
                self.decayed(&value.value)
            }
            _ => self.own(value).await?,
        };
        self.heap.set(cell, new);
        match old.object() {
            Some(old) => self.destroy(old).await,
            None => Ok(()),
        }
    }

    async fn assign_object(
        &mut self,
        class: &'a Class,
        cell: Cell,
        value: Operand,
        at: Position,
    ) -> Flow {
        let (place, passed) = (self.read(cell), Passed::from(value.clone()));
        let is_move =
            value.cell.is_none() && self.special(class, "operator=", Reference::Rvalue).is_some();
        if !is_move
            && self.call_own_method(&place, "operator=", vec![passed.clone()], at).await?.is_some()
        {
            return Ok(());
        }
        let new = match self.heap.kind(&value.value) {
            Some(Kind::List(_)) => {
                let items = self.heap.values(&value.value).into_iter().map(Passed::from).collect();
                self.make(class, items, true, at).await?
            }
            _ => self.own(value).await?,
        };
        self.heap.set(cell, new);
        match place.value.object() {
            Some(old) if is_move => self.destroy(old).await,
            // Assigning member by member runs no destructor of the class itself.
            Some(old) => {
                self.destroy_parts(old, self.heap[old].parts.keys().cloned().collect()).await
            }
            None => Ok(()),
        }
    }

    /// What `return` hands to the caller.
    pub(super) async fn returned(&mut self, operand: Operand) -> Flow<Operand> {
        let Some(function) = self.frame.function.filter(|_| !self.program.is_python) else {
            return Ok(operand.value.into());
        };
        let typed = ResolvedType::of(&function.returns, self.program);
        if typed.reference.is_some() && operand.cell.is_some() {
            return Ok(operand);
        }
        let is_object = operand.value.object().is_some() && !typed.is_scalar();
        let local =
            self.frame.locals.iter_mut().find(|it| it.is_owned && Some(it.cell) == operand.cell);
        let operand = match local.filter(|_| is_object) {
            Some(local) => {
                local.is_owned = false;
                operand.value.into()
            }
            None => operand,
        };
        Ok(self.converted(typed, operand, function.at).await?.into())
    }

    pub async fn delete(&mut self, pointer: Value, at: Position) -> Flow {
        match pointer {
            Value::Address(_) => self.free(&pointer, at),
            Value::Element(list, 0) => self.destroy(list).await?,
            Value::Pointer(cell) => self.destroy_contents(cell).await?,
            _ => {}
        }
        Ok(())
    }

    /// Destroys the object in a cell, if it holds one.
    pub async fn destroy_contents(&mut self, cell: Cell) -> Flow {
        let Value::Object(id) = self.heap.get(cell) else { return Ok(()) };
        self.destroy(id).await
    }

    pub fn destroy<'s>(&'s mut self, id: ObjectId) -> Pending<'s, ()> {
        self.nested(async move |this| {
            if this.world.stage == Stage::Surrounding
                && !matches!(this.heap[id].kind, Kind::StdObject(_))
            {
                return Ok(());
            }
            let former = std::mem::replace(&mut this.heap[id].lifetime, Lifetime::Destroyed);
            if former == Lifetime::Destroyed {
                return Ok(());
            }
            match this.heap[id].kind.clone() {
                Kind::Record(Some(_)) => this.run_destructors(id).await,
                Kind::Record(None) | Kind::Map(_) => {
                    this.destroy_parts(id, this.heap[id].parts.keys().cloned().collect()).await
                }
                Kind::List(list) => {
                    for item in list.items {
                        this.destroy_contents(item).await?;
                    }
                    Ok(())
                }
                Kind::SmartPointer(_) => {
                    this.reset_smart(&Value::Object(id), Value::Int(0), this.here()).await
                }
                Kind::StdObject(std_object) => this.destroy_std_object(id, std_object).await,
                _ => Ok(()),
            }
        })
    }

    async fn run_destructors(&mut self, id: ObjectId) -> Flow {
        let cell = self.heap.cell(Value::Object(id), Location::Nowhere);
        let at = self.heap[id].made_at.unwrap_or(self.here());
        for class in self.classes_of(id) {
            let name = format!("~{}", class.name);
            let declared = self.program.functions_named(&name);
            match self.best_overload(declared.iter(), &[]) {
                Some(destructor) => {
                    _ = self.invoke_function(destructor, Some(cell), Vec::new(), at).await?
                }
                None if !declared.is_empty() => self.escape(&Value::Object(id)),
                None => {}
            }
            let fields = class.fields.iter().rev().map(|field| Key::Field(field.name.clone()));
            self.destroy_parts(id, fields.collect()).await?;
        }
        Ok(())
    }

    async fn destroy_parts(&mut self, id: ObjectId, keys: Vec<Key>) -> Flow {
        for key in keys {
            let part = self.heap[id].parts.get(&key).and_then(|&cell| self.heap.get(cell).object());
            if let Some(part) = part.filter(|_| !self.is_reference(id, &key)) {
                self.destroy(part).await?;
            }
        }
        Ok(())
    }
}
