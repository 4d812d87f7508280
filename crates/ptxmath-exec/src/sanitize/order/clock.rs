//! Vector clocks, as trees that share their branches.
//!
//! A launch has millions of threads, but a barrier speaks for a whole block, and a clock differs
//! little from those that it was joined from.

use std::rc::Rc;

use crate::run::{Mask, WARP, ones};
use crate::sanitize::history::{Engine, Time};

const DIGIT_BITS: u32 = 5;
/// The lane, the warp and the engine.
const DIGITS_IN_BLOCK: u32 = 3;
const THREADS: usize = WARP * WARP;

/// Whose accesses one entry of a clock counts: a block, an engine, a warp and a lane, as digits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sanitize) struct Agent(u64);

/// For each agent, the time up to which its accesses happen before some point.
#[derive(Clone, Default)]
pub(in crate::sanitize) struct Clock {
    /// Holds for every agent under this node.
    floor: Time,
    /// A bit for each next digit that has a child.
    digits: u32,
    children: Option<Rc<[Clock]>>,
}

/// The digits of a launch's agents.
#[derive(Clone, Copy, Default)]
pub(in crate::sanitize) struct Depth(u32);

impl Agent {
    pub(in crate::sanitize) fn new(block: u64, engine: Engine, thread: usize) -> Self {
        Self(block << (DIGITS_IN_BLOCK * DIGIT_BITS) | (engine as usize * THREADS + thread) as u64)
    }

    /// Transfers take the numbers that no other engine has, by the address of their `mbarrier`.
    pub(in crate::sanitize) fn of_mbarrier(block: u64, address: usize) -> Self {
        let room = (WARP - Engine::Transfer as usize) * THREADS;
        Self::new(block, Engine::Transfer, address / 8 % room)
    }

    /// For a thread's own agent.
    pub(super) fn as_loads(self) -> Self {
        Self(self.0 + (Engine::Loads as usize * THREADS) as u64)
    }

    fn digit(self, place: u32) -> u32 {
        (self.0.unbounded_shr(place * DIGIT_BITS) % WARP as u64) as u32
    }
}

impl Depth {
    pub(in crate::sanitize) fn new(blocks: u64) -> Self {
        Self(DIGITS_IN_BLOCK + (u64::BITS - (blocks - 1).leading_zeros()).div_ceil(DIGIT_BITS))
    }

    /// Knows of `agent`, and of all that differ from it only in so many last digits.
    pub(in crate::sanitize) fn clock(self, agent: Agent, free_digits: u32, time: Time) -> Clock {
        self.rooted(agent, free_digits, Clock::leaf(time))
    }

    pub(in crate::sanitize) fn clock_of_threads(
        self,
        (block, engine): (u64, Engine),
        threads: &Mask,
        time: Time,
    ) -> Clock {
        let warp = |warp: usize| match threads.0[warp] {
            u32::MAX => Clock::leaf(time),
            lanes => Clock::node(lanes, |_| Clock::leaf(time)),
        };
        let warps = crate::run::lanes_where(|warp| threads.0[warp] != 0);
        self.rooted(Agent::new(block, engine, 0), 2, Clock::node(warps, warp))
    }

    fn rooted(self, agent: Agent, place: u32, branch: Clock) -> Clock {
        (place..self.0).fold(branch, |child, place| Clock {
            floor: 0,
            digits: 1 << agent.digit(place),
            children: Some(Rc::new([child])),
        })
    }

    pub(in crate::sanitize) fn knows(self, clock: &Clock, agent: Agent, time: Time) -> bool {
        self.knows_all(clock, agent, 0, time)
    }

    /// A test that suffices for all the agents that differ from one only in so many last digits.
    pub(super) fn knows_all(
        self,
        mut clock: &Clock,
        agent: Agent,
        free_digits: u32,
        time: Time,
    ) -> bool {
        for place in (free_digits..self.0).rev() {
            match clock.child(agent.digit(place) as usize) {
                Some(child) if clock.floor < time => clock = child,
                _ => break,
            }
        }
        clock.floor >= time
    }
}

impl Clock {
    fn leaf(floor: Time) -> Self {
        Self { floor, ..Self::default() }
    }

    fn node(digits: u32, mut child: impl FnMut(usize) -> Self) -> Self {
        // With a known length, it takes one allocation.
        let mut left = ones(digits);
        let each = (0..digits.count_ones()).map(|_| child(left.next().unwrap_or(0)));
        let children = (digits != 0).then(|| each.collect());
        Self { floor: 0, digits, children }
    }

    fn child(&self, digit: usize) -> Option<&Self> {
        let children = self.children.as_ref().filter(|_| self.digits >> digit & 1 == 1)?;
        Some(&children[(self.digits & ((1 << digit) - 1)).count_ones() as usize])
    }

    pub(in crate::sanitize) fn is_empty(&self) -> bool {
        self.floor == 0 && self.digits == 0
    }

    /// Whether the two are copies of one clock.
    pub(in crate::sanitize) fn is(&self, other: &Self) -> bool {
        let address = |clock: &Self| clock.children.as_ref().map(|all| all.as_ptr());
        (self.floor, self.digits, address(self)) == (other.floor, other.digits, address(other))
    }

    pub(in crate::sanitize) fn join(&mut self, other: &Self) {
        if !other.is_empty() {
            *self = self.joined(other);
        }
    }

    /// Gives one of the two if that knows all, so that later joins find shared branches.
    fn joined(&self, other: &Self) -> Self {
        let floor = self.floor.max(other.floor);
        if other.digits == 0 || self.is(other) {
            return Self { floor, ..self.clone() };
        } else if self.digits == 0 {
            return Self { floor, ..other.clone() };
        }
        if self.covers(other) {
            return self.clone();
        } else if other.covers(self) {
            return other.clone();
        }
        let child = |digit| match (self.child(digit), other.child(digit)) {
            (Some(own), Some(others)) => own.joined(others),
            (own, others) => own.or(others).cloned().unwrap_or_default(),
        };
        Self { floor, ..Self::node(self.digits | other.digits, child) }
    }

    /// A test that suffices to show that it knows all that another does.
    fn covers(&self, other: &Self) -> bool {
        let pairs = || ones(other.digits).filter_map(|at| self.child(at).zip(other.child(at)));
        self.floor >= other.floor
            && other.digits & !self.digits == 0
            && (self.is(other) || pairs().all(|(own, others)| own.covers(others)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_agree_with_plain_vectors() {
        let mut state = 1u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        let (depth, blocks, threads) = (Depth::new(70), [0, 1, 33, 69], 96);
        let agent = |at: usize| Agent::new(blocks[at / threads], Engine::Thread, at % threads);
        let mut clocks = vec![(Clock::default(), vec![0; blocks.len() * threads]); 6];
        for time in 1..400 {
            let (at, free_digits) = (below(blocks.len() * threads), below(3) as u32);
            let span = [1, WARP, threads][free_digits as usize];
            let mut plain = vec![0; blocks.len() * threads];
            plain[at / span * span..][..span].fill(time);
            let fresh = (depth.clock(agent(at), free_digits, time), plain);
            let from = if below(2) == 0 { fresh } else { clocks[below(6)].clone() };
            let (clock, plain) = &mut clocks[below(6)];
            clock.join(&from.0);
            for (at, (own, other)) in plain.iter_mut().zip(from.1).enumerate() {
                *own = other.max(*own);
                assert!(depth.knows(clock, agent(at), *own));
                assert!(!depth.knows(clock, agent(at), *own + 1));
            }
        }
    }
}
