//! The fast path for the calls that a program makes most, when they draw no finding.

use aclguard_core::internal::{ConfigFile, Decoder, Origin, Routine};
use aclguard_hal::table::Function;

use super::arguments::Arguments;
use super::{Answer, Watcher};
use crate::entry::Invocation;
use crate::process::Process;
use crate::report::site_of;

impl Invocation {
    #[inline]
    pub fn routine_function(&self) -> Option<Function> {
        use Function::*;
        self.function().filter(|function| {
            matches!(
                function,
                aclrtMemcpyAsync | aclrtMemsetAsync | aclrtRecordEvent | aclrtStreamWaitEvent
            )
        })
    }
}

impl Watcher {
    /// For a call that is observed. It touches no file. `None` leaves the call to [`begin`](Self::begin).
    #[inline]
    pub fn begin_routine(
        &mut self,
        process: &Process,
        invocation: &Invocation,
        function: Function,
    ) -> Option<Routine> {
        if self.trace.is_some() || self.uploads.is_some() || self.is_exiting {
            return None;
        }
        let mut arguments = Arguments::default();
        self.read_arguments(process, invocation, &mut arguments);
        let call =
            Decoder { function, args: arguments.all(), config: ConfigFile::Unknown }.runtime_call();
        let (thread, site) = (self.thread(), site_of(invocation.callee, invocation.return_address));
        let origin = Origin { thread, site, has_failed: false, context: None };
        self.validator.begin_routine(&call, &origin).inspect(|_| process.channel.count_call())
    }

    #[inline]
    pub fn finish_routine(
        &mut self,
        process: &Process,
        call: &Invocation,
        routine: Routine,
        result: u64,
    ) {
        let outcome = Answer::of(process, call, result).outcome(call);
        self.validator.finish_routine(routine, site_of(call.callee, call.return_address), outcome);
    }
}
