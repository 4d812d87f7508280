//! State spaces, which know of each byte whether it exists and whether it was ever written.

use std::collections::HashMap;

use super::Result;
use super::copy::Mbarrier;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Shared,
    Local,
    Const,
    /// A kernel's parameters. Those of functions are in local memory.
    Param,
}

impl Space {
    const WINDOW_BYTES: u64 = 1 << 32;

    pub(super) fn named(modifier: &str) -> Option<Self> {
        match modifier {
            "global" => Some(Self::Global),
            "shared" | "shared::cta" | "shared::cluster" => Some(Self::Shared),
            "local" => Some(Self::Local),
            "const" => Some(Self::Const),
            "param" => Some(Self::Param),
            _ => None,
        }
    }

    /// The generic address of the space's address 0.
    pub(super) fn window(self) -> u64 {
        self as u64 * Self::WINDOW_BYTES
    }

    /// The space that a generic address points into, and the address within it.
    pub(super) fn resolve(generic: u64) -> (Self, u64) {
        let space = [Self::Shared, Self::Local, Self::Const, Self::Param]
            .into_iter()
            .find(|space| generic.wrapping_sub(space.window()) < Self::WINDOW_BYTES)
            .unwrap_or(Self::Global);
        (space, generic - space.window())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Byte {
    Unmapped,
    Unwritten,
    Value(u8),
}

impl Byte {
    /// The little-endian number, if every byte of it has a value.
    pub(super) fn join(bytes: &[Self]) -> Option<u64> {
        bytes.iter().rev().try_fold(0, |number, byte| match *byte {
            Self::Value(byte) => Some(number << 8 | u64::from(byte)),
            Self::Unmapped | Self::Unwritten => None,
        })
    }
}

/// The variables of one space, with unmapped bytes between them.
#[derive(Clone)]
pub(super) struct Arena {
    start: u64,
    padding: usize,
    pub(super) bytes: Vec<Byte>,
}

impl Arena {
    pub(super) fn new(start: u64, padding: usize) -> Self {
        Self { start, padding, bytes: Vec::new() }
    }

    /// Gives the address of a new variable.
    pub(super) fn allocate(&mut self, align: usize, bytes: impl IntoIterator<Item = Byte>) -> u64 {
        let offset = (self.bytes.len() + self.padding + 1).next_multiple_of(align);
        self.bytes.resize(offset, Byte::Unmapped);
        self.bytes.extend(bytes);
        self.start + offset as u64
    }

    pub(super) fn upload(&mut self, bytes: &[u8]) -> u64 {
        self.allocate(256, bytes.iter().copied().map(Byte::Value))
    }

    pub(super) fn slice(&mut self, address: u64, length: usize) -> Result<&mut [Byte]> {
        let offset = address.wrapping_sub(self.start) as usize;
        (self.bytes.get_mut(offset..offset.saturating_add(length)))
            .filter(|bytes| !bytes.contains(&Byte::Unmapped))
            .ok_or_else(|| format!("{length} bytes at {address:#x} are out of bounds"))
    }

    pub(super) fn load(&mut self, address: u64, length: usize) -> Result<u64> {
        Byte::join(self.slice(address, length)?)
            .ok_or_else(|| format!("memory at {address:#x} is uninitialised"))
    }

    pub(super) fn store(&mut self, address: u64, length: usize, value: u64) -> Result<()> {
        let bytes = value.to_le_bytes().map(Byte::Value);
        self.slice(address, length)?.copy_from_slice(&bytes[..length]);
        Ok(())
    }
}

/// Every space but the local one, which each thread holds.
pub(super) struct Memory {
    pub(super) global: Arena,
    pub(super) shared: Arena,
    pub(super) constant: Arena,
    pub(super) param: Arena,
    pub(super) mbarriers: HashMap<u64, Mbarrier>,
    pub(super) padding: usize,
}

impl Memory {
    pub(super) fn new(padding: usize) -> Self {
        let [shared, constant, param] = [(); 3].map(|()| Arena::new(0, padding));
        let (global, mbarriers) = (Arena::new(0x7f00 << 32, padding), HashMap::new());
        Self { global, shared, constant, param, mbarriers, padding }
    }

    pub(super) fn arena<'a>(&'a mut self, space: Space, local: &'a mut Arena) -> &'a mut Arena {
        match space {
            Space::Global => &mut self.global,
            Space::Shared => &mut self.shared,
            Space::Local => local,
            Space::Const => &mut self.constant,
            Space::Param => &mut self.param,
        }
    }
}
