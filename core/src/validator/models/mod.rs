//! Model inference: loading, descriptions, datasets, gears and runs.

mod aipp;
#[cfg(feature = "alloc")]
mod bundles;
pub(crate) mod call;
mod datasets;
mod decode;
mod descriptions;
pub(super) mod gears;
#[cfg(feature = "_timeline")]
mod inspect;
mod io;
mod load_configs;
pub(super) mod loading;
pub(crate) mod records;
pub(super) mod runs;
mod tensors;
mod watch;

pub(crate) mod problems {
    pub mod aipp;
    pub mod models;
    pub mod runs;
}

use self::call::{DescriptorCall, ModelCall};
use self::datasets::CODE;
use self::problems::models::Problem;
use self::records::Model;
use super::area::Area;
use super::call::BadValue;
use super::descriptors::Contents;
use super::descriptors::Replaces;
use super::graphs::problems::capture;
use super::runtime::problems::lifecycle;
use crate::storage::Slot;
use crate::validator::prelude::*;

/// The vendor numbers static models from 1, and dynamic ones from here.
const FIRST_DYNAMIC_ID: u32 = 0x8000_0000;

/// The only attribute that a model has.
const PRIORITY: i64 = aclguard_hal::table::known("ACL_MDL_ATTR_PRIORITY_INT32");

#[derive(Default)]
pub(super) struct Models<'s> {
    table: Table<'s, Model>,
    #[cfg(feature = "alloc")]
    bundles: alloc::vec::Vec<bundles::Bundle>,
    last_static: u32,
    last_dynamic: u32,
    /// Ids were given out of sight, so one that we have not seen may be real.
    ids_unknown: bool,
    /// A setter of dynamic AIPP was given a handle that we could not see.
    aipp_unknown: bool,
}

impl<'s> Models<'s> {
    pub fn new(slots: Backing<'s, Slot<Model>>) -> Self {
        Self { table: Table::new(slots), last_dynamic: FIRST_DYNAMIC_ID - 1, ..Self::default() }
    }

    pub fn loaded(&self) -> impl Iterator<Item = &Model> {
        self.table.values()
    }

    pub fn loaded_mut(&mut self) -> impl Iterator<Item = &mut Model> {
        self.table.values_mut()
    }

    pub fn get(&self, model: Option<Id<Model>>) -> Option<&Model> {
        self.table.get(model?)
    }

    pub fn get_mut(&mut self, model: Option<Id<Model>>) -> Option<&mut Model> {
        self.table.get_mut(model?)
    }
}

/// Keeps ids apart from addresses among the destroyed handles.
fn key_of(id: u32) -> u64 {
    1 << 63 | u64::from(id)
}

/// An id that names no model.
#[derive(Clone, Copy)]
pub(super) struct NoModel {
    pub id: u32,
    pub loaded: Option<Site>,
    pub unloaded: Option<Site>,
}

/// Rejects a call whose `parameter` is NULL.
pub(super) fn require_present(
    check: &mut Check,
    is_present: bool,
    parameter: &'static str,
) -> Step {
    let code = AclCode::INVALID_PARAM;
    check.require(is_present, lifecycle::Problem::NullArgument { parameter, code })
}

