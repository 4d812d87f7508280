//! Operands that are values: registers, literals and vectors of them.

use ptxmath::Type;
use ptxmath_syntax::{self as syntax, Operand};

use super::scope::{Name, shape};
use super::types::{Class, Expect, Literal};
use super::{Decoded, Decoder, special};
use crate::ir::{Kind, Reg, Width};

const SELECTORS: [[&str; 2]; 4] = [["x", "r"], ["y", "g"], ["z", "b"], ["w", "a"]];

pub(super) fn axis(selector: &str) -> Decoded<u32> {
    let axis = SELECTORS.iter().position(|names| names.contains(&selector));
    axis.map(|axis| axis as u32)
        .ok_or_else(|| format!("the selector `.{selector}` is not supported"))
}

impl Decoder<'_> {
    /// The register that an operand names, if it names one, and its declared type.
    pub(super) fn named_register(
        &mut self,
        operand: &Operand,
    ) -> Decoded<Option<(Reg, syntax::Type)>> {
        let (name, selector) = match operand {
            Operand::Name(name) => (name, None),
            Operand::Component(name, selector) => (name, Some(selector)),
            _ => return Ok(None),
        };
        let Some(Name::Register(variable, number)) = self.lookup(name) else { return Ok(None) };
        let (length, ty) = shape(variable);
        let element = match selector.map(|selector| axis(selector)).transpose()? {
            None if length == 1 => 0,
            Some(at) if length > 1 && at < length => at,
            _ => return Err(format!("`{name}` is used with the wrong number of elements")),
        };
        Ok(Some((self.register(variable, number, element)?, ty)))
    }

    pub(super) fn predicate(&mut self, name: &str) -> Decoded<Reg> {
        match self.lookup(name) {
            Some(Name::Register(variable, number)) if variable.ty == syntax::Type::Pred => {
                self.register(variable, number, 0)
            }
            _ => Err(format!("`{name}` is not a predicate")),
        }
    }

    /// An operand's value. A wider register gives its low bits.
    pub(super) fn source(&mut self, operand: &Operand, expect: impl Into<Expect>) -> Decoded<Reg> {
        let expect = expect.into();
        let literal = match *operand {
            Operand::Integer(value) => Literal::Integer(value),
            Operand::F32(bits) => Literal::F32(bits),
            Operand::F64(bits) => Literal::F64(bits),
            Operand::Not(ref name) if expect.ty == Type::Pred => {
                let predicate = self.predicate(name)?;
                return Ok(self.compute("not.pred", &[predicate]));
            }
            Operand::Offset(ref name, offset)
                if !expect.ty.is_float() && expect.ty != Type::Pred =>
            {
                let base = match self.named_register(&Operand::Name(name.clone()))? {
                    Some((reg, ty))
                        if expect.accepts(ty) && Class::of_register(ty) != Class::Float =>
                    {
                        self.resize(reg, Width::B64)
                    }
                    Some(_) => return Err(format!("`{name}` cannot be a {}", expect.ty)),
                    None => return self.address_value(operand, expect),
                };
                let sum = self.displace(base, offset);
                return Ok(self.resize(sum, expect.width()));
            }
            _ => {
                let reg = self.typed_register(operand, expect, "be")?;
                return Ok(self.resize(reg, expect.width()));
            }
        };
        Ok(self.literal(expect.width(), literal.bits(expect)?))
    }

    /// Where to write a value. A wider register receives it, extended, afterwards.
    pub(super) fn destination(
        &mut self,
        operand: &Operand,
        expect: impl Into<Expect>,
    ) -> Decoded<Reg> {
        let expect = expect.into();
        let width = expect.width();
        if *operand == Operand::Sink {
            return Ok(self.fresh(width));
        }
        let reg = self.typed_register(operand, expect, "hold")?;
        match expect.ty {
            Type::F16 | Type::Bf16 | Type::F32 | Type::F64 => self.floats.insert(reg),
            _ => self.floats.remove(&reg),
        };
        if self.width(reg) == width {
            return Ok(reg);
        }
        let sign = if expect.ty.is_signed() { 's' } else { 'u' };
        let extend = format!("cvt.{sign}{}.{sign}{}", self.width(reg).bits(), width.bits());
        let (extend, narrow) = (self.operations.helper(&extend), self.fresh(width));
        self.epilogue.push(self.op(Kind::Eval(extend), vec![reg], vec![narrow]));
        Ok(narrow)
    }

    pub(super) fn assign(
        &mut self,
        to: &Operand,
        expect: impl Into<Expect>,
        value: Reg,
    ) -> Decoded {
        let to = self.destination(to, expect)?;
        self.emit(Kind::Move, vec![to], vec![value]);
        Ok(())
    }

    fn typed_register(&mut self, operand: &Operand, expect: Expect, verb: &str) -> Decoded<Reg> {
        let ty = expect.ty;
        let (Operand::Name(name) | Operand::Component(name, _)) = operand else {
            return Err(format!("this operand cannot {verb} a {ty}"));
        };
        match self.named_register(operand)? {
            Some((reg, declared)) if expect.accepts(declared) => Ok(reg),
            Some((_, declared)) => {
                Err(format!("`{name}` cannot {verb} a {ty}: it is a {declared}"))
            }
            None if self.lookup(name).is_some() || self.source.function_named(name).is_some() => {
                Err(format!("`{name}` is not a register"))
            }
            None if name.starts_with('%')
                && self.special(name, special::vector(name).map(|_| 0)).is_ok() =>
            {
                Err(format!("only `mov` and `cvt` can read `{name}`"))
            }
            None => Err(self.undeclared(name)),
        }
    }

    /// Truncates, or extends with zeros.
    pub(super) fn resize(&mut self, reg: Reg, width: Width) -> Reg {
        let from = self.width(reg);
        match self.body.registers.constant(reg) {
            _ if from == width => reg,
            Some(crate::ir::Constant::Bits(bits)) => self.literal(width, bits),
            Some(address) if width < from => self.body.registers.holding(width, address),
            _ => self.compute(&format!("cvt.u{}.u{}", width.bits(), from.bits()), &[reg]),
        }
    }

    /// The elements of `{a, b}` or of a vector register; a scalar is its only element.
    pub(super) fn elements(&self, operand: &Operand) -> Vec<Operand> {
        let (name, length) = match operand {
            Operand::Vector(elements) => return elements.clone(),
            Operand::Name(name) => match self.lookup(name) {
                Some(Name::Register(variable, _)) if shape(variable).0 > 1 => {
                    (name, shape(variable).0)
                }
                None if special::vector(name).is_some() => (name, 4),
                _ => return vec![operand.clone()],
            },
            _ => return vec![operand.clone()],
        };
        let selectors = SELECTORS.iter().take(length as usize);
        selectors.map(|[axis, _]| Operand::Component(name.clone(), (*axis).to_owned())).collect()
    }

    /// Each element, with what is wanted of it. ptxas types a vector as a whole.
    pub(super) fn vector(
        &mut self,
        operand: &Operand,
        length: usize,
        expect: Expect,
    ) -> Decoded<Vec<(Operand, Expect)>> {
        let elements = self.elements(operand);
        if elements.len() != length {
            return Err(format!("{length} elements are needed, not {}", elements.len()));
        }
        let mut types = Vec::new();
        for element in elements.iter().filter(|_| length > 1) {
            types.extend(self.named_register(element)?.map(|(_, ty)| ty));
        }
        let has = |class| types.iter().any(|&ty| Class::of_register(ty) == class);
        if types.iter().any(|ty| ty.bytes() != types[0].bytes())
            || has(Class::Integer) && has(Class::Float)
        {
            return Err("the registers of a vector must be of one type".to_owned());
        }
        let expect = Expect { is_untyped: expect.is_untyped || has(Class::Bits), ..expect };
        Ok(elements.into_iter().map(|element| (element, expect)).collect())
    }

    pub(super) fn sources(
        &mut self,
        from: &Operand,
        length: usize,
        expect: Expect,
    ) -> Decoded<Vec<Reg>> {
        let elements = self.vector(from, length, expect)?;
        elements.iter().map(|(element, expect)| self.source(element, *expect)).collect()
    }

    pub(super) fn destinations(
        &mut self,
        to: &Operand,
        length: usize,
        expect: Expect,
    ) -> Decoded<Vec<Reg>> {
        let elements = self.vector(to, length, expect)?;
        elements.iter().map(|(element, expect)| self.destination(element, *expect)).collect()
    }
}
