//! Which inputs an instruction is checked on.

use std::ops::Range;

use ptxmath::{Instruction, Type};
use serde::{Deserialize, Serialize};

/// How much a validation covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Depth {
    /// A few seconds' sample of every instruction.
    Quick,
    /// Approximate instructions of one operand on all inputs, and the rest on 2^20 seeded cases.
    #[default]
    Standard,
    /// All inputs wherever the operands have at most 32 bits together.
    Exhaustive,
}

/// A numbered list of inputs. The lists are part of the recording format, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Suite {
    /// Every input. An index is the operands' bits side by side, the first operand lowest.
    All,
    /// An f64 with every upper word, and a zero lower word.
    UpperWords,
    /// 2^20 seeded cases, most of them at an edge of the format or of the operation.
    Sample,
    /// The first 4,096 of [`Self::Sample`].
    Quick,
    /// For a tensor-core instruction, over 10^8 seeded dot products. Its [`Self::Sample`] is the
    /// first sixteenth of them, and its [`Self::Quick`] a list of its own.
    Long,
}

impl Suite {
    pub(crate) fn is_sampled(self) -> bool {
        matches!(self, Self::Sample | Self::Quick)
    }
}

/// The most inputs that one digest of a standard validation covers.
const MAX_BLOCK_SIZE: u64 = 1 << 24;
const SAMPLE_SIZE: u64 = 1 << 20;
/// For an f32: zero and subnormals, around 1, large negative numbers, and the largest with the NaNs.
const QUICK_BLOCKS: [u64; 4] = [0x00, 0x3f, 0xc2, 0x7f];

pub(crate) fn bits(ty: Type) -> u32 {
    if ty == Type::Pred { 1 } else { ty.bytes() as u32 * 8 }
}

fn input_bits(instruction: Instruction) -> u32 {
    instruction.operands().iter().copied().map(bits).sum()
}

/// One instruction on one list of inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Check {
    pub(crate) instruction: Instruction,
    pub(crate) suite: Suite,
}

impl Check {
    pub(crate) fn inputs(self) -> u64 {
        match self.suite {
            Suite::All => 1 << input_bits(self.instruction).min(32),
            Suite::UpperWords => 1 << 32,
            Suite::Sample | Suite::Long => SAMPLE_SIZE,
            Suite::Quick => 4096,
        }
    }

    pub(crate) fn block_size(self) -> u64 {
        self.inputs().min(MAX_BLOCK_SIZE)
    }

    pub(crate) fn block_count(self) -> u64 {
        self.inputs() / self.block_size()
    }

    pub(crate) fn block(self, number: u64) -> Range<u64> {
        number * self.block_size()..(number + 1) * self.block_size()
    }

    /// Whether checking every block covers every possible input.
    pub(crate) fn is_complete(self) -> bool {
        self.suite == Suite::All
    }
}

impl Depth {
    pub(crate) fn checks(self, instruction: Instruction) -> impl Iterator<Item = Check> {
        let bits = input_bits(instruction);
        let sample = if self == Self::Quick { Suite::Quick } else { Suite::Sample };
        let sweep = instruction.is_approximate() || self == Self::Exhaustive;
        let suites = if bits <= SAMPLE_SIZE.ilog2() || sweep && bits <= 32 {
            vec![Suite::All]
        } else if instruction.is_approximate() && *instruction.operands() == [Type::F64] {
            vec![Suite::UpperWords, sample]
        } else {
            vec![sample]
        };
        suites.into_iter().map(move |suite| Check { instruction, suite })
    }

    pub(crate) fn blocks(self, check: Check) -> Vec<u64> {
        match check.block_count() {
            256 if self == Self::Quick => QUICK_BLOCKS.to_vec(),
            count => (0..count).collect(),
        }
    }
}

/// Gathers items with equal keys, keeping the order in which each key first appears.
pub(crate) fn group_by<T, K: PartialEq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let wanted = key(&item);
        match groups.iter_mut().rev().find(|(key, _)| *key == wanted) {
            Some((_, group)) => group.push(item),
            None => groups.push((wanted, vec![item])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}
