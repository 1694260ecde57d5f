//! Tensor descriptions.

use aclguard_hal::table::{Function, Returns};

use super::datasets::CODE;
use super::require_present;
use crate::validator::call::BadValue;
use crate::validator::decode::{Decoder, Pointees};
use crate::validator::descriptors::problems::Problem;
use crate::validator::descriptors::properties::Property;
use crate::validator::descriptors::{Contents, Effect, Replaces, give};
use crate::validator::prelude::*;

/// A call on a tensor description that exists.
#[derive(Clone, Copy, Debug)]
pub struct TensorCall<'a> {
    tensor: Handle,
    returns_code: bool,
    /// A parameter other than the description that is NULL.
    null: Option<&'static str>,
    does: Does<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Does<'a> {
    /// It reads or sets something that no rule depends on.
    Other,
    SetShape(Option<&'a [i64]>),
    SetRanges(Option<u64>),
    SetValue(Bytes),
    GetDim(Option<u64>),
    GetRange {
        index: Option<u64>,
        room: Option<i64>,
    },
    GetElement(Option<u64>),
    /// It makes a new description, for another format.
    Convert,
}

impl Decoder<'_> {
    pub(super) fn tensor_call<'p>(&self, seen: Pointees<'p>) -> Option<TensorCall<'p>> {
        use Function::*;
        let index = self.size(1);
        let does = match self.function {
            aclSetTensorOriginShape => Does::SetShape(self.counted(seen, 1)),
            aclSetTensorShapeRange => Does::SetRanges(self.size(1)),
            aclSetTensorConst => Does::SetValue(self.bytes(1)),
            aclGetTensorDescDim | aclGetTensorDescDimV2 => Does::GetDim(index),
            aclGetTensorDescDimRange => Does::GetRange { index, room: self.int(2) },
            aclGetTensorDescByIndex => Does::GetElement(index),
            aclTransTensorDescFormat => Does::Convert,
            // Despite its name, `aclSetTensorShape` sets the storage's shape, which no getter gives.
            aclSetTensorShape
            | aclSetTensorStorageShape
            | aclSetTensorValueRange
            | aclSetTensorDescName
            | aclSetTensorDynamicInput
            | aclSetTensorPlaceMent
            | aclGetTensorDescAddress
            | aclGetTensorDescElementCount
            | aclGetTensorDescFormat
            | aclGetTensorDescName
            | aclGetTensorDescNumDims
            | aclGetTensorDescSize
            | aclGetTensorDescType => Does::Other,
            _ => return None,
        };
        let returns_code = self.function.signature().returns == Returns::Code;
        Some(TensorCall { tensor: self.any(0), returns_code, null: self.refused_null(), does })
    }
}

fn dims_of(dims: Option<&[i64]>) -> impl Iterator<Item = Property> {
    dims.into_iter().flatten().map(|&size| Property::Dim { member: 0, size })
}

fn rank_of(dims: Option<&[i64]>) -> Option<u32> {
    dims?.len().try_into().ok()
}

pub(super) fn create(cx: &mut AreaCx, dims: Option<&[i64]>) -> Verdict {
    let contents = Contents::Tensor { rank: rank_of(dims), ranges: Some(0) };
    let tensor =
        cx.base.add_descriptor(cx.check, ObjectKind::TensorDesc, contents, dims_of(dims))?;
    Ok(Effect::Create(tensor).into())
}

fn require_least(check: &mut Check, bad: BadValue, least: u64) -> Step {
    check.require(bad.value as u64 >= least, bad.problem())
}

pub(super) fn judge(cx: &mut AreaCx, call: &TensorCall) -> Verdict {
    let code = CODE.filter(|_| call.returns_code);
    let id = cx.base.require_descriptor(cx.check, call.tensor, ObjectKind::TensorDesc, code)?;
    call.null.map_or(Ok(()), |parameter| require_present(cx.check, false, parameter))?;
    let (rank, ranges) = match cx.base.contents_of(id) {
        Contents::Tensor { rank, ranges } => (rank, ranges),
        _ => (None, None),
    };
    let object = id.map(|id| cx.base.descriptors[id].object);
    let mut require_index = |what, index: Option<u64>, count: Option<u32>| {
        let (Some(tensor), Some(index), Some(count)) = (object, index, count) else {
            return Ok(());
        };
        cx.check.require(
            index < count.into(),
            Problem::TensorIndex { tensor, what, index, count, code },
        )
    };
    let bad = |parameter, value, allowed| BadValue {
        parameter,
        value,
        allowed,
        code: AclCode::INVALID_PARAM,
    };
    match call.does {
        Does::Other => {}
        Does::SetShape(dims) => {
            let contents = Some(Contents::Tensor { rank: rank_of(dims), ranges });
            return cx.base.change_descriptor(cx.check, id, contents, Replaces::All, dims_of(dims));
        }
        Does::SetRanges(count) => {
            let ranges = count.and_then(|count| count.try_into().ok());
            let contents = Some(Contents::Tensor { rank, ranges });
            return cx.base.change_descriptor(cx.check, id, contents, Replaces::Nothing, []);
        }
        Does::SetValue(Bytes { pointer, size }) => {
            let size = size.unwrap_or(1);
            require_least(cx.check, bad("length", size as i64, "above 0"), 1)?;
            let place = cx.base.place(pointer.unwrap_or(Pointer::Unknown));
            let read = cx.base.checked_use(cx.check, place, Extent::bytes(0, size), false);
            cx.base.check_host_uses(cx.check, &[read]);
        }
        Does::GetDim(index) => require_index("dimension", index, rank)?,
        Does::GetRange { index, room } => {
            require_index("range", index, ranges)?;
            require_least(cx.check, bad("dimRangeNum", room.unwrap_or(2), "at least 2"), 2)?;
        }
        // The descriptions that we follow are all single ones.
        Does::GetElement(Some(0)) => {
            return cx
                .check
                .proceed()
                .map(|()| give(id.and_then(|id| cx.base.descriptors.key(id))));
        }
        Does::GetElement(index) => {
            if let Some((tensor, index)) = object.zip(index) {
                cx.check.flag(Problem::NotAnArray { tensor, index });
            }
        }
        Does::Convert => return create(cx, None),
    }
    cx.check.proceed().map(|()| dispatch::Effect::None)
}
