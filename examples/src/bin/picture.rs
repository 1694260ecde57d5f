//! Decodes a JPEG file, scales it to a model's input, runs the model, and prints the best class.
//!
//! It takes the file, and with `--hardware MODEL.om` a model whose input is NV12 at 224x224 and whose
//! output is `float` scores.

use std::error::Error;
use std::ffi::CString;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use aclguard_core::hal::{DataType, ModelSource, PixelFormat};
use aclguard_core::{Gear, Hal, Runtime};
use aclguard_hal_ascend::Ascend;
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Builder, Tensor};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const SIDE: u32 = 224;
const PIXELS: usize = (SIDE * SIDE) as usize;

/// The best class and its score.
fn classify(npu: impl Hal + 'static, source: ModelSource, path: &Path) -> Result<(usize, f32)> {
    let file =
        fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let device = Runtime::new(npu)?.device(0)?;
    let (mut stream, mut model) = (device.media_stream()?, device.load_model(source)?);
    let mut input = device.picture(PixelFormat::NV12, SIDE, SIDE)?;
    let mut scores = device.buffer::<f32>(model.output(0)?.size / 4)?;

    let photo = stream.decode_jpeg(&file)?;
    stream.resize(&photo, &mut input)?;
    stream.run(&mut model, Gear::Fixed, [input.reads()], [scores.writes()])?;
    stream.synchronize()?;

    println!(
        "decoded {}x{}, with the strides {:?}",
        photo.width(),
        photo.height(),
        photo.strides()
    );
    let best = scores.to_vec()?.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
    Ok(best.ok_or("the model gives no scores")?)
}

/// A model whose scores are the shares of the picture that are red, green and blue.
fn simulated(path: &Path) -> Result {
    const CLASSES: [&str; 3] = ["red", "green", "blue"];
    let image = Builder::new("colours")
        .input(Tensor::new("picture", DataType::UINT8, [1, PIXELS as i64 * 3 / 2]))
        .output(Tensor::new("scores", DataType::FLOAT, [1, 3]))
        .build();
    let npu = MockNpu::new();
    npu.register_model("colours", |run| {
        let mut shares = [0_f32; 3];
        for pair in run.input::<u8>(0)?[PIXELS..].chunks_exact(2) {
            let class = match (pair[0], pair[1]) {
                (_, 160..) => 0,
                (..112, ..112) => 1,
                (160.., _) => 2,
                _ => continue,
            };
            shares[class] += 4.0 / PIXELS as f32;
        }
        run.set_output(0, &shares)
    });
    let (class, share) = classify(npu, ModelSource::Memory(&image), path)?;
    println!("on the simulated NPU, {:.0}% of it is {}", share * 100.0, CLASSES[class]);
    Ok(())
}

fn run() -> Result {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [file] => simulated(file.as_ref()),
        [file, flag, model] if flag == "--hardware" => {
            let model = CString::new(model.as_encoded_bytes())?;
            let (class, score) =
                classify(Ascend::load()?, ModelSource::File(&model), file.as_ref())?;
            println!("class {class}, with the score {score}");
            Ok(())
        }
        _ => Err("usage: picture FILE.jpg [--hardware MODEL.om]".into()),
    }
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
