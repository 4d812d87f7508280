//! Special registers.

use ptxmath_syntax::Type;

use super::{Decoded, Decoder, unsupported};
use crate::Concern;
use crate::address::{SHARED_START, WORKSPACE_WINDOW};
use crate::ir::{Kind, LaneMask, MULTIPROCESSORS, Reg, Special, Width};

/// What CUDA 13 itself keeps in the reserved shared memory of sm_90.
const RESERVED_SHARED_END: u32 = 0x120;
const WARPS_OF_A_MULTIPROCESSOR: u32 = 64;

pub(super) fn vector(name: &str) -> Option<fn(usize) -> Special> {
    match name {
        "%tid" => Some(Special::Thread),
        "%ntid" => Some(Special::BlockSize),
        "%ctaid" => Some(Special::Block),
        "%nctaid" => Some(Special::GridSize),
        "%clusterid" => Some(Special::Cluster),
        "%nclusterid" => Some(Special::Clusters),
        "%cluster_ctaid" => Some(Special::BlockInCluster),
        "%cluster_nctaid" => Some(Special::ClusterSize),
        _ => None,
    }
}

impl Decoder<'_> {
    /// Its value and type. `axis` is the element of a vector that a selector picks.
    pub(super) fn special(&mut self, name: &str, axis: Option<u32>) -> Decoded<(Reg, Type)> {
        self.availability.check_name(name)?;
        let special = match (name, vector(name), axis) {
            (_, Some(_), Some(3)) => return Ok((self.word(0), Type::U32)),
            (_, Some(special), Some(axis)) => special(axis as usize),
            (_, Some(_), None) => return Err(format!("`{name}` needs `.x`, `.y` or `.z`")),
            (_, None, Some(_)) => return Err(format!("the register `{name}` has no elements")),
            ("%laneid", ..) => Special::Lane,
            ("%lanemask_lt", ..) => Special::LaneMask(LaneMask::Less),
            ("%lanemask_le", ..) => Special::LaneMask(LaneMask::LessOrEqual),
            ("%lanemask_eq", ..) => Special::LaneMask(LaneMask::Equal),
            ("%lanemask_ge", ..) => Special::LaneMask(LaneMask::GreaterOrEqual),
            ("%lanemask_gt", ..) => Special::LaneMask(LaneMask::Greater),
            ("%dynamic_smem_size", ..) => Special::DynamicSharedBytes,
            ("%total_smem_size", ..) => Special::TotalSharedBytes,
            ("%aggr_smem_size", ..) => Special::AggregateSharedBytes,
            ("%cluster_ctarank", ..) => Special::Rank,
            ("%cluster_nctarank", ..) => Special::Ranks,
            ("%is_explicit_cluster", ..) => {
                return Ok((
                    self.temporary(Kind::Special(Special::IsExplicitCluster), Width::B8, vec![]),
                    Type::Pred,
                ));
            }
            // The driver passes the workspace of a grid-wide barrier in these.
            ("%envreg1", ..) => return Ok((self.word((WORKSPACE_WINDOW >> 32) as u32), Type::B32)),
            ("%envreg2", ..) => return Ok((self.word(WORKSPACE_WINDOW as u32), Type::B32)),
            _ if name.starts_with("%reserved_smem_offset_") => return self.reserved_shared(name),
            _ => return self.varying(name),
        };
        Ok((self.temporary(Kind::Special(special), Width::B32, vec![]), Type::U32))
    }

    fn reserved_shared(&mut self, name: &str) -> Decoded<(Reg, Type)> {
        let offset = match name.rsplit_once("offset_") {
            Some((_, "begin" | "0" | "1")) => 0,
            Some((_, "end")) => RESERVED_SHARED_END,
            Some((_, "cap")) => SHARED_START,
            _ => return Err(format!("the register {}", unsupported(name))),
        };
        self.uses.reserved_shared = true;
        Ok((self.word(offset), Type::U32))
    }

    /// The registers that tell the time, or where a thread runs.
    fn varying(&mut self, name: &str) -> Decoded<(Reg, Type)> {
        let mut read = |special| self.temporary(Kind::Special(special), Width::B32, vec![]);
        let value = match name {
            "%smid" => read(Special::Multiprocessor),
            "%warpid" => read(Special::Warp),
            "%nsmid" => self.word(MULTIPROCESSORS),
            "%nwarpid" => self.word(WARPS_OF_A_MULTIPROCESSOR),
            "%gridid" => self.literal(Width::B64, 1),
            "%clock64" | "%globaltimer" => self.clock(),
            "%clock" | "%globaltimer_lo" | "%clock_hi" | "%globaltimer_hi" => {
                let time = self.clock();
                self.unpack(time, Width::B32)[usize::from(name.ends_with("hi"))]
            }
            _ => return Err(format!("the register {}", unsupported(name))),
        };
        self.notes.add(self.line, Concern::Varies, format!("`{name}` has another value on a GPU"));
        Ok((value, if self.width(value) == Width::B64 { Type::U64 } else { Type::U32 }))
    }

    fn clock(&mut self) -> Reg {
        self.temporary(Kind::Clock, Width::B64, vec![])
    }
}
