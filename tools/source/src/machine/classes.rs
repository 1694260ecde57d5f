//! Making C++ objects: initializers, conversions and constructors.

use crate::prelude::*;

/// Only this many objects of an array are constructed. The others are unknown.
const MOST_CONSTRUCTED: i64 = 64;

impl<'a> Machine<'a> {
    pub fn class_of(&self, typed: ResolvedType<'a>) -> Option<&'a Class> {
        let is_object = typed.pointers == 0 && typed.lengths.is_empty() && !typed.named.is_std;
        self.program.class(typed.name(), self.frame.file).filter(|_| is_object)
    }

    /// A variable or parameter with its first value.
    pub(super) async fn local(
        &mut self,
        name: &Name,
        typed: ResolvedType<'a>,
        operand: Operand,
        location: Location,
        at: Position,
    ) -> Flow<Local> {
        let name = name.clone();
        let (value, is_owned) = match (typed.reference, operand.cell) {
            _ if self.program.is_python => (operand.value, false),
            (Some(_), Some(cell)) => return Ok(Local { name, cell, is_owned: false }),
            _ => (self.converted(typed, operand, at).await?, true),
        };
        Ok(Local { name, cell: self.heap.typed_cell(value, location, typed.layout()), is_owned })
    }

    fn braces(&self, value: &Value) -> Option<ObjectId> {
        value.object().filter(|&id| self.heap.list(id).is_some_and(|list| list.is_braces))
    }

    /// Converts the operand to a value of this type, which the caller owns.
    pub fn converted<'s>(
        &'s mut self,
        typed: ResolvedType<'a>,
        operand: Operand,
        at: Position,
    ) -> Pending<'s, Value> {
        self.nested(async move |this| {
            if let Some(braces) = this.braces(&operand.value) {
                return this.convert_braces(typed, braces, at).await;
            }
            if typed.is_scalar() {
                let value = this.as_scalar(&operand, at).await?;
                // We keep no fractions, and dividing whole numbers would give another result.
                if typed.layout().is_fraction() {
                    return Ok(this.heap.unknown());
                }
                return Ok(typed.layout().convert(this.decayed(&value)));
            }
            let is_object = this.class_of(typed).is_some() || typed.name().ends_with("_ptr");
            match (&operand.value, this.heap.kind(&operand.value)) {
                (_, Some(Kind::SmartPointer(_))) if typed.name() == "weak_ptr" => {}
                (Value::Unknown(_), _) | (_, Some(Kind::Record(_) | Kind::SmartPointer(_))) => {
                    return this.own(operand).await;
                }
                _ if is_object => {}
                _ => return this.own(operand).await,
            }
            this.construct(typed, vec![operand.into()], at).await
        })
    }

    /// Converts an object through its class's conversion operator, if it has one.
    pub async fn as_scalar(&mut self, operand: &Operand, at: Position) -> Flow<Value> {
        if !matches!(self.heap.kind(&operand.value), Some(Kind::Record(Some(_)))) {
            return Ok(operand.value.clone());
        }
        let converted = self.call_own_method(operand, "operator", Vec::new(), at).await?;
        Ok(converted.map_or(operand.value.clone(), |it| it.value))
    }

    async fn convert_braces(
        &mut self,
        typed: ResolvedType<'a>,
        braces: ObjectId,
        at: Position,
    ) -> Flow<Value> {
        let whole = Value::Object(braces);
        let values = self.heap.values(&whole);
        if let ([only], [_, ..]) = (&values[..], typed.lengths)
            && let Some(inner) = self.braces(only)
        {
            // A `std::array` may have a second pair of braces around all its items.
            let has_lists =
                self.heap.values(only).iter().filter(|it| self.braces(it).is_some()).count() > 1;
            if typed.named.is_std_array
                && (typed.inner().is_scalar() || has_lists && typed.lengths.len() == 1)
            {
                return Box::pin(self.convert_braces(typed, inner, at)).await;
            }
        }
        let list = match typed.lengths.first() {
            Some(length) => {
                let length = match length {
                    Some(length) => self.evaluate(length).await?.value,
                    None => self.heap.length(&whole),
                };
                Some((typed.inner(), Some(length)))
            }
            None => self.sequence_element(typed).map(|element| (element, None)),
        };
        if let Some((element, length)) = list {
            let id = self.heap.new_list(Value::Int(0), Some(element));
            for value in values {
                let value = self.converted(element, value.into(), at).await?;
                self.heap.push(id, value);
            }
            let length = length.unwrap_or_else(|| self.heap.length(&whole));
            self.resize(id, length, true, at).await?;
            return Ok(Value::Object(id));
        }
        if matches!(typed.name(), "auto" | "" | "tuple") && values.len() != 1 {
            if let Some(list) = self.heap.list_mut(braces) {
                list.is_braces = false;
            }
            return Ok(whole);
        }
        let mut arguments: Vec<_> = values.into_iter().map(Passed::from).collect();
        for (key, &cell) in &self.heap[braces].parts {
            let name = if let Key::Field(name) = key { Some(name.clone()) } else { continue };
            arguments.push(Passed { name, ..self.heap.get(cell).into() });
        }
        self.construct(typed, arguments, at).await
    }

    /// Gives a list its length, and default values where it grows.
    pub async fn resize(
        &mut self,
        id: ObjectId,
        length: Value,
        is_zeroed: bool,
        at: Position,
    ) -> Flow {
        let Some(list) = self.heap.list(id) else { return Ok(()) };
        let (element, kept) = (list.element, list.items.len() as i64);
        self.heap.set_length(id, length.clone());
        let Some(element) = element else { return Ok(()) };
        if element.is_scalar() || element.name() == "string" {
            let fill = self.default_value(element, is_zeroed, at).await?;
            self.heap.set_fill(id, Some(fill).filter(|fill| !fill.is_unknown()));
        } else if self.class_of(element).is_some()
            || self.is_library_type(element)
            || !element.lengths.is_empty()
        {
            let count = self.heap.guesses.count(&length, self.heap.guesses.rounds_for(&length));
            for index in kept..count.min(MOST_CONSTRUCTED) {
                let value = self.default_value(element, is_zeroed, at).await?;
                let cell = self.heap.item(id, &Value::Int(index));
                self.heap.set(cell, value);
            }
        }
        Ok(())
    }

    /// What a variable without an initializer holds.
    pub fn default_value<'s>(
        &'s mut self,
        typed: ResolvedType<'a>,
        is_zeroed: bool,
        at: Position,
    ) -> Pending<'s, Value> {
        self.nested(async move |this| match typed.lengths.first() {
            Some(length) => {
                let length = match length {
                    Some(length) => this.evaluate(length).await?.value,
                    None => this.heap.unknown(),
                };
                let id = this.heap.new_list(Value::Int(0), Some(typed.inner()));
                this.resize(id, length, is_zeroed, at).await?;
                Ok(Value::Object(id))
            }
            None if typed.is_scalar() && is_zeroed && !typed.layout().is_fraction() => {
                Ok(Value::Int(0))
            }
            // In a fragment, lines that were left out set it.
            None if typed.is_scalar() && this.world.is_fragment => Ok(this.heap.guesses.outside()),
            None if typed.is_scalar() => Ok(this.heap.unknown()),
            None if let Some(class) = this.class_of(typed) => {
                this.make(class, Vec::new(), is_zeroed, at).await
            }
            None => this.construct(typed, Vec::new(), at).await,
        })
    }

    /// Evaluates `Type(arguments)`.
    pub fn construct<'s>(
        &'s mut self,
        typed: ResolvedType<'a>,
        arguments: Vec<Passed>,
        at: Position,
    ) -> Pending<'s, Value> {
        self.nested(async move |this| {
            let only = arguments.first().filter(|it| arguments.len() == 1 && it.name.is_none());
            let class = this.class_of(typed);
            match (only, class) {
                (Some(only), _) if typed.is_scalar() => this.converted(typed, only.operand(), at).await,
                (None, _) if typed.is_scalar() || !typed.lengths.is_empty() => this.default_value(typed, true, at).await,
                (Some(only), Some(class))
                    if matches!(this.heap.kind(&only.value), Some(Kind::Record(Some(it))) if it.name == class.name) =>
                {
                    this.own(only.operand()).await
                }
                (_, Some(class)) => this.make(class, arguments, true, at).await,
                _ if typed.name() == "HcclSendRecvItem" && arguments.len() > 1 => this.tuple(&arguments).await,
                _ if let Some(value) = this.library_object(typed, &arguments, at).await? => Ok(value),
                (Some(only), _) if matches!(typed.name(), "auto" | "" | "function") => this.own(only.operand()).await,
                _ => Ok(this.unseen_object(typed, &arguments, at)),
            }
        })
    }

    pub(super) async fn make(
        &mut self,
        class: &'a Class,
        arguments: Vec<Passed>,
        is_zeroed: bool,
        at: Position,
    ) -> Flow<Value> {
        let id = self.heap.object(Kind::Record(Some(class)));
        self.heap[id].made_at = Some(at);
        // The constructor gets a cell of its own, so that the variable which takes the object gives
        // it its name.
        let cell = self.heap.cell(Value::None, Location::Nowhere);
        self.heap.lend(cell, id);
        self.run_constructor(class, cell, arguments, is_zeroed, at).await?;
        Ok(Value::Object(id))
    }

    pub(super) fn run_constructor<'s>(
        &'s mut self,
        class: &'a Class,
        object: Cell,
        arguments: Vec<Passed>,
        is_zeroed: bool,
        at: Position,
    ) -> Pending<'s, ()> {
        self.nested(async move |this| {
            let all = this.program.functions_named(&class.name).iter();
            let own = all.filter(|function| function.owner.as_ref() == Some(&class.name));
            if let Some(constructor) = this.best_overload(own.clone(), &arguments) {
                this.invoke_function(constructor, Some(object), arguments, at).await?;
                return Ok(());
            }
            let is_declared =
                |it: &Function| it.body.is_none() && it.parameters.len() == arguments.len();
            let is_unseen = own.into_iter().any(is_declared);
            let locals = vec![this.this_local(object)];
            this.push_frame(Frame { file: class.at.file, locals, ..Frame::default() });
            let given = if is_unseen { &[][..] } else { &arguments };
            let result = this.fill_members(class, None, given, is_zeroed).await;
            this.pop_frame();
            if is_unseen {
                let escaped: Vec<_> =
                    arguments.into_iter().chain([Value::Pointer(object).into()]).collect();
                this.call_unseen(&class.name, &escaped, at);
            }
            result
        })
    }

    /// Runs a constructor's initializer list, once its parameters are in scope.
    pub(super) async fn initialize_members(&mut self, constructor: &'a Function) -> Flow {
        let Some(class) = self.program.class(&constructor.name, constructor.at.file) else {
            return Ok(());
        };
        if let ([(name, arguments)], Some(object)) = (&constructor.initializers[..], self.this())
            && *name == class.name
        {
            let arguments = self.arguments(arguments).await?;
            return self.run_constructor(class, object, arguments, false, constructor.at).await;
        }
        self.fill_members(class, Some(constructor), &[], false).await
    }

    /// Initializes the bases and the members. `given` holds an aggregate's values.
    async fn fill_members(
        &mut self,
        class: &'a Class,
        constructor: Option<&'a Function>,
        given: &[Passed],
        is_zeroed: bool,
    ) -> Flow {
        let (Some(object), Some(id)) = (self.this(), self.this_object()) else { return Ok(()) };
        let initializers = constructor.map_or(&[][..], |it| &it.initializers);
        let initializer =
            |name: &Name| initializers.iter().find(|(it, _)| it == name).map(|(_, it)| it);
        let at = constructor.map_or(class.at, |it| it.at);
        for base in class.bases.iter().filter(|base| **base != class.name) {
            let arguments = self.arguments(initializer(base).map_or(&[], Vec::as_slice)).await?;
            match self.program.class(base, class.at.file) {
                Some(base) => self.run_constructor(base, object, arguments, is_zeroed, at).await?,
                None => _ = self.escape_arguments(&arguments, None),
            }
        }
        for (index, field) in class.fields.iter().enumerate() {
            let (typed, key) =
                (ResolvedType::of(&field.kind, self.program), Key::Field(field.name.clone()));
            let location = Location::Part(id, key.clone());
            let named = given.iter().find(|it| it.name.as_ref() == Some(&field.name));
            let value = named.or(given.get(index).filter(|it| it.name.is_none()));
            let cell = match (initializer(&field.name), value) {
                (Some(arguments), _) => {
                    let mut arguments = self.arguments(arguments).await?;
                    let bound = arguments.pop_if(|_| typed.reference.is_some());
                    let value = match (bound, typed.lengths) {
                        (Some(Passed { cell: Some(cell), .. }), _) => {
                            self.heap[id].parts.insert(key, cell);
                            continue;
                        }
                        (Some(only), _) => only.value,
                        (None, [_, ..]) => {
                            let braces =
                                self.heap.list_of(arguments.into_iter().map(|it| it.value));
                            self.convert_braces(typed, braces.object().unwrap_or(id), at).await?
                        }
                        (None, []) => self.construct(typed, arguments, at).await?,
                    };
                    self.heap.typed_cell(value, location, typed.layout())
                }
                (None, Some(value)) => {
                    self.local(&field.name, typed, value.operand(), location, at).await?.cell
                }
                (None, None) => self.create(field, location, is_zeroed).await?.cell,
            };
            self.heap[id].parts.insert(key, cell);
        }
        Ok(())
    }

    /// Evaluates a `new` expression.
    pub async fn allocate(
        &mut self,
        typed: ResolvedType<'a>,
        arguments: Vec<Passed>,
        at: Position,
    ) -> Flow<Value> {
        if let (Some(Some(length)), Some(size @ ..8)) =
            (typed.lengths.first(), typed.inner().layout().size)
        {
            let length = self.evaluate(length).await?.value;
            let bytes = self.operate(Operator::Multiply, &length, &Value::Int(size.into()));
            let pointer = ResolvedType { pointers: 1, lengths: &[], ..typed };
            return Ok(pointer.layout().convert(self.malloc(&bytes, at.into())));
        }
        let value = self.construct(typed, arguments, at).await?;
        Ok(match typed.lengths {
            [] => Value::Pointer(self.heap.typed_cell(value, Location::Nowhere, typed.layout())),
            _ => self.decayed(&value),
        })
    }
}
