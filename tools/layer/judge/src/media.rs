//! What the validator needs to know of media besides the calls' arguments.

use std::collections::VecDeque;

use aclguard_core::Site;
use aclguard_core::internal::{Arg, Call, Jpeg};
use aclguard_hal::table::Function::*;

use crate::program::Program;
use crate::threads::Thread;
use crate::{Invocation, Judge};

/// Most files give their size within this many bytes.
const SHORT_HEADER: usize = 1024;

#[derive(Default)]
pub struct Encodings {
    /// The picture and the channel of each frame whose callback has not begun. The validator knows an
    /// encoder's frame by its channel, since the program may destroy the picture's description at once.
    sent: VecDeque<(u64, u64)>,
    /// The packets that the runtime has lent to callbacks which are still running, with their threads.
    lent: Vec<(u64, Thread)>,
}

impl Judge {
    /// The header of the JPEG that the call reads, if the CPU can see the bytes that it will read.
    pub(crate) fn read_jpeg(
        &mut self,
        program: &dyn Program,
        call: &Invocation,
        at: usize,
        arg: Arg,
    ) -> Option<Jpeg> {
        let (address, size) = (call.words[at], call.words[at + 1]);
        let is_readable = match call.takes_stream() {
            true => {
                let reaches_device = program.simulation().is_some() || self.runs_on_device;
                reaches_device && self.validator.is_settled(arg.pointer()?, size)
            }
            // The vendor's function reads them on the CPU too.
            false => address != 0,
        };
        // A file is read little further than its header, since it may have to be copied to us.
        let mut length = SHORT_HEADER.min(size as usize);
        (is_readable && size > 0).then_some(())?;
        loop {
            match Jpeg::parse(&program.memory(address, length)?) {
                Jpeg::Unreadable if length < size as usize => {
                    length = (length * 4).min(size as usize)
                }
                jpeg => return Some(jpeg),
            }
        }
    }

    /// Takes in a call of a video function, before it is made.
    #[inline]
    pub(crate) fn note_video_call(&mut self, call: &Invocation) {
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
    #[inline]
    pub(crate) fn follow_lent_memory(&mut self, call: &Invocation, output: Option<u64>) {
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
    pub(crate) fn enter_frame(&mut self, thread: Thread, input: u64, output: u64) {
        let Encodings { sent, lent } = &mut self.encodings;
        let encoded = sent.iter().position(|(picture, _)| *picture == input);
        let Some((_, channel)) = encoded.and_then(|index| sent.remove(index)) else {
            return self.enter_callback(thread, input);
        };
        lent.push((output, thread));
        self.take_as_new(output);
        self.enter_callback(thread, channel);
    }

    pub(crate) fn exit_frame(&mut self, thread: Thread) {
        self.encodings.lent.retain(|(_, other)| *other != thread);
        self.play(thread, &Call::ExitCallback, Site::Token(0), None);
    }
}
