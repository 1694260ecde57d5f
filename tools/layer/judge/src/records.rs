//! Calls, results and events as the words of a ring's records.
//!
//! | Record | Its words after the two of the thread, and the time if the tag says so |
//! |---|---|
//! | A call | Its origin; each argument but the floats; then for each pointee its address, its length and its bytes |
//! | A result | The code, the output and the workspace's size, each only if the tag says so; then the handles |
//! | An event | JSON |

use std::borrow::Cow;

use aclguard_hal::AclCode;
use aclguard_layer_protocol::now;
use aclguard_layer_protocol::ring::{Place, Reader, Stopped, Writer};
use serde::{Deserialize, Serialize};

use crate::program::{PART_BYTES, Program, Unread};
pub use crate::threads::Thread;
use crate::{Answer, Event};

// The bits of a tag, above the id of the function.
pub(crate) const ID_MASK: u32 = 0xFFFF;
pub(crate) const IS_RESULT: u32 = 1 << 16;
pub(crate) const IS_EVENT: u32 = 1 << 17;
/// Its thread waits for the answer, and meanwhile reads memory and files for the judge.
pub const WAITS: u32 = 1 << 18;
pub const HAS_ROWLESS_OPERATORS: u32 = 1 << 19;
const HAS_CODE: u32 = 1 << 20;
const HAS_OUTPUT: u32 = 1 << 21;
const HAS_WORKSPACE: u32 = 1 << 22;
/// The watchdog may need to know when the record was written.
pub const HAS_TIME: u32 = 1 << 23;

#[inline(always)]
fn write(
    (writer, thread): (&Writer, Thread),
    tag: u32,
    count: usize,
    fill: impl FnOnce(&mut Place),
) -> Result<(), Stopped> {
    let time = (tag & HAS_TIME != 0).then(now);
    writer.write(
        tag,
        2 + usize::from(time.is_some()) + count,
        #[inline(always)]
        |place| {
            place.push(thread.id);
            place.push(thread.serial);
            time.into_iter().for_each(|time| place.push(time));
            fill(place);
        },
    )
}

/// `tag` is the function's id, with any of the public bits.
#[inline(always)]
pub fn write_call(
    to: (&Writer, Thread),
    (tag, origin): (u32, u64),
    arguments: [&[u64]; 2],
    pointees: &[&[u8]],
) -> Result<(), Stopped> {
    let count = pointees.iter().map(|bytes| 2 + bytes.len().div_ceil(8)).sum::<usize>();
    write(
        to,
        tag,
        1 + arguments[0].len() + arguments[1].len() + count,
        #[inline(always)]
        |place| {
            place.push(origin);
            place.push_words(arguments[0]);
            place.push_words(arguments[1]);
            for bytes in pointees {
                place.push(bytes.as_ptr() as u64);
                place.push(bytes.len() as u64);
                place.push_bytes(bytes);
            }
        },
    )
}

#[inline(always)]
pub fn write_result(to: (&Writer, Thread), id: u32, answer: Answer<'_>) -> Result<(), Stopped> {
    let code = Some(answer.code.0 as u64).filter(|&code| code != 0);
    let parts = [
        (HAS_CODE | HAS_TIME, code),
        (HAS_OUTPUT, answer.output),
        (HAS_WORKSPACE, answer.workspace),
    ];
    let bits = parts.iter().filter(|(_, word)| word.is_some()).fold(0, |all, (bit, _)| all | bit);
    let count = parts.iter().filter(|(_, word)| word.is_some()).count() + answer.handles.len();
    write(
        to,
        id | IS_RESULT | bits,
        count,
        #[inline(always)]
        |place| {
            parts.iter().filter_map(|(_, word)| *word).for_each(|word| place.push(word));
            place.push_words(answer.handles);
        },
    )
}

#[inline]
pub(crate) fn read_result(tag: u32, mut words: &[u64]) -> Answer<'_> {
    let mut next = |bit| (tag & bit != 0).then(|| words.split_off_first().copied())?;
    let code = AclCode(next(HAS_CODE).unwrap_or(0) as i32);
    Answer { code, output: next(HAS_OUTPUT), workspace: next(HAS_WORKSPACE), handles: words }
}

