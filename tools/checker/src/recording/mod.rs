//! What the writer of a trace shares with its reader.

mod variables;

use std::fmt::{self, Write};
use std::sync::Arc;

use aclguard_core::internal::is_modelled;
use aclguard_hal::table::{Action, Function};
use aclguard_model_file::{self as om, Description};

pub use self::variables::Variables;
use crate::acl::models;
pub use crate::acl::models::braced;
pub use crate::lines::LONGEST_LINE;
use crate::model::{Model, Outline};

/// The first lines of every trace.
pub const TRACE_HEADER: &str = "//@ aclguard 1\n//@ trace\n";

/// Bytes as a string of the format. It keeps their number: those that the format cannot hold become
/// `?`, and a carriage return a space.
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            chunk.valid().chars().try_for_each(|c| match c {
                '"' | '\\' => write!(f, "\\{c}"),
                '\n' => f.write_str("\\n"),
                '\t' => f.write_str("\\t"),
                '\r' => f.write_char(' '),
                _ => f.write_char(if c.is_ascii_control() { '?' } else { c }),
            })?;
            chunk.invalid().iter().try_for_each(|_| f.write_char('?'))?;
        }
        f.write_char('"')
    }
}

/// Whether a trace must have described the machine before a call of this function.
pub fn needs_machine(function: Function) -> bool {
    use Function::*;
    let signature = function.signature();
    if signature.is_launch() || signature.header.is_for_operators() {
        return matches!(signature.action, Action::LaunchesOperator | Action::Executes);
    }
    is_modelled(function)
        && !matches!(function, aclAppLog | aclDataTypeSize | aclFloat16ToFloat | aclFloatToFloat16)
        && !matches!(function, aclsysGetCANNVersion | aclsysGetVersionNum | aclsysGetVersionStr)
        && !matches!(function, aclrtGetLastError | aclrtPeekAtLastError)
        && !matches!(function, aclInit | aclFinalize | aclGetRecentErrMsg | aclrtGetVersion)
}

/// A model file that a running program names.
pub struct SeenModel {
    pub model: Arc<Model>,
    /// What a `//@ model` line says of it after its name, if there is anything to say.
    pub directive: Option<String>,
}

impl SeenModel {
    pub fn new(read: Result<Description, om::Error>) -> Self {
        match read.map(Outline::from).map_err(Model::from) {
            Ok(outline) => {
                Self { directive: Some(models::write(&outline)), model: Arc::new(outline.into()) }
            }
            Err(model) => {
                Self { directive: models::write_unreadable(model.file()), model: model.into() }
            }
        }
    }
}
