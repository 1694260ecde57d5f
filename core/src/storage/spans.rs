//! Interval trees that share one pool of nodes.
//!
//! Each is a treap ordered by start, with the largest end of every subtree, so a search costs by
//! what it finds and not by what the tree holds.

use core::hint::select_unpredictable;
use core::ops::{Index, IndexMut, Range};

use super::{Backing, Link, Pool, Pooled};

pub(crate) struct Span<T> {
    start: u64,
    end: u64,
    /// The largest end in this subtree; 0 while the node is in no tree.
    reach: u64,
    left: Tree<T>,
    right: Tree<T>,
    pub value: T,
}

impl<T> Span<T> {
    /// A node that is in no tree yet. The range is not empty.
    #[inline]
    pub fn new(Range { start, end }: Range<u64>, value: T) -> Self {
        Self { start, end, reach: 0, left: None, right: None, value }
    }

    pub fn range(&self) -> Range<u64> {
        self.start..self.end
    }

    fn child(&mut self, is_left: bool) -> &mut Tree<T> {
        if is_left { &mut self.left } else { &mut self.right }
    }

    pub fn is_in_tree(&self) -> bool {
        self.reach != 0
    }
}

impl<T> Pooled for Span<T> {
    fn spare_link(&mut self) -> &mut Option<Link<Self>> {
        &mut self.left
    }
}

/// The root of a tree.
pub(crate) type Tree<T> = Option<Link<Span<T>>>;

/// What [`Spans::visit`] does with a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Keep,
    Remove,
    /// Take it out of the tree, and leave the node to whoever else holds its link.
    Detach,
}

pub(crate) struct Spans<'s, T> {
    pub pool: Pool<'s, Span<T>>,
}

impl<'s, T> Spans<'s, T> {
    pub fn new(nodes: Backing<'s, Span<T>>) -> Self {
        Self { pool: Pool::new(nodes) }
    }

