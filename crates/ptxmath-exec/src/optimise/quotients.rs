//! Has approximate divisions by one divisor share its reciprocal, as a softmax's or a norm's can.
//!
//! Such a division scales both operands, and multiplies by the divisor's reciprocal.

use ptxmath::Type;
use rustc_hash::FxHashMap;

use crate::ir::{Body, Kind, Op, Opcode, Operations, Reg, Rounding, Width};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Divisor {
    reg: Reg,
    full: bool,
    ftz: bool,
}

fn divisor(op: &Op) -> Option<Divisor> {
    let operation = op.operation().filter(|it| it.opcode == Opcode::Div && it.is_approximate())?;
    let (full, ftz) = (operation.rounding == Rounding::Full, operation.ftz);
    (operation.result == Type::F32).then(|| Divisor { reg: op.operands[1], full, ftz })
}

pub(super) fn share_reciprocals(body: &mut Body, operations: &mut Operations) {
    let values = super::values(body);
    for block in &mut body.blocks {
        let mut uses: FxHashMap<Divisor, usize> = FxHashMap::default();
        block.iter().filter_map(divisor).for_each(|it| *uses.entry(it).or_default() += 1);
        let mut factors: FxHashMap<Divisor, [Reg; 2]> = FxHashMap::default();
        for mut op in std::mem::take(block) {
            if let Some(it) = divisor(&op).filter(|it| uses[it] > 1 && values.is_single(it.reg)) {
                let multiply = if it.ftz { "mul.rn.ftz.f32" } else { "mul.rn.f32" };
                let multiply = Kind::Eval(operations.helper(multiply));
                let mut compute = |kind, operands: &[Reg]| {
                    let result = body.registers.fresh(Width::B32);
                    block.push(Op::new(kind, vec![result], operands.to_vec(), op.line));
                    result
                };
                let [scale, reciprocal] = *factors.entry(it).or_insert_with(|| {
                    let Divisor { reg, full, ftz } = it;
                    let scale = compute(Kind::DivisionScale { full, ftz }, &[reg]);
                    let scaled = compute(multiply.clone(), &[reg, scale]);
                    let invert = Kind::Eval(operations.helper("rcp.approx.ftz.f32"));
                    [scale, compute(invert, &[scaled])]
                });
                let dividend = compute(multiply.clone(), &[op.operands[0], scale]);
                (op.kind, op.operands) = (multiply, vec![dividend, reciprocal]);
            }
            block.push(op);
        }
    }
}
