//! The bytes of one access: a range, or the rows of a 2-D copy.

use core::ops::Range;

/// It is packed, so that a use of it has little padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(4))]
pub(crate) struct Extent {
    pub start: u64,
    pub end: u64,
    pub rows: Rows,
}

/// `width` bytes out of every `pitch`. A pitch of 0 means every byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rows {
    pitch: u32,
    width: u32,
}

impl Extent {
    pub const EVERYTHING: Self = Self::bytes(0, u64::MAX);

    pub const fn bytes(start: u64, count: u64) -> Self {
        Self { start, end: start.saturating_add(count), rows: Rows { pitch: 0, width: 0 } }
    }

    /// `height` rows, at least one, of `width` bytes each.
    pub fn strided(start: u64, width: u64, pitch: u64, height: u64) -> Self {
        let whole = Self::bytes(start, pitch.saturating_mul(height - 1).saturating_add(width));
        match (u32::try_from(pitch), u32::try_from(width)) {
            (Ok(pitch), Ok(width)) if width < pitch && height > 1 => {
                Self { rows: Rows { pitch, width }, ..whole }
            }
            _ => whole,
        }
    }

    pub fn range(&self) -> Range<u64> {
        self.start..self.end
    }

    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    #[cfg(feature = "alloc")]
    pub fn is_dense(&self) -> bool {
        self.rows.pitch == 0
    }

    pub fn covers(&self, other: &Self) -> bool {
        if self.rows.pitch == 0 {
            self.start <= other.start && other.end <= self.end
        } else {
            self == other
        }
    }

    /// Whether the two are plain ranges that make up one.
    pub fn adjoins(&self, other: &Self) -> bool {
        let is_plain = self.rows.pitch == 0 && other.rows.pitch == 0;
        is_plain && self.start <= other.end && other.start <= self.end
    }

    /// Whether any byte is in both.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        let shared = self.start.max(other.start)..self.end.min(other.end);
        if shared.is_empty() {
            return false;
        }
        let (coarse, fine) =
            if self.rows.pitch >= other.rows.pitch { (self, other) } else { (other, self) };
        if fine.rows.pitch == 0 {
            return coarse.touches(shared);
        }
        // The two patterns repeat within `fine.pitch` rows, and after one if the pitches are equal.
        let period = if coarse.rows.pitch.is_multiple_of(fine.rows.pitch) {
            1
        } else {
            fine.rows.pitch as usize
        };
        let pitch = u64::from(coarse.rows.pitch);
        let first_row = shared.start - (shared.start - coarse.start) % pitch;
        (first_row..shared.end).step_by(pitch as usize).take(period.saturating_add(2)).any(|row| {
            let row_end = row.saturating_add(u64::from(coarse.rows.width));
            fine.touches(row.max(shared.start)..row_end.min(shared.end))
        })
    }

    /// Whether any byte of `inside`, which lies within the extent's range, is in a row.
    fn touches(&self, inside: Range<u64>) -> bool {
        if inside.is_empty() || self.rows.pitch == 0 {
            return !inside.is_empty();
        }
        let pitch = u64::from(self.rows.pitch);
        let column = (inside.start - self.start) % pitch;
        column < u64::from(self.rows.width) || pitch - column < inside.end - inside.start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_agrees_with_comparing_every_byte() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut draw = || {
            let (start, width, height) = (random.u64(..24), random.u64(1..5), random.u64(1..9));
            let pitch = width + random.u64(..8);
            let bytes = (0..height)
                .flat_map(|row| (0..width).map(move |column| start + row * pitch + column));
            (
                Extent::strided(start, width, pitch, height),
                bytes.fold(0_u128, |set, byte| set | 1 << byte),
            )
        };
        for _ in 0..100_000 {
            let ((left, left_bytes), (right, right_bytes)) = (draw(), draw());
            assert_eq!(left.overlaps(&right), left_bytes & right_bytes != 0, "{left:?} {right:?}");
            assert!(!left.covers(&right) || right_bytes & !left_bytes == 0);
        }
    }
}
