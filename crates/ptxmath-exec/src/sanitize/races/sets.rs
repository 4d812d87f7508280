//! The reads or the writes of one cell. There is usually one, and otherwise a list.

use crate::run::{WARP, ones};
use crate::sanitize::history::Stamp;

const LIST: u64 = 1 << 63;
/// A list is first pruned at this length, and then whenever it has doubled.
pub(super) const SHORT_LIST: usize = 16;

/// Nothing, a stamp, or the number of a list. The last is above every stamp.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Set(pub(super) u64);

/// Lanes of one warp that made the same access in one step.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Of any of them.
    pub(super) stamp: Stamp,
    pub(super) lanes: u32,
}

#[derive(Clone, Default)]
pub(super) struct List {
    /// First those that an atomic can race with, and then those whose scope takes in every thread
    /// that can reach the memory. Each part is in the order of time.
    pub(super) entries: Vec<Entry>,
    pub(super) narrow: usize,
    /// The highest stamp.
    pub(super) newest: Stamp,
    pub(super) limit: usize,
}

#[derive(Default)]
pub(super) struct Lists {
    all: Vec<List>,
    free: Vec<usize>,
    entry_bytes: usize,
}

impl Set {
    pub(super) fn of(stamp: Stamp) -> Self {
        Self(stamp.0)
    }

    pub(super) fn list(self) -> Option<usize> {
        (self.0 & LIST != 0).then_some((self.0 & !LIST) as usize)
    }

    pub(super) fn single(self) -> Option<Stamp> {
        (self.0 != 0 && self.0 & LIST == 0).then_some(Stamp(self.0))
    }
}

impl Entry {
    pub(super) fn of(stamp: Stamp) -> Self {
        Self { stamp, lanes: 1 << (stamp.thread() % WARP) }
    }

    pub(super) fn stamps(self) -> impl Iterator<Item = Stamp> {
        ones(self.lanes).map(move |lane| self.stamp.by(self.stamp.warp() * WARP + lane))
    }
}

impl Lists {
    pub(super) fn get(&self, set: Set) -> Option<&List> {
        set.list().map(|number| &self.all[number])
    }

    pub(super) fn get_mut(&mut self, set: Set) -> Option<&mut List> {
        set.list().map(|number| &mut self.all[number])
    }

    /// The newest first. With `only_narrow`, a list's others are left out.
    pub(super) fn entries(&self, set: Set, only_narrow: bool) -> impl Iterator<Item = Entry> {
        let listed = self.get(set).map_or(&[][..], |list| match only_narrow {
            true => &list.entries[..list.narrow],
            false => &list.entries,
        });
        listed.iter().rev().copied().chain(set.single().map(Entry::of))
    }

    /// An empty list.
    #[inline]
    pub(super) fn open(&mut self) -> Set {
        let number = self.free.pop().unwrap_or_else(|| {
            self.all.push(List { limit: SHORT_LIST, ..List::default() });
            self.all.len() - 1
        });
        Set(LIST | number as u64)
    }

    /// Says whether the list should be pruned.
    #[inline]
    pub(super) fn push(&mut self, set: Set, entry: Entry, is_narrow: bool) -> bool {
        let list = &mut self.all[(set.0 & !LIST) as usize];
        let end = if is_narrow { list.narrow } else { list.entries.len() };
        match list.entries[..end].last_mut() {
            Some(last) if last.stamp.0 ^ entry.stamp.0 < WARP as u64 => last.lanes |= entry.lanes,
            _ => {
                let room = list.entries.capacity();
                list.entries.insert(end, entry);
                self.entry_bytes += (list.entries.capacity() - room) * size_of::<Entry>();
                list.narrow += usize::from(is_narrow);
                list.newest = list.newest.max(entry.stamp);
            }
        }
        list.entries.len() >= list.limit
    }

    #[inline]
    pub(super) fn clear(&mut self, set: &mut Set) {
        if let Some(number) = std::mem::take(set).list() {
            let list = &mut self.all[number];
            list.entries.clear();
            (list.narrow, list.newest, list.limit) = (0, Stamp::default(), SHORT_LIST);
            self.free.push(number);
        }
    }

    pub(super) fn duplicate(&mut self, set: Set) -> Set {
        let Some(list) = self.get(set).cloned() else { return set };
        self.entry_bytes += size_of_val(&list.entries[..]);
        self.all.push(list);
        Set(LIST | (self.all.len() - 1) as u64)
    }

    pub(super) fn bytes(&self) -> usize {
        self.all.capacity() * size_of::<List>() + self.entry_bytes
    }
}
