//! The functions of the C and C++ standard libraries, and of POSIX threads.

use crate::branches::is_exit;
use crate::prelude::*;
use crate::syntax::is_one_of;

/// These functions read through their pointers, and keep nothing.
const READERS: &str = "memcmp strlen strcmp strncmp fwrite equal accumulate max_element \
    min_element count puts fputs strtol atoi";
/// These functions write through their first pointer.
const WRITERS: &str = "fread fill fill_n iota generate sort bzero sprintf snprintf sprintf_s \
    snprintf_s strcpy strncpy";

impl<'a> Machine<'a> {
    /// Calls a function of the standard library. Returns `None` if it is none that we know.
    pub fn cpp_function<'s>(
        &'s mut self,
        name: &'s str,
        types: &'a [Type],
        arguments: &'s [Passed],
        site: CallSite<'a>,
    ) -> Pending<'s, Option<Operand>> {
        self.nested(async move |this| {
            if let Some(result) = this.object_function(name, types, arguments, site.at).await? {
                return Ok(Some(result));
            }
            if let Some(result) = this.memory_function(name, arguments, site) {
                return Ok(Some(result.into()));
            }
            let result = this.thread_function(LibraryCall { name, arguments, at: site.at }).await?;
            Ok(result.map(|it| this.temporary(it)))
        })
    }

    async fn object_function(
        &mut self,
        name: &str,
        types: &'a [Type],
        arguments: &[Passed],
        at: Position,
    ) -> Flow<Option<Operand>> {
        let value = match (name, arguments) {
            _ if is_exit(name) => return Err(Jump::Exit),
            ("move", [it @ Passed { cell: Some(cell), .. }]) => {
                let taken = self.take(*cell);
                if self.heap.get(*cell) == taken {
                    return Ok(Some(it.operand()));
                }
                taken
            }
            ("move" | "forward" | "likely" | "unlikely", [it])
            | ("static_pointer_cast" | "dynamic_pointer_cast" | "reinterpret_pointer_cast", [it])
            | ("__builtin_expect", [it, _]) => return Ok(Some(it.operand())),
            ("ref" | "cref", [Passed { cell: Some(cell), .. }]) => {
                let wrapper = self.heap.object(Kind::Pointee(Value::None));
                self.heap[wrapper].parts.insert(Key::Field("&".into()), *cell);
                Value::Object(wrapper)
            }
            ("swap" | "exchange", [Passed { cell: Some(cell), value: old, .. }, other]) => {
                self.heap.set(*cell, other.value.clone());
                if let ("swap", Some(other)) = (name, other.cell) {
                    self.heap.set(other, old.clone());
                }
                return Ok(Some(old.clone().into()));
            }
            ("make_shared" | "make_unique", _) if let Some(kind) = types.first() => {
                self.make_smart(ResolvedType::of(kind, self.program), arguments, at).await?
            }
            ("make_pair", [first, second]) => self.pair_of(first, second).await?,
            ("make_tuple", _) => self.tuple(arguments).await?,
            ("get", [tuple])
                if let Some(index) = types.first().and_then(|it| it.name.parse().ok()) =>
            {
                let cell = self.component(&tuple.value, index);
                return Ok(Some(self.read(cell)));
            }
            ("bind", [function, first @ ..])
                if !function.value.is_unknown() || matches!(function.value, Value::Named(_)) =>
            {
                let first = self.owned(first).await?;
                Value::Object(self.heap.object(Kind::Bound(function.value.clone(), first)))
            }
            ("min" | "max", [a, b]) => match (a.value.int(), b.value.int()) {
                (Some(a), Some(b)) => Value::Int(if name == "min" { a.min(b) } else { a.max(b) }),
                _ => self.same_answer(name, arguments),
            },
            ("size", [list]) => self.heap.length(&list.value),
            ("begin" | "data", [list]) => self.decayed(&list.value),
            ("end", [list]) if let Some(id) = list.value.object() => {
                Value::Element(id, self.heap.rounds(&list.value))
            }
            ("for_each", [first, last, function])
                if let (Value::Element(id, from), Value::Element(_, to)) =
                    (self.decayed(&first.value), &last.value) =>
            {
                for index in from..*to {
                    let item = self.nth(&Value::Object(id), index);
                    self.call_value(function.value.clone(), vec![item.into()], at.into()).await?;
                }
                Value::None
            }
            ("call_once", [flag, function, rest @ ..]) => {
                if self.world.threads.count(&flag.value) == 0 {
                    self.world.threads.signal(&flag.value);
                    self.call_value(function.value.clone(), rest.to_vec(), at.into()).await?;
                }
                Value::None
            }
            ("atexit", [function]) => {
                self.world.at_exit.push((function.value.clone(), Vec::new(), at));
                Value::Int(0)
            }
            ("assert", _) => Value::None,
            _ => return Ok(None),
        };
        Ok(Some(self.temporary(value)))
    }

    fn memory_function(
        &mut self,
        name: &str,
        arguments: &[Passed],
        site: CallSite<'_>,
    ) -> Option<Value> {
        let [first, second, third, fourth] =
            [0, 1, 2, 3].map(|index| self.argument(arguments, index));
        let (at, some) = (site.at, Value::None);
        match (name, arguments.len()) {
            ("malloc", 1) => return Some(self.malloc(&first, site)),
            ("aligned_alloc" | "memalign", 2) => return Some(self.malloc(&second, site)),
            ("calloc", 2) => {
                let size = self.operate(Operator::Multiply, &first, &second);
                return Some(self.malloc(&size, site));
            }
            ("free", 1) => self.free(&first, at),
            ("memcpy" | "memmove", 3) => self.copy_bytes(&first, &second, &third, at),
            ("memcpy_s" | "memmove_s", 4) => self.copy_bytes(&first, &third, &fourth, at),
            ("copy" | "copy_n" | "transform", 3..) => self.copy_bytes(&third, &first, &some, at),
            ("memset", 3) => self.use_bytes(&first, &third, true, at),
            ("memset_s", 4) => self.use_bytes(&first, &fourth, true, at),
            ("read" | "write", 3) => {
                self.use_bytes(&second, &some, name == "read", at);
                return Some(self.heap.unknown());
            }
            _ if is_one_of(name, WRITERS) => {
                self.use_bytes(&first, &some, true, at);
                return Some(self.heap.unknown());
            }
            ("strlen", 1) if let Value::Text(_) = first => return Some(self.heap.length(&first)),
            _ if is_one_of(name, READERS) => {
                self.use_bytes(&first, &some, false, at);
                if name == "memcmp" {
                    self.use_bytes(&second, &some, false, at);
                }
                return Some(self.heap.unknown());
            }
            _ => return None,
        }
        Some(if name.ends_with("_s") { Value::Int(0) } else { first })
    }

    pub(super) fn copy_bytes(
        &mut self,
        target: &Value,
        source: &Value,
        size: &Value,
        at: Position,
    ) {
        self.use_bytes(source, size, false, at);
        // Handles among the bytes are now also where we do not follow them.
        if !matches!(source, Value::Address(_)) {
            self.suppress_leaks(source);
        }
        self.use_bytes(target, size, true, at);
    }

    async fn thread_function(&mut self, call: LibraryCall<'_>) -> Flow<Option<Value>> {
        let LibraryCall { name, arguments, at } = call;
        let [first, second, third] = [0, 1, 2].map(|index| self.argument(arguments, index));
        match (name, arguments) {
            ("pthread_create", [_, _, _, data]) => {
                // The thread may read its own id at once.
                let id =
                    self.start_thread(vec![(third, vec![data.value.clone().into()])], at, None);
                let id = id.map_or_else(|| self.heap.unknown(), |id| Value::Int(id as i64));
                if let Some(cell) = self.pointee_cell(&first) {
                    self.heap.set(cell, id);
                }
                self.yield_now().await?;
            }
            ("pthread_join", _) => {
                let result = self.join(&first).await?;
                if let Some(cell) = self.pointee_cell(&second) {
                    self.heap.set(cell, result);
                }
            }
            ("async", [_, ..]) => {
                let has_policy = matches!(first, Value::Unknown(_)) && arguments.len() > 1;
                let call = &arguments[usize::from(has_policy)..];
                return self.cpp_thread(StdObject::Future, call, at).await.map(Some);
            }
            ("pthread_self" | "get_id", []) => return Ok(Some(Value::Int(self.thread as i64))),
            ("pthread_exit", _) => return Err(Jump::Exit),
            ("pthread_mutex_lock", _) => self.lock(&first).await?,
            ("pthread_mutex_unlock", _) => self.unlock(&first),
            ("pthread_cond_signal" | "pthread_cond_broadcast" | "sem_post", _) => {
                self.world.threads.signal(&first)
            }
            ("pthread_cond_wait" | "pthread_cond_timedwait", _) => {
                _ = self.await_condition((&first, &second), None, at).await?
            }
            ("sem_init", _) => self.world.threads.set_count(&first, third.int().unwrap_or(1)),
            ("sem_wait" | "sem_timedwait", _) => self.take_signal(&first, at).await?,
            ("sleep" | "usleep" | "nanosleep" | "sleep_for" | "sleep_until", _)
            | ("yield" | "sched_yield", _) => self.sleep().await?,
            _ if name.starts_with("pthread_") && !name.contains("barrier") => {}
            _ => return Ok(None),
        }
        Ok(Some(Value::Int(0)))
    }
}
