//! Scopes, labels and instructions.

use super::{Parser, Result};
use crate::lexer::Kind;
use crate::{Guard, Instruction, Label, Linkage, Origin, Span, Statement};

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
            self.origin = Some(self.loc()?);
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
        } else if !self.eat(";") {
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
    fn loc(&mut self) -> Result<Origin> {
        let origin = self.origin()?;
        while self.eat(",") {
            if self.eat("inlined_at") {
                self.origin()?;
            } else {
                self.expect("function_name")?;
                self.advance();
                self.offset()?;
            }
        }
        Ok(origin)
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
        Ok(Statement::Instruction(Instruction {
            guard,
            opcode,
            operands,
            origin: self.origin,
            span,
        }))
    }
}
