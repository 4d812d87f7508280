//! Splits a list in any dialect into entries, without allocating.

use core::iter::Peekable;

use crate::entry::{Entry, Keyword, Target};
use crate::spelling::{self, strip_prefix, strip_suffix};
use crate::{ArchId, Code, ComputeCapability, ParseError, Problem, Suffix};

/// Takes each entry with the word it came from.
type Sink<'s, 'a> = dyn FnMut(Entry, &'a str) + 's;

/// The words of nvcc's options, whose `=` separates like a space.
#[derive(Clone, Copy, PartialEq)]
enum Flag {
    Gencode,
    /// `arch=` in a `-gencode`.
    GencodeArch,
    /// `-arch` by itself.
    Arch,
    Code,
}

fn flag(word: &str) -> Option<Flag> {
    [
        ("-gencode", Flag::Gencode),
        ("--generate-code", Flag::Gencode),
        ("arch", Flag::GencodeArch),
        ("-arch", Flag::Arch),
        ("--gpu-architecture", Flag::Arch),
        ("code", Flag::Code),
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
    sink: &'s mut Sink<'s, 'a>,
}

/// Gives `sink` every entry of `text`. A text with none is an error.
pub(crate) fn entries<'a>(
    text: &'a str,
    mut sink: impl FnMut(Entry, &'a str),
) -> Result<(), ParseError> {
    let words = text.split(is_separator).filter(|word| !word.is_empty() && !is_label(word));
    let mut reader = Reader { text, words: words.peekable(), sink: &mut sink };
    if reader.words.peek().is_none() {
        return Err(reader.error(text, Problem::Empty));
    }
    while let Some(word) = reader.words.next() {
        match flag(word) {
            None => reader.plain_word(word)?,
            Some(Flag::Gencode) if reader.next_flag() == Some(Flag::GencodeArch) => {}
            Some(flag @ (Flag::Arch | Flag::GencodeArch)) => reader.nvcc_option(word, flag)?,
            Some(_) => return Err(reader.error(word, Problem::IncompleteOption)),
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

impl<'a, Words: Iterator<Item = &'a str>> Reader<'_, 'a, Words> {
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

    /// Reads what follows `-arch` or `arch=`, with its `code` if there is one.
    fn nvcc_option(&mut self, option: &'a str, kind: Flag) -> Result<(), ParseError> {
        let Some(word) = self.words.next_if(|word| flag(word).is_none()) else {
            return Err(self.error(option, Problem::IncompleteOption));
        };
        if let Some(keyword) = keyword(word) {
            (self.sink)(Entry::Keyword(keyword), word);
            return Ok(());
        }
        let target = self.target(word)?;
        match self.words.next_if(|word| flag(word) == Some(Flag::Code)) {
            Some(code) => self.code_list(code, target.arch),
            None if kind == Flag::GencodeArch => Err(self.error(option, Problem::IncompleteOption)),
            None => {
                // nvcc's shorthand keeps PTX beside a cubin, and portable PTX beside suffixed code.
                (self.sink)(Entry::Target(Target { ptx: !target.lto, ..target }), word);
                if !target.lto && target.arch.suffix() != Suffix::Plain {
                    let portable = Code::Ptx(target.arch.compute_capability().to_arch_id());
                    (self.sink)(Entry::Target(portable.into()), word);
                }
                Ok(())
            }
        }
    }

    /// Reads the values of `code=`: as many as commas join.
    fn code_list(&mut self, option: &'a str, built_from: ArchId) -> Result<(), ParseError> {
        let mut pending: Option<(Target, &str)> = None;
        while let Some(word) = self.words.next_if(|word| flag(word).is_none()) {
            let target = Target { built_from, ..self.target(word)? };
            built_from
                .ptx_compiles_for(target.arch)
                .map_err(|why| self.error(word, Problem::NotBuildable(why)))?;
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
