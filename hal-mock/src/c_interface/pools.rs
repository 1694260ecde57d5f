//! Memory that is allocated and freed in the order of a stream.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use aclguard_hal::table::known;

use crate::device::Pool;
use crate::prelude::*;

const HIGHS: [i64; 2] =
    [known("ACL_RT_MEM_POOL_ATTR_RESERVED_MEM_HIGH"), known("ACL_RT_MEM_POOL_ATTR_USED_MEM_HIGH")];
const CURRENT: [i64; 2] = [
    known("ACL_RT_MEM_POOL_ATTR_RESERVED_MEM_CURRENT"),
    known("ACL_RT_MEM_POOL_ATTR_USED_MEM_CURRENT"),
];
const THRESHOLD: i64 = known("ACL_RT_MEM_POOL_ATTR_RELEASE_THRESHOLD");

/// It keeps nothing in reserve, so what it holds is what is in use.
#[derive(Default)]
struct MemoryPool {
    device: i32,
    /// 0 is no limit.
    limit: usize,
    /// The size at each address.
    blocks: BTreeMap<usize, usize>,
    used: usize,
    most_used: usize,
    attributes: BTreeMap<i64, u64>,
}

#[derive(Default)]
pub(crate) struct MemoryPools(BTreeMap<NonZeroUsize, MemoryPool>);

impl MemoryPools {
    fn get(&mut self, pool: NonZeroUsize) -> Outcome<&mut MemoryPool> {
        self.0
            .get_mut(&pool)
            .ok_or_else(|| super::bad_argument(format!("{pool:#x} is not a live memory pool")))
    }

    /// Any free takes a block out of its pool.
    pub fn forget(&mut self, address: usize) {
        self.0.values_mut().for_each(|pool| pool.used -= pool.blocks.remove(&address).unwrap_or(0));
    }
}

#[doc(hidden)]
impl MockNpu {
    pub fn create_pool(&self, device: i32, limit: usize) -> Outcome<NonZeroUsize> {
        self.shared.with(|state| {
            let handle = state.check_device(device).and_then(|()| state.new_handle())?;
            state.memory_pools.0.insert(handle, MemoryPool { device, limit, ..Default::default() });
            Ok(handle)
        })
    }

    pub fn destroy_pool(&self, pool: NonZeroUsize) -> Outcome {
        self.shared.with(|state| {
            let blocks = std::mem::take(&mut state.memory_pools.get(pool)?.blocks);
            state.memory_pools.0.remove(&pool);
            blocks.into_keys().for_each(|address| _ = state.free(address, false));
            Ok(())
        })
    }

    /// Gives an attribute, after setting it if there is a value. Setting a high mark resets it.
    pub fn pool_attribute(
        &self,
        pool: NonZeroUsize,
        attribute: i64,
        value: Option<u64>,
    ) -> Outcome<u64> {
        self.shared.with(|state| {
            let pool = state.memory_pools.get(pool)?;
            match (attribute, value) {
                (_, None) if CURRENT.contains(&attribute) => Ok(pool.used as u64),
                (_, None | Some(0)) if HIGHS.contains(&attribute) => {
                    pool.most_used = value.map_or(pool.most_used, |_| pool.used);
                    Ok(pool.most_used as u64)
                }
                (1..=THRESHOLD, _) => {
                    let own =
                        pool.attributes.entry(attribute).or_insert((attribute != THRESHOLD).into());
                    *own = value.unwrap_or(*own);
                    Ok(*own)
                }
                _ => Err(super::bad_argument(format!(
                    "a pool has no attribute {attribute} that takes this"
                ))),
            }
        })
    }

    pub fn malloc_in_order(
        &self,
        handle: NonZeroUsize,
        size: usize,
        stream: RawStream,
    ) -> Outcome<NonNull<u8>> {
        self.shared.with(|state| {
            state.launch_stream(Some(stream))?;
            let &mut MemoryPool { device, limit, used, .. } = state.memory_pools.get(handle)?;
            let reason = format_args!("the pool has {used} of its {limit} bytes in use");
            require(limit == 0 || size <= limit - used, AclCode::RT_MEMORY_ALLOCATION, reason)?;
            let (memory, pool) =
                (state.heap.allocate(Pool::Device(device), size)?, state.memory_pools.get(handle)?);
            pool.blocks.insert(memory.addr().get(), size);
            pool.used += size;
            pool.most_used = pool.most_used.max(pool.used);
            Ok(memory)
        })
    }

    /// The pool may give out as many bytes again at once, as a real one may to the same stream.
    pub fn free_in_order(&self, address: usize, stream: RawStream) -> Outcome {
        self.shared.with(|state| {
            let stream = state
                .heap
                .live_allocation(address)
                .and_then(|_| state.launch_stream(Some(stream)))?;
            // A graph uses the memory again in each replay.
            if state.capture_of(stream).is_none() {
                state.memory_pools.forget(address);
                state.enqueue(stream, Task::Free(address))?;
            }
            Ok(())
        })
    }
}
