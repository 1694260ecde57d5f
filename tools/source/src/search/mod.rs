//! Runs a program from one entry point after another, and along further paths, until its call sites
//! are reached or the steps are spent.

mod lives;
mod runs;
pub mod sites;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use aclguard_checker::words::for_python;
use aclguard_checker::{Diagnostic, Files, Options};
use aclguard_core::{Rule, Severity};

use self::lives::Lives;
use self::runs::{Footing, Run, rounds_to_confirm};
use self::sites::{CallGraph, Sites};
use crate::machine::chooser::{Fork, Missed, Path, Turn};
use crate::machine::entries::{Entry, Plan};
use crate::notes::Notes;
use crate::prelude::*;
use crate::starts::{self, Candidate};
use crate::verdict::Verdict;
use crate::walk::Node;

/// The bound on the steps of one run.
const MOST_STEPS: usize = 4_000_000;
/// The steps of all usual paths together, and those of each kind of detour, are this and so many more
/// for each call site.
const STEPS: [usize; 2] = [2 * MOST_STEPS, 1_000_000];
const STEPS_PER_SITE: [usize; 2] = [4000, 2000];
/// Starting a run costs about as much as this many steps.
const STEPS_TO_START: usize = 200;
/// One piece of code is given up after this many detours towards it.
const MOST_ATTEMPTS: usize = 24;

/// Where a run starts.
struct Start<'a> {
    plan: Plan<'a>,
    title: Option<String>,
    /// The paths that have been run from there.
    taken: HashSet<Path>,
}

/// Code that a run passed by.
struct Goal<'a> {
    start: usize,
    path: Rc<Path>,
    /// What that run took.
    steps: usize,
    code: Node<'a>,
    turns: Vec<Turn>,
}

struct Search<'a, 's, 'v> {
    program: &'a Program,
    /// The macros that this reading of the program assumed.
    assumed: &'s [String],
    verdict: &'s mut Verdict<'v>,
    /// The user's options, without what only the verdict heeds.
    options: &'a Options,
    /// The same, for a run that goes into the timeline.
    recorded: &'a Options,
    files: &'a dyn Files,
    sites: &'s mut Sites,
    notes: &'s mut Notes,
    graph: CallGraph<'a>,
    starts: Vec<Start<'a>>,
    entered: HashSet<Position>,
    handlers: Vec<(&'a Function, Plan<'a>)>,
    /// The second queue is for error handling, which is judged by fewer rules and so comes last.
    goals: [VecDeque<Goal<'a>>; 2],
    tried: HashSet<(usize, usize, Turn)>,
    attempts: HashMap<usize, usize>,
    steps_left: usize,
}

pub fn run(
    program: &Program,
    assumed: &[String],
    verdict: &mut Verdict<'_>,
    sites: &mut Sites,
    notes: &mut Notes,
) {
    let recorded = &Options { allowed: Vec::new(), ..verdict.options.clone() };
    let (options, files) = (&Options { recorder: None, ..recorded.clone() }, verdict.files);
    let steps_left = STEPS[0] + STEPS_PER_SITE[0] * sites.unreached.len();
    let (starts, entered, handlers, goals, tried, attempts) = Default::default();
    let graph = CallGraph::new(program);
    Search {
        program,
        assumed,
        verdict,
        options,
        recorded,
        files,
        sites,
        notes,
        graph,
        starts,
        entered,
        handlers,
        goals,
        tried,
        attempts,
        steps_left,
    }
    .search();
}

