//! Why a text was refused, and where.

use core::fmt;
use core::ops::Range;

use crate::short_text::ShortText;
use crate::{ArchId, ComputeCapability, Incompatible};

/// A text that names no architecture or version. It points at the offending item.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ParseError {
    item: ShortText,
    span: Range<usize>,
    problem: Problem,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.item.as_str().trim().is_empty() {
            write!(f, "`{}`: ", self.item)?;
        }
        self.problem.fmt(f)
    }
}

impl ParseError {
    /// `item` must be a slice of `text`.
    pub(crate) fn new(text: &str, item: &str, problem: Problem) -> Self {
        let start = item.as_ptr().addr() - text.as_ptr().addr();
        Self { item: ShortText::new(item), span: start..start + item.len(), problem }
    }

    /// Where the offending item lies in the parsed text, in bytes.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// What is wrong with the item.
    pub fn problem(&self) -> Problem {
        self.problem
    }
}

/// What is wrong with an architecture or a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The text holds no item.
    #[error("no architecture is named")]
    Empty,
    /// The item follows none of the known spellings.
    #[error("not an architecture; write one like sm_90, sm_90a, compute_90, 9.0 or 90")]
    Unrecognized,
    /// The number is no compute capability from 1.0 to 99.9.
    #[error("not a compute capability: the major number is 1 to 99 and the minor one digit")]
    OutOfRange,
    /// Such as `sm_80a`.
    #[error("architecture-specific (`a`) targets begin with sm_90a")]
    SpecificTooOld,
    /// Such as `sm_90f`.
    #[error("family-specific (`f`) targets begin with sm_100f")]
    FamilyTooOld,
    /// Such as `8,6`.
    #[error("could be one number with a decimal comma or two; write 8.6 or 8.0,6.0")]
    DecimalComma,
    /// Such as `90.0`: the number of a known architecture, written as a float.
    #[error("the point is misplaced; did you mean {0}?")]
    MisplacedPoint(ComputeCapability),
    /// One architecture was wanted, and the text names at least these two.
    #[error("names both {0} and {1}, where one architecture is needed")]
    Several(ArchId, ArchId),
    /// One architecture was wanted, and the text is `native`, `all` or `all-major`.
    #[error("depends on the machine; name an architecture such as sm_90")]
    Unresolved,
    /// An nvcc option lacks a part.
    #[error("incomplete; write -gencode arch=compute_90,code=sm_90 or -arch=sm_90")]
    IncompleteOption,
    /// In an nvcc option, `code` cannot be built from `arch`.
    #[error("cannot be built from its `arch`: {0}")]
    NotBuildable(Incompatible),
    /// In an nvcc option, `arch` is a real architecture, though a `code` goes with it.
    #[error("beside `code`, nvcc takes only a virtual architecture, such as {}", .0.virtual_name())]
    NotVirtual(ArchId),
    /// In an nvcc option, `code` is PTX for another architecture than this, its `arch`.
    #[error("nvcc keeps only the PTX of its `arch`, which is {}", .0.virtual_name())]
    OtherPtx(ArchId),
    /// In an nvcc option, `arch` has the `f` suffix and its LTO `code` does not.
    #[error("LTO code from an `arch` with the `f` suffix needs that suffix too")]
    NeedsFamilyLto,
    /// In an nvcc option, this `code` has the `f` suffix and its `arch` is of an earlier generation.
    #[error("nvcc 13.0 builds it only from its own family; write arch={}", .0.virtual_name())]
    ForeignArch(ArchId),
    /// A version is not `MAJOR.MINOR`.
    #[error("not a version; write one like 8.7")]
    NotAVersion,
}
