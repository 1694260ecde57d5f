//! The methods of the C++ standard library's objects.

use crate::prelude::*;

impl<'a> Machine<'a> {
    /// Calls a method of the standard library. Returns `None` if it is none that we know.
    pub fn cpp_method<'s>(
        &'s mut self,
        object: &'s Operand,
        name: &'s str,
        arguments: &'s [Passed],
        at: Position,
    ) -> Pending<'s, Option<Operand>> {
        let call = LibraryCall { name, arguments, at };
        self.nested(async move |this| {
            let value = match (object.value.object(), this.heap.kind(&object.value).cloned()) {
                (Some(id), Some(Kind::List(_))) => {
                    return this.sequence_method(id, call).await;
                }
                (Some(id), Some(Kind::Map(_))) => {
                    return this.map_method(id, call).await;
                }
                (Some(id), Some(Kind::SmartPointer(smart))) => {
                    this.smart_method(id, smart, call).await?
                }
                (Some(id), Some(Kind::StdObject(std_object))) => {
                    this.tool_method(id, std_object, name).await?
                }
                _ if matches!(name, "value" | "value_or") => return Ok(Some(object.clone())),
                _ => this.plain_method(object, call).await?,
            };
            let is_new = |value: &Value| value.object().is_some() && name != "get";
            Ok(value.map(|it| if is_new(&it) { this.temporary(it) } else { it.into() }))
        })
    }

    pub(super) fn size_method(&mut self, of: &Value, name: &str) -> Option<Value> {
        let length = self.heap.length(of);
        match name {
            "size" | "length" => Some(length),
            "empty" => Some(self.operate(Operator::Equal, &length, &Value::Int(0))),
            _ => None,
        }
    }

    pub(super) fn position_in(&mut self, list: &Value, item: &Value) -> Option<i64> {
        self.heap.values(list).iter().position(|it| it == item).map(|at| at as i64)
    }

    async fn sequence_method(
        &mut self,
        id: ObjectId,
        call: LibraryCall<'_>,
    ) -> Flow<Option<Operand>> {
        let LibraryCall { name, arguments, at } = call;
        let (whole, first) = (Value::Object(id), self.argument(arguments, 0));
        let element = self.heap.list(id).and_then(|list| list.element);
        let position = if let Value::Element(_, index) = first { Some(index) } else { None };
        let last = |this: &mut Self| this.heap.rounds(&whole) - 1;
        let value = match (name, arguments) {
            ("at", _) => return self.index(whole.into(), first, Access::Read, at).await.map(Some),
            ("front", _) => return Ok(Some(self.nth(&whole, 0))),
            ("back" | "top", _) => {
                let last = last(self);
                return Ok(Some(self.nth(&whole, last)));
            }
            ("data" | "begin" | "cbegin", _) => Value::Element(id, 0),
            ("end" | "cend", _) => Value::Element(id, last(self) + 1),
            ("push_back" | "push" | "push_front" | "insert", [item]) | ("insert", [_, item]) => {
                let value = match element {
                    Some(element) => self.converted(element, item.operand(), at).await?,
                    None => self.own(item.operand()).await?,
                };
                let position = position.filter(|_| arguments.len() == 2);
                let at = position.or((name == "push_front").then_some(0));
                self.heap.insert(id, at.map_or(usize::MAX, |at| at as usize), value);
                Value::None
            }
            ("emplace_back" | "emplace", _) if let Some(element) = element => {
                let value = self.construct(element, arguments.to_vec(), at).await?;
                self.heap.push(id, value);
                let last = last(self);
                return Ok(Some(self.nth(&whole, last)));
            }
            ("pop" | "pop_front" | "pop_back", []) | ("erase", [_]) => {
                let index = match name {
                    "pop_back" => Some(last(self)),
                    "erase" => position.or(self.position_in(&whole, &first)),
                    _ => Some(0),
                };
                let removed = index.and_then(|index| self.heap.remove(id, index));
                if let Some(Value::Object(removed)) = removed {
                    self.destroy(removed).await?;
                }
                first
            }
            ("clear" | "assign", _) => {
                for cell in self.heap.list(id).map(|list| list.items.clone()).unwrap_or_default() {
                    self.destroy_contents(cell).await?;
                }
                self.heap.set_length(id, Value::Int(0));
                if name == "assign" {
                    self.use_bytes(&first, &Value::None, false, at);
                    self.fill(id, &first, arguments.get(1).filter(|_| first.int().is_some()), at)
                        .await?;
                }
                Value::None
            }
            ("resize", _) => {
                self.fill(id, &first, arguments.get(1), at).await.map(|()| Value::None)?
            }
            ("fill", [with]) => {
                for cell in self.heap.items(id) {
                    self.heap.set(cell, with.value.clone());
                }
                Value::None
            }
            ("count" | "contains", _) => self.operate(Operator::In, &first, &whole),
            ("reserve" | "shrink_to_fit" | "capacity" | "find" | "rbegin" | "rend", _) => {
                self.suppress_leaks(&whole);
                self.heap.unknown()
            }
            _ if let Some(size) = self.size_method(&whole, name) => size,
            _ => {
                let length = self.heap.unknown();
                self.heap.set_length(id, length);
                return Ok(None);
            }
        };
        Ok(Some(value.into()))
    }

    async fn map_method(&mut self, id: ObjectId, call: LibraryCall<'_>) -> Flow<Option<Operand>> {
        let LibraryCall { name, arguments, at } = call;
        let (whole, key) = (Value::Object(id), self.argument(arguments, 0));
        let end = Value::Element(id, self.heap[id].parts.len() as i64);
        let value = match (name, arguments) {
            ("at", _) => {
                let cell = self.heap.part(id, Key::Item(key));
                return Ok(Some(self.read(cell)));
            }
            ("begin" | "cbegin", _) => Value::Element(id, 0),
            ("end" | "cend", _) => end,
            ("count" | "contains", _) => self.operate(Operator::In, &key, &whole),
            ("find", _) => match self.heap.entries(id).iter().position(|(it, _)| *it == key) {
                Some(position) => Value::Element(id, position as i64),
                None if self.heap.contains(id, &key).is_some() => end,
                None => self.heap.unknown(),
            },
            ("insert" | "emplace", [_]) => {
                self.insert_entry(id, &key, at).await.map(|()| self.heap.unknown())?
            }
            ("emplace" | "try_emplace" | "insert_or_assign", [_, value]) => {
                let value = self.own(value.operand()).await?;
                let cell = self.heap.part(id, Key::Item(key));
                self.heap.set(cell, value);
                self.heap.unknown()
            }
            ("erase", [_]) | ("clear", []) => {
                for (position, (own, cell)) in self.heap.entries(id).into_iter().enumerate() {
                    if name == "clear" || own == key || key == Value::Element(id, position as i64) {
                        self.heap[id].parts.remove(&Key::Item(own));
                        self.destroy_contents(cell).await?;
                    }
                }
                key
            }
            _ => return Ok(self.size_method(&whole, name).map(Operand::from)),
        };
        Ok(Some(value.into()))
    }

    async fn smart_method(
        &mut self,
        id: ObjectId,
        smart: SmartPointer,
        call: LibraryCall<'_>,
    ) -> Flow<Option<Value>> {
        let LibraryCall { name, arguments, at } = call;
        let whole = Value::Object(id);
        let pointer = self.raw_pointer(&whole);
        match name {
            "get" => {}
            "release" => {
                self.heap[id].kind = Kind::SmartPointer(SmartPointer { share: None, ..smart })
            }
            "lock" => {
                let share = smart.share.filter(|_| pointer != Value::Int(0));
                return Ok(Some(self.share(SmartPointer { is_weak: false, share, ..smart })));
            }
            "reset" => {
                if let Some(deleter) = arguments.get(1) {
                    let deleter = Some(self.own(deleter.operand()).await?);
                    self.heap[id].kind = Kind::SmartPointer(SmartPointer { deleter, ..smart });
                }
                let new = arguments.first().map_or(Value::Int(0), |first| first.value.clone());
                self.reset_smart(&whole, new, at).await?;
            }
            _ => return Ok(Some(self.heap.unknown())),
        }
        Ok(Some(pointer))
    }

    async fn tool_method(
        &mut self,
        id: ObjectId,
        std_object: StdObject,
        name: &str,
    ) -> Flow<Option<Value>> {
        let (thread, lock) =
            (self.heap.field_value(id, "ident"), self.heap.field_value(id, "lock"));
        Ok(Some(match (name, thread, lock) {
            ("lock", _, Some(lock)) => self.lock(&lock).await.map(|()| Value::None)?,
            ("unlock", _, Some(lock)) => {
                self.unlock(&lock);
                Value::None
            }
            ("joinable" | "valid", thread, _) => thread.is_some().into(),
            ("get_id" | "native_handle", Some(thread), _) => thread,
            ("join" | "detach" | "get" | "wait" | "wait_for", Some(thread), _) => {
                if std_object == StdObject::Thread {
                    self.heap[id].parts.clear();
                }
                if name == "detach" { Value::None } else { self.join(&thread).await? }
            }
            _ => self.heap.unknown(),
        }))
    }

    /// Calls a method of a string, an atomic, or a lock or stream that we keep as an unknown value.
    async fn plain_method(
        &mut self,
        object: &Operand,
        call: LibraryCall<'_>,
    ) -> Flow<Option<Value>> {
        let LibraryCall { name, arguments, at } = call;
        let (own, first) = (&object.value, self.argument(arguments, 0));
        let is_promise = self.world.threads.is_signal(own);
        let stored = match (name, arguments.len()) {
            _ if own.object().is_some() => return Ok(None),
            ("c_str" | "data" | "str" | "load", _) => return Ok(Some(own.clone())),
            // It is a smart pointer that code out of sight made.
            ("reset", 1 | 2) if matches!(first, Value::Address(_)) => {
                self.suppress_leaks(&first);
                Some(first)
            }
            ("get", 0) if matches!(own, Value::Address(_)) => return Ok(Some(own.clone())),
            ("has_value", _) => return Ok(Some(self.tested(own))),
            ("size" | "length" | "empty", 0) => return Ok(self.size_method(own, name)),
            ("store" | "exchange", _) => Some(first),
            ("fetch_add", _) => Some(self.operate(Operator::Add, own, &first)),
            ("fetch_sub", _) => Some(self.operate(Operator::Subtract, own, &first)),
            ("write" | "read", 2) => {
                self.use_bytes(&first, &arguments[1].value, name == "read", at);
                return Ok(Some(self.heap.unknown()));
            }
            ("lock", 0) => self.lock(own).await.map(|()| None)?,
            ("unlock", 0) => {
                self.unlock(own);
                None
            }
            ("notify_one" | "notify_all" | "set_value", _) => {
                self.world.threads.signal(own);
                None
            }
            ("get_future", 0) => {
                self.world.threads.set_count(own, self.world.threads.count(own));
                None
            }
            ("get" | "wait", 0) if is_promise => {
                self.await_signal(own, 0, at).await?;
                return Ok(Some(self.heap.unknown()));
            }
            ("wait" | "wait_for" | "wait_until", 1..)
                if let Some(lock) =
                    first.object().and_then(|it| self.heap.field_value(it, "lock")) =>
            {
                let test =
                    arguments.get(if name == "wait" { 1 } else { 2 }).map(|it| it.value.clone());
                let is_tested = test.is_some();
                let came = self.await_condition((own, &lock), test, at).await?;
                return Ok(Some(if is_tested { came.into() } else { self.heap.unknown() }));
            }
            _ => return Ok(None),
        };
        if let Some((cell, value)) = object.cell.zip(stored) {
            self.heap.set(cell, value);
        }
        Ok(Some(own.clone()))
    }
}
