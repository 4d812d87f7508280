//! Fatbins: a header, then entries that each have a header and a payload. Little-endian.

use std::ops::Range;

use ptxmath_arch::{ArchId, Code, PtxVersion, Suffix};

use crate::extract::Packing;
use crate::{EmbeddedPtx, Error, Image};

pub(crate) const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();

/// Where the fields lie. Both kinds of header have the same two sizes in different places.
struct Layout {
    part: &'static str,
    least_header_size: usize,
    header_size: Range<usize>,
}

const CONTAINER: Layout = Layout { part: "a fatbin", least_header_size: 0x10, header_size: 6..8 };
const ENTRY: Layout = Layout { part: "a fatbin entry", least_header_size: 0x30, header_size: 4..8 };
const PAYLOAD_SIZE: Range<usize> = 8..0x10;
const CONTAINER_VERSION: Range<usize> = 4..6;
const KIND: Range<usize> = 0..2;
const COMPRESSED_SIZE: Range<usize> = 0x10..0x14;
/// Where the header has the offset and the length of the options for ptxas, or 0.
const OPTIONS_PLACE: Range<usize> = 0x14..0x18;
const MINOR_VERSION: usize = 0x18;
const MAJOR_VERSION: usize = 0x1a;
const SM_NUMBER: Range<usize> = 0x1c..0x20;
const FLAGS: Range<usize> = 0x28..0x2c;
const UNPACKED_SIZE: Range<usize> = 0x38..0x40;
const FLAG_LZ4: u64 = 1 << 13;
const FLAG_ZSTD: u64 = 1 << 15;
const FLAG_SPECIFIC: u64 = 1 << 20;
const FLAG_FAMILY: u64 = 1 << 21;

fn field(header: &[u8], bytes: Range<usize>) -> u64 {
    header[bytes].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The header at the start of `within`, and where its payload lies.
fn split<'a>(
    file: &'a [u8],
    within: Range<usize>,
    layout: &Layout,
) -> Result<(&'a [u8], Range<usize>), Error> {
    let truncated = Error::Truncated(layout.part);
    let Some(header) = file[within.clone()].get(..layout.least_header_size) else {
        return Err(truncated);
    };
    let header_size = field(header, layout.header_size.clone());
    if header_size < header.len() as u64 {
        return Err(Error::Damaged(format!("{} has a {header_size}-byte header", layout.part)));
    }
    match header_size.checked_add(field(header, PAYLOAD_SIZE)) {
        Some(size) if size <= within.len() as u64 => {
            let payload = within.start + header_size as usize..within.start + size as usize;
            Ok((&file[within.start..payload.start], payload))
        }
        _ => Err(truncated),
    }
}

/// What a fatbin is in a file for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// A device may load its images.
    Loaded,
    /// It was input to the linker, and only its PTX is still of use.
    Linked,
}

struct Entry<'a> {
    image: Image,
    header: &'a [u8],
    role: Role,
}

/// The device code of the fatbins that were found in a file.
pub(crate) struct Entries<'a> {
    file: &'a [u8],
    entries: Vec<Entry<'a>>,
    fatbin_count: usize,
}

impl<'a> Entries<'a> {
    pub(crate) fn new(file: &'a [u8]) -> Self {
        Self { file, entries: Vec::new(), fatbin_count: 0 }
    }

    pub(crate) fn images(&self) -> impl Iterator<Item = &Image> {
        self.entries.iter().filter(|entry| entry.role == Role::Loaded).map(|entry| &entry.image)
    }

