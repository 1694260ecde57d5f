//! The state of loaded models.

use alloc::format;

use super::Models;
use super::records::Facts;
use crate::validator::inspect::{Section, Tone, Words, counted};
use crate::validator::prelude::*;
use crate::validator::runtime::inspect::on_device;

impl Models<'_> {
    pub(super) fn describe_models(
        &self,
        base: &mut Validator,
        words: Words,
        most: usize,
    ) -> Section {
        Section::of("Models", self.table.ids().collect(), most, |id| {
            let model = &self.table[id];
            let run = base.order.in_flight(View::Host, model.region, Extent::EVERYTHING);
            let status = match run {
                _ if model.orphaned.is_some() => ("orphaned", Tone::Troubled),
                Some(_) => ("running", Tone::Busy),
                None => ("loaded", Tone::Quiet),
            };
            let tensors = model.is_described.then(|| {
                let count = |side| Facts(&base.properties, model.facts).count(side);
                let inputs = counted(count(Side::Input), "input");
                format!("{inputs} and {}", counted(count(Side::Output), "output"))
            });
            let run = run.map(|run| {
                format!("queued on {} by {}", words.object(run.stream), words.site(run.site))
            });
            let subscribed =
                model.subscription.map(|it| format!("subscribed since {}", words.site(it.since)));
            let row = words.row(model.object, status).with(on_device(base, model.device));
            row.with(tensors).with(run).with(subscribed)
        })
    }
}
