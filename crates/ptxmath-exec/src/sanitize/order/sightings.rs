//! Releases that a block has seen through a flag, with no acquire fence.
//!
//! PTX gives that no meaning, but kernels rely on it. It serves the thread that saw the flag, and
//! those that it has synchronised with since.

use std::collections::VecDeque;

use super::{Clock, Order};
use crate::sanitize::history::{History, Stamp};

/// Older sightings are taken to serve the whole block, which bounds the cost of a question.
const MAX_RECENT: usize = 256;

#[derive(Default)]
pub(in crate::sanitize) struct Sightings {
    /// What any thread has seen.
    by_any: Clock,
    /// What serves every thread.
    by_all: Clock,
    /// The others, each with the load that saw it.
    recent: VecDeque<(Stamp, Clock)>,
}

impl Sightings {
    pub(super) fn add(&mut self, load: Stamp, clock: &Clock, order: &Order) {
        while let Some((oldest, seen)) = self.recent.front()
            && (oldest.time() <= order.floor || self.recent.len() == MAX_RECENT)
        {
            self.by_all.join(seen);
            self.recent.pop_front();
        }
        self.by_any.join(clock);
        self.recent.push_back((load, clock.clone()));
    }

    /// Whether `thread` follows the sighting of a release that follows `access`.
    pub(in crate::sanitize) fn cover(
        &self,
        thread: usize,
        access: Stamp,
        order: &Order,
        history: &History,
    ) -> bool {
        let access = (history.agent(access), access);
        let covers = |clock| order.covers(clock, access, history);
        let serves = |load| order.knows(thread, load, history);
        covers(&self.by_any)
            && (covers(&self.by_all)
                || self.recent.iter().rev().any(|(load, seen)| serves(*load) && covers(seen)))
    }
}
