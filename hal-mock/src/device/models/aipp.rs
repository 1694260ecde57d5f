//! Dynamic AIPP. The host writes its settings to an input, and a run reads them from there when it starts.

use std::array::from_fn;
use std::sync::Arc;

use aclguard_model_file::{AIPP_SETTINGS, AippMode, GearKind, Preprocessing, Tensor};
use half::f16;

use super::Buffer;
use crate::model::AippBatch;
use crate::prelude::*;

/// The vendor counts a batch's pictures in one byte, so far fewer than this can run.
const MOST_PICTURES: usize = 1 << 16;

/// The device numbers the formats in a way of its own.
const DEVICE_FORMATS: [(AippFormat, u8); 4] = [
    (AippFormat::YUV420SP_U8, 1),
    (AippFormat::XRGB8888_U8, 2),
    (AippFormat::RGB888_U8, 5),
    (AippFormat::YUV400_U8, 10),
];

/// An `aclmdlAIPP`.
#[derive(Debug)]
pub struct AippSettings {
    /// Its `picture` is not used.
    pub common: Aipp,
    /// For each picture, its settings and whether it is to be resized.
    pub pictures: Vec<(AippPicture, bool)>,
}

stored!(RawAipp, AippSettings, "AIPP configuration", models.aipp);

impl AippSettings {
    pub(crate) fn new(pictures: usize) -> Outcome<Self> {
        let reason = format_args!("no batch has {pictures} pictures");
        require((1..=MOST_PICTURES).contains(&pictures), AclCode::FAILURE, reason)?;
        Ok(Self {
            common: Aipp::new(AippFormat(0), 0, 0),
            pictures: vec![Default::default(); pictures],
        })
    }

    /// One picture's settings, and whether it is to be resized.
    pub fn picture(&mut self, index: usize) -> Outcome<&mut (AippPicture, bool)> {
        let count = self.pictures.len();
        let missing = || Failure::invalid(format!("there is no picture {index} among {count}"));
        self.pictures.get_mut(index).ok_or_else(missing)
    }

    /// Fails if a channel's minimum or scale is out of range.
    pub fn check_floats(picture: &AippPicture) -> Outcome {
        let is_in_range = picture.min.iter().all(|it| (0.0..=255.0).contains(it))
            && picture.scale.iter().all(|it| it.abs() <= f16::MAX.to_f32());
        require(
            is_in_range,
            AclCode::INVALID_PARAM,
            "a minimum is not from 0 to 255, or a scale is above 65504",
        )
    }

    fn each(&self) -> impl Iterator<Item = Aipp> {
        self.pictures.iter().map(|&(picture, _)| with_picture(self.common, picture))
    }

    fn misfit(&self, input: &Tensor, network: &Preprocessing) -> Option<String> {
        let (count, first) = (self.pictures.len(), self.each().next()?);
        let (bytes, sides) =
            (first.picture_bytes().saturating_mul(count as u64), first.output_sides());
        if bytes > input.size {
            return Some(format!(
                "the pictures take {bytes} bytes, and the model allows {}",
                input.size
            ));
        }
        if let Some(wanted) = network.sides().filter(|_| input.ranges.is_empty())
            && (count as i64, sides) != (network.shape[0], wanted)
        {
            let batch = network.shape[0];
            return Some(format!(
                "AIPP gives {count} pictures of {sides:?}, and the model takes {batch} of {wanted:?}"
            ));
        }
        let resizes = self.pictures.iter().any(|it| it.1).then_some("no chip resizes in AIPP");
        let differs = self
            .each()
            .any(|it| it.output_sides() != sides)
            .then_some("the pictures differ in size");
        self.each().find_map(|it| it.flaw()).or(resizes).or(differs).map(str::to_owned)
    }

