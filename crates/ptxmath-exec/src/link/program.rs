//! A kernel or function together with everything that it can reach.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use ptxmath_arch::Suffix;
use ptxmath_syntax as syntax;
use rustc_hash::FxHashMap;

use super::shared::SharedLayout;
use super::{Library, Routine};
use crate::address::{Placement, RANK_SHIFT};
use crate::decode::{Home, Source};
use crate::ir::Symbol;
use crate::limits::{MAX_CONST_BYTES, MAX_GLOBAL_BYTES};
use crate::{Error, Options};

/// What ptxas allows a target without the `a` suffix.
const PORTABLE_STATIC_SHARED_BYTES: u64 = 48 << 10;

pub(crate) struct Program {
    source: Arc<Source>,
    /// The entry first.
    pub(crate) routines: Vec<Arc<Routine>>,
    /// Each routine's place in `routines`, by its place in the module.
    pub(crate) places: FxHashMap<usize, usize>,
    pub(crate) shared: SharedLayout,
    /// The warp instructions of a block in the latest launch, or 0. It only guides scheduling.
    pub(crate) block_steps: AtomicU64,
    options: Options,
    watched: OnceLock<Result<Arc<Program>, Error>>,
}

impl Program {
    pub(crate) fn link(library: &Library, entry: usize) -> Result<Self, Error> {
        let source = &library.source;
        let mut reached = BTreeSet::new();
        reached.extend(reach(library, entry, entry, &reached)?);
        let routine = |symbol: &Symbol| match *symbol {
            Symbol::Function(index) => library.routine(index).ok(),
            Symbol::Variable(_) | Symbol::ConstantBank => None,
        };
        // A pointer may come from another kernel. One to a function that cannot run faults.
        if reached.iter().filter_map(routine).any(|routine| routine.uses.indirect_calls) {
            for &index in source.pointed_to() {
                reached.extend(reach(library, entry, index, &reached).unwrap_or_default());
            }
        }
        let mut routines: Vec<_> = reached.iter().filter_map(routine).cloned().collect();
        routines.sort_by_key(|routine| routine.index != entry);

        let mut variables = reached.iter().filter_map(|symbol| match *symbol {
            Symbol::Variable(index) => Some((index, &source.statics[index])),
            Symbol::Function(_) | Symbol::ConstantBank => None,
        });
        let (mut global_bytes, mut constant_bytes) = (0, 0);
        for (_, variable) in variables.clone() {
            let (total, limit) = match variable.home {
                Ok(Home::Global) => (&mut global_bytes, MAX_GLOBAL_BYTES),
                Ok(Home::Const(_)) => (&mut constant_bytes, MAX_CONST_BYTES),
                _ => continue,
            };
            *total += variable.bytes;
            if *total > limit {
                return Err(library.refusal(entry, variable.line, variable.past(limit)));
            }
        }
        let has_reserved = routines.iter().any(|routine| routine.uses.reserved_shared);
        let shared = SharedLayout::new(variables.clone(), source.statics.iter(), has_reserved);
        let is_portable = source.syntax.target.suffix() != Suffix::Specific;
        if let Some((_, last)) = variables.rfind(|(_, v)| v.home == Ok(Home::Shared))
            && is_portable
            && shared.static_bytes > PORTABLE_STATIC_SHARED_BYTES
        {
            return Err(library.refusal(entry, last.line, last.past(PORTABLE_STATIC_SHARED_BYTES)));
        }
        Ok(Self {
            source: source.clone(),
            places: routines.iter().map(|routine| routine.index).zip(0..).collect(),
            routines,
            shared,
            block_steps: AtomicU64::new(0),
            options: library.options,
            watched: OnceLock::new(),
        })
    }

    /// The same with the sanitizer's marks, compiled on first use.
    pub(crate) fn watched(&self) -> Result<Arc<Self>, Error> {
        let library = || Library::of(self.source.clone(), self.options, true);
        self.watched
            .get_or_init(|| Self::link(&library(), self.entry().index).map(Arc::new))
            .clone()
    }

    pub(crate) fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub(crate) fn entry(&self) -> &Routine {
        &self.routines[0]
    }

    pub(crate) fn declaration(&self) -> &syntax::Function {
        &self.source.syntax.functions[self.entry().index]
    }

    /// Takes a place among the module's functions.
    pub(crate) fn is_kernel(&self, index: usize) -> bool {
        self.source.syntax.functions[index].kind != syntax::FunctionKind::Func
    }

    /// A variable's address is within its own state space. `rank` is the block's in its cluster.
    pub(crate) fn address(&self, symbol: Symbol, placement: Placement, rank: usize) -> u64 {
        let in_module = self.source.statics.address(symbol, placement);
        in_module.unwrap_or_else(|| self.shared.addresses[&symbol] + ((rank as u64) << RANK_SHIFT))
    }

    pub(crate) fn bad_arguments(&self, reason: String) -> Error {
        let declaration = self.declaration();
        let (function, line) = (declaration.name.clone(), declaration.signature.line);
        Error::Arguments { function, line, reason }
    }

    pub(crate) fn check_count(&self, noun: &str, wanted: usize, given: usize) -> Result<(), Error> {
        if wanted == given {
            return Ok(());
        }
        Err(self.bad_arguments(format!("the number of {noun} is {given}, and must be {wanted}")))
    }
}

/// The function `start` and all that it leads to, besides what is `known`.
fn reach(
    library: &Library,
    entry: usize,
    start: usize,
    known: &BTreeSet<Symbol>,
) -> Result<BTreeSet<Symbol>, Error> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![Symbol::Function(start)]);
    while let Some(symbol) = pending.pop() {
        match symbol {
            _ if known.contains(&symbol) || !found.insert(symbol) => {}
            Symbol::Function(index) => pending.extend(&library.routine(index)?.uses.symbols),
            Symbol::Variable(index) => {
                let variable = &library.source.statics[index];
                if let Err(reason) = &variable.home {
                    return Err(library.refusal(entry, variable.line, reason.clone()));
                }
                pending.extend(variable.image.symbols());
            }
            Symbol::ConstantBank => {}
        }
    }
    Ok(found)
}
