//! Tensor-core instructions: which results can be trusted, and what a `wgmma` still has in use.

use rustc_hash::FxHashMap;

use super::findings::Subject;
use super::history::{Action, Engine, Manner, Stamp, Time};
use super::order::warpgroup;
use super::values::{Cause, Taint};
use super::{HazardKind, Location, Sanitizer};
use crate::ir::{Factor, Fragment, Multiply, Reg, RegisterUse, packing};
use crate::run::{Mask, Probe, WARP};

const WARPGROUPS: usize = WARP / 4;
const PIECE_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct InFlight {
    /// By routine and register, the latest `wgmma` of each warpgroup that uses it.
    registers: FxHashMap<(usize, Reg), [Stamp; WARPGROUPS]>,
    /// By warpgroup, the time of its latest `wgmma`, and up to when they are done.
    issued: [Time; WARPGROUPS],
    done: [Time; WARPGROUPS],
    /// Of the block's latest `wgmma.commit_group`.
    pub(super) committed: Time,
}

/// The cause, if any, for each element or line of a matrix. It is empty while there is none.
#[derive(Default)]
struct Causes(Vec<Option<Cause>>);

impl Causes {
    fn set(&mut self, at: usize, cause: Cause) {
        self.0.resize(self.0.len().max(at + 1), None);
        self.0[at].get_or_insert(cause);
    }

    fn get(&self, at: usize) -> Option<Cause> {
        self.0.get(at).copied().flatten()
    }
}

/// Visits each element of a warp's fragment with its register, thread, bits and place.
fn each_element(
    fragment: &Fragment,
    registers: &[Reg],
    warp: usize,
    mut visit: impl FnMut(Reg, usize, u64, usize),
) {
    let (parts, bits) = (packing(fragment.element), fragment.element.bits() as usize);
    for (&reg, places) in registers.iter().zip(fragment.places.chunks_exact(WARP * parts)) {
        for (at, &place) in places.iter().enumerate() {
            let own = if parts == 1 {
                u64::MAX >> (64 - bits.max(32))
            } else {
                ((1 << bits) - 1) << (at % parts * bits)
            };
            visit(reg, warp * WARP + at / parts, own, place.into());
        }
    }
}

impl Sanitizer {
    pub(super) fn multiply(&mut self, probe: &Probe, multiply: &Multiply) {
        let (c, rest) = probe.op.operands.split_at(multiply.c.registers);
        let (a, rest) = rest.split_at(multiply.a.operands());
        let (b, rest) = rest.split_at(multiply.b.operands());
        let ([m, n, k], [of_a, of_b, _]) = (multiply.mma.shape(), multiply.mma.operands());
        let (rows, sparsity) = (m / multiply.warps, usize::from(multiply.mma.is_sparse()));
        let mut results = Vec::new();
        // Part of a warpgroup would fault.
        let firsts = probe.active.words().map(|(warp, _)| warp).step_by(multiply.warps);
        for first in
            firsts.take_while(|first| (first + multiply.warps) * WARP <= probe.whole.lanes().end)
        {
            let warps = first..first + multiply.warps;
            let [mut bad_rows, mut bad_columns, mut bad_sums]: [Causes; 3] = Default::default();
            let factors = [
                (&multiply.a, a, [m, k >> sparsity, of_a.bits() as usize], &mut bad_rows, true),
                (&multiply.b, b, [n, k, of_b.bits() as usize], &mut bad_columns, false),
            ];
            for (factor, registers, shape, bad, is_a) in factors {
                match *factor {
                    Factor::Registers(ref fragment) => {
                        self.gather_causes(
                            probe,
                            (fragment, registers),
                            warps.clone(),
                            shape[1],
                            bad,
                        );
                    }
                    Factor::Shared { transposed } => {
                        self.read_matrix(
                            probe,
                            (registers[0], transposed),
                            shape,
                            (first, is_a),
                            bad,
                        );
                    }
                }
            }
            if rest.get(sparsity).is_none_or(|&reads_c| probe.value(reads_c, first * WARP) == 1) {
                self.gather_causes(probe, (&multiply.c, c), warps.clone(), 1, &mut bad_sums);
            }
            if multiply.warps > 1 {
                self.block.barriers.warpgroups_met[first / 4] = self.history.now;
            }
            let is_trusted =
                [&bad_rows, &bad_columns, &bad_sums].iter().all(|bad| bad.0.is_empty());
            for warp in warps.take_while(|_| !is_trusted) {
                each_element(&multiply.d, &probe.op.results, warp, |reg, thread, bits, place| {
                    let (row, before) = (place / n, (warp - first) * rows);
                    let cause = (bad_sums.get(before * n + place).or(bad_rows.get(before + row)))
                        .or(bad_columns.get(row / rows * n + place % n));
                    results.extend(cause.map(|cause| (reg, thread, Taint { bits, cause })));
                });
            }
        }
        self.trust_results(probe);
        results
            .into_iter()
            .for_each(|(reg, thread, taint)| self.add_taint(probe, reg, thread, taint));
    }

