//! Findings on their way out: folded, put into words, and sent.

mod channel;
mod symbols;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;

use aclguard_core::internal::{Names, Object};
use aclguard_core::{Finding, Site};
use aclguard_hal::AclCode;
use aclguard_layer_protocol::{Record, Spot, Words};

pub use self::channel::{Channel, refuse_to_run};
use self::symbols::Symbols;
use crate::callee::{Callee, DLSYM};
use crate::scripts::{self, DESCRIBED};

const ADDRESS_BITS: u32 = 48;
const ADDRESS_MASK: usize = (1 << ADDRESS_BITS) - 1;

/// A site is the return address with the stub's id above it, and is looked up only for a finding.
#[inline]
pub fn site_of(callee: Callee, return_address: u64) -> Site {
    let origin = return_address & (DESCRIBED | ADDRESS_MASK as u64);
    Site::Token((callee.id as usize) << ADDRESS_BITS | origin as usize)
}

/// The site of a load or a store, from the address after it. No function of the vendor's has this id.
pub fn cpu_site(address: usize) -> Site {
    Site::Token((DLSYM as usize) << ADDRESS_BITS | address & ADDRESS_MASK)
}

fn token_of(site: Site) -> usize {
    if let Site::Token(token) = site { token } else { 0 }
}

/// A rule, its code and its sites.
type Kind = (&'static str, Option<AclCode>, Vec<usize>);

#[derive(Default)]
pub struct Reporter {
    symbols: RefCell<Symbols>,
    /// The counter of each kind of finding.
    seen: HashMap<Kind, Option<usize>>,
}

impl Reporter {
    pub fn spot(&self, site: Site) -> Spot {
        let token = token_of(site);
        if token as u64 & DESCRIBED != 0 {
            // SAFETY: only a script's origin has that mark.
            return unsafe { scripts::spot_at(token & ADDRESS_MASK) };
        }
        let callee =
            Callee::of((token >> ADDRESS_BITS) as u32).map_or("", |(callee, _)| callee.name);
        let spot = self.symbols.borrow_mut().look_up(token & ADDRESS_MASK);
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
        Words {
            rule: finding.rule().name().to_owned(),
            code: finding.code().map(|code| code.0),
            is_leak: finding.is_leak(),
            spot,
            message: text.message().to_string(),
            label: text.label().to_string(),
            note: text.note().map(|note| note.to_string()),
            help: text.help().to_string(),
            related: text
                .related()
                .map(|(site, note)| (self.spot(site), note.to_string()))
                .collect(),
        }
    }

    pub fn kinds_reported(&self) -> usize {
        self.seen.len()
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
        write!(f, "the {}", kind.noun())?;
        if kind.is_implicit() {
            Ok(())
        } else {
            f.write_str(" of ").and_then(|()| self.site(created, f))
        }
    }

    fn second(&self, object: Object, first: Object, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [own, other] = [object, first].map(|it| self.reporter.spot(it.created).brief());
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
