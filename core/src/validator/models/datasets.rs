//! Data buffers, datasets and tensor descriptions.

use aclguard_hal::AclCode;

use super::call::Bytes;
use super::problems::runs::Problem as RunProblem;
use super::records::{DataBuffer, Shaping};
use super::runs;
use crate::finding::ObjectKind;
use crate::storage::Id;
use crate::validator::call::{Family, Handle, Pointer};
use crate::validator::descriptors::problems::Problem;
use crate::validator::descriptors::properties::{List, Property};
use crate::validator::descriptors::{Contents, Descriptor, Effect, Replaces, give};
use crate::validator::runtime::{BufferKind, Ownership};
use crate::validator::{Check, Step, Stop, Validator, Verdict};

const CODE: Option<AclCode> = Some(AclCode::INVALID_PARAM);

pub(super) fn as_member(property: Property) -> Option<u64> {
    if let Property::Member(raw) = property { Some(raw) } else { None }
}

fn holding(bytes: Bytes) -> Contents {
    Contents::DataBuffer(DataBuffer { bytes, allocated: None })
}

fn dims_of(dims: Option<&[i64]>) -> impl Iterator<Item = Property> {
    dims.into_iter().flatten().map(|&size| Property::Dim { member: 0, size })
}

impl Validator<'_> {
    pub(super) fn create_data_buffer(&mut self, check: &mut Check, bytes: Bytes) -> Verdict {
        self.create_descriptor(check, ObjectKind::DataBuffer, holding(bytes))
    }

    pub(super) fn update_data_buffer(
        &mut self,
        check: &mut Check,
        buffer: Handle,
        bytes: Bytes,
    ) -> Verdict {
        let buffer = self.require_descriptor(check, buffer, ObjectKind::DataBuffer, CODE)?;
        self.change_descriptor(check, buffer, Some(holding(bytes)), Replaces::Nothing, [])
    }

    /// Names the buffer for the getters, which give nothing that we know for an unknown buffer.
    fn data_buffer(&self, check: &mut Check, handle: Handle) -> Step<(Id<Descriptor>, DataBuffer)> {
        let descriptor = self.require_descriptor(check, handle, ObjectKind::DataBuffer, None)?;
        match (descriptor, self.contents_of(descriptor)) {
            (Some(descriptor), Contents::DataBuffer(buffer)) => Ok((descriptor, buffer)),
            _ => Err(Stop::NoEffect),
        }
    }

    pub(super) fn data_buffer_address(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        let (descriptor, DataBuffer { bytes, allocated }) = self.data_buffer(check, handle)?;
        check.proceed()?;
        if let Some((run, device)) = allocated {
            let kind = BufferKind::Allocated(Family::Device);
            let ownership = Ownership { device, leak_reported: false };
            let buffer = self.add_buffer(kind, bytes.size, ownership, run)?;
            return Ok(runs::Effect::Locate { descriptor, buffer }.into());
        }
        Ok(give(match bytes.pointer {
            None => Some(0),
            Some(Pointer::At { base, offset }) => Some(base.wrapping_add(offset)),
            Some(Pointer::Local | Pointer::Wild | Pointer::Unknown) => None,
        }))
    }

    pub(super) fn data_buffer_size(
        &mut self,
        check: &mut Check,
        handle: Handle,
        is_narrow: bool,
    ) -> Verdict {
        let (descriptor, DataBuffer { bytes, .. }) = self.data_buffer(check, handle)?;
        let size = bytes.size.ok_or(Stop::NoEffect)?;
        let given = if is_narrow { u64::from(size as u32) } else { size };
        if given != size {
            check.flag(Problem::SizeTruncated {
                buffer: self.descriptors[descriptor].object,
                size,
                given,
            });
        }
        check.proceed().map(|()| give(Some(given)))
    }

    pub(super) fn add_member(
        &mut self,
        check: &mut Check,
        dataset: Handle,
        buffer: Handle,
    ) -> Verdict {
        let dataset = self.require_descriptor(check, dataset, ObjectKind::Dataset, CODE)?;
        let known = self.require_descriptor(check, buffer, ObjectKind::DataBuffer, CODE)?;
        // No object has the key 0.
        let raw = known.and_then(|buffer| self.descriptors.key(buffer)).unwrap_or(0);
        self.change_descriptor(check, dataset, None, Replaces::Nothing, [Property::Member(raw)])
    }

    /// The handles of a dataset's buffers.
    pub(super) fn members(&self, dataset: Id<Descriptor>) -> impl Iterator<Item = u64> {
        self.properties.iter(self.descriptors[dataset].properties).filter_map(as_member)
    }

    /// The handle of one of them, or else how many there are.
    pub(super) fn member(&self, dataset: Id<Descriptor>, index: u64) -> Result<u64, u64> {
        let member = usize::try_from(index).ok().and_then(|index| self.members(dataset).nth(index));
        member.ok_or_else(|| self.members(dataset).count() as u64)
    }

    fn require_member(
        &self,
        check: &mut Check,
        dataset: Id<Descriptor>,
        index: u64,
        code: Option<AclCode>,
    ) -> Step<u64> {
        self.member(dataset, index).map_err(|count| {
            let dataset = self.descriptors[dataset].object;
            check.reject(Problem::DatasetIndex { dataset, index, count, code })
        })
    }

    pub(super) fn count_members(&mut self, check: &mut Check, dataset: Handle) -> Verdict {
        let dataset = self.require_descriptor(check, dataset, ObjectKind::Dataset, None)?;
        check.proceed().map(|()| give(dataset.map(|dataset| self.members(dataset).count() as u64)))
    }

    pub(super) fn get_member(
        &mut self,
        check: &mut Check,
        dataset: Handle,
        index: Option<u64>,
    ) -> Verdict {
        let dataset = self.require_descriptor(check, dataset, ObjectKind::Dataset, None)?;
        let (dataset, index) = dataset.zip(index).ok_or(Stop::NoEffect)?;
        let raw = self.require_member(check, dataset, index, None)?;
        check.proceed().map(|()| give(Some(raw).filter(|&raw| raw != 0)))
    }

    /// Reports a dataset whose shapes are set in both ways, and returns its new contents.
    pub(super) fn shape_dataset(
        &self,
        check: &mut Check,
        dataset: Id<Descriptor>,
        way: Shaping,
    ) -> Contents {
        if let Contents::Dataset { shaping: Some((earlier_way, earlier)) } =
            self.descriptors[dataset].contents
            && earlier_way != way
        {
            check.flag(RunProblem::GearAndTensors {
                dataset: self.descriptors[dataset].object,
                earlier,
            });
        }
        Contents::Dataset { shaping: Some((way, check.site)) }
    }

    pub(super) fn set_member_shape(
        &mut self,
        check: &mut Check,
        dataset: Handle,
        tensor: Handle,
        index: Option<u64>,
    ) -> Verdict {
        let dataset = self.require_descriptor(check, dataset, ObjectKind::Dataset, CODE)?;
        let known = self.name_descriptor(check, tensor, ObjectKind::TensorDesc);
        let (descriptor, member) = dataset.zip(index).ok_or(Stop::NoEffect)?;
        self.require_member(check, descriptor, member, CODE)?;
        let contents = match self.descriptors[descriptor].contents {
            _ if tensor != Handle::Null => self.shape_dataset(check, descriptor, Shaping::Tensors),
            Contents::Dataset { shaping: Some((Shaping::Tensors, _)) } => {
                Contents::Dataset { shaping: None }
            }
            contents => contents,
        };
        check.proceed()?;
        let dims = known.map_or(List::default(), |tensor| self.descriptors[tensor].properties);
        let added = self.properties.copy(dims, |property| match property {
            Property::Dim { size, .. } => Property::Dim { member, size },
            other => other,
        })?;
        let replaces = Replaces::ShapeOf(member);
        Ok(Effect::Change { descriptor, contents: Some(contents), replaces, added }.into())
    }

    pub(super) fn create_tensor(&mut self, check: &mut Check, dims: Option<&[i64]>) -> Verdict {
        let tensor =
            self.add_descriptor(check, ObjectKind::TensorDesc, Contents::Plain, dims_of(dims));
        Ok(Effect::Create(tensor?).into())
    }

    pub(super) fn reshape_tensor(
        &mut self,
        check: &mut Check,
        tensor: Handle,
        dims: Option<&[i64]>,
    ) -> Verdict {
        let tensor = self.require_descriptor(check, tensor, ObjectKind::TensorDesc, CODE)?;
        self.change_descriptor(check, tensor, None, Replaces::All, dims_of(dims))
    }
}
