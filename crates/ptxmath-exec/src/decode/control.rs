//! Branches, and the ways in which a thread ends.

use ptxmath::Type;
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
        let mode = words.take(Some);
        match (words.instruction.mnemonic(), mode, words.finish()?) {
            ("nanosleep", Some("u32"), [time]) => self.source(time, Type::U32).map(drop),
            ("griddepcontrol", Some("wait" | "launch_dependents"), []) => Ok(()),
            ("pmevent", None | Some("mask"), [Operand::Integer(_)]) => Ok(()),
            _ => Err(words.wrong_operands()),
        }
    }
}
