//! A program that uses graphs at random: mostly with sense, so that it gets deep, and often without.

use std::collections::VecDeque;

use aclguard_core::internal::*;
use aclguard_hal::AclCode;
use fastrand::Rng;

pub const SIZE: u64 = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Context,
    Stream,
    Event,
    Notify,
    Buffer,
    Graph,
    Group,
}

/// A call that owns its operands.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Call(Call<'static>),
    Kernel(Handle, [Operand; 2], Option<KernelKind>),
}

impl Action {
    pub fn call(&self) -> Call<'_> {
        match *self {
            Self::Call(call) => call,
            Self::Kernel(stream, ref operands, kind) => Call::Launch { stream, operands, kind },
        }
    }
}

pub struct Caller {
    pub random: Rng,
    /// All that calls gave out, destroyed or not.
    pub made: Vec<(Kind, u64)>,
    /// One in this many arguments, results and steps is wrong.
    rarity: u32,
    /// The rest of the sensible sequence that is under way.
    plan: VecDeque<Action>,
}

pub fn graph(call: GraphCall) -> Action {
    Action::Call(Call::Graph(call))
}

pub fn record(event: Handle, stream: Handle) -> Action {
    Action::Call(Call::RecordEvent { event, stream, form: EventCallForm::Basic })
}

pub fn wait(event: Handle, stream: Handle) -> Action {
    Action::Call(Call::WaitEvent { event, stream, form: EventCallForm::Basic })
}

pub const CREATE_STREAM: Call<'_> = Call::CreateStream { flags: Some(0) };
pub const CREATE_EVENT: Call<'_> = Call::CreateEvent(EventCreation::Ex(Some(1)));
pub const CREATE_LATCH: Call<'_> = Call::CreateEvent(EventCreation::WithFlag(Some(0x20)));
pub const ALLOCATE: Call<'_> =
    Call::Allocate { family: Family::Device, size: Some(SIZE), padded: true };

