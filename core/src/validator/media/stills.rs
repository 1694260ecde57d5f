//! Decoding and encoding JPEG.

use super::Media;
use super::call::{Coding, Jpeg};
use super::figures::{Figures, Formats, JPEG_SIDES, STEP, round_up};
use super::pictures::Picture;
use super::problems::Problem;
use crate::validator::descriptors::give;
use crate::validator::prelude::*;

const ENCODED_HEADER_BYTES: u64 = 768;
const ENCODED_PAGE_BYTES: u64 = 2 << 20;

fn require_jpeg_sides(check: &mut Check, sides: [Option<u32>; 2]) -> Step {
    ["width", "height"].into_iter().zip(sides).try_for_each(|(side, value)| {
        let Some(value) = value else { return Ok(()) };
        check.require(JPEG_SIDES.contains(&value), Problem::JpegSide { side, value })
    })
}

pub(super) fn require_encodable(check: &mut Check, picture: Option<Picture>) -> Step {
    let Some(Picture { object, format: Some(format), .. }) = picture else { return Ok(()) };
    let problem = Problem::EncodeFormat { picture: object, format, takes: Formats::JPEG_INPUTS.1 };
    check.require(Formats::JPEG_INPUTS.has(format), problem)
}

fn require_encoder_strides(check: &mut Check, picture: &Picture) -> Step {
    let mut require = |holds, side, stride, right| {
        check.require(holds, Problem::EncodeStride { picture: picture.object, side, stride, right })
    };
    if let (Some(width), Some(stride), Some(layout)) =
        (picture.sides[0], picture.strides[0], picture.layout)
    {
        let least = round_up(width.saturating_mul(layout.pixel_bytes), STEP);
        // Only planes may have longer rows.
        let right = if layout.pixel_bytes == 1 { round_up(stride, STEP).max(least) } else { least };
        require(stride == right, "width", stride, right)?;
    }
    let Some((height, stride)) = picture.sides[1].zip(picture.strides[1]) else { return Ok(()) };
    require(stride == height || stride > height && stride % STEP == 0, "height", stride, height)
}

impl Media {
    pub(super) fn require_decodable(
        &self,
        base: &Validator,
        check: &mut Check,
        format: Option<PixelFormat>,
    ) -> Step {
        let Some((format, formats)) = format.zip(self.figures(base).jpeg_outputs) else {
            return Ok(());
        };
        check.require(formats.has(format), Problem::DecodeFormat { format, takes: formats.1 })
    }

    pub(super) fn read_header(
        &self,
        cx: &mut AreaCx,
        jpeg: Option<Jpeg>,
        format: Option<Arg>,
    ) -> Verdict {
        let pixels = format.and_then(Arg::size).map(|it| PixelFormat(it as i32));
        self.require_decodable(cx.base, cx.check, pixels)?;
        match jpeg {
            Some(Jpeg::Unreadable | Jpeg::Jpeg2000) => {
                return Err(cx.check.reject(Problem::NoJpeg { code: Some(AclCode::FAILURE) }));
            }
            Some(Jpeg::Frame { width, height, .. }) if format.is_some() => {
                require_jpeg_sides(cx.check, [Some(width), Some(height)])?;
            }
            _ => {}
        }
        cx.check.proceed().map(|()| dispatch::Effect::None)
    }

    pub(super) fn predict_encoded(
        &self,
        cx: &mut AreaCx,
        picture: Handle,
        config: Handle,
    ) -> Verdict {
        let picture = self.name_picture(cx.base, cx.check, picture);
        cx.base.name_descriptor(cx.check, config, ObjectKind::JpegConfig);
        require_jpeg_sides(cx.check, picture.map(|it| it.sides).unwrap_or_default())?;
        require_encodable(cx.check, picture)?;
        picture.iter().try_for_each(|picture| require_encoder_strides(cx.check, picture))?;
        cx.check.proceed()?;
        let bytes = picture.filter(|it| !it.strides.contains(&None)).and_then(|it| it.needed());
        Ok(give(bytes.and_then(|bytes| {
            bytes.checked_add(ENCODED_HEADER_BYTES)?.checked_next_multiple_of(ENCODED_PAGE_BYTES)
        })))
    }
}

/// Judges the file, and returns the fewest bytes that the decoder can write.
pub(super) fn check_decoding(
    figures: &Figures,
    check: &mut Check,
    jpeg: Option<Jpeg>,
    output: Option<Picture>,
) -> Option<u64> {
    let (mut sides, mut fault) = (output.map(|it| it.sides), None);
    match jpeg {
        Some(Jpeg::Frame { coding: Coding::Sequential, width, height }) => {
            sides = Some([Some(width), Some(height)]);
        }
        Some(Jpeg::Frame { coding: Coding::Progressive, .. }) => fault = Some("progressive"),
        Some(Jpeg::Frame { coding: Coding::Arithmetic, .. }) => {
            fault = Some("arithmetically coded")
        }
        Some(Jpeg::Jpeg2000) => fault = Some("JPEG 2000"),
        Some(Jpeg::Unreadable) => check.flag(Problem::NoJpeg { code: None }),
        None => {}
    }
    fault.into_iter().for_each(|coding| check.flag(Problem::JpegCoding { coding }));
    let layout = output?.format?.layout()?;
    let [width, height] =
        sides?.map(|side| side.map(|it| if layout.pairs_columns { it & !1 } else { it }));
    let steps = figures.jpeg_width_step.map_or([1, 1], |step| [step, STEP]);
    let size = |width: u32, height| {
        let row = round_up(width, steps[0]).saturating_mul(layout.pixel_bytes);
        layout.size(row, round_up(height, steps[1]))
    };
    // The file may ask for a quarter turn.
    Some(size(width?, height?).min(size(height?, width?)))
}
