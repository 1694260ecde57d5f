//! Gears as either partition stores them, and the checks that make [`Gears`] of them.

use std::collections::HashMap;

use super::text;
use crate::{Error, ErrorKind, GEAR_SELECTOR, Gear, GearKind, Gears, Tensor};

/// Every gear gets a shape for every tensor, so a small file could ask for a huge table.
const MOST_DIMENSIONS: usize = 1 << 20;
/// In place of a gear's index, for an output that no gear changes.
const EVERY_GEAR: i64 = -1;

#[derive(Default)]
pub struct RawGears {
    pub values: Option<(GearKind, Vec<Vec<u64>>)>,
    /// Each is `gear,output,dimension,...`. A scalar's ends with the second comma.
    pub output_shapes: Vec<Vec<u8>>,
    /// Names of inputs.
    pub input_order: Vec<Vec<u8>>,
}

impl RawGears {
    pub fn resolve(self, inputs: &[Tensor], outputs: &[Tensor]) -> Result<Option<Gears>, Error> {
        let Some((kind, values)) = self.values.filter(|it| !it.1.is_empty()) else {
            return Ok(None);
        };
        let width = match kind {
            GearKind::Batch => 1,
            GearKind::Resolution => 2,
            GearKind::Dims => values[0].len(),
        };
        if let Some(gear) = values.iter().position(|it| it.len() != width) {
            let found = values[gear].len();
            return Err(Error::corrupt(format!("gear {gear} has {found} values, not {width}")));
        }

        let mut shapes = HashMap::new();
        for entry in &self.output_shapes {
            let (key, shape) = parse_shape(entry)
                .ok_or_else(|| Error::corrupt("a gear's output shape is not a list of numbers"))?;
            shapes.entry(key).or_insert(shape);
        }
        let mut room = MOST_DIMENSIONS;
        let mut spend = |dimensions: usize| {
            let message = "its gears have too many shapes to read";
            room = (room.checked_sub(dimensions))
                .ok_or_else(|| Error::new(ErrorKind::Unsupported, message))?;
            Ok::<_, Error>(())
        };
        let mut list = Vec::new();
        for (gear, values) in (0..).zip(values) {
            spend(inputs.iter().map(|input| input.shape.len() + 1).sum())?;
            let output_shapes = (0..).zip(outputs).map(|(index, output)| {
                let shape = shapes.get(&(gear, index)).or(shapes.get(&(EVERY_GEAR, index)));
                let shape = shape.unwrap_or(&output.shape);
                spend(shape.len() + 1).map(|()| shape.clone())
            });
            list.push(Gear { values, output_shapes: output_shapes.collect::<Result<_, _>>()? });
        }
        Ok(Some(Gears { kind, list, input_order: input_order(&self.input_order, inputs) }))
    }
}

fn parse_shape(entry: &[u8]) -> Option<((i64, i64), Vec<i64>)> {
    let mut numbers =
        str::from_utf8(entry).ok()?.split_terminator(',').map(|it| it.trim().parse().ok());
    Some(((numbers.next()??, numbers.next()??), numbers.collect::<Option<_>>()?))
}

fn input_order(names: &[Vec<u8>], inputs: &[Tensor]) -> Vec<usize> {
    if names.is_empty() {
        return (0..inputs.len()).filter(|&index| inputs[index].name != GEAR_SELECTOR).collect();
    }
    let mut indexes: HashMap<_, _> =
        inputs.iter().enumerate().rev().map(|(index, input)| (&input.name, index)).collect();
    names.iter().filter_map(|name| indexes.remove(&text(name))).collect()
}
