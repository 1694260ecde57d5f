//! The camera service under many seeds: its results, its recovery, and what it allocates.
//!
//! The count of allocations is the whole process's, so the tests take turns.

#[path = "../src/bin/cameras.rs"]
#[expect(dead_code, reason = "the tests have a `main` of their own")]
mod service;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aclguard_core::Runtime;
use aclguard_core::hal::{AclCode, PixelFormat, RunMode, VideoCodec};
use aclguard_hal_mock::{MockNpu, Objects, is_simulating};
use aclguard_model_file::{Aipp, AippFormat, Builder, DataType, Tensor};
use service::{Camera, serve};

const SIZE: [u32; 2] = [64, 48];
const SIDE: usize = 32;
const CLASSES: usize = 5;
const FRAMES: usize = 80;
/// The camera and the frame that is corrupt, and those whose result arms a fault.
const CORRUPT: (usize, usize) = (1, 3);
const FAULT: (usize, usize) = (2, 5);
/// Every camera has had this many results when the count starts, and none over `FRAMES - 6` when it stops.
/// A channel of tokio's grows once more at its 32nd message.
const WARM: usize = 36;

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static TURN: Mutex<()> = Mutex::new(());

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add((!is_simulating()).into(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn class_of(camera: usize, frame: usize) -> usize {
    (camera + frame) % CLASSES
}

fn brightness(class: usize) -> u8 {
    25 + 50 * class as u8
}

fn jpeg_camera(camera: usize) -> Camera {
    let frames = (0..FRAMES).map(|frame| {
        let mut file = Vec::new();
        let pixels = vec![brightness(class_of(camera, frame)); (3 * SIZE[0] * SIZE[1]) as usize];
        let encoder = jpeg_encoder::Encoder::new(&mut file, 80);
        encoder
            .encode(&pixels, SIZE[0] as u16, SIZE[1] as u16, jpeg_encoder::ColorType::Rgb)
            .unwrap();
        if (camera, frame) == CORRUPT {
            file.truncate(file.len() - 20);
        }
        file
    });
    Camera { frames: frames.collect(), size: SIZE, is_video: false }
}

/// It goes through a file, so that the service cuts it into frames.
fn video_camera(camera: usize) -> Camera {
    let device = Runtime::new(MockNpu::builder().soc_name("Ascend310P3").build())
        .unwrap()
        .device(0)
        .unwrap();
    let mut encoder = device.video_encoder(VideoCodec::H264_MAIN_LEVEL, SIZE[0], SIZE[1]).unwrap();
    for frame in 0..FRAMES {
        let mut picture = device.picture(PixelFormat::NV12, SIZE[0], SIZE[1]).unwrap();
        picture.bytes_mut().fill(brightness(class_of(camera, frame))).unwrap();
        encoder.send(picture).unwrap();
    }
    let file = tempfile::NamedTempFile::with_suffix(".h264").unwrap();
    std::fs::write(&file, Vec::from_iter(encoder.finish().unwrap().flat_map(Result::unwrap)))
        .unwrap();
    service::open(file.path().to_str().unwrap(), SIZE).unwrap()
}

/// A picture's class is that of its middle pixel. The model fails unless the bars are grey.
fn npu(seed: u64) -> MockNpu {
    let mode = [RunMode::Host, RunMode::Device][seed as usize % 2];
    let chip = ["Ascend310P3", "Ascend310B4", "Ascend310"][seed as usize % 3];
    let npu = MockNpu::builder().seed(seed).run_mode(mode).soc_name(chip);
    let npu = npu.patience(Duration::from_secs(120)).build();
    npu.register_model("brightness", |run| {
        let pictures = run.input::<u8>(0)?;
        let scores = pictures.chunks(SIDE * SIDE * 3 / 2).flat_map(|picture| {
            assert_eq!([picture[0], picture[SIDE * SIDE - 1]], [114; 2]);
            let middle = picture[SIDE * SIDE / 2 + SIDE / 2];
            (0..CLASSES).map(move |class| -f32::from(middle.abs_diff(brightness(class))))
        });
        run.set_output(0, &Vec::from_iter(scores))
    });
    npu
}

#[derive(Default)]
struct Seen {
    classes: [Vec<Option<usize>>; 4],
    /// The allocations of the host and the objects of the device, and the results so far.
    counts: Vec<([u64; 2], usize)>,
}

fn run(seed: u64, cameras: Vec<Camera>, mut executor: tokio::runtime::Builder) -> Seen {
    let image = Builder::new("brightness")
        .input(Tensor::new("image", DataType::FLOAT, [-1, 3, SIDE as i64, SIDE as i64]))
        .output(Tensor::new("scores", DataType::FLOAT, [-1, CLASSES as i64]))
        .batch_gears([1, 2, 4])
        .static_aipp(0, Aipp::new(AippFormat::YUV420SP_U8, SIDE as u32, SIDE as u32))
        .operator("conv1", "Conv2D");
    let (model, npu) = (tempfile::NamedTempFile::new().unwrap(), npu(seed));
    std::fs::write(&model, image.build()).unwrap();
    let classes = std::array::from_fn(|_| Vec::with_capacity(FRAMES));
    let seen = Arc::new(Mutex::new(Seen { classes, counts: Vec::with_capacity(4 * FRAMES) }));
    let (shared, device) = (seen.clone(), npu.clone());
    let tell = move |camera: usize, sighting: service::Sighting| {
        let Seen { classes, counts } = &mut *shared.lock().unwrap();
        if (camera, classes[camera].len()) == FAULT {
            device.fail_task(1 + seed % 12, AclCode::RT_AICORE_EXCEPTION).unwrap();
        }
        classes[camera].push(sighting.ok().map(|(class, _, letterbox)| {
            assert_eq!((letterbox.offset, letterbox.size), ([0, 4], [32, 24]));
            class
        }));
        if classes.iter().all(|it| (WARM..=FRAMES - 6).contains(&it.len())) {
            counts.push((
                [ALLOCATIONS.load(Relaxed), device.stats().created],
                classes.iter().map(Vec::len).sum(),
            ));
        }
    };
    let service = serve(Box::new(npu.clone()), model.path().to_str().unwrap(), cameras, tell);
    assert!(executor.build().unwrap().block_on(service).unwrap() > Duration::ZERO);

    let (stats, seen) = (npu.stats(), std::mem::take(&mut *seen.lock().unwrap()));
    assert_eq!(
        (stats.live, stats.reclaimed, stats.armed_faults),
        (Objects::default(), Objects::default(), 0)
    );
    let mut lost = Vec::new();
    for (camera, classes) in seen.classes.iter().enumerate() {
        assert_eq!(classes.len(), FRAMES);
        for (frame, class) in classes.iter().enumerate() {
            assert!(
                class.is_none_or(|it| it == class_of(camera, frame)),
                "seed {seed}: {classes:?}"
            );
            lost.extend(class.is_none().then_some((camera, frame)));
        }
    }
    // The fault costs a frame only if it hits a decoding.
    assert!(lost.contains(&CORRUPT) && lost.len() <= 2, "seed {seed} lost {lost:?}");
    seen
}

fn serves_without_allocating(seeds: u64, camera: fn(usize) -> Camera) {
    let _turn = TURN.lock();
    let cameras = Vec::from_iter((0..4).map(camera));
    let copies = || cameras.iter().map(|it| Camera { frames: it.frames.clone(), ..*it }).collect();
    for seed in 0..seeds {
        let Seen { counts, .. } =
            run(seed, copies(), tokio::runtime::Builder::new_current_thread());
        let (first, last) = (counts[0], counts[counts.len() - 1]);
        assert!(last.1 - first.1 >= 20, "seed {seed}: {counts:?}");
        assert_eq!(first.0, last.0, "seed {seed}: {counts:?}");
        if seed % 5 == 0 {
            run(seed, copies(), tokio::runtime::Builder::new_multi_thread());
        }
    }
}

#[test]
fn four_jpeg_cameras() {
    assert!(include_str!("../src/bin/cameras.rs").lines().count() <= 150);
    serves_without_allocating(18, jpeg_camera);
}

#[test]
#[ignore = "needs the mock's feature `h264`: cargo xtask test --all"]
fn two_jpeg_and_two_h264_cameras() {
    serves_without_allocating(6, |it| if it < 2 { jpeg_camera(it) } else { video_camera(it) });
}
