//! Happens-before: what each thread of a block knows to be over.
//!
//! Knowledge is kept at three levels, so that the usual barrier only moves one number: what all the
//! threads know, what each warp knows besides, and what single threads do.

mod barriers;
mod clock;
mod flags;
mod groups;
mod sightings;

pub(super) use barriers::{Barriers, ClusterBarriers, warpgroup};
pub(super) use clock::{Agent, Clock, Depth};
pub(super) use flags::{Fences, Flags, can_acquire, one};
pub(super) use groups::Groups;
pub(super) use sightings::Sightings;

use std::cell::RefCell;

use super::history::{Action, Engine, History, Stamp, Time};
use crate::run::{Mask, WARP, ones};

#[derive(Default)]
pub(super) struct Order {
    pub(super) depth: Depth,
    pub(super) block: u64,
    threads: Mask,
    /// Those that have not exited.
    pub(super) live: Mask,
    /// Every thread knows the block's own accesses up to this time.
    pub(super) floor: Time,
    common: Clock,
    warps: Vec<WarpOrder>,
    own: Vec<Clock>,
    /// By thread, for each engine whose groups it waits for alone: up to when those are done.
    awaited: Vec<[Time; AWAITED.len()]>,
    /// Some of the times that `knows_whole_warp` has said yes, which it always will again.
    answers: RefCell<Vec<u64>>,
}

const ANSWER_BITS: u32 = 10;
const AWAITED: [Engine; 3] = [Engine::Copy, Engine::BulkSource, Engine::Bulk];

#[derive(Clone, Default)]
struct WarpOrder {
    floor: Time,
    /// The same for its loads alone.
    loads_floor: Time,
    common: Clock,
    /// The lanes that have a clock of their own.
    loners: u32,
    /// The lanes whose waits the rest of the warp has not heard of.
    waiters: u32,
}

fn only(warp: usize, lanes: u32) -> Mask {
    let mut mask = Mask::default();
    mask.0[warp] = lanes;
    mask
}

impl Order {
    pub(super) fn reset(&mut self, depth: Depth, block: u64, threads: usize) {
        (self.depth, self.block, self.live) = (depth, block, Mask::first_lanes(threads));
        self.threads = self.live;
        self.answers.get_mut().clear();
        self.forget_parts();
        self.warps.resize(threads.div_ceil(WARP), WarpOrder::default());
        self.own.resize(self.warps.len() * WARP, Clock::default());
        self.awaited.resize(self.own.len(), Default::default());
        (self.floor, self.common) = (0, Clock::default());
    }

    /// Drops what only some threads know.
    fn forget_parts(&mut self) {
        for (index, warp) in self.warps.iter_mut().enumerate() {
            ones(warp.loners).for_each(|lane| self.own[index * WARP + lane] = Clock::default());
            *warp = WarpOrder::default();
        }
    }

