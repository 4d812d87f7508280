//! The core's instructions, from registers to registers.

use std::sync::Arc;

use ptxmath::{Evidence, Type};
use ptxmath_arch::PtxVersion;
use ptxmath_syntax::{Instruction, Operand};

use super::modifiers::wrong_operands;
use super::types::Expect;
use super::{Decoded, Decoder, unsupported};
use crate::Concern;
use crate::ir::{Kind, Opcode, Operation, Reg, Width};

/// The core knows nothing older, and `availability` covers what came before.
const OLDEST_IN_CORE: u32 = 50;

impl Decoder<'_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Decoded {
        let mnemonic = instruction.mnemonic();
        match (mnemonic, &instruction.operands[..]) {
            ("setp", [Operand::Pair(first, second), sources @ ..]) => {
                return self.compare_twice(instruction, &[first, second], sources);
            }
            // ptxas lets the high halves' predicate be left out.
            ("setp", [low, sources @ ..]) if instruction.opcode.ends_with("x2") => {
                return self.compare_twice(instruction, &[low], sources);
            }
            _ => {}
        }
        let operation = self.operation(&instruction.opcode)?;
        let takes_carry = matches!(mnemonic, "addc" | "subc" | "madc");
        let sets_carry = instruction.modifiers().any(|word| word == "cc");
        let types = operation.operands;
        let (destination, sources) = (instruction.operands.split_first())
            .filter(|(_, sources)| sources.len() + usize::from(takes_carry) == types.len())
            .filter(|_| operation.instruction().results().len() == 1 + usize::from(sets_carry))
            .ok_or_else(|| wrong_operands(instruction))?;
        let is_standard =
            |ty: &Type| !ty.is_float() || matches!(ty, Type::F16 | Type::F32 | Type::F64);
        let converts = operation.opcode == Opcode::Convert;
        let takes_wider = converts && types.iter().chain([&operation.result]).all(is_standard);
        let expect = |ty: Type| Expect { takes_wider, ..ty.into() };
        let mut operands = Vec::new();
        for (operand, &ty) in sources.iter().zip(types.iter()) {
            operands.push(match converts {
                true => self.source_or_special(operand, expect(ty))?,
                false => self.source(operand, ty)?,
            });
        }
        if let ("shl" | "shr", [_, count]) = (mnemonic, sources)
            && self.named_register(count)?.is_some_and(|(_, ty)| ty == ptxmath_syntax::Type::F16x2)
        {
            return Err("a shift count cannot be a .f16x2".to_owned());
        }
        // The core's subtractions speak of a borrow, and the GPU's one flag holds its opposite.
        let borrows = mnemonic.starts_with("sub");
        if takes_carry {
            operands.push(if borrows {
                self.compute("not.pred", &[self.carry])
            } else {
                self.carry
            });
        }
        let mut results = vec![self.destination(destination, expect(operation.result))?];
        if sets_carry && borrows {
            let (borrow, invert) = (self.fresh(Width::B8), self.operations.helper("not.pred"));
            self.epilogue.push(self.op(Kind::Eval(invert), vec![self.carry], vec![borrow]));
            results.push(borrow);
        } else if sets_carry {
            results.push(self.carry);
        }
        self.emit(Kind::Eval(operation), results, operands);
        Ok(())
    }

    /// What an opcode means under the module's `.version` and `.target`.
    fn operation(&mut self, opcode: &str) -> Decoded<Arc<Operation>> {
        let (version, target) = (self.source.syntax.version, self.source.syntax.target);
        let is_sm_1x = target.number() < 20;
        let has = |wanted: &[&str]| opcode.split('.').any(|word| wanted.contains(&word));
        let mut name = opcode.to_owned();
        if opcode.starts_with("mad.") && has(&["f32"]) && !has(&["rn", "rz", "rm", "rp"]) {
            if !is_sm_1x && version > PtxVersion::new(3, 1) {
                return Err(format!("`{opcode}` needs a rounding mode, such as `.rn`"));
            }
            name = opcode.replacen("mad.", "fma.rn.", 1);
        }
        // Those GPUs had no subnormal f32, and code for them keeps that behaviour.
        let flushing = (is_sm_1x && has(&["f32"])).then(|| name.replacen('.', ".ftz.", 1));
        let flushing = flushing.and_then(|name| self.operations.find(&name).ok());
        let operation = match flushing.map_or_else(|| self.operations.find(&name), Ok) {
            Ok(operation) => operation,
            Err(_) if name.parse::<ptxmath::Instruction>().is_err() => {
                return Err(unsupported(opcode));
            }
            Err(error) => return Err(error.to_string()),
        };
        // The core forgives letter case and order, and ptxas does not: `min.NaN`, but `setp.nan`.
        let mut later = opcode.split('.').skip(2);
        let is_multiply = operation.opcode == Opcode::Mul || operation.opcode == Opcode::MulAdd;
        let compares = opcode.starts_with("set");
        if opcode.split('.').any(|word| word != "NaN" && word.contains(char::is_uppercase))
            || has(&[if compares { "NaN" } else { "nan" }])
            || is_multiply && later.any(|word| ["lo", "hi", "wide"].contains(&word))
        {
            return Err(format!("ptxas spells `{opcode}` as `{}`", operation.instruction()));
        }
        let (core, arch) = (operation.instruction(), self.source.arch);
        let first = core.first_arch();
        if first.number() > target.number().max(OLDEST_IN_CORE) {
            return Err(format!("`{opcode}` needs `.target {first}` or later"));
        }
        if core.is_approximate() && core.evidence(arch) == Evidence::Assumed {
            let detail = format!("`{opcode}` has not been measured on {arch}");
            self.notes.add(self.line, Concern::Assumed, detail);
        }
        Ok(operation)
    }

    /// `setp p|q`: a comparison and its opposite, or one for each half of a pair of floats.
    fn compare_twice(
        &mut self,
        instruction: &Instruction,
        destinations: &[&Operand],
        sources: &[Operand],
    ) -> Decoded {
        let (logic, words): (Vec<&str>, Vec<&str>) =
            instruction.opcode.split('.').partition(|word| ["and", "or", "xor"].contains(word));
        let name = words.join(".");
        let scalar = name.strip_suffix("x2");
        let compare = self.operation(scalar.unwrap_or(&name))?;
        let is_half = matches!(compare.operands[0], Type::F16 | Type::Bf16);
        let ([a, b, other @ ..], ..=1) = (sources, logic.len()) else {
            return Err(wrong_operands(instruction));
        };
        if other.len() != logic.len() || scalar.is_some() != is_half {
            return Err(wrong_operands(instruction));
        }
        let ty = match compare.operands[0] {
            Type::F16 => Type::F16x2,
            Type::Bf16 => Type::Bf16x2,
            ty => ty,
        };
        let (a, b) = (self.source(a, ty)?, self.source(b, ty)?);
        let mut outcomes: [Reg; 2] = if is_half {
            let (a, b) = (self.unpack(a, Width::B16), self.unpack(b, Width::B16));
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
        (destinations.iter().zip(outcomes))
            .try_for_each(|(to, from)| self.assign(to, Type::Pred, from))
    }
}
