//! One of a block's named barriers. It counts whole warps.

use ptxmath::warp;

use super::warp::Outcome;
use crate::ir::Vote;

pub(super) const BARRIERS: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Barrier {
    arrived_warps: u32,
    /// The warps that complete it, or 0 for all that have not exited.
    pub(super) expected_warps: u32,
    /// A bit for each warp that waits.
    pub(super) waiting: u32,
    true_predicates: u32,
    has_false_predicate: bool,
}

impl Barrier {
    pub(super) fn is_unused(&self) -> bool {
        self.arrived_warps == 0
    }

    pub(super) fn arrive(&mut self, expected_warps: u32, predicates: u32, members: u32) {
        self.arrived_warps += 1;
        self.expected_warps = expected_warps;
        self.true_predicates += warp::ballot(predicates, members).count_ones();
        self.has_false_predicate |= !warp::all(predicates, members);
    }

    pub(super) fn is_complete(&self, live_warps: impl FnOnce() -> u32) -> bool {
        self.arrived_warps
            >= if self.expected_warps == 0 { live_warps() } else { self.expected_warps }
    }

    /// What `bar.red` gives.
    pub(super) fn outcome(&self, vote: Vote) -> Outcome {
        let (all, any) = (!self.has_false_predicate, self.true_predicates > 0);
        let result = match vote {
            Vote::All => all,
            Vote::Any => any,
            Vote::Uniform => all || !any,
        };
        Outcome::uniform(self.true_predicates, result)
    }
}
