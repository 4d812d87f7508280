//! Operands: registers, literals, special registers and the addresses of symbols.

use ptxmath::{Type, warp};
use ptxmath_syntax::{self as syntax, Operand};

use super::{Lowered, Lowering, Symbol};
use crate::ir::{Kind, Reg, Space, Special, Width};
use crate::operation::{evaluate, is_signed, unsupported};

/// A number in the text.
#[derive(Clone, Copy)]
pub(in crate::compile) enum Literal {
    Integer(i64),
    F32(u32),
    F64(u64),
}

impl Literal {
    pub(in crate::compile) fn bits(self, ty: Type) -> Lowered<u64> {
        Ok(match (self, ty) {
            (Self::Integer(value), Type::Pred) => (value != 0).into(),
            (Self::Integer(value), Type::F32) => evaluate("cvt.rn.f32.s64", &[value as u64]),
            (Self::Integer(value), Type::F64) => evaluate("cvt.rn.f64.s64", &[value as u64]),
            (Self::Integer(value), _) => value as u64,
            (Self::F32(bits), Type::F32 | Type::B32) => bits.into(),
            (Self::F32(bits), Type::F64) => evaluate("cvt.f64.f32", &[bits.into()]),
            (Self::F64(bits), Type::F64 | Type::B64) => bits,
            (Self::F64(bits), Type::F32) => evaluate("cvt.rn.f32.f64", &[bits]),
            _ => return Err(format!("this floating-point literal cannot be a {ty}")),
        })
    }
}

fn axis(selector: &str) -> Option<usize> {
    ["xr", "yg", "zb", "wa"]
        .iter()
        .position(|names| selector.len() == 1 && names.contains(selector))
}

fn special(name: &str, selector: Option<&str>) -> Option<Special> {
    Some(match (name, selector.map(axis)) {
        ("%tid", Some(Some(axis @ ..3))) => Special::Thread(axis),
        ("%ntid", Some(Some(axis @ ..3))) => Special::BlockSize(axis),
        ("%ctaid", Some(Some(axis @ ..3))) => Special::Block(axis),
        ("%nctaid", Some(Some(axis @ ..3))) => Special::GridSize(axis),
        ("%laneid", None) => Special::Lane,
        ("%lanemask_lt", None) => Special::LaneMask(warp::lanemask_lt),
        ("%lanemask_le", None) => Special::LaneMask(warp::lanemask_le),
        ("%lanemask_eq", None) => Special::LaneMask(warp::lanemask_eq),
        ("%lanemask_ge", None) => Special::LaneMask(warp::lanemask_ge),
        ("%lanemask_gt", None) => Special::LaneMask(warp::lanemask_gt),
        ("%dynamic_smem_size", None) => Special::DynamicSharedBytes,
        _ => return None,
    })
}

