//! The `aclnn` operators: tensors and the other host objects that they take, executors, and launches.
//!
//! The vendor makes these objects with `new`, ends them with `delete`, and checks only for NULL. The
//! safe API keeps none between calls, so this area needs no fixed storage.

pub(crate) mod call;
mod decode;
mod executors;
mod launches;
mod layout;
mod objects;
pub(crate) mod problems;

use alloc::vec::Vec;

use self::call::OperatorCall;
use self::executors::Executor;
use self::objects::Tensor;
use self::problems::Problem;
use super::area::{Area, Ended};
use super::call::Call;
use super::runtime::destroyed::DestroyedHandles;
use super::{AreaEffect, Check, Origin, Outcome, Stop, Validator, Verdict};
use crate::finding::{Finding, Object, ObjectKind, Sink, Site};
use crate::storage::{Id, Table};

#[derive(Default)]
pub(super) struct Operators {
    objects: Table<'static, Entry>,
    /// Apart from the base's, which a program's many tensors would soon crowd out.
    destroyed: DestroyedHandles<'static>,
    /// The number of objects that were ever created.
    created: u64,
    /// The objects with a lower serial number may have been destroyed through an unknown handle.
    maybe_destroyed: u64,
    /// Those with a lower one may have been changed in that way.
    maybe_changed: u64,
    /// The thread, the serial number and the site of the latest first phase.
    latest_preparation: Option<(u64, u64, Site)>,
}

pub(super) struct Entry {
    object: Object,
    serial: u64,
    contents: Contents,
    /// A list destroys it, so it is no leak of its own.
    is_member: bool,
}

enum Contents {
    /// A scalar or an array.
    Plain,
    Tensor(Tensor),
    /// Each member's place, if we know the member.
    List(Vec<Option<Reference>>),
    Executor(Executor),
}

/// How one object holds on to another, which may be destroyed first.
#[derive(Clone, Copy)]
struct Reference {
    id: Id<Entry>,
    raw: u64,
    object: Object,
}

/// An object that is being created.
pub(super) struct Effect(Id<Entry>);

impl Area for Operators {
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let Call::Operator(call) = *call else { return Err(Stop::NoEffect) };
        match call {
            OperatorCall::NullArgument { parameter, code } => {
                Err(check.reject(Problem::Null { parameter, code }))
            }
            OperatorCall::Create(kind) => self.create(check, kind, Contents::Plain),
            OperatorCall::CreateTensor(view) => {
                self.create(check, ObjectKind::Tensor, Contents::Tensor(Tensor::new(&view)))
            }
            OperatorCall::CreateList { kind, member, members } => {
                self.create_list(check, kind, member, members)
            }
            OperatorCall::Destroy(kind, handle) => self.destroy(check, kind, handle),
            OperatorCall::Use(kind, handle) => {
                self.name(check, kind, handle);
                Err(Stop::NoEffect)
            }
            OperatorCall::ChangeTensor { tensor, view, data } => {
                self.change_tensor(check, tensor, view.as_ref(), data)
            }
            OperatorCall::Prepare(ref preparation) => self.prepare(check, preparation),
            OperatorCall::MakeRepeatable(executor) => self.make_repeatable(check, executor),
            OperatorCall::Repoint { executor, target, position, data } => {
                self.repoint(check, executor, target, position, data)
            }
            OperatorCall::LoseSight(executor) => self.lose_sight_of(executor),
            OperatorCall::Launch(ref launch) => self.launch(base, check, launch),
            OperatorCall::Execute(ref call) => launches::execute(base, check, call),
        }
    }

    fn settle(
        &mut self,
        _: &mut Validator,
        effect: AreaEffect,
        _: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        let AreaEffect::Operator(Effect(id)) = effect else { return None };
        // Whatever had this address was destroyed out of our sight.
        let raw = outcome.output().filter(|&raw| raw != 0);
        let gone = raw.map_or(Some(id), |raw| self.objects.find(raw));
        gone.and_then(|gone| self.objects.remove(gone));
        self.destroyed.revive(&mut self.objects, id, raw);
        None
    }

    /// These objects belong to the host, and may be destroyed after `aclFinalize`.
    fn on_end(&mut self, _: &mut Validator, ended: Ended, _: Site, sink: &mut Sink) {
        if ended != Ended::Program {
            return;
        }
        for entry in self.objects.values().filter(|entry| self.is_unreleased(entry)) {
            let object = entry.object;
            let problem = match &entry.contents {
                Contents::Executor(executor) => executor.leak(object),
                _ => Problem::Leak { object },
            };
            sink(Finding::new(problem, object.created));
        }
        self.maybe_destroyed = self.created;
    }

    fn live_object(&self, raw: u64) -> Option<Object> {
        self.objects.find(raw).map(|id| self.objects[id].object)
    }

    fn remembers(&self, raw: u64) -> bool {
        self.destroyed.find(raw).is_some()
    }

    fn visit_unreleased(&self, visit: &mut dyn FnMut(Object)) {
        self.objects.values().filter(|it| self.is_unreleased(it)).for_each(|it| visit(it.object));
    }

    #[cfg(feature = "_timeline")]
    fn describe(&mut self, _: &mut Validator, report: &mut super::inspect::Report) {
        use super::inspect::{Section, Tone};
        let objects = self.objects.values().map(|entry| entry.object).collect();
        report.sections.push(Section::of(
            "Tensors and executors",
            objects,
            report.most,
            |object| {
                report.words.row(object, ("live", Tone::Quiet)).with([object.kind.noun().into()])
            },
        ));
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        for Entry { object, contents, .. } in self.objects.values() {
            visit(object.created);
            match contents {
                Contents::Plain => {}
                Contents::Tensor(tensor) => tensor.moved.iter().for_each(|&site| visit(site)),
                Contents::List(members) => {
                    members.iter().flatten().for_each(|member| visit(member.object.created));
                }
                Contents::Executor(executor) => executor.visit_sites(visit),
            }
        }
        self.latest_preparation.iter().for_each(|&(.., site)| visit(site));
        let destroyed = self.destroyed.table.values();
        destroyed.flat_map(|it| [it.object.created, it.destroyed]).for_each(visit);
    }
}

impl Operators {
    fn is_unreleased(&self, entry: &Entry) -> bool {
        !entry.is_member && entry.serial >= self.maybe_destroyed
    }
}
