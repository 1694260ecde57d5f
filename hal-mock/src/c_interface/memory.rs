//! Questions about allocations, and the copies and fills that the `Memory` trait lacks.

use std::ptr::NonNull;
use std::slice;
use std::sync::Arc;

use aclguard_hal::CopyKind::{self, *};

use super::{Allocation, Pages};
use crate::prelude::*;

/// What the program says of a copy's direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Stated(CopyKind),
    /// The source is copied to a buffer during the call, and from there in the stream's order.
    Staged,
    Inferred,
}

/// The bytes of a copy. Each end has a pitch, the number of bytes from one row to the next.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub dst: (*mut u8, usize),
    pub src: (*mut u8, usize),
    pub width: usize,
    pub height: usize,
}

impl Rows {
    pub fn one(dst: *mut u8, src: *mut u8, count: usize) -> Self {
        Self { dst: (dst, count), src: (src, count), width: count, height: 1 }
    }
}

fn check_room(count: usize, room: usize) -> Outcome {
    let reason = format_args!("{count} bytes do not fit in {room}");
    require(count <= room, AclCode::RT_PARAM_INVALID, reason)
}

/// A method with an `Option<Option<RawStream>>` blocks for `None`, and otherwise queues a task.
#[doc(hidden)]
impl MockNpu {
    /// Takes later allocations from `pages`.
    pub fn allocate_from(&self, pages: Arc<dyn Pages>) {
        self.shared.with(|state| state.heap.pages = pages);
    }

    /// Returns `None` for pageable memory.
    pub fn allocation_at(&self, address: usize) -> Option<Allocation> {
        self.shared.with(|state| state.heap.allocation_at(address))
    }

    pub fn live_allocation(&self, address: usize) -> Outcome<Allocation> {
        self.shared.with(|state| state.heap.live_allocation(address))
    }

    /// The address at which the NPU reaches the byte, whatever the CPU may do with it.
    fn for_npu(&self, address: *mut u8) -> Outcome<*mut u8> {
        let address = NonNull::new(address).ok_or_else(|| Failure::invalid("a pointer is null"))?;
        Ok(self.shared.with(|state| state.heap.pages.for_npu(address)).as_ptr())
    }

    /// The runtime takes the program's word only where it does not know both ends.
    fn copy_kind(&self, direction: Direction, dst: *mut u8, src: *mut u8) -> CopyKind {
        let ends = [src, dst].map(|end| self.allocation_at(end.addr()));
        match (direction, ends.map(|end| end.is_some_and(|end| end.device.is_some()))) {
            (Direction::Stated(kind), _) if ends.contains(&None) => kind,
            (_, [false, false]) => HostToHost,
            (_, [false, true]) => HostToDevice,
            (_, [true, false]) => DeviceToHost,
            (_, [true, true]) => DeviceToDevice,
        }
    }

    /// # Safety
    ///
    /// Any end that the NPU does not know, and the source of a staged copy, must be valid for all
    /// its rows.
    pub unsafe fn copy_rows(
        &self,
        Rows { dst, src, width, height }: Rows,
        direction: Direction,
        stream: Option<Option<RawStream>>,
    ) -> Outcome {
        if width == 0 || (dst.0 == src.0 && height == 1) {
            return Ok(());
        }
        let is_dense = dst.1 == width && src.1 == width && height > 0;
        let (width, height) =
            if is_dense { (width.saturating_mul(height), 1) } else { (width, height) };
        let kind = self.copy_kind(direction, dst.0, src.0);
        for row in 0..height {
            let [to, from] =
                [dst, src].map(|(start, pitch)| start.wrapping_add(row.wrapping_mul(pitch)));
            // SAFETY: the caller's promise.
            unsafe {
                match stream {
                    None => self.memcpy(to, from, width, kind)?,
                    Some(stream) if direction == Direction::Staged => {
                        isize::try_from(width)
                            .map_err(|_| Failure::invalid("the copy is too long"))?;
                        let staged = slice::from_raw_parts(self.for_npu(from)?, width).to_vec();
                        let address = to.addr();
                        self.launch(stream, move |kernel| kernel.write_slice(address, &staged))?;
                    }
                    Some(stream) => self.memcpy_async(to, from, width, kind, stream)?,
                }
            }
        }
        Ok(())
    }

    /// Makes the copies, each with the room of its destination, and returns the index of one that fails.
    ///
    /// # Safety
    ///
    /// As for [`copy_rows`](Self::copy_rows).
    pub unsafe fn copy_batch(
        &self,
        copies: impl Iterator<Item = (Rows, usize)>,
        stream: Option<Option<RawStream>>,
    ) -> Result<(), (usize, Failure)> {
        // A blocking batch names its devices itself.
        let former = stream.is_none().then(|| self.shared.with(State::borrow_context)).flatten();
        let result = copies.enumerate().try_for_each(|(index, (rows, room))| {
            // SAFETY: the caller's promise.
            let copy = |()| unsafe { self.copy_rows(rows, Direction::Inferred, stream) };
            check_room(rows.width, room).and_then(copy).map_err(|failure| (index, failure))
        });
        former.into_iter().for_each(|former| self.shared.with(|state| state.leave_context(former)));
        result
    }

    /// # Safety
    ///
    /// As for `Memory::memset`.
    pub unsafe fn fill_bytes(&self, dst: *mut u8, room: usize, value: u8, count: usize) -> Outcome {
        check_room(count, room)?;
        // SAFETY: the caller's promise.
        Ok(unsafe { self.memset(dst, value, count) }?)
    }

    /// # Safety
    ///
    /// As for `Memory::memset`, or `Memory::memset_async` with a stream.
    pub unsafe fn fill_words(
        &self,
        dst: *mut u8,
        room: usize,
        value: u32,
        count: usize,
        stream: Option<Option<RawStream>>,
    ) -> Outcome {
        if count == 0 {
            return Ok(());
        }
        check_room(count.saturating_mul(4), room)?;
        let Allocation { start, size, device, .. } = self.live_allocation(dst.addr())?;
        check_room(count.saturating_mul(4), (start + size).saturating_sub(dst.addr()))?;
        let (address, values) = (dst.addr(), vec![value; count]);
        // SAFETY: the bytes lie in a live allocation, and the NPU's memory is the process's own.
        unsafe {
            match stream.filter(|_| device.is_some()) {
                Some(stream) => {
                    self.launch(stream, move |kernel| kernel.write_slice(address, &values))?
                }
                None => self.for_npu(dst)?.copy_from(values.as_ptr().cast(), count * 4),
            }
        }
        Ok(())
    }
}
