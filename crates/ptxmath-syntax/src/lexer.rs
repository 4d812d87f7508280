//! Text to tokens. The lexer never fails: the parser reports a token that it has no place for.

use std::ops::Range;

/// Where something stands in the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    start: usize,
    end: usize,
    /// The line of its first byte, from 1.
    pub line: u32,
    /// The column of its first byte, from 1, in bytes.
    pub column: u32,
}

impl Span {
    /// Its bytes in the text.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub(crate) fn through(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }
}

/// Every identifier outside comments and strings, in order: symbols, registers, labels and
/// mnemonics. This is what a tool needs to rename a symbol and leave the other bytes alone.
pub fn identifiers(text: &str) -> impl Iterator<Item = (&str, Span)> {
    let mut lexer = Lexer::new(text);
    std::iter::repeat_with(move || lexer.token())
        .take_while(|token| token.kind != Kind::End)
        .filter(|token| token.kind == Kind::Identifier)
        .map(|token| (token.text, token.span))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Identifier,
    /// A directive, type or modifier, with its dot: `.reg`, `.shared::cta`.
    Dotted,
    Number,
    String,
    /// An operator, a bracket, or a character that PTX has no use for.
    Symbol,
    /// A comment or string that never closes.
    Unclosed,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) kind: Kind,
    pub(crate) text: &'a str,
    pub(crate) span: Span,
}

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        // NVRTC and fatbins hand out PTX with its terminating NULs.
        let text = text.trim_end_matches(|c: char| c == '\0' || c.is_whitespace());
        let offset = text.len() - text.trim_start_matches('\u{feff}').len();
        Lexer { text, offset, line: 1, line_start: offset }
    }

    pub(crate) fn token(&mut self) -> Token<'a> {
        while let Some(length) = trivia_length(&self.text[self.offset..]) {
            self.skip(length);
        }
        let start = self.offset;
        let follows_word = self.text.as_bytes()[..start].last().is_some_and(|&b| is_word(b));
        let (kind, length) = classify(&self.text[start..], follows_word);
        let column = u32::try_from(start - self.line_start + 1).unwrap_or(u32::MAX);
        let span = Span { start, end: start + length, line: self.line, column };
        self.skip(length);
        Token { kind, text: &self.text[span.range()], span }
    }

    fn skip(&mut self, length: usize) {
        let bytes = self.text.as_bytes();
        for at in self.offset..self.offset + length {
            if bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n')) {
                self.line = self.line.saturating_add(1);
                self.line_start = at + 1;
            }
        }
        self.offset += length;
    }
}

/// `#line 5 "a.ptx"` or `# 5 "a.ptx"`, which the C preprocessor leaves behind.
fn is_line_marker(rest: &str) -> bool {
    rest.strip_prefix('#').is_some_and(|directive| {
        let number = directive.strip_prefix("line").unwrap_or(directive);
        number.trim_start_matches([' ', '\t']).starts_with(|c: char| c.is_ascii_digit())
    })
}

/// The length of the white space, comment or line marker that `rest` starts with.
fn trivia_length(rest: &str) -> Option<usize> {
    if rest.starts_with("//") || is_line_marker(rest) {
        Some(rest.find(['\n', '\r']).unwrap_or(rest.len()))
    } else if let Some(comment) = rest.strip_prefix("/*") {
        comment.find("*/").map(|length| length + 4)
    } else {
        Some(rest.len() - rest.trim_start().len()).filter(|&length| length > 0)
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

fn word_end(bytes: &[u8], start: usize) -> usize {
    start + bytes[start..].iter().take_while(|&&byte| is_word(byte)).count()
}

/// `follows_word` tells the modifier in `tex.2d` from the number in `x, .25`.
fn classify(rest: &str, follows_word: bool) -> (Kind, usize) {
    let bytes = rest.as_bytes();
    match *bytes {
        [] => (Kind::End, 0),
        [b'0'..=b'9', ..] => (Kind::Number, number_length(bytes)),
        [b'.', b'0'..=b'9', ..] if !follows_word => (Kind::Number, number_length(bytes)),
        [b'.', next, ..] if is_word(next) => {
            let mut end = word_end(bytes, 1);
            while bytes[end..].starts_with(b"::") {
                end = word_end(bytes, end + 2);
            }
            (Kind::Dotted, end)
        }
        [b'%', first, ..] | [first, ..] if is_word(first) => (Kind::Identifier, word_end(bytes, 1)),
        [b'"', ..] => string(rest),
        [b'/', b'*', ..] => (Kind::Unclosed, rest.len()),
        [b'<', b'<' | b'=', ..]
        | [b'>', b'>' | b'=', ..]
        | [b'=' | b'!', b'=', ..]
        | [b'&', b'&', ..]
        | [b'|', b'|', ..] => (Kind::Symbol, 2),
        _ => (Kind::Symbol, rest.chars().next().map_or(0, char::len_utf8)),
    }
}

fn number_length(bytes: &[u8]) -> usize {
    let mut end = word_end(bytes, 0);
    if matches!(bytes, [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..]) {
        return end;
    }
    if bytes.get(end) == Some(&b'.') {
        end = word_end(bytes, end + 1);
    }
    if matches!(bytes[end - 1..], [b'e' | b'E', b'+' | b'-', ..]) {
        end = word_end(bytes, end + 1);
    }
    end
}

fn string(rest: &str) -> (Kind, usize) {
    let mut escaped = false;
    for (at, byte) in rest.bytes().enumerate().skip(1) {
        match byte {
            b'"' if !escaped => return (Kind::String, at + 1),
            b'\n' | b'\r' => return (Kind::Unclosed, at),
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    (Kind::Unclosed, rest.len())
}
