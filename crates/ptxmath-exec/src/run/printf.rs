//! Finds the arguments of a `printf` in device memory. A library formats each.

use fish_printf::{Arg, printf_c_locale};

use super::Step;

/// CUDA prints rubbish for the conversions past these. Here they stand as they are.
const MAX_ARGUMENTS: u64 = 32;
/// Of the format, of a string, and of a width or precision.
const MAX_TEXT_BYTES: u64 = 1 << 16;

struct Reader<F> {
    read: F,
    /// The address of the next argument, before it is aligned.
    next: u64,
    count: u64,
}

impl<F: FnMut(u64, &mut [u8]) -> Step> Reader<F> {
    fn argument(&mut self, size: u64) -> Step<u64> {
        let (mut bytes, address) = ([0; 8], self.next.wrapping_add(size - 1) & !(size - 1));
        (self.read)(address, &mut bytes[..size as usize])?;
        (self.next, self.count) = (address.wrapping_add(size), self.count + 1);
        Ok(u64::from_le_bytes(bytes))
    }

    fn string(&mut self, address: u64) -> Step<String> {
        let (mut text, byte) = (Vec::new(), &mut [0]);
        for at in 0..MAX_TEXT_BYTES {
            (self.read)(address.wrapping_add(at), byte)?;
            match *byte {
                [0] => break,
                [byte] => text.push(byte),
            }
        }
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// `None` if CUDA has no such conversion. It takes a width from an argument, but no precision.
    fn conversion(&mut self, options: &str, length: &str, letter: char) -> Step<Option<String>> {
        let options = match options.split_once('*') {
            None => options.to_owned(),
            Some((flags, rest)) if flags.contains('.') || rest.contains('*') => return Ok(None),
            Some((flags, rest)) => format!("{flags}{}{rest}", self.argument(4)? as i32),
        };
        let bits: u8 = match length {
            "" => 32,
            "h" => 16,
            "hh" => 8,
            _ => 64,
        };
        let (size, unused) = (if bits == 64 { 8 } else { 4 }, 64 - bits);
        let text = |text: String| ("s".to_owned(), Arg::String(text));
        let (letters, argument) = match letter {
            'd' | 'i' => {
                (letter.into(), Arg::SInt((self.argument(size)? << unused) as i64 >> unused, bits))
            }
            'u' | 'o' | 'x' | 'X' => {
                (letter.into(), Arg::UInt(self.argument(size)? << unused >> unused))
            }
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => {
                (letter.into(), Arg::Float(f64::from_bits(self.argument(8)?)))
            }
            'c' => text(String::from_utf8_lossy(&[self.argument(4)? as u8]).into_owned()),
            'p' => text(
                Some(self.argument(8)?)
                    .filter(|&bits| bits != 0)
                    .map_or("(nil)".to_owned(), |bits| format!("{bits:#x}")),
            ),
            's' => match self.argument(8)? {
                0 => text("(null)".to_owned()),
                address => text(self.string(address)?),
            },
            _ => return Ok(None),
        };
        let mut numbers = options
            .split(|letter: char| !letter.is_ascii_digit())
            .filter(|digits| !digits.is_empty());
        let is_short =
            numbers.all(|digits| digits.parse().is_ok_and(|number: u64| number <= MAX_TEXT_BYTES));
        let mut text = String::new();
        let is_done = is_short
            && printf_c_locale(&mut text, &*format!("%{options}{letters}"), &mut [argument])
                .is_ok();
        Ok(is_done.then_some(text))
    }
}

/// The text, and how many arguments went into it. `read` takes a generic address.
pub(super) fn format(
    format: u64,
    arguments: u64,
    read: impl FnMut(u64, &mut [u8]) -> Step,
) -> Step<(String, u64)> {
    let mut reader = Reader { read, next: arguments, count: 0 };
    let (format, mut text) = (reader.string(format)?, String::new());
    let mut rest = format.as_str();
    while let Some((plain, after)) = rest.split_once('%') {
        let lengthened = after.trim_start_matches(|letter: char| {
            letter.is_ascii_digit() || "#0- +.*".contains(letter)
        });
        let lettered = lengthened.trim_start_matches(['h', 'l', 'z', 'j', 't']);
        let (options, length) = (
            &after[..after.len() - lengthened.len()],
            &lengthened[..lengthened.len() - lettered.len()],
        );
        let mut letters = lettered.chars();
        let converted = match letters.next() {
            Some('%') => Some("%".to_owned()),
            Some(letter) if reader.count < MAX_ARGUMENTS => {
                reader.conversion(options, length, letter)?
            }
            _ => None,
        };
        text += plain;
        text +=
            converted.as_deref().unwrap_or(&rest[plain.len()..rest.len() - letters.as_str().len()]);
        rest = letters.as_str();
    }
    Ok((text + rest, reader.count))
}
