//! What the page needs only once the user does something.

use aclguard_checker::timeline::Recorder;
use aclguard_checker::timeline::chrome::Trace;
use aclguard_checker::whole_text;
use aclguard_core::Rule;
use aclguard_report::explain;
use aclguard_report::render::{Human, Renderer};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::{Checker, MOST_DRAWN_CALLS, detect, json};

#[wasm_bindgen]
impl Checker {
    /// Stands for the file of this name, such as a model. Gives the reason if a model is unreadable.
    pub fn attach(&mut self, name: &str, bytes: &[u8]) -> Option<String> {
        self.files.attach(name, bytes)
    }

    /// Undoes [`attach`](Self::attach).
    pub fn detach(&mut self, name: &str) {
        self.files.detach(name);
    }

    /// The timeline as a trace for Perfetto.
    pub fn trace(&self, text: &str, language: &str, chip: &str) -> Result<Vec<u8>, String> {
        let (recorder, mut bytes) = (Recorder::new(MOST_DRAWN_CALLS), Vec::new());
        self.play(text, language, chip, Some(&recorder), &mut drop)?;
        let written = Trace::new(&mut bytes)
            .and_then(|mut trace| trace.add("playground", &recorder.take()).and(trace.end()));
        written.map(|()| bytes).map_err(|error| error.to_string())
    }

    /// What `aclguard check` prints for a file of this name.
    pub fn report(&self, name: &str, text: &str) -> Result<String, String> {
        let (mut findings, mut bytes) = (Vec::new(), Vec::new());
        let report = self.play(text, &detect(name, text), "", None, &mut |it| findings.push(it))?;
        let mut human = Human::new(&mut bytes, false);
        let written = findings.iter().try_for_each(|finding| human.finding(name, finding));
        written.and_then(|()| human.end_file(name, &report)).map_err(|error| error.to_string())?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// The text of a program or a log, however it was saved.
#[wasm_bindgen]
pub fn decode(bytes: &[u8], is_log: bool) -> Result<String, String> {
    let text = if is_log { explain::log::text_of(bytes) } else { whole_text(bytes) };
    text.map_err(|error| error.message)
}

/// A rule's page, in Markdown.
#[wasm_bindgen]
pub fn rule_page(name: &str) -> Option<String> {
    Rule::named(name).map(explain::page)
}

/// What `aclguard explain` says of a return code, a rule or a function.
#[wasm_bindgen]
pub fn explain_topic(topic: &str) -> Option<String> {
    explain::explain(topic).ok()
}

/// The failures in a log.
#[wasm_bindgen]
pub fn read_log(text: &str) -> String {
    let mut analysis = explain::log::read(text);
    if analysis.failures.is_empty() {
        let advice = [explain::log::NOTHING_RECOGNIZED, explain::log::WHAT_TO_PASTE];
        analysis.notes.splice(..0, advice.map(str::to_owned));
    }
    json(&analysis)
}
