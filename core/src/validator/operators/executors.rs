//! An operator's first phase, and the executor that it leaves for the second.

use alloc::vec::Vec;

use aclguard_hal::AclCode;
use aclguard_hal::table::{Role, known};

use super::call::Preparation;
use super::decode::NULL_PARAMETER;
use super::objects::Named;
use super::problems::Problem;
use super::{Contents, Entry, Operators, Reference};
use crate::finding::{Object, ObjectKind, Site};
use crate::storage::Id;
use crate::validator::call::Handle;
use crate::validator::decode::Arg;
use crate::validator::{Check, Stop, Verdict, dispatch};

pub(super) const INVALID_PARAMETER: AclCode = AclCode(known("ACLNN_ERR_PARAM_INVALID") as i32);

pub(super) struct Executor {
    pub tensors: Vec<Argument>,
    /// What the vendor's first phase asked for.
    pub workspace: Option<u64>,
    pub is_repeatable: bool,
    pub was_launched: bool,
    thread: u64,
}

/// A tensor of the first phase, which the executor points to.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub tensor: Reference,
    pub write: bool,
    /// The tensor's count at the first phase.
    pub moves: u64,
}

impl Executor {
    pub fn leak(&self, executor: Object) -> Problem {
        match self.is_repeatable {
            true => Problem::RepeatableLeak { executor },
            false => Problem::NeverLaunched { executor },
        }
    }

    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.tensors.iter().for_each(|it| visit(it.tensor.object.created));
    }
}

impl Operators {
    pub(super) fn executor_mut(&mut self, id: Id<Entry>) -> Option<&mut Executor> {
        let Contents::Executor(it) = &mut self.objects.get_mut(id)?.contents else { return None };
        Some(it)
    }

    /// Takes the size that the vendor's first phase asked for. The simulated NPU's is made up.
    pub fn note_workspace(&mut self, executor: u64, size: u64) {
        let executor = self.objects.find(executor).and_then(|id| self.executor_mut(id));
        executor.into_iter().for_each(|executor| executor.workspace = Some(size));
    }

    pub(super) fn prepare(&mut self, check: &mut Check, call: &Preparation<'_>) -> Verdict {
        let parameters = call.operator.map_or(&[][..], |it| it.preparation().parameters);
        let mut results = parameters.iter().zip(call.args).rev().take(2);
        if let Some((parameter, _)) = results.find(|(_, arg)| **arg == Arg::Int(0)) {
            let (parameter, code) = (parameter.name, Some(NULL_PARAMETER));
            return Err(check.reject(Problem::Null { parameter, code }));
        }
        let mut tensors = Vec::new();
        for (index, arg) in call.args.iter().enumerate() {
            let Handle::Raw(raw) = arg.handle() else { continue };
            let role = parameters.get(index).map(|it| it.role);
            // Its own kind counts, since a row may be of another release than the program's.
            let live = self.objects.look_up(raw).map(|(_, entry)| entry.object.kind);
            let dead = || self.destroyed.find(raw).map(|it| it.object.kind);
            let fits = |kind: &ObjectKind| role.is_none_or(|role| role.kind() == Some(*kind));
            let Some(kind) = live.or_else(dead).filter(fits) else { continue };
            if let Named::Live(reference) = self.name(check, kind, arg.handle()) {
                let flag = call.operator.and_then(|it| it.flag_for_writing(index));
                // A flag that is not known counts as clear, since a guess is never an error.
                let is_set = |flag| matches!(call.args.get(flag), Some(Arg::Int(1..)));
                let write = matches!(role, Some(Role::Writes(_) | Role::Updates(_)))
                    && flag.is_none_or(is_set);
                self.collect_tensors(check, reference, write, &mut tensors);
            }
        }
        if let Some((code, reason)) = call.refusal {
            return Err(check.reject(Problem::Refused { code, reason }));
        }
        // Without its arguments we cannot tell where the executor goes.
        if call.args.is_empty() {
            return Err(Stop::NoEffect);
        }
        self.latest_preparation = Some((check.thread, self.created, check.site));
        let executor = Executor {
            tensors,
            workspace: None,
            is_repeatable: false,
            was_launched: false,
            thread: check.thread,
        };
        self.create(check, ObjectKind::Executor, Contents::Executor(executor))
    }

