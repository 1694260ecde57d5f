//! From a return address to a function, a file and a line.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use aclguard_layer_protocol::Spot;
use addr2line::Loader;
use serde::{Deserialize, Serialize};

/// The program, or one of its libraries.
#[derive(Clone, Serialize, Deserialize)]
pub struct Module {
    pub path: OsString,
    /// What was added to the addresses in its file.
    pub bias: usize,
    pub addresses: Range<usize>,
    /// It is the system's, or the layer.
    pub is_system: bool,
}

pub struct Symbols {
    /// Each with its file, which may be deleted or built anew before it is read.
    modules: Vec<(Module, Option<File>)>,
    /// Gives the module at an address that none of those holds.
    find_module: fn(usize) -> Option<Module>,
    /// By the path and the bias.
    files: HashMap<(PathBuf, usize), Option<Loader>>,
    spots: HashMap<usize, Spot>,
    ranks: HashMap<usize, u8>,
    /// The folder that holds our crates' source, once a frame of the Rust backend has shown it.
    workspace: Option<String>,
}

/// The highest [rank](Symbols::rank).
const OWN_LINE: u8 = 3;

/// Separate debug information is found only by the file's own name.
fn load(path: &Path, opened: Option<&File>) -> Option<Loader> {
    let identity = |it: std::fs::Metadata| (it.dev(), it.ino());
    match opened {
        Some(file) if file.metadata().map(identity).ok() != path.metadata().map(identity).ok() => {
            Loader::new(format!("/proc/self/fd/{}", file.as_raw_fd())).ok()
        }
        _ => Loader::new(path).ok(),
    }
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
    pub fn new(find_module: fn(usize) -> Option<Module>) -> Self {
        let (modules, files, spots, ranks, workspace) = Default::default();
        Self { modules, find_module, files, spots, ranks, workspace }
    }

    /// It takes the place of any module that was unloaded from its addresses.
    pub fn add(&mut self, module: Module) {
        let Range { start, end } = module.addresses;
        self.modules.retain(|(it, _)| it.addresses.end <= start || end <= it.addresses.start);
        self.spots.retain(|address, _| !module.addresses.contains(address));
        let path = Path::new(&module.path);
        self.files.remove(&(path.to_owned(), module.bias));
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        self.modules.push((module, file));
    }

    /// The innermost of these return addresses that is in the program's own source, as far as we can tell.
    pub fn programs_frame(&mut self, frames: &[usize]) -> usize {
        let mut best = (0, frames.first().copied().unwrap_or(0));
        for &address in frames {
            let rank = self.rank(address);
            if rank > best.0 {
                best = (rank, address);
            }
            if rank == OWN_LINE {
                break;
            }
        }
        best.1
    }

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
    fn rank(&mut self, return_address: usize) -> u8 {
        if let Some(&rank) = self.ranks.get(&return_address) {
            return rank;
        }
        let is_own = (self.find_module)(return_address).is_some_and(|module| !module.is_system);
        let rank = match is_own.then(|| self.look_up(return_address)) {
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
        let added = self.modules.iter().find(|(it, _)| it.addresses.contains(&address));
        let Some(module) = added.map(|it| it.0.clone()).or_else(|| (self.find_module)(address))
        else {
            return Spot { file: format!("{address:#x}"), ..Spot::default() };
        };
        let (path, opened) = (PathBuf::from(module.path), added.and_then(|it| it.1.as_ref()));
        let offset = address.wrapping_sub(module.bias) as u64;
        let binary = Spot { file: format!("{}+{offset:#x}", path.display()), ..Spot::default() };
        let loader =
            self.files.entry((path, module.bias)).or_insert_with_key(|it| load(&it.0, opened));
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
