//! Asynchronous copies, mbarriers and the barrier of a cluster.

use super::Result;
use super::memory::{Memory, Space};
use super::statement::{Operand, Statement};
use super::thread::{State, Thread};

pub(super) struct Mbarrier {
    phase: u64,
    expected: u64,
    arrived: u64,
    bytes: i64,
}

/// A `cp.async`, which is made as late as PTX allows.
pub(super) struct Copy {
    to: u64,
    from: u64,
    size: u64,
    read: u64,
}

impl Copy {
    fn make(&self, memory: &mut Memory) -> Result<()> {
        (0..self.size).try_for_each(|at| {
            let byte = if at < self.read { memory.global.load(self.from + at, 1)? } else { 0 };
            memory.shared.store(self.to + at, 1, byte)
        })
    }
}

impl Thread<'_> {
    pub(super) fn copy(&mut self, statement: &Statement, memory: &mut Memory) -> Result<()> {
        let [to, from, size, rest @ ..] = &statement.operands[..] else {
            return self.copies.drain(..).try_for_each(|copy| copy.make(memory));
        };
        let (to, from, size) =
            (self.in_cluster(self.read(to)?), self.read(from)?, self.read(size)?);
        if statement.has("bulk") {
            Copy { to, from, size, read: size }.make(memory)?;
            return self.signal(&rest[0], 0, -(size as i64), memory).map(drop);
        }
        let read = rest.first().map_or(Ok(size), |limit| self.read(limit))?;
        self.copies.push(Copy { to, from, size, read });
        Ok(())
    }

    /// Gives the phase that it found.
    pub(super) fn signal(
        &self,
        at: &Operand,
        arrivals: u64,
        bytes: i64,
        memory: &mut Memory,
    ) -> Result<u64> {
        let address = self.in_cluster(self.read(at)?);
        let barrier = memory.mbarriers.get_mut(&address).ok_or("the mbarrier is uninitialised")?;
        let phase = barrier.phase;
        (barrier.arrived, barrier.bytes) = (barrier.arrived + arrivals, barrier.bytes + bytes);
        if barrier.arrived > barrier.expected {
            return Err("too many arrive".into());
        } else if barrier.arrived == barrier.expected && barrier.bytes == 0 {
            (barrier.phase, barrier.arrived) = (phase + 1, 0);
        }
        Ok(phase)
    }

    pub(super) fn mbarrier(&mut self, statement: &Statement, memory: &mut Memory) -> Result<()> {
        match &statement.operands[..] {
            [at, count] if statement.has("init") => {
                let (Space::Shared, address) = self.locate(statement, at, 8)? else {
                    return Err("an mbarrier lies in shared memory".into());
                };
                let barrier =
                    Mbarrier { phase: 0, expected: self.read(count)?, arrived: 0, bytes: 0 };
                memory.mbarriers.insert(address, barrier);
                Ok(())
            }
            [state, at, bytes @ ..] if statement.has("arrive") => {
                let bytes = bytes.first().map_or(Ok(0), |bytes| self.read(bytes))?;
                let phase = self.signal(at, 1, bytes as i64, memory)?;
                self.write(state, phase)
            }
            [is_over, at, state] => {
                let phase = self.signal(at, 0, 0, memory)?;
                if phase == self.read(state)? {
                    self.state = State::Yields;
                }
                self.write(is_over, (self.state == State::Running).into())
            }
            _ => Err("the reference does not know this instruction".into()),
        }
    }
}

/// The kernels wait as soon as they have arrived.
pub(super) fn finish_cluster_barrier(threads: &mut [Thread]) {
    if threads.iter().all(|thread| matches!(thread.state, State::WaitsForCluster | State::Exited)) {
        let waiting = threads.iter_mut().filter(|thread| thread.state == State::WaitsForCluster);
        waiting.for_each(|thread| thread.state = State::Running);
    }
}
