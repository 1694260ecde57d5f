//! The output formats of `aclguard check`. Each writes a finding as soon as it has it.

mod excerpt;
mod human;
mod json;
mod sarif;
mod summary;

use std::io;

use aclguard_checker::{Diagnostic, Report};

pub use human::{Human, input_error};
pub use json::Json;
pub use sarif::Sarif;
pub use summary::{summary, unchecked};

pub trait Renderer {
    fn finding(&mut self, file: &str, diagnostic: &Diagnostic) -> io::Result<()>;

    fn end_file(&mut self, file: &str, report: &Report) -> io::Result<()>;

    fn flush(&mut self) -> io::Result<()>;

    /// Ends the output, after the last file.
    fn end(&mut self) -> io::Result<()> {
        self.flush()
    }
}
