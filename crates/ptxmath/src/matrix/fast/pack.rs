//! Copies a panel of an operand into the layout that the kernels read.

use core::ops::BitOrAssign;

use super::super::block::Rule;
use super::super::generations::Method;
use super::super::instruction::Modifier;
use super::super::tiles::Product;
use super::super::view::sparse_group;
use super::super::{Element, Matrix, TensorCore};
use super::blocks::NUDGE;
use super::decode::{Fields, FloatDecoder, Word};
use crate::Column;
use crate::simd::{prefetch, transpose};

/// The values of k in a [`Group`].
pub(super) const GROUP: usize = 16;
/// The exponent of a zero: so low that no product with it counts.
pub(super) const ZERO: u16 = -8192i16 as u16;
/// The exponent of an element that a sparse A does not store.
pub(super) const UNSTORED: u16 = ZERO - 1;

/// Sixteen values of k, for `N` rows of A or columns of B.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Group<const N: usize, H> {
    /// Doubles.
    pub(super) values: [[u64; N]; GROUP],
    /// A's and B's add up to a product's, with a double's bias.
    pub(super) exponents: [[H; N]; GROUP],
    /// A bit for each k.
    pub(super) negative: [H; N],
    pub(super) nonzero: [H; N],
}

impl<const N: usize, H: Half> Group<N, H> {
    pub(super) const EMPTY: Self = Self {
        values: [[0; N]; GROUP],
        exponents: [[H::ZERO; N]; GROUP],
        negative: [H::ZERO; N],
        nonzero: [H::ZERO; N],
    };
}

/// Holds 16 bits. A's are doubled, since only a load of 32 bits fills a register for free.
pub(super) trait Half: Copy + Into<u32> {
    const ZERO: Self;
    fn new(bits: u16) -> Self;
}

impl Half for u16 {
    const ZERO: Self = 0;
    #[inline(always)]
    fn new(bits: u16) -> Self {
        bits
    }
}

impl Half for u32 {
    const ZERO: Self = 0;
    #[inline(always)]
    fn new(bits: u16) -> Self {
        u32::from(bits) << 16 | u32::from(bits)
    }
}

/// What unusual values an operand has.
#[derive(Clone, Copy, Default)]
pub(super) struct Range(u8);

impl Range {
    /// So large or so small that an f32 sum might overflow or be subnormal.
    pub(super) const EXTREME: Self = Self(1);
    pub(super) const NOT_FINITE: Self = Self(2);

    pub(super) fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    pub(super) fn when(self, condition: bool) -> Self {
        Self(if condition { self.0 } else { 0 })
    }
}

impl BitOrAssign for Range {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    A,
    B,
}

pub(super) struct Packer<'a> {
    core: &'a TensorCore,
    /// With K along its rows.
    matrix: Matrix<'a>,
    ty: Element,
    side: Side,
}

impl<'a> Packer<'a> {
    pub(super) fn new(product: &'a Product<'a>, side: Side) -> Self {
        let core = &product.core;
        let (matrix, ty) =
            if side == Side::A { (product.a, core.mma.a) } else { (product.b, core.mma.b) };
        Self { core, matrix, ty, side }
    }

    /// Fills `groups` from `first_k` on, for the matrix's `N` rows from `line`. Zeros lie outside it.
    #[inline(never)]
    pub(super) fn pack<const N: usize, H: Half>(
        &self,
        line: usize,
        first_k: usize,
        groups: &mut [Group<N, H>],
    ) -> Range {
        self.core.backend.accelerate(
            #[inline(always)]
            || {
                let mut range = Range::default();
                for (group, k) in groups.iter_mut().zip((first_k..).step_by(GROUP)) {
                    range |= self.pack_group(line, k, group);
                }
                range
            },
        )
    }

    #[inline(always)]
    fn pack_group<const N: usize, H: Half>(
        &self,
        line: usize,
        k: usize,
        group: &mut Group<N, H>,
    ) -> Range {
        let ks = self.order(k);
        let narrow = match self.matrix.elements {
            Column::B8(elements) => self.gather_narrow(elements, line, &ks),
            Column::B16(elements) => self.gather_narrow(elements, line, &ks),
            Column::B32(elements) => {
                return self.floats(
                    self.gather::<_, u32, N>(elements, line, &ks),
                    line,
                    &ks,
                    group,
                );
            }
            Column::B64(elements) => {
                group.values = self.gather(elements, line, &ks);
                return Range::default();
            }
        };
        if self.ty.format().is_some() {
            return self.floats(narrow, line, &ks, group);
        }
        // a xor b = 1/2 + (a - 1/2) (1 - 2 b)
        let (scale, offset) = match (self.core.mma.modifier, self.side) {
            (Modifier::Xor, Side::A) => (1.0, -0.5),
            (Modifier::Xor, Side::B) => (-2.0, 1.0),
            _ => (1.0, 0.0),
        };
        let int = self.ty.int();
        let (mask, sign) = (int.mask() as i32, -int.min() as i32);
        for (value, &bits) in group.values.as_flattened_mut().iter_mut().zip(narrow.as_flattened())
        {
            *value = (f64::from((i32::from(bits) & mask ^ sign) - sign) * scale + offset).to_bits();
        }
        self.drop_unstored(line, &ks, group);
        Range::default()
    }

