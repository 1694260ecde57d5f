//! The matcher against a plain simulation of random ranks, in one file and in a file for each.

use std::collections::VecDeque;

use aclguard_checker::Options;
use aclguard_checker::ranks::Gathering;
use aclguard_core::Rule;
use aclguard_core::internal::Lent;
use aclguard_tests::{check, check_with};
use fastrand::Rng;

const RANKS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    AllReduce,
    Broadcast,
    Send(usize),
    Recv(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Call {
    kind: Kind,
    comm: usize,
    count: u32,
}

type Queues = [VecDeque<Call>; RANKS];

/// Calls that all pair up, and then perhaps one mistake.
fn random_queues(random: &mut Rng) -> Queues {
    let mut queues = Queues::default();
    for _ in 0..random.usize(2..8) {
        let (comm, count, from) = (random.usize(..2), random.u32(1..3), random.usize(..RANKS));
        let (call, to) =
            (|kind| Call { kind, comm, count }, (from + random.usize(1..RANKS)) % RANKS);
        match random.choice([Some(Kind::AllReduce), Some(Kind::Broadcast), None, None]).unwrap() {
            Some(kind) => queues.iter_mut().for_each(|queue| queue.push_back(call(kind))),
            None => {
                queues[from].push_back(call(Kind::Send(to)));
                queues[to].push_back(call(Kind::Recv(from)));
            }
        }
    }
    let queue = &mut queues[random.usize(..RANKS)];
    let [one, other] = [(); 2].map(|()| random.usize(..queue.len().max(1)));
    match random.u32(..4) {
        _ if queue.is_empty() => {}
        0 => queue[one].count += 1,
        1 => _ = queue.remove(one),
        _ => queue.swap(one, other),
    }
    queues
}

/// Whether every call ends, when each rank has one stream.
fn runs_through(mut queues: Queues) -> bool {
    loop {
        let first = queues.each_ref().map(|queue| queue.front().copied());
        let together = |rank: usize| match first[rank]? {
            call @ Call { kind: Kind::Send(to), .. } => {
                (first[to] == Some(Call { kind: Kind::Recv(rank), ..call })).then(|| vec![rank, to])
            }
            Call { kind: Kind::Recv(_), .. } => None,
            call => (first == [Some(call); RANKS]).then(|| (0..RANKS).collect()),
        };
        match (0..RANKS).find_map(together) {
            Some(ranks) => ranks.into_iter().for_each(|rank| _ = queues[rank].pop_front()),
            None => return first == [None; RANKS],
        }
    }
}

fn set_up(rank: usize) -> String {
    format!(
        "//@ thread {rank}
aclrtSetDevice({rank});
aclrtCreateStream(&s{rank});
aclrtMalloc(&d{rank}, 64, ACL_MEM_MALLOC_HUGE_FIRST);
root = 70;
HcclCommInitRootInfo({RANKS}, &root, {rank}, &c0_{rank});
root = 71;
HcclCommInitRootInfo({RANKS}, &root, {rank}, &c1_{rank});
"
    )
}

fn line(rank: usize, Call { kind, comm, count }: Call) -> String {
    let (name, more, last) = match kind {
        Kind::AllReduce => ("AllReduce", format!("d{rank}, "), "HCCL_REDUCE_SUM".to_owned()),
        Kind::Broadcast => ("Broadcast", String::new(), "0".to_owned()),
        Kind::Send(peer) => ("Send", String::new(), peer.to_string()),
        Kind::Recv(peer) => ("Recv", String::new(), peer.to_string()),
    };
    format!(
        "Hccl{name}({more}d{rank}, {count}, HCCL_DATA_TYPE_FP32, {last}, c{comm}_{rank}, s{rank});\n"
    )
}

const START: &str = "//@ devices 3\naclInit(NULL);\n";

fn in_one_file(mut queues: Queues, random: &mut Rng) -> Vec<Rule> {
    let mut text = START.to_owned() + &String::from_iter((0..RANKS).map(set_up));
    while queues.iter().any(|queue| !queue.is_empty()) {
        let rank = random.usize(..RANKS);
        text.extend(queues[rank].pop_front().map(|call| line(rank, call)));
    }
    let checked = check(text);
    assert_eq!((checked.report.input_errors, checked.report.summary.notes), Default::default());
    checked.findings.iter().map(|it| it.rule).collect()
}

/// Checks a file for each rank. Returns the rules and the notes across them.
fn in_files(texts: impl IntoIterator<Item = String>) -> (Vec<Rule>, Vec<String>) {
    let gathering = Gathering::default();
    let options = Options { gathering: Some(gathering.clone()), ..Options::default() };
    for text in texts {
        gathering.begin_file("rank.acl");
        let checked = check_with(Lent::growing(), text.as_bytes(), &options);
        assert_eq!((checked.report.input_errors, checked.findings), Default::default());
    }
    let (findings, summary) = gathering.end();
    (findings.iter().map(|it| it.rule).collect(), summary.notes)
}

fn file_of(rank: usize, calls: impl IntoIterator<Item = Call>) -> String {
    START.to_owned()
        + &set_up(rank)
        + &String::from_iter(calls.into_iter().map(|it| line(rank, it)))
}

#[test]
fn ranks_draw_a_finding_exactly_if_they_would_not_run_through() {
    let (mut drawn, mut clean) = (Vec::new(), 0);
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let queues = random_queues(&mut random);
        let is_right = runs_through(queues.clone());
        let together = in_one_file(queues.clone(), &mut random);
        let (apart, _) =
            in_files(queues.into_iter().enumerate().rev().map(|(rank, it)| file_of(rank, it)));
        assert_eq!([together.is_empty(), apart.is_empty()], [is_right; 2], "seed {seed}");
        clean += usize::from(is_right);
        drawn.extend(together);
    }
    assert!(clean > 20);
    for rule in [Rule::RankMismatch, Rule::RankAbsent, Rule::RankDeadlock] {
        assert!(drawn.contains(&rule), "{rule}");
    }
}

