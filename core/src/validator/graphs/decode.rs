//! The C functions of graph capture, turned into calls.

use aclguard_hal::AclCode;
use aclguard_hal::table::Function;

use super::GraphCall;
use crate::validator::call::{Call, Handle};
use crate::validator::decode::{Decoder, Null, Pointees};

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
        let (call, required): (_, &[usize]) = match self.function {
            aclmdlRICaptureBegin => {
                (GraphCall::Begin { stream: first, mode: self.int(1), is_branch: false }, &[0])
            }
            aclmdlRICaptureToModelRIBegin => {
                (GraphCall::Begin { stream: first, mode: self.int(2), is_branch: true }, &[0, 1])
            }
            aclmdlRICaptureEnd => {
                let has_output = self.any(1) != Handle::Null;
                (GraphCall::End { stream: first, has_output, force: false }, &[0])
            }
            aclmdlRICaptureGetInfo if [self.any(1), self.any(2)] == [Handle::Null; 2] => {
                (GraphCall::NoInfoAsked, &[0])
            }
            aclmdlRICaptureGetInfo => (GraphCall::GetInfo(first), &[0]),
            aclmdlRICaptureThreadExchangeMode => (
                GraphCall::ExchangeMode(seen.value.size().map(|mode| i64::from(mode as i32))),
                &[0],
            ),
            aclmdlRICaptureTaskGrpBegin => (GraphCall::BeginGroup(first), &[0]),
            aclmdlRICaptureTaskGrpEnd => {
                (GraphCall::EndGroup { stream: first, force: false }, &[0, 1])
            }
            aclmdlRICaptureTaskUpdateBegin => {
                (GraphCall::BeginUpdate { stream: first, group: self.any(1) }, &[0, 1])
            }
            aclmdlRICaptureTaskUpdateEnd => {
                (GraphCall::EndUpdate { stream: first, force: false }, &[0])
            }
            aclmdlRIExecuteAsync => (GraphCall::Launch { graph: first, stream: self.any(1) }, &[0]),
            aclmdlRIExecute => (GraphCall::Run { graph: first, timeout: self.int(1) }, &[0]),
            aclmdlRIDestroy => (GraphCall::Destroy(first), &[0]),
            aclmdlRIDebugPrint => (GraphCall::Print(first), &[0]),
            aclmdlRIDebugJsonPrint => (GraphCall::Print(first), &[0, 1]),
            _ => return None,
        };
        let Err(Null(index)) = self.present(required) else { return Some(Call::Graph(call)) };
        let parameter = self.parameter_name(index);
        Some(if self.function.name().starts_with("aclmdlRICapture") {
            Call::Graph(GraphCall::NullArgument(parameter))
        } else {
            Call::NullArgument { parameter, code: AclCode::INVALID_PARAM, uses_device: true }
        })
    }
}
