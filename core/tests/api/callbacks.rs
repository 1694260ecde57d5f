use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use aclguard_core::{Error, Rule};

use crate::{SEEDS, assert_clean, broken_rule, npu, on_every_npu, open};

#[test]
fn a_closure_sees_the_earlier_tasks_and_none_of_the_later() {
    on_every_npu(|_, device| {
        let (stream, mut on_device, shared) = (
            device.stream()?,
            device.buffer::<u8>(1)?,
            Arc::new(Mutex::new(device.pinned::<u8>(1)?)),
        );
        let (sender, results) = mpsc::channel();
        for round in 1..=3 {
            stream.fill(&mut on_device, round)?;
            stream.copy(&on_device, &mut *shared.lock().unwrap())?;
            let (shared, sender) = (shared.clone(), sender.clone());
            stream.callback(move || sender.send(shared.lock().unwrap().to_vec()).unwrap())?;
        }
        stream.synchronize()?;
        assert_eq!(results.try_iter().collect::<Vec<_>>(), [1, 2, 3].map(|round| Ok(vec![round])));
        Ok(())
    });
}

#[test]
fn a_reference_that_could_outlast_the_callback_is_refused_while_a_later_task_writes() {
    on_every_npu(|_, device| {
        let (stream, on_device, mut pinned) =
            (device.stream()?, device.buffer::<u8>(1)?, device.pinned::<u8>(1)?);
        let ((give, take), (answer, answers)) =
            (mpsc::channel::<aclguard_core::PinnedBuffer<u8, _>>(), mpsc::channel());
        stream.callback(move || answer.send(take.recv().unwrap().as_slice().map(drop)).unwrap())?;
        stream.copy(&on_device, &mut pinned)?;
        give.send(pinned).unwrap();
        stream.synchronize()?;
        assert_eq!(broken_rule(answers.recv().unwrap()), Rule::RaceHost);
        Ok(())
    });
}

#[test]
fn allocating_queuing_and_waiting_are_refused_inside() {
    on_every_npu(|_, device| {
        let (stream, (sender, results)) = (device.stream()?, mpsc::channel());
        let inner = stream.clone();
        stream.callback(move || {
            sender
                .send([
                    device.buffer::<u8>(1).map(drop),
                    inner.callback(|| ()),
                    inner.synchronize(),
                ])
                .unwrap()
        })?;
        stream.synchronize()?;
        assert_eq!(results.recv().unwrap().map(broken_rule), [Rule::CallbackReentry; 3]);
        Ok(())
    });
}

#[test]
fn a_panic_is_reported_once_and_the_stream_goes_on() {
    on_every_npu(|_, device| {
        let (stream, mut buffer, captured) =
            (device.stream()?, device.buffer::<u8>(1)?, device.pinned::<u8>(1)?);
        stream.callback(move || panic!("on purpose, holding {captured:?}"))?;
        stream.fill(&mut buffer, 5)?;
        assert_eq!(
            [stream.synchronize(), stream.synchronize()],
            [Err(Error::CallbackPanicked), Ok(())]
        );
        assert_eq!(buffer.to_vec()?, [5]);
        Ok(())
    });
}

#[test]
fn dropping_a_stream_runs_its_callbacks() {
    on_every_npu(|_, device| {
        let (stream, (sender, results)) = (device.stream()?, mpsc::channel());
        stream.callback(move || sender.send(()).unwrap())?;
        drop(stream);
        assert_eq!(results.try_recv(), Ok(()));
        Ok(())
    });
}

#[test]
fn the_last_handles_may_be_dropped_inside_a_callback() {
    for seed in SEEDS {
        let npu = npu(seed);
        let device = open(&npu);
        let (stream, (give, take), (sender, results)) =
            (device.stream().unwrap(), mpsc::channel::<Box<dyn Send>>(), mpsc::channel());
        stream.callback(move || drop(take.recv())).unwrap();
        stream.callback(move || sender.send(()).unwrap()).unwrap();
        give.send(Box::new((
            device.buffer::<u8>(1).unwrap(),
            device.stream().unwrap(),
            stream,
            device,
        )))
        .unwrap();
        results.recv().unwrap();
        // The report thread releases everything on its own, and finalizes last.
        while aclguard_core::Runtime::new(npu.clone()).is_err() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        assert_clean(&npu);
    }
}

#[test]
fn a_plain_function_runs_in_order_and_may_panic() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let stream = open(&npu(0)).stream().unwrap();
    stream.callback_fn(|| panic!("on purpose")).unwrap();
    stream.callback_fn(|| _ = CALLS.fetch_add(1, Ordering::Relaxed)).unwrap();
    assert_eq!(CALLS.load(Ordering::Relaxed), 0);
    assert_eq!(stream.synchronize(), Err(Error::CallbackPanicked));
    assert_eq!(CALLS.load(Ordering::Relaxed), 1);
    assert_eq!(broken_rule(stream.callback(|| ())), Rule::CallbackMixed);
}

#[test]
fn another_streams_task_is_not_behind_a_callback_because_a_later_one_is() {
    on_every_npu(|_, device| {
        let (first, second, mut event) = (device.stream()?, device.stream()?, device.event()?);
        let (on_device, mut pinned) = (device.buffer_from(&[3_u8])?, device.pinned::<u8>(1)?);
        let (give, take) = mpsc::channel::<(
            aclguard_core::PinnedBuffer<u8, _>,
            aclguard_core::DeviceBuffer<u8, _>,
        )>();
        let (answer, answers) = mpsc::channel();
        first.callback(move || {
            let (mut pinned, on_device) = take.recv().unwrap();
            answer.send((pinned.fill(1), on_device.read_with(|bytes| bytes[0]))).unwrap();
        })?;
        second.copy(&on_device, &mut pinned)?;
        first.record(&mut event)?;
        second.wait(&event)?;
        give.send((pinned, on_device)).unwrap();
        let (written, read) = answers.recv().unwrap();
        assert_eq!((broken_rule(written), read), (Rule::RaceHost, Ok(3)));
        Ok(())
    });
}
