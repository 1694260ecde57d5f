//! The safe API checks the configuration file before the backend sees it.

use std::ffi::CString;

use aclguard_core::{Builder, Error, Rule};
use aclguard_hal_mock::MockNpu;

#[test]
fn a_good_file_starts_the_runtime_and_a_bad_one_names_its_rule() {
    let folder = tempfile::tempdir().unwrap();
    let start = |name: &str, text: Option<&str>| {
        let path = folder.path().join(name);
        text.into_iter().for_each(|text| std::fs::write(&path, text).unwrap());
        match Builder::new()
            .config(&CString::new(path.to_str().unwrap()).unwrap())
            .build(MockNpu::new())
        {
            Err(Error::Misuse(misuse)) => Err(misuse.rule()),
            other => Ok(other.unwrap().device_count().unwrap()),
        }
    };
    assert_eq!(start("good.json", Some(r#"{"err_msg_mode": "1"}"#)), Ok(2));
    assert_eq!(start("broken.json", Some("{")), Err(Rule::InitConfigSyntax));
    assert_eq!(start("missing.json", None), Err(Rule::InitConfigFile));
}
