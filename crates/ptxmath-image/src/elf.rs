//! ELF files: cubins, and host code with fatbins in its sections.

use std::ops::Range;

use object::elf::{FileHeader32, FileHeader64, SHF_ALLOC, SHF_EXECINSTR, SHT_PROGBITS};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, FileKind};
use ptxmath_arch::{ArchId, Code, Suffix};

use crate::fatbin::{Entries, Role};
use crate::{Contents, EmbeddedPtx, Error, Image};

const MACHINE_CUDA: u16 = 190;
const PTX_LISTING: &[u8] = b".nv_debug_ptx_txt";

pub(crate) fn read(file: &[u8]) -> Result<Contents<'_>, Error> {
    if file.len() < size_of::<FileHeader64<Endianness>>() {
        return Err(Error::Truncated("the ELF header"));
    }
    match FileKind::parse(file).map_err(damaged)? {
        FileKind::Elf32 => read_class::<FileHeader32<Endianness>>(file),
        _ => read_class::<FileHeader64<Endianness>>(file),
    }
}

fn damaged(error: object::Error) -> Error {
    Error::Damaged(error.to_string())
}

fn read_class<Header: FileHeader>(file: &[u8]) -> Result<Contents<'_>, Error> {
    let header = Header::parse(file).map_err(damaged)?;
    let endian = header.endian().map_err(damaged)?;
    let sections = header.sections(endian, file).map_err(damaged)?;
    let section = |name: &str| match sections.section_by_name(endian, name.as_bytes()) {
        Some((_, section)) => section.data(endian, file).map_err(damaged),
        None => Ok(&file[..0]),
    };

    if header.e_machine(endian).0 != MACHINE_CUDA {
        let is_data = |part: &&Header::SectionHeader| {
            let flags = part.sh_flags(endian).0 & (SHF_ALLOC | SHF_EXECINSTR).0;
            part.sh_type(endian) == SHT_PROGBITS && flags == SHF_ALLOC.0
        };
        let data = sections.iter().filter(is_data).filter_map(|part| part.data(endian, file).ok());
        let own = [section(".nv_fatbin")?, section("__nv_relfatbin")?];
        return read_fatbins(file, own, data).map(Contents::Fatbins);
    }

    // Sections of NVIDIA's own types may state a size that they do not take up in the file.
    for part in sections.iter().filter(|part| part.sh_type(endian).0 < object::elf::SHT_LOOS) {
        part.data(endian, file).map_err(damaged)?;
    }
    for segment in header.program_headers(endian, file).map_err(damaged)? {
        segment.data(endian, file).map_err(|()| Error::Truncated("an ELF segment"))?;
    }
    let flags = header.e_flags(endian).0;
    let (number, is_specific) = match header.e_ident().abi_version {
        ..=7 => (flags & 0xff, flags & 0x800 != 0),
        // CUDA 12.9 sets a flag, and CUDA 13 an attribute.
        8 => (flags >> 8 & 0xff, flags & 0x8 != 0 || marks_specific(section(".nv.compat")?)),
        other => {
            return Err(Error::UnknownVersion { what: "cubin ABI version", version: other.into() });
        }
    };
    let options = section(".note.nv.tkinfo")?;
    let suffix = if is_specific {
        Suffix::Specific
    } else if names_family(options, number) {
        Suffix::Family
    } else {
        Suffix::Plain
    };
    let arch = ArchId::new(number, suffix).map_err(|problem| Error::bad_arch(number, problem))?;
    let image =
        Image { code: Code::Cubin(arch), ptx_version: None, bytes: 0..file.len(), fatbin: 0 };

    // A linked cubin has a listing for each source file, with a number after the name.
    let listings = (sections.iter())
        .filter(|part| {
            sections.section_name(endian, part).is_ok_and(|name| name.starts_with(PTX_LISTING))
        })
        .map(|part| Ok(EmbeddedPtx::listing(arch, part.data(endian, file)?, options)));
    Ok(Contents::Cubin(image, listings.collect::<Result<_, _>>().map_err(damaged)?))
}

/// Reads nvcc's two sections, and searches the others, since some libraries keep fatbins as arrays.
fn read_fatbins<'a>(
    file: &'a [u8],
    [linked, relocatable]: [&[u8]; 2],
    data: impl Iterator<Item = &'a [u8]>,
) -> Result<Entries<'a>, Error> {
    let mut entries = Entries::new(file);
    // Linking relocatable device code leaves its PTX behind in the second section.
    let role = if linked.is_empty() { Role::Loaded } else { Role::Linked };
    let own = [place(file, linked), place(file, relocatable)];
    entries.read_row(own[0].clone(), Role::Loaded)?;
    entries.read_row(own[1].clone(), role)?;
    for section in data.map(|part| place(file, part)).filter(|section| !own.contains(section)) {
        entries.search(section);
    }
    Ok(entries)
}

/// An empty section may lie anywhere in memory.
fn place(file: &[u8], part: &[u8]) -> Range<usize> {
    let start = if part.is_empty() { 0 } else { part.as_ptr().addr() - file.as_ptr().addr() };
    start..start + part.len()
}

/// `.nv.compat` is a run of (format, attribute, 16-bit value).
fn marks_specific(mut attributes: &[u8]) -> bool {
    const ARCH_SPECIFIC: u8 = 9;
    const VALUE_IS_LENGTH: u8 = 4;
    while let Some((&[format, attribute, low, high], rest)) = attributes.split_first_chunk() {
        let value = usize::from(u16::from_le_bytes([low, high]));
        if format == VALUE_IS_LENGTH {
            attributes = rest.get(value..).unwrap_or_default();
        } else if attribute == ARCH_SPECIFIC {
            return value == 1;
        } else {
            attributes = rest;
        }
    }
    false
}

/// The `f` suffix survives only in the command line that the toolkit's note keeps.
fn names_family(note: &[u8], number: u32) -> bool {
    let name = format!("sm_{number}f");
    note.split(|byte| matches!(byte, 0 | b' ' | b'=')).any(|word| word == name.as_bytes())
}
