//! The two ways in which ranks name their communicator: a root info, and a rank table.

use serde_json::Value;

/// No table that the vendor accepts is larger.
pub const MOST_TABLE_BYTES: u64 = 64 << 20;

/// A number for these bytes, which is the same on every machine and in every release, and never
/// negative. It is FNV-1a.
pub fn fingerprint(bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
    bytes.iter().fold(0xCBF2_9CE4_8422_2325, step) >> 1
}

/// What the file of `HcclCommInitClusterInfo` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RankTable {
    /// It is the same for all copies of one table.
    pub id: u64,
    pub size: u32,
}

/// Each version of the format nests its ranks differently, and gives each a `rank_id`.
fn count_ranks(value: &Value) -> usize {
    match value {
        Value::Object(fields) if fields.contains_key("rank_id") => 1,
        Value::Object(fields) => fields.values().map(count_ranks).sum(),
        Value::Array(items) => items.iter().map(count_ranks).sum(),
        _ => 0,
    }
}

impl RankTable {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let table: Value = serde_json::from_slice(text).ok()?;
        let size = u32::try_from(count_ranks(&table)).ok().filter(|&size| size > 0)?;
        let visible: Vec<_> = text.iter().copied().filter(u8::is_ascii_graphic).collect();
        Some(Self { id: fingerprint(&visible), size })
    }
}
