//! The media engine's memory, channels and descriptions.

mod pictures;
mod video;

use std::collections::{BTreeMap, BTreeSet};
use std::ptr::NonNull;

use aclguard_hal::{
    AclCode, PacketDesc, PictureDesc, RawChannel, RawDecoder, RawEncoder, RawPacket, RawPicture,
};

pub(crate) use self::pictures::{Scaling, SizeSlot, Work};
use self::video::{Decoder, Encoder};
pub(crate) use self::video::{DueFrame, Frame};
use super::{Pool, State, unknown_handle};
use crate::failure::{Outcome, fail};

const ALIGNMENT: usize = 128;

/// A description, with the result of the frame that it last took.
#[derive(Clone, Copy)]
pub(crate) struct Described<T> {
    pub desc: T,
    pub status: u32,
}

// SAFETY: the pointer is only handed back, or taken as an address to look up.
unsafe impl Send for Described<PictureDesc> {}
// SAFETY: likewise.
unsafe impl Send for Described<PacketDesc> {}

#[derive(Default)]
pub(crate) struct Media {
    channels: BTreeSet<RawChannel>,
    pictures: BTreeMap<RawPicture, Described<PictureDesc>>,
    packets: BTreeMap<RawPacket, Described<PacketDesc>>,
    decoders: BTreeMap<RawDecoder, Decoder>,
    encoders: BTreeMap<RawEncoder, Encoder>,
    pub latest_fault: Option<String>,
}

impl Media {
    pub fn host_objects(&self) -> usize {
        let channels = self.channels.len() + self.decoders.len() + self.encoders.len();
        channels + self.pictures.len() + self.packets.len()
    }
}

impl State {
    pub fn malloc_media(&mut self, size: usize) -> Outcome<NonNull<u8>> {
        if size == 0 {
            return fail(AclCode::INVALID_PARAM, "the size is 0");
        }
        self.heap.allocate_aligned(Pool::Device(self.current_device()?), size, ALIGNMENT)
    }

    pub fn create_channel(&mut self) -> Outcome<RawChannel> {
        self.current_context()?;
        let handle = RawChannel(self.new_handle()?);
        self.media.channels.insert(handle);
        Ok(handle)
    }

    pub fn destroy_channel(&mut self, handle: RawChannel) -> Outcome {
        match self.media.channels.remove(&handle) {
            true => Ok(()),
            false => self.invalid_release(unknown_handle("channel", handle.0)),
        }
    }

    pub fn create_picture(&mut self, desc: PictureDesc) -> Outcome<RawPicture> {
        let handle = RawPicture(self.new_handle()?);
        self.media.pictures.insert(handle, Described { desc, status: 0 });
        Ok(handle)
    }

    pub fn destroy_picture(&mut self, handle: RawPicture) -> Outcome {
        match self.media.pictures.remove(&handle) {
            Some(_) => Ok(()),
            None => self.invalid_release(unknown_handle("picture description", handle.0)),
        }
    }

    pub fn picture_mut(&mut self, handle: RawPicture) -> Outcome<&mut Described<PictureDesc>> {
        let unknown = || unknown_handle("picture description", handle.0);
        self.media.pictures.get_mut(&handle).ok_or_else(unknown)
    }

    pub fn create_packet(&mut self, desc: PacketDesc) -> Outcome<RawPacket> {
        let handle = RawPacket(self.new_handle()?);
        self.media.packets.insert(handle, Described { desc, status: 0 });
        Ok(handle)
    }

    pub fn destroy_packet(&mut self, handle: RawPacket) -> Outcome {
        match self.media.packets.remove(&handle) {
            Some(_) => Ok(()),
            None => self.invalid_release(unknown_handle("stream description", handle.0)),
        }
    }

    pub fn packet_mut(&mut self, handle: RawPacket) -> Outcome<&mut Described<PacketDesc>> {
        let unknown = || unknown_handle("stream description", handle.0);
        self.media.packets.get_mut(&handle).ok_or_else(unknown)
    }
}
