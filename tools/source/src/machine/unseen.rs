//! Code that we cannot see: what it is given becomes unknown, and it may have waited.

use std::collections::HashSet;

use crate::branches::{has_any, is_check};
use crate::prelude::*;

// All that we have of such code is its name.
const ONLY_REPORTS: [&str; 12] = [
    "log", "print", "format", "info", "warn", "error", "debug", "trace", "puts", "dump", "str",
    "fatal",
];
const SETS_UP: [&str; 10] = [
    "init", "setup", "set_up", "context", "ctx", "device", "resource", "prepare", "create", "alloc",
];
const QUESTIONS: [&str; 7] = ["is", "has", "use", "uses", "should", "need", "getenv"];
const WAITS: [&str; 7] = ["sync", "wait", "finish", "flush", "drain", "barrier", "join"];
const REARRANGES: [&str; 10] =
    ["clear", "assign", "resize", "swap", "erase", "insert", "pop", "push", "emplace", "append"];
const TAKES_OVER: [&str; 11] = [
    "free", "destroy", "release", "delete", "push", "put", "append", "set", "register", "create",
    "emplace",
];
const CAPTURES: [&str; 7] = ["capture", "graph", "group", "grp", "update", "begin", "record"];

/// The words of a name in any style, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut last = '_';
    for c in name.chars() {
        if !c.is_alphabetic() || (c.is_uppercase() && last.is_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut() {
            word.extend(c.to_lowercase().filter(|c| c.is_alphabetic()));
        }
        last = c;
    }
    words
}

/// Whether it keeps or releases what it is given, and so does not use it now.
fn takes_over(name: &str) -> bool {
    words(name)
        .iter()
        .find(|word| !word.is_empty())
        .is_some_and(|first| TAKES_OVER.contains(&&**first))
        || has_any(name, &TAKES_OVER[..4])
}

/// Whether it would print a pointer, and not what that points to.
fn only_formats(name: &str) -> bool {
    only_reports(name) && !has_any(name, &["result", "output", "data", "dump"])
}

fn only_reports(name: &str) -> bool {
    let is_report = |word: &String| {
        ONLY_REPORTS.contains(&&**word)
            || word.contains("printf")
            || word.starts_with("log") && word.len() <= 7
    };
    // `GetInfo(&x)` is no report.
    let words = words(name);
    words.iter().any(is_report)
        && !words.iter().any(|word| matches!(&**word, "get" | "read" | "query" | "parse"))
}

impl<'a> Machine<'a> {
    pub fn call_unseen(&mut self, name: &str, arguments: &[Passed], at: Position) -> Operand {
        self.world.chooser.may_have_ended |=
            self.world.chooser.has_failed && !name.contains("print");
        let is_check_macro =
            is_check(name) && !arguments.iter().any(|it| matches!(it.value, Value::Pointer(_)));
        let waits = words(name).iter().any(|word| WAITS.iter().any(|it| word.starts_with(it)));
        if !waits && !is_check_macro && !only_formats(name) && !takes_over(name) {
            self.read_unseen(arguments, at);
        }
        if only_reports(name) || is_check_macro {
            arguments.iter().for_each(|argument| self.suppress_leaks(&argument.value));
            return self.unknown();
        }
        self.world.acl.unseen_at = at;
        let declarations = self.program.functions_named(name).iter();
        let declared = declarations.into_iter().find(|it| it.parameters.len() == arguments.len());
        let escaped = self.world.acl.escaped_handles;
        if has_any(name, &CAPTURES) {
            arguments.iter().for_each(|argument| self.lose_track_of(&argument.value));
        }
        let may_launch = !waits && !takes_over(name);
        let launch = may_launch.then(|| self.unseen_launch(declared, arguments, at)).flatten();
        let result = self.escape_arguments(arguments, declared);
        // A launcher may take its stream by reference, and does not replace it.
        let parameters =
            declared.filter(|_| launch.is_some()).into_iter().flat_map(|it| &it.parameters);
        for (_, given) in
            parameters.zip(arguments).filter(|(it, _)| &*it.kind.name == "aclrtStream")
        {
            if let Some(cell) = given.cell {
                self.heap.set(cell, given.value.clone());
            }
        }
        if let Some(launch) = launch {
            self.launch_unseen(&launch, at);
        }
        let sets_up = has_any(name, &SETS_UP);
        if sets_up {
            self.skip_set_up(false);
        }
        if waits {
            self.assume_wait(at);
        }
        if waits || self.world.acl.escaped_handles != escaped {
            self.world.notes.unseen.count(name, 1);
            self.world.notes.unseen_calls.insert(at);
        }
        // `UseDevice()` must answer alike where memory is allocated and where it is freed.
        let first = words(name).into_iter().find(|word| !word.is_empty());
        let is_question = first.is_some_and(|word| QUESTIONS.contains(&&*word));
        if is_question && (!arguments.is_empty() || self.frame.round.number == 0) {
            self.same_answer(name, arguments).into()
        } else {
            result
        }
    }

