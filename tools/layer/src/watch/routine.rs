//! The short way for the calls that a program makes most, when they draw no finding.

use aclguard_core::Site;
use aclguard_core::internal::{Call, ConfigFile, Decoder, KernelKind, Origin, Routine};
use aclguard_hal::table::Function;

use super::arguments::Arguments;
use super::{Answer, Watcher};
use crate::entry::Invocation;
use crate::process::Process;
use crate::report::site_of;

impl Invocation {
    #[inline]
    pub fn may_be_routine(&self) -> bool {
        use Function::*;
        match self.function() {
            Some(aclrtMemcpyAsync | aclrtMemsetAsync | aclrtRecordEvent | aclrtStreamWaitEvent) => {
                true
            }
            _ => self.callee.kind.is_operator_launch() || self.kernel_stream().is_some(),
        }
    }

    #[inline]
    fn site(&self) -> Site {
        site_of(self.callee, self.return_address)
    }
}

impl Watcher {
    /// For a call that is observed and [may be routine](Invocation::may_be_routine). It touches no
    /// file. `None` leaves the call to [`begin`](Self::begin).
    #[inline]
    pub fn begin_routine(&mut self, process: &Process, invocation: &Invocation) -> Option<Routine> {
        if self.trace.is_some() || self.uploads.is_some() || self.is_exiting {
            return None;
        }
        let (mut arguments, mut workspace) =
            (Arguments::default(), std::mem::take(&mut self.operands));
        workspace.clear();
        let stream = invocation.kernel_stream();
        self.read_arguments(process, invocation, stream, &mut arguments, &mut workspace);
        let call = match invocation.function().filter(|_| stream.is_none()) {
            Some(function) => {
                Decoder { function, args: arguments.all(), config: ConfigFile::Unknown }
                    .runtime_call()
            }
            None => Call::Launch {
                stream: arguments.all()[3].handle(),
                operands: &workspace,
                kind: Some(KernelKind::Opaque),
            },
        };
        let (thread, site) = (self.thread(), invocation.site());
        let origin = Origin { thread, site, has_failed: false, context: None };
        let routine = self.validator.begin_routine(&call, &origin);
        self.operands = workspace;
        routine.inspect(|_| process.channel.count_call())
    }

    #[inline]
    pub fn finish_routine(&mut self, call: &Invocation, routine: Routine, result: u64) {
        self.validator.finish_routine(routine, call.site(), Answer::of(call, result).outcome(call));
    }
}
