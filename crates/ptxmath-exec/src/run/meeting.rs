//! Barriers and warp instructions.
//!
//! A thread leaves its operands here and is blocked. Once all that it waits for have come or have
//! exited, its results are worked out and it is free to fetch them. They may have come from
//! different instructions, as on every GPU since sm_70.

use super::frame::Frame;
use super::mask::{Active, Mask, blend, ones};
use super::{Step, WARP, fault};
use crate::FaultKind;
use crate::ir::{Meeting, Op, Tally, Width};

const BARRIERS: usize = 16;

#[derive(Clone)]
struct Warp {
    /// Threads that have come to a meeting, which has yet to count them.
    arrived: u32,
    meetings: [Meeting; WARP],
    operands: [[u32; WARP]; 4],
    values: [u32; WARP],
    predicates: u32,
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

impl Tally {
    fn holds(self, has_aye: bool, has_no: bool) -> bool {
        match self {
            Self::All => !has_no,
            Self::Any => has_aye,
            Self::Uniform => !(has_aye && has_no),
        }
    }
}

/// The lanes for which `test` holds.
#[inline]
fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..WARP).fold(0, |word, lane| word | u32::from(test(lane)) << lane)
}

impl Meetings {
    pub(super) fn new(warps: usize) -> Self {
        let (meetings, operands) = ([Meeting::Converge; WARP], [[0; WARP]; 4]);
        let warp = Warp { arrived: 0, meetings, operands, values: [0; WARP], predicates: 0 };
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

    pub(super) fn arrive(
        &mut self,
        meeting: Meeting,
        op: &Op,
        frame: &Frame,
        active: &Active,
    ) -> Step {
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
        Ok(())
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
                active.warps.clone().for_each(|index| to[index] = self.warps[index].values);
            });
        }
        if let [_, reg] = op.results[..] {
            let predicate =
                |lane: usize| (self.warps[lane / WARP].predicates >> (lane % WARP) & 1).into();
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
                    warp.hold(meeting, alike);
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
                warp.values = [ayes; WARP];
                warp.predicates = if tally.holds(ayes > 0, noes > 0) { u32::MAX } else { 0 };
            }
            self.blocked.0[index] = 0;
        }
    }
}

impl Warp {
    /// Works out the results of a warp instruction.
    fn hold(&mut self, meeting: Meeting, members: u32) {
        let [mask, a, b, c] = &self.operands;
        let first = members.trailing_zeros() as usize;
        let equal_to = |lane: usize| {
            members & lanes_where(|other| (a[other] == a[lane]) & (b[other] == b[lane]))
        };
        let uniform = |value: u32, holds: bool| ([value; WARP], if holds { u32::MAX } else { 0 });
        let (values, predicates) = match meeting {
            Meeting::Converge | Meeting::Barrier { .. } => return,
            Meeting::Shuffle(mode) => {
                // PTX leaves the value from a thread that is no member undefined.
                let mut offered = [0; WARP];
                blend(members, &mut offered, a);
                mode.apply(&offered, b, c)
            }
            Meeting::Vote(tally) => {
                let ayes = members & lanes_where(|lane| a[lane] != 0);
                uniform(ayes, tally.holds(ayes != 0, ayes != members))
            }
            Meeting::MatchAny => (std::array::from_fn(equal_to), 0),
            Meeting::MatchAll if equal_to(first) == members => uniform(mask[first], true),
            Meeting::MatchAll => uniform(0, false),
            Meeting::Reduce(combine) => {
                let values = ones(members).map(|lane| u64::from(a[lane]));
                uniform(
                    values.reduce(|x, y| combine.apply(Width::B32, x, y)).unwrap_or(0) as u32,
                    false,
                )
            }
            Meeting::Elect => ([first as u32; WARP], 1 << first),
        };
        blend(members, &mut self.values, &values);
        self.predicates = self.predicates & !members | predicates & members;
    }
}
