//! What the validator needs to know of media besides the calls' arguments.

use std::collections::VecDeque;
use std::slice;

use aclguard_core::internal::{Arg, Jpeg};
use aclguard_hal::table::Function::*;

use super::Watcher;
use crate::entry::Invocation;
use crate::mock::arena;
use crate::process::Process;

#[derive(Default)]
pub struct Encodings {
    /// The picture and the channel of each frame whose callback has not begun. The validator knows an
    /// encoder's frame by its channel, since the program may destroy the picture's description at once.
    sent: VecDeque<(u64, u64)>,
    /// The packets that the runtime has lent to callbacks which are still running, with their threads.
    lent: Vec<(u64, u64)>,
}

impl Watcher {
    /// The header of the JPEG that the call reads, if the CPU can see the bytes that it will read.
    pub(super) fn read_jpeg(
        &mut self,
        process: &Process,
        call: &Invocation,
        at: usize,
        arg: Arg,
    ) -> Option<Jpeg> {
        let (address, size) = (call.words[at], call.words[at + 1]);
        let is_readable = match call.takes_stream() {
            true => {
                let reaches_device = process.simulator.is_some() || self.runs_on_device;
                reaches_device && self.validator.is_settled(arg.pointer()?, size)
            }
            // The vendor's function reads them on the CPU too.
            false => address != 0,
        };
        let start = arena::for_npu(address as usize) as *const u8;
        (is_readable && size > 0).then(|| {
            // SAFETY: the program vouches for what it has the CPU read, and the rest is a live buffer.
            Jpeg::parse(unsafe { slice::from_raw_parts(start, size as usize) })
        })
    }

    pub fn may_serve(&mut self) -> bool {
        let thread = self.thread();
        self.validator.may_serve(thread)
    }

    /// Takes in a call of a video function, before it is made.
    pub(super) fn note_video_call(&mut self, call: &Invocation) {
        let [channel, picture, ..] = call.words;
        match call.function() {
            Some(aclvencSendFrame) => self.encodings.sent.push_back((picture, channel)),
            Some(aclvencCreateChannel | aclvencDestroyChannelDesc) => {
                self.encodings.sent.retain(|(_, other)| *other != channel);
            }
            _ => {}
        }
    }

    /// Takes in a call's result, which may be the memory of a packet that is the runtime's own.
    pub(super) fn follow_lent_memory(&mut self, call: &Invocation, output: Option<u64>) {
        if call.function() == Some(acldvppGetStreamDescData)
            && self.encodings.lent.iter().any(|(packet, _)| *packet == call.words[0])
        {
            output.into_iter().for_each(|address| self.take_as_new(address));
        }
    }

    /// What the runtime lends may lie where something of the program's did.
    fn take_as_new(&mut self, raw: u64) {
        if self.validator.is_destroyed(raw) {
            self.validator.forget_destroyed(raw);
            self.trace.iter_mut().for_each(|trace| trace.forget(raw));
        }
    }

    /// A frame's callback is about to run.
    pub fn enter_frame(&mut self, process: &Process, input: u64, output: u64) {
        let thread = self.thread();
        let Encodings { sent, lent } = &mut self.encodings;
        let encoded = sent.iter().position(|(picture, _)| *picture == input);
        let Some((_, channel)) = encoded.and_then(|index| sent.remove(index)) else {
            return self.enter_callback(process, input);
        };
        lent.push((output, thread));
        self.take_as_new(output);
        self.enter_callback(process, channel);
    }

    pub fn exit_frame(&mut self, process: &Process) {
        let thread = self.thread();
        self.encodings.lent.retain(|(_, other)| *other != thread);
        self.exit_callback(process);
    }
}
