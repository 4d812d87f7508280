//! Random floating-point expressions, made to tempt ptxas.

use std::fmt::Write;

use ptxmath_exec::Launch;

use crate::case::Case;
use crate::kernel_text;
use crate::random::Random;

const THREADS: usize = 64;
const INPUTS: usize = 6;
const OUTPUTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Family {
    /// `mul`, `add`, `sub`, `neg` and `fma` on f32, with shared terms and constants.
    Sums,
    /// Also approximate instructions, divisions and other rounding modes, with or without `.ftz`.
    Mixed,
    /// `Mixed`, assembled with `--fmad=false`.
    Unfused,
    /// `Mixed`, across branches, loops, barriers and predicated stores.
    Branches,
    /// `Sums` on f64, f16, f16x2, bf16 and bf16x2.
    OtherTypes,
    /// Approximate instructions of constants from the whole range, and divisions by them.
    Constants,
}

impl Family {
    pub(crate) const ALL: [Self; 6] =
        [Self::Sums, Self::Mixed, Self::Unfused, Self::Branches, Self::OtherTypes, Self::Constants];
}

struct Generator {
    random: Random,
    family: Family,
    ty: &'static str,
    ftz: &'static str,
    /// For each of `v0`, `v1`, ..., whether something reads it.
    used: Vec<bool>,
    text: String,
}

pub(crate) fn case(family: Family, seed: usize) -> Case {
    let name = format!("{family:?} {seed}");
    let mut random = Random::named(&name);
    let ty = if family == Family::OtherTypes {
        random.pick(&["f64", "f64", "f16", "f16x2", "bf16", "bf16x2"])
    } else {
        "f32"
    };
    let ftz = if ty == "f32" && random.one_in(4) { ".ftz" } else { "" };
    let scalar = ty.trim_end_matches("x2");
    let bits = match ty {
        "f64" => "b64",
        "f16" | "bf16" => "b16",
        _ => "b32",
    };
    let mut input = random.reals(scalar, 32 * THREADS)[..64 * THREADS].to_vec();
    if ty == "f32" {
        // The last threads get any bits at all, so they overflow, underflow and meet NaNs.
        input.splice(48 * THREADS.., random.bytes(16 * THREADS));
    }
    let mut text = format!(
        ".reg .{bits} v<64>; ld.global.u32 r0, [from+56]; and.b32 r1, r0, 3; setp.eq.u32 p0, r1, 0;\n"
    );
    (0..INPUTS).for_each(|n| writeln!(text, "ld.global.{bits} v{n}, [from+{}];", 8 * n).unwrap());
    let mut generator = Generator { random, family, ty, ftz, used: vec![true; INPUTS], text };
    for _ in 0..2 + generator.random.below(11) {
        generator.statement();
    }
    let Generator { mut random, used, mut text, .. } = generator;
    let results = (INPUTS..used.len()).rev().filter(|&n| !used[n] || random.one_in(10));
    for (place, n) in results.take(OUTPUTS).enumerate() {
        writeln!(text, "st.global.{bits} [to+{}], v{n};", 8 * place).unwrap();
    }
    let case =
        Case::simple(&name, kernel_text("", &text), Launch::linear(1, THREADS as u32), input);
    Case { fmad: family != Family::Unfused, ..case }
}

impl Generator {
    /// Mostly a recent one, so that expressions are deep.
    fn register(&mut self) -> String {
        let back = self.random.below(self.used.len()).min(self.random.below(2 * self.used.len()));
        let number = self.used.len() - 1 - if self.random.one_in(3) { back.min(1) } else { back };
        self.used[number] = true;
        format!("v{number}")
    }

