//! A call of a file: whether its name and arguments fit, and what the trace recorded for it.

use aclguard_core::internal::Arg;
use aclguard_hal::table::{Action, Function, Parameter, Role};

use super::syntax::{CallSyntax, Form, Term};
use super::tokens::{Mistake, Parsed};
use super::values::Names;
use crate::vendor::{Callee, Creates, Invocation, Value};
use crate::words::{nearest, quoted};

/// The table has every function that starts like this.
const COMPLETE_FAMILIES: [&str; 6] =
    ["aclrt", "aclmdl", "aclprof", "acldvpp", "aclvdec", "aclvenc"];
const OTHER_FAMILIES: [&str; 3] = ["acl", "Hccl", "hi_mpi_"];

/// Room for one call's arguments, which is kept from call to call.
#[derive(Default)]
pub struct Arguments {
    pub values: Vec<Value>,
    args: Vec<Arg>,
}

#[inline]
pub fn prepare<'a>(
    call: &CallSyntax<'a>,
    names: &mut Names,
    Arguments { values, args }: &'a mut Arguments,
) -> Parsed<Invocation<'a>> {
    let callee = callee_of(call)?;
    names.evaluate_all(call.terms, values)?;
    args.clear();
    args.extend(values.iter().map(Value::arg));
    check_arguments(callee, call, args)?;
    let mut invocation = Invocation::borrowing(call.name, callee, values, args);
    invocation.recorded_code = call.result.as_ref().map(|result| result.code);
    if let Some(result) = call.result.as_ref().filter(|result| !result.outputs.is_empty()) {
        let parameters = callee.parameters().unwrap_or_default();
        invocation.recorded_outputs.reserve_exact(call.argument_count);
        // An output goes by its variable's name or by its parameter's.
        invocation.recorded_outputs.extend(call.arguments().enumerate().map(
            |(index, argument)| {
                let names = [receiver(argument), parameters.get(index).map(|it| it.name)];
                let output = result.outputs.iter().find(|(name, _)| names.contains(&Some(name)));
                output.map(|(_, value)| *value)
            },
        ));
    }
    Ok(invocation)
}

/// The variable that names what the call creates. `target` is the one that keeps its result.
pub fn created<'a>(
    call: &CallSyntax<'a>,
    creates: Creates,
    target: Option<&'a str>,
) -> Option<&'a str> {
    match creates {
        Creates::Result => target,
        Creates::Through(index) => receiver(call.arguments().nth(index)?),
        Creates::FirstArgument => match call.arguments().next()?.form {
            Form::Name(name) | Form::AddressOf(name) => Some(name),
            _ => None,
        },
    }
}

fn receiver<'a>(argument: &Term<'a>) -> Option<&'a str> {
    if let Form::AddressOf(name) = argument.form { Some(name) } else { None }
}

fn callee_of(call: &CallSyntax<'_>) -> Parsed<Callee> {
    match Callee::named(call.name) {
        // A trace writes every launch in the usual form.
        Some(callee) if callee.action() == Action::LaunchesOperator => {
            let is_usual =
                call.argument_count == Function::aclnnLaunch.signature().parameters.len();
            Ok(if is_usual { Callee::Vendor(Function::aclnnLaunch) } else { callee })
        }
        Some(callee) => Ok(callee.taking(call.argument_count)),
        None => unlisted_callee(call),
    }
}

#[cold]
fn unlisted_callee(call: &CallSyntax<'_>) -> Parsed<Callee> {
    let name = call.name;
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
    let is_variadic = parameters.last().is_some_and(|it| it.role == Role::Variadic);
    let wanted = parameters.len() - usize::from(is_variadic);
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
    let is_wrong =
        |(it, arg): (&Parameter, &Arg)| matches!(arg, Arg::Local) && it.role.is_integer();
    let Some(index) = parameters.iter().zip(args).position(is_wrong) else { return Ok(()) };
    let span = call.arguments().nth(index).map_or(0..0, |argument| argument.span.clone());
    Err(Mistake::new(span, format!("`{}` must be an integer", parameters[index].name)))
}
