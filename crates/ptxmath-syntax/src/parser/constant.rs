//! Literals and constant expressions, which follow C with 64-bit integers and doubles.

use std::cmp::Ordering;

use super::{Parser, Result, quote};
use crate::lexer::Kind;

#[derive(Clone, Copy)]
pub(super) enum Constant {
    Integer {
        bits: i64,
        unsigned: bool,
    },
    /// Exact bits, which PTX keeps out of arithmetic.
    F32(u32),
    F64(f64),
}

use Constant::{F32, F64, Integer};

fn signed(value: impl Into<i64>) -> Constant {
    Integer { bits: value.into(), unsigned: false }
}

/// Binary operators, loosest first.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Parser<'_> {
    /// A bare number that fits `T`, for places where an operator would be ambiguous: `%r<8>`.
    pub(super) fn literal<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let text = self.take(Kind::Number, "a number")?;
        match number(text) {
            Some(Integer { bits, .. }) => T::try_from(bits.cast_unsigned())
                .map_err(|_| self.invalid(format!("{} is too large here", quote(text)))),
            _ => Err(self.invalid(format!("{} is not a 64-bit integer", quote(text)))),
        }
    }

    pub(super) fn integer(&mut self) -> Result<i64> {
        match self.constant()? {
            Integer { bits, .. } => Ok(bits),
            _ => Err(self.invalid("an integer is needed here")),
        }
    }

    pub(super) fn constant(&mut self) -> Result<Constant> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let if_true = self.nested(Self::constant)?;
        self.expect(":")?;
        let if_false = self.nested(Self::constant)?;
        let Integer { bits, .. } = condition else {
            return Err(self.invalid("a condition must be an integer"));
        };
        if !matches!((if_true, if_false), (Integer { .. }, Integer { .. })) {
            self.tolerate("a conditional expression of floats")?;
        }
        // The manual makes the result unsigned if either branch is, and ptxas does not.
        Ok(if bits != 0 { if_true } else { if_false })
    }

    fn binary(&mut self, loosest: usize) -> Result<Constant> {
        let mut left = self.unary()?;
        while let Some(level) = PRECEDENCE.iter().position(|level| level.contains(&self.next.text))
            && level >= loosest
        {
            let operator = self.advance().text;
            let right = self.nested(|parser| parser.binary(level + 1))?;
            if operator == "/" && matches!(right, F64(0.0)) {
                self.tolerate("a division by zero; write an infinity as bits")?;
            }
            left = apply(operator, left, right).map_err(|reason| self.invalid(reason))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Constant> {
        if self.eat("WARP_SZ") {
            return Ok(signed(32));
        }
        if self.eat("(") {
            return self.nested(Self::parenthesised);
        }
        if !["+", "-", "!", "~"].contains(&self.next.text) {
            let text = self.take(Kind::Number, "a value")?;
            let value = number(text)
                .ok_or_else(|| self.invalid(format!("{} is not a 64-bit number", quote(text))))?;
            let is_decimal = !text.starts_with("0d") && !text.starts_with("0D");
            match value {
                Integer { .. } if text.ends_with('u') => {
                    self.tolerate("the suffix `u`; write `U`")?
                }
                F64(value) if is_decimal && (value.is_infinite() || value.is_subnormal()) => {
                    self.tolerate("a decimal outside the normal range of f64; write its bits")?;
                }
                _ => {}
            }
            return Ok(value);
        }
        Ok(match (self.advance().text, self.nested(Self::unary)?) {
            ("+", value) => value,
            ("-", Integer { bits, unsigned }) => Integer { bits: bits.wrapping_neg(), unsigned },
            ("-", F32(bits)) => {
                self.tolerate("a minus before `0f`; set the sign bit")?;
                F32(bits ^ (1 << 31))
            }
            ("-", F64(value)) => F64(-value),
            ("!", Integer { bits, .. }) => signed(bits == 0),
            ("~", Integer { bits, .. }) => Integer { bits: !bits, unsigned: true },
            _ => return Err(self.invalid("`!` and `~` need an integer")),
        })
    }

    /// What follows `(`: a cast or a group.
    fn parenthesised(&mut self) -> Result<Constant> {
        let unsigned = self.eat(".u64");
        if unsigned || self.eat(".s64") {
            self.expect(")")?;
            let Integer { bits, .. } = self.unary()? else {
                return Err(self.invalid("only an integer can be cast"));
            };
            return Ok(Integer { bits, unsigned });
        }
        let value = self.constant()?;
        self.expect(")")?;
        Ok(value)
    }
}

fn number(text: &str) -> Option<Constant> {
    let digits = text.strip_suffix(['U', 'u']).unwrap_or(text);
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'f' | b'F', hex @ ..] if hex.len() == 8 => {
            return u32::from_str_radix(&text[2..], 16).ok().map(F32);
        }
        [b'0', b'd' | b'D', hex @ ..] if hex.len() == 16 => {
            return u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(F64);
        }
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        _ if text.contains(['.', 'e', 'E']) => return text.parse().ok().map(F64),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let bits = u64::from_str_radix(digits, radix).ok()?.cast_signed();
    Some(Integer { bits, unsigned: bits < 0 || text.ends_with(['U', 'u']) })
}

type Applied = std::result::Result<Constant, &'static str>;

fn apply(operator: &str, left: Constant, right: Constant) -> Applied {
    match (left, right) {
        (Integer { bits: a, unsigned }, Integer { bits: b, unsigned: right_unsigned }) => {
            let is_shift = matches!(operator, "<<" | ">>");
            apply_to_integers(operator, a, b, unsigned || (right_unsigned && !is_shift))
        }
        (F64(a), F64(b)) => match operator {
            "+" => Ok(F64(a + b)),
            "-" => Ok(F64(a - b)),
            "*" => Ok(F64(a * b)),
            "/" => Ok(F64(a / b)),
            _ => compare(operator, a.partial_cmp(&b)),
        },
        _ => Err("an operator needs two integers or two doubles"),
    }
}

fn apply_to_integers(operator: &str, a: i64, b: i64, unsigned: bool) -> Applied {
    // In 128 bits, signed and unsigned values both keep their order and quotient.
    let widen = |bits: i64| if unsigned { bits.cast_unsigned().into() } else { i128::from(bits) };
    let (bits, unsigned) = match operator {
        "/" | "%" if b == 0 => return Err("division by zero"),
        "+" => (a.wrapping_add(b), unsigned),
        "-" => (a.wrapping_sub(b), unsigned),
        "*" => (a.wrapping_mul(b), unsigned),
        "/" => ((widen(a) / widen(b)) as i64, unsigned),
        "%" => ((a.cast_unsigned() % b.cast_unsigned()).cast_signed(), true),
        "<<" => (a << (b & 63), unsigned),
        ">>" => ((widen(a) >> (b & 63)) as i64, unsigned),
        "&" => (a & b, unsigned),
        "|" => (a | b, unsigned),
        "^" => (a ^ b, unsigned),
        "&&" => return Ok(signed(a != 0 && b != 0)),
        "||" => return Ok(signed(a != 0 || b != 0)),
        _ => return compare(operator, Some(widen(a).cmp(&widen(b)))),
    };
    Ok(Integer { bits, unsigned })
}

fn compare(operator: &str, order: Option<Ordering>) -> Applied {
    Ok(signed(match operator {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => order.is_none_or(Ordering::is_ne),
        "<" => order.is_some_and(Ordering::is_lt),
        ">" => order.is_some_and(Ordering::is_gt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => return Err("this operator needs integers"),
    }))
}
