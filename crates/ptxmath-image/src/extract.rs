//! Takes PTX out of a binary.

use std::collections::HashSet;
use std::fmt::{self, Display};

use ptxmath_arch::{ArchId, ComputeCapability};
use ruzstd::decoding::FrameDecoder;

use crate::{Contents, Error};

/// The most that one module may unpack to.
pub const MAX_PTX_BYTES: u64 = 64 << 20;
/// The most that the modules which [`find_ptx`] chooses may unpack to together.
pub const MAX_TOTAL_PTX_BYTES: u64 = 4 << 30;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Packing {
    Plain,
    Lz4,
    Zstd,
    /// A cubin's copy for debuggers, in which a NUL ends each line.
    Listing,
}

/// A PTX module inside a binary, not yet unpacked.
#[derive(Clone)]
pub struct EmbeddedPtx<'a> {
    arch: ArchId,
    packed: &'a [u8],
    packing: Packing,
    unpacked_size: u64,
    fmad: bool,
}

impl<'a> EmbeddedPtx<'a> {
    /// `options` holds the command line of ptxas.
    pub(crate) fn new(
        arch: ArchId,
        packed: &'a [u8],
        packing: Packing,
        unpacked_size: u64,
        options: &[u8],
    ) -> Self {
        Self { arch, packed, packing, unpacked_size, fmad: allows_fmad(options) }
    }

    pub(crate) fn listing(arch: ArchId, lines: &'a [u8], options: &[u8]) -> Self {
        Self::new(arch, lines, Packing::Listing, lines.len() as u64, options)
    }

    /// False if the binary records that ptxas gets `--fmad=false` or `-O0`. Older cubins record no
    /// options.
    pub fn fmad(&self) -> bool {
        self.fmad
    }

    /// The PTX. Its lines have the numbers that they had when it was compiled.
    pub fn text(&self) -> Result<String, Error> {
        if self.unpacked_size > MAX_PTX_BYTES {
            return Err(Error::TooLarge { bytes: self.unpacked_size, limit: MAX_PTX_BYTES });
        }
        let text = match self.packing {
            Packing::Plain => self.packed.to_vec(),
            Packing::Lz4 => self.unpack(lz4_flex::block::decompress_into)?,
            Packing::Zstd => self.unpack(|from, to| FrameDecoder::new().decode_all(from, to))?,
            Packing::Listing => {
                self.packed.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect()
            }
        };
        Ok(String::from_utf8_lossy(&text).trim_end_matches('\0').to_owned())
    }

    /// The decoder gets only the room that the header states, whatever the stream would make.
    fn unpack<E: Display>(
        &self,
        decode: impl FnOnce(&[u8], &mut [u8]) -> Result<usize, E>,
    ) -> Result<Vec<u8>, Error> {
        let mut text = vec![0; self.unpacked_size as usize];
        let problem = match decode(self.packed, &mut text) {
            Ok(size) if size == text.len() => return Ok(text),
            Ok(size) => format!("it has {size}"),
            Err(error) => error.to_string(),
        };
        Err(Error::Damaged(format!("its PTX does not unpack to {} bytes: {problem}", text.len())))
    }
}

impl fmt::Debug for EmbeddedPtx<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmbeddedPtx").field("arch", &self.arch).finish_non_exhaustive()
    }
}

/// ptxas does not fuse with `--fmad=false` or `-O0`, in any spelling. An option's last value counts.
fn allows_fmad(options: &[u8]) -> bool {
    let options = String::from_utf8_lossy(options).replace("-O", "-O ");
    let words: Vec<_> = options.split(['\0', ' ', '=']).filter(|word| !word.is_empty()).collect();
    let value = |names: [&str; 2]| {
        words.windows(2).rfind(|pair| names.contains(&pair[0])).map(|pair| pair[1])
    };
    value(["-fmad", "--fmad"]) != Some("false") && value(["-O", "--opt-level"]) != Some("0")
}

/// The PTX modules of a cubin, a fatbin or a host's ELF file: at least one, in the order of
/// [`inspect`](crate::inspect).
///
/// Where a module was compiled for several architectures, this is the closest version that runs on
/// `device`, or the oldest if none does.
pub fn find_ptx(file: &[u8], device: ComputeCapability) -> Result<Vec<EmbeddedPtx<'_>>, Error> {
    let contents = Contents::read(file)?;
    let modules = match &contents {
        Contents::Fatbins(entries) => entries.ptx()?,
        Contents::Cubin(_, listings) => listings.iter().map(|ptx| vec![ptx.clone()]).collect(),
        Contents::Ptx(image) => {
            let size = file.len() as u64;
            vec![vec![EmbeddedPtx::new(image.code.arch(), file, Packing::Plain, size, &[])]]
        }
    };
    let choose = |versions: &Vec<EmbeddedPtx<'_>>| {
        let closest = device.select_tuning(versions.iter().map(|ptx| ptx.arch).zip(0..));
        let oldest = || (0..versions.len()).min_by_key(|&at| versions[at].arch.number());
        closest.map(|(_, at)| at).or_else(oldest)
    };
    let chosen: Vec<_> =
        modules.iter().filter_map(|versions| Some(versions[choose(versions)?].clone())).collect();
    if chosen.is_empty() {
        let mut seen = HashSet::new();
        let kinds = contents.images().map(|image| image.code).filter(|&code| seen.insert(code));
        return Err(Error::NoPtx(kinds.collect()));
    }
    match chosen.iter().map(|ptx| ptx.unpacked_size).fold(0, u64::saturating_add) {
        bytes if bytes > MAX_TOTAL_PTX_BYTES => {
            Err(Error::TooLarge { bytes, limit: MAX_TOTAL_PTX_BYTES })
        }
        _ => Ok(chosen),
    }
}
