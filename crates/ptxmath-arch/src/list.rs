//! Lists of architectures, as build systems take them.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::str::FromStr;

use crate::{ArchId, Code, ComputeCapability, Entry, Keyword, ParseError, Target, gencode, read};

/// The architectures to build for, in the order written.
///
/// [`FromStr`] reads nvcc's, CMake's and PyTorch's spellings in any mix. A bare number follows its
/// dialect: CMake's `86` asks for a cubin and PTX, PyTorch's `8.6` for a cubin alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArchList {
    entries: Vec<Entry>,
}

/// A tool's way of writing an [`ArchList`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// nvcc's options: `-gencode arch=compute_90,code=sm_90`.
    Nvcc,
    /// `CMAKE_CUDA_ARCHITECTURES`: `86-real;90`.
    CMake,
    /// `TORCH_CUDA_ARCH_LIST`: `8.6;9.0+PTX`.
    Torch,
}

/// A list that a dialect has no words for, or that its tool would refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// PyTorch has no keywords, and the others take one only by itself.
    #[error("`{0}` must be resolved first: only nvcc and CMake take it, and only by itself")]
    Unresolved(Keyword),
    /// The list asks for LTO code.
    #[error("only nvcc can ask for {}", Code::Lto(*.0))]
    Lto(ArchId),
    /// As a bare number, it would be read as another architecture.
    #[error("{0} cannot be written as a bare number")]
    NeedsPrefix(ArchId),
    /// The list has cubins for this compute capability both with and without its family's features.
    #[error(
        "nvcc refuses to build sm_{number} both with and without its family's features; keep one \
         of the two cubins, which run on the same GPUs",
        number = .0.number()
    )]
    FamilyClash(ComputeCapability),
}

impl ArchList {
    /// The entries as written. A generation's name gives one for each of its members.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries that are not keywords.
    pub fn targets(&self) -> impl Iterator<Item = Target> + '_ {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Target(target) => Some(*target),
            Entry::Keyword(_) => None,
        })
    }

    /// Replaces each keyword by the architectures that `resolve` gives for it, as nvcc would:
    /// a cubin for each and, except for `native`, PTX for the newest with minor number 0.
    pub fn resolve<E>(
        &self,
        mut resolve: impl FnMut(Keyword) -> Result<Vec<ArchId>, E>,
    ) -> Result<Self, E> {
        let mut entries = Vec::new();
        for &entry in &self.entries {
            let Entry::Keyword(keyword) = entry else {
                entries.push(entry);
                continue;
            };
            let archs = resolve(keyword)?;
            let with_ptx = archs
                .iter()
                .filter(|arch| keyword != Keyword::Native && arch.compute_capability().minor() == 0)
                .max_by_key(|arch| arch.number());
            entries.extend(archs.iter().map(|arch| {
                Entry::Target(Target { ptx: Some(arch) == with_ptx, ..Code::Cubin(*arch).into() })
            }));
        }
        Ok(Self { entries })
    }

    /// The same list with each architecture named once.
    pub fn merged(&self) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        for &entry in &self.entries {
            let absorbed = entries.iter_mut().any(|earlier| match (earlier, entry) {
                (Entry::Target(earlier), Entry::Target(target)) => earlier.absorb(target),
                (earlier, _) => *earlier == entry,
            });
            if !absorbed {
                entries.push(entry);
            }
        }
        Self { entries }
    }

    /// Writes the list for a tool.
    ///
    /// Two things widen, and the result still runs wherever the list did. PyTorch cannot ask for
    /// PTX alone, so it gets the cubin too. Only nvcc can name [`Target::built_from`].
    /// [`caveats`](Self::caveats) lists such changes.
    pub fn write(&self, dialect: Dialect) -> Result<String, WriteError> {
        let merged = self.merged();
        merged.check_clashes(dialect)?;
        let alone = merged.entries.len() == 1;
        let words = merged.entries.iter().map(|entry| match (*entry, dialect) {
            (Entry::Keyword(keyword), Dialect::Nvcc) if alone => Ok(format!("-arch={keyword}")),
            (Entry::Keyword(keyword), Dialect::CMake) if alone => Ok(keyword.to_string()),
            (Entry::Keyword(keyword), _) => Err(WriteError::Unresolved(keyword)),
            (Entry::Target(target), Dialect::Nvcc) => Ok(nvcc(target)),
            (Entry::Target(target), _) if target.lto => Err(WriteError::Lto(target.arch)),
            (Entry::Target(target), Dialect::CMake) => cmake(target),
            (Entry::Target(target), Dialect::Torch) => Ok(torch(target)),
        });
        let separator = if dialect == Dialect::Nvcc { " " } else { ";" };
        Ok(words.collect::<Result<Vec<_>, _>>()?.join(separator))
    }

    /// Every tool hands its list on to nvcc.
    fn check_clashes(&self, dialect: Dialect) -> Result<(), WriteError> {
        let as_built = |target: Target| Target {
            built_from: if dialect == Dialect::Nvcc { target.built_from } else { target.arch },
            cubin: target.cubin || dialect == Dialect::Torch,
            ..target
        };
        let built = || self.targets().map(as_built);
        match built().find(|&plain| built().any(|other| gencode::clash(plain, other))) {
            Some(target) => Err(WriteError::FamilyClash(target.arch.compute_capability())),
            None => Ok(()),
        }
    }
}

/// One option for each form, because brackets would need quoting in some shells.
fn nvcc(target: Target) -> String {
    let arch = target.built_from.virtual_name();
    let options = target.codes().map(|code| format!("-gencode arch={arch},code={code}"));
    options.collect::<Vec<_>>().join(" ")
}

fn cmake(Target { arch, cubin, ptx, .. }: Target) -> Result<String, WriteError> {
    if !(20..200).contains(&arch.number()) {
        return Err(WriteError::NeedsPrefix(arch));
    }
    let mark = match (cubin, ptx) {
        (true, false) => "-real",
        (false, true) => "-virtual",
        _ => "",
    };
    Ok(format!("{}{}{mark}", arch.number(), arch.suffix().as_str()))
}

fn torch(Target { arch, ptx, .. }: Target) -> String {
    let mark = if ptx { "+PTX" } else { "" };
    format!("{}{}{mark}", arch.compute_capability(), arch.suffix().as_str())
}

impl FromStr for ArchList {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut entries = Vec::new();
        read::entries(text, |entry, _| entries.push(entry))?;
        Ok(Self { entries })
    }
}

impl FromIterator<Code> for ArchList {
    fn from_iter<I: IntoIterator<Item = Code>>(codes: I) -> Self {
        Self { entries: codes.into_iter().map(|code| Entry::Target(code.into())).collect() }
    }
}