impl<'a> Search<'a, '_, '_> {
    fn search(&mut self) {
        let candidates = starts::candidates(self.program);
        let lives = Lives::new(self.program, &candidates);
        let prepared =
            |it: &Candidate<'a>| Plan { life: lives.around(it.entry), ..it.entry.into() };
        if !self.options.entries.is_empty() {
            let is_named =
                |title: &str| self.options.entries.iter().any(|it| starts::is_named(title, it));
            for entry in starts::programs(self.program).into_iter().filter(|_| is_named("main")) {
                self.start(entry.into(), None, Footing::Program);
            }
            for candidate in candidates.iter().filter(|it| is_named(&it.title)) {
                self.start(prepared(candidate), Some(&candidate.title), Footing::Function);
            }
            self.start_handlers();
            self.take_detours(false);
            return self.take_detours(true);
        }
        for entry in starts::programs(self.program) {
            let code = match entry {
                Entry::Main(main) => Some(Node::Function(main)),
                _ => None,
            };
            if self.assumed.is_empty()
                || code.is_none_or(|it| self.graph.leads_to_unreached(it, self.sites))
            {
                self.start(entry.into(), None, Footing::Program);
            }
        }
        self.start_handlers();
        self.take_detours(false);
        for candidate in candidates.iter().filter(|it| it.is_uncalled) {
            if !self.entered.contains(&candidate.at)
                && (self.assumed.is_empty() || self.leads_further(candidate))
            {
                self.start(prepared(candidate), Some(&candidate.title), Footing::Function);
            }
        }
        self.start_handlers();
        self.take_detours(false);
        for candidate in callers_first(&candidates) {
            if !self.entered.contains(&candidate.at) && self.leads_further(candidate) {
                self.start(prepared(candidate), Some(&candidate.title), Footing::Function);
            }
        }
        self.start_handlers();
        self.take_detours(false);
        self.take_detours(true);
        // What a function's callers never make it do, other callers may.
        self.attempts.clear();
        for candidate in &candidates {
            if self.code_of(candidate).is_some_and(|it| self.graph.holds_unreached(it, self.sites))
            {
                self.start(candidate.entry.into(), Some(&candidate.title), Footing::Detour);
            }
        }
        self.start_handlers();
        self.take_detours(false);
        self.take_detours(true);
    }

