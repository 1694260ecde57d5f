//! A subscription's pipe, and the thread that keeps it empty.

use core::ffi::c_int;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicI32, Ordering};
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::vec;
use std::vec::Vec;

use crate::platform;

/// A record made of this byte is ours, and ends the others. The end of the file would not do: the
/// profiler may keep its descriptor until the models of other devices are unsubscribed too.
const END: u8 = 0xFF;
const CLOSED: c_int = -1;

pub(super) struct Pipe {
    /// Holds the profiler's descriptor. It leaks unless the profiler is known to be done with it.
    variable: ManuallyDrop<Arc<AtomicI32>>,
    writer: PipeWriter,
    record_size: usize,
    /// Behind a lock only to be `Sync`.
    arrived: Mutex<mpsc::Receiver<Vec<u8>>>,
    thread: JoinHandle<()>,
}

/// Passes on whole records up to ours, and discards what follows.
fn drain(mut reader: PipeReader, record_size: usize, arrived: mpsc::Sender<Vec<u8>>) {
    let mut record = vec![0; record_size];
    while reader.read_exact(&mut record).is_ok() && record.iter().any(|&byte| byte != END) {
        _ = arrived.send(record.clone());
    }
    drop(arrived);
    _ = io::copy(&mut reader, &mut io::sink());
}

impl Pipe {
    pub fn open(record_size: usize) -> io::Result<Self> {
        let ((reader, writer), (sender, arrived)) = (io::pipe()?, mpsc::channel());
        let theirs = writer.try_clone()?;
        let thread = thread::Builder::new()
            .name("aclguard-records".into())
            .spawn(move || drain(reader, record_size, sender))?;
        let variable = ManuallyDrop::new(Arc::new(AtomicI32::new(theirs.into_raw_fd())));
        Ok(Self { variable, writer, record_size, arrived: Mutex::new(arrived), thread })
    }

    pub fn variable(&self) -> NonNull<c_int> {
        NonNull::from(&**self.variable).cast()
    }

    pub fn descriptor(&self) -> c_int {
        self.variable.load(Ordering::Acquire)
    }

    /// The records that have been read since the last call.
    pub fn take(&mut self) -> Vec<Vec<u8>> {
        self.arrived.get_mut().unwrap_or_else(PoisonError::into_inner).try_iter().collect()
    }

    /// For a pipe that no subscription was tried with.
    ///
    /// # Safety
    ///
    /// The profiler must neither hold the descriptor nor use the variable again.
    pub unsafe fn close_unused(self) {
        // SAFETY: the descriptor is still ours, by the caller's promise.
        drop(unsafe { OwnedFd::from_raw_fd(self.variable.swap(CLOSED, Ordering::AcqRel)) });
        self.close();
    }

    /// The rest of the records that were written before this call.
    pub fn close(self) -> Vec<Vec<u8>> {
        let Self { variable, mut writer, record_size, arrived, thread } = self;
        // The profiler may have made the write end, which ours shares, non-blocking.
        let is_ended = loop {
            match writer.write_all(&vec![END; record_size]) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => platform::let_others_run(),
                written => break written.is_ok(),
            }
        };
        drop(writer);
        let arrived = arrived.into_inner().unwrap_or_else(PoisonError::into_inner);
        let records =
            if is_ended { arrived.iter().collect() } else { arrived.try_iter().collect() };
        if variable.load(Ordering::Acquire) == CLOSED {
            drop(ManuallyDrop::into_inner(variable));
            _ = thread.join();
        }
        records
    }
}
