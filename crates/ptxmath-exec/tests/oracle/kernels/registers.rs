//! Which registers hold data, and the choice of operands and guards.
//!
//! A *live* register holds data on every path, and any statement may read or overwrite it. A
//! *scratch* register belongs to one statement. Both kinds draw on the same names, so one name has
//! many separate lives.

use std::fmt;

use super::{Generator, Together};

/// The widths in bits. A predicate has 1.
pub(super) const WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Register {
    pub(super) bits: u32,
    number: usize,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", prefix(self.bits), self.number)
    }
}

fn prefix(bits: u32) -> &'static str {
    match bits {
        1 => "%p",
        8 => "%c",
        16 => "%h",
        32 => "%r",
        _ => "%d",
    }
}

pub(super) fn untyped(bits: u32) -> String {
    if bits == 1 { "pred".into() } else { format!("b{bits}") }
}

pub(super) fn list(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

#[derive(Default)]
pub(super) struct Registers {
    declared: Vec<Register>,
    free: Vec<Register>,
    scratch: Vec<Register>,
    live: Vec<Register>,
    /// So many of `live` belong to enclosing regions, and must outlast this one.
    inherited: usize,
}

impl Registers {
    pub(super) fn declarations(&self) -> String {
        let declare =
            |bits| format!(".reg .{} {}<{}>;", untyped(bits), prefix(bits), self.count(bits) + 1);
        WIDTHS.map(declare).join(" ")
    }

    fn count(&self, bits: u32) -> usize {
        self.declared.iter().filter(|register| register.bits == bits).count()
    }
}

impl Generator {
    fn unused(&mut self, bits: u32) -> Register {
        let registers = &mut self.body.registers;
        let free: Vec<_> =
            (0..registers.free.len()).filter(|&at| registers.free[at].bits == bits).collect();
        if free.is_empty() || self.random.one_in(4) {
            let register = Register { bits, number: registers.count(bits) };
            registers.declared.push(register);
            return register;
        }
        registers.free.swap_remove(self.random.pick(&free))
    }

    pub(super) fn scratch(&mut self, bits: u32) -> Register {
        let register = self.unused(bits);
        self.body.registers.scratch.push(register);
        register
    }

    pub(super) fn with_scratch(&mut self, write: impl FnOnce(&mut Self)) {
        let held = self.body.registers.scratch.len();
        write(self);
        let registers = &mut self.body.registers;
        registers.free.extend(registers.scratch.drain(held..));
    }

    pub(super) fn with_own_registers(&mut self, write: impl FnOnce(&mut Self)) {
        let registers = &mut self.body.registers;
        let outer = std::mem::replace(&mut registers.inherited, registers.live.len());
        write(self);
        while self.body.registers.live.len() > self.body.registers.inherited {
            self.retire_one();
        }
        self.body.registers.inherited = outer;
    }

    pub(super) fn retire_some(&mut self) {
        let own = |g: &Self| g.body.registers.live.len() - g.body.registers.inherited;
        while own(self) > self.random.below(2 * self.plan.pressure) {
            self.retire_one();
        }
    }

    fn retire_one(&mut self) {
        let Registers { live, inherited, .. } = &mut self.body.registers;
        let register = live.remove(*inherited + self.random.below(live.len() - *inherited));
        // Some results stay unused, as dead code.
        if !self.random.one_in(12) {
            self.removable(|g| g.fold("", register));
        }
        self.body.registers.free.push(register);
    }

    /// Makes `%sum` depend on every bit of a register.
    pub(super) fn fold(&mut self, guard: &str, register: Register) {
        let (factor, word) = (self.odd_number(), self.scratch(32));
        match register.bits {
            1 if guard.is_empty() && self.random.one_in(2) => {
                return emit!(self, "@{register} mad.lo.u32 %sum, %sum, {factor}, 1;");
            }
            32 => return emit!(self, "{guard}mad.lo.u32 %sum, %sum, {factor}, {register};"),
            1 => emit!(self, "{guard}selp.b32 {word}, {factor}, 6, {register};"),
            64 => {
                let high = self.scratch(32);
                emit!(self, "{guard}mov.b64 {{{word}, {high}}}, {register};");
                emit!(self, "{guard}xor.b32 %sum, %sum, {high};");
            }
            bits => emit!(self, "{guard}cvt.u32.u{bits} {word}, {register};"),
        }
        emit!(self, "{guard}mad.lo.u32 %sum, %sum, {factor}, {word};");
    }

    /// Gives a register a value that differs from thread to thread.
    pub(super) fn define(&mut self, guard: &str, register: Register) {
        let number = self.odd_number();
        match register.bits {
            1 => emit!(self, "{guard}setp.lt.u32 {register}, %sum, {number};"),
            32 => emit!(self, "{guard}shf.l.wrap.b32 {register}, %sum, %noise, {};", number % 32),
            64 => emit!(self, "{guard}mad.wide.s32 {register}, %sum, %noise, {number};"),
            bits => emit!(self, "{guard}cvt.u{bits}.u32 {register}, %sum;"),
        }
    }

    fn pick_live(&mut self, bits: u32, except: &[Register]) -> Option<Register> {
        let mut live = self.body.registers.live.clone();
        live.retain(|register| register.bits == bits && !except.contains(register));
        (!live.is_empty()).then(|| self.random.pick(&live))
    }

    fn new_live(&mut self, bits: u32) -> Register {
        let register = self.unused(bits);
        self.define("", register);
        self.body.registers.live.push(register);
        register
    }

    /// A live register.
    pub(super) fn source(&mut self, bits: u32) -> Register {
        match self.pick_live(bits, &[]) {
            Some(register) if !self.random.one_in(10) => register,
            _ => self.new_live(bits),
        }
    }

    /// A live register or a literal.
    pub(super) fn operand(&mut self, bits: u32) -> String {
        if bits < 16 || !self.random.one_in(5) {
            return self.source(bits).to_string();
        }
        let (any, top) = (self.random.bits(), 1 << (bits - 1));
        let value =
            self.random.pick(&[0, 1, 2, 255, u64::MAX, top, top - 1, any, any, any, any >> 58]);
        format!("{:#x}", value & u64::MAX >> (64 - bits))
    }

    /// Data with only the bits of `mask`, in a scratch register.
    pub(super) fn masked(&mut self, mask: usize) -> Register {
        let (source, index) = (self.source(32), self.scratch(32));
        emit!(self, "and.b32 {index}, {source}, {mask};");
        index
    }

    /// A literal or data, with only the bits of `mask`.
    pub(super) fn small_operand(&mut self, mask: usize) -> String {
        if self.random.one_in(2) {
            return (self.random.bits() as usize & mask).to_string();
        }
        self.masked(mask).to_string()
    }

    /// Distinct destinations, which count as live at once: choose the sources first.
    pub(super) fn targets(&mut self, guard: &str, widths: &[u32]) -> Vec<Register> {
        let (mut targets, mut born) = (Vec::new(), Vec::new());
        for &bits in widths {
            let old = self
                .pick_live(bits, &targets)
                .filter(|_| !guard.is_empty() || self.random.one_in(2));
            targets.push(match old {
                Some(old) => {
                    if self.random.one_in(2) {
                        self.removable(|g| g.fold("", old));
                    }
                    old
                }
                None if guard.is_empty() => {
                    born.push(self.unused(bits));
                    born[born.len() - 1]
                }
                None => self.new_live(bits),
            });
        }
        self.body.registers.live.extend(born);
        targets
    }

    pub(super) fn target(&mut self, guard: &str, bits: u32) -> Register {
        self.targets(guard, &[bits])[0]
    }

    /// `@p `, `@!p ` or nothing.
    pub(super) fn guard(&mut self) -> String {
        if !self.random.one_in(self.plan.guard_rarity) {
            return String::new();
        }
        let predicate =
            if self.random.one_in(3) { self.condition(Together::Nobody) } else { self.source(1) };
        format!("@{}{predicate} ", self.word(" !"))
    }

    /// Sixteen random bits in a scratch register, which are the same in all of `scope`.
    pub(super) fn uniform_value(&mut self, scope: Together) -> Register {
        let (value, factor) = (self.scratch(32), self.odd_number());
        match scope {
            Together::Block => emit!(self, "add.u32 {value}, %uniform, %block;"),
            Together::Warp => {
                emit!(self, "shr.u32 {value}, %thread, 5;");
                emit!(self, "add.u32 {value}, {value}, %uniform;");
            }
            _ => emit!(self, "add.u32 {value}, %sum, {};", self.source(32)),
        }
        emit!(self, "mul.lo.u32 {value}, {value}, {factor};");
        emit!(self, "shr.u32 {value}, {value}, 16;");
        value
    }

    /// A scratch predicate that is the same in all of `scope`. Its shape varies: one thread, a run
    /// of threads, whole warps, a few, nearly all.
    pub(super) fn condition(&mut self, scope: Together) -> Register {
        let predicate = self.scratch(1);
        let scope = match self.random.below(8) {
            _ if scope >= Together::Warp => scope,
            0 => self.random.pick(&[Together::Warp, Together::Block]),
            1..3 => {
                let (comparison, thread) =
                    (self.word("lt ge eq ne"), self.random.below(self.plan.threads()));
                emit!(self, "setp.{comparison}.u32 {predicate}, %thread, {thread};");
                return predicate;
            }
            3..5 => {
                emit!(self, "mov.pred {predicate}, {};", self.source(1));
                return predicate;
            }
            _ => scope,
        };
        let (value, sixteenths) =
            (self.uniform_value(scope), self.random.pick(&[1, 5, 8, 8, 11, 15]));
        emit!(self, "setp.lt.u32 {predicate}, {value}, {};", sixteenths << 12);
        predicate
    }
}
