//! The descriptors of allocators, channels and queues. Only their lifetimes are followed.

use aclguard_hal::table::{Action, Returns, Role};

use super::{Contents, Replaces};
use crate::validator::call::DescriptorCall;
use crate::validator::decode::Decoder;
use crate::validator::prelude::*;

/// A call that is not modelled, apart from the descriptors that it takes.
#[derive(Clone, Copy, Debug)]
pub struct Passed {
    /// No function takes more, or two of one kind.
    used: [Option<(ObjectKind, Handle)>; 2],
    keeps_last: bool,
}

fn is_followed(kind: &ObjectKind) -> bool {
    *kind != ObjectKind::Other && !kind.is_memory()
}

impl Decoder<'_> {
    /// `None` unless the function makes or takes such a descriptor.
    pub(in crate::validator) fn supplement_call(&self) -> Option<Call<'static>> {
        let signature = Some(self.function.signature()).filter(|it| it.header.is_supplement())?;
        if let Returns::Creates(kind) = signature.returns {
            return is_followed(&kind).then_some(Call::Descriptor(DescriptorCall::Create(kind)));
        }
        let kinds = signature.parameters.iter().filter_map(|it| it.role.kind()).filter(is_followed);
        let mut handles = kinds.filter_map(|kind| Some((kind, self.first(kind)?)));
        let (kind, handle) = handles.next()?;
        Some(Call::Descriptor(if signature.position(Role::Releases(kind)).is_some() {
            DescriptorCall::Destroy(kind, handle)
        } else {
            let used = [Some((kind, handle)), handles.next()];
            DescriptorCall::Pass(Passed { used, keeps_last: signature.action == Action::Keeps })
        }))
    }
}

impl Passed {
    pub(in crate::validator) fn judge(self, base: &mut Validator, check: &mut Check) -> Verdict {
        let mut last = None;
        for (kind, handle) in self.used.into_iter().flatten() {
            last = base.name_descriptor(check, handle, kind);
        }
        let kept = last.filter(|_| self.keeps_last);
        base.change_descriptor(check, kept, Some(Contents::Kept), Replaces::Nothing, [])
    }
}
