//! The callbacks that `aclInit` and `aclFinalize` run.

use std::num::NonZeroUsize;

use aclguard_hal::table::known;

use crate::prelude::*;

/// The only kind of which there may be several.
const OTHER: i64 = known("ACL_REG_TYPE_OTHER");

/// When a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub enum Moment {
    Init,
    Finalize,
}

/// A callback with its argument.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub struct Hook {
    pub moment: Moment,
    /// An `aclRegisterCallbackType`.
    pub kind: i64,
    pub function: NonZeroUsize,
    pub data: usize,
}

#[derive(Default)]
pub(crate) struct Hooks(Vec<Hook>);

#[doc(hidden)]
impl MockNpu {
    pub fn add_hook(&self, hook: Hook) -> Outcome {
        self.shared.with(|state| {
            let is_free = hook.kind == OTHER
                || !state.hooks.0.iter().any(|it| (it.moment, it.kind) == (hook.moment, hook.kind));
            require(
                is_free,
                AclCode::INTERNAL_ERROR,
                format_args!("the kind {} already has a callback", hook.kind),
            )?;
            state.hooks.0.push(hook);
            Ok(())
        })
    }

    pub fn remove_hook(&self, moment: Moment, kind: i64, function: NonZeroUsize) -> Outcome {
        self.shared.with(|state| {
            let index = state
                .hooks
                .0
                .iter()
                .position(|it| (it.moment, it.kind, it.function) == (moment, kind, function));
            let missing =
                || Failure::new(AclCode::INTERNAL_ERROR, "that callback is not registered");
            index.map(|index| _ = state.hooks.0.remove(index)).ok_or_else(missing)
        })
    }

    /// In the order in which they run.
    pub fn hooks(&self, moment: Moment) -> Vec<Hook> {
        let mut hooks = self.shared.with(|state| state.hooks.0.clone());
        hooks.retain(|hook| hook.moment == moment);
        hooks.sort_by_key(|hook| hook.kind);
        hooks
    }

    pub fn is_initialized(&self) -> bool {
        self.shared.with(|state| state.lifecycle.is_initialized())
    }
}