    /// In the layout that the device reads.
    fn encode(&self) -> Vec<u8> {
        let Aipp { format, width, height, swaps_colours, starts_with_alpha, matrix, .. } =
            self.common;
        let format = DEVICE_FORMATS.iter().find(|it| it.0 == format).map_or(0, |it| it.1);
        let mut bytes =
            vec![format, matrix.is_some().into(), swaps_colours.into(), starts_with_alpha.into()];
        bytes.extend([self.pictures.len() as u8, 0, 0, 0]);
        bytes.extend([width, height].map(u32::to_le_bytes).as_flattened());
        if let Some(matrix) = matrix {
            bytes.extend(matrix.rows.as_flattened().iter().flat_map(|it| it.to_le_bytes()));
            bytes.extend([[0; 3], [0; 3], matrix.output_bias, matrix.input_bias].as_flattened());
        }
        bytes.resize(aipp_settings_size(0) as usize, 0);
        for (AippPicture { crop, padding, mean, min, scale, .. }, _) in &self.pictures {
            bytes.extend([crop.is_some().into(), 0, u8::from(*padding != [0; 4]), 0, 0, 0, 0, 0]);
            let sizes = [crop.map_or([0; 4], Region::start_and_sides), [0; 4], *padding];
            bytes.extend(sizes.as_flattened().iter().flat_map(|it| it.to_le_bytes()));
            let halves = |values: &[f32; 4]| values.map(|it| f16::from_f32(it).to_bits());
            let channels = [mean.map(u16::from), halves(min), halves(scale)];
            bytes.extend(channels.as_flattened().iter().flat_map(|it| it.to_le_bytes()));
            bytes.extend([0; 16]);
        }
        bytes
    }
}

fn with_picture(mut aipp: Aipp, picture: AippPicture) -> Aipp {
    aipp.picture = picture;
    aipp
}

/// `bytes` are the settings of a whole number of pictures.
fn decode(bytes: &[u8]) -> Vec<Aipp> {
    let word = |at: usize| u32::from_le_bytes(from_fn(|byte| bytes[at + byte]));
    let half = |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
    let format = DEVICE_FORMATS.iter().find(|it| it.1 == bytes[0]).map_or(AippFormat(0), |it| it.0);
    let mut common = Aipp::new(format, word(8), word(12));
    (common.swaps_colours, common.starts_with_alpha) = (bytes[2] != 0, bytes[3] != 0);
    common.matrix = (bytes[1] != 0).then(|| ColourMatrix {
        rows: from_fn(|row| from_fn(|column| half(16 + 6 * row + 2 * column) as i16)),
        output_bias: from_fn(|at| bytes[40 + at]),
        input_bias: from_fn(|at| bytes[43 + at]),
    });
    let starts =
        (0..).map(|index| aipp_settings_size(index) as usize).take_while(|&it| it < bytes.len());
    let pictures = starts.map(|start| {
        let words = |offset: usize| from_fn(|at| word(start + offset + 4 * at));
        let floats =
            |offset: usize| from_fn(|at| f16::from_bits(half(start + offset + 2 * at)).to_f32());
        let mut picture = AippPicture::default();
        picture.crop = Region::at(words(8)).filter(|_| bytes[start] != 0);
        picture.padding = if bytes[start + 2] != 0 { words(40) } else { [0; 4] };
        picture.mean = from_fn(|at| half(start + 56 + 2 * at) as u8);
        (picture.min, picture.scale) = (floats(64), floats(72));
        with_picture(common, picture)
    });
    pictures.collect()
}

impl State {
    fn model_input(&self, id: RawModel, index: usize) -> Outcome<&Tensor> {
        self.check_initialized()?;
        let input = self.model(id)?.program.description.inputs.get(index);
        input.ok_or_else(|| Failure::invalid(format!("the model has no input {index}")))
    }

