//! The configs of media tasks. A task copies them when it is queued, so they serve again and again.

use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering};

use aclguard_hal::{HalResult, MAX_BATCH, Region};

use super::created;
use crate::ffi::Functions;

/// More threads than this, each with a resize in progress, make configs of their own.
const RESIZES: usize = 8;

/// The configs that no call is using. They go when a channel does.
pub struct Spares {
    regions: [AtomicPtr<c_void>; 2 * MAX_BATCH],
    resizes: [AtomicPtr<c_void>; RESIZES],
}

type Destroy = unsafe fn(&Functions, *mut c_void) -> HalResult<()>;

/// Up to `N` configs of one kind that a call is using. Dropping this gives them back.
pub struct Lent<'a, const N: usize> {
    dvpp: &'a Functions,
    spares: &'a [AtomicPtr<c_void>],
    destroy: Destroy,
    pub configs: heapless::Vec<*mut c_void, N>,
}

fn take(slot: &AtomicPtr<c_void>) -> Option<*mut c_void> {
    NonNull::new(slot.swap(ptr::null_mut(), Ordering::Acquire)).map(NonNull::as_ptr)
}

impl Spares {
    pub const fn new() -> Self {
        Self {
            regions: [const { AtomicPtr::new(ptr::null_mut()) }; _],
            resizes: [const { AtomicPtr::new(ptr::null_mut()) }; _],
        }
    }

    /// A config for each of the first `N` regions.
    pub fn regions<'a, const N: usize>(
        &'a self,
        dvpp: &'a Functions,
        regions: impl IntoIterator<Item = Region>,
    ) -> HalResult<Lent<'a, N>> {
        let mut lent = Lent::new(dvpp, &self.regions, Functions::acldvppDestroyRoiConfig);
        let mut spares = self.regions.iter().filter_map(take);
        for Region { left, right, top, bottom } in regions.into_iter().take(N) {
            // SAFETY: a spare is a live region that only this call has, and a new one has no conditions.
            unsafe {
                if let Some(spare) = spares.next() {
                    _ = lent.configs.push(spare);
                    dvpp.acldvppSetRoiConfig(spare, left, right, top, bottom)?;
                } else {
                    let new = dvpp.acldvppCreateRoiConfig(left, right, top, bottom);
                    _ = lent.configs.push(created(NonNull::new, new)?.as_ptr());
                }
            }
        }
        Ok(lent)
    }

    pub fn resize<'a>(&'a self, dvpp: &'a Functions) -> HalResult<Lent<'a, 1>> {
        let mut lent = Lent::new(dvpp, &self.resizes, Functions::acldvppDestroyResizeConfig);
        let config = match self.resizes.iter().find_map(take) {
            Some(spare) => spare,
            // SAFETY: it has no conditions.
            None => created(NonNull::new, unsafe { dvpp.acldvppCreateResizeConfig() })?.as_ptr(),
        };
        _ = lent.configs.push(config);
        Ok(lent)
    }

    pub fn clear(&self, dvpp: &Functions) {
        // SAFETY: each is a live config of that kind, which nothing else has.
        unsafe {
            for region in self.regions.iter().filter_map(take) {
                _ = dvpp.acldvppDestroyRoiConfig(region);
            }
            for resize in self.resizes.iter().filter_map(take) {
                _ = dvpp.acldvppDestroyResizeConfig(resize);
            }
        }
    }
}

impl<'a, const N: usize> Lent<'a, N> {
    fn new(dvpp: &'a Functions, spares: &'a [AtomicPtr<c_void>], destroy: Destroy) -> Self {
        Self { dvpp, spares, destroy, configs: heapless::Vec::new() }
    }
}

impl<const N: usize> Drop for Lent<'_, N> {
    fn drop(&mut self) {
        let mut slots = self.spares.iter();
        for &config in &self.configs {
            let keeps = |slot: &AtomicPtr<_>| {
                let (empty, order) = (ptr::null_mut(), Ordering::Release);
                slot.compare_exchange(empty, config, order, Ordering::Relaxed).is_ok()
            };
            if !slots.any(keeps) {
                // SAFETY: it is a live config of this kind, which nothing else has.
                _ = unsafe { (self.destroy)(self.dvpp, config) };
            }
        }
    }
}
