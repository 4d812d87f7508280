//! Tensor-core instructions, and the fragments of a matrix that each thread holds.

use ptxmath::matrix::{Element, Mma, TensorCore};

use super::Access;

/// The threads of each warp that takes it have just converged. Every operand has 32 bits, besides
/// descriptors, predicates and doubles.
#[derive(Clone)]
pub(crate) enum MatrixOp {
    /// The operands are C, A, B, any metadata, and for `wgmma` whether to read C.
    Multiply(std::sync::Arc<Multiply>),
    /// What the optimiser makes of a `Multiply`. Its results are set by a later `Settle`.
    Accumulate { multiply: std::sync::Arc<Multiply>, accumulator: usize },
    /// Computes what the threads' warps have put off. Any threads may take it.
    Settle,
    /// `ldmatrix`. The operand is the address of a row.
    Load { access: Access, transposed: bool },
    /// `stmatrix`. The operands are the address of a row, and the fragments.
    Store { access: Access, transposed: bool },
    /// `movmatrix`.
    Transpose,
    /// Nothing but the check that all these make: that no warp takes it in part.
    RequireWarp,
}

pub(crate) struct Multiply {
    pub(crate) mma: Mma,
    pub(crate) core: TensorCore,
    /// The warps that share a product: a warpgroup's four, or one.
    pub(crate) warps: usize,
    /// `m8n8k4` on f16 computes four products at once.
    pub(crate) products: usize,
    pub(crate) a: Factor,
    pub(crate) b: Factor,
    pub(crate) c: Fragment,
    pub(crate) d: Fragment,
    /// Which threads of each four hold a sparse A's metadata.
    pub(crate) selector: usize,
}

pub(crate) enum Factor {
    Registers(Fragment),
    /// In shared memory, behind a descriptor. Unless it is transposed, K runs fastest.
    Shared {
        transposed: bool,
    },
}

/// How one warp's registers hold a matrix. A *line* is a row of A, C or D, or a column of B.
pub(crate) struct Fragment {
    pub(crate) element: Element,
    pub(crate) registers: usize,
    /// By register, lane and part of the register: the element's index, with lines end to end.
    pub(crate) places: Vec<u16>,
}

impl Multiply {
    /// Whether it can be an `Accumulate`: its factors are dense and made of whole bytes, and its sums
    /// are words in the usual layout.
    pub(crate) fn can_be_deferred(&self) -> bool {
        let ([a, _, c], [m, n, _]) = (self.mma.operands(), self.mma.shape());
        !self.mma.is_sparse()
            && self.products == 1
            && a.bits() >= 8
            && c == self.mma.result()
            && c.bytes() == 4
            && (m > 8 || n == 8)
    }

    /// A is side 0, and B side 1.
    pub(crate) fn factor(&self, side: usize) -> &Factor {
        [&self.a, &self.b][side]
    }

    /// The elements of a sparse A that four bits of metadata describe.
    pub(crate) fn sparse_group(mma: Mma) -> usize {
        match mma.operands()[0].bits() {
            32 => 2,
            4 => 8,
            _ => 4,
        }
    }

    /// The threads of each quad that hold the metadata of its two rows.
    pub(crate) fn metadata_holders(mma: Mma) -> usize {
        mma.shape()[2] / Self::sparse_group(mma) / 4
    }
}

impl Factor {
    /// How many of an op's operands it takes.
    pub(crate) fn operands(&self) -> usize {
        match self {
            Self::Registers(fragment) => fragment.registers,
            Self::Shared { .. } => 1,
        }
    }
}

/// The elements in one register.
pub(crate) fn packing(element: Element) -> usize {
    (32 / element.bits() as usize).max(1)
}
