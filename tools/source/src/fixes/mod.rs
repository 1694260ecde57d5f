//! Edits that add a missing wait. One is offered only if a check of the edited program bears it out.

mod statements;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use aclguard_checker::{Diagnostic, Fix, Language, Place, Summary};
use aclguard_core::Rule;

use self::statements::{Gap, Statement, Text};

/// A file as findings name it.
pub type FileName = Option<Arc<str>>;

/// The program that the findings are of.
pub trait Project {
    /// The text of a file that may be edited, and its language.
    fn text(&self, file: &FileName) -> Option<(String, Language)>;

    /// Checks it with these texts in place of those files. `None` once that has cost too much.
    fn check_with(
        &mut self,
        texts: BTreeMap<FileName, String>,
    ) -> Option<(Vec<Diagnostic>, Summary)>;
}

pub fn can_fix(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        RaceStreams
            | RaceHost
            | FreeInFlight
            | OutputReadEarly
            | UnloadInFlight
            | DvppDescInFlight
            | PageableCopyAsWait
    )
}

/// The text with the lines of its fixes put in.
fn edited<'f>(text: &str, fixes: impl Iterator<Item = &'f Fix> + Clone) -> String {
    let mut edited = String::new();
    for (number, line) in (1..).zip(text.lines().chain([""])) {
        let added = fixes.clone().filter(|it| it.before.line == number).flat_map(|it| &it.lines);
        added.map(String::as_str).chain([line]).for_each(|line| edited.extend([line, "\n"]));
    }
    edited
}

/// A finding's rule and lines, as they were before the fixes.
fn key(finding: &Diagnostic, fixes: &[Fix]) -> (Rule, Vec<(FileName, usize)>) {
    let original = |place: &Place| {
        let mut own: Vec<_> = fixes.iter().filter(|it| it.before.file == place.file).collect();
        own.sort_by_key(|it| it.before.line);
        let undo = |line: usize, fix: &&Fix| match line.checked_sub(fix.before.line) {
            None => line,
            // No earlier finding stands on an added line.
            Some(within) if within < fix.lines.len() => 0,
            Some(_) => line - fix.lines.len(),
        };
        (place.file.clone(), own.iter().fold(place.line, undo))
    };
    let places = [&finding.place].into_iter().chain(finding.callers.iter().map(|it| &it.place));
    (finding.rule, places.map(original).collect())
}

/// Gives each finding the fix that ends it, if there is one that draws no other.
pub fn propose(findings: &mut [Diagnostic], summary: &Summary, project: &mut dyn Project) {
    let fixable = findings.iter().filter(|it| can_fix(it.rule));
    let files = fixable.flat_map(|it| it.other_places().map(|(place, _)| place).chain([&it.place]));
    let files: HashSet<_> = files.map(|place| place.file.clone()).collect();
    let contents: BTreeMap<_, _> =
        files.into_iter().filter_map(|file| Some((file.clone(), project.text(&file)?))).collect();
    let texts = contents
        .iter()
        .map(|(file, (text, language))| (file, Text::new(text, *language)))
        .collect();
    let keys: Vec<_> = findings.iter().map(|it| key(it, &[])).collect();
    let (mut accepted, mut left) = (Vec::<Fix>::new(), HashSet::<_>::from_iter(keys.clone()));
    for index in 0..findings.len() {
        for fix in candidates(&findings[index], &texts) {
            if findings[index].fix.is_some() || accepted.contains(&fix) {
                continue;
            }
            let tried = [&accepted[..], std::slice::from_ref(&fix)].concat();
            let edit = |(file, (text, _)): (&FileName, &(String, _))| {
                (file.clone(), edited(text, tried.iter().filter(|it| it.before.file == *file)))
            };
            let Some((drawn, after)) = project.check_with(contents.iter().map(edit).collect())
            else {
                return;
            };
            let drawn: HashSet<_> = drawn.iter().map(|it| key(it, &tried)).collect();
            // A wait for a stream that we do not know hides a finding too.
            let missed = |it: &Summary| it.coverage.as_ref().map_or(0, |it| it.missed.len());
            let is_as_sure = after.unknown_handles.len() <= summary.unknown_handles.len()
                && missed(&after) <= missed(summary);
            if is_as_sure && drawn.is_subset(&left) && !drawn.contains(&keys[index]) {
                let ended = findings
                    .iter_mut()
                    .zip(&keys)
                    .filter(|(_, key)| left.contains(key) && !drawn.contains(key));
                ended.for_each(|(finding, _)| finding.fix = Some(fix.clone()));
                (accepted, left) = (tried, drawn);
            }
        }
    }
}

