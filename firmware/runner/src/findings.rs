//! What the firmware must report, and where in its source.

use anyhow::{Result, bail, ensure};

const SOURCE_PATH: &str = "src/pipeline.rs";
const SOURCE: &str = include_str!("../../src/pipeline.rs");

/// The log must hold these messages, and none besides that has a level.
pub fn check(log: &[String]) -> Result<()> {
    let event = site_of("device.event()")?;
    let upload = site_of("upload.copy(")?;
    let unordered_copy = site_of("let unordered = download.copy(")?;
    let early_wait = site_of("download.wait(&uploaded)?; // too early")?;
    let expected = [
        format!("ERROR error[race-streams] at {unordered_copy}, after {upload}"),
        format!("WARN warning[event-wait-no-effect] at {early_wait}, after {event}"),
        "INFO the frame arrived intact".to_owned(),
    ];
    let has_level =
        |line: &&String| ["ERROR", "WARN", "INFO"].iter().any(|level| line.starts_with(level));
    ensure!(log.iter().filter(has_level).eq(&expected), "the log should say {expected:#?}");
    Ok(())
}

fn site_of(code: &str) -> Result<String> {
    let mut matches = SOURCE.lines().zip(1..).filter(|(line, _)| line.contains(code));
    match (matches.next(), matches.next()) {
        (Some((_, number)), None) => Ok(format!("{SOURCE_PATH}:{number}")),
        _ => bail!("`{code}` should be on exactly one line of {SOURCE_PATH}"),
    }
}
