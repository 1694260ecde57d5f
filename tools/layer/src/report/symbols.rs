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
    ranks: HashMap<usize, u8>,
    /// The folder that holds our crates' source, once a frame of the Rust backend has shown it.
    workspace: Option<String>,
}

/// The highest [rank](Symbols::rank).
pub const OWN_LINE: u8 = 3;

fn is_in_system_library(address: usize) -> bool {
    let folders = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
    module_at(address).is_none_or(|module| {
        folders.iter().any(|folder| module.path.starts_with(folder))
            || Some(module.path) == own_path()
    })
}

/// The functions that were inlined there, from the innermost on.
fn from_debug_information(loader: &Loader, offset: u64) -> Option<Vec<Spot>> {
    let mut frames = loader.find_frames(offset).ok()?;
    let spots = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| {
        let location = frame.location?;
        let file = Path::new(location.file?).components().collect::<PathBuf>();
        Some(Spot {
            file: file.display().to_string(),
            line: location.line? as usize,
            function: frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned())),
            ..Spot::default()
        })
    });
    Some(spots.collect())
}

impl Symbols {
    /// Whether it is in a language's standard library, the system's headers, or a Rust program's dependencies.
    fn is_library(&self, spot: &Spot) -> bool {
        let starts = |text: &str, starts: &[&str]| starts.iter().any(|it| text.starts_with(it));
        let in_workspace = self.workspace.as_ref().and_then(|it| spot.file.strip_prefix(it));
        let function = spot.function.as_deref().unwrap_or_default();
        starts(&spot.file, &["/usr/include/", "/usr/lib/gcc/", "/rustc/"])
            || ["/include/c++/", "/rustlib/src/", "/registry/src/"]
                .iter()
                .any(|it| spot.file.contains(it))
            || in_workspace
                .is_some_and(|file| starts(file, &["hal/src/", "hal-ascend/src/", "core/src/"]))
            || starts(
                function.trim_start_matches(['<', '&']),
                &["aclguard_core::", "aclguard_hal_ascend::", "core::ptr::"],
            )
            || function.contains(" as aclguard_hal::")
    }

    /// How well a return address tells the user where in their program they are.
    pub fn rank(&mut self, return_address: usize) -> u8 {
        if let Some(&rank) = self.ranks.get(&return_address) {
            return rank;
        }
        let rank =
            match (!is_in_system_library(return_address)).then(|| self.look_up(return_address)) {
                None => 0,
                Some(spot) if self.is_library(&spot) => 1,
                Some(spot) if spot.line == 0 => 2,
                Some(_) => OWN_LINE,
            };
        *self.ranks.entry(return_address).or_insert(rank)
    }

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
        let mut spots = from_debug_information(loader, offset).unwrap_or_default();
        if spots.is_empty() {
            spots.push(binary);
        }
        // Without its symbol table a binary has only its exports, and the nearest is no caller.
        let has_symbols = loader.get_section_range(b".symtab").is_some();
        for spot in spots.iter_mut().filter(|spot| spot.function.is_none() && has_symbols) {
            let name = loader.find_symbol(offset);
            spot.function =
                name.map(|name| addr2line::demangle_auto(name.into(), None).into_owned());
        }
        if let Some((workspace, _)) =
            spots.iter().find_map(|it| it.file.rsplit_once("hal-ascend/src/"))
        {
            self.workspace = Some(workspace.to_owned());
        }
        let own = spots.iter().position(|spot| !self.is_library(spot));
        spots.swap_remove(own.unwrap_or(0))
    }
}
