//! Why PTX did not start, or did not finish.

use std::fmt;

use crate::names::Name;
use crate::{Fault, Report, SourceLine, source_name};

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
        /// `kernel`, `function`, `kernel or function` or `variable`.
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
    /// A binary holds no PTX, is damaged, or unpacks to too much.
    #[error(transparent)]
    Binary(#[from] ptxmath_image::Error),
    /// A name fits several kernels or functions.
    #[error("`{name}` is ambiguous; it could mean{}", lines(.candidates))]
    #[non_exhaustive]
    Ambiguous {
        /// What was asked for.
        name: String,
        /// What it fits.
        candidates: Vec<Candidate>,
    },
    /// A binary has several modules, which begin with these definitions, and none was chosen.
    #[error("the file holds {} PTX modules, which begin with{}", .0.len(), lines(.0))]
    SeveralModules(Vec<Candidate>),
    /// A search of a binary's modules met one that it cannot read. The others still load by number.
    #[error("cannot search module {index}: {reason}")]
    #[non_exhaustive]
    UnreadableModule {
        /// Its number.
        index: usize,
        /// What is wrong with it.
        reason: Box<Error>,
    },
    /// A file has no module of that number.
    #[error("there is no module {index}: the file holds {count}, numbered from 0")]
    #[non_exhaustive]
    NoSuchModule {
        /// What was asked for.
        index: usize,
        /// How many there are.
        count: usize,
    },
    /// The sanitizer found something. Buffers hold what a launch without it would leave.
    #[error(transparent)]
    Hazards(Box<Report>),
}

/// A kernel or function that could have been meant. It displays with its C++ name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Candidate {
    /// Its name in the PTX.
    pub symbol: String,
    /// Which module of a [`ModuleFile`](crate::ModuleFile) defines it, if several were searched.
    pub module: Option<usize>,
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&source_name(&self.symbol))?;
        self.module.map_or(Ok(()), |index| write!(f, " in module {index}"))
    }
}

impl Error {
    pub(crate) fn not_found<'a>(
        kind: &'static str,
        name: &str,
        all: impl Iterator<Item = &'a str>,
    ) -> Self {
        let wanted = Name::new(name).identifier().to_lowercase();
        let (alike, others): (Vec<_>, Vec<_>) =
            all.map(str::to_owned).partition(|known| known.to_lowercase().contains(&wanted));
        let candidates = if alike.is_empty() { others } else { alike };
        Self::NotFound { kind, name: name.to_owned(), candidates }
    }
}

fn bracketed(origin: &Option<SourceLine>) -> String {
    origin.as_ref().map_or_else(String::new, |origin| format!(" ({origin})"))
}

fn alternatives(symbols: &[String]) -> String {
    const SHOWN: usize = 8;
    let names: Vec<_> = symbols.iter().take(SHOWN).map(|symbol| source_name(symbol)).collect();
    match symbols.len() {
        0 => "it has none at all".to_owned(),
        1..=SHOWN => format!("it has {}", names.join(", ")),
        count => format!("it has {} and {} more", names.join(", "), count - SHOWN),
    }
}

fn lines(candidates: &[Candidate]) -> String {
    const SHOWN: usize = 40;
    let shown = candidates.iter().take(SHOWN).map(|candidate| format!("\n  {candidate}"));
    let rest =
        (candidates.len() > SHOWN).then(|| format!("\n  and {} more", candidates.len() - SHOWN));
    shown.chain(rest).collect()
}
