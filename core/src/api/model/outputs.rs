//! Outputs of a dynamic shape to which the model sets no bound.
//!
//! The vendor's library would write past a buffer that is too small. So a blocking run has it
//! allocate such an output, and copies that to the program's buffer if it fits.

use core::ptr::NonNull;

use super::Model;
use super::dataset::Dataset;
use super::operands::size_of_tensor;
use crate::api::prelude::*;
use crate::api::transfer::{self, End};
use crate::api::{Operand, report};
use crate::validator::call::DescriptorCall;

/// The program's buffer for each such output, with its index.
pub(super) type Unbounded<'a> = heapless::Vec<(usize, Operand<'a>), 16>;

impl<H: Hal> Model<'_, H> {
    /// Frees what the run has allocated, after copying it if `result` is good.
    pub(super) fn fetch_outputs(
        &self,
        outputs: &Dataset,
        unbounded: &Unbounded<'_>,
        mut result: Result<()>,
        site: Site,
    ) -> Result<()> {
        for (index, target) in unbounded {
            let fetched =
                self.fetch_output(outputs, *index, result.is_ok().then_some(target), site);
            result = result.and(fetched);
        }
        result
    }

    fn fetch_output(
        &self,
        outputs: &Dataset,
        index: usize,
        target: Option<&Operand<'_>>,
        site: Site,
    ) -> Result<()> {
        let caller = self.owner.caller();
        let buffer = outputs.buffer(caller, index, site)?;
        // SAFETY: the buffer is live.
        let (address, room) = self.ask(site, |models, _| unsafe {
            Ok((models.data_buffer_address(buffer)?, models.data_buffer_size(buffer)?))
        })?;
        // An output with no elements gets no memory.
        let Some(address) = NonNull::new(address) else { return Ok(()) };
        let located =
            caller.describe(DescriptorCall::GetAddress(handle_of(buffer.0)), site, |_| Ok(address));
        let copied = located.and_then(|_| {
            let Some(target) = target else { return Ok(()) };
            let data_type = self.tensor_at(Side::Output, index, site)?.data_type;
            let shape = outputs.shape(caller, index, site)?;
            let needed =
                shape.and_then(|it| size_of_tensor(it.dims(), data_type)).unwrap_or(room).min(room);
            let (start, size) = target.address_and_size();
            if size < needed {
                return Err(Invalid::TensorSize { side: Side::Output, index, size, needed }.into());
            }
            let (family, runtime) = (Family::Device, Some(caller.runtime()));
            let end =
                |address, part| End { address, len: needed, stride: 1, family, runtime, part };
            // SAFETY: both hold that many bytes, and the operand borrows the target exclusively.
            unsafe {
                transfer::copy(
                    caller,
                    end(address.as_ptr(), None),
                    end(start, target.part),
                    None,
                    site,
                )
            }
        });
        let pointer = Pointer::at(address.addr().get() as u64);
        let free = Call::Free { family: Family::Device, pointer, synchronize: false };
        // SAFETY: the run has ended, and has left the memory to us.
        _ = caller
            .call(&free, site, |hal| unsafe { hal.free(address) })
            .inspect_err(report::release_failed);
        copied
    }
}
