//! Findings on their way out: folded, put into words, and sent.

mod channel;
mod symbols;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;

use aclguard_core::internal::{Names, Object};
use aclguard_core::{Finding, Site};
use aclguard_hal::AclCode;
use aclguard_hal::table::ObjectKind;
use aclguard_layer_protocol::{Record, Spot, Words};

pub use self::channel::{Channel, refuse_to_run};
use self::symbols::Symbols;
use crate::callee::{Callee, DLSYM};
use crate::scripts::{self, DESCRIBED};
use crate::torch;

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
    Site::Token((DLSYM as usize) << ADDRESS_BITS | origin as usize)
}

fn token_of(site: Site) -> usize {
    if let Site::Token(token) = site { token } else { 0 }
}

/// The return address or the described line that a site was made of.
pub fn origin_of(site: Site) -> u64 {
    token_of(site) as u64 & (DESCRIBED | ADDRESS_MASK as u64)
}

/// `None` for a load or a store.
pub fn callee_of(site: Site) -> Option<Callee> {
    let id = (token_of(site) as u64 & !DESCRIBED) >> ADDRESS_BITS;
    Callee::of(id as u32).map(|(callee, _)| callee)
}

/// A rule, its code and its sites.
type Kind = (&'static str, Option<AclCode>, Vec<usize>);

#[derive(Default)]
pub struct Reporter {
    symbols: RefCell<Symbols>,
    /// The counter of each kind of finding.
    seen: HashMap<Kind, Option<usize>>,
    /// The counter of each rule that torch_npu itself broke.
    torchs: HashMap<&'static str, Option<usize>>,
}

impl Reporter {
    pub fn spot(&self, site: Site) -> Spot {
        let token = token_of(site);
        let spot = match scripts::spot_of(origin_of(site)) {
            Some(spot) if !spot.is_torchs => return spot.clone(),
            Some(spot) => spot.clone(),
            None => self.symbols.borrow_mut().look_up(token & ADDRESS_MASK),
        };
        let callee = callee_of(site).map_or("", |callee| callee.name);
        Spot { callee: callee.to_owned(), ..spot }
    }

    /// The innermost of these return addresses that is in the program's own source, as far as we can tell.
    pub fn programs_frame(&self, frames: &[usize]) -> usize {
        let mut symbols = self.symbols.borrow_mut();
        let mut best = (0, frames.first().copied().unwrap_or(0));
        for &address in frames {
            let rank = symbols.rank(address);
            if rank > best.0 {
                best = (rank, address);
            }
            if rank == symbols::OWN_LINE {
                break;
            }
        }
        best.1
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
        match scripts::spot_of(origin_of(created)) {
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
