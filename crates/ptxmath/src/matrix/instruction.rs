//! The forms of `mma`, `wmma` and `wgmma`, and the architectures that have them.

use ptxmath_arch::Suffix;

use super::Element::{self, *};
use crate::ArchId;
use crate::soft::Rounding;

/// A tensor-core instruction: `mma`, `wmma.mma` or `wgmma.mma_async`, dense or sparse.
///
/// It parses and displays as PTX spells it. Parsing ignores case and the order of the modifiers,
/// and does not need `.sync`, `.aligned` or `.row.col`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mma {
    pub(super) opcode: Opcode,
    pub(super) storage: Storage,
    pub(super) shape: [u16; 3],
    /// Whether A is `.col`, and whether B is `.row`.
    pub(super) transposed: [bool; 2],
    pub(super) a: Element,
    pub(super) b: Element,
    pub(super) c: Element,
    pub(super) d: Element,
    pub(super) modifier: Modifier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Opcode {
    Mma,
    Wmma,
    Wgmma,
}

/// How A is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Storage {
    Dense,
    Sparse,
    SparseOrdered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Modifier {
    None,
    Satfinite,
    And,
    Xor,
    Rz,
    Rm,
    Rp,
}

/// A and B each take any of the types. Each shape has the first architecture with it.
type Family = (Opcode, Storage, &'static [Element], &'static [([u16; 3], u32)]);

/// The N under which a `wgmma` is listed.
const LISTED_N: u16 = 128;

#[rustfmt::skip]
const FAMILIES: &[Family] = {
    use {Opcode::*, Storage::*};
    const N: u16 = LISTED_N;
    &[
        (Mma, Dense, &[F16], &[([8, 8, 4], 70), ([16, 8, 8], 75), ([16, 8, 16], 80)]),
        (Mma, Dense, &[Bf16], &[([16, 8, 8], 80), ([16, 8, 16], 80)]),
        (Mma, Dense, &[Tf32], &[([16, 8, 4], 80), ([16, 8, 8], 80)]),
        (Mma, Dense, &[E4m3, E5m2], &[([16, 8, 16], 89), ([16, 8, 32], 89)]),
        (Mma, Dense, &[F64], &[([8, 8, 4], 80), ([16, 8, 4], 90), ([16, 8, 8], 90), ([16, 8, 16], 90)]),
        (Mma, Dense, &[S8, U8], &[([8, 8, 16], 75), ([16, 8, 16], 80), ([16, 8, 32], 80)]),
        (Mma, Dense, &[S4, U4], &[([8, 8, 32], 75), ([16, 8, 32], 80), ([16, 8, 64], 80)]),
        (Mma, Dense, &[B1], &[([8, 8, 128], 75), ([16, 8, 128], 80), ([16, 8, 256], 80)]),
        (Mma, Sparse, &[F16], &[([16, 8, 16], 80), ([16, 8, 32], 80)]),
        (Mma, Sparse, &[Bf16], &[([16, 8, 16], 80), ([16, 8, 32], 80)]),
        (Mma, Sparse, &[Tf32], &[([16, 8, 8], 80), ([16, 8, 16], 80)]),
        (Mma, Sparse, &[E4m3, E5m2], &[([16, 8, 64], 89)]),
        (Mma, Sparse, &[S8, U8], &[([16, 8, 32], 80), ([16, 8, 64], 80)]),
        (Mma, Sparse, &[S4, U4], &[([16, 8, 64], 80), ([16, 8, 128], 80)]),
        (Wmma, Dense, &[F16], &[([16, 16, 16], 70), ([8, 32, 16], 70), ([32, 8, 16], 70)]),
        (Wmma, Dense, &[Bf16], &[([16, 16, 16], 80), ([8, 32, 16], 80), ([32, 8, 16], 80)]),
        (Wmma, Dense, &[Tf32], &[([16, 16, 8], 80)]),
        (Wmma, Dense, &[F64], &[([8, 8, 4], 80)]),
        (Wmma, Dense, &[S8], &[([16, 16, 16], 72), ([8, 32, 16], 72), ([32, 8, 16], 72)]),
        (Wmma, Dense, &[U8], &[([16, 16, 16], 72), ([8, 32, 16], 72), ([32, 8, 16], 72)]),
        (Wmma, Dense, &[S4], &[([8, 8, 32], 75)]),
        (Wmma, Dense, &[U4], &[([8, 8, 32], 75)]),
        (Wmma, Dense, &[B1], &[([8, 8, 128], 75)]),
        (Wgmma, Dense, &[F16], &[([64, N, 16], 90)]),
        (Wgmma, Dense, &[Bf16], &[([64, N, 16], 90)]),
        (Wgmma, Dense, &[Tf32], &[([64, N, 8], 90)]),
        (Wgmma, Dense, &[E4m3, E5m2], &[([64, N, 32], 90)]),
        (Wgmma, Dense, &[S8, U8], &[([64, N, 32], 90)]),
        (Wgmma, Dense, &[B1], &[([64, N, 256], 90)]),
        (Wgmma, Sparse, &[F16], &[([64, N, 32], 90)]),
        (Wgmma, Sparse, &[Bf16], &[([64, N, 32], 90)]),
        (Wgmma, Sparse, &[Tf32], &[([64, N, 16], 90)]),
        (Wgmma, Sparse, &[E4m3, E5m2], &[([64, N, 64], 90)]),
        (Wgmma, Sparse, &[S8, U8], &[([64, N, 64], 90)]),
    ]
};

