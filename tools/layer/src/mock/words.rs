//! Between a call's words and the types that its handler works with.

use std::ffi::{CStr, c_char, c_void};
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use aclguard_hal::{
    CallbackFn, CopyKind, DataType, FrameCallback, RawAipp, RawContext, RawDataBuffer, RawDataset,
    RawEvent, RawGraph, RawModel, RawModelDesc, RawNotify, RawPacket, RawPicture, RawPictureBatch,
    RawProfilingConfig, RawStamp, RawStepInfo, RawStream, RawSubscriptionConfig, RawTaskGroup,
    RawTensorDesc, RecordKind, TensorFormat, Timeout,
};
use aclguard_hal_mock::c_interface::{Direction, Handle};

use super::{Refusal, Result};

pub struct Words<'a>(pub &'a [u64]);

impl Words<'_> {
    /// # Safety
    ///
    /// The next word must be an argument of that type.
    pub unsafe fn take<T: FromWord>(&mut self) -> Result<T> {
        let word = self.0.split_off_first().copied().unwrap_or(0);
        // SAFETY: the caller's promise.
        unsafe { T::from_word(word) }.ok_or_else(|| Refusal::invalid("an argument is NULL"))
    }
}

pub trait FromWord: Sized {
    /// `None` for NULL, where the type does not allow it.
    ///
    /// # Safety
    ///
    /// A pointer must be valid for the call, as its type says.
    unsafe fn from_word(word: u64) -> Option<Self>;
}

pub trait IntoWord {
    fn into_word(self) -> u64;
}

/// Where the program wants a result.
pub struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    pub fn set(self, value: T) {
        // SAFETY: whoever made it vouched for the pointer.
        unsafe { self.0.write_unaligned(value) }
    }

    pub fn get(&self) -> T {
        // SAFETY: as above. It is used for plain data.
        unsafe { self.0.read_unaligned() }
    }
}

impl Out<u64> {
    /// For a handle or an address.
    pub fn give(self, value: impl IntoWord) {
        self.set(value.into_word());
    }
}

/// Stores a result that the program may not have asked for.
pub fn give<T>(out: Option<Out<T>>, value: T) {
    if let Some(out) = out {
        out.set(value);
    }
}

impl<T> FromWord for Out<T> {
    unsafe fn from_word(word: u64) -> Option<Self> {
        NonNull::new(word as *mut T).map(Self)
    }
}

impl<T> FromWord for NonNull<T> {
    unsafe fn from_word(word: u64) -> Option<Self> {
        Self::new(word as *mut T)
    }
}

impl<T> FromWord for *mut T {
    unsafe fn from_word(word: u64) -> Option<Self> {
        Some(word as Self)
    }
}

impl<T: FromWord> FromWord for Option<T> {
    unsafe fn from_word(word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe { T::from_word(word) })
    }
}

impl FromWord for &CStr {
    unsafe fn from_word(word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        (word != 0).then(|| unsafe { CStr::from_ptr(word as *const c_char) })
    }
}

impl FromWord for CallbackFn {
    unsafe fn from_word(word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<u64, Option<Self>>(word) }
    }
}

impl FromWord for FrameCallback {
    unsafe fn from_word(word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<u64, Option<Self>>(word) }
    }
}

impl FromWord for String {
    unsafe fn from_word(word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe { <&CStr>::from_word(word) }?.to_string_lossy().into_owned())
    }
}

impl FromWord for NonZeroUsize {
    unsafe fn from_word(word: u64) -> Option<Self> {
        Self::new(word as usize)
    }
}

impl<T> FromWord for Handle<T> {
    unsafe fn from_word(word: u64) -> Option<Self> {
        NonZeroUsize::new(word as usize).map(Self::new)
    }
}

impl<T> IntoWord for Handle<T> {
    fn into_word(self) -> u64 {
        self.0.get() as u64
    }
}

/// Reads an `aclrtMemcpyKind`.
fn direction(kind: i64) -> Direction {
    use CopyKind::*;
    let mut kinds = [HostToHost, HostToDevice, DeviceToHost, DeviceToDevice].into_iter();
    match kinds.find(|stated| *stated as i64 == kind) {
        Some(stated) => Direction::Stated(stated),
        None if kind == constant!(ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE) => Direction::Staged,
        None => Direction::Inferred,
    }
}

