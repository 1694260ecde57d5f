//! Colour conversion, pyramids, lookup tables, borders and histograms.

use super::Media;
use super::call::Filter;
use super::figures::{Figures, Formats};
use super::pictures::{Picture, Usage};
use super::problems::Problem;
use super::scaling::{check_strides, require_format};
use super::tasks::Footprint;
use crate::validator::prelude::*;

impl Filter {
    /// The formats of its input and of its output, on the chip that is known to have it.
    fn formats(self, figures: &Figures) -> [Option<Formats>; 2] {
        match self {
            Self::Convert | Self::Border => [figures.inputs, figures.outputs],
            Self::Halve => [Some(Formats::GREY); 2],
            Self::Map => [Some(Formats::MAPPED), None],
            Self::Count => [Some(Formats::COUNTED), None],
        }
    }
}

/// The library's own comparison of the two pictures.
fn require_alike(check: &mut Check, filter: Filter, input: Picture, output: Picture) -> Step {
    let formats = [input, output].map(|it| it.format.map(|format| format.0 as u32));
    let fields = [
        ("width", input.sides[0], output.sides[0]),
        ("height", input.sides[1], output.sides[1]),
        ("format", formats[0], formats[1]),
        ("width stride", input.strides[0], output.strides[0]),
        ("height stride", input.strides[1], output.strides[1]),
    ];
    let compared = match filter {
        Filter::Convert => &fields[..2],
        Filter::Map => &fields,
        Filter::Halve | Filter::Border | Filter::Count => return Ok(()),
    };
    compared.iter().try_for_each(|&(what, wanted, given)| {
        let Some((wanted, given)) = wanted.zip(given) else { return Ok(()) };
        let is_left_open = filter == Filter::Convert && given == 0;
        let problem = Problem::Unlike { picture: output.object, what, given, wanted };
        check.require(given == wanted || is_left_open, problem)
    })
}

impl Media {
    /// `code` is the call's answer on a chip without filters, unless that is NULL.
    pub(super) fn require_filters(&self, cx: &mut AreaCx, code: Option<AclCode>) -> Step {
        let lacks_filters = self.figures(cx.base).has_filters == Some(false);
        let chip = cx.base.settings.chip.filter(|_| lacks_filters);
        chip.map_or(Ok(()), |chip| Err(cx.check.reject(Problem::NoFilters { chip, code })))
    }

    pub(super) fn check_filter(
        &self,
        cx: &mut AreaCx,
        filter: Filter,
        pictures: [Option<Handle>; 2],
        object: Handle,
    ) -> Step<Footprint> {
        self.require_filters(cx, Some(AclCode::FEATURE_UNSUPPORTED))?;
        let figures = self.figures(cx.base);
        let [from, to] = pictures.map(|it| self.name_picture(cx.base, cx.check, it?));
        let kind = match filter {
            Filter::Count => ObjectKind::Histogram,
            Filter::Map => ObjectKind::LookupTable,
            Filter::Border | Filter::Convert | Filter::Halve => ObjectKind::BorderConfig,
        };
        let object = cx.base.name_descriptor(cx.check, object, kind);
        if figures.has_filters == Some(true) {
            let [inputs, outputs] = filter.formats(figures);
            require_format(cx.check, from, inputs, "input")?;
            require_format(cx.check, to, outputs, "output")?;
            from.zip(to).map_or(Ok(()), |(from, to)| require_alike(cx.check, filter, from, to))?;
        }
        // The device fills in what an output leaves at 0. No alignment is known for these tasks.
        for picture in from.iter().chain(to.iter().filter(|it| !it.is_left_open())) {
            check_strides(cx.check, Figures::of(None), picture);
        }
        let memory = [(from, Usage::Input), (to, Usage::Output)].map(|(picture, usage)| {
            let needed = picture.and_then(|it| it.needed()).filter(|&bytes| bytes > 0);
            self.check_pixels(cx, picture, needed, usage)
        });
        // A table and a border are copied at the call, but the task writes a histogram.
        let written = if filter == Filter::Count { object } else { to.map(|it| it.id) };
        let fills_in = to.is_some_and(|it| it.is_left_open());
        Ok(Footprint { memory, descriptions: [from.map(|it| it.id), written], fills_in })
    }
}
