//! Which threads run next.
//!
//! Threads that stand at the same op of the same calls form a group. The group furthest back runs
//! first, so threads that diverged reconverge at the first op that they share.

use super::mask::Mask;

/// A call in progress. Its order is that of the code.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Site {
    pub(crate) routine: usize,
    /// The next op, or in a caller the call.
    pub(crate) pc: usize,
    /// How many calls of the same routine are beneath it. Each has registers of its own.
    pub(crate) recursion: usize,
    /// Where its frame starts in local memory.
    pub(crate) base: u32,
}

pub(super) struct Group {
    /// The entry first.
    pub(super) path: Vec<Site>,
    pub(super) mask: Mask,
}

impl Group {
    pub(super) fn site(&self) -> Site {
        self.path[self.path.len() - 1]
    }

    pub(super) fn go_to(&mut self, pc: usize) {
        let depth = self.path.len() - 1;
        self.path[depth].pc = pc;
    }

    /// Moves these threads to a new group at the same place.
    pub(super) fn split(&mut self, mask: Mask) -> Self {
        self.mask = self.mask - mask;
        Self { path: self.path.clone(), mask }
    }

    /// Splits off the threads whose key is the first one's.
    pub(super) fn split_alike(&mut self, key: impl Fn(usize) -> u64) -> Option<(u64, Self)> {
        let wanted = key(self.mask.lanes().next()?);
        let alike = self.mask.filter(|lane| key(lane) == wanted);
        Some((wanted, self.split(alike)))
    }
}

/// The groups that are not running.
#[derive(Default)]
pub(super) struct Scheduler {
    /// The furthest back is last.
    waiting: Vec<Group>,
    /// Threads that seem to be spinning, and run only when no others can.
    deferred: Mask,
    /// The block's count of writes, when it was last looked at.
    writes: u64,
    /// For each waiting loop, by routine and op, the threads that began a round since that write.
    rounds: Vec<((usize, usize), Mask)>,
    /// Threads that made a whole such round. Another would end the same way.
    asleep: Mask,
}

impl Scheduler {
    pub(super) fn reset(&mut self) {
        self.waiting.clear();
        self.deferred = Mask::default();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn has_sleepers(&self) -> bool {
        !self.asleep.is_empty()
    }

    /// The thread furthest back, of those asleep if any are.
    pub(super) fn first_waiting(&self) -> Option<(usize, Site)> {
        self.waiting.iter().rev().find_map(|group| {
            let threads = if self.has_sleepers() { group.mask & self.asleep } else { group.mask };
            threads.lanes().next().map(|lane| (lane, group.site()))
        })
    }

    pub(super) fn defer(&mut self, threads: Mask) {
        self.deferred = self.deferred | threads;
    }

    /// Takes a group that has just jumped back to the start of a waiting loop.
    pub(super) fn end_round_of_wait(&mut self, group: &Group, writes: u64) {
        self.note_writes(writes);
        let start = (group.site().routine, group.site().pc);
        match self.rounds.iter_mut().find(|(known, _)| *known == start) {
            Some((_, began)) => {
                self.asleep = self.asleep | (*began & group.mask);
                *began = *began | group.mask;
            }
            None => self.rounds.push((start, group.mask)),
        }
    }

    /// Memory may have changed.
    pub(super) fn wake(&mut self) {
        self.rounds.clear();
        self.asleep = Mask::default();
    }

    fn note_writes(&mut self, writes: u64) {
        if std::mem::replace(&mut self.writes, writes) != writes && !self.rounds.is_empty() {
            self.wake();
        }
    }

    pub(super) fn add(&mut self, group: Group) {
        if group.mask.is_empty() {
            return;
        }
        match self.waiting.binary_search_by(|other| group.path.cmp(&other.path)) {
            Ok(at) => self.waiting[at].mask = self.waiting[at].mask | group.mask,
            Err(at) => self.waiting.insert(at, group),
        }
    }

    /// `blocked` wait at a collective, and `writes` is the block's count so far.
    pub(super) fn next(&mut self, blocked: Mask, writes: u64) -> Option<Group> {
        self.note_writes(writes);
        let unable = blocked | self.asleep;
        self.take(unable | self.deferred).or_else(|| {
            self.deferred = Mask::default();
            self.take(unable)
        })
    }

    fn take(&mut self, excluded: Mask) -> Option<Group> {
        let at = self.waiting.iter().rposition(|group| !(group.mask - excluded).is_empty())?;
        let free = self.waiting[at].mask - excluded;
        Some(if free == self.waiting[at].mask {
            self.waiting.remove(at)
        } else {
            self.waiting[at].split(free)
        })
    }
}
