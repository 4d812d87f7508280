//! The header of a PTX file. The body is only checked for being whole.

use ptxmath_arch::{ArchId, Code};

use crate::{Error, Image};

/// Words and braces, without comments and strings. Bytes, as comments come in any encoding.
struct Tokens<'a>(&'a [u8]);

fn is_word(byte: &u8) -> bool {
    !byte.is_ascii_whitespace() && !b"\0,/\"{}".contains(byte)
}

impl<'a> Tokens<'a> {
    fn next(&mut self) -> Result<Option<&'a [u8]>, Error> {
        loop {
            let text = self.0;
            let past = |opening: usize, closing: &[u8]| {
                let at = text[opening..].windows(closing.len()).position(|part| part == closing)?;
                Some(opening + at + closing.len())
            };
            let (length, is_token) = match text {
                [] => return Ok(None),
                [b'/', b'/', ..] => {
                    (text.iter().take_while(|byte| !b"\r\n".contains(byte)).count(), false)
                }
                [b'/', b'*', ..] => (past(2, b"*/").ok_or(Error::Truncated("a comment"))?, false),
                [b'"', ..] => (past(1, b"\"").ok_or(Error::Truncated("a string"))?, false),
                [b'{' | b'}', ..] => (1, true),
                [first, ..] if !is_word(first) => (1, false),
                _ => (text.iter().take_while(|byte| is_word(byte)).count(), true),
            };
            self.0 = &text[length..];
            if is_token {
                return Ok(Some(&text[..length]));
            }
        }
    }

    fn header_word(&mut self) -> Result<String, Error> {
        let word = self.next()?.ok_or(Error::Truncated("the PTX header"))?;
        Ok(String::from_utf8_lossy(word).into_owned())
    }
}

pub(crate) fn read(file: &[u8]) -> Result<Image, Error> {
    let mut tokens = Tokens(file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file));
    if !matches!(tokens.next(), Ok(Some(b".version"))) {
        return Err(Error::Foreign);
    }
    let version = tokens.header_word()?.parse().map_err(Error::Header)?;
    if tokens.header_word()? != ".target" {
        return Err(Error::Damaged("no .target follows .version".into()));
    }
    let arch: ArchId = loop {
        let word = tokens.header_word()?;
        if word.starts_with("sm_") || word.starts_with("compute_") {
            break word.parse().map_err(Error::Header)?;
        }
        // Options such as `texmode_unified` may come first.
        if word.starts_with('.') {
            return Err(Error::Damaged(".target names no architecture".into()));
        }
    };

    let mut depth = 0isize;
    while let Some(token) = tokens.next()? {
        depth += isize::from(token == b"{") - isize::from(token == b"}");
    }
    if depth > 0 {
        return Err(Error::Truncated("a { } block"));
    }
    Ok(Image { code: Code::Ptx(arch), ptx_version: Some(version), bytes: 0..file.len(), fatbin: 0 })
}
