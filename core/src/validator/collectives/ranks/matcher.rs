//! Puts the calls of all ranks into rounds, and lets the rounds end as the streams allow.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;

use aclguard_hal::table::Function;

use super::{GroupId, JoinAnswer, Operation, RankEvent, RankFinding};

/// No stream holds this many operations, so ranks that are this far behind are on other machines.
const MOST_BACKLOG: usize = 1 << 16;

/// The ranks that a round is between: a sender and a receiver, or `None` for all.
type Route = Option<(u32, u32)>;
/// A communicator, a route, and the round's position on that route.
pub(super) type RoundKey = (usize, Route, u64);
/// A process, and its number for a stream or a member.
pub(super) type Key = (u32, u64);

pub(super) struct Member<S> {
    pub process: u32,
    pub group: usize,
    pub rank: u32,
    pub size: u32,
    /// The time of its joining. Time counts events.
    pub since: u64,
    pub answer: Option<JoinAnswer>,
    /// Its latest call.
    pub last: S,
    pub has_left: bool,
    /// Its next position on each route, by the other end and by whether it receives.
    turns: BTreeMap<Key, usize>,
}

impl<S> Member<S> {
    /// The route of an operation, the member's side on it, and the key of its turn there.
    fn route_of(&self, operation: &Operation) -> (Route, u32, Key) {
        match (operation.function(), operation.peer) {
            (Function::HcclSend, Some(to)) => (Some((self.rank, to)), 0, (to, 1)),
            (Function::HcclRecv, Some(from)) => (Some((from, self.rank)), 1, (from, 2)),
            _ => (None, self.rank, (0, 0)),
        }
    }
}

pub(super) struct Group {
    id: GroupId,
    process: u32,
    pub size: u32,
    /// The member of each rank that has joined, in the order of the ranks.
    pub seats: Vec<(u32, usize)>,
    /// The communicator that it is a subset of.
    pub whole: Option<usize>,
    rounds: usize,
    /// The ranks that have not joined are taken to be out of sight.
    pub is_closed: bool,
    /// Its ranks are no longer compared.
    pub is_over: bool,
}

impl Group {
    pub fn member(&self, rank: u32) -> Option<usize> {
        Some(self.seats[self.seats.binary_search_by_key(&rank, |it| it.0).ok()?].1)
    }

    pub fn is_whole(&self) -> bool {
        self.seats.len() as u64 == u64::from(self.size)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// It is behind another on its stream.
    Queued,
    First,
    /// The call failed, and another may take its place.
    Failed,
}

#[derive(Clone)]
pub(super) struct Arrival<S> {
    /// The rank, or in a transfer 0 for the sender and 1 for the receiver.
    pub side: u32,
    pub member: usize,
    pub stream: Key,
    pub since: u64,
    pub standing: Standing,
    pub operation: Operation,
    pub site: S,
}

pub(super) struct Round<S> {
    /// In the order of their sides.
    pub arrivals: Vec<Arrival<S>>,
    first: usize,
    is_compared: bool,
}

/// What a stream waits for at one place: rounds, each with its own side.
pub(super) struct Step {
    batch: u64,
    pub rounds: Vec<(RoundKey, u32)>,
}

/// `S` is a call's place in the front's terms.
pub struct Matcher<S> {
    /// The events come as they happen, and not one process after the other.
    is_live: bool,
    now: u64,
    names: BTreeMap<Key, usize>,
    pub(super) members: Vec<Member<S>>,
    pub(super) groups: Vec<Group>,
    /// The groups that ranks may still join.
    filling: Vec<usize>,
    /// The members that could not join, and still have their seats.
    failed: Vec<usize>,
    pub(super) rounds: BTreeMap<RoundKey, Round<S>>,
    pub(super) streams: BTreeMap<Key, VecDeque<Step>>,
    /// The time of each process's latest stall.
    pub(super) stalls: BTreeMap<u32, u64>,
    /// The processes that a finding explains, so that their other waits need none.
    pub(super) explained: Vec<u32>,
    pub(super) findings: Vec<RankFinding<S>>,
    pub(super) limits: Vec<(S, String)>,
}

impl<S: Clone + PartialEq> Matcher<S> {
    /// If `is_live`, memory stays bounded though some ranks are never seen.
    pub fn new(is_live: bool) -> Self {
        let (names, members, groups, filling, rounds, streams, stalls, explained, findings, limits) =
            Default::default();
        Self {
            is_live,
            now: 0,
            names,
            members,
            groups,
            filling,
            failed: Vec::new(),
            rounds,
            streams,
            stalls,
            explained,
            findings,
            limits,
        }
    }

    pub fn take_findings(&mut self) -> Vec<RankFinding<S>> {
        core::mem::take(&mut self.findings)
    }

    /// What was not compared, each with a call that it concerns.
    pub fn take_limits(&mut self) -> Vec<(S, String)> {
        core::mem::take(&mut self.limits)
    }

    /// Whether the event is about a member that has joined here.
    pub fn knows(&self, process: u32, event: &RankEvent) -> bool {
        event.member().is_some_and(|member| self.names.contains_key(&(process, member)))
    }

