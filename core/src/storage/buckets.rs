//! The half of a table that is the same for every kind of object: its keys and its free slots.

use core::num::NonZeroU32;

use super::Number;

/// It ends a list of slots.
const NONE: Number = Number::MAX;
/// It stands for the next slot of an object that has no key, and so is in no list.
const UNKEYED: Number = NONE - 1;
/// Buckets to a slot. More of them cost memory, and spare most look-ups a second step.
const BUCKETS: usize = if cfg!(feature = "std") { 4 } else { 1 };

/// A slot without its object.
pub(super) struct Head {
    pub key: u64,
    pub generation: NonZeroU32,
    /// The first slot of each bucket that lives here.
    pub buckets: [Number; BUCKETS],
    /// The next slot of the same bucket, or the next free slot.
    pub next: Number,
}

impl Head {
    pub const NEW: Self =
        Self { key: 0, generation: NonZeroU32::MIN, buckets: [NONE; BUCKETS], next: UNKEYED };

    /// Only for a slot that holds an object.
    #[inline]
    pub fn key(&self) -> Option<u64> {
        (self.next != UNKEYED).then_some(self.key)
    }
}

/// The slots of one table.
pub(super) trait Heads {
    fn head(&mut self, slot: Number) -> &mut Head;
}

pub(super) struct Buckets {
    free: Number,
    /// The buckets are in the first slots: the largest power of two that the table reaches.
    hashed_slots: Number,
}

impl Buckets {
    pub const EMPTY: Self = Self { free: NONE, hashed_slots: 0 };

    /// A slot, and a bucket in it. Addresses differ in their middle bits, which the multiplication
    /// carries to the top.
    #[cfg_attr(feature = "std", inline)]
    pub fn of(&self, key: u64) -> (Number, usize) {
        let mixed = (key ^ (key >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        let scaled = mixed * u64::from(self.hashed_slots);
        ((scaled >> 32) as Number, ((u64::from(scaled as u32) * BUCKETS as u64) >> 32) as usize)
    }

    pub fn take_free(&mut self, heads: &mut (impl Heads + ?Sized)) -> Option<Number> {
        let slot = Some(self.free).filter(|&slot| slot != NONE)?;
        self.free = core::mem::replace(&mut heads.head(slot).next, UNKEYED);
        Some(slot)
    }

    /// Takes in a new last slot. No slot may be free.
    pub fn grow(&mut self, heads: &mut (impl Heads + ?Sized), last: Number) {
        let count = last + 1;
        if !count.is_power_of_two() {
            return;
        }
        self.hashed_slots = count;
        for slot in 0..count {
            heads.head(slot).buckets = [NONE; BUCKETS];
        }
        for slot in 0..count {
            if let Some(key) = heads.head(slot).key() {
                self.chain(heads, slot, key);
            }
        }
    }

    /// Frees a slot, so that no id matches it.
    pub fn release(&mut self, heads: &mut (impl Heads + ?Sized), slot: Number) {
        self.clear_key(heads, slot);
        let head = heads.head(slot);
        head.generation = head.generation.checked_add(1).unwrap_or(NonZeroU32::MIN);
        head.next = core::mem::replace(&mut self.free, slot);
    }

    /// Gives `slot` the key, and takes it from any other that has it.
    pub fn set_key(&self, heads: &mut (impl Heads + ?Sized), slot: Number, key: u64) {
        let (home, bucket) = self.of(key);
        let mut holder = heads.head(home).buckets[bucket];
        while holder != NONE && heads.head(holder).key != key {
            holder = heads.head(holder).next;
        }
        if holder != NONE {
            self.clear_key(heads, holder);
        }
        self.clear_key(heads, slot);
        self.chain(heads, slot, key);
    }

    pub fn clear_key(&self, heads: &mut (impl Heads + ?Sized), slot: Number) -> Option<u64> {
        let head = heads.head(slot);
        let key = head.key()?;
        let after = core::mem::replace(&mut head.next, UNKEYED);
        let (home, bucket) = self.of(key);
        let mut link = &mut heads.head(home).buckets[bucket];
        while *link != slot {
            let before = *link;
            link = &mut heads.head(before).next;
        }
        *link = after;
        Some(key)
    }

    fn chain(&self, heads: &mut (impl Heads + ?Sized), slot: Number, key: u64) {
        let (home, bucket) = self.of(key);
        let next = core::mem::replace(&mut heads.head(home).buckets[bucket], slot);
        let head = heads.head(slot);
        (head.key, head.next) = (key, next);
    }
}
