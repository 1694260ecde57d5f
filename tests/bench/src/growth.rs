//! That a call costs no more beside idle objects, in an old process, or behind a long chain.

use anyhow::Result;

use crate::table::{Reach, Table, median};
use crate::work::{ALL_WORK, Load, Work, Workshop};

const ROUNDS: usize = 21;

pub fn measure(table: &mut Table) -> Result<()> {
    let base =
        Load { idle_streams: 190, idle_buffers: 10_000, past_calls: 1_000_000, ..Load::of(16) };
    let with_graphs = Load { idle_graphs: 100, ..base };
    for (name, less, more) in [
        (
            "1,975 idle streams / 197",
            Load { idle_streams: 197, ..base },
            Load { idle_streams: 1975, ..base },
        ),
        ("100,000 idle buffers / 10,000", base, Load { idle_buffers: 100_000, ..base }),
        ("1,000 idle graphs / 100", with_graphs, Load { idle_graphs: 1000, ..base }),
        ("10 million past calls / 1 million", base, Load { past_calls: 10_000_000, ..base }),
    ] {
        let more = Workshop::new(more);
        let growth = ALL_WORK.map(|work| {
            // A new one for each kind of call, or the rounds themselves would age it.
            let less = Workshop::new(less);
            median((0..ROUNDS).map(|_| more.time(work) / less.time(work)))
        });
        let worst = growth.into_iter().fold(0.0, f64::max);
        table.row(name, worst, Reach::Limit(1.5), "the worst of 5 kinds of call");
    }
    let [many, few] = [100_000, 1000].map(|buffers| Workshop::new(Load::of(buffers)));
    table.compare("Free and allocate among 100,000 buffers / 1,000", Reach::AtMost(3.0), || {
        [&many, &few].map(|it| it.time(Work::FreeAndAllocate))
    });
    let chain = Workshop::new(Load::of(16));
    table.compare("A chain of 100,000 event waits / 10,000", Reach::Limit(1.5), || {
        [100_000, 10_000].map(|waits| chain.time_steps(Work::RecordAndWait, waits))
    });
    Ok(())
}
