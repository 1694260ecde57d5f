//! Calls: finding the function, and running it.

use aclguard_checker::vendor::is_vendor_name;

use crate::cpp::LAUNCH;
use crate::prelude::*;
use crate::syntax::{Call, Variadic};

/// A deeper call counts as one of a function that we cannot see.
const DEEPEST_CALL: usize = super::DEEPEST - 100;
const MOST_UNKNOWN_RECURSION: usize = 2;
/// A function with fewer levels above a call that was too deep only led there, and did not recurse.
const RUNAWAY_LEVELS: usize = 2;

impl<'a> Machine<'a> {
    pub(super) fn call<'s>(&'s mut self, call: &'a Call) -> Pending<'s, Operand> {
        self.nested(async move |this| {
            let site = CallSite { at: call.callee.at, receiver: call.receiver.as_deref() };
            match &call.callee.form {
                Form::Call(launch)
                    if let Form::Member(kernel, name) = &launch.callee.form
                        && &**name == LAUNCH =>
                {
                    let settings = this.arguments(&launch.arguments).await?;
                    let arguments = this.arguments(&call.arguments).await?;
                    this.launch_kernel(kernel.name(), &settings, &arguments, site.at);
                    Ok(Value::Int(0).into())
                }
                Form::Member(object, name) => {
                    let is_cast = is_cast(object);
                    let object = this.evaluate(object).await?;
                    if let (Value::Unknown(_) | Value::None, Some(path)) =
                        (&object.value, &call.vendor_path)
                    {
                        let arguments = this.arguments(&call.arguments).await?;
                        return this
                            .python_function(path, arguments, site)
                            .await
                            .map(Operand::from);
                    }
                    let callees = this.program.functions_named(name);
                    let arguments = this.arguments_for(callees, &call.arguments).await?;
                    if is_cast && this.calls_itself(&object, name, &arguments) {
                        return Ok(this.call_unseen_method(&object, name, &arguments, site.at));
                    }
                    this.call_method(object, name, arguments, site).await
                }
                Form::Name(name) | Form::Scoped(_, name) if !this.program.is_python => {
                    let scope = match &call.callee.form {
                        Form::Scoped(scope, _) => Some(scope),
                        _ => None,
                    };
                    let callees = this.program.functions_named(name);
                    let arguments = this.arguments_for(callees, &call.arguments).await?;
                    this.call_by_name(call, scope, name, arguments, site).await
                }
                _ => {
                    let function = this.evaluate(&call.callee).await?.value;
                    let arguments = this.arguments(&call.arguments).await?;
                    match (&function, call.callee.name()) {
                        (Value::Unknown(_) | Value::None, _)
                            if let Some(path) = &call.vendor_path =>
                        {
                            this.python_function(path, arguments, site).await.map(Operand::from)
                        }
                        (Value::Unknown(_), Some(name)) => {
                            Ok(this.call_unseen(name, &arguments, site.at))
                        }
                        _ => this.call_value(function, arguments, site).await,
                    }
                }
            }
        })
    }

    /// A base that casts itself to its template parameter means a class that we may not have.
    fn calls_itself(&self, object: &Operand, name: &str, arguments: &[Passed]) -> bool {
        let Some(&Kind::Record(Some(class))) = self.heap.kind(&object.value) else { return false };
        let method = self.find_method(&class.name, name, arguments);
        object.value.object() == self.this_object()
            && method.zip(self.frame.function).is_some_and(|(one, other)| std::ptr::eq(one, other))
    }

