//! The bytes that a launch uses, and what becomes of its executor.

use alloc::vec::Vec;

use super::call::{OperatorLaunch, SingleOperator};
use super::decode::NULL_PARAMETER;
use super::executors::{Argument, Executor};
use super::objects::Named;
use super::problems::Problem;
use super::{Contents, Entry, Operators, Reference};
use crate::finding::{Object, ObjectKind};
use crate::order::Extent;
use crate::validator::call::{Bytes, Family, Handle, KernelKind, Operand, Pointer};
use crate::validator::runtime::work::Uses;
use crate::validator::{Check, Validator, Verdict, descriptors};

/// Bytes that a kernel uses. The extent counts from the pointer.
type Access = (Pointer, Extent, bool);

fn access(Bytes { pointer, size }: Bytes, write: bool) -> Option<Access> {
    Some((pointer?, Extent::bytes(0, size.unwrap_or(1)), write)).filter(|_| size != Some(0))
}

fn operand_access(&Operand { pointer, size, write }: &Operand) -> Option<Access> {
    access(Bytes { pointer: Some(pointer), size }, write)
}

/// If `has_workspace`, that is the first access.
fn queue(
    base: &mut Validator,
    check: &mut Check,
    stream: Handle,
    kind: Option<KernelKind>,
    accesses: &[Access],
    has_workspace: bool,
) -> Verdict {
    let named = base.name_stream(check, stream)?;
    let placement = base.target(check, named)?;
    let checked = |&(pointer, extent, write): &Access| {
        base.check_kernel_use(check, &placement, pointer, extent, write)
    };
    let uses: Vec<_> = accesses.iter().map(checked).collect();
    if let [Some(workspace), tensors @ ..] = &uses[..]
        && has_workspace
        && tensors
            .iter()
            .flatten()
            .any(|it| it.region == workspace.region && it.extent.overlaps(&workspace.extent))
    {
        check.flag(Problem::WorkspaceOnTensor {});
    }
    base.queue_kernel(check, placement.stream, kind, Uses::Resolved(&uses))
}

impl Operators {
    pub(super) fn launch(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        call: &OperatorLaunch<'_>,
    ) -> Verdict {
        let code = Some(NULL_PARAMETER);
        check.require(
            call.executor != Handle::Null,
            Problem::Null { parameter: "executor", code },
        )?;
        let mut accesses = Vec::from_iter(access(call.workspace, true));
        accesses.extend(call.operands.iter().filter_map(operand_access));
        match self.name(check, ObjectKind::Executor, call.executor) {
            Named::Live(executor) => self.spend(check, executor, call.workspace, &mut accesses),
            Named::Unknown => self.maybe_destroyed = self.created,
            Named::Nothing => {}
        }
        if let Bytes { pointer: None, size: Some(size @ 1..) } = call.workspace {
            return Err(check.reject(Problem::NoWorkspace { size }));
        }
        let has_workspace = matches!(call.workspace, Bytes { pointer: Some(_), size: Some(1..) });
        queue(base, check, call.stream, call.kind, &accesses, has_workspace)
    }

    /// A launch uses up an executor that is not repeatable, whether it succeeds or fails.
    fn spend(
        &mut self,
        check: &mut Check,
        it: Reference,
        workspace: Bytes,
        accesses: &mut Vec<Access>,
    ) {
        let Entry { contents: Contents::Executor(executor), serial, .. } = &self.objects[it.id]
        else {
            return;
        };
        if let Some((asked, size)) =
            executor.workspace.zip(workspace.size).filter(|(asked, size)| size < asked)
        {
            check.flag(Problem::SmallWorkspace { executor: it.object, asked, size });
        }
        for &argument in &executor.tensors {
            self.add_accesses(check, (it.object, executor), argument, accesses);
        }
        if executor.is_repeatable {
            self.executor_mut(it.id).into_iter().for_each(|executor| executor.was_launched = true);
        } else if *serial < self.maybe_changed {
            self.objects.remove(it.id);
        } else {
            self.remove(it.id, check.site);
        }
    }

    fn add_accesses(
        &self,
        check: &mut Check,
        (executor, state): (Object, &Executor),
        Argument { tensor: reference, write, moves }: Argument,
        accesses: &mut Vec<Access>,
    ) {
        let Some(Entry { contents: Contents::Tensor(tensor), serial, .. }) =
            self.objects.get(reference.id)
        else {
            let (tensor, destroyed) = (reference.object, self.end_of(reference));
            return check.flag(Problem::DestroyedEarly { executor, tensor, destroyed });
        };
        if let Some(moved) = tensor.moved.filter(|_| tensor.moves != moves && !state.was_launched) {
            check.flag(Problem::MovedEarly { executor, tensor: reference.object, moved });
        }
        if let (Some(Pointer::At { base, offset }), Some(layout)) =
            (tensor.data.pointer(), &tensor.layout)
            && *serial >= self.maybe_changed
        {
            accesses.extend(layout.runs().map(|(start, extent)| {
                (Pointer::At { base, offset: offset.wrapping_add_signed(start) }, extent, write)
            }));
        }
    }
}

pub(super) fn execute(
    base: &mut Validator,
    check: &mut Check,
    call: &SingleOperator<'_>,
) -> Verdict {
    let mut accesses: Vec<_> = call.operands.iter().filter_map(operand_access).collect();
    for (buffers, write) in [(call.inputs, false), (call.outputs, true)] {
        for buffer in buffers {
            let buffer = base.name_descriptor(check, buffer.handle(), ObjectKind::DataBuffer);
            if let descriptors::Contents::DataBuffer(it) = base.contents_of(buffer) {
                accesses.extend(access(it.bytes, write));
            }
        }
    }
    // An input in pageable memory is a constant, which the call copies before it returns.
    accesses.retain(|&(pointer, ..)| base.place(pointer).family() != Some(Family::Pageable));
    queue(base, check, call.stream, Some(KernelKind::Opaque), &accesses, false)
}
