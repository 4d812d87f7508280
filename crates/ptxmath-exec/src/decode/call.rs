//! `call`, direct or through a pointer.

use ptxmath::Type;
use ptxmath_syntax::{Operand, Variable};

use super::scope::{Name, declared_type, shape};
use super::types::Expect;
use super::{Decoded, Decoder, Modifiers};
use crate::Concern;
use crate::ir::{Call, Kind, Reg, Service, Slot, Symbol, Trap, Width};

/// The results and parameters of what is called.
type Formals<'a> = (&'a [Variable], &'a [Variable]);

impl<'a> Decoder<'a> {
    pub(super) fn call(&mut self, mut words: Modifiers) -> Decoded {
        words.flag("uni");
        let (results, rest) = split_list(words.finish()?);
        let Some((target @ Operand::Name(name), rest)) = rest.split_first() else {
            return Err(words.wrong_operands());
        };
        let (arguments, rest) = split_list(rest);
        if let Some(service) = self.service(name) {
            return self.call_service(service, results, arguments, &words);
        }
        let (callee, pointer, formals) = match (self.named_register(target)?, rest) {
            (None, []) if name == "__assertfail" => return self.assertion(arguments),
            (None, []) => {
                let index = self.callee(name)?;
                (Some(index), None, self.formals(index))
            }
            (Some(_), [Operand::Name(prototype)]) => {
                self.uses.indirect_calls = true;
                (None, Some(self.source(target, Type::U64)?), self.prototype(prototype)?)
            }
            _ => return Err(words.wrong_operands()),
        };
        let mismatch = || format!("the call does not match the parameters of `{name}`");
        if (results.len(), arguments.len()) != (formals.0.len(), formals.1.len()) {
            return Err(mismatch());
        }
        let top = self.frame.top();
        let mut call = Call { callee, arguments: Vec::new(), results: Vec::new() };
        for (operand, formal) in arguments.iter().zip(formals.1) {
            let (slot, in_registers) = self.slot(operand, formal)?.ok_or_else(mismatch)?;
            if let Some(expect) = in_registers {
                let values = self.sources(operand, shape(formal).0 as usize, expect)?;
                for (offset, value) in (slot.offset..).step_by(expect.ty.bytes()).zip(values) {
                    self.emit(Kind::StoreFrame(offset, expect.ty), vec![], vec![value]);
                }
            }
            call.arguments.push(slot);
        }
        let mut loads = Vec::new();
        for (operand, formal) in results.iter().zip(formals.0) {
            let (slot, in_registers) = self.slot(operand, formal)?.ok_or_else(mismatch)?;
            if let Some(expect) = in_registers {
                let offsets = (slot.offset..).step_by(expect.ty.bytes());
                let registers = self.destinations(operand, shape(formal).0 as usize, expect)?;
                loads.extend(
                    offsets.map(|offset| Kind::LoadFrame(offset, expect.ty)).zip(registers),
                );
            }
            call.results.push(slot);
        }
        self.frame.release(top);
        self.emit(Kind::Call(Box::new(call)), vec![], pointer.into_iter().collect());
        loads.into_iter().for_each(|(load, result)| self.emit(load, vec![result], vec![]));
        Ok(())
    }

    pub(super) fn callee(&mut self, name: &str) -> Decoded<usize> {
        let index = self.source.functions.callable(name, self.function.span.range().start)?;
        self.uses.symbols.insert(Symbol::Function(index));
        Ok(index)
    }

