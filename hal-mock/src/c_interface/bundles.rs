//! Bundles of models. Each model runs as it would alone, so they share no variables.

use std::borrow::Cow;
use std::fs;

use aclguard_model_file::Bundle;

use super::Handle;
use crate::files;
use crate::model::Program;
use crate::prelude::*;

/// What an `aclmdlBundleQueryInfo` holds.
#[derive(Debug, Default)]
pub struct BundleQuery {
    /// The memory that each model needs.
    pub models: Vec<ModelSizes>,
    /// The memory that their variables take.
    pub variable_size: u64,
}

const NO_MEMORY: ModelMemory = ModelMemory {
    work: std::ptr::null_mut(),
    weights: std::ptr::null_mut(),
    sizes: ModelSizes { work: 0, weights: 0 },
};

fn image_of(source: ModelSource<'_>) -> Outcome<Cow<'_, [u8]>> {
    let path = match source {
        ModelSource::Memory(image) => return Ok(image.into()),
        ModelSource::File(path) => files::path(path),
    };
    let code = AclCode::GE_EXEC_MODEL_PATH_INVALID;
    // Opening a pipe would block.
    require(path.is_file(), code, format_args!("there is no file {}", path.display()))?;
    let unreadable = |error| Failure::new(code, format!("cannot read {}: {error}", path.display()));
    fs::read(&path).map(Cow::Owned).map_err(unreadable)
}

fn parse(image: &[u8]) -> Outcome<Bundle<'_>> {
    Bundle::read(image).map_err(|error| {
        // With no code, the vendor's loader might take it, and only the mock cannot.
        let code =
            error.file_load_code().map_or(AclCode::FEATURE_UNSUPPORTED, |_| AclCode::INVALID_PARAM);
        Failure::new(code, format!("cannot load the bundle: {error}"))
    })
}

fn no_member(index: usize) -> Failure {
    Failure::invalid(format!("the bundle has no model {index}"))
}

#[doc(hidden)]
impl MockNpu {
    /// Adds the sizes of a bundle's models to those that the query has.
    pub fn query_bundle(&self, source: ModelSource<'_>, query: Handle<BundleQuery>) -> Outcome {
        let image = image_of(source)?;
        let bundle = parse(&image)?;
        let sizes = bundle.models.iter().map(|image| {
            let program = Program::describe(ModelSource::Memory(image))?;
            match program.description.is_dynamic {
                true => Ok(ModelSizes { work: 0, weights: 0 }),
                false => self.shared.with(|state| state.model_sizes(&program)),
            }
        });
        let sizes = sizes.collect::<Outcome<Vec<_>>>()?;
        self.descriptor(query, |query| {
            query.models.extend(sizes);
            query.variable_size = bundle.variable_size;
        })
    }

    /// Loads no model. `lent` is the size of the memory that the program gives for the variables.
    pub fn open_bundle(&self, source: ModelSource<'_>, lent: Option<u64>) -> Outcome<u32> {
        let image = image_of(source)?;
        let Bundle { models, variable_size, .. } = parse(&image)?;
        if let Some(lent) = lent.filter(|&lent| lent < variable_size) {
            return Err(Failure::invalid(format!(
                "the variables take {variable_size} bytes, and got {lent}"
            )));
        }
        let images = models.into_iter().map(Into::into).collect();
        self.shared.with(|state| state.open_bundle(images))
    }

    /// Loads every model, or else none.
    pub fn load_bundle(&self, source: ModelSource<'_>) -> Outcome<u32> {
        let bundle = self.open_bundle(source, None)?;
        // SAFETY: no memory is lent.
        let load = |index| unsafe { self.load_from_bundle(bundle, index, NO_MEMORY) };
        let ids = (0..self.bundle_len(bundle)?).map(load).collect::<Outcome<_>>();
        let ids = ids.inspect_err(|_| _ = self.unload_bundle(bundle))?;
        self.shared.with(|state| state.bundle(bundle).map(|it| it.ids = Some(ids)))?;
        Ok(bundle)
    }

    /// # Safety
    ///
    /// As for `Models::load_model_into`.
    pub unsafe fn load_from_bundle(
        &self,
        bundle: u32,
        index: usize,
        memory: ModelMemory,
    ) -> Outcome<RawModel> {
        let image = self
            .shared
            .with(|state| state.bundle(bundle).map(|it| it.images.get(index).cloned()))?;
        let program = Program::load(ModelSource::Memory(&image.ok_or_else(|| no_member(index))?))?;
        self.shared.with_stream_lock(|state| {
            state.bundle(bundle)?;
            let model = state.load_model_into(program, memory)?;
            state.bundle(bundle)?.loaded.insert(model);
            Ok(model)
        })
    }

    pub fn bundle_len(&self, bundle: u32) -> Outcome<usize> {
        self.shared.with(|state| Ok(state.bundle(bundle)?.images.len()))
    }

    pub fn model_of_bundle(&self, bundle: u32, index: usize) -> Outcome<RawModel> {
        self.shared.with(|state| match &state.bundle(bundle)?.ids {
            Some(ids) => ids.get(index).copied().ok_or_else(|| no_member(index)),
            None => fail(AclCode::API_NOT_SUPPORT, "the bundle was opened without its models"),
        })
    }

    pub fn unload_from_bundle(&self, bundle: u32, model: RawModel) -> Outcome {
        self.shared.with_stream_lock(|state| {
            let reason = format_args!("model {} does not belong to the bundle", model.0);
            require(state.bundle(bundle)?.loaded.remove(&model), AclCode::INVALID_PARAM, reason)?;
            state.unload_model(model)
        })
    }

    pub fn unload_bundle(&self, bundle: u32) -> Outcome {
        self.shared.with_stream_lock(|state| state.close_bundle(bundle))
    }
}