    pub fn take(&mut self, process: u32, event: RankEvent, site: S) {
        self.now += 1;
        let find = |name| self.names.get(&(process, name)).copied();
        let known = event
            .member()
            .and_then(find)
            .filter(|&it| !self.groups[self.members[it].group].is_over);
        match (event, known) {
            (RankEvent::Join { member, group, whole, rank, size }, _) if rank < size => {
                let whole = whole.and_then(find).map(|it| self.members[it].group);
                self.join((process, member), (group, whole), rank, size, site);
            }
            (RankEvent::Stall, _) => self.stall(process),
            (RankEvent::Exit, _) => {
                self.members
                    .iter_mut()
                    .filter(|it| it.process == process)
                    .for_each(|it| it.has_left = true);
                self.stalls.insert(process, self.now);
            }
            (RankEvent::Joined { answer, .. }, Some(member)) => self.settle_join(member, answer),
            (RankEvent::Call { stream, batch, has_failed, operation, .. }, Some(member)) => {
                let standing = if has_failed { Standing::Failed } else { Standing::Queued };
                let (stream, since) = ((process, stream), self.now);
                self.arrive(
                    Arrival { side: 0, member, stream, since, standing, operation, site },
                    batch,
                );
            }
            (RankEvent::Leave { .. }, Some(member)) => {
                let member = &mut self.members[member];
                (member.has_left, member.last) = (true, site);
            }
            (RankEvent::LoseSight { .. }, Some(member)) => {
                let group = self.members[member].group;
                if self.groups[group].size > 1 {
                    self.limits.push((
                        site,
                        "the communicator's ranks are not compared from this call on".into(),
                    ));
                }
                self.abandon(group);
            }
            _ => {}
        }
    }

    fn join(
        &mut self,
        name: Key,
        (id, whole): (GroupId, Option<usize>),
        rank: u32,
        size: u32,
        site: S,
    ) {
        let process = name.0;
        self.unseat_failed(|it| it == process);
        let is_alike = |it: &Group| it.id == id && (!id.is_local || it.process == process);
        let alike = || self.filling.iter().copied().filter(|&group| is_alike(&self.groups[group]));
        let free = alike().find(|&group| self.groups[group].member(rank).is_none());
        let is_waiting = |&it: &usize| {
            let member = &self.members[it];
            // The ends of two records say nothing about which came first.
            let has_left = member.has_left && (self.is_live || member.process == process);
            !has_left && member.answer != Some(JoinAnswer::TimedOut)
        };
        let rival = alike()
            .filter(|_| free.is_none() && !id.is_reusable)
            .find_map(|it| self.groups[it].member(rank).filter(is_waiting));
        let group = free.or(rival.map(|it| self.members[it].group)).unwrap_or_else(|| {
            let seats = Vec::new();
            self.groups.push(Group {
                id,
                process,
                size,
                seats,
                whole,
                rounds: 0,
                is_closed: false,
                is_over: false,
            });
            self.filling.push(self.groups.len() - 1);
            self.groups.len() - 1
        });
        let (member, since, turns) = (self.members.len(), self.now, BTreeMap::new());
        self.members.push(Member {
            process,
            group,
            rank,
            size,
            since,
            answer: None,
            last: site,
            has_left: false,
            turns,
        });
        self.names.insert(name, member);
        let own = &mut self.groups[group];
        if let Err(at) = own.seats.binary_search_by_key(&rank, |it| it.0) {
            own.seats.insert(at, (rank, member));
        }
        if own.is_whole() {
            self.filling.retain(|&other| other != group);
        }
        self.compare_joins(member, rival);
    }

    /// A rank that could not join may try again. In a record, the ranks that it met are yet to come.
    fn settle_join(&mut self, member: usize, answer: JoinAnswer) {
        self.members[member].answer = Some(answer);
        let group = self.members[member].group;
        if answer == JoinAnswer::Failed {
            self.failed.push(member);
            if !self.filling.contains(&group) {
                self.filling.push(group);
            }
            if self.is_live {
                self.unseat_failed(|_| true);
            }
        }
    }

    pub(super) fn unseat_failed(&mut self, of_process: impl Fn(u32) -> bool) {
        for member in self.failed.extract_if(.., |it| of_process(self.members[*it].process)) {
            self.groups[self.members[member].group].seats.retain(|it| it.1 != member);
        }
    }

    /// A hung run may never end, so the calls that have come are compared now.
    fn stall(&mut self, process: u32) {
        self.stalls.insert(process, self.now);
        if !self.is_live {
            return;
        }
        let own = self.streams.range((process, 0)..=(process, u64::MAX));
        let first: Vec<_> = own
            .flat_map(|(_, steps)| steps.front())
            .flat_map(|it| &it.rounds)
            .map(|it| it.0)
            .collect();
        first.into_iter().for_each(|key| self.compare(key));
    }

    /// How many calls the round needs.
    pub(super) fn sides(&self, (group, route, _): RoundKey) -> usize {
        let group = &self.groups[group];
        match route {
            None if group.is_closed => group.seats.len(),
            None => group.size as usize,
            Some((from, to)) => [from, to]
                .into_iter()
                .filter(|&it| !group.is_closed || group.member(it).is_some())
                .count(),
        }
    }

