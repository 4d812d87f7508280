//! Carries taints through the ops that touch only registers.

use super::columns::{POINTS, TAINTED};
use super::{Cause, Taint, low_bits};
use crate::ir::{Dependence, Kind, Operation, Reg};
use crate::run::{Mask, Probe, WARP, ones};
use crate::sanitize::Sanitizer;

const MAX_OPERANDS: usize = 4;

impl Sanitizer {
    #[inline]
    pub(in crate::sanitize) fn compute(&mut self, probe: &Probe) {
        let (op, columns) = (probe.op, self.columns(probe));
        let guard = op.guard.map_or(0, |guard| columns.flags_of(&[guard.predicate]));
        let flags = columns.flags_of(&op.operands) | guard;
        if flags == 0 {
            return self.trust_results(probe);
        }
        let pointer = (flags & POINTS != 0).then(|| self.derive_pointer(probe)).flatten();
        if flags & TAINTED == 0 {
            self.trust_results(probe);
        } else if guard & TAINTED == 0 && self.spreads_whole(probe) {
            self.spread_taints(probe);
        } else {
            self.compute_taints(probe);
        }
        pointer.inspect(|&(to, threads)| self.columns(probe).point(op.results[0], to, threads));
    }

    /// Whether any taint of an operand taints the whole result, with no race to be confirmed.
    fn spreads_whole(&self, probe: &Probe) -> bool {
        probe.op.operation().is_some_and(|operation| operation.dependence == Dependence::Whole)
            && self.findings.all.is_empty()
            && !self.foresight.is_complete
    }

    /// The quick twin of `compute_taints`, for the floats that a reduction computes and discards.
    fn spread_taints(&mut self, probe: &Probe) {
        let (mut causes, mut threads) = (std::mem::take(&mut self.causes), Mask::default());
        causes.resize(self.lanes, Cause::default());
        for &reg in &probe.op.operands {
            self.note_read(probe, reg);
            let columns = self.columns(probe);
            let (new, taints) = (
                (columns.tainted(reg) & probe.active.mask) - threads,
                &columns.all[reg.index()].taints,
            );
            for warp in probe.active.warps.clone() {
                ones(new.0[warp])
                    .for_each(|lane| causes[warp * WARP + lane] = taints[warp * WARP + lane].cause);
            }
            threads = threads | new;
        }
        self.trust_results(probe);
        for &reg in &probe.op.results {
            let bits = all_bits(probe, reg);
            self.set_taints(probe, reg, &threads, |thread| Taint { bits, cause: causes[thread] });
        }
        self.causes = causes;
    }

    fn compute_taints(&mut self, probe: &Probe) {
        let (op, mut threads) = (probe.op, Mask::default());
        op.operands.iter().for_each(|&reg| threads = threads | self.columns(probe).tainted(reg));
        op.operands.iter().for_each(|&reg| self.note_read(probe, reg));
        let mut results = std::mem::take(&mut self.computed);
        let columns = &self.block.frames[probe.site.routine][probe.site.recursion];
        for (warp, word) in probe.active.words() {
            for thread in ones(word & threads.0[warp]).map(|lane| warp * WARP + lane) {
                let mut taints = [Taint::default(); MAX_OPERANDS];
                for (taint, &reg) in taints.iter_mut().zip(&op.operands) {
                    *taint = columns.taint(reg, thread).unwrap_or_default();
                }
                let bits = result_bits(probe, thread, &mut taints);
                let causes = taints.iter().filter(|taint| taint.bits != 0).map(|taint| taint.cause);
                let cause = causes.reduce(|a, b| self.findings.merge([a, b], &self.history));
                results.extend(cause.map(|cause| (thread, bits, cause)));
            }
        }
        let by_guard = self.guard_taints(probe);
        self.trust_results(probe);
        let lanes = self.lanes;
        for (index, &reg) in op.results.iter().enumerate().take_while(|_| !results.is_empty()) {
            let (all, column) = (all_bits(probe, reg), self.columns(probe).open(reg, lanes));
            for &(thread, bits, cause) in results.iter().filter(|one| one.1[index] & all != 0) {
                column.tainted.insert(thread);
                column.taints[thread] = Taint { bits: bits[index] & all, cause };
            }
        }
        results.clear();
        self.computed = results;
        self.taint_results(probe, by_guard);
    }

