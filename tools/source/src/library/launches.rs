//! Operators and kernels, and the descriptors that say which memory they use.

use aclguard_checker::sources::Trust;
use aclguard_checker::vendor::Callee;
use aclguard_core::internal::{Call, Family, Operand, is_modelled};
use aclguard_hal::table::{self, Role};

use super::acl::plain;
use super::handles::Made;
use crate::branches::has_any;
use crate::machine::heap::{Cell, Key, Value};
use crate::machine::{Machine, Passed};
use crate::syntax::{Function, Name};
use crate::texts::Position;

/// The runtime's tasks that have no rules of their own, but write device memory.
const BUILT_IN_TASKS: [table::Function; 3] = [
    table::Function::aclrtReduceAsync,
    table::Function::aclrtRandomNumAsync,
    table::Function::aclrtGetOverflowStatus,
];

impl Machine<'_> {
    /// The first byte of each buffer that the value points to or describes.
    fn memory_in(&mut self, value: &Value, write: bool) -> Vec<Operand> {
        let mut operands = Vec::new();
        for value in self.reachable_from(value).1 {
            let value = self.followed(&value);
            let is_shared = |made: &Made| made.role == Role::Memory && !made.is_pageable;
            if self.world.acl.made(&value).is_some_and(is_shared) {
                let pointer = plain(&value).arg().pointer();
                operands.extend(pointer.map(|pointer| Operand { pointer, size: None, write }));
            }
        }
        operands
    }

    /// Of an `aclnnXxx` call.
    pub(super) fn operands_of(&mut self, callee: Callee, arguments: &[Passed]) -> Vec<Operand> {
        let executor = arguments.get(2).filter(|_| callee.is_operator());
        executor.and_then(|it| self.world.acl.executors.get(&it.value)).cloned().unwrap_or_default()
    }

    /// Follows the memory that a call puts into a descriptor or takes from it. Returns its result.
    pub(super) fn note_descriptor(
        &mut self,
        name: &str,
        callee: Callee,
        arguments: &[Passed],
        outputs: &[Cell],
        result: Value,
    ) -> Value {
        if let (true, [tensors @ .., _, _], [.., executor]) =
            (name.ends_with("GetWorkspaceSize"), arguments, outputs)
        {
            // By convention the output comes last, or first where it is also an input.
            let output =
                if name.starts_with("aclnnInplace") { 0 } else { tensors.len().wrapping_sub(1) };
            let used = tensors
                .iter()
                .enumerate()
                .map(|(index, it)| self.memory_in(&it.value, index == output));
            let operands = used.collect::<Vec<_>>().concat();
            self.world.acl.executors.insert(self.heap.get(*executor), operands);
            return result;
        }
        if name.starts_with("aclSet") && name.contains("TensorAddr") {
            arguments
                .first()
                .into_iter()
                .for_each(|it| _ = self.world.acl.executors.remove(&it.value));
        }
        let is_buffer = name.contains("DataBuffer")
            && (name.contains("Create") || name.contains("Update"))
            || name.ends_with("DescData");
        if matches!(callee, Callee::Vendor(function) if is_modelled(function)) && !is_buffer {
            return result;
        }
        let field = Key::Field(name.replace("Get", "Set").replace("Update", "Create").into());
        let (holder, given) = match arguments {
            _ if name.contains("Create") => (result.clone(), arguments),
            [descriptor] if name.contains("Get") => {
                let stored = self
                    .heap
                    .known_pointee(&descriptor.value)
                    .and_then(|id| self.heap[id].parts.get(&field));
                return stored.map_or(result, |&cell| self.heap.get(cell));
            }
            [descriptor, given @ ..] if has_any(name, &["set", "append", "update"]) => {
                (descriptor.value.clone(), given)
            }
            _ => return result,
        };
        let mut held = Vec::new();
        for Passed { value, .. } in given {
            // An argument list takes the pointer that the variable holds now.
            let value =
                if let Value::Pointer(cell) = value { self.heap.get(*cell) } else { value.clone() };
            match value {
                Value::Named(_) | Value::Object(_) if name.contains("Callback") => {
                    self.suppress_all_leaks()
                }
                Value::Address(_) | Value::Unknown(_) | Value::Element(..) | Value::Object(_) => {
                    held.push(value)
                }
                _ => {}
            }
        }
        if matches!(holder, Value::Unknown(_) | Value::Address(_)) {
            let pointee = self.heap.pointee(&holder);
            let count = Value::Int(self.heap[pointee].parts.len() as i64);
            let key = if name.contains("Append") { Key::Item(count) } else { field };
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
        let names: Vec<_> = callee.parameters().into_iter().flatten().collect();
        let stream = match callee {
            Callee::Vendor(it)
                if name.starts_with("aclrtLaunchKernel") || BUILT_IN_TASKS.contains(&it) =>
            {
                names.iter().position(|(_, role)| *role == Role::Stream)
            }
            Callee::Other => {
                arguments.iter().rposition(|it| self.world.acl.has_role(&it.value, Role::Stream))
            }
            _ => None,
        };
        let Some(stream) = stream.and_then(|index| arguments.get(index)) else { return false };
        let is_execution = ["aclop", "acl.op", "aclblas"].iter().any(|it| name.starts_with(it));
        let holders: Vec<_> = (0..arguments.len())
            .filter(|&it| !self.memory_in(&arguments[it].value, false).is_empty())
            .collect();
        let mut operands = Vec::new();
        for &index in &holders {
            let write = match names.get(index) {
                Some((parameter, _)) => has_any(parameter, &["output", "dst", "taskinfo"]),
                None => is_execution && holders.len() > 1 && holders.last() == Some(&index),
            };
            operands.extend(self.memory_in(&arguments[index].value, write));
        }
        for (argument, (_, role)) in arguments.iter().zip(names) {
            if role == Role::Out {
                self.pointee_cell(&argument.value)
                    .into_iter()
                    .for_each(|cell| self.heap.havoc(cell));
            }
        }
        if name.starts_with("aclrtLaunchKernel") {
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

    /// `kernel<<<blocks, control, stream>>>(arguments)`
    pub fn launch_kernel(
        &mut self,
        kernel: Option<&Name>,
        settings: &[Passed],
        arguments: &[Passed],
        at: Position,
    ) {
        self.note_activity();
        self.assume_set_up(None, at);
        let stream = match settings {
            [_, _, .., stream] => self.stand_in(stream, Role::Stream, Family::Device, at),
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
