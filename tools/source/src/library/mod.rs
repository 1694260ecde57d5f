//! The libraries that a program calls: AscendCL, and enough of the standard ones to follow it.

mod acl;
mod callbacks;
mod collectives;
mod cpp_functions;
mod cpp_methods;
mod cpp_objects;
mod handles;
mod launches;
mod memory;
mod names;
mod pyacl;
mod python_functions;
mod python_methods;
mod sizes;
mod video;

pub use handles::{Acl, Circumstances};
pub use pyacl::pyacl_function;
pub use python_functions::is_python_builtin;

use super::machine::heap::Value;
use super::machine::{Machine, Passed};

impl Machine<'_> {
    /// An argument that is missing is unknown.
    fn argument(&mut self, arguments: &[Passed], index: usize) -> Value {
        let found = arguments.iter().filter(|argument| argument.name.is_none()).nth(index);
        found.map_or_else(|| self.heap.unknown(), |argument| argument.value.clone())
    }
}

/// An argument by its name, or else its position.
fn keyword(arguments: &[Passed], name: &str, index: usize) -> Option<Value> {
    let named = arguments.iter().find(|argument| argument.name.as_deref() == Some(name));
    let found = named.or(arguments.get(index).filter(|argument| argument.name.is_none()));
    found.map(|argument| argument.value.clone())
}
