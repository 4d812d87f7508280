//! The initial value of a variable.

use std::sync::OnceLock;

use ptxmath::Type;
use ptxmath_syntax::{Value, Variable};

use super::types::{Expect, Literal};
use super::{Decoded, unsupported};
use crate::ir::Symbol;

#[derive(Default)]
pub(crate) struct Image {
    /// As far as the initialiser goes. ptxas leaves no gap after a short row, unlike the manual.
    bytes: Vec<u8>,
    pointers: Vec<Pointer>,
    /// With the zeros that follow them, which compilers leave out.
    padded: OnceLock<Vec<u8>>,
}

/// An address that is filled in when the module is loaded.
struct Pointer {
    at: usize,
    size: usize,
    symbol: Symbol,
    is_generic: bool,
    offset: i64,
    /// The one byte that a mask picks.
    byte: Option<u8>,
}

impl Image {
    pub(super) fn new(
        variable: &Variable,
        find: impl Fn(&str) -> Decoded<Symbol>,
    ) -> Decoded<Self> {
        let (mut image, size) = (Self::default(), variable.ty.bytes() as usize);
        let refuse = || unsupported(&format!("{} {} = ...", variable.ty, variable.name));
        for initial in &variable.initializer {
            let expect = Expect::declared(variable.ty).ok_or_else(refuse)?;
            let bits = match initial.value {
                Value::Integer(value) => Literal::Integer(value).bits(expect)?,
                Value::F32(bits) if expect.ty == Type::B64 => bits.into(),
                Value::F32(bits) => Literal::F32(bits).bits(expect)?,
                Value::F64(bits) if expect.ty == Type::B32 => {
                    Literal::F64(bits).bits(Type::F32.into())?
                }
                Value::F64(bits) => Literal::F64(bits).bits(expect)?,
                Value::Address { ref name, offset, generic: is_generic, byte } => {
                    if expect.ty.is_float() || size < 8 && byte.is_none() {
                        return Err(format!("`{}` cannot hold a 64-bit address", variable.name));
                    }
                    let (at, symbol) = (image.bytes.len(), find(name)?);
                    image.pointers.push(Pointer { at, size, symbol, is_generic, offset, byte });
                    0
                }
                _ => return Err(refuse()),
            };
            image.bytes.extend(&bits.to_le_bytes()[..size]);
        }
        Ok(image)
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.pointers.iter().map(|pointer| pointer.symbol)
    }

    /// All `size` bytes of its variable, if they are the same wherever the module is loaded.
    pub(crate) fn whole(&self, size: usize) -> Option<&[u8]> {
        let pad = || {
            let mut padded = vec![0; size];
            self.write(&mut padded, |_, _| None);
            padded
        };
        self.pointers.is_empty().then(|| match self.bytes.len() == size {
            true => &self.bytes[..],
            false => self.padded.get_or_init(pad),
        })
    }

    /// `address` is told whether a generic one is wanted. What cannot be used is null.
    pub(super) fn write(&self, to: &mut [u8], address: impl Fn(Symbol, bool) -> Option<u64>) {
        to[..self.bytes.len()].copy_from_slice(&self.bytes);
        for &Pointer { at, size, symbol, is_generic, offset, byte } in &self.pointers {
            let bits = address(symbol, is_generic).unwrap_or(0).wrapping_add_signed(offset);
            let bits = byte.map_or(bits, |byte| bits >> (8 * byte) & 0xff);
            to[at..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
}
