//! `mma`, `wmma.mma` and `wgmma`.

use std::sync::Arc;

use ptxmath::Type;
use ptxmath::matrix::{Element, Mma};
use ptxmath_syntax::Operand;

use super::fragments::{Layout, Role, quad_pair};
use super::types::Expect;
use super::{Decoded, Decoder, Modifiers};
use crate::ir::{Collective, Factor, Kind, Mark, MatrixOp, Multiply, Queue, Reg};

/// What tells two instructions of one spelling apart.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Immediates {
    selector: usize,
    is_a_shared: bool,
    negated: bool,
    transposed: [bool; 2],
}

pub(super) fn register_type(element: Element) -> Expect {
    match element {
        Element::F64 => Type::F64,
        Element::F32 => Type::F32,
        _ => Type::B32,
    }
    .into()
}

/// An f16 factor has eight, whatever it needs.
pub(super) fn wmma_registers(layout: Layout) -> usize {
    if layout.is_f16_factor() { 8 } else { layout.registers() }
}

impl<'a> Decoder<'a> {
    pub(super) fn tensor_core(&mut self, mut words: Modifiers<'a>) -> Decoded {
        let mnemonic = words.instruction.mnemonic();
        match (mnemonic, words.one_of(&["load", "store", "fence", "commit_group", "wait_group"])) {
            ("wmma", Some(action @ ("load" | "store"))) => {
                self.wmma_access(words, action == "load")
            }
            ("wgmma", Some(action @ ("fence" | "commit_group" | "wait_group"))) => {
                words.require_all(&["sync", "aligned"])?;
                self.require_specific_target(&words)?;
                self.require_warp();
                self.group(&words, action)
            }
            (_, Some(_)) => Err(words.unsupported()),
            ("wgmma", None) => self.warpgroup_multiply(&words),
            (_, None) => self.warp_multiply(&words),
        }
    }

    /// Commits or waits for a group of asynchronous operations, all of which are done already.
    pub(super) fn group(&mut self, words: &Modifiers, action: &str) -> Decoded {
        let has = |word| words.instruction.modifiers().any(|own| own == word);
        let queues: &[Queue] = match words.instruction.mnemonic() {
            "wgmma" => &[Queue::Multiplies],
            _ if has("read") => &[Queue::BulkReads],
            _ if has("bulk") => &[Queue::BulkReads, Queue::Bulk],
            _ => &[Queue::Copies],
        };
        let (commits, pending) = match (action, words.finish()?) {
            ("fence", []) => (false, None),
            ("commit_group", []) => (true, None),
            ("wait_all", []) => (true, Some(0)),
            ("wait_group", &[Operand::Integer(pending @ 0..)]) => (false, Some(pending as u64)),
            _ => return Err(words.wrong_operands()),
        };
        for &queue in queues {
            commits.then(|| self.mark(Mark::Commit(queue)));
            pending.inspect(|&pending| self.mark(Mark::Wait(queue, pending)));
        }
        self.hint();
        Ok(())
    }

    fn warp_multiply(&mut self, words: &Modifiers<'a>) -> Decoded {
        let mma = self.mma(words)?;
        let ([d, a, b, c], metadata, selector) = match &words.instruction.operands[..] {
            [d, a, b, c] if !mma.is_sparse() => ([d, a, b, c], None, 0),
            [d, a, b, c, metadata, Operand::Integer(selector)] if mma.is_sparse() => {
                ([d, a, b, c], Some(metadata), *selector as usize)
            }
            _ => return Err(words.wrong_operands()),
        };
        let multiply =
            self.multiply(words, mma, Immediates { selector, ..Immediates::default() })?;
        let mut operands =
            self.sources(c, multiply.c.registers, register_type(multiply.c.element))?;
        for (operand, factor, element) in
            [(a, &multiply.a, mma.operands()[0]), (b, &multiply.b, mma.operands()[1])]
        {
            let count = if mma.opcode() == "wmma" && element == Element::F16 {
                8
            } else {
                factor.operands()
            };
            operands.extend(
                &self.sources(operand, count, register_type(element))?[..factor.operands()],
            );
        }
        operands.extend(metadata.map(|metadata| self.source(metadata, Type::B32)).transpose()?);
        // Hopper lacks these, so ptxas calls a routine.
        let is_emulated =
            mma.operands()[0].bits() == 4 || words.has("xor") || multiply.products > 1;
        if is_emulated && self.source.arch.number() >= 90 {
            self.emit(Kind::Hint, vec![], vec![]);
        }
        self.converge();
        self.emit_multiply(multiply, d, operands)
    }

