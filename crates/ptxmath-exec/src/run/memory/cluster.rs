//! What the blocks of a cluster have in common. The block that is running holds it.

/// Polls with no write between them, after which nothing in the cluster seems to be on its way.
const POLLS_IN_VAIN: u64 = 1 << 10;

#[derive(Default)]
pub(in crate::run) struct ClusterMemory {
    /// Each block's shared memory, by rank.
    shared: Vec<Vec<u8>>,
    /// Steps that may have changed what another thread reads.
    pub(in crate::run) writes: u64,
    /// Those that another cluster can see.
    pub(in crate::run) global_writes: u64,
    /// By warps, since the latest write.
    idle_polls: u64,
    has_polled_global: bool,
    /// Threads that have not exited.
    live: u32,
    /// Those of them that have not arrived at `barrier.cluster`.
    pending: u32,
    /// How often that has completed.
    pub(in crate::run) phase: u64,
}

impl ClusterMemory {
    pub(in crate::run) fn new(blocks: usize, shared_bytes: usize) -> Self {
        Self { shared: vec![vec![0; shared_bytes]; blocks], ..Self::default() }
    }

    pub(in crate::run) fn reset(&mut self, threads: usize) {
        self.shared.iter_mut().for_each(|bytes| bytes.fill(0));
        (self.live, self.pending) = (threads as u32, threads as u32);
        (self.idle_polls, self.has_polled_global) = (0, false);
    }

    pub(super) fn blocks(&self) -> usize {
        self.shared.len()
    }

    #[inline]
    pub(super) fn shared(&self, rank: usize) -> &[u8] {
        &self.shared[rank]
    }

    #[inline]
    pub(super) fn shared_mut(&mut self, rank: usize) -> &mut [u8] {
        &mut self.shared[rank]
    }

    #[inline]
    pub(super) fn note_write(&mut self, is_global: bool) {
        self.writes += 1;
        self.global_writes += u64::from(is_global);
        self.idle_polls = 0;
    }

    /// Says whether a poll may be a wait for another cluster. One of shared memory is if the
    /// threads that it waits for are themselves asleep, on a flag in global memory.
    pub(in crate::run) fn note_poll(&mut self, warps: u64, is_global: bool) -> bool {
        self.idle_polls += warps;
        self.has_polled_global |= is_global && warps > 0;
        is_global || self.has_polled_global && self.idle_polls > POLLS_IN_VAIN
    }

    /// Counts threads that arrive at the barrier, and threads that exit, which may be the same.
    pub(in crate::run) fn count(&mut self, arrivals: u32, exits: u32) {
        (self.pending, self.live) = (self.pending - arrivals, self.live - exits);
        if self.pending == 0 {
            (self.pending, self.phase) = (self.live, self.phase + 1);
            self.note_write(false);
        }
    }
}
