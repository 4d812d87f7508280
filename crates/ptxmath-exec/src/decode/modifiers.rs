//! Takes an opcode apart. A word that nothing takes makes the instruction unsupported.

use ptxmath_syntax::{Instruction, Operand};

use super::types::Expect;
use super::{Decoded, unsupported};
use crate::ir::{Order, Scope, Space};

pub(super) struct Modifiers<'a> {
    pub(super) instruction: &'a Instruction,
    left: Vec<&'a str>,
    /// The last operand is a cache policy.
    has_policy: bool,
}

impl<'a> Modifiers<'a> {
    pub(super) fn new(instruction: &'a Instruction) -> Self {
        Self { instruction, left: instruction.modifiers().collect(), has_policy: false }
    }

    pub(super) fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (at, value) = self.left.iter().enumerate().find_map(|(at, w)| Some((at, read(w)?)))?;
        self.left.remove(at);
        Some(value)
    }

    /// What the one of these words that is there stands for.
    pub(super) fn choice<T: Copy>(&mut self, words: &[(&str, T)]) -> Option<T> {
        self.take(|word| words.iter().find(|choice| choice.0 == word)).map(|choice| choice.1)
    }

    pub(super) fn one_of(&mut self, words: &[&str]) -> Option<&'a str> {
        self.take(|word| words.contains(&word).then_some(word))
    }

    pub(super) fn flag(&mut self, word: &str) -> bool {
        self.one_of(&[word]).is_some()
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.left.contains(&word)
    }

    pub(super) fn require_all(&mut self, words: &[&str]) -> Decoded {
        if words.iter().all(|word| self.flag(word)) { Ok(()) } else { Err(self.unsupported()) }
    }

    pub(super) fn require<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Decoded<T> {
        self.take(read).ok_or_else(|| self.unsupported())
    }

    pub(super) fn ty(&mut self) -> Decoded<Expect> {
        self.require(Expect::named)
    }

    pub(super) fn space(&mut self) -> Space {
        let space = self.take(|word| match word {
            "global" => Some(Space::Global),
            "shared" | "shared::cta" => Some(Space::Shared),
            "shared::cluster" => Some(Space::Cluster),
            "local" => Some(Space::Local),
            "const" => Some(Space::Const),
            "param" | "param::entry" | "param::func" => Some(Space::Param),
            _ => None,
        });
        space.unwrap_or(Space::Generic)
    }

    pub(super) fn vector(&mut self) -> usize {
        self.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }

    pub(super) fn scope(&mut self) -> Option<Scope> {
        use Scope::*;
        self.choice(&[("cta", Block), ("cluster", Cluster), ("gpu", Gpu), ("sys", System)])
    }

    /// The order, if it is one that the instruction can have.
    pub(super) fn order(&mut self, allowed: &[Order]) -> Option<Order> {
        let order = |word| match word {
            "weak" => Some(Order::Weak),
            "volatile" => Some(Order::Volatile),
            "relaxed" => Some(Order::Relaxed),
            "acquire" => Some(Order::Acquire),
            "release" => Some(Order::Release),
            "acq_rel" => Some(Order::AcquireRelease),
            "sc" => Some(Order::SequentiallyConsistent),
            _ => None,
        };
        self.take(|word| order(word).filter(|order| allowed.contains(order)))
    }

    /// Takes the hints on eviction and prefetching, which change no result.
    pub(super) fn cache_hints(&mut self) {
        let priorities =
            ["evict_normal", "evict_unchanged", "evict_first", "evict_last", "no_allocate"];
        for level in ["L1::", "L2::"] {
            self.take(|word| word.strip_prefix(level).filter(|rest| priorities.contains(rest)));
        }
        self.one_of(&["L2::64B", "L2::128B", "L2::256B"]);
        self.has_policy = self.flag("L2::cache_hint");
    }

    /// The operands, less a cache policy, once every word has been taken.
    pub(super) fn finish(&self) -> Decoded<&'a [Operand]> {
        let operands = &self.instruction.operands;
        let kept = operands.len().saturating_sub(self.has_policy.into());
        if self.left.is_empty() { Ok(&operands[..kept]) } else { Err(self.unsupported()) }
    }

    pub(super) fn operands<const N: usize>(&self) -> Decoded<&'a [Operand; N]> {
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
