//! Builds both the whole module and its starter.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=Cargo.toml");
    println!("cargo::rustc-check-cfg=cfg(whole)");
    if var("CARGO_PKG_NAME").is_ok_and(|name| name.ends_with("starter")) {
        return;
    }
    println!("cargo::rustc-cfg=whole");
    // The source readers recurse, and the linker's default stack is one MiB.
    if var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        println!("cargo::rustc-link-arg-cdylib=-zstack-size={}", 16 << 20);
    }
}
