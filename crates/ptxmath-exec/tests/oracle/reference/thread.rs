//! One thread: its calls in progress, and the reading and writing of operands.

use ptxmath_exec::Launch;

use super::copy::Copy as AsyncCopy;
use super::memory::{Arena, Byte, Memory, Space};
use super::program::{Function, Program};
use super::statement::{Operand, Statement};
use super::{Result, truncate};

/// A thread that runs more instructions than this is taken never to end.
const MOST_STEPS: u32 = 1 << 20;
/// No local variable is aligned to more.
const FRAME_ALIGN: usize = 32;
/// Above this many bits, a shared address has 0 for the thread's own block, or a rank plus 1.
pub(super) const RANK_SHIFT: u32 = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// At a warp instruction, until the lanes of its mask are there too.
    WaitsForLanes(u32),
    /// At a barrier, until the rest of its warp is there too.
    WaitsForWarp(usize),
    /// Its warp has arrived at a barrier, which is not complete.
    WaitsForBarrier(usize),
    /// At a tensor-core instruction of so many threads.
    WaitsForAll(usize),
    WaitsForCluster,
    /// It found an mbarrier incomplete, and lets the others run.
    Yields,
    Exited,
}

/// A call in progress.
struct Frame<'a> {
    function: &'a Function<'a>,
    /// The place in the function's code after the instruction that is being run.
    next: usize,
    registers: Vec<Option<u64>>,
    /// Where its variables start in local memory.
    base: u64,
}

pub(super) struct Thread<'a> {
    pub(super) state: State,
    pub(super) local: Arena,
    pub(super) carry: Option<u64>,
    pub(super) copies: Vec<AsyncCopy>,
    /// From one block's shared memory to the next.
    shared_stride: u64,
    program: &'a Program<'a>,
    launch: Launch,
    block: u32,
    index: u32,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    steps: u32,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function<'a>, local: &mut Arena) -> Self {
        let base = local.allocate(FRAME_ALIGN, function.frame.bytes.iter().copied());
        Self { function, next: 0, registers: vec![None; function.registers], base }
    }
}

impl<'a> Thread<'a> {
    /// `block` and `index` count with x fastest.
    pub(super) fn new(
        program: &'a Program<'a>,
        launch: Launch,
        block: u32,
        index: u32,
        shared_stride: u64,
    ) -> Self {
        let mut local = Arena::new(0, 0);
        let frame = Frame::new(program.kernel(), &mut local);
        let (state, callers) = (State::Running, Vec::new());
        Self {
            state,
            local,
            carry: None,
            copies: Vec::new(),
            shared_stride,
            program,
            launch,
            block,
            index,
            frame,
            callers,
            steps: 0,
        }
    }

    pub(super) fn step(&mut self, memory: &mut Memory) -> Result<()> {
        let Some(statement) = self.frame.function.code.get(self.frame.next) else {
            return self.return_to_caller();
        };
        self.frame.next += 1;
        self.steps += 1;
        match &statement.guard {
            _ if self.steps > MOST_STEPS => Err("it does not end".into()),
            Some(guard) if self.read(guard)? == 0 => Ok(()),
            _ => self.execute(statement, memory),
        }
    }

    /// The instruction that it runs, or waits at.
    pub(super) fn statement(&self) -> &'a Statement<'a> {
        &self.frame.function.code[self.frame.next.saturating_sub(1)]
    }

    pub(super) fn blame(&self, error: &str) -> String {
        let source = self.statement().source;
        format!("thread {}, line {}, `{}`: {error}", self.index, source.span.line, source.opcode)
    }

    pub(super) fn read(&self, operand: &Operand) -> Result<u64> {
        match *operand {
            Operand::Register { index, .. } => {
                self.frame.registers[index].ok_or_else(|| "a register is uninitialised".into())
            }
            Operand::Special { name, axis } => self.special(name, axis).map(u64::from),
            Operand::Immediate(value) | Operand::Static { address: value, .. } => Ok(value),
            Operand::Stack { offset, .. } => Ok(self.frame.base + offset),
            Operand::Not(ref predicate) => Ok(self.read(predicate)? ^ 1),
            Operand::Sum(ref base, offset) => Ok(self.read(base)?.wrapping_add_signed(offset)),
            Operand::Label(_) | Operand::List(_) | Operand::Sink => {
                Err(format!("{operand:?} has no value"))
            }
        }
    }

    pub(super) fn write(&mut self, operand: &Operand, value: u64) -> Result<()> {
        self.write_or_undefine(operand, Some(value))
    }

    pub(super) fn write_or_undefine(
        &mut self,
        operand: &Operand,
        value: Option<u64>,
    ) -> Result<()> {
        match *operand {
            Operand::Register { index, bits } => {
                self.frame.registers[index] = value.map(|value| truncate(value, bits));
                Ok(())
            }
            Operand::Sink => Ok(()),
            _ => Err(format!("{operand:?} cannot be written")),
        }
    }

