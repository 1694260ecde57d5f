//! SARIF 2.1.0, for code scanning services.

use std::collections::HashMap;
use std::io::{self, Write};

use aclguard_checker::{Diagnostic, Fix, Place, Report};
use aclguard_core::Rule;
use serde_json::{Value, json};

use super::{Renderer, unchecked};
use crate::explain;
use crate::identity::Identity;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Writes the results first and the rest of the run after them, so that none is held in memory.
pub struct Sarif<W> {
    out: W,
    has_results: bool,
    notifications: Vec<Value>,
    all_read: bool,
    has_calls: bool,
    /// How often each identity has come up.
    seen: HashMap<u64, u32>,
    /// The call sites that were reached, and those that were not.
    sites: Option<(usize, Vec<Value>)>,
}

impl<W: Write> Sarif<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        write!(out, r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{"results":["#)?;
        let (notifications, seen, sites) = Default::default();
        Ok(Self {
            out,
            has_results: false,
            notifications,
            all_read: true,
            has_calls: false,
            seen,
            sites,
        })
    }
}

/// A path as a URI reference.
fn uri(path: &str) -> String {
    let path = if cfg!(windows) { path.replace('\\', "/") } else { path.to_owned() };
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    let encoded: String = path.bytes().map(encode).collect();
    if path.starts_with('/') { format!("file://{encoded}") } else { encoded }
}

/// Viewers read brackets in a message as a link, and braces as a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") })
}

fn location(file: &str, place: Option<&Place>) -> Value {
    let file = place.map_or(file, |place| place.file_or(file));
    let mut location = json!({ "physicalLocation": { "artifactLocation": { "uri": uri(file) } } });
    if let Some(place) = place.filter(|place| place.line > 0) {
        location["physicalLocation"]["region"] = json!({ "startLine": place.line, "startColumn": place.column(), "endColumn": place.end_column() });
    }
    location
}

/// The rule's page without its example programs.
fn explanation(rule: Rule) -> String {
    let prose = rule.page().split("\nWrong:").next().unwrap_or_default();
    Vec::from_iter(prose.split_whitespace()).join(" ")
}

fn fix(file: &str, Fix { title, before, lines }: &Fix) -> Value {
    let region = json!({ "startLine": before.line, "startColumn": 1, "endLine": before.line, "endColumn": 1 });
    let replacement =
        json!({ "deletedRegion": region, "insertedContent": { "text": lines.join("\n") + "\n" } });
    let change = json!({ "artifactLocation": { "uri": uri(before.file_or(file)) }, "replacements": [replacement] });
    json!({ "description": message(title), "artifactChanges": [change] })
}

fn descriptor(rule: Rule) -> Value {
    json!({
        "id": rule.name(),
        "shortDescription": { "text": rule.summary() },
        "fullDescription": { "text": explanation(rule) },
        "help": { "text": explain::rule(rule), "markdown": explain::page(rule) },
        "defaultConfiguration": { "level": rule.severity().to_string() },
    })
}

impl<W: Write> Renderer for Sarif<W> {
    fn finding(&mut self, file: &str, diagnostic: &Diagnostic) -> io::Result<()> {
        let related = diagnostic.other_places().enumerate().map(|(id, (place, note))| {
            let mut related = location(file, Some(place));
            (related["id"], related["message"]) = (id.into(), message(&note));
            related
        });
        let note = diagnostic.note.as_ref().map_or(String::new(), |note| format!("\nnote: {note}"));
        let mut result = json!({
            "ruleId": diagnostic.rule.name(),
            "ruleIndex": Rule::ALL.iter().position(|rule| *rule == diagnostic.rule),
            "level": diagnostic.severity.to_string(),
            "message": message(&format!("{}{note}\nhelp: {}", diagnostic.message, diagnostic.help)),
            "locations": [location(file, Some(&diagnostic.place))],
            "relatedLocations": related.collect::<Vec<_>>(),
            "properties": { "code": diagnostic.code.map(|code| code.0) },
        });
        let identity = Identity::of(file, diagnostic).hash();
        let number = self.seen.entry(identity).and_modify(|count| *count += 1).or_insert(1);
        result["partialFingerprints"] =
            json!({ "aclguard/v1": format!("{identity:016x}:{number}") });
        if let Some(it) = &diagnostic.fix {
            result["fixes"] = json!([fix(file, it)]);
        }
        if let Some(function) = &diagnostic.function {
            result["locations"][0]["logicalLocations"] =
                json!([{ "fullyQualifiedName": function, "kind": "function" }]);
        }
        if let Some(count) = diagnostic.count {
            result["occurrenceCount"] = count.into();
        }
        let separator = if std::mem::replace(&mut self.has_results, true) { "," } else { "" };
        write!(self.out, "{separator}\n{result}")
    }

    fn end_file(&mut self, file: &str, report: &Report) -> io::Result<()> {
        let notification = |level: &str, text: &str, place| json!({ "level": level, "message": message(text), "locations": [location(file, place)] });
        self.has_calls |= report.summary.calls > 0;
        self.all_read &= report.input_errors.is_empty();
        if let Some(coverage) = &report.summary.coverage {
            let (reached, missed) = self.sites.get_or_insert_default();
            *reached += coverage.reached;
            missed.extend(
                coverage
                    .missed
                    .iter()
                    .map(|it| json!({ "uri": uri(it.file_or(file)), "line": it.line })),
            );
        }
        for error in &report.input_errors {
            self.notifications.push(notification("error", &error.message, error.place.as_ref()));
        }
        self.notifications.extend(
            unchecked(file, &report.summary).iter().map(|note| notification("note", note, None)),
        );
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn end(&mut self) -> io::Result<()> {
        let rules: Vec<_> = Rule::ALL.iter().copied().map(descriptor).collect();
        let tool = json!({ "driver": { "name": "aclguard", "version": env!("CARGO_PKG_VERSION"), "rules": rules } });
        let has_checked = self.has_calls || self.has_results;
        let invocation = json!({ "executionSuccessful": self.all_read && has_checked, "toolExecutionNotifications": self.notifications });
        write!(self.out, "\n],")?;
        if let Some((reached, missed)) = &self.sites {
            let sites = json!({ "total": reached + missed.len(), "reached": reached, "notReached": missed });
            write!(self.out, "\"properties\":{},", json!({ "callSites": sites }))?;
        }
        writeln!(
            self.out,
            "\"columnKind\":\"unicodeCodePoints\",\"invocations\":[{invocation}],\n\"tool\":{tool}}}]}}"
        )?;
        self.out.flush()
    }
}
