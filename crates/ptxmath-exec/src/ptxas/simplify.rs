//! Propagates copies and constants, and applies the identities that ptxas knows.

use std::collections::HashMap;

use ptxmath::Type;

use super::{Pass, divide, fold};
use crate::ir::{Kind, Op, Reg};

/// What is known of the values that have been written so far.
#[derive(Default)]
struct Known {
    aliases: HashMap<Reg, Reg>,
    /// The operand of the `neg` that made it.
    negations: HashMap<Reg, Reg>,
    /// The halves that it was packed from, or unpacked to.
    halves: HashMap<Reg, [Reg; 2]>,
    wholes: HashMap<[Reg; 2], Reg>,
}

pub(super) fn run(pass: &mut Pass, blocks: &mut [Vec<Op>]) {
    let mut known = Known::default();
    pass.rebuild(blocks, |pass, _, mut op| {
        op.reads_mut().for_each(|reg| *reg = known.aliases.get(reg).copied().unwrap_or(*reg));
        divide::to_multiply(pass, &mut op);
        let Some(equals) = equivalent(pass, &known, &mut op) else {
            known.learn(pass, &op);
            return pass.ops.push(op);
        };
        for (&result, equal) in op.results.iter().zip(equals) {
            if pass.is_value(result) && pass.is_value(equal) {
                known.aliases.insert(result, equal);
            } else {
                let copy = Op::new(Kind::Move, vec![result], vec![equal], op.line);
                pass.ops.push(Op { guard: op.guard, ..copy });
            }
        }
    });
}

impl Known {
    fn learn(&mut self, pass: &Pass, op: &Op) {
        if !op.results.iter().chain(&op.operands).all(|&reg| pass.is_value(reg)) {
            return;
        }
        match (&op.kind, &op.results[..], &op.operands[..]) {
            (Kind::Pack, &[whole], &[low, high]) => drop(self.halves.insert(whole, [low, high])),
            (Kind::Unpack, &[low, high], &[whole]) => drop(self.wholes.insert([low, high], whole)),
            (Kind::Eval(operation), &[result], &[operand])
                if is_plain_negation(&operation.spelling) =>
            {
                self.negations.insert(result, operand);
            }
            _ => {}
        }
    }
}

fn is_plain_negation(spelling: &str) -> bool {
    matches!(spelling, "neg.f32" | "neg.f64")
}

/// The registers that the op's results equal, if it need not run. It may also become a simpler op.
fn equivalent(pass: &mut Pass, known: &Known, op: &mut Op) -> Option<Vec<Reg>> {
    if let Some(values) = fold::constants(pass, op) {
        let constant = |(&reg, bits)| pass.registers.constant(pass.registers.width(reg), bits);
        return Some(op.results.iter().zip(values).map(constant).collect());
    }
    let operation = match (&op.kind, &op.operands[..]) {
        (Kind::Move, &[source]) => return Some(vec![source]),
        (Kind::Pack, &[low, high]) => {
            return known.wholes.get(&[low, high]).map(|&whole| vec![whole]);
        }
        (Kind::Unpack, [whole]) => return known.halves.get(whole).map(|halves| halves.to_vec()),
        (Kind::Eval(operation), _) => operation.clone(),
        _ => return None,
    };
    let same = match (operation.mnemonic(), &op.operands[..]) {
        ("selp", &[a, b, _]) if a == b => a,
        ("min" | "max", &[a, b]) if a == b && operation.spelling[3..] == *".f32" => a,
        ("selp", &[a, b, choice]) => [b, a][pass.registers.value(choice)? as usize & 1],
        ("neg", [a]) if is_plain_negation(&operation.spelling) => *known.negations.get(a)?,
        ("mul", &[a, b]) if pass.fmad && operation.is_unrounded() && !operation.has("sat") => {
            let ty = operation.result();
            let sign = |reg| unit_sign(ty, pass.registers.value(reg)?);
            let (other, negative) = sign(b).map(|s| (a, s)).or(sign(a).map(|s| (b, s)))?;
            if negative {
                op.kind = pass.eval(&operation.spelling.replace("mul", "neg"));
                op.operands = vec![other];
                return equivalent(pass, known, op);
            }
            if operation.has("ftz") {
                return None;
            }
            pass.note("ptxas drops a multiply by 1, so a NaN keeps its bits");
            other
        }
        _ => return None,
    };
    Some(vec![same])
}

/// For 1 or -1, whether it is negative.
pub(super) fn unit_sign(ty: Type, bits: u64) -> Option<bool> {
    let (one, sign) = match ty {
        Type::F16 => (0x3c00, 0x8000),
        Type::F16x2 => (0x3c00_3c00, 0x8000_8000),
        Type::Bf16 => (0x3f80, 0x8000),
        Type::Bf16x2 => (0x3f80_3f80, 0x8000_8000),
        Type::F32 => (1f32.to_bits().into(), 1 << 31),
        Type::F64 => (1f64.to_bits(), 1 << 63),
        _ => return None,
    };
    (bits == one || bits == one | sign).then_some(bits != one)
}
