//! `mov`: copies, addresses, special registers, and packing.

use ptxmath::Type;
use ptxmath_syntax::Operand;

use super::operand::axis;
use super::types::Expect;
use super::{Decoded, Decoder, Modifiers};
use crate::ir::{Kind, Reg, Width};

impl Decoder<'_> {
    pub(super) fn mov(&mut self, mut words: Modifiers) -> Decoded {
        let (length, expect) = (words.vector(), words.ty()?);
        let ty = expect.ty;
        let is_movable = !ty.is_float() || matches!(ty, Type::F32 | Type::F64);
        if !is_movable
            || ty.bytes() == 1 && ty != Type::Pred
            || matches!(ty, Type::U16x2 | Type::S16x2)
        {
            return Err(words.unsupported());
        }
        let [to, from] = words.operands()?;
        let part = |count: usize| {
            let width = Width::with_bytes(ty.bytes() / count).filter(|_| expect.is_untyped);
            width.map(Expect::untyped).ok_or_else(|| words.wrong_operands())
        };
        let (values, expect) = match (self.elements(to).len(), self.elements(from).len()) {
            // A vector may swap its own elements, so all are read before any is written.
            _ if length > 1 => {
                let elements = self.vector(from, length, expect)?;
                let read = |(element, expect): &(Operand, Expect)| {
                    self.source_or_special(element, *expect).map(|value| self.copy(value))
                };
                (elements.iter().map(read).collect::<Decoded<_>>()?, expect)
            }
            (1, count @ (2 | 4)) if !matches!(from, Operand::Name(name) if self.lookup(name).is_none()) =>
            {
                let parts = self.sources(from, count, part(count)?)?;
                (vec![self.pack(parts)], expect)
            }
            (count @ (2 | 4), 1) => {
                let (part, whole) = (part(count)?, self.source(from, expect)?);
                (self.unpack(whole, part.width()), part)
            }
            _ => {
                let value = match self.is_variable(from) {
                    true => self.address_value(from, expect)?,
                    false => self.source_or_special(from, expect)?,
                };
                return self.assign(to, expect, value);
            }
        };
        let destinations = self.vector(to, values.len(), expect)?;
        (destinations.iter().zip(values))
            .try_for_each(|((to, expect), value)| self.assign(to, *expect, value))
    }

    /// Old PTX reads `%tid` and its kin as 16 bits.
    pub(super) fn source_or_special(&mut self, operand: &Operand, expect: Expect) -> Decoded<Reg> {
        let (name, axis) = match operand {
            Operand::Name(name) => (name, None),
            Operand::Component(name, selector) => (name, Some(axis(selector)?)),
            _ => return self.source(operand, expect),
        };
        if !name.starts_with('%') || self.lookup(name).is_some() {
            return self.source(operand, expect);
        }
        let (value, ty) = self.special(name, axis)?;
        let is_old = axis.is_some() && expect.width() == Width::B16 || name == "%gridid";
        if !(if is_old { expect.or_wider() } else { expect }).accepts(ty) {
            return Err(format!("`{name}` cannot be a {}: it is a {ty}", expect.ty));
        }
        Ok(self.resize(value, expect.width()))
    }

    /// One, two, four or eight parts, the lowest first.
    pub(super) fn pack(&mut self, mut parts: Vec<Reg>) -> Reg {
        while parts.len() > 1 {
            let width = Width::ALL[self.width(parts[0]) as usize + 1];
            parts = parts
                .chunks(2)
                .map(|pair| self.temporary(Kind::Pack, width, pair.to_vec()))
                .collect();
        }
        parts[0]
    }

    pub(super) fn unpack(&mut self, whole: Reg, part: Width) -> Vec<Reg> {
        if self.width(whole) <= part {
            return vec![whole];
        }
        let width = Width::ALL[self.width(whole) as usize - 1];
        let halves = [self.fresh(width), self.fresh(width)];
        self.emit_always(Kind::Unpack, halves.to_vec(), vec![whole]);
        halves.into_iter().flat_map(|half| self.unpack(half, part)).collect()
    }
}
