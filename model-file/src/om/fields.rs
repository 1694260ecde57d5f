//! Little-endian fields, taken from the front of some bytes. `None` means that too few are left.

pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, length: u32) -> Option<&'a [u8]> {
        self.0.split_off(..length.try_into().ok()?)
    }

    pub fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.bytes(4)?.try_into().ok()?))
    }

    pub fn u64(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(8)?.try_into().ok()?))
    }

    /// `length` is in bytes.
    pub fn i64s(&mut self, length: u32) -> Option<Vec<i64>> {
        let (values, rest) = self.bytes(length)?.as_chunks();
        rest.is_empty().then(|| values.iter().copied().map(i64::from_le_bytes).collect())
    }

    /// The list grows as items are found, so a false count reserves nothing.
    pub fn repeat<T>(
        &mut self,
        count: u32,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        (0..count).map(|_| item(self)).collect()
    }

    /// A count, then that many items.
    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.u32()?;
        self.repeat(count, item)
    }

    /// A count, that many lengths, then an item of each length.
    pub fn ragged<T>(
        &mut self,
        mut item: impl FnMut(&mut Self, u32) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.list(Self::u32)?.into_iter().map(|length| item(self, length)).collect()
    }
}
