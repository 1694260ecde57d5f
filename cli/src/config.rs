//! `aclguard.toml`, which holds the options that a project always gives.
//!
//! Its keys become arguments, so that the command line's parser judges their values too.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use aclguard_checker::words::{did_you_mean, quoted};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command};
use toml::de::{DeTable, DeValue};

use crate::inputs::read_text;

const NAME: &str = "aclguard.toml";
const COMMANDS: [&str; 2] = ["check", "run"];
/// A file that came with a checkout must not make a check change that checkout.
const ONLY_TYPED: [&str; 5] = ["fix", "write-baseline", "config", "no-config", "help"];

#[derive(Args)]
#[group(id = "configuration")]
pub struct Arguments {
    /// Takes options from this file, in place of the nearest `aclguard.toml`
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Reads no `aclguard.toml`
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

/// The nearest to the first input, or else to the current folder.
fn find(given: &ArgMatches) -> Option<PathBuf> {
    let input =
        given.try_get_one::<PathBuf>("files").ok().flatten().and_then(|it| it.canonicalize().ok());
    let current = env::current_dir().ok();
    let found = input
        .iter()
        .chain(&current)
        .flat_map(|it| it.ancestors())
        .map(|it| it.join(NAME))
        .find(|it| it.is_file())?;
    Some(current.and_then(|it| Some(found.strip_prefix(it).ok()?.to_owned())).unwrap_or(found))
}

fn options(command: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    command
        .get_arguments()
        .filter_map(|it| Some((it.get_long()?, it)))
        .filter(|(name, _)| !ONLY_TYPED.contains(name))
}

fn words(
    option: &Arg,
    name: &str,
    value: &DeValue<'_>,
    folder: &Path,
) -> Result<Vec<OsString>, String> {
    let is_path = option.get_value_parser().type_id() == clap::value_parser!(PathBuf).type_id();
    let text: OsString = match (value, option.get_action()) {
        (DeValue::Boolean(is_on), ArgAction::SetTrue) => {
            return Ok(Vec::from_iter(is_on.then(|| format!("--{name}").into())));
        }
        (_, ArgAction::SetTrue) => return Err(format!("`{name}` takes `true` or `false`")),
        (DeValue::Array(items), ArgAction::Append) => {
            let each = items.iter().map(|it| words(option, name, it.get_ref(), folder));
            return each.collect::<Result<Vec<_>, _>>().map(|all| all.concat());
        }
        (DeValue::String(text), _) if is_path => folder.join(&**text).into(),
        (DeValue::String(text), _) => text.to_string().into(),
        (DeValue::Integer(number), _) => number.to_string().into(),
        (DeValue::Float(number), _) => number.to_string().into(),
        _ => return Err(format!("`{name}` takes one string or number")),
    };
    let mut word = OsString::from(format!("--{name}="));
    word.push(text);
    Ok(vec![word])
}

fn read(
    path: &Path,
    cli: &Command,
    own: &str,
    given: &ArgMatches,
) -> Result<Vec<OsString>, String> {
    let text = read_text(path)?;
    let table = DeTable::parse(&text).map_err(|it| it.to_string().trim_end().to_owned())?;
    let mut entries = Vec::new();
    for (key, value) in table.get_ref() {
        match (COMMANDS.iter().position(|it| it == key.get_ref()), value.get_ref()) {
            (Some(index), DeValue::Table(own)) => {
                entries.extend(own.iter().map(|it| (&COMMANDS[index..=index], it)))
            }
            _ => entries.insert(0, (&COMMANDS[..], (key, value))),
        }
    }
    let mut chosen = Vec::<(&Arg, Vec<OsString>)>::new();
    for (commands, (key, value)) in entries {
        let name = key.get_ref().replace('_', "-");
        let known = || commands.iter().filter_map(|it| cli.find_subcommand(it)).flat_map(options);
        if ONLY_TYPED.contains(&&*name) {
            return Err(format!("`{name}` can be given only on the command line"));
        } else if known().all(|(it, _)| it != name) {
            let help = did_you_mean(&name, known().map(|(it, _)| it))
                .map_or(String::new(), |it| format!("; {it}"));
            return Err(format!("unknown option {}{help}", quoted(&name)));
        }
        let command = cli.find_subcommand(own).filter(|_| commands.contains(&own));
        let Some((_, option)) = command.and_then(|it| options(it).find(|(it, _)| *it == name))
        else {
            continue;
        };
        // Lists add up. Of other values the command line's holds, and then that of the command's own table.
        let is_list = matches!(option.get_action(), ArgAction::Append);
        chosen.retain(|(it, _)| is_list || it.get_id() != option.get_id());
        if is_list || given.value_source(option.get_id().as_str()) != Some(ValueSource::CommandLine)
        {
            chosen.push((
                option,
                words(option, &name, value.get_ref(), path.parent().unwrap_or(path))?,
            ));
        }
    }
    let is_mock = given.try_get_one("mock").ok().flatten() == Some(&true)
        || chosen.iter().any(|(it, words)| it.get_id() == "mock" && !words.is_empty());
    chosen.retain(|(it, _)| is_mock || it.get_help_heading() != Some(crate::run::SIMULATION));
    Ok(chosen.into_iter().flat_map(|(_, words)| words).collect())
}

/// The command line, with the file's options among its own.
pub fn matches(mut cli: Command) -> Result<ArgMatches, String> {
    let mut arguments: Vec<_> = env::args_os().collect();
    // The file may give what a typed option needs, such as `mock`.
    let typed = cli.clone().ignore_errors(true).try_get_matches().unwrap_or_default();
    let given = typed.subcommand().filter(|(name, it)| {
        COMMANDS.contains(name) && it.try_get_one("no_config").ok().flatten() != Some(&true)
    });
    let path =
        given.and_then(|(_, it)| it.get_one::<PathBuf>("config").cloned().or_else(|| find(it)));
    let Some(((own, given), path)) = given.zip(path) else { return Ok(cli.get_matches()) };
    cli.build();
    let named = |why| format!("{}: {why}", path.display());
    let words = read(&path, &cli, own, given).map_err(named)?;
    let alone = arguments[..2].iter().cloned().chain(words.iter().cloned()).chain(["-".into()]);
    if let Err(error) = cli.clone().try_get_matches_from(alone)
        && matches!(error.kind(), ErrorKind::ValueValidation | ErrorKind::InvalidValue)
    {
        return Err(named(
            error.to_string().lines().next().unwrap_or_default().replacen("error: ", "", 1),
        ));
    }
    arguments.splice(2..2, words);
    Ok(cli.get_matches_from(arguments))
}
