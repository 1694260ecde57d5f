//! The one place that tells lent slots from growing ones.

use core::ops::{Deref, DerefMut};

use heapless::VecView;

use super::MOST_SLOTS;

/// Only one of the two is used. It is no enum, so that a look-up in growing slots takes one
/// comparison, for their bounds and their kind at once.
pub(crate) struct Backing<'s, T> {
    #[cfg(feature = "alloc")]
    growing: alloc::vec::Vec<T>,
    fixed: Option<&'s mut VecView<T>>,
}

/// Slots that grow, or with no allocator no slots at all.
impl<T> Default for Backing<'_, T> {
    #[inline]
    fn default() -> Self {
        Self {
            #[cfg(feature = "alloc")]
            growing: alloc::vec::Vec::new(),
            fixed: None,
        }
    }
}

#[cfg(feature = "alloc")]
impl<T> Backing<'_, T> {
    #[inline]
    pub fn limit(&self) -> usize {
        self.fixed.as_ref().map_or(MOST_SLOTS, |slots| slots.capacity().min(MOST_SLOTS))
    }

    pub fn grows(&self) -> bool {
        self.fixed.is_none()
    }

    #[inline(always)]
    fn append(&mut self, item: T) {
        match &mut self.fixed {
            Some(slots) => _ = slots.push(item),
            None => self.growing.push(item),
        }
    }

    #[inline]
    fn slots(&self) -> &[T] {
        self.fixed.as_ref().map_or(&self.growing, |slots| slots)
    }

    #[inline]
    fn slots_mut(&mut self) -> &mut [T] {
        self.fixed.as_mut().map_or(&mut self.growing, |slots| slots)
    }

    #[inline(always)]
    pub fn at(&self, index: u32) -> Option<&T> {
        self.growing.get(index as usize).or_else(|| {
            core::hint::cold_path();
            self.fixed.as_ref()?.get(index as usize)
        })
    }

    #[inline(always)]
    pub fn at_mut(&mut self, index: u32) -> Option<&mut T> {
        self.growing.get_mut(index as usize).or_else(|| {
            core::hint::cold_path();
            self.fixed.as_mut()?.get_mut(index as usize)
        })
    }
}

#[cfg(not(feature = "alloc"))]
impl<T> Backing<'_, T> {
    pub fn limit(&self) -> usize {
        self.fixed.as_ref().map_or(0, |slots| slots.capacity().min(MOST_SLOTS))
    }

    fn append(&mut self, item: T) {
        if let Some(slots) = &mut self.fixed {
            _ = slots.push(item);
        }
    }

    fn slots(&self) -> &[T] {
        self.fixed.as_ref().map_or(&[], |slots| slots)
    }

    fn slots_mut(&mut self) -> &mut [T] {
        self.fixed.as_mut().map_or(&mut [], |slots| slots)
    }

    pub fn at(&self, index: u32) -> Option<&T> {
        self.fixed.as_ref()?.get(index as usize)
    }

    pub fn at_mut(&mut self, index: u32) -> Option<&mut T> {
        self.fixed.as_mut()?.get_mut(index as usize)
    }
}

impl<'s, T> Backing<'s, T> {
    /// Takes over lent slots, forgetting what an earlier validator left in them.
    pub fn fixed(slots: &'s mut VecView<T>) -> Self {
        slots.clear();
        Self {
            #[cfg(feature = "alloc")]
            growing: alloc::vec::Vec::new(),
            fixed: Some(slots),
        }
    }

    /// Adds a slot and returns its index, unless the limit is reached.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn push(&mut self, item: T) -> Option<u32> {
        let index = Some(self.len()).filter(|&index| index < self.limit())?;
        self.append(item);
        Some(index as u32)
    }
}

impl<T> Deref for Backing<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.slots()
    }
}

impl<T> DerefMut for Backing<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.slots_mut()
    }
}
