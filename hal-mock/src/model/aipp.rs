//! AIPP on the CPU: from a batch of pictures to the tensor that a twin takes.

use std::array::from_fn;

use half::f16;

use crate::prelude::*;

/// The settings of one run.
#[derive(Clone)]
pub(crate) struct Batch {
    /// One for each picture.
    pub pictures: Vec<Aipp>,
    pub padding_value: f32,
}

impl Batch {
    /// The bytes that it reads.
    pub fn size(&self) -> usize {
        self.pictures.iter().fold(0, |sum, it| sum.saturating_add(it.picture_bytes() as usize))
    }

    /// The shape and the bytes of a tensor of this type and format, with `channels` channels.
    #[cfg_attr(not(feature = "onnx"), expect(dead_code, reason = "only a twin needs it"))]
    pub fn apply(
        &self,
        mut bytes: &[u8],
        (data_type, format): (DataType, TensorFormat),
        channels: usize,
    ) -> Result<(Vec<i64>, Vec<u8>), String> {
        let sides = self.pictures.first().map(Aipp::output_sides).unwrap_or_default();
        let [width, height] = sides.map(|side| side as usize);
        let mut tensor = Vec::new();
        for aipp in &self.pictures {
            let flaw = (aipp.output_sides() != sides).then_some("its pictures differ in size");
            aipp.flaw().or(flaw).map_or(Ok(()), |flaw| Err(format!("its AIPP: {flaw}")))?;
            let picture = bytes.split_off(..aipp.picture_bytes() as usize);
            let picture = picture.ok_or("its AIPP reads past the end of the input")?;
            // An integer network gets the pixels as they are.
            let pixel = |at| {
                self.pixel(aipp, picture, [at % width, at / width], data_type != DataType::UINT8)
            };
            let pixels = Vec::from_iter((0..width * height).map(pixel));
            for at in 0..pixels.len() * channels {
                let value = match format {
                    TensorFormat::NHWC => pixels[at / channels][at % channels],
                    _ => pixels[at % pixels.len()][at / pixels.len()],
                };
                match data_type {
                    DataType::UINT8 => tensor.push(value as u8),
                    DataType::FLOAT16 => tensor.extend(f16::from_f32(value).to_le_bytes()),
                    _ => tensor.extend(value.to_le_bytes()),
                }
            }
        }
        let shape = match format {
            TensorFormat::NHWC => [self.pictures.len(), height, width, channels],
            _ => [self.pictures.len(), channels, height, width],
        };
        Ok((shape.map(|dim| dim as i64).into(), tensor))
    }

    /// `at` is the column and row in the result.
    fn pixel(&self, aipp: &Aipp, picture: &[u8], at: [usize; 2], normalizes: bool) -> [f32; 4] {
        let AippPicture { crop, padding: [top, _, left, _], mean, min, scale, .. } = aipp.picture;
        let [x, y, width, height] =
            crop.map_or([0, 0, aipp.width, aipp.height], Region::start_and_sides);
        let inside = |at: usize, padding: u32, start: u32, side: u32| {
            Some(
                at.checked_sub(padding as usize).filter(|&at| at < side as usize)? + start as usize,
            )
        };
        let Some((x, y)) = inside(at[0], left, x, width).zip(inside(at[1], top, y, height)) else {
            return [self.padding_value; 4];
        };
        let samples = converted(aipp, samples(aipp, picture, x, y)).map(f32::from);
        if normalizes {
            from_fn(|at| (samples[at] - f32::from(mean[at]) - min[at]) * scale[at])
        } else {
            samples
        }
    }
}

/// A pixel's channels after the swaps, with the unused one last.
fn samples(aipp: &Aipp, picture: &[u8], x: usize, y: usize) -> [u8; 4] {
    let (width, height) = (aipp.width as usize, aipp.height as usize);
    let at = y * width + x;
    let (mut samples, swapped) = match aipp.format {
        AippFormat::YUV420SP_U8 => {
            let colour = (height + y / 2) * width + x / 2 * 2;
            ([picture[at], picture[colour], picture[colour + 1], 0], 1)
        }
        AippFormat::RGB888_U8 => {
            ([picture[3 * at], picture[3 * at + 1], picture[3 * at + 2], 0], 0)
        }
        AippFormat::XRGB8888_U8 => (
            from_fn(|channel| {
                picture[4 * at + (channel + usize::from(aipp.starts_with_alpha)) % 4]
            }),
            0,
        ),
        _ => return [picture[at], 0, 0, 0],
    };
    if aipp.swaps_colours {
        samples.swap(swapped, 2);
    }
    samples
}

fn converted(aipp: &Aipp, mut samples: [u8; 4]) -> [u8; 4] {
    let Some(ColourMatrix { rows, input_bias, output_bias }) = aipp.matrix else { return samples };
    let is_yuv = aipp.format == AippFormat::YUV420SP_U8;
    let (before, after) = if is_yuv { (input_bias, [0; 3]) } else { ([0; 3], output_bias) };
    let given: [i32; 3] = from_fn(|at| i32::from(samples[at]) - i32::from(before[at]));
    for ((sample, row), bias) in samples.iter_mut().zip(rows).zip(after) {
        let sum: i32 = row.into_iter().zip(given).map(|(factor, it)| i32::from(factor) * it).sum();
        *sample = ((sum >> 8) + i32::from(bias)).clamp(0, 255) as u8;
    }
    samples
}
