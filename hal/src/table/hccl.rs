//! HCCL's return codes and types of element, and the parameters of its operations.

use super::{CONSTANTS, Function, Parameter, Role, known};
use crate::AclCode;

pub const BAD_ARGUMENT: AclCode = AclCode(known("HCCL_E_PARA") as i32);
pub const NULL_POINTER: AclCode = AclCode(known("HCCL_E_PTR") as i32);
pub const NOT_SUPPORTED: AclCode = AclCode(known("HCCL_E_NOT_SUPPORT") as i32);
pub const TIMEOUT: AclCode = AclCode(known("HCCL_E_TIMEOUT") as i32);
/// A call that HCCL made of the runtime failed.
pub const RUNTIME: AclCode = AclCode(known("HCCL_E_RUNTIME") as i32);

pub const ROOT_INFO_BYTES: usize = known("HCCL_ROOT_INFO_BYTES") as usize;

/// Whether a constant or a type of this name is HCCL's, and not AscendCL's.
pub fn owns(name: &str) -> bool {
    name.starts_with("HCCL_") || name.starts_with("Hccl")
}

/// The name of the constant with this value, among those that start with `prefix`.
pub fn name_of(prefix: &str, value: i64) -> Option<&'static str> {
    CONSTANTS.iter().find(|it| it.1 == value && it.0.starts_with(prefix)).map(|it| it.0)
}

/// What a function of HCCL returns for a failure, which may be one of the runtime below it.
pub fn own_code(code: AclCode) -> AclCode {
    match code {
        AclCode::FEATURE_UNSUPPORTED => NOT_SUPPORTED,
        AclCode::INVALID_PARAM => BAD_ARGUMENT,
        _ if name_of("HCCL_E_", code.0.into()).is_some() => code,
        _ => RUNTIME,
    }
}

/// The size of one element of an `HcclDataType`, if operations take that type.
pub fn element_bytes(data_type: i64) -> Option<u64> {
    macro_rules! sizes {
        ($($bytes:literal: $($name:ident)*;)*) => {
            [$($((const { known(concat!("HCCL_DATA_TYPE_", stringify!($name))) }, $bytes),)*)*]
        };
    }
    let sizes = sizes! {
        1: INT8 UINT8 HIF8 FP8E4M3 FP8E5M2 FP8E8M0;
        2: INT16 UINT16 FP16 BFP16;
        4: INT32 UINT32 FP32;
        8: INT64 UINT64 FP64;
    };
    sizes.into_iter().find(|&(known, _)| known == data_type).map(|(_, bytes)| bytes)
}

/// `HcclSendRecvItem`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Item {
    pub direction: i32,
    pub buffer: u64,
    pub count: u64,
    pub data_type: i32,
    pub peer: u32,
}

/// Where an operation has its parameters. A pair is for what it sends, and for what it receives.
#[derive(Clone, Copy, Debug)]
pub struct Positions {
    pub buffers: [Option<usize>; 2],
    /// Most operations have one, which then stands for both.
    pub counts: [Option<usize>; 2],
    pub data_types: [Option<usize>; 2],
    pub reduction: Option<usize>,
    /// The root, or the other end of a transfer.
    pub peer: Option<usize>,
    /// It has a count for each rank.
    pub has_lists: bool,
}

impl Positions {
    pub fn of(function: Function) -> Self {
        let signature = function.signature();
        let numbers = |c_type: &str| {
            let is_it = |it: &Parameter| it.role == Role::Int && it.c_type == c_type;
            [
                signature.parameters.iter().position(is_it),
                signature.parameters.iter().rposition(is_it),
            ]
        };
        Self {
            buffers: [
                signature.find(|it| matches!(it, Role::Reads(_) | Role::Updates(_))),
                signature.find(|it| matches!(it, Role::Writes(_) | Role::Updates(_))),
            ],
            counts: numbers("uint64_t"),
            data_types: numbers("HcclDataType"),
            reduction: numbers("HcclReduceOp")[0],
            peer: numbers("uint32_t")[0],
            has_lists: signature.find(|it| matches!(it, Role::PerRank | Role::PerPair)).is_some(),
        }
    }
}
