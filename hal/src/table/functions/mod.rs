//! Every function but the operators, with what it does. Each file's rows are sorted by name.
//!
//! ```text
//! HEADER name(ROLE parameter[count]! "C type", ...) -> RETURNS "C type": ACTION = "pyACL spelling";
//! ```
//!
//! `[count]` names the parameter that holds an array's length, and `!` says that the vendor refuses NULL.
//! With no arrow the function returns an `aclError`. The action and the spelling are optional.

mod dvpp;
mod hccl;
mod kernels;
mod mdl;
mod nn;
mod op;
mod prof;
mod rt;

use self::hccl::hccl;
use self::{dvpp::dvpp, kernels::kernels, mdl::mdl, nn::nn, op::op, prof::prof, rt::rt};
use super::{Action, Field, Header, ObjectKind, Parameter, Returns, Role, Signature, known, same};

const fn index_of(names: &[&str], name: &str) -> u8 {
    let mut index = 0;
    while !same(names[index], name) {
        index += 1;
    }
    index as u8
}

/// The last of its arguments, so that a default can stand before an optional part of a row.
macro_rules! last {
    ($only:expr) => {
        $only
    };
    ($default:expr, $given:expr) => {
        $given
    };
}

macro_rules! action {
    (Sets($field:ident)) => { Action::Sets(Field::$field) };
    (Gets($setter:ident)) => { Action::Gets(Function::$setter) };
    ($($action:tt)*) => { Action::$($action)* };
}

macro_rules! returns {
    (IntOr($value:expr)) => { Returns::IntOr($value) };
    ($returns:ident $(($kind:ident))?) => { Returns::$returns $((ObjectKind::$kind))? };
}

macro_rules! functions {
    ($({$(
        $header:ident $(($file:literal))? $name:ident($(
            $role:ident $(($kind:ident))? $parameter:ident $([$count:ident])? $(! $($never:lifetime)?)? $c_type:literal
        ),*)
        $(-> $returns:ident $(($($of:tt)*))? $return_type:literal)?
        $(: $action:ident $(($($on:tt)*))?)?
        $(= $pyacl:literal)?;
    )*})*) => {
        /// A vendor function, under its C name.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $($($name,)*)*
        }

        impl Function {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];
        }

        const FILES: &[&[Function]] = &[$(&[$(Function::$name,)*],)*];

        static SIGNATURES: &[Signature] = &[$($(
            Signature {
                header: Header::$header $(($file))?,
                name: stringify!($name),
                parameters: const {
                    let _names: &[&str] = &[$(stringify!($parameter)),*];
                    &[$(Parameter {
                        count: last!(None $(, Some(index_of(_names, stringify!($count))))?),
                        is_required: last!(false $(, true $($never)?)?),
                        ..Parameter::new(Role::$role $((ObjectKind::$kind))?, stringify!($parameter), $c_type)
                    }),*]
                },
                returns: last!(Returns::Code $(, returns!($returns $(($($of)*))?))?),
                return_type: last!("aclError" $(, $return_type)?),
                action: last!(Action::Other $(, action!($action $(($($on)*))?))?),
                pyacl: last!(None $(, Some($pyacl))?),
            },
        )*)*];
    };
}

// Each file's macro adds its rows, and hands them to the next.
rt! { hccl mdl prof dvpp nn op kernels functions }

impl Function {
    pub const fn signature(self) -> &'static Signature {
        &SIGNATURES[self as usize]
    }

    pub const fn name(self) -> &'static str {
        self.signature().name
    }

    pub fn named(name: &str) -> Option<Self> {
        FILES
            .iter()
            .find_map(|file| Some(file[file.binary_search_by_key(&name, |it| it.name()).ok()?]))
    }
}
