//! Holds one access against the earlier ones of a cell, and adds it to them.

use rustc_hash::FxHashMap;

use super::sets::{Entry, List, Lists, SHORT_LIST, Set};
use super::shadow::Cell;
use crate::ir::Scope;
use crate::run::WARP;
use crate::sanitize::history::{Action, History, Manner, Stamp, Time};
use crate::sanitize::order::{Order, Sightings};

/// The entries of other clusters that a list keeps, besides its oldest.
const FOREIGN_ENTRIES: usize = 32;

/// For the accesses of one step to one kind of memory.
pub(super) struct Judge<'j> {
    pub(super) order: &'j Order,
    pub(super) history: &'j History,
    /// What the block has seen released but not acquired, if that is enough for the access.
    pub(super) seen: Option<&'j Sightings>,
    pub(super) manner: Manner,
    pub(super) cluster_blocks: u64,
    pub(super) is_strict: bool,
    /// The scope that takes in every thread which can reach the memory.
    pub(super) whole_scope: Scope,
    /// Earlier accesses were to the shared memory of another cluster.
    pub(super) horizon: Time,
    pub(super) cluster_start: Time,
    /// Every thread knows the stamps below this.
    pub(super) settled: Stamp,
    /// The stamps from here are the block's own, and every thread knows the first so many.
    pub(super) turn: Stamp,
    pub(super) synced: u64,
    /// Accesses of these times were made by blocks that ended without telling anyone.
    pub(super) orphaned: std::ops::Range<Time>,
    /// Whether the write at hand is the only one of its warp in this step.
    pub(super) is_only_writer: bool,
    /// The earlier accesses that the one at hand races with.
    pub(super) unordered: Vec<Stamp>,
}

