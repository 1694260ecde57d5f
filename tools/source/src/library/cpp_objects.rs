//! The making and ending of the C++ standard library's objects.

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standard {
    Sequence,
    Map,
    SmartPointer,
    Pair,
    Tuple,
    Text,
    Function,
    StdObject(StdObject),
}

fn standard(typed: ResolvedType<'_>) -> Option<Standard> {
    Some(match typed.name() {
        _ if typed.pointers > 0 || !typed.lengths.is_empty() => return None,
        "vector" | "deque" | "list" | "queue" | "stack" | "set" | "unordered_set"
        | "initializer_list" => Standard::Sequence,
        "map" | "unordered_map" => Standard::Map,
        "unique_ptr" | "shared_ptr" | "weak_ptr" => Standard::SmartPointer,
        "pair" => Standard::Pair,
        "tuple" => Standard::Tuple,
        "string" | "string_view" => Standard::Text,
        "function" => Standard::Function,
        "thread" => Standard::StdObject(StdObject::Thread),
        "jthread" => Standard::StdObject(StdObject::Future),
        "lock_guard" | "unique_lock" | "scoped_lock" | "shared_lock" => {
            Standard::StdObject(StdObject::Guard)
        }
        _ => return None,
    })
}

impl<'a> Machine<'a> {
    pub fn is_library_type(&self, typed: ResolvedType<'a>) -> bool {
        let is_shadowed = !typed.named.is_std && self.program.functions.contains_key(typed.name());
        standard(typed).is_some() && self.class_of(typed).is_none() && !is_shadowed
    }

    fn type_argument(&self, typed: ResolvedType<'a>, index: usize) -> Option<ResolvedType<'a>> {
        typed.named.arguments.get(index).map(|argument| ResolvedType::of(argument, self.program))
    }

    pub fn sequence_element(&self, typed: ResolvedType<'a>) -> Option<ResolvedType<'a>> {
        self.type_argument(typed, 0).filter(|_| standard(typed) == Some(Standard::Sequence))
    }

    /// Constructs an object of the standard library. Returns `None` if its type is none that we
    /// know.
    pub fn library_object<'s>(
        &'s mut self,
        typed: ResolvedType<'a>,
        arguments: &'s [Passed],
        at: Position,
    ) -> Pending<'s, Option<Value>> {
        self.nested(async move |this| {
            let Some(standard) = standard(typed) else { return Ok(None) };
            let is_copy = |it: &Passed| match this.heap.kind(&it.value) {
                Some(Kind::SmartPointer(_)) => typed.name() != "weak_ptr",
                Some(Kind::List(list)) => standard == Standard::Sequence && !list.is_braces,
                Some(Kind::Map(_) | Kind::Record(None) | Kind::StdObject(StdObject::Thread)) => {
                    true
                }
                _ => standard == Standard::Function,
            };
            if let [only] = arguments
                && is_copy(only)
            {
                return this.own(only.operand()).await.map(Some);
            }
            Ok(Some(match (standard, arguments) {
                (Standard::Sequence, _) => this.sequence(typed, arguments, at).await?,
                (Standard::Map, entries) => {
                    let map = this.heap.object(Kind::Map(this.type_argument(typed, 1)));
                    for entry in entries {
                        this.insert_entry(map, &entry.value, at).await?;
                    }
                    Value::Object(map)
                }
                (Standard::SmartPointer, _) => this.smart(typed, arguments, at).await?,
                (Standard::Pair, []) => {
                    let mut halves = [Value::None, Value::None];
                    for (index, half) in halves.iter_mut().enumerate() {
                        *half = match this.type_argument(typed, index) {
                            Some(typed) => this.default_value(typed, true, at).await?,
                            None => this.heap.unknown(),
                        };
                    }
                    this.pair(halves)
                }
                (Standard::Pair, [first, second]) => this.pair_of(first, second).await?,
                (Standard::Tuple, [_, ..]) => this.tuple(arguments).await?,
                (Standard::Text, []) => Value::Text("".into()),
                (Standard::Text, [Passed { value: text @ Value::Text(_), .. }]) => text.clone(),
                (Standard::Function, []) => Value::Int(0),
                (Standard::StdObject(StdObject::Guard), [lock, rest @ ..]) => {
                    let guard = this.heap.object(Kind::StdObject(StdObject::Guard));
                    this.heap.set_field(guard, "lock", lock.value.clone());
                    if rest.is_empty() {
                        this.lock(&lock.value).await?;
                    }
                    Value::Object(guard)
                }
                (Standard::StdObject(std_object), _) => {
                    this.cpp_thread(std_object, arguments, at).await?
                }
                _ => this.heap.unknown(),
            }))
        })
    }

