//! Notices loops that may be waiting although they cannot be shown to, such as one that counts its
//! rounds or calls a function. They keep running, but let other threads and blocks have a turn.

/// Rounds of a loop with a strong read or an atomic, after which its threads let the others run.
const ROUNDS_BEFORE_YIELD: u32 = 8;
/// Polls of the same few global addresses, with no global write, after which a block does too.
const POLLS_BEFORE_SUSPENSION: u32 = 1024;

#[derive(Default)]
pub(super) struct Polling {
    /// Since the latest backward jump.
    has_polled: bool,
    rounds: u32,
    /// The latest first.
    watched: [u64; 4],
    global_writes: u64,
    fruitless_polls: u32,
}

impl Polling {
    /// `global_writes` is the block's count so far.
    pub(super) fn note(&mut self, global_address: Option<u64>, global_writes: u64) {
        self.has_polled = true;
        let Some(address) = global_address else { return };
        self.fruitless_polls += 1;
        if !self.watched.contains(&address) {
            self.watched.rotate_right(1);
            (self.watched[0], self.fruitless_polls) = (address, 0);
        }
        if std::mem::replace(&mut self.global_writes, global_writes) != global_writes {
            self.fruitless_polls = 0;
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
        self.fruitless_polls >= POLLS_BEFORE_SUSPENSION
    }

    pub(super) fn resume(&mut self) {
        self.fruitless_polls = 0;
    }
}
