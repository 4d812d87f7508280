//! The `.global` and `.const` variables of one loaded module.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::address::Placement;
use crate::decode::{Home, Source, Statics};
use crate::{Address, Error};

/// Each segment is made when first touched, so that a launch pays only for those that it uses.
pub(crate) struct Variables {
    source: Arc<Source>,
    placement: Placement,
    /// The constant bank, and then each `.global` variable, by rising address.
    segments: Vec<(Option<usize>, OnceLock<Vec<u8>>)>,
}

/// One `.global` variable, or all the constants.
pub(super) struct Segment<'a> {
    statics: &'a Statics,
    placement: Placement,
    variable: Option<usize>,
}

impl Segment<'_> {
    pub(super) fn start(&self) -> u64 {
        self.variable.map_or(self.placement.constants(), |index| self.placement.variable(index))
    }

    pub(super) fn len(&self) -> usize {
        self.variable.map_or(self.statics.constant_bytes, |index| self.statics[index].bytes)
            as usize
    }

    /// `None` for the constants.
    pub(super) fn name(&self) -> Option<&str> {
        self.variable.map(|index| self.statics[index].name.as_str())
    }

    /// The module's own copy of its initial bytes, which serves until something is written.
    pub(super) fn image(&self) -> Option<&[u8]> {
        self.statics[self.variable?].image.whole(self.len())
    }

    pub(super) fn initial_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.len()];
        match self.variable {
            Some(index) => self.statics.initialise(index, self.placement, &mut bytes),
            None => {
                for (index, variable) in self.statics.iter() {
                    if let Ok(Home::Const(offset)) = variable.home {
                        let bytes = &mut bytes[offset as usize..];
                        self.statics.initialise(index, self.placement, bytes);
                    }
                }
            }
        }
        bytes
    }
}

impl Variables {
    pub(crate) fn new(source: Arc<Source>, placement: Placement) -> Self {
        let globals = source.statics.iter().filter(|(_, v)| v.home == Ok(Home::Global));
        let all = [None].into_iter().chain(globals.map(|(index, _)| Some(index)));
        let segments = all.map(|variable| (variable, OnceLock::new())).collect();
        Self { source, placement, segments }
    }

    pub(crate) fn is_of(&self, source: &Arc<Source>) -> bool {
        Arc::ptr_eq(&self.source, source)
    }

    /// A variable's generic address and size, if it lies in global or constant memory.
    pub(crate) fn find(&self, name: &str) -> Result<Option<(Address, usize)>, Error> {
        let statics = &self.source.statics;
        let names = self.source.syntax.variables.iter().map(|variable| variable.name.as_str());
        let index = statics.named(name).ok_or_else(|| Error::not_found("variable", name, names))?;
        let address = statics.generic_address(index, self.placement);
        Ok(address.map(|bits| (Address::from_bits(bits), statics[index].bytes as usize)))
    }

    pub(crate) fn bytes(&self, address: Address, len: usize) -> Option<&[u8]> {
        let (at, range) = self.place(address, len)?;
        let (variable, cell) = &self.segments[at];
        Some(&cell.get_or_init(|| self.segment(*variable).initial_bytes())[range])
    }

    pub(crate) fn bytes_mut(&mut self, address: Address, len: usize) -> Option<&mut [u8]> {
        self.bytes(address, len)?;
        let (at, range) = self.place(address, len)?;
        Some(&mut self.segments[at].1.get_mut()?[range])
    }

    pub(super) fn segments(
        &mut self,
    ) -> impl Iterator<Item = (Segment<'_>, &mut OnceLock<Vec<u8>>)> {
        let (statics, placement) = (&self.source.statics, self.placement);
        (self.segments.iter_mut()).map(move |(variable, cell)| {
            (Segment { statics, placement, variable: *variable }, cell)
        })
    }

    fn segment(&self, variable: Option<usize>) -> Segment<'_> {
        Segment { statics: &self.source.statics, placement: self.placement, variable }
    }

    /// The segment that holds the bytes, and where.
    fn place(&self, address: Address, len: usize) -> Option<(usize, Range<usize>)> {
        let is_below = |(variable, _): &(_, _)| self.segment(*variable).start() <= address.bits();
        let at = self.segments.partition_point(is_below).checked_sub(1)?;
        let segment = self.segment(self.segments[at].0);
        let start = usize::try_from(address.bits() - segment.start()).ok()?;
        Some((at, start..start.checked_add(len).filter(|&end| end <= segment.len())?))
    }
}
