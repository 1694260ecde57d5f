//! Builds each of the three modules.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=Cargo.toml");
    println!("cargo::rustc-check-cfg=cfg(whole)");
    let is_whole = var("CARGO_PKG_NAME").is_ok_and(|name| name == "aclguard-playground");
    if is_whole {
        println!("cargo::rustc-cfg=whole");
    }
    if var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        // `wasm-bindgen` reads this section, which stripping the names would remove.
        println!("cargo::rustc-link-arg=--keep-section=target_features");
        // The source readers recurse, and the linker's default stack is one MiB.
        if is_whole {
            println!("cargo::rustc-link-arg=-zstack-size={}", 16 << 20);
        }
    }
}