    async fn call_by_name(
        &mut self,
        call: &'a Call,
        scope: Option<&'a Name>,
        name: &'a Name,
        arguments: Vec<Passed>,
        site: CallSite<'a>,
    ) -> Flow<Operand> {
        let program = self.program;
        self.declare_globals(name).await?;
        if let Some(cell) = self.variable(name).filter(|_| scope.is_none()) {
            let function = self.heap.get(cell);
            if function.is_unknown() && !matches!(function, Value::Named(_)) {
                return Ok(self.call_unseen(name, &arguments, site.at));
            }
            return self.call_value(function, arguments, site).await;
        }
        let is_ours = scope.is_none_or(|scope| {
            program.namespaces.contains(scope)
                || program.classes.contains_key(scope)
                || program.aliases.contains_key(scope)
        });
        if let Some(kind) = &call.as_type
            && let typed = ResolvedType::of(kind, program)
            && (typed.is_scalar()
                || self.is_library_type(typed)
                || (is_ours && self.class_of(typed).is_some()))
        {
            let value = self.construct(typed, arguments, site.at).await?;
            return Ok(self.temporary(value));
        }
        if is_ours {
            let own_class =
                match self.heap.kind(&self.this().map_or(Value::None, |it| self.heap.get(it))) {
                    Some(Kind::Record(Some(class))) => Some(&class.name),
                    _ => self.frame.function.and_then(|function| function.owner.as_ref()),
                };
            let class = scope.or(own_class);
            if let Some(method) = class.and_then(|class| self.find_method(class, name, &arguments))
            {
                return self.invoke_function(method, self.this(), arguments, site.at).await;
            }
            if let Some(function) = self.find_function(name, &arguments) {
                return self.invoke_function(function, None, arguments, site.at).await;
            }
        }
        let types = call.as_type.as_ref().map_or(&[][..], |kind| &kind.arguments);
        let result = match is_vendor_name(name) {
            true => Some(self.call_vendor(name, &arguments, site).await?.into()),
            false => self.cpp_function(name, types, &arguments, site).await?,
        };
        Ok(result.unwrap_or_else(|| match scope.map(|scope| &**scope) {
            Some("std") => self.call_standard(&arguments),
            _ => self.call_unseen(name, &arguments, site.at),
        }))
    }

