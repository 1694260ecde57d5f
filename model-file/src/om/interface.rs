//! The interface partition: inputs, outputs and gears, as records of a kind, a length and a payload.

use super::fields::Fields;
use super::gears::RawGears;
use super::text;
use crate::{DataType, Error, GearKind, Tensor, TensorFormat};

pub const INPUTS: u32 = 0;
pub const OUTPUTS: u32 = 1;
pub const BATCH_GEARS: u32 = 2;
pub const RESOLUTION_GEARS: u32 = 3;
pub const DIMS_GEARS: u32 = 4;
pub const OUTPUT_SHAPES: u32 = 5;
pub const INPUT_ORDER: u32 = 6;

#[derive(Default)]
pub struct Interface {
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    pub gears: RawGears,
}

pub fn read(bytes: &[u8]) -> Result<Interface, Error> {
    let (mut fields, mut interface) = (Fields(bytes), Interface::default());
    while !fields.0.is_empty() {
        let (kind, payload) = record(&mut fields).ok_or_else(|| {
            Error::corrupt("a record of its inputs and outputs ends after its partition")
        })?;
        add(&mut interface, kind, &mut Fields(payload)).ok_or_else(|| {
            let what = match kind {
                INPUTS => "inputs",
                OUTPUTS => "outputs",
                _ => "gears",
            };
            Error::corrupt(format_args!("the list of its {what} does not fit its record"))
        })?;
    }
    Ok(interface)
}

fn record<'a>(fields: &mut Fields<'a>) -> Option<(u32, &'a [u8])> {
    let (kind, length) = (fields.u32()?, fields.u32()?);
    Some((kind, fields.bytes(length)?))
}

fn add(interface: &mut Interface, kind: u32, fields: &mut Fields) -> Option<()> {
    let rows = |fields: &mut Fields| fields.ragged(|it, count| it.repeat(count, Fields::u64));
    let texts = |fields: &mut Fields| fields.ragged(|it, length| Some(it.bytes(length)?.to_vec()));
    let gears = &mut interface.gears;
    match kind {
        INPUTS => interface.inputs = fields.list(tensor)?,
        OUTPUTS => interface.outputs = fields.list(tensor)?,
        BATCH_GEARS => {
            gears.values = Some((GearKind::Batch, fields.list(|it| Some(vec![it.u64()?]))?))
        }
        RESOLUTION_GEARS => gears.values = Some((GearKind::Resolution, rows(fields)?)),
        DIMS_GEARS => gears.values = Some((GearKind::Dims, rows(fields)?)),
        OUTPUT_SHAPES => gears.output_shapes = texts(fields)?,
        INPUT_ORDER => gears.input_order = texts(fields)?,
        // A later compiler may add kinds.
        _ => {}
    }
    Some(())
}

fn tensor(fields: &mut Fields) -> Option<Tensor> {
    let size = fields.u64()?;
    let format = TensorFormat(fields.u32()?.cast_signed());
    let data_type = DataType(fields.u32()?.cast_signed());
    let [name, shape, shape_after_aipp, ranges] =
        [fields.u32()?, fields.u32()?, fields.u32()?, fields.u32()?];
    let name = text(fields.bytes(name)?);
    let shape = fields.i64s(shape)?;
    fields.bytes(shape_after_aipp)?;
    let bounds = fields.i64s(ranges)?;
    let (pairs, []) = bounds.as_chunks() else { return None };
    let ranges = pairs.iter().map(|&[least, greatest]| (least, greatest)).collect();
    Some(Tensor { name, data_type, format, shape, ranges, size, aipp: None })
}
