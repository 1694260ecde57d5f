use std::sync::{Arc, Mutex, mpsc};

use aclguard_core::hal::CaptureMode::Global;
use aclguard_core::hal::ModelSource::Memory;
use aclguard_core::{Gear, Rule, WorkMemory};

use crate::models::{doubler, load, run_once};
use crate::{assert_clean, broken_rule, npu, on_every_npu, open};

#[test]
fn no_replay_starts_on_the_bytes_of_a_blocking_run() {
    for touched in 0..3 {
        let npu = npu(0);
        {
            let (device, image) = (open(&npu), doubler(&npu, &[2]).build());
            let mut stream = device.stream().unwrap();
            let mut buffers = [8, 8, 4096].map(|size| device.buffer::<u8>(size).unwrap());
            let (mut graph, ()) = device
                .capture(Global, [&mut stream], |[it]| it.fill(&mut buffers[touched], 1))
                .unwrap();
            let [x, mut y, work] = buffers;
            let work = WorkMemory::new(work);
            let mut model = device.load_model_into(Memory(&image), Some(&work), None).unwrap();
            let ((started, has_started), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel());
            let may_go_on = Arc::new(Mutex::new(may_go_on));
            npu.register_model("doubler", move |_| {
                started.send(()).unwrap();
                may_go_on.lock().unwrap().recv().map(Ok).unwrap()
            });
            let launched = std::thread::scope(|scope| {
                scope.spawn(|| model.run(Gear::Fixed, [x.reads()], [y.writes()]).unwrap());
                has_started.recv().unwrap();
                let launched = graph.launch(&stream);
                go_on.send(()).unwrap();
                launched
            });
            assert_eq!(broken_rule(launched), Rule::RaceStreams, "buffer {touched}");
            graph.run(&stream).unwrap();
        }
        assert_clean(&npu);
    }
}

#[test]
fn runs_and_replays_race_with_each_other() {
    on_every_npu(|npu, device| {
        let (mut stream, other) = (device.stream()?, device.stream()?);
        let (mut x, mut y) = (device.buffer::<i32>(2)?, device.buffer::<i32>(2)?);
        let mut model = load(&device, doubler(npu, &[2]))?;
        let (mut graph, ()) = device.capture(Global, [&mut stream], |[it]| it.fill(&mut x, 1))?;
        graph.launch(&stream)?;
        let early = other.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()]);
        assert_eq!(broken_rule(early), Rule::RaceStreams);
        stream.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()])?;
        assert_eq!(broken_rule(graph.launch(&other)), Rule::RaceStreams);
        drop((graph, model, x));
        stream.synchronize()?;
        assert_eq!(y.to_vec()?, [0x0202_0202; 2]);
        Ok(())
    });
}

#[test]
fn a_capture_does_not_stand_in_the_way_of_models() {
    on_every_npu(|npu, device| {
        let (mut captured, other) = (device.stream()?, device.stream()?);
        let (x, mut y) = (device.buffer_from(&[3, 4])?, device.buffer::<i32>(2)?);
        device.capture(Global, [&mut captured], |_| {
            let mut model = load(&device, doubler(npu, &[-1]).batch_gears([1, 2]))?;
            other.run(&mut model, Gear::Batch(2), [x.reads()], [y.writes()])?;
            drop(model);
            other.synchronize()?;
            assert_eq!(npu.stats().live.models, 0);
            // The thread's own mode is back.
            assert_eq!(broken_rule(y.to_vec()), Rule::CaptureUnsafeCall);
            Ok(())
        })?;
        assert_eq!(y.to_vec()?, [6, 8]);
        assert_eq!(run_once(&device, &mut load(&device, doubler(npu, &[2]))?)?, [2, 4]);
        Ok(())
    });
}

#[test]
fn bytes_that_a_graph_uses_cannot_become_weights() {
    on_every_npu(|npu, device| {
        let (mut stream, mut weights) = (device.stream()?, device.buffer::<u8>(256)?);
        let _graph = device.capture(Global, [&mut stream], |[it]| it.fill(&mut weights, 1))?;
        let image = doubler(npu, &[2]).build();
        let loaded = device.load_model_into(Memory(&image), None, Some(weights));
        assert_eq!(broken_rule(loaded), Rule::RaceHost);
        Ok(())
    });
}