impl Area for Models<'_> {
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let cx = &mut AreaCx { base, check };
        match call {
            Call::Model(call) => self.model_call(cx, call),
            Call::Descriptor(call) => self.descriptor_call(cx, call),
            _ => Err(Stop::NoEffect),
        }
    }

    fn settle(
        &mut self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        match effect {
            AreaEffect::Load(effect) => self.settle_load(base, effect, outcome),
            AreaEffect::Run(effect) => self.settle_run(base, effect, origin, outcome, sink),
            AreaEffect::Gear(effect) => self.settle_gear(base, effect, origin, outcome),
            _ => None,
        }
    }

    fn review(&mut self, base: &Validator, check: &mut Check, call: &Call) {
        // A run's own races are those of a task.
        if !matches!(call, Call::Model(_)) {
            let refuses = check.refuses();
            check.refine(|problem| self.race_with_run(problem, refuses));
        }
        if let Call::Free { .. } = call {
            self.notice_free(base, check);
        }
    }

    fn on_end(&mut self, _: &mut Validator, ended: Ended, site: Site, sink: &mut Sink) {
        self.report_leaks(ended, site, sink);
    }

    fn visit_unreleased(&self, visit: &mut dyn FnMut(Object)) {
        self.loaded().for_each(|model| visit(model.object));
        #[cfg(feature = "alloc")]
        self.bundles.iter().for_each(|bundle| visit(bundle.object));
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.loaded().for_each(|model| model.visit_sites(visit));
        #[cfg(feature = "alloc")]
        self.bundles.iter().for_each(|bundle| visit(bundle.object.created));
    }

    #[cfg(feature = "_timeline")]
    fn describe(&mut self, base: &mut Validator, report: &mut super::inspect::Report) {
        report.sections.push(self.describe_models(base, report.words, report.most));
    }
}

