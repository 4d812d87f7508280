//! Finds the multiplies that ptxas may merge into other instructions, and everything that reads them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ptxmath::Type;
use ptxmath::approx::Function;

use super::identities::unit_sign;
use super::{Pass, View, divide};
use crate::ir::{ClusterBarrier, Kind, Op, Opcode, Operation, Reg, Rounding, Space};

/// A multiply that names no rounding mode, or a quotient that ends in one.
pub(super) struct Product {
    pub(super) operation: Arc<Operation>,
    pub(super) position: usize,
    pub(super) line: u32,
    region: usize,
    /// A factor needs no register, so that moving the multiply to another block costs ptxas nothing.
    is_portable: bool,
    pub(super) uses: usize,
    /// Something needs its rounded value.
    pub(super) is_pinned: bool,
}

/// A product as an operand.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub(super) product: usize,
    pub(super) negated: bool,
}

/// An add or subtract that names no rounding mode, and has a product as an operand.
pub(super) struct Sum {
    pub(super) position: usize,
    pub(super) terms: [Option<Term>; 2],
    /// Of `f16x2` or `bf16x2`.
    pub(super) is_paired: bool,
}

#[derive(Default)]
pub(super) struct Products {
    pub(super) all: Vec<Product>,
    pub(super) sums: Vec<Sum>,
    pub(super) terms: HashMap<Reg, Term>,
}

/// Whether ptxas has started a new basic block by the time that the op is done.
fn ends_region(op: &Op) -> bool {
    use Kind::*;
    match &op.kind {
        // These branch to a slow path.
        Eval(operation) => match (operation.opcode, operation.result) {
            (Opcode::Div | Opcode::Rem, Type::U64 | Type::S64) => true,
            (Opcode::Div | Opcode::Function(Function::Rcp | Function::Sqrt), ty) => {
                ty.is_float() && !operation.is_approximate()
            }
            _ => false,
        },
        Jump(_) | Wait(_) | Switch(_) | Call(_) | Service(_) | Return | Exit | Trap(_) => true,
        Hint | Fence(crate::ir::Fence::Memory(..)) => true,
        Fence(_) | Matrix(_) | Copy(_) | Mbarrier(..) | ClusterBarrier(_) => op.guard.is_some(),
        Load(_) | Store(_) | Atomic(..) | Arrive(_) => op.guard.is_some(),
        DivisionScale { .. } | Move | Pack | Unpack | Special(_) | Clock | Receive => false,
        FrameAddress(_) | LoadFrame(..) | StoreFrame(..) | Stack(_) | Mark(_) => false,
    }
}

/// `barrier.cluster.wait` is one instruction to ptxas. Here it is a jump, a test and two more jumps.
fn is_in_cluster_wait(view: &View, index: usize) -> bool {
    view.iter().take(index + 2).skip(index.saturating_sub(2)).any(|(_, op)| {
        matches!(op.kind, Kind::ClusterBarrier(ClusterBarrier::Test)) && op.guard.is_none()
    })
}

fn is_unrounded(operation: &Operation) -> bool {
    operation.result.is_float() && operation.rounding == Rounding::Unnamed
}

pub(super) fn is_sum(operation: &Operation) -> bool {
    matches!(operation.opcode, Opcode::Add | Opcode::Sub) && is_unrounded(operation)
}

pub(super) fn is_product(operation: &Operation) -> bool {
    (operation.opcode == Opcode::Mul && is_unrounded(operation) && !operation.saturates)
        || divide::is_quotient(operation)
}

/// The other operand of a multiply by 1.
fn times_one(pass: &Pass, op: &Op) -> Option<Reg> {
    let is_plain = |operation: &&Arc<Operation>| {
        operation.opcode == Opcode::Mul
            && !operation.saturates
            && operation.rounding != Rounding::Directed
    };
    let ty = op.operation().filter(is_plain)?.result;
    let is_one = |reg| pass.bits(reg).and_then(|bits| unit_sign(ty, bits)) == Some(false);
    (0..2).find(|&side| is_one(op.operands[side])).map(|side| op.operands[1 - side])
}

impl Products {
    pub(super) fn find(pass: &Pass, view: &View) -> Self {
        let mut products = Self::default();
        let mut in_constant_bank = HashSet::new();
        let mut region = 0;
        for (index, &(position, ref op)) in view.iter().enumerate() {
            let result = op.results.first().copied().filter(|&reg| pass.values.is_single(reg));
            if let (Some(result), Some(term)) = (result, products.passed_on(pass, op)) {
                products.terms.insert(result, term);
                continue;
            }
            products.read(op, position, region);
            let is_fixed = |reg: &Reg| pass.body.registers.constant(*reg).is_some();
            match (&op.kind, result) {
                (Kind::Load(access), _) if matches!(access.space, Space::Param | Space::Const) => {
                    let results =
                        op.results.iter().copied().filter(|&reg| pass.values.is_single(reg));
                    in_constant_bank.extend(results.filter(|_| is_fixed(&op.operands[0])));
                }
                (Kind::Eval(operation), Some(result))
                    if is_product(operation) && times_one(pass, op).is_none() =>
                {
                    products
                        .terms
                        .insert(result, Term { product: products.all.len(), negated: false });
                    products.all.push(Product {
                        operation: operation.clone(),
                        position,
                        line: op.line,
                        region,
                        is_portable: operation.opcode == Opcode::Mul
                            && op
                                .operands
                                .iter()
                                .any(|reg| is_fixed(reg) || in_constant_bank.contains(reg)),
                        uses: 0,
                        is_pinned: false,
                    });
                }
                _ => {}
            }
            region += usize::from(ends_region(op) && !is_in_cluster_wait(view, index));
        }
        products
    }

    /// The term that the op gives, if it only negates one or multiplies it by 1.
    fn passed_on(&self, pass: &Pass, op: &Op) -> Option<Term> {
        let operation = op.operation()?;
        let negates = operation.opcode == Opcode::Neg;
        let source = if negates { op.operands[0] } else { times_one(pass, op)? };
        let term = self.terms.get(&source)?;
        let product = &self.all[term.product].operation;
        (product.result == operation.result && (product.ftz || !operation.ftz))
            .then_some(Term { negated: term.negated != negates, ..*term })
    }

    fn read(&mut self, op: &Op, position: usize, region: usize) {
        let sum = op.operation().filter(|operation| is_sum(operation));
        let terms: Vec<_> = op.operands.iter().map(|reg| self.terms.get(reg).copied()).collect();
        let is_doubled = matches!(terms[..], [Some(a), Some(b)] if a.product == b.product);
        for term in terms.iter().flatten() {
            let product = &mut self.all[term.product];
            let can_fuse = sum.is_some_and(|sum| {
                sum.result == product.operation.result && sum.ftz == product.operation.ftz
            });
            product.uses += 1;
            product.is_pinned |=
                !can_fuse || is_doubled || !(product.is_portable || product.region == region);
        }
        if let (Some(sum), &[a, b]) = (sum, &terms[..])
            && (a.is_some() || b.is_some())
        {
            let is_paired = matches!(sum.result, Type::F16x2 | Type::Bf16x2);
            self.sums.push(Sum { position, terms: [a, b], is_paired });
        }
    }
}
