//! Why PTX did not start, or did not finish.

use crate::{Fault, SourceLine};

/// Any failure of this crate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not PTX.
    #[error(transparent)]
    Syntax(#[from] ptxmath_syntax::Error),
    /// No GPU of the chosen architecture would run this module.
    #[error(transparent)]
    Architecture(#[from] ptxmath_arch::Incompatible),
    /// The module has nothing of that name and kind.
    #[error("the module has no {kind} `{name}`; {}", alternatives(.candidates))]
    #[non_exhaustive]
    NotFound {
        /// `kernel`, `function` or `variable`.
        kind: &'static str,
        /// What was asked for.
        name: String,
        /// The names of that kind which contain it, or else all of them.
        candidates: Vec<String>,
    },
    /// The code needs something that this crate lacks, is not valid PTX, or is past a limit.
    /// Nothing has run.
    #[error("`{function}`, line {line}{}: {reason}", bracketed(.origin))]
    #[non_exhaustive]
    Refused {
        /// The kernel or function that holds the line.
        function: String,
        /// The PTX line, from 1.
        line: u32,
        /// What is wrong, with the instruction's name.
        reason: String,
        /// The line that it was compiled from, if the PTX says.
        origin: Option<SourceLine>,
    },
    /// The arguments or the shape of the launch do not suit the code. Nothing has run.
    #[error("`{function}`, line {line}: {reason}")]
    #[non_exhaustive]
    Arguments {
        /// The kernel or function.
        function: String,
        /// The line that declares it, or the parameter.
        line: u32,
        /// What is wrong.
        reason: String,
    },
    /// A thread went wrong. Buffers hold what was written until then.
    #[error(transparent)]
    Fault(Box<Fault>),
    /// The flag given to [`Control::cancel_on`](crate::Control::cancel_on) was set.
    #[error("cancelled")]
    Cancelled,
    /// A buffer cannot be placed or allocated, or an address names none. Nothing has run.
    #[error("{0}")]
    Memory(String),
}

impl Error {
    pub(crate) fn not_found<'a>(
        kind: &'static str,
        name: &str,
        all: impl Iterator<Item = &'a str>,
    ) -> Self {
        let wanted = name.trim().to_lowercase();
        let (alike, others): (Vec<_>, Vec<_>) =
            all.map(str::to_owned).partition(|known| known.to_lowercase().contains(&wanted));
        let candidates = if alike.is_empty() { others } else { alike };
        Self::NotFound { kind, name: name.to_owned(), candidates }
    }
}

fn bracketed(origin: &Option<SourceLine>) -> String {
    origin.as_ref().map_or_else(String::new, |origin| format!(" ({origin})"))
}

fn alternatives(names: &[String]) -> String {
    const SHOWN: usize = 8;
    match names.len() {
        0 => "it has none at all".to_owned(),
        1..=SHOWN => format!("it has {}", names.join(", ")),
        count => format!("it has {} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}
