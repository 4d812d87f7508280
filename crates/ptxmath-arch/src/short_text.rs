//! A few dozen bytes of text without an allocator.

use core::fmt::{self, Write};

const CAPACITY: usize = 46;

/// Keeps as much of what is written to it as fits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ShortText {
    bytes: [u8; CAPACITY],
    length: u8,
    cut: bool,
}

impl ShortText {
    pub(crate) fn new(text: impl fmt::Display) -> Self {
        let mut short = Self { bytes: [0; CAPACITY], length: 0, cut: false };
        short.cut = write!(short, "{text}").is_err();
        short
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..usize::from(self.length)]).unwrap_or_default()
    }
}

impl Write for ShortText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let start = usize::from(self.length);
        let kept = text.floor_char_boundary(CAPACITY - start);
        self.bytes[start..start + kept].copy_from_slice(&text.as_bytes()[..kept]);
        self.length += kept as u8;
        if kept == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

/// Control characters are escaped, as the text comes from input and goes to a terminal.
impl fmt::Display for ShortText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.as_str().chars() {
            if c.is_control() { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }?;
        }
        if self.cut { f.write_str("...") } else { Ok(()) }
    }
}

impl fmt::Debug for ShortText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

/// Writes an identifier so that widths such as `{:<8}` apply to the whole of it.
pub(crate) fn pad(f: &mut fmt::Formatter<'_>, text: fmt::Arguments<'_>) -> fmt::Result {
    f.pad(ShortText::new(text).as_str())
}
