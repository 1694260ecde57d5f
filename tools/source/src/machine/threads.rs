//! The program's threads. One runs at a time: a new one at once, and each until it has to wait.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use aclguard_checker::sources::Chain;
use aclguard_checker::vendor::Vendor;

use super::chooser::Guard;
use crate::prelude::*;

pub const MAIN: u64 = 1;
const MOST_LIVE_THREADS: usize = 64;
const MOST_THREADS: u64 = 1000;

/// The program's threads, and the locks and signals between them.
#[derive(Default)]
pub struct Threads {
    started: u64,
    /// The threads that have started and not ended, besides the main one.
    live: BTreeSet<u64>,
    /// The threads that have yet to get their first turn.
    starting: Vec<Start>,
    /// Counts the events that could end another thread's wait.
    activity: u64,
    /// The main thread waits for something that only another thread can do.
    main_is_stuck: bool,
    /// Each lock's holder, and how many times it has taken the lock.
    locks: HashMap<Value, (u64, u32)>,
    /// The counts of semaphores, events and condition variables.
    signals: HashMap<Value, i64>,
    /// The cell of each thread's result.
    results: HashMap<u64, Cell>,
}

impl Threads {
    /// Whether this thread, which is not the main one, has started and not ended.
    pub fn is_live(&self, thread: u64) -> bool {
        self.live.contains(&thread)
    }

    /// Restarts the timer of every wait, since something happened that may end it.
    pub fn wake(&mut self) {
        self.activity += 1;
    }

    pub fn signal(&mut self, signal: &Value) {
        self.set_count(signal, self.count(signal) + 1);
        self.wake();
    }

    pub fn is_signal(&self, value: &Value) -> bool {
        self.signals.contains_key(value)
    }

    pub fn count(&self, signal: &Value) -> i64 {
        self.signals.get(signal).copied().unwrap_or(0)
    }

    pub fn set_count(&mut self, signal: &Value, count: i64) {
        self.signals.insert(signal.clone(), count);
    }

    fn end(&mut self, thread: u64) {
        self.live.remove(&thread);
        self.locks.retain(|_, (holder, _)| *holder != thread);
    }
}

/// A function with its arguments.
pub type Job = (Value, Vec<Passed>);

struct Start {
    thread: u64,
    jobs: Vec<Job>,
    at: Position,
    callers: Option<Rc<Chain>>,
    /// The stream whose host function it runs.
    serves: Option<Value>,
    guard: Guard,
}

/// How long to wait while nothing happens. The wait that is less sure to end gives up first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// A wait for time to pass, or for a flag that code out of our sight may set.
    Short = 6,
    /// A wait for another thread, or for the device.
    Long = 400,
}

pub struct WaitTimer {
    wait: Wait,
    activity: u64,
    turns: u32,
}

type Task<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Runs `main` and the threads that it starts, until it ends.
pub(super) fn run<'a>(
    program: &'a Program,
    vendor: &Rc<RefCell<Vendor<'a>>>,
    world: World<'a>,
    main: impl AsyncFnOnce(&mut Machine<'a>) + 'a,
) -> World<'a> {
    let parked = Rc::new(RefCell::new((Heap::default(), world)));
    let machine = |thread| Machine {
        program,
        heap: Heap::default(),
        world: World::default(),
        vendor: vendor.clone(),
        parked: parked.clone(),
        thread,
        frames: Vec::new(),
        frame: Frame::default(),
        temporaries: Vec::new(),
        guard: Default::default(),
        depth: 0,
        side_effects: 0,
        own_steps: 0,
    };
    let mut tasks = vec![task(machine(MAIN), main)];
    let mut turn = 0;
    loop {
        if tasks[turn].as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            turn += 1;
        } else if turn == 0 {
            return parked.take().1;
        } else {
            drop(tasks.remove(turn));
        }
        for start in parked.borrow_mut().1.threads.starting.drain(..) {
            tasks.insert(turn, task(machine(start.thread), async |it| it.run_thread(start).await));
        }
        turn %= tasks.len();
    }
}

