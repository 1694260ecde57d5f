//! The plain values that the calls for models take and give.

use core::ffi::CStr;
use core::fmt;

use crate::handles::enumeration;
use crate::table;

/// The most batch sizes or resolutions that a model can list.
pub const MAX_GEARS: usize = table::known("ACL_MAX_BATCH_NUM") as usize;

const NAME_BYTES: usize = table::known("ACL_MAX_TENSOR_NAME_LEN") as usize;

/// Where a compiled model is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelSource<'a> {
    /// In the `.om` file at this path.
    File(&'a CStr),
    /// In these bytes, which are those of a whole file. On a board a backend needs them in device
    /// memory, where the safe API copies them itself.
    Memory(&'a [u8]),
}

/// How many bytes of device memory a model needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ModelSizes {
    /// For the intermediate results of a run.
    pub work: usize,
    /// For its weights.
    pub weights: usize,
}

/// Device memory that the caller lends to a model. The runtime allocates a part whose address is
/// null, and ignores that part's size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ModelMemory {
    /// Every run writes here.
    pub work: *mut u8,
    /// The load writes here, and every run reads it.
    pub weights: *mut u8,
    /// The size of each part.
    pub sizes: ModelSizes,
}

/// Which of a model's two lists of tensors is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What a run reads.
    Input,
    /// What a run writes.
    Output,
}

enumeration! {
    /// The type of a tensor's elements (`aclDataType`).
    DataType, "ACL_": DT_UNDEFINED FLOAT FLOAT16 BF16 DOUBLE INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32
    UINT64 BOOL STRING COMPLEX64 COMPLEX128
}

enumeration! {
    /// The layout of a tensor's elements (`aclFormat`).
    TensorFormat, "ACL_FORMAT_": UNDEFINED NCHW NHWC ND NC1HWC0 FRACTAL_Z HWCN NDHWC FRACTAL_NZ NCDHW
}

/// A tensor's name and dimensions, laid out as `aclmdlIODims`. A dimension of -1 varies.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct IoDims {
    name: [u8; NAME_BYTES],
    count: usize,
    dims: [i64; Self::MAX],
}

impl IoDims {
    /// The most dimensions that it holds.
    pub const MAX: usize = table::known("ACL_MAX_DIM_CNT") as usize;

    /// No name and no dimension.
    pub const EMPTY: Self = Self { name: [0; _], count: 0, dims: [0; _] };

    /// `None` for more than [`MAX`](Self::MAX) dimensions. The name is cut to 127 bytes.
    pub fn new(name: &CStr, dims: &[i64]) -> Option<Self> {
        let mut this = Self { count: dims.len(), ..Self::EMPTY };
        this.dims.get_mut(..dims.len())?.copy_from_slice(dims);
        let length = name.count_bytes().min(NAME_BYTES - 1);
        this.name[..length].copy_from_slice(&name.to_bytes()[..length]);
        Some(this)
    }

    /// The tensor's name, or an empty one.
    pub fn name(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.name).unwrap_or_default()
    }

    /// The dimensions, outermost first.
    pub fn dims(&self) -> &[i64] {
        &self.dims[..self.count.min(Self::MAX)]
    }
}

impl PartialEq for IoDims {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.dims()) == (other.name(), other.dims())
    }
}

impl Eq for IoDims {}

impl fmt::Debug for IoDims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("IoDims").field(&self.name()).field(&self.dims()).finish()
    }
}

#[cfg(test)]
mod tests {
    use core::mem::offset_of;

    use super::*;
    use crate::table::{Shape, TYPES};

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn dims_are_laid_out_as_in_c() {
        let listed = TYPES.iter().find(|(name, _)| *name == "aclmdlIODims");
        let Some((_, Shape::Struct(size, fields))) = listed else { panic!("{listed:?}") };
        let offsets =
            [offset_of!(IoDims, name), offset_of!(IoDims, count), offset_of!(IoDims, dims)];
        assert_eq!(size_of::<IoDims>(), *size);
        assert!(fields.iter().map(|field| field.2).eq(offsets));
    }

    #[test]
    fn dims_hold_what_fits() {
        let mut long = [b'x'; 200];
        long[199] = 0;
        let dims = IoDims::new(CStr::from_bytes_with_nul(&long).unwrap(), &[7; 128]).unwrap();
        assert_eq!((dims.name().count_bytes(), dims.dims()), (127, &[7; 128][..]));
        assert_eq!(IoDims::new(c"", &[7; 129]), None);
    }
}
