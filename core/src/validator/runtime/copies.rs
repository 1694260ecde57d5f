//! Copies.

use aclguard_hal::{CopyKind, table};

use super::problems::memory::Problem;
use super::problems::{capture_conflicts, devices};
use crate::validator::call::{CopyCall, Shape};
use crate::validator::prelude::*;

/// What the vendor asks of both addresses of a queued copy.
const COPY_ALIGNMENT: u64 = 64;
const MOST_WIDTH: u64 = 5_000_000;
const MOST_HEIGHT: u64 = 5_242_880;

/// Whether the source, and whether the target, is on the device.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Direction(bool, bool);

const HOST_TO_HOST: Direction = Direction(false, false);
const WITHIN_DEVICE: Direction = Direction(true, true);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Stated(Direction),
    /// An upload whose source the runtime copies aside during the call.
    Staged,
    Automatic,
    Unknown,
}

impl Kind {
    #[cfg_attr(feature = "std", inline(always))]
    fn of(check: &mut Check, kind: Option<i64>) -> Step<Self> {
        let Some(kind) = kind else { return Ok(Self::Unknown) };
        Ok(match kind {
            _ if kind == CopyKind::HostToHost as i64 => Self::Stated(HOST_TO_HOST),
            _ if kind == CopyKind::HostToDevice as i64 => Self::Stated(Direction(false, true)),
            _ if kind == CopyKind::DeviceToHost as i64 => Self::Stated(Direction(true, false)),
            _ if kind == CopyKind::DeviceToDevice as i64 => Self::Stated(WITHIN_DEVICE),
            _ if kind == const { table::known("ACL_MEMCPY_DEFAULT") } => Self::Automatic,
            _ if kind == const { table::known("ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE") } => Self::Staged,
            _ => return Err(check.reject(Problem::KindInvalid { kind })),
        })
    }
}

impl Direction {
    fn name(self) -> &'static str {
        match self {
            Self(false, false) => "ACL_MEMCPY_HOST_TO_HOST",
            Self(false, true) => "ACL_MEMCPY_HOST_TO_DEVICE",
            Self(true, false) => "ACL_MEMCPY_DEVICE_TO_HOST",
            Self(true, true) => "ACL_MEMCPY_DEVICE_TO_DEVICE",
        }
    }
}

/// The two ends of a copy.
#[derive(Clone, Copy)]
struct Ends {
    source: Place,
    target: Place,
}

impl Ends {
    /// The direction that the runtime settles on, if that can be told. It knows device and pinned
    /// memory, and takes the caller's word for pageable memory.
    #[cfg_attr(feature = "std", inline(always))]
    fn direction(self, check: &mut Check, kind: Kind) -> Step<Option<Direction>> {
        let stated = if let Kind::Stated(direction) = kind { Some(direction) } else { None };
        let (Some(source), Some(target)) = (self.source.family(), self.target.family()) else {
            return Ok(stated.filter(|&direction| direction != HOST_TO_HOST));
        };
        let actual = Direction(source == Family::Device, target == Family::Device);
        match stated {
            _ if source != Family::Pageable && target != Family::Pageable => Ok(Some(actual)),
            None => Ok((kind == Kind::Automatic).then_some(actual)),
            Some(stated) => {
                let fits = (source == Family::Pageable || stated.0 == actual.0)
                    && (target == Family::Pageable || stated.1 == actual.1);
                let (source, target) = (source.object_kind(), target.object_kind());
                let problem = Problem::KindPageable { stated: stated.name(), source, target };
                check.require(fits, problem)?;
                Ok(Some(stated))
            }
        }
    }

    fn is_pageable(self) -> bool {
        [self.source, self.target].iter().any(|end| end.family() == Some(Family::Pageable))
    }

    /// Whether an end that we cannot see would be on the host.
    fn may_be_pageable(self, direction: Option<Direction>) -> bool {
        let Direction(from_device, to_device) = direction.unwrap_or(HOST_TO_HOST);
        (matches!(self.source, Place::Unknown) && !from_device)
            || (matches!(self.target, Place::Unknown) && !to_device)
    }
}