    /// Writes `d` or `d|p`.
    pub(super) fn write_pair(&mut self, operand: &Operand, values: [Option<u64>; 2]) -> Result<()> {
        let mut parts = operand.elements().iter().zip(values);
        parts.try_for_each(|(part, value)| self.write_or_undefine(part, value))
    }

    fn special(&self, name: &str, axis: usize) -> Result<u32> {
        let coordinate = |index: u32, sizes: [u32; 3]| {
            index / sizes[..axis].iter().product::<u32>() % sizes[axis]
        };
        let lane = self.index % 32;
        let (own, below) = (1 << lane, (1 << lane) - 1);
        Ok(match name {
            "%tid" => coordinate(self.index, self.launch.block),
            "%ntid" => self.launch.block[axis],
            "%ctaid" => coordinate(self.block, self.launch.grid),
            "%nctaid" => self.launch.grid[axis],
            "%laneid" => lane,
            "%lanemask_eq" => own,
            "%lanemask_lt" => below,
            "%lanemask_le" => below | own,
            "%lanemask_gt" => !(below | own),
            "%lanemask_ge" => !below,
            "%dynamic_smem_size" => self.launch.shared_bytes,
            _ => return Err(format!("the reference does not know {name}")),
        })
    }

    /// Where an access of `bytes` goes, given its address operand.
    pub(super) fn locate(
        &self,
        statement: &Statement,
        operand: &Operand,
        bytes: usize,
    ) -> Result<(Space, u64)> {
        let address = self.read(operand)?;
        let Operand::Sum(base, _) = operand else { return Err("an address needs brackets".into()) };
        if !address.is_multiple_of(bytes as u64) {
            return Err(format!("{address:#x} is misaligned"));
        }
        let (space, address) = match (&**base, statement.space) {
            (Operand::Stack { .. }, _) => (Space::Local, address),
            (&Operand::Static { space, .. }, _) | (_, Some(space)) => (space, address),
            (_, None) => Space::resolve(address),
        };
        Ok((space, if space == Space::Shared { self.in_cluster(address) } else { address }))
    }

    /// Where a shared address lies in the cluster's memory.
    pub(super) fn in_cluster(&self, address: u64) -> u64 {
        let own = self.block % self.launch.cluster.map_or(1, |[x, ..]| x);
        let rank = (address >> RANK_SHIFT).checked_sub(1).unwrap_or(own.into());
        rank * self.shared_stride + truncate(address, RANK_SHIFT)
    }

    pub(super) fn jump(&mut self, target: &Operand) -> Result<()> {
        let &Operand::Label(label) = target else { return Err(format!("{target:?} is no label")) };
        self.frame.next = self.frame.function.labels[label];
        Ok(())
    }

    pub(super) fn call(&mut self, statement: &Statement) -> Result<()> {
        let (_, callee, arguments) = call_operands(statement);
        let function = self.program.function_at(self.read(callee)?)?;
        let values = self.take_values(arguments)?;
        let frame = Frame::new(function, &mut self.local);
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        self.put_values(&function.parameters, values)
    }

    pub(super) fn return_to_caller(&mut self) -> Result<()> {
        let values = self.take_values(&self.frame.function.results)?;
        let Some(caller) = self.callers.pop() else {
            self.state = State::Exited;
            return Ok(());
        };
        self.local.bytes.truncate(self.frame.base as usize);
        self.frame = caller;
        self.put_values(call_operands(self.statement()).0, values)
    }

    /// Copies arguments or results. The padding of a struct stays uninitialised.
    fn take_values(&mut self, operands: &[Operand]) -> Result<Vec<Vec<Byte>>> {
        let take = |operand| {
            let value = self.read(operand)?;
            Ok(match *operand {
                Operand::Stack { bytes, .. } => self.local.slice(value, bytes)?.to_vec(),
                _ => value.to_le_bytes().map(Byte::Value).to_vec(),
            })
        };
        operands.iter().map(take).collect()
    }

    fn put_values(&mut self, operands: &[Operand], values: Vec<Vec<Byte>>) -> Result<()> {
        if operands.len() != values.len() {
            return Err("the call does not match the function".into());
        }
        // The carry does not survive a call.
        self.carry = None;
        for (operand, value) in operands.iter().zip(values) {
            if let Operand::Stack { offset, bytes } = *operand {
                self.local.slice(self.frame.base + offset, bytes)?.copy_from_slice(&value[..bytes]);
            } else {
                self.write_or_undefine(operand, Byte::join(&value))?;
            }
        }
        Ok(())
    }
}

/// The results, the callee and the arguments.
fn call_operands<'a>(
    call: &'a Statement,
) -> (&'a [Operand<'a>], &'a Operand<'a>, &'a [Operand<'a>]) {
    let (results, rest) = match &call.operands[..] {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        rest => (&[][..], rest),
    };
    (results, &rest[0], rest.get(1).map_or(&[], Operand::elements))
}
