//! The buffers of a run: their number, their sizes and their memory.

use super::Models;
use super::aipp::pictures_size;
use super::call::{Bytes, Digest, DynamicAipp, Fact};
use super::datasets::{as_member, member, members};
use super::problems::models::Unfit;
use super::problems::runs::Problem;
use super::records::{DataBuffer, Facts, Model, Shaping, noun};
use crate::validator::descriptors::properties::{Cursor, List, Property};
use crate::validator::descriptors::{Contents, Descriptor};
use crate::validator::prelude::*;
use crate::validator::runtime::problems::memory;

/// The library lets a buffer be short by this much.
const SIZE_SLACK: u64 = 64;

/// The model and the datasets of a run, as far as they are known.
#[derive(Clone, Copy)]
pub(super) struct Io {
    pub model: Option<Id<Model>>,
    pub inputs: Option<Id<Descriptor>>,
    pub outputs: Option<Id<Descriptor>>,
    pub is_queued: bool,
}

/// One buffer of a run.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    dataset: Object,
    side: Side,
    index: u64,
    raw: u64,
    bytes: Bytes,
    /// The size of the model's tensor, if it is known and bounded.
    needed: Option<u64>,
}

impl Slot {
    fn is_empty_output(&self) -> bool {
        self.side == Side::Output && self.bytes.pointer.is_none()
    }

    /// What the run touches, counted from the pointer.
    fn extent(&self) -> Extent {
        let size = self.bytes.size.into_iter().chain(self.needed).min();
        Extent::bytes(0, size.unwrap_or(1))
    }
}

