//! Branches, calls and the ways in which a thread ends.

use ptxmath::Type;
use ptxmath_syntax::{self as syntax, Operand};

use super::arithmetic::bits_type;
use super::{Lowered, Lowering, Modifiers, Symbol, declared_type};
use crate::ir::{Call, Kind, Reg, Slot};

impl<'a> Lowering<'a, '_> {
    pub(super) fn control(&mut self, mut words: Modifiers<'a>) -> Lowered {
        words.flag("uni");
        let indexed = words.flag("idx");
        match (words.instruction.mnemonic(), words.finish()?) {
            ("bra", [Operand::Name(label)]) => self.leave(Kind::Jump(self.label(label)?), vec![]),
            ("brx", [index, Operand::Name(list)]) if indexed => {
                let Some(Symbol::Targets(labels)) = self.lookup(list) else {
                    return Err(format!("`{list}` is not a list of branch targets"));
                };
                let targets =
                    labels.iter().map(|label| self.label(label)).collect::<Lowered<_>>()?;
                let index = self.source(index, Type::U32)?;
                self.leave(Kind::Switch(targets), vec![index]);
            }
            ("call", [Operand::List(results), target, rest @ ..]) => {
                self.call(results, target, rest)?
            }
            ("call", [target, rest @ ..]) => self.call(&[], target, rest)?,
            ("ret", []) => self.ret(),
            ("exit", []) => self.leave(Kind::Exit, vec![]),
            ("trap", []) => self.leave(Kind::Trap("trap"), vec![]),
            _ => return Err(words.wrong_operands()),
        }
        Ok(())
    }

    /// Ends the block. Threads that a guard holds back go on in a new one.
    fn leave(&mut self, kind: Kind, operands: Vec<Reg>) {
        self.emit(kind, vec![], operands);
        let next = self.new_block();
        if self.guard.is_some() {
            self.emit_always(Kind::Jump(next), vec![], vec![]);
        }
        self.block = next;
    }

    pub(super) fn ret(&mut self) {
        for (register, offset) in self.register_results.clone() {
            self.emit(
                Kind::StoreFrame(offset, bits_type(self.width(register))),
                vec![],
                vec![register],
            );
        }
        self.leave(Kind::Return, vec![]);
    }

    /// `rest` is the arguments, if any, and then the prototype of an indirect call.
    fn call(&mut self, results: &[Operand], target: &Operand, rest: &[Operand]) -> Lowered {
        let arguments =
            if let [Operand::List(arguments), ..] = rest { &arguments[..] } else { &[] };
        let pointer =
            self.named_register(target)?.map(|_| self.source(target, Type::U64)).transpose()?;
        let callee = match target {
            _ if pointer.is_some() => None,
            Operand::Name(name) if name == "__assertfail" => {
                self.leave(Kind::Trap("an assertion failed"), vec![]);
                return Ok(());
            }
            Operand::Name(name) => Some(self.linker.callee(name)?),
            _ => return Err("`call` needs a function".to_owned()),
        };
        let declaration = callee.map(|(_, declaration)| declaration);
        let frame_top = self.frame_top;
        let mut call =
            Call { callee: callee.map(|c| c.0), arguments: Vec::new(), results: Vec::new() };
        for (index, operand) in arguments.iter().enumerate() {
            let (slot, ty) =
                self.slot(operand, declaration.and_then(|d| d.parameters.get(index)))?;
            if let Some(ty) = ty {
                let value = self.source(operand, ty)?;
                self.emit(Kind::StoreFrame(slot.offset, ty), vec![], vec![value]);
            }
            call.arguments.push(slot);
        }
        let mut loads = Vec::new();
        for (index, operand) in results.iter().enumerate() {
            let (slot, ty) = self.slot(operand, declaration.and_then(|d| d.results.get(index)))?;
            if let Some(ty) = ty {
                loads.push((Kind::LoadFrame(slot.offset, ty), self.destination(operand, ty)?));
            }
            call.results.push(slot);
        }
        self.frame_top = frame_top;
        if let Some(declaration) = declaration {
            let sizes =
                |variables: &'a [syntax::Variable]| variables.iter().map(syntax::Variable::bytes);
            if !call.fits(sizes(&declaration.parameters), sizes(&declaration.results)) {
                return Err(format!(
                    "the call does not match the parameters of `{}`",
                    declaration.name
                ));
            }
        }
        self.emit(Kind::Call(Box::new(call)), vec![], pointer.into_iter().collect());
        loads.into_iter().for_each(|(load, result)| self.emit(load, vec![result], vec![]));
        Ok(())
    }

    /// Where an argument or result lies. A register or literal gets a place, and its type is given.
    fn slot(
        &mut self,
        operand: &Operand,
        declared: Option<&syntax::Variable>,
    ) -> Lowered<(Slot, Option<Type>)> {
        if let Operand::Name(name) = operand
            && let Some(Symbol::Frame(slot)) = self.lookup(name)
        {
            return Ok((slot, None));
        }
        let ty = match (declared, self.named_register(operand)?) {
            (Some(variable), _) => declared_type(variable)?,
            (None, Some(register)) => bits_type(self.width(register)),
            (None, None) => return Err("the call has an argument of no known type".to_owned()),
        };
        Ok((self.reserve(ty.bytes() as u64, ty.bytes() as u32)?, Some(ty)))
    }
}
