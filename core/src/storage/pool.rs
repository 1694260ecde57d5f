//! Nodes for lists and trees, whose owners know when they are live.

use core::fmt;
use core::marker::PhantomData;
use core::num::NonZero;
use core::ops::{Index, IndexMut};

use super::{Backing, Number, index_of};

/// A node of a [`Pool`]. `Option<Link<T>>` takes no more room than a link.
pub(crate) struct Link<T>(NonZero<Number>, PhantomData<fn() -> T>);

impl<T> Link<T> {
    /// Stands in where a pool is not used at all.
    pub const UNUSED: Self = Self(NonZero::<Number>::MAX, PhantomData);

    /// `index` is below [`MOST_SLOTS`](super::MOST_SLOTS), as that of any slot is.
    pub(super) fn new(index: u32) -> Self {
        Self(NonZero::<Number>::MIN.saturating_add(index as Number), PhantomData)
    }

    pub fn index(self) -> u32 {
        index_of(self.0.get()) - 1
    }

    /// Hides or restores the type, for a holder that does not know it.
    pub fn cast<U>(self) -> Link<U> {
        Link(self.0, PhantomData)
    }
}

impl<T> Clone for Link<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Link<T> {}

impl<T> PartialEq for Link<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Link<T> {}

impl<T> fmt::Debug for Link<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.index())
    }
}

pub(crate) trait Pooled: Sized {
    /// A link that the pool may use while the node is free.
    fn spare_link(&mut self) -> &mut Option<Link<Self>>;
}

pub(crate) struct Pool<'s, T> {
    nodes: Backing<'s, T>,
    free: Option<Link<T>>,
    live: usize,
    reserved: usize,
}

impl<T: Pooled> Default for Pool<'_, T> {
    fn default() -> Self {
        Self::new(Backing::default())
    }
}

impl<'s, T: Pooled> Pool<'s, T> {
    pub fn new(nodes: Backing<'s, T>) -> Self {
        Self { nodes, free: None, live: 0, reserved: 0 }
    }

    pub fn len(&self) -> usize {
        self.live
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn has_room(&self, count: usize) -> bool {
        self.nodes.limit() - self.live - self.reserved >= count
    }

    #[cfg(feature = "alloc")]
    pub fn grows(&self) -> bool {
        self.nodes.grows()
    }

    /// Keeps room for a later insertion that must not fail. Ask [`has_room`](Self::has_room) first.
    pub fn reserve(&mut self) {
        self.reserved += 1;
    }

    pub fn unreserve(&mut self) {
        self.reserved -= 1;
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn insert(&mut self, node: T) -> Option<Link<T>> {
        if !self.has_room(1) {
            return None;
        }
        let link = match self.free {
            Some(link) => {
                let slot = &mut self[link];
                let next = *slot.spare_link();
                (*slot, self.free) = (node, next);
                link
            }
            None => Link::new(self.nodes.push(node)?),
        };
        self.live += 1;
        Some(link)
    }

    /// Shows `visit` the nodes that the next insertions take. Each is read only to find the one after it.
    pub fn visit_spares(&mut self, count: usize, visit: impl Fn(&T)) {
        let mut next = self.free;
        for left in (0..count).rev() {
            let Some(node) = next.map(|link| &mut self[link]) else { return };
            visit(node);
            next = if left > 0 { *node.spare_link() } else { None };
        }
    }

    /// The node stays readable until its slot is used again.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn remove(&mut self, link: Link<T>) {
        *self[link].spare_link() = self.free;
        self.free = Some(link);
        self.live -= 1;
    }

    /// The node whose [`index`](Link::index) this is.
    pub fn link_at(&self, index: u32) -> Link<T> {
        Link::new(index)
    }

    /// Every slot that was ever used, free ones too.
    pub fn slots(&self) -> impl ExactSizeIterator<Item = Link<T>> + use<T> {
        (0..self.nodes.len() as u32).map(Link::new)
    }
}

/// A panic inside `index` would name its caller, and so keep a location in flash for each use.
impl<T> Pool<'_, T> {
    #[cfg_attr(feature = "std", inline(always))]
    #[cfg_attr(debug_assertions, track_caller)]
    fn node(&self, link: Link<T>) -> &T {
        self.nodes.at(link.index()).expect("a link is to a slot of its pool")
    }

    #[cfg_attr(feature = "std", inline(always))]
    #[cfg_attr(debug_assertions, track_caller)]
    fn node_mut(&mut self, link: Link<T>) -> &mut T {
        self.nodes.at_mut(link.index()).expect("a link is to a slot of its pool")
    }
}

impl<T> Index<Link<T>> for Pool<'_, T> {
    type Output = T;

    #[cfg_attr(feature = "std", inline(always))]
    fn index(&self, link: Link<T>) -> &T {
        self.node(link)
    }
}

impl<T> IndexMut<Link<T>> for Pool<'_, T> {
    #[cfg_attr(feature = "std", inline(always))]
    fn index_mut(&mut self, link: Link<T>) -> &mut T {
        self.node_mut(link)
    }
}