    fn guard_taints(&mut self, probe: &Probe) -> Vec<(usize, Taint)> {
        let Some(guard) = probe.op.guard else { return Vec::new() };
        let threads = self.columns(probe).tainted(guard.predicate) & probe.whole.mask;
        threads
            .lanes()
            .filter_map(|thread| Some((thread, self.taint(probe, guard.predicate, thread)?)))
            .collect()
    }

    fn taint_results(&mut self, probe: &Probe, taints: Vec<(usize, Taint)>) {
        for (thread, taint) in taints {
            for &reg in &probe.op.results {
                self.add_taint(probe, reg, thread, Taint { bits: all_bits(probe, reg), ..taint });
            }
        }
    }

    /// An op without effects is a select if it has a guard, and no branch.
    pub(in crate::sanitize) fn taint_by_guard(&mut self, probe: &Probe) {
        let taints = self.guard_taints(probe);
        self.taint_results(probe, taints);
    }
}

fn all_bits(probe: &Probe, reg: Reg) -> u64 {
    match probe.op.operation() {
        Some(it) if it.result == ptxmath::Type::Pred || reg != probe.op.results[0] => 1,
        _ => low_bits(probe.width(reg).bytes()),
    }
}

/// The tainted bits of each result. It clears the taints that have no part in them.
#[inline]
fn result_bits(probe: &Probe, thread: usize, taints: &mut [Taint; MAX_OPERANDS]) -> [u64; 2] {
    let (op, bits) = (probe.op, taints.map(|taint| taint.bits));
    match &op.kind {
        Kind::Move => [bits[0], 0],
        Kind::Pack => [bits[0] | bits[1] << probe.width(op.operands[0]).bits(), 0],
        Kind::Unpack => [bits[0], bits[0] >> probe.width(op.results[0]).bits()],
        Kind::Eval(operation) => {
            let value = |index: usize| probe.value(op.operands[index], thread);
            let any = bits.iter().fold(0, |any, bits| any | bits);
            let halves = |[high, low]: [u64; 2]| {
                let own = low_bits(operation.result.bytes().div_ceil(2));
                (if high == 0 { 0 } else { !own }) | if low == 0 { 0 } else { own }
            };
            let is_zero = |index: usize| bits[index] == 0 && value(index) == 0;
            let first = match operation.dependence {
                Dependence::Select if bits[2] == 0 => {
                    let chosen = usize::from(value(2) == 0);
                    taints[1 - chosen].bits = 0;
                    bits[chosen]
                }
                Dependence::Select => {
                    bits[0] | bits[1] | if value(0) == value(1) { 0 } else { u64::MAX }
                }
                Dependence::Difference if op.operands[0] == op.operands[1] => 0,
                Dependence::Difference if operation.opcode != crate::ir::Opcode::Sub => any,
                Dependence::Bitwise(count) if bits[count..].iter().all(|&bits| bits == 0) => {
                    bitwise(operation, &bits[..op.operands.len()], value)
                }
                Dependence::Product if is_zero(0) || is_zero(1) => bits[2] | bits[2].wrapping_neg(),
                Dependence::Sum | Dependence::Difference | Dependence::Product => {
                    any | any.wrapping_neg()
                }
                Dependence::Halves => {
                    let low = low_bits(operation.operands[0].bytes() / 2);
                    halves([any & !low, any & low])
                }
                Dependence::Pair => halves([bits[0], bits[1]]),
                Dependence::Bitwise(_) | Dependence::Whole => u64::MAX,
            };
            [first, u64::MAX]
        }
        _ => [u64::MAX; 2],
    }
}

/// The bits that change as each operand's tainted bits go from all zeros to all ones.
fn bitwise(operation: &Operation, bits: &[u64], value: impl Fn(usize) -> u64) -> u64 {
    let tainted = bits.iter().rev().fold(0u32, |all, &bits| all << 1 | u32::from(bits != 0));
    let result = |set: u32| {
        let mut operands = [0; MAX_OPERANDS];
        for (index, &bits) in bits.iter().enumerate() {
            operands[index] = value(index) & !bits | if set >> index & 1 == 1 { bits } else { 0 };
        }
        operation.evaluator.eval(&operands[..bits.len()]).map_or(0, |results| results[0])
    };
    let plain = result(0);
    (1..=tainted).filter(|set| set & !tainted == 0).fold(0, |all, set| all | result(set) ^ plain)
}
