//! A video channel's callback goes through a function of ours, which tells the validator when it runs.
//!
//! All three of its arguments are the program's, so ours knows whose place it takes by its own address.

use std::ffi::c_void;
use std::mem::transmute;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use aclguard_hal::table::{Action, Field};
use aclguard_layer_judge::{Event, Invocation};

use crate::abi::Frame;
use crate::process::Process;
use crate::threads::Inside;

type Callback = unsafe extern "C-unwind" fn(*mut c_void, *mut c_void, *mut c_void);

macro_rules! stand_ins {
    ($($row:literal)*) => { [$(stand_ins!(@row $row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),)*] };
    (@row $row:literal: $($column:literal)*) => { [$(stand_in::<{ $row * 16 + $column }>,)*] };
}

static STAND_INS: [[Callback; 16]; 16] = stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
/// The program's function behind each, or 0. They are never given back.
static FUNCTIONS: [AtomicU64; 256] = [const { AtomicU64::new(0) }; _];

/// Puts ours in the place of the callback that the call sets.
pub fn wrap(process: &Process, call: &mut Invocation, frame: &mut Frame) {
    if let Some(ours) = stand_in_for(process, call.words[1]) {
        call.words[1] = *ours as usize as u64;
        frame.registers[1] = call.words[1];
    }
}

/// The same for a call that sets a parameter by number, and so takes the callback's address.
pub fn wrap_parameter(process: &Process, call: &mut Invocation, frame: &mut Frame) {
    let [_, which, length, address, ..] = call.words;
    let setter = call.function().and_then(|it| it.setter_of(which as i64));
    if !setter.is_some_and(|it| matches!(it.signature().action, Action::Sets(Field::Callback)))
        || length != size_of::<Callback>() as u64
        || address == 0
    {
        return;
    }
    // SAFETY: the vendor's function would read these bytes too.
    let function = unsafe { (address as *const u64).read_unaligned() };
    if let Some(ours) = stand_in_for(process, function) {
        call.words[3] = std::ptr::from_ref(ours) as u64;
        frame.registers[3] = call.words[3];
    }
}

fn stand_in_for(process: &Process, function: u64) -> Option<&'static Callback> {
    let stand_ins = STAND_INS.as_flattened();
    // A getter gives out ours, which may be set again.
    if function == 0 || stand_ins.iter().any(|ours| *ours as usize as u64 == function) {
        return None;
    }
    let claims = |slot: &AtomicU64| {
        slot.compare_exchange(0, function, SeqCst, SeqCst).err().is_none_or(|held| held == function)
    };
    let slot = FUNCTIONS.iter().position(claims);
    if slot.is_none() {
        process.stop_checking("the program has over 256 different video callbacks");
    }
    stand_ins.get(slot?)
}

unsafe extern "C-unwind" fn stand_in<const SLOT: usize>(
    input: *mut c_void,
    output: *mut c_void,
    data: *mut c_void,
) {
    // SAFETY: `wrap` filled the slot before it gave out this function, which the runtime has called.
    unsafe { run(FUNCTIONS[SLOT].load(SeqCst), [input, output, data]) }
}

/// # Safety
///
/// `function` must be the program's callback for these arguments.
#[inline(never)]
unsafe fn run(function: u64, [input, output, data]: [*mut c_void; 3]) {
    let (process, _inside) = (Process::get(), Inside::set(true));
    process.tell(Event::EnterFrame(input as u64, output as u64));
    let body = || {
        let _inside = Inside::set(false);
        // SAFETY: the caller's promise.
        unsafe { transmute::<u64, Callback>(function)(input, output, data) };
    };
    let simulator = process.simulator.as_ref();
    simulator.into_iter().for_each(|simulator| simulator.note_media_fault(process));
    match simulator.and_then(|simulator| Some((simulator, simulator.npu.bound_context()?))) {
        Some((simulator, context)) => simulator.run_callback(context, body),
        None => body(),
    }
    process.tell(Event::ExitFrame);
}