#[test]
fn a_trace_that_is_only_cut_short_draws_a_note_and_one_that_stalls_a_finding() {
    let call = Call { kind: Kind::AllReduce, comm: 0, count: 1 };
    let with_ending = |ending: &str| {
        in_files((0..RANKS).map(|rank| match rank {
            0 => format!("//@ trace\n{}{ending}", file_of(0, [call, call])),
            _ => format!("//@ trace\n{}", file_of(rank, [call])),
        }))
    };
    let (rules, notes) = with_ending("aclrtSynchronizeStream(s0);  //= ?\n");
    assert!(
        rules.is_empty() && notes[0].ends_with("the record ends before it on ranks 1-2"),
        "{notes:?}"
    );
    let stalled = with_ending("aclrtSynchronizeStream(s0);  //= ?\n//@ stalled\n");
    assert_eq!(stalled, (vec![Rule::RankAbsent], Vec::new()));
}

#[test]
fn the_ranks_in_sight_are_compared_though_others_are_not() {
    let call = |count| [Call { kind: Kind::AllReduce, comm: 0, count }];
    for (count, wanted) in [(1, vec![]), (2, vec![Rule::RankMismatch])] {
        let (rules, notes) = in_files([file_of(0, call(1)), file_of(2, call(count))]);
        assert_eq!(rules, wanted);
        assert!(notes[0].ends_with("out of sight: rank 1"), "{notes:?}");
    }
}

#[test]
fn a_late_rank_is_compared_after_more_transfers_than_a_backlog_holds() {
    let call = |kind, count| Call { kind, comm: 0, count };
    let transfer = line(0, call(Kind::Send(1), 1)) + &line(1, call(Kind::Recv(0), 1));
    let mut text = START.to_owned() + &set_up(0) + &set_up(1) + &transfer.repeat(70_000);
    text += &set_up(2);
    text.extend([(0, 1), (1, 1), (2, 2)].map(|(rank, it)| line(rank, call(Kind::AllReduce, it))));
    let checked = check(text);
    assert_eq!((checked.report.input_errors, checked.report.summary.notes), Default::default());
    assert_eq!(Vec::from_iter(checked.findings.iter().map(|it| it.rule)), [Rule::RankMismatch]);
}

#[test]
fn root_infos_that_files_make_for_themselves_do_not_meet() {
    let own = |rank| {
        format!(
            "aclInit(NULL);\naclrtSetDevice(0);\nHcclGetRootInfo(&root);\nHcclCommInitRootInfo({}, &root, 0, &comm);\n",
            rank + 2
        )
    };
    assert_eq!(in_files([own(0), own(1)]), Default::default());
}

#[test]
fn a_communicator_of_any_size_costs_only_its_calls() {
    let text = "aclInit(NULL);\naclrtSetDevice(0);\nroot = 1;\nHcclCommInitRootInfo(4294967295, &root, 7, &comm);  //= 9\n";
    assert!(check(text).findings[0].message.contains("rank 0 and 4294967293 more"));
}

#[test]
fn a_rank_that_has_left_may_join_again_in_its_own_file() {
    let join = "HcclCommInitRootInfo(2, &root, 0, &comm);\n";
    let text =
        format!("{START}aclrtSetDevice(0);\nroot = 7;\n{join}HcclCommDestroy(comm);\n{join}");
    assert_eq!(in_files([text]).0, []);
}
