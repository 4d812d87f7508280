//! Barriers and warp instructions.
//!
//! A thread leaves its operands here and is blocked. Once all that it waits for have come or have
//! exited, its results are worked out and it is free to fetch them. They may have come from
//! different instructions, as on every GPU since sm_70.

use super::frame::Frame;
use super::mask::{Active, Mask, blend, lanes_where, ones};
use super::warp::{Outcome, Route};
use super::{Step, WARP, fault};
use crate::FaultKind;
use crate::ir::{Meeting, Op};

const BARRIERS: usize = 16;

#[derive(Clone)]
struct Warp {
    /// Threads that have come to a meeting, which has yet to count them.
    arrived: u32,
    meetings: [Meeting; WARP],
    operands: [[u32; WARP]; 4],
    outcome: Outcome,
}

#[derive(Clone, Copy, Default)]
struct Barrier {
    /// Counted so far.
    warps: u32,
    /// The warps that complete it, or 0 for all that have not exited.
    wanted: u32,
    /// A bit for each warp that waits.
    sleepers: u32,
    ayes: u32,
    noes: u32,
}

pub(super) struct Meetings {
    warps: Vec<Warp>,
    barriers: [Barrier; BARRIERS],
    live: Mask,
    pub(super) blocked: Mask,
}

impl Meetings {
    pub(super) fn new(warps: usize) -> Self {
        let (meetings, operands) = ([Meeting::Converge; WARP], [[0; WARP]; 4]);
        let warp = Warp { arrived: 0, meetings, operands, outcome: Outcome::default() };
        Self {
            warps: vec![warp; warps],
            barriers: Default::default(),
            live: Mask::default(),
            blocked: Mask::default(),
        }
    }

    pub(super) fn reset(&mut self, live: Mask) {
        self.warps.iter_mut().for_each(|warp| warp.arrived = 0);
        (self.barriers, self.live, self.blocked) = (Default::default(), live, Mask::default());
    }

