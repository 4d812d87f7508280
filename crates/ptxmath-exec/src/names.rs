//! C++ functions by the names that their source gives them.

use std::borrow::Cow;
use std::{fmt, thread};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Substitutions let a short symbol stand for a name of any length.
const MAX_NAME_BYTES: usize = 64 << 10;
/// Enough for templates 30 deep. CUTLASS nests them deeper than the demangler's default allows.
const MAX_NESTING: u32 = 320;
/// Unoptimised, the demangler can take over 8 MiB to nest that deep, which a caller may not have.
const STACK_BYTES: usize = 64 << 20;

/// Common typedefs, as they are on 64-bit Linux. A symbol has only what they stand for.
const TYPEDEFS: [(&str, &str); 11] = [
    ("int8_t", "signed char"),
    ("uint8_t", "unsigned char"),
    ("int16_t", "short"),
    ("uint16_t", "unsigned short"),
    ("int32_t", "int"),
    ("uint32_t", "unsigned"),
    ("int64_t", "long"),
    ("uint64_t", "unsigned long"),
    ("size_t", "unsigned long"),
    ("half", "__half"),
    ("nv_bfloat16", "__nv_bfloat16"),
];

/// A kernel or function as C++ declares it, such as `reduce<float>(float*, int)`. A symbol that is
/// not mangled is its own name.
pub fn source_name(symbol: &str) -> Cow<'_, str> {
    demangle(symbol).map_or(symbol.into(), Cow::Owned)
}

fn demangle(symbol: &str) -> Option<String> {
    // Relocatable code puts the file's name before a static kernel's symbol.
    let start = if symbol.starts_with("__nv_static_") { symbol.rfind("__Z")? + 1 } else { 0 };
    let mangled = Some(&symbol[start..]).filter(|mangled| mangled.starts_with("_Z"))?;
    let roomy = thread::Builder::new().stack_size(STACK_BYTES);
    thread::scope(|scope| roomy.spawn_scoped(scope, || spell_out(mangled)).ok()?.join().ok()?)
}

fn spell_out(mangled: &str) -> Option<String> {
    let parsed =
        Symbol::new_with_options(mangled, &ParseOptions::default().recursion_limit(MAX_NESTING));
    let options = DemangleOptions::new().no_return_type().hide_expression_literal_types();
    let mut name = Bounded(String::new());
    parsed.ok()?.structured_demangle(&mut name, &options.recursion_limit(MAX_NESTING)).ok()?;
    Some(name.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_NAME_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// A name in parts, each spelled in one way.
pub(crate) struct Name {
    /// Namespaces, and last the function.
    path: Vec<String>,
    template_arguments: Option<Vec<String>>,
    parameters: Option<Vec<String>>,
}

impl Name {
    pub(crate) fn new(text: &str) -> Self {
        let text = text.replace("(anonymous namespace)::", "");
        let (rest, parameters) = split_list(&text, '(', ')');
        let (rest, template_arguments) = split_list(rest, '<', '>');
        // Profilers and c++filt print a template's return type.
        let rest = rest.trim().trim_start_matches("void ").trim_start().trim_start_matches("::");
        let path = split_outside_brackets(rest, "::").map(|part| part.trim().to_owned()).collect();
        Self { path, template_arguments, parameters }
    }

    /// What every symbol that it can mean contains.
    pub(crate) fn identifier(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The items whose symbols it names best. It may leave out leading namespaces, trailing
    /// template arguments and the parameters, but a match that needs fewer such gaps wins.
    pub(crate) fn select<T>(&self, items: Vec<T>, symbol: impl Fn(&T) -> &str) -> Vec<T> {
        let ranked = items.into_iter().filter_map(|item| Some((self.rank(symbol(&item))?, item)));
        let ranked: Vec<_> = ranked.collect();
        let best = ranked.iter().map(|(rank, _)| *rank).min();
        ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, item)| item).collect()
    }

    fn rank(&self, symbol: &str) -> Option<[bool; 3]> {
        if !symbol.contains(self.identifier()) {
            return None;
        }
        let is_bare = self.template_arguments.is_none() && self.parameters.is_none();
        if is_bare && self.path == [symbol] {
            return Some([false; 3]);
        }
        let full = Self::new(&demangle(symbol)?);
        let (fits, lacks_arguments) = match (&self.template_arguments, &full.template_arguments) {
            (Some(given), Some(all)) => (all.starts_with(given), given.len() < all.len()),
            (Some(_), None) => (false, false),
            (None, all) => (true, all.is_some() && self.parameters.is_some()),
        };
        let fits = fits
            && full.path.ends_with(&self.path)
            && (self.parameters.is_none() || self.parameters == full.parameters);
        fits.then_some([true, self.path.len() < full.path.len(), lacks_arguments])
    }
}

/// Splits off the bracketed list that ends `text`, if one does.
fn split_list(text: &str, opening: char, closing: char) -> (&str, Option<Vec<String>>) {
    let Some(inside) = text.trim_end().strip_suffix(closing) else { return (text, None) };
    let mut depth = 1;
    let start = inside.rfind(|letter| {
        depth += i32::from(letter == closing) - i32::from(letter == opening);
        depth == 0
    });
    let Some(start) = start else { return (text, None) };
    let items = split_outside_brackets(&inside[start + 1..], ",").map(uncast).map(canonical);
    let is_item = |item: &String| !item.is_empty() && (opening == '<' || item != "void");
    (&inside[..start], Some(items.filter(is_item).collect()))
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> impl Iterator<Item = &'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices() {
        depth += i32::from("<({[".contains(letter)) - i32::from(">)}]".contains(letter));
        if depth == 0 && at >= start && text[at..].starts_with(separator) {
            parts.push(&text[start..at]);
            start = at + separator.len();
        }
    }
    parts.into_iter().chain([&text[start..]])
}

/// A value without the cast that NVIDIA's tools print, as in `(int)256` and `(bool)1`.
fn uncast(item: &str) -> &str {
    match item.trim().strip_prefix('(').and_then(|rest| rest.rsplit_once(')')) {
        Some(("bool", "0")) => "false",
        Some(("bool", "1")) => "true",
        Some((_, value)) if value.parse::<i128>().is_ok() => value,
        _ => item,
    }
}

/// One spelling of a type or value, so that `const unsigned *` equals `unsigned int const*`.
fn canonical(text: &str) -> String {
    let is_mark = |letter: char| {
        !letter.is_alphanumeric() && !letter.is_whitespace() && !"_:".contains(letter)
    };
    let mut spelled = String::new();
    for part in text.split_inclusive(is_mark) {
        let run = part.strip_suffix(is_mark).unwrap_or(part);
        let mut words: Vec<&str> = run.split_whitespace().flat_map(plain_words).collect();
        let has = |word| words.contains(&word);
        let (is_char, implies_int) = (has("char"), has("unsigned") || has("long") || has("short"));
        words.retain(|&word| match word {
            "int" => !implies_int,
            "signed" => is_char,
            _ => word != "__restrict__",
        });
        words.sort_unstable();
        spelled += &words.join(" ");
        spelled += &part[run.len()..];
    }
    spelled
}

fn plain_words(word: &str) -> impl Iterator<Item = &str> {
    let typedef = TYPEDEFS.iter().find(|(name, _)| *name == word.trim_start_matches("std::"));
    let is_number = word.starts_with(|letter: char| letter.is_ascii_digit());
    let word = if is_number { word.trim_end_matches(['u', 'U', 'l', 'L']) } else { word };
    typedef.map_or(word, |(_, meaning)| meaning).split(' ')
}
