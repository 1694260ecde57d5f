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
/// Room for the records between two reads, so that a service's steady state does not grow it.
pub(super) const USUAL_BYTES: usize = 1 << 16;

pub(super) struct Pipe {
    /// Holds the profiler's descriptor. It leaks unless the profiler is known to be done with it.
    variable: ManuallyDrop<Arc<AtomicI32>>,
    writer: PipeWriter,
    record_size: usize,
    arrived: Arc<Mutex<Vec<u8>>>,
    /// It is disconnected once our record has been read. It is behind a lock only to be `Sync`.
    ended: Mutex<mpsc::Receiver<()>>,
    thread: JoinHandle<()>,
}

/// Passes on whole records up to ours, and discards what follows.
fn drain(
    mut reader: PipeReader,
    mut record: Vec<u8>,
    arrived: &Mutex<Vec<u8>>,
    ended: mpsc::Sender<()>,
) {
    while reader.read_exact(&mut record).is_ok() && record.iter().any(|&byte| byte != END) {
        arrived.lock().unwrap_or_else(PoisonError::into_inner).extend(&record);
    }
    drop(ended);
    _ = io::copy(&mut reader, &mut io::sink());
}

impl Pipe {
    pub fn open(record_size: usize) -> io::Result<Self> {
        let ((reader, writer), (sender, ended)) = (io::pipe()?, mpsc::channel());
        let arrived = Arc::new(Mutex::new(Vec::with_capacity(USUAL_BYTES)));
        let (theirs, filled, record) = (writer.try_clone()?, arrived.clone(), vec![0; record_size]);
        let thread = thread::Builder::new()
            .name("aclguard-records".into())
            .spawn(move || drain(reader, record, &filled, sender))?;
        let variable = ManuallyDrop::new(Arc::new(AtomicI32::new(theirs.into_raw_fd())));
        Ok(Self { variable, writer, record_size, arrived, ended: Mutex::new(ended), thread })
    }

    pub fn variable(&self) -> NonNull<c_int> {
        NonNull::from(&**self.variable).cast()
    }

    pub fn descriptor(&self) -> c_int {
        self.variable.load(Ordering::Acquire)
    }

    /// Exchanges an empty list for the records that have been read since the last call.
    pub fn take(&mut self, records: &mut Vec<u8>) {
        core::mem::swap(records, &mut self.arrived.lock().unwrap_or_else(PoisonError::into_inner));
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
    pub fn close(self) -> Vec<u8> {
        let Self { variable, mut writer, record_size, arrived, ended, thread } = self;
        // The profiler may have made the write end, which ours shares, non-blocking.
        let is_ended = loop {
            match writer.write_all(&vec![END; record_size]) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => platform::let_others_run(),
                written => break written.is_ok(),
            }
        };
        drop(writer);
        if is_ended {
            _ = ended.into_inner().unwrap_or_else(PoisonError::into_inner).recv();
        }
        let records = core::mem::take(&mut *arrived.lock().unwrap_or_else(PoisonError::into_inner));
        if variable.load(Ordering::Acquire) == CLOSED {
            drop(ManuallyDrop::into_inner(variable));
            _ = thread.join();
        }
        records
    }
}
