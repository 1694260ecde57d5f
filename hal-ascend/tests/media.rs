//! The methods for media, each of which makes several calls of the C library.
#![cfg(feature = "std")]

use std::ffi::{CStr, CString, c_char, c_void};
use std::num::NonZeroUsize;
use std::ptr::{NonNull, null_mut, without_provenance_mut};

use aclguard_hal::*;
use aclguard_hal_ascend::Ascend;
use fake_cann::Fake;
use tempfile::{TempDir, tempdir};

const fn raw(value: usize) -> NonZeroUsize {
    NonZeroUsize::new(value).unwrap()
}

const CHANNEL: RawChannel = RawChannel(raw(0x1c00000001));
const DECODER: RawDecoder = RawDecoder(raw(0x1c00000002));
const ENCODER: RawEncoder = RawEncoder(raw(0x1c00000003));
const INPUT: RawPicture = RawPicture(raw(0x1a00000001));
const OUTPUT: RawPicture = RawPicture(raw(0x1a00000002));
const PACKET: RawPacket = RawPacket(raw(0x1b00000001));
const ON: Option<RawStream> = Some(RawStream(raw(0x5000000001)));
const DATA: *mut u8 = without_provenance_mut(0xd000000040);
const PICTURE: PictureDesc = PictureDesc {
    data: DATA,
    size: 0x80000001,
    format: PixelFormat::NV21,
    width: 30,
    height: 20,
    width_stride: 32,
    height_stride: 24,
};
const CODED: PacketDesc = PacketDesc { data: DATA, size: 0x80000002, is_end: false };
const CROP: Region = Region { left: 2, right: 13, top: 4, bottom: 11 };
const PASTE: Region = Region { left: 16, right: 29, top: 0, bottom: 19 };

unsafe extern "C" fn keep_descriptions(input: *mut c_void, output: *mut c_void, data: *mut c_void) {
    // SAFETY: `called_back` passes such an array, and the library calls back at once.
    unsafe { data.cast::<[usize; 2]>().write([input.addr(), output.addr()]) };
}

fn called_back(send: impl FnOnce(*mut c_void) -> HalResult<()>) -> HalResult<[usize; 2]> {
    let mut descriptions = [0_usize; 2];
    send((&raw mut descriptions).cast()).map(|()| descriptions)
}

fn config() -> VideoConfig {
    let mut config = VideoConfig::new(VideoCodec::H264_HIGH_LEVEL, 1 << 40, keep_descriptions);
    (config.id, config.width, config.height, config.kilobits_per_second) = (9, 640, 480, 2000);
    config
}

