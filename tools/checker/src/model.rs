//! What is known of a model file, in the validator's terms.

use aclguard_core::Chip;
use aclguard_core::internal::{
    Damage, Digest, DynamicAipp, Fact, GearKind, ModelContents, ModelFile,
};
use aclguard_hal::Side;
use aclguard_model_file::{self as om, Description, ErrorKind};

pub enum Model {
    Readable { facts: Vec<Fact>, sizes: Sizes, chip: Option<Chip> },
    Unreadable(ModelFile<'static>),
}

#[derive(Clone, Copy)]
pub struct Sizes {
    /// This and `weights` are the sizes that `aclmdlQuerySize` gives.
    pub work: u64,
    pub weights: u64,
    pub least_work: u64,
}

/// A model as a `//@ model` line can describe it.
pub struct Outline {
    pub inputs: Vec<Io>,
    pub outputs: Vec<Io>,
    pub sizes: Sizes,
    pub chip: Option<Chip>,
    pub gears: Option<(GearKind, Vec<Vec<u64>>)>,
    /// The dimensions that `aclmdlSetInputDynamicDims` takes.
    pub gear_dims: Vec<i64>,
    pub is_dynamic: bool,
    pub operators: Option<u64>,
    pub aipp: Vec<DynamicAipp>,
}

pub struct Io {
    pub name: Option<String>,
    pub size: u64,
    pub ranges: Vec<(i64, i64)>,
}

impl Outline {
    /// A static model of which only sizes are known. Its inputs and outputs count towards `work`.
    pub fn sized(inputs: &[u64], outputs: &[u64], work: u64, weights: u64) -> Self {
        let tensors = |sizes: &[u64]| {
            sizes.iter().map(|&size| Io { name: None, size, ranges: Vec::new() }).collect()
        };
        let least_work =
            inputs.iter().chain(outputs).fold(work, |rest, &io| rest.saturating_sub(io));
        Self {
            inputs: tensors(inputs),
            outputs: tensors(outputs),
            sizes: Sizes { work, weights, least_work },
            chip: None,
            gears: None,
            gear_dims: Vec::new(),
            is_dynamic: false,
            operators: None,
            aipp: Vec::new(),
        }
    }
}

impl Model {
    pub fn file(&self) -> ModelFile<'_> {
        match *self {
            Self::Readable { ref facts, sizes: Sizes { least_work, weights, .. }, chip } => {
                ModelFile::Read(ModelContents { facts, least_work, weights, chip })
            }
            Self::Unreadable(file) => file,
        }
    }

    pub fn sizes(&self) -> Option<Sizes> {
        if let Self::Readable { sizes, .. } = self { Some(*sizes) } else { None }
    }
}

impl From<Description> for Outline {
    fn from(model: Description) -> Self {
        let tensors = |tensors: &[om::Tensor]| -> Vec<Io> {
            let io = |tensor: &om::Tensor| Io {
                name: Some(tensor.name.clone()),
                size: tensor.size,
                ranges: tensor.ranges.clone(),
            };
            tensors.iter().map(io).collect()
        };
        let gears = model.gears.as_ref().map(|gears| {
            let kind = match gears.kind {
                om::GearKind::Batch => GearKind::Batch,
                om::GearKind::Resolution => GearKind::Resolution,
                om::GearKind::Dims => GearKind::Dims,
            };
            (kind, gears.list.iter().map(|gear| gear.values.clone()).collect())
        });
        let order = model.gears.iter().flat_map(|gears| &gears.input_order);
        let named = order.filter_map(|&input| model.inputs.get(input));
        Self {
            inputs: tensors(&model.inputs),
            // These are the sizes that the getters give, which count the bounds of open shapes in.
            outputs: (tensors(&model.outputs).into_iter().zip(&model.outputs))
                .map(|(io, tensor)| Io { size: tensor.largest_size(), ..io })
                .collect(),
            sizes: Sizes {
                work: model.work_size,
                weights: model.weight_size,
                least_work: model.least_work_size(),
            },
            chip: model.chip.as_deref().and_then(Chip::named),
            gears,
            gear_dims: named.flat_map(|input| input.shape.iter().copied()).collect(),
            is_dynamic: model.is_dynamic,
            operators: Some(model.operators.len() as u64),
            aipp: model.inputs.iter().enumerate().filter_map(dynamic_aipp).collect(),
        }
    }
}

fn dynamic_aipp((index, input): (usize, &om::Tensor)) -> Option<DynamicAipp> {
    let aipp = input.aipp.as_ref()?;
    // The library does not compare a shape that has ranges.
    let network =
        aipp.sides().filter(|_| input.ranges.is_empty()).map_or([0; 3], |[width, height]| {
            [aipp.shape[0], width.into(), height.into()].map(|it| it.try_into().unwrap_or(0))
        });
    Some(DynamicAipp {
        input: index.try_into().ok()?,
        settings: input.aipp_settings()?.try_into().ok()?,
        network,
    })
}

impl From<Outline> for Model {
    fn from(model: Outline) -> Self {
        let tensor = |side, io: &Io| {
            let name = io.name.as_ref().map(|name| Digest::of_name(name.as_bytes()));
            Fact::Tensor { side, size: io.size, name }
        };
        let mut facts = Vec::new();
        for input in &model.inputs {
            facts.push(tensor(Side::Input, input));
            facts.extend(input.ranges.iter().map(|&(least, most)| Fact::Range { least, most }));
        }
        facts.extend(model.outputs.iter().map(|output| tensor(Side::Output, output)));
        if let Some((kind, gears)) = model.gears {
            facts.extend(gears.into_iter().map(|gear| Fact::gear(kind, gear)));
        }
        facts.extend(model.gear_dims.into_iter().map(Fact::GearDim));
        facts.extend(model.is_dynamic.then_some(Fact::Dynamic));
        facts.extend(model.operators.map(Fact::Operators));
        facts.extend(model.aipp.into_iter().map(Fact::Aipp));
        Self::Readable { facts, sizes: model.sizes, chip: model.chip }
    }
}

impl From<Description> for Model {
    fn from(model: Description) -> Self {
        Outline::from(model).into()
    }
}

impl From<om::Error> for Model {
    fn from(error: om::Error) -> Self {
        Self::Unreadable(match error.kind() {
            // Only our reader is known to fail on it.
            _ if error.file_load_code().is_none() => ModelFile::Unknown,
            ErrorKind::Bundle => ModelFile::Bundle,
            ErrorKind::TooShort => ModelFile::Damaged(Damage::Short),
            ErrorKind::NotAModel => ModelFile::Damaged(Damage::Magic),
            ErrorKind::WrongLength => ModelFile::Damaged(Damage::Length),
            ErrorKind::PartitionCount => ModelFile::Damaged(Damage::PartitionCount),
            ErrorKind::PartitionPastEnd => ModelFile::Damaged(Damage::PartitionPastEnd),
            ErrorKind::Corrupt => ModelFile::Damaged(Damage::Contents),
            // That we cannot read it says nothing of the machine where the program runs.
            _ => ModelFile::Unknown,
        })
    }
}
