//! `--paste-into`: a user's module, with the math functions that it calls inlined.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Context;
use indicatif::ProgressBar;
use ptxmath_gen::{Function, Library};
use ptxmath_syntax::{MAX_BYTES, Module, identifiers};

use super::Args;
use crate::files;
use crate::output::{self, note};

pub(super) fn into_module(path: &Path, args: &Args) -> anyhow::Result<String> {
    let name = || path.display().to_string();
    let mut text = files::read_text(path, MAX_BYTES)?;
    let module: Module = text.parse().with_context(name)?;
    let mut missing = undefined_functions(&text, &module);
    if missing.is_empty() {
        note!("note: {} lacks no function that gen-ptx has", name());
        return Ok(text);
    }

    let libraries: Vec<Library> = if args.from.is_empty() {
        let (toolkit, arch) = (super::toolkit(args.cuda.as_deref())?, module.target);
        let requests: Vec<_> = missing.iter().map(|&function| vec![function]).collect();
        let functions = super::functions(&requests, arch, &toolkit)?;
        let generated = super::generate(&toolkit, args, arch, &functions, &ProgressBar::hidden())?;
        generated.modules.into_iter().map(|(_, library)| library).collect()
    } else {
        args.from.iter().map(|path| read_library(path)).collect::<Result<_, _>>()?
    };
    for library in &libraries {
        let before = missing.len();
        missing.retain(|&function| library.functions().all(|own| own != function));
        // One that adds nothing must not raise the `.version`.
        if missing.len() < before {
            text = library.paste_into(&text).with_context(name)?;
        }
    }
    if !missing.is_empty() {
        note!("note: --from lacks {}, which must still be linked", output::joined(missing));
    }
    Ok(text)
}

fn undefined_functions(text: &str, module: &Module) -> Vec<Function> {
    let words: HashSet<&str> = identifiers(text).map(|(word, _)| word).collect();
    let is_undefined = |symbol| module.function(symbol).is_none_or(|own| own.body.is_none());
    let named = Function::all().filter(|function| words.contains(function.symbol()));
    named.filter(|function| is_undefined(function.symbol())).collect()
}

fn read_library(path: &Path) -> anyhow::Result<Library> {
    files::read_text(path, MAX_BYTES)?.parse().with_context(|| path.display().to_string())
}