/// A method, its result in `Debug` form, and the calls that arrive.
type Case = (fn(&dyn Media) -> HalResult<String>, String, &'static str);

macro_rules! cases {
    ($media:ident: $($call:expr => $returns:expr, $arrives:literal;)*) => {
        vec![$((
            // SAFETY: the library dereferences no handle or address.
            |$media| unsafe { $call }.map(|value| format!("{value:?}")),
            format!("{:?}", $returns),
            $arrives,
        ),)*]
    };
}

#[allow(unused_unsafe)]
fn cases() -> Vec<Case> {
    cases! { media:
        media.malloc_media(0x100000005) => DATA, "acldvppMalloc(0x100000005)";
        media.free_media(NonNull::new(DATA).unwrap()) => (), "acldvppFree(0xd000000040)";
        media.create_channel() => CHANNEL, "acldvppCreateChannelDesc()
            acldvppCreateChannel(0x1c00000001)";
        media.destroy_channel(CHANNEL) => (), "acldvppDestroyChannel(0x1c00000001)
            acldvppDestroyChannelDesc(0x1c00000001)";
        media.create_picture(&PICTURE) => INPUT, "acldvppCreatePicDesc()
            acldvppSetPicDescData(0x1a00000001, 0xd000000040)
            acldvppSetPicDescSize(0x1a00000001, 2147483649)
            acldvppSetPicDescFormat(0x1a00000001, 2)
            acldvppSetPicDescWidth(0x1a00000001, 30)
            acldvppSetPicDescHeight(0x1a00000001, 20)
            acldvppSetPicDescWidthStride(0x1a00000001, 32)
            acldvppSetPicDescHeightStride(0x1a00000001, 24)";
        media.picture_desc(INPUT) => PICTURE, "acldvppGetPicDescData(0x1a00000001)
            acldvppGetPicDescSize(0x1a00000001)
            acldvppGetPicDescFormat(0x1a00000001)
            acldvppGetPicDescWidth(0x1a00000001)
            acldvppGetPicDescHeight(0x1a00000001)
            acldvppGetPicDescWidthStride(0x1a00000001)
            acldvppGetPicDescHeightStride(0x1a00000001)";
        media.picture_status(INPUT) => 0x20000, "acldvppGetPicDescRetCode(0x1a00000001)";
        media.destroy_picture(INPUT) => (), "acldvppDestroyPicDesc(0x1a00000001)";
        media.jpeg_sides(&b"JFIF and more"[..4]) => [640, 480], "acldvppJpegGetImageInfo(JFIF)";
        media.png_sides(&b"PNG and more"[..3]) => [640, 480], "acldvppPngGetImageInfo(PNG)";
        media.decode_jpeg(CHANNEL, DATA, 900, OUTPUT, ON) => (),
            "acldvppJpegDecodeAsync(0x1c00000001, 0xd000000040, 900, 0x1a00000002, 0x5000000001)";
        media.decode_png(CHANNEL, DATA, 900, OUTPUT, ON) => (),
            "acldvppPngDecodeAsync(0x1c00000001, 0xd000000040, 900, 0x1a00000002, 0x5000000001)";
        {
            let mut size = 4096;
            media.encode_jpeg(CHANNEL, INPUT, 85, DATA, NonNull::from(&mut size), ON).map(|()| size)
        } => 7, "acldvppCreateJpegeConfig()
            acldvppSetJpegeConfigLevel(0x1e00000002, 85)
            acldvppJpegEncodeAsync(0x1c00000001, 0x1a00000001, 0xd000000040, room 4096, 0x1e00000002, 0x5000000001)
            acldvppDestroyJpegeConfig(0x1e00000002)";
        media.create_packet(&CODED) => PACKET, "acldvppCreateStreamDesc()
            acldvppSetStreamDescData(0x1b00000001, 0xd000000040)
            acldvppSetStreamDescSize(0x1b00000001, 2147483650)
            acldvppSetStreamDescEos(0x1b00000001, 0)";
        media.create_packet(&PacketDesc { data: null_mut(), size: 0, is_end: true }) => PACKET, "acldvppCreateStreamDesc()
            acldvppSetStreamDescSize(0x1b00000001, 0)
            acldvppSetStreamDescEos(0x1b00000001, 1)";
        media.packet_desc(PACKET) => CODED, "acldvppGetStreamDescData(0x1b00000001)
            acldvppGetStreamDescSize(0x1b00000001)
            acldvppGetStreamDescEos(0x1b00000001)";
        media.packet_status(PACKET) => 3, "acldvppGetStreamDescRetCode(0x1b00000001)";
        media.destroy_packet(PACKET) => (), "acldvppDestroyStreamDesc(0x1b00000001)";
        media.create_decoder(&config()) => DECODER, "aclvdecCreateChannelDesc()
            aclvdecSetChannelDescChannelId(0x1c00000002, 9)
            aclvdecSetChannelDescThreadId(0x1c00000002, 1099511627776)
            aclvdecSetChannelDescCallback(0x1c00000002)
            aclvdecSetChannelDescEnType(0x1c00000002, 3)
            aclvdecSetChannelDescOutPicFormat(0x1c00000002, 1)
            aclvdecCreateChannel(0x1c00000002)";
        called_back(|data| media.decode_frame(DECODER, PACKET, Some(OUTPUT), data)) => [PACKET.0, OUTPUT.0],
            "aclvdecSendFrame(0x1c00000002, 0x1b00000001, 0x1a00000002, 0)";
        media.destroy_decoder(DECODER) => (), "aclvdecDestroyChannel(0x1c00000002)
            aclvdecDestroyChannelDesc(0x1c00000002)";
        media.create_encoder(&config()) => ENCODER, "aclvencCreateChannelDesc()
            aclvencSetChannelDescThreadId(0x1c00000003, 1099511627776)
            aclvencSetChannelDescCallback(0x1c00000003)
            aclvencSetChannelDescEnType(0x1c00000003, 3)
            aclvencSetChannelDescPicFormat(0x1c00000003, 1)
            aclvencSetChannelDescPicWidth(0x1c00000003, 640)
            aclvencSetChannelDescPicHeight(0x1c00000003, 480)
            aclvencSetChannelDescKeyFrameInterval(0x1c00000003, 16)
            aclvencSetChannelDescMaxBitRate(0x1c00000003, 2000)
            aclvencCreateChannel(0x1c00000003)";
        called_back(|data| media.encode_frame(ENCODER, Some(INPUT), true, data)) => [INPUT.0, PACKET.0], "aclvencCreateFrameConfig()
            aclvencSetFrameConfigEos(0x1e00000003, 0)
            aclvencSetFrameConfigForceIFrame(0x1e00000003, 1)
            aclvencSendFrame(0x1c00000003, 0x1a00000001, 0, 0x1e00000003)
            aclvencDestroyFrameConfig(0x1e00000003)";
        media.encode_frame(ENCODER, None, false, null_mut()) => (), "aclvencCreateFrameConfig()
            aclvencSetFrameConfigEos(0x1e00000003, 1)
            aclvencSetFrameConfigForceIFrame(0x1e00000003, 0)
            aclvencSendFrame(0x1c00000003, 0, 0, 0x1e00000003)
            aclvencDestroyFrameConfig(0x1e00000003)";
        media.destroy_encoder(ENCODER) => (), "aclvencDestroyChannel(0x1c00000003)
            aclvencDestroyChannelDesc(0x1c00000003)";
    }
}

/// These keep their configs, so each depends on those before it.
fn cases_with_configs() -> Vec<Case> {
    cases! { media:
        media.resize(CHANNEL, INPUT, OUTPUT, ON) => (), "acldvppCreateResizeConfig()
            acldvppVpcResizeAsync(0x1c00000001, 0x1a00000001, 0x1a00000002, 0x1e00000001, 0x5000000001)";
        media.resize(CHANNEL, INPUT, OUTPUT, None) => (),
            "acldvppVpcResizeAsync(0x1c00000001, 0x1a00000001, 0x1a00000002, 0x1e00000001, 0)";
        media.crop_and_paste(CHANNEL, INPUT, CROP, OUTPUT, PASTE, None) => (), "acldvppCreateRoiConfig(2, 13, 4, 11)
            acldvppCreateRoiConfig(16, 29, 0, 19)
            acldvppVpcCropAndPasteAsync(0x1c00000001, 0x1a00000001, 0x1a00000002, 0x1f00000002, 0x1f00000010, 0)";
        media.crop_and_paste(CHANNEL, INPUT, PASTE, OUTPUT, CROP, None) => (), "acldvppSetRoiConfig(0x1f00000002, 16, 29, 0, 19)
            acldvppSetRoiConfig(0x1f00000010, 2, 13, 4, 11)
            acldvppVpcCropAndPasteAsync(0x1c00000001, 0x1a00000001, 0x1a00000002, 0x1f00000002, 0x1f00000010, 0)";
        media.destroy_channel(CHANNEL) => (), "acldvppDestroyRoiConfig(0x1f00000002)
            acldvppDestroyRoiConfig(0x1f00000010)
            acldvppDestroyResizeConfig(0x1e00000001)
            acldvppDestroyChannel(0x1c00000001)
            acldvppDestroyChannelDesc(0x1c00000001)";
    }
}

fn install(has_media: bool) -> (TempDir, Ascend) {
    let root = tempdir().unwrap();
    Fake::Split.install(root.path(), "libacl_rt.so");
    if has_media {
        Fake::Media.install(root.path(), "libacl_dvpp.so");
    }
    let npu = Ascend::load_from(root.path()).unwrap();
    (root, npu)
}

/// What `call` returns and which calls arrive, while the function `failing` fails.
fn watched<T>(npu: &Ascend, failing: &str, call: impl FnOnce(&dyn Media) -> T) -> (T, Vec<String>) {
    type Control = unsafe extern "C" fn(*const c_char) -> *const c_char;
    let failing = CString::new(failing).unwrap();
    // The control is in no header, so it has to be looked up as a library's own symbol.
    npu.symbol("acldvppMalloc").unwrap();
    // SAFETY: the library is loaded already, the control has this type, and it returns a C string.
    unsafe {
        let library = libloading::Library::new(&npu.libraries()[1]).unwrap();
        let control = library.get::<Control>("fake_media_calls").unwrap();
        control(failing.as_ptr());
        let result = call(npu.media());
        let calls = CStr::from_ptr(control(c"".as_ptr())).to_str().unwrap();
        (result, calls.lines().map(str::to_owned).collect())
    }
}

#[test]
fn every_argument_arrives() {
    let (_root, npu) = install(true);
    assert_eq!(npu.libraries().len(), 1);
    for (call, returns, arrives) in cases().into_iter().chain(cases_with_configs()) {
        let arrives = arrives.lines().map(|line| line.trim().to_owned()).collect();
        assert_eq!(watched(&npu, "", call), (Ok(returns), arrives));
    }
}

#[test]
fn a_failure_midway_leaves_nothing_behind() {
    let (_root, npu) = install(true);
    for (call, _, arrives) in cases() {
        let functions = arrives.lines().map(|line| line.trim().split('(').next().unwrap());
        for failing in functions.filter(|it| !it.contains("Get") && !it.contains("Destroy")) {
            let (result, calls) = watched(&npu, failing, call);
            let is_maker = |name: &str| {
                let function = table::Function::named(name.split('(').next().unwrap()).unwrap();
                function.signature().return_type != "aclError"
            };
            let code = if is_maker(failing) { AclCode::FAILURE } else { AclCode::INVALID_PARAM };
            assert_eq!(result, Err(code.into()), "{failing}");
            let made = calls
                .iter()
                .filter(|it| is_maker(it) && !it.starts_with(&format!("{failing}(")))
                .count();
            assert_eq!(calls.iter().filter(|it| it.contains("Destroy")).count(), made, "{calls:?}");
        }
    }
}

#[test]
fn the_library_is_optional() {
    let (_root, npu) = install(false);
    assert_eq!(npu.device_count(), Ok(3));
    for (call, _, arrives) in cases() {
        let first = arrives.split('(').next().unwrap();
        assert_eq!(call(npu.media()), Err(HalError::Unsupported(first)));
    }
}
