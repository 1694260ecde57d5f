//! The methods of Python's lists, dictionaries, queues, threads and locks.

use super::keyword;
use crate::machine::threads::{Job, Wait};
use crate::prelude::*;

impl<'a> Machine<'a> {
    /// Calls a method of a built-in or standard object. Returns `None` if it is none that we know.
    pub fn python_method<'s>(
        &'s mut self,
        object: &'s Value,
        name: &'s str,
        arguments: &'s [Passed],
        at: Position,
    ) -> Pending<'s, Option<Value>> {
        let call = LibraryCall { name, arguments, at };
        self.nested(async move |this| match (object.object(), this.heap.kind(object)) {
            (Some(id), Some(Kind::List(_))) => this.list_method(id, call).await,
            (Some(id), Some(Kind::Map(_))) => Ok(this.dictionary_method(id, call)),
            (Some(id), Some(&Kind::StdObject(std_object))) => {
                this.python_tool_method(id, std_object, call).await
            }
            (_, Some(Kind::Super(..))) if name == "__new__" => {
                Ok(this.argument(arguments, 0).object().map(|class| this.new_instance(class)))
            }
            (Some(id), Some(&Kind::Instance(_))) | (_, Some(&Kind::Super(id, _))) => {
                let Kind::Instance(class) = this.heap[id].kind else { return Ok(None) };
                match &this.python_bases(class).1[..] {
                    [] if name == "__init__" => Ok(Some(Value::None)),
                    [Value::Named(base)] if &**base == "threading.Thread" => {
                        this.python_tool_method(id, StdObject::Thread, call).await
                    }
                    _ => Ok(None),
                }
            }
            _ if matches!(object, Value::Text(_)) => Ok(Some(this.heap.unknown())),
            _ => {
                this.read_array(object, at);
                Ok(None)
            }
        })
    }

    async fn list_method(&mut self, id: ObjectId, call: LibraryCall<'_>) -> Flow<Option<Value>> {
        let LibraryCall { name, arguments, .. } = call;
        let (whole, first) = (Value::Object(id), self.argument(arguments, 0));
        match name {
            "append" | "add" | "put" | "put_nowait" => {
                self.heap.push(id, first);
                if name.starts_with("put") {
                    self.world.threads.wake();
                }
            }
            "appendleft" => self.heap.insert(id, 0, first),
            "insert" if let Value::Int(index @ 0..) = first => {
                let item = self.argument(arguments, 1);
                self.heap.insert(id, index as usize, item);
            }
            "extend" => {
                let items = self.collected(first).await?;
                self.heap.values(&items).into_iter().for_each(|item| self.heap.push(id, item));
            }
            "get" | "get_nowait" => {
                let has_item = |this: &Self| {
                    this.heap.list(id).is_some_and(|it| this.heap.get(it.length) != Value::Int(0))
                };
                if !self.wait_until(Wait::Short, has_item).await? {
                    let may_fail = name == "get_nowait" || !arguments.is_empty();
                    // Nothing more comes, so a thread that waits without a limit stays here.
                    let empty = Jump::Throw(Some("Empty".into()));
                    return Err(if may_fail { empty } else { Jump::Exit });
                }
                return Ok(Some(self.heap.remove(id, 0).unwrap_or_else(|| self.heap.unknown())));
            }
            "pop" | "popleft" | "remove" => {
                let index = match (name, first.int().filter(|_| !arguments.is_empty())) {
                    ("popleft", _) => Some(0),
                    ("remove", _) => self.position_in(&whole, &first),
                    (_, Some(index @ 0..)) => Some(index),
                    (_, back) => Some(self.heap.rounds(&whole).saturating_add(back.unwrap_or(-1))),
                };
                let removed = index.and_then(|index| self.heap.remove(id, index));
                return Ok(Some(removed.unwrap_or_else(|| self.heap.unknown())));
            }
            "clear" => self.heap.set_length(id, Value::Int(0)),
            "reverse" => {
                self.heap.items(id);
                if let Some(list) = self.heap.list_mut(id) {
                    list.items.reverse();
                }
            }
            "copy" => {
                let items = self.heap.values(&whole);
                return Ok(Some(self.heap.list_of(items)));
            }
            "qsize" => return Ok(Some(self.heap.length(&whole))),
            "empty" => return Ok(self.size_method(&whole, name)),
            "full" => return Ok(Some(false.into())),
            "join" => self.sleep().await?,
            "sort" | "task_done" | "index" | "count" => return Ok(Some(self.heap.unknown())),
            _ => return Ok(None),
        }
        Ok(Some(Value::None))
    }

    fn dictionary_method(&mut self, id: ObjectId, call: LibraryCall<'_>) -> Option<Value> {
        let LibraryCall { name, arguments, .. } = call;
        let key = self.argument(arguments, 0);
        let default = keyword(arguments, "default", 1).unwrap_or(Value::None);
        Some(match name {
            "get" | "pop" | "setdefault" => {
                let is_absent = self.heap.contains(id, &key) == Some(false);
                if is_absent && name != "setdefault" {
                    return Some(default);
                }
                let cell = self.heap.part(id, Key::Item(key.clone()));
                if is_absent {
                    self.heap.set(cell, default);
                } else if name == "pop" {
                    self.heap[id].parts.remove(&Key::Item(key));
                }
                self.heap.get(cell)
            }
            "keys" | "values" | "items" => {
                let entries = self.heap.entries(id).into_iter();
                let pick = |(key, cell)| match name {
                    "keys" => key,
                    "values" => self.heap.get(cell),
                    _ => self.heap.list_of([key, self.heap.get(cell)]),
                };
                let picked: Vec<_> = entries.map(pick).collect();
                self.heap.list_of(picked)
            }
            "update" => {
                self.update_map(id, arguments);
                Value::None
            }
            "clear" => {
                self.heap[id].parts.clear();
                Value::None
            }
            _ => return None,
        })
    }

    /// The function in one field, with the arguments in another.
    fn job_in(&mut self, id: ObjectId, [function, arguments]: [&str; 2]) -> Option<Job> {
        let function = self.heap.field_value(id, function)?;
        let values = self.heap.field_value(id, arguments).map(|it| self.heap.values(&it));
        let mut arguments: Vec<_> = values.into_iter().flatten().map(Passed::from).collect();
        let named = self.heap.field_value(id, "kwargs").and_then(|it| it.object());
        for (key, cell) in named.map(|it| self.heap.entries(it)).unwrap_or_default() {
            let name = if let Value::Text(name) = key { Some(name) } else { None };
            arguments.push(Passed { name, ..self.heap.get(cell).into() });
        }
        Some((function, arguments))
    }

    /// Adds to the list that a standard object, such as a pool, keeps in a field.
    fn remember(&mut self, id: ObjectId, item: Value) {
        let list = self.heap.field_value(id, "pending").unwrap_or_else(|| self.heap.list_of([]));
        if let Some(list) = list.object() {
            self.heap.push(list, item.clone());
        }
        self.heap.set_field(id, "pending", list);
    }

    async fn submit(&mut self, pool: ObjectId, job: Job, at: Position) -> Flow<Value> {
        let jobs =
            self.job_in(pool, ["initializer", "initargs"]).into_iter().chain([job]).collect();
        let thread = self.spawn(jobs, at).await?;
        self.remember(pool, thread.clone());
        Ok(thread)
    }

    async fn python_tool_method(
        &mut self,
        id: ObjectId,
        std_object: StdObject,
        call: LibraryCall<'_>,
    ) -> Flow<Option<Value>> {
        let LibraryCall { name, arguments, at } = call;
        let (whole, first) = (Value::Object(id), self.argument(arguments, 0));
        let (thread, rest) =
            (self.heap.field_value(id, "ident"), arguments.get(1..).unwrap_or_default());
        match (std_object, name, thread) {
            (StdObject::Thread, "start", _) => {
                let run = self.python_member(&whole, "run").map(|run| (run.value, Vec::new()));
                let jobs =
                    run.or_else(|| self.job_in(id, ["target", "args"])).into_iter().collect();
                let thread = self.spawn(jobs, at).await?;
                self.heap.set_field(id, "ident", thread);
            }
            (_, "join" | "result", Some(thread)) => return self.join(&thread).await.map(Some),
            (_, "is_alive", Some(thread)) => {
                return Ok(thread.int().map(|it| self.world.threads.is_live(it as u64).into()));
            }
            (StdObject::Pool, "submit", _) => {
                let future = self.heap.object(Kind::StdObject(StdObject::Future));
                let thread = self.submit(id, (first, rest.to_vec()), at).await?;
                self.heap.set_field(future, "ident", thread);
                return Ok(Some(Value::Object(future)));
            }
            (StdObject::Pool, "map", _) => {
                let (items, mut results) = (self.argument(arguments, 1), Vec::new());
                for index in 0..self.heap.rounds(&items) {
                    let item = self.nth(&items, index);
                    let thread = self.submit(id, (first.clone(), vec![item.into()]), at).await?;
                    results.push(self.join(&thread).await?);
                }
                return Ok(Some(self.heap.list_of(results)));
            }
            (StdObject::Pool, "shutdown", _) | (StdObject::ExitStack, "close", _) => {
                self.exit_context(&whole, false, at).await?
            }
            (StdObject::ExitStack, "callback", _) => {
                let bound = self.heap.object(Kind::Bound(first, rest.to_vec()));
                self.remember(id, Value::Object(bound));
            }
            (StdObject::Lock | StdObject::Semaphore, "acquire", _) => {
                return self.enter_context(&whole, at).await.map(|_| Some(true.into()));
            }
            (StdObject::Lock | StdObject::Semaphore, "release", _) => {
                self.exit_context(&whole, false, at).await?
            }
            (StdObject::Lock, "wait" | "wait_for", _) => {
                let test = (name == "wait_for").then_some(first);
                return Ok(Some(self.await_condition((&whole, &whole), test, at).await?.into()));
            }
            (StdObject::Event, "set", _) | (StdObject::Lock, "notify" | "notify_all", _) => {
                self.world.threads.signal(&whole)
            }
            (StdObject::Event, "clear", _) => self.world.threads.set_count(&whole, 0),
            (StdObject::Event, "is_set", _) => {
                return Ok(Some((self.world.threads.count(&whole) > 0).into()));
            }
            (StdObject::Event, "wait", _) => {
                return Ok(Some(self.await_signal(&whole, 0, at).await?.into()));
            }
            (StdObject::Thread, "__init__" | "setDaemon" | "setName", _) => {}
            _ => return Ok(None),
        }
        Ok(Some(Value::None))
    }

    /// Enters a `with`, and returns its target's value.
    pub async fn enter_context(&mut self, manager: &Value, at: Position) -> Flow<Value> {
        match self.heap.kind(manager) {
            Some(Kind::StdObject(StdObject::Lock)) => self.lock(manager).await?,
            Some(Kind::StdObject(StdObject::Semaphore)) => self.take_signal(manager, at).await?,
            _ => {}
        }
        let entered =
            self.call_own_method(&manager.clone().into(), "__enter__", Vec::new(), at).await?;
        Ok(entered.map_or(manager.clone(), |entered| entered.value))
    }

    pub async fn exit_context(&mut self, manager: &Value, has_failed: bool, at: Position) -> Flow {
        let (Some(id), Some(&Kind::StdObject(std_object))) =
            (manager.object(), self.heap.kind(manager))
        else {
            let exception = if has_failed { self.heap.unknown() } else { Value::None };
            let arguments = vec![Passed::from(exception); 3];
            let manager = manager.clone().into();
            return self.call_own_method(&manager, "__exit__", arguments, at).await.map(drop);
        };
        match std_object {
            StdObject::Lock => self.unlock(manager),
            StdObject::Semaphore => self.world.threads.signal(manager),
            _ => {}
        }
        let pending = self.heap[id].parts.remove(&Key::Field("pending".into()));
        let pending = pending.map(|cell| self.heap.values(&self.heap.get(cell)));
        for item in pending.into_iter().flatten().rev() {
            match std_object {
                StdObject::Pool => _ = self.join(&item).await?,
                _ => _ = self.call_value(item, Vec::new(), at.into()).await?,
            }
        }
        Ok(())
    }
}
