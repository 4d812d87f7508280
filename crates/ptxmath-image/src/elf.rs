//! ELF files: cubins, and host code with fatbins in a section.

use std::ops::Range;

use object::elf::{FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, FileKind};
use ptxmath_arch::{ArchId, Code, Suffix};

use crate::{EmbeddedPtx, Error, Image, fatbin};

const MACHINE_CUDA: u16 = 190;
const PTX_LISTING: &[u8] = b".nv_debug_ptx_txt";

pub(crate) fn read(file: &[u8]) -> Result<Vec<Image>, Error> {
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

fn read_class<Header: FileHeader>(file: &[u8]) -> Result<Vec<Image>, Error> {
    let header = Header::parse(file).map_err(damaged)?;
    let endian = header.endian().map_err(damaged)?;
    let sections = header.sections(endian, file).map_err(damaged)?;
    let section = |name: &str| match sections.section_by_name(endian, name.as_bytes()) {
        Some((_, section)) => section.data(endian, file).map_err(damaged),
        None => Ok(&file[..0]),
    };

    if header.e_machine(endian).0 != MACHINE_CUDA {
        // Relocatable device code is listed only until it has been linked.
        let linked = section(".nv_fatbin")?;
        let data = if linked.is_empty() { section("__nv_relfatbin")? } else { linked };
        if data.is_empty() {
            return Ok(Vec::new());
        }
        return fatbin::read(file, place(file, data));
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
    let suffix = if is_specific {
        Suffix::Specific
    } else if names_family(section(".note.nv.tkinfo")?, number) {
        Suffix::Family
    } else {
        Suffix::Plain
    };
    let arch = ArchId::new(number, suffix).map_err(|problem| Error::bad_arch(number, problem))?;
    Ok(vec![Image { code: Code::Cubin(arch), ptx_version: None, bytes: 0..file.len(), fatbin: 0 }])
}

fn place(file: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - file.as_ptr().addr();
    start..start + part.len()
}

/// The PTX in a file that [`read`] accepts, as the versions of each module.
pub(crate) fn ptx(file: &[u8], first: Code) -> Result<Vec<Vec<EmbeddedPtx<'_>>>, Error> {
    match FileKind::parse(file).map_err(damaged)? {
        FileKind::Elf32 => ptx_of_class::<FileHeader32<Endianness>>(file, first),
        _ => ptx_of_class::<FileHeader64<Endianness>>(file, first),
    }
}

fn ptx_of_class<Header: FileHeader>(
    file: &[u8],
    first: Code,
) -> Result<Vec<Vec<EmbeddedPtx<'_>>>, Error> {
    let header = Header::parse(file).map_err(damaged)?;
    let endian = header.endian().map_err(damaged)?;
    let sections = header.sections(endian, file).map_err(damaged)?;
    let section = |name: &str| match sections.section_by_name(endian, name.as_bytes()) {
        Some((_, section)) => section.data(endian, file).map_err(damaged),
        None => Ok(&file[..0]),
    };

    let mut modules = Vec::new();
    if header.e_machine(endian).0 != MACHINE_CUDA {
        // Linking relocatable device code leaves its PTX behind in the second section.
        for data in [section(".nv_fatbin")?, section("__nv_relfatbin")?] {
            if !data.is_empty() {
                modules.extend(fatbin::ptx(file, place(file, data))?);
            }
        }
        return Ok(modules);
    }
    let options = section(".note.nv.tkinfo")?;
    for part in sections.iter() {
        // A linked cubin has one for each source file, with a number after the name.
        if sections.section_name(endian, part).is_ok_and(|name| name.starts_with(PTX_LISTING)) {
            let lines = part.data(endian, file).map_err(damaged)?;
            modules.push(vec![EmbeddedPtx::listing(first.arch(), lines, options)]);
        }
    }
    Ok(modules)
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
