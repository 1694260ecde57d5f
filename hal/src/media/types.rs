//! The plain values that the calls for media take and give.

use core::ffi::c_void;

use super::PixelFormat;
use crate::handles::enumeration;

/// Where a picture is, and how it is laid out (`acldvppPicDesc`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PictureDesc {
    /// Its first byte.
    pub data: *mut u8,
    /// The bytes that a task may use.
    pub size: u32,
    /// How its pixels are stored.
    pub format: PixelFormat,
    /// In pixels.
    pub width: u32,
    /// In rows.
    pub height: u32,
    /// The bytes from one row to the next.
    pub width_stride: u32,
    /// The rows from the first plane to the second.
    pub height_stride: u32,
}

/// Where one coded frame of a video is (`acldvppStreamDesc`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacketDesc {
    /// Its first byte.
    pub data: *mut u8,
    /// In bytes.
    pub size: u32,
    /// It holds no frame, and ends the video.
    pub is_end: bool,
}

/// A rectangle of a picture (`acldvppRoiConfig`). It includes all four edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its first column.
    pub left: u32,
    /// Its last column.
    pub right: u32,
    /// Its first row.
    pub top: u32,
    /// Its last row.
    pub bottom: u32,
}

impl Region {
    /// From its first column and row, its width and its height. `None` if it has no pixels.
    pub fn at([left, top, width, height]: [u32; 4]) -> Option<Self> {
        let last = |first: u32, side: u32| first.checked_add(side.checked_sub(1)?);
        Some(Self { left, right: last(left, width)?, top, bottom: last(top, height)? })
    }

    /// The form that [`at`](Self::at) takes.
    pub fn start_and_sides(self) -> [u32; 4] {
        let side = |first: u32, last: u32| last.saturating_add(1).saturating_sub(first);
        [self.left, self.top, side(self.left, self.right), side(self.top, self.bottom)]
    }
}

enumeration! {
    /// A video's coding and profile (`acldvppStreamFormat`).
    VideoCodec, "": H265_MAIN_LEVEL H264_BASELINE_LEVEL H264_MAIN_LEVEL H264_HIGH_LEVEL
}

/// Is called once for each frame, with the description that went in, the one that came out, and the
/// frame's pointer. It must not unwind.
pub type FrameCallback = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void);

/// The settings of a video channel.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct VideoConfig {
    /// The [thread](crate::Callbacks::thread_id) that serves the callbacks.
    pub thread: u64,
    /// What that thread calls.
    pub callback: FrameCallback,
    /// Of the packets.
    pub codec: VideoCodec,
    /// Of the pictures; NV12 by default.
    pub format: PixelFormat,
    /// Of a decoder: a number that no other open decoder has.
    pub id: u32,
    /// Of an encoder: each picture's width.
    pub width: u32,
    /// Of an encoder: each picture's height.
    pub height: u32,
    /// Of an encoder: the frames from one key frame to the next; 16 by default.
    pub key_frame_interval: u32,
    /// Of an encoder: the highest bit rate, or 0 for the chip's default.
    pub kilobits_per_second: u32,
}

impl VideoConfig {
    /// The other fields are 0, unless they name a default.
    pub const fn new(codec: VideoCodec, thread: u64, callback: FrameCallback) -> Self {
        Self {
            thread,
            callback,
            codec,
            format: PixelFormat::NV12,
            id: 0,
            width: 0,
            height: 0,
            key_frame_interval: 16,
            kilobits_per_second: 0,
        }
    }
}
