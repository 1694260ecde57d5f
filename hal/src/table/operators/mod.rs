//! The `aclnn` operators. Each has two phases: `aclnnXxxGetWorkspaceSize` checks the operands and makes an
//! executor, and `aclnnXxx` launches that.

#[rustfmt::skip]
mod rows;

use self::rows::ROWS;
use super::{Action, Function, Header, ObjectKind, Parameter, Returns, Role, Signature};

const FIRST_PHASE: &str = "GetWorkspaceSize";

/// An operator, one of its flags, and the tensors that it writes only if the flag is set.
const WRITTEN_IF: [(&str, &str, &[&str]); 1] =
    [("aclnnBatchNorm", "training", &["runningMean", "runningVar", "saveMean", "saveInvstd"])];

struct Row {
    name: &'static str,
    header: &'static str,
    preparation: Signature,
}

macro_rules! operators {
    ($($name:ident $header:literal ($($role:ident $(($kind:ident))? $parameter:ident $c_type:literal),*);)*) => {
        pub(super) static ROWS: &[Row] = &[$(Row {
            name: stringify!($name),
            header: $header,
            preparation: Signature {
                header: Header::Unlisted,
                name: concat!(stringify!($name), "GetWorkspaceSize"),
                parameters: &[
                    $(Parameter::new(Role::$role $((ObjectKind::$kind))?, stringify!($parameter), $c_type),)*
                    super::WORKSPACE_SIZE,
                    super::EXECUTOR,
                ],
                returns: Returns::Code,
                return_type: "aclnnStatus",
                action: Action::Other,
                pyacl: None,
            },
        },)*];
    };
}
use operators;

const WORKSPACE_SIZE: Parameter = Parameter::new(Role::Out, "workspaceSize", "uint64_t *");
const EXECUTOR: Parameter =
    Parameter::new(Role::Gives(ObjectKind::Executor), "executor", "aclOpExecutor **");

/// An operator that has a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operator(u16);

impl Operator {
    pub const COUNT: usize = ROWS.len();

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u16).map(Self)
    }

    pub fn at(index: usize) -> Option<Self> {
        (index < Self::COUNT).then_some(Self(index as u16))
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// `name` is that of its launch.
    pub fn named(name: &str) -> Option<Self> {
        Self::at(ROWS.binary_search_by_key(&name, |row| row.name).ok()?)
    }

    pub fn name(self) -> &'static str {
        ROWS[self.index()].name
    }

    /// The part of its header's name between `aclnnop/aclnn_` and `.h`.
    pub fn header(self) -> &'static str {
        ROWS[self.index()].header
    }

    pub fn preparation(self) -> &'static Signature {
        &ROWS[self.index()].preparation
    }

    /// The index of the flag without which the operator does not write that parameter.
    pub fn flag_for_writing(self, parameter: usize) -> Option<usize> {
        let (_, flag, written) = WRITTEN_IF.iter().find(|(name, ..)| *name == self.name())?;
        let parameters = self.preparation().parameters;
        let depends = written.contains(&parameters.get(parameter)?.name);
        parameters.iter().position(|it| depends && it.name == *flag)
    }
}

/// What a name of the vendor's stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// The second phase of any operator is [`Function::aclnnLaunch`].
    Function(Function),
    /// The first phase of an operator.
    Preparation(Operator),
    /// The first phase of an operator that has no row, such as a user's own.
    OtherPreparation,
    /// An `aclnn` function with no row that works on the host alone.
    Helper,
}

impl Callee {
    pub fn named(name: &str) -> Option<Self> {
        Function::named(name).map(Self::Function).or_else(|| Self::of_operator(name))
    }

    /// As [`named`](Self::named), for a name that no [`Function`] has. An `aclnn` name that has no row
    /// follows the vendor's naming convention, here and nowhere else.
    pub fn of_operator(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("aclnn")?;
        let is_identifier = rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_identifier || !rest.starts_with(|first: char| first.is_ascii_uppercase()) {
            return None;
        }
        // `aclnnXxxGetMaxWorkspaceSize` only gives a size.
        let is_helper = || rest.contains("Calculate") || rest.contains("WorkspaceSize");
        Some(match name.strip_suffix(FIRST_PHASE).map(Operator::named) {
            Some(operator) => operator.map_or(Self::OtherPreparation, Self::Preparation),
            None if Operator::named(name).is_none() && is_helper() => Self::Helper,
            None => Self::Function(Function::aclnnLaunch),
        })
    }

    pub fn signature(self) -> Option<&'static Signature> {
        match self {
            Self::Function(function) => Some(function.signature()),
            Self::Preparation(operator) => Some(operator.preparation()),
            Self::OtherPreparation | Self::Helper => None,
        }
    }

    pub const fn function(self) -> Option<Function> {
        if let Self::Function(function) = self { Some(function) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_is_found_by_the_names_of_both_phases() {
        for operator in Operator::all() {
            let preparation = Callee::named(operator.preparation().name);
            assert_eq!(preparation, Some(Callee::Preparation(operator)));
            assert_eq!(
                Callee::named(operator.name()),
                Some(Callee::Function(Function::aclnnLaunch))
            );
        }
    }

    #[test]
    fn a_name_without_a_row_follows_the_convention() {
        let launch = Some(Callee::Function(Function::aclnnLaunch));
        for (name, callee) in [
            ("aclnnMyOwn", launch),
            ("aclnnTransQuantParamV2", launch),
            ("aclnnInitRouting", launch),
            ("aclnnGaussianBlur", Some(Callee::Function(Function::aclnnGaussianBlur))),
            ("aclnnMyOwnGetWorkspaceSize", Some(Callee::OtherPreparation)),
            ("aclnnTransQuantParam", Some(Callee::Function(Function::aclnnTransQuantParam))),
            ("aclnnMyOwnCalculateSize", Some(Callee::Helper)),
            ("aclnnFusedInferAttentionScoreV2GetMaxWorkspaceSize", Some(Callee::Helper)),
            ("aclnnInit", Some(Callee::Function(Function::aclnnInit))),
            ("aclnn", None),
            ("aclnn_add", None),
            ("aclnnAdd.cold", None),
            ("aclrtMalloC", None),
        ] {
            assert_eq!(Callee::named(name), callee, "{name}");
        }
    }
}
