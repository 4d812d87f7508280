//! `atom` and `red`.

use ptxmath::Type;
use ptxmath::atomic::{Atomic, Operation};

use super::{Decoded, Decoder, Modifiers};
use crate::Concern;
use crate::ir::{Access, Kind, Order, Scope};

pub(super) const OPERATIONS: [(&str, Operation); 10] = [
    ("add", Operation::Add),
    ("min", Operation::Min),
    ("max", Operation::Max),
    ("and", Operation::And),
    ("or", Operation::Or),
    ("xor", Operation::Xor),
    ("inc", Operation::Increment),
    ("dec", Operation::Decrement),
    ("exch", Operation::Exchange),
    ("cas", Operation::CompareAndSwap),
];

impl Decoder<'_> {
    pub(super) fn atomic(&mut self, mut words: Modifiers) -> Decoded {
        use Order::{Acquire, AcquireRelease, Relaxed, Release};
        let has_result = words.instruction.mnemonic() == "atom";
        let orders = &[Relaxed, Release, Acquire, AcquireRelease][..if has_result { 4 } else { 2 }];
        let (order, scope) =
            (words.order(orders).unwrap_or(Relaxed), words.scope().unwrap_or(Scope::Gpu));
        words.cache_hints();
        let (space, length, expect) = (words.space(), words.vector(), words.ty()?);
        let (ty, keeps_subnormals) = (expect.ty, words.flag("noftz"));
        let atomic = words.choice(&OPERATIONS).and_then(|operation| Atomic::new(operation, ty));
        let atomic = atomic.ok_or_else(|| words.unsupported())?;
        let operation = atomic.operation();
        let is_half = ty.is_float() && !matches!(ty, Type::F32 | Type::F64);
        let is_swap = matches!(operation, Operation::Exchange | Operation::CompareAndSwap);
        let has_shape = match length {
            1 => !is_half || operation == Operation::Add,
            _ => (is_half || ty == Type::F32) && ty.bytes() * length <= 16 && space.is_wide(),
        };
        let has_space = space.is_wide() || space.is_shared();
        if !has_shape || !has_space || is_half != keeps_subnormals || is_swap && !has_result {
            return Err(words.unsupported());
        }
        let (to, address, values) = match words.finish()? {
            [to, address, values @ ..] if has_result => (Some(to), address, values),
            [address, values @ ..] => (None, address, values),
            _ => return Err(words.wrong_operands()),
        };
        if values.len() != 1 + usize::from(operation == Operation::CompareAndSwap) {
            return Err(words.wrong_operands());
        }
        if ty.is_float() && operation == Operation::Add {
            let detail = format!("`{}` adds in thread order here", words.instruction.opcode);
            self.notes.add(self.line, Concern::AtomicOrder, detail);
        }
        let (access, base) =
            self.address(address, Access { order, scope, ..Access::weak(space, ty) })?;
        let values: Vec<_> =
            values.iter().map(|v| self.sources(v, length, expect)).collect::<Decoded<_>>()?;
        let to = to.filter(|to| **to != ptxmath_syntax::Operand::Sink);
        let results = to.map(|to| self.destinations(to, length, expect)).transpose()?;
        // A vector is atomic element by element. Its results are written last, in case one of them
        // is also an operand.
        let mut olds = Vec::new();
        for element in 0..length {
            let offset = access.offset.wrapping_add((element * ty.bytes()) as i64);
            let aligned_elements = if element == 0 { length as u8 } else { 1 };
            let operands = [base].into_iter().chain(values.iter().map(|v| v[element])).collect();
            let old = results.as_ref().map(|_| self.fresh(expect.width()));
            self.emit(
                Kind::Atomic(Access { offset, aligned_elements, ..access }, atomic),
                old.into_iter().collect(),
                operands,
            );
            olds.extend(old);
        }
        for (result, old) in results.into_iter().flatten().zip(olds) {
            self.emit(Kind::Move, vec![result], vec![old]);
        }
        Ok(())
    }
}