impl Caller {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let rarity = [8, 20, 60, 200][random.usize(..4)];
        let objects = [
            CREATE_STREAM,
            CREATE_STREAM,
            CREATE_STREAM,
            CREATE_LATCH,
            CREATE_EVENT,
            CREATE_EVENT,
            ALLOCATE,
        ];
        Self { random, made: Vec::new(), rarity, plan: objects.map(Action::Call).into() }
    }

    pub fn slips(&mut self) -> bool {
        self.random.u32(..self.rarity) == 0
    }

    fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.random.usize(..N)]
    }

    fn handle(&mut self, kind: Kind) -> Handle {
        let (is_wrong, unknown) = (self.slips(), Handle::Raw(1));
        if is_wrong && self.random.bool() {
            return self.pick([Handle::Null, Handle::Wild, unknown, unknown]);
        }
        let is_any = is_wrong && self.random.bool();
        let made = self.made.iter().rev().filter(|made| is_any || made.0 == kind);
        let recent: Vec<_> = made.take(if is_wrong { usize::MAX } else { 3 }).collect();
        self.random.choice(recent).map_or(Handle::Null, |made| Handle::Raw(made.1))
    }

    fn pointer(&mut self, offset: u64) -> Pointer {
        match self.handle(Kind::Buffer) {
            Handle::Raw(base) => Pointer::At { base, offset },
            Handle::Null => Pointer::Unknown,
            Handle::Wild => Pointer::Wild,
        }
    }

    fn operand(&mut self, write: bool) -> Operand {
        let offset = 8 * self.random.u64(..SIZE / 8);
        let size = if self.slips() { self.pick([None, Some(0), Some(u64::MAX)]) } else { Some(8) };
        Operand { pointer: self.pointer(offset), size, write }
    }

    fn kernel(&mut self, stream: Handle) -> Action {
        let kind = if self.slips() {
            self.pick([KernelKind::Cpu, KernelKind::Cube])
        } else {
            KernelKind::Vector
        };
        Action::Kernel(
            stream,
            [self.operand(false), self.operand(true)],
            self.random.bool().then_some(kind),
        )
    }

    fn fill(&mut self, stream: Option<Handle>) -> Call<'static> {
        let Operand { pointer: dst, size: count, .. } = self.operand(true);
        Call::Fill(FillCall { dst, dest_max: count, count: count.map(|it| it.max(1)), stream })
    }

    /// A few tasks, as a stream gets them inside a capture or outside one.
    fn tasks(&mut self, stream: Handle) -> Vec<Action> {
        let (event, other, notify) =
            (self.handle(Kind::Event), self.handle(Kind::Stream), self.handle(Kind::Notify));
        let form = EventCallForm::External { timeout: Some(0) };
        vec![Action::Call(match self.random.u32(..20) {
            0..4 => return vec![self.kernel(stream)],
            4..7 => {
                let (begin, end) = (
                    GraphCall::BeginGroup(stream),
                    GraphCall::EndGroup { stream, force: self.slips() },
                );
                return vec![graph(begin), self.kernel(stream), graph(end)];
            }
            7..10 => {
                let fork = [record(event, stream), wait(event, other), self.kernel(other)];
                return [&fork[..], &[record(event, other), wait(event, stream)]].concat();
            }
            10..12 => {
                return vec![wait(event, stream), Action::Call(Call::ResetEvent { event, stream })];
            }
            12 => return vec![record(event, stream)],
            13 => Call::RecordEvent { event, stream, form },
            14 => Call::WaitEvent { event, stream, form },
            15 if self.random.bool() => Call::RecordNotify { notify, stream },
            15 => Call::WaitNotify { notify, stream, expires: self.random.bool() },
            16 if self.random.bool() => Call::LaunchHostFunc { stream, is_null: false },
            _ => self.fill(Some(stream)),
        })]
    }

    /// A call that takes no account of what is under way.
    fn stray(&mut self) -> Call<'static> {
        let (stream, event, model) =
            (self.handle(Kind::Stream), self.handle(Kind::Event), self.handle(Kind::Graph));
        let (force, mode) =
            (self.random.bool(), self.pick([Some(0), Some(1), Some(2), Some(3), None]));
        let device = self.pick([Some(0), Some(0), Some(1)]);
        match self.random.u32(..44) {
            0 => Call::Graph(GraphCall::Begin { stream, mode, is_branch: force }),
            1 | 2 => Call::Graph(GraphCall::End { stream, has_output: !self.slips(), force }),
            3 => Call::Graph(GraphCall::GetInfo(stream)),
            4 => Call::Graph(GraphCall::ExchangeMode(mode)),
            5 => Call::Graph(GraphCall::BeginGroup(stream)),
            6 => Call::Graph(GraphCall::EndGroup { stream, force }),
            7 => Call::Graph(GraphCall::BeginUpdate { stream, group: self.handle(Kind::Group) }),
            8 | 9 => Call::Graph(GraphCall::EndUpdate { stream, force }),
            10 => Call::Graph(GraphCall::Run { graph: model, timeout: FOREVER }),
            11 => Call::Graph(GraphCall::Print(model)),
            12 | 13 => Call::Graph(GraphCall::Destroy(model)),
            14 => Call::Graph(GraphCall::Launch { graph: model, stream }),
            15..18 => Call::CreateStream {
                flags: if self.slips() { self.pick([Some(4), Some(0x20), None]) } else { Some(0) },
            },
            18 | 19 => CREATE_EVENT,
            20 => CREATE_LATCH,
            21 => Call::CreateEvent(self.pick([
                EventCreation::Plain,
                EventCreation::Ex(None),
                EventCreation::Ex(Some(8)),
            ])),
            22 => Call::CreateNotify { flags: Some(0) },
            23 | 24 => ALLOCATE,
            25 => {
                Call::Free { family: Family::Device, pointer: self.pointer(0), synchronize: force }
            }
            26 => Call::DestroyStream { stream, force },
            27 => Call::DestroyEvent(event),
            28 => Call::DestroyNotify(self.handle(Kind::Notify)),
            29 => Call::AbortStream(stream),
            30 if force => Call::CreateContext(device),
            30 => Call::SetCurrentContext(self.handle(Kind::Context)),
            31 => Call::DestroyContext(self.handle(Kind::Context)),
            32 | 33 => Call::SetDevice(device),
            34 if self.slips() => Call::ResetDevice { device, force },
            34 => Call::SynchronizeEvent(event, FOREVER),
            35 => Call::SynchronizeDevice(FOREVER),
            36 => Call::GetDefaultStream,
            37 if force => Call::Subscribe { thread: Some(0), stream },
            37 => Call::LaunchCallback { stream, is_null: false, block_type: Some(1) },
            38 => self.pick([
                Call::EnterCallback(stream),
                Call::ExitCallback,
                Call::ExitCallback,
                Call::ProcessReport(Some(1)),
            ]),
            39 => self.fill(None),
            40 if force => Call::Visit(self.operand(true)),
            40 => Call::Borrow(self.operand(false)),
            41 => Call::WaitEvent { event, stream, form: EventCallForm::Basic },
            _ => Call::SynchronizeStream(stream, FOREVER),
        }
    }

    fn sequence(&mut self) -> Vec<Action> {
        let stream = self.handle(Kind::Stream);
        match self.random.u32(..16) {
            0 | 1 => {
                let begin = GraphCall::Begin {
                    stream,
                    mode: Some(self.random.i64(0..3)),
                    is_branch: false,
                };
                let tasks: Vec<_> =
                    (0..self.random.u32(..5)).flat_map(|_| self.tasks(stream)).collect();
                let end = GraphCall::End { stream, has_output: true, force: self.slips() };
                [&[graph(begin)], &*tasks, &[graph(end)]].concat()
            }
            2..5 => vec![graph(GraphCall::Launch { graph: self.handle(Kind::Graph), stream })],
            5 | 6 => {
                let begin = GraphCall::BeginUpdate { stream, group: self.handle(Kind::Group) };
                vec![
                    graph(begin),
                    self.kernel(stream),
                    graph(GraphCall::EndUpdate { stream, force: self.slips() }),
                ]
            }
            7 => vec![graph(GraphCall::Destroy(self.handle(Kind::Graph)))],
            8..10 => self.tasks(stream),
            10 => vec![Action::Call(Call::SynchronizeStream(stream, FOREVER))],
            _ => vec![Action::Call(self.stray())],
        }
    }

    pub fn action(&mut self) -> Action {
        while self.plan.is_empty() {
            self.plan = self.sequence().into();
        }
        if self.slips() || self.slips() {
            return Action::Call(self.stray());
        }
        self.plan.pop_front().unwrap()
    }

    /// Notes the handle that a call gave out.
    pub fn keep(&mut self, call: &Call<'_>, raw: u64) {
        let kind = match call {
            Call::CreateContext(_) => Kind::Context,
            Call::CreateStream { .. } | Call::GetDefaultStream => Kind::Stream,
            Call::CreateEvent(_) => Kind::Event,
            Call::CreateNotify { .. } => Kind::Notify,
            Call::Allocate { .. } => Kind::Buffer,
            Call::Graph(GraphCall::End { .. } | GraphCall::GetInfo(_)) => Kind::Graph,
            Call::Graph(GraphCall::EndGroup { .. }) => Kind::Group,
            _ => return,
        };
        self.made.push((kind, raw));
    }

    pub fn failure(&mut self) -> Option<AclCode> {
        let codes = [
            AclCode::RT_INTERNAL_ERROR,
            AclCode::RT_MEMORY_ALLOCATION,
            AclCode::RT_NO_STREAM_RESOURCE,
            AclCode::RT_MODEL_RUNNING,
            AclCode::RT_FEATURE_NOT_SUPPORT_UPDATE_OP,
            AclCode::RT_AICORE_EXCEPTION,
        ];
        self.slips().then(|| self.pick(codes))
    }
}