fn task<'a>(mut machine: Machine<'a>, body: impl AsyncFnOnce(&mut Machine<'a>) + 'a) -> Task<'a> {
    Box::pin(async move {
        machine.swap_shared_state();
        body(&mut machine).await;
        machine.swap_shared_state();
    })
}

impl Machine<'_> {
    fn swap_shared_state(&mut self) {
        let (heap, world) = &mut *self.parked.borrow_mut();
        std::mem::swap(heap, &mut self.heap);
        std::mem::swap(world, &mut self.world);
    }

    pub fn is_alone(&self) -> bool {
        self.world.threads.live.is_empty()
    }

    /// Gives every other thread a turn.
    pub async fn yield_now(&mut self) -> Flow {
        if !self.is_alone() {
            self.swap_shared_state();
            let mut has_passed = false;
            let once = |_: &mut Context<'_>| {
                if std::mem::replace(&mut has_passed, true) {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            };
            std::future::poll_fn(once).await;
            self.swap_shared_state();
        }
        self.step()
    }

    pub fn timer(&self, wait: Wait) -> WaitTimer {
        WaitTimer { wait, activity: self.world.threads.activity, turns: 0 }
    }

    /// Waits for one turn. Returns false once nothing is going to happen.
    pub async fn pause(&mut self, timer: &mut WaitTimer) -> Flow<bool> {
        self.lose_unserved_frames();
        let is_main = self.thread == MAIN;
        if is_main {
            self.run_host_functions(None).await?;
            self.world.threads.main_is_stuck = timer.wait == Wait::Long;
        }
        self.yield_now().await?;
        let threads = &mut self.world.threads;
        threads.main_is_stuck &= !is_main;
        if std::mem::replace(&mut timer.activity, threads.activity) != threads.activity {
            timer.turns = 0;
        } else if is_main || threads.main_is_stuck {
            // While the main thread can go on, it may yet end a worker's wait.
            timer.turns += if is_main { 2 } else { 3 };
        }
        let is_hopeless = self.is_alone() && timer.turns > 0;
        Ok(timer.turns < 3 * timer.wait as u32 && !is_hopeless)
    }

    /// Waits until `is_over` holds or the wait is given up, and returns whether it holds.
    pub async fn wait_until(&mut self, wait: Wait, is_over: impl Fn(&Self) -> bool) -> Flow<bool> {
        let mut timer = self.timer(wait);
        while !is_over(self) && self.pause(&mut timer).await? {}
        Ok(is_over(self))
    }

    /// The main thread sleeps for as long as the others have work.
    pub async fn sleep(&mut self) -> Flow {
        const MOST_TURNS: usize = 64;
        let mut timer = self.timer(Wait::Short);
        for _ in 0..MOST_TURNS {
            self.pause(&mut timer).await?;
            if self.thread != MAIN || timer.turns > 0 {
                break;
            }
        }
        Ok(())
    }

    pub fn note_activity(&mut self) {
        self.world.threads.wake();
        self.side_effects += 1;
    }

    /// Starts a thread, and returns its id. `None` if there are too many to follow.
    pub fn start_thread(
        &mut self,
        jobs: Vec<Job>,
        at: Position,
        serves: Option<Value>,
    ) -> Option<u64> {
        let Threads { live, started, .. } = &self.world.threads;
        if live.len() >= MOST_LIVE_THREADS || *started >= MOST_THREADS {
            self.world.notes.threads_skipped += 1;
            for (function, arguments) in jobs {
                self.escape(&function);
                arguments.iter().for_each(|argument| self.escape(&argument.value));
            }
            return None;
        }
        self.note_activity();
        let (callers, result) = (self.callers(), self.heap.unknown());
        let threads = &mut self.world.threads;
        threads.started += 1;
        let thread = MAIN + threads.started;
        threads.live.insert(thread);
        threads.results.insert(thread, self.heap.cell(result, Location::Nowhere));
        threads.starting.push(Start { thread, jobs, at, callers, serves, guard: self.guard });
        Some(thread)
    }

    async fn run_thread(&mut self, Start { thread, jobs, at, callers, serves, guard }: Start) {
        self.guard = guard;
        self.frame = Frame { file: at.file, chain: callers, ..Frame::default() };
        if let Some(stream) = &serves {
            self.enter_callback(stream, at);
        }
        for (function, arguments) in jobs {
            let Ok(result) = self.call_value(function, arguments, at.into()).await else { break };
            self.heap.set(self.world.threads.results[&thread], result.value);
        }
        if serves.is_some() {
            self.exit_callback(at);
        }
        self.end_report_thread(at);
        self.world.threads.end(thread);
        self.note_activity();
    }

    /// Waits for a thread to end, and returns its result.
    pub async fn join(&mut self, thread: &Value) -> Flow<Value> {
        let thread = thread.int().map(|id| id as u64);
        // An unknown thread may be any of them.
        let is_over = |this: &Self| match thread {
            Some(thread) => !this.world.threads.is_live(thread),
            None => this.is_alone(),
        };
        self.wait_until(if thread.is_some() { Wait::Long } else { Wait::Short }, is_over).await?;
        let result = thread.and_then(|thread| self.world.threads.results.get(&thread));
        Ok(result.map(|&cell| self.heap.get(cell)).unwrap_or_else(|| self.heap.unknown()))
    }

    pub async fn lock(&mut self, lock: &Value) -> Flow {
        let is_free = |this: &Self| {
            this.world.threads.locks.get(lock).is_none_or(|(holder, _)| *holder == this.thread)
        };
        self.wait_until(Wait::Long, is_free).await?;
        let (holder, depth) = self.world.threads.locks.entry(lock.clone()).or_default();
        (*holder, *depth) = (self.thread, *depth + 1);
        Ok(())
    }

    pub fn unlock(&mut self, lock: &Value) {
        match self.world.threads.locks.get_mut(lock) {
            Some((holder, _)) if *holder != self.thread => {}
            Some((_, depth @ 2..)) => *depth -= 1,
            _ => _ = self.world.threads.locks.remove(lock),
        }
    }

    /// Waits until the count exceeds `floor`.
    pub async fn await_signal(&mut self, signal: &Value, floor: i64, at: Position) -> Flow<bool> {
        let came =
            self.wait_until(Wait::Short, |this| this.world.threads.count(signal) > floor).await?;
        if !came {
            self.assume_wait(at);
        }
        Ok(came)
    }

    pub async fn take_signal(&mut self, semaphore: &Value, at: Position) -> Flow {
        if self.await_signal(semaphore, 0, at).await? {
            self.world.threads.signals.entry(semaphore.clone()).and_modify(|count| *count -= 1);
        }
        Ok(())
    }

    /// Waits on a condition variable, for a notification or until `test` returns true.
    pub async fn await_condition(
        &mut self,
        (condition, lock): (&Value, &Value),
        test: Option<Value>,
        at: Position,
    ) -> Flow<bool> {
        let (mut timer, seen) = (self.timer(Wait::Short), self.world.threads.count(condition));
        loop {
            let is_over = match test.clone() {
                Some(test) => {
                    let answer = self.call_value(test, Vec::new(), at.into()).await?.value;
                    self.truth(&answer).unwrap_or(timer.turns > 0)
                }
                None => self.world.threads.count(condition) > seen,
            };
            if is_over {
                return Ok(true);
            }
            self.unlock(lock);
            let may_come = self.pause(&mut timer).await?;
            self.lock(lock).await?;
            if !may_come {
                self.assume_wait(at);
                return Ok(false);
            }
        }
    }
}
