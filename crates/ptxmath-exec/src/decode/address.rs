//! Operands that are addresses, and conversions between state spaces.

use ptxmath::Type;
use ptxmath_syntax::{self as syntax, Operand};

use super::scope::Name;
use super::types::{Class, Expect};
use super::{Decoded, Decoder, Modifiers};
use crate::address::{LOCAL_WINDOW, PARAMETER_WINDOW, RANK_SHIFT, SHARED_WINDOW};
use crate::ir::{Access, Constant, Kind, Reg, Space, Symbol, Width};

impl Decoder<'_> {
    /// Reads `[base+offset]` or `array[index]`. A variable's space replaces the generic one.
    pub(super) fn address(&mut self, operand: &Operand, access: Access) -> Decoded<(Access, Reg)> {
        let named = access.space;
        let (own, base, offset) = match *operand {
            Operand::Address { base: None, offset } if named == Space::Local => {
                (named, self.word(0), offset)
            }
            Operand::Address { base: None, .. } => {
                return Err("only local memory has absolute addresses".to_owned());
            }
            Operand::Address { base: Some(ref name), offset } => {
                match self.named_register(&Operand::Name(name.clone()))? {
                    Some((base, ty)) => (named, self.check_base(name, base, ty, named)?, offset),
                    None => self.variable_address(name).map(|(own, base)| (own, base, offset))?,
                }
            }
            Operand::Element(ref name, ref index) => {
                self.element_address(name, index).map(|(own, base)| (own, base, 0))?
            }
            _ => return Err("an address in brackets is needed".to_owned()),
        };
        let own = if (own, named) == (Space::Shared, Space::Cluster) { named } else { own };
        if own != named && (named != Space::Generic || matches!(own, Space::Const | Space::Param)) {
            return Err("the variable is in another state space".to_owned());
        }
        Ok((Access { space: own, offset, ..access }, base))
    }

    /// An address of this space with its offset added, for an op that has several.
    pub(super) fn pointer(&mut self, operand: &Operand, space: Space) -> Decoded<Reg> {
        let (access, base) = self.address(operand, Access::weak(space, Type::U8))?;
        let base = self.resize(base, Width::B64);
        let window = (access.space != space).then(|| self.window(access.space)).flatten();
        let base = window.map_or(base, |window| self.compute("add.u64", &[window, base]));
        Ok(self.displace(base, access.offset))
    }

    fn check_base(&self, name: &str, base: Reg, ty: syntax::Type, space: Space) -> Decoded<Reg> {
        let least = if space.is_wide() { Width::B64 } else { Width::B32 };
        if self.width(base) < least
            || !matches!(Class::of_register(ty), Class::Bits | Class::Integer)
        {
            return Err(format!("`{name}` cannot be a {}-bit address: it is a {ty}", least.bits()));
        }
        if self.floats.contains(&base) {
            return Err(format!(
                "the float in `{name}` is not supported as an address: some versions of ptxas convert it"
            ));
        }
        Ok(base)
    }

    /// `name`, `name+offset` or `name[index]` as a value: an address within its own state space.
    pub(super) fn address_value(&mut self, operand: &Operand, expect: Expect) -> Decoded<Reg> {
        let (space, address) = self.named_address(operand)?;
        let least = if space.is_wide() { Width::B64 } else { Width::B32 };
        if expect.width() < least || expect.ty.is_float() {
            return Err(format!("this address cannot be a {}", expect.ty));
        }
        Ok(self.resize(address, expect.width()))
    }

    /// A function counts as global.
    fn named_address(&mut self, operand: &Operand) -> Decoded<(Space, Reg)> {
        match operand {
            Operand::Name(name)
                if self.lookup(name).is_none() && self.source.function_named(name).is_some() =>
            {
                let index = self.callee(name)?;
                Ok((Space::Global, self.symbol(Symbol::Function(index))))
            }
            Operand::Name(name) => self.variable_address(name),
            &Operand::Offset(ref name, offset) => self
                .variable_address(name)
                .map(|(space, base)| (space, self.displace(base, offset))),
            Operand::Element(name, index) => self.element_address(name, index),
            _ => Err("this operand is not an address".to_owned()),
        }
    }

    /// Its state space, and its address there in 64 bits.
    fn variable_address(&mut self, name: &str) -> Decoded<(Space, Reg)> {
        Ok(match self.lookup(name).ok_or_else(|| self.undeclared(name))? {
            Name::Frame(_, slot) => {
                (Space::Local, self.temporary(Kind::FrameAddress(slot.offset), Width::B64, vec![]))
            }
            Name::KernelParameter(_, slot) => {
                (Space::Param, self.literal(Width::B64, slot.offset.into()))
            }
            Name::Static(index) => {
                let home = self.source.statics[index].home.clone()?;
                (home.space(), self.symbol(Symbol::Variable(index)))
            }
            _ => return Err(format!("`{name}` has no address")),
        })
    }

    /// The index counts scalars, even in an array of vectors.
    fn element_address(&mut self, name: &str, index: &Operand) -> Decoded<(Space, Reg)> {
        let (space, base) = self.variable_address(name)?;
        let size = match self.lookup(name) {
            Some(Name::Frame(variable, _) | Name::KernelParameter(variable, _)) => {
                variable.ty.bytes()
            }
            Some(Name::Static(index)) => self.source.statics[index].scalar_bytes,
            _ => unreachable!("it has an address"),
        };
        match *index {
            Operand::Integer(index) => {
                Ok((space, self.displace(base, index.wrapping_mul(size.into()))))
            }
            _ => Err(format!("indexing `{name}` with a register is not supported")),
        }
    }

    fn symbol(&mut self, symbol: Symbol) -> Reg {
        self.uses.symbols.insert(symbol);
        self.body.registers.holding(Width::B64, Constant::Address(symbol))
    }

    /// Adds a constant to 64 bits.
    pub(super) fn displace(&mut self, address: Reg, offset: i64) -> Reg {
        if offset == 0 {
            return address;
        }
        let offset = self.literal(Width::B64, offset as u64);
        self.compute("add.u64", &[address, offset])
    }

    /// The generic address at which a state space starts, unless it is the generic space itself.
    fn window(&mut self, space: Space) -> Option<Reg> {
        let start = match space {
            Space::Generic | Space::Global => return None,
            Space::Const => return Some(self.symbol(Symbol::ConstantBank)),
            Space::Shared | Space::Cluster => SHARED_WINDOW,
            Space::Local => LOCAL_WINDOW,
            Space::Param => PARAMETER_WINDOW,
        };
        Some(self.literal(Width::B64, start))
    }

    pub(super) fn convert_address(&mut self, mut words: Modifiers) -> Decoded {
        let (to_space, space) = (words.flag("to"), words.space());
        words.require(|word| (word == "u64" && space != Space::Generic).then_some(()))?;
        let [to, from] = words.operands()?;
        let address = match self.is_variable(from) {
            true if to_space => return Err(words.wrong_operands()),
            true => match self.named_address(from)? {
                (own, address) if own == space || own.is_shared() && space.is_shared() => address,
                _ => return Err("the variable is in another state space".to_owned()),
            },
            false => self.source(from, Type::U64)?,
        };
        let converted = match self.window(space) {
            None => address,
            Some(window) if to_space => self.compute("sub.u64", &[address, window]),
            Some(window) => {
                // Only the low word counts. Its sign keeps an index below zero near its array.
                let low = self.resize(address, Width::B32);
                let offset = self.compute("cvt.s64.s32", &[low]);
                self.compute("add.u64", &[window, offset])
            }
        };
        self.assign(to, Type::U64, converted)
    }

    pub(super) fn test_address(&mut self, mut words: Modifiers) -> Decoded {
        let space = words.space();
        let [to, from] = words.operands()?;
        let address = self.source(from, Type::U64)?;
        let mut within = |space| {
            let window = self.window(space)?;
            let offset = self.compute("sub.u64", &[address, window]);
            let size = self.literal(Width::B64, 1 << 32);
            Some(self.compute("setp.lt.u64", &[offset, size]))
        };
        let answer = match space {
            // A GPU counts a kernel's parameters as global, and null too.
            Space::Global => {
                let others = [Space::Shared, Space::Local, Space::Const].map(&mut within);
                let any =
                    others.into_iter().flatten().reduce(|a, b| self.compute("or.pred", &[a, b]));
                any.map(|elsewhere| self.compute("not.pred", &[elsewhere]))
            }
            Space::Shared => {
                let base = self.shared_base();
                let (base, window) =
                    (self.resize(base, Width::B64), self.literal(Width::B64, SHARED_WINDOW));
                let own = self.compute("add.u64", &[window, base]);
                let operands = [
                    self.compute("sub.u64", &[address, own]),
                    self.literal(Width::B64, 1 << RANK_SHIFT),
                ];
                Some(self.compute("setp.lt.u64", &operands))
            }
            _ => within(space),
        };
        self.assign(to, Type::Pred, answer.ok_or_else(|| words.unsupported())?)
    }

    /// Whether an operand is the address of a variable or function, as opposed to a register.
    pub(super) fn is_variable(&self, operand: &Operand) -> bool {
        match operand {
            Operand::Name(name) | Operand::Offset(name, _) => match self.lookup(name) {
                Some(meaning) => !matches!(meaning, Name::Register(..)),
                None => self.source.function_named(name).is_some(),
            },
            other => matches!(other, Operand::Element(..)),
        }
    }
}
