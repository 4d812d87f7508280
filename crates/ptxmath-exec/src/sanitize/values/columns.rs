//! The taints of one function's registers, and the variables that they point into.

use super::pointers::Provenance;
use super::{Cause, Taint, low_bits};
use crate::ir::Reg;
use crate::run::{Mask, Probe, WARP, ones};
use crate::sanitize::{Location, Sanitizer};

pub(super) const TAINTED: u8 = 1;
pub(super) const POINTS: u8 = 2;
const UNREAD: u8 = 4;

#[derive(Default)]
pub(in crate::sanitize) struct Columns {
    /// By column, whether any thread has a taint or a pointer there. Most steps read no more.
    pub(super) flags: Vec<u8>,
    pub(super) all: Vec<Column>,
    /// The flags of a frame that no thread has run in.
    initial: Vec<u8>,
    taint_bytes: usize,
}

#[derive(Clone, Default)]
pub(super) struct Column {
    pub(super) tainted: Mask,
    /// The threads for which it started unset, and that have not read it since.
    unread: Mask,
    /// By thread.
    pub(super) taints: Vec<Taint>,
    /// What these threads hold. A column keeps track of one variable at a time.
    pub(super) pointer: (Provenance, Mask),
}

impl Columns {
    pub(super) fn new(pointers: impl Iterator<Item = Option<Provenance>>) -> Self {
        let mut columns = Self::default();
        for pointer in pointers {
            columns.initial.push(if pointer.is_some() { POINTS } else { 0 });
            let pointer = pointer.map(|to| (to, Mask([u32::MAX; _]))).unwrap_or_default();
            columns.all.push(Column { pointer, ..Column::default() });
        }
        columns.reset();
        columns
    }

    pub(in crate::sanitize) fn reset(&mut self) {
        self.flags.clone_from(&self.initial);
    }

    pub(in crate::sanitize) fn bytes(&self) -> usize {
        size_of_val(&self.all[..]) + self.taint_bytes
    }

    #[inline]
    pub(super) fn flags_of(&self, registers: &[Reg]) -> u8 {
        registers.iter().fold(0, |flags, reg| flags | self.flags[reg.index()])
    }

    pub(super) fn tainted(&self, reg: Reg) -> Mask {
        if self.flags[reg.index()] & TAINTED == 0 {
            Mask::default()
        } else {
            self.all[reg.index()].tainted
        }
    }

    #[inline]
    pub(super) fn taint(&self, reg: Reg, thread: usize) -> Option<Taint> {
        let column = &self.all[reg.index()];
        (self.flags[reg.index()] & TAINTED != 0 && column.tainted.contains(thread))
            .then(|| column.taints[thread])
    }

    /// For a write of plain values.
    #[inline]
    pub(super) fn trust(&mut self, reg: Reg, probe: &Probe) {
        let flags = &mut self.flags[reg.index()];
        if *flags == 0 || probe.active.is_everyone {
            return *flags = 0;
        }
        let Column { tainted, pointer: (_, pointers), .. } = &mut self.all[reg.index()];
        for (flag, threads) in [(TAINTED, tainted), (POINTS, pointers)] {
            if *flags & flag != 0 {
                *threads = *threads - probe.active.mask;
                *flags &= if threads.is_empty() { !flag } else { u8::MAX };
            }
        }
    }

    /// The column, ready for taints to be set.
    #[inline]
    pub(super) fn open(&mut self, reg: Reg, lanes: usize) -> &mut Column {
        let (flags, column) = (&mut self.flags[reg.index()], &mut self.all[reg.index()]);
        if *flags & TAINTED == 0 {
            (*flags, column.tainted) = (*flags | TAINTED, Mask::default());
            self.taint_bytes += (lanes - column.taints.len()) * size_of::<Taint>();
            column.taints.resize(lanes, Taint::default());
        }
        column
    }
}

impl Sanitizer {
    #[inline]
    pub(super) fn columns(&mut self, probe: &Probe) -> &mut Columns {
        &mut self.block.frames[probe.site.routine][probe.site.recursion]
    }

    #[inline]
    pub(in crate::sanitize) fn any_tainted(&mut self, probe: &Probe, registers: &[Reg]) -> bool {
        self.columns(probe).flags_of(registers) & TAINTED != 0
    }

    /// For an op that reads the register.
    #[inline]
    pub(in crate::sanitize) fn taint(
        &mut self,
        probe: &Probe,
        reg: Reg,
        thread: usize,
    ) -> Option<Taint> {
        self.note_read(probe, reg);
        self.columns(probe).taint(reg, thread)
    }

