//! Statements from registers to registers.

use ptxmath::Instruction;

use super::Generator;
use super::registers::{Register, WIDTHS, list, untyped};

const INTEGERS: &str = "u16 s16 u32 s32 u32 s32 u64 s64";
const COMPARISONS: &str = "eq ne lt le gt ge";

/// Opcodes, and the types that each of them takes.
const INTEGER_FORMS: &[(&str, &str)] = &[
    ("add sub mul.lo mad.lo", INTEGERS),
    ("add sub mul.hi mad.hi min max shr div rem", INTEGERS),
    ("mul.wide mad.wide", "u16 s16 u32 s32"),
    ("abs neg", "s16 s32 s64"),
    ("xor xor and or not shl cnot", "b16 b32 b64"),
    ("selp", "b16 b32 b64"),
    ("popc clz brev bfi", "b32 b64"),
    ("bfe bfind sad", "u32 s32 u64 s64"),
    ("prmt lop3 shf.l.wrap shf.r.wrap shf.l.clamp shf.r.clamp", "b32"),
    ("add.sat sub.sat dp4a.u32 mul24.lo slct.b32 set.lt.u32", "s32"),
];

/// With no rounding mode, ptxas would be free to fuse them.
const FLOAT_FORMS: &[(u32, &str, &str)] = &[
    (32, "f32", "add.rn mul.rn sub.rn fma.rn add.rz mul.rp fma.rm.ftz mul.rn.sat div.rn min max"),
    (32, "f32", "add.rn mul.rn sqrt.rn rcp.rn cvt.rni.f32 cvt.rzi.f32"),
    (64, "f64", "add.rn mul.rn sub.rz fma.rn fma.rp div.rn sqrt.rn"),
    (16, "f16", "add.rn mul.rn sub.rn fma.rn"),
    (16, "bf16", "add.rn mul.rn fma.rn"),
    (32, "f16x2", "add.rn mul.rn fma.rn"),
];

/// These stand alone, since ptxas rewrites some pairs of them.
const LONE_FLOAT_OPCODES: &str = "ex2.approx.ftz.f32 lg2.approx.f32 rcp.approx.ftz.f32 rsqrt.approx.f32 \
    tanh.approx.f32 div.full.f32 cvt.rzi.s32.f32 cvt.rni.u64.f64 cvt.rn.f32.s32 cvt.rz.f64.u64 \
    cvt.rn.f16.f32 cvt.rn.bf16x2.f32 setp.lt.f32 setp.geu.f64";

/// The widths of an instruction's result and of its operands.
fn widths(opcode: &str) -> (u32, Vec<u32>) {
    let instruction: Instruction = opcode.parse().unwrap();
    let bits = |ty: &ptxmath::Type| if ty.bytes() == 1 { 1 } else { 8 * ty.bytes() as u32 };
    (bits(&instruction.results()[0]), instruction.operands().iter().map(bits).collect())
}

impl Generator {
    pub(super) fn integer(&mut self) {
        let (names, types) = self.random.pick(INTEGER_FORMS);
        let (name, ty, guard) = (self.word(names), self.word(types), self.guard());
        let (result, operands) = widths(&format!("{name}.{ty}"));
        let operand = |(index, bits)| match (name, index) {
            ("shl" | "shr", 1) | ("bfe", 1..) | ("bfi", 2..) => self.small_operand(31),
            ("shf.l.clamp" | "shf.r.clamp", 2) => self.small_operand(63),
            ("prmt", 2) => self.small_operand(0xffff),
            ("lop3", 3) => self.random.below(256).to_string(),
            ("div" | "rem", 1) => self.divisor(bits).to_string(),
            _ => self.operand(bits),
        };
        let operands: Vec<_> = operands.into_iter().enumerate().map(operand).collect();
        emit!(self, "{guard}{name}.{ty} {}, {};", self.target(&guard, result), list(&operands));
    }

    /// Neither 0 nor -1, for which PTX leaves a quotient open.
    fn divisor(&mut self, bits: u32) -> Register {
        let (source, divisor) = (self.source(bits), self.scratch(bits));
        emit!(self, "and.b{bits} {divisor}, {source}, {};", self.word("-2 254 0x7ffe"));
        emit!(self, "or.b{bits} {divisor}, {divisor}, 2;");
        divisor
    }

