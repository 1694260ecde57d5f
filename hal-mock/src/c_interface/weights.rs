//! The `aclnn` queries that say how a weight is stored on this chip.

use aclguard_hal::AclCode;
use aclguard_hal::chips::Product::{
    Ascend950Dt, Ascend950Pr, Atlas200, Atlas200I, AtlasA2, AtlasA3, Inference, Training,
};
use aclguard_hal::table::{Function, known};
use aclguard_operators::{Argument, Refusal, SparseWeight};

use super::Handle;
use super::operators::{INVALID_PARAMETER, Operand};
use crate::MockNpu;
use crate::failure::{Failure, Outcome};

const HALF: i32 = known("ACL_FLOAT16") as i32;

fn absent(what: &str) -> Failure {
    Failure::new(
        AclCode(known("ACLNN_ERR_RUNTIME_ERROR") as i32),
        format!("this chip has no such {what}"),
    )
}

fn failure(function: Function, refusal: Refusal) -> Failure {
    let Refusal::Invalid { argument, why } = refusal else {
        return Failure::unsupported(&refusal.to_string());
    };
    let name = function.signature().parameters[argument].name;
    Failure::new(INVALID_PARAMETER, format!("`{name}` {why}"))
}

#[doc(hidden)]
impl MockNpu {
    pub fn integers(&self, array: Handle<Operand>) -> Outcome<Vec<i64>> {
        match self.argument(array, &mut Vec::new())? {
            Argument::Integers(values) => Ok(values),
            _ => Err(Failure::new(INVALID_PARAMETER, "the shape is no integer array")),
        }
    }

    /// The elements of a transformed weight. The first version of the query has no `data_type`.
    pub fn matmul_weight_size(&self, dims: &[i64], data_type: Option<i32>) -> Outcome<u64> {
        if data_type.is_some() && matches!(self.product(), Some(Atlas200 | Atlas200I | Training)) {
            return Err(absent("query"));
        }
        if data_type.is_none() {
            if dims.len() != 2 && !matches!(self.product(), Some(AtlasA2 | AtlasA3)) {
                return Err(Failure::new(
                    INVALID_PARAMETER,
                    "`tensorShape` needs 2 values on this chip",
                ));
            }
            // Only the second version refuses an empty weight.
            if (2..=6).contains(&dims.len()) && dims.contains(&0) {
                return Ok(0);
            }
        }
        aclguard_operators::matmul_weight_size(dims, data_type.unwrap_or(HALF))
            .map_err(|it| failure(Function::aclnnCalculateMatmulWeightSize, it))
    }

    pub fn convolution_weight_size(
        &self,
        dims: &[i64],
        is_transposed: bool,
        groups: i64,
        data_type: i32,
    ) -> Outcome<u64> {
        let why = match self.product() {
            _ if is_transposed => "`transposed` must be false",
            _ if data_type != HALF => "`dataType` must be ACL_FLOAT16",
            Some(Inference) => {
                return aclguard_operators::convolution_weight_size(dims, groups)
                    .map_err(|it| failure(Function::aclnnCalculateConvolutionWeightSize, it));
            }
            _ => "only an Ascend 310P transforms the weights of convolutions",
        };
        Err(Failure::new(INVALID_PARAMETER, why))
    }

    /// The storage shape and the format of a tensor after `aclnnNpuFormatCast`.
    pub fn cast_layout(
        &self,
        tensor: Handle<Operand>,
        format: i32,
        partner: i32,
    ) -> Outcome<(Vec<i64>, i32)> {
        if !matches!(self.product(), Some(AtlasA2 | AtlasA3 | Ascend950Pr | Ascend950Dt)) {
            return Err(absent("query"));
        }
        let (tensor, partner) =
            (self.tensor(tensor, |it| it.clone())?, Some(partner).filter(|&it| it != -1));
        aclguard_operators::cast_layout(self.generation(), &tensor, format, partner)
            .map_err(|it| failure(Function::aclnnNpuFormatCastCalculateSizeAndFormat, it))?
            .ok_or_else(|| absent("cast"))
    }

    pub fn sparse_weight(&self, weight: &[i8], length: usize) -> Outcome<SparseWeight> {
        aclguard_operators::sparse_weight(weight, length)
            .map_err(|it| failure(Function::aclnnTransSparse4to2Para, it))
    }
}
