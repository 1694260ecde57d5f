//! The callbacks that hear of devices, streams and graphs as they come and go.

use std::num::NonZeroUsize;

use super::bad_argument;
use crate::prelude::*;

/// What an observer hears of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// A device's first set and last reset.
    Devices,
    /// The creation and destruction of streams.
    Streams,
    /// `aclrtDeviceTaskAbort`
    Aborts,
    /// The destruction of this graph.
    Graph(RawGraph),
}

/// A callback with its argument.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub struct Observer {
    pub function: NonZeroUsize,
    pub data: usize,
}

#[derive(Default)]
pub(crate) struct Observers(Vec<(Subject, String, Observer)>);

#[doc(hidden)]
impl MockNpu {
    /// With no observer, ends the one of this name. Returns whether there was one.
    pub fn observe(
        &self,
        subject: Subject,
        name: String,
        observer: Option<Observer>,
    ) -> Outcome<bool> {
        self.shared.with(|state| {
            if let Subject::Graph(graph) = subject {
                state.get_mut(graph)?;
            }
            let all = &mut state.observers.0;
            let former = all.iter().position(|it| it.0 == subject && it.1 == name);
            match (former, observer) {
                (Some(_), Some(_)) => {
                    return Err(bad_argument(format!("{name} is registered already")));
                }
                (Some(index), None) => _ = all.remove(index),
                (None, _) => all.extend(observer.map(|it| (subject, name, it))),
            }
            Ok(former.is_some())
        })
    }

    /// Those of a graph are told only once.
    pub fn observers(&self, subject: Subject) -> Vec<Observer> {
        self.shared.with(|State { observers: Observers(all), .. }| {
            let found = all.iter().filter(|it| it.0 == subject).map(|it| it.2).collect();
            all.retain(|it| it.0 != subject || !matches!(subject, Subject::Graph(_)));
            found
        })
    }

    /// How many more times the device has been set than reset.
    pub fn device_users(&self, device: i32) -> u64 {
        self.shared.with(|state| state.users_of(device))
    }
}
