//! One word of an architecture list, in the spelling of any tool.

use crate::entry::Target;
use crate::{ArchId, Code, ComputeCapability, Problem, Suffix};

/// The names that `TORCH_CUDA_ARCH_LIST` takes, with what PyTorch expands them to.
const GENERATIONS: &[(&str, &[&str])] = &[
    ("Kepler", &["3.5+PTX"]),
    ("Kepler+Tesla", &["3.7"]),
    ("Maxwell", &["5.0", "5.2+PTX"]),
    ("Maxwell+Tegra", &["5.3"]),
    ("Pascal", &["6.0", "6.1+PTX"]),
    ("Volta", &["7.0+PTX"]),
    ("Volta+Tegra", &["7.2"]),
    ("Turing", &["7.5+PTX"]),
    ("Ampere", &["8.0", "8.6+PTX"]),
    ("Ampere+Tegra", &["8.7"]),
    ("Ada", &["8.9+PTX"]),
    ("Hopper", &["9.0+PTX"]),
    ("Blackwell", &["10.0", "10.3", "12.0", "12.1+PTX"]),
    ("Blackwell+Tegra", &["11.0"]),
];

pub(crate) fn generation(word: &str) -> Option<&'static [&'static str]> {
    let name = strip_suffix(word, "+ptx").unwrap_or(word);
    GENERATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, words)| words)
}

pub(crate) fn strip_prefix<'a>(word: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = word.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

pub(crate) fn strip_suffix<'a>(word: &'a str, suffix: &str) -> Option<&'a str> {
    let (rest, tail) = word.split_at_checked(word.len().checked_sub(suffix.len())?)?;
    tail.eq_ignore_ascii_case(suffix).then_some(rest)
}

/// Unlike `str::parse`, takes no sign, and saturates so that a huge number reads as out of range.
pub(crate) fn digits(text: &str) -> Option<u32> {
    (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| text.parse().unwrap_or(u32::MAX))
}

/// Reads `sm_90a`, `compute_90`, `lto_90`, `sm90`, `cuda:90`, `90-real`, `9.0+PTX`, `9` or `900`.
pub(crate) fn target(word: &str) -> Result<Target, Problem> {
    const MARKS: [(&str, bool, bool); 3] =
        [("-real", true, false), ("-virtual", false, true), ("+ptx", true, true)];
    for (mark, cubin, ptx) in MARKS {
        if let Some(rest) = strip_suffix(word, mark) {
            return Ok(Target { cubin, ptx, lto: false, ..unmarked(rest)? });
        }
    }
    unmarked(word)
}

fn unmarked(word: &str) -> Result<Target, Problem> {
    type Form = fn(ArchId) -> Code;
    const PREFIXES: [(&str, Form); 4] =
        [("sm", Code::Cubin), ("compute", Code::Ptx), ("lto", Code::Lto), ("cuda:", Code::Cubin)];

    let (word, suffix) = [Suffix::Specific, Suffix::Family]
        .into_iter()
        .find_map(|suffix| Some((strip_suffix(word, suffix.as_str())?, suffix)))
        .unwrap_or((word, Suffix::Plain));
    for (prefix, form) in PREFIXES {
        if let Some(rest) = strip_prefix(word, prefix) {
            let rest = rest.strip_prefix(['_', '-']).unwrap_or(rest);
            let number = digits(rest).map_or_else(|| dotted(rest), Ok)?;
            return Ok(form(ArchId::new(number, suffix)?).into());
        }
    }
    // PyTorch's numbers ask for a cubin, CMake's for PTX too.
    let (number, ptx) = match digits(word) {
        None => (dotted(word)?, false),
        Some(major @ 2..20) => (major * 10, false),
        Some(number @ 20..200) => (number, true),
        Some(value @ 200..) if value.is_multiple_of(10) => (value / 10, true),
        Some(_) => return Err(Problem::Unrecognized),
    };
    Ok(Target { ptx, ..Code::Cubin(ArchId::new(number, suffix)?).into() })
}

fn dotted(text: &str) -> Result<u32, Problem> {
    let (major, minor) = text.split_once('.').ok_or(Problem::Unrecognized)?;
    let (Some(major_number), Some(minor_number)) = (digits(major), digits(minor)) else {
        return Err(Problem::Unrecognized);
    };
    if minor_number == 0
        && major_number >= 20
        && let Some(meant) = ArchId::known().find(|arch| arch.number() == major_number)
    {
        return Err(Problem::MisplacedPoint(meant.compute_capability()));
    }
    match ComputeCapability::new(major_number, minor_number) {
        Some(capability) if minor.len() == 1 => Ok(capability.number()),
        _ => Err(Problem::OutOfRange),
    }
}

/// The numbers in the two words of `(9, 0)`, as PyTorch prints a device's capability.
pub(crate) fn tuple(first: &str, second: &str) -> Option<(u32, u32)> {
    digits(first.strip_prefix('(')?).zip(digits(second.strip_suffix(')')?))
}
