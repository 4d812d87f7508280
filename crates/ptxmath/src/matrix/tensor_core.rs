//! An instruction on an architecture, and the products that it computes.

use core::fmt;
use core::ops::Range;

use super::block::Rule;
use super::generations::Method;
use super::instruction::Opcode;
use super::tiles::Product;
use super::{Element, Error, Matrix, Mma};
use crate::{Backend, Column, ColumnMut, Evidence};

/// An instruction as one architecture computes it, from [`Mma::on`] or [`Self::for_types`].
///
/// It is a few words, and cheap to copy. It displays as the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorCore {
    pub(super) mma: Mma,
    pub(super) method: Method,
    pub(super) evidence: Evidence,
    /// Blackwell's own instruction, whose types and K are those of `mma`.
    pub(super) is_tcgen05: bool,
    pub(super) negated: bool,
    pub(super) slice_depth: Option<usize>,
    pub(super) backend: Backend,
    pub(super) threads: usize,
}

impl TensorCore {
    pub(super) fn new(mma: Mma, method: Method, evidence: Evidence) -> Self {
        Self {
            mma,
            method,
            evidence,
            is_tcgen05: false,
            negated: false,
            slice_depth: None,
            backend: Backend::best(),
            threads: 1,
        }
    }

    /// The types of A, B and C.
    pub fn operands(&self) -> [Element; 3] {
        self.mma.operands()
    }

    /// The type of D.
    pub fn result(&self) -> Element {
        self.mma.d
    }

    /// What stands behind its results.
    pub fn evidence(&self) -> Evidence {
        self.evidence
    }

    /// Computes with `backend`, which changes no bit. The default is the fastest.
    #[must_use]
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Shares a large product among up to `threads` threads, which changes no bit. The default is
    /// one, and so is the number without the `std` feature.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Negates every product, as `wgmma` does when just one of `imm-scale-a` and `imm-scale-b` is
    /// -1. Only a `wgmma` of floats has those operands, and any other instruction ignores this.
    #[must_use]
    pub fn with_negation(self, negated: bool) -> Self {
        let can = self.mma.opcode == Opcode::Wgmma && self.mma.d != Element::S32;
        Self { negated: negated && can, ..self }
    }

    /// Splits K into slices of `depth` products, as cuBLAS does for some shapes. Each slice is
    /// chained from zero. Their results, and then C, are added in order with the accumulator's
    /// ordinary addition. A K of at most `depth` is not split.
    ///
    /// # Errors
    /// If `depth` is not a positive multiple of the instruction's K.
    pub fn with_split_k(self, depth: usize) -> Result<Self, Error> {
        let k = self.mma.k();
        if depth == 0 || !depth.is_multiple_of(k) {
            return Err(Error::SplitDepth { depth, k });
        }
        Ok(Self { slice_depth: Some(depth), ..self })
    }

    /// Writes `a b + c` to `d`, row by row, as a GPU gives it when it chains the instruction along
    /// K in ascending order. The matrices may have any shape, and K is padded with zeros.
    ///
    /// No `c` is zeros, which is also what a `wgmma` with `scale-d` false starts from. If the types
    /// of C and D differ, the chain between them is in f32. A sparse instruction takes the whole of
    /// `a`, zeros included; see [`Matrix::with_stored`].
    ///
    /// # Errors
    /// If the shapes disagree, elements have the wrong width, or `a` is not as sparse as it must be.
    pub fn matmul(
        &self,
        a: Matrix<'_>,
        b: Matrix<'_>,
        c: Option<Matrix<'_>>,
        d: ColumnMut<'_>,
    ) -> Result<(), Error> {
        let (mma, shape) = (self.mma, [a.shape[0], b.shape[1]]);
        a.check_width('a', mma.a)?;
        b.check_width('b', mma.b)?;
        if a.shape[1] != b.shape[0] {
            return Err(Error::InnerSize { a: a.shape, b: b.shape });
        }
        if let Some(c) = c {
            c.check_width('c', mma.c)?;
            if c.shape != shape {
                return Err(Error::AccumulatorShape { c: c.shape, product: shape });
            }
        }
        let (width, found) = d.shape();
        if width != mma.d.bytes() {
            return Err(Error::Width { operand: 'd', expected: mma.d, found: width });
        }
        if shape[0].checked_mul(shape[1]) != Some(found) {
            return Err(Error::Length { shape, found });
        }
        if found != 0 {
            if mma.is_sparse() {
                a.check_sparse(mma.a)?;
            }
            Product::new(*self, a, b, c).write(d);
        }
        Ok(())
    }

