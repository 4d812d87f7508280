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

/// The images of the fatbins in a range of `file`.
pub(crate) fn read(file: &[u8], within: Range<usize>) -> Result<Vec<Image>, Error> {
    Ok(entries(file, within)?.into_iter().map(|(image, _)| image).collect())
}

/// The PTX of each fatbin in a range of `file`.
pub(crate) fn ptx(file: &[u8], within: Range<usize>) -> Result<Vec<Vec<EmbeddedPtx<'_>>>, Error> {
    let mut entries = entries(file, within)?;
    entries.retain(|(image, _)| matches!(image.code, Code::Ptx(_)));
    let fatbins = entries.chunk_by(|(a, _), (b, _)| a.fatbin == b.fatbin);
    let locate = |(image, header): &(Image, &[u8])| locate_ptx(file, image, header);
    fatbins.map(|versions| versions.iter().map(locate).collect()).collect()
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

/// Each image with its header. A linker puts several fatbins in a row, with zeros between.
fn entries(file: &[u8], mut rest: Range<usize>) -> Result<Vec<(Image, &[u8])>, Error> {
    let (mut images, mut index) = (Vec::new(), 0);
    while let Some(padding) = file[rest.clone()].iter().position(|&byte| byte != 0) {
        rest.start += padding;
        if !file[rest.clone()].starts_with(&MAGIC) {
            return Err(Error::Damaged(format!("no fatbin begins at byte {}", rest.start)));
        }
        let (header, mut entries) = split(file, rest.clone(), &CONTAINER)?;
        let version = field(header, CONTAINER_VERSION) as u16;
        if version != 1 {
            return Err(Error::UnknownVersion { what: "fatbin version", version });
        }
        rest.start = entries.end;
        while !entries.is_empty() {
            let (header, payload) = split(file, entries.clone(), &ENTRY)?;
            entries.start = payload.end;
            images.extend(entry(header, payload, index)?.map(|image| (image, header)));
        }
        index += 1;
    }
    Ok(images)
}

/// `None` for an entry that is not device code, such as an index.
fn entry(header: &[u8], bytes: Range<usize>, fatbin: usize) -> Result<Option<Image>, Error> {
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
