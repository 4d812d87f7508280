//! Follows calls, and the frames that carry their arguments and results.

use rustc_hash::FxHashMap;

use super::pointers::Provenance;
use super::{Bytes, Columns, low_bits};
use crate::Parameter;
use crate::address::ALLOCA_START;
use crate::ir::{Kind, Slot};
use crate::run::{Active, Mask, Probe, Site, WARP, lanes_where};
use crate::sanitize::history::{Action, Engine, Manner};
use crate::sanitize::{Location, Sanitizer};

/// Local memory has one word of every thread in each row, as in the machine.
#[derive(Default)]
pub(in crate::sanitize) struct Locals {
    pub(super) stack: Bytes,
    pub(super) allocas: Bytes,
    /// By row of the stack, what some threads keep there.
    pub(super) pointers: FxHashMap<usize, (Provenance, Mask)>,
    lanes: usize,
}

impl Locals {
    pub(in crate::sanitize) fn reset(&mut self, lanes: usize) {
        self.stack.reset(0);
        self.allocas.reset(0);
        self.pointers.clear();
        self.lanes = lanes;
    }

    pub(in crate::sanitize) fn bytes(&self) -> usize {
        self.stack.bytes() + self.allocas.bytes()
    }

    /// The threads that have a taint in these bytes of the stack.
    fn tainted(&self, offset: usize, size: usize, active: &Active) -> Mask {
        let (bits, mut threads) =
            ((low_bits(size.min(4)) as u32) << (offset % 4 * 8), Mask::default());
        for row in offset / 4..(offset + size).div_ceil(4) {
            let words = self.stack.words[row * self.lanes..].as_chunks::<WARP>().0;
            for (warp, word) in active.words().filter(|&(warp, _)| words[warp] != [0; WARP]) {
                threads.0[warp] |= word & lanes_where(|lane| words[warp][lane] & bits != 0);
            }
        }
        threads
    }

    fn fill_row(&mut self, row: usize, active: &Active, bits: u32) {
        active.blend_value(&mut self.stack.words[row * self.lanes..], bits);
        self.forget_pointers(row, &active.mask);
    }

    fn copy(&mut self, to: u32, from: u32, bytes: u32, active: &Active) {
        let rows = (to as usize / 4..).zip(from as usize / 4..).take(bytes.div_ceil(4) as usize);
        for (to, from) in rows {
            let (tainted, pointer) =
                (self.tainted(4 * from, 4, active), self.pointers.get(&from).copied());
            self.fill_row(to, active, 0);
            for thread in tainted.lanes() {
                let (to, from) = (to * self.lanes + thread, from * self.lanes + thread);
                self.stack.words[to] = self.stack.words[from];
                match self.stack.causes.get(&from) {
                    Some(&cause) => self.stack.causes.insert(to, cause),
                    None => self.stack.causes.remove(&to),
                };
            }
            pointer.inspect(|&(at, threads)| self.keep_pointer(to, at, threads & active.mask));
        }
    }
}

impl Sanitizer {
    /// Takes the first step of a function.
    pub(in crate::sanitize) fn enter(&mut self, probe: &Probe) {
        let Site { routine, recursion, base, .. } = probe.site;
        let program = self.program.clone();
        let (signature, code) =
            (&program.routines[routine].signature, &program.routines[routine].code);
        if self.block.frames[routine].len() == recursion {
            let pointers =
                code.columns.iter().map(|&(_, role)| self.shared_variables.pointed_to(role));
            self.block.frames[routine].push(Columns::new(pointers));
        }
        self.unset_registers(probe);
        let locals = &mut self.block.locals;
        let rows = (base + signature.parameter_bytes) as usize / 4
            ..(base + signature.frame_bytes) as usize / 4;
        let known = locals.stack.words.len() / self.lanes;
        locals.stack.words.resize(known.max(rows.end) * self.lanes, u32::MAX);
        (rows.start..rows.end.min(known))
            .for_each(|row| locals.fill_row(row, probe.active, u32::MAX));
        if !locals.stack.causes.is_empty() {
            let is_fresh = |word: usize| {
                rows.contains(&(word / self.lanes)) && probe.active.mask.contains(word % self.lanes)
            };
            locals.stack.causes.retain(|&word, _| !is_fresh(word));
        }
        for (outer, inner, bytes) in self.passed(probe, false) {
            self.block.locals.copy(inner, outer, bytes, probe.active);
        }
    }

    pub(in crate::sanitize) fn leave(&mut self, probe: &Probe) {
        for (outer, inner, bytes) in self.passed(probe, true) {
            self.block.locals.copy(outer, inner, bytes, probe.active);
        }
    }

    /// Where the caller and the function at hand keep each argument or result, and its size.
    fn passed(&self, probe: &Probe, results: bool) -> Vec<(u32, u32, u32)> {
        let (routines, Some(caller)) = (&self.program.routines, probe.callers.last()) else {
            return Vec::new();
        };
        let Kind::Call(call) = &routines[caller.routine].code.ops[caller.pc].kind else {
            return Vec::new();
        };
        let signature = &routines[probe.site.routine].signature;
        let (slots, formals) = match results {
            true => (&call.results, &signature.results),
            false => (&call.arguments, &signature.parameters),
        };
        let place = |(slot, formal): (&Slot, &Parameter)| {
            (caller.base + slot.offset, probe.site.base + formal.offset, slot.bytes)
        };
        slots.iter().zip(formals).map(place).collect()
    }

    pub(in crate::sanitize) fn load_frame(&mut self, probe: &Probe, offset: u32, size: usize) {
        let (offset, reg) = ((probe.site.base + offset) as usize, probe.op.results[0]);
        self.trust_results(probe);
        let threads = self.block.locals.tainted(offset, size, probe.active);
        if !threads.is_empty() {
            let read = self.stamp(probe, Manner::weak(Action::Load, Engine::Thread));
            for thread in threads.lanes() {
                let taint =
                    self.read_taint(probe, read.by(thread), Location::STACK.add(offset), size);
                self.add_taint(probe, reg, thread, taint.unwrap_or_default());
            }
        }
        self.load_pointer(probe, reg, offset / 4, &probe.active.mask);
    }

    pub(in crate::sanitize) fn store_frame(&mut self, probe: &Probe, offset: u32, size: usize) {
        let (offset, reg) = ((probe.site.base + offset) as usize, probe.op.operands[0]);
        let mut threads = probe.active.mask;
        if size >= 4 {
            (offset / 4..(offset + size) / 4)
                .for_each(|row| self.block.locals.fill_row(row, probe.active, 0));
            threads = threads & self.columns(probe).tainted(reg);
            self.store_pointer(probe, reg, offset / 4, &probe.active.mask);
        }
        if !threads.is_empty() {
            for thread in threads.lanes() {
                let taint = self.taint(probe, reg, thread).unwrap_or_default();
                self.write_taint(probe, thread, Location::STACK.add(offset), size, taint);
            }
        }
    }

    pub(in crate::sanitize) fn after_alloca(&mut self, probe: &Probe) {
        let (allocas, op) = (&mut self.block.locals.allocas, probe.op);
        for thread in probe.active.mask.lanes() {
            let start = probe.value(op.results[0], thread) as usize - ALLOCA_START as usize;
            let rows =
                start / 4..(start + probe.value(op.operands[0], thread) as usize).div_ceil(4);
            allocas.words.resize(allocas.words.len().max(rows.end * self.lanes), u32::MAX);
            for word in rows.map(|row| row * self.lanes + thread) {
                allocas.words[word] = u32::MAX;
                allocas.causes.remove(&word);
            }
        }
    }
}
