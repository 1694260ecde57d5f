//! The rule reference, made from the registry, and the Python wrappers.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use aclguard_core::Rule;
use aclguard_core::internal::is_modelled;
use aclguard_hal::table::Function;
use aclguard_report::explain;
use anyhow::{Result, ensure};

use crate::pyacl;
use crate::shell::root;

const NOTICE: &str =
    "<!-- Written by `cargo xtask codegen`. Edit core/rules and core/src/rules.rs instead. -->";

fn file_name(area: &str) -> String {
    format!("{}.md", area.to_lowercase().replace(' ', "-"))
}

fn codes(rule: Rule) -> String {
    rule.codes().iter().map(|code| code.0.to_string()).collect::<Vec<_>>().join(", ")
}

fn index() -> Result<String> {
    let mut text = format!(
        "{NOTICE}\n\n# Rules\n\n`aclguard explain RULE` prints a rule's page. The codes are those that the vendor's runtime may return\nfor the misuse; where there is none, it returns 0, hangs or crashes, or the driver decides.\n"
    );
    for rules in explain::areas() {
        write!(
            text,
            "\n## {}\n\n| Rule | Level | Codes | Finds |\n|---|---|---|---|\n",
            rules[0].area()
        )?;
        for &rule in rules {
            writeln!(
                text,
                "| [{rule}]({}#{rule}) | {} | {} | {} |",
                file_name(rule.area()),
                rule.severity(),
                codes(rule),
                rule.summary()
            )?;
        }
    }
    text += "\n## Functions that are checked\n\n";
    for function in Function::ALL.iter().filter(|&&function| is_modelled(function)) {
        writeln!(text, "`{}`,", function.name())?;
    }
    Ok(text + "and every `aclnn` operator launch.\n")
}

fn area_page(rules: &[Rule]) -> Result<String> {
    let mut text = format!("{NOTICE}\n\n# {}\n", rules[0].area());
    for &rule in rules {
        write!(text, "\n## {rule}\n\n**{}**: {}", rule.severity(), explain::page(rule))?;
    }
    Ok(text)
}

fn holds(path: &Path, text: &str) -> bool {
    fs::read_to_string(path).is_ok_and(|old| old == text)
}

pub fn run(check: bool) -> Result<()> {
    let mut pages = BTreeMap::from([("README.md".to_owned(), index()?)]);
    for rules in explain::areas() {
        pages.insert(file_name(rules[0].area()), area_page(rules)?);
    }
    let folder = root().join("docs/rules");
    let mut files = pyacl::modules()?;
    files.extend(pages.iter().map(|(name, text)| (folder.join(name), text.clone())));
    if !check {
        fs::create_dir_all(&folder)?;
        // An untouched file is not compiled again.
        let mut stale = files.iter().filter(|(path, text)| !holds(path, text));
        return stale.try_for_each(|(path, text)| Ok(fs::write(path, text)?));
    }
    for (path, text) in &files {
        ensure!(holds(path, text), "{} is out of date; run `cargo xtask codegen`", path.display());
    }
    ensure!(
        fs::read_dir(&folder)?.count() == pages.len(),
        "docs/rules holds a page that is no longer generated"
    );
    Ok(())
}
