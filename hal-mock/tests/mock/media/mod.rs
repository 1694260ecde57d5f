//! The media engine. Pixels are compared with `reference`, which shares no code with the mock.

mod files;
mod reference;
mod scaling;
mod video;

use std::ffi::c_void;
use std::ptr::NonNull;

use aclguard_hal::*;

use crate::rig::Rig;

/// What new device memory holds.
const FRESH: u8 = 0xA5;

pub extern "C" fn ignore_frame(_: *mut c_void, _: *mut c_void, _: *mut c_void) {}

/// With some bytes to spare after each row, and some rows after each plane.
pub fn padded(format: PixelFormat, width: u32, height: u32) -> PictureDesc {
    let layout = format.layout().unwrap();
    let width_stride = (width + 5).next_multiple_of(16) * layout.pixel_bytes;
    let height_stride = (height + 3).next_multiple_of(2);
    let (data, size) = (std::ptr::null_mut(), layout.size(width_stride, height_stride) as u32);
    PictureDesc { data, size, format, width, height, width_stride, height_stride }
}

/// They are safe because the mock checks every handle, and every address of its own.
impl Rig {
    fn upload(&self, bytes: &[u8]) -> *mut u8 {
        let data = self.malloc_media(bytes.len()).unwrap().as_ptr();
        // SAFETY: both ranges hold that many bytes.
        unsafe { self.memcpy(data, bytes.as_ptr(), bytes.len(), CopyKind::HostToDevice) }.unwrap();
        data
    }

    fn download(&self, data: *mut u8, size: u32) -> Vec<u8> {
        let mut bytes = vec![0; size as usize];
        // SAFETY: the vector holds that many bytes.
        unsafe { self.memcpy(bytes.as_mut_ptr(), data, bytes.len(), CopyKind::DeviceToHost) }
            .unwrap();
        bytes
    }

    fn picture_of(&self, desc: PictureDesc, bytes: &[u8]) -> RawPicture {
        self.create_picture(&PictureDesc { data: self.upload(bytes), ..desc }).unwrap()
    }

    fn blank_picture(&self, desc: PictureDesc) -> RawPicture {
        self.picture_of(desc, &vec![FRESH; desc.size as usize])
    }

    fn contents(&self, picture: RawPicture) -> (PictureDesc, Vec<u8>) {
        // SAFETY: see above.
        let desc = unsafe { self.picture_desc(picture) }.unwrap();
        (desc, self.download(desc.data, desc.size))
    }

    /// Queues a task on a new channel, and waits for it.
    fn on_channel(&self, task: impl FnOnce(RawChannel) -> HalResult<()>) -> HalResult<()> {
        task(self.create_channel()?).expect("the device, not the call, finds a fault");
        // SAFETY: see above.
        unsafe { self.synchronize_stream(None, Timeout::Never) }
    }

    fn resized(&self, input: RawPicture, output: RawPicture) -> HalResult<()> {
        // SAFETY: see above.
        self.on_channel(|channel| unsafe { self.resize(channel, input, output, None) })
    }

    fn pasted(&self, from: (RawPicture, Region), to: (RawPicture, Region)) -> HalResult<()> {
        // SAFETY: see above.
        self.on_channel(|it| unsafe { self.crop_and_paste(it, from.0, from.1, to.0, to.1, None) })
    }

    fn encoded(&self, input: RawPicture, quality: u32, mut size: u32) -> HalResult<Vec<u8>> {
        let (file, slot) = (self.malloc_media(size as usize)?.as_ptr(), NonNull::from(&mut size));
        // SAFETY: see above. The wait comes before the size is read.
        self.on_channel(|it| unsafe { self.encode_jpeg(it, input, quality, file, slot, None) })?;
        Ok(self.download(file, size))
    }

    #[track_caller]
    fn assert_faults<T>(&self, result: HalResult<T>, cause: &str) {
        assert_eq!(result.err(), Some(AclCode::RT_AICPU_EXCEPTION.into()));
        let message = self.message();
        assert!(message.contains(cause), "{message}");
    }
}
