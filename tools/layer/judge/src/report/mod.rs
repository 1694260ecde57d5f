//! Findings on their way out: folded, put into words, and sent.

mod channel;
mod symbols;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;

use aclguard_checker::binder::lasting;
use aclguard_core::internal::{Names, Object};
use aclguard_core::{Finding, Site};
use aclguard_hal::AclCode;
use aclguard_hal::table::ObjectKind;
use aclguard_layer_protocol::{Record, Spot, Words};
use rustc_hash::FxHashMap;

pub use self::channel::{Channel, Tally};
pub use self::symbols::{Module, Symbols};
use crate::callee::{self, Callee, EXPORTS};
use crate::torch;

/// Marks an origin as the number of a line that was described, and not an address of code. The layer's
/// numbers are even.
pub const DESCRIBED: u64 = 1 << 63;
const ADDRESS_BITS: u32 = 48;
const ADDRESS_MASK: usize = (1 << ADDRESS_BITS) - 1;

/// A site is the return address with the stub's id above it, and is looked up only for a finding.
#[inline]
pub fn site_of(callee: Callee, return_address: u64) -> Site {
    let origin = return_address & (DESCRIBED | ADDRESS_MASK as u64);
    Site::Token((callee.id as usize) << ADDRESS_BITS | origin as usize)
}

/// The site of a load or a store, from the address after it or its Python line. No function of the
/// vendor's has this id.
pub fn cpu_site(origin: u64) -> Site {
    let origin = origin & (DESCRIBED | ADDRESS_MASK as u64);
    Site::Token(EXPORTS << ADDRESS_BITS | origin as usize)
}

fn token_of(site: Site) -> usize {
    if let Site::Token(token) = site { token } else { 0 }
}

/// The return address or the described line that a site was made of.
pub fn origin_of(site: Site) -> u64 {
    token_of(site) as u64 & (DESCRIBED | ADDRESS_MASK as u64)
}

/// A rule, its code and its sites.
type Kind = (&'static str, Option<AclCode>, Vec<usize>);

pub struct Reporter {
    pub symbols: RefCell<Symbols>,
    /// By their origins.
    lines: FxHashMap<u64, Spot>,
    /// The operators that have no row.
    callees: FxHashMap<u32, Callee>,
    /// The counter of each kind of finding.
    seen: HashMap<Kind, Option<usize>>,
    /// The counter of each rule that torch_npu itself broke.
    torchs: HashMap<&'static str, Option<usize>>,
}

impl Reporter {
    pub fn new(symbols: Symbols) -> Self {
        let (lines, callees, seen, torchs) = Default::default();
        Self { symbols: symbols.into(), lines, callees, seen, torchs }
    }

    pub fn add_line(&mut self, origin: u64, spot: Spot) {
        self.lines.insert(origin, spot);
    }

    /// Makes an origin of the judge's own.
    pub fn describe(&mut self, spot: Spot) -> u64 {
        let origin = DESCRIBED | (2 * self.lines.len() as u64 + 1);
        self.add_line(origin, spot);
        origin
    }

    /// `None` for an origin that is a return address.
    pub fn line(&self, origin: u64) -> Option<&Spot> {
        self.lines.get(&origin)
    }

    pub fn add_callee(&mut self, id: u32, name: &str) {
        let named = callee::Kind::named(name).map(|kind| Callee { id, name: lasting(name), kind });
        self.callees.extend(named.map(|callee| (id, callee)));
    }

    #[inline]
    pub fn callee(&self, id: u32) -> Option<Callee> {
        Callee::export(id).or_else(|| self.callees.get(&id).copied())
    }

    /// `None` for a load or a store.
    pub fn callee_of(&self, site: Site) -> Option<Callee> {
        self.callee(((token_of(site) as u64 & !DESCRIBED) >> ADDRESS_BITS) as u32)
    }

    pub fn add_module(&mut self, module: Module) {
        self.symbols.get_mut().add(module);
    }

    pub fn spot(&self, site: Site) -> Spot {
        let spot = match self.line(origin_of(site)) {
            Some(spot) if spot.is_packages => return spot.clone(),
            Some(spot) => spot.clone(),
            None => self.symbols.borrow_mut().look_up(token_of(site) & ADDRESS_MASK),
        };
        let callee = self.callee_of(site).map_or("", |callee| callee.name);
        Spot { callee: callee.to_owned(), ..spot }
    }

    pub fn words(&self, finding: &Finding) -> Words {
        let spot = self.spot(finding.site());
        let names = SeenFrom { reporter: self, file: spot.file.clone() };
        let text = finding.text(&names);
        let advice = torch::advice(finding.rule()).filter(|_| spot.is_torchs);
        Words {
            rule: finding.rule().name().to_owned(),
            code: finding.code().map(|code| code.0),
            is_leak: finding.is_leak(),
            spot,
            message: text.message().to_string(),
            label: text.label().to_string(),
            note: text.note().map(|note| note.to_string()),
            help: advice.map_or_else(|| text.help().to_string(), str::to_owned),
            related: text
                .related()
                .map(|(site, note)| (self.spot(site), note.to_string()))
                .collect(),
        }
    }

    pub fn kinds_reported(&self) -> usize {
        self.seen.len()
    }

    /// Counts a finding that is not the user's.
    #[cold]
    pub fn count_torchs(&mut self, channel: &Channel, finding: &Finding) {
        let counter = *self.torchs.entry(finding.rule().name()).or_insert_with_key(|&rule| {
            let counter = channel.new_counter()?;
            channel.send(Record::Torchs { rule: rule.to_owned(), counter });
            Some(counter)
        });
        counter.into_iter().for_each(|counter| channel.count(counter));
    }

    #[cold]
    pub fn report(&mut self, channel: &Channel, finding: &Finding) {
        let sites = [finding.site()].into_iter().chain(finding.related()).map(token_of).collect();
        let key = (finding.rule().name(), finding.code(), sites);
        let counter = self.seen.get(&key).copied().unwrap_or_else(|| {
            let counter = channel.new_counter();
            channel.send(Record::Finding { words: self.words(finding), counter });
            counter
        });
        self.seen.insert(key, counter);
        counter.into_iter().for_each(|counter| channel.count(counter));
    }
}

/// Words for a reader who is looking at `file`.
struct SeenFrom<'a> {
    reporter: &'a Reporter,
    file: String,
}

impl Names for SeenFrom<'_> {
    fn object(&self, Object { kind, created }: Object, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reporter.line(origin_of(created)) {
            Some(Spot { creates: Some(name), .. }) if kind == ObjectKind::Stream => {
                return f.write_str(name);
            }
            // Its allocator cuts many tensors from one block, so the block's line would mislead.
            Some(spot) if spot.is_torchs && kind.is_memory() => {
                return write!(f, "a tensor's {}", kind.noun());
            }
            _ => write!(f, "the {}", kind.noun())?,
        }
        if kind.is_implicit() {
            Ok(())
        } else {
            f.write_str(" of ").and_then(|()| self.site(created, f))
        }
    }

    fn second(&self, object: Object, first: Object, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [own, other] = [object, first].map(|it| {
            let spot = self.reporter.spot(it.created);
            (spot.brief(), spot.creates)
        });
        if object.kind != first.kind || own != other {
            return self.object(object, f);
        }
        write!(f, "the other {} of ", object.kind.noun())?;
        self.site(object.created, f)
    }

    fn site(&self, site: Site, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reporter.spot(site) {
            Spot { file, line: line @ 1.., .. } if file == self.file => write!(f, "line {line}"),
            spot => f.write_str(&spot.brief()),
        }
    }
}
