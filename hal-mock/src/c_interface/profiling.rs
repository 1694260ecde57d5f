//! The ranges by which a program tells the profiler of its own operators.

use std::ffi::CStr;
use std::num::NonZeroUsize;

use aclguard_hal::table::known;

use crate::prelude::*;

#[doc(hidden)]
impl MockNpu {
    /// Equal texts get equal ids, which are not those of the vendor's hash.
    pub fn id_of_name(&self, name: &CStr) -> u64 {
        self.shared.with(|state| state.id_of_name(name))
    }

    /// Keeps the address of the attributes, which are read when the range ends.
    pub fn push_operator_range(&self, attributes: NonZeroUsize, message_type: u32) -> Outcome {
        let is_known =
            i64::from(message_type) == const { known("ACL_PROF_MESSAGE_TYPE_TENSOR_INFO") };
        require(
            is_known,
            AclCode::MARKER_FAILURE,
            "the attributes have an unknown type of message",
        )?;
        self.shared.with(|state| state.push_operator_range(attributes));
        Ok(())
    }

    /// `read` gives the id of the operator's name, and its stream, from the address of the attributes.
    pub fn pop_operator_range(
        &self,
        read: impl FnOnce(NonZeroUsize) -> Outcome<(u64, Option<RawStream>)>,
    ) -> Outcome {
        let (name, stream) = read(self.shared.with(|state| state.operator_range())?.0)?;
        self.shared.with(|state| state.pop_operator_range(name, stream))
    }
}
