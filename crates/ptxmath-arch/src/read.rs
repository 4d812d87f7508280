//! Splits a list in any dialect into entries, without allocating.

use core::iter::Peekable;

use crate::entry::{Entry, Keyword, Target};
use crate::spelling::{self, strip_prefix, strip_suffix};
use crate::{ArchId, Code, ComputeCapability, ParseError, Problem, Suffix, gencode};

/// Takes each entry with the word it came from.
type Sink<'s, 'a> = dyn FnMut(Entry, &'a str) + 's;

/// The words of nvcc's options, whose `=` separates like a space.
#[derive(Clone, Copy, PartialEq)]
enum Flag {
    Gencode,
    /// `arch=` in a `-gencode`.
    GencodeArch,
    /// `code=` in a `-gencode`.
    GencodeCode,
    /// `-arch` by itself. Of several, the last counts.
    Arch,
    /// `-code` by itself, which goes with `-arch` wherever that stands.
    Code,
}

fn flag(word: &str) -> Option<Flag> {
    [
        ("-gencode", Flag::Gencode),
        ("--generate-code", Flag::Gencode),
        ("arch", Flag::GencodeArch),
        ("-arch", Flag::Arch),
        ("--gpu-architecture", Flag::Arch),
        ("code", Flag::GencodeCode),
        ("-code", Flag::Code),
        ("--gpu-code", Flag::Code),
    ]
    .into_iter()
    .find_map(|(name, flag)| name.eq_ignore_ascii_case(word).then_some(flag))
}

/// What comes along when a list is pasted: nvidia-smi's column header, or the variable it was in.
fn is_label(word: &str) -> bool {
    let word = strip_prefix(word, "-D").unwrap_or(word);
    ["compute_cap", "TORCH_CUDA_ARCH_LIST", "CMAKE_CUDA_ARCHITECTURES", "CUDAARCHS"]
        .iter()
        .any(|label| label.eq_ignore_ascii_case(word))
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ",;=[]\"'\\\u{feff}".contains(c)
}

fn keyword(word: &str) -> Option<Keyword> {
    Keyword::ALL.into_iter().find(|keyword| keyword.as_str().eq_ignore_ascii_case(word))
}

struct Reader<'s, 'a, Words: Iterator> {
    text: &'a str,
    words: Peekable<Words>,
    /// The value of the last `-arch`.
    arch_option: Option<&'a str>,
    has_code_option: bool,
    sink: &'s mut Sink<'s, 'a>,
}

/// Gives `sink` every entry of `text`. A text with none is an error.
pub(crate) fn entries<'a>(
    text: &'a str,
    mut sink: impl FnMut(Entry, &'a str),
) -> Result<(), ParseError> {
    let words = text.split(is_separator).filter(|word| !word.is_empty() && !is_label(word));
    let pairs = words.clone().zip(words.clone().skip(1));
    let mut reader = Reader {
        text,
        arch_option: pairs
            .filter(|pair| flag(pair.0) == Some(Flag::Arch))
            .last()
            .map(|pair| pair.1),
        has_code_option: words.clone().any(|word| flag(word) == Some(Flag::Code)),
        words: words.peekable(),
        sink: &mut sink,
    };
    if reader.words.peek().is_none() {
        return Err(reader.error(text, Problem::Empty));
    }
    while let Some(word) = reader.words.next() {
        match flag(word) {
            None => reader.plain_word(word)?,
            Some(Flag::Gencode) => match reader.next_flag() {
                Some(Flag::GencodeArch | Flag::GencodeCode) => {}
                _ => return Err(reader.error(word, Problem::IncompleteOption)),
            },
            Some(Flag::GencodeArch) => reader.arch_then_code(word)?,
            Some(Flag::GencodeCode) => reader.code_then_arch(word)?,
            Some(Flag::Arch) => reader.arch_option(word)?,
            Some(Flag::Code) => {
                let arch = reader.virtual_arch(word, reader.arch_option)?;
                reader.code_list(word, arch)?;
            }
        }
    }
    Ok(())
}

/// The one architecture that `text` names, however often.
pub(crate) fn single(text: &str) -> Result<ArchId, ParseError> {
    let mut found = Err(ParseError::new(text, text, Problem::Empty));
    let mut last_word = None;
    entries(text, |entry, word| {
        // `-arch=sm_90a` also yields compute_90, which the user did not name.
        let is_implied = last_word.replace(word.as_ptr()) == Some(word.as_ptr())
            && spelling::generation(word).is_none();
        found = match (&found, entry) {
            _ if is_implied => return,
            (Err(error), _) if error.problem() != Problem::Empty => return,
            (_, Entry::Keyword(_)) => Err(ParseError::new(text, word, Problem::Unresolved)),
            (&Ok(first), Entry::Target(next)) if first != next.arch => {
                Err(ParseError::new(text, text.trim(), Problem::Several(first, next.arch)))
            }
            (_, Entry::Target(target)) => Ok(target.arch),
        };
    })?;
    found
}

impl<'a, Words: Iterator<Item = &'a str> + Clone> Reader<'_, 'a, Words> {
    fn error(&self, item: &str, problem: Problem) -> ParseError {
        ParseError::new(self.text, item, problem)
    }

    fn next_flag(&mut self) -> Option<Flag> {
        self.words.peek().copied().and_then(flag)
    }

    fn target(&self, word: &str) -> Result<Target, ParseError> {
        spelling::target(word).map_err(|problem| self.error(word, problem))
    }

    /// The text from the end of `word` to the start of the next word.
    fn gap_after(&mut self, word: &'a str) -> &'a str {
        let offset = |part: &str| part.as_ptr().addr() - self.text.as_ptr().addr();
        let end = self.words.peek().map_or(self.text.len(), |next| offset(next));
        &self.text[offset(word) + word.len()..end]
    }

    fn plain_word(&mut self, word: &'a str) -> Result<(), ParseError> {
        if let Some(keyword) = keyword(word) {
            (self.sink)(Entry::Keyword(keyword), word);
            return Ok(());
        }
        if let Some(&next) = self.words.peek()
            && let Some((major, minor)) = spelling::tuple(word, next)
        {
            let start = word.as_ptr().addr() - self.text.as_ptr().addr();
            let both = &self.text[start..][..word.len() + self.gap_after(word).len() + next.len()];
            let capability = ComputeCapability::new(major, minor)
                .ok_or_else(|| self.error(both, Problem::OutOfRange))?;
            self.words.next();
            (self.sink)(Entry::Target(Code::Cubin(capability.to_arch_id()).into()), both);
            return Ok(());
        }
        if let Some(members) = spelling::generation(word) {
            if word.eq_ignore_ascii_case("ada") {
                self.words.next_if(|next| next.eq_ignore_ascii_case("lovelace"));
            }
            for (index, member) in members.iter().enumerate() {
                let mut target = spelling::target(member).map_err(|why| self.error(word, why))?;
                target.ptx |= index + 1 == members.len() && strip_suffix(word, "+ptx").is_some();
                (self.sink)(Entry::Target(target), word);
            }
            return Ok(());
        }
        // `8,6` as 8.0 and 6.0 would be a silent misreading wherever the comma is the decimal mark.
        if spelling::digits(word).is_some_and(|major| major < 20)
            && self.gap_after(word) == ","
            && self.words.peek().is_some_and(|next| {
                next.bytes().take_while(u8::is_ascii_digit).count() == 1 && !next.contains('.')
            })
        {
            let start = word.as_ptr().addr() - self.text.as_ptr().addr();
            let both = &self.text[start..start + word.len() + 2];
            return Err(self.error(both, Problem::DecimalComma));
        }
        let mut target = self.target(word)?;
        if self.words.next_if(|next| next.eq_ignore_ascii_case("+ptx")).is_some() {
            target.ptx = true;
        }
        (self.sink)(Entry::Target(target), word);
        Ok(())
    }

    fn value(&mut self) -> Option<&'a str> {
        self.words.next_if(|word| flag(word).is_none())
    }

    /// The architecture that a `code` is built from. `option` takes the blame if there is none.
    fn virtual_arch(&self, option: &str, word: Option<&str>) -> Result<ArchId, ParseError> {
        let word = word.ok_or_else(|| self.error(option, Problem::IncompleteOption))?;
        match self.target(word)? {
            Target { arch, ptx: false, lto: false, .. } => {
                Err(self.error(word, Problem::NotVirtual(arch)))
            }
            target => Ok(target.arch),
        }
    }

    fn arch_then_code(&mut self, option: &'a str) -> Result<(), ParseError> {
        let value = self.value();
        let arch = self.virtual_arch(option, value)?;
        let code = self.words.next_if(|word| flag(word) == Some(Flag::GencodeCode));
        self.code_list(code.ok_or_else(|| self.error(option, Problem::IncompleteOption))?, arch)
    }

    fn code_then_arch(&mut self, option: &'a str) -> Result<(), ParseError> {
        let mut ahead = self.words.clone();
        let next_flag = ahead.find_map(flag);
        let value = ahead.next().filter(|_| next_flag == Some(Flag::GencodeArch));
        self.code_list(option, self.virtual_arch(option, value)?)?;
        if self.next_flag() != Some(Flag::GencodeArch) {
            return Err(self.error(option, Problem::IncompleteOption));
        }
        self.words = ahead;
        Ok(())
    }

    /// Reads the value of `-arch`, which builds something only if there is no `-code`.
    fn arch_option(&mut self, option: &'a str) -> Result<(), ParseError> {
        let word = self.value().ok_or_else(|| self.error(option, Problem::IncompleteOption))?;
        let is_last = self.arch_option.map(str::as_ptr) == Some(word.as_ptr());
        let entry = match keyword(word) {
            Some(keyword) => Entry::Keyword(keyword),
            None => Entry::Target(self.target(word)?),
        };
        match entry {
            _ if !is_last || self.has_code_option => {}
            Entry::Keyword(_) => (self.sink)(entry, word),
            Entry::Target(target) => {
                // nvcc's shorthand keeps PTX beside a cubin, and portable code beside suffixed code.
                (self.sink)(Entry::Target(Target { ptx: !target.lto, ..target }), word);
                if target.arch.suffix() != Suffix::Plain {
                    let plain = target.arch.compute_capability().to_arch_id();
                    let portable = if target.lto { Code::Lto(plain) } else { Code::Ptx(plain) };
                    (self.sink)(Entry::Target(portable.into()), word);
                }
            }
        }
        Ok(())
    }

    /// Reads the values of `code=`: as many as commas join.
    fn code_list(&mut self, option: &'a str, built_from: ArchId) -> Result<(), ParseError> {
        let mut pending: Option<(Target, &str)> = None;
        while let Some(word) = self.value() {
            let target = gencode::build(built_from, self.target(word)?)
                .map_err(|problem| self.error(word, problem))?;
            let merged = pending.as_mut().is_some_and(|(earlier, _)| earlier.absorb(target));
            if !merged && let Some((earlier, word)) = pending.replace((target, word)) {
                (self.sink)(Entry::Target(earlier), word);
            }
            let gap = self.gap_after(word);
            if !gap.contains(',') || gap.contains(']') {
                break;
            }
        }
        let (last, word) = pending.ok_or_else(|| self.error(option, Problem::IncompleteOption))?;
        (self.sink)(Entry::Target(last), word);
        Ok(())
    }
}
