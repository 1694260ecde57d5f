//! What the page needs only once the user does something.

use std::path::Path;

use aclguard_checker::timeline::Recorder;
use aclguard_checker::timeline::chrome::Trace;
use aclguard_checker::{Language, whole_text};
use aclguard_core::Rule;
use aclguard_report::explain;
use aclguard_report::render::{Human, Renderer};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::{Checker, MOST_DRAWN_CALLS, language};

#[wasm_bindgen]
impl Checker {
    /// Stands for the file of this name, such as a model. Gives the reason if a model is unreadable.
    pub fn attach(&mut self, name: &str, bytes: &[u8]) -> Option<String> {
        self.attached.attach(name, bytes)
    }

    /// Undoes `attach`.
    pub fn detach(&mut self, name: &str) {
        self.attached.detach(name);
    }

    /// The timeline as a trace for Perfetto. Its title says so if it is cut.
    pub fn trace(&self, language: Option<String>, chip: Option<String>) -> Result<Vec<u8>, String> {
        let (recorder, mut bytes) = (Recorder::new(MOST_DRAWN_CALLS), Vec::new());
        self.program(language, chip)?.check(Some(&recorder));
        let timeline = recorder.take();
        let title = match timeline.omitted {
            0 => "playground".to_owned(),
            omitted => format!("playground (cut: {omitted} later calls are left out)"),
        };
        let written = Trace::new(&mut bytes)
            .and_then(|mut trace| trace.add(&title, &timeline).and(trace.end()));
        written.map(|()| bytes).map_err(|error| error.to_string())
    }

    /// What `aclguard check` prints for an input of this name, without the fixes.
    pub fn report(&self, name: &str) -> Result<String, String> {
        let ((findings, report), mut bytes) = (self.program(None, None)?.check(None), Vec::new());
        let mut human = Human::new(&mut bytes, false);
        let written = findings.iter().try_for_each(|finding| human.finding(name, finding));
        written.and_then(|()| human.end_file(name, &report)).map_err(|error| error.to_string())?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// The text of a program, however it was saved. Of a notebook, it is the code.
#[wasm_bindgen]
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, String> {
    let mut text = whole_text(bytes);
    if name.to_lowercase().ends_with(".ipynb") {
        text = text.and_then(|it| aclguard_source::notebook_code(&it));
    }
    text.map_err(|error| error.message)
}

/// The language that a file's extension stands for.
#[wasm_bindgen(js_name = languageOf, unchecked_return_type = "Language | undefined")]
pub fn language_of(name: &str) -> Option<String> {
    Language::of_path(Path::new(name)).map(|it| language::name_of(it).to_owned())
}

/// A rule's page, in Markdown.
#[wasm_bindgen(js_name = rulePage)]
pub fn rule_page(name: &str) -> Option<String> {
    Rule::named(name).map(explain::page)
}

/// What `aclguard explain` says of a return code, a rule or a function.
#[wasm_bindgen]
pub fn explain(topic: &str) -> Option<String> {
    explain::explain(topic).ok()
}