impl Models<'_> {
    /// Walks the inputs, then the outputs.
    fn for_each_slot(
        &self,
        base: &mut Validator,
        io: Io,
        visit: &mut dyn FnMut(&mut Validator, Slot) -> Step,
    ) -> Step {
        let model = io.model.map(|model| &self.table[model]);
        let (facts, is_described) =
            model.map_or((List::default(), false), |model| (model.facts, model.is_described));
        let has_aipp = Facts(&base.properties, facts).dynamic_aipp().next().is_some();
        for (side, dataset) in [(Side::Input, io.inputs), (Side::Output, io.outputs)] {
            let Some(dataset) = dataset else { continue };
            let Descriptor { object: dataset, properties, .. } = base.descriptors[dataset];
            let (mut members, mut tensors) = (properties.cursor(), facts.cursor());
            for index in 0.. {
                let Some(raw) = members.find(&base.properties, as_member) else { break };
                let needed = next_tensor(base, &mut tensors, side);
                // The dynamic executor ignores the buffers that it has no tensor for.
                if is_described && needed.is_none() {
                    break;
                }
                let (bytes, needed) = (member_bytes(base, raw), needed.filter(|&size| size > 0));
                // The size of an input with dynamic AIPP is only the most that its settings may ask for.
                let is_preprocessed =
                    |it: DynamicAipp| side == Side::Input && index == u64::from(it.input);
                let needed = match io.inputs.filter(|_| has_aipp) {
                    Some(inputs)
                        if Facts(&base.properties, facts).dynamic_aipp().any(is_preprocessed) =>
                    {
                        pictures_size(base, inputs, index)
                    }
                    _ => needed,
                };
                visit(base, Slot { dataset, side, index, raw, bytes, needed })?;
            }
        }
        Ok(())
    }

    /// Checks one side's count against a model. `code` is the answer for a wrong one.
    pub(super) fn check_count(
        &self,
        base: &Validator,
        check: &mut Check,
        io: Io,
        side: Side,
        is_wrong: fn(&u64, &u64) -> bool,
        code: AclCode,
    ) -> Step {
        let dataset = if side == Side::Input { io.inputs } else { io.outputs };
        let model = io.model.map(|model| &self.table[model]);
        let (Some(dataset), Some(model)) = (dataset, model.filter(|model| model.is_described))
        else {
            return Ok(());
        };
        let count = members(base, dataset).count() as u64;
        let wanted = Facts(&base.properties, model.facts).count(side);
        let (dataset, model, side) = (base.descriptors[dataset].object, model.object, noun(side));
        let problem = Problem::Count { dataset, count, model, side, wanted, code };
        check.require(!is_wrong(&count, &wanted), problem)
    }

    /// The static executor's checks of the sizes, which a gear or dynamic preprocessing turns off.
    pub(super) fn check_sizes(&self, cx: &mut AreaCx, io: Io, id: Id<Model>) -> Step {
        let Model { object: model, facts, gear, .. } = self.table[id];
        let facts = Facts(&cx.base.properties, facts);
        let has_gears = facts.gears().next().is_some();
        let has_gear = match cx.base.contents_of(io.inputs) {
            Contents::Dataset { shaping } => shaping.is_some_and(|(way, _)| way == Shaping::Gear),
            _ => true,
        };
        if has_gears && !has_gear && gear.is_none() {
            cx.check.flag(Problem::GearNotSet { model });
        }
        let is_lenient =
            (has_gears && has_gear) || facts.index_of(Side::Input, Digest::AIPP).is_some();
        self.for_each_slot(cx.base, io, &mut |_, slot| {
            let (Some(size), Some(needed)) = (slot.bytes.size, slot.needed) else { return Ok(()) };
            let Slot { dataset, index, .. } = slot;
            let passes = is_lenient || size.saturating_add(SIZE_SLACK) >= needed;
            if slot.is_empty_output() {
                let problem =
                    Problem::EmptyOutput { dataset, index, code: Some(AclCode::GE_FAILURE) };
                return cx.check.require(passes || !io.is_queued, problem);
            }
            let side = noun(slot.side);
            cx.check.require(passes, Problem::TooSmall { model, side, index, size, needed })?;
            if size < needed {
                cx.check.flag(Problem::SlightlySmall { model, side, index, size, needed });
            }
            Ok(())
        })
    }

    /// The dynamic executor's check of the shapes that the program gave its inputs.
    pub(super) fn check_shapes(
        &self,
        base: &Validator,
        check: &mut Check,
        io: Io,
        id: Id<Model>,
    ) -> Step {
        let Some(inputs) = io.inputs else { return Ok(()) };
        let Model { object: model, facts, .. } = self.table[id];
        let (mut rest, shapes) =
            (Facts(&base.properties, facts).all(), base.descriptors[inputs].properties);
        for index in 0.. {
            if !rest.any(|fact| matches!(fact, Fact::Tensor { side: Side::Input, .. })) {
                break;
            }
            let ranges = rest.clone().map_while(|fact| match fact {
                Fact::Range { least, most } => Some((least, most)),
                _ => None,
            });
            let dims = base.properties.iter(shapes).filter_map(move |property| match property {
                Property::Dim { member, size } if member == index => Some(size),
                _ => None,
            });
            if dims.clone().count() != ranges.clone().count() {
                continue;
            }
            for (dim, (size, (least, most))) in (0..).zip(dims.zip(ranges)) {
                let fits = size < 0 || (size >= least && (most < 0 || size <= most));
                let (limit, bound) = if size < least { (least, "least") } else { (most, "most") };
                check
                    .require(fits, Problem::ShapeRange { model, index, dim, size, bound, limit })?;
            }
        }
        Ok(())
    }

    /// Reports what the library lets pass in the memory of a run on `device`.
    pub(super) fn check_memory(&self, cx: &mut AreaCx, io: Io, device: Option<Id<Device>>) -> Step {
        self.for_each_slot(cx.base, io, &mut |base, slot| {
            let Slot { dataset, index, raw, bytes: Bytes { pointer, size }, .. } = slot;
            let side = noun(slot.side);
            check_member_alive(base, cx.check, dataset, index, raw);
            // A tensor may have no elements.
            let may_be_empty = slot.needed.is_none() && size.is_none_or(|size| size == 0);
            let Some(pointer) = pointer else {
                if slot.side == Side::Output && io.is_queued {
                    cx.check.flag(Problem::EmptyOutput { dataset, index, code: None });
                } else if slot.side == Side::Input && !may_be_empty {
                    cx.check.flag(Problem::NotDeviceMemory { side, index, fault: Unfit::Null });
                }
                return Ok(());
            };
            let place = base.place(pointer);
            if let Some(fault) = unfit_for_device(base, place) {
                cx.check.flag(Problem::NotDeviceMemory { side, index, fault });
            } else if let Place::Live { buffer: id, offset, family } = place {
                let (buffer, entry) = (base.buffer_object(id), &base.buffers[id]);
                let room = entry.size().map(|limit| limit.saturating_sub(offset));
                if let Some((size, room)) = size.zip(room).filter(|(size, room)| size > room) {
                    cx.check.flag(Problem::Overstated { side, index, buffer, size, room });
                }
                if let (Family::Device, Some((device, owner))) =
                    (family, base.unreachable_peer(device, entry.ownership.device))
                {
                    cx.check.flag(memory::Problem::OtherDevice { buffer, owner, device });
                }
            }
            Ok(())
        })
    }

    /// Walks the tracked bytes of the inputs and outputs.
    pub(super) fn for_each_io_use(
        &self,
        base: &mut Validator,
        io: Io,
        visit: &mut dyn FnMut(&mut Validator, Use),
    ) {
        _ = self.for_each_slot(base, io, &mut |base, slot| {
            let place = slot.bytes.pointer.map_or(Place::Unknown, |pointer| base.place(pointer));
            if let Some(access) = base.use_of(place, slot.extent(), slot.side == Side::Output) {
                visit(base, access);
            }
            Ok(())
        });
    }

    /// A blocking run gives each empty output memory of its own, before anything can fail.
    pub(super) fn allocate_outputs(&self, base: &mut Validator, check: &Check, io: Io) {
        let device = io.model.and_then(|model| self.table[model].device);
        let is_static = io.model.is_some_and(|model| !self.table[model].is_dynamic);
        _ = self.for_each_slot(base, Io { inputs: None, ..io }, &mut |base, slot| {
            if let Some(descriptor) =
                base.descriptors.find(slot.raw).filter(|_| slot.is_empty_output())
            {
                let size = slot.needed.filter(|_| is_static);
                let bytes = Bytes { pointer: Some(Pointer::Unknown), size };
                let buffer = DataBuffer { bytes, allocated: Some((check.site, device)) };
                base.descriptors[descriptor].contents = Contents::DataBuffer(buffer);
            }
            Ok(())
        });
    }
}

