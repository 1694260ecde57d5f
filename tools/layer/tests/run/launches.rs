//! When the layer forgets a callback: never while it may still run, and always after that.

#[path = "../../src/callbacks/launches.rs"]
mod book;

use book::{Kind, Launches};

const ORIGIN: u64 = 1;
const OTHER: u64 = 2;
const GRAPH: u64 = 10;

fn capturing() -> Launches<char> {
    let mut launches = Launches::default();
    launches.begin(ORIGIN, Kind::Changing);
    launches.change(ORIGIN, Kind::Changing, Kind::Capturing);
    launches
}

#[test]
fn a_captured_callback_lasts_as_long_as_its_graph() {
    let mut launches = capturing();
    let [replayed, idle] = ['a', 'b'].map(|it| launches.add(it, ORIGIN, None));
    launches.end(ORIGIN, Kind::Capturing, Some(GRAPH));
    assert_eq!([launches.run(replayed), launches.run(replayed)], [Some('a'); 2]);
    launches.destroy_graph(GRAPH);
    assert_eq!([launches.run(replayed), launches.run(idle)], [None; 2]);
}

#[test]
fn one_that_may_or_may_not_be_captured_waits_for_both_a_run_and_the_graph() {
    let mut launches = capturing();
    let [replayed, queued] = ['a', 'b'].map(|it| launches.add(it, OTHER, None));
    launches.end(ORIGIN, Kind::Capturing, Some(GRAPH));
    assert_eq!([launches.run(replayed), launches.run(replayed)], [Some('a'); 2]);
    launches.destroy_graph(GRAPH);
    assert_eq!([replayed, queued, queued].map(|it| launches.run(it)), [None, Some('b'), None]);
}

#[test]
fn a_queued_or_refused_one_is_not_kept() {
    let mut launches = capturing();
    let (queued, refused) =
        (launches.add('a', ORIGIN, Some(false)), launches.add('b', ORIGIN, None));
    launches.remove(refused);
    assert_eq!([queued, queued, refused].map(|it| launches.run(it)), [Some('a'), None, None]);
}

#[test]
fn a_bound_stream_keeps_its_own_and_no_others() {
    let mut launches = Launches::default();
    (0..2).for_each(|_| launches.begin(ORIGIN, Kind::Bound));
    let (own, other) = (launches.add('a', ORIGIN, None), launches.add('b', OTHER, None));
    let runs = [own, own, other, other].map(|it| launches.run(it));
    assert_eq!(runs, [Some('a'), Some('a'), Some('b'), None]);
    launches.end(ORIGIN, Kind::Bound, None);
    assert_eq!(launches.run(own), None);
}
