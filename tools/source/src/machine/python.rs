//! What only Python has: modules, classes as values, generators, `with` and `__del__`.

use std::collections::HashSet;

use aclguard_checker::vendor::constant;

use super::Consumer;
use super::calls::frame_for;
use crate::prelude::*;
use crate::syntax::With;

impl<'a> Machine<'a> {
    pub(super) async fn evaluate_python(&mut self, it: &'a Expression) -> Flow<Value> {
        match &it.form {
            Form::Dictionary(pairs) => {
                let map = self.heap.object(Kind::Map(None));
                for (key, value) in pairs {
                    let key = self.evaluate(key).await?.value;
                    let value = self.evaluate(value).await?.value;
                    let cell = self.heap.part(map, Key::Item(key));
                    self.heap.set(cell, value);
                }
                Ok(Value::Object(map))
            }
            Form::Slice(list, from, to) => {
                let list = self.evaluate(list).await?.value;
                let mut bounds = [Value::Int(0), Value::Int(i64::MAX)];
                for (bound, given) in bounds.iter_mut().zip([from, to]) {
                    if let Some(given) = given {
                        *bound = self.evaluate(given).await?.value;
                    }
                }
                Ok(self.slice(&list, &bounds).unwrap_or_else(|| self.heap.unknown()))
            }
            Form::Class(class) => self.define_class(class).await,
            Form::Decorated(decorators, inner) => {
                let mut value = self.evaluate(inner).await?.value;
                for decorator in decorators.iter().rev() {
                    value = self.decorate(decorator, value).await?;
                }
                Ok(value)
            }
            Form::Delete(target) => {
                let place = self.locate(target, Access::Write).await?;
                let unbound = self.unknown();
                self.assign(place, unbound, it.at).await.map(|()| Value::None)
            }
            Form::Yield(value) => {
                let value = self.evaluate(value).await?;
                self.yield_value(value).await.map(|()| Value::None)
            }
            Form::Import(index) => self.import(*index).await,
            _ => Ok(self.heap.unknown()),
        }
    }

    fn slice(&mut self, list: &Value, bounds: &[Value; 2]) -> Option<Value> {
        self.heap.list(list.object()?)?;
        let length =
            self.heap.length(list).int().filter(|it| (0..MOST_ITEMS as i64).contains(it))?;
        let place = |bound: &Value| {
            Some(bound.int().map(|at| if at < 0 { at + length } else { at })?.clamp(0, length))
        };
        let items: Vec<_> =
            (place(&bounds[0])?..place(&bounds[1])?).map(|at| self.nth(list, at).value).collect();
        Some(self.heap.list_of(items))
    }

