//! The inputs that take pictures through AIPP.

use aclguard_hal::{Aipp, AippPicture, AippRole, RawAipp, Region};

use super::Model;
use super::dataset::Dataset;
use super::ring::Ring;
use crate::api::prelude::*;
use crate::api::report;
use crate::validator::call::{AippCall, AippPart, DescriptorCall};

/// A model with dynamic AIPP on more inputs than this cannot be run.
pub(super) const MOST_AIPP_INPUTS: usize = 8;

pub(super) struct AippInput<'s, H: Hal> {
    /// The vendor's index of the input with the pictures.
    pub position: usize,
    /// Dynamic ones are `None` until they have been set in full.
    pub settings: Option<Aipp>,
    pub dynamic: Option<Dynamic<'s, H>>,
}

pub(super) struct Dynamic<'s, H: Hal> {
    pub ring: Ring<'s, H>,
    /// Of the model's largest batch.
    pub pictures: usize,
    raw: Option<(RawAipp, Site)>,
}

impl<H: Hal> Caller<'_, '_, H> {
    fn aipp_call(
        self,
        call: AippCall,
        site: Site,
        forward: impl FnOnce(&H) -> HalResult<()>,
    ) -> Result<()> {
        self.call_unbound(&Call::Model(ModelCall::Aipp(call)), site, forward)
    }

    /// Tells the validator of some settings, which one method of the backend has set together.
    fn tell_aipp(
        self,
        raw: RawAipp,
        picture: Option<usize>,
        parts: &[(AippPart, [u32; 4])],
        site: Site,
    ) -> Result<()> {
        parts.iter().try_for_each(|&(part, numbers)| {
            let (settings, picture) = (handle_of(raw.0), picture.map(|index| Some(index as u64)));
            let change = Some(part.with(numbers.map(|it| Some(it.into()))));
            self.aipp_call(AippCall::Set { settings, refused: None, picture, change }, site, |_| {
                Ok(())
            })
        })
    }

    /// # Safety
    ///
    /// `raw` must be live.
    unsafe fn set_aipp_picture(
        self,
        raw: RawAipp,
        index: usize,
        picture: &AippPicture,
        site: Site,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.hal.models().set_aipp_picture(raw, index, picture) }
            .map_err(|it| self.failure(it, site))?;
        let crop = picture.crop.map_or([0; 4], Region::start_and_sides);
        self.tell_aipp(
            raw,
            Some(index),
            &[(AippPart::Crop, crop), (AippPart::Padding, picture.padding)],
            site,
        )
    }
}

