//! Branches on a value that cannot be trusted, between paths that only compute.
//!
//! `logf` and its like have them. Such a branch does no more than a select, so it taints what the
//! paths write, and is no hazard unless that is used.

use std::ops::Range;

use super::{Cause, Taint, low_bits};
use crate::ir::{Effect, Kind, MatrixOp, Op, Space};
use crate::run::{Probe, Site};
use crate::sanitize::{Location, Sanitizer};

/// Threads that have taken such a branch, and have yet to come to where its paths join.
pub(in crate::sanitize) struct Detour {
    branch: Site,
    end: usize,
    threads: Vec<(usize, Cause)>,
}

fn is_visible_store(op: &Op) -> bool {
    matches!(op.kind, Kind::Store(access) if access.space != Space::Local)
}

/// Where the paths from a branch join, if other threads can see nothing before that but stores
/// with guards.
fn join(ops: &[Op], branch: usize) -> Option<usize> {
    let (mut at, mut end) = (branch, branch + 1);
    while at < end {
        let op = ops.get(at)?;
        let only_computes = match op.kind {
            Kind::Jump(target) => target > branch,
            Kind::Store(_) => !is_visible_store(op) || op.guard.is_some(),
            Kind::StoreFrame(..) | Kind::Matrix(MatrixOp::Settle) => true,
            _ => matches!(op.effect(), Effect::None | Effect::Read | Effect::Mark),
        };
        if !only_computes {
            return None;
        }
        at += 1;
        let falls_through = op.targets().is_empty() || op.guard.is_some();
        let next = if falls_through && !op.targets().is_empty() { at + 1 } else { at };
        end = op.targets().iter().fold(end.max(next), |end, &target| end.max(target));
    }
    Some(end)
}

/// Whether a thread that goes on from `at` cannot miss any visible store among `paths`.
fn meets_every_store(ops: &[Op], paths: Range<usize>, mut at: usize) -> bool {
    let mut missed = ops[paths.clone()].iter().filter(|op| is_visible_store(op)).count();
    while missed > 0 && at < paths.end {
        missed -= usize::from(is_visible_store(&ops[at]));
        at = match ops[at].kind {
            Kind::Jump(target) if ops[at].guard.is_none() && target > at => target,
            Kind::Jump(_) => return false,
            _ => at + 1,
        };
    }
    missed == 0
}

impl Sanitizer {
    /// Takes the guard of an op that has effects.
    pub(in crate::sanitize) fn check_guard(&mut self, probe: &Probe) {
        let Some(guard) = probe.op.guard.filter(|it| self.any_tainted(probe, &[it.predicate]))
        else {
            return;
        };
        let ops = &self.program.routines[probe.site.routine].code.ops;
        let may_detour = matches!(probe.op.kind, Kind::Jump(_)) && !self.is_strict;
        let end = join(ops, probe.site.pc).filter(|_| may_detour);
        // Triton leaves the store of a scalar to one thread. The others show that it is not theirs
        // by coming to it with its guard false, so they must be sure to come to it.
        let is_harmless = [&[probe.site.pc + 1][..], probe.op.targets()].map(|start| {
            end.is_some_and(|end| meets_every_store(ops, probe.site.pc..end, start[0]))
        });
        let mut threads = Vec::new();
        for thread in probe.whole.mask.lanes() {
            match self.taint(probe, guard.predicate, thread) {
                Some(Taint { cause, .. })
                    if is_harmless[usize::from(probe.active.mask.contains(thread))] =>
                {
                    threads.push((thread, cause))
                }
                Some(Taint { cause, .. }) => self.report_use(probe, thread, cause, "branch"),
                None => {}
            }
        }
        if let Some(end) = end.filter(|_| !threads.is_empty()) {
            self.block.detours.push(Detour { branch: probe.site, end, threads });
        }
    }

    /// Takes any step, while some thread is on a detour.
    pub(in crate::sanitize) fn follow_detours(&mut self, probe: &Probe) {
        let mut detours = std::mem::take(&mut self.block.detours);
        for Detour { branch, end, threads } in &mut detours {
            if probe.site == (Site { pc: *end, ..*branch }) {
                for (thread, cause) in threads.extract_if(.., |it| probe.whole.mask.contains(it.0))
                {
                    self.taint_paths(probe, branch.pc, thread, cause);
                }
            } else if is_visible_store(probe.op) {
                for &(thread, cause) in threads.iter().filter(|it| probe.active.mask.contains(it.0))
                {
                    self.report_use(probe, thread, cause, "branch");
                }
            }
        }
        detours.retain(|detour| !detour.threads.is_empty());
        self.block.detours = detours;
    }

    /// Taints all that the ops from `branch` up to the step at hand could have written.
    fn taint_paths(&mut self, probe: &Probe, branch: usize, thread: usize, cause: Cause) {
        let program = self.program.clone();
        let code = &program.routines[probe.site.routine].code;
        let (mut written, mut indexes_locals) = (Vec::new(), false);
        for op in &code.ops[branch..probe.site.pc] {
            for &reg in &op.results {
                let bytes = probe.width(reg).bytes();
                let bits = if bytes == 1 { 1 } else { low_bits(bytes) };
                self.add_taint(probe, reg, thread, Taint { bits, cause });
            }
            match op.kind {
                Kind::StoreFrame(offset, ty) => written.push((offset, ty.bytes() as u32)),
                Kind::Store(access) => indexes_locals |= access.space == Space::Local,
                _ => {}
            }
        }
        let locals = code.names.locals.iter().filter(|_| indexes_locals);
        written.extend(locals.map(|(slot, _)| (slot.offset, slot.bytes)));
        for byte in written.into_iter().flat_map(|(offset, bytes)| offset..offset + bytes) {
            let at = Location::STACK.add((probe.site.base + byte) as usize);
            self.write_taint(probe, thread, at, 1, Taint { bits: low_bits(1), cause });
        }
    }
}
