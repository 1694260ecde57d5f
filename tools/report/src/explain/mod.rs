//! The text of `aclguard explain`, `aclguard rules` and the rule reference.

mod code;
pub mod log;

use aclguard_checker::words::{did_you_mean, quoted};
use aclguard_core::Rule;
use aclguard_core::internal::is_modelled;
use aclguard_hal::table::{CODES, Function};

use self::code::Code;

const WIDTH: usize = 100;

/// Explains a rule, a return code by number or name, or a function.
pub fn explain(topic: &str) -> Result<String, String> {
    let topic = topic.trim();
    if let Some(found) = Rule::named(&topic.to_lowercase().replace('_', "-")) {
        return Ok(rule(found));
    }
    if let Some(found) = Function::named(topic) {
        return Ok(function(found));
    }
    let upper = topic.to_uppercase();
    let hex = upper.strip_prefix("0X").and_then(|digits| i64::from_str_radix(digits, 16).ok());
    if let Some(number) = hex.or(topic.parse().ok()) {
        return Code::numbered(number).and_then(code).ok_or_else(|| {
            let of_hccl = Code::of_hccl(number).map(|code| format!("; from HCCL it is {code}"));
            let of_hccl = of_hccl.unwrap_or_default();
            format!("{topic} is not a return code of CANN 9.1's AscendCL headers{of_hccl}")
        });
    }
    let whole = |name: &str| Code::named_at_start_of(name).filter(|(_, end)| *end == name.len());
    let named = whole(&upper).or_else(|| whole(&format!("ACL_ERROR_{upper}")));
    named.and_then(|(named, _)| code(named)).ok_or_else(|| {
        let rules = Rule::ALL.iter().map(|rule| rule.name());
        let codes = CODES.iter().map(|(_, name)| *name);
        let topics = rules.chain(codes).chain(Function::ALL.iter().map(|function| function.name()));
        let help = did_you_mean(topic, topics)
            .unwrap_or_else(|| "`aclguard rules` lists the rules".to_owned());
        format!("{} is not a rule, a return code or a function; {help}", quoted(topic))
    })
}

/// A rule's page, with the marks of the tests turned into comments.
pub fn page(rule: Rule) -> String {
    rule.page().replace("//~ ", "// ")
}

/// A rule's page for a terminal.
pub fn rule(rule: Rule) -> String {
    let mut text = format!("{}[{rule}]\n\n", rule.severity());
    let mut in_code = false;
    for line in page(rule).lines() {
        if line.starts_with("```") {
            in_code = !in_code;
        } else {
            text += &format!("{}{line}\n", if in_code { "    " } else { "" });
        }
    }
    if !rule.codes().is_empty() {
        text += "\nThe runtime may return:\n";
        text.extend(codes_of(rule).map(|code| format!("    {code}\n")));
    }
    text
}

/// No code of AscendCL is as small as those of HCCL.
fn codes_of(rule: Rule) -> impl Iterator<Item = Code> {
    rule.codes().iter().map(|&code| Code::of_hccl(code.0.into()).unwrap_or(Code::Acl(code)))
}

fn code(code: Code) -> Option<String> {
    code.paragraphs().next()?;
    let mut text = format!("{code}\n");
    text.extend(code.paragraphs().map(|paragraph| format!("\n{}\n", wrapped(paragraph))));
    let leads_to_it = |rule: &Rule| codes_of(*rule).any(|its| its == code);
    let rules: Vec<_> = Rule::ALL.iter().copied().filter(leads_to_it).collect();
    if !rules.is_empty() {
        text += "\nRules that lead to it:\n";
        let width = name_width(&rules);
        text.extend(rules.iter().map(|rule| format!("    {rule:width$}  {}\n", rule.summary())));
    }
    Some(text)
}

fn function(function: Function) -> String {
    let signature = function.signature();
    let declare = |c_type: &str, name: &str| match c_type {
        "..." => c_type.to_owned(),
        _ => format!("{c_type}{}{name}", if c_type.ends_with('*') { "" } else { " " }),
    };
    let declared = signature.parameters.iter().map(|it| declare(it.c_type, it.name));
    let parameters = Vec::from_iter(declared).join(", ");
    let status = match is_modelled(function) {
        true => "aclguard checks this function.",
        false => {
            "aclguard does not model this function: it checks its stream and event, and counts the call."
        }
    };
    format!("{}({parameters});\n\n{status}\n", declare(signature.return_type, signature.name))
}

fn wrapped(paragraph: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

fn name_width(rules: &[Rule]) -> usize {
    rules.iter().map(|rule| rule.name().len()).max().unwrap_or(0)
}

/// The rules of each area.
pub fn areas() -> impl Iterator<Item = &'static [Rule]> {
    Rule::ALL.chunk_by(|one, next| one.area() == next.area())
}

/// The list that `aclguard rules` prints.
pub fn rules() -> String {
    let width = name_width(Rule::ALL);
    let area = |rules: &[Rule]| {
        let row = |it: &Rule| format!("  {it:width$}  {:7}  {}\n", it.severity(), it.summary());
        format!("{}\n{}", rules[0].area(), String::from_iter(rules.iter().map(row)))
    };
    areas().map(area).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_vendor_code_is_explained_by_number_and_by_name() {
        for &(value, name) in CODES {
            let text = explain(&value.to_string()).unwrap();
            assert!(text.lines().count() >= 5, "{text}");
            assert_eq!(explain(name).unwrap(), text);
        }
    }

    #[test]
    fn every_code_of_a_rule_leads_back_to_it() {
        for rule in Rule::ALL {
            for own in codes_of(*rule) {
                assert!(code(own).unwrap().contains(rule.name()));
            }
        }
    }
}
