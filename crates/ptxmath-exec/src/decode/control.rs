//! Branches, and the ways in which a thread ends.

use ptxmath::Type;
use ptxmath_arch::Suffix;
use ptxmath_syntax::Operand;

use super::scope::Name;
use super::{Decoded, Decoder, Modifiers};
use crate::ir::{Kind, Reg, Trap};

impl Decoder<'_> {
    pub(super) fn control(&mut self, mut words: Modifiers) -> Decoded {
        let mnemonic = words.instruction.mnemonic();
        if matches!(mnemonic, "bra" | "brx" | "ret") {
            words.flag("uni");
        }
        if mnemonic == "brx" && !words.flag("idx") {
            return Err(words.unsupported());
        }
        match (mnemonic, words.finish()?) {
            ("bra", [Operand::Name(label)]) => self.leave(Kind::Jump(self.label(label)?), vec![]),
            ("brx", [index, Operand::Name(list)]) => {
                let Some(Name::Targets(labels)) = self.lookup(list) else {
                    return Err(format!("`{list}` is not a list of branch targets"));
                };
                let targets =
                    labels.iter().map(|label| self.label(label)).collect::<Decoded<_>>()?;
                let index = self.source(index, Type::U32)?;
                self.leave(Kind::Switch(targets), vec![index]);
            }
            ("ret", []) => self.ret(),
            ("exit", []) => self.leave(Kind::Exit, vec![]),
            ("trap", []) => self.leave(Kind::Trap(Trap::Plain), vec![]),
            ("brkpt", []) => self.leave(Kind::Trap(Trap::Breakpoint), vec![]),
            _ => return Err(words.wrong_operands()),
        }
        Ok(())
    }

    /// Ends the block. Threads that a guard holds back go on in a new one.
    pub(super) fn leave(&mut self, kind: Kind, operands: Vec<Reg>) {
        self.emit(kind, vec![], operands);
        let next = self.new_block();
        if self.guard.is_some() {
            self.emit_always(Kind::Jump(next), vec![], vec![]);
        }
        self.block = next;
    }

    /// These concern timing alone, and launches never overlap.
    pub(super) fn timing_hint(&mut self, mut words: Modifiers) -> Decoded {
        let mnemonic = words.instruction.mnemonic();
        if mnemonic == "setmaxnreg" {
            words.require_all(&["sync", "aligned", "u32"])?;
        }
        let mode = words.take(Some);
        match (mnemonic, mode, words.finish()?) {
            ("nanosleep", Some("u32"), [time]) => _ = self.source(time, Type::U32)?,
            ("griddepcontrol", Some("wait"), []) => {}
            ("griddepcontrol", Some("launch_dependents"), []) => {
                self.emit(Kind::Hint, vec![], vec![]);
            }
            ("pmevent", None | Some("mask"), [Operand::Integer(_)]) => {}
            ("setmaxnreg", Some("inc" | "dec"), [Operand::Integer(count @ 24..=256)])
                if count % 8 == 0 =>
            {
                self.require_specific_target(&words)?;
                self.require_warp();
                self.emit(Kind::Hint, vec![], vec![]);
            }
            _ => return Err(words.wrong_operands()),
        }
        self.hint();
        Ok(())
    }

    /// For an instruction that does nothing here. ptxas ends a basic block at one with a guard.
    pub(super) fn hint(&mut self) {
        if self.guard.is_some() {
            self.emit(Kind::Hint, vec![], vec![]);
        }
    }

    pub(super) fn require_specific_target(&self, words: &Modifiers) -> Decoded {
        match self.source.syntax.target.suffix() {
            Suffix::Plain => Err(format!("`{}` needs `.target sm_90a`", words.instruction.opcode)),
            _ => Ok(()),
        }
    }
}
