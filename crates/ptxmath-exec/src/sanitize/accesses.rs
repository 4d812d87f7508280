//! Loads, stores and atomics.

use ptxmath::atomic::Operation;

use super::history::{Action, Engine, Manner, Stamp};
use super::races::Conflict;
use super::values::{Cause, Taint, low_bits};
use super::{Location, Sanitizer};
use crate::ir::{Access, Mark, MbarrierOp, Order, Reg, Scope, Space};
use crate::run::{Mask, Probe, WARP};

/// How the bytes of a thread's access lie in registers.
#[derive(Clone, Copy)]
pub(super) struct Shape<'r> {
    registers: &'r [Reg],
    element_bytes: usize,
    elements: usize,
    /// For `ldmatrix` and `stmatrix`, whether they transpose.
    rows: Option<bool>,
}

impl<'r> Shape<'r> {
    pub(super) fn vector(access: &Access, registers: &'r [Reg]) -> Self {
        Self { registers, element_bytes: access.ty.bytes(), elements: registers.len(), rows: None }
    }

    pub(super) fn rows(registers: &'r [Reg], transposed: bool) -> Self {
        Self { registers, element_bytes: 2, elements: 8, rows: Some(transposed) }
    }

    fn bytes(self) -> usize {
        self.element_bytes * self.elements
    }

    /// The threads that give addresses.
    fn holders(self, probe: &Probe) -> Mask {
        let rows = |word: u32| word & u32::MAX >> (WARP - 8 * self.registers.len());
        self.rows.map_or(probe.active.mask, |_| Mask(probe.active.mask.0.map(rows)))
    }

    /// The register, thread and first bit of an element of one thread's access.
    fn place(self, holder: usize, element: usize) -> (Reg, usize, usize) {
        let Some(transposed) = self.rows else { return (self.registers[element], holder, 0) };
        let (row, column) = if transposed { (element, holder % 8) } else { (holder % 8, element) };
        let thread = holder / WARP * WARP + row * 4 + column / 2;
        (self.registers[holder % WARP / 8], thread, column % 2 * 16)
    }

    fn byte(self, probe: &Probe, holder: usize, at: usize) -> u8 {
        let (reg, thread, shift) = self.place(holder, at / self.element_bytes);
        (probe.value(reg, thread) >> (shift + at % self.element_bytes * 8)) as u8
    }
}

fn manner(access: &Access, action: Action, engine: Engine) -> Manner {
    Manner { scope: access.is_strong().then_some(access.scope), ..Manner::weak(action, engine) }
}

impl Sanitizer {
    /// Checks the addresses of a step, and finds where they lie.
    pub(super) fn locate(
        &mut self,
        probe: &Probe,
        address: (Space, Reg, i64),
        (threads, size): (&Mask, usize),
        manner: Manner,
    ) -> Stamp {
        self.require_trusted(probe, address.1, threads, "address");
        probe.locate(address, size, threads, &mut self.located);
        let stamp = self.stamp(probe, manner);
        self.check_variable(probe, address.1, size, stamp);
        self.check_lifetimes(probe, size, stamp);
        stamp
    }

    /// Holds the located reads against earlier writes.
    pub(super) fn check_reads(&mut self, stamp: Stamp, size: usize, record: bool) {
        for (is_shared, threads) in [(true, self.located.shared), (false, self.located.global)] {
            if !threads.is_empty() {
                let (mut checker, located) = self.checker(self.history.manner(stamp), is_shared);
                checker.read_each(stamp, located, &threads, size, record);
            }
        }
        self.settle_conflicts();
    }

    /// Triton has a warp store all its copies of a sum, though fusing may have rounded each another
    /// way. Only the copy that a GPU keeps then counts.
    fn may_store_copies(&self, manner: Manner) -> bool {
        self.shared_variables.are_tritons && manner.engine == Engine::Thread && !self.is_strict
    }

    /// `byte` gives a byte of what a thread writes.
    pub(super) fn check_writes(
        &mut self,
        probe: &Probe,
        stamp: Stamp,
        size: usize,
        byte: impl Fn(usize, usize) -> u8,
    ) {
        self.global.preserve_each(&self.located, size, probe.regions);
        let manner = self.history.manner(stamp);
        let has_copies = self.may_store_copies(manner);
        for (is_shared, threads) in [(true, self.located.shared), (false, self.located.global)] {
            if threads.is_empty() {
                continue;
            }
            let (mut checker, located) = self.checker(manner, is_shared);
            let kept = |thread| if has_copies { located.kept_thread(thread, size) } else { thread };
            checker.write_each(stamp, located, &threads, size, |thread, earlier, at, len| {
                let (thread, start) = (kept(thread), at.offset() - located.of(thread).offset());
                // Memory does not yet hold what the other threads of this step write.
                let other = (earlier.time() == stamp.time()).then(|| kept(earlier.thread()));
                let old = |offset| match other {
                    Some(other) => byte(other, start + offset),
                    None => probe.bytes(at)[offset],
                };
                (0..len).all(|offset| byte(thread, start + offset) == old(offset))
            });
        }
        self.settle_conflicts();
        self.note_progress(probe, stamp);
    }