    pub(super) fn call_unseen_method(
        &mut self,
        object: &Operand,
        name: &str,
        arguments: &[Passed],
        at: Position,
    ) -> Operand {
        // What an unknown object holds is unknown already.
        let kind = self.heap.kind(&object.value);
        let has_parts = matches!(
            kind,
            Some(Kind::Record(_) | Kind::Instance(_) | Kind::List(_) | Kind::Map(_))
        );
        if has_parts && !only_reports(name) {
            self.world.acl.unseen_at = at;
            self.escape(&object.value);
        } else if let Some(cell) = object.cell.filter(|_| !self.program.is_python) {
            self.heap.havoc(cell);
        }
        let pointee = self.heap.known_pointee(&object.value);
        if let Some(id) = pointee.filter(|_| has_any(name, &REARRANGES)) {
            self.heap[id].parts.retain(|key, _| matches!(key, Key::Field(_)));
        }
        self.call_unseen(name, arguments, at)
    }

    /// Calls an unknown function of the standard library, which knows nothing of AscendCL.
    pub fn call_standard(&mut self, arguments: &[Passed]) -> Operand {
        for Passed { value, cell, .. } in arguments {
            match (value, cell) {
                (Value::Pointer(_) | Value::Element(..), _) => self.overwrite(value),
                (Value::Text(text), Some(cell)) if text.is_empty() => self.heap.havoc(*cell),
                _ => self.suppress_leaks(value),
            }
        }
        self.unknown()
    }

    pub(super) fn unseen_object(
        &mut self,
        typed: ResolvedType<'a>,
        arguments: &[Passed],
        at: Position,
    ) -> Value {
        let object =
            if self.world.is_fragment { self.heap.guesses.outside() } else { self.heap.unknown() };
        let (pointee, is_vendors) = (self.heap.pointee(&object), typed.name().starts_with("acl"));
        let kept = arguments.iter().enumerate().filter(|(_, it)| is_vendors || it.name.is_some());
        for (index, Passed { name, value, .. }) in kept {
            let key = name.clone().map_or(Key::Item(Value::Int(index as i64)), Key::Field);
            let cell = self.heap.part(pointee, key);
            self.heap.set(cell, value.clone());
        }
        if !is_vendors && !typed.named.is_std {
            self.call_unseen(typed.name(), arguments, at);
        }
        object
    }

    /// Lets the arguments escape to code out of sight. `declared` tells which are passed by
    /// reference.
    pub(super) fn escape_arguments(
        &mut self,
        arguments: &[Passed],
        declared: Option<&'a Function>,
    ) -> Operand {
        for (index, Passed { value, cell, .. }) in arguments.iter().enumerate() {
            self.escape(value);
            let parameter = declared.and_then(|function| function.parameters.get(index));
            let is_output =
                |Parameter { kind, .. }: &Parameter| kind.reference.is_some() && !kind.is_const;
            // With no declaration, an output is taken to be a variable that holds nothing yet and
            // is no loop's counter.
            let is_blank = matches!(value, Value::Int(0 | -1)) || *value == Value::Text("".into());
            match (value, *cell) {
                (&Value::Pointer(cell), _) if !parameter.is_some_and(|it| it.kind.is_const) => {
                    self.replace(cell)
                }
                (_, Some(cell)) if parameter.is_some_and(is_output) => self.replace(cell),
                (_, Some(cell))
                    if parameter.is_none()
                        && is_blank
                        && !self.program.is_python
                        && !self.frame.counters.contains(&cell) =>
                {
                    self.heap.havoc(cell);
                }
                _ => {}
            }
        }
        self.unknown()
    }

    fn replace(&mut self, cell: Cell) {
        if self.heap.get(cell).object().is_none() && !self.heap.layout(cell).is_const {
            let unknown = self.heap.unknown();
            self.heap.set(cell, unknown);
        }
    }

    /// The cells and the other values that can be reached from a value.
    pub fn reachable_from(&mut self, value: &Value) -> (Vec<Cell>, Vec<Value>) {
        let (mut cells, mut values) = (Vec::new(), Vec::new());
        let (mut pending, mut seen) = (vec![value.clone()], HashSet::new());
        while let Some(value) = pending.pop() {
            let id = match value {
                _ if !seen.insert(value.clone()) => continue,
                Value::Object(id) | Value::Element(id, _) => Some(id),
                Value::Pointer(cell) => {
                    cells.push(cell);
                    pending.push(self.heap.get(cell));
                    continue;
                }
                _ => self.heap.known_pointee(&value),
            };
            values.push(value);
            let is_code = |id| matches!(self.heap[id].kind, Kind::Module | Kind::PythonClass(..));
            if let Some(id) = id.filter(|&id| !is_code(id)) {
                let own = self.heap.cells(id);
                pending.extend(own.iter().map(|&cell| self.heap.get(cell)));
                pending.extend(self.heap.held(id));
                cells.extend(own);
            }
        }
        (cells, values)
    }

