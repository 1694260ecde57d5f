//! The media engine's memory, channels and descriptions.

mod pictures;
mod video;

use std::collections::BTreeMap;
use std::ptr::{NonNull, null_mut};

pub(crate) use self::pictures::{Scaling, SizeSlot, Work};
use self::video::{Decoder, Encoder};
pub(crate) use self::video::{DueFrame, Frame};
use crate::prelude::*;

const ALIGNMENT: usize = 128;

/// A description, with the result of the frame that it last took.
#[derive(Clone, Copy)]
pub(crate) struct Described<T> {
    pub desc: T,
    pub status: u32,
}

impl<T> Described<T> {
    pub fn new(desc: T) -> Self {
        Self { desc, status: 0 }
    }
}

// SAFETY: the pointer is only handed back, or taken as an address to look up.
unsafe impl Send for Described<PictureDesc> {}
// SAFETY: likewise.
unsafe impl Send for Described<PacketDesc> {}

#[derive(Default)]
pub(crate) struct Media {
    channels: BTreeMap<RawChannel, ()>,
    pictures: BTreeMap<RawPicture, Described<PictureDesc>>,
    batches: BTreeMap<RawPictureBatch, Vec<RawPicture>>,
    packets: BTreeMap<RawPacket, Described<PacketDesc>>,
    decoders: BTreeMap<RawDecoder, Decoder>,
    encoders: BTreeMap<RawEncoder, Encoder>,
    pub latest_fault: Option<String>,
}

impl Media {
    pub fn host_objects(&self) -> usize {
        let channels = self.channels.len() + self.decoders.len() + self.encoders.len();
        channels + self.pictures.len() + self.batches.len() + self.packets.len()
    }
}

stored!(RawChannel, (), "channel", media.channels);
stored!(RawPicture, Described<PictureDesc>, "picture description", media.pictures);
stored!(RawPictureBatch, Vec<RawPicture>, "batch description", media.batches);
stored!(RawPacket, Described<PacketDesc>, "stream description", media.packets);
stored!(RawDecoder, Decoder, "decoder", media.decoders);
stored!(RawEncoder, Encoder, "encoder", media.encoders);

impl State {
    pub fn malloc_media(&mut self, size: usize) -> Outcome<NonNull<u8>> {
        require(size != 0, AclCode::INVALID_PARAM, "the size is 0")?;
        self.heap.allocate_aligned(Pool::Device(self.current_device()?), size, ALIGNMENT)
    }

    pub fn create_blank_picture(&mut self) -> Outcome<RawPicture> {
        self.create(Described::new(PictureDesc {
            data: null_mut(),
            size: 0,
            format: PixelFormat::YUV_400,
            width: 0,
            height: 0,
            width_stride: 0,
            height_stride: 0,
        }))
    }

    pub fn create_batch(&mut self, len: u32) -> Outcome<RawPictureBatch> {
        let reason = format_args!("no batch has {len} pictures");
        require((1..=u32::from(u16::MAX)).contains(&len), AclCode::FAILURE, reason)?;
        let pictures = (0..len).map(|_| self.create_blank_picture()).collect::<Outcome<_>>()?;
        self.create(pictures)
    }

    pub fn create_channel(&mut self) -> Outcome<RawChannel> {
        self.current_context()?;
        self.create(())
    }
}
