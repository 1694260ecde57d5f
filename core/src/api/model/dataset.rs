//! The list of buffers for one side of a model's runs.

use aclguard_hal::{Models, RawTensorDesc, TensorFormat};

use super::bytes_at;
use crate::api::prelude::*;
use crate::api::report;
use crate::validator::call::DescriptorCall;

/// It owns its data buffers. They are host objects, and need no context. A queued run needs only
/// their addresses, so the next run may change them.
pub(super) struct Dataset {
    pub raw: RawDataset,
    len: usize,
    created: Site,
}

impl<H: Hal> Caller<'_, '_, H> {
    /// A call on the host objects that go with models.
    pub(super) fn describe<T: crate::api::output::Output>(
        self,
        call: DescriptorCall<'_>,
        site: Site,
        forward: impl FnOnce(&dyn Models) -> HalResult<T>,
    ) -> Result<T> {
        self.call_unbound(&Call::Descriptor(call), site, |hal| forward(hal.models()))
    }

    /// # Safety
    ///
    /// `buffer` must be live, and unused afterwards.
    unsafe fn destroy_buffer(self, buffer: RawDataBuffer, site: Site) {
        let call = DescriptorCall::Destroy(ObjectKind::DataBuffer, handle_of(buffer.0));
        // SAFETY: the caller's promise.
        let destroyed =
            self.describe(call, site, |models| unsafe { models.destroy_data_buffer(buffer) });
        _ = destroyed.inspect_err(report::release_failed);
    }
}

impl Dataset {
    pub fn create(caller: Caller<'_, '_, impl Hal>, created: Site) -> Result<Self> {
        let raw = caller.describe(DescriptorCall::Create(ObjectKind::Dataset), created, |it| {
            it.create_dataset()
        })?;
        Ok(Self { raw, len: 0, created })
    }

    pub fn handle(&self) -> Handle {
        handle_of(self.raw.0)
    }

    pub fn buffer(
        &self,
        caller: Caller<'_, '_, impl Hal>,
        index: usize,
        site: Site,
    ) -> Result<RawDataBuffer> {
        // SAFETY: the dataset is live.
        let buffer = unsafe { caller.hal.models().dataset_buffer(self.raw, index) };
        buffer
            .and_then(|it| it.ok_or(AclCode::FAILURE.into()))
            .map_err(|cause| caller.failure(cause, site))
    }

    /// `index` is at most the number of buffers that it has.
    pub fn set(
        &mut self,
        caller: Caller<'_, '_, impl Hal>,
        index: usize,
        (address, size): (*mut u8, usize),
        site: Site,
    ) -> Result<()> {
        let bytes = bytes_at(address, size);
        if index < self.len {
            let buffer = self.buffer(caller, index, site)?;
            let call = DescriptorCall::UpdateDataBuffer(handle_of(buffer.0), bytes);
            // SAFETY: the buffer is live.
            return caller.describe(call, site, |it| unsafe {
                it.update_data_buffer(buffer, address, size)
            });
        }
        let create = DescriptorCall::CreateDataBuffer(bytes);
        let buffer = caller.describe(create, site, |it| it.create_data_buffer(address, size))?;
        let add = DescriptorCall::AddBuffer { dataset: self.handle(), buffer: handle_of(buffer.0) };
        // SAFETY: both are live, and a buffer that was not added is in no dataset.
        unsafe {
            let added = caller.describe(add, site, |it| it.add_dataset_buffer(self.raw, buffer));
            added.inspect_err(|_| caller.destroy_buffer(buffer, site))?;
        }
        self.len += 1;
        Ok(())
    }

    /// The shape that a buffer was given, by the program or by a run with dynamic shapes.
    pub fn shape(
        &self,
        caller: Caller<'_, '_, impl Hal>,
        index: usize,
        site: Site,
    ) -> Result<Option<IoDims>> {
        let models = caller.hal.models();
        // SAFETY: the dataset is live, and keeps its description until its next change.
        let read = || unsafe {
            let Some(tensor) = models.dataset_tensor(self.raw, index)? else { return Ok(None) };
            let mut dims = [0; IoDims::MAX];
            let Some(dims) = dims.get_mut(..models.tensor_rank(tensor)?) else { return Ok(None) };
            for (axis, dim) in dims.iter_mut().enumerate() {
                *dim = models.tensor_dim(tensor, axis)?;
            }
            Ok(IoDims::new(c"", dims))
        };
        if index < self.len {
            read().map_err(|cause| caller.failure(cause, site))
        } else {
            Ok(None)
        }
    }

    pub fn set_shape(
        &mut self,
        caller: Caller<'_, '_, impl Hal>,
        index: usize,
        (data_type, format): (DataType, TensorFormat),
        dims: &[i64],
        site: Site,
    ) -> Result<()> {
        if self.shape(caller, index, site)?.is_some_and(|shape| shape.dims() == dims) {
            return Ok(());
        }
        let create = |models: &dyn Models| models.create_tensor_desc(data_type, dims, format);
        let tensor: RawTensorDesc =
            caller.describe(DescriptorCall::CreateTensor(Some(dims)), site, create)?;
        let (dataset, handle) = (self.handle(), handle_of(tensor.0));
        let set = DescriptorCall::SetTensor { dataset, tensor: handle, index: Some(index as u64) };
        let destroy = DescriptorCall::Destroy(ObjectKind::TensorDesc, handle);
        // SAFETY: both are live, and the dataset keeps a copy.
        unsafe {
            let set = caller
                .describe(set, site, |it| it.set_dataset_tensor(self.raw, index, Some(tensor)));
            let destroyed = caller.describe(destroy, site, |it| it.destroy_tensor_desc(tensor));
            set.and(destroyed)
        }
    }

    pub fn destroy(self, caller: Caller<'_, '_, impl Hal>) {
        let (call, site) =
            (DescriptorCall::Destroy(ObjectKind::Dataset, self.handle()), self.created);
        // SAFETY: the dataset and its buffers are ours, and this is their last use.
        unsafe {
            for index in 0..self.len {
                match self.buffer(caller, index, site) {
                    Ok(buffer) => caller.destroy_buffer(buffer, site),
                    Err(error) => report::release_failed(&error),
                }
            }
            _ = caller
                .describe(call, site, |it| it.destroy_dataset(self.raw))
                .inspect_err(report::release_failed);
        }
    }
}
