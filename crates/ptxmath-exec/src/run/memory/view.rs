//! How a block reaches the memory that it shares with other blocks.

use crate::memory::{Allocator, Regions};
use crate::run::journal::Journal;
use crate::run::{Step, Stop};
use crate::sanitize::Sanitizer;

/// Of an assertion's text or file name.
const MAX_STRING_BYTES: usize = 4096;

pub(in crate::run) enum View<'v, 'm> {
    /// Every earlier block is done or suspended, and no other is running.
    InTurn(&'v mut Regions<'m>, Option<&'v mut Sanitizer>),
    /// It sees memory as it was before some earlier blocks, and its writes are kept for later.
    Ahead {
        regions: &'v Regions<'m>,
        journal: &'v mut Journal,
        /// Whether a block that has taken so many steps is still worth running.
        proceeds: &'v dyn Fn(u64) -> bool,
    },
}

impl<'m> View<'_, 'm> {
    #[inline]
    pub(super) fn regions(&self) -> &Regions<'m> {
        match self {
            Self::InTurn(regions, _) => regions,
            Self::Ahead { regions, .. } => regions,
        }
    }

    #[inline]
    pub(in crate::run) fn is_watched(&self) -> bool {
        matches!(self, Self::InTurn(_, Some(_)))
    }

    /// Tells the sanitizer, if there is one, which block runs next.
    pub(in crate::run) fn start_turn(&mut self, cluster: u64, rank: usize) {
        if let Self::InTurn(_, Some(sanitizer)) = self {
            sanitizer.start_turn(cluster, rank);
        }
    }

    pub(in crate::run) fn check(&self, steps: u64) -> Step {
        match self {
            Self::Ahead { proceeds, .. } if !proceeds(steps) => Err(Box::new(Stop::OutOfTurn)),
            Self::InTurn(..) | Self::Ahead { .. } => Ok(()),
        }
    }

    /// For what cannot be put off or undone.
    pub(in crate::run) fn require_turn(&self) -> Step {
        if let Self::Ahead { .. } = self { Err(Box::new(Stop::OutOfTurn)) } else { Ok(()) }
    }

    pub(super) fn check_journal(&self) -> Step {
        if let Self::Ahead { journal, .. } = self { journal.check_size() } else { Ok(()) }
    }

    /// After `require_turn`.
    pub(in crate::run) fn heap(&mut self) -> &mut Allocator {
        match self {
            Self::InTurn(regions, _) => regions.heap_mut(),
            Self::Ahead { .. } => unreachable!("the block is in its turn"),
        }
    }

    /// The C string at a generic address in global or constant memory.
    pub(in crate::run) fn string(&self, address: u64) -> Option<String> {
        let region = &self.regions()[self.regions().nearest(address)?];
        let bytes =
            region.bytes().get(usize::try_from(address.checked_sub(region.start)?).ok()?..)?;
        let text = bytes[..bytes.len().min(MAX_STRING_BYTES)].split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(text).into_owned())
    }
}