impl<'s, H: Hal> Model<'s, H> {
    /// Finds the inputs with AIPP. Returns whether all of them could be followed.
    pub(super) fn describe_aipp(&mut self, site: Site) -> Result<bool> {
        let caller = self.owner.caller();
        let models = caller.hal.models();
        for position in 0..self.description.inputs {
            let (settings, dynamic) = match models.aipp_role(self.raw, position) {
                Ok(AippRole::Static) => {
                    // The call only describes, so its failure leaves a picture to be judged by its size.
                    let settings = caller.query(site, |_| models.static_aipp(self.raw, position));
                    (settings.ok().filter(|it| it.flaw().is_none()), None)
                }
                Ok(AippRole::Dynamic(index)) => {
                    let (size, tensor) = (
                        self.tensor_at(Side::Input, index, site)?.size,
                        self.tensor_at(Side::Input, position, site)?,
                    );
                    let largest = self.batch_sizes()?.max().and_then(|it| usize::try_from(it).ok());
                    let stated = tensor.dims().first().and_then(|&it| usize::try_from(it).ok());
                    let Some(pictures) = stated.or(largest).filter(|_| size > 0) else {
                        return Ok(false);
                    };
                    (None, Some(Dynamic { ring: Ring::new(index, size), pictures, raw: None }))
                }
                Ok(AippRole::None | AippRole::Settings) => continue,
                Err(HalError::Unsupported(_)) => break,
                Err(cause) => return Err(caller.failure(cause, site)),
            };
            if let Err(AippInput { dynamic: Some(_), .. }) =
                self.aipp.push(AippInput { position, settings, dynamic })
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn aipp_at(&self, position: usize) -> Option<&AippInput<'s, H>> {
        self.aipp.iter().find(|input| input.position == position)
    }

    /// The settings of an input's AIPP: those in the model's file, or those that were last [set](Self::set_aipp).
    pub fn aipp(&self, input: usize) -> Option<Aipp> {
        self.aipp_at(self.position_of(input).ok()?)?.settings
    }

    /// Sets the dynamic AIPP of an input, for every picture of the runs that follow. Queued runs keep theirs.
    #[track_caller]
    pub fn set_aipp(&mut self, input: usize, settings: &Aipp) -> Result<()> {
        let (site, position) = (Site::caller(), self.position_of(input)?);
        let caller = self.owner.caller();
        let found = self.aipp.iter_mut().find(|it| it.position == position);
        let Some(AippInput { settings: held, dynamic: Some(dynamic), .. }) = found else {
            return Err(Invalid::NoDynamicAipp { index: input }.into());
        };
        let (raw, _) = match dynamic.raw {
            Some(raw) => raw,
            None => {
                let call =
                    Call::Model(ModelCall::Aipp(AippCall::Create(Some(dynamic.pictures as u64))));
                let raw = caller
                    .call_unbound(&call, site, |hal| hal.models().create_aipp(dynamic.pictures))?;
                *dynamic.raw.insert((raw, site))
            }
        };
        *held = None;
        // SAFETY: the settings are live.
        unsafe {
            caller
                .hal
                .models()
                .set_aipp(raw, settings)
                .map_err(|cause| caller.failure(cause, site))?;
            (0..dynamic.pictures).try_for_each(|index| {
                caller.set_aipp_picture(raw, index, &settings.picture, site)
            })?;
        }
        let parts = [
            (AippPart::Format, [settings.format.0 as u32, 0, 0, 0]),
            (AippPart::Sides, [settings.width, settings.height, 0, 0]),
            (AippPart::Converts, [settings.matrix.is_some().into(), 0, 0, 0]),
        ];
        caller.tell_aipp(raw, None, &parts, site).map(|()| *held = Some(*settings))
    }

    /// Gives one picture of the batch other settings than [`set_aipp`](Self::set_aipp) gave it.
    #[track_caller]
    pub fn set_aipp_picture(
        &mut self,
        input: usize,
        index: usize,
        picture: &AippPicture,
    ) -> Result<()> {
        let (site, position) = (Site::caller(), self.position_of(input)?);
        let found = self.aipp.iter_mut().find(|it| it.position == position);
        let Some(AippInput { settings, dynamic: Some(dynamic), .. }) = found else {
            return Err(Invalid::NoDynamicAipp { index: input }.into());
        };
        if index >= dynamic.pictures {
            return Err(Invalid::OutOfRange { len: dynamic.pictures }.into());
        }
        let ((raw, _), held) =
            dynamic.raw.zip(settings.take()).ok_or(Invalid::AippMissing { index: input })?;
        // SAFETY: the settings are live.
        unsafe { self.owner.caller().set_aipp_picture(raw, index, picture, site) }
            .map(|()| *settings = Some(held))
    }

    /// `inputs` must hold a free slot for the settings of each input with dynamic AIPP.
    pub(super) fn apply_aipp(&self, inputs: &Dataset, site: Site) -> Result<()> {
        let (caller, model) = (self.owner.caller(), self.raw);
        for Dynamic { ring, raw, .. } in self.aipp.iter().filter_map(|input| input.dynamic.as_ref())
        {
            let Some((raw, _)) = *raw else { continue };
            let (index, settings) = (Some(ring.position as u64), handle_of(raw.0));
            let call = AippCall::Apply {
                model: Some(model.0),
                inputs: inputs.handle(),
                index,
                names_pictures: false,
                settings,
            };
            // SAFETY: the dataset and the settings are live, and the validator finds no task that uses the slot.
            let write = |hal: &H| unsafe {
                hal.models().set_input_aipp(model, inputs.raw, ring.position, raw)
            };
            caller.despite_capture(site, || {
                caller.call(&Call::Model(ModelCall::Aipp(call)), site, write)
            })?;
        }
        Ok(())
    }

    pub(super) fn destroy_aipp(&mut self) {
        for (raw, site) in
            self.aipp.iter_mut().filter_map(|input| input.dynamic.as_mut()?.raw.take())
        {
            let call = DescriptorCall::Destroy(ObjectKind::Aipp, handle_of(raw.0));
            // SAFETY: the settings are live, and nothing has them any more.
            let destroyed =
                self.owner.caller().describe(call, site, |it| unsafe { it.destroy_aipp(raw) });
            _ = destroyed.inspect_err(report::release_failed);
        }
    }
}
