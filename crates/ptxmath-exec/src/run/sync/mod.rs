//! Barriers and warp instructions.
//!
//! A thread leaves its operands here and is blocked. Once all that it waits for have arrived or
//! exited, its results are worked out and it is free to receive them. They may have come from
//! different instructions, as on every GPU since sm_70.

mod barrier;
mod warp;

use std::ops::Range;

use barrier::{BARRIERS, Barrier};
use warp::{Outcome, Route};

use super::frame::Frame;
use super::mask::{Active, Mask, blend, lanes_where, ones};
use super::{Step, Stop, WARP};
use crate::FaultKind;
use crate::ir::{Collective, Op};

#[derive(Clone)]
struct Warp {
    /// Threads that have arrived at a collective, which has yet to count them.
    arrived: u32,
    collectives: [Collective; WARP],
    operands: [[u32; WARP]; 4],
    outcome: Outcome,
}

pub(super) struct Collectives {
    warps: Vec<Warp>,
    barriers: [Barrier; BARRIERS],
    live: Mask,
    pub(super) blocked: Mask,
    /// Kept only for the sanitizer, which takes them.
    pub(super) meetings: Option<Vec<Meeting>>,
}

/// What became of threads that were blocked.
#[derive(Clone, Copy)]
pub(crate) enum Meeting {
    /// A warp instruction is complete. The lanes that it names and are no members have exited.
    Warp { warp: usize, members: u32, named: u32 },
    /// A barrier has counted a warp.
    Arrival { warp: usize, barrier: usize },
    /// A barrier is complete, and frees the warps with these bits. One of all the threads was not given
    /// their number.
    Release { barrier: usize, warps: u32, is_of_all: bool },
}

/// The four warps that this one is among.
fn warpgroup(warp: usize) -> Range<usize> {
    warp / 4 * 4..warp / 4 * 4 + 4
}

impl Collectives {
    pub(super) fn new(warps: usize) -> Self {
        let (collectives, operands) = ([Collective::WarpSync; WARP], [[0; WARP]; 4]);
        let warp = Warp { arrived: 0, collectives, operands, outcome: Outcome::default() };
        let (barriers, live, blocked) = Default::default();
        Self { warps: vec![warp; warps], barriers, live, blocked, meetings: None }
    }

    fn note(&mut self, meeting: Meeting) {
        if let Some(meetings) = &mut self.meetings {
            meetings.push(meeting);
        }
    }

    pub(super) fn reset(&mut self, live: Mask) {
        self.warps.iter_mut().for_each(|warp| warp.arrived = 0);
        (self.barriers, self.live, self.blocked) = (Default::default(), live, Mask::default());
        self.meetings = None;
    }

