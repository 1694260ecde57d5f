//! Rounds, their medians, and the table of results.

use std::process::ExitCode;

const ROUNDS: usize = 41;

#[derive(Clone, Copy)]
pub enum Reach {
    /// A run that misses it fails.
    Limit(f64),
    AtMost(f64),
}

pub struct Table {
    broken_limits: u32,
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Table {
    pub fn start() -> Self {
        println!("| Measure | Result | Reach | From |\n|---|---|---|---|");
        Self { broken_limits: 0 }
    }

    pub fn row(&mut self, name: &str, value: f64, reach: Reach, from: &str) {
        let (Reach::Limit(most) | Reach::AtMost(most)) = reach;
        let is_met = value <= most;
        self.broken_limits += u32::from(!is_met && matches!(reach, Reach::Limit(_)));
        let verdict = if is_met { "" } else { ", **missed**" };
        println!("| {name} | {value:.2} | at most {most}{verdict} | {from} |");
    }

    /// The median ratio of the two times, in nanoseconds, that each round gives.
    pub fn compare(&mut self, name: &str, reach: Reach, round: impl FnMut() -> [f64; 2]) {
        self.ratios(name, reach, &Vec::from_iter(std::iter::repeat_with(round).take(ROUNDS)));
    }

    /// The same for rounds that have been run.
    pub fn ratios(&mut self, name: &str, reach: Reach, rounds: &[[f64; 2]]) {
        let [over, under] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
        let ratio = median(rounds.iter().map(|[over, under]| over / under));
        self.row(name, ratio, reach, &format!("{over:.0} / {under:.0} ns"));
    }

    pub fn end(self) -> ExitCode {
        if self.broken_limits == 0 {
            return ExitCode::SUCCESS;
        }
        eprintln!("{} of the limits on growth and memory are broken", self.broken_limits);
        ExitCode::FAILURE
    }
}
