//! Finds the multiplies that ptxas may merge into other instructions, and everything that reads them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ptxmath::Type;

use super::simplify::unit_sign;
use super::{Pass, divide};
use crate::ir::{Kind, Op, Reg, Space};
use crate::operation::{Operation, is_float};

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
    match &op.kind {
        // These branch to a slow path.
        Kind::Eval(operation) => match (operation.mnemonic(), operation.result()) {
            ("div" | "rem", Type::U64 | Type::S64) => true,
            ("div" | "rcp" | "sqrt", ty) => is_float(ty) && !operation.instruction.is_approximate(),
            _ => false,
        },
        Kind::Jump(_) | Kind::Switch(_) | Kind::Call(_) | Kind::Fence => true,
        Kind::Return | Kind::Exit | Kind::Trap(_) => true,
        Kind::Load(_) | Kind::Store(_) | Kind::Atomic(..) | Kind::Arrive(_) => op.guard.is_some(),
        _ => false,
    }
}

pub(super) fn is_sum(operation: &Operation) -> bool {
    matches!(operation.mnemonic(), "add" | "sub") && operation.is_unrounded()
}

pub(super) fn is_product(operation: &Operation) -> bool {
    (operation.mnemonic() == "mul" && operation.is_unrounded() && !operation.has("sat"))
        || divide::is_quotient(operation)
}

/// The other operand of a multiply by 1.
fn times_one(pass: &Pass, op: &Op) -> Option<Reg> {
    let is_plain = |operation: &&Arc<Operation>| {
        operation.mnemonic() == "mul" && !operation.has("sat") && !operation.is_directed()
    };
    let ty = op.operation().filter(is_plain)?.result();
    let is_one =
        |reg| pass.registers.value(reg).and_then(|bits| unit_sign(ty, bits)) == Some(false);
    (0..2).find(|&side| is_one(op.operands[side])).map(|side| op.operands[1 - side])
}

impl Products {
    pub(super) fn find(pass: &Pass, blocks: &[Vec<Op>]) -> Self {
        let mut products = Self::default();
        let mut in_constant_bank = HashSet::new();
        let mut region = 0;
        for (position, op) in blocks.iter().flatten().enumerate() {
            let result = op.results.first().copied().filter(|&reg| pass.is_value(reg));
            if let (Some(result), Some(term)) = (result, products.passed_on(pass, op)) {
                products.terms.insert(result, term);
                continue;
            }
            products.read(op, position, region);
            let is_fixed = |reg: &Reg| pass.registers.value(*reg).is_some();
            match (&op.kind, result) {
                (Kind::Load(access), _) if matches!(access.space, Space::Param | Space::Const) => {
                    let results = op.results.iter().copied().filter(|&reg| pass.is_value(reg));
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
                        is_portable: operation.mnemonic() == "mul"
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
            region += usize::from(ends_region(op));
        }
        products
    }

    /// The term that the op gives, if it only negates one or multiplies it by 1.
    fn passed_on(&self, pass: &Pass, op: &Op) -> Option<Term> {
        let operation = op.operation()?;
        let negates = operation.mnemonic() == "neg";
        let source = if negates { op.operands[0] } else { times_one(pass, op)? };
        let term = self.terms.get(&source)?;
        let product = &self.all[term.product].operation;
        (product.result() == operation.result() && (product.has("ftz") || !operation.has("ftz")))
            .then_some(Term { negated: term.negated != negates, ..*term })
    }

    fn read(&mut self, op: &Op, position: usize, region: usize) {
        let sum = op.operation().filter(|operation| is_sum(operation));
        let terms: Vec<_> = op.operands.iter().map(|reg| self.terms.get(reg).copied()).collect();
        let is_doubled = matches!(terms[..], [Some(a), Some(b)] if a.product == b.product);
        for term in terms.iter().flatten() {
            let product = &mut self.all[term.product];
            let can_fuse = sum.is_some_and(|sum| {
                sum.result() == product.operation.result()
                    && sum.has("ftz") == product.operation.has("ftz")
            });
            product.uses += 1;
            product.is_pinned |=
                !can_fuse || is_doubled || !(product.is_portable || product.region == region);
        }
        if let (Some(sum), &[a, b]) = (sum, &terms[..])
            && (a.is_some() || b.is_some())
        {
            let is_paired = matches!(sum.result(), Type::F16x2 | Type::Bf16x2);
            self.sums.push(Sum { position, terms: [a, b], is_paired });
        }
    }
}
