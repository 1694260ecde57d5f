//! What the vendor's C interface has for media and the `Media` trait lacks. It serves
//! `aclguard run --mock`, and is not part of the public API.

use std::ffi::c_void;

use aclguard_hal::table::Function::{self, *};
use aclguard_hal::{
    AclCode, HalResult, PacketDesc, PictureDesc, RawChannel, RawDecoder, RawPacket, RawPicture,
    RawStream,
};

use super::{FileHeader, FileKind, still};
use crate::MockNpu;
use crate::device::{Scaling, Work};
use crate::failure::Failure;

#[doc(hidden)]
impl MockNpu {
    /// `change` gets the description and its status, and must not call the NPU.
    pub fn change_picture(
        &self,
        function: Function,
        picture: RawPicture,
        change: impl FnOnce(&mut PictureDesc, &mut u32),
    ) -> HalResult<()> {
        self.locked_call(function, |state| {
            state.picture_mut(picture).map(|it| change(&mut it.desc, &mut it.status))
        })
    }

    /// As [`change_picture`](Self::change_picture).
    pub fn change_packet(
        &self,
        function: Function,
        packet: RawPacket,
        change: impl FnOnce(&mut PacketDesc, &mut u32),
    ) -> HalResult<()> {
        self.locked_call(function, |state| {
            state.packet_mut(packet).map(|it| change(&mut it.desc, &mut it.status))
        })
    }

    /// Queues them all as one task.
    ///
    /// # Safety
    ///
    /// As for `Media::resize`.
    pub unsafe fn scale_pictures(
        &self,
        function: Function,
        channel: RawChannel,
        scalings: Vec<Scaling>,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        self.locked_call(function, |state| {
            state.queue_media(channel, Work::Scale(scalings), stream)
        })
    }

    pub fn file_header(&self, kind: FileKind, file: &[u8]) -> HalResult<FileHeader> {
        let function =
            if kind == FileKind::Jpeg { acldvppJpegGetImageInfo } else { acldvppPngGetImageInfo };
        self.call(function, |shared| {
            still::header(kind, file).map_err(|cause| {
                shared.with(|state| state.media.latest_fault = Some(cause.clone()));
                Failure::new(AclCode::FAILURE, cause)
            })
        })
    }

    /// # Safety
    ///
    /// As for `Media::decode_frame`.
    pub unsafe fn skip_frame(
        &self,
        decoder: RawDecoder,
        packet: RawPacket,
        data: *mut c_void,
    ) -> HalResult<()> {
        self.locked_call(aclvdecSendSkippedFrame, |state| {
            state.decode_frame(decoder, packet, None, data)
        })
    }

    /// Why the media engine last failed, if it has since this was last asked.
    pub fn take_media_fault(&self) -> Option<String> {
        self.shared.with(|state| state.media.latest_fault.take())
    }
}