    fn operand(&mut self) -> String {
        if !matches!(self.ty, "f32" | "f64") || !self.random.one_in(5) {
            return self.register();
        }
        let usual = self.random.pick(&[0.5, 2.0, 0.25, 1.0, -1.0, 3.0, 33.0, 1000.0, 0.0]);
        let value = if self.random.one_in(2) { usual } else { self.random.real() };
        match self.ty {
            "f32" => format!("0f{:08X}", (value as f32).to_bits()),
            _ => format!("0d{:016X}", value.to_bits()),
        }
    }

    fn statement(&mut self) {
        if self.family == Family::Branches && self.random.one_in(4) {
            return self.control();
        }
        let (opcode, operands) = self.operation();
        writeln!(self.text, "{opcode} v{}, {operands};", self.used.len()).unwrap();
        self.used.push(false);
    }

    fn operation(&mut self) -> (String, String) {
        const APPROXIMATE: [&str; 7] = [
            "rcp.approx",
            "sqrt.approx",
            "rsqrt.approx",
            "ex2.approx",
            "lg2.approx",
            "sin.approx",
            "cos.approx",
        ];
        let (ty, ftz) = (self.ty, self.ftz);
        if self.family == Family::Constants {
            let bits = if self.random.one_in(2) {
                self.random.bits() as u32
            } else {
                (20.0 * self.random.real() as f32).to_bits()
            };
            let constant =
                format!("0f{:08X}", if self.random.one_in(16) { bits & 0x80ff_ffff } else { bits });
            return match self.random.below(3) {
                0 => (
                    format!("{}{ftz}.f32", self.random.pick(&["div.full", "div.approx"])),
                    format!("v0, {constant}"),
                ),
                _ => (format!("{}{ftz}.f32", self.random.pick(&APPROXIMATE)), constant),
            };
        }
        let is_plain = matches!(self.family, Family::Sums | Family::OtherTypes);
        let (name, count) = match self.random.below(if is_plain { 20 } else { 28 }) {
            0..8 => ("mul", 2),
            8..13 => ("add", 2),
            13..17 => ("sub", 2),
            17 => ("neg", 1),
            18 => ("fma.rn", 3),
            19 => (self.random.pick(&["mul.rn", "add.rn"]), 2),
            20..24 => (self.random.pick(&["div.full", "div.full", "div.approx"]), 2),
            24..26 => (self.random.pick(&APPROXIMATE), 1),
            26 => self.random.pick(&[("abs", 1), ("max", 2), ("rcp.approx", 1)]),
            _ => self.random.pick(&[("mul.rz", 2), ("add.sat", 2), ("div.rn", 2), ("sqrt.rn", 1)]),
        };
        let mut operands = vec![self.register()];
        operands.extend((1..count).map(|_| self.operand()));
        if count > 1 && self.random.one_in(4) {
            operands.swap(0, 1);
        }
        (format!("{name}{ftz}.{ty}"), operands.join(", "))
    }

    /// Something between two statements. Its body updates a copy of an earlier value.
    fn control(&mut self) {
        let (label, target) = (format!("L{}", self.text.len()), format!("v{}", self.used.len()));
        let (start, end) = match self.random.below(6) {
            0 => return self.text.push_str("@p0 st.global.u32 [from+60], r0;\n"),
            1 => return self.text.push_str("bar.sync 0;\n"),
            2 => ("@p0 ".to_owned(), String::new()),
            3 | 4 => (format!("@p0 bra {label};\n"), format!("{label}:\n")),
            _ => (
                format!("mov.u32 r2, r1;\n{label}:\n"),
                format!("sub.s32 r2, r2, 1; setp.ge.s32 p1, r2, 0; @p1 bra {label};\n"),
            ),
        };
        let (initial, term, ftz) = (self.register(), self.register(), self.ftz);
        let name = self.random.pick(&["add", "add", "sub", "mul"]);
        let body = format!("{name}{ftz}.f32 {target}, {target}, {term};\n");
        write!(self.text, "mov.b32 {target}, {initial};\n{start}{body}{end}").unwrap();
        self.used.push(false);
    }
}