    /// The member of that name, and the round that its next such operation would be in.
    pub(super) fn next_round(&self, name: Key, operation: &Operation) -> Option<(usize, RoundKey)> {
        let index = *self.names.get(&name)?;
        let member = &self.members[index];
        let (route, _, counter) = member.route_of(operation);
        let turn = member.turns.get(&counter).copied().unwrap_or(0);
        Some((index, (member.group, route, turn as u64)))
    }

    fn arrive(&mut self, mut arrival: Arrival<S>, batch: u64) {
        let member = &mut self.members[arrival.member];
        let ((route, side, counter), group) = (member.route_of(&arrival.operation), member.group);
        let (turn, stream, is_queued) = (
            member.turns.entry(counter).or_default(),
            arrival.stream,
            arrival.standing == Standing::Queued,
        );
        let key = (group, route, *turn as u64);
        *turn += usize::from(is_queued);
        (member.last, arrival.side) = (arrival.site.clone(), side);

        let sides = self.sides(key);
        let round = self.rounds.entry(key).or_insert_with(|| {
            self.groups[group].rounds += 1;
            Round { arrivals: Vec::new(), first: 0, is_compared: false }
        });
        match round.arrivals.binary_search_by_key(&side, |it| it.side) {
            Ok(at) if is_queued => round.arrivals[at] = arrival,
            Ok(_) => return,
            Err(at) => round.arrivals.insert(at, arrival),
        }
        round.is_compared = round.arrivals.len() >= sides;
        if is_queued {
            let steps = self.streams.entry(stream).or_default();
            match steps.back_mut().filter(|step| step.batch == batch) {
                Some(step) => step.rounds.push((key, side)),
                None => steps.push_back(Step { batch, rounds: alloc::vec![(key, side)] }),
            }
        }
        if round.is_compared {
            self.compare(key);
        }
        self.advance(alloc::vec![stream]);
        if self.is_live
            && self.groups[group].rounds > MOST_BACKLOG
            && !self.groups[group].is_whole()
            && !self.groups[group].is_closed
        {
            self.close(group);
            self.advance(self.streams.keys().copied().collect());
        }
    }

    /// Takes the ranks that have not joined to be out of sight.
    pub(super) fn close(&mut self, group: usize) {
        self.groups[group].is_closed = true;
        self.filling.retain(|&other| other != group);
        self.note_hidden_ranks(group);
    }

    /// Ends every round that can end, starting from these streams.
    pub(super) fn advance(&mut self, mut streams: Vec<Key>) {
        while let Some(stream) = streams.pop() {
            let Some(step) = self.streams.get_mut(&stream).and_then(VecDeque::front_mut) else {
                continue;
            };
            let mut waiting = core::mem::take(&mut step.rounds);
            waiting.retain(|&(key, side)| self.come_first(key, side, &mut streams));
            let Some(steps) = self.streams.get_mut(&stream) else { continue };
            if waiting.is_empty() {
                steps.pop_front();
                streams.push(stream);
            } else if let Some(step) = steps.front_mut() {
                step.rounds = waiting;
            }
            if steps.is_empty() {
                self.streams.remove(&stream);
            }
        }
    }

    /// Returns whether the round goes on. If it ends, the streams that it held are added to `freed`.
    fn come_first(&mut self, key: RoundKey, side: u32, freed: &mut Vec<Key>) -> bool {
        let sides = self.sides(key);
        let Some(round) = self.rounds.get_mut(&key) else { return false };
        if let Ok(at) = round.arrivals.binary_search_by_key(&side, |it| it.side) {
            let former = core::mem::replace(&mut round.arrivals[at].standing, Standing::First);
            round.first += usize::from(former != Standing::First);
        }
        if round.first < sides {
            return true;
        }
        let has_differed = !round.is_compared && self.explain_difference(key);
        self.remove_round(key, freed);
        if has_differed {
            self.remove_rounds_of(key.0, freed);
        }
        false
    }

    fn remove_round(&mut self, key: RoundKey, freed: &mut Vec<Key>) {
        if let Some(round) = self.rounds.remove(&key) {
            self.groups[key.0].rounds -= 1;
            freed.extend(round.arrivals.iter().map(|it| it.stream));
        }
    }

    fn remove_rounds_of(&mut self, group: usize, freed: &mut Vec<Key>) {
        self.groups[group].is_over = true;
        while let Some((&key, _)) = self.rounds.range((group, None, 0)..(group + 1, None, 0)).next()
        {
            self.remove_round(key, freed);
        }
    }

    /// Stops comparing a communicator's ranks, whose calls no longer pair up.
    pub(super) fn abandon(&mut self, group: usize) {
        let mut freed = Vec::new();
        self.remove_rounds_of(group, &mut freed);
        self.advance(freed);
    }

    pub(super) fn compare(&mut self, key: RoundKey) {
        if self.explain_difference(key) {
            self.abandon(key.0);
        }
    }
}
