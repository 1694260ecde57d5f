//! Tells source code that is written for a developer board, whose CPU can use device memory.

use super::texts::Texts;

/// The header of the camera and the other devices that only a board has.
const BOARD_HEADER: &str = "peripheral_api.h";
/// The boards, and the cache calls that only their CPU needs.
const BOARD_WORDS: [&str; 15] = [
    "200dk",
    "200 dk",
    "200i dk",
    "200i a2",
    "ascend310b",
    "ascend 310b",
    "orangepi",
    "orange pi",
    "香橙派",
    "开发板",
    "开发者板",
    "aclrtmemflush",
    "aclrtmeminvalidate",
    "rt.mem_flush",
    "rt.mem_invalidate",
];
/// The vendor also calls a board's mode RC, and a card's EP.
const RUN_MODE_WORDS: [&str; 12] = [
    "'rc'",
    "\"rc\"",
    "'ep'",
    "\"ep\"",
    "acl_device",
    "acl_host",
    "runmode",
    "run_mode",
    "isdevice",
    "is_device",
    "ondevice",
    "on_device",
];
const DEVICE_WORK: [&str; 7] = [
    "aclmdlexecute",
    "mdl.execute",
    "aclopexecute",
    "op.execute",
    "acldvppvpc",
    "acldvppjpeg",
    "media.dvpp_vpc",
];
/// A condition's first bytes are enough to tell what it is about.
const MOST_CONDITION_BYTES: usize = 200;

/// How far a program's text shows that it is for a board.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Evidence {
    #[default]
    None,
    /// It names a board, or gives the device work with no copy to or from it.
    Suggests,
    /// It uses a board's own devices.
    Proves,
}

pub fn evidence(texts: &Texts) -> Evidence {
    let mut names_board = false;
    let (mut works, mut copies, mut copies_within, mut crosses) = (false, false, false, false);
    for text in texts.iter() {
        let contents = text.contents.to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| contents.contains(word));
        if !text.is_library && has(&[BOARD_HEADER]) {
            return Evidence::Proves;
        }
        names_board |= !text.is_library && has(&BOARD_WORDS);
        works |= has(&DEVICE_WORK);
        copies |= has(&["aclrtmemcpy", "rt.memcpy"]);
        copies_within |= has(&["device_to_device"]);
        crosses |= has(&["host_to_device", "device_to_host", "memcpy_default"]);
    }
    let shares_memory = works && (!copies || (copies_within && !crosses));
    if names_board || shares_memory { Evidence::Suggests } else { Evidence::None }
}

/// Whether a condition with this text chooses between the run modes.
pub fn tests_run_mode(condition: &str) -> bool {
    let start = &condition[..condition.floor_char_boundary(MOST_CONDITION_BYTES)];
    let start = start.to_ascii_lowercase();
    RUN_MODE_WORDS.iter().any(|word| start.contains(word))
}