impl<'a> Lowering<'a, '_> {
    /// The register that an operand names, if it names one.
    pub(super) fn named_register(&mut self, operand: &Operand) -> Lowered<Option<Reg>> {
        let (name, element) = match operand {
            Operand::Name(name) => (name, None),
            Operand::Component(name, selector) => (name, Some(selector)),
            Operand::Vector(elements) if elements.len() == 1 => {
                return self.named_register(&elements[0]);
            }
            _ => return Ok(None),
        };
        let Some(Symbol::Register(variable, number)) = self.lookup(name) else { return Ok(None) };
        match element.map(|selector| axis(selector)) {
            None if variable.lanes == 1 => self.register(variable, number, 0).map(Some),
            Some(Some(at)) if variable.lanes > 1 && (at as u32) < variable.lanes => {
                self.register(variable, number, at as u32).map(Some)
            }
            _ => Err(format!("`{name}` is used with the wrong number of elements")),
        }
    }

    pub(super) fn predicate(&mut self, name: &str) -> Lowered<Reg> {
        match self.lookup(name) {
            Some(Symbol::Register(variable, number)) if variable.ty == syntax::Type::Pred => {
                self.register(variable, number, 0)
            }
            _ => Err(format!("`{name}` is not a predicate")),
        }
    }

    /// An operand as a value of type `ty`. A wider register gives its low bits.
    pub(super) fn source(&mut self, operand: &Operand, ty: Type) -> Lowered<Reg> {
        let width = Width::of(ty);
        let literal = match *operand {
            Operand::Integer(value) => Literal::Integer(value),
            Operand::F32(bits) => Literal::F32(bits),
            Operand::F64(bits) => Literal::F64(bits),
            Operand::Vector(ref elements) if elements.len() == 1 => {
                return self.source(&elements[0], ty);
            }
            Operand::Name(ref name) if ty == Type::Pred => return self.predicate(name),
            Operand::Not(ref name) if ty == Type::Pred => {
                let predicate = self.predicate(name)?;
                return Ok(self.compute("not.pred", &[predicate]));
            }
            _ => {
                let value = self.value(operand)?;
                if self.width(value) < width || ty == Type::Pred {
                    return Err(format!("{} cannot be a {ty}", show(operand)));
                }
                return Ok(self.resize(value, width));
            }
        };
        Ok(self.constant(width, literal.bits(ty)?))
    }

    /// A register, special register or address, at its own width.
    pub(super) fn value(&mut self, operand: &Operand) -> Lowered<Reg> {
        if let Some(reg) = self.named_register(operand)? {
            return Ok(reg);
        }
        let (name, selector, offset) = match operand {
            Operand::Name(name) => (name, None, 0),
            Operand::Component(name, selector) => (name, Some(selector.as_str()), 0),
            &Operand::Offset(ref name, offset) => (name, None, offset),
            Operand::Element(name, index) => match (self.lookup(name), &**index) {
                (Some(Symbol::Static(variable)), &Operand::Integer(index)) => {
                    (name, None, index.wrapping_mul((variable.ty.bytes() * variable.lanes).into()))
                }
                _ => return Err(format!("indexing `{name}` in this way is not supported")),
            },
            _ => return Err(format!("{} is not a value", show(operand))),
        };
        if let Some(special) = special(name, selector).filter(|_| offset == 0) {
            return Ok(self.temporary(Kind::Special(special), Width::B32, vec![]));
        }
        let address = match self.lookup(name) {
            Some(symbol) if selector.is_none() => self.symbol_address(name, symbol)?.1,
            None if name.starts_with('%') => {
                return Err(format!("the register {}", unsupported(name)));
            }
            _ => {
                let pointer = self.linker.function_pointer(name)?;
                self.constant(Width::B64, pointer)
            }
        };
        Ok(self.displace(address, offset))
    }

    /// A variable's state space and its 64-bit address there.
    pub(super) fn symbol_address(
        &mut self,
        name: &str,
        symbol: Symbol<'a>,
    ) -> Lowered<(Space, Reg)> {
        let (space, address) = match symbol {
            Symbol::Frame(slot) => {
                return Ok((
                    Space::Local,
                    self.temporary(Kind::FrameAddress(slot.offset), Width::B64, vec![]),
                ));
            }
            Symbol::KernelParameter(slot) => (Space::Param, Some(slot.offset.into())),
            Symbol::Static(variable) => self.linker.address(variable)?,
            _ => return Err(format!("`{name}` has no address")),
        };
        let address = match address {
            Some(address) => self.constant(Width::B64, address),
            None => self.temporary(Kind::Special(Special::DynamicSharedStart), Width::B64, vec![]),
        };
        Ok((space, address))
    }

    /// Adds a constant to a 64-bit address.
    pub(super) fn displace(&mut self, address: Reg, offset: i64) -> Reg {
        if offset == 0 {
            return address;
        }
        let offset = self.constant(Width::B64, offset as u64);
        self.compute("add.u64", &[address, offset])
    }

    /// Truncates, or extends with zeros.
    pub(super) fn resize(&mut self, reg: Reg, width: Width) -> Reg {
        match self.body.registers.value(reg) {
            _ if self.width(reg) == width => reg,
            Some(bits) => self.constant(width, bits),
            None => {
                self.compute(&format!("cvt.u{}.u{}", width.bits(), self.width(reg).bits()), &[reg])
            }
        }
    }

    /// Where to write a value of type `ty`. A wider register receives it, extended, afterwards.
    pub(super) fn destination(&mut self, operand: &Operand, ty: Type) -> Lowered<Reg> {
        let width = Width::of(ty);
        let reg = match operand {
            Operand::Sink => return Ok(self.fresh(width)),
            Operand::Name(name) if ty == Type::Pred => return self.predicate(name),
            _ => self.named_register(operand)?,
        };
        let fits = |reg: &Reg| self.width(*reg) >= width && ty != Type::Pred;
        let reg =
            reg.filter(fits).ok_or_else(|| format!("{} cannot hold a {ty}", show(operand)))?;
        if self.width(reg) == width {
            return Ok(reg);
        }
        let sign = if is_signed(ty) { 's' } else { 'u' };
        let extend = format!("cvt.{sign}{}.{sign}{}", self.width(reg).bits(), width.bits());
        let (extend, narrow) = (self.linker.operations.helper(&extend), self.fresh(width));
        self.epilogue.push(self.op(Kind::Eval(extend), vec![reg], vec![narrow]));
        Ok(narrow)
    }

    /// The elements of `{a, b}` or of a vector register; a scalar is its only element.
    pub(super) fn elements(&self, operand: &Operand) -> Vec<Operand> {
        match operand {
            Operand::Vector(elements) => elements.clone(),
            Operand::Name(name) => match self.lookup(name) {
                Some(Symbol::Register(variable, _)) if variable.lanes > 1 => {
                    let selectors = ["x", "y", "z", "w"].into_iter().take(variable.lanes as usize);
                    selectors.map(|axis| Operand::Component(name.clone(), axis.into())).collect()
                }
                _ => vec![operand.clone()],
            },
            _ => vec![operand.clone()],
        }
    }

    pub(super) fn vector(&self, operand: &Operand, length: usize) -> Lowered<Vec<Operand>> {
        let elements = self.elements(operand);
        if elements.len() != length {
            return Err(format!("{length} elements are needed, not {}", elements.len()));
        }
        Ok(elements)
    }

    pub(super) fn sources(
        &mut self,
        operand: &Operand,
        length: usize,
        ty: Type,
    ) -> Lowered<Vec<Reg>> {
        self.vector(operand, length)?.iter().map(|element| self.source(element, ty)).collect()
    }

    pub(super) fn destinations(
        &mut self,
        operand: &Operand,
        length: usize,
        ty: Type,
    ) -> Lowered<Vec<Reg>> {
        self.vector(operand, length)?.iter().map(|element| self.destination(element, ty)).collect()
    }
}

fn show(operand: &Operand) -> String {
    match operand {
        Operand::Name(name) | Operand::Component(name, _) => format!("`{name}`"),
        _ => "an operand".to_owned(),
    }
}
