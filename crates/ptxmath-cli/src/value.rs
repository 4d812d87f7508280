//! Values of PTX types as people type and read them. A value is its bits, zero-extended.

use anyhow::{Context, bail, ensure};
use ptxmath::Type;
use rustc_apfloat::ieee::{self, IeeeFloat, Semantics};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

/// For the `--help` of every command that takes values.
pub(crate) const HELP: &str = "A value is a decimal (1.5, -2e-3, 42), a hex float (0x1.8p3), inf, \
    nan, a PTX literal (0f3f800000, 0d3ff0000000000000) or its bits (0x3f800000). \
    A pair such as f16x2 is LOW,HIGH, and a predicate is true, false, 1 or 0.";

/// The types that an argument may name.
pub(crate) const TYPES: [Type; 18] = {
    use Type::*;
    [U8, U16, U32, U64, S8, S16, S32, S64, B16, B32, B64, F16, F16x2, Bf16, Bf16x2, F32, F64, Pred]
};

/// By PTX's name or NumPy's.
pub(crate) fn type_named(name: &str) -> Option<Type> {
    let numpy = [("float", "f"), ("uint", "u"), ("int", "s"), ("bool", "pred")];
    let name = numpy
        .iter()
        .fold(name.trim().to_ascii_lowercase(), |name, (long, short)| name.replace(long, short));
    TYPES.into_iter().find(|ty| ty.to_string() == name)
}

struct Tf32Semantics;

impl Semantics for Tf32Semantics {
    const BITS: usize = 19;
    const EXP_BITS: usize = 8;
}

/// One number: a whole scalar, or half of a pair.
#[derive(Clone, Copy)]
enum Lane {
    Pred,
    /// No sign of its own, so it prints as unsigned and takes either.
    Unsigned,
    Signed,
    Float(FloatLane),
}

#[derive(Clone, Copy)]
struct FloatLane {
    parse: fn(&str) -> anyhow::Result<u64>,
    widen: fn(u64) -> f64,
    /// tf32 keeps its bits at the top of a word.
    shift: u32,
}

fn float<F: Float + FloatConvert<ieee::Double>>(shift: u32) -> Lane {
    Lane::Float(FloatLane {
        parse: parse_float::<F>,
        widen: |bits| {
            f64::from_bits(F::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64)
        },
        shift,
    })
}

/// The kind of a type's lanes, and how many there are.
fn lanes(ty: Type) -> (Lane, u32) {
    match ty {
        Type::Pred => (Lane::Pred, 1),
        Type::S8 | Type::S16 | Type::S32 | Type::S64 => (Lane::Signed, 1),
        Type::S16x2 => (Lane::Signed, 2),
        Type::U16x2 => (Lane::Unsigned, 2),
        Type::F16 => (float::<ieee::Half>(0), 1),
        Type::F16x2 => (float::<ieee::Half>(0), 2),
        Type::Bf16 => (float::<ieee::BFloat>(0), 1),
        Type::Bf16x2 => (float::<ieee::BFloat>(0), 2),
        Type::Tf32 => (float::<IeeeFloat<Tf32Semantics>>(13), 1),
        Type::F32 => (float::<ieee::Single>(0), 1),
        Type::F64 => (float::<ieee::Double>(0), 1),
        Type::E4m3x2 => (float::<ieee::Float8E4M3FN>(0), 2),
        Type::E5m2x2 => (float::<ieee::Float8E5M2>(0), 2),
        _ => (Lane::Unsigned, 1),
    }
}

fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// Reads a value of `ty`, as [`HELP`] describes. A decimal is rounded once, to nearest.
pub(crate) fn parse(text: &str, ty: Type) -> anyhow::Result<u64> {
    // Twice the longest exact decimal of an f64. Reading takes quadratic time.
    const MOST_BYTES: usize = 2200;
    let text = text.trim();
    ensure!(text.len() <= MOST_BYTES, "a value is longer than the limit of {MOST_BYTES} bytes");
    // U+2212 is the minus sign of text pasted from a paper or a web page.
    let plain = text.to_ascii_lowercase().replace('\u{2212}', "-").replace('_', "");
    parse_plain(&plain, ty).with_context(|| format!("cannot read `{text}` as {ty}"))
}

fn parse_plain(text: &str, ty: Type) -> anyhow::Result<u64> {
    let (lane, count) = lanes(ty);
    let width = 8 * ty.bytes() as u32;
    if count == 1 {
        ensure!(!text.contains(','), "write a decimal point, and no commas");
        return parse_lane(text, lane, width);
    }
    if let Some(bits) = raw_bits(text, width)? {
        return Ok(bits);
    }
    let inner = text.trim_matches(['{', '}', '(', ')', '[', ']']);
    let (low, high) = inner.split_once(',').unwrap_or((inner, inner));
    let half = |text: &str| parse_lane(text.trim(), lane, width / 2);
    Ok(half(low)? | half(high)? << (width / 2))
}

/// `0x` bits, or PTX's `0f` and `0d`. `None` for any other text, hex floats included.
fn raw_bits(text: &str, width: u32) -> anyhow::Result<Option<u64>> {
    let Some((prefix, digits)) = text.split_at_checked(2) else { return Ok(None) };
    let digits = if prefix == "0x" { digits.trim_end_matches('u') } else { digits };
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    match (prefix, digits.len(), width) {
        ("0x", ..) | ("0f", 8, 32) | ("0d", 16, 64) => {}
        ("0f", ..) => bail!("0f takes 8 hex digits, and is for 32-bit types"),
        ("0d", ..) => bail!("0d takes 16 hex digits, and is for 64-bit types"),
        _ => return Ok(None),
    }
    let bits = u64::from_str_radix(digits, 16).ok().filter(|bits| bits & !mask(width) == 0);
    bits.map(Some).with_context(|| format!("it has more than {width} bits"))
}

