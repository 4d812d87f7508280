//! Why a capture did not open, or a replay did not reach a verdict.

use std::path::PathBuf;

use crate::limits::MAX_NAME_BYTES;

/// Any failure of this crate. A differing bit is none: it is a [`Mismatch`](crate::Mismatch).
///
/// What it displays is safe for a terminal, whatever the capture holds.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file that the caller named cannot be read.
    #[error("cannot read {}: {}", .path.display(), printable(&.reason.to_string()))]
    #[non_exhaustive]
    Read {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong.
        reason: std::io::Error,
    },
    /// The file is no capture, or is cut, altered or inconsistent.
    #[error("not a valid capture: {}", printable(.0))]
    Invalid(String),
    /// The capture is past one of the [`limits`](crate::limits), or the host's memory.
    #[error("the capture is too large: {}", printable(.0))]
    TooLarge(String),
    /// The options do not suit the capture: a weight is missing, or an input has another shape.
    #[error("{}", printable(.0))]
    Options(String),
    /// The result would rest on something that is not recomputed.
    #[error("{}", printable(.0))]
    Refused(String),
    /// A kernel cannot be run, or faulted.
    #[error("step {step}: {}", printable(&.reason.to_string()))]
    #[non_exhaustive]
    Kernel {
        /// The step that launches it.
        step: usize,
        /// What the executor says.
        reason: Box<ptxmath_exec::Error>,
    },
    /// The flag given to [`Options::cancel_on`](crate::Options::cancel_on) was set.
    #[error("cancelled")]
    Cancelled,
}

/// Whether it shows as itself, and cannot move the cursor or reorder the text around it.
pub(crate) fn is_printable(character: char) -> bool {
    // A combining mark is escaped only at the start of a string.
    matches!(character, '\\' | '\'' | '"') || format!("a{character}").escape_debug().count() == 2
}

/// Text that may come from a capture, as one line of bounded length.
pub(crate) fn printable(text: &str) -> String {
    let mut rest = text.chars();
    let mut shown = String::new();
    for character in rest.by_ref().take(4 * MAX_NAME_BYTES) {
        if is_printable(character) {
            shown.push(character);
        } else {
            shown.extend(character.escape_default());
        }
    }
    if rest.next().is_some() { shown + "..." } else { shown }
}

/// Returns this variant of [`Error`], with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $variant:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$variant(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
