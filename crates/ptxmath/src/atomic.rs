//! What `atom` and `red` leave in memory.
//!
//! ```
//! use ptxmath::Type;
//! use ptxmath::atomic::{Atomic, Operation, Space};
//!
//! // `atomicInc` wraps at its operand.
//! let increment = Atomic::new(Operation::Increment, Type::U32).unwrap();
//! assert_eq!(increment.apply(Space::Global, 7, [7, 0]), 0);
//!
//! // An f32 add flushes subnormals in global memory alone.
//! let add = Atomic::new(Operation::Add, Type::F32).unwrap();
//! assert_eq!(add.apply(Space::Global, 5, [3, 0]), 0);
//! assert_eq!(add.apply(Space::Shared, 5, [3, 0]), 8);
//! ```

use crate::Type;
use crate::batch::pairwise;
use crate::soft::{self, Format, Mode};

/// The operation that an atomic names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// `.add`
    Add,
    /// `.min`
    Min,
    /// `.max`
    Max,
    /// `.and`
    And,
    /// `.or`
    Or,
    /// `.xor`
    Xor,
    /// `.inc`: adds 1, or gives 0 from the operand up.
    Increment,
    /// `.dec`: subtracts 1, or gives the operand at 0 and above the operand.
    Decrement,
    /// `.exch`
    Exchange,
    /// `.cas`: stores the second operand if memory holds the first.
    CompareAndSwap,
}

/// Where the value lies. Different units update the two, and they treat floats differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// `.global`
    Global,
    /// `.shared`
    Shared,
}

/// An operation on a type that PTX has it for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    operation: Operation,
    ty: Type,
}

impl Atomic {
    /// `None` if PTX has no such atomic, as a scalar or as an element of a vector.
    pub const fn new(operation: Operation, ty: Type) -> Option<Self> {
        use Operation::*;
        use Type::*;
        let exists = matches!(
            (operation, ty),
            (Add, U32 | S32 | U64 | F32 | F64)
                | (Min | Max, U32 | S32 | U64 | S64)
                | (Add | Min | Max, F16 | F16x2 | Bf16 | Bf16x2)
                | (And | Or | Xor | Exchange, B32 | B64)
                | (Increment | Decrement, U32)
                | (CompareAndSwap, B16 | B32 | B64)
        );
        if exists { Some(Self { operation, ty }) } else { None }
    }

    /// What it does.
    pub const fn operation(self) -> Operation {
        self.operation
    }

    /// The type of the value in memory, and of the operands.
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// The value that replaces `old`. All are bits, of which those above the type are ignored.
    /// Only a compare-and-swap reads the second operand.
    #[inline]
    pub fn apply(self, space: Space, old: u64, operands: [u64; 2]) -> u64 {
        let mask = u64::MAX >> (64 - self.ty.bits());
        let [old, b, c] = [old, operands[0], operands[1]].map(|bits| bits & mask);
        match self.ty.format() {
            None => self.on_integers(old, b, c) & mask,
            Some(format) if self.ty.is_pair() => {
                pairwise(16, [old, b, 0, 0], |[old, b, ..]| self.on_floats(format, space, old, b))
            }
            Some(format) => self.on_floats(format, space, old, b),
        }
    }

    #[inline]
    fn on_integers(self, old: u64, b: u64, c: u64) -> u64 {
        match self.operation {
            Operation::Add => old.wrapping_add(b),
            Operation::Min if self.ty.int().less(old, b) => old,
            Operation::Max if self.ty.int().less(b, old) => old,
            Operation::Min | Operation::Max | Operation::Exchange => b,
            Operation::And => old & b,
            Operation::Or => old | b,
            Operation::Xor => old ^ b,
            Operation::Increment if old >= b => 0,
            Operation::Increment => old + 1,
            Operation::Decrement if old == 0 || old > b => b,
            Operation::Decrement => old - 1,
            Operation::CompareAndSwap if old == b => c,
            Operation::CompareAndSwap => old,
        }
    }

    fn on_floats(self, format: Format, space: Space, old: u64, b: u64) -> u64 {
        let is_global = space == Space::Global;
        let nans = [old, b].map(|x| format.is_nan(x));
        match (self.operation, nans) {
            // The operand's NaN wins, and global memory does not even make it quiet.
            (Operation::Add, [_, true] | [true, _]) if format == Format::F64 => {
                (if nans[1] { b } else { old }) | if is_global { 0 } else { format.quiet_bit() }
            }
            (Operation::Add, _) => {
                let flush = is_global && format == Format::F32;
                soft::add(Mode { flush, ..Mode::nearest(format) }, old, b)
            }
            (_, [true, true]) => format.default_nan(),
            (_, [true, false]) => b,
            (_, [false, true]) => old,
            (Operation::Min, _) => core::cmp::min_by_key(old, b, |&x| format.order(x)),
            (_, _) => core::cmp::max_by_key(old, b, |&x| format.order(x)),
        }
    }
}