    /// Makes this op the read that the taints of an unset register are blamed on, if it is the first.
    #[inline]
    pub(super) fn note_read(&mut self, probe: &Probe, reg: Reg) {
        let flags = self.columns(probe).flags[reg.index()];
        if flags & (UNREAD | TAINTED) == UNREAD | TAINTED {
            self.note_first_read(probe, reg);
        }
    }

    fn note_first_read(&mut self, probe: &Probe, reg: Reg) {
        let (read, columns) = (self.note(probe, "read"), self.columns(probe));
        let column = &mut columns.all[reg.index()];
        for (warp, word) in probe.whole.words() {
            for thread in ones(word & column.unread.0[warp]).map(|lane| warp * WARP + lane) {
                let cause = &mut column.taints[thread].cause;
                cause.read = if cause.read.is_none() { read.by(thread) } else { cause.read };
            }
        }
        column.unread = column.unread - probe.whole.mask;
        columns.flags[reg.index()] &= if column.unread.is_empty() { !UNREAD } else { u8::MAX };
    }

    pub(in crate::sanitize) fn add_taint(
        &mut self,
        probe: &Probe,
        reg: Reg,
        thread: usize,
        mut taint: Taint,
    ) {
        if taint.bits == 0 {
            return;
        }
        if let Some(old) = self.columns(probe).taint(reg, thread) {
            let cause = self.findings.merge([old.cause, taint.cause], &self.history);
            taint = Taint { bits: old.bits | taint.bits, cause };
        }
        let lanes = self.lanes;
        let column = self.columns(probe).open(reg, lanes);
        column.tainted.insert(thread);
        column.taints[thread] = taint;
    }

    #[inline]
    pub(in crate::sanitize) fn trust_results(&mut self, probe: &Probe) {
        let columns = self.columns(probe);
        probe.op.results.iter().for_each(|&reg| columns.trust(reg, probe));
    }

    /// Gives these threads their taints, for a register that has just been trusted.
    pub(super) fn set_taints(
        &mut self,
        probe: &Probe,
        reg: Reg,
        threads: &Mask,
        taint: impl Fn(usize) -> Taint,
    ) {
        if threads.is_empty() {
            return;
        }
        let lanes = self.lanes;
        let column = self.columns(probe).open(reg, lanes);
        column.tainted = column.tainted | *threads;
        for warp in probe.active.warps.clone() {
            for thread in ones(threads.0[warp]).map(|lane| warp * WARP + lane) {
                column.taints[thread] = taint(thread);
            }
        }
    }

    /// Reports the threads whose value cannot be trusted, as making this use of it.
    #[inline]
    pub(in crate::sanitize) fn require_trusted(
        &mut self,
        probe: &Probe,
        reg: Reg,
        threads: &Mask,
        how: &'static str,
    ) {
        if self.any_tainted(probe, &[reg]) {
            for thread in (self.columns(probe).tainted(reg) & *threads).lanes() {
                let taint = self.taint(probe, reg, thread).expect("it is tainted");
                self.report_use(probe, thread, taint.cause, how);
            }
        }
    }

    /// For an op that makes this use of all its operands, and gives plain values.
    pub(in crate::sanitize) fn consume_operands(&mut self, probe: &Probe, how: &'static str) {
        for &reg in &probe.op.operands {
            self.require_trusted(probe, reg, &probe.active.mask, how);
        }
        self.trust_results(probe);
    }

    /// Taints the registers that a function may read before it writes them.
    pub(super) fn unset_registers(&mut self, probe: &Probe) {
        let (routine, lanes) = (probe.site.routine, self.lanes);
        let code = &self.program.routines[routine].code;
        let columns = &mut self.block.frames[routine][probe.site.recursion];
        for (&reg, &name) in code.unset.iter().zip(&code.names.unset) {
            columns.trust(reg, probe);
            let cause = Cause { at: Location::register(routine, name), ..Cause::default() };
            // A predicate has one bit.
            let bits =
                if probe.width(reg).bytes() == 1 { 1 } else { low_bits(probe.width(reg).bytes()) };
            columns.flags[reg.index()] |= UNREAD;
            let column = columns.open(reg, lanes);
            column.unread = column.unread | probe.active.mask;
            column.tainted = column.tainted | probe.active.mask;
            probe.active.blend_value(&mut column.taints, Taint { bits, cause });
        }
    }
}
