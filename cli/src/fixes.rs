//! Tries fixes on a copy of the program in memory, and writes them into its files for `--fix`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aclguard_checker::recording::TRACE_HEADER;
use aclguard_checker::{Diagnostic, Fix, Language, Options, Report, Summary, whole_text};
use aclguard_source::fixes::{self, FileName, Project};
use aclguard_source::{Disk, Root, most_bytes, tidy};
use tempfile::NamedTempFile;

use crate::inputs::{Program, RealDisk};

/// One more check costs at least as much as one of this many bytes.
const LEAST_COST: u64 = 32 << 10;

struct Trial<'a> {
    program: &'a Program<'a>,
    root: Root<'a>,
    checks_left: u64,
}

struct Edited(BTreeMap<FileName, String>);

impl Disk for Edited {
    fn is_file(&self, path: &Path) -> bool {
        RealDisk.is_file(path)
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let edited = self.0.get(&Some(path.to_string_lossy().into()));
        edited.map_or_else(|| RealDisk.read(path, limit), |text| Ok(text.clone().into()))
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        RealDisk.list(folder)
    }
}

impl Project for Trial<'_> {
    fn text(&self, file: &FileName) -> Option<(String, Language)> {
        let path = file.as_deref().map_or(self.program.path, Path::new);
        let (bytes, language) = match (&self.root, file) {
            (Root::File { bytes, language, .. }, None) => (bytes.to_vec(), *language),
            _ => (RealDisk.read(path, most_bytes(path)).ok()?, Language::of_path(path)?),
        };
        let is_notebook = path.extension().is_some_and(|it| it == "ipynb");
        // What is only included or imported may belong to someone else.
        let is_own = file.is_none()
            || matches!(&self.root, Root::Folder(all) if all.iter().any(|it| tidy(it) == path));
        let text = whole_text(&bytes)
            .ok()
            .filter(|it| is_own && !is_notebook && !it.starts_with(TRACE_HEADER))?;
        Some((text, language))
    }

    fn check_with(
        &mut self,
        texts: BTreeMap<FileName, String>,
    ) -> Option<(Vec<Diagnostic>, Summary)> {
        self.checks_left = self.checks_left.checked_sub(1)?;
        let (disk, mut findings) = (Edited(texts), Vec::new());
        let mut root = self.root.clone();
        if let (Root::File { bytes, .. }, Some(text)) = (&mut root, disk.0.get(&None)) {
            *bytes = text.as_bytes();
        }
        let options = Options { recorder: None, gathering: None, ..self.program.options.clone() };
        let report = self.program.check_root(root, &disk, &options, &mut |it| findings.push(it));
        report.input_errors.is_empty().then_some((findings, report.summary))
    }
}

pub fn check_and_propose(
    program: &Program<'_>,
    root: Root<'_>,
    emit: &mut dyn FnMut(Diagnostic),
) -> Report {
    let mut findings = Vec::new();
    let report =
        program.check_root(root.clone(), &RealDisk, program.options, &mut |it| findings.push(it));
    if report.input_errors.is_empty() && findings.iter().any(|it| fixes::can_fix(it.rule)) {
        let size = |path: &PathBuf| {
            Language::of_path(path).and(path.metadata().ok()).map_or(0, |it| it.len())
        };
        let bytes = match &root {
            Root::File { bytes, .. } => bytes.len() as u64,
            Root::Folder(files) => files.iter().map(size).sum(),
        };
        let checks_left = program.fix_budget / bytes.max(LEAST_COST).max(report.summary.calls * 64);
        fixes::propose(&mut findings, &report.summary, &mut Trial { program, root, checks_left });
    }
    findings.into_iter().for_each(emit);
    report
}

/// The bytes with the fixes' lines put in. Every other byte stays, whatever the encoding.
fn with_fixes(bytes: &[u8], fixes: &[&Fix]) -> io::Result<Vec<u8>> {
    let is_ascii = fixes.iter().flat_map(|it| &it.lines).all(|line| line.is_ascii());
    if bytes.contains(&0) || !is_ascii && str::from_utf8(bytes).is_err() {
        return Err(io::Error::other("save it as UTF-8 first"));
    }
    let break_at = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let (mut fixed, mut ending) = (Vec::new(), &b"\n"[..]);
    for (number, line) in (1..).zip(bytes.split_inclusive(|&it| it == break_at).chain([&[][..]])) {
        for added in fixes.iter().filter(|it| it.before.line == number).flat_map(|it| &it.lines) {
            if fixed.last().is_some_and(|&last| last != break_at) {
                fixed.extend(ending);
            }
            fixed.extend(added.as_bytes().iter().chain(ending));
        }
        ending = [&b"\r\n"[..], b"\n", b"\r"]
            .into_iter()
            .find(|it| line.ends_with(it))
            .unwrap_or(ending);
        fixed.extend(line);
    }
    Ok(fixed)
}

/// Puts the new bytes in place in one step, so that a full disk loses nothing.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize()?;
    let permissions = path.metadata()?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(permissions)?;
    file.persist(path).map(drop).map_err(|it| it.error)
}

/// Writes the findings' fixes into their files, and returns each that was new.
pub fn apply<'f>(input: &Path, findings: &'f [Diagnostic]) -> Result<Vec<&'f Fix>, String> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for fix in findings.iter().filter_map(|it| it.fix.as_ref()) {
        let own = by_file.entry(fix.before.file.as_deref().map_or(input, Path::new)).or_default();
        own.extend((!own.contains(&fix)).then_some(fix));
    }
    for (path, fixes) in &by_file {
        let fixed = fs::read(path).and_then(|bytes| with_fixes(&bytes, fixes));
        fixed
            .and_then(|it| replace(path, &it))
            .map_err(|error| format!("cannot fix {}: {error}", path.display()))?;
    }
    Ok(by_file.into_values().flatten().collect())
}
