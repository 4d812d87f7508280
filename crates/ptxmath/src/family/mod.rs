//! The families of instructions. Each file lists its forms, decodes them, and says what they compute.

mod approximate;
mod arithmetic;
mod bit_field;
mod carry;
mod compare;
mod convert;
mod float_order;
mod integer;
mod logic;
mod shortcuts;
mod subword;

use crate::batch::Batch;
use crate::registry::{Form, Slot};
use crate::soft::{Format, Rounding};
use crate::{Instruction, Type, Types};

macro_rules! families {
    ($($module:ident::$operation:ident,)*) => {
        pub(crate) static FAMILIES: &[&[Form]] = &[$($module::FORMS),*];

        /// What an instruction does, with its modifiers looked up once.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Operation {
            $($operation($module::$operation),)*
        }

        $(impl From<$module::$operation> for Operation {
            fn from(operation: $module::$operation) -> Self {
                Self::$operation(operation)
            }
        })*

        impl Operation {
            #[inline]
            pub(crate) fn run(self, batch: Batch<'_, '_>) {
                match self {
                    $(Self::$operation(operation) => operation.run(batch),)*
                }
            }
        }
    };
}

families! {
    approximate::Approximate,
    arithmetic::Arithmetic,
    float_order::FloatOrder,
    convert::Convert,
    integer::Integer,
    carry::Carry,
    logic::Logic,
    bit_field::BitField,
    subword::Subword,
    compare::Compare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Decoded {
    pub(crate) operands: Types,
    pub(crate) results: Types,
    pub(crate) operation: Operation,
}

impl Decoded {
    fn new(operation: impl Into<Operation>, operands: &[Type], result: Type) -> Self {
        let operands = Types::of(operands.iter().copied());
        Self { operands, results: Types::of([result]), operation: operation.into() }
    }
}

const ROUNDINGS: &[&str] = &["rn", "rz", "rm", "rp"];
const FTZ: Slot = Slot::Maybe(&["ftz"]);
const SAT: Slot = Slot::Maybe(&["sat"]);
const RELU: Slot = Slot::Maybe(&["relu"]);

const F16S: Slot = Slot::Of(&[Type::F16, Type::F16x2]);
const BF16S: Slot = Slot::Of(&[Type::Bf16, Type::Bf16x2]);
const SINGLE: Slot = Slot::Of(&[Type::F32]);
const DOUBLE: Slot = Slot::Of(&[Type::F64]);
const BITS: Slot = Slot::Of(&[Type::B16, Type::B32, Type::B64]);
const INTEGERS: Slot =
    Slot::Of(&[Type::U16, Type::U32, Type::U64, Type::S16, Type::S32, Type::S64]);
const WORDS: Slot = Slot::Of(&[Type::U32, Type::S32]);
const WORDS_AND_LONGS: Slot = Slot::Of(&[Type::U32, Type::U64, Type::S32, Type::S64]);

/// An instruction that names no direction rounds to nearest.
fn rounding(instruction: Instruction) -> Rounding {
    use Rounding::{Down, Nearest, Up, Zero};
    let directions =
        [("rz", Zero), ("rzi", Zero), ("rm", Down), ("rmi", Down), ("rp", Up), ("rpi", Up)];
    instruction.choose(&directions).unwrap_or(Nearest)
}

/// The format of a type that the form guarantees to be a float.
fn format(ty: Type) -> Format {
    ty.format().unwrap_or(Format::F32)
}