    pub(super) fn load(&mut self, probe: &Probe, access: &Access, shape: Shape) {
        let (base, size) = (probe.op.operands[0], shape.bytes());
        if matches!(access.space, Space::Const | Space::Param) {
            return self.consume_operands(probe, "address");
        }
        let may_be_guess = !access.is_strong() && self.guesses.may_be_made_at(probe.site);
        let manner = Manner { may_be_guess, ..manner(access, Action::Load, Engine::Thread) };
        let address = (access.space, base, access.offset);
        let stamp = self.locate(probe, address, (&shape.holders(probe), size), manner);
        self.trust_results(probe);
        for (holder, at) in self.untrusted_reads(size) {
            for element in 0..shape.elements {
                let at = at.add(element * shape.element_bytes);
                if let Some(taint) =
                    self.read_taint(probe, stamp.by(holder), at, shape.element_bytes)
                {
                    let (reg, thread, shift) = shape.place(holder, element);
                    self.add_taint(
                        probe,
                        reg,
                        thread,
                        Taint { bits: taint.bits << shift, ..taint },
                    );
                }
            }
        }
        self.load_pointers(probe, shape.registers, shape.element_bytes);
        self.check_reads(stamp, size, true);
        let visible = self.located.shared | self.located.global;
        let mut races = std::mem::take(&mut self.conflicts);
        if self.foresight.is_complete {
            for (thread, at) in self.located.each(&visible) {
                races.extend(self.foreseen((stamp.by(thread), manner), at, size));
            }
        }
        races.into_iter().for_each(|race| self.taint_by_race(probe, shape, race));
        if access.is_strong() && self.may_synchronise(access.order) {
            for thread in visible.lanes() {
                self.strong_read(
                    probe,
                    thread,
                    self.located.of(thread),
                    (access.order, access.scope),
                );
            }
        }
    }

    fn taint_by_race(&mut self, probe: &Probe, shape: Shape, race: Conflict) {
        let is_read_first = race.earlier.time() == self.history.now;
        let (read, write) =
            if is_read_first { (race.earlier, race.later) } else { (race.later, race.earlier) };
        let start = self.located.of(read.thread());
        let cause = Cause { read, write, at: race.at.max(start) };
        for element in 0..shape.elements {
            let at = start.add(element * shape.element_bytes);
            let (low, high) =
                (race.at.max(at), race.at.add(race.len).min(at.add(shape.element_bytes)));
            if low < high {
                let (reg, thread, shift) = shape.place(read.thread(), element);
                let bits =
                    low_bits(high.offset() - low.offset()) << (8 * (low.offset() - at.offset()));
                self.add_taint(probe, reg, thread, Taint { bits: bits << shift, cause });
            }
        }
    }

    fn engine_of_write(&self) -> Engine {
        if let Some(Mark::AsyncStore) = self.block.mark {
            Engine::AsyncStore
        } else {
            Engine::Thread
        }
    }

    pub(super) fn store(&mut self, probe: &Probe, access: &Access, shape: Shape) {
        let manner = manner(access, Action::Store, self.engine_of_write());
        let (address, size) = ((access.space, probe.op.operands[0], access.offset), shape.bytes());
        let stamp = self.locate(probe, address, (&shape.holders(probe), size), manner);
        self.trust_writes(size);
        if self.any_tainted(probe, shape.registers) {
            for holder in (self.located.shared | self.located.local | self.located.global).lanes() {
                if self.may_store_copies(manner) && self.located.kept_thread(holder, size) != holder
                {
                    continue;
                }
                for element in 0..shape.elements {
                    let (reg, thread, shift) = shape.place(holder, element);
                    let Some(taint) = self.taint(probe, reg, thread) else { continue };
                    let at = self.located.of(holder).add(element * shape.element_bytes);
                    let bits = taint.bits >> shift & low_bits(shape.element_bytes);
                    self.write_taint(
                        probe,
                        holder,
                        at,
                        shape.element_bytes,
                        Taint { bits, ..taint },
                    );
                }
            }
        }
        self.store_pointers(probe, shape.registers, shape.element_bytes);
        self.check_writes(probe, stamp, size, |holder, at| shape.byte(probe, holder, at));
        if access.is_strong() && self.may_synchronise(access.order) {
            for thread in (self.located.shared | self.located.global).lanes() {
                self.strong_write(thread, self.located.of(thread), (access.order, access.scope));
            }
        }
    }

