use std::panic::{AssertUnwindSafe, catch_unwind};

use aclguard_core::hal::CaptureMode;
use aclguard_core::{DeviceBuffer, Invalid, Kernels, Result, Rule};
use aclguard_hal_mock::MockNpu;

use crate::{broken_rule, on_every_npu};

const MODE: CaptureMode = CaptureMode::Global;

type Number = DeviceBuffer<'static, u32, MockNpu>;

pub fn add(kernels: &Kernels<'_, 'static, MockNpu>, term: &Number, sum: &mut Number) -> Result<()> {
    let (from, to) = (term.as_ptr().addr(), sum.as_ptr().addr());
    // SAFETY: the kernel keeps to its operands.
    unsafe {
        kernels.launch(&[term.reads(), sum.writes()], |npu, stream| {
            npu.launch(Some(stream), move |kernel| {
                let total = kernel.read::<u32>(from)? + kernel.read::<u32>(to)?;
                kernel.write(to, total)
            })
        })
    }
}

#[test]
fn an_update_changes_later_replays_and_lets_the_old_operands_go() {
    on_every_npu(|npu, device| {
        let (mut stream, mut sum) = (device.stream()?, device.buffer(1)?);
        let (mut graph, mut group) = device.capture(MODE, [&mut stream], |[it]| {
            it.group(|kernels| add(kernels, &device.buffer_from(&[1])?, &mut sum))
        })?;
        graph.launch(&stream)?;
        group.update(&mut stream, |kernels| add(kernels, &device.buffer_from(&[10])?, &mut sum))?;
        assert_eq!(npu.stats().live.allocations, 3);
        graph.run(&stream)?;
        assert_eq!((sum.to_vec()?, npu.stats().live.allocations), (vec![11], 2));
        Ok(())
    });
}

#[test]
fn updates_and_replays_must_be_ordered_both_ways() {
    on_every_npu(|_, device| {
        let (mut stream, mut updater) = (device.stream()?, device.stream()?);
        let (one, ten, mut sum) =
            (device.buffer_from(&[1])?, device.buffer_from(&[10])?, device.buffer(1)?);
        let (mut graph, mut group) =
            device.capture(MODE, [&mut stream], |[it]| it.group(|it| add(it, &one, &mut sum)))?;
        graph.launch(&stream)?;
        let early = group.update(&mut updater, |kernels| add(kernels, &ten, &mut sum));
        assert_eq!(broken_rule(early), Rule::UpdateRacesLaunch);
        stream.synchronize()?;
        group.update(&mut updater, |kernels| {
            assert_eq!(broken_rule(graph.launch(&stream)), Rule::UpdateRacesLaunch);
            add(kernels, &ten, &mut sum)
        })?;
        assert_eq!(broken_rule(graph.launch(&stream)), Rule::UpdateRacesLaunch);
        let mut updated = device.event()?;
        updater.record(&mut updated)?;
        stream.wait(&updated)?;
        graph.run(&stream)?;
        assert_eq!(sum.to_vec()?, [11]);
        Ok(())
    });
}

#[test]
fn a_broken_update_is_closed_and_keeps_both_sets_of_operands() {
    on_every_npu(|npu, device| {
        let (mut stream, mut sum) = (device.stream()?, device.buffer(1)?);
        let mut add_new = |kernels: &Kernels<'_, 'static, MockNpu>, terms: &[u32]| {
            terms.iter().try_for_each(|&term| add(kernels, &device.buffer_from(&[term])?, &mut sum))
        };
        let (mut graph, mut group) =
            device.capture(MODE, [&mut stream], |[it]| it.group(|it| add_new(it, &[1, 2])))?;
        let too_few = group.update(&mut stream, |kernels| add_new(kernels, &[10]));
        assert_eq!(broken_rule(too_few), Rule::UpdateTooFew);
        graph.run(&stream)?;
        let too_many = group.update(&mut stream, |kernels| add_new(kernels, &[100, 200, 300]));
        assert_eq!(broken_rule(too_many), Rule::UpdateTooMany);
        let panicking = || group.update(&mut stream, |_| panic!("on purpose"));
        assert!(catch_unwind(AssertUnwindSafe(panicking)).is_err());
        graph.run(&stream)?;
        assert_eq!(npu.stats().live.allocations, 6);
        group.update(&mut stream, |kernels| add_new(kernels, &[1000, 2000]))?;
        graph.run(&stream)?;
        assert_eq!((sum.to_vec()?, npu.stats().live.allocations), (vec![12 + 300 + 3000], 3));
        Ok(())
    });
}

#[test]
fn a_task_that_would_spoil_a_group_is_refused_and_the_capture_survives() {
    on_every_npu(|_, device| {
        let (mut one, mut other) = (device.stream()?, device.stream()?);
        let (term, mut sum) = (device.buffer_from(&[4])?, device.buffer(1)?);
        let (mut graph, _) = device.capture(MODE, [&mut one, &mut other], |[one, other]| {
            one.group(|kernels| {
                assert_eq!(broken_rule(one.fill(&mut sum, 1)), Rule::GroupTaskKind);
                assert_eq!(broken_rule(other.fill(&mut sum, 1)), Rule::GroupInterrupted);
                assert_eq!(broken_rule(one.group(|_| Ok(()))), Rule::GroupUnpaired);
                add(kernels, &term, &mut sum)
            })
        })?;
        graph.run(&one)?;
        assert_eq!(sum.to_vec()?, [4]);
        Ok(())
    });
}

#[test]
fn a_group_without_a_graph_cannot_be_updated() {
    on_every_npu(|_, device| {
        let (mut one, mut other, mut updater) =
            (device.stream()?, device.stream()?, device.stream()?);
        let (mut escaped, no_graph) = (None, Err(Invalid::NoGraph.into()));
        let failed = device.capture(MODE, [&mut one, &mut other], |[it, _]| {
            escaped.insert(it.group(|_| Ok(()))?).update(&mut updater, |_| Ok(()))
        });
        assert_eq!(failed.map(drop), no_graph);
        assert_eq!(escaped.unwrap().update(&mut updater, |_| Ok(())), no_graph);
        Ok(())
    });
}