macro_rules! from_any_word {
    ($($type:ty: |$word:ident| $value:expr;)*) => {$(
        impl FromWord for $type {
            unsafe fn from_word($word: u64) -> Option<Self> {
                Some($value)
            }
        }
    )*};
}

from_any_word! {
    i32: |word| word as i32;
    u32: |word| word as u32;
    i64: |word| word as i64;
    u64: |word| word;
    usize: |word| word as usize;
    f32: |word| f32::from_bits(word as u32);
    Direction: |word| direction(word as i64);
    RawModel: |word| RawModel(word as u32);
    Timeout: |word| if word as i32 == -1 { Timeout::Never } else { Timeout::Millis(word as i32) };
}

macro_rules! into_word {
    ($($type:ty: |$value:pat_param| $word:expr;)*) => {$(
        impl IntoWord for $type {
            fn into_word(self) -> u64 {
                let $value = self;
                $word
            }
        }
    )*};
}

into_word! {
    (): |()| 0;
    u32: |value| value.into();
    u64: |value| value;
    i64: |value| value as u64;
    usize: |value| value as u64;
    f32: |value| value.to_bits().into();
    DataType: |DataType(value)| value as u64;
    TensorFormat: |TensorFormat(value)| value as u64;
    RecordKind: |RecordKind(value)| value as u64;
    RawModel: |RawModel(id)| id.into();
    FrameCallback: |callback| callback as usize as u64;
    *mut u8: |pointer| pointer as u64;
    *const c_char: |pointer| pointer as u64;
}

impl<T> IntoWord for NonNull<T> {
    fn into_word(self) -> u64 {
        self.as_ptr() as u64
    }
}

impl<T: IntoWord> IntoWord for Option<T> {
    fn into_word(self) -> u64 {
        self.map_or(0, T::into_word)
    }
}

macro_rules! handles {
    ($($type:ident)*) => {$(
        impl FromWord for $type {
            unsafe fn from_word(word: u64) -> Option<Self> {
                Self::from_ptr(word as *mut c_void)
            }
        }

        impl IntoWord for $type {
            fn into_word(self) -> u64 {
                self.0.get() as u64
            }
        }
    )*};
}

handles! {
    RawContext RawDataBuffer RawDataset RawEvent RawGraph RawModelDesc RawNotify RawProfilingConfig
    RawStamp RawStepInfo RawStream RawSubscriptionConfig RawTaskGroup RawTensorDesc RawPacket RawPicture
    RawPictureBatch RawAipp
}

/// A stream argument, which is NULL for the default stream.
pub type Stream = Option<RawStream>;

/// A constant of the vendor's headers.
macro_rules! constant {
    ($name:ident) => {
        const { aclguard_hal::table::known(stringify!($name)) }
    };
}
pub(super) use constant;

/// # Safety
///
/// `start` must be NULL or point to `count` elements.
pub unsafe fn array<'a, T>(start: *mut T, count: usize) -> Result<&'a mut [T]> {
    let fits =
        count.checked_mul(size_of::<T>()).is_some_and(|bytes| isize::try_from(bytes).is_ok());
    match count {
        0 => Ok(&mut []),
        _ if start.is_null() || !start.is_aligned() || !fits => {
            Err(Refusal::invalid("an array is NULL or too long"))
        }
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { std::slice::from_raw_parts_mut(start, count) }),
    }
}

/// Stores a C string.
///
/// # Safety
///
/// `target` must have room for `room` bytes.
pub unsafe fn store_text(text: &str, target: NonNull<u8>, room: usize) -> Result {
    if text.len() >= room {
        return Err(Refusal::invalid(format!("{room} bytes are too few for the text")));
    }
    // SAFETY: the caller's promise.
    unsafe {
        target.as_ptr().copy_from(text.as_ptr(), text.len());
        target.add(text.len()).write(0);
    }
    Ok(())
}
