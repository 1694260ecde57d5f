//! The rule reference, made from the registry, and the list of functions.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use aclguard_checker::explain;
use aclguard_core::Rule;
use aclguard_core::internal::is_modelled;
use aclguard_hal::table::Function;
use anyhow::{Result, ensure};

use crate::layer;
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

pub fn run(check: bool) -> Result<()> {
    let mut pages = BTreeMap::from([("README.md".to_owned(), index()?)]);
    for rules in explain::areas() {
        pages.insert(file_name(rules[0].area()), area_page(rules)?);
    }
    let folder = root().join("docs/rules");
    let (functions_file, functions) = (root().join("docs/functions.md"), layer::functions_page()?);
    if !check {
        fs::write(functions_file, functions)?;
        fs::create_dir_all(&folder)?;
        return pages.iter().try_for_each(|(name, text)| Ok(fs::write(folder.join(name), text)?));
    }
    ensure!(
        fs::read_to_string(functions_file).is_ok_and(|old| old == functions),
        "docs/functions.md is out of date; run `cargo xtask codegen`"
    );
    for (name, text) in &pages {
        ensure!(
            fs::read_to_string(folder.join(name)).is_ok_and(|old| old == *text),
            "docs/rules/{name} is out of date; run `cargo xtask codegen`"
        );
    }
    ensure!(
        fs::read_dir(&folder)?.count() == pages.len(),
        "docs/rules holds a page that is no longer generated"
    );
    Ok(())
}