    /// Whether a warp's clocks know of an access, and of any that the lanes beside it made too.
    #[inline]
    pub(super) fn knows_whole_warp(&self, warp: usize, stamp: Stamp, history: &History) -> bool {
        let question = stamp.by(stamp.warp() * WARP + warp).0;
        let slot = (question.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - ANSWER_BITS)) as usize;
        if self.answers.borrow().get(slot) == Some(&question) {
            return true;
        }
        let (agent, time, own) = (history.agent(stamp), stamp.time(), &self.warps[warp]);
        let floor = if stamp.warp() == warp { own.floor.max(self.floor) } else { self.floor };
        let free_digits = u32::from(history.manner(stamp).engine != Engine::Transfer);
        let is_known = time <= floor
            && agent == Agent::new(self.block, Engine::Thread, stamp.thread())
            || [&self.common, &own.common]
                .iter()
                .any(|clock| self.depth.knows_all(clock, agent, free_digits, time));
        if is_known {
            let mut answers = self.answers.borrow_mut();
            answers.resize(1 << ANSWER_BITS, 0);
            answers[slot] = question;
        }
        is_known
    }

    /// Whether every thread of a warp knows of an access.
    fn warp_knows(&self, warp: usize, stamp: Stamp, history: &History) -> bool {
        let (agent, time, own) = (history.agent(stamp), stamp.time(), &self.warps[warp]);
        let is_load = || history.manner(stamp).action == Action::Load;
        let is_met = || time <= own.floor || time <= own.loads_floor && is_load();
        agent == Agent::new(self.block, Engine::Thread, stamp.thread())
            && (time <= self.floor || stamp.warp() == warp && is_met())
            || self.covers(&self.common, (agent, stamp), history)
            || self.covers(&own.common, (agent, stamp), history)
    }

    /// Whether a clock knows of an access, which comes with its agent.
    pub(super) fn covers(
        &self,
        clock: &Clock,
        (agent, stamp): (Agent, Stamp),
        history: &History,
    ) -> bool {
        !clock.is_empty()
            && (self.depth.knows(clock, agent, stamp.time())
                || history.manner(stamp).action == Action::Load
                    && self.depth.knows(clock, agent.as_loads(), stamp.time()))
    }

    pub(super) fn knows(&self, thread: usize, stamp: Stamp, history: &History) -> bool {
        let (agent, time) = (history.agent(stamp), stamp.time());
        let is_own = |engine| agent == Agent::new(self.block, engine, thread);
        let mut awaited = AWAITED.into_iter().zip(self.awaited[thread]);
        is_own(Engine::Thread)
            || awaited.any(|(engine, done)| time <= done && is_own(engine))
            || self.warp_knows(thread / WARP, stamp, history)
            || self.covers(&self.own[thread], (agent, stamp), history)
    }

    /// All that `threads` know, besides their own accesses since they last met others.
    pub(super) fn learnt(&self, threads: &Mask) -> Clock {
        let own_warp = |warp: usize| Agent::new(self.block, Engine::Thread, warp * WARP);
        let mut clock = self.common.clone();
        if self.floor > 0 {
            clock.join(&self.depth.clock(own_warp(0), 2, self.floor));
        }
        for (index, warp) in self.warps.iter().enumerate() {
            if threads.0[index] != 0 && warp.floor > self.floor {
                clock.join(&self.depth.clock(own_warp(index), 1, warp.floor));
            }
            if threads.0[index] != 0 && warp.loads_floor > warp.floor.max(self.floor) {
                clock.join(&self.depth.clock(own_warp(index).as_loads(), 1, warp.loads_floor));
            }
        }
        self.add_parts(threads, &mut clock);
        clock
    }

    /// Adds the clocks of these threads and their warps, and what they have waited for.
    fn add_parts(&self, threads: &Mask, clock: &mut Clock) {
        let (mut latest, mut waiters) = (&Clock::default(), Mask::default());
        for (index, warp) in self.warps.iter().enumerate().filter(|&(at, _)| threads.0[at] != 0) {
            let own = ones(warp.loners & threads.0[index]).map(|at| &self.own[index * WARP + at]);
            for part in own.chain([&warp.common]) {
                if !part.is_empty() && !part.is(latest) {
                    clock.join(part);
                    latest = part;
                }
            }
            waiters.0[index] = warp.waiters & threads.0[index];
        }
        for (queue, engine) in AWAITED.into_iter().enumerate() {
            let mut left = waiters;
            while !left.is_empty() {
                let (done, mut alike) = (self.awaited[left.first()][queue], Mask::default());
                for (warp, times) in self.awaited.as_chunks::<WARP>().0.iter().enumerate() {
                    let is_alike = |lane: usize| times[lane][queue] == done;
                    alike.0[warp] = left.0[warp] & crate::run::lanes_where(is_alike);
                }
                if done > 0 {
                    clock.join(&self.depth.clock_of_threads((self.block, engine), &alike, done));
                }
                left = left - alike;
            }
        }
    }

    /// Whether all the lanes of a warp have learnt the same.
    pub(super) fn is_alike(&self, warp: usize) -> bool {
        self.warps[warp].loners | self.warps[warp].waiters == 0
    }

    pub(super) fn have_learnt_alike(&self, warp: usize, other: usize) -> bool {
        self.warps[warp].common.is(&self.warps[other].common)
    }

    /// The accesses that an engine has started for `threads` up to `time`.
    pub(super) fn position(&self, engine: Engine, threads: &Mask, time: Time) -> Clock {
        self.depth.clock_of_threads((self.block, engine), threads, time)
    }

    /// What `threads` pass on if they release now.
    pub(super) fn release(&self, threads: &Mask, now: Time) -> Clock {
        let mut clock = self.learnt(threads);
        clock.join(&self.position(Engine::Thread, threads, now));
        clock
    }

    pub(super) fn acquire(&mut self, threads: &Mask, clock: &Clock) {
        if clock.is_empty() {
            return;
        } else if (self.live - *threads).is_empty() {
            return self.common.join(clock);
        }
        // Neighbours have mostly learnt the same, and then go on sharing one clock.
        let mut latest = (Clock::default(), clock.clone());
        let mut add = |to: &mut Clock| {
            if !to.is(&latest.0) {
                latest = (to.clone(), to.clone());
                latest.1.join(clock);
            }
            *to = latest.1.clone();
        };
        for (index, warp) in self.warps.iter_mut().enumerate() {
            match threads.0[index] {
                0 => {}
                lanes if self.live.0[index] & !lanes == 0 => add(&mut warp.common),
                lanes => {
                    warp.loners |= lanes;
                    ones(lanes).for_each(|lane| add(&mut self.own[index * WARP + lane]));
                }
            }
        }
    }

    /// Notes that what `engine` started for each of `threads` up to `time` is done.
    pub(super) fn complete(&mut self, engine: Engine, threads: &Mask, time: Time) {
        let queue = AWAITED.iter().position(|&known| known == engine).expect("it has groups");
        for (index, warp) in self.warps.iter_mut().enumerate() {
            warp.waiters |= threads.0[index];
            ones(threads.0[index]).for_each(|lane| self.awaited[index * WARP + lane][queue] = time);
        }
    }

    pub(super) fn sync_warp(&mut self, index: usize, members: u32, now: Time) {
        if self.share_in_warp(index, members, Engine::Thread, now) {
            self.warps[index].floor = now;
        }
    }

    /// For a shuffle or a vote. PTX promises nothing, but cooperative groups count on one to pass
    /// on what its members have acquired, and that their loads are over. Their stores are not.
    pub(super) fn exchange_in_warp(&mut self, index: usize, members: u32, now: Time) {
        if self.share_in_warp(index, members, Engine::Loads, now) {
            self.warps[index].loads_floor = now;
        }
    }

    /// Says whether the members are the whole warp, whose own accesses are then left to the caller.
    #[inline]
    fn share_in_warp(&mut self, index: usize, members: u32, engine: Engine, now: Time) -> bool {
        let is_whole = self.threads.0[index] & !members == 0;
        if !is_whole {
            let members = only(index, members);
            let mut clock = self.position(engine, &members, now);
            self.add_parts(&members, &mut clock);
            self.acquire(&members, &clock);
        } else if !self.is_alike(index) {
            let mut common = Clock::default();
            self.add_parts(&only(index, u32::MAX), &mut common);
            self.own[index * WARP..][..WARP].fill(Clock::default());
            self.warps[index] = WarpOrder { common, loners: 0, waiters: 0, ..self.warps[index] };
        }
        is_whole
    }

    /// As on a GPU, a thread that has exited counts as having arrived.
    pub(super) fn sync_block(&mut self, now: Time) {
        if (0..self.warps.len()).any(|at| !self.is_alike(at) || !self.warps[at].common.is_empty()) {
            let mut common = self.common.clone();
            self.add_parts(&Mask::first_lanes(self.own.len()), &mut common);
            self.forget_parts();
            self.common = common;
        }
        self.floor = now;
    }
}
