//! Finds the pairs of accesses to shared or global memory that nothing orders.

mod foresight;
mod guesses;
mod judge;
mod sets;
mod shadow;

pub(super) use foresight::Foresight;
pub(super) use guesses::Guesses;
use guesses::is_first_guess;
use judge::Judge;
use sets::{Entry, Lists};
pub(super) use shadow::Shadow;
use shadow::{Cell, Cells, PAGE_BYTES};

use super::history::{Action, Manner, Stamp};
use super::{Located, Location, Sanitizer};
use crate::ir::Scope;
use crate::run::{Mask, WARP, ones};

/// Two accesses to some bytes.
#[derive(Clone, Copy)]
pub(super) struct Conflict {
    pub(super) earlier: Stamp,
    pub(super) later: Stamp,
    pub(super) at: Location,
    pub(super) len: usize,
}

/// Checks and records accesses of one manner to one kind of memory.
pub(super) struct Checker<'c> {
    shadow: &'c mut Shadow,
    verdicts: Verdicts<'c>,
}

struct Verdicts<'c> {
    judge: Judge<'c>,
    conflicts: &'c mut Vec<Conflict>,
    /// Asynchronous reads of what a thread stored itself, if those are wanted.
    handovers: Option<&'c mut Vec<Conflict>>,
}

/// The narrowest scope that takes in both blocks.
pub(super) fn distance([first, second]: [u64; 2], cluster_blocks: u64) -> Scope {
    if first == second {
        Scope::Block
    } else if first / cluster_blocks == second / cluster_blocks {
        Scope::Cluster
    } else {
        Scope::Gpu
    }
}

/// Whether both are strong, and the scope of each takes in the other's block.
fn are_morally_strong(manners: [Manner; 2], blocks: [u64; 2], cluster_blocks: u64) -> bool {
    manners[0].scope.min(manners[1].scope) >= Some(distance(blocks, cluster_blocks))
}

impl Sanitizer {
    /// Also gives the step's locations, which it would otherwise keep from being borrowed.
    pub(super) fn checker(&mut self, manner: Manner, is_shared: bool) -> (Checker<'_>, &Located) {
        let (order, started) = (&self.block.order, self.cluster.started);
        let (turn, is_alone) = (self.history.turn_start(), self.cluster_blocks == 1);
        let horizon = if is_shared { started } else { 1 };
        let settled = if is_shared && is_alone { horizon.max(order.floor + 1) } else { horizon };
        let has_orphans = !is_shared && self.parked.is_empty();
        // On a GPU only a weak read can be overtaken, by finding an old value in a cache.
        let is_cached =
            manner.scope.is_none() && matches!(manner.action, Action::Load | Action::Read);
        let judge = Judge {
            seen: (!is_cached && !self.is_strict).then_some(&self.block.fences.seen),
            order,
            history: &self.history,
            manner,
            cluster_blocks: self.cluster_blocks as u64,
            is_strict: self.is_strict,
            whole_scope: match (is_shared, is_alone) {
                (true, true) => Scope::Block,
                (true, false) => Scope::Cluster,
                (false, _) => Scope::Gpu,
            },
            horizon,
            cluster_start: started,
            settled: Stamp::at(settled),
            turn: Stamp::at(turn),
            synced: Stamp::at((order.floor + 1).saturating_sub(turn)).0,
            orphaned: if has_orphans { self.latest_release + 1..started } else { 0..0 },
            is_only_writer: false,
            unordered: Vec::new(),
        };
        let shadow = if is_shared { &mut self.cluster.shadow } else { &mut self.global };
        let handovers = (is_shared && manner.is_async_proxy()).then_some(&mut self.handovers);
        let verdicts = Verdicts { judge, conflicts: &mut self.conflicts, handovers };
        (Checker { shadow, verdicts }, &self.located)
    }
}

