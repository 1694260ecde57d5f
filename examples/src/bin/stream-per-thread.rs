//! A stream for each thread. No thread has to set a device or a context: the handles do that.

use std::thread;

use aclguard_core::{Hal, Result, Runtime};

aclguard_examples::main!(stream_per_thread);

fn stream_per_thread(runtime: &Runtime<'_, impl Hal + Send + Sync>) -> Result<()> {
    let device = &runtime.device(0)?;
    let mut picture = device.buffer::<u8>(8)?;

    let halves = picture.split_at_mut(4)?;
    thread::scope(|scope| {
        let paint = |(mut half, shade): (aclguard_core::SliceMut<u8, _, _>, u8)| {
            let stream = device.stream()?;
            stream.fill(&mut half, shade)?;
            stream.synchronize()
        };
        let workers: Vec<_> =
            halves.into_iter().zip([1, 2]).map(|job| scope.spawn(move || paint(job))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;

    println!("picture: {:?}", picture.to_vec()?);
    Ok(())
}