/// The bytes of the source and of the target, each counted from its pointer.
#[cfg_attr(feature = "std", inline(always))]
fn extents(shape: Shape) -> (Extent, Extent) {
    match shape {
        Shape::Linear { count, .. } => {
            (Extent::bytes(0, count.unwrap_or(1)), Extent::bytes(0, count.unwrap_or(1)))
        }
        Shape::Rows { dst_pitch, src_pitch, width, height } => {
            let width = width.unwrap_or(1);
            let rows = |pitch: Option<u64>| {
                pitch.map_or(Extent::bytes(0, width), |pitch| {
                    Extent::strided(0, width, pitch, height.unwrap_or(1))
                })
            };
            (rows(src_pitch), rows(dst_pitch))
        }
    }
}

/// The wrapper's checks of a 2-D copy.
fn check_pitches(check: &mut Check, shape: Shape, kind: Option<i64>) -> Step {
    let Shape::Rows { dst_pitch, src_pitch, width, .. } = shape else { return Ok(()) };
    if let Some(width) = width {
        src_pitch.into_iter().chain(dst_pitch).try_for_each(|pitch| {
            check.require(width <= pitch, Problem::WiderThanPitch { width, pitch })
        })?;
    }
    let refused = matches!(Kind::of(check, kind)?, Kind::Stated(HOST_TO_HOST) | Kind::Staged);
    check.require(!refused, Problem::Direction2d { code: AclCode::INVALID_PARAM })
}

/// The runtime's checks of a copy's size.
#[cfg_attr(feature = "std", inline(always))]
pub(super) fn check_size(check: &mut Check, shape: Shape) -> Step {
    match shape {
        Shape::Linear { dest_max, count } => {
            exceeded(dest_max, count, Some(AclCode::RT_PARAM_INVALID))
                .map_or(Ok(()), |problem| Err(check.reject(problem)))
        }
        Shape::Rows { width, height, .. } => {
            let sides = [("height", height, MOST_HEIGHT), ("width", width, MOST_WIDTH)];
            sides.into_iter().try_for_each(|(side, size, limit)| {
                let size = size.unwrap_or(1);
                check.require(size <= limit, Problem::TooLarge2d { side, size, limit })
            })
        }
    }
}

#[inline]
pub(super) fn exceeded(
    dest_max: Option<u64>,
    count: Option<u64>,
    code: Option<AclCode>,
) -> Option<Problem> {
    let (max, count) = (dest_max?, count?);
    (count > max).then_some(Problem::ExceedsDestMax { count, max, code })
}

