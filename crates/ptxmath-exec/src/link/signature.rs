//! Works out the types of parameters that are declared as bare bits, from what the code does with
//! them.

use std::collections::HashMap;

use ptxmath::Type;
use ptxmath_syntax::FunctionKind;

use crate::decode::Signature;
use crate::ir::{Body, Kind, Op, Opcode, Reg, Space};

/// A float that arithmetic works on, as opposed to one that is only converted.
fn is_float(ty: Type) -> bool {
    ty.is_float() && !matches!(ty, Type::Tf32 | Type::E4m3x2 | Type::E5m2x2)
}

/// How much a type says about a value. Integer instructions also work on the bits of floats.
fn weight(ty: Type) -> u8 {
    match ty {
        Type::B16 | Type::B32 | Type::B64 => 0,
        _ if is_float(ty) => 3,
        _ if ty.is_signed() => 2,
        _ => 1,
    }
}

fn hint<K: std::hash::Hash + Eq>(hints: &mut HashMap<K, Type>, key: K, ty: Type) {
    let best = hints.entry(key).or_insert(ty);
    if weight(ty) > weight(*best) {
        *best = ty;
    }
}

/// The operands that an op passes on unchanged.
fn copied(op: &Op) -> &[Reg] {
    let Some(operation) = op.operation() else {
        return if matches!(op.kind, Kind::Move) { &op.operands } else { &[] };
    };
    match (operation.opcode, operation.result, &operation.operands[..]) {
        (Opcode::Convert, Type::U32, [Type::U16]) => &op.operands,
        (Opcode::Select, ..) => &op.operands[..2],
        _ => &[],
    }
}

pub(super) fn infer_types(body: &Body, kind: FunctionKind, signature: &mut Signature) {
    // By offset and size.
    let mut places = HashMap::new();

    let mut used_as = HashMap::new();
    for op in body.ops().rev() {
        // What is done with a widened value says nothing of the narrow one.
        let fits = |reg: &Reg, ty: &Type| body.registers.width(*reg).bytes() == ty.bytes();
        let result =
            op.results.first().and_then(|reg| used_as.get(reg).copied().filter(|ty| fits(reg, ty)));
        let loaded = match &op.kind {
            Kind::Eval(operation) => {
                let types = operation.operands;
                op.operands
                    .iter()
                    .zip(types.iter())
                    .for_each(|(&reg, &ty)| hint(&mut used_as, reg, ty));
                None
            }
            // This is how a bf16 becomes an f32.
            Kind::Pack
                if result == Some(Type::F32) && body.registers.bits(op.operands[0]) == Some(0) =>
            {
                hint(&mut used_as, op.operands[1], Type::Bf16);
                None
            }
            &Kind::LoadFrame(offset, ty) if kind == FunctionKind::Func => Some((offset, ty)),
            Kind::Load(access) if access.space == Space::Param && op.results.len() == 1 => {
                let base = body.registers.bits(op.operands[0]);
                base.map(|base| (base.wrapping_add_signed(access.offset) as u32, access.ty))
            }
            _ => None,
        };
        copied(op)
            .iter()
            .for_each(|&reg| result.into_iter().for_each(|ty| hint(&mut used_as, reg, ty)));
        if let Some((offset, ty)) = loaded {
            [ty].into_iter()
                .chain(result)
                .for_each(|ty| hint(&mut places, (offset, ty.bytes()), ty));
        }
    }

    let mut made_as = HashMap::new();
    for op in body.ops() {
        if let Some(operation) = op.operation() {
            op.results
                .first()
                .into_iter()
                .for_each(|&reg| hint(&mut made_as, reg, operation.result));
        }
        for source in copied(op) {
            made_as
                .get(source)
                .copied()
                .into_iter()
                .for_each(|ty| hint(&mut made_as, op.results[0], ty));
        }
        if let Kind::StoreFrame(offset, ty) = op.kind {
            let made = made_as.get(&op.operands[0]).copied();
            [ty].into_iter().chain(made).for_each(|ty| hint(&mut places, (offset, ty.bytes()), ty));
        }
    }

    for parameter in signature.parameters.iter_mut().chain(&mut signature.results) {
        let seen = |bytes| places.get(&(parameter.offset, bytes)).copied();
        let narrow = seen(1).or(seen(2)).or(seen(4));
        parameter.half = seen(2).filter(|&ty| {
            is_float(ty)
                && parameter.ty == Some(Type::B32)
                && !seen(4).is_some_and(is_float)
                && !places.contains_key(&(parameter.offset + 2, 2))
        });
        parameter.ty = match (parameter.ty, seen(parameter.bytes())) {
            (Some(declared), _) if weight(declared) > 0 => Some(declared),
            _ if parameter.half.is_some() => Some(Type::U32),
            (_, Some(ty)) => Some(ty),
            // A `char` or a `short`, which travels in 32 bits.
            (Some(Type::B32), None) if narrow.is_some() => {
                Some(if narrow.is_some_and(Type::is_signed) { Type::S32 } else { Type::U32 })
            }
            (declared, None) => declared,
        };
    }
}
