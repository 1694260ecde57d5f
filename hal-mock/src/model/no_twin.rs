//! Stands for `twin.rs` without the feature `onnx`.

use std::path::Path;

use aclguard_model_file::Description;

use super::ModelRun;
use crate::prelude::*;

pub(super) enum Twin {}

impl Twin {
    pub fn alone(path: &Path) -> Outcome<(Self, Description)> {
        fail(AclCode::GE_EXEC_MODEL_PATH_INVALID, needs_feature(path))
    }

    pub fn beside(path: &Path, _model: &Description) -> Result<Self, String> {
        Err(needs_feature(path))
    }

    pub fn within(_file: &[u8], _model: &Description) -> Result<Self, String> {
        Err("running its ONNX twin needs the feature `onnx` of aclguard-hal-mock".to_owned())
    }

    pub fn compute(&self, _run: &mut ModelRun) -> Result<(), String> {
        match *self {}
    }
}

fn needs_feature(path: &Path) -> String {
    format!("running {} needs the feature `onnx` of aclguard-hal-mock", path.display())
}
