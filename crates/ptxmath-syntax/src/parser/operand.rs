//! The operands of any instruction, known or not.

use super::constant::Constant;
use super::{Parser, Result};
use crate::Operand;
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn call_operand(&mut self) -> Result<Operand> {
        if self.eat("(") {
            self.until(")", Self::operand).map(Operand::List)
        } else {
            self.operand()
        }
    }

    pub(super) fn operand(&mut self) -> Result<Operand> {
        let first = self.single_operand()?;
        if self.eat("|") {
            self.count_node()?;
            return Ok(Operand::Pair(Box::new(first), Box::new(self.single_operand()?)));
        }
        Ok(first)
    }

    fn single_operand(&mut self) -> Result<Operand> {
        if self.eat("{") {
            self.nested(|parser| parser.until("}", Self::operand)).map(Operand::Vector)
        } else if self.eat("[") {
            self.nested(Self::bracketed)
        } else if self.at_name() {
            self.named()
        } else if self.at("!") && self.name_follows() {
            self.advance();
            self.name().map(Operand::Not)
        } else if self.at("-") && self.name_follows() {
            self.advance();
            Ok(Operand::Negated(Box::new(self.named()?)))
        } else {
            Ok(match self.constant()? {
                Constant::Integer { bits, .. } => Operand::Integer(bits),
                Constant::F32(bits) => Operand::F32(bits),
                Constant::F64(value) => Operand::F64(value.to_bits()),
            })
        }
    }

    pub(super) fn at_name(&self) -> bool {
        self.next.kind == Kind::Identifier && !self.at("WARP_SZ")
    }

    fn name_follows(&self) -> bool {
        let after = self.lexer.clone().token();
        after.kind == Kind::Identifier && after.text != "WARP_SZ"
    }

    fn named(&mut self) -> Result<Operand> {
        let name = self.name()?;
        Ok(if self.next.kind == Kind::Dotted {
            Operand::Component(name, self.advance().text[1..].to_owned())
        } else if self.at("+") || self.at("-") {
            Operand::Offset(name, self.offset()?)
        } else if self.eat("[") {
            self.count_node()?;
            let index = self.nested(Self::single_operand)?;
            self.expect("]")?;
            Operand::Element(name, Box::new(index))
        } else if name == "_" {
            Operand::Sink
        } else {
            Operand::Name(name)
        })
    }

    /// What follows `[`.
    fn bracketed(&mut self) -> Result<Operand> {
        let mut items = self.until("]", Self::operand)?;
        // It promises that the address is the same on the host, and changes no result.
        self.eat(".unified");
        let (base, offset) = match &mut items[..] {
            [Operand::Name(name)] => (Some(std::mem::take(name)), 0),
            [Operand::Offset(name, offset)] => (Some(std::mem::take(name)), *offset),
            [Operand::Integer(address)] => (None, *address),
            [] | [_] => return Err(self.invalid("an address is a name, a number or their sum")),
            _ => return Ok(Operand::Coordinates(items)),
        };
        Ok(Operand::Address { base, offset })
    }

    /// `+8`, `+-8`, `-8` or nothing, after a name.
    pub(super) fn offset(&mut self) -> Result<i64> {
        if self.at("-") {
            self.tolerate("a minus after a name; write `+-`")?;
        } else if !self.eat("+") {
            return Ok(0);
        }
        self.integer()
    }
}
