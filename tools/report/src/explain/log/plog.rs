//! The head of a line in CANN's own log: `[ERROR] GE(7,name):TIME [file.cc:1]8 Function:`.

use super::messages::leading_number;

/// The head is no longer than this.
const LONGEST_HEAD: usize = 200;

#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub is_error: bool,
    module: &'a str,
    pub process: u64,
    pub thread: Option<u64>,
    /// Where the text after the source file's name starts, or 0 if there is no such name.
    pub body: usize,
}

impl<'a> Head<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = &text[..text.floor_char_boundary(LONGEST_HEAD)];
        let (level, rest) = text.trim_start().strip_prefix('[')?.split_once(']')?;
        let (module, rest) = rest.trim_start().split_once('(')?;
        if !module.bytes().all(|byte| byte.is_ascii_uppercase() || b"_2".contains(&byte)) {
            return None;
        }
        let process = leading_number(rest)?;
        let body = rest.split_once(']').map(|(_, body)| body);
        Some(Self {
            is_error: level == "ERROR",
            module,
            process,
            thread: body.and_then(|body| leading_number(body.trim_start_matches([' ', '[']))),
            body: body.map_or(0, |body| text.len() - body.len()),
        })
    }

    pub fn is_of_hccl(self) -> bool {
        self.module == "HCCL"
    }

    /// Whether the writer stands between the program and the runtime, and calls the runtime itself.
    pub fn is_of_library(self) -> bool {
        matches!(self.module, "GE" | "OP" | "HCCL" | "DVPP")
    }
}