impl Validator<'_> {
    #[inline]
    pub(in crate::validator) fn copy(&mut self, check: &mut Check, copy: &CopyCall) -> Verdict {
        check_pitches(check, copy.shape, copy.kind)?;
        let kind = Kind::of(check, copy.kind)?;
        let named = copy.stream.map(|stream| self.name_stream(check, stream)).transpose()?;
        let ends = Ends { source: self.place(copy.src), target: self.place(copy.dst) };
        match named {
            Some(named) => self.queued_copy(check, copy, kind, ends, named),
            None => self.blocking_copy(check, copy, kind, ends),
        }
    }

    fn blocking_copy(
        &mut self,
        check: &mut Check,
        copy: &CopyCall,
        kind: Kind,
        ends: Ends,
    ) -> Verdict {
        check_size(check, copy.shape)?;
        if let Shape::Rows { .. } = copy.shape {
            let problem = Problem::Direction2d { code: AclCode::RT_FEATURE_NOT_SUPPORT };
            check.require(kind != Kind::Stated(WITHIN_DEVICE), problem)?;
            if kind == Kind::Automatic {
                self.current(check)?;
            }
            let crosses = ends.direction(check, kind)?.is_none_or(|Direction(from, to)| from != to);
            check.require(crosses, Problem::Direction2d { code: AclCode::RT_PARAM_INVALID })?;
        } else if is_onto_itself(copy) {
            return Err(Stop::NoEffect);
        }
        self.check_blocking_call(check)?;
        let uses = self.copy_uses(check, copy, kind, ends);
        self.use_on_host(check, uses)
    }

    /// A blocking copy or fill needs a context, and no capture there that forbids it.
    pub(super) fn check_blocking_call(&mut self, check: &mut Check) -> Step {
        let context = self.current(check)?.context;
        self.forbidding_capture(check.thread, context).map_or(Ok(()), |began| {
            Err(check.reject(capture_conflicts::Problem::UnsafeCall { began }))
        })
    }

    /// With pageable memory the runtime waits for the stream, and then makes a blocking copy.
    pub(super) fn check_pageable_copy(
        &mut self,
        check: &mut Check,
        named: Named,
        current: Current,
    ) -> Step {
        self.refuse_in_capture(check, named, |stream, since| {
            capture_conflicts::Problem::PageableCopy { stream, since }
        })?;
        let Some(began) = self.forbidding_capture(check.thread, current.context) else {
            return Ok(());
        };
        if let Some(stream) = self.stream_in(check, named, current)?.filter(|_| !check.refuses()) {
            let wait = self.order.begin_wait(Scope::Lane(self.streams[stream].lane));
            self.order.end_wait(wait, self.streams[stream].host_can_wait, check.site, check.sink);
        }
        Err(check.reject(capture_conflicts::Problem::UnsafeAsync { began }))
    }

    #[inline]
    fn queued_copy(
        &mut self,
        check: &mut Check,
        copy: &CopyCall,
        kind: Kind,
        ends: Ends,
        named: Named,
    ) -> Verdict {
        if let Shape::Rows { .. } = copy.shape {
            self.require_context_for_null(check, named)?;
        }
        check_size(check, copy.shape)?;
        let current = self.current_as_it_is(check)?;
        let direction = self.check_ends(check, copy, kind, ends)?;
        let may_block =
            kind != Kind::Staged && direction.is_none_or(|Direction(from, to)| from != to);
        if may_block && ends.is_pageable() {
            self.check_pageable_copy(check, named, current)?;
            let uses = self.copy_uses(check, copy, kind, ends);
            let then = Then::Copy { uses, is_pageable: true };
            return self.wait_for_named(check, named, Some(FOREVER), then);
        }
        if may_block && ends.may_be_pageable(direction) && self.captured_since(named).is_none() {
            // It may be a task or a blocking copy. Only what is wrong with both is reported.
            let stream = self.stream_in(check, named, current)?;
            let scope = stream.map_or(Scope::Nothing, |id| Scope::Lane(self.streams[id].lane));
            let uses = self.copy_uses(check, copy, kind, ends);
            let then = Then::Copy { uses, is_pageable: false };
            return self.begin_host_wait(check, scope, None, None, then);
        }
        let stream = self.target_in(check, named, current)?.stream;
        let [source, target] = self.copy_uses(check, copy, kind, ends);
        if kind == Kind::Staged {
            self.check_host_uses(check, &[source]);
            return self.queue_task(check, stream, TaskKind::Other, &[target]);
        }
        self.queue_task(check, stream, TaskKind::Other, &[source, target])
    }

    /// Judges the two ends of a queued copy, and returns its direction.
    #[cfg_attr(feature = "std", inline(always))]
    fn check_ends(
        &self,
        check: &mut Check,
        copy: &CopyCall,
        kind: Kind,
        ends: Ends,
    ) -> Step<Option<Direction>> {
        let is_2d = matches!(copy.shape, Shape::Rows { .. });
        let direction = match (kind, self.settings.run_mode) {
            (Kind::Staged, RunMode::Host) => {
                if let (Some(source), Some(target)) = (ends.source.family(), ends.target.family()) {
                    let problem = Problem::StagedEnds {
                        source: source.object_kind(),
                        target: target.object_kind(),
                    };
                    check.require(source != Family::Device && target == Family::Device, problem)?;
                }
                Some(Direction(false, true))
            }
            (Kind::Staged, RunMode::Device) => Some(Direction(false, true)),
            (_, RunMode::Host) => ends.direction(check, kind)?,
            (Kind::Stated(direction), RunMode::Device) => Some(direction),
            (Kind::Automatic | Kind::Unknown, RunMode::Device) => None,
        };
        if direction == Some(HOST_TO_HOST) && self.settings.run_mode == RunMode::Host {
            let in_2d = Problem::Direction2d { code: AclCode::RT_PARAM_INVALID };
            return Err(check.reject(if is_2d { in_2d } else { Problem::AsyncHostToHost {} }));
        }
        if !is_2d && is_onto_itself(copy) {
            return Err(Stop::NoEffect);
        }
        if !is_2d {
            self.check_alignment(check, ends.source, "source");
            self.check_alignment(check, ends.target, "destination");
        }
        Ok(direction)
    }

    /// The checks above, for a copy that is surely one task: between allocations of the runtime's.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn routine_copy(
        &self,
        check: &mut Check,
        copy: &CopyCall,
    ) -> Option<[Option<Use>; 2]> {
        let ends = Ends { source: self.place(copy.src), target: self.place(copy.dst) };
        let is_known =
            |end| matches!(end, Place::Live { family: Family::Device | Family::Pinned, .. });
        let (Shape::Linear { .. }, Ok(kind @ Kind::Stated(_))) =
            (copy.shape, Kind::of(check, copy.kind))
        else {
            return None;
        };
        (is_known(ends.source) && is_known(ends.target)).then_some(())?;
        check_size(check, copy.shape).ok()?;
        self.check_ends(check, copy, kind, ends).ok()?;
        Some(self.copy_uses(check, copy, kind, ends))
    }

    /// Only an offset is judged, into memory that the vendor promises to align. A board does not
    /// promise that for pinned memory.
    #[cfg_attr(feature = "std", inline(always))]
    fn check_alignment(&self, check: &mut Check, end: Place, side: &'static str) {
        if let Place::Live { buffer, offset, .. } = end
            && !offset.is_multiple_of(COPY_ALIGNMENT)
            && let BufferKind::Allocated(family) = self.buffers[buffer].kind
            && (family == Family::Device
                || (family == Family::Pinned && self.settings.run_mode == RunMode::Host))
        {
            check.flag(Problem::Unaligned { buffer: self.buffer_object(buffer), side, offset });
        }
    }

    /// Reports what the runtime lets pass, and returns the bytes read and written.
    #[cfg_attr(feature = "std", inline(always))]
    fn copy_uses(
        &self,
        check: &mut Check,
        copy: &CopyCall,
        kind: Kind,
        ends: Ends,
    ) -> [Option<Use>; 2] {
        if let (Kind::Stated(stated), RunMode::Host) = (kind, self.settings.run_mode) {
            for (place, on_device, side) in
                [(ends.source, stated.0, "source"), (ends.target, stated.1, "destination")]
            {
                if let Place::Live { buffer, family, .. } = place
                    && on_device != (family == Family::Device)
                {
                    let buffer = self.buffer_object(buffer);
                    check.flag(Problem::KindMismatch { stated: stated.name(), buffer, side });
                }
            }
        }
        if let Ends {
            source: Place::Live { buffer: source, family: Family::Device, .. },
            target: Place::Live { buffer: target, family: Family::Device, .. },
        } = ends
            && let one = self.buffers[source].ownership.device
            && let other = self.buffers[target].ownership.device
            // Either device may be the one that copies.
            && let Some((from, to)) =
                self.unreachable_peer(other, one).and(self.unreachable_peer(one, other))
            && self.settings.chip.is_some_and(|chip| !chip.copies_between_devices_freely())
        {
            let source = self.buffer_object(source);
            let target = self.buffer_object(target);
            check.flag(devices::Problem::PeerNotEnabled { source, from, target, to });
        }
        let (read, written) = extents(copy.shape);
        if let Shape::Linear { dest_max, .. } = copy.shape {
            self.check_dest_max(check, ends.target, dest_max, written);
        }
        let source = self.checked_use(check, ends.source, read, false);
        [source, self.checked_use(check, ends.target, written, true)]
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn check_dest_max(
        &self,
        check: &mut Check,
        target: Place,
        dest_max: Option<u64>,
        written: Extent,
    ) {
        if let (Place::Live { buffer, offset, .. }, Some(max)) = (target, dest_max)
            && let Some(room) =
                self.buffers[buffer].size().and_then(|size| size.checked_sub(offset))
            && (written.end..max).contains(&room)
            && self.buffers[buffer].kind != BufferKind::Registered
        {
            let buffer = self.buffer_object(buffer);
            check.flag(Problem::DestMaxOverstated { buffer, max, room });
        }
    }

    /// The capture, if any, whose mode forbids this thread a blocking copy or fill.
    pub(in crate::validator) fn forbidding_capture(
        &self,
        thread: u64,
        context: Option<Id<Context>>,
    ) -> Option<Site> {
        self.areas().find_map(|area| area.forbids_blocking(self, thread, context))
    }
}

/// The runtime returns 0 for a copy onto itself, and does nothing.
fn is_onto_itself(copy: &CopyCall) -> bool {
    matches!(copy.src, Pointer::At { .. }) && copy.src == copy.dst
}
