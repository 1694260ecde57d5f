//! The callbacks that the runtime may still run, each under the number that it was given in their place.
//!
//! A queued callback runs once. A captured one runs at each replay, until its graph is destroyed.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Launches<T> {
    last: u64,
    all: BTreeMap<u64, Launch<T>>,
    recordings: Vec<Recording>,
    /// The launches that each graph may hold.
    graphs: BTreeMap<u64, Vec<u64>>,
}

struct Launch<T> {
    callback: T,
    /// The recordings and graphs that may hold it.
    holders: usize,
    /// It may have gone to its stream's own queue, and has not run.
    may_be_queued: bool,
}

/// A stream whose tasks go into a graph.
struct Recording {
    stream: u64,
    kind: Kind,
    launches: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The call that begins or ends its capture has not returned.
    Changing,
    Capturing,
    /// It keeps its tasks for as long as it lives, whichever graph it is bound to.
    Bound,
}

impl<T: Copy> Launches<T> {
    /// `is_captured` is `None` if we cannot tell. The vendor's libraries can draw any stream into
    /// an open capture, out of our sight.
    pub fn add(&mut self, callback: T, stream: u64, is_captured: Option<bool>) -> u64 {
        self.last += 1;
        let is_own = |it: &Recording| match it.kind {
            Kind::Changing => false,
            Kind::Capturing => it.stream == stream && is_captured != Some(false),
            Kind::Bound => it.stream == stream,
        };
        let is_recorded = self.recordings.iter().any(is_own);
        let may_hold = |it: &&mut Recording| match it.kind {
            _ if is_recorded => is_own(it),
            Kind::Bound => false,
            Kind::Changing | Kind::Capturing => is_captured != Some(false),
        };
        let holders = self.recordings.iter_mut().filter(may_hold);
        let holders = holders.map(|it| it.launches.push(self.last)).count();
        let may_be_queued = holders == 0 || !(is_recorded || is_captured == Some(true));
        self.all.insert(self.last, Launch { callback, holders, may_be_queued });
        self.last
    }

    /// The runtime has refused the launch.
    pub fn remove(&mut self, number: u64) {
        self.all.remove(&number);
    }

    /// `None` for a replay that goes on after its graph is destroyed.
    pub fn run(&mut self, number: u64) -> Option<T> {
        let launch = self.all.get_mut(&number)?;
        let callback = launch.callback;
        launch.may_be_queued = false;
        if launch.holders == 0 {
            self.all.remove(&number);
        }
        Some(callback)
    }

    pub fn begin(&mut self, stream: u64, kind: Kind) {
        if kind != Kind::Bound || self.find(stream, kind).is_none() {
            self.recordings.push(Recording { stream, kind, launches: Vec::new() });
        }
    }

    pub fn change(&mut self, stream: u64, from: Kind, to: Kind) {
        self.find(stream, from).into_iter().for_each(|index| self.recordings[index].kind = to);
    }

    /// Hands a recording's launches to `graph`, or with none lets go of them.
    pub fn end(&mut self, stream: u64, kind: Kind, graph: Option<u64>) {
        let Some(index) = self.find(stream, kind) else { return };
        let launches = self.recordings.remove(index).launches;
        match graph.filter(|_| !launches.is_empty()) {
            Some(graph) => self.graphs.entry(graph).or_default().extend(launches),
            None => self.release(launches),
        }
    }

    pub fn destroy_graph(&mut self, graph: u64) {
        let launches = self.graphs.remove(&graph).unwrap_or_default();
        self.release(launches);
    }

    fn find(&self, stream: u64, kind: Kind) -> Option<usize> {
        self.recordings.iter().rposition(|it| it.stream == stream && it.kind == kind)
    }

    fn release(&mut self, launches: Vec<u64>) {
        for number in launches {
            let Some(launch) = self.all.get_mut(&number) else { continue };
            launch.holders -= 1;
            if launch.holders == 0 && !launch.may_be_queued {
                self.all.remove(&number);
            }
        }
    }
}