    fn warpgroup_multiply(&mut self, words: &Modifiers<'a>) -> Decoded {
        let mma = self.mma(words)?;
        let (d, a, b, rest) = match &words.instruction.operands[..] {
            [d, a, b, rest @ ..] => (d, a, b, rest),
            _ => return Err(words.wrong_operands()),
        };
        let (metadata, selector, reads_c, rest) = match rest {
            [metadata, Operand::Integer(selector), reads_c, rest @ ..] if mma.is_sparse() => {
                (Some(metadata), *selector as usize, reads_c, rest)
            }
            [reads_c, rest @ ..] if !mma.is_sparse() => (None, 0, reads_c, rest),
            _ => return Err(words.wrong_operands()),
        };
        let (element, is_a_shared) = (mma.operands()[0], self.elements(a).len() == 1);
        let number =
            |operand: &Operand| if let &Operand::Integer(n) = operand { n } else { i64::MAX };
        let (is_float, is_half) = (mma.result() != Element::S32, element.bits() == 16);
        let (negated, transposed) = match rest.iter().map(number).collect::<Vec<_>>()[..] {
            [] if !is_float => (false, [0; 2]),
            [a @ (1 | -1), b @ (1 | -1), ref transposed @ ..] if is_float => match *transposed {
                [] if !is_half => (a != b, [0; 2]),
                [of_b @ (0 | 1)] if is_half && !is_a_shared => (a != b, [0, of_b]),
                [of_a @ (0 | 1), of_b @ (0 | 1)] if is_half && is_a_shared => {
                    (a != b, [of_a, of_b])
                }
                _ => return Err(words.wrong_operands()),
            },
            _ => return Err(words.wrong_operands()),
        };
        let transposed = transposed.map(|flag| flag == 1);
        let multiply =
            self.multiply(words, mma, Immediates { selector, is_a_shared, negated, transposed })?;
        let mut operands =
            self.sources(d, multiply.c.registers, register_type(multiply.c.element))?;
        match is_a_shared {
            true => operands.push(self.source(a, Type::B64)?),
            false => {
                operands.extend(self.sources(a, multiply.a.operands(), register_type(element))?)
            }
        }
        operands.push(self.source(b, Type::B64)?);
        operands.extend(metadata.map(|metadata| self.source(metadata, Type::B32)).transpose()?);
        operands.push(self.source(reads_c, Type::Pred)?);
        // Kernels count on it: one thread frees a tile that all four warps have read.
        let everyone = self.word(u32::MAX);
        self.join(Collective::Warpgroup, vec![everyone], vec![]);
        self.emit_multiply(multiply, d, operands)
    }

    fn emit_multiply(
        &mut self,
        multiply: Arc<Multiply>,
        d: &Operand,
        operands: Vec<Reg>,
    ) -> Decoded {
        let results =
            self.destinations(d, multiply.d.registers, register_type(multiply.d.element))?;
        self.emit(Kind::Matrix(MatrixOp::Multiply(multiply)), results, operands);
        Ok(())
    }

    fn mma(&self, words: &Modifiers) -> Decoded<Mma> {
        let mma: Mma = words
            .instruction
            .opcode
            .parse()
            .map_err(|error| format!("{}: {error}", words.unsupported()))?;
        let (first, target) = (mma.first_arch(), self.source.syntax.target);
        if target.number() < first.number() || mma.opcode() == "wgmma" && target != first {
            return Err(format!("`{}` needs `.target {first}`", words.instruction.opcode));
        }
        Ok(mma)
    }

    fn multiply(
        &mut self,
        words: &Modifiers<'a>,
        mma: Mma,
        immediates: Immediates,
    ) -> Decoded<Arc<Multiply>> {
        if let Some(known) = self.multiplies.get(&(mma, immediates)) {
            return Ok(known.clone());
        }
        let core = mma.on(self.source.arch).map_err(|error| error.to_string())?;
        let ([m, n, k], [a, b, c], d) = (mma.shape(), mma.operands(), mma.result());
        let Immediates { selector, is_a_shared, negated, transposed } = immediates;
        if mma.is_sparse() && selector >= 4 / Multiply::metadata_holders(mma) {
            return Err(format!(
                "`{}` has no sparsity selector {selector}",
                words.instruction.opcode
            ));
        }
        let (warps, is_quad_pair) =
            (if mma.opcode() == "wgmma" { 4 } else { 1 }, a == Element::F16 && k == 4);
        let mut layouts =
            words.instruction.modifiers().filter(|word| ["row", "col"].contains(word));
        let across = [layouts.next() == Some("col"), layouts.next() == Some("row"), false];
        let fragment = |role: Role, element, lines, length| match is_quad_pair {
            true => quad_pair(role, element, across[role as usize]),
            false => Layout::new(role, element, lines, length).fragment(),
        };
        let multiply = Arc::new(Multiply {
            mma,
            core: core.with_negation(negated),
            warps,
            products: if is_quad_pair { 4 } else { 1 },
            a: match is_a_shared {
                true => Factor::Shared { transposed: transposed[0] },
                false => Factor::Registers(fragment(
                    Role::A,
                    a,
                    m / warps,
                    k >> usize::from(mma.is_sparse()),
                )),
            },
            b: match warps {
                1 => Factor::Registers(fragment(Role::B, b, n, k)),
                _ => Factor::Shared { transposed: transposed[1] },
            },
            c: fragment(Role::Accumulator, c, m / warps, n),
            d: fragment(Role::Accumulator, d, m / warps, n),
            selector,
        });
        self.multiplies.insert((mma, immediates), multiply.clone());
        Ok(multiply)
    }
}
