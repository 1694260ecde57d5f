//! One run with its findings held back, and which of those can be believed.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::mem::take;
use std::rc::Rc;

use aclguard_checker::player::{Held, Outlet, Player};
use aclguard_checker::sources::token_of;
use aclguard_checker::vendor::{self, Vendor};
use aclguard_checker::{Diagnostic, Files, Options, Place, Summary};
use aclguard_core::internal::{Lent, Validator};
use aclguard_core::{Finding, Rule, Severity};
use aclguard_hal::RunMode;

use crate::library::Circumstances;
use crate::machine::chooser::Fork;
use crate::machine::entries::{self, Plan};
use crate::machine::guesses::{ROUNDS, Rounds};
use crate::prelude::*;

/// Source code does not say which machine it is for, so no device id that any has is wrong.
const DEVICES: u32 = 64;

pub struct Run<'a> {
    pub findings: Vec<(Finding, Diagnostic)>,
    pub summary: Summary,
    pub has_left_out_paths: bool,
    pub world: World<'a>,
}

/// How far a run's path follows from the program alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Footing {
    /// It is the usual path from `main`, or from the top of a script.
    Program,
    /// It is the usual path through a function, whose inputs are unknown.
    Function,
    /// It was chosen to reach more calls, and says nothing of the others.
    Detour,
}

/// `hidden` names the findings to leave out of the timeline.
pub fn run<'a>(
    program: &'a Program,
    options: &'a Options,
    files: &'a dyn Files,
    plan: &Plan<'a>,
    most_steps: usize,
    hidden: HashSet<(Rule, Place)>,
) -> Run<'a> {
    let mut settings = vendor::settings(options, DEVICES);
    if plan.path.contains_key(&Fork::RUN_MODE) {
        settings.run_mode = RunMode::Device;
    }
    let mut validator = Validator::new(settings, Lent::growing());
    if options.chip.is_none() {
        validator.doubt_chip();
    }
    let player = Player::new(validator, options, Outlet::Held(Held { hidden, ..Held::default() }));
    let vendor = Rc::new(RefCell::new(Vendor::new(player, settings, files)));
    let mut world = entries::run(program, &vendor, plan.clone(), most_steps);
    let player = &mut vendor.borrow_mut().player;
    // A wait may be open only because we stopped following the thread that ends it.
    if !world.notes.hit_bound {
        player.end();
    }
    world.notes.assumed_board = player.has_assumed_board;
    let held =
        if let Outlet::Held(held) = &mut player.outlet { take(held) } else { Held::default() };
    let has_left_out_paths = held.shown.has_left_out_paths;
    Run { findings: held.findings, summary: take(&mut player.summary), has_left_out_paths, world }
}

fn is_about_order(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        RaceStreams
            | RaceHost
            | FreeInFlight
            | PageableCopyAsWait
            | OutputReadEarly
            | WorkMemoryRace
            | UnloadInFlight
            | CommDestroyInFlight
            | ExecuteConcurrent
            | DvppDescInFlight
            | DvppChannelShared
            | VdecReleaseEarly
            | StreamWrongContext
    )
}

fn is_about_lifetime(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        MemoryStale
            | HandleStale
            | FreeInvalid
            | WrapperStale
            | TensorStale
            | ExecutorStale
            | CommStale
            | DatasetDanglingBuffer
            | IoNotDeviceMemory
    )
}

/// Whether it rests on a number or a NULL, which a guess far from the call may have chosen.
fn is_about_value(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        DatasetIndex
            | WrapperNull
            | NullArgument
            | DvppNullArgument
            | OperatorNull
            | HcclNull
            | HcclArgument
            | ExecuteNullDataset
            | WorkspaceMissing
            | AllocSize
            | CopyOutOfBounds
            | CopyExceedsDestMax
            | DeviceIdRange
            | TensorListIndex
    )
}

/// The fewest rounds of unknown loops with which a finding of this rule must still be drawn. Work may
/// go on for any number of rounds, but a count that indexes or sizes something may well be 1.
pub fn rounds_to_confirm(rule: Rule) -> Rounds {
    let of_others = match rule {
        _ if is_about_order(rule) => ROUNDS,
        _ if is_about_value(rule) => 1,
        _ => 2,
    };
    Rounds { of_facts: 1, of_others }
}

impl Run<'_> {
    fn circumstances(&self, finding: &Finding) -> Vec<Circumstances> {
        let tokens = [finding.site()].into_iter().chain(finding.related()).map(token_of);
        tokens
            .filter_map(|token| self.world.acl.calls.get(token.checked_sub(1)?).copied())
            .collect()
    }

    /// `new` has the sites that no earlier run reached.
    pub fn believes(
        &self,
        (finding, words): &(Finding, Diagnostic),
        footing: Footing,
        new: &BTreeSet<Position>,
    ) -> bool {
        let (calls, rule) = (self.circumstances(finding), finding.rule());
        let is_judged = |it: &&Circumstances| {
            it.stage == Stage::Checking || it.stage == Stage::FollowingUp && is_about_order(rule)
        };
        let Some(own) = calls.first().filter(is_judged) else { return false };
        // What keeps a pool small may be one of the counts that we guessed.
        let is_limit = matches!(rule, Rule::StreamLimit | Rule::EventLimit | Rule::NotifyLimit);
        if is_limit && footing != Footing::Program && self.world.notes.guessed_rounds {
            return false;
        }
        // A branch that we chose for one rank may be taken by all.
        if rule == Rule::RankMismatch && footing == Footing::Detour {
            return false;
        }
        // We chose the order of the set-up, so only its objects are certain, and not their state.
        let is_prepared = calls.iter().any(|it| it.stage != Stage::Checking);
        if is_prepared && !is_about_order(rule) && !is_about_lifetime(rule) {
            return false;
        }
        // Clean-up after a failure often meets NULL, and may rightly skip a wait.
        if own.has_failed && (!is_about_lifetime(rule) || own.may_have_ended) {
            return false;
        }
        // A branch that the function's callers never ask for may make what a later call only tolerates.
        let is_outside_branch =
            || calls.iter().any(|it| !self.tested_by(it).is_subset(&self.tested_by(own)));
        if footing != Footing::Program
            && words.severity == Severity::Warning
            && !is_about_order(rule)
            && is_outside_branch()
        {
            return false;
        }
        match footing {
            Footing::Program => true,
            Footing::Function => self.rests_on_one_choice(&calls),
            Footing::Detour => {
                // The branch that releases it, or gives it its value, may go with the one that we chose.
                let is_sure = !finding.is_leak()
                    && (!is_about_value(rule)
                        || words.callers.is_empty()
                        || calls.iter().all(|it| new.contains(&it.at)) && calls.len() > 1);
                is_sure
                    && calls.iter().any(|it| new.contains(&it.at))
                    && self.rests_on_one_choice(&calls)
            }
        }
    }

    fn tested_by(&self, call: &Circumstances) -> HashSet<&Value> {
        self.world.chooser.tested_by(call.guard)
    }

    /// Two unrelated guesses may exclude each other, in ways that we cannot see.
    fn rests_on_one_choice(&self, calls: &[Circumstances]) -> bool {
        let tested: Vec<_> = calls.iter().map(|it| self.tested_by(it)).collect();
        tested.iter().any(|widest| tested.iter().all(|it| it.is_subset(widest)))
    }
}
