//! One stream: upload, work, download, and a callback that takes the result.

use aclguard_core::{Hal, Result, Runtime};

aclguard_examples::main!(one_stream);

fn one_stream<H: Hal + Send + Sync + 'static>(runtime: &Runtime<'static, H>) -> Result<()> {
    let device = runtime.device(0)?;
    let stream = device.stream()?;
    let mut host = device.pinned::<u8>(6)?;
    let mut row = device.buffer::<u8>(6)?;

    host.copy_from_slice(&[1, 2, 3, 4, 5, 6])?;
    stream.copy(&host, &mut row)?;
    stream.fill(&mut row.slice_mut(2..4)?, 0)?;
    stream.copy(&row, &mut host)?;

    // Reading `host` here would be refused: the download may not have happened yet.
    stream.callback(move || match host.as_slice() {
        Ok(bytes) => println!("masked row: {bytes:?}"),
        Err(error) => eprintln!("{error}"),
    })?;
    stream.synchronize()
}