    fn formals(&self, index: usize) -> Formals<'a> {
        let function = &self.source.syntax.functions[index];
        (&function.results, &function.parameters)
    }

    /// A `.callprototype`, a `.calltargets`, or a table of the functions that may be called.
    fn prototype(&mut self, name: &str) -> Decoded<Formals<'a>> {
        let first = match self.lookup(name) {
            Some(Name::Prototype(results, parameters)) => return Ok((results, parameters)),
            Some(Name::Targets([first, ..])) => Some(Symbol::Function(self.callee(first)?)),
            Some(Name::Static(table)) => self.source.statics[table].image.symbols().next(),
            _ => None,
        };
        match first {
            Some(Symbol::Function(index)) => Ok(self.formals(index)),
            _ => Err(format!("`{name}` is not a prototype or a list of functions")),
        }
    }

    /// Where an argument or result lies, unless it is of the wrong size. Registers and literals
    /// get a place, and come with the type that they must have.
    fn slot(
        &mut self,
        operand: &Operand,
        formal: &Variable,
    ) -> Decoded<Option<(Slot, Option<Expect>)>> {
        if formal.bytes() == 0 {
            return Err(format!("the parameter `{}` has no size", formal.name));
        }
        if formal.ty == ptxmath_syntax::Type::B128 {
            return Err(
                "a `.b128` parameter is not supported: ptxas 13.0 miscompiles it".to_owned()
            );
        }
        if formal.ty == ptxmath_syntax::Type::Pred {
            self.notes.add(self.line, Concern::Nonstandard, "ptxas refuses a predicate in a call");
        }
        if let Some(slot) = self.parameter_slot(operand) {
            return Ok((u64::from(slot.bytes) == formal.bytes()).then_some((slot, None)));
        }
        if !formal.dimensions.is_empty() {
            return Ok(None);
        }
        let slot = self.frame.reserve(formal.bytes(), formal.ty.bytes())?;
        Ok(Some((slot, Some(declared_type(formal)?))))
    }

    fn parameter_slot(&self, operand: &Operand) -> Option<Slot> {
        let Operand::Name(name) = operand else { return None };
        if let Name::Frame(_, slot) = self.lookup(name)? { Some(slot) } else { None }
    }

    fn argument(&mut self, argument: &Operand, ty: Type) -> Decoded<Reg> {
        match self.parameter_slot(argument) {
            Some(slot) if slot.bytes as usize == ty.bytes() => {
                Ok(self.temporary(Kind::LoadFrame(slot.offset, ty), Width::of(ty), vec![]))
            }
            _ => self.source(argument, ty),
        }
    }

    /// Unless the module has its own function of that name.
    fn service(&self, name: &str) -> Option<Service> {
        let services = [
            ("vprintf", Service::Print),
            ("malloc", Service::Malloc),
            ("__cuda_syscall_aligned_malloc", Service::AlignedMalloc),
            ("free", Service::Free),
        ];
        let (_, service) = services.into_iter().find(|service| service.0 == name)?;
        let declared = &self.source.syntax.functions[self.source.function_named(name)?];
        (declared.body.is_none() && self.lookup(name).is_none()).then_some(service)
    }

    fn call_service(
        &mut self,
        service: Service,
        results: &[Operand],
        arguments: &[Operand],
        words: &Modifiers,
    ) -> Decoded {
        let (count, ty) = match service {
            Service::Print => (2, Some(Type::B32)),
            Service::Malloc => (1, Some(Type::B64)),
            Service::AlignedMalloc => (2, Some(Type::B64)),
            Service::Free => (1, None),
        };
        if arguments.len() != count || results.len() > usize::from(ty.is_some()) {
            return Err(words.wrong_operands());
        }
        let operands = arguments
            .iter()
            .map(|argument| self.argument(argument, Type::B64))
            .collect::<Decoded<_>>()?;
        let value = ty.map(|ty| self.fresh(Width::of(ty)));
        self.emit(Kind::Service(service), value.into_iter().collect(), operands);
        let (Some(result), Some((value, ty))) = (results.first(), value.zip(ty)) else {
            return Ok(());
        };
        match self.parameter_slot(result) {
            Some(slot) if slot.bytes as usize == ty.bytes() => {
                self.emit(Kind::StoreFrame(slot.offset, ty), vec![], vec![value])
            }
            _ => self.assign(result, ty, value)?,
        }
        Ok(())
    }

    /// The driver's own function, which takes the text, file, line and function, and then a size.
    fn assertion(&mut self, arguments: &[Operand]) -> Decoded {
        let mut operands = Vec::new();
        for (argument, ty) in arguments.iter().zip([Type::B64, Type::B64, Type::B32, Type::B64]) {
            operands.push(self.argument(argument, ty)?);
        }
        self.leave(Kind::Trap(Trap::Assertion), operands);
        Ok(())
    }
}

/// The list in parentheses that the operands start with, if they do, and the rest.
fn split_list(operands: &[Operand]) -> (&[Operand], &[Operand]) {
    if let [Operand::List(list), rest @ ..] = operands { (list, rest) } else { (&[], operands) }
}
