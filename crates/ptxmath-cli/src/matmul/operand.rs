//! An operand of a product, from an .npy file or from typed values.

use std::path::Path;

use anyhow::{Context, anyhow, ensure};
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
        if array.is_e5m2 {
            return Some(Element::E5m2);
        }
        let ty = array.ty()?;
        use Element::*;
        [F16, F32, F64, S8, U8, S32, B1].into_iter().find(|&element| storage(element) == ty)
    }

    fn contents(&self) -> String {
        match (&self.array, self.element()) {
            (Some(array), Some(element)) if array.is_raw() => element.to_string(),
            (Some(array), _) => array.dtype_name(),
            (None, _) => "values".to_owned(),
        }
    }

    /// Typed values have no type of their own, and take the other operand's.
    pub(super) fn or_type_of_other(
        &self,
        own: Option<Element>,
        other: Option<Element>,
    ) -> anyhow::Result<Element> {
        own.or(other.filter(|_| self.array.is_none())).with_context(|| {
            let what = self.contents();
            format!("`{:.60}` holds {what}; name the type with --type or --instruction", self.text)
        })
    }

    pub(super) fn into_operand(self, element: Element) -> anyhow::Result<Operand> {
        let Some(array) = &self.array else { return typed(self.text, element) };
        use Element::*;
        let is_unsigned = matches!(array.ty(), Some(Type::U8 | Type::U16 | Type::U32 | Type::U64));
        let is_bits = is_unsigned && !matches!(element, S8 | U8 | S4 | U4 | B1 | S32);
        // Stricter than `eval`, where an integer's sign often makes no difference.
        let suits = match (self.element(), element) {
            (Some(F32), Tf32) | (Some(S8 | U8), S4 | U4) | (Some(U8), B1) => true,
            (None, E4m3 | S4 | U4) => array.is_raw(),
            (own, _) => own == Some(element),
        };
        ensure!(
            (suits || is_bits) && array.element_bytes() == element.bytes(),
            "{} holds {}, which is not {element}",
            self.text,
            self.contents()
        );
        if is_bits {
            note!(
                "note: reading the integers in {} as the bits of {element}, not as values",
                self.text
            );
        }
        if element.bits() < 8 && !array.is_raw() {
            let fits = |&byte: &u8| fits(byte, element) && !(is_unsigned && byte >= 0x80);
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
        // The tensor core drops the low bits, as it does for the same numbers in a file.
        Element::Tf32 => value::parse(text, Type::F32),
        _ => value::parse(text, storage(element)),
    };
    let bits = bits.map_err(|error| anyhow!("{}", error.root_cause()))?;
    let is_negative = text.starts_with(['-', '\u{2212}']) && bits != 0;
    ensure!(!(is_negative && matches!(element, Element::U8 | Element::U4)), "it is negative");
    ensure!(element.bits() >= 8 || fits(bits as u8, element), "it does not fit");
    Ok(bits)
}

/// A vector, or with semicolons, new lines or nested brackets a matrix.
fn typed(text: &str, element: Element) -> anyhow::Result<Operand> {
    const LINE_ENDS: [char; 2] = ['\n', '\r'];
    let has_inner_semicolon = |line: &str| line.trim().trim_end_matches(';').contains(';');
    ensure!(
        !(text.contains(LINE_ENDS) && text.split(LINE_ENDS).any(has_inner_semicolon)),
        "semicolons and new lines both end a row; put commas between the values of `{text:.60}`"
    );
    let opening = text.chars().filter(|c| !c.is_whitespace()).take_while(|&c| c == '[').count();
    ensure!(opening <= 2, "`{text:.60}` has more than two axes; save it as an .npy file");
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
    let shape =
        if rows.len() == 1 && opening < 2 { vec![length] } else { vec![rows.len(), length] };
    Ok(Operand { values: Values::collect(element.bytes(), rows.concat().into_iter()), shape })
}
