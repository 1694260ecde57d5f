//! What a row of the function table says.

/// The vendor header that declares a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    BaseRt,
    Rt,
    BaseMdl,
    Mdl,
    Prof,
    Dvpp,
}

impl Header {
    /// Its path below the include folder.
    pub const fn path(self) -> &'static str {
        match self {
            Self::BaseRt => "acl/acl_base_rt.h",
            Self::Rt => "acl/acl_rt.h",
            Self::BaseMdl => "acl/acl_base_mdl.h",
            Self::Mdl => "acl/acl_mdl.h",
            Self::Prof => "acl/acl_prof.h",
            Self::Dvpp => "acl/ops/acl_dvpp.h",
        }
    }
}

/// What a function does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An integer, enumerator or set of flags.
    Int,
    Float,
    /// A C string that is read.
    Text,
    Context,
    Stream,
    Event,
    Notify,
    /// Any other opaque handle.
    Handle,
    /// An untyped address: device memory, host memory or user data.
    Memory,
    /// The address of a structure or array.
    Data,
    /// The address of a variable that receives a result.
    Out,
    Callback,
    /// A structure passed by value.
    Struct,
    /// Any number of further arguments.
    Variadic,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub role: Role,
    pub name: &'static str,
    pub c_type: &'static str,
}

impl Parameter {
    /// The value that arrives when C passes `value` for this integer parameter. 64-bit unsigned
    /// values keep their bits.
    pub fn convert(&self, value: i64) -> i64 {
        match self.c_type.trim_start_matches("const ") {
            "size_t" | "uint64_t" | "int64_t" => value,
            "uint32_t" => i64::from(value as u32),
            "uint16_t" | "aclFloat16" => i64::from(value as u16),
            "int16_t" => i64::from(value as i16),
            "uint8_t" => i64::from(value as u8),
            "int8_t" => i64::from(value as i8),
            _ => i64::from(value as i32),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub header: Header,
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    pub returns: &'static str,
    pub pyacl: Option<&'static str>,
}

macro_rules! functions {
    (@pyacl) => { None };
    (@pyacl $spelling:literal) => { Some($spelling) };
    ($($header:ident $name:ident($($role:ident $parameter:ident $c_type:literal),*) -> $returns:literal $(= $pyacl:literal)?;)*) => {
        /// A vendor function, under its C name.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $($name,)*
        }

        const SIGNATURES: &[super::Signature] = &[$(
            super::Signature {
                header: super::Header::$header,
                name: stringify!($name),
                parameters: &[$(
                    super::Parameter { role: super::Role::$role, name: stringify!($parameter), c_type: $c_type },
                )*],
                returns: $returns,
                pyacl: functions!(@pyacl $($pyacl)?),
            },
        )*];

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub const fn signature(self) -> &'static super::Signature {
                &SIGNATURES[self as usize]
            }

            pub const fn name(self) -> &'static str {
                self.signature().name
            }

            pub fn named(name: &str) -> Option<Self> {
                let index = SIGNATURES.binary_search_by(|signature| signature.name.cmp(name)).ok()?;
                Self::ALL.get(index).copied()
            }
        }
    };
}
pub(super) use functions;
