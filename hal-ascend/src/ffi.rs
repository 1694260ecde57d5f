//! The vendor's functions as Rust sees them. `build.rs` writes their signatures from the table.
#![allow(non_snake_case)]

use core::ffi::{c_char, c_int, c_void};

use aclguard_hal::{AclCode, CallbackFn, FrameCallback, HalError, HalResult};

/// An `aclError`.
#[repr(transparent)]
pub struct Status(c_int);

/// What a C function returns, as a result.
pub trait Returned {
    type Value;

    fn into_result(self) -> HalResult<Self::Value>;
}

impl Returned for Status {
    type Value = ();

    fn into_result(self) -> HalResult<()> {
        AclCode(self.0).into_result()
    }
}

macro_rules! returned_as_they_are {
    ($($type:ty),*) => {$(
        impl Returned for $type {
            type Value = Self;

            fn into_result(self) -> HalResult<Self> {
                Ok(self)
            }
        }
    )*};
}

returned_as_they_are!((), c_int, u8, u32, u64, usize, *const c_char, *mut c_void);

/// The symbol of the link-time table, distinct for each release that can share a program.
#[cfg(any(target_os = "linux", target_os = "none"))]
macro_rules! table_symbol {
    () => {
        concat!(
            "aclguard_linked_functions_",
            env!("CARGO_PKG_VERSION_MAJOR"),
            "_",
            env!("CARGO_PKG_VERSION_MINOR")
        )
    };
}

/// Stable Rust has no weak references, so the assembler lays out a `Functions` of them: a symbol
/// that no library defines becomes NULL. Unlike `.weak`, `.weakref` leaves a program's own
/// definitions and references as they are.
#[cfg(any(target_os = "linux", target_os = "none"))]
macro_rules! weak_entry {
    ($name:ident) => {
        concat!(
            concat!(".weakref ", table_symbol!(), stringify!($name), ", ", stringify!($name)),
            concat!("\n.dc.a ", table_symbol!(), stringify!($name)),
        )
    };
}

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $returns:ty;)*) => {
        /// Each function's address, if the library has it.
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct Functions {
            $(pub $name: Option<unsafe extern "C" fn($($type),*) -> $returns>,)*
        }

        /// Each call is safe under the conditions of the C function of its name.
        #[expect(clippy::too_many_arguments, reason = "the signatures are the vendor's")]
        #[expect(dead_code, reason = "some are called only through their addresses")]
        impl Functions {
            $(
                #[inline]
                pub unsafe fn $name(&self, $($parameter: $type),*) -> HalResult<<$returns as Returned>::Value> {
                    let function = self.$name.ok_or(HalError::Unsupported(stringify!($name)))?;
                    // SAFETY: the caller meets the function's conditions.
                    unsafe { function($($parameter),*) }.into_result()
                }
            )*

            /// # Safety
            ///
            /// `find` must give the vendor's function of that name, in a library that stays loaded.
            #[cfg(feature = "std")]
            pub unsafe fn resolve(find: impl Fn(&str) -> Option<core::ptr::NonNull<c_void>>) -> Self {
                Self {
                    $($name: find(stringify!($name)).map(|address| {
                        // SAFETY: the table holds that function's signature.
                        unsafe {
                            core::mem::transmute::<*mut c_void, unsafe extern "C" fn($($type),*) -> $returns>(
                                address.as_ptr(),
                            )
                        }
                    }),)*
                }
            }
        }

        #[cfg(any(target_os = "linux", target_os = "none"))]
        core::arch::global_asm!(
            concat!(".pushsection .data.rel.ro.", table_symbol!(), ",\"aw\""),
            ".balign 8",
            concat!(".globl ", table_symbol!()),
            concat!(".hidden ", table_symbol!()),
            concat!(table_symbol!(), ":"),
            $(weak_entry!($name),)*
            ".popsection",
        );
    };
}

include!(concat!(env!("OUT_DIR"), "/functions.rs"));

#[cfg(any(target_os = "linux", target_os = "none"))]
impl Functions {
    /// Inline, so that the one strong reference exists only in programs that call this. It makes a
    /// forgotten library a link error, and keeps `--as-needed` from dropping the library.
    #[inline]
    pub fn linked() -> Self {
        unsafe extern "C" {
            fn aclInit();
        }
        let mut functions = Self::weak();
        // SAFETY: only the address is taken here; the field has the table's signature.
        functions.aclInit = Some(unsafe { with_signature(aclInit) });
        functions
    }

    #[inline(never)]
    fn weak() -> Self {
        unsafe extern "C" {
            #[link_name = table_symbol!()]
            static TABLE: Functions;
        }
        // SAFETY: the assembler laid out one address or NULL for each field, and nothing writes them.
        unsafe { TABLE }
    }
}

/// # Safety
///
/// `F` must be the function pointer type of `function`.
#[cfg(any(target_os = "linux", target_os = "none"))]
unsafe fn with_signature<F>(function: unsafe extern "C" fn()) -> F {
    // SAFETY: function pointers have one size, and the caller vouches for the type.
    unsafe { core::mem::transmute_copy(&function) }
}

/// An ELF note with this owner and no contents. It tells `aclguard run` to look further up the stack
/// for the line that made a call.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".note.aclguard")]
static NOTE: [u32; 6] = [9, 0, 1, u32::from_ne_bytes(*b"aclg"), u32::from_ne_bytes(*b"uard"), 0];