    /// Finds the lines of `length` elements that have a tainted one, warp after warp.
    fn gather_causes(
        &mut self,
        probe: &Probe,
        (fragment, registers): (&Fragment, &[Reg]),
        warps: std::ops::Range<usize>,
        length: usize,
        bad: &mut Causes,
    ) {
        if !self.any_tainted(probe, registers) {
            return;
        }
        for (before, warp) in (0..).step_by(fragment.places.len()).zip(warps) {
            each_element(fragment, registers, warp, |reg, thread, bits, place| {
                if let Some(taint) = self.taint(probe, reg, thread).filter(|t| t.bits & bits != 0) {
                    bad.set((before + place) / length, taint.cause);
                }
            });
        }
    }

    /// Each warp reads its own 16 lines of A, and all of B.
    fn read_matrix(
        &mut self,
        probe: &Probe,
        (descriptor, transposed): (Reg, bool),
        [lines, length, bits]: [usize; 3],
        (first, is_a): (usize, bool),
        bad: &mut Causes,
    ) {
        self.require_trusted(probe, descriptor, &probe.active.mask, "address");
        let shape =
            if transposed { [length, lines * bits / 8] } else { [lines, length * bits / 8] };
        let line = |row: usize, byte: usize| if transposed { byte * 8 / bits } else { row };
        let mut pieces = Vec::with_capacity(shape[0] * shape[1] / PIECE_BYTES);
        let bits = probe.value(descriptor, first * WARP);
        probe.each_matrix_piece(bits, transposed, shape, |row, byte, at| {
            pieces.push((row, byte, at))
        });
        let manner = Manner::weak(Action::Read, Engine::Wgmma);
        let stamp = self.stamp(probe, manner);
        let (mut checker, _) = self.checker(manner, true);
        if is_a {
            for &(row, byte, at) in &pieces {
                checker.read(
                    stamp.by((first + line(row, byte) / 16) * WARP),
                    at,
                    PIECE_BYTES,
                    true,
                );
            }
        }
        for warp in (first..first + 4).filter(|_| !is_a) {
            if warp == first || !checker.knows_all_that(warp, first) {
                for &(_, _, at) in &pieces {
                    checker.read(stamp.by(warp * WARP), at, PIECE_BYTES, warp == first);
                }
            }
        }
        self.settle_conflicts();
        self.check_handovers();
        for (row, byte, at) in pieces {
            for offset in 0..if self.is_trusted(0, at, PIECE_BYTES) { 0 } else { PIECE_BYTES } {
                let taint = self.read_taint(probe, stamp.by(first * WARP), at.add(offset), 1);
                taint.inspect(|taint| bad.set(line(row, byte + offset), taint.cause));
            }
        }
    }

