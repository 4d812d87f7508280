//! The module's `.global`, `.const` and `.shared` variables, those inside functions included.
//!
//! They are numbered once for the whole module, so that every kernel finds each at one address.

use std::collections::HashMap;
use std::ops::Index;

use ptxmath_syntax::{self as syntax, Linkage, Statement, Variable};

use super::image::Image;
use super::source::{Functions, used_early};
use super::{Decoded, unsupported};
use crate::address::Placement;
use crate::ir::{Space, Symbol};
use crate::limits::{MAX_CONST_BYTES, MAX_GLOBAL_BYTES};

/// Far more than any GPU has: the launch applies the architecture's own limit.
const MAX_SHARED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Global,
    /// At this offset in the module's constant bank.
    Const(u64),
    Shared,
    DynamicShared,
}

impl Home {
    pub(super) fn space(self) -> Space {
        match self {
            Self::Global => Space::Global,
            Self::Const(_) => Space::Const,
            Self::Shared | Self::DynamicShared => Space::Shared,
        }
    }
}

pub(crate) struct Static {
    pub(crate) name: String,
    pub(crate) line: u32,
    pub(crate) bytes: u64,
    pub(crate) align: u32,
    /// The error is why it cannot be used.
    pub(crate) home: Decoded<Home>,
    pub(crate) image: Image,
    pub(super) scalar_bytes: u32,
    space: syntax::Space,
    /// The byte of the text from which it may be used.
    from: usize,
}

impl Static {
    pub(crate) fn past(&self, limit: u64) -> String {
        format!("`{}` takes {} memory past {limit} bytes", self.name, self.space)
    }
}

#[derive(Default)]
pub(crate) struct Statics {
    all: Vec<Static>,
    /// Those outside functions.
    names: HashMap<String, usize>,
    /// For each function, the first of its own. The rest follow in the order of the text.
    pub(super) first_own: Vec<usize>,
    pub(crate) constant_bytes: u64,
}

pub(super) fn is_static(variable: &Variable) -> bool {
    !matches!(variable.space, syntax::Space::Reg | syntax::Space::Local | syntax::Space::Param)
}

impl Statics {
    pub(super) fn new(syntax: &syntax::Module, functions: &Functions) -> Self {
        let mut statics = Self::default();
        // An `.extern` declaration may come before or after the definition.
        let mut merged: Vec<(&Variable, usize, bool)> = Vec::new();
        for variable in &syntax.variables {
            let index = *statics.names.entry(variable.name.clone()).or_insert(merged.len());
            match merged.get_mut(index) {
                None => merged.push((variable, variable.span.range().start, false)),
                Some(_) if variable.linkage == Linkage::Extern => {}
                Some((known, _, is_repeated)) => {
                    *is_repeated |= known.linkage != Linkage::Extern;
                    *known = variable;
                }
            }
        }
        for &(variable, from, is_repeated) in &merged {
            let index = statics.add(variable, from);
            if is_repeated {
                statics.all[index].home = Err(format!("`{}` is defined twice", variable.name));
            }
        }
        for (index, (variable, ..)) in merged.into_iter().enumerate() {
            statics.read_image(index, variable, &HashMap::new(), functions);
        }
        for function in &syntax.functions {
            statics.first_own.push(statics.all.len());
            let body = function.body.as_deref().unwrap_or_default();
            statics.add_own(body, &mut HashMap::new(), functions);
        }
        statics
    }

