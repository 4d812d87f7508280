//! One step: running it, and comparing what it wrote with the capture's digests.

use std::collections::{BTreeMap, HashMap, HashSet};

use twox_hash::XxHash3_64;

use super::{Recipe, Run, arithmetic};
use crate::error::ensure;
use crate::manifest::{Hashed, Operation, Part, Step};
use crate::{Digest, Error, Mismatch};

impl Run<'_> {
    pub(super) fn step(&mut self, index: usize, step: &Step) -> Result<Option<Mismatch>, Error> {
        if let Some(mismatch) = self.check_reads(index, step)? {
            return Ok(Some(mismatch));
        }
        let expected: HashMap<_, _> = step.wrote.iter().map(|w| (w.buffer, w.sha256)).collect();
        let mut reached = BTreeMap::new();
        for (number, tensor) in step.op.tensors().into_iter().enumerate() {
            reached.entry(tensor.buffer).or_insert(number);
        }
        // A quick hash will do to see that the others stay as they are. Forging it could only put
        // off the finding, since whatever follows is computed from the bytes that are really there.
        let checksum = |run: &Self, buffer| XxHash3_64::oneshot(run.buffers.bytes(buffer));
        let watched = self.writable(&step.op).into_iter();
        let watched = watched.filter(|buffer| self.compares() && !expected.contains_key(buffer));
        let before: HashMap<usize, u64> = watched.map(|b| (b, checksum(self, b))).collect();

        self.execute(index, &step.op)?;

        let differs = |buffer: &usize| match (expected.get(buffer), before.get(buffer)) {
            (Some(digest), _) => {
                self.compares() && Digest::of(self.buffers.bytes(*buffer)) != *digest
            }
            (None, before) => before.is_some_and(|&before| checksum(self, *buffer) != before),
        };
        let first = reached.iter().filter(|(buffer, _)| differs(buffer)).min_by_key(|(_, n)| **n);
        Ok(first.map(|(&buffer, &number)| {
            let expected = expected.get(&buffer).copied();
            let found = Digest::of(self.buffers.bytes(buffer));
            let what = match expected {
                Some(_) => "wrote other bits than were captured",
                None => "changed what the capture says it left alone",
            };
            self.mismatch(index, number, what, expected, found)
        }))
    }

    /// A step that is not recomputed holds only for the values that it read on the GPU. So does
    /// whatever the host program did after it had looked at a value.
    fn check_reads(&self, index: usize, step: &Step) -> Result<Option<Mismatch>, Error> {
        let (reads, reason) = match &step.op {
            Operation::Trusted { name, reads, .. } => {
                let reason = format!("step {index} (`{name}`) is trusted, and");
                ensure!(
                    self.compares() || reads.is_some(),
                    Refused,
                    "{reason} may depend on what you swapped"
                );
                (reads.as_deref().unwrap_or_default(), reason + " depends on what you swapped")
            }
            Operation::Read { name, reads } if self.compares() || index < self.epilogue => {
                let reason = format!(
                    "at step {index} (`{name}`) the host read a value that depends on what you \
                     swapped, so its later steps or outputs may have been others"
                );
                (&reads[..], reason)
            }
            _ => return Ok(None),
        };
        for (number, Hashed { tensor, sha256 }) in reads.iter().enumerate() {
            let found = Digest::of(&self.buffers.read(tensor)?);
            if found != *sha256 {
                ensure!(self.compares(), Refused, "{reason}");
                let what = "read other bits than were captured";
                return Ok(Some(self.mismatch(index, number, what, Some(*sha256), found)));
            }
        }
        Ok(None)
    }

    /// The buffers that it could change.
    fn writable(&self, operation: &Operation) -> HashSet<usize> {
        let mut tensors = operation.tensors();
        match operation {
            Operation::Launch(_) => {
                tensors.retain(|tensor| !self.buffers.is_read_only(tensor.buffer))
            }
            Operation::Matmul(product) => tensors = vec![&product.to],
            Operation::Copy { parts } => tensors = parts.iter().map(|part| &part.to).collect(),
            Operation::Trusted { results, .. } => {
                tensors = results.iter().map(|r| &r.tensor).collect()
            }
            Operation::Read { .. } => tensors.clear(),
            Operation::Fill { .. } => {}
        }
        tensors.into_iter().map(|tensor| tensor.buffer).collect()
    }

    fn execute(&mut self, index: usize, operation: &Operation) -> Result<(), Error> {
        let arch = self.capture.manifest.arch;
        match operation {
            Operation::Launch(launch) => {
                let hazards =
                    self.kernels.launch(index, launch, &mut self.buffers, self.options)?;
                self.report.hazards.extend(hazards);
            }
            Operation::Matmul(product) => {
                let recipe = Recipe::of(product, arch)?;
                let result = recipe.compute(product, &self.buffers, self.threads, self.options)?;
                self.buffers.write(&product.to, &result);
            }
            Operation::Copy { parts } => {
                for Part { from, to } in parts {
                    self.options.check_cancelled()?;
                    let elements = self.buffers.read(from)?.into_owned();
                    self.buffers
                        .write(to, &arithmetic::convert(elements, from.dtype, to.dtype, arch)?);
                }
            }
            Operation::Fill { to, element } => self.buffers.fill(to, &element.0),
            Operation::Read { .. } => {}
            Operation::Trusted { name, results, .. } => {
                for Hashed { tensor, sha256 } in results {
                    let stored = self.capture.archive.read(name, *sha256, tensor.bytes())?;
                    self.buffers.write(tensor, &stored);
                }
                *self.report.trusted_names.entry(name.clone()).or_default() += 1;
                self.report.trusted += 1;
                return Ok(());
            }
        }
        self.report.recomputed += 1;
        Ok(())
    }

    fn mismatch(
        &self,
        index: usize,
        number: usize,
        what: &str,
        expected: Option<Digest>,
        found: Digest,
    ) -> Mismatch {
        let manifest = &self.capture.manifest;
        let step = &manifest.steps[index];
        let (name, tensor) = (manifest.name_of(step), step.op.tensors()[number]);
        let buffer = tensor.buffer;
        Mismatch {
            kind: "step",
            name: name.to_owned(),
            step: Some(index),
            tensor: Some(number),
            buffer,
            expected,
            found,
            message: format!(
                "step {index} (`{name}`) {what}: tensor {index}:{number}, {tensor} in buffer {buffer}"
            ),
        }
    }
}
