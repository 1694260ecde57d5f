//! An analysis for a terminal.

use std::fmt;

use super::{Analysis, Failure, NOTHING_RECOGNIZED, Role};
use crate::explain::wrapped;

/// Of the failures after the cause, more than these are only counted.
const MOST_SHOWN: usize = 10;

impl fmt::Display for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.failures.first() {
            None => return writeln!(f, "{NOTHING_RECOGNIZED}"),
            Some(first) if first.role != Role::Cause => {
                writeln!(f, "no cause found: the log holds only noise\n")?;
            }
            Some(_) => {}
        }
        for (index, failure) in self.failures.iter().take(1 + MOST_SHOWN).enumerate() {
            write!(f, "{}{failure}", if index > 0 { "\n" } else { "" })?;
        }
        if let Some(hidden @ 1..) = self.failures.len().checked_sub(1 + MOST_SHOWN) {
            writeln!(f, "\nand {hidden} more")?;
        }
        let mut notes = self.notes.clone();
        if let Some(rule) = self.failures.iter().find_map(|failure| failure.rules.first()) {
            let name = rule.name;
            notes.push(format!(
                "`aclguard explain {name}` shows a rule with a wrong and a right program"
            ));
        }
        if !notes.is_empty() {
            writeln!(f)?;
        }
        notes.iter().try_for_each(|note| hanging(f, "note: ", note))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = match self.role {
            Role::Cause => "likely cause",
            Role::Later => "later",
            Role::Stale => "stale",
            Role::Noise => "noise",
        };
        writeln!(f, "{role}: {}\n  line {}: {}", self.title, self.line, self.quote)?;
        let is_cause = self.role == Role::Cause;
        for (label, text) in [("  = meaning: ", &self.meaning), ("  = help: ", &self.advice)] {
            text.iter().filter(|_| is_cause).try_for_each(|text| hanging(f, label, text))?;
        }
        self.notes.iter().try_for_each(|note| hanging(f, "  = note: ", note))?;
        if is_cause {
            let line = |rule: &super::RuleLink| format!("{}: {}", rule.name, rule.summary);
            self.rules.iter().try_for_each(|rule| hanging(f, "  = rule ", &line(rule)))
        } else if self.rules.is_empty() {
            Ok(())
        } else {
            let names: Vec<_> = self.rules.iter().map(|rule| rule.name).collect();
            hanging(f, "  = rules: ", &names.join(", "))
        }
    }
}

fn hanging(f: &mut fmt::Formatter<'_>, label: &str, text: &str) -> fmt::Result {
    let indent = &label[..label.len() - label.trim_start().len()];
    writeln!(f, "{indent}{}", wrapped(&format!("{label}{text}")).replace('\n', "\n      "))
}
