//! What the one lock costs two threads that share nothing else.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use aclguard_core::internal::Call;
use anyhow::Result;

use crate::idle::Idle;
use crate::process::{Process, SIZE};
use crate::table::{Reach, Table};

/// What the vendor's host code takes for an asynchronous copy.
const CALL_TIME: Duration = Duration::from_nanos(2500);
const COPIES: usize = 10_000;

/// Nanoseconds per call of the slower thread.
fn time(is_checked: bool) -> f64 {
    let (process, ready) = (Process::new(Idle::spinning(CALL_TIME), is_checked), Barrier::new(2));
    let copy = || {
        process.tell(Call::SetDevice(Some(0)));
        let (stream, [from, to]) =
            (process.stream(), [SIZE; 2].map(|it| process.allocate(it, None)));
        ready.wait();
        let start = Instant::now();
        (0..COPIES).for_each(|_| process.copy(stream, from, to));
        start.elapsed()
    };
    let slower = thread::scope(|scope| {
        let other = scope.spawn(copy);
        copy().max(other.join().unwrap())
    });
    slower.as_nanos() as f64 / COPIES as f64
}

pub fn measure(table: &mut Table) -> Result<()> {
    let name = "Two threads over a 2.5 µs backend, unchecked / checked";
    table.compare(name, Reach::AtLeast(0.85), || [false, true].map(time));
    Ok(())
}
