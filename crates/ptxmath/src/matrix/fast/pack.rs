//! Copies a panel of an operand into the layout that the kernels read.

use core::convert::identity;
use core::ops::BitOrAssign;

use super::super::block::Rule;
use super::super::generations::Method;
use super::super::instruction::Modifier;
use super::super::tiles::Product;
use super::super::view::sparse_group;
use super::super::{Element, Matrix, TensorCore};
use super::blocks::NUDGE;
use super::decode::{Fields, FloatDecoder};
use super::gather::{Lines, Words};
use crate::Column;
use crate::simd::{Plain, Wide};

/// The values of k in a [`Group`].
pub(super) const GROUP: usize = 16;
/// What is added to the exponent of a zero, so that no product with it counts.
pub(super) const ZERO: i32 = -8192;
/// The exponent of an element that a sparse A does not store.
pub(super) const UNSTORED: u16 = (ZERO - 1) as u16;

/// Sixteen values of k, for `N` rows of A or columns of B.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Group<const N: usize, H> {
    /// Doubles.
    pub(super) values: [[u64; N]; GROUP],
    /// A's and B's add up to a product's, with a double's bias.
    pub(super) exponents: [[H; N]; GROUP],
    /// For several rows of ordinary values: how far each exponent is below the largest that is
    /// ordinary, or 255 for a zero. That takes a byte, so a lane holds two values of k.
    pub(super) drops: [[H; N]; GROUP / 2],
    /// A bit for each k.
    pub(super) negative: [H; N],
    pub(super) nonzero: [H; N],
}

impl<const N: usize, H: Half> Group<N, H> {
    pub(super) const EMPTY: Self = Self {
        values: [[0; N]; GROUP],
        exponents: [[H::ZERO; N]; GROUP],
        drops: [[H::ZERO; N]; GROUP / 2],
        negative: [H::ZERO; N],
        nonzero: [H::ZERO; N],
    };
}

/// Holds 16 bits. A's are doubled, since only a load of 32 bits fills a register for free.
pub(super) trait Half: Plain + Into<u32> {
    const ZERO: Self;
    fn new(bits: u16) -> Self;
    /// Stores a register of 16-bit lanes.
    fn store<V: Wide, const N: usize>(lanes: V, to: &mut [Self; N]);
}

impl Half for u16 {
    const ZERO: Self = 0;
    #[inline(always)]
    fn new(bits: u16) -> Self {
        bits
    }
    #[inline(always)]
    fn store<V: Wide, const N: usize>(lanes: V, to: &mut [Self; N]) {
        lanes.store(to);
    }
}

