//! Scopes, labels and instructions.

use std::collections::HashMap;

use super::{Parser, Result};
use crate::lexer::Kind;
use crate::{Guard, Instruction, Label, Linkage, Origin, Span, Statement};

/// The `.loc` directives of the function being read.
#[derive(Default)]
pub(super) struct Locations {
    latest: Option<Origin>,
    /// For each place in inlined code, the outermost call that led to it most recently.
    inlined_at: HashMap<Origin, Origin>,
}

impl Parser<'_> {
    pub(super) fn scope(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        self.nested(|parser| {
            let mut statements = Vec::new();
            while !parser.eat("}") {
                parser.count_node()?;
                parser.statement(&mut statements)?;
            }
            statements.shrink_to_fit();
            Ok(statements)
        })
    }

    fn statement(&mut self, statements: &mut Vec<Statement>) -> Result<()> {
        let start = self.next.span;
        if self.at("{") {
            statements.push(Statement::Scope(self.scope()?));
        } else if self.eat(".loc") {
            self.loc()?;
        } else if self.eat(".pragma") {
            self.pragma()?;
        } else if self.eat("@") {
            let guard = Guard { negated: self.eat("!"), predicate: self.name()? };
            let mnemonic = self.take(Kind::Identifier, "an instruction")?;
            statements.push(self.instruction(start, Some(guard), mnemonic)?);
        } else if self.next.kind == Kind::Identifier {
            let word = self.advance().text;
            statements.push(if self.eat(":") {
                self.labelled(Label { name: word.to_owned(), span: start })?
            } else {
                self.instruction(start, None, word)?
            });
        } else if self.eat(";") {
            self.tolerate("an empty statement")?;
        } else {
            let linkage = self.linkage();
            if linkage == Linkage::Internal && !self.at_space() {
                return Err(self.unexpected("a statement or `}`"));
            }
            statements
                .extend(self.declaration(start, linkage)?.into_iter().map(Statement::Variable));
        }
        Ok(())
    }

    /// `1 20 5`, then perhaps `, function_name label+4, inlined_at 1 30 7`.
    fn loc(&mut self) -> Result<()> {
        let origin = self.origin()?;
        let mut outermost = None;
        while self.eat(",") {
            if self.eat("inlined_at") {
                let call = self.origin()?;
                outermost = Some(*self.locations.inlined_at.get(&call).unwrap_or(&call));
            } else {
                self.expect("function_name")?;
                self.advance();
                self.offset()?;
            }
        }
        self.locations.latest = Some(origin);
        match outermost {
            Some(call) => self.locations.inlined_at.insert(origin, call),
            None => self.locations.inlined_at.remove(&origin),
        };
        Ok(())
    }

    fn origin(&mut self) -> Result<Origin> {
        Ok(Origin { file: self.literal()?, line: self.literal()?, column: self.literal()? })
    }

    fn labelled(&mut self, label: Label) -> Result<Statement> {
        if self.eat(".branchtargets") || self.eat(".calltargets") {
            Ok(Statement::Targets { label, targets: self.until(";", Self::name)? })
        } else if self.eat(".callprototype") {
            let (results, _, parameters) = self.signature()?;
            self.directives()?;
            self.expect(";")?;
            Ok(Statement::Prototype { label, results, parameters })
        } else {
            Ok(Statement::Label(label))
        }
    }

    fn instruction(
        &mut self,
        start: Span,
        guard: Option<Guard>,
        mnemonic: &str,
    ) -> Result<Statement> {
        let mut opcode = mnemonic.to_owned();
        while self.next.kind == Kind::Dotted {
            opcode.push_str(self.advance().text);
        }
        // Only in a call do parentheses make a list; elsewhere they group a constant expression.
        let operand = if mnemonic == "call" { Self::call_operand } else { Self::operand };
        let operands = self.until(";", operand)?;
        let span = self.since(start);
        let origin = self.locations.latest;
        let inlined_at = origin.and_then(|origin| self.locations.inlined_at.get(&origin).copied());
        let instruction = Instruction { guard, opcode, operands, origin, inlined_at, span };
        Ok(Statement::Instruction(instruction))
    }
}
