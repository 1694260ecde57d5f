use aclguard_hal::{
    Collective, Communication, CopyKind, HcclType, Reduction, RootInfo, StreamFlags, Timeout,
};

use super::tests;
use crate::outcome::{Outcome, Unmet, equal};
use crate::rig::{Backend, Made, Rig};

tests! { collectives:
    OnDevice two_ranks_get_their_blocks_and_no_more + threads,
}

/// What a target holds before an operation.
const UNSET: i32 = -1;
type Elements = [i32; 3];

/// A rank's operations on blocks of one element, each with what its target then holds. The source of
/// rank 0 is `[2, 3]`, and that of rank 1 is `[5, 7]`.
fn cases(rank: u32) -> [(Collective, Elements); 9] {
    use Collective::*;
    let pick = |both: [i32; 2]| [both[rank as usize], UNSET, UNSET];
    [
        (AllReduce(Reduction::SUM), pick([7, 7])),
        (Reduce { reduction: Reduction::PROD, root: 1 }, pick([UNSET, 10])),
        (Broadcast { root: 0 }, pick([2, 2])),
        (Scatter { root: 1 }, pick([5, 7])),
        (AllGather, [2, 5, UNSET]),
        (ReduceScatter(Reduction::SUM), pick([7, 10])),
        (AllToAll, [[2, 5, UNSET], [3, 7, UNSET]][rank as usize]),
        (Barrier, [UNSET; 3]),
        ([SendTo(1), ReceiveFrom(0)][rank as usize], pick([UNSET, 2])),
    ]
}

/// Gives what the target holds after each case. The device of that number becomes the rank.
fn play(hal: Backend, root: &RootInfo, rank: u32) -> Made<Vec<Elements>> {
    const BYTES: usize = size_of::<Elements>();
    let own: Elements = [[2, 3, 0], [5, 7, 0]][rank as usize];
    hal.set_device(rank as i32)?;
    let stream = hal.create_stream(0, StreamFlags::default())?;
    let memory = [hal.malloc(BYTES, Default::default())?, hal.malloc(BYTES, Default::default())?];
    let [source, target] = memory.map(|it| it.as_ptr());
    // SAFETY: all that is used is live and large enough, and idle until it is queued or after the wait.
    unsafe {
        let communicator = hal.collectives().join(root, rank, 2)?;
        let run = |(collective, _)| {
            let mut held = [UNSET; 3];
            if collective == (Collective::Broadcast { root: rank }) {
                held[0] = own[0];
            }
            hal.memcpy(source, own.as_ptr().cast(), BYTES, CopyKind::HostToDevice)?;
            hal.memcpy(target, held.as_ptr().cast(), BYTES, CopyKind::HostToDevice)?;
            let part =
                Communication { collective, source, target, count: 1, data_type: HcclType::INT32 };
            hal.collectives().communicate(communicator, &part, stream)?;
            hal.synchronize_stream(Some(stream), Timeout::Never)?;
            hal.memcpy(held.as_mut_ptr().cast(), target, BYTES, CopyKind::DeviceToHost)?;
            // The vendor may use the target of a rank that gets nothing.
            if matches!(collective, Collective::Reduce { root, .. } if root != rank) {
                held[0] = UNSET;
            }
            Ok(held)
        };
        let results = cases(rank).into_iter().map(run).collect();
        hal.collectives().destroy_communicator(communicator)?;
        hal.destroy_stream(stream)?;
        memory.into_iter().try_for_each(|it| hal.free(it))?;
        hal.reset_device(rank as i32)?;
        results
    }
}

fn two_ranks_get_their_blocks_and_no_more(rig: &Rig) -> Outcome {
    if rig.hal.device_count()? < 2 {
        return Err(Unmet::Skipped("there is only one device".to_owned()));
    }
    let root = rig.hal.collectives().root_info()?;
    let check =
        |hal: Backend, rank| equal(play(hal, &root, rank)?, cases(rank).map(|it| it.1).into());
    rig.with_thread(|hal| check(hal, 1), || check(rig.hal, 0))
}
