//! Registers of 128 bits, each held as two of 64. They can only be moved, loaded, stored and swapped.

use ptxmath::Type;
use ptxmath_syntax::{self as syntax, Operand};

use super::scope::Name;
use super::{Decoded, Decoder, Modifiers};
use crate::ir::{Access, CopyOp, Kind, Order, Reg, Scope, Space, Width};

impl Decoder<'_> {
    pub(super) fn wide(&mut self, mut words: Modifiers) -> Decoded {
        use Order::{Acquire, AcquireRelease, Relaxed, Release, Volatile, Weak};
        words.require_all(&["b128"])?;
        let mnemonic = words.instruction.mnemonic();
        if mnemonic == "mov" {
            let [to, from] = words.operands()?;
            let values: Vec<Reg> =
                self.halves(from, false)?.into_iter().map(|half| self.copy(half)).collect();
            for (to, value) in self.halves(to, true)?.into_iter().zip(values) {
                self.emit(Kind::Move, vec![to], vec![value]);
            }
            return Ok(());
        }
        let order = words
            .order(&[Weak, Volatile, Relaxed, Acquire, Release, AcquireRelease])
            .unwrap_or(Weak);
        let scope = words.scope().unwrap_or(Scope::System);
        let action = words.one_of(if mnemonic == "atom" {
            &["exch", "cas"]
        } else {
            &["nc", "ca", "cg", "cs", "wb", "wt"]
        });
        words.cache_hints();
        let space = words.space();
        let access = Access { order, scope, ..Access::weak(space, Type::B64) };
        match (mnemonic, action, words.finish()?) {
            ("ld" | "ldu", _, [to, from]) if space != Space::Param => {
                let ((access, base), results) =
                    (self.address(from, access)?, self.halves(to, true)?);
                self.emit(Kind::Load(access), results, vec![base]);
            }
            ("st", _, [to, from]) if !matches!(space, Space::Param | Space::Const) => {
                let (access, base) = self.address(to, access)?;
                let operands = [vec![base], self.halves(from, false)?].concat();
                self.emit(Kind::Store(access), vec![], operands);
            }
            ("atom", Some(action), [to, address, values @ ..])
                if values.len() == 1 + usize::from(action == "cas") =>
            {
                let mut operands = vec![self.pointer(address, space)?];
                for value in values {
                    operands.extend(self.halves(value, false)?);
                }
                let results = self.halves(to, true)?;
                self.emit(Kind::Copy(CopyOp::Exchange(space)), results, operands);
            }
            _ => return Err(words.unsupported()),
        }
        Ok(())
    }

    /// Of a `.b128` register or of `{low, high}`.
    fn halves(&mut self, operand: &Operand, is_written: bool) -> Decoded<Vec<Reg>> {
        let named = if let Operand::Name(name) = operand { self.lookup(name) } else { None };
        match (named, operand) {
            (Some(Name::Register(variable, number)), _) if variable.ty == syntax::Type::B128 => {
                Ok([0, 1]
                    .map(|half| self.part_of_register(variable, number, half, Width::B64))
                    .to_vec())
            }
            (_, Operand::Sink) if is_written => {
                Ok(vec![self.fresh(Width::B64), self.fresh(Width::B64)])
            }
            _ if is_written => self.destinations(operand, 2, Type::B64.into()),
            _ => self.sources(operand, 2, Type::B64.into()),
        }
    }
}