    /// The bits of `a[0] b[0] + a[1] b[1] + ... + c`: one element of [`matmul`](Self::matmul).
    ///
    /// # Errors
    /// As for [`matmul`](Self::matmul), or if `c` has more bits than its type.
    pub fn dot(&self, a: Column<'_>, b: Column<'_>, c: u64) -> Result<u64, Error> {
        let expected = self.mma.c;
        if c.unbounded_shr(expected.bits()) != 0 {
            return Err(Error::TooWide { expected, bits: c });
        }
        let (c16, c32, c64) = ([c as u16], [c as u32], [c]);
        let c = match expected.bytes() {
            2 => Column::B16(&c16),
            4 => Column::B32(&c32),
            _ => Column::B64(&c64),
        };
        let (mut d16, mut d32, mut d64) = ([0], [0], [0]);
        let d = match self.mma.d.bytes() {
            2 => ColumnMut::B16(&mut d16),
            4 => ColumnMut::B32(&mut d32),
            _ => ColumnMut::B64(&mut d64),
        };
        let [a, b, c] = [a, b, c].map(Matrix::of_one_row);
        // One result would leave all lanes but one idle.
        self.with_backend(Backend::PORTABLE).matmul(a, b.transposed(), Some(c), d)?;
        Ok(u64::from(d16[0]) | u64::from(d32[0]) | d64[0])
    }

    /// The slices of a K of `depth`, if it is split.
    pub(super) fn slices(&self, depth: usize) -> Option<impl Iterator<Item = Range<usize>>> {
        let slice = self.slice_depth.filter(|&slice| slice < depth)?;
        Some((0..depth).step_by(slice).map(move |first| first..depth.min(first + slice)))
    }

    /// Whether an f16 C enters an f32 block as it is. For `wmma`, ptxas converts it first.
    pub(super) fn reads_narrow_c(&self) -> bool {
        self.mma.c != self.mma.d && self.mma.opcode == Opcode::Mma && self.method != Method::Singles
    }

    /// The neighbouring values of k that go to the same block when fp8 runs on the f16 unit.
    pub(super) fn run_through_f16(&self) -> usize {
        if self.mma.is_sparse() { 4 } else { 2 }
    }

    /// Wrong models, each with one parameter off by one, for showing that a test tells them apart.
    /// A parameter that no input can reveal is left out.
    #[doc(hidden)]
    pub fn near_misses(self) -> impl Iterator<Item = (&'static str, i32, Self)> {
        let changes = [-1, 1].into_iter().flat_map(move |step: i32| {
            let (rule, method): (_, fn(_) -> _) = match self.method {
                Method::Blocks(rule) => (rule, Method::Blocks),
                Method::ThroughF16(rule) => (rule, Method::ThroughF16),
                _ => return [None; 4],
            };
            let length = rule.length.wrapping_add_signed(step as isize);
            let result_bits = rule.result_bits.wrapping_add_signed(step);
            let has_tiny_products = match self.mma.a {
                Element::F16 => self.mma.accumulator() == Element::F16,
                ty => matches!(ty, Element::Bf16 | Element::Tf32),
            };
            [
                (length <= self.mma.k() && self.method == Method::Blocks(rule))
                    .then_some(("length", Rule { length, ..rule })),
                Some(("fraction bits", Rule { fraction_bits: rule.fraction_bits + step, ..rule })),
                has_tiny_products.then_some(("floor", Rule { floor: rule.floor + step, ..rule })),
                (self.mma.accumulator() == Element::F32 && result_bits <= 23)
                    .then_some(("result bits", Rule { result_bits, ..rule })),
            ]
            .map(|change| change.map(|(name, rule)| (name, step, method(rule))))
        });
        changes.flatten().map(move |(name, step, method)| (name, step, Self { method, ..self }))
    }
}

impl fmt::Display for TensorCore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mma.a.bits() {
            _ if !self.is_tcgen05 => self.mma.fmt(f),
            8 => f.write_str("tcgen05.mma.kind::f8f6f4"),
            16 => f.write_str("tcgen05.mma.kind::f16"),
            _ => f.write_str("tcgen05.mma.kind::tf32"),
        }
    }
}