    /// Runs a module's top level, unless that has begun before.
    pub(super) fn run_module<'s>(
        &'s mut self,
        file: FileId,
        name: &'s str,
    ) -> Pending<'s, ObjectId> {
        self.nested(async move |this| {
            let is_new = !this.world.globals.modules().contains_key(&file);
            let module = this.module(file);
            if let Some(unit) = this.program.unit(file).filter(|_| is_new) {
                this.heap.set_field(module, "__name__", Value::Text(name.into()));
                this.push_frame(Frame { file, ..Frame::default() });
                let result = this.block(&unit.statements).await;
                this.pop_frame();
                match result {
                    // A snippet may be the inside of a function or loop.
                    Err(Jump::Return(_) | Jump::Break | Jump::Continue) => {}
                    result => result?,
                }
            }
            Ok(module)
        })
    }

    async fn import(&mut self, index: usize) -> Flow<Value> {
        let import = &self.program.imports[index];
        let parts: Vec<_> = import.name.split('.').collect();
        let Some(last) = import.files.iter().rposition(Option::is_some) else {
            let name = if import.binds_first { parts[0].into() } else { import.name.clone() };
            return Ok(Value::Named(name));
        };
        let mut modules: Vec<ObjectId> = Vec::new();
        for (index, file) in import.files[..=last].iter().enumerate() {
            let path: Name = parts[..=index].join(".").into();
            let module = match file {
                Some(file) => self.run_module(*file, &path).await?,
                None => self.world.globals.package(path, &mut self.heap),
            };
            if let Some(&package) =
                modules.last().filter(|&&it| self.heap.field(it, parts[index]).is_none())
            {
                self.heap.set_field(package, parts[index], Value::Object(module));
            }
            modules.push(module);
        }
        Ok(match modules[..] {
            [first, ..] if import.binds_first => Value::Object(first),
            _ if last + 1 == parts.len() => Value::Object(modules[last]),
            _ => Value::Named(import.name.clone()),
        })
    }

    pub(super) async fn import_all(&mut self, module: &'a Expression) -> Flow {
        let Value::Object(from) = self.evaluate(module).await?.value else { return Ok(()) };
        let into = self.module(self.frame.file);
        for (key, cell) in self.heap[from].parts.clone() {
            if let Key::Field(name) = key
                && !name.starts_with('_')
            {
                self.heap.set_field(into, &name, self.heap.get(cell));
            }
        }
        Ok(())
    }

    async fn define_class(&mut self, definition: &'a PythonClass) -> Flow<Value> {
        let mut bases = Vec::new();
        for base in &definition.bases {
            bases.push(self.evaluate(base).await?.value);
        }
        let class = self.heap.object(Kind::PythonClass(definition, bases));
        let mut locals = self.frame.locals.clone();
        let outer_locals = Some(locals.len());
        for name in &definition.body.locals {
            let outer = self.variable(name).map(|cell| self.heap.get(cell));
            let (key, value) =
                (Key::Field(name.clone()), outer.unwrap_or_else(|| self.heap.unknown()));
            let cell = self.heap.cell(value, Location::Variable(name.clone()));
            self.heap[class].parts.insert(key, cell);
            locals.push(Local::borrowed(name, cell));
        }
        let file = self.frame.file;
        let frame = Frame { file, locals, outer_locals, class: Some(class), ..Frame::default() };
        self.push_frame(frame);
        let result = self.block(definition.body.body.as_deref().unwrap_or_default()).await;
        self.pop_frame();
        result.map(|()| Value::Object(class))
    }

    async fn decorate(&mut self, decorator: &'a Expression, value: Value) -> Flow<Value> {
        let binding = match decorator.name().map(|name| &**name) {
            Some("staticmethod") => Binding::Nothing,
            Some("classmethod") => Binding::Class,
            Some("property" | "cached_property") => Binding::Property,
            // A setter or a deleter leaves the property's getter in place.
            Some("setter" | "deleter") if let Form::Member(getter, _) = &decorator.form => {
                return Ok(self.evaluate(getter).await?.value);
            }
            _ => {
                // A decorator that we cannot see is taken to keep what the function does.
                let function = self.evaluate(decorator).await?.value;
                if function.is_unknown() {
                    if self.frame.class.is_none() {
                        self.note_handler(&value);
                    }
                    return Ok(value);
                }
                let decorated = self.call_value(function, vec![value.into()], decorator.at.into());
                return Ok(decorated.await?.value);
            }
        };
        if let Some(Kind::Closure(closure)) = value.object().map(|id| &mut self.heap[id].kind) {
            closure.binding = binding;
        }
        Ok(value)
    }

    /// The class and its bases, most derived first, and those that we cannot see.
    pub fn python_bases(&self, class: ObjectId) -> (Vec<ObjectId>, Vec<Value>) {
        let (mut known, mut unseen, mut next) = (vec![class], Vec::new(), 0);
        while let Some(Kind::PythonClass(_, bases)) = known.get(next).map(|&id| &self.heap[id].kind)
        {
            for base in bases {
                match (base, self.heap.kind(base)) {
                    (Value::Object(id), Some(Kind::PythonClass(..))) if !known.contains(id) => {
                        known.push(*id)
                    }
                    (Value::Named(name), _) if matches!(&**name, "object" | "abc.ABC") => {}
                    (Value::Named(_) | Value::Unknown(_), _) => unseen.push(base.clone()),
                    _ => {}
                }
            }
            next += 1;
        }
        (known, unseen)
    }

    /// An attribute that is known to exist. A method comes bound.
    pub fn python_member(&mut self, object: &Value, name: &str) -> Option<Operand> {
        let id = object.object()?;
        let (class, instance, after) = match self.heap[id].kind {
            Kind::PythonClass(..) => (id, None, None),
            _ if let Some(cell) = self.heap.field(id, name) => return Some(self.read(cell)),
            Kind::Instance(class) => (class, Some(id), None),
            Kind::Super(instance, after) => match self.heap[instance].kind {
                Kind::Instance(class) => (class, Some(instance), Some(after)),
                _ => (instance, None, Some(after)),
            },
            _ => return None,
        };
        let classes = self.python_bases(class).0;
        let first = classes.iter().position(|&it| Some(it) == after).map_or(0, |at| at + 1);
        let found = self.read(classes[first..].iter().find_map(|&it| self.heap.field(it, name))?);
        let first = match self.heap.kind(&found.value) {
            Some(Kind::Closure(closure)) => match closure.binding {
                Binding::Instance | Binding::Property => instance,
                Binding::Class => Some(class),
                Binding::Nothing => None,
            },
            _ => None,
        };
        let Some(first) = first else { return Some(found) };
        let bound = Kind::Bound(found.value, vec![Value::Object(first).into()]);
        Some(Value::Object(self.heap.object(bound)).into())
    }

    pub fn attribute<'s>(
        &'s mut self,
        object: Value,
        name: &'s Name,
        access: Access,
        at: Position,
    ) -> Pending<'s, Operand> {
        self.nested(async move |this| {
            if let Value::Named(path) = &object {
                let known = constant(name).map(Value::Int);
                let longer = || Value::Named(format!("{path}.{name}").into());
                return Ok(if path.len() > 256 { this.unknown() } else { known.unwrap_or_else(longer).into() });
            }
            let found = this.python_member(&object, name).filter(|_| access != Access::Write);
            let Some(found) = found else { return Ok(this.member(&object, name)) };
            if let Some(Kind::Bound(function, _)) = this.heap.kind(&found.value)
                && matches!(this.heap.kind(function), Some(Kind::Closure(it)) if it.binding == Binding::Property)
            {
                return this.call_value(found.value, Vec::new(), at.into()).await;
            }
            Ok(found)
        })
    }

    pub(super) async fn call_attribute(
        &mut self,
        object: Operand,
        name: &Name,
        arguments: Vec<Passed>,
        site: CallSite<'a>,
    ) -> Flow<Operand> {
        let is_module = matches!(object.value, Value::Named(_));
        if is_module || self.python_member(&object.value, name).is_some() {
            let function =
                self.attribute(object.value.clone(), name, Access::Read, site.at).await?.value;
            if !matches!(function, Value::Unknown(_)) {
                return self.call_value(function, arguments, site).await;
            }
        }
        let result = self.python_method(&object.value, name, &arguments, site.at).await?;
        let unseen = || self.call_unseen_method(&object, name, &arguments, site.at);
        Ok(result.map_or_else(unseen, Operand::from))
    }

    /// Evaluates `super()`.
    pub fn super_proxy(&mut self) -> Option<Value> {
        let first = &self.frame.function?.parameters.first()?.name;
        let instance = self.heap.get(self.variable(first)?).object()?;
        Some(Value::Object(self.heap.object(Kind::Super(instance, self.frame.class?))))
    }

    pub fn new_instance(&mut self, class: ObjectId) -> Value {
        let id = self.heap.object(Kind::Instance(class));
        self.heap[id].is_open = !self.python_bases(class).1.is_empty();
        Value::Object(id)
    }

    pub(super) async fn instantiate(
        &mut self,
        class: ObjectId,
        arguments: Vec<Passed>,
        at: Position,
    ) -> Flow<Value> {
        let mut instance = Value::None;
        if let Some(new) = self.python_member(&Value::Object(class), "__new__") {
            let all = [vec![Value::Object(class).into()], arguments.clone()].concat();
            instance = self.call_value(new.value, all, at.into()).await?.value;
        }
        if !matches!(self.heap.kind(&instance), Some(Kind::Instance(_))) {
            instance = self.new_instance(class);
        }
        // Until `__init__` returns, only our own stack may refer to it.
        let cell = self.heap.cell(Value::None, Location::Nowhere);
        self.frame.locals.push(Local { name: "".into(), cell, is_owned: false });
        if let Some(id) = instance.object() {
            self.heap.lend(cell, id);
        }
        let object = instance.clone().into();
        let result = self.call_own_method(&object, "__init__", arguments.clone(), at).await;
        self.frame.locals.pop();
        if let (None, Kind::PythonClass(definition, _), Some(id)) =
            (result?, &self.heap[class].kind, instance.object())
        {
            let fields = &definition.annotated;
            for (index, Passed { name, value, .. }) in arguments.into_iter().enumerate() {
                match name.as_ref().or(fields.get(index)) {
                    Some(name) => self.heap.set_field(id, name, value),
                    None => self.escape(&value),
                }
            }
            self.call_own_method(&object, "__post_init__", Vec::new(), at).await?;
        }
        Ok(instance)
    }

    /// Runs `__del__` on the dropped objects that nothing refers to any more.
    pub(super) fn finalize<'s>(
        &'s mut self,
        mut dropped: Vec<Value>,
        kept: &'s Value,
        at: Position,
    ) -> Pending<'s, ()> {
        self.nested(async move |this| {
            dropped.reverse();
            // Other threads' variables are out of reach.
            while let Some(value) = dropped.pop().filter(|_| this.is_alone()) {
                let Some(&Kind::Instance(class)) = this.heap.kind(&value) else { continue };
                let (bases, _) = this.python_bases(class);
                let has_finalizer =
                    bases.iter().any(|&it| this.heap.field(it, "__del__").is_some());
                let is_live = |id: &ObjectId| this.heap[*id].lifetime != Lifetime::Destroyed;
                let Some(id) = value.object().filter(is_live) else { continue };
                if (has_finalizer || this.holds_instances(id))
                    && !this.is_reachable(id, kept, &dropped)
                {
                    this.heap[id].lifetime = Lifetime::Destroyed;
                    this.call_own_method(&value.into(), "__del__", Vec::new(), at).await?;
                    let mut parts = this.heap.cells(id);
                    parts.sort();
                    dropped.extend(parts.into_iter().rev().map(|cell| this.heap.get(cell)));
                }
            }
            Ok(())
        })
    }

    fn holds_instances(&self, id: ObjectId) -> bool {
        let mut parts = self.heap[id].parts.values();
        parts.any(|&cell| matches!(self.heap.kind(&self.heap.get(cell)), Some(Kind::Instance(_))))
    }

    fn is_reachable(&mut self, wanted: ObjectId, kept: &Value, others: &[Value]) -> bool {
        let locals = self.frames.iter().chain([&self.frame]).flat_map(|frame| &frame.locals);
        let mut pending: Vec<_> = locals.map(|local| self.heap.get(local.cell)).collect();
        pending.extend(self.world.globals.modules().values().map(|&module| Value::Object(module)));
        pending.extend(others.iter().chain([kept]).cloned());
        pending.extend(self.world.at_exit.iter().map(|(function, ..)| function.clone()));
        pending.extend(self.world.acl.escaped_objects.iter().map(|&id| Value::Object(id)));
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop() {
            let object = value.object().or(self.heap.known_pointee(&value));
            if let Some(id) = object.filter(|&id| seen.insert(id)) {
                pending.extend(self.heap.cells(id).into_iter().map(|cell| self.heap.get(cell)));
                pending.extend(self.heap.held(id));
            }
        }
        seen.contains(&wanted)
    }

    pub(super) async fn with(&mut self, it: &'a With) -> Flow {
        let (manager, at) = (self.evaluate(&it.manager).await?, it.manager.at);
        if let Some(Kind::Generator(..)) = self.heap.kind(&manager.value) {
            let target = it.target.as_ref();
            return self.iterate_generator(&manager.value, target, &it.body, false).await;
        }
        // It keeps the manager alive, whatever the body does.
        let cell = self.heap.cell(manager.value.clone(), Location::Nowhere);
        self.frame.locals.push(Local { name: "".into(), cell, is_owned: false });
        let entered = self.enter_context(&manager.value, at).await?;
        if let Some(target) = &it.target {
            self.bind(target, entered.into()).await?;
        }
        let result = self.block(&it.body).await;
        if !matches!(result, Err(Jump::Halt | Jump::Exit)) {
            self.exit_context(&manager.value, result.is_err(), at).await?;
        }
        self.frame.locals.pop();
        result
    }

    /// Runs a generator, and `body` at each `yield`.
    pub(super) async fn iterate_generator(
        &mut self,
        generator: &Value,
        target: Option<&'a Pattern>,
        body: &'a [Statement],
        is_loop: bool,
    ) -> Flow {
        let consumer = Consumer::Body { target, body, is_loop, left: None };
        match self.run_generator(generator, consumer).await? {
            Some(Consumer::Body { left: Some(jump), .. }) => Err(jump),
            _ => Ok(()),
        }
    }

    async fn run_generator(
        &mut self,
        generator: &Value,
        consumer: Consumer<'a>,
    ) -> Flow<Option<Consumer<'a>>> {
        let Some(Kind::Generator(closure, arguments)) = self.heap.kind(generator).cloned() else {
            return Ok(None);
        };
        let at = closure.function.at;
        let frame = Frame { consumer: Some(consumer), called_at: None, ..frame_for(closure, at) };
        Ok(self.invoke(frame, arguments).await?.1.consumer)
    }

    /// Runs a generator into a list. Any other value is returned as it is.
    pub async fn collected(&mut self, value: Value) -> Flow<Value> {
        if !matches!(self.heap.kind(&value), Some(Kind::Generator(..))) {
            return Ok(value);
        }
        let list = self.heap.new_list(Value::Int(0), None);
        self.run_generator(&value, Consumer::Collect(list)).await?;
        Ok(Value::Object(list))
    }

    async fn yield_value(&mut self, value: Operand) -> Flow {
        let (target, body, is_loop) = match self.frame.consumer {
            Some(Consumer::Body { target, body, is_loop, .. }) => (target, body, is_loop),
            Some(Consumer::Collect(list)) => {
                self.heap.push(list, value.value);
                return Ok(());
            }
            None => return Ok(()),
        };
        // The consumer's frame is the one below. The generator's waits under it, still reachable.
        let consumer = self.frames.pop().unwrap_or_default();
        let mut generator = std::mem::replace(&mut self.frame, consumer);
        let kept = self.frame.locals.len();
        let unnamed = generator.locals.iter().map(|it| Local { name: "".into(), ..it.clone() });
        self.frame.locals.extend(unnamed);
        let mut result = match target {
            Some(target) => self.bind(target, value).await,
            None => Ok(()),
        };
        if result.is_ok() {
            result = self.block(body).await;
        }
        self.frame.locals.truncate(kept);
        let (jump, own) = match result {
            Ok(()) => (None, Ok(())),
            Err(Jump::Continue) if is_loop => (None, Ok(())),
            Err(Jump::Break) if is_loop => (None, Err(Jump::Close)),
            Err(jump @ (Jump::Halt | Jump::Exit)) => (None, Err(jump)),
            Err(jump @ Jump::Throw(_)) if !is_loop => (None, Err(jump)),
            Err(jump) => (Some(jump), if is_loop { Err(Jump::Close) } else { Ok(()) }),
        };
        if let Some(Consumer::Body { left, .. }) = &mut generator.consumer {
            *left = jump;
        }
        self.push_frame(generator);
        own
    }
}