impl Checker<'_> {
    /// A quick test that suffices to show that one warp knows all the writes that another does.
    pub(super) fn knows_all_that(&self, warp: usize, other: usize) -> bool {
        let order = self.verdicts.judge.order;
        // Each warp knows its own stores, so there must have been none.
        self.verdicts.handovers.as_ref().is_some_and(|stores| stores.is_empty())
            && order.is_alike(other)
            && order.have_learnt_alike(warp, other)
    }

    /// The loads of `threads`, of `size` bytes each. Without `record`, later writes ignore them.
    pub(super) fn read_each(
        &mut self,
        stamp: Stamp,
        from: &Located,
        threads: &Mask,
        size: usize,
        record: bool,
    ) {
        for (warp, mut left) in from.words(threads) {
            let (locations, stamp) = (from.of_warp(warp), stamp.by(warp * WARP));
            while left != 0 {
                let start = locations[left.trailing_zeros() as usize].round_down(PAGE_BYTES);
                let mut page = self.shadow.page(start, size);
                while let Some(lane) = ones(left).next()
                    && locations[lane].round_down(PAGE_BYTES) == start
                {
                    let (at, mut lanes) = (locations[lane], 1 << lane);
                    if locations[(lane + 1) % WARP] == at {
                        lanes = left & from.lanes_at(warp, at);
                    }
                    left &= !lanes;
                    let readers = Entry { stamp: Stamp(stamp.0 + lane as u64), lanes };
                    self.verdicts.read(readers, &mut page, at, size, record);
                }
            }
        }
    }

    #[inline]
    pub(super) fn read(&mut self, stamp: Stamp, at: Location, len: usize, record: bool) {
        for (at, part) in pages(at, len) {
            let mut page = self.shadow.page(at, at.offset() | part);
            self.verdicts.read(Entry::of(stamp), &mut page, at, part, record);
        }
    }

    /// The writes of `threads`. `is_same` is given a thread, an earlier store, and some bytes.
    pub(super) fn write_each(
        &mut self,
        stamp: Stamp,
        to: &Located,
        threads: &Mask,
        size: usize,
        is_same: impl Fn(usize, Stamp, Location, usize) -> bool,
    ) {
        for (warp, mut left) in to.words(threads) {
            let locations = to.of_warp(warp);
            self.verdicts.judge.is_only_writer = left.is_power_of_two();
            while left != 0 {
                let start = locations[left.trailing_zeros() as usize].round_down(PAGE_BYTES);
                let mut page = self.shadow.page(start, size);
                while let Some(lane) = ones(left).next()
                    && locations[lane].round_down(PAGE_BYTES) == start
                {
                    left &= left - 1;
                    let thread = warp * WARP + lane;
                    let is_same = |earlier, at, len| is_same(thread, earlier, at, len);
                    self.verdicts.write(
                        stamp.by(thread),
                        &mut page,
                        locations[lane],
                        size,
                        is_same,
                    );
                }
            }
        }
    }

    pub(super) fn write(&mut self, stamp: Stamp, at: Location, len: usize, is_same: bool) {
        for (at, part) in pages(at, len) {
            let mut page = self.shadow.page(at, at.offset() | part);
            self.verdicts.write(stamp, &mut page, at, part, |_, _, _| is_same);
        }
    }
}

impl Verdicts<'_> {
    #[inline(always)]
    fn read(&mut self, readers: Entry, page: &mut Cells, at: Location, len: usize, record: bool) {
        let (first, width) = ((at.offset() % PAGE_BYTES) >> page.shift, 1 << page.shift);
        for index in 0..len >> page.shift {
            let cell = &mut page.cells[first + index];
            let follows = self.judge.follows_writes(readers, cell, page.lists);
            if !follows || self.handovers.is_some() {
                self.examine_read(
                    readers,
                    follows,
                    (cell, page.lists),
                    at.add(index * width),
                    width,
                );
            }
            if record {
                self.judge.add_read(readers, follows, cell, page.lists);
            }
        }
    }

    fn examine_read(
        &mut self,
        readers: Entry,
        follows: bool,
        (cell, lists): (&Cell, &Lists),
        at: Location,
        len: usize,
    ) {
        for later in readers.stamps().take_while(|_| !follows) {
            self.judge.check_read(later.thread(), cell, lists);
            self.note_conflicts(later, at, len);
        }
        if let Some(handovers) = &mut self.handovers
            && let Some(earlier) = self.judge.generic_store(cell, lists)
            && handovers.last().is_none_or(|last| last.earlier != earlier)
        {
            handovers.push(Conflict { earlier, later: readers.stamp, at, len });
        }
    }

    #[inline(always)]
    fn write(
        &mut self,
        later: Stamp,
        page: &mut Cells,
        at: Location,
        len: usize,
        is_same: impl Fn(Stamp, Location, usize) -> bool,
    ) {
        let (first, width) = ((at.offset() % PAGE_BYTES) >> page.shift, 1 << page.shift);
        for index in 0..len >> page.shift {
            let cell = &mut page.cells[first + index];
            if !self.judge.write_plainly(later, cell) {
                let at = at.add(index * width);
                self.judge.write(later, cell, page.lists, &|earlier| is_same(earlier, at, width));
                self.note_conflicts(later, at, width);
            }
        }
    }

    #[inline]
    fn note_conflicts(&mut self, later: Stamp, at: Location, len: usize) {
        if !self.judge.unordered.is_empty() {
            let unordered = self.judge.unordered.drain(..);
            self.conflicts.extend(unordered.map(|earlier| Conflict { earlier, later, at, len }));
        }
    }
}

/// Cuts some bytes at the edges of pages.
fn pages(mut at: Location, mut len: usize) -> impl Iterator<Item = (Location, usize)> {
    std::iter::from_fn(move || {
        let (start, part) = (at, len.min(PAGE_BYTES - at.offset() % PAGE_BYTES));
        (at, len) = (at.add(part), len - part);
        (part > 0).then_some((start, part))
    })
}
