//! Allocating, registering, finding and freeing memory.

use core::ops::Range;

use aclguard_hal::table;

use super::problems::memory::Problem;
use crate::validator::area::Action;
use crate::validator::prelude::*;

/// No device has this much, so the failure of such a request can be foreseen.
pub(in crate::validator) const IMPOSSIBLE_SIZE: u64 = 1 << 40;
const ALIGNMENT: u64 = 32;
const REGISTER_FLAGS: i64 = table::known("ACL_HOST_REG_MAPPED")
    | table::known("ACL_HOST_REG_IOMEMORY")
    | table::known("ACL_HOST_REG_READONLY")
    | table::known("ACL_HOST_REG_PINNED");

pub(in crate::validator) enum Effect {
    /// `base` is the address of a registration; an allocation's comes from the driver.
    Add { buffer: Id<Buffer>, base: Option<u64> },
    /// `end` is that of the mapping at `start` once the call has succeeded, if there is one.
    #[cfg(feature = "alloc")]
    Map { buffer: Id<Buffer>, start: u64, end: Option<u64> },
    /// `raw` is the address that the buffer gets back if the call fails.
    Remove { buffer: Id<Buffer>, raw: Option<u64> },
}

/// What a pointer points at.
#[derive(Clone, Copy)]
pub(in crate::validator) enum Place {
    /// `family` is how the runtime treats the address, so registered memory counts as pinned.
    Live {
        buffer: Id<Buffer>,
        offset: u64,
        family: Family,
    },
    Freed(DestroyedHandle),
    Local,
    Unknown,
}

impl Place {
    pub fn family(self) -> Option<Family> {
        match self {
            Self::Live { family, .. } => Some(family),
            Self::Local => Some(Family::Pageable),
            Self::Freed(_) | Self::Unknown => None,
        }
    }
}

impl Family {
    /// The family whose addresses it shares.
    fn of_addresses(self) -> Self {
        if self == Self::Media { Self::Device } else { self }
    }

    pub(super) fn object_kind(self) -> ObjectKind {
        match self {
            Self::Device => ObjectKind::DeviceMemory,
            Self::Pinned => ObjectKind::PinnedMemory,
            Self::Pageable => ObjectKind::PageableMemory,
            Self::Media => ObjectKind::MediaMemory,
        }
    }
}

impl Buffer {
    /// An unknown size is at least 1.
    fn addresses(&self) -> Range<u64> {
        Extent::bytes(self.base.min(u64::MAX - 1), self.size().unwrap_or(1).max(1)).range()
    }
}