    /// Moves and constants, which an optimiser propagates.
    pub(super) fn copy(&mut self) {
        const SPECIAL: &str = "%tid.x %tid.y %tid.z %ntid.x %ntid.y %ntid.z %ctaid.x %ctaid.y %ctaid.z \
            %nctaid.x %nctaid.y %nctaid.z %laneid %lanemask_eq %lanemask_lt %lanemask_le %lanemask_gt \
            %lanemask_ge %dynamic_smem_size";
        let (guard, bits) = (self.guard(), self.random.pick(&[1, 16, 32, 32, 64]));
        let ty = untyped(bits);
        let source = match (self.random.below(5), bits) {
            (0, 1) => self.word("0 1").to_owned(),
            (0, 32) => self.word(SPECIAL).to_owned(),
            (0, _) => self.random.below(1000).to_string(),
            (1, _) => {
                let (a, b, spare) = (self.source(bits), self.source(bits), self.scratch(bits));
                emit!(self, "mov.{ty} {spare}, {a};");
                emit!(self, "mov.{ty} {a}, {b};");
                return emit!(self, "{guard}mov.{ty} {b}, {spare};");
            }
            _ => self.operand(bits),
        };
        emit!(self, "{guard}mov.{ty} {}, {source};", self.target(&guard, bits));
    }

    pub(super) fn compare(&mut self) {
        let (guard, comparison, ty) = (self.guard(), self.word(COMPARISONS), self.word(INTEGERS));
        let bits = ty[1..].parse().unwrap();
        let mut operands = vec![self.source(bits).to_string(), self.operand(bits)];
        let logic = self.word("  .and .or .xor");
        if !logic.is_empty() {
            operands.push(format!("{}{}", self.word(" !"), self.source(1)));
        }
        let count = self.random.pick(&[1, 1, 2]);
        let targets = list(&self.targets(&guard, &[1, 1][..count])).replace(", ", "|");
        emit!(self, "{guard}setp.{comparison}{logic}.{ty} {targets}, {};", list(&operands));
    }

    pub(super) fn logic(&mut self) {
        let (guard, name, a, b) =
            (self.guard(), self.word("and or xor not"), self.source(1), self.source(1));
        let operands = if name == "not" { list(&[a]) } else { list(&[a, b]) };
        emit!(self, "{guard}{name}.pred {}, {operands};", self.target(&guard, 1));
    }

    /// `bits`, or now and then more, since `cvt`, `ld` and `st` take registers wider than their type.
    pub(super) fn at_least(&mut self, bits: u32) -> u32 {
        if self.random.one_in(2) { bits } else { bits.max(self.random.pick(&WIDTHS)) }
    }

    pub(super) fn convert(&mut self) {
        let [to, from] = [(); 2].map(|()| self.random.pick(&WIDTHS[1..]));
        let (guard, to_sign, from_sign) = (self.guard(), self.word("u s"), self.word("u s"));
        let saturate = if to < from && self.random.one_in(4) { ".sat" } else { "" };
        let (to_register, from_register) = (self.at_least(to), self.at_least(from));
        let (source, target) = (self.source(from_register), self.target(&guard, to_register));
        emit!(self, "{guard}cvt{saturate}.{to_sign}{to}.{from_sign}{from} {target}, {source};");
    }

    pub(super) fn pack(&mut self) {
        let (guard, (whole, count)) =
            (self.guard(), self.random.pick(&[(16, 2), (32, 2), (32, 4), (64, 2), (64, 4)]));
        let part = whole / count as u32;
        if self.random.one_in(2) {
            let parts: Vec<_> = (0..count).map(|_| self.source(part)).collect();
            return emit!(
                self,
                "{guard}mov.b{whole} {}, {{{}}};",
                self.target(&guard, whole),
                list(&parts)
            );
        }
        let (source, sinks) = (self.source(whole), usize::from(self.random.one_in(3)));
        let targets = self.targets(&guard, &vec![part; count - sinks]);
        let mut parts: Vec<_> = targets.iter().map(Register::to_string).collect();
        if sinks > 0 {
            parts.insert(self.random.below(count), "_".into());
        }
        emit!(self, "{guard}mov.b{whole} {{{}}}, {source};", list(&parts));
    }

