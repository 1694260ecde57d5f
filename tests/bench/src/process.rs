//! A program's calls, made straight to the validator.

use std::ptr::NonNull;
use std::sync::Mutex;

use aclguard_core::internal::*;
use aclguard_core::{Chip, Site};
use aclguard_hal::*;

use crate::idle::Idle;

pub const SIZE: usize = 4096;

/// A front with nothing of its own: the validator under a lock, which no backend is called with.
pub struct Process {
    hal: Idle,
    validator: Mutex<Validator<'static>>,
}

pub fn handle(stream: RawStream) -> Handle {
    Handle::Raw(stream.0.get() as u64)
}

/// The address of a thread-local variable tells live threads apart.
fn thread() -> u64 {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr() as u64)
}

impl Process {
    pub fn new() -> Self {
        let (chip, policy) = (Some(Chip::default()), Policy::Refuse);
        let settings = Settings { chip, devices: 1, run_mode: RunMode::Host, policy };
        let validator = Mutex::new(Validator::new(settings, Lent::growing()));
        let process = Self { hal: Idle::default(), validator };
        process.tell(Call::Init(ConfigFile::None));
        process.tell(Call::SetDevice(Some(0)));
        process
    }

    #[inline(always)]
    pub fn call<T: Output>(
        &self,
        call: Call<'_>,
        forward: impl FnOnce(&Idle) -> HalResult<T>,
    ) -> T {
        let sink = &mut |finding| panic!("{finding}");
        let origin =
            Origin { thread: thread(), site: Site::caller(), has_failed: false, context: None };
        // The safe API and the layer try the fast path in this way.
        if Routine::may_take(&call)
            && let Some(routine) = { self.validator.lock().unwrap().begin_routine(&call, &origin) }
        {
            let output = forward(&self.hal).unwrap();
            self.validator.lock().unwrap().finish_routine(routine, origin.site, output.outcome());
            return output;
        }
        let ticket = self.validator.lock().unwrap().begin_in_full(&call, origin, sink).unwrap();
        let output = forward(&self.hal).unwrap();
        self.validator.lock().unwrap().finish(ticket, output.outcome(), sink);
        output
    }

    /// A call that gives nothing back.
    #[inline(always)]
    pub fn tell(&self, call: Call<'_>) {
        self.call(call, Idle::work);
    }

    pub fn stream(&self) -> RawStream {
        self.call(Call::CreateStream { flags: Some(0) }, |hal| Ok(RawStream(hal.take(1))))
    }

    pub fn event(&self) -> Handle {
        let call = Call::CreateEvent(EventCreation::Ex(Some(1)));
        Handle::Raw(self.call(call, |hal| Ok(RawEvent(hal.take(1)))).0.get() as u64)
    }

    /// At `address`, if there is one: a driver gives out what was last freed.
    pub fn allocate(&self, size: usize, address: Option<u64>) -> u64 {
        let call = Call::Allocate { family: Family::Device, size: Some(size as u64), padded: true };
        let reused = address.and_then(|address| (address as usize).try_into().ok());
        let give = |hal: &Idle| {
            Ok(NonNull::<u8>::without_provenance(reused.unwrap_or_else(|| hal.take(size))))
        };
        self.call(call, give).addr().get() as u64
    }

    pub fn free(&self, address: u64) {
        self.tell(Call::Free {
            family: Family::Device,
            pointer: Pointer::at(address),
            synchronize: false,
        });
    }

    pub fn copy(&self, stream: RawStream, from: u64, to: u64) {
        let size = Some(SIZE as u64);
        self.tell(Call::Copy(CopyCall {
            dst: Pointer::at(to),
            src: Pointer::at(from),
            shape: Shape::Linear { dest_max: size, count: size },
            kind: Some(CopyKind::DeviceToDevice as i64),
            stream: Some(handle(stream)),
        }));
    }

    /// It writes the last of its operands.
    pub fn launch<const N: usize>(&self, stream: RawStream, addresses: [u64; N], size: usize) {
        let operands: [_; N] = std::array::from_fn(|index| Operand {
            pointer: Pointer::at(addresses[index]),
            size: Some(size as u64),
            write: index + 1 == N,
        });
        self.tell(Call::Launch { stream: handle(stream), operands: &operands, kind: None });
    }

    /// Two calls.
    pub fn order(&self, event: Handle, first: RawStream, then: RawStream) {
        let form = EventCallForm::Basic;
        self.tell(Call::RecordEvent { event, stream: handle(first), form });
        self.tell(Call::WaitEvent { event, stream: handle(then), form });
    }

    pub fn capture(&self, stream: RawStream, tasks: impl FnOnce()) -> Handle {
        let stream = handle(stream);
        self.tell(Call::Graph(GraphCall::Begin { stream, mode: Some(0), is_branch: false }));
        tasks();
        let end = Call::Graph(GraphCall::End { stream, has_output: true, force: false });
        Handle::Raw(self.call(end, |hal| Ok(RawGraph(hal.take(1)))).0.get() as u64)
    }

    pub fn wait_for_all(&self) {
        self.tell(Call::SynchronizeDevice(FOREVER));
    }
}
