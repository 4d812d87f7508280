//! Which threads run next.
//!
//! Threads that stand at the same op of the same calls form a group. The group furthest back runs
//! first, so threads that went different ways meet again at the first op that they share.

use super::mask::Mask;

/// A call in progress. Its order is that of the code.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Site {
    pub(super) routine: usize,
    /// The next op, or in a caller the call.
    pub(super) pc: usize,
    /// How many calls of the same routine are beneath it. Each has registers of its own.
    pub(super) recursion: usize,
    /// Where its frame starts in local memory.
    pub(super) base: u32,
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
}

/// The groups that are not running.
#[derive(Default)]
pub(super) struct Groups {
    /// The furthest back is last.
    waiting: Vec<Group>,
    /// Threads that seem to be spinning, and wait until no others can run.
    pub(super) yielded: Mask,
}

impl Groups {
    pub(super) fn clear(&mut self) {
        self.waiting.clear();
        self.yielded = Mask::default();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn furthest_back(&self) -> Option<&Group> {
        self.waiting.last()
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

    pub(super) fn next(&mut self, blocked: Mask) -> Option<Group> {
        self.take(blocked | self.yielded).or_else(|| {
            self.yielded = Mask::default();
            self.take(blocked)
        })
    }

    fn take(&mut self, held: Mask) -> Option<Group> {
        let at = self.waiting.iter().rposition(|group| !(group.mask - held).is_empty())?;
        let free = self.waiting[at].mask - held;
        Some(if free == self.waiting[at].mask {
            self.waiting.remove(at)
        } else {
            self.waiting[at].split(free)
        })
    }
}
