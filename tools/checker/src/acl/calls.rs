//! A call of a file: whether its name and arguments fit, and what the trace recorded for it.

use aclguard_core::internal::Arg;
use aclguard_hal::table::{Action, Function, Role};

use super::syntax::{CallSyntax, Expression, Form};
use super::tokens::{Mistake, Parsed};
use super::values::Names;
use crate::vendor::{Callee, Creates, Invocation};
use crate::words::{nearest, quoted};

/// The table has every function that starts like this.
const COMPLETE_FAMILIES: [&str; 6] =
    ["aclrt", "aclmdl", "aclprof", "acldvpp", "aclvdec", "aclvenc"];
const OTHER_FAMILIES: [&str; 3] = ["acl", "Hccl", "hi_mpi_"];

pub struct Prepared<'a> {
    pub invocation: Invocation<'a>,
    /// The variable that names what the call creates.
    pub created: Option<&'a str>,
}

/// `target` is the variable that keeps the call's result.
pub fn prepare<'a>(
    call: &CallSyntax<'a>,
    target: Option<&'a str>,
    names: &mut Names,
) -> Parsed<Prepared<'a>> {
    let callee = callee_of(call)?;
    let values = call.arguments.iter().map(|argument| names.evaluate(argument));
    let mut invocation = Invocation::new(call.name, callee, values.collect::<Parsed<_>>()?);
    check_arguments(callee, call, invocation.args())?;
    if let Some(result) = &call.result {
        invocation.recorded_code = Some(result.code);
        let parameters = callee.parameters().into_iter().flatten().map(|it| Some(it.name));
        let arguments = call.arguments.iter().zip(parameters.chain(std::iter::repeat(None)));
        let arguments = arguments.filter(|_| !result.outputs.is_empty());
        // An output goes by its variable's name or by its parameter's.
        invocation.recorded_outputs.extend(arguments.map(|(argument, parameter)| {
            let names = [receiver(argument), parameter];
            let output = result.outputs.iter().find(|(name, _)| names.contains(&Some(name)));
            output.map(|(_, value)| *value)
        }));
    }
    let created = match (callee.creates(), call.arguments.first().map(|first| &first.form)) {
        (Creates::Result, _) => target,
        (Creates::Through(index), _) => call.arguments.get(index).and_then(receiver),
        (Creates::FirstArgument, Some(&(Form::Name(name) | Form::AddressOf(name)))) => Some(name),
        (Creates::FirstArgument, _) => None,
    };
    Ok(Prepared { invocation, created })
}

fn receiver<'a>(argument: &Expression<'a>) -> Option<&'a str> {
    if let Form::AddressOf(name) = argument.form { Some(name) } else { None }
}

fn callee_of(call: &CallSyntax<'_>) -> Parsed<Callee> {
    let name = call.name;
    match Callee::named(name) {
        // A trace writes every launch in the usual form.
        Some(callee) if callee.action() == Action::LaunchesOperator => {
            let is_usual =
                call.arguments.len() == Function::aclnnLaunch.signature().parameters.len();
            return Ok(if is_usual { Callee::Vendor(Function::aclnnLaunch) } else { callee });
        }
        Some(callee) => return Ok(callee.taking(call.arguments.len())),
        None => {}
    }
    let starts_like = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let names = || Function::ALL.iter().map(|function| function.name()).chain(["malloc", "free"]);
    let is_typo = || {
        names().any(|known| {
            known.len().abs_diff(name.len()) <= 1
                && strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase()) <= 1
        })
    };
    if starts_like(&OTHER_FAMILIES) && !starts_like(&COMPLETE_FAMILIES) && !is_typo() {
        return Ok(Callee::Other);
    }
    let help = nearest(name, names())
        .map_or("only AscendCL functions, `malloc` and `free` can be called".to_owned(), |name| {
            format!("did you mean `{name}`?")
        });
    Err(Mistake::new(call.name_span.clone(), format!("unknown function {}", quoted(name)))
        .with_help(help))
}

fn check_arguments(callee: Callee, call: &CallSyntax<'_>, args: &[Arg]) -> Parsed<()> {
    let Some(parameters) = callee.parameters() else { return Ok(()) };
    let wanted = parameters.iter().filter(|it| it.role != Role::Variadic).count();
    let is_variadic = parameters.len() > wanted;
    if args.len() < wanted || (args.len() > wanted && !is_variadic) {
        let (least, plural, given) = (
            if is_variadic { "at least " } else { "" },
            if wanted == 1 { "" } else { "s" },
            args.len(),
        );
        let names: Vec<_> = parameters
            .iter()
            .map(|it| if it.role == Role::Variadic { "..." } else { it.name })
            .collect();
        let message =
            format!("{} takes {least}{wanted} argument{plural}, not {given}", quoted(call.name));
        let help = format!("the call is `{}({})`", call.name, names.join(", "));
        return Err(Mistake::new(call.name_span.clone(), message).with_help(help));
    }
    let mut given = parameters.iter().zip(args).zip(&call.arguments);
    match given.find(|((it, arg), _)| it.role.is_integer() && **arg == Arg::Local) {
        Some(((it, _), argument)) => {
            Err(Mistake::new(argument.span.clone(), format!("`{}` must be an integer", it.name)))
        }
        None => Ok(()),
    }
}
