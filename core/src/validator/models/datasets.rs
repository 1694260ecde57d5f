//! Data buffers and datasets.

use super::call::Bytes;
use super::problems::runs::Problem as RunProblem;
use super::records::{DataBuffer, Shaping};
use super::runs;
use crate::validator::descriptors::problems::Problem;
use crate::validator::descriptors::properties::{List, Property};
use crate::validator::descriptors::{Contents, Descriptor, Effect, Replaces, give};
use crate::validator::prelude::*;

pub(super) const CODE: Option<AclCode> = Some(AclCode::INVALID_PARAM);

pub(super) fn as_member(property: Property) -> Option<u64> {
    if let Property::Member(raw) = property { Some(raw) } else { None }
}

pub(super) fn holding(bytes: Bytes) -> Contents {
    Contents::DataBuffer(DataBuffer { bytes, allocated: None })
}

/// Names the buffer for the getters, which give nothing that we know for an unknown buffer.
fn data_buffer(
    base: &Validator,
    check: &mut Check,
    handle: Handle,
) -> Step<(Id<Descriptor>, DataBuffer)> {
    let descriptor = base.require_descriptor(check, handle, ObjectKind::DataBuffer, None)?;
    match (descriptor, base.contents_of(descriptor)) {
        (Some(descriptor), Contents::DataBuffer(buffer)) => Ok((descriptor, buffer)),
        _ => Err(Stop::NoEffect),
    }
}

pub(super) fn data_buffer_address(cx: &mut AreaCx, handle: Handle) -> Verdict {
    let (descriptor, DataBuffer { bytes, allocated }) = data_buffer(cx.base, cx.check, handle)?;
    cx.check.proceed()?;
    if let Some((run, device)) = allocated {
        let kind = BufferKind::Allocated(Family::Device);
        let ownership = Ownership { device, leak_reported: false };
        let buffer = cx.base.add_buffer(kind, bytes.size, ownership, run)?;
        return Ok(runs::Effect::Locate { descriptor, buffer }.into());
    }
    Ok(give(match bytes.pointer {
        None => Some(0),
        Some(Pointer::At { base, offset }) => Some(base.wrapping_add(offset)),
        Some(Pointer::Local | Pointer::Wild | Pointer::Unknown) => None,
    }))
}

pub(super) fn data_buffer_size(cx: &mut AreaCx, handle: Handle, is_narrow: bool) -> Verdict {
    let (descriptor, DataBuffer { bytes, .. }) = data_buffer(cx.base, cx.check, handle)?;
    let size = bytes.size.ok_or(Stop::NoEffect)?;
    let given = if is_narrow { u64::from(size as u32) } else { size };
    if given != size {
        let buffer = cx.base.descriptors[descriptor].object;
        cx.check.flag(Problem::SizeTruncated { buffer, size, given });
    }
    cx.check.proceed().map(|()| give(Some(given)))
}

pub(super) fn add_member(cx: &mut AreaCx, dataset: Handle, buffer: Handle) -> Verdict {
    let dataset = cx.base.require_descriptor(cx.check, dataset, ObjectKind::Dataset, CODE)?;
    let known = cx.base.require_descriptor(cx.check, buffer, ObjectKind::DataBuffer, CODE)?;
    // No object has the key 0.
    let raw = known.and_then(|buffer| cx.base.descriptors.key(buffer)).unwrap_or(0);
    cx.base.change_descriptor(cx.check, dataset, None, Replaces::Nothing, [Property::Member(raw)])
}

/// The handles of a dataset's buffers.
pub(super) fn members(base: &Validator, dataset: Id<Descriptor>) -> impl Iterator<Item = u64> {
    base.properties.iter(base.descriptors[dataset].properties).filter_map(as_member)
}

/// The handle of one of them, or else how many there are.
pub(super) fn member(base: &Validator, dataset: Id<Descriptor>, index: u64) -> Result<u64, u64> {
    let member = usize::try_from(index).ok().and_then(|index| members(base, dataset).nth(index));
    member.ok_or_else(|| members(base, dataset).count() as u64)
}

fn require_member(
    base: &Validator,
    check: &mut Check,
    dataset: Id<Descriptor>,
    index: u64,
    code: Option<AclCode>,
) -> Step<u64> {
    member(base, dataset, index).map_err(|count| {
        let dataset = base.descriptors[dataset].object;
        check.reject(Problem::DatasetIndex { dataset, index, count, code })
    })
}

pub(super) fn count_members(cx: &mut AreaCx, dataset: Handle) -> Verdict {
    let dataset = cx.base.require_descriptor(cx.check, dataset, ObjectKind::Dataset, None)?;
    let count = dataset.map(|dataset| members(cx.base, dataset).count() as u64);
    cx.check.proceed().map(|()| give(count))
}

pub(super) fn get_member(cx: &mut AreaCx, dataset: Handle, index: Option<u64>) -> Verdict {
    let dataset = cx.base.require_descriptor(cx.check, dataset, ObjectKind::Dataset, None)?;
    let (dataset, index) = dataset.zip(index).ok_or(Stop::NoEffect)?;
    let raw = require_member(cx.base, cx.check, dataset, index, None)?;
    cx.check.proceed().map(|()| give(Some(raw).filter(|&raw| raw != 0)))
}

/// Reports a dataset whose shapes are set in both ways, and returns its new contents.
pub(super) fn shape_dataset(
    base: &Validator,
    check: &mut Check,
    dataset: Id<Descriptor>,
    way: Shaping,
) -> Contents {
    let Descriptor { object, contents, .. } = base.descriptors[dataset];
    if let Contents::Dataset { shaping: Some((earlier_way, earlier)) } = contents
        && earlier_way != way
    {
        check.flag(RunProblem::GearAndTensors { dataset: object, earlier });
    }
    Contents::Dataset { shaping: Some((way, check.site)) }
}

pub(super) fn set_member_shape(
    cx: &mut AreaCx,
    dataset: Handle,
    tensor: Handle,
    index: Option<u64>,
) -> Verdict {
    let dataset = cx.base.require_descriptor(cx.check, dataset, ObjectKind::Dataset, CODE)?;
    let known = cx.base.name_descriptor(cx.check, tensor, ObjectKind::TensorDesc);
    let (descriptor, member) = dataset.zip(index).ok_or(Stop::NoEffect)?;
    require_member(cx.base, cx.check, descriptor, member, CODE)?;
    let contents = match cx.base.descriptors[descriptor].contents {
        _ if tensor != Handle::Null => {
            shape_dataset(cx.base, cx.check, descriptor, Shaping::Tensors)
        }
        Contents::Dataset { shaping: Some((Shaping::Tensors, _)) } => {
            Contents::Dataset { shaping: None }
        }
        contents => contents,
    };
    cx.check.proceed()?;
    let dims = known.map_or(List::default(), |tensor| cx.base.descriptors[tensor].properties);
    let added = cx.base.properties.copy(dims, |property| match property {
        Property::Dim { size, .. } => Property::Dim { member, size },
        other => other,
    })?;
    let replaces = Replaces::ShapeOf(member);
    Ok(Effect::Change { descriptor, contents: Some(contents), replaces, added }.into())
}
