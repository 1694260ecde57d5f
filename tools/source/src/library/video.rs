//! Video channels, whose frames come back through callbacks on the thread that they name.

use std::collections::BTreeSet;

use aclguard_checker::player::{Recorded, Returned};
use aclguard_checker::sources::Trust;
use aclguard_checker::vendor::Callee;
use aclguard_core::internal::{Call, Field, MediaCall, MediaObject, ObjectKind};
use aclguard_hal::table::Function;

use super::acl::plain;
use super::callbacks::{Callback, Server};
use crate::machine::heap::Value;
use crate::machine::threads::{MAIN, Threads, Wait};
use crate::machine::{Flow, Machine, Passed};
use crate::texts::Position;

#[derive(Default)]
pub(super) struct Channel {
    callback: Option<Value>,
    thread: Option<u64>,
    /// We saw its thread end.
    is_abandoned: bool,
}

impl Machine<'_> {
    /// Whether a call that sends a frame ends the stream, if that is known.
    fn ends_stream(&mut self, function: Function, arguments: &[Passed]) -> Option<bool> {
        let (kind, index) = match function {
            Function::aclvdecSendFrame | Function::aclvdecSendSkippedFrame => {
                (ObjectKind::Packet, 1)
            }
            Function::aclvencSendFrame => (ObjectKind::EncoderFrameConfig, 3),
            _ => return None,
        };
        let object = MediaObject(kind, plain(&arguments.get(index)?.value).arg().handle());
        let question = Call::Media(MediaCall::Get(object, Field::EndOfStream));
        self.set_site(self.world.acl.last_at, None, Trust::Assumed);
        match self.vendor.borrow_mut().player.play(self.thread, &question, Recorded::default()) {
            Ok(Returned::Known(end)) => Some(end != 0),
            _ => None,
        }
    }

    /// The end of a stream lets its callbacks run first.
    pub(super) async fn before_ending_video(
        &mut self,
        callee: Callee,
        arguments: &[Passed],
    ) -> Flow<()> {
        use Function::*;
        let (Callee::Vendor(function), [channel, ..]) = (callee, arguments) else { return Ok(()) };
        let closes = matches!(function, aclvdecDestroyChannel | aclvencDestroyChannel);
        if closes || self.ends_stream(function, arguments) == Some(true) {
            let is_other = |it: &Callback| it.stream != channel.value.identity();
            self.wait_until(Wait::Short, |this| this.world.acl.callbacks.iter().all(is_other))
                .await?;
            self.world.acl.callbacks.retain(is_other);
        }
        Ok(())
    }

    pub(super) fn note_video(&mut self, function: Function, arguments: &[Passed]) {
        use Function::*;
        let values: Vec<_> = arguments.iter().map(|it| it.value.clone()).collect();
        let (channels, unknown) = (&mut self.world.acl.channels, self.heap.unknown());
        let (channel, given) = match (function, &values[..]) {
            (
                aclvdecSetChannelDescCallback | aclvencSetChannelDescCallback,
                [channel, callback],
            ) => {
                channels.entry(channel.identity()).or_default().callback = Some(callback.clone());
                return;
            }
            (aclvdecSetChannelDescThreadId | aclvencSetChannelDescThreadId, [channel, thread]) => {
                channels.entry(channel.identity()).or_default().thread =
                    thread.int().map(|it| it as u64);
                return;
            }
            // One callback without a frame tells the validator that it will hear of each.
            (aclvdecCreateChannel | aclvencCreateChannel, [channel @ Value::Address(_)]) => {
                self.enter_callback(channel, self.world.acl.last_at);
                return self.exit_callback(self.world.acl.last_at);
            }
            (aclvdecSendFrame, [channel, input, output, _, data]) => {
                (channel, [input, output, data])
            }
            (aclvdecSendSkippedFrame, [channel, input, _, data]) => {
                (channel, [input, &Value::Int(0), data])
            }
            (aclvencSendFrame, [channel, input, _, _, data]) => (channel, [input, &unknown, data]),
            _ => return,
        };
        // The callback may never run while we watch.
        given.iter().for_each(|value| self.suppress_leaks(value));
        let (at, stream) = (self.world.acl.last_at, channel.identity());
        if self.ends_stream(function, arguments) == Some(true) {
            return;
        }
        let known = self.world.acl.channels.get(&stream);
        let server = known.and_then(|it| it.thread).map_or(Server::AnyThread, Server::Thread);
        let callback =
            known.and_then(|it| it.callback.clone()).unwrap_or_else(|| self.heap.unknown());
        let job = (callback, given.map(|value| value.clone().into()).into());
        self.world.acl.callbacks.push_back(Callback { stream, job, at, server });
    }

    /// A thread that we do not follow may have run these while this one waited.
    pub fn lose_unserved_frames(&mut self) {
        // Each turn of a wait looks through them.
        const CALLBACKS_PER_STEP: usize = 16;
        self.world.steps += self.world.acl.callbacks.len() / CALLBACKS_PER_STEP;
        self.lose_frames(|channel, threads| {
            !channel.is_abandoned
                && channel.thread.is_none_or(|it| it != MAIN && !threads.is_live(it))
        });
    }

    pub(super) fn lose_frames(&mut self, chosen: impl Fn(&Channel, &Threads) -> bool) {
        let acl = &self.world.acl;
        // A channel's frames mostly follow each other, and looking it up is what costs.
        let mut previous = None;
        let waiting = acl.callbacks.iter().map(|callback| &callback.stream);
        let waiting = waiting.filter(|&channel| previous.replace(channel) != Some(channel));
        let lost = waiting.filter(|channel| {
            acl.channels.get(channel).is_some_and(|it| chosen(it, &self.world.threads))
        });
        for channel in lost.cloned().collect::<BTreeSet<_>>() {
            let call = Call::Media(MediaCall::LoseSight(plain(&channel).arg().handle()));
            self.assume(&call, self.world.acl.last_at, None);
            self.world.acl.callbacks.retain(|it| it.stream != channel);
        }
    }

    pub fn end_report_thread(&mut self, started: Position) {
        let channels = self.world.acl.channels.values_mut();
        let own = channels.filter(|channel| channel.thread == Some(self.thread));
        if own.map(|channel| channel.is_abandoned = true).count() > 0 {
            self.assume(&Call::Media(MediaCall::EndThread), started, None);
        }
    }
}