impl Half for u32 {
    const ZERO: Self = 0;
    #[inline(always)]
    fn new(bits: u16) -> Self {
        u32::from(bits) << 16 | u32::from(bits)
    }
    #[inline(always)]
    fn store<V: Wide, const N: usize>(lanes: V, to: &mut [Self; N]) {
        let mut halves = [0u16; N];
        lanes.store(&mut halves);
        for first in [0, N / 2] {
            let wide = lanes.widen_signed_16(&halves[first..]);
            (wide << 16 | wide & 0xffff).store(&mut to[first..]);
        }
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

    pub(super) fn is_ordinary(self) -> bool {
        self.0 == 0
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
    decoder: FloatDecoder,
    needs_drops: bool,
}

impl<'a> Packer<'a> {
    pub(super) fn new(product: &'a Product<'a>, side: Side, needs_drops: bool) -> Self {
        let (core, is_a) = (&product.core, side == Side::A);
        let (matrix, ty) = if is_a { (product.a, core.mma.a) } else { (product.b, core.mma.b) };
        // A is packed less often than B, so it takes what both must be multiplied by.
        let factor = || {
            let nudge = if core.method == Method::Singles { 1.0 } else { NUDGE };
            let factor = nudge * Fields::of(core.mma.a).scale() * Fields::of(core.mma.b).scale();
            if core.negated { -factor } else { factor }
        };
        let decoder = FloatDecoder {
            fields: Fields::of(ty),
            factor: is_a.then(factor),
            exponent_bias: if is_a { 1023 } else { 0 },
            // Its subnormals are normal in f16.
            renormalises: ty == Element::E4m3 && matches!(core.method, Method::ThroughF16(_)),
        };
        Self { core, matrix, ty, side, decoder, needs_drops }
    }

    /// Fills `groups` from `first_k` on, for the matrix's `N` rows from `line`.
    #[inline(never)]
    pub(super) fn pack<V: Wide, const N: usize, H: Half>(
        &self,
        v: V,
        line: usize,
        first_k: usize,
        groups: &mut [Group<N, H>],
    ) -> Range {
        v.accelerate(
            #[inline(always)]
            || {
                let (mut range, mut words) = (Range::default(), ([[0; N]; GROUP], [[0; N]; GROUP]));
                for (index, group) in groups.iter_mut().enumerate() {
                    let first = first_k + index * GROUP;
                    range |= self.pack_group(v, line, first, &mut words, group);
                    if self.side == Side::A && self.core.mma.is_sparse() {
                        self.clear_unstored(line, &self.order(first), group);
                    }
                    if self.needs_drops {
                        self.decoder.drops(v, group);
                    }
                }
                range
            },
        )
    }

    #[inline(always)]
    fn pack_group<V: Wide, const N: usize, H: Half>(
        &self,
        v: V,
        line: usize,
        first: usize,
        (words, singles): &mut (Words<u16, N>, Words<u32, N>),
        group: &mut Group<N, H>,
    ) -> Range {
        let matrix = &self.matrix;
        match matrix.elements {
            Column::B8(elements) => {
                let lines = Lines { matrix, elements, line };
                if let Method::ThroughF16(_) = self.core.method {
                    // Its places take from a group, or from that one and the next.
                    let ks = self.order(first);
                    for source in ks[0] / GROUP..=ks[GROUP - 1] / GROUP {
                        let mut in_order = [[0; N]; GROUP];
                        lines.read_narrow(v, source * GROUP, &mut in_order);
                        for (words, k) in words.iter_mut().zip(ks) {
                            if k / GROUP == source {
                                *words = in_order[k % GROUP];
                            }
                        }
                    }
                } else {
                    lines.read_narrow(v, first, words);
                }
            }
            Column::B16(elements) => Lines { matrix, elements, line }.read_narrow(v, first, words),
            Column::B32(elements) => {
                Lines { matrix, elements, line }.read(first, |bits| bits & u32::MAX << 13, singles);
                return self.decoder.tf32(v, singles, group);
            }
            Column::B64(elements) => {
                Lines { matrix, elements, line }.read(first, identity, &mut group.values);
                return Range::default();
            }
        }
        if self.ty.format().is_some() {
            return self.decoder.narrow(v, words, singles, group);
        }
        // a xor b = 1/2 + (a - 1/2) (1 - 2 b)
        let (scale, offset) = match (self.core.mma.modifier, self.side) {
            (Modifier::Xor, Side::A) => (1.0, -0.5),
            (Modifier::Xor, Side::B) => (-2.0, 1.0),
            _ => (1.0, 0.0),
        };
        let int = self.ty.int();
        let (mask, sign) = (int.mask() as i32, -int.min() as i32);
        for (value, &bits) in group.values.as_flattened_mut().iter_mut().zip(words.as_flattened()) {
            *value =
                (f64::from((i32::from(bits >> 8) & mask ^ sign) - sign) * scale + offset).to_bits();
        }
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
    fn clear_unstored<const N: usize, H: Half>(
        &self,
        line: usize,
        ks: &[usize; GROUP],
        group: &mut Group<N, H>,
    ) {
        // An integer that is not stored is just a zero.
        if self.ty.format().is_none() && !self.matrix.has_metadata() {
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
}
