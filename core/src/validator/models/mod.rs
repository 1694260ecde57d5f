//! Model inference: loading, descriptions, datasets, gears and runs.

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
mod watch;

pub(crate) mod problems {
    pub mod models;
    pub mod runs;
}

use aclguard_hal::AclCode;

use self::call::{ModelCall, WrapperCall};
use self::problems::models::Problem;
use self::records::Model;
pub(super) use self::watch::ModelArea;
use super::descriptors::Contents;
use super::graphs::problems::capture;
use super::runtime::Current;
use super::runtime::problems::lifecycle;
use super::{Check, Step, Validator, Verdict, dispatch};
use crate::finding::Site;
use crate::storage::{Backing, Id, Slot, Table};

/// The vendor numbers static models from 1, and dynamic ones from here.
const FIRST_DYNAMIC_ID: u32 = 0x8000_0000;

pub(super) struct Models<'s> {
    table: Table<'s, Model>,
    last_static: u32,
    last_dynamic: u32,
    /// Ids were given out of sight, so one that we have not seen may be real.
    ids_unknown: bool,
}

impl<'s> Models<'s> {
    pub fn new(slots: Backing<'s, Slot<Model>>) -> Self {
        Self {
            table: Table::new(slots),
            last_static: 0,
            last_dynamic: FIRST_DYNAMIC_ID - 1,
            ids_unknown: false,
        }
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
) -> Step<()> {
    let code = AclCode::INVALID_PARAM;
    check.require(is_present, lifecycle::Problem::NullArgument { parameter, code })
}

impl Validator<'_> {
    fn model_call(&mut self, check: &mut Check, call: &ModelCall<'_>) -> Verdict {
        match *call {
            ModelCall::Load(ref load) => self.load(check, load),
            ModelCall::LoadWithConfig { config, file, has_output } => {
                self.load_with_config(check, config, file, has_output)
            }
            ModelCall::QuerySize { image, null_output } => {
                self.query_size(check, image, null_output)
            }
            ModelCall::Describe { model, facts } => self.describe(check, model, facts),
            ModelCall::GetBundleMember => self.add_bundle_member(check),
            ModelCall::UnloadBundle => self.forget_bundle_members(check),
            ModelCall::Unload(model) => self.unload(check, model),
            ModelCall::SetGear(ref gear) => self.set_gear(check, gear),
            ModelCall::Execute(ref run) => self.execute(check, run),
        }
    }

    fn descriptor_call(&mut self, check: &mut Check, call: &WrapperCall<'_>) -> Verdict {
        use crate::finding::ObjectKind as Kind;
        match *call {
            WrapperCall::Create(kind) => {
                let contents = match kind {
                    Kind::ModelDesc => {
                        Contents::Description { filling: records::Filling::Empty, model: None }
                    }
                    Kind::Dataset => Contents::Dataset { shaping: None },
                    _ => Contents::Plain,
                };
                self.create_descriptor(check, kind, contents)
            }
            WrapperCall::Destroy(kind, handle) => {
                // `aclDestroyTensorDesc` returns nothing, and takes NULL as `delete` does.
                if kind != Kind::TensorDesc {
                    self.require_descriptor(check, handle, kind, Some(AclCode::INVALID_PARAM))?;
                }
                self.retire_descriptor(check, handle, kind).map(Into::into)
            }
            WrapperCall::Use(kind, handle) => {
                self.name_descriptor(check, handle, kind);
                check.proceed().map(|()| dispatch::Effect::None)
            }
            WrapperCall::CreateDataBuffer(bytes) => self.create_data_buffer(check, bytes),
            WrapperCall::UpdateDataBuffer(buffer, bytes) => {
                self.update_data_buffer(check, buffer, bytes)
            }
            WrapperCall::GetAddress(buffer) => self.data_buffer_address(check, buffer),
            WrapperCall::GetSize { buffer, is_narrow } => {
                self.data_buffer_size(check, buffer, is_narrow)
            }
            WrapperCall::AddBuffer { dataset, buffer } => self.add_member(check, dataset, buffer),
            WrapperCall::CountBuffers(dataset) => self.count_members(check, dataset),
            WrapperCall::GetBuffer { dataset, index } => self.get_member(check, dataset, index),
            WrapperCall::GetTensor { dataset, index } => {
                self.get_member(check, dataset, index).map(|_| dispatch::Effect::None)
            }
            WrapperCall::SetTensor { dataset, tensor, index } => {
                self.set_member_shape(check, dataset, tensor, index)
            }
            WrapperCall::CreateTensor(dims) => self.create_tensor(check, dims),
            WrapperCall::Reshape(tensor, dims) => self.reshape_tensor(check, tensor, dims),
            WrapperCall::SetLoadOption { config, attribute, value } => {
                self.set_load_option(check, config, attribute, value)
            }
            WrapperCall::GetDesc { desc, model } => self.get_desc(check, desc, model),
            WrapperCall::GetDescOfImage { desc, image } => self.get_desc_of(check, desc, image),
            WrapperCall::Ask(ref question) => self.ask_desc(check, question),
        }
    }

    /// A loaded model, or `None` for an unknown one.
    pub(super) fn find_model(&self, id: Option<u32>) -> Result<Option<Id<Model>>, NoModel> {
        let Some(id) = id else { return Ok(None) };
        if let Some(model) = self.models.table.find(key_of(id)) {
            return Ok(Some(model));
        }
        if let Some(entry) = self.destroyed.find(key_of(id)) {
            let (loaded, unloaded) = (Some(entry.object.created), Some(entry.destroyed));
            return Err(NoModel { id, loaded, unloaded });
        }
        // A file that we could not read may have been given the first dynamic id.
        let may_be_dynamic = (FIRST_DYNAMIC_ID..FIRST_DYNAMIC_ID + (1 << 16)).contains(&id)
            && self.models.table.values().any(|model| !model.is_described);
        if self.makes_up_handles() && !self.models.ids_unknown && !may_be_dynamic {
            Err(NoModel { id, loaded: None, unloaded: None })
        } else {
            Ok(None)
        }
    }

    fn name_model(&self, check: &mut Check, id: Option<u32>) -> Step<Option<Id<Model>>> {
        self.find_model(id)
            .map_err(|none| check.reject(none.problem(AclCode::GE_EXEC_MODEL_ID_INVALID)))
    }

    /// Unlike the runtime, the model executor does check that it is initialized.
    fn require_executor(&self, check: &mut Check) -> Step<()> {
        let finalized = self.lifecycle.finalized();
        check.require(self.lifecycle.initialized().is_some(), Problem::BeforeInit { finalized })
    }

    /// The model executor makes a blocking copy, which an open capture may forbid.
    fn check_hidden_copy(
        &self,
        check: &mut Check,
        current: Current,
        what: &'static str,
    ) -> Step<()> {
        self.forbidding_capture(check.thread, current.context)
            .map_or(Ok(()), |began| Err(check.reject(capture::Problem::HiddenCopy { what, began })))
    }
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
