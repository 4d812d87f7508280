//! Branches on a value that was loaded in a race, between paths that only compute.
//!
//! `logf` and its like have them. Such a branch does no more than a select, so it taints what the
//! paths write, and is no hazard unless that is used.

use super::{Cause, Taint, low_bits};
use crate::ir::{Effect, Kind, MatrixOp, Op, Space};
use crate::run::{Probe, Site};
use crate::sanitize::Sanitizer;

/// Threads that have taken such a branch, and have yet to come to where its paths join.
pub(in crate::sanitize) struct Detour {
    branch: Site,
    end: usize,
    threads: Vec<(usize, Cause)>,
}

/// Where the paths from a branch join, if nothing that other threads can see lies before that.
fn join(ops: &[Op], branch: usize) -> Option<usize> {
    let (mut at, mut end) = (branch, branch + 1);
    while at < end {
        let op = ops.get(at)?;
        let only_computes = match op.kind {
            Kind::Jump(target) => target > branch,
            Kind::Store(access) => access.space == Space::Local,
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

impl Sanitizer {
    /// Takes the guard of an op that has effects.
    pub(in crate::sanitize) fn check_guard(&mut self, probe: &Probe) {
        let Some(guard) = probe.op.guard.filter(|it| self.any_tainted(probe, &[it.predicate]))
        else {
            return;
        };
        let end = join(&self.program.routines[probe.site.routine].code.ops, probe.site.pc);
        let end = end.filter(|_| matches!(probe.op.kind, Kind::Jump(_)));
        let mut threads = Vec::new();
        for thread in probe.whole.mask.lanes() {
            match self.taint(probe, guard.predicate, thread) {
                Some(Taint { cause, .. }) if cause.is_race() && end.is_some() => {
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
    pub(in crate::sanitize) fn end_detours(&mut self, probe: &Probe) {
        let (mut detours, program) =
            (std::mem::take(&mut self.block.detours), self.program.clone());
        for Detour { branch, end, threads } in &mut detours {
            if probe.site != (Site { pc: *end, ..*branch }) {
                continue;
            }
            let ops = &program.routines[branch.routine].code.ops[branch.pc..*end];
            for (thread, cause) in threads.extract_if(.., |it| probe.whole.mask.contains(it.0)) {
                for &reg in ops.iter().flat_map(|op| &op.results) {
                    let bytes = probe.width(reg).bytes();
                    let bits = if bytes == 1 { 1 } else { low_bits(bytes) };
                    self.add_taint(probe, reg, thread, Taint { bits, cause });
                }
            }
        }
        detours.retain(|detour| !detour.threads.is_empty());
        self.block.detours = detours;
    }
}
