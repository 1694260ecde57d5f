//! Python's built-in functions, and the functions of its standard modules.

use super::keyword;
use crate::prelude::*;
use crate::syntax::is_one_of;

const BUILTINS: &str = "abs all any bool bytearray bytes callable dict dir enumerate exit filter \
    float format getattr hasattr id input int isinstance iter len list map max min next object \
    open print quit range reversed round set setattr sorted str sum super tuple zip";
/// Modules that do nothing with an AscendCL handle.
const HARMLESS: &str = "numpy os sys time datetime math json re struct logging argparse cv2 PIL \
    random pathlib glob shutil functools typing enum";

pub fn is_python_builtin(name: &str) -> bool {
    is_one_of(name, BUILTINS)
}

impl<'a> Machine<'a> {
    pub fn python_function<'s>(
        &'s mut self,
        path: &'s Name,
        arguments: Vec<Passed>,
        site: CallSite<'a>,
    ) -> Pending<'s, Value> {
        self.nested(async move |this| {
            let (root, last) =
                (path.split('.').next().unwrap_or(""), path.rsplit('.').next().unwrap_or(""));
            if root == "acl" {
                return this.pyacl(path, &arguments, site).await;
            }
            let call = LibraryCall { name: last, arguments: &arguments, at: site.at };
            if is_python_builtin(path) {
                let value = this.builtin(LibraryCall { name: path, ..call }).await?;
                return Ok(value.unwrap_or_else(|| this.heap.unknown()));
            }
            if let Some(value) = this.module_function(root, call).await? {
                return Ok(value);
            }
            if is_one_of(root, HARMLESS) {
                arguments.iter().for_each(|argument| this.read_array(&argument.value, site.at));
                return Ok(this.heap.unknown());
            }
            Ok(this.call_unseen(last, &arguments, site.at).value)
        })
    }

    /// Using an array that `ptr_to_numpy` made reads that memory.
    pub(super) fn read_array(&mut self, array: &Value, at: Position) {
        self.use_array(array, false, at);
    }

    pub fn use_array(&mut self, array: &Value, write: bool, at: Position) {
        let pointee = self.heap.known_pointee(array);
        if let Some(pointer) = pointee.and_then(|id| self.heap.field_value(id, "*")) {
            self.use_bytes(&pointer, &Value::None, write, at);
        }
    }

    /// The items, and the length of the whole.
    async fn listed(&mut self, items: Value) -> Flow<(Vec<Value>, Value)> {
        let items = self.collected(items).await?;
        let length = self.heap.length(&items);
        if items.object().is_none_or(|id| self.heap.list(id).is_none()) {
            return Ok((self.heap.values(&items), length));
        }
        let count = self.heap.rounds(&items).min(MOST_ITEMS as i64);
        self.heap.extra_steps += count as usize;
        Ok(((0..count).map(|index| self.nth(&items, index).value).collect(), length))
    }

    fn list_with_length(&mut self, items: Vec<Value>, length: Value) -> Value {
        let list = self.heap.list_of(items);
        if let Some(id) = list.object() {
            self.heap.set_length(id, length.clone());
        }
        list
    }

    async fn builtin(&mut self, call: LibraryCall<'_>) -> Flow<Option<Value>> {
        let LibraryCall { name, arguments, at } = call;
        let [first, second, third] = [0, 1, 2].map(|index| self.argument(arguments, index));
        let text = if let Value::Text(text) = &second { Some(text) } else { None };
        Ok(Some(match (name, arguments.len()) {
            ("exit" | "quit", _) => return Err(Jump::Throw(Some("SystemExit".into()))),
            ("super", _) => return Ok(self.super_proxy()),
            ("len", _) => {
                let own =
                    self.call_own_method(&first.clone().into(), "__len__", Vec::new(), at).await?;
                own.map_or_else(|| self.heap.length(&first), |length| length.value)
            }
            ("int", 1) if !matches!(first, Value::Text(_)) => first,
            ("bool", 1) => self.tested(&first),
            ("range", 1) => self.range(Value::Int(0), &first, Value::Int(1)),
            ("range", 2) => self.range(first, &second, Value::Int(1)),
            ("range", 3) => self.range(first, &second, third),
            ("list" | "tuple" | "set", 0) => self.heap.list_of([]),
            ("list" | "tuple" | "set" | "sorted" | "reversed" | "enumerate", _) => {
                let (mut items, length) = self.listed(first).await?;
                if name == "reversed" {
                    items.reverse();
                } else if name == "enumerate" {
                    let start = keyword(arguments, "start", 1).unwrap_or(Value::Int(0));
                    for (index, item) in items.iter_mut().enumerate() {
                        let index = self.operate(Operator::Add, &start, &Value::Int(index as i64));
                        *item = self.heap.list_of([index, item.clone()]);
                    }
                }
                self.list_with_length(items, length)
            }
            ("zip", 1..) | ("map", 2..) => {
                let mut lists = Vec::new();
                for argument in &arguments[usize::from(name == "map")..] {
                    if argument.name.is_none() {
                        lists.push(self.listed(argument.value.clone()).await?.0);
                    }
                }
                let mut rows = Vec::new();
                for index in 0..lists.iter().map(Vec::len).min().unwrap_or(0) {
                    let row = lists.iter().map(|list| list[index].clone());
                    rows.push(if name == "zip" {
                        self.heap.list_of(row)
                    } else {
                        let row = row.map(Passed::from).collect();
                        self.call_value(first.clone(), row, at.into()).await?.value
                    });
                }
                self.heap.list_of(rows)
            }
            ("dict", _) => {
                let map = self.heap.object(Kind::Map(None));
                self.update_map(map, arguments);
                Value::Object(map)
            }
            ("min" | "max", 2) if let (Some(a), Some(b)) = (first.int(), second.int()) => {
                Value::Int(if name == "min" { a.min(b) } else { a.max(b) })
            }
            ("isinstance", 2) => return Ok(self.is_instance_of(&first, &second).map(Value::from)),
            ("hasattr" | "getattr", _)
                if let (Some(attribute), Some(id)) = (text, first.object()) =>
            {
                let is_found = self.python_member(&first, attribute).is_some();
                match (name, is_found) {
                    (_, false) if self.heap[id].is_open => return Ok(None),
                    ("hasattr", _) => is_found.into(),
                    (_, false) => third,
                    _ => self.attribute(first, attribute, Access::Read, at).await?.value,
                }
            }
            ("getattr", _) if let (Some(attribute), Value::Named(_)) = (text, &first) => {
                self.attribute(first, attribute, Access::Read, at).await?.value
            }
            ("setattr", 3) if let Some(id) = first.object() => {
                match text {
                    Some(attribute) => self.heap.set_field(id, attribute, third),
                    None => [first, third].iter().for_each(|value| self.escape(value)),
                }
                Value::None
            }
            _ => {
                for argument in arguments {
                    self.read_array(&argument.value, at);
                    if !matches!(name, "print" | "str" | "format" | "id") {
                        let value = self.collected(argument.value.clone()).await?;
                        self.suppress_leaks(&value);
                    }
                }
                return Ok(None);
            }
        }))
    }

    fn range(&mut self, start: Value, stop: &Value, step: Value) -> Value {
        let span = self.operate(Operator::Subtract, stop, &start);
        let length = match (span.int(), step.int()) {
            (Some(span), Some(step)) if step != 0 => {
                let (span, step) =
                    (i128::from(span) * i128::from(step.signum()), i128::from(step).abs());
                Value::Int(((span + step - 1) / step).clamp(0, i64::MAX.into()) as i64)
            }
            (_, Some(1)) => span,
            _ => self.heap.guesses.derived(Operator::Other, &span, &step),
        };
        let list = self.heap.new_list(length, None);
        self.heap.set_field(list, "start", start);
        self.heap.set_field(list, "step", step);
        Value::Object(list)
    }

    fn is_instance_of(&mut self, value: &Value, class: &Value) -> Option<bool> {
        if let Some(Kind::List(_)) = self.heap.kind(class) {
            let mut classes = self.heap.values(class);
            classes.retain(|it| !matches!(self.heap.kind(it), Some(Kind::List(_))));
            let answers: Vec<_> = classes.iter().map(|it| self.is_instance_of(value, it)).collect();
            let is_any = answers.contains(&Some(true));
            return (is_any || !answers.contains(&None)).then_some(is_any);
        }
        let builtin: &[&str] = match (value, self.heap.kind(value), class) {
            // Had it been of a class that we see, we would have seen it made.
            (Value::Unknown(_), _, Value::Object(_)) if !self.heap.guesses.is_outside(value) => {
                return Some(false);
            }
            (Value::Unknown(_) | Value::Named(_), ..) | (_, _, Value::Unknown(_)) => return None,
            (_, Some(&Kind::Instance(own)), _) => {
                let (known, unseen) = self.python_bases(own);
                let is_found =
                    class.object().is_some_and(|id| known.contains(&id)) || unseen.contains(class);
                return (is_found || unseen.is_empty() || class.object().is_some())
                    .then_some(is_found);
            }
            (Value::Int(_) | Value::Address(_) | Value::Element(..), ..) => &["int"],
            (Value::Text(_), ..) => &["str"],
            (_, Some(Kind::List(_)), _) => &["list", "tuple", "set"],
            (_, Some(Kind::Map(_)), _) => &["dict"],
            _ => &[],
        };
        Some(matches!(class, Value::Named(name) if builtin.contains(&&**name)))
    }

    async fn module_function(&mut self, root: &str, call: LibraryCall<'_>) -> Flow<Option<Value>> {
        let LibraryCall { name, arguments, at } = call;
        let (first, rest) = (self.argument(arguments, 0), arguments.get(1..).unwrap_or_default());
        let std_object = match (root, name) {
            ("sys", "exit") => return Err(Jump::Throw(Some("SystemExit".into()))),
            ("importlib", "import_module") if first == Value::Text("acl".into()) => {
                return Ok(Some(Value::Named("acl".into())));
            }
            ("os", "_exit") => return Err(Jump::Exit),
            ("time", "sleep") => return self.sleep().await.map(|()| Some(Value::None)),
            ("ctypes", "memmove" | "memset" | "string_at") => {
                let [second, third] = [1, 2].map(|index| self.argument(arguments, index));
                match name {
                    "memmove" => self.copy_bytes(&first, &second, &third, at),
                    "memset" => self.use_bytes(&first, &third, true, at),
                    _ => self.use_bytes(&first, &second, false, at),
                }
                return Ok(Some(self.heap.unknown()));
            }
            ("numpy", "copyto") => {
                self.use_array(&first, true, at);
                return Ok(None);
            }
            ("object", "__new__") => {
                return Ok(first.object().map(|class| self.new_instance(class)));
            }
            ("threading", "get_ident") => return Ok(Some(Value::Int(self.thread as i64))),
            ("asyncio", "run") | ("contextlib", "closing") => return Ok(Some(first)),
            ("functools", "partial") => {
                let bound = self.heap.object(Kind::Bound(first, rest.to_vec()));
                return Ok(Some(Value::Object(bound)));
            }
            ("atexit", "register") => {
                self.world.at_exit.push((first.clone(), rest.to_vec(), at));
                return Ok(Some(first));
            }
            ("queue", _) | ("collections", "deque") if !matches!(name, "Empty" | "Full") => {
                let is_filled = root == "collections" && !arguments.is_empty();
                let items = if is_filled { self.listed(first).await?.0 } else { Vec::new() };
                return Ok(Some(self.heap.list_of(items)));
            }
            ("collections", "OrderedDict") => {
                return self.builtin(LibraryCall { name: "dict", ..call }).await;
            }
            ("threading", "__init__") => return self.python_method(&first, name, rest, at).await,
            ("threading", "Thread") => StdObject::Thread,
            ("threading", "Lock" | "RLock" | "Condition") => StdObject::Lock,
            ("threading", "Event") => StdObject::Event,
            ("threading", "Semaphore" | "BoundedSemaphore") => StdObject::Semaphore,
            ("concurrent", "ThreadPoolExecutor") => StdObject::Pool,
            ("contextlib", "ExitStack") => StdObject::ExitStack,
            _ => return Ok(None),
        };
        let id = self.heap.object(Kind::StdObject(std_object));
        for Passed { name, value, .. } in arguments {
            name.iter().for_each(|name| self.heap.set_field(id, name, value.clone()));
        }
        if std_object == StdObject::Semaphore {
            let count = keyword(arguments, "value", 0).and_then(|count| count.int());
            self.world.threads.set_count(&Value::Object(id), count.unwrap_or(1));
        }
        Ok(Some(Value::Object(id)))
    }

    /// Adds the arguments of `dict(...)` or `update(...)` to a map.
    pub(super) fn update_map(&mut self, map: ObjectId, arguments: &[Passed]) {
        for Passed { name, value, .. } in arguments {
            let entries = match (name, value.object()) {
                (Some(name), _) => vec![(Value::Text(name.clone()), value.clone())],
                (None, Some(from)) if self.heap.is_map(from) => {
                    let entries = self.heap.entries(from).into_iter();
                    entries.map(|(key, cell)| (key, self.heap.get(cell))).collect()
                }
                _ => {
                    self.heap[map].is_open = true;
                    self.suppress_leaks(value);
                    Vec::new()
                }
            };
            for (key, value) in entries {
                let cell = self.heap.part(map, Key::Item(key));
                self.heap.set(cell, value);
            }
        }
    }
}
