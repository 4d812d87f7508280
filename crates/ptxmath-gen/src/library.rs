//! Generated PTX, cut down to chosen functions and made safe to paste.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::str::FromStr;

use ptxmath_arch::{ArchId, PtxVersion};
use ptxmath_syntax::{Linkage, Module, Span, identifiers};

use crate::edit::{self, rename};
use crate::inline::inline;
use crate::{Error, Function};

/// Math functions as PTX, with the helpers and tables that they need.
///
/// It displays as a whole module, ready to link. It parses from a file that `gen-ptx` wrote, so a
/// program can embed one and [`select`](Self::select) from it with no toolkit at hand.
#[derive(Clone, PartialEq, Eq)]
pub struct Library {
    version: PtxVersion,
    target: ArchId,
    /// In the order of the text, where every declaration precedes its uses.
    items: Vec<Item>,
}

/// A function, prototype or variable.
#[derive(Clone, PartialEq, Eq)]
struct Item {
    name: String,
    /// Its text after any linkage directive.
    text: String,
    is_defined: bool,
}

impl Library {
    /// Its `.version`. A module that pastes it needs this one or a later one.
    pub fn ptx_version(&self) -> PtxVersion {
        self.version
    }

    /// Its `.target`.
    pub fn target(&self) -> ArchId {
        self.target
    }

    /// The functions that it defines.
    pub fn functions(&self) -> impl Iterator<Item = Function> {
        self.items.iter().filter(|item| item.is_defined).filter_map(|item| item.name.parse().ok())
    }

    /// Just these functions, and the helpers and tables that they reach.
    ///
    /// Each helper is renamed after the first of the functions, as in `___sins$__cudart_i2opi_f`.
    /// Selections with no function in common therefore share no name with each other, nor with the
    /// copies of the same helpers that nvcc puts in a user's module.
    pub fn select(&self, functions: &[Function]) -> Result<Library, Error> {
        let reached = self.reach(functions.iter().map(|function| function.symbol()))?;
        let owner = functions.iter().min().map_or("", |function| function.symbol());
        let renamed: HashMap<&str, String> = (reached.iter())
            .filter(|name| name.parse::<Function>().is_err())
            .map(|&name| (name, format!("{owner}${}", without_owner(name))))
            .collect();
        let items =
            self.items.iter().filter(|item| reached.contains(&*item.name)).map(|item| Item {
                name: rename(&item.name, &renamed),
                text: rename(&item.text, &renamed),
                is_defined: item.is_defined,
            });
        Ok(Library { items: items.collect(), ..*self })
    }

    /// The text to paste into another module, anywhere between its header and its first call.
    /// Nothing in it is `.visible`, so modules that paste the same function still link.
    pub fn definitions(&self) -> String {
        self.items.iter().flat_map(|item| [&item.text, "\n\n"]).collect()
    }

    /// `module` with the functions of this library that it calls pasted in and inlined, in place of
    /// any `.extern` prototypes of them. Its `.version` is raised if this library's is higher. Other
    /// functions are left for another library, or for the linker.
    ///
    /// ptxas inlines nothing itself, so this is the way to the speed of CUDA's own functions. As
    /// with those, ptxas may then fuse a function's last multiply into the caller's add. A call is
    /// inlined when its values go in `.param` variables that no other kind of call shares, which is
    /// how NVVM writes every call. None is if that would add more than 32 MiB of text.
    pub fn paste_into(&self, module: &str) -> Result<String, Error> {
        let module = module.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let parsed: Module = module.parse()?;
        if parsed.address_size != 64 || self.target.ptx_compiles_for(parsed.target).is_err() {
            return Err(Error::Paste { library: self.target, module: parsed.target });
        }
        let words: HashSet<&str> = identifiers(module).map(|(word, _)| word).collect();
        let missing: Vec<Function> = self
            .functions()
            .filter(|function| words.contains(function.symbol()))
            .filter(|function| parsed.function(function.symbol()).is_none_or(|f| f.body.is_none()))
            .collect();

        let targets = [parsed.target.to_string()].into_iter().chain(parsed.target_options.clone());
        let header = format!(
            ".version {}\n.target {}\n.address_size 64\n\n{}",
            self.version.max(parsed.version),
            targets.collect::<Vec<_>>().join(", "),
            self.select(&missing)?.definitions(),
        );
        let symbols: HashSet<&str> = missing.iter().map(|function| function.symbol()).collect();
        let prototypes = parsed.functions.iter().filter(|f| symbols.contains(&*f.name));
        let mut edits = Vec::from_iter(prototypes.map(|f| (f.span.range(), String::new())));
        edits.push((parsed.header.range(), header));
        let pasted = edit::apply(module, 0..module.len(), edits);
        Ok(inline(&pasted, &pasted.parse()?, &symbols))
    }