impl Validator<'_> {
    pub(in crate::validator) fn buffer_object(&self, buffer: Id<Buffer>) -> Object {
        self.order.region_object(self.buffers[buffer].region)
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn place(&self, pointer: Pointer) -> Place {
        let (base, offset) = match pointer {
            Pointer::At { base, offset } => (base, offset),
            Pointer::Local => return Place::Local,
            Pointer::Wild | Pointer::Unknown => return Place::Unknown,
        };
        let address = base.wrapping_add(offset);
        let allocation = match self.buffers.look_up(base) {
            None => self.allocation_around(base).map(|id| (id, &self.buffers[id])),
            found => found,
        };
        match allocation {
            Some((
                buffer,
                &Buffer {
                    kind: BufferKind::Allocated(family @ (Family::Device | Family::Pinned)),
                    base,
                    ..
                },
            )) => Place::Live { buffer, offset: address.wrapping_sub(base), family },
            _ => self.place_on_host(allocation.map(|it| it.0), base, address),
        }
    }

    /// The place of memory that the runtime did not allocate.
    #[inline(never)]
    fn place_on_host(&self, allocation: Option<Id<Buffer>>, base: u64, address: u64) -> Place {
        let (buffer, family) =
            match (allocation, self.registration_in(Extent::bytes(address, 1).range())) {
                (Some(buffer), None) => (buffer, Family::Pageable),
                (None, _) if let Some(entry) = self.destroyed_entry(base) => {
                    return Place::Freed(entry);
                }
                (Some(buffer), Some(_)) | (None, Some(buffer)) => (buffer, Family::Pinned),
                (None, None) => return Place::Unknown,
            };
        Place::Live { buffer, offset: address.wrapping_sub(self.buffers[buffer].base), family }
    }

    fn allocation_around(&self, address: u64) -> Option<Id<Buffer>> {
        let node =
            self.extents.last_overlap(self.allocations, Extent::bytes(address, 1).range())?;
        self.staying_buffer(self.extents[node].value)
    }

    /// The buffer in this slot, unless it is being released.
    fn staying_buffer(&self, slot: u32) -> Option<Id<Buffer>> {
        self.buffers.id_at(slot).filter(|&buffer| !self.buffers[buffer].leaving)
    }

    fn destroyed_entry(&self, base: u64) -> Option<DestroyedHandle> {
        self.destroyed.find(base).filter(|entry| entry.object.kind.is_memory())
    }

    /// A registration that overlaps `addresses` and is not being released.
    fn registration_in(&self, addresses: Range<u64>) -> Option<Id<Buffer>> {
        let stays = |&slot: &u32| self.staying_buffer(slot).is_some();
        let first = self.extents.first_overlap(self.registrations, addresses.clone())?.value;
        self.staying_buffer(first).or_else(|| {
            let other = self.extents.find_overlap(self.registrations, &addresses, &stays)?;
            self.staying_buffer(other.value)
        })
    }

    pub(in crate::validator) fn add_buffer(
        &mut self,
        kind: BufferKind,
        size: Option<u64>,
        ownership: Ownership,
        site: Site,
    ) -> Step<Id<Buffer>> {
        let family = if let BufferKind::Allocated(family) = kind { family } else { Family::Pinned };
        let object = Object { kind: family.object_kind(), created: site };
        let kind =
            if family == Family::Media { BufferKind::Allocated(Family::Device) } else { kind };
        let region = self.buffers.has_room().then(|| self.order.open_region(object));
        let region = region.flatten().ok_or(TableKind::Buffers)?;
        let buffer = Buffer::new(kind, size, ownership, region);
        Ok(self.buffers.insert(buffer).ok_or(TableKind::Buffers)?)
    }

    pub(super) fn allocate(
        &mut self,
        check: &mut Check,
        family: Family,
        size: Option<u64>,
        padded: bool,
    ) -> Verdict {
        let mut device = None;
        if family != Family::Pageable {
            check.require(size != Some(0), Problem::SizeZero {})?;
            if let (Family::Device, Some(size)) = (family.of_addresses(), size) {
                let padding =
                    self.settings.chip.filter(|_| padded).map_or(0, |chip| chip.limits().padding);
                let problem = Problem::SizeOverflow { size };
                check.require(size.checked_add(ALIGNMENT + padding).is_some(), problem)?;
            }
            device = self.current(check)?.device;
            if let Some(size) = size {
                check.require(size < IMPOSSIBLE_SIZE, Problem::Exhausted { size })?;
            }
        }
        check.proceed()?;
        let ownership = Ownership { device, leak_reported: false };
        let buffer = self.add_buffer(BufferKind::Allocated(family), size, ownership, check.site)?;
        Ok(Effect::Add { buffer, base: None }.into())
    }

    /// The whole range is one buffer, since a pool allocator's blocks straddle its mappings. It belongs
    /// to no device: each mapping may be another's.
    pub(super) fn reserve(&mut self, check: &mut Check, size: Option<u64>) -> Verdict {
        check.require(size != Some(0), Problem::SizeZero {})?;
        check.proceed()?;
        let kind = BufferKind::Allocated(Family::Device);
        let ownership = Ownership { device: None, leak_reported: true };
        let buffer = self.add_buffer(kind, size, ownership, check.site)?;
        #[cfg(feature = "alloc")]
        if size.is_some() {
            self.mappings.reserve(buffer);
        }
        Ok(Effect::Add { buffer, base: None }.into())
    }

    pub(super) fn free(
        &mut self,
        check: &mut Check,
        family: Family,
        pointer: Pointer,
        synchronize: bool,
    ) -> Verdict {
        if synchronize {
            let (scope, context) = self.device_scope(check)?;
            let mut then = Then::Nothing;
            if let Some(buffer) = self.buffer_to_free(check, family, pointer)? {
                self.offer(check, Action::Free { buffer, waits: true })?;
                then = Then::Free { buffer, raw: None };
            }
            return self.begin_host_wait(check, scope, Some(FOREVER), context, then);
        }
        // They need no context, but look for one, and so drop a dead binding.
        if family != Family::Pageable && !check.refuses() {
            _ = self.find_current(check, family == Family::Pinned)?;
        }
        let buffer = self.buffer_to_free(check, family, pointer)?.ok_or(Stop::NoEffect)?;
        self.check_release(check, buffer, Extent::EVERYTHING);
        #[cfg(feature = "alloc")]
        self.check_nothing_mapped(check, buffer);
        self.offer(check, Action::Free { buffer, waits: false })?;
        check.proceed()?;
        Ok(Effect::Remove { buffer, raw: self.retire_buffer(buffer, check.site) }.into())
    }

    /// No task may still use bytes that the host gives up.
    pub(super) fn check_release(&mut self, check: &mut Check, buffer: Id<Buffer>, extent: Extent) {
        let region = self.buffers[buffer].region;
        self.unsettled.check(&self.order, check, View::Host, Use { region, extent, write: true });
        if let Some(conflict) = self.order.in_flight(View::Host, region, extent) {
            check.flag(Problem::FreeInFlight { task: conflict.task });
        }
    }

    /// The allocation that a free releases, if it is known and the call is right for it.
    pub(super) fn buffer_to_free(
        &mut self,
        check: &mut Check,
        family: Family,
        pointer: Pointer,
    ) -> Lookup<Buffer> {
        let problem = match (self.place(pointer), pointer) {
            (Place::Freed(DestroyedHandle { object, destroyed }), _) => {
                Problem::DoubleFree { buffer: object, freed: destroyed }
            }
            (Place::Local, _) | (_, Pointer::Wild) => Problem::WildFree {},
            (Place::Unknown, Pointer::At { base, .. }) if self.live_object(base).is_some() => {
                Problem::WildFree {}
            }
            (Place::Unknown, _) => return Ok(None),
            (Place::Live { buffer: id, offset, .. }, _) => {
                let buffer = self.buffer_object(id);
                let mixes_media = (buffer.kind == ObjectKind::MediaMemory)
                    != (family == Family::Media)
                    && self.settings.chip.is_none_or(Chip::has_media_memory);
                match self.buffers[id].kind {
                    BufferKind::Registered => return Ok(None),
                    BufferKind::Allocated(Family::Device) if family == Family::Pinned => {
                        let code = Some(AclCode::RT_PARAM_INVALID);
                        return Err(check.reject(Problem::WrongFamily { buffer, code }));
                    }
                    BufferKind::Allocated(actual)
                        if actual != family.of_addresses() || mixes_media =>
                    {
                        // The driver may well have freed it.
                        self.buffers[id].ownership.leak_reported |= !check.refuses();
                        if mixes_media {
                            Problem::WrongMediaFamily { buffer }
                        } else {
                            Problem::WrongFamily { buffer, code: None }
                        }
                    }
                    BufferKind::Allocated(_) if offset != 0 => {
                        Problem::InteriorFree { buffer, offset }
                    }
                    BufferKind::Allocated(_) => return Ok(Some(id)),
                }
            }
        };
        check.flag(problem);
        Ok(None)
    }

    /// Starts a release, and returns the key to restore if it fails.
    pub(super) fn retire_buffer(&mut self, buffer: Id<Buffer>, site: Site) -> Option<u64> {
        self.buffers[buffer].leaving = true;
        self.order.set_freed(self.buffers[buffer].region, Some(site));
        let object = self.buffer_object(buffer);
        self.destroyed.retire(&mut self.buffers, buffer, object, site)
    }

    pub(super) fn settle_free(&mut self, buffer: Id<Buffer>, raw: Option<u64>, freed: bool) {
        if freed {
            self.remove_buffer(buffer);
        } else if let Some(entry) = self.buffers.get_mut(buffer) {
            entry.leaving = false;
            self.order.set_freed(entry.region, None);
            self.destroyed.revive(&mut self.buffers, buffer, raw);
        }
    }

    pub(super) fn remove_buffer(&mut self, id: Id<Buffer>) {
        let Some(buffer) = self.buffers.remove(id) else { return };
        self.order.close_region(buffer.region);
        #[cfg(feature = "alloc")]
        self.mappings.forget(id);
        let tree = if buffer.kind == BufferKind::Registered {
            &mut self.registrations
        } else {
            &mut self.allocations
        };
        let is_its_own = |_, &slot: &u32| slot == id.index();
        if let Some(node) = self.extents.detach_exact(tree, buffer.addresses(), is_its_own) {
            self.extents.pool.remove(node);
        }
    }

    pub(in crate::validator) fn register(
        &mut self,
        check: &mut Check,
        pointer: Pointer,
        size: Option<u64>,
        flags: Option<i64>,
    ) -> Verdict {
        check.require(size != Some(0), Problem::SizeZero {})?;
        if let Some(flags) = flags {
            let problem = Problem::RegisterFlags { flags };
            check.require(flags != 0 && flags & !REGISTER_FLAGS == 0, problem)?;
        }
        let device = self.current(check)?.device;
        self.settings.require(check, Feature::HostRegister)?;
        let Pointer::At { base, offset } = pointer else { return Err(Stop::NoEffect) };
        let address = base.wrapping_add(offset);
        if let Place::Freed(DestroyedHandle { object, destroyed }) = self.place(pointer) {
            check.flag(Problem::Stale { buffer: object, freed: destroyed });
            return Err(Stop::NoEffect);
        }
        if let Some(other) = self.registration_in(Extent::bytes(address, size.unwrap_or(1)).range())
        {
            let registered = self.buffer_object(other).created;
            return Err(check.reject(Problem::AlreadyRegistered { registered }));
        }
        check.proceed()?;
        let ownership = Ownership { device, leak_reported: false };
        let buffer = self.add_buffer(BufferKind::Registered, size, ownership, check.site)?;
        Ok(Effect::Add { buffer, base: Some(address) }.into())
    }

    /// Flushes or invalidates the CPU's cache of some bytes.
    pub(in crate::validator) fn sync_cache(
        &mut self,
        check: &mut Check,
        start: Pointer,
        size: Option<u64>,
    ) -> Verdict {
        check.require(size != Some(0), Problem::CacheSizeZero {})?;
        self.current(check)?;
        if let Place::Freed(DestroyedHandle { object, destroyed }) = self.place(start) {
            check.flag(Problem::Stale { buffer: object, freed: destroyed });
        }
        Err(Stop::NoEffect)
    }

    pub(super) fn unregister(&mut self, check: &mut Check, pointer: Pointer) -> Verdict {
        self.settings.require(check, Feature::HostRegister)?;
        self.current(check)?;
        let Pointer::At { base, offset } = pointer else { return Err(Stop::NoEffect) };
        let address = base.wrapping_add(offset);
        let place = self.place(pointer);
        let registration = self.registration_in(Extent::bytes(address, 1).range());
        let Some(registration) = registration.filter(|&it| self.buffers[it].base == address) else {
            check.require(matches!(place, Place::Unknown), Problem::NotRegistered {})?;
            return Err(Stop::NoEffect);
        };
        if let Place::Live { buffer, offset, .. } = place {
            let extent = Extent::bytes(offset, self.buffers[registration].size().unwrap_or(1));
            self.check_release(check, buffer, extent);
        }
        check.proceed()?;
        let raw = self.retire_buffer(registration, check.site);
        Ok(Effect::Remove { buffer: registration, raw }.into())
    }

    pub(in crate::validator) fn settle_memory(
        &mut self,
        effect: Effect,
        _: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        match (effect, outcome.output()) {
            (Effect::Add { buffer, base }, Some(output)) => {
                self.locate(buffer, base.unwrap_or(output))
            }
            (Effect::Add { buffer, .. }, None) => self.remove_buffer(buffer),
            #[cfg(feature = "alloc")]
            (Effect::Map { buffer, start, end }, Some(_)) => self.mappings.set(buffer, start, end),
            #[cfg(feature = "alloc")]
            (Effect::Map { .. }, None) => {}
            (Effect::Remove { buffer, raw }, output) => {
                self.settle_free(buffer, raw, output.is_some())
            }
        }
        None
    }

    /// Gives a new buffer its address.
    fn locate(&mut self, id: Id<Buffer>, base: u64) {
        let Some(buffer) = self.buffers.get_mut(id) else { return };
        buffer.base = base;
        let addresses = buffer.addresses();
        if buffer.kind == BufferKind::Registered {
            self.extents.insert(&mut self.registrations, addresses, id.index());
            return;
        }
        while let Some(node) = self.extents.last_overlap(self.allocations, addresses.clone()) {
            let previous = self.extents[node].value;
            self.extents.detach(&mut self.allocations, node);
            self.extents.pool.remove(node);
            // Unless its release is still to be confirmed, it was freed out of sight.
            if let Some(previous) = self.staying_buffer(previous) {
                self.remove_buffer(previous);
            }
        }
        self.extents.insert(&mut self.allocations, addresses, id.index());
        self.destroyed.revive(&mut self.buffers, id, Some(base));
    }
}
