//! `div.approx`, `div.full` and `rcp.approx` as ptxas sees them: both operands are scaled to keep
//! the divisor in the unit's range, and then the dividend is multiplied by a reciprocal.

use ptxmath::Type;
use ptxmath::approx::{Function, division_scale};

use super::{Pass, fold, ftz};
use crate::ir::{Kind, Op, Opcode, Operation, Reg, Rounding, Width};

/// Whether the instruction ends in a multiply.
pub(super) fn is_quotient(operation: &Operation) -> bool {
    let is_scaled_reciprocal =
        operation.opcode == Opcode::Function(Function::Rcp) && !operation.ftz;
    operation.result == Type::F32
        && operation.is_approximate()
        && (operation.opcode == Opcode::Div || is_scaled_reciprocal)
}

/// Whether a quotient also scales large divisors.
fn is_full(operation: &Operation) -> bool {
    operation.rounding == Rounding::Full || operation.opcode != Opcode::Div
}

pub(super) fn constant_scale(operation: &Operation, divisor: u64) -> f32 {
    division_scale(f32::from_bits(divisor as u32), is_full(operation), operation.ftz)
}

/// Turns a division into a multiply, where nothing is left to scale at run time. A constant divisor
/// gives its nearest reciprocal, which the unit's often is not.
pub(super) fn to_multiply(pass: &mut Pass, op: &mut Op) -> Option<()> {
    let operation = op.operation().filter(|operation| is_quotient(operation))?.clone();
    let (mut dividend, divisor) = (op.operands[0], op.operands[1]);
    let flush = ftz(operation.ftz);
    let reciprocal = if let Some(divisor) = pass.bits(divisor) {
        let scale = constant_scale(&operation, divisor);
        let reciprocal = fold::unit(Function::Rcp, fold::times(divisor, scale))?;
        if scale != 1.0 {
            let scale = pass.word(scale.to_bits().into());
            dividend = pass.compute(&format!("mul.rn{flush}.f32"), &[dividend, scale]);
        }
        let name = operation.instruction();
        pass.note(format!("ptxas turns `{name}` by a constant into a multiply"));
        pass.word(reciprocal)
    } else if operation.ftz && !is_full(&operation) {
        pass.compute("rcp.approx.ftz.f32", &[divisor])
    } else {
        return None;
    };
    (op.kind, op.operands) = (pass.eval(&format!("mul{flush}.f32")), vec![dividend, reciprocal]);
    Some(())
}

/// Computes the two factors of a quotient's last multiply.
pub(super) fn factors(pass: &mut Pass, operation: &Operation, operands: &[Reg]) -> [Reg; 2] {
    let divisor = operands[operands.len() - 1];
    let kind = Kind::DivisionScale { full: is_full(operation), ftz: operation.ftz };
    let scale = pass.step(kind, Width::B32, &[divisor]);
    let multiply = format!("mul.rn{}.f32", ftz(operation.ftz));
    let divisor = pass.compute(&multiply, &[divisor, scale]);
    let reciprocal = pass.compute("rcp.approx.ftz.f32", &[divisor]);
    match *operands {
        [dividend, _] => [reciprocal, pass.compute(&multiply, &[dividend, scale])],
        _ => [reciprocal, scale],
    }
}
