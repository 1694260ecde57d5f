//! The application: a frame goes up on one stream and comes down on another, first wrongly.

use core::sync::atomic::{AtomicBool, Ordering};

use aclguard_core::{Hal, Result, Runtime};

const SAMPLES: usize = 192;
const PADDING: usize = 64;
const PADDING_BYTE: u8 = 0xff;

static IS_DELIVERED: AtomicBool = AtomicBool::new(false);

pub fn run<H: Hal>(runtime: &Runtime<'_, H>) -> Result<()> {
    let device = runtime.device(0)?;
    let (upload, download) = (device.stream()?, device.stream()?);
    let mut uploaded = device.event()?;
    let mut samples = device.pinned::<u8>(SAMPLES)?;
    let mut frame = device.buffer::<u8>(SAMPLES + PADDING)?;
    let mut result = device.pinned::<u8>(SAMPLES + PADDING)?;

    samples.as_mut_slice()?.iter_mut().zip(1..).for_each(|(sample, value)| *sample = value);
    upload.copy(&samples, &mut frame.slice_mut(..SAMPLES)?)?;

    // A mistake: nothing orders this after the upload. The call is refused, and queues nothing.
    let unordered = download.copy(&frame, &mut result);
    defmt::error!("{}", defmt::unwrap!(unordered.err(), "the race went unnoticed"));

    // Another: a wait before the record holds nothing back. It is legal, so aclguard logs a warning.
    download.wait(&uploaded)?; // too early

    upload.fill(&mut frame.slice_mut(SAMPLES..)?, PADDING_BYTE)?;
    upload.record(&mut uploaded)?;
    download.wait(&uploaded)?;
    download.copy(&frame, &mut result)?;
    download.callback_fn(|| IS_DELIVERED.store(true, Ordering::Relaxed))?;
    defmt::assert!(!IS_DELIVERED.load(Ordering::Relaxed), "the work ran before the wait");
    download.synchronize()?;
    defmt::assert!(IS_DELIVERED.load(Ordering::Relaxed), "the callback did not run");

    let expected = (1..).take(SAMPLES).chain([PADDING_BYTE; PADDING]);
    defmt::assert!(result.as_slice()?.iter().copied().eq(expected), "the frame is wrong");
    defmt::info!("the frame arrived intact");
    Ok(())
}