    /// Picks the overload with a body that the arguments fit best.
    pub(super) fn best_overload(
        &self,
        candidates: impl DoubleEndedIterator<Item = &'a Function>,
        arguments: &[Passed],
    ) -> Option<&'a Function> {
        let fit = |function: &&'a Function| {
            let parameters = &function.parameters;
            let variadic = parameters.last().is_some_and(|last| last.variadic.is_some());
            let has_default = |index| self.default_of(function, index).is_some();
            let is_callable = (arguments.len() <= parameters.len() || variadic)
                && (arguments.len() + usize::from(variadic)..parameters.len()).all(has_default);
            let each = parameters.iter().zip(arguments).map(|(it, passed)| self.fit(it, passed));
            let nearness = self.program.texts.closeness(self.frame.file, function.at.file);
            // An overload that calls its own name mostly passes the call on to another.
            let is_other = self.frame.function.is_none_or(|it| !std::ptr::eq(it, *function));
            (is_callable || arguments.iter().any(|it| it.is_ellipsis))
                .then(|| (each.sum::<i32>(), nearness, is_other))
        };
        let defined = candidates.filter(|function| function.body.is_some());
        defined.filter(|it| fit(it).is_some()).rev().max_by_key(fit)
    }

    fn fit(&self, parameter: &'a Parameter, passed: &Passed) -> i32 {
        let typed = ResolvedType::of(&parameter.kind, self.program);
        let is_text = matches!((typed.name(), typed.pointers), ("string", 0) | ("char", 1));
        let fits = match (&passed.value, self.heap.kind(&passed.value)) {
            (Value::Unknown(_), _)
                if passed.cell.is_some_and(|it| self.heap.layout(it).size.is_some())
                    && typed.is_scalar() =>
            {
                true
            }
            (Value::Unknown(_), _) => return i32::from(self.class_of(typed).is_none()),
            (Value::Text(_), _) => is_text,
            (Value::Int(0), _) if passed.is_number && typed.pointers > 0 => return 1,
            (Value::Int(value), _) => typed.is_scalar() && (typed.pointers == 0 || *value == 0),
            (Value::Address(_), _) => typed.layout().size == Some(8),
            (Value::Pointer(_) | Value::Element(..), _) => typed.pointers > 0,
            (_, Some(Kind::Record(Some(class)))) => {
                let classes = self.program.class_and_bases(&class.name, class.at.file);
                classes.contains(&&typed.named.name)
            }
            (_, Some(Kind::SmartPointer(_))) => typed.name().ends_with("_ptr"),
            (_, Some(Kind::List(list))) => {
                let inner =
                    typed.named.arguments.first().map(|it| ResolvedType::of(it, self.program));
                let same = |(a, b): (ResolvedType<'_>, ResolvedType<'_>)| a.name() == b.name();
                return i32::from(!typed.is_scalar())
                    + i32::from(inner.zip(list.element).is_some_and(same));
            }
            _ => !typed.is_scalar(),
        };
        let wants_temporary = typed.reference == Some(Reference::Rvalue);
        2 * i32::from(fits) - i32::from(wants_temporary && passed.cell.is_some())
    }

    /// A default argument, which may stand on the function's declaration.
    fn default_of(&self, function: &'a Function, index: usize) -> Option<&'a Expression> {
        let is_same = |other: &&Function| {
            other.owner == function.owner && other.parameters.len() == function.parameters.len()
        };
        let declarations = self.program.functions_named(&function.name).iter().filter(is_same);
        let mut all = std::iter::once(function).chain(declarations);
        all.find_map(|it| it.parameters[index].default.as_ref())
    }

    fn find_function(&self, name: &str, arguments: &[Passed]) -> Option<&'a Function> {
        let all = self.program.functions_named(name).iter();
        self.best_overload(all.filter(|function| !self.program.is_method(function)), arguments)
    }

    fn find_method(
        &self,
        class: &'a Name,
        name: &str,
        arguments: &[Passed],
    ) -> Option<&'a Function> {
        let all = self.program.functions_named(name);
        if all.is_empty() {
            return None;
        }
        self.program.class_and_bases(class, self.frame.file).into_iter().find_map(|class| {
            self.best_overload(all.iter().filter(|it| it.owner.as_ref() == Some(class)), arguments)
        })
    }

    /// Calls a method of the program's own. Returns `None` if the object's class does not define
    /// it.
    pub fn call_own_method<'s>(
        &'s mut self,
        object: &'s Operand,
        name: &'s str,
        arguments: Vec<Passed>,
        at: Position,
    ) -> Pending<'s, Option<Operand>> {
        self.nested(async move |this| match this.heap.kind(&object.value) {
            Some(&Kind::Record(Some(class))) => {
                let Some(method) = this.find_method(&class.name, name, &arguments) else {
                    return Ok(None);
                };
                let new_cell = || this.heap.cell(object.value.clone(), Location::Nowhere);
                let cell = object.cell.unwrap_or_else(new_cell);
                this.invoke_function(method, Some(cell), arguments, at).await.map(Some)
            }
            Some(Kind::Instance(_)) => {
                let Some(method) = this.python_member(&object.value, name) else { return Ok(None) };
                this.call_value(method.value, arguments, at.into()).await.map(Some)
            }
            _ => Ok(None),
        })
    }

    pub fn call_method<'s>(
        &'s mut self,
        object: Operand,
        name: &'s Name,
        arguments: Vec<Passed>,
        site: CallSite<'a>,
    ) -> Pending<'s, Operand> {
        self.nested(async move |this| {
            if this.program.is_python {
                return this.call_attribute(object, name, arguments, site).await;
            }
            let own = this.call_own_method(&object, name, arguments.clone(), site.at).await?;
            if let Some(result) = own {
                return Ok(result);
            }
            if let Some(cell) = object.value.object().and_then(|id| this.heap.field(id, name)) {
                return this.call_value(this.heap.get(cell), arguments, site).await;
            }
            if let Some(result) = this.cpp_method(&object, name, &arguments, site.at).await? {
                return Ok(result);
            }
            Ok(this.call_unseen_method(&object, name, &arguments, site.at))
        })
    }

    pub fn call_value<'s>(
        &'s mut self,
        function: Value,
        mut arguments: Vec<Passed>,
        site: CallSite<'a>,
    ) -> Pending<'s, Operand> {
        self.nested(async move |this| match (&function, this.heap.kind(&function).cloned()) {
            (_, Some(Kind::Closure(closure))) if closure.function.is_generator => {
                Ok(Value::Object(this.heap.object(Kind::Generator(closure, arguments))).into())
            }
            (_, Some(Kind::Closure(closure))) => {
                this.invoke(frame_for(closure, site.at), arguments).await.map(|(result, _)| result)
            }
            (_, Some(Kind::Bound(function, first))) => {
                arguments.splice(..0, first);
                this.call_value(function, arguments, site).await
            }
            (&Value::Object(class), Some(Kind::PythonClass(..))) => {
                this.instantiate(class, arguments, site.at).await.map(Operand::from)
            }
            (_, Some(Kind::Record(_) | Kind::Instance(_))) => {
                let name = if this.program.is_python { "__call__" } else { "operator()" };
                let object = function.into();
                let result =
                    this.call_own_method(&object, name, arguments.clone(), site.at).await?;
                Ok(result.unwrap_or_else(|| this.call_unseen(name, &arguments, site.at)))
            }
            (Value::Named(path), _) if this.program.is_python => {
                this.python_function(path, arguments, site).await.map(Operand::from)
            }
            (Value::Named(name), _) => this.call_pointer(name, arguments, site).await,
            _ => Ok(this.call_unseen("a function pointer", &arguments, site.at)),
        })
    }

    /// Calls through a pointer to a C++ function or method.
    async fn call_pointer(
        &mut self,
        name: &Name,
        arguments: Vec<Passed>,
        site: CallSite<'a>,
    ) -> Flow<Operand> {
        if let Some(function) = self.find_function(name, &arguments) {
            return self.invoke_function(function, None, arguments, site.at).await;
        }
        if let Some((first, rest)) = arguments.split_first() {
            let pointer = self.raw_pointer(&first.value);
            let object =
                if let Value::Pointer(cell) = pointer { self.read(cell) } else { first.operand() };
            let own = self.call_own_method(&object, name, rest.to_vec(), site.at).await?;
            if let Some(result) = own {
                return Ok(result);
            }
        }
        let methods = self.program.functions_named(name).iter();
        if let Some(method) = self.best_overload(methods, &arguments) {
            return self.invoke_function(method, None, arguments, site.at).await;
        }
        if is_vendor_name(name) {
            return self.call_vendor(name, &arguments, site).await.map(Operand::from);
        }
        let result = self.cpp_function(name, &[], &arguments, site).await?;
        Ok(result.unwrap_or_else(|| self.call_unseen(name, &arguments, site.at)))
    }

    pub(super) fn this_local(&mut self, object: Cell) -> Local {
        let cell = self.heap.cell(Value::Pointer(object), Location::Nowhere);
        Local { name: "this".into(), cell, is_owned: false }
    }

    pub(super) fn frame_of(
        &mut self,
        function: &'a Function,
        this: Option<Cell>,
        at: Option<Position>,
    ) -> Frame<'a> {
        let locals = this.map(|object| self.this_local(object)).into_iter().collect();
        let file = function.at.file;
        Frame { function: Some(function), file, locals, called_at: at, ..Frame::default() }
    }

    pub(super) async fn invoke_function(
        &mut self,
        function: &'a Function,
        this: Option<Cell>,
        arguments: Vec<Passed>,
        at: Position,
    ) -> Flow<Operand> {
        let frame = self.frame_of(function, this, Some(at));
        Ok(self.invoke(frame, arguments).await?.0)
    }

    /// Runs the frame's function. Returns its result and what is left of the frame.
    pub(super) fn invoke<'s>(
        &'s mut self,
        frame: Frame<'a>,
        arguments: Vec<Passed>,
    ) -> Pending<'s, (Operand, Frame<'a>)> {
        self.nested(async move |this| {
            let Some(function) = frame.function else { return Ok((this.unknown(), frame)) };
            let is_level = |it: &&Frame<'a>| it.function.is_some_and(|f| std::ptr::eq(f, function));
            let levels = this.frames.iter().chain([&this.frame]).filter(is_level);
            // With an unknown argument the recursion may have no end that we can see, as in a walk
            // over folders.
            let is_open_ended = levels.clone().count() >= MOST_UNKNOWN_RECURSION
                && arguments.iter().any(|it| matches!(it.value, Value::Unknown(_)));
            // If each level of a recursion that hit the bottom went down again, one that branches
            // would take all the steps.
            let is_runaway = levels.filter(|it| it.has_hit_bottom).count() >= RUNAWAY_LEVELS;
            let is_too_deep = this.depth > DEEPEST_CALL;
            if is_too_deep {
                let running = this.frames.iter_mut().chain([&mut this.frame]);
                running.for_each(|it| it.has_hit_bottom = true);
            }
            if is_too_deep || is_open_ended || is_runaway {
                this.world.chooser.may_have_ended |= this.world.chooser.has_failed;
                let matters = !is_open_ended || function.mentions.has_vendor_call;
                this.world.notes.too_deep.extend(matters.then_some(function.at));
                let object = frame.locals.iter().map(|local| this.heap.get(local.cell).into());
                let escaped: Vec<_> = object.chain(arguments).collect();
                return Ok((this.escape_arguments(&escaped, None), frame));
            }
            if this.world.stage == Stage::Checking {
                this.world.entered.insert(function.at);
            }
            this.push_frame(frame);
            let (shared, temporaries) = (this.frame.locals.len(), this.temporaries.len());
            let mut result = this.run_body(function, arguments).await;
            if !this.program.is_python {
                result = this.leave_scope(shared, result).await;
            }
            let frame = this.pop_frame();
            let result = match result {
                Ok(()) | Err(Jump::Goto(_) | Jump::Close) if this.program.is_python => {
                    Value::None.into()
                }
                Ok(()) | Err(Jump::Goto(_) | Jump::Close | Jump::Break | Jump::Continue) => {
                    this.unknown()
                }
                Err(Jump::Return(result)) => result,
                Err(jump) => return Err(jump),
            };
            this.end_temporaries(temporaries).await?;
            if this.program.is_python {
                let dropped =
                    frame.locals[shared..].iter().map(|it| this.heap.get(it.cell)).collect();
                this.finalize(dropped, &result.value, function.at).await?;
            }
            Ok((if result.cell.is_some() { result } else { this.temporary(result.value) }, frame))
        })
    }

    async fn run_body(&mut self, function: &'a Function, arguments: Vec<Passed>) -> Flow {
        let (mut named, positional): (Vec<_>, Vec<_>) =
            arguments.into_iter().partition(|it| it.name.is_some());
        let mut positional = positional.into_iter().peekable();
        let at = self.frame.called_at.unwrap_or(function.at);
        for (index, parameter) in function.parameters.iter().enumerate() {
            let Parameter { name, kind, variadic, .. } = parameter;
            let value = match variadic {
                Some(Variadic::Positional) => {
                    self.heap.list_of(positional.by_ref().map(|it| it.value)).into()
                }
                Some(Variadic::Named) => {
                    let map = self.heap.object(Kind::Map(None));
                    for Passed { name, value, .. } in named.drain(..) {
                        let cell =
                            self.heap.part(map, Key::Item(Value::Text(name.unwrap_or_default())));
                        self.heap.set(cell, value);
                    }
                    Value::Object(map).into()
                }
                None if let Some(at) =
                    named.iter().position(|it| it.name.as_ref() == Some(name)) =>
                {
                    named.remove(at).operand()
                }
                None if let Some(passed) = positional.next_if(|it| !it.is_ellipsis) => {
                    passed.operand()
                }
                None => {
                    match self.default_of(function, index).filter(|_| positional.peek().is_none()) {
                        Some(default) => self.evaluate(default).await?,
                        None => self.unknown(),
                    }
                }
            };
            let mut typed = ResolvedType::of(kind, self.program);
            if variadic.is_some() {
                let cell = self.heap.cell(value.value, Location::Nowhere);
                self.frame.locals.push(Local::borrowed(name, cell));
                continue;
            }
            if !typed.lengths.is_empty() {
                // An array parameter is the caller's array.
                typed.reference = Some(Reference::Lvalue);
            }
            let local =
                self.local(name, typed, value, Location::Variable(name.clone()), at).await?;
            self.frame.locals.push(local);
        }
        for name in &function.locals {
            let unbound = self.heap.unknown();
            let cell = self.heap.cell(unbound, Location::Variable(name.clone()));
            self.frame.locals.push(Local::borrowed(name, cell));
        }
        if !self.program.is_python && function.owner.as_ref() == Some(&function.name) {
            self.initialize_members(function).await?;
        }
        self.block(function.body.as_deref().unwrap_or_default()).await
    }
}

fn is_cast(object: &Expression) -> bool {
    match &object.form {
        Form::Dereference(inner) => is_cast(inner),
        form => matches!(form, Form::Cast(..)),
    }
}

pub(super) fn frame_for(closure: Closure<'_>, at: Position) -> Frame<'_> {
    let Closure { function, captured, class, .. } = closure;
    let (file, called_at) = (function.at.file, Some(at));
    Frame { function: Some(function), file, locals: captured, called_at, class, ..Frame::default() }
}
