//! Barriers, and the data that they hand from thread to thread.
//!
//! Each statement here ends with a barrier after its last read, so the next may write at once.
//! Barriers 1 to 7 are for those that name a number of threads.

use super::memory::{Area, Use};
use super::registers::Register;
use super::{Generator, Together};

/// What each thread has in the shared array `slots`, and in the buffer `%slots`.
pub(super) const SLOT_BYTES: usize = 8;

impl Generator {
    pub(super) fn block_barrier(&mut self) {
        let opcode = self.word("bar.sync bar.sync barrier.sync barrier.sync.aligned bar.cta.sync");
        emit!(self, "{opcode} {};", self.word("0 0 0 8 15"));
    }

    pub(super) fn slot(&mut self, space: &'static str, thread: &str) -> Area {
        let pointer = self.scratch(64);
        emit!(self, "mov.u64 {pointer}, {};", if space == ".global" { "%slots" } else { "slots" });
        emit!(self, "mad.wide.u32 {pointer}, {thread}, {SLOT_BYTES}, {pointer};");
        Area::contiguous(space, &pointer.to_string(), SLOT_BYTES, Use::ReadWrite)
    }

    fn write_own_slot(&mut self, space: &'static str) {
        let (slot, guard) = (self.slot(space, "%thread"), self.guard());
        self.store_to(&guard, &slot);
        if !self.random.one_in(3) {
            self.fill("", &slot);
        }
    }

    /// A thread's number from `first` on, among `count`.
    pub(super) fn some_thread(&mut self, first: usize, count: usize) -> Register {
        let thread = self.scratch(32);
        let step = self.small_operand(1023);
        emit!(self, "add.u32 {thread}, %thread, {step};");
        emit!(self, "rem.u32 {thread}, {thread}, {count};");
        emit!(self, "add.u32 {thread}, {thread}, {first};");
        thread
    }

    fn read_slot(&mut self, space: &'static str, thread: Register) {
        let slot = self.slot(space, &thread.to_string());
        self.with_own_registers(|g| g.load_from("", &slot));
    }

    pub(super) fn exchange(&mut self) {
        let threads = self.plan.threads();
        if self.body.together == Together::Block && !self.random.one_in(4) {
            let in_global = self.body.callee.is_none() && !self.plan.exits && self.random.one_in(3);
            let space = if in_global { ".global" } else { ".shared" };
            self.write_own_slot(space);
            self.block_barrier();
            let other = self.some_thread(0, threads);
            self.read_slot(space, other);
            return self.block_barrier();
        }
        self.write_own_slot(".shared");
        emit!(self, "bar.warp.sync -1;");
        let other = self.masked(31);
        emit!(self, "xor.b32 {other}, {other}, %thread;");
        emit!(self, "min.u32 {other}, {other}, {};", threads - 1);
        self.read_slot(".shared", other);
        emit!(self, "bar.warp.sync -1;");
    }

    pub(super) fn block_reduction(&mut self) {
        let (operation, bits) = self.random.pick(&[
            ("popc.u32", 32),
            ("popc.u32", 32),
            ("and.pred", 1),
            ("or.pred", 1),
        ]);
        let (name, not, predicate) =
            (self.word("bar barrier"), self.word(" !"), self.condition(Together::Nobody));
        emit!(self, "{name}.red.{operation} {}, 0, {not}{predicate};", self.target("", bits));
    }

    pub(super) fn read_tallies(&mut self) {
        self.block_barrier();
        // Other blocks change the global ones, which is in order only if blocks run in order.
        let in_order = self.plan.communicates;
        if let Some(area) =
            self.area(|area| area.usage == Use::Tally && (in_order || area.space == ".shared"))
        {
            self.inspect(&area);
            self.block_barrier();
        }
    }

    pub(super) fn may_count_threads(&self) -> bool {
        let plan = &self.plan;
        self.body.together == Together::Block
            && plan.has_shared
            && !plan.exits
            && plan.threads() > 32
    }

    /// The block splits at a warp. One part produces for the other, or each keeps to itself.
    pub(super) fn counted_barriers(&mut self) {
        let (threads, is_low) = (self.plan.threads(), self.scratch(1));
        let everyone = threads.next_multiple_of(32);
        let border = 32 * (1 + self.random.below(everyone / 32 - 1));
        let (parts, id) = ([(0, border), (border, threads - border)], 1 + self.random.below(6));
        let producer = (!self.random.one_in(3)).then(|| self.random.below(2));
        let ([high, end], name) = (self.labels(), self.word("bar barrier"));
        emit!(self, "setp.lt.u32 {is_low}, %thread, {border};");
        emit!(self, "@!{is_low} bra {high};");
        for (part, (first, count)) in parts.into_iter().enumerate() {
            self.with_own_registers(|g| {
                if g.may_nest() {
                    g.among(Together::Nobody, "", |g| g.region(2));
                }
                let (first, count) = match producer {
                    Some(producer) if producer == part => {
                        g.write_own_slot(".shared");
                        return emit!(g, "{name}.arrive {id}, {everyone};");
                    }
                    Some(producer) => {
                        emit!(
                            g,
                            "{name}.sync {}, {};",
                            g.maybe_in_register(id),
                            g.maybe_in_register(everyone)
                        );
                        parts[producer]
                    }
                    None => {
                        g.write_own_slot(".shared");
                        let (vote, votes, size) =
                            (g.source(1), g.target("", 32), count.next_multiple_of(32));
                        emit!(g, "{name}.red.popc.u32 {votes}, {}, {size}, {vote};", id + part);
                        (first, count)
                    }
                };
                let other = g.some_thread(first, count);
                g.read_slot(".shared", other);
            });
            if part == 0 {
                emit!(self, "bra {end};");
                emit!(self, "{high}:");
            }
        }
        emit!(self, "{end}:");
        self.block_barrier();
    }

    fn maybe_in_register(&mut self, number: usize) -> String {
        if !self.random.one_in(3) {
            return number.to_string();
        }
        let register = self.scratch(32);
        emit!(self, "mov.u32 {register}, {number};");
        register.to_string()
    }
}
