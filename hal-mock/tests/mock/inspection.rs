use std::thread;

use aclguard_hal::*;
use aclguard_hal_mock::Objects;

use crate::rig::*;

fn counts(objects: Objects) -> [usize; 5] {
    [objects.contexts, objects.streams, objects.events, objects.notifies, objects.allocations]
}

#[test]
fn a_leak_stays_visible_after_teardown() {
    let rig = Rig::new();
    rig.busy_for(rig.stream(), 1);
    let context = rig.create_context(0).unwrap();
    let _leaked = (rig.stream(), rig.event(EX), rig.create_notify(), rig.word());
    let pinned = rig.malloc_host(1).unwrap();
    assert_eq!((counts(rig.stats().live), rig.stats().pending_tasks), ([2, 2, 1, 1, 2], 1));

    rig.reset(0).unwrap();
    assert_eq!((counts(rig.stats().reclaimed), rig.stats().pending_tasks), ([0, 1, 0, 0, 0], 0));
    // SAFETY: the context is live, and nothing of the device's is used again.
    unsafe { rig.destroy_context(context) }.unwrap();
    assert_eq!(counts(rig.stats().reclaimed), [0, 2, 1, 1, 1]);
    assert_eq!(counts(rig.stats().live), [0, 0, 0, 0, 1]);

    // SAFETY: pinned memory belongs to no device, so it is still live.
    unsafe { rig.free_host(pinned) }.unwrap();
    assert_eq!(rig.stats().live, Objects::default());
}

#[test]
fn each_second_release_is_counted() {
    let rig = Rig::new();
    let context = rig.create_context(0).unwrap();
    let (stream, event) = (rig.stream().unwrap(), rig.event(EX));
    let (notify, memory) = (rig.create_notify().unwrap(), rig.alloc(1));
    // SAFETY: the mock checks the handles.
    let release_all = || unsafe {
        [
            rig.destroy_stream(stream),
            rig.destroy_event(event),
            rig.destroy_notify(notify),
            rig.free(memory),
            rig.destroy_context(context),
            rig.reset(0),
        ]
    };
    assert_eq!((release_all(), rig.stats().invalid_releases), ([Ok(()); 6], 0));
    assert_eq!(release_all(), [107017, 107017, 107017, 507899, 107002, 507007].map(code));
    assert_eq!((rig.stats().invalid_releases, rig.stats().reclaimed), (6, Objects::default()));
}

#[test]
fn clones_share_the_call_count_and_inspection_adds_nothing_to_it() {
    let rig = Rig::new();
    rig.clone().set_device(9).unwrap_err();
    let _inspected = (rig.now(), rig.step(), rig.stats(), format!("{:?}", rig.0));
    assert_eq!(rig.stats().calls, 2);
}

#[test]
fn error_messages_are_per_thread_bounded_and_read_once() {
    let rig = Rig::new();
    (10..30).for_each(|device| assert_eq!(rig.set_device(device), code(107001)));
    assert_eq!(thread::scope(|scope| scope.spawn(|| rig.message()).join().unwrap()), "");

    let message = rig.message();
    assert_eq!(message.lines().count(), 8);
    assert!(message.ends_with("there is no device 29; the device count is 2"), "{message}");
    assert_eq!(rig.message(), "");
}
