//! The checker as the playground's WASM module. It passes text in and JSON out, and knows no rule.
//!
//! It is built twice. The starter checks `.acl` text, and is small enough for the first load. The
//! whole module adds `whole.rs`. `page/protocol.ts` declares the shapes of the JSON.

#[cfg(whole)]
mod files;
mod outcome;
mod reference;
#[cfg(whole)]
mod whole;

#[cfg(not(whole))]
use aclguard_checker::NoFiles as Attached;
use aclguard_checker::timeline::Recorder;
use aclguard_checker::{Diagnostic, Language, Options, Report, parse_chip};
use serde::Serialize;
use wasm_bindgen::prelude::wasm_bindgen;

#[cfg(whole)]
use self::files::Attached;
use self::outcome::Outcome;

/// Later calls are checked, but not drawn.
const MOST_DRAWN_CALLS: usize = 50_000;

const LANGUAGES: [(&str, Language); 3] =
    [("acl", Language::Acl), ("cpp", Language::Cpp), ("python", Language::Python)];

fn json(value: &impl Serialize) -> String {
    // Only a map with odd keys could fail, and there is none.
    serde_json::to_string(value).unwrap_or_default()
}

/// Checks programs, beside the files that have been attached.
#[wasm_bindgen]
pub struct Checker {
    files: Attached,
}

#[wasm_bindgen]
impl Checker {
    /// With no file attached.
    pub fn start() -> Self {
        #[cfg(whole)]
        let files = Attached::default();
        #[cfg(not(whole))]
        let files = Attached;
        Self { files }
    }

    /// The findings and the timeline. An empty `chip` leaves the choice to the text.
    pub fn check(&self, text: &str, language: &str, chip: &str) -> Result<String, String> {
        let (recorder, mut outcome) = (Recorder::new(MOST_DRAWN_CALLS), Outcome::default());
        let report =
            self.play(text, language, chip, Some(&recorder), &mut |found| outcome.add(found))?;
        Ok(json(&outcome.end(&report, recorder.take())))
    }

    /// The state after each call from `first` up to `end`.
    pub fn states(
        &self,
        text: &str,
        language: &str,
        chip: &str,
        first: usize,
        end: usize,
    ) -> Result<String, String> {
        let recorder = Recorder::new(end).with_states(first..end);
        self.play(text, language, chip, Some(&recorder), &mut drop)?;
        Ok(json(&recorder.take().states))
    }
}

impl Checker {
    fn play(
        &self,
        text: &str,
        language: &str,
        chip: &str,
        recorder: Option<&Recorder>,
        emit: &mut dyn FnMut(Diagnostic),
    ) -> Result<Report, String> {
        let chip = (!chip.is_empty()).then(|| parse_chip(chip)).transpose();
        let chip = chip.map_err(|error| error.to_string())?;
        let options = Options { chip, recorder: recorder.cloned(), ..Options::default() };
        match LANGUAGES.iter().find(|(name, _)| *name == language) {
            Some((_, Language::Acl)) => {
                Ok(aclguard_checker::check(text.as_bytes(), &options, &self.files, emit))
            }
            #[cfg(whole)]
            Some(&(_, language)) => {
                use aclguard_source::{Input, check};
                Ok(check(Input::pasted(language, text), &options, &self.files, emit))
            }
            _ => Err(format!("this module does not read {language:?}")),
        }
    }
}

/// The language of a text. `name` is that of its file, and may be empty.
#[wasm_bindgen]
pub fn detect(name: &str, text: &str) -> String {
    let language = Language::detect(name, text);
    LANGUAGES.iter().find(|(_, it)| *it == language).map_or("cpp", |(name, _)| name).to_owned()
}

/// The chips, functions, constants and rules.
#[wasm_bindgen]
pub fn reference() -> String {
    json(&reference::all())
}