    /// What a blocked thread waits at.
    pub(super) fn describe(&self, lane: usize) -> &'static str {
        match self.warps[lane / WARP].meetings[lane % WARP] {
            Meeting::Barrier { .. } => "the barrier",
            _ => "the warp instruction",
        }
    }

    /// Says whether the threads may go straight on, with no other thread affected.
    pub(super) fn arrive(
        &mut self,
        meeting: Meeting,
        op: &Op,
        frame: &Frame,
        active: &Active,
    ) -> Step<bool> {
        if self.hold_at_once(meeting, op, frame, active) {
            return Ok(true);
        }
        for (index, word) in active.words() {
            let warp = &mut self.warps[index];
            for (to, &reg) in warp.operands.iter_mut().zip(&op.operands) {
                blend(word, to, &frame[reg].values().as_chunks().0[index]);
            }
            blend(word, &mut warp.meetings, &[meeting; WARP]);
            if !matches!(meeting, Meeting::Barrier { .. }) {
                let strangers = word & lanes_where(|lane| warp.operands[0][lane] & 1 << lane == 0);
                if let Some(lane) = ones(strangers).next() {
                    let text = format!(
                        "the member mask {:#010x} leaves out the thread itself",
                        warp.operands[0][lane]
                    );
                    return fault(index * WARP + lane, FaultKind::BadOperand(text));
                }
            }
            warp.arrived |= word;
            self.blocked.0[index] |= word;
            self.settle(index)?;
        }
        Ok(false)
    }

    /// The usual case: everyone that the meeting waits for is taking this very step.
    fn hold_at_once(&mut self, meeting: Meeting, op: &Op, frame: &Frame, active: &Active) -> bool {
        let constant = |index: usize| op.operands.get(index).and_then(|&reg| frame.constant(reg));
        let Some(key) = constant(0) else { return false };
        if let Meeting::Barrier { waits, .. } = meeting {
            let is_unused =
                self.barriers.get(key as usize).is_some_and(|barrier| barrier.warps == 0);
            return waits
                && is_unused
                && active.is_everyone
                && constant(1) == Some(0)
                && op.operands.len() == 2;
        }
        if active.words().any(|(index, word)| word != key as u32 & self.live.0[index]) {
            return false;
        }
        let operand = |index: usize| {
            frame[op.operands[index.min(op.operands.len() - 1)]].values().as_chunks().0
        };
        let [a, b, c] = [1, 2, 3].map(operand);
        let route = match (meeting, constant(2), constant(3)) {
            (Meeting::Shuffle(mode), Some(b), Some(c)) => {
                Some(Route::new(mode, b as u32, c as u32))
            }
            _ => None,
        };
        for (index, word) in active.words() {
            let outcome = &mut self.warps[index].outcome;
            match &route {
                Some(route) if word == u32::MAX => route.apply(&a[index], outcome),
                _ => outcome.hold(meeting, word, [&a[index], &b[index], &c[index]]),
            }
        }
        true
    }

    /// Nothing waits for a thread that has exited.
    pub(super) fn exit(&mut self, threads: Mask) -> Step {
        self.live = self.live - threads;
        if !self.blocked.is_empty() {
            (0..self.warps.len()).try_for_each(|index| self.settle(index))?;
            (0..BARRIERS).for_each(|number| self.try_to_complete(number));
        }
        Ok(())
    }

    pub(super) fn resume(&self, op: &Op, frame: &mut Frame, active: &Active) {
        if let [reg, ..] = op.results[..] {
            frame.write(reg, active, |_, to| {
                let to = to.values_mut().as_chunks_mut().0;
                active.warps.clone().for_each(|index| to[index] = self.warps[index].outcome.values);
            });
        }
        if let [_, reg] = op.results[..] {
            let predicate = |lane: usize| {
                (self.warps[lane / WARP].outcome.predicates >> (lane % WARP) & 1).into()
            };
            frame.write(reg, active, |_, to| to.fill_with(active.lanes(), predicate));
        }
    }

    /// Holds each meeting of one warp that is complete.
    fn settle(&mut self, index: usize) -> Step {
        let mut unsettled = self.warps[index].arrived;
        while let Some(lane) = ones(unsettled).next() {
            let (warp, live) = (&mut self.warps[index], self.live.0[index]);
            let (meeting, key) = (warp.meetings[lane], warp.operands[0][lane]);
            let alike = warp.arrived
                & lanes_where(|other| {
                    (warp.operands[0][other] == key) & (warp.meetings[other] == meeting)
                });
            unsettled &= !alike;
            match meeting {
                Meeting::Barrier { waits, .. } if alike == live => self.count_warp(index, waits)?,
                Meeting::Barrier { .. } => {}
                _ if alike == key & live => {
                    let [_, a, b, c] = &warp.operands;
                    warp.outcome.hold(meeting, alike, [a, b, c]);
                    warp.arrived &= !alike;
                    self.blocked.0[index] &= !alike;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A barrier counts whole warps, once all their live threads have come.
    fn count_warp(&mut self, index: usize, waits: bool) -> Step {
        let (warp, live) = (&mut self.warps[index], self.live.0[index]);
        let lane = live.trailing_zeros() as usize;
        let (number, threads) = (warp.operands[0][lane] as usize, warp.operands[1][lane]);
        let Some(barrier) = self.barriers.get_mut(number).filter(|_| threads % WARP as u32 == 0)
        else {
            let text = format!(
                "there is no barrier {number} of {threads} threads: numbers go to 15, and counts by 32"
            );
            return fault(index * WARP + lane, FaultKind::BadOperand(text));
        };
        let ayes = live & lanes_where(|lane| warp.operands[2][lane] != 0);
        warp.arrived = 0;
        barrier.warps += 1;
        barrier.wanted = threads / WARP as u32;
        barrier.ayes += ayes.count_ones();
        barrier.noes += (live & !ayes).count_ones();
        if waits {
            barrier.sleepers |= 1 << index
        } else {
            self.blocked.0[index] = 0
        }
        self.try_to_complete(number);
        Ok(())
    }

    fn try_to_complete(&mut self, number: usize) {
        let Barrier { warps, wanted, sleepers, ayes, noes } = self.barriers[number];
        let live_warps =
            || self.live.0[..self.warps.len()].iter().filter(|&&word| word != 0).count() as u32;
        if warps < if wanted == 0 { live_warps() } else { wanted } {
            return;
        }
        self.barriers[number] = Barrier::default();
        for index in ones(sleepers) {
            let (warp, live) = (&mut self.warps[index], self.live.0[index]);
            if let Meeting::Barrier { tally, .. } = warp.meetings[live.trailing_zeros() as usize] {
                warp.outcome = Outcome::uniform(ayes, tally.holds(ayes > 0, noes > 0));
            }
            self.blocked.0[index] = 0;
        }
    }
}
