//! A checksum of an upload's pinned source is taken when it is queued, and again just before the
//! program learns that it is done. That finds the changes which page protection cannot see.
//!
//! An upload is let go unjudged wherever something other than the CPU may rightly write its source.

use std::ops::Range;
use std::slice;

use aclguard_core::Site;
use aclguard_core::internal::{
    Arg, Call, Family, GraphCall, ModelCall, Pointer, QueuedTask, Shape,
};
use aclguard_hal::table::{Header, Role, Signature};
use aclguard_layer_judge::Invocation;
use crc::{CRC_64_XZ, Crc, Table};

use super::Watcher;
use crate::mock::arena;
use crate::process::Process;
use crate::threads;

static CHECKSUM: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_XZ);

/// Without `--check-uploads`, sums are kept for this many at once.
const MOST_BY_DEFAULT: usize = 256;
/// Page protection covers all but the ends of a longer source, unless the program registered it.
const LONGEST_BY_DEFAULT: u64 = 1 << 20;

struct Upload {
    stage: Stage,
    site: Site,
    /// The start of its allocation.
    base: u64,
    /// From the first byte of its first row to the last of its last.
    addresses: Range<u64>,
    pitch: u64,
    width: u64,
    checksum: u64,
}

#[derive(Clone, Copy)]
enum Stage {
    /// This thread's call has yet to return. What other threads do meanwhile already counts.
    Begun(u64),
    Queued(QueuedTask),
}

#[derive(Default)]
pub struct Uploads(Vec<Upload>);

impl Upload {
    fn sum(&self) -> u64 {
        let mut digest = CHECKSUM.digest();
        for row in self.addresses.clone().step_by(self.pitch as usize) {
            // SAFETY: the row lies in live pinned memory; an upload is let go before that is released.
            // Other threads may write it meanwhile, which is what the sum is to show.
            digest.update(unsafe {
                slice::from_raw_parts(
                    arena::for_npu(row as usize) as *const u8,
                    self.width as usize,
                )
            });
        }
        digest.finalize()
    }

    fn overlaps(&self, pointer: Pointer, size: Option<u64>) -> bool {
        let Pointer::At { base, offset } = pointer else { return false };
        let start = base.wrapping_add(offset);
        start < self.addresses.end
            && self.addresses.start < start.saturating_add(size.unwrap_or(u64::MAX))
    }
}

impl Uploads {
    /// The thread's call has returned, and queued this task if any.
    pub fn confirm(&mut self, thread: u64, task: Option<QueuedTask>) {
        let is_its = |upload: &Upload| matches!(upload.stage, Stage::Begun(it) if it == thread);
        match (self.0.iter().rposition(is_its), task) {
            (Some(index), Some(task)) => self.0[index].stage = Stage::Queued(task),
            (Some(index), None) => _ = self.0.remove(index),
            (None, _) => {}
        }
    }

    /// A write there has been reported already.
    pub fn forget_at(&mut self, address: u64) {
        self.0.retain(|upload| !upload.addresses.contains(&address));
    }

    pub fn forget_all(&mut self) {
        self.0.clear();
    }
}

/// The pitch, the width and the extent of a copy's source or target.
fn layout(shape: Shape, of_source: bool) -> Option<(u64, u64, u64)> {
    match shape {
        Shape::Linear { count, .. } => Some((count?, count?, count?)),
        Shape::Rows { dst_pitch, src_pitch, width, height } => {
            let (pitch, width) = (if of_source { src_pitch } else { dst_pitch }?, width?);
            let extent = pitch.checked_mul(height?.checked_sub(1)?)?.checked_add(width)?;
            (width <= pitch).then_some((pitch, width, extent))
        }
    }
}

/// Whether a function that the rules do not know may write or unmap the source of an upload.
fn may_touch_memory(signature: &Signature) -> bool {
    signature.header == Header::Rt
        && signature.find(|it| it.is_memory() || it == Role::Data).is_some()
}

