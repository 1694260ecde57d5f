//! The profiler's calls, as the validator sees them. `None` stands for what we could not see.

use crate::validator::prelude::*;

/// A string with the length that the program states for it.
#[derive(Clone, Copy, Debug)]
pub struct Counted<'a> {
    pub is_null: bool,
    /// Without its terminator.
    pub text: Option<&'a [u8]>,
    pub length: Option<u64>,
}

impl<'a> Counted<'a> {
    pub const fn of(text: &'a [u8]) -> Self {
        Self { is_null: false, text: Some(text), length: Some(text.len() as u64) }
    }

    /// What is wrong with it, for a call that takes `lengths` bytes.
    pub(super) fn fault(self, lengths: core::ops::RangeInclusive<u64>) -> Option<&'static str> {
        let actual = self.text.map(|text| text.len() as u64);
        match self.length.or(actual) {
            _ if self.is_null => Some("is NULL"),
            Some(length) if actual.is_some_and(|actual| actual != length) => {
                Some("is not as long as the length says")
            }
            Some(length) if length < *lengths.start() => Some("is empty"),
            Some(length) if length > *lengths.end() => Some("is too long"),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ProfilerCall<'a> {
    /// `aclprofInit`
    Init(Counted<'a>),
    /// `aclprofFinalize`
    Finalize,
    /// `aclprofStart`
    Start(Handle),
    /// `aclprofStop`
    Stop(Handle),
    /// `aclprofSetConfig`
    SetConfig { kind: Option<i64>, value: Counted<'a> },
    /// `aclprofCreateConfig`
    CreateConfig(NewConfig<'a>),
    /// `aclprofDestroyConfig`
    DestroyConfig(Handle),

    /// `fd` is `None` for NULL.
    CreateSubscribeConfig { switch: Option<i64>, metric: Option<i64>, fd: Option<Pointer> },
    /// `aclprofDestroySubscribeConfig`
    DestroySubscribeConfig(Handle),
    /// `descriptor` is the `int` that the configuration points to, as it is now.
    Subscribe { model: Option<u32>, config: Handle, descriptor: Option<i64> },
    /// Its output is [`CLOSES_PIPE`] if the profiler closes the descriptor and stores -1 in its place.
    Unsubscribe(Option<u32>),
    /// `aclprofGetOpDescSize`
    GetRecordSize { has_output: bool },
    /// Any getter of operator records.
    ReadRecords(RecordRead),
}

pub const CLOSES_PIPE: u64 = 1;

#[derive(Clone, Copy, Debug)]
pub struct NewConfig<'a> {
    pub has_list: bool,
    /// The first `count` entries of the list.
    pub devices: Option<&'a [i64]>,
    pub count: Option<u64>,
    pub metric: Option<i64>,
    pub has_events: bool,
    pub flags: Option<u64>,
}

/// A getter of operator records.
#[derive(Clone, Copy, Debug)]
pub struct RecordRead {
    pub records: Bytes,
    pub index: Option<u64>,
    pub field: RecordField,
    /// The place for its answer, if it takes one, is not NULL.
    pub has_output: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordField {
    Count,
    Length(OpText),
    Text {
        text: OpText,
        room: Option<u64>,
    },
    /// One that is returned in place of a code.
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpText {
    Name,
    Type,
}

#[derive(Clone, Copy, Debug)]
pub enum MarkerCall<'a> {
    CreateStamp,
    DestroyStamp(Handle),
    SetMessage(Handle, Counted<'a>),
    Mark(Handle),
    MarkStream(Counted<'a>, Handle),
    Push(Handle),
    Pop,
    /// Its output is the range's id. For one that does not fit 32 bits, the validator gives one.
    StartRange {
        stamp: Handle,
        has_output: bool,
    },
    StopRange(Option<u32>),
    /// `aclprofRangePushEx`, and whether its attributes are not NULL.
    PushOperator(bool),
    /// `aclprofRangePop`
    PopOperator,
    /// `aclprofStr2Id`, and whether its text is not NULL.
    NameToId(bool),
    CreateStep,
    DestroyStep(Handle),
    MarkStep {
        step: Handle,
        tag: Option<i64>,
        stream: Handle,
    },
}
