//! A line of the PTX manual's syntax, as data: which words an instruction's name may be made of.

use crate::family::Decoded;
use crate::{ArchId, Instruction, Type};

/// One dotted part of a name.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// Exactly one of these. A form's first slot is its opcode.
    One(&'static [&'static str]),
    /// At most one of these.
    Maybe(&'static [&'static str]),
    /// One of these types. Types must be written in order; modifiers need not.
    Of(&'static [Type]),
}

impl Slot {
    pub(super) fn choices(self) -> usize {
        match self {
            Self::One(words) => words.len(),
            Self::Maybe(words) => words.len() + 1,
            Self::Of(types) => types.len(),
        }
    }

    /// Choice 0 of a [`Self::Maybe`] is no word.
    pub(super) fn word(self, choice: u8) -> Option<&'static str> {
        let choice = usize::from(choice);
        match self {
            Self::One(words) => Some(words[choice]),
            Self::Maybe(words) => choice.checked_sub(1).map(|index| words[index]),
            Self::Of(types) => Some(types[choice].name()),
        }
    }

    fn choose(self, word: &str) -> Option<u8> {
        (0..self.choices() as u8)
            .find(|&choice| self.word(choice).is_some_and(|own| own.eq_ignore_ascii_case(word)))
    }
}

pub(super) const MAX_SLOTS: usize = 7;
/// Which word each slot has.
pub(super) type Choices = [u8; MAX_SLOTS];

pub(crate) type Decoder = fn(Instruction, ArchId) -> Decoded;

/// Every combination of its slots' words. No name belongs to two forms.
pub(crate) struct Form {
    pub(super) slots: &'static [Slot],
    pub(super) first_arch: u32,
    pub(super) decode: Decoder,
    pub(super) exists: fn(Instruction) -> bool,
}

impl Form {
    pub(crate) const fn new(decode: Decoder, slots: &'static [Slot]) -> Self {
        assert!(slots.len() <= MAX_SLOTS);
        Self { slots, first_arch: 50, decode, exists: |_| true }
    }

    pub(crate) const fn since(self, first_arch: u32) -> Self {
        Self { first_arch, ..self }
    }

    /// Leaves out the combinations that PTX does not have.
    pub(crate) const fn only(self, exists: fn(Instruction) -> bool) -> Self {
        Self { exists, ..self }
    }

    pub(super) fn combinations(&self) -> impl Iterator<Item = Choices> {
        let count: usize = self.slots.iter().map(|slot| slot.choices()).product();
        (0..count).map(|mut number| {
            let mut choices = [0; MAX_SLOTS];
            for (choice, slot) in choices.iter_mut().zip(self.slots).rev() {
                *choice = (number % slot.choices()) as u8;
                number /= slot.choices();
            }
            choices
        })
    }

    pub(super) fn recognise(&self, words: &[&str]) -> Option<Choices> {
        let (opcode, rest) = words.split_first()?;
        let mut chosen = [None; MAX_SLOTS];
        chosen[0] = Some(self.slots[0].choose(opcode)?);
        for word in rest {
            let open =
                || self.slots.iter().enumerate().filter(|&(index, _)| chosen[index].is_none());
            let modifiers = open().filter(|(_, slot)| !matches!(slot, Slot::Of(_)));
            let next_type = open().find(|(_, slot)| matches!(slot, Slot::Of(_)));
            let (index, choice) = modifiers
                .chain(next_type)
                .find_map(|(index, slot)| Some((index, slot.choose(word)?)))?;
            chosen[index] = Some(choice);
        }
        let mut slots = self.slots.iter().zip(chosen);
        let complete =
            slots.all(|(slot, choice)| choice.is_some() || matches!(slot, Slot::Maybe(_)));
        complete.then(|| chosen.map(Option::unwrap_or_default))
    }
}
