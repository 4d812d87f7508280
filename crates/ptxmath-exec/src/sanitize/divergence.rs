//! Barriers and warp instructions that some of their threads go round.
//!
//! A thread that has exited is not waited for, so an early return is sound. One that skips the
//! instruction and goes on to write in the code behind it was meant to be there.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::findings::Subject;
use super::graph::{reachable, reversed};
use super::history::Stamp;
use super::{HazardKind, Sanitizer};
use crate::ir::{Collective, Kind, Op};
use crate::run::{Mask, Probe, Site, WARP};

/// Threads that are blocked at one instruction, and gave it the same member mask.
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
    /// By routine and op, which ops are behind it.
    followers: FxHashMap<(usize, usize), Vec<bool>>,
}

impl Waits {
    pub(super) fn reset(&mut self) {
        self.all.clear();
    }
}

fn lanes_in_warps_of(threads: Mask, lanes: u32) -> Mask {
    Mask(threads.0.map(|word| if word == 0 { 0 } else { lanes }))
}

/// The ops that can run just after one. The end of the routine is `ops.len()`.
fn successors(ops: &[Op], at: usize) -> impl Iterator<Item = usize> {
    ops.get(at).into_iter().flat_map(move |op| {
        let ends = matches!(op.kind, Kind::Return | Kind::Exit);
        let leaves = ends || !op.targets().is_empty() || matches!(op.kind, Kind::Trap(_));
        let next = (!leaves || op.guard.is_some()).then_some(at + 1);
        op.targets().iter().copied().chain(next).chain(ends.then_some(ops.len()))
    })
}

/// The code behind an op, where a thread that writes and then exits has gone round it.
///
/// After the loops that hold the op, that is what every way out of them leads to. The rest is an
/// early return's own code. Inside them a thread may only be a round behind, on its way to such a
/// return, so it is what can be reached without the op in loops that have one way out.
fn followers(ops: &[Op], start: usize) -> Vec<bool> {
    let mut forward: Vec<Vec<_>> =
        (0..=ops.len()).map(|at| successors(ops, at).collect()).collect();
    let backward = reversed(&forward);
    let (mut behind, before) = (reachable(&forward, [start]), reachable(&backward, [start]));
    let in_loop: Vec<bool> = behind.iter().zip(before).map(|(&a, b)| a && b).collect();
    // A failed assertion is no way out.
    let can_end = reachable(&backward, [ops.len()]);
    let ways_out: BTreeSet<usize> = (0..ops.len())
        .filter(|&at| in_loop[at])
        .flat_map(|at| forward[at].iter().copied())
        .filter(|&next| !in_loop[next] && can_end[next])
        .collect();
    for &way_out in &ways_out {
        let follows = reachable(&forward, [way_out]);
        behind.iter_mut().zip(follows).for_each(|(behind, follows)| *behind &= follows);
    }
    if ops[start].guard.is_none() && !matches!(ops[start].kind, Kind::Call(_)) {
        forward[start].clear();
    }
    let without_op = reachable(&forward, [0]);
    for at in (0..ops.len()).filter(|&at| in_loop[at]) {
        behind[at] = ways_out.len() == 1 && without_op[at];
    }
    behind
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
        let operand = |index: usize, thread| probe.value(probe.op.operands[index], thread) as u32;
        let is_barrier = matches!(collective, Collective::Barrier { .. });
        let stamp = self.note(probe, if is_barrier { "barrier" } else { "warp instruction" });
        let path: Vec<Site> = probe.callers.iter().copied().chain([probe.site]).collect();
        let is_apart = |wait: &&Wait| is_aligned && wait.is_aligned_barrier && wait.path != path;
        let split = self.block.waits.all.iter().filter(is_apart).find_map(|wait| {
            let other =
                (wait.threads & lanes_in_warps_of(probe.active.mask, u32::MAX)).lanes().next()?;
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
        let mut blocked = probe.active.mask & *probe.blocked;
        while !blocked.is_empty() {
            let first = blocked.first();
            let is_per_warp = !is_barrier || operand(1, first) != 0;
            let (members, threads) = if is_barrier {
                (u32::MAX, blocked)
            } else {
                let members = operand(0, first);
                (members, blocked.filter(|thread| operand(0, thread) == members))
            };
            blocked = blocked - threads;
            let named = if is_per_warp {
                lanes_in_warps_of(threads, members)
            } else {
                self.block.order.live
            };
            let (bypassers, bypass) = Default::default();
            self.block.waits.all.push(Wait {
                path: path.clone(),
                stamp,
                is_aligned_barrier: is_aligned,
                is_per_warp,
                threads,
                named,
                bypassers,
                bypass,
            });
        }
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