    /// Copies the arguments, except where `std::ref` gave a reference.
    pub(super) async fn owned(&mut self, arguments: &[Passed]) -> Flow<Vec<Passed>> {
        let mut owned = Vec::new();
        for argument in arguments {
            owned.push(match argument.value.object().and_then(|id| self.heap.field(id, "&")) {
                Some(cell) => self.read(cell).into(),
                None => self.own(argument.operand()).await?.into(),
            });
        }
        Ok(owned)
    }

    pub async fn tuple(&mut self, arguments: &[Passed]) -> Flow<Value> {
        let values = self.owned(arguments).await?;
        Ok(self.heap.list_of(values.into_iter().map(|it| it.value)))
    }

    pub(super) async fn pair_of(&mut self, first: &Passed, second: &Passed) -> Flow<Value> {
        let halves = [self.own(first.operand()).await?, self.own(second.operand()).await?];
        Ok(self.pair(halves))
    }

    pub(super) async fn cpp_thread(
        &mut self,
        std_object: StdObject,
        arguments: &[Passed],
        at: Position,
    ) -> Flow<Value> {
        let handle = self.heap.object(Kind::StdObject(std_object));
        if let [function, arguments @ ..] = &self.owned(arguments).await?[..] {
            let id = self.spawn(vec![(function.value.clone(), arguments.to_vec())], at).await?;
            self.heap.set_field(handle, "ident", id);
        }
        Ok(Value::Object(handle))
    }

    /// Starts a thread, lets it run, and returns its id.
    pub(super) async fn spawn(
        &mut self,
        jobs: Vec<(Value, Vec<Passed>)>,
        at: Position,
    ) -> Flow<Value> {
        let thread = self.start_thread(jobs, at, None);
        self.yield_now().await?;
        Ok(thread.map_or_else(|| self.heap.unknown(), |id| Value::Int(id as i64)))
    }

    pub async fn destroy_std_object(&mut self, id: ObjectId, std_object: StdObject) -> Flow {
        match (std_object, self.heap.field_value(id, "lock"), self.heap.field_value(id, "ident")) {
            (StdObject::Guard, Some(lock), _) => self.unlock(&lock),
            (StdObject::Future, _, Some(thread)) => _ = self.join(&thread).await?,
            _ => {}
        }
        Ok(())
    }

    async fn sequence(
        &mut self,
        typed: ResolvedType<'a>,
        arguments: &[Passed],
        at: Position,
    ) -> Flow<Value> {
        let element = self.type_argument(typed, 0);
        let id = self.heap.new_list(Value::Int(0), element);
        match arguments {
            [] => {}
            [braces] if braces.value.object().is_some() => {
                return self.converted(typed, braces.operand(), at).await;
            }
            [first, last]
                if let Value::Address(_) | Value::Element(..) | Value::Object(_) = first.value =>
            {
                self.use_bytes(&first.value, &Value::None, false, at);
                let (first, last) = (self.decayed(&first.value), self.decayed(&last.value));
                let length = self.operate(Operator::Subtract, &last, &first);
                self.heap.set_length(id, length);
            }
            // What is not known to be a number may be a container to copy.
            [Passed { value, cell: Some(cell), .. }]
                if value.is_unknown() && self.heap.layout(*cell).size.is_none() =>
            {
                self.resize(id, value.clone(), false, at).await?;
            }
            [count, rest @ ..] => self.fill(id, &count.value, rest.first(), at).await?,
        }
        Ok(Value::Object(id))
    }

    /// Does `resize(count)` or `resize(count, value)`.
    pub(super) async fn fill(
        &mut self,
        id: ObjectId,
        count: &Value,
        with: Option<&Passed>,
        at: Position,
    ) -> Flow {
        let is_number = count.int().is_some() || count.is_unknown();
        let count = if is_number { count.clone() } else { self.heap.unknown() };
        let Some(with) = with.filter(|with| with.value.object().is_none()) else {
            return self.resize(id, count, true, at).await;
        };
        self.heap.set_length(id, count);
        self.heap.set_fill(id, Some(with.value.clone()));
        Ok(())
    }

    pub(super) fn pair(&mut self, [first, second]: [Value; 2]) -> Value {
        let pair = self.heap.object(Kind::Record(None));
        self.heap.set_field(pair, "first", first);
        self.heap.set_field(pair, "second", second);
        Value::Object(pair)
    }

    /// A map's entry, whose second half is the map's own.
    pub fn pair_for(&mut self, (key, cell): (Value, Cell)) -> Value {
        let pair = self.heap.object(Kind::Record(None));
        self.heap.set_field(pair, "first", key);
        self.heap[pair].parts.insert(Key::Field("second".into()), cell);
        Value::Object(pair)
    }

