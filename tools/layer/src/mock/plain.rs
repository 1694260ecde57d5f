//! The functions whose rows say all that they do: they create, destroy, set or get a description.

use std::num::NonZeroUsize;

use aclguard_hal::table::{Action, Function, Header, ObjectKind, Returns, Role};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::Handle;

use super::words::IntoWord;
use super::{Refusal, Result};

pub fn covers(function: Function) -> bool {
    let signature = function.signature();
    let is_plain = |kind| signature.header == Header::Dvpp && kind != ObjectKind::Other;
    match (signature.action, signature.returns, signature.parameters) {
        (Action::Sets(_) | Action::Gets(_), ..) => true,
        (_, Returns::Creates(kind), []) => is_plain(kind),
        (.., [only]) => matches!(only.role, Role::Releases(kind) if is_plain(kind)),
        _ => false,
    }
}

/// `handled` is the result of the function's handler, if it has one.
pub fn call(npu: &MockNpu, function: Function, words: &[u64], handled: Option<u64>) -> Result<u64> {
    let (signature, handle) = (function.signature(), NonZeroUsize::new(words[0] as usize));
    let handle = handle.map(Handle::<()>::new);
    let setting = |setter, new| {
        npu.setting(handle.ok_or_else(|| Refusal::invalid("an argument is NULL"))?, setter, new)
    };
    match (signature.action, handled) {
        // Its getter may have no handler. A picture keeps no settings, and has handlers for all.
        (Action::Sets(_), Some(result)) => {
            Ok(setting(function, Some(words[1])).map_or(result, |_| 0))
        }
        (_, Some(result)) => Ok(result),
        (Action::Sets(_), None) => setting(function, Some(words[1])).map(|_| 0),
        // The description of a packet that the encoder gave out has no settings.
        (Action::Gets(setter), None) => Ok(setting(setter, None).unwrap_or(0)),
        _ if signature.parameters.is_empty() => Ok(npu.create_descriptor(())?.into_word()),
        _ => npu.destroy_descriptor(handle).map(|()| 0),
    }
}
