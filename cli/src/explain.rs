//! `aclguard explain`

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use aclguard_report::explain::{self, log};

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as race-streams, 107002, ACL_ERROR_RT_CONTEXT_NULL or aclrtMemcpyAsync; or a log: its
    /// text, its file, or - for standard input
    #[arg(value_name = "RULE|CODE|NAME|LOG", allow_hyphen_values = true)]
    topic: Vec<OsString>,
}

/// The explanation, or why there is none.
pub fn run(Arguments { topic }: Arguments) -> Result<String, String> {
    if topic.is_empty() && io::stdin().is_terminal() {
        return Err("name a rule, a return code, a function or a log file, or pipe a log in".into());
    }
    if topic.is_empty() || topic == ["-"] {
        return explain_log("standard input", io::stdin().lock());
    }
    let topic = topic.join(" ".as_ref());
    let text = topic.to_string_lossy();
    let not_a_topic = match explain::explain(&text) {
        Ok(explanation) => return Ok(explanation),
        Err(message) => message,
    };
    let path = Path::new(&topic);
    let name = format!("`{}`", text.escape_debug());
    if path.is_dir() {
        return Err(format!("{name} is a folder; name one log, or pipe several in"));
    }
    let is_one_word = !text.trim().contains(char::is_whitespace);
    let open = || File::open(path).map_err(|error| format!("{name}: cannot read it: {error}"));
    if path.exists() {
        return explain_log(&name, open()?);
    }
    if is_one_word && text.parse::<i64>().is_ok() {
        return Err(not_a_topic);
    }
    explain_log("the text", topic.as_encoded_bytes()).map_err(|not_a_log| {
        let is_path =
            text.contains(['/', '\\']) || [".log", ".txt"].iter().any(|end| text.ends_with(end));
        match (is_one_word, is_path) {
            (true, true) => open().err().unwrap_or(not_a_log),
            (true, false) => not_a_topic,
            (false, _) => not_a_log,
        }
    })
}

fn explain_log(name: &str, input: impl Read) -> Result<String, String> {
    let analysis = log::read_from(input).map_err(|error| {
        let help = error.help.map_or(String::new(), |help| format!("; {help}"));
        format!("{name}: {}{help}", error.message)
    })?;
    if analysis.failures.is_empty() {
        return Err(format!("{name}: {}\nhelp: {}", log::NOTHING_RECOGNIZED, log::WHAT_TO_PASTE));
    }
    Ok(analysis.to_string())
}
