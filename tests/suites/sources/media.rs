//! Pictures and video, in source code.

use aclguard_tests::check_source;

use crate::sources::{check_main, rules};

const DESCRIBE: &str = "acldvppPicDesc *describe(int width, int height, int size) {
    void *pixels; acldvppMalloc(&pixels, size); auto *it = acldvppCreatePicDesc();
    acldvppSetPicDescData(it, pixels); acldvppSetPicDescSize(it, size);
    acldvppSetPicDescFormat(it, PIXEL_FORMAT_YUV_SEMIPLANAR_420);
    acldvppSetPicDescWidth(it, width); acldvppSetPicDescWidthStride(it, width);
    acldvppSetPicDescHeight(it, height); acldvppSetPicDescHeightStride(it, height); return it; }";

#[test]
fn a_description_is_judged_as_far_as_it_is_known() {
    for (change, wanted) in [
        ("", &[][..]),
        ("acldvppSetPicDescSize(to, 100 * 100);", &["pic-size"]),
        ("acldvppSetPicDescSize(to, Size());", &[]),
        ("acldvppSetPicDescHeight(to, 99);", &[]),
        ("acldvppSetPicDescHeight(to, 4);", &["pic-dimension"]),
        ("acldvppSetPicDescHeight(to, 4); Adjust(to);", &[]),
        (
            "acldvppSetPicDescData(to, buffer); acldvppSetPicDescSize(to, Size());",
            &["dvpp-memory-kind"],
        ),
        ("to = acldvppCreatePicDesc();", &["pic-dimension", "dvpp-null-argument"]),
        ("to = acldvppCreatePicDesc();\n// ...\n", &[]),
        ("acldvppDestroyChannel(channel);", &["dvpp-channel-not-open"]),
    ] {
        // A stride of 100 and an odd height are wrong on some chips, but the source names none.
        let body = format!(
            "auto *channel = acldvppCreateChannelDesc(); acldvppCreateChannel(channel);
             auto *to = describe(100, 100, 15000); {change}
             acldvppVpcResizeAsync(channel, describe(64, 64, 6144), to, acldvppCreateResizeConfig(), stream);"
        );
        assert_eq!(rules(&check_main(DESCRIBE, &body)), wanted, "{change}");
    }
}

#[test]
fn a_video_callback_runs_on_its_channels_thread() {
    let before = format!(
        "{DESCRIBE} bool running = true;
         void *serve(void *) {{ while (running) aclrtProcessReport(100); return nullptr; }}
         void done(acldvppStreamDesc *in, acldvppPicDesc *out, void *) {{
             acldvppFree(acldvppGetPicDescData(out)); acldvppDestroyPicDesc(out); }}"
    );
    let (stop, close) =
        ("running = false; pthread_join(server, 0);", "aclvdecDestroyChannel(video);");
    for (end, wanted) in [
        (format!("{close} {stop}"), &[][..]),
        (format!("sleep(1); {stop} {close}"), &[]),
        (format!("{stop} {close}"), &["video-no-report-thread"]),
        (format!("aclrtFree(buffer); {close} {stop}"), &["vdec-release-early"]),
        (format!("{close} acldvppDestroyPicDesc(last); {stop}"), &["wrapper-stale"]),
    ] {
        let body = format!(
            "pthread_t server; pthread_create(&server, 0, serve, 0); auto *video = aclvdecCreateChannelDesc();
             aclvdecSetChannelDescThreadId(video, server); aclvdecSetChannelDescCallback(video, done);
             aclvdecCreateChannel(video); auto *packet = acldvppCreateStreamDesc(); acldvppPicDesc *last;
             acldvppSetStreamDescData(packet, buffer); acldvppSetStreamDescSize(packet, 64);
             for (int i = 0; i < 4; i++) aclvdecSendFrame(video, packet, last = describe(128, 128, 24576), 0, 0);
             {end}"
        );
        assert_eq!(rules(&check_main(&before, &body)), wanted, "{end}");
    }
}

#[test]
fn pyacl_media_calls_are_checked() {
    let program = |wait| {
        format!(
            "import acl
def decode(channel, stream, jpeg, size):
    pixels, ret = acl.media.dvpp_malloc(460800)
    picture = acl.media.dvpp_create_pic_desc()
    acl.media.dvpp_set_pic_desc_data(picture, pixels)
    acl.media.dvpp_set_pic_desc_size(picture, 460800)
    ret = acl.media.dvpp_jpeg_decode_async(channel, jpeg, size, picture, stream)
    {wait}
    acl.media.dvpp_destroy_pic_desc(picture)
"
        )
    };
    assert_eq!(rules(&check_source("a.py", &program("pass"))), ["dvpp-desc-in-flight"]);
    assert_eq!(
        rules(&check_source("a.py", &program("acl.rt.synchronize_stream(stream)"))),
        [""; 0]
    );
}

#[test]
fn a_jpegs_length_is_written_by_its_task() {
    let before = format!(
        "{DESCRIBE} struct Job {{ uint32_t size; }};
         void finish(aclrtStream on, uint32_t &size) {{ aclrtSynchronizeStream(on); Save(size); }}"
    );
    let wait = "aclrtSynchronizeStream(stream);";
    for (length, end, wanted) in [
        ("&size", format!("{wait} auto used = size;"), &[][..]),
        ("&size", format!("auto used = size; {wait}"), &["race-host"]),
        ("&size", format!("size = 0; {wait}"), &["race-host"]),
        ("&size", format!("auto *later = &size; {wait} auto used = *later;"), &[]),
        ("&size", format!("auto *early = &size; auto used = *early; {wait}"), &["race-host"]),
        ("&size", "finish(stream, size);".to_owned(), &[]),
        ("&job.size", format!("auto used = job.size; {wait}"), &["race-host"]),
        ("&job.size", format!("auto other = size; {wait} auto used = job.size;"), &[]),
        ("pinned", format!("auto used = *pinned; {wait}"), &["race-host"]),
    ] {
        let body = format!(
            "auto *channel = acldvppCreateChannelDesc(); acldvppCreateChannel(channel);
             uint32_t size = 8192, *pinned; Job job = {{8192}}; aclrtMallocHost((void **)&pinned, 4);
             void *file; acldvppMalloc(&file, 8192);
             acldvppJpegEncodeAsync(channel, describe(64, 64, 6144), file, {length}, acldvppCreateJpegeConfig(), stream);
             {end}"
        );
        assert_eq!(rules(&check_main(&before, &body)), wanted, "{end}");
    }
}
