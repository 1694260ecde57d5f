//! Bytes to calls. Most are sensible tasks on a few objects; the rest can be any function with any values.

use aclguard_core::Site;
use aclguard_core::internal::*;
use aclguard_hal::table::{Function, Role};
use aclguard_hal::{AclCode, CopyKind};

pub const THREADS: usize = 3;
const SIZE: u64 = 64;
const EXTREMES: [i64; 10] =
    [0, -1, -32, -64, i64::MAX, i64::MIN, 1 << 31, 1 << 32, (1 << 32) - 1, (1 << 40) - 1];

/// The calls that change what a task on a stream means.
const UPSETS: &[Function] = {
    use Function::*;
    &[
        aclmdlRICaptureBegin,
        aclmdlRICaptureEnd,
        aclmdlRICaptureTaskGrpBegin,
        aclmdlRICaptureTaskGrpEnd,
        aclmdlRICaptureTaskUpdateBegin,
        aclmdlRIExecuteAsync,
        aclrtCreateContext,
        aclrtSetCurrentContext,
        aclrtResetDevice,
        aclrtSetDevice,
        aclrtCreateStream,
        aclrtDestroyStream,
        aclrtDestroyStreamForce,
        aclrtSetStreamFailureMode,
        aclrtCreateEventWithFlag,
        aclrtDestroyEvent,
        aclrtRecordEventWithFlag,
        aclrtStreamWaitEventWithFlag,
        aclrtQueryEventWaitStatus,
        aclrtResetEvent,
        aclrtMalloc,
        aclrtFree,
        aclrtHostRegister,
        aclrtMemcpy,
        aclrtMemcpy2dAsync,
        aclrtLaunchHostFunc,
        aclrtValueWait,
        aclFinalize,
    ]
};

const fn allocation(family: Family) -> Call<'static> {
    Call::Allocate { family, size: Some(SIZE), padded: true }
}

/// The last thread has the other device, and the oldest objects.
const OPENING: &[(u64, Call<'static>)] = &[
    (2, Call::Init(ConfigFile::None)),
    (2, Call::SetDevice(Some(1))),
    (2, Call::GetCurrentContext),
    (2, Call::CreateStream { flags: Some(0) }),
    (2, Call::CreateEvent(EventCreation::Plain)),
    (2, allocation(Family::Device)),
    (0, Call::SetDevice(Some(0))),
    (1, Call::SetDevice(Some(0))),
    (0, Call::GetCurrentContext),
    (0, Call::CreateStream { flags: Some(0) }),
    (0, Call::CreateStream { flags: Some(0) }),
    (0, Call::CreateStream { flags: Some(0) }),
    (0, Call::CreateEvent(EventCreation::WithFlag(Some(1)))),
    (0, Call::CreateEvent(EventCreation::Plain)),
    (0, Call::CreateEvent(EventCreation::Ex(Some(1)))),
    (0, allocation(Family::Pageable)),
    (0, allocation(Family::Pinned)),
    (0, allocation(Family::Device)),
    (0, allocation(Family::Device)),
    (0, allocation(Family::Device)),
];

pub struct Script<'a> {
    bytes: std::slice::Iter<'a, u8>,
    calls: usize,
    /// The values that calls gave out.
    made: Vec<(ObjectKind, u64)>,
}

