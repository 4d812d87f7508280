//! `mov` and `atom` on 128 bits. All else takes such a register as a vector of two halves.

use ptxmath::Type;
use ptxmath_syntax::Operand;

use super::types::Expect;
use super::{Decoded, Decoder, Modifiers};
use crate::ir::{CopyOp, Kind, Order, Reg, Width};

impl Decoder<'_> {
    pub(super) fn wide(&mut self, mut words: Modifiers) -> Decoded {
        words.require_all(&["b128"])?;
        if words.instruction.mnemonic() == "atom" {
            return self.exchange(words);
        }
        let [to, from] = words.operands()?;
        // All are read before any is written.
        let halves: Vec<Reg> = self.halves(from)?.into_iter().map(|half| self.copy(half)).collect();
        let part = if self.elements(to).len() == 4 { Width::B32 } else { Width::B64 };
        let values: Vec<Reg> =
            halves.into_iter().flat_map(|half| self.unpack(half, part)).collect();
        let destinations = self.destinations(to, values.len(), Expect::untyped(part))?;
        for (to, value) in destinations.into_iter().zip(values) {
            self.emit(Kind::Move, vec![to], vec![value]);
        }
        Ok(())
    }

    fn exchange(&mut self, mut words: Modifiers) -> Decoded {
        use Order::{Acquire, AcquireRelease, Relaxed, Release};
        _ = (words.order(&[Relaxed, Acquire, Release, AcquireRelease]), words.scope());
        words.cache_hints();
        let (space, count) = (words.space(), words.choice(&[("exch", 1), ("cas", 2)]));
        let (to, address, values) = match words.finish()? {
            [to, address, values @ ..] if Some(values.len()) == count => (to, address, values),
            _ => return Err(words.unsupported()),
        };
        let mut operands = vec![self.pointer(address, space)?];
        for value in values {
            operands.extend(self.halves(value)?);
        }
        let results = match to {
            Operand::Sink => vec![],
            _ => self.destinations(to, 2, Type::B64.into())?,
        };
        self.emit(Kind::Copy(CopyOp::Exchange(space)), results, operands);
        Ok(())
    }

    /// Of a register, or of two or four parts.
    fn halves(&mut self, operand: &Operand) -> Decoded<Vec<Reg>> {
        if self.elements(operand).len() != 4 {
            return self.sources(operand, 2, Type::B64.into());
        }
        let words = self.sources(operand, 4, Type::B32.into())?;
        Ok(words.chunks(2).map(|pair| self.pack(pair.to_vec())).collect())
    }
}
