//! Which function a name stands for, and whether its arguments fit.

use aclguard_core::internal::Arg;
use aclguard_hal::table::{Function, Role};

use super::syntax::CallSyntax;
use super::tokens::{Mistake, Parsed};
use crate::suggest::{nearest, quoted};

/// The table has every function that starts like this, apart from [`OUTSIDE_TABLE`].
const COMPLETE_FAMILIES: [&str; 6] =
    ["aclrt", "aclmdl", "aclprof", "acldvpp", "aclvdec", "aclvenc"];
/// Real functions from headers that the table does not cover.
const OUTSIDE_TABLE: [&str; 5] =
    ["aclrtAllocator", "aclrtMemPool", "aclmdlInitDump", "aclmdlSetDump", "aclmdlFinalizeDump"];
const OTHER_FAMILIES: [&str; 3] = ["acl", "Hccl", "hi_mpi_"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Callee {
    Vendor(Function),
    /// `aclnnXxx(workspace, size, executor, stream)`
    Operator,
    Malloc,
    Free,
    /// A function of CANN that is not in the table.
    Other,
}

impl Callee {
    pub fn of(call: &CallSyntax<'_>) -> Parsed<Self> {
        let name = call.name;
        if let Some(function) = Function::named(name) {
            return Ok(Self::Vendor(function));
        }
        let starts_like =
            |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match name {
            "malloc" => return Ok(Self::Malloc),
            "free" => return Ok(Self::Free),
            "aclnnInit" | "aclnnFinalize" => return Ok(Self::Other),
            _ if name.starts_with("aclnn") => {
                return Ok(if name.contains("GetWorkspaceSize") {
                    Self::Other
                } else {
                    Self::Operator
                });
            }
            _ if starts_like(&OUTSIDE_TABLE) => return Ok(Self::Other),
            _ => {}
        }
        let names =
            || Function::ALL.iter().map(|function| function.name()).chain(["malloc", "free"]);
        let is_typo = || {
            names().any(|known| {
                known.len().abs_diff(name.len()) <= 1
                    && strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase()) <= 1
            })
        };
        if starts_like(&OTHER_FAMILIES) && !starts_like(&COMPLETE_FAMILIES) && !is_typo() {
            return Ok(Self::Other);
        }
        let help = nearest(name, names()).map_or(
            "only AscendCL functions, `malloc` and `free` can be called".to_owned(),
            |name| format!("did you mean `{name}`?"),
        );
        Err(Mistake::new(call.name_span.clone(), format!("unknown function {}", quoted(name)))
            .with_help(help))
    }

    /// Each parameter's name and role, if they are known.
    pub fn parameters(self) -> Option<impl Iterator<Item = (&'static str, Role)> + Clone> {
        let (own, vendor): (&[_], &[_]) = match self {
            Self::Vendor(function) => (&[], function.signature().parameters),
            Self::Operator => (
                &[
                    ("workspace", Role::Memory),
                    ("workspaceSize", Role::Int),
                    ("executor", Role::Handle),
                    ("stream", Role::Stream),
                ],
                &[],
            ),
            Self::Malloc => (&[("size", Role::Int)], &[]),
            Self::Free => (&[("pointer", Role::Memory)], &[]),
            Self::Other => return None,
        };
        Some(
            own.iter()
                .copied()
                .chain(vendor.iter().map(|parameter| (parameter.name, parameter.role))),
        )
    }

    pub fn check_arguments(self, call: &CallSyntax<'_>, args: &[Arg]) -> Parsed<()> {
        let Some(parameters) = self.parameters() else { return Ok(()) };
        let wanted = parameters.clone().filter(|(_, role)| *role != Role::Variadic).count();
        let is_variadic = parameters.clone().count() > wanted;
        if args.len() < wanted || (args.len() > wanted && !is_variadic) {
            let (least, plural, given) = (
                if is_variadic { "at least " } else { "" },
                if wanted == 1 { "" } else { "s" },
                args.len(),
            );
            let names: Vec<_> = parameters
                .map(|(name, role)| if role == Role::Variadic { "..." } else { name })
                .collect();
            let message = format!(
                "{} takes {least}{wanted} argument{plural}, not {given}",
                quoted(call.name)
            );
            return Err(Mistake::new(call.name_span.clone(), message).with_help(format!(
                "the call is `{}({})`",
                call.name,
                names.join(", ")
            )));
        }
        match parameters
            .zip(args)
            .zip(&call.arguments)
            .find(|(((_, role), arg), _)| *role == Role::Int && **arg == Arg::Local)
        {
            Some((((name, _), _), argument)) => {
                Err(Mistake::new(argument.span.clone(), format!("`{name}` must be an integer")))
            }
            None => Ok(()),
        }
    }
}