/// A wait that stands late lets the host and the device overlap for longer, so those come first.
fn candidates(finding: &Diagnostic, texts: &BTreeMap<&FileName, Text<'_>>) -> Vec<Fix> {
    let statement = |place: &Place| {
        let text = texts.get(&place.file).filter(|_| can_fix(finding.rule))?;
        Some((text.statement_at(place)?, text))
    };
    let mut related = finding.related.iter().map(|(place, _)| place).chain([&finding.place]);
    let queued = related.find_map(|place| {
        statement(place).and_then(|(it, text)| Some((it.stream()?, it, text, place)))
    });
    let Some((stream, queuing, text, queued_at)) = queued else { return Vec::new() };
    let Some(writer) = Writer::like(&queuing, text) else { return Vec::new() };
    let fix = |place: &Place, gap: Option<Gap<'_>>, title: String, lines: Vec<String>| {
        let Gap { before_line: line, indent } = gap?;
        let lines = lines.iter().map(|line| format!("{indent}{line}")).collect();
        Some(Fix {
            title,
            before: Place { file: place.file.clone(), line, ..Place::default() },
            lines,
        })
    };
    let is_plain = |name: &&String| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let mut names = vec![&stream];
    names.extend(finding.streams.iter().filter(is_plain).filter(|name| **name != stream));
    let mut fixes = Vec::new();
    let places = [&finding.place].into_iter().chain(finding.callers.iter().map(|it| &it.place));
    for place in places.filter(|it| it.file == queued_at.file && *it != queued_at).take(2) {
        let Some((user, _)) = statement(place) else { continue };
        for name in &names {
            fixes.extend(match user.stream().filter(|_| finding.rule == Rule::RaceStreams) {
                Some(own) if own == **name => None,
                Some(own) => fix(
                    place,
                    user.gap_before(),
                    format!("make `{own}` wait for `{name}`"),
                    writer.event_pair(name, &own, place.line),
                ),
                None if finding.rule == Rule::RaceStreams => None,
                None => {
                    fix(place, user.gap_before(), format!("wait for `{name}`"), writer.wait(name))
                }
            });
        }
    }
    fixes.extend(fix(
        queued_at,
        queuing.gap_after(),
        format!("wait for `{stream}`"),
        writer.wait(&stream),
    ));
    fixes
}

/// Writes calls in the manner of one that the program has.
struct Writer<'t> {
    text: &'t Text<'t>,
    /// In Python, its name for `acl`.
    module: Option<String>,
    check: Option<&'t str>,
}

impl<'t> Writer<'t> {
    fn like(model: &Statement<'t>, text: &'t Text<'t>) -> Option<Self> {
        let module = if text.is_python { Some(model.module()?) } else { None };
        Some(Self { text, module, check: model.checking_macro().filter(|_| !text.is_python) })
    }

    fn call(&self, c: &str, python: &str, arguments: &str) -> String {
        match (&self.module, self.check) {
            (Some(module), _) => format!("{module}.rt.{python}({arguments})"),
            (None, Some(check)) => format!("{check}({c}({arguments}));"),
            (None, None) => format!("{c}({arguments});"),
        }
    }

    fn wait(&self, stream: &str) -> Vec<String> {
        vec![self.call("aclrtSynchronizeStream", "synchronize_stream", stream)]
    }

    /// The runtime keeps a destroyed event until its tasks have run.
    fn event_pair(&self, first: &str, second: &str, line: usize) -> Vec<String> {
        let event = (line..)
            .map(|it| format!("done{it}"))
            .find(|it| !self.text.has_word(it))
            .unwrap_or_default();
        let mut lines = match &self.module {
            Some(module) => vec![format!("{event} = {module}.rt.create_event()[0]")],
            None => vec![self.call("aclrtCreateEvent", "", &format!("&{event}"))],
        };
        lines.push(self.call("aclrtRecordEvent", "record_event", &format!("{event}, {first}")));
        lines.push(self.call(
            "aclrtStreamWaitEvent",
            "stream_wait_event",
            &format!("{second}, {event}"),
        ));
        lines.push(self.call("aclrtDestroyEvent", "destroy_event", &event));
        if self.text.language == Language::Cpp {
            lines.insert(0, format!("aclrtEvent {event};"));
        }
        lines
    }
}