    pub(super) async fn insert_entry(
        &mut self,
        map: ObjectId,
        entry: &Value,
        at: Position,
    ) -> Flow {
        let [key, value] = [0, 1].map(|index| self.component(entry, index));
        let key = Key::Item(self.heap.get(key));
        if !self.heap[map].parts.contains_key(&key) {
            let value = match self.heap[map].kind {
                Kind::Map(Some(typed)) => self.converted(typed, self.read(value), at).await?,
                _ => self.own(self.read(value)).await?,
            };
            let cell = self.heap.part(map, key);
            self.heap.set(cell, value);
        }
        Ok(())
    }

    async fn smart(
        &mut self,
        typed: ResolvedType<'a>,
        arguments: &[Passed],
        at: Position,
    ) -> Flow<Value> {
        let deleter = match (arguments.get(1), self.type_argument(typed, 1)) {
            (Some(deleter), _) => Some(self.own(deleter.operand()).await?),
            (None, Some(deleter)) => Some(self.default_value(deleter, false, at).await?),
            (None, None) => None,
        };
        let smart = SmartPointer { share: None, deleter, is_weak: typed.name() == "weak_ptr" };
        match arguments.first().map(|first| (first, self.heap.kind(&first.value))) {
            Some((_, Some(Kind::SmartPointer(from)))) => {
                Ok(self.share(SmartPointer { share: from.share, ..smart }))
            }
            first => {
                let pointer = first.map_or(Value::Int(0), |(first, _)| first.value.clone());
                let made = Value::Object(self.heap.object(Kind::SmartPointer(smart)));
                self.reset_smart(&made, pointer, at).await.map(|()| made)
            }
        }
    }

    /// Copies a smart pointer, which adds an owner.
    pub fn share(&mut self, smart: SmartPointer) -> Value {
        let block = smart.share.map(|id| &mut self.heap[id].kind);
        if let Some(Kind::ControlBlock { owners, .. }) = block {
            *owners = owners.saturating_add((!smart.is_weak).into());
        }
        Value::Object(self.heap.object(Kind::SmartPointer(smart)))
    }

    /// What a smart pointer holds. Any other value stays as it is.
    pub fn raw_pointer(&self, value: &Value) -> Value {
        let Some(Kind::SmartPointer(SmartPointer { share, .. })) = self.heap.kind(value) else {
            return value.clone();
        };
        match share.map(|id| &self.heap[id].kind) {
            Some(Kind::ControlBlock { owners: 1.., pointer, .. }) => pointer.clone(),
            _ => Value::Int(0),
        }
    }

    pub fn reset_smart<'s>(
        &'s mut self,
        smart: &'s Value,
        pointer: Value,
        at: Position,
    ) -> Pending<'s, ()> {
        self.nested(async move |this| {
            let Some(id) = smart.object() else { return Ok(()) };
            let Some(Kind::SmartPointer(old)) = this.heap.kind(smart).cloned() else {
                return Ok(());
            };
            let pointer = this.raw_pointer(&pointer);
            let deleter = old.deleter.clone();
            let new = Kind::ControlBlock { owners: 1, deleter, pointer: pointer.clone(), at };
            let share = (pointer != Value::Int(0)).then(|| this.heap.object(new));
            this.heap[id].kind = Kind::SmartPointer(SmartPointer { share, ..old.clone() });
            let old = old.share.filter(|_| !old.is_weak).map(|id| &mut this.heap[id].kind);
            let Some(Kind::ControlBlock { owners: owners @ 1.., pointer, deleter, at }) = old
            else {
                return Ok(());
            };
            *owners -= 1;
            let (pointer, at) = (pointer.clone(), *at);
            match (*owners, deleter.clone()) {
                (0, Some(deleter)) => {
                    this.call_value(deleter, vec![pointer.into()], at.into()).await.map(drop)
                }
                (0, None) => this.delete(pointer, at).await,
                _ => Ok(()),
            }
        })
    }

    /// Does `make_shared` or `make_unique`.
    pub(super) async fn make_smart(
        &mut self,
        typed: ResolvedType<'a>,
        arguments: &[Passed],
        at: Position,
    ) -> Flow<Value> {
        let pointer = match (typed.lengths, arguments) {
            ([_, ..], [count]) => {
                let list = self.heap.new_list(Value::Int(0), Some(typed.inner()));
                self.fill(list, &count.value, None, at).await?;
                Value::Element(list, 0)
            }
            _ => {
                let value = self.construct(typed, arguments.to_vec(), at).await?;
                Value::Pointer(self.heap.typed_cell(value, Location::Nowhere, typed.layout()))
            }
        };
        let made = Value::Object(self.heap.object(Kind::SmartPointer(SmartPointer::default())));
        self.reset_smart(&made, pointer, at).await.map(|()| made)
    }
}
