//! Lays out a kernel's shared memory, as ptxas does for sm_90.

use rustc_hash::FxHashMap;

use crate::address::SHARED_START;
use crate::decode::{Home, Static};
use crate::ir::Symbol;

/// The alignment of dynamic shared memory, whatever less its declaration says.
const DYNAMIC_ALIGN: u64 = 16;

pub(crate) struct SharedLayout {
    pub(super) addresses: FxHashMap<Symbol, u64>,
    /// The lowest address that the kernel may use.
    pub(crate) start: u32,
    /// From [`SHARED_START`] to where the dynamic part starts.
    pub(crate) static_bytes: u64,
}

impl SharedLayout {
    /// The variables come in the order of their declarations.
    pub(super) fn new<'a>(
        variables: impl Iterator<Item = (usize, &'a Static)> + Clone,
        has_reserved: bool,
    ) -> Self {
        let (mut addresses, mut end) = (FxHashMap::default(), u64::from(SHARED_START));
        for (home, least_align) in [(Home::Shared, 1), (Home::DynamicShared, DYNAMIC_ALIGN)] {
            for (index, variable) in variables.clone().filter(|(_, v)| v.home == Ok(home)) {
                let start = end.next_multiple_of(least_align.max(variable.align.into()));
                addresses.insert(Symbol::Variable(index), start);
                end = start + variable.bytes;
            }
        }
        let start = if has_reserved { 0 } else { SHARED_START };
        Self { addresses, start, static_bytes: end - u64::from(SHARED_START) }
    }
}
