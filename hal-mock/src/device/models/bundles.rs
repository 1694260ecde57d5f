//! Bundles, and which models were loaded from each.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::prelude::*;

pub(crate) struct Bundle {
    /// The image of each of its models.
    pub images: Vec<Arc<[u8]>>,
    /// Their ids, if they were all loaded with the bundle.
    pub ids: Option<Vec<RawModel>>,
    pub loaded: BTreeSet<RawModel>,
}

impl State {
    /// The vendor numbers bundles along with the models that have dynamic shapes.
    pub fn open_bundle(&mut self, images: Vec<Arc<[u8]>>) -> Outcome<u32> {
        let id = self.next_id(true)?;
        self.models.dynamic_loads += 1;
        self.models.bundles.insert(id, Bundle { images, ids: None, loaded: BTreeSet::new() });
        Ok(id)
    }

    pub fn bundle(&mut self, id: u32) -> Outcome<&mut Bundle> {
        let unknown =
            || Failure::new(AclCode::INVALID_BUNDLE_MODEL_ID, format!("no bundle has the id {id}"));
        self.models.bundles.get_mut(&id).ok_or_else(unknown)
    }

    pub fn close_bundle(&mut self, id: u32) -> Outcome {
        for model in std::mem::take(&mut self.bundle(id)?.loaded) {
            // The end of its context has unloaded it otherwise.
            if self.is_loaded(model) {
                self.unload_model(model)?;
            }
        }
        self.models.bundles.remove(&id);
        Ok(())
    }
}