    fn collect_tensors(
        &self,
        check: &mut Check,
        of: Reference,
        write: bool,
        all: &mut Vec<Argument>,
    ) {
        match &self.objects[of.id].contents {
            Contents::Tensor(tensor) => {
                all.push(Argument { tensor: of, write, moves: tensor.moves })
            }
            Contents::List(members) => {
                for &member in members.iter().flatten() {
                    if self.objects.get(member.id).is_some() {
                        self.collect_tensors(check, member, write, all);
                    } else {
                        let (list, destroyed) = (of.object, self.end_of(member));
                        check.flag(Problem::StaleMember { list, member: member.object, destroyed });
                    }
                }
            }
            Contents::Plain | Contents::Executor(_) => {}
        }
    }

    pub(super) fn make_repeatable(&mut self, check: &mut Check, executor: Handle) -> Verdict {
        let id = self.name_changed(check, ObjectKind::Executor, executor).ok_or(Stop::NoEffect)?;
        let (Entry { object, serial, .. }, latest) = (&self.objects[id], self.latest_preparation);
        let later = latest.filter(|&(thread, made, _)| thread == check.thread && made > *serial);
        let object = *object;
        let executor = self.executor_mut(id).ok_or(Stop::NoEffect)?;
        if !executor.is_repeatable && (executor.thread != check.thread || later.is_some()) {
            check.flag(Problem::RepeatableLate { executor: object, later: later.map(|it| it.2) });
        }
        // One that the vendor refuses stays one-shot, but that shows only in a trace.
        check.proceed()?;
        executor.is_repeatable = true;
        Ok(dispatch::Effect::None)
    }

    pub(super) fn repoint(
        &mut self,
        check: &mut Check,
        executor: Handle,
        target: Handle,
        position: Option<Arg>,
        data: Arg,
    ) -> Verdict {
        let executor = self.name(check, ObjectKind::Executor, executor);
        let tensor = match position {
            None => self.name_changed(check, ObjectKind::Tensor, target),
            Some(position) => {
                let list = self.name_changed(check, ObjectKind::TensorList, target);
                self.member(check, list, position.size())?
            }
        };
        check.proceed()?;
        tensor.and_then(|id| self.tensor_mut(id)).into_iter().for_each(|it| it.data = data);
        // Some executors go by the index and take any tensor, and others ignore the call.
        if let Named::Live(Reference { id, .. }) = executor
            && let Some(executor) = self.executor_mut(id)
            && !executor.tensors.iter().any(|it| Some(it.tensor.id) == tensor)
        {
            executor.tensors.clear();
        }
        Ok(dispatch::Effect::None)
    }

    fn member(
        &self,
        check: &mut Check,
        list: Option<Id<Entry>>,
        position: Option<u64>,
    ) -> Result<Option<Id<Entry>>, Stop> {
        let Some((entry, position)) = list.map(|list| &self.objects[list]).zip(position) else {
            return Ok(None);
        };
        let Contents::List(members) = &entry.contents else { return Ok(None) };
        let (list, count) = (entry.object, members.len() as u64);
        // A list whose members we could not see is empty here.
        check
            .require(position < count || count == 0, Problem::Position { list, position, count })?;
        Ok(members.get(position as usize).copied().flatten().map(|member| member.id))
    }

    pub(super) fn lose_sight_of(&mut self, executor: Handle) -> Verdict {
        let Handle::Raw(raw) = executor else { return Err(Stop::NoEffect) };
        self.objects.find(raw).and_then(|id| self.objects.remove(id));
        self.destroyed.forget(raw);
        Ok(dispatch::Effect::None)
    }
}
