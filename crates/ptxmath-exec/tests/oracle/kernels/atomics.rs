//! Atomics, locks and flags.

use super::memory::Use;
use super::{Generator, Together};
use crate::random::Random;

/// Offsets in the buffer `%signals`, which starts as zeros. A flag for each block ends it.
const LOCK: usize = 0;
const GUARDED_BY_LOCK: usize = 4;
const TICKET: usize = 8;
pub(super) const FLAGS: usize = 12;

const COMMUTATIVE: [&str; 15] = [
    "add.u32", "add.u32", "add.s32", "add.u64", "min.s32", "min.u64", "max.u32", "max.s64",
    "and.b32", "or.b64", "xor.b32", "xor.b64", "add.u64", "inc.u32", "dec.u32",
];

/// The one operation that all threads apply to an area.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    operation: &'static str,
    /// `inc` and `dec` commute only if they wrap at the same number.
    limit: usize,
}

impl Tally {
    pub(super) fn new(random: &mut Random) -> Self {
        Self { operation: random.pick(&COMMUTATIVE), limit: 1 + random.below(200) }
    }
}

fn bits_of(operation: &str) -> u32 {
    if operation.ends_with("64") { 64 } else { 32 }
}

impl Generator {
    /// What it returns depends on the schedule, and is not used.
    pub(super) fn tally(&mut self) {
        let Some(area) = self.area(|area| area.usage == Use::Tally) else { return };
        let Tally { operation, limit } =
            if area.space == ".global" { self.plan.global_tally } else { self.plan.shared_tally };
        let (guard, bits) = (self.guard(), bits_of(operation));
        let (space, address) = self.address(&area, bits as usize / 8);
        let wraps = matches!(operation, "inc.u32" | "dec.u32");
        let value = if wraps { limit.to_string() } else { self.operand(bits) };
        let order = self.word("  .relaxed.gpu .release.sys");
        if self.random.one_in(2) {
            emit!(self, "{guard}red{order}{space}.{operation} {address}, {value};");
        } else {
            emit!(
                self,
                "{guard}atom{order}{space}.{operation} {}, {address}, {value};",
                self.scratch(bits)
            );
        }
    }

    /// On the thread's own memory, any operation has one result.
    pub(super) fn private_atomic(&mut self) {
        let operation = match self.random.below(3) {
            0 => self.word("exch.b32 exch.b64 cas.b32 cas.b64 add.f32 add.f64"),
            _ => self.random.pick(&COMMUTATIVE),
        };
        let (guard, bits) = (self.guard(), bits_of(operation));
        let Some(area) = self.area(|area| {
            matches!(area.usage, Use::Write | Use::ReadWrite)
                && area.is_public()
                && 8 * area.cell_bytes >= bits as usize
        }) else {
            return;
        };
        let (space, address) = self.address(&area, bits as usize / 8);
        let (source, value) = (self.source(bits), self.scratch(bits));
        let mut values = self.operand(bits);
        if operation.starts_with("cas") {
            emit!(self, "mov.b{bits} {value}, {source};");
            emit!(
                self,
                "@{} ld{space}.b{bits} {value}, {address};",
                self.condition(Together::Nobody)
            );
            values = format!("{value}, {values}");
        } else if operation.starts_with("add.f") {
            // Two integers, so that no NaN or subnormal comes up.
            emit!(self, "cvt.rn.f{bits}.s{bits} {value}, {source};");
            emit!(self, "st{space}.f{bits} {address}, {value};");
            emit!(self, "cvt.rn.f{bits}.u32 {value}, %sum;");
            values = value.to_string();
        }
        let has_red = !operation.starts_with("cas") && !operation.starts_with("exch");
        if has_red && (area.usage == Use::Write || self.random.one_in(4)) {
            emit!(self, "{guard}red{space}.{operation} {address}, {values};");
        } else {
            emit!(
                self,
                "{guard}atom{space}.{operation} {}, {address}, {values};",
                self.target(&guard, bits)
            );
        }
    }

    /// Threads take a lock one at a time, which is slow for many. No kernel for a GPU has one:
    /// ptxas 13.0 may move the wait of a later warp instruction before the release, a deadlock.
    pub(super) fn may_lock(&self) -> bool {
        let runs_once = self.body.callee.is_none() && self.body.loops == 0;
        self.plan.communicates && runs_once && self.plan.threads() <= 70
    }

    pub(super) fn critical_section(&mut self) {
        let (source, value, taken) = (self.source(32), self.scratch(32), self.scratch(1));
        let [retry] = self.labels();
        emit!(self, "{retry}: atom.acquire.gpu.global.cas.b32 {value}, [%signals+{LOCK}], 0, 1;");
        emit!(self, "setp.ne.u32 {taken}, {value}, 0;");
        emit!(self, "@{taken} bra {retry};");
        emit!(self, "ld.global.u32 {value}, [%signals+{GUARDED_BY_LOCK}];");
        emit!(self, "add.u32 {value}, {value}, {source};");
        emit!(self, "st.global.u32 [%signals+{GUARDED_BY_LOCK}], {value};");
        if self.random.one_in(2) {
            emit!(self, "st.release.gpu.global.u32 [%signals+{LOCK}], 0;");
        } else {
            emit!(self, "{};", self.word("membar.gl fence.acq_rel.gpu fence.sc.sys"));
            emit!(self, "atom.global.exch.b32 {value}, [%signals+{LOCK}], 0;");
        }
    }

    /// Raises the block's flag. A block that runs ahead of its turn draws the wrong ticket and
    /// traps, which must not show.
    pub(super) fn publish(&mut self) {
        let (first, wrong, ticket, flag) =
            (self.scratch(1), self.scratch(1), self.scratch(32), self.scratch(64));
        emit!(self, "setp.eq.u32 {first}, %thread, 0;");
        if self.random.one_in(2) {
            emit!(self, "mov.u32 {ticket}, %block;");
            emit!(self, "@{first} atom.global.add.u32 {ticket}, [%signals+{TICKET}], 1;");
            emit!(self, "setp.ne.u32 {wrong}, {ticket}, %block;");
            emit!(self, "@{wrong} trap;");
        }
        emit!(self, "mad.wide.u32 {flag}, %block, 4, %signals;");
        emit!(self, "or.b32 {ticket}, %sum, 1;");
        emit!(self, "@{first} st.release.gpu.global.u32 [{flag}+{FLAGS}], {ticket};");
    }

    pub(super) fn wait_for_earlier_block(&mut self) {
        let (waits, value, flag) = (self.scratch(1), self.scratch(32), self.scratch(64));
        let ([retry, done], distance) = (self.labels(), 1 + self.random.below(3));
        emit!(self, "setp.lt.u32 {waits}, %block, {distance};");
        emit!(self, "@{waits} bra {done};");
        emit!(self, "mad.wide.u32 {flag}, %block, 4, %signals;");
        let order = self.word("volatile acquire.gpu relaxed.gpu");
        emit!(self, "{retry}: ld.{order}.global.u32 {value}, [{flag}+{}];", FLAGS - 4 * distance);
        emit!(self, "setp.eq.u32 {waits}, {value}, 0;");
        emit!(self, "@{waits} bra {retry};");
        self.fold("", value);
        emit!(self, "{done}:");
    }
}
