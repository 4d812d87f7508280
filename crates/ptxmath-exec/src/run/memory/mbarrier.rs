//! `mbarrier` objects. Their eight bytes are opaque, and are not a GPU's here.

use super::target::Store;
use super::{BlockMemory, Pointer, View};
use crate::ir::{Access, COUNT_BITS, MbarrierOp, Op, PENDING_SHIFT, PHASE_BIT};
use crate::run::frame::Frame;
use crate::run::lanes::little_endian;
use crate::run::mask::Active;
use crate::run::{Step, Stop};
use crate::sanitize::TouchKind;

const MAX_COUNT: i64 = (1 << COUNT_BITS) - 1;
const BYTES_SHIFT: u32 = COUNT_BITS + 1;

/// The lowest bit of its bytes says that it has been initialised.
#[derive(Clone, Copy)]
struct Mbarrier {
    is_odd_phase: bool,
    expected: i64,
    pending: i64,
    /// Of asynchronous copies. It is below zero if they complete before they are expected.
    bytes: i64,
}

impl Mbarrier {
    fn from_bits(bits: u64) -> Option<Self> {
        let count = |shift: u32| (bits >> shift) as i64 & MAX_COUNT;
        (bits & 1 == 1).then(|| Self {
            is_odd_phase: bits >> PHASE_BIT == 1,
            expected: count(1),
            pending: count(PENDING_SHIFT),
            bytes: (bits << (64 - PENDING_SHIFT)) as i64 >> (64 - PENDING_SHIFT + BYTES_SHIFT),
        })
    }

    fn bits(self) -> u64 {
        let bytes = (self.bytes << BYTES_SHIFT) & ((1 << PENDING_SHIFT) - 1);
        u64::from(self.is_odd_phase) << PHASE_BIT
            | (self.pending << PENDING_SHIFT | bytes | self.expected << 1 | 1) as u64
    }
}

/// The object's new bits, and the op's result.
fn apply(operation: MbarrierOp, bits: u64, value: i64) -> Result<[u64; 2], String> {
    let mut barrier = match operation {
        MbarrierOp::Init if (1..=MAX_COUNT).contains(&value) => {
            return Ok([
                Mbarrier { is_odd_phase: false, expected: value, pending: value, bytes: 0 }.bits(),
                0,
            ]);
        }
        MbarrierOp::Init => {
            return Err(format!("an mbarrier counts 1 to {MAX_COUNT} arrivals, not {value}"));
        }
        MbarrierOp::Invalidate => return Ok([0; 2]),
        _ => Mbarrier::from_bits(bits).ok_or("the mbarrier has not been initialised")?,
    };
    match operation {
        MbarrierOp::Init | MbarrierOp::Invalidate => {}
        MbarrierOp::Test => return Ok([bits, (barrier.is_odd_phase != (value & 1 == 1)).into()]),
        MbarrierOp::ExpectBytes => barrier.bytes += value,
        MbarrierOp::CompleteBytes => barrier.bytes -= value,
        MbarrierOp::Arrive { .. } if value > barrier.pending => {
            return Err(format!(
                "{value} more arrive at an mbarrier that awaits {}",
                barrier.pending
            ));
        }
        MbarrierOp::Arrive { drops } => {
            barrier.pending -= value;
            barrier.expected = (barrier.expected - i64::from(drops) * value).max(0);
        }
    }
    if barrier.bytes.abs() > MAX_COUNT {
        return Err(format!("an mbarrier counts up to {MAX_COUNT} bytes, not {}", barrier.bytes));
    }
    if barrier.pending == 0 && barrier.bytes == 0 {
        (barrier.is_odd_phase, barrier.pending) = (!barrier.is_odd_phase, barrier.expected);
    }
    Ok([barrier.bits(), bits])
}

impl BlockMemory {
    pub(in crate::run) fn mbarrier(
        &mut self,
        access: &Access,
        operation: MbarrierOp,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        self.compute_addresses(access, &frame[op.operands[0]], active);
        let values = frame[op.operands[1]].values::<u32>();
        // Whole warps ask the same question.
        let mut latest = None;
        for lane in active.mask.lanes() {
            let question = (self.addresses[lane], values[lane]);
            let result = match latest {
                Some((asked, result)) if asked == question && operation == MbarrierOp::Test => {
                    result
                }
                _ => self.signal(
                    Pointer::new(lane, access.space, question.0, 8),
                    operation,
                    question.1,
                    view,
                )?,
            };
            latest = Some((question, result));
            self.vectors.values_mut()[lane] = result;
        }
        if let [reg] = op.results[..] {
            frame.write(reg, active, |_, to| {
                to.fill_with(active.lanes(), |lane| self.vectors.get(lane))
            });
        }
        Ok(())
    }

    /// One thread's operation, and its result.
    pub(super) fn signal(
        &mut self,
        at: Pointer,
        operation: MbarrierOp,
        value: u32,
        view: &mut View,
    ) -> Step<u64> {
        let (Store::Shared(rank), offset) = self.locate("an mbarrier", at, 8, view)? else {
            return Err(Stop::bad_operand(at.lane, "an mbarrier must lie in shared memory"));
        };
        let bytes = &mut self.cluster.shared_mut(rank)[offset..offset + 8];
        let old = little_endian(bytes);
        let [new, result] =
            apply(operation, old, value.into()).map_err(|text| Stop::bad_operand(at.lane, text))?;
        bytes.copy_from_slice(&new.to_le_bytes());
        let ends_phase = (old ^ new) >> PHASE_BIT == 1;
        self.show(
            TouchKind::Signal { ends_phase },
            at.lane,
            (Store::Shared(rank), offset),
            &[],
            view,
        );
        // Only a new phase can end a wait.
        if ends_phase {
            self.cluster.note_write(false);
        }
        Ok(result)
    }
}
