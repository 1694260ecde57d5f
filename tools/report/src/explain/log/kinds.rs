//! What a code says about the failure behind it.

use super::calls::{Call, Library};
use crate::explain::code::Code;

impl Code {
    /// Whether a task failed on the device, some time before the call that returned this.
    pub(super) fn is_device_fault(self) -> bool {
        matches!(
            self.number(),
            507011 | 507013 | 507015 | 507016 | 507018 | 507035 | 507036 | 507042
                ..=507045 | 507049 | 507050 | 507057
        )
    }

    /// Whether an earlier task faulted or ran out of time.
    pub(super) fn is_of_earlier_task(self) -> bool {
        self.is_device_fault()
            || matches!(self.number(), 107020 | 507014 | 507017 | 507034 | 507046..=507048)
    }

    /// Whether it says only that something inside a library failed.
    pub(super) fn is_generic(self) -> bool {
        matches!(self, Self::Hccl(4 | 15))
            || matches!(self.number(), 361001 | 500000..=500004 | 545000 | 561000 | 561103)
    }

    /// Whether a library may return this in place of `inner`, which it met.
    pub(super) fn may_stand_for(self, inner: Self) -> bool {
        let lacks_memory =
            matches!(self, Self::Hccl(3 | 24)) || matches!(self.number(), 200000 | 245000 | 245002);
        self.is_generic() || (lacks_memory && inner.number() == 207001)
    }

    pub(super) fn is_bad_model_id(self) -> bool {
        matches!(self.number(), 100011 | 145003)
    }

    /// The library that it belongs to. Any may pass on a code of the runtime.
    pub(super) fn library(self) -> Option<Library> {
        match (self, self.number() / 1000) {
            (Self::Hccl(_), _) => Some(Library::Collective),
            (Self::Media(_), _) => Some(Library::Media),
            (_, 161 | 361 | 561) => Some(Library::Operator),
            (_, 145 | 245 | 545) => Some(Library::Model),
            _ => (self.number() == 500002).then_some(Library::Model),
        }
    }

    /// Whether it may be the result of a call that the log names near it.
    pub(super) fn may_come_from(self, call: &Call) -> bool {
        match self {
            Self::Acl(_) => !(self.is_bad_model_id() && call.loads_model()),
            Self::Hccl(_) | Self::Media(_) => self.library() == Some(call.library()),
        }
    }
}