    pub(super) fn atomic(&mut self, probe: &Probe, access: &Access, operation: Operation) {
        self.sized_atomic(probe, access, operation, access.ty.bytes());
    }

    pub(super) fn sized_atomic(
        &mut self,
        probe: &Probe,
        access: &Access,
        operation: Operation,
        size: usize,
    ) {
        let op = probe.op;
        let action = match operation {
            Operation::CompareAndSwap => Action::CompareAndSwap,
            _ if op.results.is_empty() => Action::Reduce,
            _ => Action::Atomic,
        };
        let manner = manner(access, action, self.engine_of_write());
        let address = (access.space, op.operands[0], access.offset);
        let stamp = self.locate(probe, address, (&probe.active.mask, size), manner);
        let (visible, part) = (self.located.shared | self.located.global, size.min(8));
        let is_tainted = self.any_tainted(probe, &op.operands[1..]);
        let olds = self.untrusted_reads(size);
        let mut results = Vec::new();
        for thread in visible.lanes().take_while(|_| is_tainted || !olds.is_empty()) {
            let at = self.located.of(thread);
            let whole = |taint: Taint| Taint { bits: low_bits(part), ..taint };
            let old = self.read_taint(probe, stamp.by(thread), at, part);
            let new = op.operands[1..].iter().find_map(|&reg| self.taint(probe, reg, thread));
            let (value, bits) =
                (probe.value(op.operands[1], thread), old.map_or(0, |old| old.bits));
            let bits = match operation {
                Operation::Exchange => 0,
                Operation::And => bits & value,
                Operation::Or => bits & !value,
                Operation::Xor => bits,
                _ => old.map_or(0, |old| whole(old).bits),
            };
            let kept = Taint { bits, ..old.unwrap_or_default() };
            self.write_taint(probe, thread, at, part, new.map_or(kept, whole));
            results.extend(old.map(|old| (thread, old)));
        }
        self.trust_results(probe);
        for ((thread, old), &reg) in results.into_iter().zip(op.results.first().into_iter().cycle())
        {
            self.add_taint(probe, reg, thread, old);
        }
        self.check_writes(probe, stamp, size, |_, _| 0);
        if self.may_synchronise(access.order) {
            for thread in visible.lanes() {
                let (at, order) = (self.located.of(thread), (access.order, access.scope));
                if !op.results.is_empty() {
                    self.strong_read(probe, thread, at, order);
                }
                self.strong_write(thread, at, order);
            }
        }
    }

    /// Its initialisation is a plain write, which all its other operations must follow.
    pub(super) fn before_mbarrier(
        &mut self,
        probe: &Probe,
        access: &Access,
        operation: MbarrierOp,
    ) {
        let initialises = operation == MbarrierOp::Init;
        let action = if initialises { Action::Store } else { Action::Mbarrier };
        let order = if initialises { Order::Weak } else { Order::Relaxed };
        let manner =
            manner(&Access { order, scope: Scope::System, ..*access }, action, Engine::Thread);
        let (address, threads) =
            ((access.space, probe.op.operands[0], access.offset), &probe.active.mask);
        let stamp = self.locate(probe, address, (threads, 8), manner);
        self.consume_operands(probe, "branch");
        if initialises {
            self.trust_writes(8);
            // Threads of one step may give it the same count. Its bytes match no count.
            let count =
                |thread, at| (probe.value(probe.op.operands[1], thread) >> (at % 4 * 8)) as u8;
            self.check_writes(probe, stamp, 8, count);
        } else {
            self.check_reads(stamp, 8, false);
        }
    }

    /// Notes the bits of a write that cannot be trusted. In global memory they are a result.
    pub(super) fn write_taint(
        &mut self,
        probe: &Probe,
        thread: usize,
        at: Location,
        size: usize,
        taint: Taint,
    ) {
        match self.bytes_at(thread, at) {
            Some((bytes, place)) => bytes.write(place, size, taint),
            None if taint.bits != 0 => self.report_use(probe, thread, taint.cause, "stored result"),
            None => {}
        }
    }
}
