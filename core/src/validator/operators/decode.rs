//! What each C function of the operator interfaces means. Most follow from their rows.

use aclguard_hal::AclCode;
use aclguard_hal::table::{self, Action, Function, Header, ObjectKind, Returns, Role};

use super::call::{OperatorCall, OperatorLaunch, SingleOperator, TensorView};
use crate::validator::decode::{Arg, Decoder, Pointees};

pub(super) const NULL_PARAMETER: AclCode = AclCode(table::known("ACLNN_ERR_PARAM_NULLPTR") as i32);
const NULL_INSIDE: AclCode = AclCode(table::known("ACLNN_ERR_INNER_NULLPTR") as i32);

impl Decoder<'_> {
    pub(in crate::validator) fn operator_call<'a>(
        &self,
        seen: Pointees<'a>,
    ) -> Option<OperatorCall<'a>> {
        let signature = self.function.signature();
        let stream = || self.first(ObjectKind::Stream);
        Some(match signature.action {
            Action::LaunchesOperator => OperatorCall::Launch(OperatorLaunch {
                workspace: self.bytes(0),
                executor: self.any(2),
                stream: stream()?,
                operands: seen.operands,
                kind: seen.kernel,
            }),
            Action::Executes => OperatorCall::Execute(SingleOperator {
                stream: stream()?,
                operands: seen.operands,
                inputs: seen.handles.unwrap_or_default(),
                outputs: seen.outputs.unwrap_or_default(),
            }),
            Action::Harmless => return None,
            _ if !matches!(signature.header, Header::Meta | Header::Beside(_)) => return None,
            _ => match self.refused_null().or_else(|| self.missing_array()) {
                Some(parameter) => OperatorCall::NullArgument { parameter, code: self.null_code() },
                None => self.object_meaning(seen)?,
            },
        })
    }

    /// The name of an array of dimensions that is NULL, though its length is not 0.
    fn missing_array(&self) -> Option<&'static str> {
        let signature =
            (self.function == Function::aclCreateTensor).then(|| self.function.signature())?;
        let (parameters, index) = (signature.parameters, signature.position(Role::Integers)?);
        let count = self.size(parameters[index].count?.into())?;
        (self.is_null(index) && count > 0).then_some(parameters[index].name)
    }

    fn null_code(&self) -> Option<AclCode> {
        let signature = self.function.signature();
        let takes_executor = signature.find(|it| it.kind() == Some(ObjectKind::Executor)).is_some();
        let code = if takes_executor { NULL_INSIDE } else { NULL_PARAMETER };
        (signature.returns == Returns::Code).then_some(code)
    }

    fn object_meaning<'a>(&self, seen: Pointees<'a>) -> Option<OperatorCall<'a>> {
        let (signature, first) = (self.function.signature(), self.any(0));
        let data = || signature.find(Role::is_memory).map_or(Arg::Unknown, |index| self.arg(index));
        let view = || signature.position(Role::Integers).map(|at| self.view(at, seen, data()));
        Some(match (signature.returns, signature.parameters.first()?.role, signature.action) {
            (Returns::Creates(ObjectKind::Tensor), ..) => OperatorCall::CreateTensor(view()?),
            (Returns::Creates(kind), Role::Members(member), _) => {
                let count = self.size(1).and_then(|count| usize::try_from(count).ok());
                let members = count.and_then(|count| seen.handles.unwrap_or_default().get(..count));
                OperatorCall::CreateList { kind, member, members }
            }
            (Returns::Creates(kind), ..) => OperatorCall::Create(kind),
            (_, Role::Releases(kind), _) => OperatorCall::Destroy(kind, first),
            (_, role, Action::Inspects) => OperatorCall::Use(role.kind()?, first),
            (.., Action::Changes) => {
                OperatorCall::ChangeTensor { tensor: first, view: view(), data: data() }
            }
            (.., Action::Repoints) => {
                let list = self.first(ObjectKind::TensorList);
                let target = list.or(self.first(ObjectKind::Tensor))?;
                let position = list.map(|_| self.arg(2));
                OperatorCall::Repoint { executor: first, target, position, data: data() }
            }
            _ if self.function == Function::aclSetAclOpExecutorRepeatable => {
                OperatorCall::MakeRepeatable(first)
            }
            _ => return None,
        })
    }

    /// `dims` is the index of the first of a view's arguments.
    fn view<'a>(&self, dims: usize, seen: Pointees<'a>, data: Arg) -> TensorView<'a> {
        let [rank, data_type, strides, offset] = [1, 2, 3, 4].map(|after| dims + after);
        let rank = self.size(rank).and_then(|rank| usize::try_from(rank).ok());
        let counted = |list: Option<&'a [i64]>| list.unwrap_or_default().get(..rank?);
        TensorView {
            data_type: self.int(data_type),
            dims: counted(seen.integers),
            strides: if self.is_null(strides) { Some(&[]) } else { counted(seen.strides) },
            offset: self.int(offset),
            data,
        }
    }
}
