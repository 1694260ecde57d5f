//! Stands for `h264.rs` without the feature `h264`.

use aclguard_hal::VideoConfig;

use super::Image;

const NEEDS_FEATURE: &str =
    "H.264 needs a build with the feature `h264` (of aclguard-hal-mock, or of aclguard-layer)";

pub enum Decoder {}

impl Decoder {
    pub fn new() -> Result<Self, String> {
        Err(NEEDS_FEATURE.to_owned())
    }

    pub fn decode(&mut self, _packet: &[u8]) -> Result<Option<Image>, String> {
        match *self {}
    }

    pub fn flush(&mut self) -> Result<Vec<Image>, String> {
        match *self {}
    }
}

pub enum Encoder {}

impl Encoder {
    pub fn new(_config: &VideoConfig) -> Result<Self, String> {
        Err(NEEDS_FEATURE.to_owned())
    }

    pub fn encode(&mut self, _image: Image, _as_key_frame: bool) -> Result<Vec<u8>, String> {
        match *self {}
    }
}