    fn add_own<'a>(
        &mut self,
        statements: &'a [Statement],
        visible: &mut HashMap<&'a str, Option<usize>>,
        functions: &Functions,
    ) {
        let mut hidden = Vec::new();
        for statement in statements {
            match statement {
                Statement::Variable(variable) if is_static(variable) => {
                    let index = self.add(variable, variable.span.range().start);
                    let outer = visible.insert(&variable.name, Some(index));
                    hidden.push((variable.name.as_str(), outer.flatten()));
                    self.read_image(index, variable, visible, functions);
                }
                Statement::Scope(inner) => self.add_own(inner, visible, functions),
                _ => {}
            }
        }
        visible.extend(hidden.into_iter().rev());
    }

    fn add(&mut self, variable: &Variable, from: usize) -> usize {
        let Variable { ref name, space, align, ty, .. } = *variable;
        let mut added = Static {
            name: name.clone(),
            line: variable.span.line,
            bytes: variable.bytes(),
            align,
            home: Ok(Home::Global),
            image: Image::default(),
            scalar_bytes: ty.bytes(),
            space,
            from,
        };
        let within =
            |limit, home| if added.bytes > limit { Err(added.past(limit)) } else { Ok(home) };
        let (is_extern, is_open) = (variable.linkage == Linkage::Extern, added.bytes == 0);
        use syntax::{Space::*, Type::*};
        added.home = match space {
            _ if variable.count.is_some() => Err(unsupported(&format!("{space} {name}<>"))),
            _ if matches!(ty, Pred | TexRef | SamplerRef | SurfRef) => {
                Err(unsupported(&format!("{space} {ty} {name}")))
            }
            Shared if !variable.initializer.is_empty() => {
                Err(format!("the shared variable `{name}` cannot have an initial value"))
            }
            Shared if is_extern && is_open => Ok(Home::DynamicShared),
            _ if is_open && !is_extern => Err(format!("`{name}` has no size")),
            Shared => within(MAX_SHARED_BYTES, Home::Shared),
            Global | Const if is_extern => Err(format!("`{name}` is not defined in this module")),
            Global => within(MAX_GLOBAL_BYTES, Home::Global),
            Const => {
                let start = self.constant_bytes.next_multiple_of(align.into());
                let fits = start.saturating_add(added.bytes) <= MAX_GLOBAL_BYTES;
                let home = within(if fits { MAX_CONST_BYTES } else { 0 }, Home::Const(start));
                home.inspect(|_| self.constant_bytes = start + added.bytes)
            }
            _ => Err(format!("{} outside a function", unsupported(&format!("{space} {name}")))),
        };
        self.all.push(added);
        self.all.len() - 1
    }

    fn read_image(
        &mut self,
        index: usize,
        variable: &Variable,
        visible: &HashMap<&str, Option<usize>>,
        functions: &Functions,
    ) {
        let at = variable.span.range().start;
        let symbol = |name: &str| {
            let own = visible.get(name).copied().flatten();
            match own.map(Ok).or_else(|| self.outside(name, at)).transpose()? {
                None => functions.callable(name, at).map(Symbol::Function),
                // Only an `.extern` declaration before it lets a variable hold its own address.
                Some(other) if self[other].from == at => Err(used_early(name)),
                Some(other) => match self[other].home.clone()? {
                    Home::Global | Home::Const(_) => Ok(Symbol::Variable(other)),
                    _ => Err(format!("the address of `{name}` is no constant")),
                },
            }
        };
        match self[index].home.clone().and_then(|_| Image::new(variable, symbol)) {
            Ok(image) => self.all[index].image = image,
            Err(reason) => self.all[index].home = Err(reason),
        }
    }

    /// The variable outside functions that `name` means at byte `at` of the text, if there is one.
    pub(super) fn outside(&self, name: &str, at: usize) -> Option<Decoded<usize>> {
        let index = self.named(name)?;
        Some(if self[index].from <= at { Ok(index) } else { Err(used_early(name)) })
    }

    pub(crate) fn named(&self, name: &str) -> Option<usize> {
        self.names.get(name).copied()
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &Static)> {
        self.all.iter().enumerate()
    }

    /// A variable's is within its own state space. Shared memory is laid out for each kernel.
    pub(crate) fn address(&self, symbol: Symbol, placement: Placement) -> Option<u64> {
        match symbol {
            Symbol::Function(index) => Some(placement.code() + index as u64),
            Symbol::ConstantBank => Some(placement.constants()),
            Symbol::Variable(index) => match self[index].home {
                Ok(Home::Global) => Some(placement.variable(index)),
                Ok(Home::Const(offset)) => Some(offset),
                Ok(Home::Shared | Home::DynamicShared) | Err(_) => None,
            },
        }
    }

    pub(crate) fn generic_address(&self, index: usize, placement: Placement) -> Option<u64> {
        let is_constant = matches!(self[index].home, Ok(Home::Const(_)));
        let window = if is_constant { placement.constants() } else { 0 };
        Some(window + self.address(Symbol::Variable(index), placement)?)
    }

    /// Writes a variable's initial value over zeros.
    pub(crate) fn initialise(&self, index: usize, placement: Placement, bytes: &mut [u8]) {
        self[index].image.write(bytes, |symbol, is_generic| match symbol {
            Symbol::Variable(other) if is_generic => self.generic_address(other, placement),
            _ => self.address(symbol, placement),
        });
    }
}

impl Index<usize> for Statics {
    type Output = Static;

    fn index(&self, index: usize) -> &Static {
        &self.all[index]
    }
}
