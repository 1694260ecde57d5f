//! The lists that models and wrappers hold, in one pool.

use super::decode::Arg;
use super::media::video::Frame;
use super::models::call::Fact;
use super::profiling::call::OpText;
use crate::finding::Site;
use crate::storage::{Backing, Full, Link, Pool, Pooled, TableKind};

#[derive(Clone, Copy)]
pub(super) enum Detail {
    Fact(Fact),
    /// A dataset's buffer, by its handle.
    Member(u64),
    /// One dimension of a tensor description, or of the shape of a dataset's member.
    Dim {
        member: u64,
        size: i64,
    },
    Frame(Frame),
    /// An option of a load configuration, or a field of a media object.
    Setting {
        attribute: i64,
        value: Arg,
    },
    Pushed {
        stamp: u64,
        thread: u64,
        site: Site,
    },
    /// A string that was read from the operator record at this address.
    Fetched {
        record: u64,
        text: OpText,
        site: Site,
    },
}

pub(crate) struct Node {
    detail: Detail,
    next: Option<Link<Node>>,
}

impl Pooled for Node {
    fn spare_link(&mut self) -> &mut Option<Link<Self>> {
        &mut self.next
    }
}

/// Its owner gives it to [`Details::clear`] in the end.
#[derive(Clone, Copy, Default)]
pub(super) struct List {
    first: Option<Link<Node>>,
    last: Option<Link<Node>>,
}

/// A place in a list, for a walk that changes the validator on its way.
#[derive(Clone, Copy)]
pub(super) struct Cursor(Option<Link<Node>>);

impl List {
    pub fn cursor(self) -> Cursor {
        Cursor(self.first)
    }
}

impl Cursor {
    pub fn next(&mut self, details: &Details<'_>) -> Option<Detail> {
        let node = &details.0[self.0?];
        self.0 = node.next;
        Some(node.detail)
    }

    /// Moves past the next detail that `pick` takes.
    pub fn find<T>(
        &mut self,
        details: &Details<'_>,
        pick: impl FnMut(Detail) -> Option<T>,
    ) -> Option<T> {
        core::iter::from_fn(|| self.next(details)).find_map(pick)
    }
}

pub(super) struct Details<'s>(Pool<'s, Node>);

impl<'s> Details<'s> {
    pub fn new(slots: Backing<'s, Node>) -> Self {
        Self(Pool::new(slots))
    }

    pub fn iter(&self, list: List) -> impl Iterator<Item = Detail> + Clone {
        let mut cursor = list.cursor();
        core::iter::from_fn(move || cursor.next(self))
    }

    /// A new list of all that `next` gives, or nothing at all.
    fn build(&mut self, mut next: impl FnMut(&Self) -> Option<Detail>) -> Result<List, Full> {
        let mut list = List::default();
        while let Some(detail) = next(self) {
            let Some(link) = self.0.insert(Node { detail, next: None }) else {
                self.clear(list);
                return Err(Full(TableKind::Details));
            };
            list = self.join(list, List { first: Some(link), last: Some(link) });
        }
        Ok(list)
    }

    pub fn list(&mut self, details: impl IntoIterator<Item = Detail>) -> Result<List, Full> {
        let mut details = details.into_iter();
        self.build(|_| details.next())
    }

    pub fn copy(&mut self, list: List, change: impl Fn(Detail) -> Detail) -> Result<List, Full> {
        let mut cursor = list.cursor();
        self.build(|details| cursor.next(details).map(&change))
    }

    pub fn join(&mut self, front: List, back: List) -> List {
        let Some(last) = front.last else { return back };
        self.0[last].next = back.first;
        List { first: front.first, last: back.last.or(front.last) }
    }

    /// What is left of `list` with only the details that `keep` takes.
    pub fn retain(&mut self, list: List, mut keep: impl FnMut(Detail) -> bool) -> List {
        let (mut kept, mut next) = (List::default(), list.first);
        while let Some(link) = next {
            next = self.0[link].next.take();
            if keep(self.0[link].detail) {
                kept = self.join(kept, List { first: Some(link), last: Some(link) });
            } else {
                self.0.remove(link);
            }
        }
        kept
    }

    /// The first detail, a list of it alone, and the rest.
    pub fn split_first(&mut self, list: List) -> Option<(Detail, List, List)> {
        let Node { detail, next } = &mut self.0[list.first?];
        let rest = List { first: *next, last: next.take().and(list.last) };
        Some((*detail, List { first: list.first, last: list.first }, rest))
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
            if let Detail::Pushed { site, .. }
            | Detail::Fetched { site, .. }
            | Detail::Frame(Frame { site, .. }) = self.0[link].detail
            {
                visit(site);
            }
        }
    }
}
