//! Reads and prints the names of tensor-core instructions.

use core::fmt;
use core::str::FromStr;

use super::instruction::{Modifier, Opcode, Storage};
use super::{Element, Error, Mma};

const OPCODES: [(&str, Opcode); 3] =
    [("mma", Opcode::Mma), ("wmma", Opcode::Wmma), ("wgmma", Opcode::Wgmma)];
const STORAGES: [(&str, Storage); 2] =
    [("sp", Storage::Sparse), ("sp::ordered_metadata", Storage::SparseOrdered)];
const LAYOUTS: [(&str, bool); 2] = [("row", false), ("col", true)];
const MODIFIERS: [(&str, Modifier); 7] = [
    ("satfinite", Modifier::Satfinite),
    ("and", Modifier::And),
    ("xor", Modifier::Xor),
    ("rn", Modifier::None),
    ("rz", Modifier::Rz),
    ("rm", Modifier::Rm),
    ("rp", Modifier::Rp),
];

fn meaning<T: Copy>(word: &str, table: &[(&str, T)]) -> Option<T> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|&(_, meaning)| meaning)
}

fn shape(word: &str) -> Option<[u16; 3]> {
    let (m, rest) = word.strip_prefix(['m', 'M'])?.split_once(['n', 'N'])?;
    let (n, k) = rest.split_once(['k', 'K'])?;
    Some([m.parse().ok()?, n.parse().ok()?, k.parse().ok()?])
}

/// Puts `value` in the first empty slot.
fn fill<T>(slots: &mut [Option<T>], value: T) -> Result<(), &'static str> {
    let slot = slots.iter_mut().find(|slot| slot.is_none());
    *slot.ok_or("it has too many modifiers of one kind")? = Some(value);
    Ok(())
}

fn parse(text: &str) -> Result<Mma, &'static str> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == ';');
    let mut words = text.split('.').map(str::trim);
    let opcode = words.next().and_then(|word| meaning(word, &OPCODES));
    let opcode = opcode.ok_or("it does not start with mma, wmma or wgmma")?;
    let implied = match opcode {
        Opcode::Mma => "sync",
        Opcode::Wmma => "mma",
        Opcode::Wgmma => "mma_async",
    };
    let (mut storage, mut size, mut modifier) = ([None], [None], [None]);
    let (mut by_columns, mut types, mut counts_bits) = ([None; 2], [None; 4], false);
    for word in words {
        if let Some(found) = meaning(word, &STORAGES) {
            fill(&mut storage, found)?;
        } else if let Some(found) = meaning(word, &LAYOUTS) {
            fill(&mut by_columns, found)?;
        } else if let Some(found) = meaning(word, &MODIFIERS) {
            fill(&mut modifier, found)?;
        } else if let Some(found) = shape(word) {
            fill(&mut size, found)?;
        } else if let Ok(found) = word.parse::<Element>() {
            fill(&mut types, found)?;
        } else if word.eq_ignore_ascii_case("popc") {
            counts_bits = true;
        } else if !["sync", "aligned", implied].iter().any(|own| own.eq_ignore_ascii_case(word)) {
            return Err("it has a modifier or a type that no computed form has");
        }
    }
    let shape = size[0].ok_or("it needs a shape, such as m16n8k16")?;
    let [d, a, b, c] = match (opcode, types) {
        (Opcode::Wmma, [Some(d), Some(c), None, _]) => [d, Element::F16, Element::F16, c],
        (Opcode::Wgmma, [Some(d), Some(a), Some(b), None]) => [d, a, b, d],
        (Opcode::Wgmma, _) => return Err("it needs the types of D, A and B"),
        (_, [Some(d), Some(a), Some(b), Some(c)]) => [d, a, b, c],
        _ => return Err("it needs the types of D, A, B and C"),
    };
    let transposed = match by_columns {
        [None, None] => [false; 2],
        [Some(a), Some(b)] if opcode != Opcode::Wgmma => [a, !b],
        _ => return Err("this form has no such layout"),
    };
    let storage = storage[0].unwrap_or(Storage::Dense);
    if counts_bits && a != Element::B1
        || modifier == [Some(Modifier::None)] && a != Element::F64
        || storage == Storage::SparseOrdered && opcode != Opcode::Mma
    {
        return Err("a modifier does not go with this form");
    }
    let modifier = modifier[0].unwrap_or(Modifier::None);
    Mma { opcode, storage, shape, transposed, a, b, c, d, modifier }.check()
}

impl FromStr for Mma {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text).map_err(|reason| Error::UnknownInstruction { name: text.into(), reason })
    }
}

impl fmt::Display for Mma {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape: [m, n, k], a, b, c, d, .. } = *self;
        let sparse = match self.storage {
            Storage::Dense => "",
            Storage::Sparse => ".sp",
            Storage::SparseOrdered => ".sp::ordered_metadata",
        };
        let (satfinite, rounding, bitwise) = match self.modifier {
            Modifier::None => ("", "", ""),
            Modifier::Satfinite => (".satfinite", "", ""),
            Modifier::Rz => ("", ".rz", ""),
            Modifier::Rm => ("", ".rm", ""),
            Modifier::Rp => ("", ".rp", ""),
            Modifier::And => ("", "", ".and.popc"),
            Modifier::Xor => ("", "", ".xor.popc"),
        };
        let layout_a = if self.transposed[0] { "col" } else { "row" };
        let layout_b = if self.transposed[1] { "row" } else { "col" };
        let (shape, layouts) =
            (format_args!("m{m}n{n}k{k}"), format_args!("{layout_a}.{layout_b}"));
        match self.opcode {
            Opcode::Mma => {
                write!(f, "mma{sparse}.sync.aligned.{shape}.{layouts}{satfinite}{rounding}")?;
                write!(f, ".{d}.{a}.{b}.{c}{bitwise}")
            }
            Opcode::Wmma if a == Element::F16 => {
                write!(f, "wmma.mma.sync.aligned.{layouts}.{shape}.{d}.{c}")
            }
            Opcode::Wmma => {
                write!(f, "wmma.mma{bitwise}.sync.aligned.{layouts}.{shape}{rounding}")?;
                write!(f, ".{d}.{a}.{b}.{c}{satfinite}")
            }
            Opcode::Wgmma => {
                write!(f, "wgmma.mma_async{sparse}.sync.aligned.{shape}{satfinite}")?;
                write!(f, ".{d}.{a}.{b}{bitwise}")
            }
        }
    }
}

impl fmt::Debug for Mma {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
