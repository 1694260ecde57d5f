//! Gears. The host writes its choice to an input, and a run reads it from there when it starts.

use std::sync::Arc;

use aclguard_model_file::{Description, GearKind, Gears};

use super::Buffer;
use crate::prelude::*;

/// The arguments of one of the three setters.
pub(crate) enum GearChoice<'a> {
    Batch(u64),
    Resolution([u64; 2]),
    /// All the dimensions of the inputs, the fixed ones too.
    Dims(&'a [i64]),
}

impl State {
    pub fn set_gear(
        &mut self,
        id: RawModel,
        inputs: RawDataset,
        index: usize,
        choice: GearChoice<'_>,
    ) -> Outcome {
        use GearChoice::{Batch, Dims, Resolution};
        if matches!(choice, Batch(0) | Resolution([0, _] | [_, 0]) | Dims([])) {
            return fail(AclCode::INVALID_PARAM, "a gear cannot be 0 or empty");
        }
        let selector = self.data_buffer(self.member(inputs, index)?.buffer)?;
        let reason = format_args!("buffer {index} has a null address");
        require(!selector.data.is_null(), AclCode::INVALID_PARAM, reason)?;
        let model = self.model(id)?;
        let (description, device) = (&model.program.description, model.device);
        let (kind, values) = match choice {
            Batch(size) => (GearKind::Batch, vec![size]),
            Resolution(size) => (GearKind::Resolution, size.to_vec()),
            Dims(dims) => (GearKind::Dims, open_dims(description, dims)?),
        };
        let Some(width) = value_width(selector.size, values.len()) else {
            let reason = format!("{} bytes cannot hold the gear {values:?}", selector.size);
            return fail(AclCode::GE_DYNAMIC_INPUT_LENGTH_INVALID, reason);
        };
        let gears = description.gears.as_ref().filter(|gears| gears.kind == kind);
        let Some(gear) = gears.and_then(|it| it.list.iter().position(|it| it.values == values))
        else {
            let reason = format!("the model has no {kind:?} gear {values:?}");
            return fail(AclCode::GE_DYNAMIC_BATCH_SIZE_INVALID, reason);
        };
        self.check_may_block()?;
        let during_write: Lender = Arc::new(());
        self.lend(&during_write, [selector]);
        self.write_on_device(device, selector, &encode(&values, width))
            .map_err(|reason| Failure::new(AclCode::RT_DRV_INTERNAL_ERROR, reason))?;
        self.model_mut(id)?.gear = Some(gear);
        self.get_mut(inputs)?.has_gear = true;
        Ok(())
    }

    /// The index of the gear that the selector holds. If it holds none, that of the largest.
    pub(super) fn selected_gear(
        &self,
        device: i32,
        gears: &Gears,
        selector: Option<Buffer>,
    ) -> Result<usize, String> {
        let count = gears.list.first().map_or(0, |gear| gear.values.len());
        if let Some(selector) = selector
            && let Some(width) = value_width(selector.size, count)
        {
            let held = self.read_on_device(device, selector, count * width)?;
            if let Some(gear) = gears.list.iter().position(|it| encode(&it.values, width) == held) {
                return Ok(gear);
            }
        }
        let volume = |values: &[u64]| values.iter().fold(1, |all: u64, it| all.saturating_mul(*it));
        Ok((0..gears.list.len()).max_by_key(|gear| volume(&gears.list[*gear].values)).unwrap_or(0))
    }
}

/// The vendor writes 8 bytes for each value if they fit, and otherwise 4.
fn value_width(buffer_size: usize, count: usize) -> Option<usize> {
    [8, 4].into_iter().find(|width| count * width <= buffer_size)
}

fn encode(values: &[u64], width: usize) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(width)).collect()
}

/// Picks the values of the open dimensions out of all the inputs' dimensions.
fn open_dims(model: &Description, given: &[i64]) -> Outcome<Vec<u64>> {
    let order = model.gears.iter().flat_map(|gears| &gears.input_order);
    let inputs = order.filter_map(|input| model.inputs.get(*input));
    let declared: Vec<i64> = inputs.flat_map(|input| &input.shape).copied().collect();
    let pairs = declared.iter().zip(given);
    if declared.len() != given.len() || pairs.clone().any(|(dim, given)| *dim >= 0 && dim != given)
    {
        let reason = format!("the dimensions {given:?} do not fit the inputs' {declared:?}");
        return fail(AclCode::GE_DYNAMIC_INPUT_LENGTH_INVALID, reason);
    }
    Ok(pairs.filter(|(dim, _)| **dim < 0).map(|(_, given)| given.cast_unsigned()).collect())
}