/// `tag` is [`WAITS`] or 0.
pub fn write_event(to: (&Writer, Thread), tag: u32, event: &Event) -> Result<(), Stopped> {
    let text = serde_json::to_vec(event).unwrap_or_default();
    write(to, tag | IS_EVENT | HAS_TIME, text.len().div_ceil(8), |place| place.push_bytes(&text))
}

/// One of the methods of [`Program`]. The reply is a word, which is negative for a failure, and the bytes.
#[derive(Serialize, Deserialize)]
enum Request {
    Memory(u64, usize),
    Text(u64),
    File(Vec<u8>, u64, usize),
}

const FAILURES: [Unread; 3] = [Unread::Absent, Unread::Folder, Unread::Other];

/// The waiting thread's reply to a request.
pub fn serve(program: &dyn Program, request: &[u8]) -> Vec<u8> {
    let found = |bytes: Option<Cow<'_, [u8]>>| Ok((0, bytes.ok_or(Unread::Other)?.into_owned()));
    let read = match serde_json::from_slice(request) {
        Ok(Request::Memory(address, size)) => found(program.memory(address, size)),
        Ok(Request::Text(address)) => found(program.text(address)),
        Ok(Request::File(path, offset, size)) => program.file(&path, offset, size),
        Err(_) => Err(Unread::Other),
    };
    let (word, bytes) = read.unwrap_or_else(|unread| (!(unread as u64), Vec::new()));
    [&word.to_ne_bytes()[..], &bytes].concat()
}

/// The program, as far as one record shows it.
pub(crate) struct Recorded<'a> {
    pub pointees: &'a [u64],
    /// The ring in which the calling thread waits, and whether it may never reply.
    pub waiting: Option<(&'a Reader, &'a dyn Fn() -> bool)>,
}

impl Recorded<'_> {
    /// The bytes that were copied from this address.
    #[inline]
    fn copies(&self, wanted: u64) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.pointees;
        let next = move || {
            let &[address, length] = rest.split_off(..2)? else { return None };
            let words = rest.split_off(..(length as usize).div_ceil(8))?;
            Some((address, &bytemuck::cast_slice(words)[..length as usize]))
        };
        std::iter::from_fn(next).filter(move |it| it.0 == wanted).map(|it| it.1)
    }

    fn request(&self, request: &Request) -> Result<(u64, Vec<u8>), Unread> {
        let (reader, has_ended) = self.waiting.ok_or(Unread::Other)?;
        let request = serde_json::to_vec(request).unwrap_or_default();
        let reply = reader.request(&request, has_ended).unwrap_or_default();
        let (&word, bytes) = reply.split_first_chunk().ok_or(Unread::Other)?;
        let word = u64::from_ne_bytes(word);
        let failure = FAILURES.into_iter().find(|&it| !(it as u64) == word);
        failure.map_or_else(|| Ok((word, bytes.to_vec())), Err)
    }
}

impl Program for Recorded<'_> {
    fn memory(&self, address: u64, size: usize) -> Option<Cow<'_, [u8]>> {
        if let Some(bytes) = self.copies(address).find_map(|bytes| bytes.get(..size)) {
            return Some(bytes.into());
        }
        let mut bytes = Vec::new();
        for at in (0..size).step_by(PART_BYTES) {
            let part = Request::Memory(address.wrapping_add(at as u64), PART_BYTES.min(size - at));
            bytes.extend(self.request(&part).ok()?.1);
        }
        (bytes.len() == size).then_some(bytes.into())
    }

    fn text(&self, address: u64) -> Option<Cow<'_, [u8]>> {
        let copy = self.copies(address).next().map(Cow::from);
        copy.or_else(|| Some(self.request(&Request::Text(address)).ok()?.1.into()))
    }

    fn file(&self, path: &[u8], offset: u64, size: usize) -> Result<(u64, Vec<u8>), Unread> {
        self.request(&Request::File(path.to_vec(), offset, size))
    }
}