    /// The k for each place of the group that starts at `first`, so that a block's are neighbours.
    #[inline(always)]
    fn order(&self, first: usize) -> [usize; GROUP] {
        let mut ks = core::array::from_fn(|place| first + place);
        if let Method::ThroughF16(Rule { length, .. }) = self.core.method {
            // Both lengths are powers of two.
            let run = self.core.run_through_f16();
            for k in &mut ks {
                let (place, half) = (*k & (length - 1), usize::from(*k & length != 0));
                *k = (*k & !(2 * length - 1)) + 2 * place - (place & (run - 1)) + half * run;
            }
        }
        ks
    }

    #[inline(always)]
    fn floats<W: Word, const N: usize, H: Half>(
        &self,
        words: [[W; N]; GROUP],
        line: usize,
        ks: &[usize; GROUP],
        group: &mut Group<N, H>,
    ) -> Range {
        let is_a = self.side == Side::A;
        let decoder = FloatDecoder {
            fields: Fields::of(self.ty),
            negated: is_a && self.core.negated,
            factor: if is_a && self.core.method != Method::Singles { NUDGE } else { 1.0 },
            exponent_bias: if is_a { 1023 } else { 0 },
            // Its subnormals are normal in f16.
            renormalises: self.ty == Element::E4m3
                && matches!(self.core.method, Method::ThroughF16(_)),
        };
        let range = decoder.decode(&words, group);
        self.drop_unstored(line, ks, group);
        range
    }

    #[inline(always)]
    fn drop_unstored<const N: usize, H: Half>(
        &self,
        line: usize,
        ks: &[usize; GROUP],
        group: &mut Group<N, H>,
    ) {
        // An integer that is not stored is just a zero.
        let matters = self.ty.format().is_some() || self.matrix.has_metadata();
        if !(self.side == Side::A && self.core.mma.is_sparse() && matters) {
            return;
        }
        let size = sparse_group(self.ty);
        for lane in 0..N.min(self.matrix.shape[0] - line) {
            let mut stored = 0;
            for place in (0..GROUP).step_by(size) {
                let mask = self.matrix.stored_in_group(line + lane, ks[place], self.ty);
                stored |= u16::from(mask.unwrap_or(0)) << place;
            }
            group.nonzero[lane] = H::new(group.nonzero[lane].into() as u16 & stored);
            let mut unstored = !stored;
            while unstored != 0 {
                let place = unstored.trailing_zeros() as usize;
                (group.values[place][lane], group.exponents[place][lane]) = (0, H::new(UNSTORED));
                unstored &= unstored - 1;
            }
        }
    }

    /// As [`Self::gather`], with a faster way for a whole group whose values of k are neighbours.
    #[inline(always)]
    fn gather_narrow<T: Copy + Into<u16>, const N: usize>(
        &self,
        elements: &[T],
        line: usize,
        ks: &[usize; GROUP],
    ) -> [[u16; N]; GROUP] {
        let (matrix, first) = (&self.matrix, ks[0]);
        if matrix.strides[1] != 1
            || matches!(self.core.method, Method::ThroughF16(_))
            || first + GROUP > matrix.shape[1]
        {
            return self.gather(elements, line, ks);
        }
        let mut lines = [[[0; 8]; N]; 2];
        let [front, back] = &mut lines;
        for (line, (front, back)) in (line..matrix.shape[0]).zip(front.iter_mut().zip(back)) {
            let start = matrix.index(line, first);
            prefetch(elements, start + N * matrix.strides[0]);
            let run = &elements[start..start + GROUP];
            for k in 0..8 {
                (front[k], back[k]) = (run[k].into(), run[8 + k].into());
            }
        }
        let mut words = [[0; N]; GROUP];
        for (half, lines) in lines.iter().enumerate() {
            for (eighth, &square) in lines.as_chunks::<8>().0.iter().enumerate() {
                for (k, lanes) in transpose(square).iter().enumerate() {
                    words[8 * half + k][8 * eighth..][..8].copy_from_slice(lanes);
                }
            }
        }
        words
    }

    /// The bits of `N` rows from `line`, at each of `ks`.
    #[inline(always)]
    fn gather<T: Copy + Into<W>, W: Copy + Default, const N: usize>(
        &self,
        elements: &[T],
        line: usize,
        ks: &[usize; GROUP],
    ) -> [[W; N]; GROUP] {
        let matrix = &self.matrix;
        let lanes = N.min(matrix.shape[0] - line);
        let mut words = [[W::default(); N]; GROUP];
        for (words, &k) in words.iter_mut().zip(ks) {
            if k >= matrix.shape[1] {
                continue;
            }
            let start = matrix.index(line, k);
            if matrix.strides[0] == 1 && lanes == N {
                prefetch(elements, start + 4 * N);
                let run = &elements[start..start + N];
                for lane in 0..N {
                    words[lane] = run[lane].into();
                }
            } else {
                for (lane, word) in words[..lanes].iter_mut().enumerate() {
                    *word = elements[start + lane * matrix.strides[0]].into();
                }
            }
        }
        words
    }
}
