//! Why a product could not be named or computed.

use core::fmt;

use super::generations::architectures;
use super::{Element, Mma};
use crate::{ArchId, Excerpt};

/// Why a product could not be named or computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// The name is no `mma`, `wmma` or `wgmma` that ptxmath knows.
    #[error("`{name}` is not a tensor-core instruction that ptxmath computes: {reason}")]
    #[non_exhaustive]
    UnknownInstruction { name: Excerpt, reason: &'static str },
    /// The name is no [`Element`].
    #[error("`{name}` is not a type of matrix element; they are {}", list(|| Element::ALL))]
    #[non_exhaustive]
    UnknownElement { name: Excerpt },
    /// The architecture has no tensor cores, or none that anybody has described.
    #[error("ptxmath has no rule for tensor cores on {arch}; it has {}", list(architectures))]
    #[non_exhaustive]
    UnknownArch { arch: ArchId },
    /// The architecture lacks the instruction.
    #[error("{instruction} is not available on {arch}: it needs {}{}", instruction.first_arch(),
        if instruction.opcode() == "wgmma" { "" } else { " or newer" })]
    #[non_exhaustive]
    Unavailable { instruction: Mma, arch: ArchId },
    /// The architecture has the instruction, but what it computes there is not known.
    #[error("nobody has measured or published what {instruction} computes on {arch}")]
    #[non_exhaustive]
    Unmeasured { instruction: Mma, arch: ArchId },
    /// The architecture has no instruction for these types.
    #[error("{arch} has no tensor-core instruction that multiplies {a} by {b} into {accumulator}")]
    #[non_exhaustive]
    NoInstruction { a: Element, b: Element, accumulator: Element, arch: ArchId },
    /// Tensor cores would drop 13 bits of each f32, which has to be asked for.
    #[error(
        "tensor cores do not multiply float32; to read it as tf32, which drops 13 bits, name a \
         tf32 instruction such as mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
    )]
    NeedsTf32,
    /// Single bits can be combined in two ways.
    #[error("b1 needs an instruction to be named, with either `.and.popc` or `.xor.popc`")]
    NeedsBitOperation,
    /// A's rows are not as long as B's columns.
    #[error("a is {} x {} and b is {} x {}: a needs as many columns as b has rows", a[0], a[1], b[0], b[1])]
    #[non_exhaustive]
    InnerSize { a: [usize; 2], b: [usize; 2] },
    /// C has another shape than the product.
    #[error("c is {} x {}, but the product is {} x {}", c[0], c[1], product[0], product[1])]
    #[non_exhaustive]
    AccumulatorShape { c: [usize; 2], product: [usize; 2] },
    /// A slice does not have the elements that its shape and strides need.
    #[error("{found} elements do not make a {} x {} matrix with these strides", shape[0], shape[1])]
    #[non_exhaustive]
    Length { shape: [usize; 2], found: usize },
    /// An operand's elements are not as wide as its type.
    #[error("{operand} needs {}-byte elements for {expected}, not {found}-byte ones", expected.bytes())]
    #[non_exhaustive]
    Width { operand: char, expected: Element, found: usize },
    /// A scalar has bits set above its type's width.
    #[error("c is {bits:#x}, which does not fit {expected}")]
    #[non_exhaustive]
    TooWide { expected: Element, bits: u64 },
    /// A sparse instruction was given an A with too few zeros.
    #[error(
        "a is not sparse enough: in row {row}, more than half of the {group} elements from column \
         {column} would have to be stored"
    )]
    #[non_exhaustive]
    NotSparse { row: usize, column: usize, group: usize },
    /// Slices of K were asked for that are not whole instructions.
    #[error(
        "split-K slices of {depth} products are not a positive multiple of the instruction's K, {k}"
    )]
    #[non_exhaustive]
    SplitDepth { depth: usize, k: usize },
}

fn list<I: IntoIterator<Item: fmt::Display>>(items: impl Fn() -> I) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let mut items = items().into_iter().enumerate();
        items
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}
