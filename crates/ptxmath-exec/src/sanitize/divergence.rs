//! Barriers and warp instructions that some of their threads go round.
//!
//! A thread that has exited is not waited for, so an early return is sound. One that skips the
//! instruction and goes on to write in the code behind it was meant to be there.

use rustc_hash::FxHashMap;

use super::findings::Subject;
use super::history::Stamp;
use super::{HazardKind, Sanitizer};
use crate::ir::{Collective, Kind, Op};
use crate::run::{Mask, Probe, Site, WARP, ones};

/// Threads that are blocked at one instruction.
struct Wait {
    /// The calls, and then the instruction.
    path: Vec<Site>,
    stamp: Stamp,
    is_aligned_barrier: bool,
    /// Whether each warp waits only for its own threads.
    is_per_warp: bool,
    threads: Mask,
    /// Those that it waits for.
    named: Mask,
    /// Those of them that have written behind it, and one such write.
    bypassers: Mask,
    bypass: Stamp,
}

#[derive(Default)]
pub(super) struct Waits {
    all: Vec<Wait>,
    /// By routine and op, which ops can follow it.
    followers: FxHashMap<(usize, usize), Vec<bool>>,
}

impl Waits {
    pub(super) fn reset(&mut self) {
        self.all.clear();
    }
}

fn followers(ops: &[Op], start: usize) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; ops.len()], vec![start]);
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut reached[at], true) {
            let op = &ops[at];
            let leaves = !op.targets().is_empty()
                || matches!(op.kind, Kind::Return | Kind::Exit | Kind::Trap(_));
            pending.extend(op.targets());
            pending.extend((!leaves || op.guard.is_some()).then_some(at + 1));
        }
    }
    reached
}

impl Sanitizer {
    /// Forgets the threads that are no longer blocked.
    pub(super) fn end_waits(&mut self, probe: &Probe) {
        self.block.waits.all.retain_mut(|wait| {
            wait.threads = wait.threads & *probe.blocked;
            for warp in (0..WARP).filter(|&warp| wait.is_per_warp && wait.threads.0[warp] == 0) {
                (wait.named.0[warp], wait.bypassers.0[warp]) = (0, 0);
            }
            !wait.threads.is_empty()
        });
    }

    pub(super) fn start_wait(&mut self, probe: &Probe, collective: Collective, is_aligned: bool) {
        let (threads, mut named) = (probe.active.mask & *probe.blocked, Mask::default());
        let operand = |index: usize, thread| probe.value(probe.op.operands[index], thread) as u32;
        let is_barrier = matches!(collective, Collective::Barrier { .. });
        for (warp, word) in probe.active.words() {
            let word = if is_barrier { word } else { word & threads.0[warp] };
            let masks = ones(word).map(|lane| operand(0, warp * WARP + lane));
            named.0[warp] =
                if is_barrier { u32::MAX } else { masks.fold(0, |all, mask| all | mask) };
        }
        let stamp = self.note(probe, if is_barrier { "barrier" } else { "warp instruction" });
        let path: Vec<Site> = probe.callers.iter().copied().chain([probe.site]).collect();
        let is_apart = |wait: &&Wait| is_aligned && wait.is_aligned_barrier && wait.path != path;
        let split = self.block.waits.all.iter().filter(is_apart).find_map(|wait| {
            let other = (wait.threads & named).lanes().next()?;
            let own = probe.active.mask.lanes().find(|own| own / WARP == other / WARP)?;
            Some([wait.stamp.by(other), stamp.by(own)])
        });
        if let Some(stamps) = split {
            let missing =
                "one barrier instruction for the whole warp, or `barrier.sync` without `.aligned`";
            self.report(HazardKind::Divergence, stamps, missing, || {
                Subject::Named("a barrier".to_owned(), None)
            });
        }
        if threads.is_empty() {
            return;
        }
        let is_per_warp = !is_barrier || operand(1, threads.first()) != 0;
        if !is_per_warp {
            named = self.block.order.live;
        }
        let (bypassers, bypass) = Default::default();
        let wait = Wait {
            path,
            stamp,
            is_aligned_barrier: is_aligned,
            is_per_warp,
            threads,
            named,
            bypassers,
            bypass,
        };
        self.block.waits.all.push(wait);
    }

    /// Takes a step that writes memory.
    #[inline]
    pub(super) fn note_progress(&mut self, probe: &Probe, stamp: Stamp) {
        if self.block.waits.all.is_empty() {
            return;
        }
        self.end_waits(probe);
        let Waits { all, followers: known } = &mut self.block.waits;
        let writers = self.located.shared | self.located.global;
        for wait in all {
            let (passing, own) = (wait.named & writers, probe.callers.iter().chain([&probe.site]));
            let Some((at, now)) = wait.path.iter().zip(own).find(|(at, now)| at != now) else {
                continue;
            };
            if passing.is_empty() || at.routine != now.routine || now.pc < at.pc {
                continue;
            }
            let ops = &self.program.routines[at.routine].code.ops;
            if known.entry((at.routine, at.pc)).or_insert_with(|| followers(ops, at.pc))[now.pc] {
                (wait.bypassers, wait.bypass) =
                    (wait.bypassers | passing, stamp.by(passing.first()));
            }
        }
    }

    /// Takes threads that exit.
    pub(super) fn check_bypassed_waits(&mut self, probe: &Probe) {
        self.end_waits(probe);
        let is_bypassed = |wait: &&Wait| !(wait.bypassers & probe.active.mask).is_empty();
        let bypassed = self.block.waits.all.iter().filter(is_bypassed);
        let pairs: Vec<_> =
            bypassed.map(|wait| [wait.stamp.by(wait.threads.first()), wait.bypass]).collect();
        for stamps in pairs {
            let missing = "the arrival of the second thread, which the instruction names but which goes round it";
            let subject = || Subject::Named("a barrier or warp instruction".to_owned(), None);
            self.report(HazardKind::Divergence, stamps, missing, subject);
        }
    }
}
