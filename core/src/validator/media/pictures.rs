//! What every task asks of a picture: the right memory, and enough of it.

use super::Media;
use super::call::Field;
use super::problems::Problem;
use crate::validator::descriptors::Descriptor;
use crate::validator::prelude::*;

const ALIGNMENT: u64 = 128;
/// The smaller of the two figures that the vendor has given.
const VIDEO_ALIGNMENT: u64 = 16;

/// A picture description as it stands. `None` is a field that we do not know.
#[derive(Clone, Copy)]
pub(super) struct Picture {
    pub id: Id<Descriptor>,
    pub object: Object,
    pub format: Option<PixelFormat>,
    pub layout: Option<PixelLayout>,
    pub sides: [Option<u32>; 2],
    pub strides: [Option<u32>; 2],
    pub size: Option<u32>,
}

impl Picture {
    /// Whether a side or a stride is 0, as it is until it is set.
    pub fn is_left_open(&self) -> bool {
        self.sides.contains(&Some(0)) || self.strides.contains(&Some(0))
    }

    /// The bytes that its strides call for. A stride that is too small counts as its side.
    pub fn needed(&self) -> Option<u64> {
        let (layout, [width, height]) = (self.layout?, self.sides);
        let row = width.map(|width| width.saturating_mul(layout.pixel_bytes));
        Some(layout.size(self.strides[0].max(row)?, self.strides[1].max(height)?))
    }
}

/// How some memory is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Input,
    Output,
    Packet,
    Frame,
}

/// `acldvppMalloc` rounds up, and adds some.
fn reserved(size: u64) -> u64 {
    size.saturating_add(63) / 32 * 32
}

impl Media {
    pub(super) fn name_picture(
        &self,
        base: &Validator,
        check: &mut Check,
        handle: Handle,
    ) -> Option<Picture> {
        let id = base.name_descriptor(check, handle, ObjectKind::Picture)?;
        let number = |field| self.field_number(base, Some(id), field);
        let format = number(Field::Format).map(|format| PixelFormat(format as i32));
        Some(Picture {
            id,
            object: base.descriptors[id].object,
            format,
            layout: format.and_then(|format| self.figures(base).layout(format)),
            sides: [Field::Width, Field::Height].map(number),
            strides: [Field::WidthStride, Field::HeightStride].map(number),
            size: number(Field::Size),
        })
    }

    /// Judges a picture's memory, and returns the bytes to track.
    pub(super) fn check_pixels(
        &self,
        cx: &mut AreaCx,
        picture: Option<Picture>,
        needed: Option<u64>,
        usage: Usage,
    ) -> Option<Use> {
        let Picture { id, object, size, .. } = picture?;
        if let Some((size, needed)) = size.zip(needed)
            && needed > size.into()
        {
            cx.check.flag(Problem::TooSmall { picture: object, size, needed });
        }
        let Some(data) = self.field(cx.base, Some(id), Field::Data).pointer() else {
            cx.check.flag(Problem::NoData { picture: object });
            return None;
        };
        let (size, used) = (size.map(u64::from), needed.unwrap_or(1));
        check_media_memory(cx, data, size, used.min(size.unwrap_or(used)), usage)
    }
}

/// `stated` is the size that the program gives, of which the first `used` bytes are tracked.
pub(super) fn check_media_memory(
    cx: &mut AreaCx,
    pointer: Pointer,
    stated: Option<u64>,
    used: u64,
    usage: Usage,
) -> Option<Use> {
    let (place, has_own_memory) =
        (cx.base.place(pointer), cx.base.settings.chip.is_none_or(Chip::has_media_memory));
    match place {
        Place::Live { buffer: id, offset, family } => {
            let buffer = cx.base.buffer_object(id);
            let is_media = buffer.kind == ObjectKind::MediaMemory;
            let takes_device_memory = usage == Usage::Packet || !has_own_memory;
            let step = match usage {
                Usage::Input | Usage::Output => ALIGNMENT,
                Usage::Packet | Usage::Frame => VIDEO_ALIGNMENT,
            };
            if !(is_media || takes_device_memory && family == Family::Device) {
                cx.check.flag(Problem::MemoryKind { buffer });
            } else if is_media && has_own_memory && offset % step != 0 {
                cx.check.flag(Problem::Misaligned { buffer, offset, step });
            }
            if let Some((size, whole)) = stated.zip(cx.base.buffers[id].size())
                && offset.saturating_add(size) > if is_media { reserved(whole) } else { whole }
            {
                let room = whole.saturating_sub(offset);
                cx.check.flag(Problem::BeyondBuffer { buffer, size, room });
            }
        }
        Place::Local => cx.check.flag(Problem::HostMemory {}),
        Place::Freed(_) => _ = cx.base.checked_use(cx.check, place, Extent::bytes(0, 1), false),
        Place::Unknown => {}
    }
    cx.base.use_of(place, Extent::bytes(0, used), matches!(usage, Usage::Output | Usage::Frame))
}

pub(super) const fn null(parameter: &'static str) -> Problem {
    Problem::Null { parameter, code: Some(AclCode::INVALID_PARAM) }
}
