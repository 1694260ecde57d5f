//! Scaling, JPEG and PNG.

use std::error::Error;
use std::io::Cursor;

use aclguard_hal::PixelFormat;
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use jpeg_encoder::{ColorType, SamplingFactor};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, SampleRatios};

use super::orientation::Orientation;
use super::{FileHeader, FileKind, Image, Interpolation, guarded};

type Attempt<T> = Result<T, Box<dyn Error>>;

pub fn scale(
    image: Image,
    (width, height): (usize, usize),
    interpolation: Interpolation,
) -> Result<Image, String> {
    if (image.width, image.height) == (width, height) {
        return Ok(image);
    }
    let options = ResizeOptions::new().resize_alg(match interpolation {
        Interpolation::Bilinear => ResizeAlg::Interpolation(FilterType::Bilinear),
        Interpolation::Nearest => ResizeAlg::Nearest,
    });
    let mut resizer = Resizer::new();
    let mut scale = |plane: &[u8]| -> Attempt<Vec<u8>> {
        let mut scaled = vec![0; width * height];
        let from =
            TypedImageRef::<U8>::from_buffer(image.width as u32, image.height as u32, plane)?;
        let mut to = TypedImage::<U8>::from_buffer(width as u32, height as u32, &mut scaled)?;
        resizer.resize_typed(&from, &mut to, &options)?;
        Ok(scaled)
    };
    let planes = image.planes.iter().map(|plane| guarded("scale the picture", || scale(plane)));
    Ok(Image { width, height, is_rgb: image.is_rgb, planes: planes.collect::<Result<_, _>>()? })
}

pub fn header(kind: FileKind, file: &[u8]) -> Result<FileHeader, String> {
    match kind {
        FileKind::Jpeg => guarded("read the JPEG header", || jpeg_header(file)),
        FileKind::Png => guarded("read the PNG header", || png_header(file)),
    }
}

/// The image has the size that [`header`] gives.
pub fn decode(kind: FileKind, file: &[u8]) -> Result<Image, String> {
    match kind {
        FileKind::Jpeg => guarded("decode the JPEG file", || decode_jpeg(file)),
        FileKind::Png => guarded("decode the PNG file", || decode_png(file)),
    }
}

/// Without strictness, a file that ends early would decode with its rest grey.
fn jpeg_options() -> DecoderOptions {
    DecoderOptions::default().set_strict_mode(true)
}

fn open_jpeg(file: &[u8]) -> Attempt<(JpegDecoder<ZCursor<&[u8]>>, Orientation)> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), jpeg_options());
    decoder.decode_headers()?;
    let orientation = Orientation::of(decoder.exif().map(Vec::as_slice));
    Ok((decoder, orientation))
}

fn jpeg_header(file: &[u8]) -> Attempt<FileHeader> {
    let (decoder, orientation) = open_jpeg(file)?;
    let info = decoder.info().filter(|it| it.height > 0).ok_or("it gives no size")?;
    let (width, height) = orientation.upright_size(info.width.into(), info.height.into());
    let format = match (info.components, info.sample_ratio) {
        (1, _) => Some(PixelFormat::YUV_400),
        (3, SampleRatios::None) => Some(PixelFormat::YVU_SEMIPLANAR_444),
        (3, SampleRatios::H) => Some(PixelFormat::YVU_SEMIPLANAR_422),
        (3, SampleRatios::V) => Some(PixelFormat::YVU_SEMIPLANAR_440),
        (3, SampleRatios::HV) => Some(PixelFormat::NV21),
        _ => None,
    };
    Ok(FileHeader { width, height, components: info.components, format })
}

fn decode_jpeg(file: &[u8]) -> Attempt<Image> {
    let (decoder, orientation) = open_jpeg(file)?;
    let (size, space) = match (decoder.dimensions(), decoder.input_colorspace()) {
        (Some(size), Some(space @ (ColorSpace::YCbCr | ColorSpace::Luma))) => (size, space),
        (size, _) => (size.ok_or("it gives no size")?, ColorSpace::RGB),
    };
    let options = jpeg_options().jpeg_set_out_colorspace(space);
    let pixels = JpegDecoder::new_with_options(ZCursor::new(file), options).decode()?;
    if pixels.len() != size.0 * size.1 * space.num_components() {
        return Err("its pixels do not match its size".into());
    }
    let image = Image::from_pixels(size, space.num_components(), space == ColorSpace::RGB, &pixels);
    Ok(orientation.undo(image))
}

pub fn encode_jpeg(image: Image, quality: u32) -> Result<Vec<u8>, String> {
    let Image { width, height, planes, .. } = image.converted(false);
    let pixels = (0..width * height).flat_map(|index| [0, 1, 2].map(|plane| planes[plane][index]));
    guarded("encode a JPEG file", || -> Attempt<_> {
        let mut file = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut file, quality.clamp(1, 100) as u8);
        encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
        let (width, height) = (width.try_into()?, height.try_into()?);
        encoder.encode(&Vec::from_iter(pixels), width, height, ColorType::Ycbcr)?;
        Ok(file)
    })
}

fn open_png(file: &[u8]) -> Attempt<png::Reader<Cursor<&[u8]>>> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    Ok(decoder.read_info()?)
}

fn png_header(file: &[u8]) -> Attempt<FileHeader> {
    let reader = open_png(file)?;
    let ((width, height), samples) = (reader.info().size(), reader.output_color_type().0.samples());
    let format = if samples % 2 == 0 { PixelFormat::RGBA_8888 } else { PixelFormat::RGB_888 };
    Ok(FileHeader { width, height, components: samples as u8, format: Some(format) })
}

fn decode_png(file: &[u8]) -> Attempt<Image> {
    let mut reader = open_png(file)?;
    let mut pixels = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut pixels)?;
    if (frame.width, frame.height) != reader.info().size() {
        return Err("its first frame is not the whole picture".into());
    }
    let size = (frame.width as usize, frame.height as usize);
    Ok(Image::from_pixels(size, frame.color_type.samples(), true, &pixels))
}
