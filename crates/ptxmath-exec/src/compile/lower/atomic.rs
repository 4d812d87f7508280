//! `atom` and `red`.

use ptxmath::Type;

use super::access::shape;
use super::{Lowered, Lowering, Modifiers};
use crate::Concern;
use crate::ir::{Access, Combine, Kind, Update};
use crate::operation::is_float;

impl Lowering<'_, '_> {
    pub(super) fn atomic(&mut self, mut words: Modifiers) -> Lowered {
        let (space, _, length, ty) = shape(&mut words)?;
        let update = self.update(&mut words, ty)?;
        let is_swap = matches!(update, Update::CompareAndSwap);
        let (to, address, values) = match (words.instruction.mnemonic(), words.finish()?) {
            ("atom", [to, address, values @ ..]) => (Some(to), address, values),
            ("red", [address, values @ ..]) => (None, address, values),
            _ => return Err(words.wrong_operands()),
        };
        if values.len() != 1 + usize::from(is_swap) {
            return Err(words.wrong_operands());
        }
        let (access, base) = self.address(address, space, ty, true)?;
        let values: Vec<_> =
            values.iter().map(|v| self.sources(v, length, ty)).collect::<Lowered<_>>()?;
        let results = to.map(|to| self.destinations(to, length, ty)).transpose()?;
        // A vector is atomic element by element. Its results are written last, in case one of them
        // is also an operand.
        let mut olds = Vec::new();
        for element in 0..length {
            let offset = access.offset.wrapping_add((element * ty.bytes()) as i64);
            let operands = [base].into_iter().chain(values.iter().map(|v| v[element])).collect();
            let old = results.as_ref().map(|results| self.fresh(self.width(results[element])));
            let kind = Kind::Atomic(Access { offset, ..access }, update.clone());
            self.emit(kind, old.into_iter().collect(), operands);
            olds.extend(old);
        }
        for (result, old) in results.into_iter().flatten().zip(olds) {
            self.emit(Kind::Move, vec![result], vec![old]);
        }
        Ok(())
    }

    fn update(&mut self, words: &mut Modifiers, ty: Type) -> Lowered<Update> {
        if !is_float(ty) {
            return words.require(|word| match (word, ty.bytes()) {
                ("cas", 2..) => Some(Update::CompareAndSwap),
                ("exch", 4..) => Some(Update::Exchange),
                ("inc", 4) => Some(Update::Increment),
                ("dec", 4) => Some(Update::Decrement),
                (_, 4..) => Combine::named(word, ty).map(Update::Integer),
                _ => None,
            });
        }
        words.flag("noftz");
        let name = words.one_of(&["add", "min", "max"]).ok_or_else(|| words.unsupported())?;
        let rounding = if name == "add" { ".rn" } else { "" };
        let shared = self.linker.operations.helper(&format!("{name}{rounding}.{ty}"));
        let global = match (name, ty) {
            ("add", Type::F32) => self.linker.operations.helper("add.rn.ftz.f32"),
            _ => shared.clone(),
        };
        if name == "add" {
            let detail = format!("`{}` adds in thread order here", words.instruction.opcode);
            self.notes.add(self.line, Concern::AtomicOrder, detail);
        }
        Ok(Update::Float { global, shared })
    }
}