    /// It has no guard: where that is false, ptxas 13.0 copies `.x` to the element it would write.
    pub(super) fn vector_register(&mut self) {
        let (bits, count) = (self.random.pick(&[16, 32]), self.random.pick(&[2, 4]));
        let sources: Vec<_> = (0..count).map(|_| self.source(bits)).collect();
        let [to, from] = [(); 2].map(|()| self.random.pick(&["x", "y", "z", "w"][..count]));
        let targets = self.targets("", &vec![bits; count]);
        emit!(self, "{{ .reg .v{count} .b{bits} %v;");
        emit!(self, "mov.v{count}.b{bits} %v, {{{}}};", list(&sources));
        emit!(self, "mov.b{bits} %v.{to}, %v.{from};");
        emit!(self, "mov.v{count}.b{bits} {{{}}}, %v; }}", list(&targets));
    }

    pub(super) fn carry_chain(&mut self) {
        let (guard, bits, length) =
            (self.guard(), self.random.pick(&[32, 32, 64]), 2 + self.random.below(3));
        let names = self.word("add sub mad");
        for link in 0..length {
            let (name, half) =
                if names == "mad" { (names, self.word(".lo .hi")) } else { (names, "") };
            let carry_in = if link > 0 { "c" } else { "" };
            let carry_out = if link + 1 < length { ".cc" } else { "" };
            let mut operands = vec![self.source(bits).to_string(), self.operand(bits)];
            operands.extend((name == "mad").then(|| self.operand(bits)));
            let target = self.target(&guard, bits);
            emit!(
                self,
                "{guard}{name}{carry_in}{half}{carry_out}.u{bits} {target}, {};",
                list(&operands)
            );
        }
    }

    /// The result of an integer instruction on data that ptxas cannot know, so that it folds nothing.
    pub(super) fn opaque(&mut self, bits: u32) -> Register {
        let (source, value, factor) =
            (self.source(bits), self.scratch(bits), self.odd_number() >> 1);
        match bits {
            16 => {
                emit!(self, "cvt.u16.u32 {value}, %noise;");
                emit!(self, "mad.lo.u16 {value}, {value}, {}, {source};", factor >> 16 | 1);
            }
            32 => emit!(self, "mad.lo.u32 {value}, %noise, {factor}, {source};"),
            _ => emit!(self, "mad.wide.s32 {value}, %noise, {factor}, {source};"),
        }
        value
    }

    pub(super) fn float_chain(&mut self) {
        let guard = self.guard();
        if self.random.one_in(3) {
            let opcode = self.word(LONE_FLOAT_OPCODES);
            let (result, operands) = widths(opcode);
            let operands: Vec<_> = operands.into_iter().map(|bits| self.opaque(bits)).collect();
            return emit!(
                self,
                "{guard}{opcode} {}, {};",
                self.target(&guard, result),
                list(&operands)
            );
        }
        let (bits, ty, names) = self.random.pick(FLOAT_FORMS);
        let value = self.opaque(bits);
        for _ in 0..1 + self.random.below(3) {
            let opcode = format!("{}.{ty}", self.word(names));
            let mut operands = vec![value.to_string()];
            for _ in 1..widths(&opcode).1.len() {
                let literal = self.random.real();
                operands.push(match (ty, self.random.one_in(3)) {
                    ("f32", true) => format!("0f{:08x}", (literal as f32).to_bits()),
                    ("f64", true) => format!("0d{:016x}", literal.to_bits()),
                    _ => self.opaque(bits).to_string(),
                });
            }
            emit!(self, "{guard}{opcode} {value}, {};", list(&operands));
        }
        if ty == "f64" {
            // Which NaN comes out depends on how ptxas orders the operands.
            let is_nan = self.scratch(1);
            emit!(self, "testp.notanumber.f64 {is_nan}, {value};");
            emit!(self, "selp.b64 {value}, 1, {value}, {is_nan};");
        }
        emit!(self, "mov.b{bits} {}, {value};", self.target("", bits));
    }
}
