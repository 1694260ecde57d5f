//! The small tasks that the runtime has built in: reductions, and copies whose ends are read late.

use aclguard_hal::table::known;
use half::{bf16, f16};

use crate::KernelContext;
use crate::prelude::*;

/// How the numbers of a built-in task are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    Half,
    Brain,
    Single,
    Integer { bytes: usize, is_signed: bool },
}

impl Element {
    pub fn of(data_type: DataType) -> Outcome<Self> {
        let integer = |bytes, is_signed| Self::Integer { bytes, is_signed };
        let all = [
            ("ACL_FLOAT", Self::Single),
            ("ACL_FLOAT16", Self::Half),
            ("ACL_BF16", Self::Brain),
            ("ACL_INT8", integer(1, true)),
            ("ACL_UINT8", integer(1, false)),
            ("ACL_INT16", integer(2, true)),
            ("ACL_UINT16", integer(2, false)),
            ("ACL_INT32", integer(4, true)),
            ("ACL_UINT32", integer(4, false)),
            ("ACL_INT64", integer(8, true)),
            ("ACL_UINT64", integer(8, false)),
        ];
        let found = all.into_iter().find(|(name, _)| known(name) == i64::from(data_type.0));
        found
            .map(|it| it.1)
            .ok_or_else(|| Failure::invalid("the task does not take this data type"))
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Half | Self::Brain => 2,
            Self::Single => 4,
            Self::Integer { bytes, .. } => bytes,
        }
    }

    /// The number in the low bits of `word`.
    pub fn integer(self, word: u64) -> i128 {
        let unused = 64 - 8 * self.bytes();
        match self {
            Self::Integer { is_signed: true, .. } => ((word << unused) as i64 >> unused).into(),
            _ => (word << unused >> unused).into(),
        }
    }

    pub fn float(self, word: u64) -> f32 {
        match self {
            Self::Half => f16::from_bits(word as u16).to_f32(),
            Self::Brain => bf16::from_bits(word as u16).to_f32(),
            Self::Single => f32::from_bits(word as u32),
            Self::Integer { .. } => self.integer(word) as f32,
        }
    }

    pub fn word(self, value: f32) -> u64 {
        match self {
            Self::Half => f16::from_f32(value).to_bits().into(),
            Self::Brain => bf16::from_f32(value).to_bits().into(),
            Self::Single => value.to_bits().into(),
            Self::Integer { .. } => value as i64 as u64,
        }
    }

    /// `kind` is an `aclrtReduceKind`, whose last member keeps the source's value.
    fn reduce(self, kind: i64, old: u64, new: u64) -> u64 {
        let is_integer = matches!(self, Self::Integer { .. });
        let is_greater = || {
            if is_integer {
                self.integer(new) > self.integer(old)
            } else {
                self.float(new) > self.float(old)
            }
        };
        match kind - const { known("ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM") } {
            0 if is_integer => old.wrapping_add(new),
            0 => self.word(self.float(old) + self.float(new)),
            1 if !is_greater() => old,
            2 if is_greater() => old,
            _ => new,
        }
    }
}

/// Up to 8 bytes, as the low bits of a word.
pub(super) fn word_of(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

fn copy(kernel: &mut KernelContext, dst: u64, src: u64, count: u64) -> HalResult<()> {
    let bytes = kernel.read_vec::<u8>(src as usize, count as usize)?;
    kernel.write_slice(dst as usize, &bytes)
}

/// # Safety
///
/// Each task is a kernel, so the terms of [`MockNpu::launch`] hold.
#[doc(hidden)]
#[allow(clippy::missing_safety_doc, reason = "it stands above")]
impl MockNpu {
    pub unsafe fn reduce(
        &self,
        [dst, src]: [usize; 2],
        count: usize,
        kind: i64,
        data_type: DataType,
        stream: Option<RawStream>,
    ) -> Outcome {
        let element = Element::of(data_type)?;
        let size = element.bytes();
        let reason = format_args!("the count and the addresses must be multiples of {size} bytes");
        require((dst | src | count).is_multiple_of(size), AclCode::RT_PARAM_INVALID, reason)?;
        let task = move |kernel: &mut KernelContext| {
            let (mut old, new) =
                (kernel.read_vec::<u8>(dst, count)?, kernel.read_vec::<u8>(src, count)?);
            for (old, new) in old.chunks_mut(size).zip(new.chunks(size)) {
                let result = element.reduce(kind, word_of(old), word_of(new));
                old.copy_from_slice(&result.to_le_bytes()[..size]);
            }
            kernel.write_slice(dst, &old)
        };
        // SAFETY: the caller's promise.
        Ok(unsafe { self.launch(stream, task) }?)
    }

    /// Stores a task's destination, source and count in device memory.
    pub unsafe fn describe_task(&self, description: *mut u8, words: [u64; 3]) -> Outcome {
        // SAFETY: the NPU knows the destination or refuses it, and the source is ours.
        Ok(unsafe {
            self.memcpy(
                description,
                words.as_ptr().cast(),
                size_of_val(&words),
                CopyKind::HostToDevice,
            )
        }?)
    }

    pub unsafe fn copy_as_described(
        &self,
        description: usize,
        stream: Option<RawStream>,
    ) -> Outcome {
        let task = move |kernel: &mut KernelContext| {
            let words = kernel.read_vec::<u64>(description, 3)?;
            copy(kernel, words[0], words[1], words[2])
        };
        // SAFETY: the caller's promise.
        Ok(unsafe { self.launch(stream, task) }?)
    }

    /// Each end is the device address of a pointer, and an offset from that pointer.
    pub unsafe fn copy_by_offset(
        &self,
        ends: [(usize, u64); 2],
        count: u64,
        stream: Option<RawStream>,
    ) -> Outcome {
        let task = move |kernel: &mut KernelContext| {
            let [dst, src] =
                ends.map(|(at, offset)| kernel.read::<u64>(at).map(|it| it.wrapping_add(offset)));
            copy(kernel, dst?, src?, count)
        };
        // SAFETY: the caller's promise.
        Ok(unsafe { self.launch(stream, task) }?)
    }
}
