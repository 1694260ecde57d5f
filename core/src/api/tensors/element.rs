//! The types that a tensor can hold.

use bytemuck::Pod;

use crate::api::prelude::*;

/// A wrong data type would let an operator pass the end of its buffer, so no other crate names one.
mod sealed {
    pub trait Sealed {
        const HCCL_TYPE: aclguard_hal::HcclType;
    }
}

/// A number that a tensor can hold, and ranks can exchange. The feature `half` adds the `f16` and `bf16` of that crate.
pub trait Element: Pod + sealed::Sealed {
    /// The vendor's name for the type.
    const DATA_TYPE: DataType;
}

/// An [`Element`] that is a float of 16 or 32 bits.
pub trait Float: Element {}

macro_rules! elements {
    ($($type:ty: $name:ident $hccl:ident $(+ $trait:ident)?),*) => {$(
        impl sealed::Sealed for $type {
            const HCCL_TYPE: aclguard_hal::HcclType = aclguard_hal::HcclType::$hccl;
        }

        impl Element for $type {
            const DATA_TYPE: DataType = DataType::$name;
        }

        $(impl $trait for $type {})?
    )*};
}

elements! {
    u8: UINT8 UINT8, i8: INT8 INT8, i16: INT16 INT16, i32: INT32 INT32, i64: INT64 INT64,
    f32: FLOAT FP32 + Float, f64: DOUBLE FP64
}
#[cfg(feature = "half")]
elements!(half::f16: FLOAT16 FP16 + Float, half::bf16: BF16 BFP16 + Float);
