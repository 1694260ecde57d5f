//! Data buffers, datasets and tensor descriptions.

use std::ffi::CString;

use aclguard_model_file::tensor_size;

use super::bytes;
use crate::device::unknown_handle;
use crate::prelude::*;

/// A range that the caller has named, and that nothing has checked.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub data: *mut u8,
    pub size: usize,
}

// SAFETY: the pointer is only handed back, or taken as an address to look up.
unsafe impl Send for Buffer {}

impl Buffer {
    pub fn address(self) -> usize {
        self.data.addr()
    }
}

/// What an `aclTensorDesc` holds.
#[derive(Clone, Debug)]
pub struct TensorDesc {
    /// Of each element.
    pub data_type: DataType,
    /// The original shape, which the getters give and a model's run takes.
    pub dims: Vec<i64>,
    /// The original format.
    pub format: TensorFormat,
    /// The shape of the storage, if one was set.
    pub storage_dims: Option<Vec<i64>>,
    /// The format of the storage, if one was set.
    pub storage_format: Option<TensorFormat>,
    /// The least and the most of each dimension.
    pub ranges: Vec<[i64; 2]>,
    /// It is empty at first.
    pub name: CString,
    /// The bytes of a constant.
    pub value: Option<Vec<u8>>,
    /// Whether the data buffer that goes with it names host memory.
    pub is_on_host: bool,
}

impl TensorDesc {
    pub(crate) fn new(data_type: DataType, dims: Vec<i64>, format: TensorFormat) -> Self {
        Self {
            data_type,
            dims,
            format,
            storage_dims: None,
            storage_format: None,
            ranges: Vec::new(),
            name: CString::default(),
            value: None,
            is_on_host: false,
        }
    }

    pub(crate) fn size(&self) -> usize {
        tensor_size(self.data_type, &self.dims).map_or(0, bytes)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub buffer: RawDataBuffer,
    pub tensor: Option<RawTensorDesc>,
}

#[derive(Default)]
pub(crate) struct Dataset {
    members: Vec<Member>,
    /// Whether a gear has been set through it, after which the vendor checks no buffer's size.
    pub has_gear: bool,
}

stored!(RawDataBuffer, Buffer, "data buffer", models.buffers);
stored!(RawDataset, Dataset, "dataset", models.datasets);
stored!(RawTensorDesc, TensorDesc, "tensor description of yours", models.tensors);

/// Data buffers, datasets and tensor descriptions.
impl State {
    pub fn data_buffer(&self, handle: RawDataBuffer) -> Outcome<Buffer> {
        let buffer = self.models.buffers.get(&handle).copied();
        buffer.ok_or_else(|| unknown_handle("data buffer", handle.0))
    }

    pub fn update_data_buffer(&mut self, handle: RawDataBuffer, buffer: Buffer) -> Outcome {
        self.get_mut(handle).map(|held| *held = buffer)
    }

    pub fn destroy_dataset(&mut self, handle: RawDataset) -> Outcome {
        let dataset = self.remove(handle)?;
        for tensor in dataset.members.iter().filter_map(|member| member.tensor) {
            self.models.dataset_tensors.remove(&tensor);
        }
        Ok(())
    }

    pub fn members(&self, handle: RawDataset) -> Outcome<&[Member]> {
        let members = self.models.datasets.get(&handle).map(|dataset| &dataset.members[..]);
        members.ok_or_else(|| unknown_handle("dataset", handle.0))
    }

    pub fn add_member(&mut self, dataset: RawDataset, buffer: RawDataBuffer) -> Outcome {
        self.data_buffer(buffer)?;
        self.get_mut(dataset)?.members.push(Member { buffer, tensor: None });
        Ok(())
    }

    pub(super) fn member(&self, dataset: RawDataset, index: usize) -> Outcome<Member> {
        match self.members(dataset)?.get(index) {
            Some(member) => Ok(*member),
            None => fail(AclCode::INVALID_PARAM, format!("the dataset has no buffer {index}")),
        }
    }

    /// Returns the handle of the dataset's own copy.
    pub fn set_member_tensor(
        &mut self,
        dataset: RawDataset,
        index: usize,
        tensor: Option<TensorDesc>,
    ) -> Outcome<Option<RawTensorDesc>> {
        let former = self.member(dataset, index)?.tensor;
        let handle = tensor.as_ref().map(|_| self.new_handle().map(RawTensorDesc)).transpose()?;
        former.and_then(|former| self.models.dataset_tensors.remove(&former));
        self.models.dataset_tensors.extend(handle.zip(tensor));
        self.get_mut(dataset)?.members[index].tensor = handle;
        Ok(handle)
    }

    pub fn tensor_desc_mut(&mut self, handle: RawTensorDesc) -> Outcome<&mut TensorDesc> {
        let tensor =
            self.models.tensors.get_mut(&handle).or(self.models.dataset_tensors.get_mut(&handle));
        tensor.ok_or_else(|| unknown_handle("tensor description", handle.0))
    }

    pub fn tensor_desc(&self, handle: RawTensorDesc) -> Outcome<&TensorDesc> {
        let tensor = self.models.tensors.get(&handle).or(self.models.dataset_tensors.get(&handle));
        tensor.ok_or_else(|| unknown_handle("tensor description", handle.0))
    }
}
