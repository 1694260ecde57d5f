//! What the `Models` trait lacks of tensor descriptions.

use aclguard_hal::table::known;
use aclguard_model_file::tensor_size;

use super::TensorDesc;
use crate::prelude::*;

const ND: i32 = known("ACL_FORMAT_ND") as i32;
const NCHW: i32 = known("ACL_FORMAT_NCHW") as i32;
const NHWC: i32 = known("ACL_FORMAT_NHWC") as i32;
const HWCN: i32 = known("ACL_FORMAT_HWCN") as i32;
const NC1HWC0: i32 = known("ACL_FORMAT_NC1HWC0") as i32;
const FRACTAL_Z: i32 = known("ACL_FORMAT_FRACTAL_Z") as i32;
const FRACTAL_NZ: i32 = known("ACL_FORMAT_FRACTAL_NZ") as i32;

/// Where the batch, the channels, the height and the width stand in a shape of this format.
fn axes(format: i32) -> Option<[usize; 4]> {
    match format {
        NCHW => Some([0, 1, 2, 3]),
        NHWC => Some([0, 3, 1, 2]),
        HWCN => Some([3, 2, 0, 1]),
        _ => None,
    }
}

impl TensorDesc {
    /// The count is 0 if a dimension is open, or if it overflows.
    pub fn element_count(&self) -> u64 {
        let times = |count: u64, &dim: &i64| count.checked_mul(dim.try_into().ok()?);
        self.dims.iter().try_fold(1, times).unwrap_or(0)
    }

    fn dims_in(&self, target: i32) -> Outcome<Vec<i64>> {
        let source = self.format.0;
        let pictures = || match (axes(source), &self.dims[..]) {
            (Some(axes), dims @ [_, _, _, _]) if dims.iter().all(|&dim| dim >= 0) => {
                Ok(axes.map(|axis| dims[axis]))
            }
            _ => fail(AclCode::GE_SHAPE_INVALID, "the shape needs 4 dimensions, none of them open"),
        };
        let blockless = "a fractal format needs a block size, which no `aclFormat` states";
        match (source, target, axes(target)) {
            (NCHW | NHWC | HWCN, _, Some(axes)) if source != target => {
                let mut dims = vec![0; 4];
                axes.into_iter().zip(pictures()?).for_each(|(axis, dim)| dims[axis] = dim);
                Ok(dims)
            }
            (NCHW | NHWC, NC1HWC0, _) => {
                let block = match tensor_size(self.data_type, &[1]) {
                    None => return fail(AclCode::GE_DATATYPE_INVALID, "the data type has no size"),
                    Some(1) => 32,
                    Some(_) => 16,
                };
                let [batch, channels, height, width] = pictures()?;
                Ok(vec![
                    batch,
                    (channels as u64).div_ceil(block) as i64,
                    height,
                    width,
                    block as i64,
                ])
            }
            (ND | NCHW | NHWC, FRACTAL_NZ, _) => fail(AclCode::GE_SHAPE_INVALID, blockless),
            (NCHW | NHWC | HWCN, FRACTAL_Z, _) => {
                pictures().and(fail(AclCode::GE_DATATYPE_INVALID, blockless))
            }
            (ND, FRACTAL_Z, _) => fail(AclCode::GE_FAILURE, blockless),
            _ if source.max(target) > 0xFF => {
                Err(Failure::unsupported("a format with a block size"))
            }
            _ => fail(
                AclCode::GE_FORMAT_INVALID,
                format!("a shape of format {source} cannot be given format {target}"),
            ),
        }
    }
}

#[doc(hidden)]
impl MockNpu {
    /// Reads or changes a description. `access` runs under the lock, so it must not call the NPU.
    pub fn tensor_desc<R>(
        &self,
        tensor: RawTensorDesc,
        access: impl FnOnce(&mut TensorDesc) -> R,
    ) -> Outcome<R> {
        self.shared.with(|state| state.tensor_desc_mut(tensor).map(access))
    }

    /// A new description with the shape of another format. Like the vendor's, it keeps the old format's number.
    pub fn convert_tensor_desc(
        &self,
        tensor: RawTensorDesc,
        format: i32,
    ) -> Outcome<RawTensorDesc> {
        self.shared.with(|state| {
            let source = state.tensor_desc(tensor)?;
            let converted =
                TensorDesc::new(source.data_type, source.dims_in(format)?, source.format);
            state.create(converted)
        })
    }
}
