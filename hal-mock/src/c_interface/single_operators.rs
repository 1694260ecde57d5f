//! The older interface to operators, which names one and compiles it when it is first run.

use std::collections::BTreeMap;

use aclguard_hal::chips::Product;
use aclguard_hal::table::known;
use aclguard_operators::{Argument, Kernel, Refusal, Tensor};

use super::Handle;
use super::operators::Unprepared;
use crate::prelude::*;

const JIT_COMPILE: i32 = known("ACL_OP_JIT_COMPILE") as i32;
const AUTO_TUNE_MODE: i32 = known("ACL_AUTO_TUNE_MODE") as i32;
const DEBUG_OPTION: i32 = known("ACL_OP_DEBUG_OPTION") as i32;
/// The room that the vendor asks for, whatever the value.
const JIT_COMPILE_BYTES: usize = 256;

/// An `aclopAttr`. A value of a kind that no kernel reads is kept as NULL.
#[derive(Clone, Debug, Default)]
pub struct Attributes(pub BTreeMap<String, Argument>);

/// The value of each `aclCompileOpt` that was set. None changes what is computed.
#[derive(Default)]
pub(crate) struct CompilerOptions(BTreeMap<i32, String>);

/// A tensor's description and its bytes. An optional input may lack them.
pub type Described = (Option<RawTensorDesc>, Option<RawDataBuffer>);

#[doc(hidden)]
impl MockNpu {
    pub fn set_compiler_option(&self, option: i32, value: String) -> Outcome {
        require(option != AUTO_TUNE_MODE, AclCode::FEATURE_UNSUPPORTED, "CANN has dropped tuning")?;
        let unknown = AclCode(known("ACL_ERROR_INTERNAL_ERROR") as i32);
        require((0..=DEBUG_OPTION).contains(&option), unknown, "there is no such option")?;
        self.shared.with(|state| state.compiler_options.0.insert(option, value));
        Ok(())
    }

    pub fn compiler_option_size(&self, option: i32) -> usize {
        let value = self.shared.with(|state| state.compiler_options.0.get(&option).cloned());
        let size = value.filter(|value| !value.is_empty()).map_or(0, |value| value.len() + 1);
        if option == JIT_COMPILE { JIT_COMPILE_BYTES } else { size }
    }

    /// Two options can be read. For compiling just in time that gives the chip's default.
    pub fn compiler_option(&self, option: i32) -> Outcome<String> {
        use Product::{Ascend950Dt, Ascend950Pr, AtlasA2, AtlasA3};
        let value = match (option, self.product()) {
            (JIT_COMPILE, None | Some(AtlasA2 | AtlasA3 | Ascend950Dt | Ascend950Pr)) => {
                Some("disable".to_owned())
            }
            (JIT_COMPILE, _) => Some("enable".to_owned()),
            (DEBUG_OPTION, _) => self.shared.with(|it| it.compiler_options.0.get(&option).cloned()),
            _ => None,
        };
        let unreadable = AclCode(known("ACL_ERROR_API_NOT_SUPPORT") as i32);
        value.ok_or_else(|| Failure::new(unreadable, "that option cannot be read"))
    }

    fn described(&self, operand: Described) -> Outcome<Argument> {
        let (Some(description), Some(buffer)) = operand else { return Ok(Argument::Null) };
        let address = self.shared.with(|state| state.data_buffer(buffer))?.address() as u64;
        self.tensor_desc(description, |it| match it.format.0 {
            -1 if it.data_type.0 == -1 => Argument::Null,
            format => Argument::Tensor(Tensor {
                data_type: it.data_type.0,
                dims: it.dims.clone(),
                strides: Vec::new(),
                offset: 0,
                // Any other order of the elements is one that no kernel takes.
                format: it.storage_format.map_or(format, |it| it.0),
                storage_dims: it.storage_dims.clone().unwrap_or_else(|| it.dims.clone()),
                address,
            }),
        })
    }

    /// Checks a call of the operator of this type, such as `Conv2D`. It changes nothing.
    pub fn prepare_single(
        &self,
        name: &str,
        operands: [&[Described]; 2],
        attributes: Option<Handle<Attributes>>,
    ) -> Result<Kernel, Unprepared> {
        let attributes = attributes.map(|it| self.descriptor(it, |it| it.clone())).transpose();
        let attributes = attributes.map_err(Unprepared::Stale)?.unwrap_or_default();
        let [inputs, outputs] = operands.map(|operands| {
            let operands = operands.iter().map(|&operand| self.described(operand));
            operands.collect::<Outcome<Vec<_>>>().map_err(Unprepared::Stale)
        });
        aclguard_operators::prepare_single(name, &inputs?, &outputs?, &attributes.0).map_err(
            |refusal| match refusal {
                Refusal::NotComputed { what } => {
                    Unprepared::NotComputed(Failure::unsupported(&what))
                }
                Refusal::Invalid { why, .. } => {
                    Unprepared::Refused(Failure::invalid(format!("an argument of {name} {why}")))
                }
                Refusal::Null { .. } => {
                    Unprepared::Refused(Failure::invalid(format!("{name} lacks an argument")))
                }
            },
        )
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_single(
        &self,
        name: String,
        kernel: Kernel,
        stream: Option<RawStream>,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        Ok(unsafe {
            self.launch(stream, move |context| {
                context.compute(&name, &kernel, kernel.addresses(), 0..0).map(drop)
            })
        }?)
    }
}