impl Judge<'_> {
    /// A quick test that suffices to show that `thread` knows a whole set.
    #[inline(always)]
    fn plainly_knows(&self, thread: usize, set: Set) -> bool {
        let (stamp, age) = (Stamp(set.0), set.0.wrapping_sub(self.turn.0));
        stamp < self.settled
            || age < self.synced
            || stamp.thread() == thread && stamp >= self.turn && set.0 >> 62 == 0
    }

    /// Another quick test, for the lanes of two warps together.
    #[inline]
    fn warp_knows(&self, warp: usize, stamp: Stamp) -> bool {
        self.plainly_knows(usize::MAX, Set::of(stamp))
            || stamp.time() < self.horizon
            || self.order.knows_whole_warp(warp, stamp, self.history)
    }

    fn knows(&self, thread: usize, stamp: Stamp) -> bool {
        self.plainly_knows(thread, Set::of(stamp))
            || stamp.time() < self.horizon
            || self.order.knows(thread, stamp, self.history)
            || self.seen.is_some_and(|seen| {
                let is_foreign = self.history.block(stamp) != self.order.block;
                is_foreign && seen.cover(thread, stamp, self.order, self.history)
            })
    }

    /// One of an entry's accesses that `thread` does not know.
    fn unknown(&self, thread: usize, entry: Entry) -> Option<Stamp> {
        if self.warp_knows(thread / WARP, entry.stamp) {
            return None;
        }
        entry.stamps().find(|&stamp| !self.knows(thread, stamp))
    }

    fn is_wide(&self, manner: Manner) -> bool {
        manner.scope >= Some(self.whole_scope)
    }

    /// Whether the access at hand may be unordered with an earlier one.
    fn tolerates(&self, earlier: Stamp) -> bool {
        let blocks = [self.history.block(earlier), self.order.block];
        let manners = [self.history.manner(earlier), self.manner];
        super::are_morally_strong(manners, blocks, self.cluster_blocks)
            || !self.is_strict && super::is_first_guess(manners)
    }

    /// Whether `thread` knows a strong read that saw a strong write, or what atomics made of it.
    /// `newest` keeps the newest such read, so that a cell is searched only once.
    fn has_observed(
        &self,
        (thread, newest): (usize, &mut Option<Stamp>),
        write: Stamp,
        cell: &Cell,
        lists: &Lists,
    ) -> bool {
        let sees = |entry: &Entry| {
            let action = self.history.manner(entry.stamp).action;
            entry.stamp.is_strong()
                && matches!(action, Action::Load | Action::Atomic | Action::CompareAndSwap)
        };
        let newer = |newest: Stamp, entry: Entry| match entry.stamp.time() < newest.time() {
            true => newest,
            false => entry.stamps().filter(|&it| self.knows(thread, it)).fold(newest, Stamp::max),
        };
        let entries =
            [cell.writes, cell.reads].into_iter().flat_map(|set| lists.entries(set, false));
        let search = || entries.filter(sees).fold(Stamp::default(), newer);
        write.is_strong() && !write.is_async() && *newest.get_or_insert_with(search) > write
    }

    #[inline]
    fn drop_if_settled(&self, set: &mut Set, lists: &mut Lists) {
        if lists.get(*set).is_some_and(|list| list.newest < self.settled) {
            lists.clear(set);
        }
    }

    /// Says whether all the readers follow all the writes. If not, `check_read` must look at each.
    #[inline(always)]
    pub(super) fn follows_writes(
        &mut self,
        readers: Entry,
        cell: &mut Cell,
        lists: &mut Lists,
    ) -> bool {
        let alone = readers.lanes.is_power_of_two();
        self.plainly_knows(if alone { readers.stamp.thread() } else { usize::MAX }, cell.writes)
            || self.warp_follows_writes(readers.stamp.warp(), cell, lists)
    }

    fn warp_follows_writes(&self, warp: usize, cell: &mut Cell, lists: &mut Lists) -> bool {
        match (cell.writes.single(), lists.get(cell.writes)) {
            (Some(write), _) => self.warp_knows(warp, write),
            (_, Some(list)) => {
                list.newest < self.settled
                    || list.narrow == 0 && self.is_wide(self.manner)
                    || list.entries.iter().all(|entry| self.warp_knows(warp, entry.stamp))
            }
            _ => true,
        }
    }

    pub(super) fn check_read(&mut self, thread: usize, cell: &Cell, lists: &Lists) {
        let (start, mut knows_a_store) = (self.unordered.len(), false);
        let mut observed = None;
        for entry in lists.entries(cell.writes, self.is_wide(self.manner)) {
            let is_store = !entry.stamp.is_strong() && entry.stamp.time() >= self.horizon;
            knows_a_store |= is_store && entry.stamps().any(|store| self.knows(thread, store));
            let Some(write) = self.unknown(thread, entry).filter(|&w| !self.tolerates(w)) else {
                continue;
            };
            if !self.has_observed((thread, &mut observed), write, cell, lists) {
                self.unordered.push(write);
            }
        }
        // The weak stores of a set all leave one value, so it is enough to follow any of them.
        if knows_a_store && !self.is_strict {
            let strong: Vec<_> = self.unordered.drain(start..).filter(|w| w.is_strong()).collect();
            self.unordered.extend(strong);
        }
    }

    /// `follows` is what `follows_writes` said.
    #[inline(always)]
    pub(super) fn add_read(
        &self,
        readers: Entry,
        follows: bool,
        cell: &mut Cell,
        lists: &mut Lists,
    ) {
        if readers.lanes.is_power_of_two()
            && (follows && !readers.stamp.is_strong() || cell.reads.0 == 0)
            && self.plainly_knows(readers.stamp.thread(), cell.reads)
        {
            cell.reads = Set::of(readers.stamp);
        } else if !cell.reads.single().is_some_and(|read| self.is_orphan(read)) {
            self.add(readers, &mut cell.reads, lists);
        }
    }

    /// Every later write races with such a read, so no other needs to be kept.
    #[inline(always)]
    fn is_orphan(&self, read: Stamp) -> bool {
        self.orphaned.contains(&read.time())
            && !read.is_strong()
            && !self.history.manner(read).may_be_guess
    }

    /// Takes the usual write, which follows all that the cell has, and says whether this is one.
    #[inline(always)]
    pub(super) fn write_plainly(&self, stamp: Stamp, cell: &mut Cell) -> bool {
        let is_plain = !stamp.is_strong()
            && self.plainly_knows(stamp.thread(), cell.writes)
            && self.plainly_knows(stamp.thread(), cell.reads);
        if is_plain {
            *cell = Cell { writes: Set::of(stamp), reads: Set::default() };
        }
        is_plain
    }

    /// `is_same` says whether the cell gets the value that an earlier store gave it.
    pub(super) fn write(
        &mut self,
        stamp: Stamp,
        cell: &mut Cell,
        lists: &mut Lists,
        is_same: &dyn Fn(Stamp) -> bool,
    ) {
        let (thread, only_narrow) = (stamp.thread(), self.is_wide(self.manner));
        self.drop_if_settled(&mut cell.writes, lists);
        self.drop_if_settled(&mut cell.reads, lists);
        let may_repeat = self.manner.action == Action::Store && !self.is_strict;
        let (mut repeats, mut observed) = (false, None);
        for entry in lists.entries(cell.writes, only_narrow) {
            if only_narrow
                && entry.stamp.is_strong()
                && self.is_wide(self.history.manner(entry.stamp))
            {
                continue;
            }
            let Some(write) = self.unknown(thread, entry).filter(|&w| !self.tolerates(w)) else {
                continue;
            };
            if self.has_observed((thread, &mut observed), write, cell, lists) {
                continue;
            }
            if may_repeat && self.history.manner(write).action == Action::Store && is_same(write) {
                repeats = true;
                break;
            } else {
                self.unordered.push(write);
            }
        }
        for entry in lists.entries(cell.reads, only_narrow).take_while(|_| !repeats) {
            let read = self.unknown(thread, entry).filter(|&read| !self.tolerates(read));
            let read = read.filter(|_| !self.updates_own_load(thread, entry));
            self.unordered.extend(read);
        }
        if stamp.is_strong() || repeats {
            self.add(Entry::of(stamp), &mut cell.writes, lists);
        } else {
            lists.clear(&mut cell.writes);
            lists.clear(&mut cell.reads);
            cell.writes = Set::of(stamp);
        }
    }

    /// Whether one lane writes what it loaded along with others of its warp, as in Triton's update of
    /// a scalar. A GPU makes that load once for all of them.
    fn updates_own_load(&self, thread: usize, loads: Entry) -> bool {
        self.is_only_writer
            && !self.is_strict
            && loads.stamps().any(|load| load.thread() == thread)
            && self.history.manner(loads.stamp).action == Action::Load
            && self.history.block(loads.stamp) == self.order.block
    }

    fn add(&self, entry: Entry, set: &mut Set, lists: &mut Lists) {
        if let Some(list) = lists.get(*set) {
            let first = list.entries[0].stamp;
            let is_read = matches!(self.manner.action, Action::Load | Action::Read);
            if is_read && self.is_orphan(first) {
                lists.clear(set);
                return *set = Set::of(first);
            } else if list.newest < self.settled {
                lists.clear(set);
            }
        }
        if set.list().is_none() {
            let earlier = set.single().filter(|&e| e >= self.settled && e.time() >= self.horizon);
            if earlier.is_none() && entry.lanes.is_power_of_two() {
                return *set = Set::of(entry.stamp);
            }
            *set = lists.open();
            if let Some(earlier) = earlier {
                let is_wide = earlier.is_strong() && self.is_wide(self.history.manner(earlier));
                lists.push(*set, Entry::of(earlier), !is_wide);
            }
        }
        if lists.push(*set, entry, !self.is_wide(self.manner)) {
            self.prune(lists.get_mut(*set).expect("just opened"));
        }
    }

    /// Keeps only each thread's latest access of each manner, and few of other clusters.
    fn prune(&self, list: &mut List) {
        let mut others: FxHashMap<(u64, usize, Manner), u32> = FxHashMap::default();
        let (mut alike, mut foreign) = ([0; WARP], 0);
        let newest_site = list.entries[list.entries.len() - 1].stamp.site_number();
        for (at, Entry { stamp, lanes }) in list.entries.iter_mut().enumerate().rev() {
            foreign *= usize::from(at + 1 != list.narrow);
            if *stamp < self.settled || stamp.time() < self.horizon {
                *lanes = 0;
            } else if stamp.time() < self.cluster_start {
                foreign += 1;
                *lanes *= u32::from(foreign <= FOREIGN_ENTRIES || at == 0);
            } else if stamp.site_number() == newest_site && stamp.time() >= self.turn.time() {
                let seen = &mut alike[stamp.warp()];
                (*lanes, *seen) = (*lanes & !*seen, *lanes | *seen);
            } else {
                let key = (self.history.block(*stamp), stamp.warp(), self.history.manner(*stamp));
                let seen = others.entry(key).or_default();
                (*lanes, *seen) = (*lanes & !*seen, *lanes | *seen);
            }
        }
        list.narrow = list.entries[..list.narrow].iter().filter(|entry| entry.lanes != 0).count();
        list.entries.retain(|entry| entry.lanes != 0);
        list.limit = SHORT_LIST.max(2 * list.entries.len());
    }

    /// The latest write, if a thread made it itself. An asynchronous read needs a fence to see it.
    pub(super) fn generic_store(&self, cell: &Cell, lists: &Lists) -> Option<Stamp> {
        let write =
            cell.writes.single().or_else(|| Some(lists.get(cell.writes)?.entries.last()?.stamp))?;
        (!write.is_async() && write.time() >= self.horizon).then_some(write)
    }
}
