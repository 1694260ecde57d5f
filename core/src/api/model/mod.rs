//! Compiled models: loading them, and unloading them.

mod aipp;
mod arguments;
mod dataset;
mod description;
mod facts;
mod gear;
mod memory;
mod operands;
mod outputs;
mod ring;
mod run;

use aclguard_hal::ModelSource;

pub use description::Tensor;
pub use gear::Gear;
pub use memory::WorkMemory;

use super::ledger::Object;
use super::{Context, ModelPath};
use crate::validator::call::{Image, Load, ModelFile};
use aipp::{AippInput, MOST_AIPP_INPUTS};
use dataset::Dataset;
use description::Description;
use gear::Selector;

use crate::api::prelude::*;

/// A loaded `.om` model. Its runs are all [blocking](Self::run) or all [queued](super::Stream::run).
///
/// It may be dropped while runs are queued: it is then unloaded after a wait has shown them complete.
pub struct Model<'s, H: Hal> {
    pub(super) owner: Owner<'s, H>,
    raw: RawModel,
    description: Description,
    /// `None` for a model without gears.
    selector: Option<Selector<'s, H>>,
    aipp: heapless::Vec<AippInput<'s, H>, MOST_AIPP_INPUTS>,
    /// Those of the inputs and the outputs, kept from the last run.
    datasets: [Option<Dataset>; 2],
    /// The entry of work memory that other models may share, which `owner` keeps alive.
    work: Option<Key>,
}

/// Hands `work` a source that the backend takes, and what the validator is told of it. On a board,
/// the vendor asks for a model's bytes in device memory.
fn with_image<H: Hal, R>(
    context: &Owner<'_, H>,
    source: ModelSource<'_>,
    site: Site,
    work: impl FnOnce(ModelSource<'_>, Image<'static>) -> Result<R>,
) -> Result<R> {
    match source {
        ModelSource::File(_) => work(source, Image::File(ModelFile::Unknown)),
        ModelSource::Memory(bytes @ [_, ..]) if context.caller().run_mode() == RunMode::Device => {
            let copy = DeviceBuffer::allocate_from(context, bytes, site)?;
            let image = Image::Memory(bytes_at(copy.as_ptr(), copy.len()));
            work(ModelSource::Memory(copy.as_slice()?), image)
        }
        ModelSource::Memory(bytes) => {
            let size = Some(bytes.len() as u64);
            work(source, Image::Memory(Bytes { pointer: Some(Pointer::Local), size }))
        }
    }
}

fn bytes_at(address: *mut u8, size: usize) -> Bytes {
    let pointer = (!address.is_null()).then(|| Pointer::at(address.addr() as u64));
    Bytes { pointer, size: Some(size as u64) }
}

impl<'s, H: Hal> Context<'s, H> {
    /// Loads a model, in device memory that AscendCL allocates. Only this context's streams can run it.
    ///
    /// A model is code, and is trusted as a dynamic linker trusts a library.
    #[track_caller]
    pub fn load_model<Kind>(&self, source: impl ModelPath<Kind>) -> Result<Model<'s, H>> {
        let site = Site::caller();
        // SAFETY: the model is trusted, as the documentation says.
        let load = |hal: &H, source: ModelSource<'_>| unsafe { hal.models().load_model(source) };
        source.with_source(|it| Model::load(&self.owner, it, ModelMemory::default(), site, load))
    }

    /// How much memory [`load_model_into`](Self::load_model_into) needs for a model.
    #[track_caller]
    pub fn model_sizes<Kind>(&self, source: impl ModelPath<Kind>) -> Result<ModelSizes> {
        let site = Site::caller();
        let query = |source: ModelSource<'_>, image| {
            let call = Call::Model(ModelCall::QuerySize { image, null_output: None });
            self.owner.caller().call(&call, site, |hal| hal.models().model_sizes(source))
        };
        source.with_source(|source| with_image(&self.owner, source, site, query))
    }

    /// As [`load_model`](Self::load_model), in memory of this context that stays allocated until the
    /// model is unloaded. AscendCL allocates a part that is `None` or empty.
    #[track_caller]
    pub fn load_model_into<Kind>(
        &self,
        source: impl ModelPath<Kind>,
        work: Option<&WorkMemory<'s, H>>,
        weights: Option<DeviceBuffer<'s, u8, H>>,
    ) -> Result<Model<'s, H>> {
        let site = Site::caller();
        let (parent, memory) = memory::lend(&self.owner, work, weights, site)?;
        // SAFETY: the model is trusted, and its entry keeps the memory. No handle can reach the bytes
        // of either part, and the validator and `take_turn` keep runs in one work memory apart.
        let load = |hal: &H, source: ModelSource<'_>| unsafe {
            hal.models().load_model_into(source, memory)
        };
        let mut model = source.with_source(|it| Model::load(&parent, it, memory, site, load))?;
        model.work = work.map(WorkMemory::key);
        Ok(model)
    }
}

impl<'s, H: Hal> Model<'s, H> {
    fn load(
        parent: &Owner<'s, H>,
        source: ModelSource<'_>,
        ModelMemory { work, weights, sizes }: ModelMemory,
        site: Site,
        load: impl Fn(&H, ModelSource<'_>) -> HalResult<RawModel>,
    ) -> Result<Self> {
        let owner = parent.child(TableKind::Models, site)?;
        let (work, weights) = (bytes_at(work, sizes.work), bytes_at(weights, sizes.weights));
        let caller = owner.caller();
        let raw = with_image(parent, source, site, |source, image| {
            let call =
                Call::Model(ModelCall::Load(Load { image, has_output: true, work, weights }));
            caller.despite_capture(site, || caller.call(&call, site, |hal| load(hal, source)))
        })?;
        owner.own(Object::Model(raw, unload::<H>), false);
        let description = Description::create(owner.caller(), site)?;
        let (aipp, datasets) = Default::default();
        let mut model =
            Self { owner, raw, description, selector: None, aipp, datasets, work: None };
        model.describe(site)?;
        model.tell_validator(site)?;
        Ok(model)
    }

    fn destroy_datasets(&mut self) {
        for dataset in self.datasets.iter_mut().filter_map(Option::take) {
            dataset.destroy(self.owner.caller());
        }
    }

    /// The vendor's id. The model stays ours.
    pub fn as_raw(&self) -> RawModel {
        self.raw
    }
}

/// The ledger holds this as a pointer, so that a program without models links none of it.
///
/// # Safety
///
/// `caller` must point to a `Caller` of `H` with the model's context. No handle of the model may be left.
unsafe fn unload<H: Hal>(caller: *const (), model: RawModel, site: Site) -> Result<()> {
    // SAFETY: the caller's promise. The validator lets the call through only once no run is queued.
    unsafe {
        let call = Call::Model(ModelCall::Unload(Some(model.0)));
        (*caller.cast::<Caller<'_, '_, H>>())
            .call(&call, site, |hal| hal.models().unload_model(model))
    }
}

impl<H: Hal> Drop for Model<'_, H> {
    fn drop(&mut self) {
        self.destroy_datasets();
        self.destroy_aipp();
        // SAFETY: the description is this model's, and is not used again.
        unsafe { self.description.destroy(self.owner.caller()) };
    }
}

debug_as_handle!(Model<'_, H>, |it| it.raw.0);
