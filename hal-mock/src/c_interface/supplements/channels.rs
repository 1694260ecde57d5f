//! Channels with a capacity, which give back the datasets that were sent to them.

use std::ffi::CStr;
use std::ptr;

use aclguard_hal::table::known;

use super::ring::{self, Ring};
use crate::c_interface::Handle;
use crate::prelude::*;

const TENSOR: i32 = known("ACL_TENSOR_DATA_TENSOR") as i32;
/// The kinds after it are only received, from a device.
const LAST_SENT: i32 = known("ACL_TENSOR_DATA_ABNORMAL") as i32;
const MOST_DIMS: usize = 128;

/// A tensor, or a mark such as the end of a sequence.
#[derive(Debug)]
pub struct Item {
    /// An `acltdtTensorType`.
    pub kind: i32,
    /// The type of its elements.
    pub data_type: DataType,
    /// Its shape.
    pub dims: Vec<i64>,
    data: Data,
}

#[derive(Debug)]
enum Data {
    /// The program's bytes, which are read when the item is sent.
    Lent {
        address: usize,
        size: usize,
    },
    Received(Vec<u8>),
}

#[doc(hidden)]
impl Item {
    /// `dims` is `None` for NULL.
    pub fn new(
        kind: i32,
        dims: Option<&[i64]>,
        data_type: DataType,
        data: *mut u8,
        size: usize,
    ) -> Outcome<Self> {
        let rank = dims.map_or(1, <[_]>::len);
        let reason = "the dimensions must be NULL, or from 1 to 128 of them";
        require((1..=MOST_DIMS).contains(&rank), AclCode::INVALID_PARAM, reason)?;
        require(
            kind == TENSOR || dims.is_none(),
            AclCode::INVALID_PARAM,
            "only a tensor has dimensions",
        )?;
        let (data_type, data) = match kind {
            TENSOR => (data_type, Data::Lent { address: data.expose_provenance(), size }),
            _ => (
                DataType(const { known("ACL_DT_UNDEFINED") as _ }),
                Data::Lent { address: 0, size: 0 },
            ),
        };
        Ok(Self { kind, data_type, dims: dims.unwrap_or_default().to_vec(), data })
    }

    /// The address of its bytes, and their number.
    pub fn data(&mut self) -> (*mut u8, usize) {
        match &mut self.data {
            Data::Lent { address, size } => (ptr::with_exposed_provenance_mut(*address), *size),
            Data::Received(bytes) if bytes.is_empty() => (ptr::null_mut(), 0),
            Data::Received(bytes) => (bytes.as_mut_ptr(), bytes.len()),
        }
    }

    /// `room` is `None` for NULL.
    pub fn copy_dims(&self, room: Option<&mut [i64]>) -> Outcome {
        require(
            room.as_ref().is_none_or(|it| !it.is_empty()),
            AclCode::INVALID_PARAM,
            "an array comes with a length of 0",
        )?;
        let room = room.unwrap_or_default().get_mut(..self.dims.len());
        let too_few = || Failure::invalid(format!("the item has {} dimensions", self.dims.len()));
        room.map(|room| room.copy_from_slice(&self.dims)).ok_or_else(too_few)
    }
}

/// An `acltdtDataset`.
#[derive(Debug, Default)]
pub struct ItemSet {
    /// In their order.
    pub items: Vec<Handle<Item>>,
    /// It then owns its items.
    was_received: bool,
    /// `None` until an item has data.
    is_on_device: Option<bool>,
}

/// An `acltdtChannelHandle`.
#[derive(Debug)]
pub struct Channel(Ring<Vec<Item>>);

/// # Safety
///
/// As for [`ring::read`], of the item's data.
unsafe fn copy_of(state: &mut State, item: Handle<Item>) -> Outcome<Item> {
    let item = state.descriptors.get(item)?;
    let (kind, data_type, dims, (address, size)) =
        (item.kind, item.data_type, item.dims.clone(), item.data());
    let reason = format_args!("an item of type {kind} cannot be sent");
    require((TENSOR..=LAST_SENT).contains(&kind), AclCode::INVALID_PARAM, reason)?;
    // SAFETY: the caller's promise.
    let data = Data::Received(unsafe { ring::read(state, address, size) }?);
    Ok(Item { kind, data_type, dims, data })
}

