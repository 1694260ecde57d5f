//! `wasm-bindgen --target web`, as `wasm-pack` would run it. The library builds in a fraction of the
//! time of those two commands, and its version cannot drift from the one that the module was built with.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [module, name, folder] = arguments.as_slice() else {
        bail!("usage: aclguard-bindgen MODULE.wasm NAME FOLDER");
    };
    Bindgen::new()
        .input_path(module)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(folder)
}