impl Models<'_> {
    fn model_call(&mut self, cx: &mut AreaCx, call: &ModelCall) -> Verdict {
        match *call {
            ModelCall::Load(ref load) => self.load(cx, load),
            ModelCall::LoadWithConfig { config, file, has_output } => {
                self.load_with_config(cx, config, file, has_output)
            }
            ModelCall::QuerySize { image, null_output } => {
                loading::query_size(cx, image, null_output)
            }
            ModelCall::Describe { model, facts } => self.add_facts(cx, model, facts),
            #[cfg(feature = "alloc")]
            ModelCall::Bundle(ref call) => self.bundle_call(cx, call),
            ModelCall::Attribute { model, attribute, has_value } => {
                require_present(cx.check, has_value, "attrValue")?;
                let (value, allowed) =
                    (attribute.unwrap_or(PRIORITY), "`ACL_MDL_ATTR_PRIORITY_INT32`");
                let bad =
                    BadValue { parameter: "attr", value, allowed, code: AclCode::INVALID_PARAM };
                cx.check.require(value == PRIORITY, bad.problem())?;
                self.name_model(cx.base, cx.check, model)?;
                cx.check.proceed().map(|()| dispatch::Effect::None)
            }
            ModelCall::Unload(model) => self.unload(cx, model),
            ModelCall::SetGear(ref gear) => self.set_gear(cx, gear),
            ModelCall::Execute(ref run) => self.execute(cx, run),
            ModelCall::Aipp(ref call) => self.aipp_call(cx, call),
        }
    }

    fn descriptor_call(&self, cx: &mut AreaCx, call: &DescriptorCall) -> Verdict {
        use crate::finding::ObjectKind as Kind;
        use DescriptorCall::*;
        match *call {
            Create(kind) => {
                let contents = match kind {
                    Kind::ModelDesc => {
                        Contents::Description { filling: records::Filling::Empty, model: None }
                    }
                    Kind::Dataset => Contents::Dataset { shaping: None },
                    _ => Contents::Plain,
                };
                cx.base.create_descriptor(cx.check, kind, contents)
            }
            Destroy(kind, handle) => {
                // `aclDestroyTensorDesc` returns nothing, and takes NULL as `delete` does.
                if kind != Kind::TensorDesc {
                    cx.base.require_descriptor(cx.check, handle, kind, CODE)?;
                }
                cx.base.retire_descriptor(cx.check, handle, kind).map(Into::into)
            }
            Use(kind, handle) => {
                cx.base.name_descriptor(cx.check, handle, kind);
                cx.check.proceed().map(|()| dispatch::Effect::None)
            }
            #[cfg(feature = "alloc")]
            Pass(call) => call.judge(cx.base, cx.check),
            CreateDataBuffer(bytes) => {
                cx.base.create_descriptor(cx.check, Kind::DataBuffer, datasets::holding(bytes))
            }
            UpdateDataBuffer(buffer, bytes) => {
                let buffer =
                    cx.base.require_descriptor(cx.check, buffer, Kind::DataBuffer, CODE)?;
                let contents = Some(datasets::holding(bytes));
                cx.base.change_descriptor(cx.check, buffer, contents, Replaces::Nothing, [])
            }
            GetAddress(buffer) => datasets::data_buffer_address(cx, buffer),
            GetSize { buffer, is_narrow } => datasets::data_buffer_size(cx, buffer, is_narrow),
            AddBuffer { dataset, buffer } => datasets::add_member(cx, dataset, buffer),
            CountBuffers(dataset) => datasets::count_members(cx, dataset),
            GetBuffer { dataset, index } => datasets::get_member(cx, dataset, index),
            GetTensor { dataset, index } => {
                datasets::get_member(cx, dataset, index).map(|_| dispatch::Effect::None)
            }
            SetTensor { dataset, tensor, index } => {
                datasets::set_member_shape(cx, dataset, tensor, index)
            }
            CreateTensor(dims) => tensors::create(cx, dims),
            Tensor(ref call) => tensors::judge(cx, call),
            SetLoadOption { config, attribute, value } => {
                load_configs::set_load_option(cx, config, attribute, value)
            }
            SetExternalWeights { config, null, memory } => {
                load_configs::set_external_weights(cx, config, null, memory)
            }
            GetDesc { desc, model } => self.get_desc(cx, desc, model),
            GetDescOfImage { desc, image } => descriptions::get_desc_of(cx, desc, image),
            Ask(ref question) => self.ask_desc(cx, question),
        }
    }

    /// A loaded model, or `None` for an unknown one.
    pub(super) fn find_model(
        &self,
        base: &Validator,
        id: Option<u32>,
    ) -> Result<Option<Id<Model>>, NoModel> {
        let Some(id) = id else { return Ok(None) };
        if let Some(model) = self.table.find(key_of(id)) {
            return Ok(Some(model));
        }
        if let Some(entry) = base.destroyed.find(key_of(id)) {
            let (loaded, unloaded) = (Some(entry.object.created), Some(entry.destroyed));
            return Err(NoModel { id, loaded, unloaded });
        }
        #[cfg(feature = "alloc")]
        if self.bundles.iter().any(|bundle| bundle.id == id) {
            return Err(NoModel { id, loaded: None, unloaded: None });
        }
        // A file that we could not read may have been given the first dynamic id.
        let may_be_dynamic = (FIRST_DYNAMIC_ID..FIRST_DYNAMIC_ID + (1 << 16)).contains(&id)
            && self.table.values().any(|model| !model.is_described);
        if base.makes_up_handles() && !self.ids_unknown && !may_be_dynamic {
            Err(NoModel { id, loaded: None, unloaded: None })
        } else {
            Ok(None)
        }
    }

    fn name_model(&self, base: &Validator, check: &mut Check, id: Option<u32>) -> Lookup<Model> {
        self.find_model(base, id)
            .map_err(|none| check.reject(none.problem(AclCode::GE_EXEC_MODEL_ID_INVALID)))
    }
}

/// Unlike the runtime, the model executor does check that it is initialized.
fn require_executor(base: &Validator, check: &mut Check) -> Step {
    let finalized = base.lifecycle.finalized();
    check.require(base.lifecycle.initialized().is_some(), Problem::BeforeInit { finalized })
}

/// The model executor makes a blocking copy, which an open capture may forbid.
fn check_hidden_copy(
    base: &Validator,
    check: &mut Check,
    current: Current,
    what: &'static str,
) -> Step {
    base.forbidding_capture(check.thread, current.context)
        .map_or(Ok(()), |began| Err(check.reject(capture::Problem::HiddenCopy { what, began })))
}

impl NoModel {
    fn problem(self, code: AclCode) -> Problem {
        match self {
            Self { loaded: Some(loaded), unloaded: Some(unloaded), .. } => {
                Problem::Unloaded { loaded, unloaded, code }
            }
            Self { id, .. } => Problem::NoSuchModel { id, code },
        }
    }
}
