//! From a return address to a function, a file and a line.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use aclguard_layer_protocol::Spot;
use addr2line::Loader;

use crate::loader::{module_at, own_path};

#[derive(Default)]
pub struct Symbols {
    files: HashMap<PathBuf, Option<Loader>>,
    spots: HashMap<usize, Spot>,
}

pub fn is_in_system_library(address: usize) -> bool {
    let folders = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
    module_at(address).is_none_or(|module| {
        folders.iter().any(|folder| module.path.starts_with(folder))
            || Some(module.path) == own_path()
    })
}

/// Whether it is a file of a language's standard library, or of the system's headers.
pub fn is_system_source(file: &str) -> bool {
    ["/usr/include/", "/usr/lib/gcc/", "/rustc/"].iter().any(|folder| file.starts_with(folder))
        || file.contains("/include/c++/")
}

/// The innermost of the program's functions that were inlined there.
fn from_debug_information(loader: &Loader, offset: u64) -> Option<Spot> {
    let mut frames = loader.find_frames(offset).ok()?;
    let spots: Vec<_> = std::iter::from_fn(|| frames.next().ok()?)
        .filter_map(|frame| {
            let location = frame.location?;
            let file = Path::new(location.file?).components().collect::<PathBuf>();
            Some(Spot {
                file: file.display().to_string(),
                line: location.line? as usize,
                function: frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned())),
                ..Spot::default()
            })
        })
        .collect();
    spots.iter().find(|spot| !is_system_source(&spot.file)).or(spots.first()).cloned()
}

impl Symbols {
    pub fn look_up(&mut self, return_address: usize) -> Spot {
        if let Some(spot) = self.spots.get(&return_address) {
            return spot.clone();
        }
        // The address itself is that of the next instruction, which may be on another line.
        let spot = self.find(return_address.saturating_sub(1));
        self.spots.insert(return_address, spot.clone());
        spot
    }

    fn find(&mut self, address: usize) -> Spot {
        let Some(module) = module_at(address) else {
            return Spot { file: format!("{address:#x}"), ..Spot::default() };
        };
        let is_program = module.path.as_os_str().is_empty();
        let path =
            if is_program { std::env::current_exe().unwrap_or_default() } else { module.path };
        let offset = address.wrapping_sub(module.bias) as u64;
        let binary = Spot { file: format!("{}+{offset:#x}", path.display()), ..Spot::default() };
        let loader = self.files.entry(path).or_insert_with_key(|path| Loader::new(path).ok());
        let Some(loader) = loader else { return binary };
        let mut spot = from_debug_information(loader, offset).unwrap_or(binary);
        // Without its symbol table a binary has only its exports, and the nearest is no caller.
        let has_symbols = loader.get_section_range(b".symtab").is_some();
        if spot.function.is_none() && has_symbols {
            let name = loader.find_symbol(offset);
            spot.function =
                name.map(|name| addr2line::demangle_auto(name.into(), None).into_owned());
        }
        spot
    }
}
