//! The one place that tells lent slots from growing ones.

use core::ops::{Deref, DerefMut};

use heapless::VecView;

/// Indexes are `u32`, and the largest means "none".
const MOST_SLOTS: usize = u32::MAX as usize - 1;

pub(crate) enum Backing<'s, T> {
    Fixed(&'s mut VecView<T>),
    #[cfg(feature = "alloc")]
    Growing(alloc::vec::Vec<T>),
}

impl<'s, T> Backing<'s, T> {
    /// Takes over lent slots, forgetting what an earlier validator left in them.
    pub fn fixed(slots: &'s mut VecView<T>) -> Self {
        slots.clear();
        Self::Fixed(slots)
    }

    #[cfg(feature = "alloc")]
    pub fn growing() -> Self {
        Self::Growing(alloc::vec::Vec::new())
    }

    pub fn limit(&self) -> usize {
        match self {
            Self::Fixed(slots) => slots.capacity().min(MOST_SLOTS),
            #[cfg(feature = "alloc")]
            Self::Growing(_) => MOST_SLOTS,
        }
    }

    /// Adds a slot and returns its index, unless the limit is reached.
    pub fn push(&mut self, item: T) -> Option<u32> {
        let index = self.len();
        if index >= self.limit() {
            return None;
        }
        match self {
            Self::Fixed(slots) => slots.push(item).ok()?,
            #[cfg(feature = "alloc")]
            Self::Growing(slots) => slots.push(item),
        }
        Some(index as u32)
    }
}

impl<T> Deref for Backing<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Fixed(slots) => slots,
            #[cfg(feature = "alloc")]
            Self::Growing(slots) => slots,
        }
    }
}

impl<T> DerefMut for Backing<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Fixed(slots) => slots,
            #[cfg(feature = "alloc")]
            Self::Growing(slots) => slots,
        }
    }
}
