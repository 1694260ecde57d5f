//! Shared buffers: host memory with a length, a few bytes of the user's, and a chain of others.

use std::sync::Arc;

use super::{Handle, bad_argument};
use crate::prelude::*;

/// The vendor calls it an Mbuf.
#[derive(Clone)]
pub struct SharedBuffer {
    /// The address and the size of its bytes, which last until every reference is freed.
    bytes: Arc<(usize, usize)>,
    length: usize,
    /// What the program keeps beside the bytes.
    pub user_data: [u8; 96],
    /// The buffers that were appended, and that go with this one.
    chain: Vec<Handle<SharedBuffer>>,
}

impl SharedBuffer {
    /// The address and the size.
    pub fn bytes(&self) -> (usize, usize) {
        *self.bytes
    }

    /// How many bytes are in use, after setting that if there is a new length.
    pub fn length(&mut self, new: Option<usize>) -> Outcome<usize> {
        let length = new.unwrap_or(self.length);
        if length > self.bytes.1 {
            return Err(bad_argument(format!("the buffer has only {} bytes", self.bytes.1)));
        }
        self.length = length;
        Ok(length)
    }
}

#[doc(hidden)]
impl MockNpu {
    pub fn allocate_buffer(&self, size: usize) -> Outcome<Handle<SharedBuffer>> {
        let start = self.shared.with(|state| state.heap.allocate(Pool::Pinned, size))?;
        let bytes = Arc::new((start.addr().get(), size));
        self.create_descriptor(SharedBuffer {
            bytes,
            length: 0,
            user_data: [0; _],
            chain: Vec::new(),
        })
    }

    pub fn copy_buffer_reference(
        &self,
        buffer: Handle<SharedBuffer>,
    ) -> Outcome<Handle<SharedBuffer>> {
        self.create_descriptor(
            self.descriptor(buffer, |it| SharedBuffer { chain: Vec::new(), ..it.clone() })?,
        )
    }

    /// The head comes first.
    pub fn buffer_chain(&self, head: Handle<SharedBuffer>) -> Outcome<Vec<Handle<SharedBuffer>>> {
        self.descriptor(head, |it| [&[head], &it.chain[..]].concat())
    }

    pub fn append_buffer(
        &self,
        head: Handle<SharedBuffer>,
        buffer: Handle<SharedBuffer>,
    ) -> Outcome {
        if self.buffer_chain(buffer)?.len() > 1
            || self.buffer_chain(head)?.iter().any(|it| it.0 == buffer.0)
        {
            return Err(bad_argument("the buffer is in a chain already"));
        }
        self.descriptor(head, |it| it.chain.push(buffer))
    }

    pub fn free_buffer(&self, head: Handle<SharedBuffer>) -> Outcome {
        for buffer in self.buffer_chain(head)? {
            let bytes = self.descriptor(buffer, |it| Arc::clone(&it.bytes))?;
            self.destroy_descriptor(Some(buffer))?;
            if let Some((start, _)) = Arc::into_inner(bytes) {
                self.shared.with(|state| state.free(start, true))?;
            }
        }
        Ok(())
    }
}
