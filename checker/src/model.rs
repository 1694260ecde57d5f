//! What is known of a model file, in the validator's terms.

use aclguard_core::Chip;
use aclguard_core::internal::{Damage, Fact, GearKind, ModelContents, ModelFile};
use aclguard_hal::Side;
use aclguard_model_file::{self as om, Description, ErrorKind};

pub enum Model {
    Readable { facts: Vec<Fact>, sizes: Sizes, chip: Option<Chip> },
    Unreadable(ModelFile<'static>),
}

#[derive(Clone, Copy)]
pub struct Sizes {
    /// The two that `aclmdlQuerySize` gives.
    pub work: u64,
    pub weights: u64,
    least_work: u64,
}

impl Model {
    /// A static model of which only sizes are known. Its inputs and outputs count towards `work`.
    pub fn sized(inputs: &[u64], outputs: &[u64], work: u64, weights: u64) -> Self {
        let tensors = |side, sizes: &[u64]| -> Vec<_> {
            sizes.iter().map(|&size| Fact::Tensor { side, size, name: None }).collect()
        };
        let least_work =
            inputs.iter().chain(outputs).fold(work, |rest, &io| rest.saturating_sub(io));
        Self::Readable {
            facts: [tensors(Side::Input, inputs), tensors(Side::Output, outputs)].concat(),
            sizes: Sizes { work, weights, least_work },
            chip: None,
        }
    }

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

impl From<Description> for Model {
    fn from(model: Description) -> Self {
        let mut facts = Vec::new();
        for input in &model.inputs {
            facts.push(Fact::tensor(Side::Input, input.name.as_bytes(), input.size));
            facts.extend(input.ranges.iter().map(|&(least, most)| Fact::Range { least, most }));
        }
        for output in &model.outputs {
            facts.push(Fact::tensor(Side::Output, output.name.as_bytes(), output.size));
        }
        if let Some(gears) = &model.gears {
            let kind = match gears.kind {
                om::GearKind::Batch => GearKind::Batch,
                om::GearKind::Resolution => GearKind::Resolution,
                om::GearKind::Dims => GearKind::Dims,
            };
            facts.extend(
                gears.list.iter().map(|gear| Fact::gear(kind, gear.values.iter().copied())),
            );
            let named = gears.input_order.iter().filter_map(|&input| model.inputs.get(input));
            facts.extend(named.flat_map(|input| &input.shape).map(|&size| Fact::GearDim(size)));
        }
        facts.extend(model.is_dynamic.then_some(Fact::Dynamic));
        facts.push(Fact::Operators(model.operators.len() as u64));
        let sizes = Sizes {
            work: model.work_size,
            weights: model.weight_size,
            least_work: model.least_work_size(),
        };
        Self::Readable { facts, sizes, chip: model.chip.as_deref().and_then(Chip::named) }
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
