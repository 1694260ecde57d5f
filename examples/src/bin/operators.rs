//! Operators: a linear classifier, captured once and replayed for each input.

use aclguard_core::hal::CaptureMode;
use aclguard_core::{Hal, Result, Runtime};

aclguard_examples::main!(classify);

fn classify<H: Hal>(runtime: &Runtime<'static, H>) -> Result<()> {
    let device = runtime.device(0)?;
    let mut stream = device.stream()?;
    // Each of the three classes has a row of two weights.
    let weights = device.buffer_from(&[1.0_f32, 0.0, 0.0, 1.0, -1.0, -1.0])?;
    let bias = device.buffer_from(&[0.0, 0.0, 1.0])?;
    let (mut point, mut scores, mut odds) =
        (device.buffer(2)?, device.buffer(3)?, device.buffer(3)?);

    let (mut graph, ()) = device.capture(CaptureMode::Global, [&mut stream], |[captured]| {
        let (mut operators, mut scores) = (captured.operators(), scores.view_mut(&[1, 3])?);
        let columns = weights.view(&[3, 2])?.transpose(0, 1)?;
        operators.matmul(&point.view(&[1, 2])?, &columns, &mut scores)?;
        operators.add_assign(&mut scores, &bias.view(&[3])?)?;
        operators.softmax(&scores, 1, &mut odds.view_mut(&[1, 3])?)
    })?;

    for input in [[2.0, 0.0], [-1.0, -1.0]] {
        point.copy_from_slice(&input)?;
        graph.run(&stream)?;
        println!("{input:?} gives {:.2?}", odds.to_vec()?);
    }
    Ok(())
}
