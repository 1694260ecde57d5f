//! The vendor's layout of an operator's record.

use std::ops::Range;
use std::time::Duration;

use crc::{CRC_32_ISCSI, Crc};

use crate::prelude::*;

static CASTAGNOLI: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// Offsets. The counters of the cores stay 0.
const CHECKSUM: usize = 0;
const MODEL: usize = 4;
const KIND: usize = 8;
const THREAD: usize = 12;
const KEY: usize = 16;
const DURATION: usize = 24;
const START: usize = 32;
const END: usize = 40;
const DEVICE: usize = 72;

#[derive(Clone, Copy)]
pub(crate) struct Record(pub [u8; Self::SIZE]);

impl Record {
    pub const SIZE: usize = 80;

    /// `key` is that of the operator's strings, which stay in the process.
    pub(super) fn new(model: RawModel, device: i32, key: u64, time: &Range<Duration>) -> Self {
        let nanos = |time: Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        let (start, end) = (nanos(time.start), nanos(time.end));
        let mut record = Self([0; Self::SIZE]);
        record.set(MODEL, model.0.to_ne_bytes());
        record.set(KIND, RecordKind::OP.0.to_ne_bytes());
        record.set(KEY, key.to_ne_bytes());
        record.set(DURATION, (end - start).to_ne_bytes());
        record.set(START, start.to_ne_bytes());
        record.set(END, end.to_ne_bytes());
        record.set(DEVICE, device.to_ne_bytes());
        record.set(CHECKSUM, record.checksum());
        record
    }

    pub fn model(&self) -> RawModel {
        RawModel(u32::from_ne_bytes(self.get(MODEL)))
    }

    pub fn kind(&self) -> RecordKind {
        RecordKind(i32::from_ne_bytes(self.get(KIND)))
    }

    pub fn thread(&self) -> Option<u32> {
        (self.kind() == RecordKind::OP_THREAD).then(|| u32::from_ne_bytes(self.get(THREAD)))
    }

    pub fn key(&self) -> u64 {
        u64::from_ne_bytes(self.get(KEY))
    }

    pub fn time(&self, time: OperatorTime) -> u64 {
        u64::from_ne_bytes(self.get(match time {
            OperatorTime::Start => START,
            OperatorTime::End => END,
            OperatorTime::Duration => DURATION,
        }))
    }

    /// CRC-32C of all that follows it, without the usual inversion at the end.
    fn checksum(&self) -> [u8; 4] {
        (!CASTAGNOLI.checksum(&self.0[MODEL..])).to_ne_bytes()
    }

    fn get<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }

    fn set<const N: usize>(&mut self, offset: usize, bytes: [u8; N]) {
        self.0[offset..offset + N].copy_from_slice(&bytes);
    }
}

/// Bytes that the caller takes for records.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a>(pub &'a [u8]);

impl Records<'_> {
    /// Fails unless all are whole and undamaged.
    pub fn count(self) -> Outcome<u32> {
        let (records, []) = self.0.as_chunks() else {
            let reason = format!("{} bytes are no whole number of records", self.0.len());
            return fail(AclCode::INVALID_PARAM, reason);
        };
        let damaged = |record: Record| record.checksum() != record.get(CHECKSUM);
        match records.iter().copied().map(Record).position(damaged) {
            Some(index) => fail(AclCode::INVALID_PARAM, format!("record {index} is damaged")),
            None => Ok(records.len().try_into().unwrap_or(u32::MAX)),
        }
    }

    /// As in the vendor's getters, damage to any record spoils them all.
    pub fn checked(self, index: u32) -> Outcome<Record> {
        let count = self.count()?;
        match self.unchecked(index) {
            Some(record) => Ok(record),
            None => fail(AclCode::INVALID_PARAM, format!("there is no record {index} in {count}")),
        }
    }

    pub fn unchecked(self, index: u32) -> Option<Record> {
        self.0.as_chunks().0.get(index as usize).copied().map(Record)
    }
}