impl Watcher {
    /// Ends the uploads that the call disturbs, and takes note of one that it starts.
    pub(super) fn before_call(
        &mut self,
        process: &Process,
        invocation: &Invocation,
        call: &Call<'_>,
        (thread, site): (u64, Site),
    ) {
        let mut written =
            |pointer, size| self.end_uploads(process, |_, upload| upload.overlaps(pointer, size));
        match *call {
            Call::Copy(copy) => {
                written(copy.dst, layout(copy.shape, false).map(|(.., extent)| extent))
            }
            Call::Fill(fill) | Call::FillWords(fill) => written(fill.dst, fill.count),
            // Where kernels and the CPU share memory, an operator may write the source.
            _ if call.is_launch() && self.judge.runs_on_device => self.end_all_uploads(process),
            Call::Free {
                family: Family::Pinned | Family::Device | Family::Media,
                pointer: Pointer::At { base, .. },
                ..
            }
            | Call::Unregister(Pointer::At { base, .. }) => {
                self.end_uploads(process, |_, upload| upload.base == base);
            }
            Call::ResetDevice { .. }
            | Call::DestroyContext(_)
            | Call::Finalize
            | Call::FinalizeReference
            | Call::CopyBatch(_)
            | Call::Value(_)
            | Call::Graph(GraphCall::Launch { .. } | GraphCall::Run { .. }) => {
                self.end_all_uploads(process)
            }
            Call::Model(ModelCall::Execute(_)) if self.judge.runs_on_device => {
                self.end_all_uploads(process)
            }
            Call::Unmodelled(_) | Call::Auxiliary(_)
                if invocation.plan.is_some_and(|it| may_touch_memory(it.signature)) =>
            {
                self.end_all_uploads(process)
            }
            _ => {}
        }
        let started = self.upload_of(call, thread, site);
        self.uploads.iter_mut().zip(started).for_each(|(all, upload)| all.0.push(upload));
    }

    fn upload_of(&mut self, call: &Call<'_>, thread: u64, site: Site) -> Option<Upload> {
        let Call::Copy(copy) = call else { return None };
        let Pointer::At { base, offset } = copy.stream.and(Some(copy.src))? else { return None };
        let (pitch, width, extent) = layout(copy.shape, true)?;
        let start = base + offset;
        let addresses = start..start.checked_add(extent)?;
        let is_cheap = self.uploads.as_ref()?.0.len() < MOST_BY_DEFAULT
            && (extent <= LONGEST_BY_DEFAULT || !arena::holds(start as usize));
        // A callback before the upload may be how the program says that the source is ready.
        if !self.sums_every_upload && (!is_cheap || self.callbacks_due > 0) {
            return None;
        }
        let stage = Stage::Begun(thread);
        let mut upload = Upload { stage, site, base, addresses, pitch, width, checksum: 0 };
        self.judge.validator.is_settled_pinned(copy.src, extent).then(|| {
            upload.checksum = upload.sum();
            upload
        })
    }

    pub(super) fn check_completed_uploads(&mut self, process: &Process) {
        self.end_uploads(process, |watcher, upload| {
            matches!(upload.stage, Stage::Queued(task) if watcher.judge.validator.has_seen_complete(task))
        });
    }

    pub(super) fn end_all_uploads(&mut self, process: &Process) {
        self.end_uploads(process, |_, _| true);
    }

    /// Judges the chosen uploads for the last time. The program has yet to see any of them complete.
    fn end_uploads(&mut self, process: &Process, is_chosen: impl Fn(&Self, &Upload) -> bool) {
        let Some(Uploads(mut pending)) = self.uploads.take() else { return };
        let ended: Vec<_> = pending.extract_if(.., |upload| is_chosen(self, upload)).collect();
        self.uploads = Some(Uploads(pending));
        let has_changed =
            |it: &Upload| matches!(it.stage, Stage::Queued(_)) && it.sum() != it.checksum;
        for upload in ended.into_iter().filter(has_changed) {
            let source = Arg::Address { base: upload.base, offset: Some(0) };
            let event = Call::SourceChanged(Pointer::at(upload.base));
            self.judge.play(threads::current(), &event, upload.site, Some(source));
            self.protect_pending(process);
        }
    }
}
