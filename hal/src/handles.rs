//! The vendor's opaque handles.

use core::ffi::c_void;
use core::num::NonZeroUsize;

macro_rules! raw_handle {
    ($name:ident, $c_type:literal) => {
        #[doc = concat!("A non-null `", $c_type, "`. It is a key, and is never dereferenced.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub NonZeroUsize);

        impl $name {
            /// Wraps the C value; `None` for NULL.
            pub fn from_ptr(pointer: *mut c_void) -> Option<Self> {
                NonZeroUsize::new(pointer.expose_provenance()).map(Self)
            }

            /// The C value.
            pub fn as_ptr(self) -> *mut c_void {
                core::ptr::with_exposed_provenance_mut(self.0.get())
            }
        }
    };
}

raw_handle!(RawContext, "aclrtContext");
raw_handle!(RawStream, "aclrtStream");
raw_handle!(RawEvent, "aclrtEvent");
raw_handle!(RawNotify, "aclrtNotify");
raw_handle!(RawGraph, "aclmdlRI");
raw_handle!(RawTaskGroup, "aclrtTaskGrp");
raw_handle!(RawModelDesc, "aclmdlDesc *");
raw_handle!(RawDataset, "aclmdlDataset *");
raw_handle!(RawDataBuffer, "aclDataBuffer *");
raw_handle!(RawTensorDesc, "aclTensorDesc *");
raw_handle!(RawAipp, "aclmdlAIPP *");
raw_handle!(RawProfilingConfig, "aclprofConfig *");
raw_handle!(RawSubscriptionConfig, "aclprofSubscribeConfig *");
raw_handle!(RawStepInfo, "aclprofStepInfo *");
raw_handle!(RawStamp, "void *");
raw_handle!(RawChannel, "acldvppChannelDesc *");
raw_handle!(RawPicture, "acldvppPicDesc *");
raw_handle!(RawPictureBatch, "acldvppBatchPicDesc *");
raw_handle!(RawPacket, "acldvppStreamDesc *");
raw_handle!(RawDecoder, "aclvdecChannelDesc *");
raw_handle!(RawEncoder, "aclvencChannelDesc *");
raw_handle!(RawCommunicator, "HcclComm");

/// The id of a loaded model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RawModel(pub u32);

/// A set of the vendor's flag bits that keeps bits it has no name for.
macro_rules! flags {
    ($(#[$doc:meta])* $name:ident, $prefix:literal: $($flag:ident)*) => {
        flags!($(#[$doc])* $name(u32), $prefix: $($flag)*);
    };
    ($(#[$doc:meta])* $name:ident($bits:ty), $prefix:literal: $($flag:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name(pub $bits);

        impl $name {
            $(
                #[doc = concat!("`", $prefix, stringify!($flag), "`")]
                pub const $flag: Self = Self($crate::table::known(concat!($prefix, stringify!($flag))) as $bits);
            )*

            /// Whether any bit of `other` is set.
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }
        }

        impl core::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }
    };
}
pub(crate) use flags;

/// One of the vendor's enumerations, which keeps values that it has no name for.
macro_rules! enumeration {
    ($(#[$doc:meta])* $name:ident, $prefix:literal: $($value:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(pub i32);

        impl $name {
            $(
                #[doc = concat!("`", $prefix, stringify!($value), "`")]
                pub const $value: Self = Self($crate::table::known(concat!($prefix, stringify!($value))) as i32);
            )*
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                match *self {
                    $(Self::$value => f.write_str(stringify!($value)),)*
                    Self(other) => write!(f, concat!(stringify!($name), "({})"), other),
                }
            }
        }
    };
}
pub(crate) use enumeration;
