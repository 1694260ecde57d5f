//! The vendor's functions and constants, declared once for every crate of the workspace.
//!
//! Not part of the public API.

pub mod aipp;
mod codes;
mod constants;
mod enums;
mod functions;
pub mod hccl;
mod kinds;
mod operators;
mod parameters;
mod signature;
mod types;

pub use codes::CODES;
pub use constants::CONSTANTS;
pub use enums::ENUMS;
pub use functions::Function;
pub use kinds::ObjectKind;
pub use operators::{Callee, Operator};
pub use signature::{Action, Field, Header, Number, Parameter, Returns, Role, Signature};
pub use types::{Shape, TYPES};

/// The value of the constant or return code called `name`.
pub const fn constant(name: &str) -> Option<i64> {
    let mut index = 0;
    while index < CONSTANTS.len() {
        if same(CONSTANTS[index].0, name) {
            return Some(CONSTANTS[index].1);
        }
        index += 1;
    }
    index = 0;
    while index < CODES.len() {
        if same(CODES[index].1, name) {
            return Some(CODES[index].0 as i64);
        }
        index += 1;
    }
    None
}

/// [`constant`] for `const` items, where a wrong name stops the build.
pub const fn known(name: &str) -> i64 {
    constant(name).expect("not a constant of the vendor's headers")
}

/// String equality, which `==` does not yet give to a `const fn`.
const fn same(left: &str, right: &str) -> bool {
    let (left, right) = (left.as_bytes(), right.as_bytes());
    if left.len() != right.len() {
        return false;
    }
    let mut index = left.len();
    while index > 0 && left[index - 1] == right[index - 1] {
        index -= 1;
    }
    index == 0
}

/// Whether a word of memory ends an `aclrtValueWait` with this flag and value.
pub const fn ends_value_wait(word: u64, flag: i64, value: u64) -> bool {
    match flag {
        _ if flag == const { known("ACL_STREAM_WAIT_VALUE_GEQ") } => {
            word.wrapping_sub(value) as i64 >= 0
        }
        _ if flag == const { known("ACL_STREAM_WAIT_VALUE_EQ") } => word == value,
        _ if flag == const { known("ACL_STREAM_WAIT_VALUE_AND") } => word & value != 0,
        _ => !(word | value) != 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_function_is_found_by_its_name() {
        for &function in Function::ALL {
            assert_eq!(Function::named(function.name()), Some(function));
        }
        assert_eq!(Function::named("aclrtMalloC"), None);
    }

    #[test]
    fn constants_and_codes_share_one_look_up() {
        assert_eq!(constant("ACL_EVENT_TIME_LINE"), Some(8));
        assert_eq!(constant("ACL_ERROR_RT_CONTEXT_NULL"), Some(107002));
        assert_eq!(constant("ACL_EVENT_TIME_LIN"), None);
    }

    #[test]
    fn integers_convert_as_in_c() {
        let [device] = Function::aclrtSetDevice.signature().parameters else { panic!() };
        assert_eq!(device.convert(0xFFFF_FFFF), -1);
        let [_, flag] = Function::aclrtCreateEventWithFlag.signature().parameters else { panic!() };
        assert_eq!(flag.convert(-1), 0xFFFF_FFFF);
    }
}
