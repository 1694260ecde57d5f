//! The list of buffers for one side of one run.

use super::bytes_at;
use crate::api::prelude::*;
use crate::api::report;
use crate::validator::call::DescriptorCall;

/// It owns its data buffers. They are host objects, and need no context.
pub(super) struct Dataset<'a, 's, H: Hal> {
    caller: Caller<'a, 's, H>,
    raw: RawDataset,
    len: usize,
    site: Site,
}

impl<'a, 's, H: Hal> Dataset<'a, 's, H> {
    pub fn create(caller: Caller<'a, 's, H>, site: Site) -> Result<Self> {
        let call = Call::Descriptor(DescriptorCall::Create(ObjectKind::Dataset));
        let raw = caller.call_unbound(&call, site, |hal| hal.models().create_dataset())?;
        Ok(Self { caller, raw, len: 0, site })
    }

    pub fn raw(&self) -> RawDataset {
        self.raw
    }

    pub fn handle(&self) -> Handle {
        handle_of(self.raw.0)
    }

    pub fn push(&mut self, address: *mut u8, size: usize) -> Result<()> {
        let (caller, models) = (self.caller, self.caller.hal.models());
        let create = Call::Descriptor(DescriptorCall::CreateDataBuffer(bytes_at(address, size)));
        let buffer = caller
            .call_unbound(&create, self.site, |_| models.create_data_buffer(address, size))?;
        let add = DescriptorCall::AddBuffer { dataset: self.handle(), buffer: handle_of(buffer.0) };
        // SAFETY: both are live.
        let add_it = |_: &H| unsafe { models.add_dataset_buffer(self.raw, buffer) };
        let added = caller.call_unbound(&Call::Descriptor(add), self.site, add_it);
        // SAFETY: the buffer is live, and one that was not added is in no dataset.
        added.inspect_err(|_| unsafe { self.destroy_buffer(buffer) })?;
        self.len += 1;
        Ok(())
    }

    /// # Safety
    ///
    /// `buffer` must be live, and unused afterwards.
    unsafe fn destroy_buffer(&self, buffer: RawDataBuffer) {
        let call =
            Call::Descriptor(DescriptorCall::Destroy(ObjectKind::DataBuffer, handle_of(buffer.0)));
        // SAFETY: the caller's promise.
        let destroy = |hal: &H| unsafe { hal.models().destroy_data_buffer(buffer) };
        _ = self.caller.call_unbound(&call, self.site, destroy).inspect_err(report::release_failed);
    }
}

impl<H: Hal> Drop for Dataset<'_, '_, H> {
    fn drop(&mut self) {
        let (caller, models) = (self.caller, self.caller.hal.models());
        let call = Call::Descriptor(DescriptorCall::Destroy(ObjectKind::Dataset, self.handle()));
        // SAFETY: the dataset and its buffers are ours, and a queued run needs only their addresses.
        unsafe {
            for index in 0..self.len {
                match models.dataset_buffer(self.raw, index) {
                    Ok(buffer) => buffer.into_iter().for_each(|buffer| self.destroy_buffer(buffer)),
                    Err(cause) => report::release_failed(&caller.failure(cause, self.site)),
                }
            }
            let destroyed =
                caller.call_unbound(&call, self.site, |_| models.destroy_dataset(self.raw));
            _ = destroyed.inspect_err(report::release_failed);
        }
    }
}