    fn code_of(&self, candidate: &Candidate<'a>) -> Option<Node<'a>> {
        let owner =
            if let Entry::Definition(it) = candidate.entry { it.class.as_ref() } else { None };
        let mut names = [candidate.name].into_iter().chain(owner);
        names.find_map(|name| self.graph.function_at(name, candidate.at)).map(Node::Function)
    }

    fn leads_further(&mut self, candidate: &Candidate<'a>) -> bool {
        self.code_of(candidate).is_some_and(|it| self.graph.leads_to_unreached(it, self.sites))
    }

    /// Runs the functions that were handed to code out of sight, amid what the program had made.
    fn start_handlers(&mut self) {
        for (function, plan) in std::mem::take(&mut self.handlers) {
            if !self.entered.contains(&function.at)
                && self.graph.leads_to_unreached(Node::Function(function), self.sites)
            {
                let is_lambda = function.name.contains("lambda");
                let title = if is_lambda {
                    format!("the lambda at {}", self.program.texts.describe(function.at))
                } else {
                    function.name.to_string()
                };
                self.start(plan, Some(&title), Footing::Function);
            }
        }
    }

    fn start(&mut self, plan: Plan<'a>, title: Option<&str>, footing: Footing) {
        let path = plan.path.clone();
        if let Some(title) = title {
            self.notes.entry_points.count(title, 1);
        }
        self.starts.push(Start {
            plan,
            title: title.map(str::to_owned),
            taken: HashSet::from([path.clone()]),
        });
        let steps =
            self.follow(self.starts.len() - 1, path, footing, self.steps_left.min(MOST_STEPS));
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    fn take_detours(&mut self, into_failures: bool) {
        let allowance = STEPS[1] + STEPS_PER_SITE[1] * self.sites.unreached.len();
        let mut steps_left = allowance;
        while let Some(goal) = self.goals[usize::from(into_failures)].pop_front() {
            let (id, most_steps) = (goal.code.id(), (2 * goal.steps + 50_000).min(MOST_STEPS));
            for &turn in goal.turns.iter().filter(|it| !goal.path.contains_key(&it.fork)) {
                // A long run must leave steps for the short ones, which start at the function itself.
                let is_affordable =
                    4 * goal.steps < steps_left || steps_left == allowance && !into_failures;
                let attempts = self.attempts.entry(id).or_default();
                if !is_affordable
                    || *attempts == MOST_ATTEMPTS
                    || !self.graph.leads_to_unreached(goal.code, self.sites)
                {
                    break;
                }
                let mut path = Path::clone(&goal.path);
                path.insert(turn.fork, turn.way);
                if self.tried.insert((goal.start, id, turn))
                    && self.starts[goal.start].taken.insert(path.clone())
                {
                    *attempts += 1;
                    steps_left = steps_left.saturating_sub(self.follow(
                        goal.start,
                        path,
                        Footing::Detour,
                        most_steps,
                    ));
                }
            }
        }
    }

    fn trial(&self, plan: &Plan<'a>, most_steps: usize) -> Run<'a> {
        runs::run(self.program, self.options, self.files, plan, most_steps, HashSet::new())
    }

    /// Makes one run, takes in all that it showed, and returns its steps.
    fn follow(&mut self, start: usize, path: Path, footing: Footing, most_steps: usize) -> usize {
        let plan = Plan { path, ..self.starts[start].plan.clone() };
        let mut run = self.trial(&plan, most_steps);
        let reached = std::mem::take(&mut run.world.reached);
        let new: BTreeSet<_> =
            reached.into_iter().filter(|at| self.sites.unreached.remove(at)).collect();
        self.sites.reached.extend(&new);
        let is_usual = footing != Footing::Detour && self.assumed.is_empty();
        let footing = if self.assumed.is_empty() { footing } else { Footing::Detour };
        let believed = self.believed(&plan, &run, footing, &new, most_steps);
        let (mut hidden, mut shown) = (HashSet::new(), HashSet::new());
        for ((_, diagnostic), is_believed) in
            std::mem::take(&mut run.findings).into_iter().zip(believed)
        {
            let key = (diagnostic.rule, diagnostic.place.clone());
            let is_shown = is_believed && self.verdict.add(self.in_words(diagnostic));
            if is_shown { &mut shown } else { &mut hidden }.insert(key);
        }
        if let Some(recorder) =
            self.verdict.options.recorder.as_ref().filter(|_| is_usual || !shown.is_empty())
        {
            self.starts[start].title.iter().for_each(|title| recorder.name_next_run(title));
            runs::run(self.program, self.recorded, self.files, &plan, most_steps, &hidden - &shown);
        }
        let steps = run.world.steps + STEPS_TO_START;
        self.note_leads(start, &plan, &mut run.world, steps);
        if is_usual {
            self.verdict.has_left_out_paths |= run.has_left_out_paths;
            run.world.notes.threw &= plan.is_program();
            // A script that has nothing to do with AscendCL assumed nothing worth a word.
            if run.summary.calls > 0 || run.world.notes.hit_bound {
                self.notes.absorb(run.world.notes);
            }
            self.verdict.summary.add_calls(run.summary);
        } else {
            self.notes.further_paths += u64::from(!new.is_empty());
            self.verdict.summary.calls += new.len() as u64;
            self.verdict.summary.add_skipped(&run.summary);
        }
        steps
    }

    /// Says for each of the run's findings whether it holds on a path that can happen.
    fn believed(
        &mut self,
        plan: &Plan<'a>,
        run: &Run<'a>,
        footing: Footing,
        new: &BTreeSet<Position>,
        most_steps: usize,
    ) -> Vec<bool> {
        let mut others = HashMap::<_, HashSet<_>>::new();
        let mut is_drawn_on = |path: Path, rounds, diagnostic: &Diagnostic| {
            let drawn = others.entry((path.clone(), rounds)).or_insert_with(|| {
                let findings =
                    self.trial(&Plan { path, rounds, ..plan.clone() }, most_steps).findings;
                findings.into_iter().map(|(_, it)| (it.rule, it.place)).collect()
            });
            drawn.contains(&(diagnostic.rule, diagnostic.place.clone()))
        };
        let has_rounds = run.world.notes.guessed_rounds || run.world.notes.has_endless_loop;
        let on_board = Path::from_iter(plan.path.clone().into_iter().chain([(Fork::RUN_MODE, 1)]));
        let mut has_assumed_board = false;
        let believes = |finding @ (_, it): &(_, Diagnostic)| {
            let is_error = it.severity == Severity::Error;
            if !run.believes(finding, footing, new)
                || has_rounds
                    && is_error
                    && !is_drawn_on(plan.path.clone(), rounds_to_confirm(it.rule), it)
            {
                return false;
            }
            // A board lets a model use the host's memory.
            let is_right_on_board = it.rule == Rule::IoNotDeviceMemory
                && run.world.may_be_for_board
                && !is_drawn_on(on_board.clone(), plan.rounds, it);
            has_assumed_board |= is_right_on_board;
            !is_right_on_board
        };
        let believed = run.findings.iter().map(believes).collect();
        self.notes.assumed_board |= has_assumed_board;
        believed
    }

    fn in_words(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if self.program.is_python {
            diagnostic.reword(for_python);
        }
        if !self.assumed.is_empty() {
            diagnostic.message += &format!(", in a build with `-D{}`", self.assumed.join(" -D"));
        }
        diagnostic
    }

    /// Queues the code that the run passed by, and the functions that it handed out.
    fn note_leads(&mut self, start: usize, plan: &Plan<'a>, world: &mut World<'a>, steps: usize) {
        self.entered.extend(&world.entered);
        if self.sites.unreached.is_empty() {
            return;
        }
        if plan.handler.is_none() && !world.chooser.has_failed {
            let new = world.handlers.iter().filter(|(at, _)| !self.entered.contains(at));
            self.handlers.extend(new.map(|(&at, (function, _))| {
                (*function, Plan { handler: Some(at), ..plan.clone() })
            }));
        }
        let path = Rc::new(plan.path.clone());
        let on_board = Turn { fork: Fork::RUN_MODE, way: 1, is_failure: false };
        let on_board =
            (world.acl.has_asked_run_mode && self.options.run_mode.is_none()).then_some(on_board);
        for Missed { code, is_failure, turns, condition } in
            std::mem::take(&mut world.chooser.missed)
        {
            if !self.graph.leads_to_unreached(code, self.sites) {
                continue;
            }
            let tested = condition.into_iter().flat_map(|it| Node::Expression(it).all());
            let tested: Vec<_> = tested
                .filter_map(|it| if let Node::Expression(it) = it { it.name() } else { None })
                .collect();
            let setters =
                world.chooser.guessed.iter().rev().filter(|_| !tested.is_empty() && !is_failure);
            let setters =
                setters.filter(|(branch, _)| self.graph.assigns_any(Node::Block(branch), &tested));
            let setters = setters.map(|(_, turn)| *turn).take(MOST_ATTEMPTS / 3);
            let all = on_board
                .filter(|_| condition.is_some() && !is_failure)
                .into_iter()
                .chain(setters)
                .chain(turns);
            let (failures, others) =
                all.partition(|it| it.is_failure || is_failure || world.chooser.has_failed);
            for (goals, turns) in self.goals.iter_mut().zip::<[Vec<_>; 2]>([others, failures]) {
                goals.extend((!turns.is_empty()).then(|| Goal {
                    start,
                    path: path.clone(),
                    steps,
                    code,
                    turns,
                }));
            }
        }
    }
}

/// A caller knows what it passes, so its run is worth more than one that starts at its callee.
fn callers_first<'c, 'a>(candidates: &'c [Candidate<'a>]) -> Vec<&'c Candidate<'a>> {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    candidates
        .iter()
        .enumerate()
        .for_each(|(index, it)| by_name.entry(it.name).or_default().push(index));
    let (mut finished, mut seen) = (Vec::new(), HashSet::new());
    let mut pending: Vec<_> = (0..candidates.len()).map(|index| (index, false)).collect();
    while let Some((index, is_finished)) = pending.pop() {
        if is_finished {
            finished.push(&candidates[index]);
        } else if seen.insert(index) {
            pending.push((index, true));
            let callees =
                candidates[index].mentions.names.iter().filter_map(|name| by_name.remove(name));
            pending.extend(callees.flatten().map(|callee| (callee, false)));
        }
    }
    finished.reverse();
    finished
}
