//! A dot product's blocks, in words.

use core::fmt;

use super::block::{Rule, Term};
use super::generations::Method;
use super::plain::{self, Dot};
use super::{Element, Error, Matrix, TensorCore};
use crate::Column;
use crate::soft::{Finite, Format, Mode};

impl TensorCore {
    /// Describes [`dot`](Self::dot): each block's exponent, and what was cut from each product.
    /// The wording may change.
    ///
    /// # Errors
    /// As for [`dot`](Self::dot).
    pub fn explain<'a>(
        &'a self,
        a: Column<'a>,
        b: Column<'a>,
        c: u64,
    ) -> Result<impl fmt::Display + 'a, Error> {
        let result = self.dot(a, b, c)?;
        let [a, b] = [a, b].map(Matrix::of_one_row);
        Ok(fmt::from_fn(move |f| {
            f.write_str(match self.method {
                Method::Blocks(_) => "",
                Method::ThroughF16(_) => {
                    "Each instruction is two f16 blocks from zero, and an IEEE sum with C.\n"
                }
                Method::Singles => "This is IEEE f32 arithmetic: there are no blocks.\n",
                Method::Doubles => "This is a chain of fused multiply-adds: there are no blocks.\n",
                Method::Integers => "The sum is exact until it wraps or saturates.\n",
            })?;
            match self.slices(a.shape[1]) {
                None => chain(f, Dot { core: self, a, b }, 0, c)?,
                Some(slices) => {
                    writeln!(f, "Each slice of K starts from zero. They are added, and then C.")?;
                    for ks in slices {
                        let [a, b] = [a, b].map(|operand| operand.part(0..1, ks.clone()));
                        chain(f, Dot { core: self, a, b }, ks.start, 0)?;
                    }
                }
            }
            writeln!(f, "result {}", value(result, self.mma.d))
        }))
    }
}

fn chain(f: &mut fmt::Formatter<'_>, dot: Dot<'_>, first_k: usize, c: u64) -> fmt::Result {
    let mut written = Ok(());
    dot.chain(c, &mut |rule: Rule, ks: &[usize], terms: &[Term], sum| {
        written = written.and_then(|()| {
            let exponent = rule.exponent(terms);
            let unit = exponent - rule.fraction_bits;
            writeln!(f, "block with exponent {exponent}: terms are cut to multiples of 2^{unit}")?;
            for (index, &term) in terms.iter().enumerate() {
                match ks.get(index) {
                    Some(&k) if k >= dot.a.shape[1] => continue,
                    Some(k) => write!(f, "  k = {:<5}", first_k + k)?,
                    None => write!(f, "  C        ")?,
                }
                cut(f, rule, term, exponent)?;
            }
            writeln!(f, "  sum      {}", value(sum, dot.core.mma.accumulator()))
        });
    });
    written
}

fn cut(f: &mut fmt::Formatter<'_>, rule: Rule, term: Term, exponent: i32) -> fmt::Result {
    let value = match term {
        Term::Finite { value, .. } => value,
        Term::Infinite { negative } => {
            return writeln!(f, "{}inf", if negative { "-" } else { "" });
        }
        Term::Nan => return writeln!(f, "NaN"),
    };
    let dropped = (exponent - rule.fraction_bits - value.exponent).max(0) as u32;
    let significand = value.significand & !u64::MAX.unbounded_shl(dropped);
    let exactly = |value| f64::from_bits(Mode::nearest(Format::F64).round(value));
    write!(f, "{:?}", exactly(value))?;
    if significand != 0 {
        let (units, lost) = (rule.cut(value, exponent), exactly(Finite { significand, ..value }));
        write!(f, "  keeps {units} units, loses {lost:?}")?;
    }
    writeln!(f)
}

fn value(bits: u64, ty: Element) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        write!(f, "0x{bits:00$x} = ", 2 * ty.bytes())?;
        match ty {
            Element::S32 => write!(f, "{}", bits as i32),
            _ => write!(f, "{:?}", f64::from_bits(plain::convert(bits, ty, Element::F64))),
        }
    })
}