fn release_items(state: &mut State, set: Handle<ItemSet>) -> Outcome {
    let set = state.descriptors.get(set)?;
    let owned = if set.was_received { std::mem::take(&mut set.items) } else { Vec::new() };
    let released = owned.into_iter().map(|item| state.descriptors.remove(item));
    let all_were_live = released.filter(Result::is_err).count() == 0;
    require(
        all_were_live,
        AclCode::INVALID_PARAM,
        "an item was destroyed, but a received dataset owns its items",
    )
}

#[doc(hidden)]
impl MockNpu {
    pub fn add_item(&self, set: Handle<ItemSet>, item: Handle<Item>) -> Outcome {
        self.shared.with(|state| {
            let (address, _) = state.descriptors.get(item)?.data();
            let device = state.heap.allocation_at(address.addr()).and_then(|it| it.device);
            let set = state.descriptors.get(set)?;
            require(
                !set.was_received,
                AclCode::FEATURE_UNSUPPORTED,
                "a received dataset takes no items",
            )?;
            let is_like_others = address.is_null()
                || *set.is_on_device.get_or_insert(device.is_some()) == device.is_some();
            require(
                is_like_others,
                AclCode::INVALID_PARAM,
                "a dataset cannot mix host and device memory",
            )?;
            set.items.push(item);
            Ok(())
        })
    }

    pub fn destroy_item_set(&self, set: Handle<ItemSet>) -> Outcome {
        self.shared.with(|state| release_items(state, set).and(state.descriptors.remove(set)))
    }

    pub fn create_tensor_channel(
        &self,
        device: i32,
        name: &CStr,
        capacity: u32,
    ) -> Outcome<Handle<Channel>> {
        ring::check_name(name.to_bytes())?;
        self.shared.with(|state| state.check_device(device))?;
        self.create_descriptor(Channel(Ring::new(capacity)?))
    }

    pub fn destroy_tensor_channel(&self, channel: Handle<Channel>) -> Outcome {
        self.shared.with(|state| state.descriptors.remove(channel).map(|()| state.note_progress()))
    }

    pub fn clean_tensor_channel(&self, channel: Handle<Channel>) -> Outcome {
        self.shared.with(|state| {
            state.descriptors.get(channel)?.0.messages.clear();
            state.note_progress();
            Ok(())
        })
    }

    pub fn datasets_in(&self, channel: Handle<Channel>) -> Outcome<usize> {
        self.descriptor(channel, |it| it.0.messages.len())
    }

    /// # Safety
    ///
    /// The items' data must be valid, where the NPU does not know it.
    pub unsafe fn send_items(
        &self,
        channel: Handle<Channel>,
        set: Handle<ItemSet>,
        timeout: i32,
    ) -> Outcome {
        let mut copies = self.shared.with(|state| {
            let items = state.descriptors.get(set)?.items.clone();
            // SAFETY: the caller's promise.
            items
                .into_iter()
                .map(|item| unsafe { copy_of(state, item) })
                .collect::<Outcome<Vec<_>>>()
        })?;
        self.shared.retry(timeout, |state| {
            let ring = &mut state.descriptors.get(channel)?.0;
            ring.require_room().map(|()| ring.messages.push_back(std::mem::take(&mut copies)))
        })
    }

    pub fn receive_items(
        &self,
        channel: Handle<Channel>,
        set: Handle<ItemSet>,
        timeout: i32,
    ) -> Outcome {
        self.descriptor(set, |_| ())?;
        let mut items = Vec::new();
        self.shared.retry(timeout, |state| {
            items =
                state.descriptors.get(channel)?.0.messages.pop_front().ok_or_else(ring::empty)?;
            Ok(())
        })?;
        // The vendor too looks at the dataset only now, so a refusal loses the message.
        self.shared.with(|state| {
            release_items(state, set)?;
            let is_empty = state.descriptors.get(set)?.items.is_empty();
            require(is_empty, AclCode::INVALID_PARAM, "the dataset holds items of the program's")?;
            let adopt =
                |item| state.new_handle().map(|handle| state.descriptors.insert(handle, item));
            let items = items.into_iter().map(adopt).collect::<Outcome<_>>()?;
            *state.descriptors.get(set)? =
                ItemSet { items, was_received: true, is_on_device: None };
            Ok(())
        })
    }
}