impl<'a> Script<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes: bytes.iter(), calls: 0, made: Vec::new() }
    }

    pub fn below(&mut self, count: usize) -> usize {
        let bytes = self.bytes.by_ref().take(if count > 256 { 2 } else { 1 });
        bytes.fold(0, |number, &byte| number << 8 | usize::from(byte)) % count
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn is_rare(&mut self, one_in: usize) -> bool {
        self.calls > OPENING.len() && self.below(one_in) == one_in - 1
    }

    pub fn returns_at_once(&mut self) -> bool {
        !self.is_rare(4)
    }

    fn number(&mut self, usual: &[i64]) -> i64 {
        if self.is_rare(32) { self.pick(&EXTREMES) } else { self.pick(usual) }
    }

    fn size(&mut self) -> Option<u64> {
        Some(self.number(&[16, 16, 32, 32, 32, 64]).max(1) as u64).filter(|_| !self.is_rare(64))
    }

    fn object(&mut self, kind: ObjectKind) -> Arg {
        if self.is_rare(32) {
            let (other, extreme) = (self.pick(&self.made.clone()).1, self.pick(&EXTREMES));
            let at = |base| Arg::Address { base, offset: Some(0) };
            return self.pick(&[
                Arg::Int(0),
                Arg::Unknown,
                Arg::Local,
                at(other),
                at(extreme as u64),
            ]);
        }
        let age = if self.is_rare(6) { self.below(8) } else { self.below(3) };
        let base = self.made.iter().rev().filter(|made| made.0 == kind).nth(age).map(|made| made.1);
        let offset =
            if kind == ObjectKind::Memory { self.number(&[0, 0, 0, 16, 32]) as u64 } else { 0 };
        match base {
            None => Arg::Int(0),
            // A running program gives the sum.
            Some(base) if self.is_rare(2) => {
                Arg::Address { base: base.wrapping_add(offset), offset: Some(0) }
            }
            Some(base) => Arg::Address { base, offset: Some(offset) },
        }
    }

    fn handle(&mut self, kind: ObjectKind) -> Handle {
        self.object(kind).handle()
    }

    fn pointer(&mut self) -> Pointer {
        self.object(ObjectKind::Memory).pointer().unwrap_or(Pointer::Wild)
    }

    fn call_of(&mut self, function: Function) -> Call<'static> {
        let parameters = function.signature().parameters.iter();
        let args = parameters.map(|parameter| match parameter.role {
            role if role.is_integer() && self.is_rare(8) => Arg::Int(self.pick(&EXTREMES)),
            role if role.is_integer() => Arg::Int(self.pick(&[0, 0, 1, 1, 2, 3, 8, 32, 64])),
            role if role.is_output() || role.is_text() || role == Role::Callback => Arg::Local,
            role => self.object(crate::family_of(role)),
        });
        Decoder { function, args: &args.collect::<Vec<_>>(), config: ConfigFile::None }.call()
    }

    fn copy(&mut self, stream: Handle) -> Call<'static> {
        let (dst, src, count) = (self.pointer(), self.pointer(), self.size());
        let dest_max = if self.is_rare(8) { self.size() } else { count };
        let is_usual = !self.is_rare(4);
        let kind = if is_usual { CopyKind::DeviceToDevice as i64 } else { self.below(8) as i64 };
        let shape = Shape::Linear { dest_max, count };
        Call::Copy(CopyCall { dst, src, shape, kind: Some(kind), stream: Some(stream) })
    }

    fn call<'o>(&mut self, operands: &'o mut Vec<Operand>) -> Call<'o> {
        let (stream, form) = (self.handle(ObjectKind::Stream), EventCallForm::Basic);
        match self.below(64) {
            0..10 => self.copy(stream),
            10..16 => {
                let (dst, count) = (self.pointer(), self.size());
                let dest_max = if self.is_rare(8) { self.size() } else { count };
                Call::Fill(FillCall { dst, dest_max, count, stream: Some(stream) })
            }
            16..26 => {
                let count = self.below(4);
                let mut operand = |_| Operand {
                    pointer: self.pointer(),
                    size: self.size(),
                    write: self.is_rare(3),
                };
                *operands = (0..count).map(&mut operand).collect();
                Call::Launch { stream, operands, kind: None }
            }
            26..34 => Call::RecordEvent { event: self.handle(ObjectKind::Event), stream, form },
            34..42 => Call::WaitEvent { event: self.handle(ObjectKind::Event), stream, form },
            42..48 => Call::SynchronizeStream(stream, FOREVER),
            48..52 => Call::SynchronizeDevice(FOREVER),
            52 => Call::SynchronizeEvent(self.handle(ObjectKind::Event), FOREVER),
            53 => Call::EnterCallback(stream),
            54..57 => Call::ExitCallback,
            57..63 => {
                let function = self.pick(UPSETS);
                self.call_of(function)
            }
            _ => {
                let function = self.pick(Function::ALL);
                self.call_of(function)
            }
        }
    }

    /// `None` once the bytes are used up.
    pub fn next_call<'o>(&mut self, operands: &'o mut Vec<Operand>) -> Option<(Call<'o>, Origin)> {
        self.calls += 1;
        let (thread, call) = match OPENING.get(self.calls - 1) {
            Some(&step) => step,
            None if self.bytes.len() == 0 => return None,
            None => (self.pick(&[0, 0, 0, 1, 1, 1, 1, 2]), self.call(operands)),
        };
        let is_task = Routine::may_take(&call);
        let context = (is_task && self.is_rare(8)).then(|| self.handle(ObjectKind::Context));
        let (site, has_failed) = (Site::Token(self.calls), is_task && self.is_rare(64));
        Some((call, Origin { thread, site, has_failed, context }))
    }

    /// A driver gives values out again, and a broken one may give anything.
    pub fn outcome(&mut self, call: &Call<'_>, origin: Origin) -> Outcome {
        if origin.has_failed || self.is_rare(24) {
            let codes = [AclCode::RT_INTERNAL_ERROR, AclCode::RT_AICORE_EXCEPTION];
            return Outcome::Failed(self.pick(&codes));
        }
        let kind = match call {
            Call::CreateContext(_) | Call::GetCurrentContext => ObjectKind::Context,
            Call::CreateStream { .. } | Call::GetDefaultStream => ObjectKind::Stream,
            Call::CreateEvent(_) => ObjectKind::Event,
            Call::CreateNotify { .. } => ObjectKind::Notify,
            Call::Allocate { .. } => ObjectKind::Memory,
            Call::Graph(GraphCall::End { .. } | GraphCall::EndGroup { .. }) => ObjectKind::Other,
            Call::Model(_) | Call::Descriptor(_) | Call::Profiler(_) | Call::Media(_) => {
                ObjectKind::Other
            }
            _ => return Outcome::DONE,
        };
        let value = match self.is_rare(16) {
            true if self.is_rare(2) => self.pick(&EXTREMES) as u64,
            true => self.pick(&self.made.clone()).1,
            false => 4096 + 2 * SIZE * self.made.len() as u64,
        };
        self.made.push((kind, value));
        Outcome::Succeeded(value)
    }
}
