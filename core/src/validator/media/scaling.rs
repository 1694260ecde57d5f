//! The geometry of a resize, a crop or a paste. The device judges it, after the call has returned 0.

use super::Media;
use super::call::Field;
use super::figures::{
    Figures, Formats, LARGE_SIDE, SMALLEST_PICTURE, STEP, WIDTH_STRIDES, round_up,
};
use super::pictures::{Picture, Usage};
use super::problems::Problem;
use crate::validator::prelude::*;

const SIDES: [&str; 2] = ["width", "height"];

/// A region's first and last column, and row.
#[derive(Clone, Copy)]
pub(super) struct Area {
    object: Object,
    edges: [[Option<u32>; 2]; 2],
}

impl Area {
    fn sides(self) -> [Option<u32>; 2] {
        self.edges.map(|[first, last]| Some(last?.saturating_add(1).saturating_sub(first?)))
    }
}

/// One end of the work.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub picture: Option<Picture>,
    /// `None` for the whole picture, and `Some(None)` for an unknown part.
    pub area: Option<Option<Area>>,
}

impl End {
    fn sides(self) -> [Option<u32>; 2] {
        let sides = self.area.map_or(self.picture.map(|it| it.sides), |area| area.map(Area::sides));
        sides.unwrap_or_default()
    }
}

impl Media {
    pub(super) fn name_end(
        &self,
        base: &Validator,
        check: &mut Check,
        picture: Handle,
        area: Option<Handle>,
    ) -> End {
        let picture = self.name_picture(base, check, picture);
        let area = area.map(|area| {
            let id = base.name_descriptor(check, area, ObjectKind::Region)?;
            let edges = [[Field::Left, Field::Right], [Field::Top, Field::Bottom]]
                .map(|pair| pair.map(|edge| self.field_number(base, Some(id), edge)));
            Some(Area { object: base.descriptors[id].object, edges })
        });
        End { picture, area }
    }

    pub(super) fn check_scaling(
        &self,
        cx: &mut AreaCx,
        from: End,
        to: End,
    ) -> Step<[Option<Use>; 2]> {
        let figures = self.figures(cx.base);
        require_format(cx.check, from.picture, figures.inputs, "input")?;
        require_format(cx.check, to.picture, figures.outputs, "output")?;
        let output = (to, figures.largest_output, figures.needs_even_outputs);
        for (end, largest, must_be_even) in [(from, figures.largest_input, true), output] {
            if let Some(picture) = end.picture {
                check_sides(cx.check, &picture, largest, must_be_even);
                check_strides(cx.check, figures, &picture);
            }
            if let Some(area) = end.area.flatten() {
                check_area(cx.check, figures, area, end.picture);
            }
        }
        from.picture.into_iter().for_each(|picture| check_large(cx.check, figures, &picture));
        check_scale(cx.check, figures, from, to);
        let paste = to.area.flatten();
        if let Some(Area { object, edges: [[Some(left), _], _] }) = paste
            && figures.aligns_pastes
            && left % STEP != 0
        {
            cx.check.flag(Problem::PasteLeft { region: object, left, below: left / STEP * STEP });
        }
        let [read, written] = [(from, Usage::Input), (to, Usage::Output)].map(|(end, usage)| {
            let needed = end.picture.and_then(|it| it.needed());
            self.check_pixels(cx, end.picture, needed, usage)
        });
        Ok([read, if to.area.is_some() { pasted(written, to) } else { written }])
    }
}

pub(super) fn require_format(
    check: &mut Check,
    picture: Option<Picture>,
    formats: Option<Formats>,
    role: &'static str,
) -> Step {
    let (Some(Picture { object, format: Some(format), .. }), Some(formats)) = (picture, formats)
    else {
        return Ok(());
    };
    check.require(
        formats.has(format),
        Problem::ScaleFormat { picture: object, role, format, takes: formats.1 },
    )
}

/// Pastes side by side do not race, so only the first pixel of one is tracked.
fn pasted(whole: Option<Use>, End { picture, area }: End) -> Option<Use> {
    let (whole, picture, [[left, _], [top, _]]) = (whole?, picture?, area??.edges);
    let row = u64::from(top?) * u64::from(picture.strides[0]?);
    let offset = row.checked_add(u64::from(left?) * u64::from(picture.layout?.pixel_bytes))?;
    let start = whole.extent.start.checked_add(offset).filter(|&it| it < whole.extent.end)?;
    Some(Use { extent: Extent::bytes(start, 1), ..whole })
}

