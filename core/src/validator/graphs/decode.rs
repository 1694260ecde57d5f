//! The C functions of graph capture, turned into calls.

use aclguard_hal::AclCode;
use aclguard_hal::table::{Action, Function};

use super::GraphCall;
use crate::validator::call::{Call, Handle};
use crate::validator::decode::{Decoder, Pointees};

/// Whether a failure of `aclmdlRICaptureEnd` with this code sets its output to NULL.
pub fn clears_graph_output(code: AclCode) -> bool {
    [
        AclCode::RT_STREAM_CAPTURE_UNMATCHED,
        AclCode::RT_STREAM_CAPTURE_WRONG_THREAD,
        AclCode::RT_STREAM_CAPTURE_INVALIDATED,
        AclCode::RT_SUB_ACLGRAPH_IS_CAPTURING,
        AclCode::STREAM_TASK_GROUP_STATUS,
        AclCode::RT_STREAM_UNJOINED,
        AclCode::RT_NO_STREAM_RESOURCE,
    ]
    .contains(&code)
}

impl Decoder<'_> {
    /// `None` for a function of another area.
    pub(in crate::validator) fn graph_call(&self, seen: Pointees<'_>) -> Option<Call<'static>> {
        use Function::*;
        let first = self.any(0);
        let call = match self.function {
            aclmdlRICaptureBegin => {
                GraphCall::Begin { stream: first, mode: self.int(1), is_branch: false }
            }
            aclmdlRICaptureToModelRIBegin => {
                GraphCall::Begin { stream: first, mode: self.int(2), is_branch: true }
            }
            aclmdlRICaptureEnd => {
                let has_output = self.any(1) != Handle::Null;
                GraphCall::End { stream: first, has_output, force: false }
            }
            aclmdlRICaptureGetInfo if [self.any(1), self.any(2)] == [Handle::Null; 2] => {
                GraphCall::NoInfoAsked
            }
            aclmdlRICaptureGetInfo => GraphCall::GetInfo(first),
            aclmdlRICaptureThreadExchangeMode => {
                GraphCall::ExchangeMode(seen.value.size().map(|mode| i64::from(mode as i32)))
            }
            aclmdlRICaptureTaskGrpBegin => GraphCall::BeginGroup(first),
            aclmdlRICaptureTaskGrpEnd => GraphCall::EndGroup { stream: first, force: false },
            aclmdlRICaptureTaskUpdateBegin => {
                GraphCall::BeginUpdate { stream: first, group: self.any(1) }
            }
            aclmdlRICaptureTaskUpdateEnd => GraphCall::EndUpdate { stream: first, force: false },
            aclmdlRIExecuteAsync => GraphCall::Launch { graph: first, stream: self.any(1) },
            aclmdlRIExecute => GraphCall::Run { graph: first, timeout: self.int(1) },
            aclmdlRIDestroy => GraphCall::Destroy(first),
            aclmdlRIDebugPrint => GraphCall::Print(first),
            aclmdlRIDebugJsonPrint => GraphCall::Print(first),
            #[cfg(feature = "alloc")]
            _ => match self.build_call()? {
                Ok(call) => GraphCall::Build(call),
                Err(refusal) => return Some(refusal),
            },
            #[cfg(not(feature = "alloc"))]
            _ => return None,
        };
        let Some(parameter) = self.refused_null() else { return Some(Call::Graph(call)) };
        Some(if self.function.signature().action == Action::Captures {
            Call::Graph(GraphCall::NullArgument(parameter))
        } else {
            Call::NullArgument { parameter, code: AclCode::INVALID_PARAM, uses_device: true }
        })
    }
}