    /// What a blocked thread waits at.
    pub(super) fn describe(&self, lane: usize) -> &'static str {
        let collective = self.warps[lane / WARP].collectives[lane % WARP];
        match collective {
            Collective::Barrier { .. } => "the barrier",
            Collective::Warpgroup => "the warpgroup instruction",
            _ => "the warp instruction",
        }
    }

    /// Says whether the threads may go straight on, with no other thread affected.
    pub(super) fn arrive(
        &mut self,
        collective: Collective,
        op: &Op,
        frame: &Frame,
        active: &Active,
    ) -> Step<bool> {
        if self.complete_at_once(collective, op, frame, active) {
            return Ok(true);
        }
        for (index, word) in active.words() {
            let warp = &mut self.warps[index];
            for (to, &reg) in warp.operands.iter_mut().zip(&op.operands) {
                blend(word, to, &frame[reg].values().as_chunks().0[index]);
            }
            blend(word, &mut warp.collectives, &[collective; WARP]);
            if !matches!(collective, Collective::Barrier { .. }) {
                let masks = &warp.operands[0];
                let left_out = word & lanes_where(|lane| masks[lane] & 1 << lane == 0);
                if let Some(lane) = ones(left_out).next() {
                    let mask = masks[lane];
                    let text = format!("the member mask {mask:#010x} leaves out the thread itself");
                    return Err(Stop::fault(index * WARP + lane, FaultKind::BadOperand(text)));
                }
            }
            warp.arrived |= word;
            self.blocked.0[index] |= word;
            self.complete_in_warp(index)?;
        }
        Ok(false)
    }

    /// The usual case: everyone that the collective waits for is taking this very step.
    fn complete_at_once(
        &mut self,
        collective: Collective,
        op: &Op,
        frame: &Frame,
        active: &Active,
    ) -> bool {
        let constant = |index: usize| op.operands.get(index).and_then(|&reg| frame.constant(reg));
        let Some(key) = constant(0) else { return false };
        if let Collective::Barrier { waits, .. } = collective {
            return waits
                && self.barriers.get(key as usize).is_some_and(Barrier::is_unused)
                && active.is_everyone
                && constant(1) == Some(0)
                && op.operands.len() == 2;
        }
        if active.words().any(|(index, word)| word != key as u32 & self.live.0[index]) {
            return false;
        }
        match collective {
            Collective::WarpSync => return true,
            Collective::Warpgroup => {
                return active.words().all(|(index, _)| {
                    warpgroup(index).all(|other| active.mask.0[other] == self.live.0[other])
                });
            }
            _ => {}
        }
        let operand = |index: usize| {
            frame[op.operands[index.min(op.operands.len() - 1)]].values().as_chunks().0
        };
        let [a, b, c] = [1, 2, 3].map(operand);
        let route = match (collective, constant(2), constant(3)) {
            (Collective::Shuffle(mode), Some(b), Some(c)) => {
                Some(Route::new(mode, b as u32, c as u32))
            }
            _ => None,
        };
        for (index, word) in active.words() {
            let outcome = &mut self.warps[index].outcome;
            match &route {
                Some(route) if word == u32::MAX => route.apply(&a[index], outcome),
                _ => outcome.compute(collective, word, [&a[index], &b[index], &c[index]]),
            }
        }
        true
    }

    /// Nothing waits for a thread that has exited.
    pub(super) fn exit(&mut self, threads: Mask) -> Step {
        self.live = self.live - threads;
        if !self.blocked.is_empty() {
            (0..self.warps.len()).try_for_each(|index| self.complete_in_warp(index))?;
            (0..BARRIERS).for_each(|number| self.release_if_complete(number));
        }
        Ok(())
    }

    pub(super) fn receive(&self, op: &Op, frame: &mut Frame, active: &Active) {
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

    /// Completes each collective of one warp whose members have all arrived.
    fn complete_in_warp(&mut self, index: usize) -> Step {
        let mut unexamined = self.warps[index].arrived;
        while let Some(lane) = ones(unexamined).next() {
            let (warp, live) = (&mut self.warps[index], self.live.0[index]);
            let (collective, key) = (warp.collectives[lane], warp.operands[0][lane]);
            let alike = warp.arrived
                & lanes_where(|other| {
                    (warp.operands[0][other] == key) & (warp.collectives[other] == collective)
                });
            unexamined &= !alike;
            if let Collective::Barrier { waits, .. } = collective {
                if alike == live {
                    self.arrive_at_barrier(index, waits)?;
                }
            } else if collective == Collective::Warpgroup {
                self.release_warpgroup(index);
            } else if alike == key & live {
                let [_, a, b, c] = &warp.operands;
                warp.outcome.compute(collective, alike, [a, b, c]);
                warp.arrived &= !alike;
                self.blocked.0[index] &= !alike;
                self.note(Meeting::Warp { warp: index, members: alike, named: key });
            }
        }
        Ok(())
    }

    /// If all its live threads have arrived.
    fn release_warpgroup(&mut self, index: usize) {
        let members = warpgroup(index).start..warpgroup(index).end.min(self.warps.len());
        let has_arrived = |index: usize| {
            let warp = &self.warps[index];
            warp.arrived & lanes_where(|lane| warp.collectives[lane] == Collective::Warpgroup)
                == self.live.0[index]
        };
        if members.clone().all(has_arrived) {
            members.for_each(|index| (self.warps[index].arrived, self.blocked.0[index]) = (0, 0));
        }
    }

    /// For a warp whose live threads have all arrived.
    fn arrive_at_barrier(&mut self, index: usize, waits: bool) -> Step {
        let (warp, live) = (&mut self.warps[index], self.live.0[index]);
        let lane = live.trailing_zeros() as usize;
        let (number, threads) = (warp.operands[0][lane] as usize, warp.operands[1][lane]);
        let Some(barrier) = self.barriers.get_mut(number).filter(|_| threads % WARP as u32 == 0)
        else {
            let text = format!(
                "there is no barrier {number} of {threads} threads: numbers go to 15, and counts by 32"
            );
            return Err(Stop::fault(index * WARP + lane, FaultKind::BadOperand(text)));
        };
        warp.arrived = 0;
        barrier.arrive(
            threads / WARP as u32,
            lanes_where(|lane| warp.operands[2][lane] != 0),
            live,
        );
        if waits {
            barrier.waiting |= 1 << index;
        } else {
            self.blocked.0[index] = 0;
        }
        self.note(Meeting::Arrival { warp: index, barrier: number });
        self.release_if_complete(number);
        Ok(())
    }

    fn release_if_complete(&mut self, number: usize) {
        let live_warps =
            || self.live.0[..self.warps.len()].iter().filter(|&&word| word != 0).count() as u32;
        if !self.barriers[number].is_complete(live_warps) {
            return;
        }
        let barrier = std::mem::take(&mut self.barriers[number]);
        let (warps, is_of_all) = (barrier.waiting, barrier.expected_warps == 0);
        self.note(Meeting::Release { barrier: number, warps, is_of_all });
        for index in ones(barrier.waiting) {
            let (warp, lane) = (&mut self.warps[index], self.live.0[index].trailing_zeros());
            if let Collective::Barrier { vote, .. } = warp.collectives[lane as usize] {
                warp.outcome = barrier.outcome(vote);
            }
            self.blocked.0[index] = 0;
        }
    }
}
