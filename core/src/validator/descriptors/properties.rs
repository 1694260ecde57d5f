//! The lists that models and descriptors hold, in one pool.

use crate::storage::{Full, Link, TableKind};
use crate::validator::media::video::Frame;
use crate::validator::models::call::Fact;
use crate::validator::prelude::*;
use crate::validator::profiling::call::OpText;

#[derive(Clone, Copy)]
pub(in crate::validator) enum Property {
    /// One thing that is known of a model.
    Fact(Fact),
    /// A dataset's buffer, by its handle.
    Member(u64),
    /// One dimension of a tensor description, or of the shape of a dataset's member.
    Dim { member: u64, size: i64 },
    /// A batch's description at this index.
    Picture { index: u64, id: Id<super::Descriptor> },
    /// A video frame that was sent, and whose callback has not run.
    Frame(Frame),
    /// An option of a load configuration, or a field of a media object.
    Setting { attribute: i64, value: Arg },
    /// An entry of the profiler's stack of ranges.
    Pushed { stamp: u64, thread: u64, site: Site },
    /// A string that was read from the operator record at this address.
    Fetched { record: u64, text: OpText, site: Site },
}

pub(crate) struct PropertyNode {
    property: Property,
    next: Option<Link<PropertyNode>>,
}

impl Pooled for PropertyNode {
    fn spare_link(&mut self) -> &mut Option<Link<Self>> {
        &mut self.next
    }
}

/// Its owner gives it to [`Properties::clear`] in the end.
#[derive(Clone, Copy, Default)]
pub(in crate::validator) struct List {
    first: Option<Link<PropertyNode>>,
    last: Option<Link<PropertyNode>>,
}

/// A place in a list, for a walk that changes the validator on its way.
#[derive(Clone, Copy)]
pub(in crate::validator) struct Cursor(Option<Link<PropertyNode>>);

impl List {
    pub fn cursor(self) -> Cursor {
        Cursor(self.first)
    }
}

impl Cursor {
    pub fn next(&mut self, properties: &Properties<'_>) -> Option<Property> {
        let node = &properties.0[self.0?];
        self.0 = node.next;
        Some(node.property)
    }

    /// Moves past the next property that `pick` takes.
    pub fn find<T>(
        &mut self,
        properties: &Properties<'_>,
        pick: impl FnMut(Property) -> Option<T>,
    ) -> Option<T> {
        core::iter::from_fn(|| self.next(properties)).find_map(pick)
    }
}

pub(in crate::validator) struct Properties<'s>(Pool<'s, PropertyNode>);

impl<'s> Properties<'s> {
    pub fn new(slots: Backing<'s, PropertyNode>) -> Self {
        Self(Pool::new(slots))
    }

    pub fn iter(&self, list: List) -> impl Iterator<Item = Property> + Clone {
        let mut cursor = list.cursor();
        core::iter::from_fn(move || cursor.next(self))
    }

    /// A new list of all that `next` gives, or nothing at all.
    fn build(&mut self, mut next: impl FnMut(&Self) -> Option<Property>) -> Result<List, Full> {
        let mut list = List::default();
        while let Some(property) = next(self) {
            let Some(link) = self.0.insert(PropertyNode { property, next: None }) else {
                self.clear(list);
                return Err(Full(TableKind::Details));
            };
            list = self.join(list, List { first: Some(link), last: Some(link) });
        }
        Ok(list)
    }

    pub fn list(&mut self, properties: impl IntoIterator<Item = Property>) -> Result<List, Full> {
        let mut properties = properties.into_iter();
        self.build(|_| properties.next())
    }

    pub fn copy(
        &mut self,
        list: List,
        change: impl Fn(Property) -> Property,
    ) -> Result<List, Full> {
        let mut cursor = list.cursor();
        self.build(|properties| cursor.next(properties).map(&change))
    }

    pub fn join(&mut self, front: List, back: List) -> List {
        let Some(last) = front.last else { return back };
        self.0[last].next = back.first;
        List { first: front.first, last: back.last.or(front.last) }
    }

    /// What is left of `list` with only the properties that `keep` takes.
    pub fn retain(&mut self, list: List, mut keep: impl FnMut(Property) -> bool) -> List {
        let (mut kept, mut next) = (List::default(), list.first);
        while let Some(link) = next {
            next = self.0[link].next.take();
            if keep(self.0[link].property) {
                kept = self.join(kept, List { first: Some(link), last: Some(link) });
            } else {
                self.0.remove(link);
            }
        }
        kept
    }

    /// The first property, a list of it alone, and the rest.
    pub fn split_first(&mut self, list: List) -> Option<(Property, List, List)> {
        let PropertyNode { property, next } = &mut self.0[list.first?];
        let rest = List { first: *next, last: next.take().and(list.last) };
        Some((*property, List { first: list.first, last: list.first }, rest))
    }

    pub fn without_first(&mut self, list: List) -> List {
        let Some((_, first, rest)) = self.split_first(list) else { return list };
        self.clear(first);
        rest
    }

    pub fn clear(&mut self, list: List) {
        self.retain(list, |_| false);
    }

    /// Shows `visit` every site that a later finding could name, and perhaps a few more.
    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        for link in self.0.slots() {
            if let Property::Pushed { site, .. }
            | Property::Fetched { site, .. }
            | Property::Frame(Frame { site, .. }) = self.0[link].property
            {
                visit(site);
            }
        }
    }
}
