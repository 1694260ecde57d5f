use std::cell::RefCell;

use aclguard_core::{Rule, Runtime};

use crate::{broken_rule, npu};

thread_local!(static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

struct PerThread;

impl log::Log for PerThread {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        LINES.with_borrow_mut(|lines| {
            lines.push(format!("{} {} {}", record.level(), record.target(), record.args()))
        });
    }

    fn flush(&self) {}
}

/// The result of `work`, and what it logged on this thread.
pub fn logged<R>(work: impl FnOnce() -> R) -> (R, Vec<String>) {
    _ = log::set_logger(&PerThread);
    log::set_max_level(log::LevelFilter::Warn);
    LINES.take();
    (work(), LINES.take())
}

#[test]
fn a_warning_is_logged_until_its_rule_is_allowed() {
    let runtime = Runtime::new(npu(0)).unwrap();
    let device = runtime.device(0).unwrap();
    let (stream, event) = (device.stream().unwrap(), device.event().unwrap());
    let (result, lines) = logged(|| stream.wait(&event));
    assert!(
        result.is_ok()
            && lines.len() == 1
            && lines[0].starts_with("WARN aclguard warning[event-wait-no-effect] at "),
        "{lines:?}"
    );
    runtime.allow(Rule::EventWaitNoEffect);
    assert_eq!(logged(|| stream.wait(&event)), (Ok(()), vec![]));
}

#[test]
fn allowing_a_rule_turns_off_no_check_that_safety_rests_on() {
    let npu = npu(0);
    let runtime = Runtime::new(npu.clone()).unwrap();
    Rule::ALL.iter().for_each(|&rule| runtime.allow(rule));
    let device = runtime.device(0).unwrap();
    let (stream, mut buffer) = (device.stream().unwrap(), device.buffer::<u8>(1).unwrap());
    stream.fill(&mut buffer, 1).unwrap();
    assert_eq!(broken_rule(buffer.to_vec()), Rule::RaceHost);
    drop(buffer);
    assert_eq!(npu.stats().live.allocations, 1);
}
