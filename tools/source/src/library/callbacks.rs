//! Runs callbacks as late as the program allows, so that they hide no missing wait.

use aclguard_checker::player::Recorded;
use aclguard_checker::sources::Trust;
use aclguard_checker::vendor::Callee;
use aclguard_core::internal::{Call, FOREVER};
use aclguard_hal::AclCode;
use aclguard_hal::table::{self, Action, Function, ObjectKind};

use super::acl::plain;
use super::handles::Acl;
use crate::machine::heap::Value;
use crate::machine::threads::{Job, MAIN, Wait};
use crate::machine::{CallSite, Flow, Machine, Passed, Pending};
use crate::texts::Position;

const DEVICE_WAIT: Call<'_> = Call::SynchronizeDevice(FOREVER);

pub(super) struct Callback {
    /// Or a video channel.
    pub stream: Value,
    pub job: Job,
    pub at: Position,
    pub server: Server,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Server {
    Runtime,
    Thread(u64),
    AnyThread,
}

impl Acl {
    pub fn has_callbacks(&self) -> bool {
        !self.callbacks.is_empty()
    }

    fn next_callback(&self, thread: u64) -> Option<usize> {
        self.callbacks
            .iter()
            .position(|it| [Server::AnyThread, Server::Thread(thread)].contains(&it.server))
    }
}

impl<'a> Machine<'a> {
    pub(super) fn note_callback(&mut self, function: Function, arguments: &[Passed]) {
        let acl = &mut self.world.acl;
        let (stream, callback, data, server) = match (function, arguments) {
            (Function::aclrtSubscribeReport, [thread, stream, ..]) => {
                acl.servers.insert(stream.value.identity(), thread.value.int().map(|id| id as u64));
                return;
            }
            (Function::aclrtLaunchHostFunc, [stream, callback, data, ..]) => {
                (stream, callback, data, Server::Runtime)
            }
            (Function::aclrtLaunchCallback, [callback, data, _, stream, ..]) => {
                let thread = acl.servers.get(&stream.value.identity()).copied().flatten();
                (stream, callback, data, thread.map_or(Server::AnyThread, Server::Thread))
            }
            _ => return,
        };
        // It may never run while we watch.
        self.suppress_leaks(&data.value);
        // One in a graph runs with each replay, which we do not follow.
        if self.world.acl.open_captures == 0 {
            let job = (callback.value.clone(), vec![data.value.clone().into()]);
            let at = self.world.acl.last_at;
            self.world.acl.callbacks.push_back(Callback {
                stream: stream.value.identity(),
                job,
                at,
                server,
            });
        }
    }

    pub fn enter_callback(&mut self, stream: &Value, at: Position) {
        if stream.is_unknown() {
            self.assume_wait(at);
        }
        self.set_site(at, None, Trust::Assumed);
        self.play(&Call::EnterCallback(plain(stream).arg().handle()));
    }

    pub fn exit_callback(&mut self, at: Position) {
        self.set_site(at, None, Trust::Assumed);
        self.play(&Call::ExitCallback);
    }

    /// Those of one stream, or of all, each on a thread of the runtime's.
    pub fn run_host_functions<'s>(&'s mut self, stream: Option<Value>) -> Pending<'s, ()> {
        self.nested(async move |this| {
            let is_due = |it: &Callback| {
                it.server == Server::Runtime
                    && stream.as_ref().is_none_or(|stream| *stream == it.stream)
            };
            while let Some(index) = this.world.acl.callbacks.iter().position(is_due)
                && let Some(Callback { stream, job, at, .. }) =
                    this.world.acl.callbacks.remove(index)
            {
                this.start_thread(vec![job], at, Some(stream));
                this.yield_now().await?;
            }
            Ok(())
        })
    }

    /// A wait for a stream lets its callbacks run first.
    pub(super) async fn before_waiting(
        &mut self,
        callee: Callee,
        arguments: &[Passed],
        at: Position,
    ) -> Flow<()> {
        if callee.action() != Action::Waits || !self.world.acl.has_callbacks() {
            return Ok(());
        }
        let stream = arguments.iter().map(|it| self.followed(&it.value)).collect::<Vec<_>>();
        let stream = stream
            .into_iter()
            .find(|it| self.world.acl.is_kind(it, ObjectKind::Stream))
            .map(|it| it.identity());
        self.run_host_functions(stream.clone()).await?;
        let is_served =
            |this: &Self| {
                let is_own = |it: &Callback| it.server == Server::Thread(this.thread);
                this.world.acl.callbacks.iter().all(|it| {
                    is_own(it) || stream.as_ref().is_some_and(|stream| *stream != it.stream)
                })
            };
        // The validator has to know that a device wait holds its lock while they run.
        let is_device_wait = callee == Callee::Vendor(Function::aclrtSynchronizeDevice);
        if is_device_wait {
            self.set_site(at, None, Trust::Escaped);
            _ = self.vendor.borrow_mut().player.begin_call(self.thread, &DEVICE_WAIT);
        }
        let served = self.wait_until(Wait::Short, is_served).await;
        if is_device_wait {
            // It proves nothing, since the real call follows.
            let expired =
                Recorded { code: Some(AclCode::RT_STREAM_SYNC_TIMEOUT), ..Recorded::default() };
            self.vendor.borrow_mut().player.return_from(self.thread, &DEVICE_WAIT, expired);
        }
        served.map(drop)
    }

    pub(super) async fn process_report(
        &mut self,
        arguments: &[Passed],
        site: CallSite<'a>,
    ) -> Flow<Value> {
        const TIMED_OUT: Value = Value::Int(table::known("ACL_ERROR_RT_REPORT_TIMEOUT"));
        let has_work = |this: &Self| this.world.acl.next_callback(this.thread).is_some();
        // A report thread starts before its stream is subscribed, and polls until then.
        if !self.wait_until(Wait::Short, has_work).await? && self.thread != MAIN {
            return Ok(TIMED_OUT);
        }
        let (function, side_effects) = (Function::aclrtProcessReport, self.side_effects);
        let result = self.vendor_call(
            function.name(),
            Callee::Vendor(function),
            &mut arguments.to_vec(),
            site,
        );
        let next = self.world.acl.next_callback(self.thread).filter(|_| result == Value::Int(0));
        let Some(Callback { stream, job: (function, data), at, .. }) =
            next.and_then(|it| self.world.acl.callbacks.remove(it))
        else {
            self.side_effects = side_effects;
            return Ok(result);
        };
        self.enter_callback(&stream, site.at);
        self.call_value(function, data, at.into()).await?;
        self.exit_callback(site.at);
        Ok(result)
    }
}
