//! Loads, stores, and conversions between state spaces.

use ptxmath::Type;
use ptxmath_syntax::Operand;

use super::{Lowered, Lowering, Modifiers, Symbol};
use crate::address::Window;
use crate::ir::{Access, Kind, Reg, Space, Width};

/// The most bytes that one thread moves at once.
const WIDEST: usize = 32;

impl Lowering<'_, '_> {
    /// Reads `[base+offset]`. A variable's own space takes the place of the generic one.
    pub(super) fn address(
        &mut self,
        operand: &Operand,
        space: Space,
        ty: Type,
        polls: bool,
    ) -> Lowered<(Access, Reg)> {
        let Operand::Address { base, offset } = operand else {
            return Err("an address in brackets is needed".to_owned());
        };
        // A function finds its parameters in local memory.
        let named = if space == Space::Param && !self.is_kernel { Space::Local } else { space };
        let (space, base) = match base.as_ref().map(|name| (name, self.lookup(name))) {
            None => (named, self.constant(Width::B64, 0)),
            Some((name, None)) => return Err(format!("`{name}` is not declared")),
            Some((name, Some(Symbol::Register(..)))) => {
                let base = self.value(&Operand::Name(name.clone()))?;
                let is_short = !matches!(space, Space::Generic | Space::Global);
                if self.width(base) < if is_short { Width::B32 } else { Width::B64 } {
                    return Err(format!("`{name}` is too narrow for a 64-bit address"));
                }
                (named, base)
            }
            Some((name, Some(symbol))) => match self.symbol_address(name, symbol)? {
                (own, base) if named == own || named == Space::Generic => (own, base),
                _ => return Err(format!("`{name}` is in another state space")),
            },
        };
        Ok((Access { space, offset: *offset, ty, polls }, base))
    }

    /// The offset in the frame of `[variable+offset]`, if the variable lies there.
    fn frame_offset(
        &self,
        operand: &Operand,
        space: Space,
        ty: Type,
        length: usize,
    ) -> Lowered<Option<u32>> {
        let Operand::Address { base: Some(name), offset } = operand else { return Ok(None) };
        let (Some(Symbol::Frame(slot)), Space::Param | Space::Local | Space::Generic) =
            (self.lookup(name), space)
        else {
            return Ok(None);
        };
        let room = i64::from(slot.bytes) - (ty.bytes() * length) as i64;
        if !(0..=room).contains(offset) || offset % ty.bytes() as i64 != 0 {
            return Err(format!("the access to `{name}` is out of bounds or misaligned"));
        }
        Ok(Some(slot.offset + *offset as u32))
    }

    pub(super) fn load(&mut self, mut words: Modifiers) -> Lowered {
        let (space, polls, length, ty) = shape(&mut words)?;
        let [to, from] = words.operands()?;
        let results = self.destinations(to, length, ty)?;
        if let Some(offset) = self.frame_offset(from, space, ty, length)? {
            for (offset, result) in (offset..).step_by(ty.bytes()).zip(results) {
                self.emit(Kind::LoadFrame(offset, ty), vec![result], vec![]);
            }
        } else {
            let (access, base) = self.address(from, space, ty, polls)?;
            self.emit(Kind::Load(access), results, vec![base]);
        }
        Ok(())
    }

    pub(super) fn store(&mut self, mut words: Modifiers) -> Lowered {
        let (space, polls, length, ty) = shape(&mut words)?;
        let [to, from] = words.operands()?;
        let mut operands = self.sources(from, length, ty)?;
        if let Some(offset) = self.frame_offset(to, space, ty, length)? {
            for (offset, value) in (offset..).step_by(ty.bytes()).zip(operands) {
                self.emit(Kind::StoreFrame(offset, ty), vec![], vec![value]);
            }
        } else {
            let (access, base) = self.address(to, space, ty, polls)?;
            operands.insert(0, base);
            self.emit(Kind::Store(access), vec![], operands);
        }
        Ok(())
    }

    pub(super) fn convert_address(&mut self, mut words: Modifiers) -> Lowered {
        let (to_space, space) = (words.flag("to"), words.space());
        words.require(|word| (word == "u64").then_some(()))?;
        let [to, from] = words.operands()?;
        let start = match space {
            Space::Global => 0,
            _ => space.window().ok_or_else(|| words.unsupported())?.start() as i64,
        };
        let address = self.source(from, Type::U64)?;
        let converted = self.displace(address, if to_space { -start } else { start });
        self.assign(to, Type::U64, converted)
    }

    pub(super) fn test_address(&mut self, mut words: Modifiers) -> Lowered {
        let space = words.space();
        let [to, from] = words.operands()?;
        let address = self.source(from, Type::U64)?;
        let mut within = |first: Window, last: Window| {
            let offset = self.displace(address, -(first.start() as i64));
            let bytes = self.constant(Width::B64, last.start() - first.start() + Window::BYTES);
            self.compute("setp.lt.u64", &[offset, bytes])
        };
        let answer = match (space, space.window()) {
            (_, Some(window)) => within(window, window),
            // Constants and parameters lie in global memory on a GPU.
            (Space::Global, _) => {
                let elsewhere = within(Window::Shared, Window::Local);
                self.compute("not.pred", &[elsewhere])
            }
            _ => return Err(words.unsupported()),
        };
        self.assign(to, Type::Pred, answer)
    }
}

/// The space, whether it is ordered, the number of elements, and their type.
pub(super) fn shape(words: &mut Modifiers) -> Lowered<(Space, bool, usize, Type)> {
    let (space, polls, length, ty) = (words.space(), words.ordering(), words.vector(), words.ty()?);
    if ty == Type::Pred || ty.bytes() * length > WIDEST {
        return Err(words.unsupported());
    }
    Ok((space, polls, length, ty))
}
