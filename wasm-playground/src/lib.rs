//! The checker as a WASM module, for the playground and as an npm package. It knows no rule.
//!
//! It is built twice. The starter checks `.acl` text, and is small enough for the first load. The
//! whole module adds `whole.rs` and `log.rs`. `shapes.ts` declares the shapes of the results.

#[cfg(whole)]
mod attached;
mod language;
#[cfg(whole)]
mod log;
mod outcome;
mod program;
mod reference;
#[cfg(all(test, whole))]
mod tests;
#[cfg(whole)]
mod whole;

#[cfg(not(whole))]
use aclguard_checker::NoFiles as Attached;
use aclguard_checker::timeline::Recorder;
use serde::Serialize;
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};

#[cfg(whole)]
use self::attached::Attached;
use self::outcome::Outcome;
use self::program::{Program, Sources};

/// Later calls are checked, but not drawn.
const MOST_DRAWN_CALLS: usize = 50_000;

#[wasm_bindgen(typescript_custom_section)]
const SHAPES: &str = include_str!("shapes.ts");

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = JSON)]
    fn parse(text: &str) -> JsValue;
}

fn json(value: &impl Serialize) -> String {
    // Only a map with odd keys could fail, and there is none.
    serde_json::to_string(value).unwrap_or_default()
}

fn object(value: &impl Serialize) -> JsValue {
    parse(&json(value))
}

/// Checks one program: its sources, beside the files that have been attached.
#[wasm_bindgen]
pub struct Checker {
    sources: Sources,
    attached: Attached,
}

impl Default for Checker {
    fn default() -> Self {
        Self::new()
    }
}

#[wasm_bindgen]
impl Checker {
    /// With no source and no attachment.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        #[cfg(whole)]
        let attached = Attached::default();
        #[cfg(not(whole))]
        let attached = Attached;
        Self { sources: Sources::default(), attached }
    }

    /// Adds a file to the program, or replaces the one with this path.
    #[wasm_bindgen(js_name = setSource)]
    pub fn set_source(&mut self, path: &str, text: String) {
        self.sources.set(path, text);
    }

    /// Removes every source. Attachments stay.
    #[wasm_bindgen(js_name = clearSources)]
    pub fn clear_sources(&mut self) {
        self.sources = Sources::default();
    }

    /// The findings and the timeline. The sources decide a language or a chip that is left out.
    #[wasm_bindgen(unchecked_return_type = "Outcome")]
    pub fn check(&self, language: Option<String>, chip: Option<String>) -> Result<JsValue, String> {
        Ok(parse(&self.check_to_json(language, chip)?))
    }

    /// The same as JSON text, which leaves a worker faster than objects do.
    #[wasm_bindgen(js_name = checkToJson)]
    pub fn check_to_json(
        &self,
        language: Option<String>,
        chip: Option<String>,
    ) -> Result<String, String> {
        let program = self.program(language, chip)?;
        let recorder = Recorder::new(MOST_DRAWN_CALLS);
        let (mut findings, report) = program.check(Some(&recorder));
        program.propose_fixes(&mut findings, &report);
        Ok(json(&Outcome::new(&program, findings, &report, recorder.take())))
    }

    /// The state after each call from `first` up to `end`.
    #[wasm_bindgen(unchecked_return_type = "Section[][]")]
    pub fn states(
        &self,
        first: usize,
        end: usize,
        language: Option<String>,
        chip: Option<String>,
    ) -> Result<JsValue, String> {
        let recorder = Recorder::new(end).with_states(first..end);
        self.program(language, chip)?.check(Some(&recorder));
        Ok(object(&recorder.take().states))
    }
}

impl Checker {
    fn program(
        &self,
        language: Option<String>,
        chip: Option<String>,
    ) -> Result<Program<'_>, String> {
        Program::new(&self.sources, &self.attached, language.as_deref(), chip.as_deref())
    }
}

/// The language of a text. `name` is that of its file, and may be empty.
#[wasm_bindgen(unchecked_return_type = "Language")]
pub fn detect(name: &str, text: &str) -> String {
    language::name_of(language::detect(name, text)).to_owned()
}

/// The chips, functions, types, constants and rules.
#[wasm_bindgen(unchecked_return_type = "Reference")]
pub fn reference() -> JsValue {
    object(&reference::all())
}
