//! Queues work on pictures. A task uses its memory, its descriptions and its channel.

use super::Media;
use super::call::{Field, MediaWork};
use super::objects::{forget_fields_except, media_state, media_state_mut};
use super::pictures::{Picture, Usage, check_media_memory, null};
use super::problems::Problem;
use super::stills::{check_decoding, require_encodable};
use crate::validator::descriptors::Descriptor;
use crate::validator::prelude::*;
use crate::validator::runtime::tasks;

/// The bytes of a batch's pictures. Only fronts with an allocator name those.
#[cfg(feature = "alloc")]
type BatchUses = alloc::vec::Vec<Use>;
#[cfg(not(feature = "alloc"))]
type BatchUses = heapless::Vec<Use, 1>;

/// What a task reads, and what it writes.
pub(super) struct Footprint {
    pub memory: [Option<Use>; 2],
    pub descriptions: [Option<Id<Descriptor>>; 2],
    /// The device fills in the output's sides and strides.
    pub fills_in: bool,
}

impl Footprint {
    fn of(memory: [Option<Use>; 2], pictures: [Option<Picture>; 2]) -> Self {
        Self { memory, descriptions: pictures.map(|picture| Some(picture?.id)), fills_in: false }
    }
}

impl Media {
    pub(super) fn media_task(
        &self,
        cx: &mut AreaCx,
        channel: Handle,
        stream: Handle,
        work: &MediaWork,
    ) -> Verdict {
        let channel = self.name_channel(cx.base, cx.check, channel, ObjectKind::ImageChannel)?;
        let mut pictures = BatchUses::new();
        let Footprint { memory, descriptions: [input, output], fills_in } =
            self.check_work(cx, work, &mut pictures)?;
        let named = cx.base.name_stream(cx.check, stream)?;
        let stream = cx.base.target(cx.check, named)?.stream;
        let captured = Work::Task(TaskKind::Unknown, Uses::Resolved(&memory));
        if let Some(effect) = cx.base.divert(cx.check, stream, captured)? {
            return Ok(effect);
        }
        let [read, written] = memory;
        let length = match *work {
            MediaWork::EncodeJpeg { length, .. } => {
                cx.base.checked_use(cx.check, cx.base.place(length), Extent::bytes(0, 4), true)
            }
            _ => None,
        };
        let uses = [
            read,
            written,
            length,
            use_of_object(cx.base, input, false)?,
            use_of_object(cx.base, output, true)?,
        ];
        let uses = uses.into_iter().flatten().chain(pictures.iter().copied());
        uses.clone().for_each(|access| cx.base.check_task_use(cx.check, stream, access));
        let turn = use_of_object(cx.base, channel, true)?;
        if let Some((turn, lane)) = turn.zip(stream.map(|stream| cx.base.streams[stream].lane))
            && cx.base.order.judges_now(lane)
            && let Some(other) = cx.base.order.conflict(View::Lane(lane), turn)
        {
            let (channel, stream) = (other.task.buffer(), cx.base.order.lane_object(lane));
            let (first, task) = (other.stream, other.site);
            cx.check.flag(Problem::Shared { channel, stream, first, task });
        }
        let all = uses.chain(turn);
        let mut task = cx.base.start_task(cx.check, stream, all.clone().count())?;
        all.for_each(|access| cx.base.order.add_use(&mut task, cx.check.site, access));
        if fills_in {
            let keeps_format = self.field_number(cx.base, output, Field::Format)
                != Some(PixelFormat::UNKNOWN.0 as u32);
            let kept = &[Field::Data, Field::Format][..1 + usize::from(keeps_format)];
            forget_fields_except(cx.base, output, kept);
        }
        Ok(tasks::Effect { stream, task }.into())
    }

    fn check_work(
        &self,
        cx: &mut AreaCx,
        work: &MediaWork,
        pictures: &mut BatchUses,
    ) -> Step<Footprint> {
        Ok(match *work {
            MediaWork::Scale { input, output, crop, paste, config } => {
                let from = self.name_end(cx.base, cx.check, input, crop);
                let to = self.name_end(cx.base, cx.check, output, paste);
                let config = config.unwrap_or(Handle::Null);
                cx.base.name_descriptor(cx.check, config, ObjectKind::ResizeConfig);
                let memory = self.check_scaling(cx, from, to)?;
                Footprint::of(memory, [from.picture, to.picture])
            }
            MediaWork::Filter { filter, input, output, object } => {
                self.check_filter(cx, filter, [Some(input), output], object)?
            }
            MediaWork::Batch { inputs, outputs, count, regions, pastes, has_borders } => {
                if has_borders {
                    self.require_filters(cx, Some(AclCode::FEATURE_UNSUPPORTED))?;
                }
                let batches = [inputs, outputs]
                    .map(|it| cx.base.name_descriptor(cx.check, it, ObjectKind::PictureBatch));
                let counts = self.check_batch(cx.base, cx.check, batches, count, regions)?;
                let ends = [0, 1].map(|end| (batches[end], counts[end]));
                #[allow(clippy::let_unit_value, reason = "it can fail with no allocator")]
                self.check_pictures(cx, ends, pastes, &mut |access| _ = pictures.push(access))?;
                Footprint { memory: [None; 2], descriptions: batches, fills_in: false }
            }
            MediaWork::DecodeJpeg { data, output, jpeg } => {
                let output = self.name_picture(cx.base, cx.check, output);
                cx.check.require(data.size != Some(0), Problem::NoBytes {})?;
                self.require_decodable(cx.base, cx.check, output.and_then(|it| it.format))?;
                let needed = check_decoding(self.figures(cx.base), cx.check, jpeg, output);
                self.check_file(cx, data, output, needed)?
            }
            MediaWork::DecodePng { data, output } => {
                let output = self.name_picture(cx.base, cx.check, output);
                self.check_file(cx, data, output, None)?
            }
            MediaWork::EncodeJpeg { input, data, config, .. } => {
                let input = self.name_picture(cx.base, cx.check, input);
                cx.base.name_descriptor(cx.check, config, ObjectKind::JpegConfig);
                require_encodable(cx.check, input)?;
                let needed = input.and_then(|it| it.needed());
                let read = self.check_pixels(cx, input, needed, Usage::Input);
                let written = check_media_memory(cx, data, None, 1, Usage::Output);
                Footprint::of([read, written], [input, None])
            }
        })
    }

    fn check_file(
        &self,
        cx: &mut AreaCx,
        Bytes { pointer, size }: Bytes,
        output: Option<Picture>,
        needed: Option<u64>,
    ) -> Step<Footprint> {
        let data = pointer.ok_or_else(|| cx.check.reject(null("data")))?;
        let read = check_media_memory(cx, data, size, size.unwrap_or(1), Usage::Input);
        let written = self.check_pixels(cx, output, needed, Usage::Output);
        Ok(Footprint { fills_in: true, ..Footprint::of([read, written], [None, output]) })
    }
}

fn use_of_object(
    base: &mut Validator,
    id: Option<Id<Descriptor>>,
    write: bool,
) -> Step<Option<Use>> {
    let Some((id, state)) = id.and_then(|id| Some((id, media_state(base, id)?))) else {
        return Ok(None);
    };
    let open = || base.order.open_region(base.descriptors[id].object);
    let region = state.region.or_else(open).ok_or(TableKind::Media)?;
    media_state_mut(base, id).into_iter().for_each(|state| state.region = Some(region));
    Ok(Some(Use { region, extent: Extent::bytes(0, 1), write }))
}
