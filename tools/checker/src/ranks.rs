//! Feeds the matcher with the ranks of one input, or of several files together.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aclguard_core::Site;
use aclguard_core::internal::{Matcher, RankEvent, RankFinding};

use crate::sources::{Source, Sources, Trust, token_of};
use crate::{Caller, Diagnostic, Place, Summary};

/// This keeps the summary small, whatever the input holds.
const MOST_NOTES: usize = 10;

/// A rank's call. The matcher keeps it for longer than the reader keeps its line.
#[derive(Clone, Default)]
pub(crate) struct RankCall(Arc<Kept>);

#[derive(Clone, Default)]
struct Kept {
    token: usize,
    place: Place,
    callers: Vec<Caller>,
    /// Its first caller is the line of the recorded program.
    is_recorded: bool,
    is_trusted: bool,
}

impl Kept {
    fn recorded_line(&self) -> Option<&Place> {
        self.callers.first().filter(|_| self.is_recorded).map(|it| &it.place)
    }
}

/// Ranks that were recorded at one line of their program are shown together.
impl PartialEq for RankCall {
    fn eq(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|it| it.0.recorded_line().unwrap_or(&it.0.place));
        own == other
    }
}

impl RankCall {
    pub fn at(sources: &Sources, site: Site, is_recorded: bool) -> Self {
        let kept = |source: &Source| Kept {
            token: token_of(site),
            place: source.place.clone(),
            callers: source.all_callers(),
            is_recorded,
            is_trusted: source.trust <= Trust::Foreign,
        };
        Self(Arc::new(sources.get(site).map(kept).unwrap_or_default()))
    }

    pub fn site(&self) -> Site {
        Site::Token(self.0.token)
    }

    pub fn is_trusted(&self) -> bool {
        self.0.is_trusted
    }
}

pub(crate) fn describe(finding: &RankFinding<RankCall>) -> Diagnostic {
    let (own, (message, note, help)) = (&finding.site.0, finding.words());
    let related = finding.others.iter().map(|(RankCall(call), words)| match call.recorded_line() {
        Some(line) => (call.place.clone(), format!("{words}, at {}", line.file_and_line(""))),
        None => (call.place.clone(), words.clone()),
    });
    Diagnostic {
        label: finding.label.clone(),
        note,
        related: related.collect(),
        callers: own.callers.clone(),
        ..Diagnostic::new(finding.rule(), own.place.clone(), message, help)
    }
}

pub(crate) fn note_limits(matcher: &mut Matcher<RankCall>, summary: &mut Summary) {
    let limits = matcher.take_limits();
    let more = limits.len().saturating_sub(MOST_NOTES);
    for (RankCall(call), words) in limits.into_iter().take(MOST_NOTES) {
        let place = call
            .place
            .file
            .as_ref()
            .map_or(format!("line {}", call.place.line), |_| call.place.file_and_line(""));
        summary.notes.push(format!("{place}: {words}"));
    }
    summary
        .notes
        .extend((more > 0).then(|| format!("{more} more communicators are not compared in full")));
}

/// Compares the ranks of all the `.acl` files that are checked with it in their `Options`.
#[derive(Clone)]
pub struct Gathering(Arc<Mutex<Gathered>>);

struct Gathered {
    matcher: Matcher<RankCall>,
    /// Each file is a process. These are the current one's number and name.
    process: u32,
    name: Arc<str>,
    calls: u64,
}

impl Default for Gathering {
    fn default() -> Self {
        let gathered =
            Gathered { matcher: Matcher::new(false), process: 0, name: "".into(), calls: 0 };
        Self(Arc::new(Mutex::new(gathered)))
    }
}

impl fmt::Debug for Gathering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gathering").finish_non_exhaustive()
    }
}

impl Gathering {
    fn lock(&self) -> MutexGuard<'_, Gathered> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin_file(&self, name: &str) {
        let mut gathered = self.lock();
        (gathered.process, gathered.name) = (gathered.process + 1, name.into());
    }

    /// Takes the event if it may concern other files. Returns whether it concerns them alone.
    pub(crate) fn take(&self, event: &RankEvent, RankCall(call): &RankCall) -> bool {
        let Gathered { matcher, process, name, calls } = &mut *self.lock();
        let is_shared = matches!(event, RankEvent::Join { group, .. } if !group.is_local)
            || matcher.knows(*process, event);
        if is_shared || event.member().is_none() {
            let place = Place { file: Some(name.clone()), ..call.place.clone() };
            *calls += u64::from(matches!(event, RankEvent::Join { .. } | RankEvent::Call { .. }));
            matcher.take(
                *process,
                event.clone(),
                RankCall(Arc::new(Kept { place, ..Kept::clone(call) })),
            );
        }
        is_shared
    }

    /// The findings, and a summary that has yet to count them.
    pub fn end(&self) -> (Vec<Diagnostic>, Summary) {
        let Gathered { matcher, calls, .. } = &mut *self.lock();
        let mut summary = Summary { calls: *calls, ..Summary::default() };
        matcher.end();
        note_limits(matcher, &mut summary);
        (matcher.take_findings().iter().map(describe).collect(), summary)
    }
}
