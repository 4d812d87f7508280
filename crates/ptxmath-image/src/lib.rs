#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod elf;
mod fatbin;
mod ptx;

use std::ops::Range;

use ptxmath_arch::{Code, ParseError, Problem, PtxVersion};

/// One piece of device code in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// Its form, and what it was compiled for.
    pub code: Code,
    /// The `.version`, for PTX.
    pub ptx_version: Option<PtxVersion>,
    /// Where it lies in the file. In a fatbin those bytes may be compressed.
    pub bytes: Range<usize>,
    /// Which of the file's fatbins holds it, from 0. A library has one for each source file, and
    /// a device chooses an image from each.
    pub fatbin: usize,
}

/// Why a file's architectures cannot be named.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is of another kind.
    #[error("not PTX (which begins with .version), a cubin, a fatbin or an ELF file")]
    Foreign,
    /// The file is an `ar` archive, whose members are not read.
    #[error("it is a static library; unpack it with `ar x`, and inspect its objects")]
    StaticLibrary,
    /// The file is a fatbin or a host's ELF file with no GPU code in it.
    #[error("the file holds no GPU code")]
    NoDeviceCode,
    /// The file ends inside the named part.
    #[error("the file is truncated: it ends inside {0}")]
    Truncated(&'static str),
    /// The file contradicts its format.
    #[error("the file is damaged or truncated: {0}")]
    Damaged(String),
    /// The file is of a version of its format that this crate has not seen.
    #[error("unknown {what} {version}")]
    UnknownVersion {
        /// Which format.
        what: &'static str,
        /// The version that the file states.
        version: u16,
    },
    /// A PTX file's `.version` or `.target` is invalid.
    #[error("bad PTX header: {0}")]
    Header(ParseError),
}

impl Error {
    fn bad_arch(number: u32, problem: Problem) -> Self {
        Self::Damaged(format!("architecture {number}: {problem}"))
    }
}

/// The device code in a file, in the file's order. A success holds at least one image.
pub fn inspect(file: &[u8]) -> Result<Vec<Image>, Error> {
    let images = if file.starts_with(&object::elf::ELFMAG) {
        elf::read(file)?
    } else if file.starts_with(&fatbin::MAGIC) {
        fatbin::read(file, 0..file.len())?
    } else if file.starts_with(b"!<arch>\n") {
        return Err(Error::StaticLibrary);
    } else {
        vec![ptx::read(file)?]
    };
    if images.is_empty() { Err(Error::NoDeviceCode) } else { Ok(images) }
}
