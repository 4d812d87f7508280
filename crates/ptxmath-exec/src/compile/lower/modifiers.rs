//! Takes an opcode apart. A word that nothing takes makes the instruction unsupported.

use ptxmath::Type;
use ptxmath_syntax::{Instruction, Operand};

use super::Lowered;
use crate::ir::Space;
use crate::operation::{type_named, unsupported};

pub(super) struct Modifiers<'a> {
    pub(super) instruction: &'a Instruction,
    left: Vec<&'a str>,
}

impl<'a> Modifiers<'a> {
    pub(super) fn new(instruction: &'a Instruction) -> Self {
        Self { instruction, left: instruction.modifiers().collect() }
    }

    pub(super) fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (at, value) = self.left.iter().enumerate().find_map(|(at, w)| Some((at, read(w)?)))?;
        self.left.remove(at);
        Some(value)
    }

    pub(super) fn one_of(&mut self, words: &[&str]) -> Option<&'a str> {
        self.take(|word| words.contains(&word).then_some(word))
    }

    pub(super) fn flag(&mut self, word: &str) -> bool {
        self.one_of(&[word]).is_some()
    }

    pub(super) fn require<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Lowered<T> {
        self.take(read).ok_or_else(|| self.unsupported())
    }

    pub(super) fn ty(&mut self) -> Lowered<Type> {
        self.require(type_named)
    }

    /// A block is a cluster of its own, since kernels that ask for more are refused.
    pub(super) fn space(&mut self) -> Space {
        let space = self.take(|word| match word {
            "global" => Some(Space::Global),
            "shared" | "shared::cta" => Some(Space::Shared),
            "local" => Some(Space::Local),
            "const" => Some(Space::Const),
            "param" | "param::entry" | "param::func" => Some(Space::Param),
            _ => None,
        });
        space.unwrap_or(Space::Generic)
    }

    pub(super) fn vector(&mut self) -> usize {
        let lengths = [("v2", 2), ("v4", 4), ("v8", 8)];
        self.take(|word| lengths.iter().find(|v| v.0 == word)).map_or(1, |v| v.1)
    }

    /// Takes memory order, scope and cache hints, and says whether the access is ordered.
    pub(super) fn ordering(&mut self) -> bool {
        self.one_of(&["cta", "cluster", "gpu", "sys"]);
        self.left.retain(|word| {
            let hints = ["weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt"];
            !(hints.contains(word) || word.starts_with("L1::") || word.starts_with("L2::"))
        });
        self.one_of(&["volatile", "relaxed", "acquire", "release", "acq_rel", "cv"]).is_some()
    }

    /// The operands, less a cache policy, once every word has been taken.
    pub(super) fn finish(&self) -> Lowered<&'a [Operand]> {
        let policy = self.instruction.modifiers().any(|word| word == "L2::cache_hint");
        let operands = &self.instruction.operands;
        let kept = operands.len().saturating_sub(policy.into());
        if self.left.is_empty() { Ok(&operands[..kept]) } else { Err(self.unsupported()) }
    }

    pub(super) fn operands<const N: usize>(&self) -> Lowered<&'a [Operand; N]> {
        self.finish()?.try_into().map_err(|_| self.wrong_operands())
    }

    pub(super) fn unsupported(&self) -> String {
        unsupported(&self.instruction.opcode)
    }

    pub(super) fn wrong_operands(&self) -> String {
        wrong_operands(self.instruction)
    }
}

pub(super) fn wrong_operands(instruction: &Instruction) -> String {
    format!("`{}` does not take these operands", instruction.opcode)
}