    /// The versions of each fatbin's PTX.
    pub(crate) fn ptx(&self) -> Result<Vec<Vec<EmbeddedPtx<'a>>>, Error> {
        let fatbins = self.entries.chunk_by(|a, b| a.image.fatbin == b.image.fatbin);
        let versions = |entries: &[Entry<'_>]| {
            let ptx = entries.iter().filter(|entry| matches!(entry.image.code, Code::Ptx(_)));
            ptx.map(|entry| locate_ptx(self.file, &entry.image, entry.header)).collect()
        };
        fatbins.map(versions).collect()
    }

    /// Reads a range that holds nothing but fatbins. A linker puts zeros between them.
    pub(crate) fn read_row(&mut self, mut rest: Range<usize>, role: Role) -> Result<(), Error> {
        while let Some(padding) = self.file[rest.clone()].iter().position(|&byte| byte != 0) {
            rest.start += padding;
            if !self.file[rest.clone()].starts_with(&MAGIC) {
                return Err(Error::Damaged(format!("no fatbin begins at byte {}", rest.start)));
            }
            rest.start = self.read_one(rest.clone(), role)?;
        }
        Ok(())
    }

    /// Looks for fatbins among other data, where what is not a whole fatbin is no error.
    pub(crate) fn search(&mut self, mut rest: Range<usize>) {
        let finder = memchr::memmem::Finder::new(&MAGIC);
        while let Some(offset) = finder.find(&self.file[rest.clone()]) {
            let start = rest.start + offset;
            rest.start = self.read_one(start..rest.end, Role::Loaded).unwrap_or(start + 1);
        }
    }

    /// Adds the whole fatbin at the start of `within`, or none of it, and says where it ends.
    fn read_one(&mut self, within: Range<usize>, role: Role) -> Result<usize, Error> {
        let (header, mut rest) = split(self.file, within, &CONTAINER)?;
        let version = field(header, CONTAINER_VERSION) as u16;
        if version != 1 {
            return Err(Error::UnknownVersion { what: "fatbin version", version });
        }
        let mut found = Vec::new();
        while !rest.is_empty() {
            let (header, payload) = split(self.file, rest.clone(), &ENTRY)?;
            rest.start = payload.end;
            let image = image(header, payload, self.fatbin_count)?;
            found.extend(image.map(|image| Entry { image, header, role }));
        }
        self.entries.append(&mut found);
        self.fatbin_count += 1;
        Ok(rest.end)
    }
}

fn locate_ptx<'a>(file: &'a [u8], image: &Image, header: &[u8]) -> Result<EmbeddedPtx<'a>, Error> {
    let outside = |part| Error::Damaged(format!("a fatbin entry's {part} lie outside it"));
    let options = match field(header, OPTIONS_PLACE) as usize {
        0 => &[],
        at => options(header, at).ok_or_else(|| outside("options"))?,
    };
    let (arch, payload) = (image.code.arch(), &file[image.bytes.clone()]);
    let packing = match field(header, FLAGS) {
        flags if flags & FLAG_ZSTD != 0 => Packing::Zstd,
        flags if flags & FLAG_LZ4 != 0 => Packing::Lz4,
        _ if field(header, COMPRESSED_SIZE) == 0 => {
            return Ok(EmbeddedPtx::new(
                arch,
                payload,
                Packing::Plain,
                payload.len() as u64,
                options,
            ));
        }
        flags => {
            return Err(Error::UnknownVersion {
                what: "fatbin compression",
                version: flags as u16,
            });
        }
    };
    let packed = (payload.get(..field(header, COMPRESSED_SIZE) as usize))
        .filter(|_| header.len() >= UNPACKED_SIZE.end)
        .ok_or_else(|| outside("compressed bytes"))?;
    Ok(EmbeddedPtx::new(arch, packed, packing, field(header, UNPACKED_SIZE), options))
}

fn options(header: &[u8], at: usize) -> Option<&[u8]> {
    let place = header.get(at..)?.get(..8)?;
    header.get(field(place, 0..4) as usize..)?.get(..field(place, 4..8) as usize)
}

/// `None` for an entry that is not device code, such as an index.
fn image(header: &[u8], bytes: Range<usize>, fatbin: usize) -> Result<Option<Image>, Error> {
    let version = PtxVersion::new(header[MAJOR_VERSION], header[MINOR_VERSION]);
    let (form, ptx_version): (fn(ArchId) -> Code, _) = match field(header, KIND) {
        1 => (Code::Ptx, Some(version)),
        2 => (Code::Cubin, None),
        8 => (Code::Lto, None),
        _ => return Ok(None),
    };
    let suffix = match field(header, FLAGS) {
        flags if flags & FLAG_SPECIFIC != 0 => Suffix::Specific,
        flags if flags & FLAG_FAMILY != 0 => Suffix::Family,
        _ => Suffix::Plain,
    };
    let number = field(header, SM_NUMBER) as u32;
    let arch = ArchId::new(number, suffix).map_err(|problem| Error::bad_arch(number, problem))?;
    Ok(Some(Image { code: form(arch), ptx_version, bytes, fatbin }))
}
