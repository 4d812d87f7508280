//! The rules about one instruction and its constant or repeated operands. Each can give another
//! instruction a constant, so they are applied together, in one walk.

use std::collections::HashMap;

use ptxmath::Type;

use super::{Pass, RULES, divide, fold, ftz};
use crate::flow::Values;
use crate::ir::{Kind, Op, Opcode, Reg, Rounding};

pub(super) fn run(pass: &mut Pass) {
    pass.values = Values::new(pass.body, RULES);
    // For the result of a plain `neg`, its operand.
    let mut negations = HashMap::new();
    pass.rebuild(|pass, _, original| {
        let mut op = pass.values.resolve(&original);
        let mut changed = false;
        while apply_one(pass, &negations, &mut op).is_some() {
            changed = true;
        }
        let is_run = pass.values.learn(&op, &mut pass.body.registers).is_none();
        if let (&[result], &[operand]) = (&op.results[..], &op.operands[..])
            && is_run
            && is_plain_negation(&op)
            && [result, operand].iter().all(|&reg| pass.values.is_single(reg))
        {
            negations.insert(result, operand);
        }
        pass.ops.push(if changed { op } else { original });
    });
}

fn is_plain_negation(op: &Op) -> bool {
    op.operation().is_some_and(|operation| {
        operation.opcode == Opcode::Neg
            && matches!(operation.result, Type::F32 | Type::F64)
            && !operation.ftz
    })
}

/// Makes the op simpler, if a rule does.
fn apply_one(pass: &mut Pass, negations: &HashMap<Reg, Reg>, op: &mut Op) -> Option<()> {
    let operation = op.operation()?.clone();
    let is_constant = op.operands.iter().all(|&reg| pass.bits(reg).is_some());
    let same = match (operation.opcode, &op.operands[..]) {
        _ if is_constant && fold::is_folded_exactly(&operation) => return None,
        (Opcode::Div, _) => return divide::to_multiply(pass, op),
        (Opcode::Function(_), &[x]) => {
            let value = fold::accurately(&operation, pass.bits(x)?)?;
            let name = operation.instruction();
            pass.note(format!("ptxas computes `{name}` of a constant accurately"));
            pass.word(value)
        }
        (Opcode::MinOrMax, &[a, b])
            if a == b && operation.result == Type::F32 && !operation.ftz =>
        {
            a
        }
        (Opcode::Neg, [a]) if is_plain_negation(op) => *negations.get(a)?,
        (Opcode::Mul, &[a, b])
            if pass.fmad && operation.rounding == Rounding::Unnamed && !operation.saturates =>
        {
            let sign = |reg| unit_sign(operation.result, pass.bits(reg)?);
            let (other, negative) = sign(b).map(|s| (a, s)).or(sign(a).map(|s| (b, s)))?;
            if negative {
                let negate = format!("neg{}.{}", ftz(operation.ftz), operation.result);
                (op.kind, op.operands) = (pass.eval(&negate), vec![other]);
                return Some(());
            }
            if operation.ftz {
                return None;
            }
            pass.note("ptxas drops a multiply by 1, so a NaN keeps its bits");
            other
        }
        _ => return None,
    };
    (op.kind, op.operands) = (Kind::Move, vec![same]);
    Some(())
}

/// For 1 or -1, whether it is negative.
pub(super) fn unit_sign(ty: Type, bits: u64) -> Option<bool> {
    let ones = [
        (Type::F16, 0x3c00, 0x8000),
        (Type::F16x2, 0x3c00_3c00, 0x8000_8000),
        (Type::Bf16, 0x3f80, 0x8000),
        (Type::Bf16x2, 0x3f80_3f80, 0x8000_8000),
        (Type::F32, 1f32.to_bits().into(), 1 << 31),
        (Type::F64, 1f64.to_bits(), 1 << 63),
    ];
    let (_, one, sign) = ones.into_iter().find(|row| row.0 == ty)?;
    (bits == one || bits == one | sign).then_some(bits != one)
}
