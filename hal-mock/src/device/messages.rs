//! The text and the last code of each thread's failures.

use std::collections::VecDeque;
use std::ffi::CString;

use crate::prelude::*;

/// A thread that polls with timeouts fails all the time, and may never read why.
const MESSAGES_KEPT: usize = 8;

#[derive(Default)]
pub(crate) struct Messages {
    texts: PerThread<VecDeque<String>>,
    last_errors: PerThread<AclCode>,
}

impl Messages {
    pub fn latest(&self) -> Option<String> {
        self.texts.get()?.back().cloned()
    }

    pub fn leave(&mut self, message: String) {
        let mut messages = self.texts.replace(None).unwrap_or_default();
        if messages.len() == MESSAGES_KEPT {
            messages.pop_front();
        }
        messages.push_back(message);
        self.texts.replace(Some(messages));
    }

    /// Takes back the calling thread's latest message.
    pub fn retract(&mut self) {
        let mut messages = self.texts.replace(None).unwrap_or_default();
        messages.pop_back();
        self.texts.replace(Some(messages).filter(|rest| !rest.is_empty()));
    }

    /// The calling thread's latest failures, one to a line, oldest first.
    pub fn take(&mut self) -> Option<CString> {
        let messages = Vec::from(self.texts.replace(None)?);
        // A kernel's panic message can hold anything.
        CString::new(messages.join("\n").replace('\0', "\\0")).ok()
    }

    pub fn set_last_error(&mut self, code: AclCode) {
        // Only the runtime behind AscendCL keeps a last error, and these are its codes.
        if code.0 / 1000 % 100 == 7 {
            self.last_errors.replace(Some(code));
        }
    }

    pub fn last_error(&mut self, clears: bool) -> AclCode {
        let code =
            if clears { self.last_errors.replace(None) } else { self.last_errors.get().copied() };
        code.unwrap_or(AclCode::SUCCESS)
    }
}
