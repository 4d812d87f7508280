//! Notices loops that may be waiting although they cannot be shown to, such as one that counts its
//! rounds or calls a function. They keep running, but let other threads and blocks have a turn.

/// Rounds of a loop with a strong read or an atomic, after which its threads let the others run.
const ROUNDS_BEFORE_YIELD: u32 = 8;
/// Polls of global memory by a block's warps, after which it is taken to wait for a later block.
/// It is high, so that a block that merely reads a flag as it works keeps its place in the order.
pub(super) const POLLS_BEFORE_SUSPENSION: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Polling {
    /// Since the latest backward jump.
    has_polled: bool,
    rounds: u32,
    /// Before the block's turn ends.
    polls_left: u64,
    /// In this turn.
    pub(super) global_polls: u64,
    /// Whether another block can write this one's shared memory.
    is_in_cluster: bool,
}

impl Polling {
    pub(super) fn start_turn(&mut self, polls: u64, is_in_cluster: bool) {
        (self.polls_left, self.global_polls, self.is_in_cluster) = (polls, 0, is_in_cluster);
    }

    /// Notes a strong read, an atomic or a fence, and how many warps learn something from it.
    pub(super) fn note(&mut self, warps: u64, is_global: bool) {
        self.has_polled = true;
        self.global_polls += if is_global { warps } else { 0 };
        if is_global || self.is_in_cluster {
            self.polls_left = self.polls_left.saturating_sub(warps);
        }
    }

    /// Notes a backward jump, and says whether its threads should yield.
    pub(super) fn ends_round(&mut self) -> bool {
        let has_polled = std::mem::take(&mut self.has_polled);
        self.rounds = self.rounds.wrapping_add(has_polled.into());
        has_polled && self.rounds.is_multiple_of(ROUNDS_BEFORE_YIELD)
    }

    /// Whether the block seems to be waiting for another.
    #[inline]
    pub(super) fn is_spinning(&self) -> bool {
        self.polls_left == 0
    }
}
