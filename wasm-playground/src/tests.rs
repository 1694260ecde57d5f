//! The programs of the page's self-test, for `wasm-pack test --node`.

use serde_json::Value;
use wasm_bindgen::prelude::wasm_bindgen;
use wasm_bindgen_test::{console_log, wasm_bindgen_test};

use crate::Checker;

#[wasm_bindgen(module = "node:fs")]
extern "C" {
    #[wasm_bindgen(js_name = readFileSync)]
    fn read_file(path: &str, encoding: &str) -> String;
}

#[wasm_bindgen_test]
fn every_program_is_reported_as_natively() {
    // `cargo xtask playground` writes it.
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/generated/cases.data");
    let corpus: Value = serde_json::from_str(&read_file(path, "utf8")).unwrap();
    let mut checker = Checker::new();
    for (name, bytes) in corpus["files"].as_object().unwrap() {
        checker.attach(name, &serde_json::from_value::<Vec<u8>>(bytes.clone()).unwrap());
    }
    let cases = corpus["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let [name, text, native] = ["name", "text", "report"].map(|it| case[it].as_str().unwrap());
        checker.clear_sources();
        checker.set_source(name, text.to_owned());
        assert_eq!(checker.report(name).unwrap(), native, "{name}");
    }
    console_log!("{} programs are reported as natively", cases.len());
}