    /// Adds a range that is not empty.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn insert(
        &mut self,
        tree: &mut Tree<T>,
        range: Range<u64>,
        value: T,
    ) -> Option<Link<Span<T>>> {
        let Range { start, end } = range;
        let node =
            self.pool.insert(Span { start, end, reach: end, left: None, right: None, value })?;
        *tree = Some(tree.map_or(node, |root| self.place(root, node)));
        Some(node)
    }

    /// Adds a node that is in no tree.
    pub fn attach(&mut self, tree: &mut Tree<T>, node: Link<Span<T>>) {
        *tree = Some(match *tree {
            Some(root) => self.place(root, node),
            None => self.adopt(node, None, None),
        });
    }

    /// Takes a node out of its tree. The caller frees it.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn detach(&mut self, tree: &mut Tree<T>, node: Link<Span<T>>) {
        let span = &mut self.pool[node];
        if *tree == Some(node) && (span.left.is_none() || span.right.is_none()) {
            (*tree, span.reach) = (span.left.or(span.right), 0);
        } else {
            self.search_and_detach(tree, node);
        }
    }

    #[inline(never)]
    fn search_and_detach(&mut self, tree: &mut Tree<T>, node: Link<Span<T>>) {
        self.detach_exact(tree, self.pool[node].range(), |link, _| link == node);
    }

    /// Takes out a node with just this range that is `chosen`. The caller frees it.
    pub fn detach_exact(
        &mut self,
        tree: &mut Tree<T>,
        range: Range<u64>,
        chosen: impl Fn(Link<Span<T>>, &T) -> bool,
    ) -> Option<Link<Span<T>>> {
        // The nodes above it that reach further keep their reach, and their other children stay cold.
        let (mut parent, mut below) = (None, *tree);
        while let Some((above, span)) = below.map(|above| (above, &self.pool[above]))
            && span.start != range.start
            && span.reach > range.end
        {
            let is_left = range.start < span.start;
            parent = Some((above, is_left));
            below = select_unpredictable(is_left, span.left, span.right);
        }
        let found = self.detach_first(&mut below, range, chosen);
        *parent.map_or(tree, |(parent, is_left)| self.pool[parent].child(is_left)) = below;
        found
    }

    /// The last node that overlaps `range`, in a tree whose nodes overlap no other. It reads no
    /// node beside its path.
    pub fn last_overlap(&self, mut tree: Tree<T>, range: Range<u64>) -> Option<Link<Span<T>>> {
        let mut last = None;
        while let Some(span) = tree.map(|node| &self.pool[node]) {
            let is_before = span.start < range.end;
            (last, tree) = if is_before { (tree, span.right) } else { (last, span.left) };
        }
        last.filter(|&node| self.pool[node].end > range.start)
    }

    /// Some node that starts at `start`.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn starting_at(&self, mut tree: Tree<T>, start: u64) -> Option<Link<Span<T>>> {
        loop {
            let span = &self.pool[tree?];
            if span.start == start {
                return tree;
            }
            tree = select_unpredictable(start < span.start, span.left, span.right);
        }
    }

    /// Shows `decide` every node that overlaps `range`, in the order of their starts.
    #[inline]
    pub fn visit(
        &mut self,
        tree: &mut Tree<T>,
        range: Range<u64>,
        mut decide: impl FnMut(Link<Span<T>>, &mut Span<T>) -> Fate,
    ) {
        let decide = &mut decide;
        // In firmware, all callers share one copy of the walk.
        #[cfg(not(feature = "std"))]
        let decide: &mut dyn FnMut(_, &mut Span<T>) -> Fate = decide;
        self.visit_tree(tree, &range, decide);
    }

    /// The first node that overlaps `range`.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn first_overlap(&self, tree: Tree<T>, range: Range<u64>) -> Option<&Span<T>> {
        let mut node = &self.pool[tree?];
        loop {
            node = match node.left {
                Some(left) if self.pool[left].reach > range.start => &self.pool[left],
                _ if node.start >= range.end => return None,
                _ if node.end > range.start => return Some(node),
                _ => &self.pool[node.right?],
            };
        }
    }

    /// The last node that overlaps `range` and is `chosen`.
    pub fn find_overlap(
        &self,
        tree: Tree<T>,
        range: &Range<u64>,
        chosen: &dyn Fn(&T) -> bool,
    ) -> Option<&Span<T>> {
        let node = Some(&self.pool[tree?]).filter(|node| node.reach > range.start)?;
        let is_before_end = node.start < range.end;
        self.find_overlap(node.right.filter(|_| is_before_end), range, chosen)
            .or_else(|| {
                (is_before_end && node.end > range.start && chosen(&node.value)).then_some(node)
            })
            .or_else(|| self.find_overlap(node.left, range, chosen))
    }

    /// Takes out the first node that overlaps `range` and is `chosen`. The caller frees it.
    pub fn detach_first(
        &mut self,
        tree: &mut Tree<T>,
        range: Range<u64>,
        chosen: impl Fn(Link<Span<T>>, &T) -> bool,
    ) -> Option<Link<Span<T>>> {
        let mut found = None;
        self.visit(tree, range, |link, span| {
            if found.is_some() || !chosen(link, &span.value) {
                return Fate::Keep;
            }
            found = Some(link);
            Fate::Detach
        });
        found
    }

    /// Takes out any one node. The caller frees it.
    pub fn detach_root(&mut self, tree: &mut Tree<T>) -> Option<Link<Span<T>>> {
        let root = (*tree)?;
        self.pool[root].reach = 0;
        *tree = self.join(self.pool[root].left, self.pool[root].right);
        Some(root)
    }

    pub fn children(&self, node: Link<Span<T>>) -> (Tree<T>, Tree<T>) {
        (self.pool[node].left, self.pool[node].right)
    }

    /// Returns whether a node went. Most visits take none, and then write nothing.
    #[inline]
    fn visit_tree(
        &mut self,
        tree: &mut Tree<T>,
        range: &Range<u64>,
        decide: &mut (impl FnMut(Link<Span<T>>, &mut Span<T>) -> Fate + ?Sized),
    ) -> bool {
        let Some(root) = tree.filter(|&root| self.pool[root].reach > range.start) else {
            return false;
        };
        self.visit_node(root, range, decide).map(|rest| *tree = rest).is_some()
    }

    /// Returns what is left of the subtree, if a node went.
    fn visit_node(
        &mut self,
        node: Link<Span<T>>,
        range: &Range<u64>,
        decide: &mut (impl FnMut(Link<Span<T>>, &mut Span<T>) -> Fate + ?Sized),
    ) -> Option<Tree<T>> {
        let Span { start, end, mut left, mut right, .. } = self.pool[node];
        let (mut has_changed, mut fate) = (self.visit_tree(&mut left, range, decide), Fate::Keep);
        if start < range.end {
            if end > range.start {
                fate = decide(node, &mut self.pool[node]);
            }
            has_changed |= self.visit_tree(&mut right, range, decide);
        }
        if fate == Fate::Keep {
            return has_changed.then(|| Some(self.adopt(node, left, right)));
        }
        self.pool[node].reach = 0;
        if fate == Fate::Remove {
            self.pool.remove(node);
        }
        Some(self.join(left, right))
    }

    #[inline(never)]
    fn place(&mut self, root: Link<Span<T>>, node: Link<Span<T>>) -> Link<Span<T>> {
        let (at, end, priority) = (self.order(node), self.pool[node].end, self.priority(node));
        let (mut parent, mut below) = (None, Some(root));
        while let Some(above) = below.filter(|&above| self.priority(above) >= priority) {
            let (is_left, span) = (at < self.order(above), &mut self.pool[above]);
            span.reach = span.reach.max(end);
            parent = Some((above, is_left));
            below = select_unpredictable(is_left, span.left, span.right);
        }
        let (left, right) = self.split(below, at);
        self.adopt(node, left, right);
        let Some((parent, is_left)) = parent else { return node };
        *self.pool[parent].child(is_left) = Some(node);
        root
    }

    fn split(&mut self, tree: Tree<T>, at: (u64, u32)) -> (Tree<T>, Tree<T>) {
        let Some(root) = tree else { return (None, None) };
        let Span { left, right, .. } = self.pool[root];
        if self.order(root) < at {
            let (below, above) = self.split(right, at);
            (Some(self.adopt(root, left, below)), above)
        } else {
            let (below, above) = self.split(left, at);
            (below, Some(self.adopt(root, above, right)))
        }
    }

    fn join(&mut self, below: Tree<T>, above: Tree<T>) -> Tree<T> {
        let (Some(low), Some(high)) = (below, above) else { return below.or(above) };
        Some(if self.priority(low) > self.priority(high) {
            let right = self.join(self.pool[low].right, above);
            self.adopt(low, self.pool[low].left, right)
        } else {
            let left = self.join(below, self.pool[high].left);
            self.adopt(high, left, self.pool[high].right)
        })
    }

    #[inline]
    fn adopt(&mut self, node: Link<Span<T>>, left: Tree<T>, right: Tree<T>) -> Link<Span<T>> {
        let reach_of = |tree: Tree<T>| tree.map_or(0, |child| self.pool[child].reach);
        let below = reach_of(left).max(reach_of(right));
        let span = &mut self.pool[node];
        (span.left, span.right, span.reach) = (left, right, span.end.max(below));
        node
    }

    fn order(&self, node: Link<Span<T>>) -> (u64, u32) {
        (self.pool[node].start, node.index())
    }

    /// Rounder starts stand higher, which balances evenly spaced ranges perfectly. Among equally
    /// round ones, a fixed shuffle of the slot numbers stands in for chance.
    fn priority(&self, node: Link<Span<T>>) -> (u32, u32) {
        let mixed = node.index().wrapping_mul(0x9E37_79B9);
        (self.pool[node].start.trailing_zeros(), (mixed ^ (mixed >> 15)).wrapping_mul(0x85EB_CA6B))
    }
}

