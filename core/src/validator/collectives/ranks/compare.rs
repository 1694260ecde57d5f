//! What the calls of one round must agree on.

use alloc::format;
use alloc::vec::Vec;

use super::super::problems::{Detail, Problem};
use super::Operation;
use super::matcher::{Arrival, Key, Matcher, RoundKey};
use super::report::Line;

/// What a finding calls it, and how to read it.
type Aspect<'a> = (&'static str, &'a dyn Fn(&Operation) -> Option<Detail>);

/// The index of a value that most have, and of the first that differs from it.
fn odd_one(values: &[(usize, Detail)]) -> Option<[usize; 2]> {
    let first = values.first()?.1;
    values.iter().find(|it| it.1 != first)?;
    let share = |value: Detail| values.iter().filter(|it| it.1 == value).count();
    let usual = (0..values.len()).rev().max_by_key(|&index| share(values[index].1))?;
    Some([usual, values.iter().position(|it| it.1 != values[usual].1)?])
}

impl<S: Clone + PartialEq> Matcher<S> {
    fn rank_of(&self, arrival: &Arrival<S>) -> u32 {
        self.members[arrival.member].rank
    }

    /// Reports how the calls of a round differ. Returns whether they do.
    pub(super) fn explain_difference(&mut self, key: RoundKey) -> bool {
        let Some(round) = self.rounds.get(&key) else { return false };
        let arrivals = &round.arrivals;
        let found = self.unlike(arrivals, key.1.is_none()).or_else(|| self.uneven(arrivals));
        found.map(|(problem, lines)| self.report(key.0, problem, lines)).is_some()
    }

    /// How an operation would differ from a call that is in its round already, with that call's place.
    pub(crate) fn would_differ(&self, name: Key, operation: &Operation) -> Option<(Problem, S)> {
        let (member, key) = self.next_round(name, operation)?;
        let earlier = self.rounds.get(&key)?.arrivals.first()?;
        let own = Arrival { member, operation: operation.clone(), ..earlier.clone() };
        let (problem, _) = self.unlike(&[earlier.clone(), own], key.1.is_none())?;
        Some((problem, earlier.site.clone()))
    }

    fn unlike(
        &self,
        arrivals: &[Arrival<S>],
        is_collective: bool,
    ) -> Option<(Problem, Vec<Line<S>>)> {
        let mut lists = arrivals.iter().filter_map(|it| it.operation.offsets.as_ref());
        let offset = lists.next().and_then(|first| {
            lists.find_map(|other| first.iter().zip(other).position(|(one, other)| one != other))
        });
        let aspects: [Aspect<'_>; 7] = [
            ("the operation", &|it| is_collective.then(|| Detail::Name(it.function().name()))),
            ("the type", &|it| Some(Detail::of("HCCL_DATA_TYPE_", it.data_type?))),
            ("the count", &|it| it.count.map(Detail::Number)),
            ("the reduction", &|it| Some(Detail::of("HCCL_REDUCE_", it.reduction?))),
            ("the root", &|it| {
                it.peer.filter(|_| is_collective).map(|root| Detail::Number(root.into()))
            }),
            ("an offset", &|it| it.offsets.as_ref()?.get(offset?).copied().map(Detail::Number)),
            ("the capture", &|it| is_collective.then_some(Detail::Capture(it.capture))),
        ];
        aspects.into_iter().find_map(|(what, read)| {
            let values: Vec<_> = arrivals
                .iter()
                .enumerate()
                .filter_map(|(index, it)| Some((index, read(&it.operation)?)))
                .collect();
            let [usual, odd] = odd_one(&values)?;
            let [(other, theirs), (rank, own)] =
                [usual, odd].map(|it| (self.rank_of(&arrivals[values[it].0]), values[it].1));
            let line = |&(index, value): &(usize, Detail)| {
                Line::new(
                    self.rank_of(&arrivals[index]),
                    &arrivals[index].site,
                    format!("{what} is {value}"),
                )
            };
            let mut lines: Vec<_> = values.iter().map(line).collect();
            lines[..=odd].rotate_right(1);
            Some((Problem::Differs { what, rank, own, other, theirs }, lines))
        })
    }

    /// A pair of ranks whose lists of counts do not fit.
    fn uneven(&self, arrivals: &[Arrival<S>]) -> Option<(Problem, Vec<Line<S>>)> {
        let listed = || {
            arrivals
                .iter()
                .filter_map(|it| Some((self.rank_of(it), &it.site, it.operation.bytes.as_ref()?)))
        };
        listed().find_map(|(from, sender, (sends, _))| {
            listed().find_map(|(to, receiver, (_, expects))| {
                let (sent, expected) = (*sends.get(to as usize)?, *expects.get(from as usize)?);
                (sent != expected).then(|| {
                    let lines = alloc::vec![
                        Line::new(
                            to,
                            receiver,
                            format!("expecting {expected} bytes from rank {from}")
                        ),
                        Line::new(from, sender, format!("sending {sent} bytes to rank {to}")),
                    ];
                    (Problem::Uneven { from, to, sent, expected }, lines)
                })
            })
        })
    }

    /// `rival` has the new member's rank already.
    pub(super) fn compare_joins(&mut self, member: usize, rival: Option<usize>) {
        let (new, index) = (&self.members[member], self.members[member].group);
        let (group, rank) = (&self.groups[index], new.rank);
        let mut seated = group.seats.iter().map(|it| &self.members[it.1]);
        let (problem, lines) = match rival {
            _ if group.is_over => return,
            Some(rival) => {
                let lines = [(new, "joining again here"), (&self.members[rival], "joining here")];
                (
                    Problem::Twice { rank },
                    lines.map(|(it, words)| Line::new(rank, &it.last, words.into())).into(),
                )
            }
            None if new.size == group.size => return,
            None => {
                let Some(other) = seated.clone().find(|it| it.size != new.size) else { return };
                let all = [new].into_iter().chain(seated.by_ref().filter(|it| it.rank != rank));
                let lines = all
                    .map(|it| Line::new(it.rank, &it.last, format!("the number is {}", it.size)));
                (
                    Problem::Sizes { rank, own: new.size, other: other.rank, theirs: other.size },
                    lines.collect(),
                )
            }
        };
        self.report(index, problem, lines);
        self.abandon(index);
    }
}
