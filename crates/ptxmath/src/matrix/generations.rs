//! What each architecture computes for each instruction, and how we know.

use super::Element::{self, *};
use super::block::Rule;
use super::instruction::Opcode;
use super::{Error, Mma, TensorCore};
use crate::{ArchId, Evidence};

/// How an instruction reaches its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// Block sums, each one's result the next one's C.
    Blocks(Rule),
    /// fp8 on the f16 unit: two blocks from zero that take alternate pairs, then an IEEE sum with C.
    ThroughF16(Rule),
    /// `m8n8k4` on the ordinary f32 unit.
    Singles,
    /// A chain of fused multiply-adds.
    Doubles,
    /// An exact sum, which wraps or saturates once.
    Integers,
}

#[derive(Clone, Copy)]
struct Generation {
    arch: u32,
    /// The 16-bit products in a block. It takes half as many of tf32, and twice as many of fp8.
    length: usize,
    fraction_bits: i32,
    /// For an f32 result and an f16 one.
    floors: [i32; 2],
    evidence: Evidence,
}

#[rustfmt::skip]
const GENERATIONS: [Generation; 7] = {
    use Evidence::{Measured, Paper, Published};
    [
        // No f16 product comes near the f32 floors of the first two.
        Generation { arch: 70,  length: 4,  fraction_bits: 23, floors: [-131, -19], evidence: Published },
        Generation { arch: 75,  length: 8,  fraction_bits: 24, floors: [-132, -20], evidence: Paper },
        Generation { arch: 80,  length: 8,  fraction_bits: 24, floors: [-132, -20], evidence: Published },
        Generation { arch: 86,  length: 8,  fraction_bits: 24, floors: [-132, -20], evidence: Published },
        Generation { arch: 89,  length: 8,  fraction_bits: 24, floors: [-132, -20], evidence: Published },
        Generation { arch: 90,  length: 16, fraction_bits: 25, floors: [-133, -21], evidence: Measured },
        Generation { arch: 100, length: 16, fraction_bits: 25, floors: [-133, -21], evidence: Published },
    ]
};
const VOLTA: Generation = GENERATIONS[0];

/// What Ada's and Hopper's own fp8 units keep, both of each term and of an f32 result.
const FP8_FRACTION_BITS: u32 = 13;

pub(super) fn architectures() -> impl Iterator<Item = ArchId> {
    GENERATIONS.iter().map(|generation| ArchId::plain(generation.arch))
}

impl Generation {
    fn of(arch: ArchId) -> Result<Self, Error> {
        let found = GENERATIONS.into_iter().find(|generation| generation.arch == arch.number());
        found.ok_or(Error::UnknownArch { arch })
    }

    fn rule(self, mma: Mma) -> Rule {
        let products = self.length * 16 / mma.a.bits() as usize;
        let into_f16 = mma.accumulator() == F16;
        Rule {
            length: mma.k().min(products << usize::from(mma.is_sparse())),
            fraction_bits: self.fraction_bits,
            floor: self.floors[usize::from(into_f16)],
            result_bits: if into_f16 { 10 } else { 23 },
        }
    }

    fn method(self, mma: Mma) -> Method {
        let rule = self.rule(mma);
        match mma.a {
            F16 if mma.k() == 4 && self.arch >= 80 => Method::Singles,
            F16 if mma.k() == 4 => Method::Blocks(VOLTA.rule(mma)),
            // ptxas makes it of two `m16n8k4`.
            Tf32 if mma.opcode == Opcode::Wmma => Method::Blocks(Rule { length: 4, ..rule }),
            F16 | Bf16 | Tf32 => Method::Blocks(rule),
            E4m3 | E5m2 if mma.opcode == Opcode::Mma && self.arch >= 90 => {
                Method::ThroughF16(Rule { length: mma.k() / 2, ..rule })
            }
            E4m3 | E5m2 => Method::Blocks(Rule {
                fraction_bits: FP8_FRACTION_BITS as i32,
                result_bits: rule.result_bits.min(FP8_FRACTION_BITS),
                ..rule
            }),
            F64 => Method::Doubles,
            _ => Method::Integers,
        }
    }

