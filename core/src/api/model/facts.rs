//! Tells the validator what a loaded model's description says, as it cannot read the file.

use super::Model;
use crate::api::prelude::*;
use crate::validator::call::{DynamicAipp, Fact, GearKind};

impl<H: Hal> Model<'_, H> {
    pub(super) fn tell_validator(&self, site: Site) -> Result<()> {
        let tell = |fact| {
            let call = ModelCall::Describe { model: self.raw.0, facts: &[fact] };
            self.owner.caller().call_unbound(&Call::Model(call), site, |_| Ok(()))
        };
        if self.selector.is_some() {
            // Listing these gears takes an allocator, and a description that lacked them would be
            // wrong. The backend refuses an unknown gear itself.
            #[cfg(not(feature = "alloc"))]
            // SAFETY: the description is live.
            if self.ask(site, |models, desc| unsafe { models.dims_gear_count(desc) })? > 0 {
                return Ok(());
            }
            #[cfg(feature = "alloc")]
            for dims in self.shapes()? {
                tell(Fact::gear(GearKind::Dims, dims.into_iter().map(|dim| dim as u64)))?;
            }
            self.batch_sizes()?.try_for_each(|size| tell(Fact::gear(GearKind::Batch, [size])))?;
            self.resolutions()?
                .try_for_each(|pair| tell(Fact::gear(GearKind::Resolution, pair)))?;
        }
        for side in [Side::Input, Side::Output] {
            for index in 0..self.description.count(side) {
                let tensor = self.tensor_at(side, index, site)?;
                // With no size, all that a run states of an output counts as written: its padding too.
                let size = if side == Side::Input { tensor.size as u64 } else { 0 };
                tell(Fact::tensor(side, tensor.name.to_bytes(), size))?;
                if side == Side::Input && self.description.is_dynamic {
                    let mut ranges = [[0; 2]; IoDims::MAX];
                    // SAFETY: the description is live. Without ranges, the backend judges a shape itself.
                    let count = self.ask(site, |models, desc| unsafe {
                        models.input_ranges(desc, index, &mut ranges)
                    });
                    let mut ranges = ranges.into_iter().take(count.unwrap_or(0));
                    ranges.try_for_each(|[least, most]| tell(Fact::Range { least, most }))?;
                }
            }
        }
        for input in &self.aipp {
            let Some(dynamic) = &input.dynamic else { continue };
            if let [Ok(input), Ok(settings)] =
                [input.position, dynamic.ring.position].map(u16::try_from)
            {
                tell(Fact::Aipp(DynamicAipp { input, settings, network: [0; 3] }))?;
            }
        }
        if self.description.is_dynamic {
            tell(Fact::Dynamic)?;
        }
        Ok(())
    }
}
