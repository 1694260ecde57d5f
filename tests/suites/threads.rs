//! Threads that come and go must not fill the table of threads.

use aclguard_core::internal::*;
use aclguard_core::{Site, storage};
use aclguard_hal::RunMode;

const STREAM: Handle = Handle::Raw(0x10);
const CONTEXT: Handle = Handle::Raw(0x20);

#[track_caller]
fn make(validator: &mut Validator<'_>, thread: u64, call: Call<'_>, output: u64) {
    let origin = Origin { thread, site: Site::Token(0), has_failed: false, context: None };
    let sink = &mut |finding| panic!("{finding}");
    let Ok(ticket) = validator.begin(&call, origin, sink) else { panic!("{thread}: {call:?}") };
    validator.finish(ticket, Outcome::Succeeded(output), sink);
}

fn started(policy: Policy, slots: Lent<'_>) -> Validator<'_> {
    let settings = Settings { chip: None, devices: 1, run_mode: RunMode::Host, policy };
    let mut validator = Validator::new(settings, slots);
    make(&mut validator, 1, Call::Init(ConfigFile::None), 0);
    make(&mut validator, 1, Call::SetDevice(Some(0)), 0);
    make(&mut validator, 1, Call::CreateStream { flags: None }, 0x10);
    validator
}

#[test]
fn ended_threads_leave_one_entry_for_a_context_and_one_for_all_ended_threads() {
    let mut storage = storage! { threads: 4, contexts: 3 };
    let validator = &mut started(Policy::Observe, storage.lend());
    make(validator, 1, Call::CreateContext(Some(0)), 0x20);
    for thread in 2..100 {
        let own = Handle::Raw(thread << 8);
        match thread % 3 {
            0 => make(validator, thread, Call::SetDevice(Some(0)), 0),
            1 => make(validator, thread, Call::SetCurrentContext(CONTEXT), 0),
            _ => {
                make(validator, thread, Call::CreateContext(Some(0)), thread << 8);
                make(validator, 1, Call::DestroyContext(own), 0);
            }
        }
        validator.end_thread(thread);
    }
}

#[test]
fn the_safe_api_keeps_nothing_of_a_thread_that_ran_a_callback() {
    let mut storage = storage! { threads: 2 };
    let validator = &mut started(Policy::Refuse, storage.lend());
    for thread in 2..100 {
        make(validator, 1, Call::LaunchHostFunc { stream: STREAM, is_null: false }, 0);
        make(validator, thread, Call::EnterCallback(STREAM), 0);
        make(validator, thread, Call::ExitCallback, 0);
    }
}

#[test]
fn a_thread_is_bound_though_its_subscription_ends_during_the_call() {
    let validator = &mut started(Policy::Observe, Lent::growing());
    make(validator, 1, Call::Subscribe { thread: Some(2), stream: STREAM }, 0);
    let origin = Origin { thread: 2, site: Site::Token(0), has_failed: false, context: None };
    let sink = &mut |finding| panic!("{finding}");
    let ticket = validator.begin(&Call::SetDevice(Some(0)), origin, sink).ok().unwrap();
    make(validator, 1, Call::Unsubscribe { thread: Some(2), stream: STREAM }, 0);
    validator.finish(ticket, Outcome::DONE, sink);
    make(validator, 2, Call::CreateStream { flags: None }, 0x30);
}
