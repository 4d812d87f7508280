//! The one list of instructions, which drives every front end. The families fill it.

mod form;
mod nearest;

use core::fmt;
use core::str::FromStr;

use form::{Choices, MAX_SLOTS};
pub(crate) use form::{Form, Slot};
pub(crate) use nearest::DidYouMean;

use crate::family::{Decoded, FAMILIES};
use crate::{ArchId, DEFAULT_ARCH, Error, Evaluator, Type, Types};

/// A PTX instruction with its modifiers and types, such as `fma.rz.ftz.f32`.
///
/// It parses from its PTX spelling, in any letter case and with its modifiers in any order, and
/// displays in the manual's order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction {
    family: u8,
    form: u8,
    choices: Choices,
}

fn forms() -> impl Iterator<Item = (u8, u8, &'static Form)> {
    (0..).zip(FAMILIES).flat_map(|(family, forms)| {
        (0..).zip(*forms).map(move |(index, form)| (family, index, form))
    })
}

impl Instruction {
    /// Every instruction that ptxmath computes, the approximate ones first.
    pub fn all() -> impl Iterator<Item = Self> {
        forms().flat_map(|(family, index, form)| {
            let instructions =
                form.combinations().map(move |choices| Self { family, form: index, choices });
            instructions.filter(|&instruction| (form.exists)(instruction))
        })
    }

    /// The first part of the name: `fma` for `fma.rz.ftz.f32`.
    pub fn opcode(self) -> &'static str {
        self.words().next().unwrap_or_default()
    }

    /// The source operands in PTX order. An immediate is one like any other, and a carry comes last.
    pub fn operands(self) -> Types {
        self.decode(DEFAULT_ARCH).operands
    }

    /// The destination, and then the carry for a `.cc` instruction.
    pub fn results(self) -> Types {
        self.decode(DEFAULT_ARCH).results
    }

    /// Whether PTX only bounds the error, and leaves the bits to the hardware.
    pub fn is_approximate(self) -> bool {
        self.has("approx") || self.has("full")
    }

    /// Whether the result, when several operands are NaN, may be any one of them.
    ///
    /// f64 arithmetic passes on a NaN operand's sign and payload, and ptxas chooses the order of
    /// the operands. With at most one NaN operand, every bit of the result is certain.
    pub fn nan_depends_on_operand_order(self) -> bool {
        let opcodes = ["add", "sub", "mul", "fma", "mad", "div", "min", "max"];
        opcodes.contains(&self.opcode()) && self.ty(0) == Type::F64
    }

    /// The oldest architecture that has the instruction, or sm_50 where an older one does.
    pub fn first_arch(self) -> ArchId {
        ArchId::plain(self.form().first_arch)
    }

    /// Decodes the instruction as `arch` computes it.
    ///
    /// # Errors
    /// If `arch` is older than [`Self::first_arch`].
    pub fn on(self, arch: ArchId) -> Result<Evaluator, Error> {
        self.require(arch)?;
        Ok(Evaluator::new(self, self.decode(arch)))
    }

    pub(crate) fn require(self, arch: ArchId) -> Result<(), Error> {
        if arch.number() < self.form().first_arch {
            return Err(Error::Unavailable { instruction: self, arch });
        }
        Ok(())
    }

    pub(crate) fn from_words<'a>(words: impl Iterator<Item = &'a str>) -> Option<Self> {
        let (mut list, mut length) = ([""; MAX_SLOTS], 0);
        for word in words {
            *list.get_mut(length)? = word;
            length += 1;
        }
        forms().find_map(|(family, index, form)| {
            let instruction =
                Self { family, form: index, choices: form.recognise(&list[..length])? };
            (form.exists)(instruction).then_some(instruction)
        })
    }

    pub(crate) fn has(self, word: &str) -> bool {
        self.words().any(|own| own == word)
    }

    /// The value beside the first of `options` that is a word of the name.
    pub(crate) fn choose<T: Copy>(self, options: &[(&str, T)]) -> Option<T> {
        options.iter().find(|(word, _)| self.has(word)).map(|&(_, value)| value)
    }

    /// The name's type number `index`, or its last if it has fewer.
    pub(crate) fn ty(self, index: usize) -> Type {
        let types =
            self.form().slots.iter().zip(self.choices).filter_map(|(slot, choice)| match slot {
                Slot::Of(types) => Some(types[usize::from(choice)]),
                _ => None,
            });
        types.take(index + 1).last().unwrap_or(Type::B32)
    }

    fn form(self) -> &'static Form {
        &FAMILIES[usize::from(self.family)][usize::from(self.form)]
    }

    fn words(self) -> impl Iterator<Item = &'static str> {
        self.form().slots.iter().zip(self.choices).filter_map(|(slot, choice)| slot.word(choice))
    }

    fn decode(self, arch: ArchId) -> Decoded {
        (self.form().decode)(self, arch)
    }
}

impl FromStr for Instruction {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == ';');
        Self::from_words(name.split('.'))
            .ok_or_else(|| Error::UnknownInstruction { name: name.into() })
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Joined first, so that a width in the format string pads the whole name.
        let (mut name, mut length) = ([b'.'; 64], 0);
        for word in self.words() {
            name[length..length + word.len()].copy_from_slice(word.as_bytes());
            length += word.len() + 1;
        }
        f.pad(str::from_utf8(&name[..length - 1]).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