    /// The value escapes to code out of sight, which may change, wait for or release whatever it
    /// leads to.
    pub fn escape(&mut self, value: &Value) {
        let (cells, values) = self.reachable_from(value);
        for value in values {
            if let Value::Object(id) | Value::Element(id, _) = value {
                self.heap[id].is_open = true;
                match &mut self.heap[id].kind {
                    Kind::ControlBlock { owners, .. } => *owners = owners.saturating_add(1),
                    Kind::List(list) => list.fill = None,
                    Kind::Instance(_) => _ = self.world.acl.escaped_objects.insert(id),
                    _ => {}
                }
            }
            self.escape_handle(&value);
            if let Some(function) = self.note_handler(&value) {
                self.open_globals_of(function);
            }
        }
        cells.into_iter().for_each(|cell| self.heap.havoc(cell));
    }

    /// Notes a function of the program's that code out of sight may call, if the value is one.
    pub(super) fn note_handler(&mut self, value: &Value) -> Option<&'a Function> {
        let inner =
            if let Some(Kind::Bound(inner, _)) = self.heap.kind(value) { inner } else { value };
        let function = match (inner, self.heap.kind(inner)) {
            (_, Some(Kind::Closure(closure))) => closure.function,
            (Value::Named(name), _) if inner == value => {
                let defined =
                    self.program.functions_named(name).iter().filter(|it| it.body.is_some());
                self.program.nearest(defined, self.frame.file, |it| it.at.file)?
            }
            _ => return None,
        };
        // A method is also met without its object, and needs that.
        if inner != value || !self.program.is_method(function) {
            self.world.handlers.insert(function.at, (function, value.clone()));
        }
        Some(function)
    }

    /// A callback may at any time fill the queues and raise the flags that it names.
    fn open_globals_of(&mut self, callback: &Function) {
        for name in &callback.mentions.names {
            let cells = self.world.globals.named(name).iter().map(|(_, cell)| *cell);
            let module = self.world.globals.modules().get(&callback.at.file);
            for cell in
                cells.chain(module.and_then(|&it| self.heap.field(it, name))).collect::<Vec<_>>()
            {
                let value = self.heap.get(cell);
                let cell =
                    value.object().and_then(|id| self.heap.list(id)).map_or(cell, |it| it.length);
                if self.heap.get(cell) == Value::Int(0) {
                    self.heap.havoc(cell);
                }
            }
        }
    }

    /// Something wrote plain data through the pointer.
    pub fn overwrite(&mut self, pointer: &Value) {
        let id = match *pointer {
            Value::Pointer(cell) if self.heap.get(cell).object().is_none() => {
                return self.replace(cell);
            }
            Value::Pointer(cell) => self.heap.get(cell).object(),
            Value::Object(id) | Value::Element(id, _) => Some(id),
            _ => self.heap.known_pointee(pointer),
        };
        let Some(id) = id else { return };
        let length = self.heap.list_mut(id).map(|list| {
            list.fill = None;
            list.length
        });
        for cell in self.heap.cells(id).into_iter().filter(|&cell| Some(cell) != length) {
            self.suppress_leaks(&self.heap.get(cell));
            self.replace(cell);
        }
    }

    /// Passes an ellipsis, whose missing lines may have done any set-up.
    pub(super) fn skip_elided(&mut self) {
        self.world.notes.has_ellipsis = true;
        self.skip_set_up(true);
        self.assume_media_set_up();
    }

    /// Code out of sight may have initialized the library, and set the pointers that are still null.
    fn skip_set_up(&mut self, sees_locals: bool) {
        self.assume_context();
        let mut cells: Vec<_> =
            self.frame.locals.iter().filter(|_| sees_locals).map(|it| it.cell).collect();
        let module =
            self.world.globals.modules().get(&self.frame.file).copied().filter(|_| sees_locals);
        for id in self.this_object().into_iter().chain(module) {
            cells.extend(self.heap.cells(id));
        }
        cells.extend(self.world.globals.constructed());
        self.heap.extra_steps += cells.len();
        for cell in cells {
            let layout = self.heap.layout(cell);
            let is_null = match self.heap.get(cell) {
                Value::Int(0) => {
                    (layout.size == Some(8) || sees_locals && layout.size.is_none())
                        && !layout.is_const
                        && !self.program.is_python
                }
                value => value == Value::None,
            };
            if is_null && !self.frame.counters.contains(&cell) {
                let value = self.heap.guesses.outside();
                self.heap.set(cell, value);
            }
        }
    }
}
