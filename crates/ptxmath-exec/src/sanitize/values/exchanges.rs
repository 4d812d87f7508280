//! Carries taints through shuffles, votes and the other instructions that a warp takes together.

use super::{Cause, Taint};
use crate::ir::Collective;
use crate::run::{Mask, Probe, WARP, lanes_where, ones};
use crate::sanitize::history::Stamp;
use crate::sanitize::{Location, Sanitizer};

const WORD: u64 = u32::MAX as u64;

#[derive(Clone, Copy, Default)]
struct Offer {
    taint: Taint,
    /// For a shuffle, the lane that the thread reads.
    source: Option<usize>,
    /// Whether the result has a bit from each lane.
    is_vote: bool,
    stamp: Stamp,
}

#[derive(Default)]
pub(in crate::sanitize) struct Exchanges {
    /// The threads that have left an offer. Any other is in a whole warp with nothing tainted.
    offering: Mask,
    offers: Vec<Offer>,
    /// The threads whose results are tainted.
    receiving: Mask,
    results: Vec<Taint>,
    /// The threads whose latest offer was to a shuffle, whose predicate depends on no value.
    shuffling: Mask,
}

impl Exchanges {
    pub(in crate::sanitize) fn reset(&mut self, lanes: usize) {
        (self.offering, self.receiving) = Default::default();
        self.offers.resize(lanes, Offer::default());
        self.results.resize(lanes, Taint::default());
    }

    pub(in crate::sanitize) fn complete(&mut self, warp: usize, members: u32) {
        let offering = self.offering.0[warp] & members;
        if offering == 0 {
            return;
        }
        self.offering.0[warp] &= !members;
        let offers = &self.offers[warp * WARP..][..WARP];
        let tainted = ones(offering)
            .filter(|&lane| offers[lane].taint.bits != 0)
            .fold(0u32, |all, lane| all | 1 << lane);
        for lane in ones(offering) {
            let Offer { source, is_vote, stamp, .. } = offers[lane];
            let result = match source {
                Some(source) if members >> source & 1 == 0 => Taint {
                    bits: WORD,
                    cause: Cause {
                        read: stamp,
                        write: Stamp::default(),
                        at: Location::ABSENT_LANE,
                    },
                },
                Some(source) if tainted >> source & 1 == 1 => offers[source].taint,
                None if tainted != 0 => {
                    let bits = if is_vote { tainted.into() } else { WORD };
                    Taint { bits, ..offers[tainted.trailing_zeros() as usize].taint }
                }
                _ => continue,
            };
            self.results[warp * WARP + lane] = result;
            self.receiving.0[warp] |= 1 << lane;
        }
    }
}

impl Sanitizer {
    pub(in crate::sanitize) fn offer(&mut self, probe: &Probe, collective: Collective) {
        let (operands, threads) = (&probe.op.operands, &probe.active.mask);
        self.require_trusted(probe, operands[0], threads, "branch");
        let (values, mode) = match collective {
            Collective::WarpSync | Collective::Warpgroup | Collective::Elect => return,
            Collective::Barrier { .. } => return self.consume_operands(probe, "branch"),
            Collective::Shuffle(mode) => (&operands[1..2], Some(mode)),
            _ => (&operands[1..], None),
        };
        let is_tainted = self.any_tainted(probe, &operands[1..]);
        let is_whole = probe.constant(operands[0]) == Some(WORD);
        if let Some(mode) = mode.filter(|_| is_tainted && is_whole)
            && probe.active.words().all(|(_, word)| word == u32::MAX)
            && let [Some(b), Some(c)] = [2, 3].map(|index| probe.constant(operands[index]))
        {
            return self.shuffle_at_once(probe, |lane| mode.source(lane, b as u32, c as u32));
        }
        let mut words = probe
            .active
            .words()
            .filter(|&(_, word)| is_tainted || !is_whole || word != u32::MAX)
            .peekable();
        if words.peek().is_none() {
            return;
        }
        let stamp = self.note(probe, "shuffle");
        for (warp, word) in words {
            let Exchanges { offering, shuffling, .. } = &mut self.block.exchanges;
            offering.0[warp] |= word;
            shuffling.0[warp] =
                if mode.is_some() { shuffling.0[warp] | word } else { shuffling.0[warp] & !word };
            for (lane, thread) in ones(word).map(|lane| (lane, warp * WARP + lane)) {
                let operand = |index: usize| probe.value(operands[index], thread) as u32;
                let source = mode.map(|mode| mode.source(lane as u32, operand(2), operand(3)));
                let taint = values.iter().find_map(|&reg| self.taint(probe, reg, thread));
                self.block.exchanges.offers[thread] = Offer {
                    taint: taint.unwrap_or_default(),
                    source: source.map(|source| source.map_or(lane, |source| source as usize)),
                    is_vote: matches!(collective, Collective::Vote(_)),
                    stamp: stamp.by(thread),
                };
                // A lane that cannot be trusted picks a value that cannot.
                let mut picks = operands[1 + values.len()..].iter();
                if let Some(taint) = picks.find_map(|&reg| self.taint(probe, reg, thread)) {
                    self.block.exchanges.results[thread] = Taint { bits: WORD, ..taint };
                    self.block.exchanges.receiving.insert(thread);
                }
            }
        }
    }

    /// For whole warps, whose lanes need not wait for each other.
    fn shuffle_at_once(&mut self, probe: &Probe, source: impl Fn(u32) -> Option<u32>) {
        let sources: [usize; WARP] =
            std::array::from_fn(|lane| source(lane as u32).map_or(lane, |it| it as usize));
        self.note_read(probe, probe.op.operands[1]);
        let (block, site) = (&mut *self.block, probe.site);
        let column = &block.frames[site.routine][site.recursion].all[probe.op.operands[1].index()];
        for (warp, _) in probe.active.words() {
            let (tainted, first) = (column.tainted.0[warp], warp * WARP);
            let receiving = lanes_where(|lane| tainted >> sources[lane] & 1 == 1);
            block.exchanges.receiving.0[warp] |= receiving;
            block.exchanges.shuffling.0[warp] = u32::MAX;
            for lane in ones(receiving) {
                block.exchanges.results[first + lane] = column.taints[first + sources[lane]];
            }
        }
    }

    pub(in crate::sanitize) fn receive(&mut self, probe: &Probe) {
        self.trust_results(probe);
        let receiving = &mut self.block.exchanges.receiving;
        if probe.active.words().all(|(warp, word)| receiving.0[warp] & word == 0) {
            return;
        }
        let threads = *receiving & probe.active.mask;
        *receiving = *receiving - threads;
        let results = std::mem::take(&mut self.block.exchanges.results);
        if let [reg, ..] = probe.op.results[..] {
            self.set_taints(probe, reg, &threads, |thread| results[thread]);
        }
        if let [_, reg] = probe.op.results[..] {
            let threads = threads - self.block.exchanges.shuffling;
            self.set_taints(probe, reg, &threads, |thread| Taint { bits: 1, ..results[thread] });
        }
        self.block.exchanges.results = results;
    }
}
