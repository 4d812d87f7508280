use crate::{MAX_BYTES, MAX_DEPTH, MAX_NODES, Span};

/// Why a text is not PTX, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {kind}", span.line, span.column)]
#[non_exhaustive]
pub struct Error {
    /// What is wrong.
    pub kind: ErrorKind,
    /// The token at fault.
    pub span: Span,
}

/// What is wrong with a text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The grammar has no place for this token.
    #[error("expected {expected}, found {found}")]
    Unexpected {
        /// What could stand here.
        expected: String,
        /// What does, quoted and cut short.
        found: String,
    },
    /// The grammar is kept but the value is impossible, such as a division by zero.
    #[error("{0}")]
    Invalid(String),
    /// The text is longer than [`MAX_BYTES`].
    #[error("the text is longer than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLong,
    /// The text nests deeper than [`MAX_DEPTH`].
    #[error("the nesting is deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    /// The module holds more than [`MAX_NODES`].
    #[error("the module has more statements, operands and values than the limit of {MAX_NODES}")]
    TooManyNodes,
}
