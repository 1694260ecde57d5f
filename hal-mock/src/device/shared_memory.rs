//! The program's own memory that a board's models use. There the CPU and the device share all of it.

use std::any::Any;
use std::sync::{Arc, Weak};

use crate::prelude::*;

/// Memory stays lent for as long as a clone of this lives.
pub(crate) type Lender = Arc<dyn Any + Send + Sync>;

pub(super) struct Loan {
    buffer: Buffer,
    lender: Weak<dyn Any + Send + Sync>,
}

impl State {
    /// On a board, lets the device use those of the buffers that are none of the mock's allocations.
    /// That is decided now, so that device memory which is freed later is not taken for the program's.
    pub fn lend(&mut self, lender: &Lender, buffers: impl IntoIterator<Item = Buffer>) {
        if self.run_mode != RunMode::Device {
            return;
        }
        self.loans.retain(|loan| loan.lender.strong_count() > 0);
        for buffer in buffers {
            if buffer.size > 0 && matches!(self.heap.find(buffer.address(), buffer.size), Ok(None))
            {
                self.loans.push(Loan { buffer, lender: Arc::downgrade(lender) });
            }
        }
    }

    /// A pointer to `size` bytes that are lent, and for which the lending call's caller vouches.
    pub(super) fn lent_memory(&self, address: usize, size: usize) -> Option<*mut u8> {
        let holds = |loan: &&Loan| {
            let end =
                address.checked_sub(loan.buffer.address()).and_then(|it| it.checked_add(size));
            loan.lender.strong_count() > 0 && end.is_some_and(|end| end <= loan.buffer.size)
        };
        Some(self.loans.iter().rfind(holds)?.buffer.data.with_addr(address))
    }
}