    fn evidence(self, mma: Mma) -> Evidence {
        // The published results have one machine instruction for each type.
        let published = mma.a == mma.b
            && mma.c == mma.d
            && match mma.a {
                F16 | Bf16 => mma.k() == 16 || self.arch == 70,
                Tf32 => self.arch < 90 || mma.k() == 4 || mma.opcode == Opcode::Wmma,
                E4m3 | E5m2 => mma.k() == 32,
                _ => false,
            };
        let undescribed = mma.is_sparse() && mma.d != S32
            || self.method(mma) == Method::Singles && mma.d == F16
            || self.arch == 70 && mma.opcode == Opcode::Wmma && mma.c != mma.d;
        match self.evidence {
            Evidence::Measured => Evidence::Measured,
            _ if undescribed => Evidence::Unknown,
            evidence if published => evidence,
            _ => Evidence::Paper,
        }
    }
}

impl Mma {
    /// What stands behind this instruction's results on `arch`.
    pub fn evidence(self, arch: ArchId) -> Evidence {
        if !self.exists_on(arch) {
            return Evidence::Unavailable;
        }
        Generation::of(arch).map_or(Evidence::Unknown, |generation| generation.evidence(self))
    }

    /// This instruction as a GPU of architecture `arch` computes it. The suffix does not matter.
    ///
    /// # Errors
    /// If `arch` lacks the instruction, or nobody has measured or described it there.
    pub fn on(self, arch: ArchId) -> Result<TensorCore, Error> {
        if !self.exists_on(arch) {
            return Err(Error::Unavailable { instruction: self, arch });
        }
        let generation = Generation::of(arch)?;
        match generation.evidence(self) {
            Evidence::Unknown => Err(Error::Unmeasured { instruction: self, arch }),
            evidence => Ok(TensorCore::new(self, generation.method(self), evidence)),
        }
    }
}

impl TensorCore {
    /// With the instruction that Triton uses on `arch` for large tiles of these types: `wgmma` on
    /// sm_90, `tcgen05.mma` for floats on sm_100, and otherwise the deepest `mma`.
    ///
    /// The accumulator is by default f32, s32 or f64.
    ///
    /// # Errors
    /// If `arch` has no such instruction. f32 and b1 inputs need one to be named.
    pub fn for_types(
        [a, b]: [Element; 2],
        accumulator: Option<Element>,
        arch: ArchId,
    ) -> Result<Self, Error> {
        let generation = Generation::of(arch)?;
        let accumulator = accumulator.unwrap_or(match (a, b) {
            (F64, _) => F64,
            _ if a.format().is_some() => F32,
            _ => S32,
        });
        match (a, b) {
            (F32, F32) => return Err(Error::NeedsTf32),
            (B1, B1) => return Err(Error::NeedsBitOperation),
            _ => {}
        }
        let candidates = Mma::all().filter(|mma| {
            [mma.a, mma.b, mma.c, mma.d] == [a, b, accumulator, accumulator]
                && mma.opcode != Opcode::Wmma
                && !mma.is_sparse()
                && mma.rounding() == crate::soft::Rounding::Nearest
                && mma.exists_on(arch)
        });
        // Triton asks for `.satfinite` in `mma`, and not in `wgmma`.
        let preference = |mma: &Mma| {
            let is_wgmma = mma.opcode == Opcode::Wgmma;
            (
                is_wgmma,
                mma.k(),
                (mma.modifier == super::instruction::Modifier::Satfinite) != is_wgmma,
            )
        };
        let best = candidates.max_by_key(preference);
        let mma = best.ok_or(Error::NoInstruction { a, b, accumulator, arch })?;
        if generation.arch == 100 && matches!(accumulator, F32 | F16) {
            // It has the shapes along K of the deepest `mma`, and fp8 is no special case to it.
            let core = Self::new(mma, Method::Blocks(generation.rule(mma)), Evidence::Paper);
            return Ok(Self { is_tcgen05: true, ..core });
        }
        mma.on(arch)
    }
}