fn parse_lane(text: &str, lane: Lane, width: u32) -> anyhow::Result<u64> {
    let negative = text.starts_with('-');
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
    match (lane, raw_bits(magnitude, width)?) {
        (Lane::Pred, _) => match text {
            "0" | "0x0" | "0x00" | "false" => Ok(0),
            "1" | "0x1" | "0x01" | "true" => Ok(1),
            _ => bail!("a predicate is true, false, 1 or 0"),
        },
        (Lane::Float(_), Some(bits)) => Ok(bits ^ u64::from(negative) << (width - 1)),
        (Lane::Float(float), None) => Ok((float.parse)(text)? << float.shift),
        (_, Some(bits)) if !negative => Ok(bits),
        (_, bits) => {
            let magnitude =
                bits.map_or_else(|| parse_magnitude(magnitude), |bits| Ok(bits.into()))?;
            let value = if negative { -magnitude } else { magnitude };
            let least = -(1i128 << (width - 1));
            let most = i128::from(mask(width) >> u32::from(matches!(lane, Lane::Signed)));
            ensure!((least..=most).contains(&value), "it is outside {least}..{most}");
            Ok(value as u64 & mask(width))
        }
    }
}

fn parse_magnitude(text: &str) -> anyhow::Result<i128> {
    let text = text.trim_end_matches('u');
    let (digits, radix) = text.strip_prefix("0b").map_or((text, 10), |digits| (digits, 2));
    ensure!(
        !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)),
        "it is not an integer (for a float's bits, write 0f3f800000)"
    );
    Ok(i128::from_str_radix(digits, radix).unwrap_or(i128::MAX))
}

fn parse_float<F: Float>(text: &str) -> anyhow::Result<u64> {
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
    let number = match magnitude {
        "nan" => F::NAN,
        "inf" | "infinity" => {
            ensure!(F::INFINITY.is_infinite(), "the type has no infinity");
            F::INFINITY
        }
        _ => {
            let is_hex = magnitude.starts_with("0x");
            let literal = if is_hex && !magnitude.contains('p') {
                format!("{magnitude}p0")
            } else {
                // C's suffix, as in 1.5f.
                magnitude.strip_suffix('f').unwrap_or(magnitude).to_owned()
            };
            // apfloat is laxer than we want: it takes `1e`, a second sign and `snan`.
            let is_number = literal.starts_with(|c: char| c.is_ascii_digit() || c == '.')
                && (is_hex || literal.parse::<f64>().is_ok());
            let parsed =
                F::from_str_r(&literal, Round::NearestTiesToEven).ok().filter(|_| is_number);
            let parsed = parsed.context("it is not a number")?;
            ensure!(!parsed.status.contains(Status::OVERFLOW), "it is too large for the type");
            parsed.value
        }
    };
    Ok(if text.starts_with('-') { -number } else { number }.to_bits() as u64)
}

/// `0x` and every digit of the type's width.
pub(crate) fn hex(bits: u64, ty: Type) -> String {
    format!("{bits:#0width$x}", width = 2 + 2 * ty.bytes())
}

/// A value for output. Both fields are strings, as JSON has neither 64-bit integers nor NaN.
#[derive(serde::Serialize)]
pub(crate) struct Shown {
    pub(crate) bits: String,
    pub(crate) value: String,
}

impl Shown {
    pub(crate) fn new(bits: u64, ty: Type) -> Self {
        Self { bits: hex(bits, ty), value: format(bits, ty) }
    }
}

/// A short text that [`parse`] reads back as the same value. Any NaN is `nan`.
pub(crate) fn format(bits: u64, ty: Type) -> String {
    let (lane, count) = lanes(ty);
    let width = 8 * ty.bytes() as u32 / count;
    let texts = (0..count).map(|index| {
        let bits = bits >> (index * width) & mask(width);
        match lane {
            Lane::Pred => (bits != 0).to_string(),
            Lane::Unsigned => bits.to_string(),
            Lane::Signed => ((bits << (64 - width)) as i64 >> (64 - width)).to_string(),
            Lane::Float(float) => format_float(bits >> float.shift, float),
        }
    });
    texts.collect::<Vec<_>>().join(",")
}

fn format_float(bits: u64, float: FloatLane) -> String {
    let exact = (float.widen)(bits);
    if exact.is_nan() {
        return "nan".to_owned();
    }
    // Whole numbers keep their digits: the largest f16 is 65504, though 65500 would read back.
    if exact.fract() == 0.0 && exact.abs() < 1e9 {
        return format!("{exact:?}");
    }
    // Fewer than four digits would read back too, but 1.2 hides that an e4m3 is 1.25.
    let shortest = (3..17)
        .map(|digits| format!("{exact:.digits$e}"))
        .find(|text| (float.parse)(text).is_ok_and(|reread| reread == bits));
    format!("{:?}", shortest.and_then(|text| text.parse().ok()).unwrap_or(exact))
}

/// The value of a float type's low lane. `None` for other types.
pub(crate) fn to_f64(bits: u64, ty: Type) -> Option<f64> {
    let (Lane::Float(float), count) = lanes(ty) else { return None };
    Some((float.widen)((bits & mask(8 * ty.bytes() as u32 / count)) >> float.shift))
}

#[cfg(test)]
mod tests;
