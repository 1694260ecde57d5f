//! Backends behind pointers, and the kinds of path.

use std::path::PathBuf;
use std::sync::Arc;

use aclguard_core::boxed::Backend;
use aclguard_core::{Hal, Invalid, Runtime};

use crate::models::{doubler, run_once};
use crate::{assert_clean, invalid, npu, open};

#[test]
fn a_backend_works_behind_any_pointer() {
    fn round_trip(backend: impl Hal + 'static) -> Vec<u8> {
        let device = Runtime::new(backend).unwrap().device(0).unwrap();
        device.buffer_from(&[7_u8, 8]).unwrap().to_vec().unwrap()
    }
    let npu = npu(1);
    let (boxed, shared): (Backend, Arc<dyn Hal + Send + Sync>) =
        (Box::new(npu.clone()), Arc::new(npu.clone()));
    assert_eq!(
        [round_trip(boxed), round_trip(shared), round_trip(Box::new(npu.clone()))],
        [[7, 8]; 3]
    );
    assert_clean(&npu);
}

#[test]
#[cfg_attr(miri, ignore = "it writes a file")]
fn a_model_loads_from_any_kind_of_path() {
    let (npu, folder) = (npu(0), tempfile::tempdir().unwrap());
    let (device, path) = (open(&npu), folder.path().join("模型 1.om"));
    std::fs::write(&path, doubler(&npu, &[2]).build()).unwrap();
    let text = path.to_str().unwrap();
    let in_c = std::ffi::CString::new(text).unwrap();
    let loads = [
        device.load_model(text),
        device.load_model(path.as_path()),
        device.load_model(PathBuf::from(text)),
        device.load_model(in_c.as_c_str()),
    ];
    for model in loads {
        assert_eq!(run_once(&device, &mut model.unwrap()).unwrap(), [2, 4]);
    }
    assert_eq!(invalid(device.load_model("a\0b.om")), Invalid::NulInPath);
}
