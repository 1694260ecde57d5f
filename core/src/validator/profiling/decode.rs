//! What each C function of the profiler means.

use aclguard_hal::table::Function;

use super::call::{Counted, MarkerCall, NewConfig, OpText, ProfilerCall, RecordField, RecordRead};
use crate::validator::call::{Call, Handle};
use crate::validator::decode::{Arg, Decoder, Pointees};

impl Decoder<'_> {
    pub(in crate::validator) fn profiling_call<'p>(&self, seen: Pointees<'p>) -> Option<Call<'p>> {
        self.profiler_call(seen)
            .map(Call::Profiler)
            .or_else(|| self.marker_call(seen).map(Call::Marker))
    }

    fn unsigned(&self, index: usize) -> Option<u64> {
        self.int(index).map(|value| value as u64)
    }

    /// A string and the length that follows it.
    fn text<'p>(&self, index: usize, seen: Pointees<'p>) -> Counted<'p> {
        Counted { is_null: self.is_null(index), text: seen.text, length: self.unsigned(index + 1) }
    }

    fn profiler_call<'p>(&self, seen: Pointees<'p>) -> Option<ProfilerCall<'p>> {
        use Function::*;
        let read = |field| {
            let (index, has_output) = match field {
                RecordField::Count => (None, !self.is_null(2)),
                RecordField::Value => (self.unsigned(2), true),
                RecordField::Length(_) | RecordField::Text { .. } => {
                    (self.unsigned(2), !self.is_null(3))
                }
            };
            ProfilerCall::ReadRecords(RecordRead {
                records: self.bytes(0),
                index,
                field,
                has_output,
            })
        };
        Some(match self.function {
            aclprofInit => ProfilerCall::Init(self.text(0, seen)),
            aclprofFinalize => ProfilerCall::Finalize,
            aclprofStart => ProfilerCall::Start(self.any(0)),
            aclprofStop => ProfilerCall::Stop(self.any(0)),
            aclprofSetConfig => {
                ProfilerCall::SetConfig { kind: self.int(0), value: self.text(1, seen) }
            }
            aclprofCreateConfig => ProfilerCall::CreateConfig(NewConfig {
                has_list: !self.is_null(0),
                devices: self.counted(seen, 1),
                count: self.unsigned(1),
                metric: self.int(2),
                has_events: self.any(3) != Handle::Null && self.arg(3) != Arg::Unknown,
                flags: self.unsigned(4),
            }),
            aclprofDestroyConfig => ProfilerCall::DestroyConfig(self.any(0)),

            aclprofCreateSubscribeConfig => ProfilerCall::CreateSubscribeConfig {
                switch: self.int(0),
                metric: self.int(1),
                fd: self.arg(2).pointer(),
            },
            aclprofDestroySubscribeConfig => ProfilerCall::DestroySubscribeConfig(self.any(0)),
            aclprofModelSubscribe => ProfilerCall::Subscribe {
                model: self.id(0),
                config: self.any(1),
                descriptor: if let Arg::Int(value) = seen.value { Some(value) } else { None },
            },
            aclprofModelUnSubscribe => ProfilerCall::Unsubscribe(self.id(0)),

            aclprofGetOpDescSize => ProfilerCall::GetRecordSize { has_output: !self.is_null(0) },
            aclprofGetOpNum => read(RecordField::Count),
            aclprofGetOpNameLen => read(RecordField::Length(OpText::Name)),
            aclprofGetOpTypeLen => read(RecordField::Length(OpText::Type)),
            aclprofGetOpName => read(RecordField::Text { text: OpText::Name, room: self.size(4) }),
            aclprofGetOpType => read(RecordField::Text { text: OpText::Type, room: self.size(4) }),
            aclprofGetOpStart
            | aclprofGetOpEnd
            | aclprofGetOpDuration
            | aclprofGetModelId
            | aclprofGetOpFlag
            | aclprofGetOpAttriValue => read(RecordField::Value),
            _ => return None,
        })
    }

    fn marker_call<'p>(&self, seen: Pointees<'p>) -> Option<MarkerCall<'p>> {
        use Function::*;
        let first = self.any(0);
        Some(match self.function {
            aclprofCreateStamp => MarkerCall::CreateStamp,
            aclprofDestroyStamp => MarkerCall::DestroyStamp(first),
            aclprofSetStampTraceMessage => MarkerCall::SetMessage(first, self.text(1, seen)),
            aclprofMark => MarkerCall::Mark(first),
            aclprofMarkEx => MarkerCall::MarkStream(self.text(0, seen), self.any(2)),
            aclprofPush => MarkerCall::Push(first),
            aclprofPop => MarkerCall::Pop,
            aclprofRangeStart => {
                MarkerCall::StartRange { stamp: first, has_output: !self.is_null(1) }
            }
            aclprofRangeStop => MarkerCall::StopRange(self.id(0)),
            aclprofRangePushEx => MarkerCall::PushOperator(!self.is_null(0)),
            aclprofRangePop => MarkerCall::PopOperator,
            aclprofStr2Id => MarkerCall::NameToId(!self.is_null(0)),
            aclprofCreateStepInfo => MarkerCall::CreateStep,
            aclprofDestroyStepInfo => MarkerCall::DestroyStep(first),
            aclprofGetStepTimestamp => {
                MarkerCall::MarkStep { step: first, tag: self.int(1), stream: self.any(2) }
            }
            _ => return None,
        })
    }
}
