//! How an instruction's result follows from its operands, for the sanitizer.

use ptxmath::{Instruction, Type};

/// Which bits of the operands each bit of the result depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dependence {
    /// On one bit at most of each of so many leading operands, and on all bits of the others.
    Bitwise(usize),
    /// On the operand that the third picks.
    Select,
    /// On the bits at its own place and below.
    Sum,
    /// As a sum or bitwise, unless the two operands are one register.
    Difference,
    /// As a sum, unless one of the first two operands is zero.
    Product,
    /// Each half on that half of the operands.
    Halves,
    /// The upper half on the first operand, and the lower on the second.
    Pair,
    Whole,
}

/// How the result can be a pointer into the same variable as an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derivation {
    None,
    From(usize),
    /// From either of the first two.
    Sum,
    Difference,
    Mask,
    Choice,
}

impl Derivation {
    pub(super) fn of(instruction: Instruction) -> Self {
        match instruction.opcode() {
            _ if instruction.results()[0].is_float() => Self::None,
            "cvt" => Self::From(0),
            // This is how `mapa` gives an address another rank.
            "bfi" => Self::From(1),
            "mad" => Self::From(2),
            "add" | "or" | "xor" => Self::Sum,
            "sub" => Self::Difference,
            "and" => Self::Mask,
            "selp" => Self::Choice,
            _ => Self::None,
        }
    }
}

impl Dependence {
    pub(super) fn of(instruction: Instruction) -> Self {
        let (name, operands) = (instruction.to_string(), instruction.operands());
        let has = |word| name.split('.').any(|own| own == word);
        let result = instruction.results()[0];
        let types = || operands.iter().copied().chain([result]);
        let is_pair = |ty| {
            use Type::*;
            matches!(ty, F16x2 | Bf16x2 | U16x2 | S16x2 | E4m3x2 | E5m2x2)
        };
        let wraps = !has("sat") && !types().any(Type::is_float);
        match instruction.opcode() {
            "selp" => Self::Select,
            "xor" | "sub" if wraps && !types().any(is_pair) && operands.len() == 2 => {
                Self::Difference
            }
            "and" | "or" | "not" | "lop3" | "brev" => Self::Bitwise(operands.len()),
            "shl" | "shr" | "bfe" | "szext" => Self::Bitwise(1),
            "prmt" | "bfi" | "shf" | "slct" => Self::Bitwise(2),
            "cvt" if wraps && operands.len() == 1 => Self::Bitwise(1),
            "cvt" if operands.len() == 2 && result.is_float() => Self::Pair,
            _ if types().all(is_pair) => Self::Halves,
            "add" | "neg" if wraps => Self::Sum,
            "mul" | "mad" if wraps && !has("hi") => Self::Product,
            _ => Self::Whole,
        }
    }
}
