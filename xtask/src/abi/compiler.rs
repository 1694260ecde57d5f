//! Has the C compiler judge the claims.
//!
//! Each fact is a static assertion that fails when the fact holds, so that the diagnostics are positive
//! evidence: a line that does not compile for another reason proves nothing.

use std::collections::HashSet;
use std::path::Path;
use std::process::Output;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::claims::Claim;
use crate::shell::command;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Agrees,
    Differs,
    Undeclared,
}

const PRELUDE: &str = "
#define ENABLE_DVPP_INTERFACE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
#include <type_traits>
#define _Static_assert static_assert
#define HAS_TYPE(subject, ...) (std::is_same<__typeof__(subject), __VA_ARGS__>::value)
#define IS_ENUMERATOR HAS_TYPE
#else
#define HAS_TYPE(subject, ...) __builtin_types_compatible_p(__typeof__(subject), __VA_ARGS__)
/* In C they are all of one type. */
#define IS_ENUMERATOR(subject, ...) 1
#endif
";

/// A verdict for each claim, in order.
pub fn judge(include: &Path, headers: &[&str], claims: &[Claim]) -> Result<Vec<Verdict>> {
    let includes: String = headers.iter().map(|file| format!("#include \"{file}\"\n")).collect();
    let prelude = format!("{PRELUDE}{includes}");
    // The media header is valid only as C++, for which not every machine has a compiler.
    let is_c = compile(include, &prelude, "-x c -std=gnu11 -fsyntax-only")?.status.success();
    let language = if is_c { "-x c -std=gnu11" } else { "-x c++ -std=gnu++14" };
    let compile =
        |source: &str, flags: &str| compile(include, source, &format!("{language} {flags}"));
    let alone = compile(&prelude, "-fsyntax-only")?;
    let errors = String::from_utf8_lossy(&alone.stderr);
    ensure!(alone.status.success(), "the headers compile neither as C nor as C++:\n{errors}");

    // Names that the headers never mention are left out: GCC is slow to suggest spellings for them.
    let expanded = compile(&prelude, "-E -dD")?.stdout;
    let expanded = String::from_utf8_lossy(&expanded);
    let words: HashSet<_> = expanded.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let mut source = prelude;
    for claim in claims.iter().filter(|claim| words.contains(claim.name)) {
        source += &fact("declared", claim.name, &format!("sizeof(__typeof__({}) *)", claim.name));
        source += &fact("agrees", claim.name, &claim.condition);
    }
    source += &fact("reached", "end", "1");

    // Clang stops after 20 errors, and judges a similar name in place of an unknown one.
    let flags =
        if words.contains("__clang__") { "-ferror-limit=0 -fno-spell-checking" } else { "" };
    let diagnostics = compile(&source, &format!("-fsyntax-only -w {flags}"))?.stderr;
    let diagnostics = String::from_utf8_lossy(&diagnostics);
    let holding: HashSet<_> = diagnostics.split('@').collect();
    let holds = |fact, name| holding.contains(format!("{fact} {name}").as_str());
    ensure!(holds("reached", "end"), "the compiler stopped early");

    Ok(claims
        .iter()
        .map(|claim| match (holds("declared", claim.name), holds("agrees", claim.name)) {
            (false, _) => Verdict::Undeclared,
            (true, true) => Verdict::Agrees,
            (true, false) => Verdict::Differs,
        })
        .collect())
}

/// The message is in pieces, so that a source line quoted in a diagnostic does not match it.
fn fact(fact: &str, name: &str, condition: &str) -> String {
    let message = format!(r#""@{fact} " "{name}@""#);
    format!("void {fact}_{name}(void) {{ _Static_assert(!({condition}), {message}); }}\n")
}

fn compile(include: &Path, source: &str, flags: &str) -> Result<Output> {
    let file = tempfile::Builder::new().suffix(".c").tempfile()?;
    fs::write(&file, source)?;
    let compiler = env::var("CC").unwrap_or_else(|_| "cc".to_owned());
    let (program, arguments) = compiler.trim().split_once(' ').unwrap_or((&compiler, ""));
    // GCC takes a `static const int`, as the return codes are, for a constant only when optimising.
    command(program, &format!("{arguments} -O1 {flags}"))
        .arg("-I")
        .arg(std::path::absolute(include)?)
        .arg(file.path())
        .output()
        .with_context(|| format!("cannot start the C compiler `{compiler}`"))
}