fn next_tensor(base: &Validator, facts: &mut Cursor, wanted: Side) -> Option<u64> {
    facts.find(&base.properties, |property| match property {
        Property::Fact(Fact::Tensor { side, size, .. }) if side == wanted => Some(size),
        _ => None,
    })
}

fn member_bytes(base: &Validator, raw: u64) -> Bytes {
    match base.contents_of(base.descriptors.find(raw)) {
        Contents::DataBuffer(buffer) => buffer.bytes,
        _ => Bytes::UNKNOWN,
    }
}

fn check_member_alive(base: &Validator, check: &mut Check, dataset: Object, index: u64, raw: u64) {
    if let Some(DestroyedHandle { object: buffer, destroyed }) = base.destroyed.find(raw)
        && buffer.kind == ObjectKind::DataBuffer
    {
        check.flag(Problem::Dangling { dataset, index, buffer, destroyed });
    }
}

/// Whether a blocking run would have to allocate one of these outputs.
pub(super) fn has_empty_output(base: &Validator, outputs: Option<Id<Descriptor>>) -> bool {
    let mut members = outputs.into_iter().flat_map(|outputs| members(base, outputs));
    members.any(|raw| member_bytes(base, raw).pointer.is_none())
}

/// Why the device cannot use this memory, if that is certain.
pub(super) fn unfit_for_device(base: &Validator, place: Place) -> Option<Unfit> {
    // A board that runs the program itself shares its memory with it.
    let is_card = base.settings.run_mode == RunMode::Host;
    match place {
        Place::Freed(DestroyedHandle { object, destroyed }) => {
            Some(Unfit::Freed(object, destroyed))
        }
        Place::Live { buffer, family, .. } if is_card && family != Family::Device => {
            Some(Unfit::Host(base.buffer_object(buffer)))
        }
        Place::Local if is_card => Some(Unfit::Variable),
        Place::Live { .. } | Place::Local | Place::Unknown => None,
    }
}

/// The memory of the input that is to carry a gear or the settings of AIPP. `lack` makes the problem if
/// there is none, and is given the number of buffers if the index is past them.
pub(super) fn carrier<P: Into<AnyProblem>>(
    cx: &mut AreaCx,
    dataset: Option<Id<Descriptor>>,
    index: Option<u64>,
    lack: fn(Object, u64, Option<u64>) -> P,
) -> Step<Bytes> {
    let Some((id, index)) = dataset.zip(index) else { return Ok(Bytes::UNKNOWN) };
    let dataset = cx.base.descriptors[id].object;
    let raw = member(cx.base, id, index)
        .map_err(|count| cx.check.reject(lack(dataset, index, Some(count))))?;
    check_member_alive(cx.base, cx.check, dataset, index, raw);
    let bytes = member_bytes(cx.base, raw);
    cx.check.require(bytes.pointer.is_some(), lack(dataset, index, None)).map(|()| bytes)
}
