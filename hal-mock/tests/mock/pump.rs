use std::cell::RefCell;
use std::sync::mpsc::{self, Sender, TryRecvError};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use aclguard_hal_mock::MockNpu;

use crate::rig::*;

/// Only keeps a broken pump from hanging the tests.
const FOR_EVER: Duration = Duration::from_secs(600);

thread_local! {
    /// Disconnects its channel when the thread ends.
    static HELD_BY_THREAD: RefCell<Option<Sender<()>>> = const { RefCell::new(None) };
}

fn pumped() -> Rig {
    Rig::with(MockNpu::builder().pump(Duration::ZERO).patience(FOR_EVER))
}

#[test]
fn the_pump_runs_work_that_nobody_waits_for_and_ends_with_the_last_clone() {
    let (rig, (sender, receiver)) = (pumped(), mpsc::channel());
    let clone = rig.clone();
    drop(rig);
    clone
        .run(None, move |_| {
            HELD_BY_THREAD.set(Some(sender.clone()));
            sender.send(()).unwrap();
            Ok(())
        })
        .unwrap();
    assert_eq!(receiver.recv_timeout(FOR_EVER), Ok(()));
    assert_eq!(clone.now(), Duration::ZERO);

    drop(clone);
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn the_pump_holds_back_for_its_interval_yet_stops_at_once() {
    let rig = Rig::with(MockNpu::builder().pump(Duration::MAX));
    let word = rig.word();
    rig.store(None, word, 1);
    assert_eq!(rig.peek(word), FRESH_WORD);
}

#[test]
fn a_task_on_the_pump_may_drop_the_last_clone() {
    let (rig, (sender, receiver)) = (pumped(), mpsc::channel());
    let (last, gate) = (rig.clone(), Arc::new(Barrier::new(2)));
    let kernel_gate = Arc::clone(&gate);
    rig.run(None, move |_| {
        HELD_BY_THREAD.set(Some(sender.clone()));
        kernel_gate.wait();
        last.query(None).map(drop)
    })
    .unwrap();
    drop(rig);
    gate.wait();
    assert_eq!(receiver.recv_timeout(FOR_EVER), Err(mpsc::RecvTimeoutError::Disconnected));
}
