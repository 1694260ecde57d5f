use std::cell::Cell;
use std::ffi::c_int;
use std::io::{self, PipeReader, Read};
use std::os::fd::IntoRawFd;
use std::ptr::NonNull;
use std::thread;

use super::*;

/// A pipe whose write end is the subscription's.
struct Channel {
    reader: PipeReader,
    variable: Box<Cell<c_int>>,
}

impl Channel {
    fn new() -> Self {
        let (reader, writer) = io::pipe().unwrap();
        Self { reader, variable: Box::new(Cell::new(writer.into_raw_fd())) }
    }

    fn subscribe(&self, rig: &Rig, model: RawModel, metric: CoreMetric) -> HalResult<()> {
        let variable = NonNull::new(self.variable.as_ptr()).unwrap();
        // SAFETY: each test keeps its channel for as long as it uses the NPU.
        unsafe {
            let config = rig.create_subscription_config(true, metric, variable)?;
            let subscribed = rig.subscribe_model(model, config);
            rig.destroy_subscription_config(config).and(subscribed)
        }
    }
}

fn read_all(mut reader: &PipeReader) -> Vec<u8> {
    let mut records = Vec::new();
    reader.read_to_end(&mut records).unwrap();
    records
}

fn unsubscribe(rig: &Rig, model: RawModel) -> HalResult<()> {
    // SAFETY: no other thread uses the model.
    unsafe { rig.unsubscribe_model(model) }
}

fn take(rig: &Rig, records: &[u8], index: u32, text: OperatorText) -> HalResult<String> {
    // SAFETY: the mock needs no alignment, and checks the index.
    unsafe {
        let mut into = vec![b'?'; rig.record_text_len(records, index, text)?];
        rig.take_record_text(records, index, text, &mut into)?;
        Ok(String::from_utf8(into).unwrap())
    }
}

/// The records of one blocking run.
fn one_run() -> (Rig, Vec<u8>) {
    let (rig, channel) = (Rig::for_models(0), Channel::new());
    let (model, io) = (rig.load(&network()).unwrap(), rig.io(&[&[0.0; 5]], &[&[0.0; 5]]));
    rig.infer(model, io).and(channel.subscribe(&rig, model, CoreMetric::NONE)).unwrap();
    rig.infer(model, io).and(unsubscribe(&rig, model)).and(rig.infer(model, io)).unwrap();
    assert_eq!(channel.variable.get(), -1);
    (rig, read_all(&channel.reader))
}

#[test]
fn each_operator_of_a_subscribed_run_gives_a_record() {
    let (rig, records) = one_run();
    let times = [OperatorTime::Start, OperatorTime::End, OperatorTime::Duration];
    // SAFETY: the mock needs no alignment, and checks the index.
    unsafe {
        assert_eq!((rig.record_size(), rig.record_count(&records)), (Ok(80), Ok(2)));
        let read = |index| times.map(|time| rig.record_time(&records, index, time).unwrap());
        // Two uploads of 1002 ns and a run of 10036 ns came before.
        assert_eq!([0, 1, 2].map(read), [[13040, 21072, 8032], [21072, 22076, 1004], [0; 3]]);
        let models = [1, 2].map(|index| rig.record_model(&records, index));
        assert_eq!(models, [1, 100000].map(|id| Ok(RawModel(id))));
        assert_eq!(rig.record_kind(&records, 0), Ok(RecordKind::OP));
        assert_eq!(rig.record_thread(&records, 0), Ok(None));
    }
    assert_eq!(take(&rig, &records, 1, OperatorText::Name).unwrap(), "relu\"1\0");
    assert_eq!(take(&rig, &records, 1, OperatorText::Name), code(100000));
    assert_eq!(take(&rig, &records, 1, OperatorText::Type).unwrap(), "Relu\0");
}

