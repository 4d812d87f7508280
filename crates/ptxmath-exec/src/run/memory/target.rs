//! Which memory an address aims at, and what is wrong with an access that misses it.

use super::{BlockMemory, View};
use crate::address::{ALLOCA_START, BLAME_BYTES, LOCAL_WINDOW, SHARED_WINDOW};
use crate::ir::{Access, Space};
use crate::run::Stop;
use crate::{Address, FaultKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Store {
    Shared,
    Stack,
    Allocas,
    Region(usize),
    Nothing,
}

#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) store: Store,
    /// The address that the instruction would give its first byte.
    pub(super) origin: u64,
    pub(super) len: usize,
}

impl BlockMemory {
    #[inline]
    pub(super) fn target(&self, space: Space, address: u64, view: &View) -> Target {
        let regions = view.regions();
        let target = |store, origin, len| Target { store, origin, len };
        let region =
            |index: usize, origin| target(Store::Region(index), origin, regions[index].len);
        let shared = |window| {
            target(Store::Shared, window + u64::from(self.shared_start), self.shared.len())
        };
        let local = |window: u64| match address.wrapping_sub(window) as i32 {
            offset if offset < ALLOCA_START as i32 / 2 || self.allocas.stack.len() == 0 => {
                target(Store::Stack, window, self.local_bytes as usize)
            }
            _ => target(Store::Allocas, window + u64::from(ALLOCA_START), self.allocas.stack.len()),
        };
        match space {
            Space::Shared => shared(0),
            Space::Local => local(0),
            Space::Const => region(regions.constants, 0),
            Space::Param => region(regions.parameters, 0),
            Space::Generic if address.abs_diff(SHARED_WINDOW) < BLAME_BYTES => {
                shared(SHARED_WINDOW)
            }
            Space::Generic if address.abs_diff(LOCAL_WINDOW) < BLAME_BYTES => local(LOCAL_WINDOW),
            Space::Generic | Space::Global => match regions.nearest(address) {
                Some(index) => region(index, regions[index].start),
                None => target(Store::Nothing, 0, 0),
            },
        }
    }

    /// Whether a thread's latest access was to global memory.
    pub(in crate::run) fn is_global(&self, access: &Access, lane: usize, view: &View) -> bool {
        access.space.is_wide()
            && matches!(
                self.target(access.space, self.addresses[lane], view).store,
                Store::Region(_)
            )
    }

    /// Says why a thread's access failed.
    #[cold]
    pub(super) fn refusal(
        &self,
        noun: &str,
        access: &Access,
        lane: usize,
        size: usize,
        view: &View,
    ) -> Box<Stop> {
        let address = self.addresses[lane];
        let fault = |kind| {
            let address = Some(Address::from_bits(address));
            Box::new(Stop::Fault { lane, kind, address, assertion: None })
        };
        let Target { store, origin, len } = self.target(access.space, address, view);
        let name = match store {
            Store::Shared => "shared memory".to_owned(),
            Store::Stack => "local memory".to_owned(),
            Store::Allocas => "the memory from alloca".to_owned(),
            Store::Region(index) => view.regions().name(index),
            Store::Nothing => {
                let text = format!("{noun} of {size} bytes at {address:#x}, which is in no buffer");
                return fault(FaultKind::OutOfBounds(text));
            }
        };
        let offset = address.wrapping_sub(origin);
        let offset = if access.space.is_wide() { offset as i64 } else { (offset as i32).into() };
        let text = format!("{noun} of {size} bytes at offset {offset} of {name}, which has {len}");
        fault(if !(0..=len as i64 - size as i64).contains(&offset) {
            FaultKind::OutOfBounds(text)
        } else if !address.is_multiple_of(size as u64) {
            FaultKind::Misaligned(text)
        } else {
            FaultKind::NotWritable(text)
        })
    }
}
