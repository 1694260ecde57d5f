//! Attributes by name. A compressed model stores names and strings once, and refers to them by index.

use std::collections::BTreeMap;

use super::proto::{Attribute, List, Value};
use crate::{Error, ErrorKind};

/// Longer than every name that is looked up.
const LONGEST_NAME: usize = 64;
/// A list may refer to one long string many times over.
const LARGEST_LIST: usize = 1 << 22;

/// The strings that a model's attributes refer to.
#[derive(Default)]
pub struct Dictionary<'a> {
    names: &'a [Vec<u8>],
    /// For each name, whether its values are indexes into `texts`.
    holds_text: &'a [bool],
    texts: &'a [Vec<u8>],
}

impl<'a> Dictionary<'a> {
    pub fn of(model: &Attributes<'a>) -> Result<Self, Error> {
        match model.int("om_compress_version") {
            None => Ok(Self::default()),
            Some(..=1) => Ok(Self {
                names: model.list("attr_name_enum").map_or(&[], |list| &list.texts),
                holds_text: model.list("attrs_use_string_value").map_or(&[], |list| &list.flags),
                texts: model.list("attr_value_enum").map_or(&[], |list| &list.texts),
            }),
            Some(version) => Err(Error::new(
                ErrorKind::Newer,
                format!("its format is newer: the graph's compression is version {version}, not 1"),
            )),
        }
    }

    pub fn resolve(&self, attributes: &'a [Attribute]) -> Result<Attributes<'a>, Error> {
        let mut by_name = BTreeMap::new();
        for attribute in attributes {
            let (name, holds_text) = match &attribute.key[..] {
                [0, digits @ ..] => self.name(digits).ok_or_else(|| missing("name"))?,
                name => (name, false),
            };
            if let Some(value) = attribute.value.as_deref().filter(|_| name.len() <= LONGEST_NAME) {
                by_name.insert(name, (value, holds_text));
            }
        }
        Ok(Attributes { by_name, texts: self.texts })
    }

    /// The index is in base 127, lowest digit first, with 1 added to each.
    fn name(&self, digits: &[u8]) -> Option<(&'a [u8], bool)> {
        let index = digits.iter().rev().try_fold(0_usize, |index, digit| {
            index.checked_mul(127)?.checked_add(digit.checked_sub(1)?.into())
        })?;
        Some((self.names.get(index)?, *self.holds_text.get(index)?))
    }
}

fn missing(what: &str) -> Error {
    Error::corrupt(format_args!("an attribute's {what} is not in the graph's dictionary"))
}

pub struct Attributes<'a> {
    by_name: BTreeMap<&'a [u8], (&'a Value, bool)>,
    texts: &'a [Vec<u8>],
}

impl<'a> Attributes<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Value> {
        self.by_name.get(name.as_bytes()).map(|found| found.0)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.get(name)?.int
    }

    /// An integer above 0.
    pub fn size(&self, name: &str) -> Option<u64> {
        self.int(name)?.try_into().ok().filter(|&size| size > 0)
    }

    pub fn text(&self, name: &str) -> Option<&'a [u8]> {
        match self.by_name.get(name.as_bytes())? {
            (value, true) => Some(self.texts.get(usize::try_from(value.int?).ok()?)?),
            (value, false) => value.text.as_deref(),
        }
    }

    fn list(&self, name: &str) -> Option<&'a List> {
        self.get(name)?.list.as_ref()
    }

    pub fn ints(&self, name: &str) -> Option<&'a [i64]> {
        Some(&self.list(name)?.ints)
    }

    pub fn texts(&self, name: &str) -> Result<Vec<Vec<u8>>, Error> {
        let (list, is_indexes) = match self.by_name.get(name.as_bytes()) {
            Some((Value { list: Some(list), .. }, is_indexes)) => (list, *is_indexes),
            _ => return Ok(Vec::new()),
        };
        if !is_indexes {
            return Ok(list.texts.clone());
        }
        let mut room = LARGEST_LIST;
        let look_up = |&index: &i64| {
            let text = usize::try_from(index).ok().and_then(|index| self.texts.get(index));
            let text = text.ok_or_else(|| missing("value"))?;
            room = room.checked_sub(text.len()).ok_or_else(|| {
                Error::new(ErrorKind::Unsupported, format!("its `{name}` is too large to read"))
            })?;
            Ok(text.clone())
        };
        list.ints.iter().map(look_up).collect()
    }
}
