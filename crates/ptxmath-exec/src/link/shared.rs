//! Lays out a kernel's shared memory, as ptxas does for sm_90.

use rustc_hash::FxHashMap;

use crate::address::SHARED_START;
use crate::decode::{Home, Static};
use crate::ir::Symbol;

/// The alignment of dynamic shared memory, whatever less its declaration says.
const DYNAMIC_ALIGN: u64 = 16;

pub(crate) struct SharedLayout {
    pub(crate) addresses: FxHashMap<Symbol, u64>,
    /// The lowest address that the kernel may use.
    pub(crate) start: u32,
    /// From [`SHARED_START`] to where the dynamic part starts.
    pub(crate) static_bytes: u64,
}

impl SharedLayout {
    /// `reached` comes in the order of declaration. Every dynamic array of the `module` has its
    /// say in the alignment, even one that the kernel never names.
    pub(super) fn new<'a>(
        reached: impl Iterator<Item = (usize, &'a Static)>,
        module: impl Iterator<Item = (usize, &'a Static)>,
        has_reserved: bool,
    ) -> Self {
        let (mut addresses, mut end) = (FxHashMap::default(), u64::from(SHARED_START));
        let fixed = reached.filter(|(_, variable)| variable.home == Ok(Home::Shared));
        let dynamic = module.filter(|(_, v)| v.home == Ok(Home::DynamicShared));
        for (index, variable) in fixed.chain(dynamic) {
            let least_align = if variable.home == Ok(Home::Shared) { 1 } else { DYNAMIC_ALIGN };
            let start = end.next_multiple_of(least_align.max(variable.align.into()));
            addresses.insert(Symbol::Variable(index), start);
            end = start + variable.bytes;
        }
        let start = if has_reserved { 0 } else { SHARED_START };
        Self { addresses, start, static_bytes: end - u64::from(SHARED_START) }
    }
}
