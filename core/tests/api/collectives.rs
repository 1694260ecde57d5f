//! Ranks as threads of one runtime.

use std::sync::Barrier;
use std::thread;

use aclguard_core::hal::{CaptureMode, Reduction};
use aclguard_core::{Communicator, Device, Error, Invalid, Result, Rule, Runtime};
use aclguard_hal_mock::MockNpu;

use crate::{assert_clean, broken_rule, invalid, line_of};

type Comm = Communicator<'static, MockNpu>;

/// Runs `test` for each of `size` ranks under a few seeds, and checks that nothing is left behind.
fn on_ranks(size: u32, test: impl Fn(&Device<'static, MockNpu>, Comm) -> Result<()> + Sync) {
    for seed in 0..3 {
        let npu = MockNpu::builder().seed(seed).device_count(size).build();
        let runtime = Runtime::new(npu.clone()).unwrap();
        let devices: Vec<_> = (0..size).map(|id| runtime.device(id).unwrap()).collect();
        let (root, test) = (&devices[0].root_info().unwrap(), &test);
        thread::scope(|scope| {
            for device in devices {
                scope.spawn(move || {
                    test(&device, device.join(root, device.id(), size).unwrap()).unwrap();
                });
            }
        });
        drop(runtime);
        assert_clean(&npu);
    }
}

#[test]
fn each_collective_gives_each_rank_its_elements() {
    on_ranks(3, |device, mut comm| {
        let (stream, rank) = (device.stream()?, comm.rank());
        let r = rank as i32;
        let own = device.buffer_from(&[r + 1, 10 * (r + 1)])?;
        let blocks = device.buffer_from(&[r, 10 + r, 20 + r])?;
        let [mut sums, mut most] = [device.buffer(2)?, device.buffer(2)?];
        let [mut share, mut total] = [device.buffer(1)?, device.buffer(1)?];
        let (mut all, mut turned) = (device.buffer(6)?, device.buffer(3)?);
        let (mut news, mut product) = (device.buffer_from(&[r])?, device.buffer_from(&[r + 2])?);

        let mut ranks = stream.collectives(&mut comm);
        ranks.all_reduce(&own, &mut sums, Reduction::SUM)?;
        ranks.all_reduce_in_place(&mut product, Reduction::PROD)?;
        ranks.reduce(&own, &mut most, Reduction::MAX, 1)?;
        assert_eq!(broken_rule(most.to_vec()), Rule::RaceHost);
        ranks.broadcast(&mut news, 2)?;
        ranks.barrier()?;
        match rank {
            1 => ranks.scatter(&blocks, &mut share)?,
            _ => ranks.scatter_from(&mut share, 1)?,
        }
        ranks.all_gather(&own, &mut all)?;
        ranks.reduce_scatter(&blocks, &mut total, Reduction::SUM)?;
        ranks.all_to_all(&blocks, &mut turned)?;
        stream.synchronize()?;

        assert_eq!((sums.to_vec()?, product.to_vec()?), (vec![6, 60], vec![24]));
        assert!(rank != 1 || most.to_vec()? == [3, 30]);
        assert_eq!((news.to_vec()?, share.to_vec()?), (vec![2], vec![10 * r + 1]));
        assert_eq!((all.to_vec()?, total.to_vec()?), (vec![1, 10, 2, 20, 3, 30], vec![30 * r + 3]));
        assert_eq!(turned.to_vec()?, [10 * r, 10 * r + 1, 10 * r + 2]);
        Ok(())
    });
}

#[test]
fn a_transfer_is_a_task_with_its_buffers() {
    on_ranks(2, |device, mut comm| {
        let (stream, other, rank) = (device.stream()?, device.stream()?, comm.rank());
        let mut data = device.buffer_from(&[rank as f32 + 0.5; 4])?;
        match rank {
            0 => stream.collectives(&mut comm).send(&data, 1)?,
            _ => stream.collectives(&mut comm).receive(&mut data, 0)?,
        }
        assert_eq!(broken_rule(other.fill(&mut data, 0)), Rule::RaceStreams);
        assert_eq!(broken_rule(data.fill(0)), Rule::RaceHost);
        drop(comm);
        stream.synchronize()?;
        assert_eq!(data.to_vec()?, [0.5; 4]);
        Ok(())
    });
}

#[test]
fn a_mismatch_is_refused_with_both_lines_and_can_be_put_right() {
    let queued = Barrier::new(2);
    on_ranks(2, |device, mut comm| {
        let (stream, rank) = (device.stream()?, comm.rank());
        let (mut data, mut floats) = (device.buffer_from(&[1, 2, 3])?, device.buffer::<f32>(3)?);
        let mut ranks = stream.collectives(&mut comm);
        let first_line = line!() + 2;
        if rank == 0 {
            ranks.all_reduce_in_place(&mut data, Reduction::SUM)?;
        }
        queued.wait();
        if rank == 1 {
            let short = ranks.all_reduce_in_place(&mut data.slice_mut(..2)?, Reduction::SUM);
            let Err(Error::Misuse(misuse)) = short else { panic!("{short:?}") };
            assert_eq!(misuse.related().map(line_of).collect::<Vec<_>>(), [first_line]);
            assert!(misuse.to_string().contains("the count with that of rank 0, which has 3"));
            for result in [
                ranks.all_reduce_in_place(&mut floats, Reduction::SUM),
                ranks.all_reduce_in_place(&mut data, Reduction::MAX),
                ranks.broadcast(&mut data, 0),
            ] {
                assert_eq!(broken_rule(result), Rule::RankMismatch);
            }
            ranks.all_reduce_in_place(&mut data, Reduction::SUM)?;
        }
        stream.synchronize()?;
        assert_eq!(data.to_vec()?, [2, 4, 6]);
        Ok(())
    });
}

#[test]
fn a_call_that_is_refused_for_another_reason_keeps_the_ranks_in_step() {
    let queued = Barrier::new(2);
    on_ranks(2, |device, mut comm| {
        let (stream, other, rank) = (device.stream()?, device.stream()?, comm.rank());
        let (mut data, mut busy) = (device.buffer_from(&[1])?, device.buffer::<i32>(1)?);
        let mut ranks = stream.collectives(&mut comm);
        if rank == 0 {
            other.fill(&mut busy, 0)?;
            assert_eq!(broken_rule(ranks.broadcast(&mut busy, 1)), Rule::RaceStreams);
            assert_eq!(broken_rule(ranks.broadcast(&mut data, 2)), Rule::HcclArgument);
            ranks.all_reduce_in_place(&mut data, Reduction::SUM)?;
        }
        queued.wait();
        if rank == 1 {
            assert_eq!(broken_rule(ranks.barrier()), Rule::RankMismatch);
            ranks.all_reduce_in_place(&mut data, Reduction::SUM)?;
        }
        stream.synchronize()?;
        assert_eq!(data.to_vec()?, [2]);
        Ok(())
    });
}

#[test]
fn arguments_that_do_not_fit_are_refused() {
    on_ranks(2, |device, mut comm| {
        let (stream, rank) = (device.stream()?, comm.rank());
        let (three, mut other) = (device.buffer::<i32>(3)?, device.buffer::<i32>(3)?);
        let foreign = device.create_context()?.stream()?;
        assert_eq!(invalid(foreign.collectives(&mut comm).barrier()), Invalid::OtherCommunicator);
        let mut ranks = stream.collectives(&mut comm);
        let blocks = |blocks, block| Invalid::Blocks { len: 3, blocks, block };
        let short = three.slice(..2)?;
        assert_eq!(invalid(ranks.all_reduce(&short, &mut other, Reduction::SUM)), blocks(1, 2));
        assert_eq!(invalid(ranks.all_gather(&three, &mut other)), blocks(2, 3));
        assert_eq!(invalid(ranks.scatter(&three, &mut other)), blocks(2, 3));
        assert_eq!(invalid(ranks.all_to_all(&three, &mut other)), blocks(2, 2));
        assert_eq!(broken_rule(ranks.send(&three, rank)), Rule::HcclArgument);
        assert_eq!(broken_rule(ranks.scatter_from(&mut other, rank)), Rule::HcclNull);
        let bytes = ranks.all_reduce_in_place(&mut device.buffer::<u8>(1)?, Reduction::SUM);
        assert_eq!(broken_rule(bytes), Rule::HcclArgument);
        ranks.send(&three.slice(..0)?, 1 - rank)?;
        stream.synchronize()
    });
}

#[test]
fn a_graph_keeps_its_communicator() {
    on_ranks(2, |device, mut comm| {
        let (mut stream, mut data) = (device.stream()?, device.buffer_from(&[1])?);
        let (mut graph, ()) = device.capture(CaptureMode::Relaxed, [&mut stream], |[stream]| {
            stream.collectives(&mut comm).all_reduce_in_place(&mut data, Reduction::SUM)
        })?;
        drop(comm);
        (0..3).try_for_each(|_| graph.launch(&stream))?;
        stream.synchronize()?;
        assert_eq!(data.to_vec()?, [8]);
        Ok(())
    });
}

#[test]
fn a_rank_that_leaves_fails_the_others_wait_and_taints_their_results() {
    on_ranks(2, |device, mut comm| {
        if comm.rank() == 1 {
            return Ok(());
        }
        let (stream, mut data) = (device.stream()?, device.buffer_from(&[1])?);
        stream.collectives(&mut comm).all_reduce_in_place(&mut data, Reduction::SUM)?;
        let error = stream.synchronize().unwrap_err().to_string();
        assert!(error.contains("for rank 1, which has ended"), "{error}");
        assert!(matches!(data.to_vec(), Err(Error::Device(it)) if it.failed_task().is_some()));
        Ok(())
    });
}

#[test]
fn joining_needs_a_rank_that_exists_and_a_real_root_info() {
    let npu = MockNpu::new();
    let device = crate::open(&npu);
    let mut root = device.root_info().unwrap();
    assert_eq!(broken_rule(device.join(&root, 2, 2)), Rule::HcclArgument);
    root.0.fill(0);
    let error = device.join(&root, 0, 1).unwrap_err().to_string();
    assert!(error.contains("HcclGetRootInfo"), "{error}");
    drop(device);
    assert_clean(&npu);
}