impl Mma {
    /// Every form. Those that differ only in a layout, in `::ordered_metadata` or in a `wgmma`'s N
    /// give the same bits, and one of them stands for all.
    pub fn all() -> impl Iterator<Item = Self> {
        FAMILIES.iter().flat_map(|&(opcode, storage, types, shapes)| {
            let pairs = types.iter().flat_map(move |&a| types.iter().map(move |&b| (a, b)));
            let forms = shapes.iter().flat_map(move |&(shape, _)| {
                pairs.clone().map(move |(a, b)| {
                    let (transposed, modifier) = ([false; 2], Modifier::None);
                    Self { opcode, storage, shape, transposed, a, b, c: a, d: a, modifier }
                })
            });
            forms.flat_map(Self::with_each_accumulator_and_modifier)
        })
    }

    fn with_each_accumulator_and_modifier(self) -> impl Iterator<Item = Self> {
        self.accumulators().iter().flat_map(move |&[d, c]| {
            self.modifiers().iter().map(move |&modifier| Self { c, d, modifier, ..self })
        })
    }

    /// The types of D and C that go with this opcode, shape and A.
    fn accumulators(self) -> &'static [[Element; 2]] {
        match (self.a, self.opcode) {
            (F16, Opcode::Wmma) => &[[F32, F32], [F16, F16], [F32, F16], [F16, F32]],
            (F16, _) if self.k() == 4 => &[[F32, F32], [F16, F16], [F32, F16]],
            (E4m3 | E5m2, Opcode::Mma) if self.is_sparse() => &[[F32, F32]],
            (F16 | E4m3 | E5m2, _) => &[[F32, F32], [F16, F16]],
            (Bf16 | Tf32, _) => &[[F32, F32]],
            (F64, _) => &[[F64, F64]],
            _ => &[[S32, S32]],
        }
    }

    fn modifiers(self) -> &'static [Modifier] {
        match self.a {
            F64 => &[Modifier::None, Modifier::Rz, Modifier::Rm, Modifier::Rp],
            S8 | U8 | S4 | U4 => &[Modifier::None, Modifier::Satfinite],
            B1 if self.opcode == Opcode::Wgmma => &[Modifier::And],
            B1 => &[Modifier::And, Modifier::Xor],
            _ => &[Modifier::None],
        }
    }

    /// The number of the first architecture with these inputs in this shape, or what is wrong.
    fn first_with_shape(self) -> Result<u32, &'static str> {
        let listed = self.listed();
        let family = FAMILIES.iter().find(|&&(opcode, storage, types, _)| {
            (opcode, storage) == (listed.opcode, listed.storage)
                && types.contains(&self.a)
                && types.contains(&self.b)
        });
        let (.., shapes) = family.ok_or("it has no form that multiplies these types")?;
        let n = self.shape[1];
        let n_step = if self.d == S32 && n > 32 { 16 } else { 8 };
        let found = shapes.iter().find(|&&(shape, _)| shape == listed.shape);
        let found = found.filter(|_| (8..=256).contains(&n) && n.is_multiple_of(n_step));
        found.map(|&(_, first)| first).ok_or("these types do not come in this shape")
    }

    /// Says why PTX has no such form.
    pub(super) fn check(self) -> Result<Self, &'static str> {
        self.first_with_shape()?;
        let any_layout = match self.opcode {
            Opcode::Wmma => self.a.bits() >= 8,
            _ => self.a == F16 && self.k() == 4,
        };
        if !self.accumulators().contains(&[self.d, self.c]) {
            Err("this form has no such accumulator")
        } else if !self.modifiers().contains(&self.modifier) {
            Err("a modifier is missing, or does not go with these types")
        } else if self.transposed != [false; 2] && !any_layout {
            Err("this form has no such layout")
        } else {
            Ok(self)
        }
    }

    /// The one among [`all`](Self::all) that stands for this one.
    #[must_use]
    pub fn listed(self) -> Self {
        let [m, n, k] = self.shape;
        Self {
            storage: if self.is_sparse() { Storage::Sparse } else { Storage::Dense },
            shape: [m, if self.opcode == Opcode::Wgmma { LISTED_N } else { n }, k],
            transposed: [false; 2],
            ..self
        }
    }

    /// `mma`, `wmma` or `wgmma`.
    pub fn opcode(self) -> &'static str {
        match self.opcode {
            Opcode::Mma => "mma",
            Opcode::Wmma => "wmma",
            Opcode::Wgmma => "wgmma",
        }
    }

    /// M, N and K. A sparse form's K counts the zeros too.
    pub fn shape(self) -> [usize; 3] {
        self.shape.map(usize::from)
    }

    /// The types of A, B and C.
    pub fn operands(self) -> [Element; 3] {
        [self.a, self.b, self.c]
    }

    /// The type of D.
    pub fn result(self) -> Element {
        self.d
    }

    /// Whether only half of A's elements are stored.
    pub fn is_sparse(self) -> bool {
        self.storage != Storage::Dense
    }

    /// The oldest target that has it. For `wgmma` that is sm_90a, and no later one has it.
    pub fn first_arch(self) -> ArchId {
        let least = if self.modifier == Modifier::And { 80 } else { 70 };
        let number = self.first_with_shape().map_or(least, |first| first.max(least));
        let suffix = if self.opcode == Opcode::Wgmma { Suffix::Specific } else { Suffix::Plain };
        ArchId::new(number, suffix).unwrap_or(crate::DEFAULT_ARCH)
    }

    /// Whether a GPU of this architecture has it. The suffix does not matter.
    pub fn exists_on(self, arch: ArchId) -> bool {
        let first = self.first_arch().number();
        arch.number() == first || arch.number() > first && self.opcode != Opcode::Wgmma
    }

    pub(super) fn k(self) -> usize {
        self.shape[2].into()
    }

    pub(super) fn rounding(self) -> Rounding {
        match self.modifier {
            Modifier::Rz => Rounding::Zero,
            Modifier::Rm => Rounding::Down,
            Modifier::Rp => Rounding::Up,
            _ => Rounding::Nearest,
        }
    }

    /// The type that sums are kept in: f32 if either of C and D is.
    pub(super) fn accumulator(self) -> Element {
        if self.c == F32 { F32 } else { self.d }
    }
}
