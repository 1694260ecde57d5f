//! Two streams that pass frames through one device buffer, with an event in each direction.

use aclguard_core::{Hal, Result, Runtime};

aclguard_examples::main!(several_streams);

const FRAMES: usize = 3;
/// A frame is 64 bytes long, since a queued copy should start on a multiple of that.
const PIXELS: usize = 32;

fn several_streams(runtime: &Runtime<'_, impl Hal>) -> Result<()> {
    let device = runtime.device(0)?;
    let (upload, download) = (device.stream()?, device.stream()?);
    let (mut filled, mut emptied) = (device.event()?, device.event()?);
    let (mut frames, mut results) =
        (device.pinned::<u16>(FRAMES * PIXELS)?, device.pinned(FRAMES * PIXELS)?);
    let mut slot = device.buffer(PIXELS)?;
    frames.copy_from_slice([[10; PIXELS], [20; PIXELS], [30; PIXELS]].as_flattened())?;

    download.record(&mut emptied)?;
    for frame in 0..FRAMES {
        let pixels = frame * PIXELS..(frame + 1) * PIXELS;
        upload.wait(&emptied)?;
        upload.copy(&frames.slice(pixels.clone())?, &mut slot)?;
        upload.record(&mut filled)?;

        if frame == 0
            && let Err(race) = download.copy(&slot, &mut results.slice_mut(pixels.clone())?)
        {
            println!("without the wait:\n{race}\n");
        }
        download.wait(&filled)?;
        download.copy(&slot, &mut results.slice_mut(pixels)?)?;
        download.record(&mut emptied)?;
    }
    emptied.synchronize()?;
    println!("with it: {:?}", Vec::from_iter(results.as_slice()?.iter().step_by(PIXELS)));
    Ok(())
}