    /// As kernels count on, one warp's wait speaks for its whole warpgroup.
    pub(super) fn complete_multiplies(&mut self, threads: &Mask, time: Time) {
        for group in (0..WARPGROUPS).filter(|group| threads.0[4 * group..][..4] != [0; 4]) {
            let (order, members) = (&mut self.block.order, warpgroup(4 * group));
            order.acquire(&(*threads & members), &order.position(Engine::Wgmma, &members, time));
            self.block.in_flight.done[group] = time;
        }
    }

    pub(super) fn use_registers(&mut self, probe: &Probe, used: &RegisterUse) {
        let groups = probe.active.warps.start / 4..probe.active.warps.end.div_ceil(4);
        let groups = groups.filter(|group| probe.active.mask.0[4 * group..][..4] != [0; 4]);
        let (routine, now) = (probe.site.routine, self.history.now);
        if let RegisterUse::Multiply { accumulators, fragments } = used {
            for (registers, action) in [(fragments, Action::Read), (accumulators, Action::Store)] {
                let stamp = self.stamp(probe, Manner::weak(action, Engine::Wgmma));
                for &reg in registers {
                    let users = self.block.in_flight.registers.entry((routine, reg)).or_default();
                    groups.clone().for_each(|group| users[group] = stamp);
                }
            }
            return groups.for_each(|group| self.block.in_flight.issued[group] = now);
        }
        for group in groups {
            let InFlight { registers, issued, done, committed } = &mut self.block.in_flight;
            if issued[group] <= done[group] {
                continue;
            }
            let user = |reg: Reg| {
                let stamp = registers.get(&(routine, reg)).map(|users| users[group]);
                stamp.filter(|stamp| stamp.time() > done[group])
            };
            let is_written = |stamp: &Stamp| self.history.manner(*stamp).action == Action::Store;
            let misuse = match used {
                RegisterUse::Move { to, from } => {
                    let stamp = from.iter().find_map(|&reg| user(reg).filter(is_written));
                    for &reg in to {
                        registers.entry((routine, reg)).or_default()[group] =
                            stamp.unwrap_or_default();
                    }
                    None
                }
                // For fp8, Triton adds up results that it has not even committed, and ptxas waits.
                RegisterUse::Other { is_sum: true, .. }
                    if *committed < issued[group] && !self.is_strict =>
                {
                    None
                }
                RegisterUse::Other { reads, writes, .. } => {
                    let read = |&reg: &Reg| Some((reg, user(reg).filter(is_written)?, "read"));
                    let write = |&reg: &Reg| Some((reg, user(reg)?, "write"));
                    reads.iter().find_map(read).or_else(|| writes.iter().find_map(write))
                }
                RegisterUse::Multiply { .. } => None,
            };
            if let Some((reg, multiply, word)) = misuse {
                let thread = (probe.active.mask & warpgroup(4 * group)).first();
                let stamps = [multiply.by(thread), self.note(probe, word).by(thread)];
                let missing = "`wgmma.wait_group` for the multiply's group";
                let subject = || Subject::Memory(Location::register(routine, reg));
                self.report(HazardKind::Async, stamps, missing, subject);
            }
        }
    }

    /// `movmatrix`.
    pub(super) fn transpose(&mut self, probe: &Probe) {
        let (from, to, mut moved) = (probe.op.operands[0], probe.op.results[0], Vec::new());
        for thread in probe.active.mask.lanes() {
            let Some(taint) = self.taint(probe, from, thread) else { continue };
            for half in 0..2 {
                let (row, column) = (thread % WARP / 4, thread % 4 * 2 + half);
                let bits = (taint.bits >> (16 * half) & 0xffff) << (row % 2 * 16);
                moved.push((thread / WARP * WARP + column * 4 + row / 2, Taint { bits, ..taint }));
            }
        }
        self.trust_results(probe);
        moved.into_iter().for_each(|(thread, taint)| self.add_taint(probe, to, thread, taint));
    }
}
