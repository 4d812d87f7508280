//! Instructions from registers to registers: the core's, and `mov`.

use ptxmath::{Evidence, Type};
use ptxmath_syntax::{Instruction, Operand};

use super::modifiers::wrong_operands;
use super::{Lowered, Lowering, Modifiers};
use crate::Concern;
use crate::ir::{Kind, Reg, Width};

/// The type of an operand that is only moved.
pub(super) fn bits_type(width: Width) -> Type {
    [Type::U8, Type::B16, Type::B32, Type::B64][width as usize]
}

impl Lowering<'_, '_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Lowered {
        if let ("setp", [Operand::Pair(first, second), sources @ ..]) =
            (instruction.mnemonic(), &instruction.operands[..])
        {
            return self.compare_twice(instruction, [first, second], sources);
        }
        let operation = self.linker.operations.find(&instruction.opcode)?;
        let (core, arch) = (operation.instruction, self.linker.operations.arch);
        if core.is_approximate() && core.evidence(arch) == Evidence::Assumed {
            let detail = format!("`{}` has not been measured on {arch}", instruction.opcode);
            self.notes.add(self.line, Concern::Assumed, detail);
        }
        let takes_carry = matches!(instruction.mnemonic(), "addc" | "subc" | "madc");
        let types = core.operands();
        let (destination, sources) = (instruction.operands.split_first())
            .filter(|(_, sources)| sources.len() + usize::from(takes_carry) == types.len())
            .ok_or_else(|| wrong_operands(instruction))?;
        let sources = sources.iter().zip(types.iter());
        let mut operands =
            sources.map(|(operand, &ty)| self.source(operand, ty)).collect::<Lowered<Vec<_>>>()?;
        // The core's subtractions speak of a borrow, and the GPU's one flag holds its opposite.
        let borrows = instruction.mnemonic().starts_with("sub");
        if takes_carry {
            operands.push(if borrows {
                self.compute("not.pred", &[self.carry])
            } else {
                self.carry
            });
        }
        let mut results = vec![self.destination(destination, operation.result())?];
        if operation.has("cc") && borrows {
            let (borrow, invert) =
                (self.fresh(Width::B8), self.linker.operations.helper("not.pred"));
            self.epilogue.push(self.op(Kind::Eval(invert), vec![self.carry], vec![borrow]));
            results.push(borrow);
        } else if operation.has("cc") {
            results.push(self.carry);
        }
        if results.len() != core.results().len() {
            return Err(wrong_operands(instruction));
        }
        self.emit(Kind::Eval(operation), results, operands);
        Ok(())
    }

    /// `setp p|q`: a comparison and its opposite, or one for each half of a pair of floats.
    fn compare_twice(
        &mut self,
        instruction: &Instruction,
        destinations: [&Operand; 2],
        sources: &[Operand],
    ) -> Lowered {
        let (logic, words): (Vec<&str>, Vec<&str>) =
            instruction.opcode.split('.').partition(|word| ["and", "or", "xor"].contains(word));
        let spelling = words.join(".");
        let scalar = spelling.strip_suffix("x2");
        let compare = self.linker.operations.find(scalar.unwrap_or(&spelling))?;
        let ty = if scalar.is_some() { Type::B32 } else { compare.instruction.operands()[0] };
        let ([a, b, other @ ..], ..=1) = (sources, logic.len()) else {
            return Err(wrong_operands(instruction));
        };
        if other.len() != logic.len()
            || (scalar.is_some() && compare.instruction.operands()[0].bytes() != 2)
        {
            return Err(wrong_operands(instruction));
        }
        let (a, b) = (self.source(a, ty)?, self.source(b, ty)?);
        let mut outcomes = if scalar.is_some() {
            let (a, b) = (self.halves(a), self.halves(b));
            [0, 1].map(|k| self.temporary(Kind::Eval(compare.clone()), Width::B8, vec![a[k], b[k]]))
        } else {
            let holds = self.temporary(Kind::Eval(compare), Width::B8, vec![a, b]);
            [holds, self.compute("not.pred", &[holds])]
        };
        if let ([logic], [other]) = (&logic[..], other) {
            let other = self.source(other, Type::Pred)?;
            outcomes =
                outcomes.map(|holds| self.compute(&format!("{logic}.pred"), &[holds, other]));
        }
        destinations
            .into_iter()
            .zip(outcomes)
            .try_for_each(|(to, from)| self.assign(to, Type::Pred, from))
    }

    pub(super) fn assign(&mut self, destination: &Operand, ty: Type, value: Reg) -> Lowered {
        let destination = self.destination(destination, ty)?;
        self.emit(Kind::Move, vec![destination], vec![value]);
        Ok(())
    }

    pub(super) fn mov(&mut self, mut words: Modifiers) -> Lowered {
        let (length, ty) = (words.vector(), words.ty()?);
        let [to, from] = words.operands()?;
        let counts = (self.elements(to).len(), self.elements(from).len());
        let part = |count| {
            let width = Width::with_bytes(ty.bytes() / count).ok_or_else(|| words.wrong_operands());
            width.map(bits_type)
        };
        let (values, ty) = match counts {
            (1, 1) if length == 1 => (self.sources(from, 1, ty)?, ty),
            // A vector may swap its own elements, so all are read before any is written.
            _ if length > 1 => {
                let values = self.sources(from, length, ty)?;
                let copy = |value| self.temporary(Kind::Move, Width::of(ty), vec![value]);
                (values.into_iter().map(copy).collect(), ty)
            }
            (1, count @ (2 | 4)) => {
                let mut parts = self.sources(from, count, part(count)?)?;
                while parts.len() > 1 {
                    parts = parts.chunks(2).map(|pair| self.pack(pair[0], pair[1])).collect();
                }
                (parts, ty)
            }
            (count @ (2 | 4), 1) => {
                let part = part(count)?;
                let mut parts = self.sources(from, 1, ty)?;
                while parts.len() < count {
                    parts = parts.into_iter().flat_map(|whole| self.halves(whole)).collect();
                }
                (parts, part)
            }
            _ => return Err(words.wrong_operands()),
        };
        let destinations = self.vector(to, values.len())?;
        destinations.iter().zip(values).try_for_each(|(to, value)| self.assign(to, ty, value))
    }

    pub(super) fn pack(&mut self, low: Reg, high: Reg) -> Reg {
        let width = Width::ALL[self.width(low) as usize + 1];
        self.temporary(Kind::Pack, width, vec![low, high])
    }

    pub(super) fn halves(&mut self, whole: Reg) -> [Reg; 2] {
        let width = Width::ALL[self.width(whole) as usize - 1];
        let halves = [self.fresh(width), self.fresh(width)];
        self.emit_always(Kind::Unpack, halves.to_vec(), vec![whole]);
        halves
    }

    /// A policy only steers caches, so any value will do.
    pub(super) fn cache_policy(&mut self, words: Modifiers) -> Lowered {
        let destination =
            words.instruction.operands.first().ok_or_else(|| words.wrong_operands())?;
        let zero = self.constant(Width::B64, 0);
        self.assign(destination, Type::B64, zero)
    }
}
