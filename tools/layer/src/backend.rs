//! A call through our Rust backend counts as made by the program's own line.

use std::sync::Mutex;

use aclguard_layer_judge::report::Symbols;
use rustc_hash::FxHashMap;

use crate::process::lock;
use crate::threads::Uncancellable;
use crate::{loader, scripts, unwind};

/// With the origin of each return address that has been chosen.
pub struct Backend(Mutex<(Symbols, FxHashMap<usize, u64>)>);

impl Default for Backend {
    fn default() -> Self {
        Self(Mutex::new((Symbols::new(loader::describe), FxHashMap::default())))
    }
}

impl Backend {
    /// The origin of the calling thread's call, which returns to this address.
    pub fn origin(&self, return_address: u64) -> u64 {
        let frames = unwind::frames_from(return_address as usize);
        // It reads debug information, where a pending cancellation would unwind it.
        let _uncancellable = Uncancellable::new();
        let (symbols, origins) = &mut *lock(&self.0);
        let own = symbols.programs_frame(&frames);
        *origins.entry(own).or_insert_with(|| scripts::describe(symbols.look_up(own)))
    }
}