#[test]
fn a_record_has_the_vendors_layout_and_checksum() {
    let (_, records) = one_run();
    let word = |at: usize| u32::from_ne_bytes(records[at..at + 4].try_into().unwrap());
    let long = |at: usize| u64::from_ne_bytes(records[at..at + 8].try_into().unwrap());
    let checksum = records[4..80].iter().fold(u32::MAX, |sum, byte| {
        (0..8).fold(sum ^ u32::from(*byte), |sum, _| (sum >> 1) ^ ((sum & 1) * 0x82F6_3B78))
    });
    assert_eq!([0, 4, 8, 72].map(word), [checksum, 1, 0, 0]);
    assert_eq!([16, 24, 32, 40].map(long), [1, 8032, 13040, 21072]);
}

#[test]
fn the_getters_refuse_damaged_records_and_short_buffers() {
    let (rig, mut records) = one_run();
    let (mut short, mut exact) = ([b'?'; 4], [b'?'; 5]);
    // SAFETY: the mock needs no alignment, and checks the index.
    unsafe {
        let take = |into: &mut [u8]| rig.take_record_text(&records, 0, OperatorText::Name, into);
        let taken = [take(&mut []), take(&mut short), take(&mut exact)];
        assert_eq!((taken, &exact), ([code(100000), code(100000), Ok(())], b"conv\0"));
        assert_eq!(rig.record_count(&records[..81]), code(100000));
        records[150] ^= 1;
        assert_eq!([80, 160].map(|end| rig.record_count(&records[..end])), [Ok(1), code(100000)]);
        assert_eq!(rig.record_time(&records, 0, OperatorTime::End), Ok(0));
    }
}

#[test]
fn models_share_a_pipe_and_a_config_and_exclude_collections() {
    let (rig, channel) = (Rig::for_models(0), Channel::new());
    let [first, second] = [(); 2].map(|()| rig.load(&network()).unwrap());
    let subscribe = |model| channel.subscribe(&rig, model, CoreMetric::NONE);
    let results = [RawModel(9), first, first].map(subscribe);
    assert_eq!(results, [code(100011), Ok(()), code(148046)]);
    assert_eq!(channel.subscribe(&rig, second, CoreMetric::MEMORY_UB), code(100010));
    assert_eq!([unsubscribe(&rig, second), rig.init_profiling(c"x")], [100011, 148047].map(code));

    subscribe(second).and(unsubscribe(&rig, first)).unwrap();
    assert_ne!(channel.variable.get(), -1);
    let io = rig.io(&[&[0.0; 5]], &[&[0.0; 5]]);
    rig.queue(second, io, None).and(rig.sync(None)).and(unsubscribe(&rig, second)).unwrap();
    assert_eq!((channel.variable.get(), read_all(&channel.reader).len()), (-1, 160));
    assert_eq!([rig.init_profiling(c"x"), subscribe(first)], [Ok(()), code(148047)]);
}

#[test]
fn a_full_pipe_holds_up_no_run_and_loses_no_record() {
    const OPERATORS: usize = 1000;
    const RUNS: usize = 20;
    let large = (0..OPERATORS).fold(doubler(&[1]), |it, at| it.operator(at.to_string(), "Add"));
    for is_read in [true, false] {
        let rig = if is_read { Rig::patient() } else { Rig::new() }.initialized();
        rig.register_model("double", |_| Ok(()));
        let (model, io, channel) =
            (rig.load(&large).unwrap(), rig.io(&[&[0.0]], &[&[0.0]]), Channel::new());
        channel.subscribe(&rig, model, CoreMetric::NONE).unwrap();
        (0..RUNS).for_each(|_| rig.infer(model, io).unwrap());
        if !is_read {
            assert_eq!(unsubscribe(&rig, model), code(500005));
            rig.assert_message("the pipe is full, and nobody reads it");
        }
        let reader = thread::spawn(move || read_all(&channel.reader));
        if is_read {
            unsubscribe(&rig, model).unwrap();
        }
        assert_eq!(reader.join().unwrap().len(), 80 * OPERATORS * RUNS);
    }
}
