//! Classifies batches of changing size, gets each result by callback, and lists the slowest operators.
//!
//! With `--hardware MODEL.om` it takes a model with batch sizes, one `float` input and one `float` output.

use std::collections::BTreeMap;
use std::env;
use std::error::Error;
use std::ffi::CString;
use std::process::ExitCode;
use std::time::Duration;

use aclguard_core::hal::{DataType, ModelSource};
use aclguard_core::{Gear, Hal, OperatorRecord, Runtime};
use aclguard_hal_ascend::Ascend;
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Builder, Tensor};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn classify(npu: impl Hal + Send + Sync + 'static, source: ModelSource) -> Result {
    let device = Runtime::new(npu)?.device(0)?;
    let (stream, mut model) = (device.stream()?, device.load_model(source)?);
    let subscription = model.subscribe()?;

    let sizes: Vec<u64> = model.batch_sizes()?.collect();
    let types = [model.input(0)?.data_type, model.output(0)?.data_type];
    if sizes.is_empty() || types != [DataType::FLOAT; 2] {
        return Err("the model needs batch sizes, and an input and an output of floats".into());
    }
    let (input_len, output_len) = (model.input(0)?.size.div_ceil(4), model.output(0)?.size / 4);
    for (batch, &size) in sizes.iter().enumerate() {
        let pixels: Vec<f32> = (0..input_len).map(|index| ((index + batch) % 5) as f32).collect();
        let (images, mut scores) =
            (device.buffer_from(&pixels)?, device.buffer::<f32>(output_len)?);
        stream.run(&mut model, Gear::Batch(size), [images.reads()], [scores.writes()])?;

        let len = model.current_output(0)?.dims().iter().product::<i64>() as usize;
        stream.callback(move || match scores.slice(..len).and_then(|used| used.to_vec()) {
            Ok(scores) => println!("batch of {size}: classes {:?}", best(&scores, size as usize)),
            Err(error) => eprintln!("error: {error}"),
        })?;
    }
    stream.synchronize()?;
    print_slowest(&subscription.finish()?);
    Ok(())
}

/// The place of the highest score in each row.
fn best(scores: &[f32], rows: usize) -> Vec<usize> {
    let highest = |row: &[f32]| (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b]));
    scores.chunks((scores.len() / rows).max(1)).filter_map(highest).collect()
}

fn print_slowest(records: &[OperatorRecord]) {
    let mut totals = BTreeMap::<_, Duration>::new();
    for record in records {
        *totals.entry((&record.name, &record.op_type)).or_default() += record.duration;
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    println!("slowest operators, of {} records:", records.len());
    for ((name, op_type), time) in totals.into_iter().take(3) {
        println!("  {name} ({op_type}): {time:?}");
    }
}

/// A model whose scores are the pixels of each image, and a simulated NPU that can run it.
fn simulated() -> Result {
    let image = Builder::new("brightest")
        .input(Tensor::new("images", DataType::FLOAT, [-1, 4]))
        .output(Tensor::new("scores", DataType::FLOAT, [-1, 4]))
        .batch_gears([1, 2, 4])
        .operator("conv1", "Conv2D")
        .operator("relu1", "Relu")
        .operator("fc", "MatMul")
        .operator("prob", "Softmax")
        .build();
    let npu = MockNpu::new();
    npu.register_model("brightest", |run| run.set_output(0, &run.input::<f32>(0)?));
    println!("on the simulated NPU, whose times are made up");
    classify(npu, ModelSource::Memory(&image))
}

fn run() -> Result {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => simulated(),
        [flag, path] if flag == "--hardware" => {
            classify(Ascend::load()?, ModelSource::File(&CString::new(path.as_encoded_bytes())?))
        }
        _ => Err("the only option is --hardware MODEL.om".into()),
    }
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
