//! A subscription's pipe. A thread writes to it, so that a full pipe holds up no run.

use std::ffi::c_int;
use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use self::descriptor::Descriptor;
use crate::prelude::*;

/// A write of up to 512 bytes is atomic on every system, so a reader never sees half a record.
const RECORDS_PER_WRITE: usize = 512 / Record::SIZE;

/// The time that a reader always gets, since it may be a thread that the NPU cannot see.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

const RETRY_INTERVAL: Duration = Duration::from_millis(1);

enum Order {
    Write(Vec<[u8; Record::SIZE]>),
    /// The sender is dropped once the earlier orders are done.
    Flush(Sender<()>),
    Close(Sender<()>),
}

/// Dropping it closes the descriptor too, after the records that have been sent.
pub(crate) struct Pipe {
    orders: Sender<Order>,
    writes: Arc<AtomicU64>,
}

impl Pipe {
    /// # Safety
    ///
    /// If this succeeds, nothing else may close `descriptor`.
    pub unsafe fn open(descriptor: c_int) -> Outcome<Self> {
        let (orders, received) = mpsc::channel();
        let writes = Arc::new(AtomicU64::new(0));
        let counted = Arc::clone(&writes);
        descriptor::check_supported()?;
        let spawned =
            thread::Builder::new().name("aclguard-mock-pipe".to_owned()).spawn(move || {
                let _simulating = Simulating::set(true);
                // SAFETY: the caller's promise.
                serve(unsafe { Descriptor::new(descriptor) }, &received, &counted);
            });
        match spawned {
            Ok(_) => Ok(Self { orders, writes }),
            Err(error) => fail(AclCode::PROFILING_FAILURE, format!("no writer thread: {error}")),
        }
    }

    pub fn send(&self, records: Vec<[u8; Record::SIZE]>) {
        // The thread ends only after `self` has.
        _ = self.orders.send(Order::Write(records));
    }

    pub fn flush(&self) -> Flush {
        self.await_order(Order::Flush)
    }

    pub fn close(self) -> Flush {
        self.await_order(Order::Close)
    }

    fn await_order(&self, order: fn(Sender<()>) -> Order) -> Flush {
        let (sender, done) = mpsc::channel();
        _ = self.orders.send(order(sender));
        Flush { done, writes: Arc::clone(&self.writes) }
    }
}

/// The promise that the records sent so far will be in the pipe.
pub(crate) struct Flush {
    done: Receiver<()>,
    writes: Arc<AtomicU64>,
}

impl Flush {
    /// Call this with the lock released. The records are still written if it gives up.
    pub fn wait(self, patience: Duration) -> Outcome {
        loop {
            let before = self.writes.load(Ordering::Relaxed);
            if self.done.recv_timeout(patience.max(LEAST_PATIENCE))
                != Err(RecvTimeoutError::Timeout)
            {
                return Ok(());
            }
            if self.writes.load(Ordering::Relaxed) == before {
                let reason = "gave up waiting: the pipe is full, and nobody reads it";
                return fail(AclCode::PROFILING_FAILURE, reason);
            }
        }
    }
}

fn serve(mut pipe: Descriptor, orders: &Receiver<Order>, writes: &AtomicU64) {
    for order in orders {
        match order {
            Order::Write(records) => {
                for chunk in records.chunks(RECORDS_PER_WRITE) {
                    write_or_drop(&mut pipe, chunk.as_flattened());
                    writes.fetch_add(1, Ordering::Relaxed);
                }
            }
            Order::Flush(done) => drop(done),
            Order::Close(done) => return drop((pipe, done)),
        }
    }
}

/// As in the vendor's runtime, records that the descriptor refuses are lost.
fn write_or_drop(pipe: &mut impl Write, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match pipe.write(bytes).map_err(|error| error.kind()) {
            Ok(written @ 1..) => bytes = &bytes[written..],
            Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => thread::sleep(RETRY_INTERVAL),
            Ok(0) | Err(_) => return,
        }
    }
}

#[cfg(unix)]
mod descriptor {
    use std::ffi::c_int;
    use std::io::{self, Write};

    use crate::failure::Outcome;

    /// Unlike a `File`, it bears with a number that is not open, which a faulty program may pass.
    pub struct Descriptor(c_int);

    pub fn check_supported() -> Outcome {
        Ok(())
    }

    impl Descriptor {
        /// # Safety
        ///
        /// Nothing else may close `number`.
        pub unsafe fn new(number: c_int) -> Self {
            Self(number)
        }
    }

    impl Write for Descriptor {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            // SAFETY: the descriptor is ours, and the call reads only `bytes`.
            let written = unsafe { libc::write(self.0, bytes.as_ptr().cast(), bytes.len()) };
            written.try_into().map_err(|_| io::Error::last_os_error())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    impl Drop for Descriptor {
        fn drop(&mut self) {
            // SAFETY: the descriptor is ours, and is not used again.
            unsafe { libc::close(self.0) };
        }
    }
}

#[cfg(not(unix))]
mod descriptor {
    use std::ffi::c_int;
    use std::io::{self, Write};

    use aclguard_hal::AclCode;

    use crate::failure::{Outcome, fail};

    pub struct Descriptor;

    pub fn check_supported() -> Outcome {
        fail(AclCode::FEATURE_UNSUPPORTED, "this system has no file descriptors")
    }

    impl Descriptor {
        /// # Safety
        ///
        /// There is nothing to uphold here.
        pub unsafe fn new(_number: c_int) -> Self {
            Self
        }
    }

    impl Write for Descriptor {
        fn write(&mut self, _bytes: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::Unsupported.into())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
}
