//! Operators and kernels, and the descriptors that say which memory they use.

use aclguard_checker::sources::{Source, Trust};
use aclguard_checker::vendor::Callee;
use aclguard_core::internal::{Call, Operand, is_modelled};
use aclguard_hal::table::{self, Action, ObjectKind, Returns, Role};

use super::acl::plain;
use super::handles::Made;
use crate::branches::has_any;
use crate::machine::heap::{Key, Value};
use crate::machine::{Machine, Passed};
use crate::syntax::{Function, Name};
use crate::texts::Position;

/// The runtime's tasks that have no rules of their own, but write device memory.
const BUILT_IN_TASKS: [table::Function; 3] = [
    table::Function::aclrtReduceAsync,
    table::Function::aclrtRandomNumAsync,
    table::Function::aclrtGetOverflowStatus,
];

pub struct UnseenLaunch {
    stream: Value,
    operands: Vec<Operand>,
    is_doubtful: bool,
}

fn writes(role: Role) -> bool {
    matches!(role, Role::Writes(_) | Role::Updates(_))
}

/// Where a descriptor keeps the memory that it was made with.
fn contents() -> Key {
    Key::Field("contents".into())
}

impl Machine<'_> {
    /// The first byte of each buffer that the value points to or describes.
    fn memory_in(&mut self, value: &Value, write: bool) -> Vec<Operand> {
        let mut operands = Vec::new();
        for value in self.reachable_from(value).1 {
            let value = self.followed(&value);
            let is_shared = |made: &Made| made.kind.is_memory() && !made.is_pageable;
            if self.world.acl.made(&value).is_some_and(is_shared) {
                let pointer = plain(&value).arg().pointer();
                operands.extend(pointer.map(|pointer| Operand { pointer, size: None, write }));
            }
        }
        operands
    }

    /// Follows the memory that a call puts into a descriptor or takes from it. Returns its result.
    pub(super) fn note_descriptor(
        &mut self,
        callee: Callee,
        arguments: &[Passed],
        result: Value,
    ) -> Value {
        let Callee::Vendor(function) = callee else { return result };
        let signature = function.signature();
        let takes_memory =
            signature.find(|role| role.is_memory() && role != Role::Descriptor).is_some();
        let is_followed =
            takes_memory || !is_modelled(function) || signature.header.is_for_operators();
        let field = |setter: table::Function| Key::Field(setter.name().into());
        let (holder, given, key) = match (signature.action, arguments) {
            (Action::Gets(setter), [descriptor]) => {
                let id = self.heap.known_pointee(&descriptor.value);
                let stored = id.and_then(|id| self.heap[id].parts.get(&field(setter)));
                return stored.map_or(result, |&cell| self.heap.get(cell));
            }
            _ if !is_followed => return result,
            (Action::Sets(_), [holder, given @ ..]) => {
                (holder.value.clone(), given, Some(field(function)))
            }
            (Action::Changes, [holder, given @ ..]) => {
                (holder.value.clone(), given, Some(contents()))
            }
            (Action::Appends, [holder, given @ ..]) => (holder.value.clone(), given, None),
            _ if matches!(signature.returns, Returns::Creates(_)) => {
                (result.clone(), arguments, Some(contents()))
            }
            // A callback that we do not run may release anything.
            _ => {
                if signature.action != Action::Queues
                    && signature.position(Role::UserData).is_some()
                    && signature.position(Role::Callback).is_some()
                {
                    self.suppress_all_leaks();
                }
                return result;
            }
        };
        let mut held = Vec::new();
        for Passed { value, .. } in given {
            // An argument list takes the pointer that the variable holds now.
            let value =
                if let Value::Pointer(cell) = value { self.heap.get(*cell) } else { value.clone() };
            if matches!(
                value,
                Value::Address(_) | Value::Unknown(_) | Value::Element(..) | Value::Object(_)
            ) {
                held.push(value);
            }
        }
        if matches!(holder, Value::Unknown(_) | Value::Address(_)) {
            let pointee = self.heap.pointee(&holder);
            let count = Value::Int(self.heap[pointee].parts.len() as i64);
            let key = key.unwrap_or(Key::Item(count));
            let value = match held.len() {
                0 => {
                    self.heap[pointee].parts.remove(&key);
                    return result;
                }
                1 => held.remove(0),
                _ => self.heap.list_of(held),
            };
            let cell = self.heap.part(pointee, key);
            self.heap.set(cell, value);
        }
        result
    }

    /// Queues the task of a function whose own rules we lack. Returns whether it is one.
    pub(super) fn launch_foreign_task(
        &mut self,
        name: &str,
        callee: Callee,
        arguments: &[Passed],
        at: Position,
        trust: Trust,
    ) -> bool {
        let parameters = callee.parameters().unwrap_or_default();
        let stream = match callee {
            Callee::Vendor(it)
                if callee.action() == Action::LaunchesKernel || BUILT_IN_TASKS.contains(&it) =>
            {
                it.signature().stream()
            }
            Callee::Other => arguments
                .iter()
                .rposition(|it| self.world.acl.is_kind(&it.value, ObjectKind::Stream)),
            _ => None,
        };
        let Some(stream) = stream.and_then(|index| arguments.get(index)) else { return false };
        let mut operands = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let role = parameters.get(index).map(|it| it.role);
            operands.extend(self.memory_in(&argument.value, role.is_some_and(writes)));
            if role.is_some_and(Role::is_output)
                && let Some(cell) = self.pointee_cell(&argument.value)
            {
                self.heap.havoc(cell);
            }
        }
        if callee.action() == Action::LaunchesKernel {
            self.launch(&stream.value, &operands, at, trust);
        } else {
            // How many tasks it makes, and whether it checks the context, we do not know.
            self.vendor.borrow_mut().player.summary.unmodelled.count(name, 1);
            self.launch(&stream.value, &operands, at, Trust::Foreign);
        }
        true
    }

    fn launch(&mut self, stream: &Value, operands: &[Operand], at: Position, trust: Trust) {
        self.set_site(at, None, trust);
        self.vendor.borrow_mut().player.summary.calls += 1;
        self.play(&Call::Launch { stream: plain(stream).arg().handle(), operands, kind: None });
    }

    /// The task of a function out of sight that is given a stream and device memory.
    pub fn unseen_launch(
        &mut self,
        declared: Option<&Function>,
        arguments: &[Passed],
        at: Position,
    ) -> Option<UnseenLaunch> {
        // A capture would count it as a task of its own.
        if self.world.acl.has_begun_capture {
            return None;
        }
        let is_live = |it: &Made| !it.is_dead && !it.is_pageable;
        let pointer = |it: &Passed| {
            let value = self.raw_pointer(&it.value);
            self.followed(&value)
        };
        let pointers: Vec<_> = arguments.iter().map(pointer).collect();
        let buffers = pointers.iter().enumerate().filter(|(_, it)| {
            self.world.acl.made(it).is_some_and(|it| it.kind.is_memory() && is_live(it))
        });
        let operand = |(index, it)| {
            Some(Operand {
                pointer: plain(it).arg().pointer()?,
                size: None,
                write: is_kernel_output(declared, index, 0),
            })
        };
        let operands: Vec<_> = buffers.filter_map(operand).collect();
        let mut stream = None;
        for (index, argument) in arguments.iter().enumerate().filter(|_| !operands.is_empty()) {
            let is_declared =
                declared.is_some_and(|it| &*it.parameters[index].kind.name == "aclrtStream");
            let value = if is_declared {
                self.stand_in(argument, ObjectKind::Stream, at)
            } else {
                self.followed(&argument.value)
            };
            let is_stream = |it: &Made| it.kind == ObjectKind::Stream && is_live(it);
            let is_default = is_declared && value == Value::Int(0);
            if is_default || self.world.acl.made(&value).is_some_and(is_stream) {
                stream = Some(value);
            }
        }
        // Only one that returns nothing is sure not to have waited, as it would pass the wait's status on.
        let is_sure =
            declared.is_some_and(|it| &*it.returns.name == "void" && it.returns.pointers == 0);
        Some(UnseenLaunch { stream: stream?, operands, is_doubtful: !is_sure })
    }

    pub fn launch_unseen(
        &mut self,
        UnseenLaunch { stream, operands, is_doubtful }: &UnseenLaunch,
        at: Position,
    ) {
        self.set_source(
            at,
            Source { trust: Trust::Escaped, is_doubtful: *is_doubtful, ..Source::default() },
        );
        self.play(&Call::Launch { stream: plain(stream).arg().handle(), operands, kind: None });
    }

    /// `kernel<<<blocks, control, stream>>>(arguments)`
    pub fn launch_kernel(
        &mut self,
        kernel: Option<&Name>,
        settings: &[Passed],
        arguments: &[Passed],
        at: Position,
    ) {
        self.note_activity();
        self.note_reached(at);
        self.assume_set_up(None, at);
        let stream = match settings {
            [_, _, .., stream] => self.stand_in(stream, ObjectKind::Stream, at),
            _ => Value::Int(0),
        };
        let declared = kernel.and_then(|name| self.program.functions_named(name).first());
        let holders =
            arguments.iter().filter(|it| !self.memory_in(&it.value, false).is_empty()).count();
        let mut operands = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let write = is_kernel_output(declared, index, holders);
            operands.extend(self.memory_in(&argument.value, write));
        }
        let is_foreign = self.world.acl.made(&stream).is_some_and(|made| made.is_foreign);
        self.launch(&stream, &operands, at, if is_foreign { Trust::Foreign } else { Trust::Full });
    }
}

/// Where we cannot tell, a kernel only reads: that can miss a race, but invents none.
fn is_kernel_output(kernel: Option<&Function>, index: usize, buffers: usize) -> bool {
    let parameter = kernel.and_then(|kernel| kernel.parameters.get(index));
    let only_looks =
        kernel.is_some_and(|it| has_any(&it.name, &["read", "print", "check", "wait"]));
    parameter.is_some_and(|it| {
        let is_named_so = has_any(&it.name, &["out", "dst", "dest", "result"]) || &*it.name == "z";
        !it.kind.is_const && (is_named_so || (buffers == 1 && !only_looks))
    })
}
