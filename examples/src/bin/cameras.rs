//! Classifies what several cameras see, with a model that has static AIPP and batch gears from 1.

use std::{env, error::Error, fs, time::Duration};

use aclguard_core::boxed::{Backend, Device, Model, Picture, Runtime};
use aclguard_core::hal::{PixelFormat, VideoCodec};
use aclguard_core::{Gear, Invalid, Letterbox, Result};
use tokio::sync::mpsc::{Receiver, Sender, channel};

/// The best class, its score, and where the frame lay in the model's input.
pub type Sighting = Result<(usize, f32, Letterbox)>;
type Request = (Picture, Sender<Sighting>);

/// JPEG files of at most `size`, or H.264 frames of exactly that.
pub(crate) struct Camera {
    pub frames: Vec<Vec<u8>>,
    pub size: [u32; 2],
    pub is_video: bool,
}

/// Decodes a camera's frames, and tells of each. A corrupt one costs only its own result.
async fn watch(
    npu: Device,
    it: Camera,
    model: Sender<Request>,
    tell: impl Fn(Sighting),
) -> Result<()> {
    let ([width, height], (reply, mut replies)) = (it.size, channel(1));
    let mut classify = async |picture: Result<Picture>| match picture {
        Ok(picture) => {
            _ = model.send((picture, reply.clone())).await;
            replies.recv().await.into_iter().for_each(&tell);
        }
        Err(error) => tell(Err(error)),
    };
    if it.is_video {
        let mut decoder = npu.video_decoder(VideoCodec::H264_MAIN_LEVEL, width, height)?;
        for frame in &it.frames {
            decoder.send(frame)?;
            // A decoder may hold a few frames until more come.
            if decoder.pending() > 4 {
                classify(decoder.receive_async().await.expect("frames are pending")).await;
            }
        }
        for picture in decoder.finish()? {
            classify(picture).await;
        }
    } else {
        let pool = npu.picture_pool(PixelFormat::NV12, width, height)?;
        let mut stream = npu.media_stream()?;
        for frame in &it.frames {
            let mut picture = pool.take()?;
            let decoded = stream.decode_jpeg_into(frame, &mut picture).and((&stream).await);
            classify(decoded.map(|()| picture)).await;
        }
    }
    Ok(())
}

/// Runs the model on as many of the waiting frames as a gear takes. Returns its operators' time.
async fn infer(npu: Device, mut model: Model, mut queue: Receiver<Request>) -> Result<Duration> {
    let aipp = model.aipp(0).ok_or(Invalid::AippMissing { index: 0 })?;
    let gears = Vec::from_iter(model.batch_sizes()?.map(|it| it as usize));
    let most = gears.iter().copied().max().ok_or(Invalid::NoGears)?;
    let (mut stream, mut profile) = (npu.media_stream()?, model.subscribe()?);
    let mut batch = npu.picture_batch(PixelFormat::NV12, aipp.width, aipp.height, most)?;
    let classes = model.output(0)?.size / 4 / most;
    let (mut output, mut scores) =
        (npu.buffer(classes * most)?, npu.pinned::<f32>(classes * most)?);
    let (mut waiting, mut busy) = (Vec::with_capacity(most), Duration::ZERO);
    while !waiting.is_empty() || queue.recv_many(&mut waiting, most).await > 0 {
        let count = gears.iter().copied().filter(|&it| it <= waiting.len()).max().unwrap_or(1);
        let mut run = async || {
            stream.letterbox_batch(waiting[..count].iter().map(|it| &it.0), &mut batch, 114)?;
            stream.run(
                &mut model,
                Gear::Batch(count as u64),
                [batch.reads()],
                [output.writes()],
            )?;
            stream.copy(&output, &mut scores)?;
            (&stream).await
        };
        // A second try overwrites all that a fault has spoiled.
        let result = if run().await.is_ok() { Ok(()) } else { run().await };
        for (slot, reply) in waiting.drain(..count).map(|(_, reply)| reply).enumerate() {
            _ = reply.try_send(result.clone().and_then(|()| {
                let own = scores.slice(classes * slot..classes * (slot + 1))?;
                let own = own.as_slice()?.iter().copied().enumerate();
                let (class, score) = own.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
                Ok((class, score, batch.letterboxes()[slot]))
            }));
        }
        profile.for_each(|operator| busy += operator.duration)?;
    }
    Ok(profile.finish()?.iter().fold(busy, |sum, operator| sum + operator.duration))
}

/// Gives `tell` the number of the camera and the result of each frame, in the camera's order.
pub(crate) async fn serve<F>(npu: Backend, om: &str, all: Vec<Camera>, tell: F) -> Result<Duration>
where
    F: Fn(usize, Sighting) + Clone + Send + Sync + 'static,
{
    let (npu, (requests, queue)) = (Runtime::new(npu)?.device(0)?, channel(16));
    let (model, mut tasks) = (npu.load_model(om)?, tokio::task::JoinSet::new());
    for (number, camera) in all.into_iter().enumerate() {
        let tell = tell.clone();
        tasks.spawn(watch(npu.clone(), camera, requests.clone(), move |it| tell(number, it)));
    }
    drop(requests);
    let busy = infer(npu, model, queue).await?;
    tasks.join_all().await.into_iter().collect::<Result<()>>().map(|()| busy)
}

/// A JPEG file, or a video in Annex B form with one slice to a frame.
pub(crate) fn open(path: &str, size: [u32; 2]) -> Result<Camera, String> {
    let bytes = fs::read(path).map_err(|error| format!("cannot read {path}: {error}"))?;
    let (is_video, mut cuts, mut has_slice) = (path.ends_with(".h264"), vec![0], false);
    for (at, unit) in bytes.windows(4).enumerate().filter(|it| is_video && it.1[..3] == [0, 0, 1]) {
        cuts.extend(has_slice.then_some(at));
        has_slice = matches!(unit[3] & 31, 1 | 5);
    }
    cuts.push(bytes.len());
    let frames = cuts.windows(2).map(|it| bytes[it[0]..it[1]].into()).collect();
    Ok(Camera { frames, size, is_video })
}

async fn start(arguments: &[String]) -> Result<Duration, Box<dyn Error>> {
    let usage = "usage: cameras mock|npu MODEL.om WIDTH HEIGHT FILE.jpg|FILE.h264...";
    let [npu, model, width, height, files @ ..] = arguments else { return Err(usage.into()) };
    let npu: Backend = match npu.as_str() {
        "mock" => Box::new(aclguard_hal_mock::MockNpu::new()),
        "npu" => Box::new(aclguard_hal_ascend::Ascend::load()?),
        _ => return Err(usage.into()),
    };
    let size = [width.parse()?, height.parse()?];
    let cameras = files.iter().map(|path| open(path, size)).collect::<Result<_, _>>()?;
    let tell = |camera, sighting: Sighting| match sighting {
        Ok((class, score, _)) => println!("camera {camera}: class {class}, score {score:.2}"),
        Err(error) => eprintln!("camera {camera} lost a frame: {error}"),
    };
    Ok(serve(npu, model, cameras, tell).await?)
}

#[tokio::main]
async fn main() -> std::process::ExitCode {
    let result = start(&Vec::from_iter(env::args().skip(1))).await;
    let result = result.map(|busy| println!("the operators ran for {busy:?}"));
    u8::from(result.inspect_err(|error| eprintln!("error: {error}")).is_err()).into()
}
