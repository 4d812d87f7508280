//! An instruction decoded for one architecture, ready to run.

use core::fmt;
use core::ops::Deref;

use crate::batch::Batch;
use crate::family::Decoded;
use crate::types::MAX_OPERANDS;
use crate::{Backend, Column, ColumnMut, Error, Instruction, Type};

/// An instruction as one architecture computes it. [`Instruction::on`] makes one.
///
/// The evaluators for two architectures are equal if they compute the instruction in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evaluator {
    instruction: Instruction,
    decoded: Decoded,
    backend: Backend,
}

impl Evaluator {
    pub(crate) fn new(instruction: Instruction, decoded: Decoded) -> Self {
        Self { instruction, decoded, backend: Backend::best() }
    }

    /// The instruction that this evaluates.
    pub fn instruction(&self) -> Instruction {
        self.instruction
    }

    /// Evaluates slices with `backend` in place of the fastest one.
    #[must_use]
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The results for one set of operands, in PTX order, all as zero-extended bits.
    ///
    /// # Errors
    /// If the number of operands is wrong, or one has bits set above its width.
    pub fn eval(&self, operands: &[u64]) -> Result<Bits, Error> {
        let Decoded { operands: operand_types, results: result_types, operation } = self.decoded;
        self.check_operand_count(operands.len())?;
        let mut cells = [Cell::default(); MAX_OPERANDS];
        for ((cell, &bits), &expected) in cells.iter_mut().zip(operands).zip(&*operand_types) {
            if bits.unbounded_shr(expected.bits()) != 0 {
                return Err(Error::OperandTooWide {
                    instruction: self.instruction,
                    expected,
                    bits,
                });
            }
            *cell = Cell([bits as u8], [bits as u16], [bits as u32], [bits]);
        }
        let width = |types: &[Type], index: usize| types.get(index).map_or(0, |ty| ty.bytes());
        let columns: [_; MAX_OPERANDS] =
            core::array::from_fn(|index| cells[index].column(width(&operand_types, index)));
        let [mut value, mut carry] = [Cell::default(); 2];
        let results = &mut [value.column_mut(result_types[0].bytes()), carry.column_mut(1)];
        operation.run(Batch::new(
            &columns[..operands.len()],
            &mut results[..result_types.len()],
            Backend::PORTABLE,
        ));
        Ok(Bits { bits: [value.bits(), carry.bits()], length: result_types.len() })
    }

    /// Computes each element of `results` from the same element of `operands`, on this thread.
    ///
    /// # Errors
    /// If the columns' number, widths or lengths do not fit the instruction. Nothing is written then.
    pub fn eval_slices(
        &self,
        operands: &[Column<'_>],
        results: &mut [ColumnMut<'_>],
    ) -> Result<(), Error> {
        let instruction = self.instruction;
        self.check_operand_count(operands.len())?;
        if results.len() != self.decoded.results.len() {
            return Err(Error::ResultCount { instruction, found: results.len() });
        }
        let (_, first) = operands[0].shape();
        let check = |(found, other): (usize, usize), &expected: &Type| {
            if found != expected.bytes() {
                return Err(Error::ColumnWidth { instruction, expected, found });
            }
            if other != first {
                return Err(Error::ColumnLength { instruction, first, other });
            }
            Ok(())
        };
        for (column, ty) in operands.iter().zip(&*self.decoded.operands) {
            check(column.shape(), ty)?;
        }
        for (column, ty) in results.iter().zip(&*self.decoded.results) {
            check(column.shape(), ty)?;
        }
        self.decoded.operation.run(Batch::new(operands, results, self.backend));
        Ok(())
    }

    /// Its vector loop, if it has one that gives a single result in a single pass.
    #[cfg(feature = "std")]
    #[doc(hidden)]
    pub fn warp_loop(&self) -> Option<crate::warp_loop::WarpLoop> {
        let Decoded { operands, results, operation } = self.decoded;
        let (&[result], mut found) = (&*results, None) else { return None };
        let empty: &mut [u64] = &mut [];
        let operands: Vec<_> = operands
            .iter()
            .map(|ty| Column::from_bytes(bytemuck::cast_slice::<u64, _>(&[]), ty.bytes()))
            .collect::<Option<_>>()?;
        let results =
            &mut [ColumnMut::from_bytes(bytemuck::cast_slice_mut(empty), result.bytes())?];
        operation
            .run(Batch { found: Some(&mut found), ..Batch::new(&operands, results, self.backend) });
        found
    }

    fn check_operand_count(&self, found: usize) -> Result<(), Error> {
        if found == self.decoded.operands.len() {
            return Ok(());
        }
        Err(Error::OperandCount { instruction: self.instruction, found })
    }
}

/// A column of one element, at whichever width is asked for.
#[derive(Clone, Copy, Default)]
struct Cell([u8; 1], [u16; 1], [u32; 1], [u64; 1]);

impl Cell {
    fn column(&self, bytes: usize) -> Column<'_> {
        match bytes {
            1 => Column::B8(&self.0),
            2 => Column::B16(&self.1),
            4 => Column::B32(&self.2),
            _ => Column::B64(&self.3),
        }
    }

    fn column_mut(&mut self, bytes: usize) -> ColumnMut<'_> {
        match bytes {
            1 => ColumnMut::B8(&mut self.0),
            2 => ColumnMut::B16(&mut self.1),
            4 => ColumnMut::B32(&mut self.2),
            _ => ColumnMut::B64(&mut self.3),
        }
    }

    /// What was written to a default cell.
    fn bits(self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.1[0]) | u64::from(self.2[0]) | self.3[0]
    }
}

/// An instruction's results as zero-extended bits, which dereferences to a slice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bits {
    bits: [u64; 2],
    length: usize,
}

impl Deref for Bits {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.bits[..self.length]
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x?}", self.deref())
    }
}