    pub(crate) fn relabelled(&self, version: PtxVersion) -> Library {
        Library { version, ..self.clone() }
    }

    /// The names that `roots` use, directly or not, themselves included.
    fn reach<'a>(
        &'a self,
        roots: impl Iterator<Item = &'a str>,
    ) -> Result<HashSet<&'a str>, Error> {
        let declared: HashSet<&str> = self.items.iter().map(|item| &*item.name).collect();
        let defined: HashMap<&str, &str> = (self.items.iter().filter(|item| item.is_defined))
            .map(|item| (&*item.name, &*item.text))
            .collect();
        let (mut reached, mut pending) = (HashSet::new(), Vec::from_iter(roots));
        while let Some(name) = pending.pop() {
            if reached.insert(name) {
                let text = defined.get(name).ok_or_else(|| Error::Undefined(name.to_owned()))?;
                let words = identifiers(text).map(|(word, _)| word);
                pending.extend(words.filter(|word| declared.contains(word)));
            }
        }
        Ok(reached)
    }
}

/// A helper's name before an earlier selection renamed it.
fn without_owner(name: &str) -> &str {
    name.split_once('$').filter(|(owner, _)| owner.starts_with("___")).map_or(name, |parts| parts.1)
}

impl FromStr for Library {
    type Err = Error;

    fn from_str(text: &str) -> Result<Library, Error> {
        let module: Module = text.parse()?;
        if module.address_size != 64 {
            return Err(Error::NotALibrary("it has 32-bit addresses"));
        }
        if !module.files.is_empty() {
            return Err(Error::NotALibrary("it has line information, which cannot be pasted"));
        }
        if module.variables.windows(2).any(|pair| pair[0].span == pair[1].span) {
            return Err(Error::NotALibrary("it declares several variables in one statement"));
        }
        let item = |name: &str, linkage, span: Span, is_defined| {
            let mut text = &text[span.range()];
            if linkage != Linkage::Internal {
                text = text[1..].trim_start_matches(char::is_alphabetic).trim_start();
            }
            let text = text.replace("\r\n", "\n");
            (span.range().start, Item { name: name.to_owned(), text, is_defined })
        };
        let variables = (module.variables.iter())
            .map(|v| item(&v.name, v.linkage, v.span, v.linkage != Linkage::Extern));
        let functions =
            module.functions.iter().map(|f| item(&f.name, f.linkage, f.span, f.body.is_some()));
        let mut items: Vec<_> = variables.chain(functions).collect();
        items.sort_by_key(|(start, _)| *start);

        let items = items.into_iter().map(|(_, item)| item).collect();
        let library = Library { version: module.version, target: module.target, items };
        library.reach(library.items.iter().map(|item| &*item.name))?;
        Ok(library)
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "// Generated by ptxmath gen-ptx.\n")?;
        writeln!(f, ".version {}\n.target {}\n.address_size 64", self.version, self.target)?;
        self.items.iter().try_for_each(|item| {
            let linkage = if item.name.parse::<Function>().is_ok() { ".visible " } else { "" };
            writeln!(f, "\n{linkage}{}", item.text)
        })
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PTX {} for {} with ", self.version, self.target)?;
        f.debug_list().entries(self.functions()).finish()
    }
}
