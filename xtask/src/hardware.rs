//! The contract suite on the installed CANN.

use anyhow::Result;

use crate::shell::{cargo, run};

pub fn test() -> Result<()> {
    run(&mut cargo("run --locked --package aclguard-hal-contract --example hardware"))
}
