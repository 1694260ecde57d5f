//! The descriptors of allocators, channels and queues. Only their lifetimes are followed.

use aclguard_hal::table::{Action, Returns, Role, Signature};

use super::{Contents, Replaces};
use crate::validator::call::DescriptorCall;
use crate::validator::decode::Decoder;
use crate::validator::prelude::*;

fn is_followed(kind: &ObjectKind) -> bool {
    *kind != ObjectKind::Other && !kind.is_memory()
}

impl Decoder<'_> {
    /// The creation or the release of such a descriptor.
    pub(in crate::validator) fn supplement_call(&self) -> Option<Call<'static>> {
        let signature = Some(self.function.signature()).filter(|it| it.header.is_supplement())?;
        Some(Call::Descriptor(
            match (signature.returns, signature.parameters.first().map(|it| it.role)) {
                (Returns::Creates(kind), _) if is_followed(&kind) => DescriptorCall::Create(kind),
                (_, Some(Role::Releases(kind))) if is_followed(&kind) => {
                    DescriptorCall::Destroy(kind, self.any(0))
                }
                _ => return None,
            },
        ))
    }
}

/// Those that any other function takes. None takes more than two, or two of one kind.
#[derive(Clone, Copy, Debug)]
pub(in crate::validator) struct Used([Option<(ObjectKind, Handle)>; 2]);

impl Used {
    pub const NONE: Self = Self([None; 2]);

    /// `first` gives the first argument that is a handle of a kind.
    pub fn new(signature: &Signature, first: impl Fn(ObjectKind) -> Option<Handle>) -> Self {
        let parameters = if signature.header.is_supplement() { signature.parameters } else { &[] };
        let mut kinds = parameters.iter().filter_map(|it| it.role.kind()).filter(is_followed);
        Self(core::array::from_fn(|_| kinds.next().and_then(|kind| Some((kind, first(kind)?)))))
    }

    /// Checks that each is live and of its type. Returns the call's verdict if it changes one.
    pub fn judge(self, base: &mut Validator, check: &mut Check, does: Action) -> Option<Verdict> {
        let mut last = None;
        for (kind, handle) in self.0.into_iter().flatten() {
            last = base.name_descriptor(check, handle, kind);
        }
        (does == Action::Keeps).then(|| {
            base.change_descriptor(check, last, Some(Contents::Kept), Replaces::Nothing, [])
        })
    }
}
