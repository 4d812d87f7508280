//! The functions that the driver supplies: `vprintf`, `malloc` and `free`.
//!
//! What they do depends on the order of blocks, so none runs ahead of its turn.

use std::sync::atomic::Ordering::Relaxed;

use super::Block;
use crate::address::HEAP_WINDOW;
use crate::ir::{Op, Service, Space};
use crate::limits::MAX_PRINT_BYTES;
use crate::run::frame::Frame;
use crate::run::mask::Active;
use crate::run::memory::{Pointer, View};
use crate::run::{Step, Stop, printf};

impl Block<'_> {
    #[cold]
    pub(super) fn service(
        &mut self,
        service: Service,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        view.require_turn()?;
        let mut results = vec![0; active.lanes().end];
        for lane in active.mask.lanes() {
            let operand = |index: usize| frame[op.operands[index]].get(lane);
            results[lane] = match (service, operand(0)) {
                (Service::Print, 0) => u64::MAX,
                (Service::Print, format) => self.print(lane, format, operand(1), view)?,
                (Service::Malloc, bytes) => self.allocate(bytes, 1, view),
                (Service::AlignedMalloc, bytes) if operand(1).is_power_of_two() => {
                    self.allocate(bytes, operand(1), view)
                }
                (Service::AlignedMalloc, _) => {
                    let text = format!("an alignment is a power of two, not {}", operand(1));
                    return Err(Stop::bad_operand(lane, text));
                }
                (Service::Free, address)
                    if address == 0 || view.heap().free(address.wrapping_sub(HEAP_WINDOW)) =>
                {
                    0
                }
                (Service::Free, address) => {
                    return Err(Stop::bad_operand(
                        lane,
                        format!("{address:#x} did not come from malloc, or is already free"),
                    ));
                }
            };
            self.steps += 1;
        }
        if let [reg] = op.results[..] {
            frame.write(reg, active, |_, to| to.fill_with(active.lanes(), |lane| results[lane]));
        }
        Ok(())
    }

    /// Gives null if the heap has no room.
    fn allocate(&mut self, bytes: u64, align: u64, view: &mut View) -> u64 {
        let (offset, passed) = view.heap().allocate(bytes, align);
        self.steps += passed;
        offset.map_or(0, |offset| HEAP_WINDOW + offset as u64)
    }

    /// Gives the number of arguments, as CUDA does.
    fn print(&mut self, lane: usize, format: u64, arguments: u64, view: &mut View) -> Step<u64> {
        let read = |address, to: &mut [u8]| {
            self.memory.read_bytes(Pointer::new(lane, Space::Generic, address, 1), to, view)
        };
        let (text, count) = printf::format(format, arguments, read)?;
        let before = self.job.printed.fetch_add(text.len() as u64, Relaxed);
        if before + text.len() as u64 <= MAX_PRINT_BYTES {
            self.job.control.print(&text);
        } else if before <= MAX_PRINT_BYTES {
            self.job.control.print(&format!(
                "[the launch printed more than {MAX_PRINT_BYTES} bytes, and the rest is dropped]\n"
            ));
        }
        self.steps += text.len() as u64;
        Ok(count)
    }
}
