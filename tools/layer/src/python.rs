//! The Python frames of the calling thread.
//!
//! A native library may call us without the interpreter's lock, and taking it could deadlock. A
//! thread's own frames cannot change meanwhile, so they are read in place. No public function does
//! that without allocating, which is why this file knows the layouts of CPython 3.8 to 3.13.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::OnceLock;
use std::{iter, slice, str};

use crate::loader;

/// Offsets in bytes.
struct Layout {
    /// The pointers that lead from a thread's state to its innermost frame.
    innermost: &'static [usize],
    /// In a frame.
    code: usize,
    caller: usize,
    /// In a code object. The function's name follows.
    file: usize,
    /// In a string of ASCII.
    letters: usize,
}

const STRING_LENGTH: usize = 16;
const STRING_STATE: usize = 32;
const COMPACT_ASCII: usize = 0x60;
const OBJECT_TYPE: usize = 8;
/// In 3.11, a frame's last instruction and a code object's first.
const INSTRUCTIONS: (usize, usize) = (56, 184);

enum Lines {
    OfFrame(unsafe extern "C" fn(usize) -> c_int),
    OfOffset(unsafe extern "C" fn(usize, c_int) -> c_int),
}

pub struct Interpreter {
    layout: Layout,
    lines: Lines,
    code_type: usize,
    is_initialized: extern "C" fn() -> c_int,
    holds_lock: extern "C" fn() -> c_int,
    thread_state: extern "C" fn() -> usize,
    letter: unsafe extern "C" fn(usize, usize) -> u32,
}

/// It must not outlive the call that Python made.
#[derive(Clone, Copy)]
pub struct Frame {
    interpreter: &'static Interpreter,
    address: usize,
    code: usize,
}

/// # Safety
///
/// The object must be live, and have a word at that offset.
unsafe fn word(object: usize, offset: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { *((object + offset) as *const usize) }
}

/// The minor version, unless this is a build without the lock, whose objects differ.
fn minor_version(version: &str) -> Option<u32> {
    let minor = version.strip_prefix("3.")?.split('.').next()?.parse().ok();
    minor.filter(|_| !version.contains("free-threading") && !version.contains("PyPy"))
}

impl Interpreter {
    /// `None` if the process has no Python, or one whose layout is not known.
    pub fn get() -> Option<&'static Self> {
        static FOUND: OnceLock<Option<Interpreter>> = OnceLock::new();
        FOUND.get_or_init(Self::find).as_ref()
    }

    #[expect(clippy::missing_transmute_annotations, reason = "the fields have the types")]
    fn find() -> Option<Self> {
        let layout = |innermost, [code, caller, file, letters]: [usize; 4]| Layout {
            innermost,
            code,
            caller,
            file,
            letters,
        };
        let named = loader::global;
        // SAFETY: these are the signatures of those functions, none of which needs the lock.
        unsafe {
            let version: extern "C" fn() -> *const c_char = transmute(named(c"Py_GetVersion")?);
            let of_frame = |name| Some(Lines::OfFrame(transmute(named(name)?)));
            let inner = c"PyUnstable_InterpreterFrame_GetLine";
            let (layout, lines) = match minor_version(CStr::from_ptr(version()).to_str().ok()?)? {
                8..=10 => (layout(&[24], [32, 24, 104, 48]), of_frame(c"PyFrame_GetLineNumber")?),
                11 => (
                    layout(&[56, 8], [32, 48, 112, 48]),
                    Lines::OfOffset(transmute(named(c"PyCode_Addr2Line")?)),
                ),
                12 => (layout(&[56, 0], [0, 8, 112, 40]), of_frame(inner)?),
                13 => (layout(&[72], [0, 8, 112, 40]), of_frame(inner)?),
                _ => return None,
            };
            Some(Self {
                layout,
                lines,
                code_type: named(c"PyCode_Type")?,
                is_initialized: transmute(named(c"Py_IsInitialized")?),
                holds_lock: transmute(named(c"PyGILState_Check")?),
                thread_state: transmute(named(c"PyGILState_GetThisThreadState")?),
                letter: transmute(named(c"PyUnicode_ReadChar")?),
            })
        }
    }

    pub fn holds_lock(&self) -> bool {
        (self.holds_lock)() != 0
    }

    /// From the innermost on. There are none once the interpreter has begun to free its threads.
    pub fn frames(&'static self) -> impl Iterator<Item = Frame> {
        // SAFETY: each offset is that of a pointer in this thread's state or in one of its frames.
        let follow = |object, &offset: &usize| Some(unsafe { word(object, offset) }).filter(is_set);
        let state = ((self.is_initialized)() != 0).then(|| (self.thread_state)()).filter(is_set);
        let innermost = state.and_then(|it| self.layout.innermost.iter().try_fold(it, follow));
        iter::successors(innermost, move |&frame| follow(frame, &self.layout.caller)).filter_map(
            move |address| {
                let code = follow(address, &self.layout.code)?;
                // The frame by which C enters Python may have `None` there.
                let is_code = follow(code, &OBJECT_TYPE)? == self.code_type;
                is_code.then_some(Frame { interpreter: self, address, code })
            },
        )
    }
}

fn is_set(pointer: &usize) -> bool {
    *pointer != 0
}

impl Frame {
    fn text(&self, offset: usize) -> Cow<'_, str> {
        let Interpreter { layout, letter, .. } = self.interpreter;
        // SAFETY: the frame keeps its code, and that its names, which are strings that never change.
        unsafe {
            let string = word(self.code, offset);
            let length = word(string, STRING_LENGTH);
            if word(string, STRING_STATE) & COMPACT_ASCII == COMPACT_ASCII {
                let letters = slice::from_raw_parts((string + layout.letters) as *const u8, length);
                return str::from_utf8(letters).unwrap_or_default().into();
            }
            let letters = (0..length).map(|at| char::from_u32(letter(string, at)));
            letters.map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }
    }

    pub fn file(&self) -> Cow<'_, str> {
        self.text(self.interpreter.layout.file)
    }

    pub fn function(&self) -> Cow<'_, str> {
        self.text(self.interpreter.layout.file + size_of::<usize>())
    }

    pub fn line(&self) -> usize {
        // SAFETY: the frame is live, and both functions only read its table of lines.
        let line = unsafe {
            match self.interpreter.lines {
                Lines::OfFrame(line) => line(self.address),
                Lines::OfOffset(line) => {
                    let (last, first) = INSTRUCTIONS;
                    let offset = word(self.address, last).wrapping_sub(self.code + first);
                    line(self.code, offset as c_int)
                }
            }
        };
        line.try_into().unwrap_or(0)
    }
}
