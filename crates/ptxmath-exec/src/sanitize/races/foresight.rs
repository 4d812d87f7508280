//! The writes that the first run found to race with earlier loads, for the second run's loads.

use rustc_hash::FxHashMap;

use super::{Conflict, are_morally_strong, is_first_guess};
use crate::sanitize::history::{Manner, Stamp};
use crate::sanitize::order::{Clock, one};
use crate::sanitize::{Location, Sanitizer};

/// No cell is wider.
const LINE_BYTES: usize = 16;
/// With its share of a clock.
const BYTES_OF_A_WRITE: usize = 256;

struct Write {
    stamp: Stamp,
    block: u64,
    at: Location,
    len: usize,
    /// What happens before it.
    after: Clock,
}

#[derive(Default)]
pub(in crate::sanitize) struct Foresight {
    /// By line of memory, and for shared memory by cluster. Each list is in the order of time.
    writes: FxHashMap<(Location, u64), Vec<Write>>,
    count: usize,
    /// Whether this is the second run.
    pub(in crate::sanitize) is_complete: bool,
}

impl Foresight {
    pub(in crate::sanitize) fn bytes(&self) -> usize {
        self.count * BYTES_OF_A_WRITE
    }
}

impl Sanitizer {
    fn line_of(&self, at: Location) -> (Location, u64) {
        (at.round_down(LINE_BYTES), if at.rank().is_some() { self.cluster.index } else { 0 })
    }

    pub(in crate::sanitize) fn foresee(
        &mut self,
        Conflict { later: stamp, at, len, .. }: Conflict,
    ) {
        let (order, line) = (&self.block.order, self.line_of(at));
        let writes = self.foresight.writes.entry(line).or_default();
        if writes.last().is_none_or(|last| (last.stamp, last.at) != (stamp, at)) {
            let after = order.release(&one(stamp.thread()), self.history.now);
            writes.push(Write { stamp, block: order.block, at, len, after });
            self.foresight.count += 1;
        }
    }

    /// The writes to come that a load races with.
    pub(in crate::sanitize) fn foreseen(
        &self,
        (load, manner): (Stamp, Manner),
        at: Location,
        size: usize,
    ) -> impl Iterator<Item = Conflict> {
        let order = &self.block.order;
        let lines = (0..size).step_by(LINE_BYTES).map(move |offset| self.line_of(at.add(offset)));
        let writes =
            lines.filter_map(|line| self.foresight.writes.get(&line)).flat_map(move |all| {
                let first = all.partition_point(|write| write.stamp.time() <= load.time());
                // Any write after those of the next few is unlikely to be the only one that races.
                all[first..].iter().take(4 * LINE_BYTES)
            });
        let races = move |write: &&Write| {
            let manners = [manner, self.history.manner(write.stamp)];
            write.at < at.add(size)
                && at < write.at.add(write.len)
                && !order.covers(&write.after, (self.history.agent(load), load), &self.history)
                && !are_morally_strong(
                    manners,
                    [order.block, write.block],
                    self.cluster_blocks as u64,
                )
                && !is_first_guess(manners)
        };
        writes.filter(races).map(move |write| Conflict {
            earlier: load,
            later: write.stamp,
            at: write.at,
            len: write.len,
        })
    }
}
