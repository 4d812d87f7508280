//! Recursive descent with one token of lookahead. This file has the cursor and the limits.

mod body;
mod constant;
mod declaration;
mod operand;
mod top_level;

use std::str::FromStr;

use crate::lexer::{Kind, Lexer, Token};
use crate::{Error, ErrorKind, MAX_BYTES, MAX_DEPTH, MAX_NODES, Module, Nonstandard, Span};

type Result<T> = std::result::Result<T, Error>;

impl FromStr for Module {
    type Err = Error;

    fn from_str(text: &str) -> Result<Module> {
        if text.len() > MAX_BYTES {
            return Err(Error { kind: ErrorKind::TooLong, span: Lexer::new("").token().span });
        }
        let mut lexer = Lexer::new(text);
        let next = lexer.token();
        let (last, locations, nonstandard) = Default::default();
        Parser { lexer, next, last, depth: 0, nodes: 0, locations, nonstandard }.module()
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    next: Token<'a>,
    /// The token before `next`.
    last: Span,
    depth: usize,
    nodes: usize,
    locations: body::Locations,
    nonstandard: Vec<Nonstandard>,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Token<'a> {
        self.last = self.next.span;
        std::mem::replace(&mut self.next, self.lexer.token())
    }

    fn at(&self, text: &str) -> bool {
        self.next.text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    fn take(&mut self, kind: Kind, expected: &str) -> Result<&'a str> {
        if self.next.kind == kind {
            Ok(self.advance().text)
        } else {
            Err(self.unexpected(expected))
        }
    }

    fn name(&mut self) -> Result<String> {
        self.take(Kind::Identifier, "a name").map(str::to_owned)
    }

    /// From `first` to the token just read.
    fn since(&self, first: Span) -> Span {
        first.through(self.last)
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = match self.next.kind {
            Kind::End => "the end of the text".to_owned(),
            Kind::Unclosed if self.next.text.starts_with('"') => "an unclosed string".to_owned(),
            Kind::Unclosed => "an unclosed comment".to_owned(),
            _ if self.at("#") => "`#` (run the C preprocessor first)".to_owned(),
            _ => quote(self.next.text),
        };
        let kind = ErrorKind::Unexpected { expected: expected.to_owned(), found };
        Error { kind, span: self.next.span }
    }

    /// Blames the token just read.
    fn invalid(&self, reason: impl Into<String>) -> Error {
        Error { kind: ErrorKind::Invalid(reason.into()), span: self.last }
    }

    /// Notes that ptxas would refuse the token just read.
    fn tolerate(&mut self, description: &'static str) -> Result<()> {
        self.nonstandard.push(Nonstandard { description, span: self.last });
        self.count_node()
    }

    /// Every recursion passes through here, which bounds the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Error { kind: ErrorKind::TooDeep, span: self.next.span });
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Every list that grows counts its items here, which bounds the heap.
    fn count_node(&mut self) -> Result<()> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(Error { kind: ErrorKind::TooManyNodes, span: self.next.span });
        }
        Ok(())
    }

    /// One item or more, with commas between.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(1);
        loop {
            self.count_node()?;
            items.push(item(self)?);
            if !self.eat(",") {
                return Ok(items);
            }
        }
    }

    /// Any number of items with commas between, and then `close`.
    fn until<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.separated(item)? };
        if self.eat(close) { Ok(items) } else { Err(self.unexpected(&format!("`,` or `{close}`"))) }
    }

    /// Passes over a bracketed run whose content has no bearing on what the code computes.
    fn skip_brackets(&mut self, open: &str, close: &str) -> Result<()> {
        self.expect(open)?;
        let mut depth = 1_usize;
        while depth > 0 {
            if matches!(self.next.kind, Kind::End | Kind::Unclosed) {
                return self.expect(close);
            }
            depth = depth + usize::from(self.at(open)) - usize::from(self.at(close));
            self.advance();
        }
        Ok(())
    }
}

/// A token for a message: short, and with control characters made visible.
fn quote(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(40)];
    let ellipsis = if shown.len() < text.len() { "..." } else { "" };
    format!("`{}{ellipsis}`", shown.escape_debug())
}
