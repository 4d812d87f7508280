//! An operand of a product, from an .npy file or from typed values.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use ptxmath::Type;
use ptxmath::matrix::Element;

use crate::column::Values;
use crate::npy::{self, Array};
use crate::output::note;
use crate::value;

/// An argument, before the instruction has said what type it must have.
pub(super) struct Source<'a> {
    text: &'a str,
    array: Option<Array>,
}

pub(super) struct Operand {
    pub(super) values: Values,
    pub(super) shape: Vec<usize>,
}

/// The type that holds an element in an .npy file. fp8 is kept as its bits.
pub(super) fn storage(element: Element) -> Type {
    match element {
        Element::F16 => Type::F16,
        Element::Bf16 => Type::Bf16,
        Element::Tf32 => Type::Tf32,
        Element::F32 => Type::F32,
        Element::F64 => Type::F64,
        Element::S32 => Type::S32,
        Element::S8 | Element::S4 => Type::S8,
        Element::B1 => Type::Pred,
        _ => Type::U8,
    }
}

impl<'a> Source<'a> {
    pub(super) fn read(text: &'a str) -> anyhow::Result<Self> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let is_file = npy::is_path(text) || Path::new(text).is_file();
        Ok(Self { text, array: is_file.then(|| Array::read(Path::new(text))).transpose()? })
    }

    /// The type that its file states. `None` for typed values, and for bits of no one type.
    pub(super) fn element(&self) -> Option<Element> {
        let array = self.array.as_ref()?;
        // ml_dtypes has one type of two bytes, and several of one.
        if array.is_raw() && array.element_bytes() == 2 {
            return Some(Element::Bf16);
        }
        let ty = array.ty()?;
        use Element::*;
        [F16, F32, F64, S8, U8, S32, B1].into_iter().find(|&element| storage(element) == ty)
    }

    /// Typed values have no type of their own, and take the other operand's.
    pub(super) fn or_type_of_other(
        &self,
        own: Option<Element>,
        other: Option<Element>,
    ) -> anyhow::Result<Element> {
        own.or(other.filter(|_| self.array.is_none())).with_context(|| {
            let what = self.array.as_ref().map_or("values".to_owned(), Array::dtype_name);
            format!("`{:.60}` holds {what}; name the type with --type or --instruction", self.text)
        })
    }

    pub(super) fn into_operand(self, element: Element) -> anyhow::Result<Operand> {
        let Some(array) = &self.array else { return typed(self.text, element) };
        let ty = storage(element);
        // A signed file passes for an unsigned type in `eval`, and would here change every product.
        if array.check(ty).is_err() || ty == Type::U8 && array.ty() == Some(Type::S8) {
            bail!("{} holds {}, which is not {element}", self.text, array.dtype_name());
        }
        if array.is_bits_of_a_float(ty) {
            note!(
                "note: reading the integers in {} as the bits of {element}, not as values",
                self.text
            );
        }
        if element.bits() < 8 && !array.is_raw() {
            let is_signed = array.ty() == Some(Type::S8);
            let fits = |&byte: &u8| {
                if is_signed { fits(byte, element) } else { byte >> element.bits() == 0 }
            };
            ensure!(
                array.data.iter().all(fits),
                "{} has a value that does not fit {element}",
                self.text
            );
        }
        let shape =
            array.shape.iter().map(|&length| length.try_into()).collect::<Result<_, _>>()?;
        Ok(Operand { values: Values::from_bytes(element.bytes(), &array.data), shape })
    }
}

/// Whether a signed byte is a value of an integer type narrower than that.
fn fits(byte: u8, element: Element) -> bool {
    let offset = if element == Element::S4 { 8 } else { 0 };
    byte.wrapping_add(offset) >> element.bits() == 0
}

fn parse(text: &str, element: Element) -> anyhow::Result<u64> {
    let pair = |ty| value::parse(&format!("{text},{text}"), ty).map(|bits| bits & 0xff);
    let bits = match element {
        Element::E4m3 => pair(Type::E4m3x2),
        Element::E5m2 => pair(Type::E5m2x2),
        _ => value::parse(text, storage(element)),
    };
    let bits = bits.map_err(|error| anyhow!("{}", error.root_cause()))?;
    ensure!(element.bits() >= 8 || fits(bits as u8, element), "it does not fit");
    Ok(bits)
}

/// A vector, or with semicolons or new lines a matrix.
fn typed(text: &str, element: Element) -> anyhow::Result<Operand> {
    const LINE_ENDS: [char; 2] = ['\n', '\r'];
    let has_inner_semicolon = |line: &str| line.trim().trim_end_matches(';').contains(';');
    ensure!(
        !(text.contains(LINE_ENDS) && text.split(LINE_ENDS).any(has_inner_semicolon)),
        "semicolons and new lines both end a row; put commas between the values of `{text:.60}`"
    );
    let row = |line: &str| -> anyhow::Result<Vec<u64>> {
        let cells = line.trim_matches(|c: char| c.is_whitespace() || c == ',');
        ensure!(
            cells.is_empty() || cells.split(',').all(|cell| !cell.trim().is_empty()),
            "a value is missing between two commas of `{cells:.60}`"
        );
        let words = line.split(|c: char| c.is_whitespace() || ",[".contains(c));
        let parse = |word| {
            parse(word, element).with_context(|| format!("cannot read `{word:.60}` as {element}"))
        };
        words.filter(|word| !word.is_empty()).map(parse).collect()
    };
    let mut rows =
        text.split([';', '\n', '\r', ']']).map(row).collect::<anyhow::Result<Vec<_>>>()?;
    rows.retain(|row| !row.is_empty());
    let length = rows.first().context("an operand is empty")?.len();
    ensure!(
        rows.iter().all(|row| row.len() == length),
        "the rows of `{text:.60}` differ in length"
    );
    let shape = if rows.len() == 1 { vec![length] } else { vec![rows.len(), length] };
    Ok(Operand { values: Values::collect(element.bytes(), rows.concat().into_iter()), shape })
}
