//! The configs of loads and runs, and the questions that the `Models` trait lacks.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::ptr::NonNull;
use std::slice;

use aclguard_hal::Models;
use aclguard_hal::Side::{Input, Output};
use aclguard_hal::aipp_info::{AippDims, AippHead};
use aclguard_hal::table::aipp::{OutOfRange, out_of_range};
use aclguard_hal::table::known;
use aclguard_model_file::tensor_size;

use super::{AippSettings, Handle};
use crate::prelude::*;

/// The options of a load or of a run.
#[derive(Clone, Debug, Default)]
pub struct ModelConfig {
    /// The values by the vendor's number for each option.
    pub options: BTreeMap<i64, u64>,
    pub path: CString,
}

impl ModelConfig {
    fn option(&self, option: i64) -> usize {
        self.options.get(&option).copied().unwrap_or(0) as usize
    }

    fn memory(&self) -> ModelMemory {
        ModelMemory {
            work: self.option(const { known("ACL_MDL_WORKSPACE_ADDR_PTR") }) as *mut u8,
            weights: self.option(const { known("ACL_MDL_WEIGHT_ADDR_PTR") }) as *mut u8,
            sizes: ModelSizes {
                work: self.option(const { known("ACL_MDL_WORKSPACE_SIZET") }),
                weights: self.option(const { known("ACL_MDL_WEIGHT_SIZET") }),
            },
        }
    }
}

#[doc(hidden)]
impl MockNpu {
    /// # Safety
    ///
    /// The memory that the config names must be valid, as for `Models::load_model_into`.
    pub unsafe fn load_with_config(&self, config: Handle<ModelConfig>) -> Outcome<RawModel> {
        const FILE: i64 = known("ACL_MDL_LOAD_FROM_FILE");
        const FILE_WITH_MEM: i64 = known("ACL_MDL_LOAD_FROM_FILE_WITH_MEM");
        const MEM: i64 = known("ACL_MDL_LOAD_FROM_MEM");
        const MEM_WITH_MEM: i64 = known("ACL_MDL_LOAD_FROM_MEM_WITH_MEM");

        let config = self.descriptor(config, |config| config.clone())?;
        let start = config.option(const { known("ACL_MDL_MEM_ADDR_PTR") }) as *const u8;
        let size = config.option(const { known("ACL_MDL_MEM_SIZET") });
        let kind = config.option(const { known("ACL_MDL_LOAD_TYPE_SIZET") }) as i64;
        // SAFETY: the caller's promise.
        unsafe {
            let source = match kind {
                FILE | FILE_WITH_MEM => ModelSource::File(&config.path),
                MEM | MEM_WITH_MEM if size == 0 => ModelSource::Memory(&[]),
                MEM | MEM_WITH_MEM if start.is_null() || isize::try_from(size).is_err() => {
                    return Err(Failure::invalid("the model's bytes are NULL or too many"));
                }
                MEM | MEM_WITH_MEM => ModelSource::Memory(slice::from_raw_parts(start, size)),
                _ => return Err(Failure::unsupported("aclmdlLoadWithConfig with queues")),
            };
            let model = match kind {
                FILE | MEM => self.load_model(source),
                _ => self.load_model_into(source, config.memory()),
            }?;
            self.take_priority(model, &config);
            Ok(model)
        }
    }

    /// # Safety
    ///
    /// As for [`load_with_config`](Self::load_with_config).
    pub unsafe fn load_from_bundle_with(
        &self,
        bundle: u32,
        index: usize,
        config: Handle<ModelConfig>,
    ) -> Outcome<RawModel> {
        let config = self.descriptor(config, |config| config.clone())?;
        // SAFETY: the caller's promise.
        let model = unsafe { self.load_from_bundle(bundle, index, config.memory()) }?;
        self.take_priority(model, &config);
        Ok(model)
    }

    fn take_priority(&self, model: RawModel, config: &ModelConfig) {
        let priority = config.option(const { known("ACL_MDL_PRIORITY_INT32") }) as u32;
        // A model with dynamic shapes has none.
        _ = self.model_priority(model, Some(priority));
    }

    /// Sets a model's priority if one is given, and returns the one that it has.
    pub fn model_priority(&self, model: RawModel, new: Option<u32>) -> Outcome<u32> {
        const LOWEST: u32 = 7;
        let reason = format_args!("a priority is from 0 to {LOWEST}");
        require(new <= Some(LOWEST), AclCode::INVALID_PARAM, reason)?;
        self.shared.with(|state| {
            let priority = state.priority_of(model)?;
            *priority = new.unwrap_or(*priority);
            Ok(*priority)
        })
    }

    /// The mock never replaces a name by a generated one, so this finds the same name.
    ///
    /// # Safety
    ///
    /// As for `Models::io_name`.
    pub unsafe fn real_name(&self, desc: RawModelDesc, name: &CStr) -> HalResult<NonNull<c_char>> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.io_index(desc, Input, name) {
                Ok(index) => self.io_name(desc, Input, index),
                Err(_) => self.io_name(desc, Output, self.io_index(desc, Output, name)?),
            }
        }
    }

    /// One of the setters of dynamic AIPP. `arguments` are all of the call's, with the handle first.
    pub fn change_aipp(
        &self,
        setter: Function,
        arguments: &[i64],
        change: impl FnOnce(&mut AippSettings) -> Outcome,
    ) -> HalResult<()> {
        self.locked_call(setter, |state| {
            let handle = RawAipp::from_ptr(arguments[0] as *mut _);
            let settings =
                state.get_mut(handle.ok_or_else(|| Failure::invalid("an argument is NULL"))?)?;
            match out_of_range(setter, |position| arguments.get(position).copied()) {
                Some(OutOfRange { parameter, value, least, most }) => Err(Failure::invalid(
                    format!("`{parameter}` is {value}, and must be from {least} to {most}"),
                )),
                None => change(settings),
            }
        })
    }

    /// The fields of an `aclAippInfo` before its shapes, and the one shape that is kept: the largest.
    pub fn aipp_info(&self, model: RawModel, index: usize) -> HalResult<(AippHead, AippDims)> {
        self.locked_call(Function::aclmdlGetFirstAippInfo, |state| {
            let (aipp, settings) = state.preprocessing(model, index)?;
            let dims = IoDims::new(c"", &aipp.shape).unwrap_or(IoDims::EMPTY);
            let size = tensor_size(DataType::FLOAT, &aipp.shape).unwrap_or(0) as usize;
            let shape =
                AippDims { network: dims, network_size: size, output: dims, output_size: size };
            Ok((AippHead::new(&settings, aipp.format, 1), shape))
        })
    }
}
