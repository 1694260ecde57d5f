//! What there is to know about the file that `aclInit` is given.

/// The runtime refuses a larger file, so nobody needs to read more than this and one byte.
pub const MOST_CONFIG_BYTES: u64 = 10 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigFile {
    /// NULL or an empty path.
    None,
    /// A file that we cannot see.
    Unknown,
    Missing,
    NotRegular,
    Read(Contents),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub(crate) bytes: u64,
    /// 0 for an empty file, which the runtime takes for no file.
    pub(crate) hash: u64,
    /// How deep objects nest, or arrays, whichever is more.
    pub(crate) depth: u32,
    pub(crate) syntax_error: Option<(u32, u32)>,
    pub(crate) bad_message_mode: bool,
    pub(crate) bad_default_device: bool,
    pub(crate) default_device: Option<i64>,
    pub(crate) profiler: ProfilerSwitch,
}

/// Whether the file's `profiler` section runs a collection from `aclInit` to `aclFinalize`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ProfilerSwitch {
    #[default]
    Off,
    #[cfg_attr(not(feature = "std"), expect(dead_code, reason = "only `std` reads the file"))]
    On {
        has_markers: bool,
    },
    Unknown,
}

#[cfg(feature = "std")]
impl ConfigFile {
    /// Reads a file's bytes as the runtime would.
    pub fn parse(bytes: &[u8]) -> Self {
        use serde_json::Value;

        let hash = bytes.iter().fold(0_u64, |hash, &byte| {
            (hash ^ (u64::from(byte) + 1)).wrapping_mul(0x0100_0000_01B3)
        });
        let depth = nesting(bytes, b'{', b'}').max(nesting(bytes, b'[', b']'));
        let mut contents =
            Contents { bytes: bytes.len() as u64, hash, depth, ..Contents::default() };
        // The runtime handles the text as a C string, and its parser skips a byte order mark.
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        if text.is_empty() {
            return Self::Read(contents);
        }
        match serde_json::from_slice::<Value>(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)) {
            Err(error) => {
                contents.syntax_error = Some((error.line() as u32, error.column() as u32))
            }
            Ok(json) => {
                contents.bad_message_mode =
                    json.get("err_msg_mode").is_some_and(|mode| mode != "0" && mode != "1");
                let is_on = |key| json.pointer(key).is_some_and(|switch| switch == "on");
                if is_on("/profiler/switch") {
                    contents.profiler =
                        ProfilerSwitch::On { has_markers: is_on("/profiler/msproftx") };
                }
                if let Some(device) = json.pointer("/defaultDevice/default_device") {
                    let canonical = |id: &u32| *device == std::format!("{id}");
                    contents.default_device = device
                        .as_str()
                        .and_then(|id| id.parse().ok())
                        .filter(canonical)
                        .map(i64::from);
                    contents.bad_default_device = contents.default_device.is_none();
                }
            }
        }
        Self::Read(contents)
    }
}

/// Counts brackets as the runtime does: inside strings too.
#[cfg(feature = "std")]
fn nesting(bytes: &[u8], open: u8, close: u8) -> u32 {
    let depths = bytes.iter().scan(0_u32, |depth, &byte| {
        *depth =
            depth.saturating_add(u32::from(byte == open)).saturating_sub(u32::from(byte == close));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
