//! `div.approx`, `div.full` and `rcp.approx` as ptxas sees them: both operands are scaled to keep
//! the divisor in the unit's range, and then the dividend is multiplied by a reciprocal.

use ptxmath::Type;

use super::{Pass, fold, ftz};
use crate::ir::{Op, Reg, Width};
use crate::operation::Operation;

/// For subnormal divisors.
pub(super) const RAISE: f32 = (1 << 24) as f32;
/// For divisors above `LARGE`, whose reciprocals are subnormal.
const LOWER: f32 = 0.25;
const LARGE: f32 = f32::from_bits(0x7e80_0000);

/// Whether the instruction raises small divisors and lowers large ones, if it ends in a multiply.
fn scalings(operation: &Operation) -> Option<(bool, bool)> {
    let raises = !operation.has("ftz");
    match operation.mnemonic() {
        _ if operation.result() != Type::F32 || !operation.instruction.is_approximate() => None,
        "div" => Some((raises, operation.has("full"))),
        "rcp" if raises => Some((true, true)),
        _ => None,
    }
}

pub(super) fn is_quotient(operation: &Operation) -> bool {
    scalings(operation).is_some()
}

pub(super) fn constant_scale(divisor: u64, raises: bool, lowers: bool) -> f32 {
    match divisor as u32 & 0x7fff_ffff {
        _ if raises && fold::is_subnormal(divisor) => RAISE,
        magnitude if lowers && magnitude > LARGE.to_bits() => LOWER,
        _ => 1.0,
    }
}

/// Turns a division into a multiply, where nothing is left to scale at run time. A constant divisor
/// gives its nearest reciprocal, which the unit's often is not.
pub(super) fn to_multiply(pass: &mut Pass, op: &mut Op) -> Option<()> {
    let (operation, &[mut dividend, divisor]) = (op.operation()?.clone(), &op.operands[..]) else {
        return None;
    };
    let (raises, lowers) = scalings(&operation)?;
    let flush = ftz(!raises);
    let Some(divisor) = pass.registers.value(divisor) else {
        if !raises && !lowers {
            let reciprocal = pass.compute("rcp.approx.ftz.f32", &[divisor]);
            (op.kind, op.operands) = (pass.eval("mul.ftz.f32"), vec![dividend, reciprocal]);
        }
        return None;
    };
    let scale = constant_scale(divisor, raises, lowers);
    let reciprocal = fold::unit("rcp", fold::times(divisor, scale))?;
    if scale != 1.0 {
        let scale = pass.float(scale);
        dividend = pass.compute(&format!("mul.rn{flush}.f32"), &[dividend, scale]);
    }
    op.kind = pass.eval(&format!("mul{flush}.f32"));
    op.operands = vec![dividend, pass.registers.constant(Width::B32, reciprocal)];
    pass.note(format!("ptxas turns `{}` by a constant into a multiply", operation.spelling));
    Some(())
}

/// Computes the two factors of a quotient's last multiply.
pub(super) fn factors(pass: &mut Pass, operation: &Operation, operands: &[Reg]) -> [Reg; 2] {
    let (raises, lowers) = scalings(operation).unwrap_or_default();
    let divisor = operands[operands.len() - 1];
    let magnitude = pass.compute("abs.f32", &[divisor]);
    let mut scale = pass.float(1.0);
    let cases =
        [(raises, "setp.lt.f32", f32::MIN_POSITIVE, RAISE), (lowers, "setp.gt.f32", LARGE, LOWER)];
    for (_, compare, bound, factor) in cases.into_iter().filter(|case| case.0) {
        let (bound, factor) = (pass.float(bound), pass.float(factor));
        let is_beyond = pass.compute(compare, &[magnitude, bound]);
        scale = pass.compute("selp.f32", &[factor, scale, is_beyond]);
    }
    let multiply = format!("mul.rn{}.f32", ftz(!raises));
    let divisor = pass.compute(&multiply, &[divisor, scale]);
    let reciprocal = pass.compute("rcp.approx.ftz.f32", &[divisor]);
    match *operands {
        [dividend, _] => [reciprocal, pass.compute(&multiply, &[dividend, scale])],
        _ => [reciprocal, scale],
    }
}
