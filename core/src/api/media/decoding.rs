//! Decoding JPEG and PNG files, and encoding JPEG.

use super::picture::describe;
use super::pools::Upload;
use super::{MediaStream, Picture, Shape, figures};
use crate::api::prelude::*;
use crate::validator::call::{Jpeg, MediaWork};
use crate::validator::decode::Arg;

/// What the decoders' rows are multiples of: JPEG's on a chip with no figure of its own, and PNG's.
const JPEG_STEP: u32 = 64;
const PNG_STEP: u32 = 128;

/// What a file is decoded to, and its header if it is a JPEG.
type Header = (Shape, Option<Jpeg>);

impl<'s, H: Hal> MediaStream<'s, H> {
    /// Uploads a JPEG file, and queues a task that decodes it to the NV12 picture that this returns.
    /// An odd last column or row is left out.
    #[track_caller]
    pub fn decode_jpeg(&mut self, file: &[u8]) -> Result<Picture<'s, H>> {
        let site = Site::caller();
        self.decode_new(file, self.jpeg_header(file, PixelFormat::NV12, site)?, site)
    }

    /// As [`decode_jpeg`](Self::decode_jpeg), for a PNG file and to `RGB_888`.
    #[track_caller]
    pub fn decode_png(&mut self, file: &[u8]) -> Result<Picture<'s, H>> {
        let site = Site::caller();
        self.decode_new(file, self.png_header(file, PixelFormat::RGB_888, site)?, site)
    }

    /// As [`decode_jpeg`](Self::decode_jpeg), into a picture that was made at least as large as the
    /// file's. The stream keeps the memory of its uploads, so a loop allocates nothing.
    ///
    /// The picture keeps its format, and takes the file's size and the decoder's strides. If those
    /// differ from what it has, the host must have seen its earlier tasks complete.
    #[track_caller]
    pub fn decode_jpeg_into(&mut self, file: &[u8], picture: &mut Picture<'_, H>) -> Result<()> {
        let site = Site::caller();
        self.decode_into(file, self.jpeg_header(file, picture.format(), site)?, picture, site)
    }

    /// As [`decode_jpeg_into`](Self::decode_jpeg_into), for a PNG file.
    #[track_caller]
    pub fn decode_png_into(&mut self, file: &[u8], picture: &mut Picture<'_, H>) -> Result<()> {
        let site = Site::caller();
        self.decode_into(file, self.png_header(file, picture.format(), site)?, picture, site)
    }

    fn jpeg_header(&self, file: &[u8], format: PixelFormat, site: Site) -> Result<Header> {
        let (caller, jpeg) = (self.owner.caller(), Some(Jpeg::parse(file)));
        caller
            .tell(MediaCall::ReadHeader { jpeg, format: Some(Arg::Int(format.0.into())) }, site)?;
        let sides = caller.query(site, |hal| hal.media().jpeg_sides(file))?;
        let step = figures(caller).jpeg_width_step.unwrap_or(JPEG_STEP);
        Ok((Shape::decoded(format, sides, step)?, jpeg))
    }

    fn png_header(&self, file: &[u8], format: PixelFormat, site: Site) -> Result<Header> {
        if file.is_empty() {
            return Err(Invalid::NoBytes.into());
        }
        let sides = self.owner.caller().query(site, |hal| hal.media().png_sides(file))?;
        Ok((Shape::decoded(format, sides, PNG_STEP)?, None))
    }

    fn decode_new(
        &mut self,
        file: &[u8],
        (shape, jpeg): Header,
        site: Site,
    ) -> Result<Picture<'s, H>> {
        let mut picture = Picture::new(&self.context.owner, shape, site)?;
        let file = Upload::once(&self.context.owner, file, site)?;
        self.decode(&file, jpeg, &mut picture, site).map(|()| picture)
    }

    fn decode_into(
        &mut self,
        file: &[u8],
        (shape, jpeg): Header,
        picture: &mut Picture<'_, H>,
        site: Site,
    ) -> Result<()> {
        self.owner.caller().require_same_runtime(picture.reads().runtime)?;
        let (file, former) = (self.uploads.upload(&self.context.owner, file, site)?, picture.shape);
        picture.reshape(shape, site)?;
        // A call that is refused has no effect.
        self.decode(&file, jpeg, picture, site).inspect_err(|_| _ = picture.reshape(former, site))
    }

    fn decode(
        &self,
        file: &Upload<'s, H>,
        jpeg: Option<Jpeg>,
        picture: &mut Picture<'_, H>,
        site: Site,
    ) -> Result<()> {
        // A decoder rewrites its description, so it gets one apart, which goes with the file.
        let target = describe(&file.description(), &picture.shape, picture.memory.as_ptr(), site)?;
        let (start, size, output) = (file.memory.as_ptr(), file.size, handle_of(target.0));
        let data =
            Bytes { pointer: Some(Pointer::at(start.addr() as u64)), size: Some(size.into()) };
        let work = match jpeg {
            Some(_) => MediaWork::DecodeJpeg { data, output, jpeg },
            None => MediaWork::DecodePng { data, output },
        };
        let operands = [file.memory.reads(), picture.memory.overwrites()];
        // SAFETY: the task reads the file, and writes the picture.
        unsafe {
            self.queue(work, &operands, site, |media, channel, on| match jpeg {
                Some(_) => media.decode_jpeg(channel, start, size, target, on),
                None => media.decode_png(channel, start, size, target, on),
            })
        }
    }

    /// Encodes a picture as a JPEG file, with a `quality` from 1 to 100. It waits for the stream.
    #[cfg(feature = "alloc")]
    #[track_caller]
    pub fn encode_jpeg(
        &mut self,
        picture: &Picture<'_, H>,
        quality: u8,
    ) -> Result<alloc::vec::Vec<u8>> {
        /// The vendor's library asks for the picture's bytes and a header's, in whole blocks.
        const HEADER: u32 = 768;
        const BLOCK: u32 = 2 << 20;

        let (caller, site) = (self.owner.caller(), Site::caller());
        if !(1..=100).contains(&quality) {
            return Err(Invalid::Quality(quality).into());
        }
        caller.require_same_runtime(picture.reads().runtime)?;
        let (input, config) = (handle_of(picture.raw.0), crate::internal::Handle::Null);
        caller.tell(MediaCall::PredictEncoded { picture: input, config }, site)?;
        let room = picture.shape.size.checked_add(HEADER);
        let room = room.and_then(|it| it.checked_next_multiple_of(BLOCK));
        let room = room.ok_or(Invalid::TooLarge)?;
        let mut file = super::allocate(&self.context.owner, room, site)?;
        let mut length = self.context.pinned::<u32>(1)?;
        length.as_mut_slice()?[0] = room;
        let (start, slot) = (file.as_ptr(), length.span().start.0.cast());
        let data = Pointer::at(start.addr() as u64);
        let work = MediaWork::EncodeJpeg { input, data, length: Pointer::Unknown, config };
        let operands = [picture.reads(), file.writes(), length.writes()];
        // SAFETY: the task reads the picture, and writes the file and its length.
        unsafe {
            self.queue(work, &operands, site, |media, channel, on| {
                media.encode_jpeg(channel, picture.raw, quality.into(), start, slot, on)
            })?;
        }
        self.synchronize()?;
        file.slice(..length.as_slice()?[0] as usize)?.to_vec()
    }
}
