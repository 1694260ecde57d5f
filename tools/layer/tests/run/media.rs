//! Pictures on the simulated NPU, and the callbacks of video in both modes.

use crate::rig::Mode::{self, Mock, Observe};
use crate::rig::{Run, line_of, run};
use crate::traces::assert_same_findings;

fn pictures(scene: &str) -> Run {
    let run = run(Mock, "--soc Ascend310P3", &format!("pictures {scene}"));
    assert_same_findings(&run);
    run
}

#[test]
fn a_picture_goes_through_jpeg_and_a_resize() {
    let run = pictures("through_jpeg");
    let printed = "96x64, 3 components, sampling 2, 12288 bytes\nstride 128, shades 40 200\n";
    assert_eq!(run.stdout, printed);
    run.assert_clean();
}

#[test]
fn a_corrupt_file_fails_the_wait_and_the_report_says_why() {
    let run = pictures("cut_short");
    assert_eq!(run.stdout, "507018\n");
    run.assert_says("the simulated media engine failed: cannot decode the JPEG file: ");
}

#[test]
fn a_header_is_judged_only_once_it_has_arrived() {
    let no_jpeg = pictures("no_jpeg");
    assert_eq!(no_jpeg.rules()[0], "jpegd-stream");
    assert_eq!(no_jpeg.findings[0]["line"], line_of("pictures.c", "the decoding"));
    let run = pictures("uploaded_on_the_stream");
    assert_eq!(run.stdout, "40\n");
    run.assert_clean();
}

#[test]
fn a_batch_is_cropped_and_its_counts_are_judged() {
    let run = pictures("batch");
    assert_eq!(run.stdout, "0: 200 40");
    run.assert_clean();
    pictures("batch_too_small").assert_found("pictures.c", &[("vpc-batch", "the batch")]);
}

#[test]
fn a_missing_codec_is_named() {
    let run = pictures("h265");
    assert_eq!(run.stdout, "200006\n");
    run.assert_says("the simulated NPU codes only H.264, and not H265_MAIN_LEVEL");
}

fn filters(scene: &str) -> Run {
    let run = run(Mock, "--soc Ascend310P3", &format!("filters {scene}"));
    assert_same_findings(&run);
    run
}

#[track_caller]
fn assert_filter_prints(scene: &str, expected: &str) {
    let run = filters(scene);
    assert_eq!(run.stdout, expected);
    run.assert_clean();
}

#[test]
fn a_histogram_counts_each_stored_sample() {
    assert_filter_prints("histogram", "3x256: 1024 0 1024 512\n");
}

#[test]
fn a_lookup_table_is_copied_at_the_call() {
    assert_filter_prints("lookup", "215 55 129 130\n");
}

#[test]
fn a_pyramid_blurs_an_edge() {
    // 1 and 11 of the filter's 16 parts lie on the bright side.
    assert_filter_prints("pyramid", "40 50 150 200\n");
}

#[test]
fn a_border_surrounds_a_picture_or_a_scaled_crop() {
    assert_filter_prints("borders", "114.0: 114 40 200, 40 40 200, 114 200\n");
}

#[test]
fn a_channel_gives_its_parameters_by_number() {
    assert_filter_prints("parameters", "3 in 4, 640, 1, 1 in 8\n");
}

#[test]
fn a_jpegs_length_in_pinned_memory_is_not_read_before_its_task_ends() {
    filters("length_read_early").assert_found("filters.c", &[("race-host", "the read")]);
}

/// `always` is what the run finds even if the program is right.
fn check_video(mode: Mode, options: &str, always: &[(&str, &str)]) {
    let (clean, early) =
        (run(mode, options, "video round_trip"), run(mode, options, "video freed_early"));
    assert_eq!(clean.stdout, "100\n120\n140\n");
    clean.assert_found("video.c", always);
    early.assert_found(
        "video.c",
        &[always, &[("vdec-release-early", "before its callback")]].concat(),
    );
    [clean, early].iter().for_each(assert_same_findings);
}

#[test]
fn the_callbacks_of_a_vendors_video_are_followed() {
    // The stand-in's chip has no encoder.
    check_video(Observe, "", &[("product-unsupported", "the encoder")]);
}

#[test]
#[ignore = "needs the layer's feature `h264`: cargo xtask test --all"]
fn a_video_goes_through_h264() {
    check_video(Mock, "--soc Ascend310P3", &[]);
    let corrupt = run(Mock, "--soc Ascend310P3", "video corrupt");
    assert_eq!(corrupt.stdout, "100\n120\nfailed\n");
    corrupt.assert_says("the simulated media engine failed: ");
}
