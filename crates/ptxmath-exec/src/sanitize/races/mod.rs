//! Finds the pairs of accesses to shared or global memory that nothing orders.

mod foresight;
mod judge;
mod sets;
mod shadow;

pub(super) use foresight::Foresight;
use judge::Judge;
use sets::Entry;
use shadow::PAGE_BYTES;
pub(super) use shadow::Shadow;

use super::history::{Action, Manner, Stamp};
use super::{Located, Location, Sanitizer};
use crate::ir::Scope;
use crate::run::{Mask, WARP, lanes_where};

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
    judge: Judge<'c>,
    shadow: &'c mut Shadow,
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

/// Whether they are a weak load and a compare-and-swap. Nearly every loop around the latter takes
/// its first guess from the former.
fn is_first_guess(manners: [Manner; 2]) -> bool {
    manners.iter().any(|manner| manner.action == Action::Load && manner.scope.is_none())
        && manners.iter().any(|manner| manner.action == Action::CompareAndSwap)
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
            remembered: Default::default(),
            unordered: Vec::new(),
        };
        let shadow = if is_shared { &mut self.cluster.shadow } else { &mut self.global };
        let handovers = (is_shared && manner.is_async_proxy()).then_some(&mut self.handovers);
        (Checker { judge, shadow, conflicts: &mut self.conflicts, handovers }, &self.located)
    }
}

impl Checker<'_> {
    /// A quick test that suffices to show that one warp knows all the writes that another does.
    pub(super) fn knows_all_that(&self, warp: usize, other: usize) -> bool {
        let order = self.judge.order;
        // Each warp knows its own stores, so there must have been none.
        self.handovers.as_ref().is_some_and(|stores| stores.is_empty())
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
            let locations = from.of_warp(warp);
            while left != 0 {
                let lane = left.trailing_zeros() as usize;
                let (at, mut lanes) = (locations[lane], 1 << lane);
                if locations[(lane + 1) % WARP] == at {
                    lanes = left & lanes_where(|other| locations[other] == at);
                }
                left &= !lanes;
                let readers = Entry { stamp: stamp.by(warp * WARP + lane), lanes };
                self.read_in_page(readers, at, size, size, record);
            }
        }
    }

    pub(super) fn read(&mut self, stamp: Stamp, at: Location, len: usize, record: bool) {
        for (at, part) in pages(at, len) {
            self.read_in_page(Entry::of(stamp), at, part, at.offset() | part, record);
        }
    }

    #[inline(always)]
    fn read_in_page(
        &mut self,
        readers: Entry,
        at: Location,
        len: usize,
        grain: usize,
        record: bool,
    ) {
        let (cells, shift, lists) = self.shadow.page(at, grain);
        let cells = &mut cells[(at.offset() % PAGE_BYTES) >> shift..][..len >> shift];
        for (index, cell) in cells.iter_mut().enumerate() {
            let conflict = |earlier, later| Conflict {
                earlier,
                later,
                at: at.add(index << shift),
                len: 1 << shift,
            };
            let follows = self.judge.follows_writes(readers, cell, lists);
            if !follows {
                for later in readers.stamps() {
                    self.judge.check_read(later.thread(), cell, lists);
                    let unordered = self.judge.unordered.drain(..);
                    self.conflicts.extend(unordered.map(|earlier| conflict(earlier, later)));
                }
            }
            if let Some(handovers) = &mut self.handovers
                && let Some(store) = self.judge.generic_store(cell, lists)
                && handovers.last().is_none_or(|last| last.earlier != store)
            {
                handovers.push(conflict(store, readers.stamp));
            }
            if record {
                self.judge.add_read(readers, follows, cell, lists);
            }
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
        for (warp, word) in to.words(threads) {
            for lane in crate::run::ones(word) {
                let (thread, at) = (warp * WARP + lane, to.of_warp(warp)[lane]);
                let is_same = |earlier, at, len| is_same(thread, earlier, at, len);
                self.write_in_page(stamp.by(thread), at, size, size, is_same);
            }
        }
    }

    pub(super) fn write(&mut self, stamp: Stamp, at: Location, len: usize, is_same: bool) {
        for (at, part) in pages(at, len) {
            self.write_in_page(stamp, at, part, at.offset() | part, |_, _, _| is_same);
        }
    }

    #[inline(always)]
    fn write_in_page(
        &mut self,
        later: Stamp,
        at: Location,
        len: usize,
        grain: usize,
        is_same: impl Fn(Stamp, Location, usize) -> bool,
    ) {
        let (cells, shift, lists) = self.shadow.page(at, grain);
        let cells = &mut cells[(at.offset() % PAGE_BYTES) >> shift..][..len >> shift];
        for (index, cell) in cells.iter_mut().enumerate() {
            let (at, len) = (at.add(index << shift), 1 << shift);
            self.judge.write(later, cell, lists, |earlier| is_same(earlier, at, len));
            if !self.judge.unordered.is_empty() {
                let unordered = self.judge.unordered.drain(..);
                self.conflicts.extend(unordered.map(|earlier| Conflict {
                    earlier,
                    later,
                    at,
                    len,
                }));
            }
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
