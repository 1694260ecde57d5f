//! The tests, a file for each trait.

mod callbacks;
mod collectives;
mod devices;
mod events;
mod graphs;
mod inputs;
mod lifecycle;
mod media;
mod memory;
mod models;
mod operators;
mod profiling;
mod streams;

use aclguard_hal::Timeout;

use crate::Test;

pub const AREAS: &[&[Test]] = &[
    lifecycle::TESTS,
    devices::TESTS,
    streams::TESTS,
    events::TESTS,
    memory::TESTS,
    callbacks::TESTS,
    graphs::TESTS,
    models::TESTS,
    inputs::TESTS,
    profiling::TESTS,
    media::TESTS,
    operators::TESTS,
    collectives::TESTS,
];

/// For a wait that cannot end.
const BRIEF: Timeout = Timeout::Millis(20);
/// For a wait that must end.
const AMPLE: Timeout = Timeout::Millis(20_000);

/// Lists a file's tests, each with its `Start`, and `+ threads` if it starts one.
macro_rules! tests {
    (@threads) => { false };
    (@threads threads) => { true };
    ($area:ident: $($start:ident $name:ident $(+ $threads:ident)?,)*) => {
        pub const TESTS: &[crate::Test] = &[$(crate::Test {
            name: concat!(stringify!($area), "::", stringify!($name)),
            needs_threads: tests!(@threads $($threads)?),
            start: crate::rig::Start::$start,
            body: $name,
        },)*];
    };
}
use tests;
