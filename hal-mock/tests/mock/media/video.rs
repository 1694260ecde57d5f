//! Without a codec. `core/tests/video.rs` has the tests that need one.

use aclguard_hal::*;

use super::ignore_frame;
use crate::rig::Rig;

#[track_caller]
fn assert_unsupported(codec: VideoCodec, cause: &str) {
    let (rig, mut config) = (Rig::new(), VideoConfig::new(codec, 1, ignore_frame));
    (config.width, config.height) = (128, 128);
    let errors = [rig.create_decoder(&config).err(), rig.create_encoder(&config).err()];
    assert_eq!(errors, [Some(AclCode::FEATURE_UNSUPPORTED.into()); 2]);
    assert_eq!(rig.message().matches(cause).count(), 2);
    assert_eq!((rig.stats().live.streams, rig.stats().live.host_objects), (0, 0));
}

#[test]
fn h265_is_refused_by_name() {
    assert_unsupported(VideoCodec::H265_MAIN_LEVEL, "codes only H.264, and not H265_MAIN_LEVEL");
}

#[test]
#[cfg(not(feature = "h264"))]
fn h264_names_its_feature() {
    assert_unsupported(VideoCodec::H264_MAIN_LEVEL, "needs a build with the feature `h264`");
}
