//! Special registers. Those that tell of time or of the chip, such as `%clock` and `%smid`, have
//! no value that a CPU could reproduce, and are refused.

use super::{Decoded, Decoder, unsupported};
use crate::address::SHARED_START;
use crate::ir::{Kind, LaneMask, Reg, Special, Width};

/// What CUDA 13 itself keeps in the reserved shared memory of sm_90.
const RESERVED_SHARED_END: u32 = 0x120;

pub(super) fn vector(name: &str) -> Option<fn(usize) -> Special> {
    match name {
        "%tid" => Some(Special::Thread),
        "%ntid" => Some(Special::BlockSize),
        "%ctaid" => Some(Special::Block),
        "%nctaid" => Some(Special::GridSize),
        _ => None,
    }
}

impl Decoder<'_> {
    /// `axis` is the element of a vector that a selector picks.
    pub(super) fn special(&mut self, name: &str, axis: Option<u32>) -> Decoded<Reg> {
        self.availability.check_name(name)?;
        let special = match (name, vector(name), axis) {
            (_, Some(_), Some(3)) => return Ok(self.word(0)),
            (_, Some(special), Some(axis)) => special(axis as usize),
            (_, Some(_), None) => return Err(format!("`{name}` needs `.x`, `.y` or `.z`")),
            ("%laneid", _, None) => Special::Lane,
            ("%lanemask_lt", _, None) => Special::LaneMask(LaneMask::Less),
            ("%lanemask_le", _, None) => Special::LaneMask(LaneMask::LessOrEqual),
            ("%lanemask_eq", _, None) => Special::LaneMask(LaneMask::Equal),
            ("%lanemask_ge", _, None) => Special::LaneMask(LaneMask::GreaterOrEqual),
            ("%lanemask_gt", _, None) => Special::LaneMask(LaneMask::Greater),
            ("%dynamic_smem_size", _, None) => Special::DynamicSharedBytes,
            ("%total_smem_size", _, None) => Special::TotalSharedBytes,
            ("%aggr_smem_size", _, None) => Special::AggregateSharedBytes,
            _ => {
                let offset = match name.strip_prefix("%reserved_smem_offset_") {
                    Some("begin" | "0" | "1") if axis.is_none() => 0,
                    Some("end") if axis.is_none() => RESERVED_SHARED_END,
                    Some("cap") if axis.is_none() => SHARED_START,
                    _ => return Err(format!("the register {}", unsupported(name))),
                };
                self.uses.reserved_shared = true;
                return Ok(self.word(offset));
            }
        };
        Ok(self.temporary(Kind::Special(special), Width::B32, vec![]))
    }
}