fn check_sides(
    check: &mut Check,
    picture: &Picture,
    largest: Option<[u32; 2]>,
    must_be_even: bool,
) {
    let Some(largest) = largest else { return };
    let pairs = picture
        .layout
        .map_or([false; 2], |it| [it.pairs_columns, it.pairs_columns && it.pairs_rows]);
    for axis in 0..2 {
        let Some(value) = picture.sides[axis] else { continue };
        let (side, least, most) = (SIDES[axis], SMALLEST_PICTURE[axis], largest[axis]);
        if !(least..=most).contains(&value) {
            check.flag(Problem::SideRange { picture: picture.object, side, value, least, most });
        } else if must_be_even && pairs[axis] && value % 2 != 0 {
            check.flag(Problem::OddSide { picture: picture.object, side, value });
        }
    }
}

fn check_large(check: &mut Check, figures: &Figures, picture: &Picture) {
    if let Some((format, formats)) = picture.format.zip(figures.large_inputs)
        && picture.sides.iter().any(|&side| side > Some(LARGE_SIDE))
        && !formats.has(format)
    {
        check.flag(Problem::LargeFormat { picture: picture.object, format, takes: formats.1 });
    }
}

pub(super) fn check_strides(check: &mut Check, figures: &Figures, picture: &Picture) {
    let Some(layout) = picture.layout else { return };
    let is_known = figures.strides.is_some();
    let steps = [if is_known { STEP } else { 1 }, figures.height_step(layout)];
    let [width, height] = picture.sides.map(|side| side.unwrap_or(0));
    let least = [figures.least_width_stride(layout, width), round_up(height, steps[1])];
    for axis in 0..2 {
        let Some(stride) = picture.strides[axis] else { continue };
        let (object, side, most) = (picture.object, SIDES[axis], *WIDTH_STRIDES.end());
        if stride < least[axis] || stride % steps[axis] != 0 {
            let right = round_up(stride, steps[axis]).max(least[axis]);
            let why = if stride < least[axis] { "too small" } else { "not aligned" };
            check.flag(Problem::Stride { picture: object, side, stride, why, right });
        } else if is_known && stride > most {
            check.flag(Problem::StrideAbove { picture: object, side, stride, most });
        }
    }
}

fn check_area(check: &mut Check, figures: &Figures, area: Area, picture: Option<Picture>) {
    let region = area.object;
    for (axis, names) in [["left", "right"], ["top", "bottom"]].into_iter().enumerate() {
        let [first, last] = area.edges[axis];
        if let Some((last, picture)) = last.zip(picture)
            && let Some(length) = picture.sides[axis].filter(|&length| last >= length)
        {
            let (picture, edge, side) = (picture.object, names[1], SIDES[axis]);
            check.flag(Problem::Outside { region, picture, edge, last, side, length });
        }
        let least = SMALLEST_PICTURE[axis];
        if let Some(value) = area.sides()[axis].filter(|&value| value < least)
            && figures.largest_input.is_some()
        {
            check.flag(Problem::RegionSmall { region, side: SIDES[axis], value, least });
        }
        for (edge, value, parity) in [(names[0], first, 0), (names[1], last, 1)] {
            if let Some(value) = value.filter(|it| figures.needs_even_regions && it % 2 != parity) {
                let right = value.checked_sub(1).unwrap_or(1);
                check.flag(Problem::Parity { region, edge, value, right });
            }
        }
    }
}

fn check_scale(check: &mut Check, figures: &Figures, from: End, to: End) {
    let Some([shrink, grow]) = figures.scales else { return };
    for (side, pair) in SIDES.into_iter().zip(from.sides().into_iter().zip(to.sides())) {
        if let (Some(from @ 1..), Some(to @ 1..)) = pair {
            let (least, most) = (from.div_ceil(shrink), from.saturating_mul(grow));
            if !(least..=most).contains(&to) {
                check.flag(Problem::Scale { side, from, to, least, most });
            }
        }
    }
}
