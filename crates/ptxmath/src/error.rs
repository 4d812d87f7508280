//! What can go wrong, with the offending text and no allocation.

use core::fmt;

use crate::registry::DidYouMean;
use crate::{ArchId, Backend, Instruction, Type};

/// Why an instruction could not be named or evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// The name is not in the registry, whether or not PTX has it.
    #[error("`{name}` is not an instruction that ptxmath computes{}", DidYouMean(name.as_str()))]
    #[non_exhaustive]
    UnknownInstruction { name: Excerpt },
    /// The architecture lacks the instruction, or is older than sm_50, which ptxmath starts at.
    #[error("{instruction} is not available on {arch}: it needs {} or newer", instruction.first_arch())]
    #[non_exhaustive]
    Unavailable { instruction: Instruction, arch: ArchId },
    /// The name is no back end, or one that this CPU cannot run.
    #[error("`{name}` is not a back end that this CPU can run; it has {}", AvailableBackends)]
    #[non_exhaustive]
    UnknownBackend { name: Excerpt },
    /// Too many or too few operands.
    #[error("{instruction} takes {} operand(s), not {found}", instruction.operands().len())]
    #[non_exhaustive]
    OperandCount { instruction: Instruction, found: usize },
    /// Too many or too few result columns.
    #[error("{instruction} gives {} result(s), not {found}", instruction.results().len())]
    #[non_exhaustive]
    ResultCount { instruction: Instruction, found: usize },
    /// A column's elements are not as wide as its type.
    #[error("{instruction} needs a column of {}-byte elements for a {expected}, not {found}-byte ones", expected.bytes())]
    #[non_exhaustive]
    ColumnWidth { instruction: Instruction, expected: Type, found: usize },
    /// The columns are not all of one length.
    #[error("{instruction} was given columns of {first} and of {other} elements")]
    #[non_exhaustive]
    ColumnLength { instruction: Instruction, first: usize, other: usize },
    /// An operand has bits set above its type's width.
    #[error("{bits:#x} does not fit the {expected} operand of {instruction}")]
    #[non_exhaustive]
    OperandTooWide { instruction: Instruction, expected: Type, bits: u64 },
}

struct AvailableBackends;

impl fmt::Display for AvailableBackends {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, backend) in Backend::available().enumerate() {
            write!(f, "{}{backend}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

/// The start of a text that an [`Error`] is about. It displays with `...` if it was cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Excerpt {
    bytes: [u8; Self::CAPACITY],
    length: u8,
    cut: bool,
}

impl Excerpt {
    /// More than the longest instruction name.
    const CAPACITY: usize = 62;

    /// The text, or as much of it as was kept.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).unwrap_or_default()
    }
}

impl From<&str> for Excerpt {
    fn from(text: &str) -> Self {
        let length = text.floor_char_boundary(Self::CAPACITY);
        let mut bytes = [0; Self::CAPACITY];
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        Self { bytes, length: length as u8, cut: length < text.len() }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.as_str().escape_debug(), if self.cut { "..." } else { "" })
    }
}

impl fmt::Debug for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}
