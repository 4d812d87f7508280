//! The functions that can be generated, and their names and declarations. Needs no toolkit.

mod table;
mod types;

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use ptxmath_arch::ArchId;
pub use types::{Group, Type};

use crate::Error;

/// One function for one list of types. It displays as its symbol, and parses from it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Function(usize);

struct Entry {
    name: &'static str,
    symbol: String,
    group: Group,
    parameters: Vec<Type>,
    result: Type,
    first_arch: ArchId,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut entries = Vec::new();
    for row in table::ROWS {
        for &name in row.names {
            entries.extend(row.types.concat().into_iter().map(|ty| {
                let parameters = row.signature.parameters(ty);
                Entry {
                    name,
                    symbol: symbol(name, &parameters),
                    group: row.group,
                    parameters,
                    result: row.signature.result(ty),
                    first_arch: ArchId::plain(row.first_arch),
                }
            }));
        }
    }
    entries
});

fn symbol(name: &str, parameters: &[Type]) -> String {
    let letters: String = parameters.iter().filter_map(|ty| ty.letter()).collect();
    format!("___{name}{letters}")
}

impl Function {
    /// Every function, group by group.
    pub fn all() -> impl Iterator<Item = Function> + Clone {
        (0..ENTRIES.len()).map(Function)
    }

    /// The function with this name, such as `atan2`, for these parameter types.
    pub fn find(name: &str, parameters: &[Type]) -> Result<Function, Error> {
        Self::all()
            .find(|function| function.name() == name && function.parameters() == parameters)
            .ok_or_else(|| unknown(&symbol(name, parameters)))
    }

    /// What a person means by `text`: one symbol, with or without its underscores, or a name in
    /// any letter case for all its types. A symbol's case matters: `___sinH` is not `sinh`.
    pub fn matching(text: &str) -> Result<Vec<Function>, Error> {
        let text = text.trim();
        if let Ok(function) = format!("___{}", text.trim_start_matches('_')).parse() {
            return Ok(vec![function]);
        }
        let named: Vec<_> = Self::all().filter(|f| f.name().eq_ignore_ascii_case(text)).collect();
        if named.is_empty() { Err(unknown(text)) } else { Ok(named) }
    }

    fn entry(self) -> &'static Entry {
        &ENTRIES[self.0]
    }

    /// Its name without types: `exp`.
    pub fn name(self) -> &'static str {
        self.entry().name
    }

    /// Three underscores, the name, and a letter for each parameter: `___exps`.
    pub fn symbol(self) -> &'static str {
        &self.entry().symbol
    }

    /// The file that `gen-ptx` writes it to.
    pub fn group(self) -> Group {
        self.entry().group
    }

    /// What it takes.
    pub fn parameters(self) -> &'static [Type] {
        &self.entry().parameters
    }

    /// What it returns.
    pub fn result(self) -> Type {
        self.entry().result
    }

    /// The oldest architecture that has it. Only approximate instructions need one after sm_35.
    pub fn first_arch(self) -> ArchId {
        self.entry().first_arch
    }

    /// Whether it can be generated for `arch`.
    pub fn is_available_on(self, arch: ArchId) -> bool {
        self.first_arch().number() <= arch.number()
    }

    /// The `.extern` line for a PTX module that is linked with ours.
    pub fn ptx_prototype(self) -> String {
        let parameters: Vec<_> = (self.parameters().iter().enumerate())
            .map(|(index, ty)| ty.ptx_parameter(&format!("{self}_param_{index}")))
            .collect();
        let result = self.result().ptx_parameter("func_retval0");
        format!(".extern .func ({result}) {self}({});", parameters.join(", "))
    }

    /// The `declare` line for an NVVM IR module that is linked with ours.
    pub fn nvvm_declaration(self) -> String {
        let words =
            |words: [Option<&str>; 2]| Vec::from_iter(words.into_iter().flatten()).join(" ");
        let parameters: Vec<_> = self
            .parameters()
            .iter()
            .map(|ty| words([Some(ty.nvvm()), ty.nvvm_extension()]))
            .collect();
        let result = words([self.result().nvvm_extension(), Some(self.result().nvvm())]);
        format!("declare {result} @{self}({}) nounwind readnone", parameters.join(", "))
    }
}

/// Suggests the symbols of the longest name that `text` starts with.
fn unknown(text: &str) -> Error {
    let bare = text.trim_start_matches('_').to_ascii_lowercase();
    let nearest = (Function::all().map(Function::name))
        .filter(|name| bare.starts_with(&name.to_ascii_lowercase()))
        .max_by_key(|name| name.len());
    let similar = Function::all().filter(|function| Some(function.name()) == nearest).collect();
    Error::UnknownFunction { text: text.to_owned(), similar }
}

impl FromStr for Function {
    type Err = Error;

    fn from_str(symbol: &str) -> Result<Function, Error> {
        Self::all().find(|function| function.symbol() == symbol).ok_or_else(|| unknown(symbol))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.symbol())
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.symbol())
    }
}
