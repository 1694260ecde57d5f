//! The functions of the C and C++ standard libraries, and of POSIX threads.

use crate::branches::is_exit;
use crate::machine::heap::{Key, Kind, StdObject, Value};
use crate::machine::types::ResolvedType;
use crate::machine::{CallSite, Flow, Jump, Machine, Operand, Passed, Pending};
use crate::syntax::{Operator, Type};
use crate::texts::Position;

/// These functions read through their pointers, and keep nothing.
const READERS: [&str; 14] = [
    "memcmp",
    "strlen",
    "strcmp",
    "strncmp",
    "fwrite",
    "equal",
    "accumulate",
    "max_element",
    "min_element",
    "count",
    "puts",
    "fputs",
    "strtol",
    "atoi",
];
/// These functions write through their first pointer.
const WRITERS: [&str; 13] = [
    "fread",
    "fill",
    "fill_n",
    "iota",
    "generate",
    "sort",
    "bzero",
    "sprintf",
    "snprintf",
    "sprintf_s",
    "snprintf_s",
    "strcpy",
    "strncpy",
];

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
            Ok(match this.memory_function(name, arguments, site) {
                Some(result) => Some(result.into()),
                None => this
                    .thread_function(name, arguments, site.at)
                    .await?
                    .map(|it| this.temporary(it)),
            })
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
            (
                "move"
                | "forward"
                | "likely"
                | "unlikely"
                | "static_pointer_cast"
                | "dynamic_pointer_cast"
                | "reinterpret_pointer_cast",
                [it],
            )
            | ("__builtin_expect", [it, _]) => return Ok(Some(it.operand())),
            ("ref" | "cref", [Passed { cell: Some(cell), .. }]) => {
                let wrapper = self.heap.object(Kind::Pointee(Value::None));
                self.heap[wrapper].parts.insert(Key::Field("&".into()), *cell);
                Value::Object(wrapper)
            }
            ("swap" | "exchange", [Passed { cell: Some(cell), value: old, .. }, other]) => {
                self.heap.set(*cell, other.value.clone());
                other
                    .cell
                    .filter(|_| name == "swap")
                    .into_iter()
                    .for_each(|it| self.heap.set(it, old.clone()));
                return Ok(Some(old.clone().into()));
            }
            ("make_shared" | "make_unique", _) if let Some(kind) = types.first() => {
                self.make_smart(ResolvedType::of(kind, self.program), arguments, at).await?
            }
            ("make_pair", [first, second]) => {
                let halves = [self.own(first.operand()).await?, self.own(second.operand()).await?];
                self.pair(halves)
            }
            ("make_tuple", _) => {
                let values = self.owned(arguments).await?;
                self.heap.list_of(values.into_iter().map(|it| it.value))
            }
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
                _ => self.heap.guesses.derived(Operator::Other, &a.value, &b.value),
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
            _ if WRITERS.contains(&name) => {
                self.use_bytes(&first, &some, true, at);
                return Some(self.heap.unknown());
            }
            ("strlen", 1) if let Value::Text(_) = first => return Some(self.heap.length(&first)),
            _ if READERS.contains(&name) => {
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

    async fn thread_function(
        &mut self,
        name: &str,
        arguments: &[Passed],
        at: Position,
    ) -> Flow<Option<Value>> {
        let [first, second, third] = [0, 1, 2].map(|index| self.argument(arguments, index));
        match (name, arguments) {
            ("pthread_create", [_, _, _, data]) => {
                // The thread may read its own id at once.
                let id =
                    self.start_thread(vec![(third, vec![data.value.clone().into()])], at, None);
                let id = id.map_or_else(|| self.heap.unknown(), |id| Value::Int(id as i64));
                self.pointee_cell(&first)
                    .into_iter()
                    .for_each(|cell| self.heap.set(cell, id.clone()));
                self.yield_now().await?;
            }
            ("pthread_join", _) => {
                let result = self.join(&first).await?;
                self.pointee_cell(&second)
                    .into_iter()
                    .for_each(|cell| self.heap.set(cell, result.clone()));
            }
            ("async", [_, ..]) => {
                let has_policy = matches!(first, Value::Unknown(_)) && arguments.len() > 1;
                return self
                    .cpp_thread(StdObject::Future, &arguments[usize::from(has_policy)..], at)
                    .await
                    .map(Some);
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
            (
                "sleep" | "usleep" | "nanosleep" | "sleep_for" | "sleep_until" | "yield"
                | "sched_yield",
                _,
            ) => self.sleep().await?,
            _ if name.starts_with("pthread_") && !name.contains("barrier") => {}
            _ => return Ok(None),
        }
        Ok(Some(Value::Int(0)))
    }
}