impl<T> Index<Link<Span<T>>> for Spans<'_, T> {
    type Output = Span<T>;

    #[cfg_attr(feature = "std", inline(always))]
    fn index(&self, link: Link<Span<T>>) -> &Span<T> {
        &self.pool[link]
    }
}

impl<T> IndexMut<Link<Span<T>>> for Spans<'_, T> {
    #[cfg_attr(feature = "std", inline(always))]
    fn index_mut(&mut self, link: Link<Span<T>>) -> &mut Span<T> {
        &mut self.pool[link]
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;

    #[test]
    fn finds_the_same_overlaps_as_a_list() {
        let mut nodes = heapless::Vec::<_, 256>::new();
        let mut spans = Spans::new(Backing::fixed(&mut nodes));
        let (mut tree, mut list) = (None, Vec::new());
        let mut random = fastrand::Rng::with_seed(2);
        for step in 0..10_000_u32 {
            let start = random.u64(..1000);
            let range = start..start + random.u64(1..40);
            if random.u32(..4) > 0 && spans.insert(&mut tree, range.clone(), step).is_some() {
                list.push((range, step));
                continue;
            }
            if random.bool() && !list.is_empty() {
                let (range, value) = list.remove(random.usize(..list.len()));
                let node = spans.detach_exact(&mut tree, range, |_, it| *it == value).unwrap();
                spans.pool.remove(node);
            }
            let overlaps = |other: &Range<u64>| other.start < range.end && range.start < other.end;
            let expected: Vec<_> =
                list.iter().filter(|(other, _)| overlaps(other)).map(|(_, value)| *value).collect();
            assert_eq!(spans.first_overlap(tree, range.clone()).is_some(), !expected.is_empty());
            let doomed = |value: u32| (value + step).is_multiple_of(5);
            let mut found = Vec::new();
            spans.visit(&mut tree, range.clone(), |_, span| {
                found.push(span.value);
                if doomed(span.value) { Fate::Remove } else { Fate::Keep }
            });
            found.sort_unstable();
            assert_eq!(found, expected);
            list.retain(|(other, value)| !(overlaps(other) && doomed(*value)));
        }
    }

    #[test]
    fn stays_shallow_when_filled_in_order() {
        fn depth(spans: &Spans<()>, tree: Tree<()>) -> u32 {
            tree.map_or(0, |node| {
                1 + depth(spans, spans[node].left).max(depth(spans, spans[node].right))
            })
        }
        let mut nodes = heapless::Vec::<_, 4096>::new();
        // Odd starts are all equally round.
        for (step, deepest) in [(1, 13), (2, 40)] {
            let (mut spans, mut tree) = (Spans::new(Backing::fixed(&mut nodes)), None);
            for start in (1..).step_by(step).take(4096) {
                spans.insert(&mut tree, start..start + 1, ());
            }
            assert!(depth(&spans, tree) <= deepest);
        }
    }
}
