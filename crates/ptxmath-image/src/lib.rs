#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod elf;
mod extract;
mod fatbin;
mod ptx;

use std::ops::Range;

pub use extract::{EmbeddedPtx, MAX_PTX_BYTES, MAX_TOTAL_PTX_BYTES, find_ptx};
use fatbin::Role;
use ptxmath_arch::{Code, ParseError, Problem, PtxVersion};

const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const WINDOWS_MAGIC: &[u8] = b"MZ";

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

/// Why a file's architectures cannot be named, or its PTX extracted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is of another kind.
    #[error("not PTX (which begins with .version), a cubin, a fatbin or an ELF file")]
    Foreign,
    /// The file is an `ar` archive, whose members are not read.
    #[error("it is a static library; unpack it with `ar x`, and use its objects")]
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
    /// The file has GPU code, of these kinds, but none of it is PTX.
    #[error(
        "the file holds no PTX, only {}; nvcc keeps PTX with `-arch=sm_XX` or `code=compute_XX`, \
         and a .cubin file has it if built with line information",
        listed(.0)
    )]
    NoPtx(Vec<Code>),
    /// PTX would be past [`MAX_PTX_BYTES`] or [`MAX_TOTAL_PTX_BYTES`] once unpacked.
    #[error("its PTX unpacks to {bytes} bytes, and the limit is {} MiB", limit >> 20)]
    TooLarge {
        /// The size that the file states.
        bytes: u64,
        /// The limit that it passes.
        limit: u64,
    },
}

fn listed(codes: &[Code]) -> String {
    let describe = |code: &Code| match code {
        Code::Cubin(arch) => format!("a cubin for {arch}"),
        Code::Lto(arch) => format!("LTO code for {arch}"),
        other => other.to_string(),
    };
    codes.iter().map(describe).collect::<Vec<_>>().join(", ")
}

impl Error {
    fn bad_arch(number: u32, problem: Problem) -> Self {
        Self::Damaged(format!("architecture {number}: {problem}"))
    }
}

/// Whether a file that begins with these eight bytes or more is a compiler's binary, and no text.
pub fn is_binary(start: &[u8]) -> bool {
    let magics = [&object::elf::ELFMAG, &fatbin::MAGIC, ARCHIVE_MAGIC, WINDOWS_MAGIC];
    magics.iter().any(|magic| start.starts_with(magic))
}

/// The device code in a file. A success holds at least one image.
///
/// Images are in the file's order, except that those in nvcc's own section of an ELF file come first.
pub fn inspect(file: &[u8]) -> Result<Vec<Image>, Error> {
    Ok(Contents::read(file)?.images().cloned().collect())
}

/// What one pass over a file finds.
enum Contents<'a> {
    Ptx(Image),
    /// With the copy of each source file's PTX that it keeps for debuggers.
    Cubin(Image, Vec<EmbeddedPtx<'a>>),
    Fatbins(fatbin::Entries<'a>),
}

impl<'a> Contents<'a> {
    fn read(file: &'a [u8]) -> Result<Self, Error> {
        let contents = if file.starts_with(&object::elf::ELFMAG) {
            elf::read(file)?
        } else if file.starts_with(&fatbin::MAGIC) {
            let mut entries = fatbin::Entries::new(file);
            entries.read_row(0..file.len(), Role::Loaded)?;
            Self::Fatbins(entries)
        } else if file.starts_with(ARCHIVE_MAGIC) {
            return Err(Error::StaticLibrary);
        } else {
            Self::Ptx(ptx::read(file)?)
        };
        let is_empty = contents.images().next().is_none();
        if is_empty { Err(Error::NoDeviceCode) } else { Ok(contents) }
    }

    fn images(&self) -> Box<dyn Iterator<Item = &Image> + '_> {
        match self {
            Self::Ptx(image) | Self::Cubin(image, _) => Box::new(std::iter::once(image)),
            Self::Fatbins(entries) => Box::new(entries.images()),
        }
    }
}
