//! The text of each thread's failures.

use std::ffi::CString;

use super::State;

/// A thread that polls with timeouts fails all the time, and may never read why.
const MESSAGES_KEPT: usize = 8;

impl State {
    pub fn last_message(&mut self) -> Option<String> {
        let messages = self.messages.replace(None)?;
        let last = messages.back().cloned();
        self.messages.replace(Some(messages));
        last
    }

    pub fn leave_message(&mut self, message: String) {
        let mut messages = self.messages.replace(None).unwrap_or_default();
        if messages.len() == MESSAGES_KEPT {
            messages.pop_front();
        }
        messages.push_back(message);
        self.messages.replace(Some(messages));
    }

    /// The calling thread's latest failures, one to a line, oldest first.
    pub fn take_messages(&mut self) -> Option<CString> {
        let messages = Vec::from(self.messages.replace(None)?);
        // A kernel's panic message can hold anything.
        CString::new(messages.join("\n").replace('\0', "\\0")).ok()
    }
}