    pub fn aipp_role(&self, id: RawModel, index: usize) -> Outcome<AippRole> {
        Ok(match self.model_input(id, index)?.aipp.as_ref().map(|aipp| aipp.mode) {
            Some(AippMode::Static(_)) => AippRole::Static,
            Some(AippMode::Dynamic(settings)) => AippRole::Dynamic(settings),
            None if self.model(id)?.program.description.is_aipp_settings(index) => {
                AippRole::Settings
            }
            None => AippRole::None,
        })
    }

    /// The input's AIPP, and its settings, which are empty if they are dynamic.
    pub fn preprocessing(&self, id: RawModel, index: usize) -> Outcome<(Preprocessing, Aipp)> {
        let Some(aipp) = self.model_input(id, index)?.aipp.as_deref() else {
            return fail(AclCode::GE_AIPP_NOT_EXIST, format!("input {index} has no AIPP"));
        };
        let settings = match aipp.mode {
            AippMode::Static(settings) => settings,
            AippMode::Dynamic(_) => Aipp::new(AippFormat(0), 0, 0),
        };
        Ok((aipp.clone(), settings))
    }

    pub fn set_input_aipp(
        &mut self,
        id: RawModel,
        inputs: RawDataset,
        index: usize,
        settings: RawAipp,
    ) -> Outcome {
        let is_named = self.model_input(id, index)?.name == AIPP_SETTINGS;
        let (program, device) = (self.model(id)?.program.clone(), self.model(id)?.device);
        let pictures =
            program.description.inputs.iter().find(|it| it.aipp_settings() == Some(index));
        let reason = format_args!("input {index} does not hold the settings of dynamic AIPP");
        require(pictures.is_some() || is_named, AclCode::INVALID_PARAM, reason)?;
        let settings = self.get_mut(settings)?;
        if let Some(reason) =
            pictures.and_then(|input| settings.misfit(input, input.aipp.as_ref()?))
        {
            return fail(AclCode::INVALID_PARAM, reason);
        }
        let bytes = settings.encode();
        let buffer = self.data_buffer(self.member(inputs, index)?.buffer)?;
        require(
            !buffer.data.is_null(),
            AclCode::INVALID_PARAM,
            format_args!("buffer {index} has a null address"),
        )?;
        let reason = format_args!("{} bytes cannot hold settings of {}", buffer.size, bytes.len());
        require(buffer.size >= bytes.len(), AclCode::GE_DYNAMIC_INPUT_LENGTH_INVALID, reason)?;
        self.check_may_block()?;
        let during_write: Lender = Arc::new(());
        self.lend(&during_write, [buffer]);
        self.write_on_device(device, buffer, &bytes)
            .map_err(|reason| Failure::new(AclCode::RT_DRV_INTERNAL_ERROR, reason))
    }

    /// The settings of an input in a run, where it has this shape.
    pub(super) fn aipp_in_run(
        &self,
        run: &Run,
        device: i32,
        aipp: &Preprocessing,
        shape: &[i64],
    ) -> Result<AippBatch, String> {
        let count = shape
            .first()
            .and_then(|&it| usize::try_from(it).ok())
            .filter(|&it| it <= MOST_PICTURES);
        let count = count.ok_or("its batch has no size that AIPP takes")?;
        let pictures = match aipp.mode {
            AippMode::Static(mut settings) => {
                let gears = run.program.description.gears.as_ref();
                let follows_gear = gears.is_some_and(|it| it.kind != GearKind::Batch);
                if let (0, true, &[_, height, width, _]) = (settings.width, follows_gear, shape) {
                    (settings.width, settings.height) = (width as u32, height as u32);
                }
                vec![settings; count]
            }
            AippMode::Dynamic(index) => {
                let (buffer, size): (Buffer, _) =
                    (run.inputs[index], aipp_settings_size(count as u64));
                let read = self.read_on_device(device, buffer, size as usize);
                decode(&read.map_err(|reason| format!("its AIPP settings: {reason}"))?)
            }
        };
        Ok(AippBatch { pictures, padding_value: aipp.padding_value })
    }
}
