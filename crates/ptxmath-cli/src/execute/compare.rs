//! Shows arrays, and where the CPU's differ from the GPU's.

use std::io::{self, Write};

use ptxmath::Type;

use crate::{output, value};

const SHOWN: usize = 8;

/// Little-endian bytes, as bits of a type or else as they lie in memory.
pub(super) fn bits(bytes: &[u8], ty: Option<Type>) -> String {
    match ty {
        Some(ty) => value::hex(word(bytes), ty),
        None => output::joined(
            bytes
                .chunks(4)
                .map(|part| format!("{:#0width$x}", word(part), width = 2 + 2 * part.len())),
        ),
    }
}

pub(super) fn shown(bytes: &[u8], ty: Option<Type>) -> String {
    ty.map_or_else(|| format!("{{{}}}", bits(bytes, None)), |ty| value::format(word(bytes), ty))
}

fn word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// An array's elements as the CPU and the GPU left them.
pub(super) struct Comparison<'a> {
    pub(super) name: String,
    pub(super) ty: Option<Type>,
    pub(super) size: usize,
    pub(super) cpu: &'a [u8],
    pub(super) gpu: &'a [u8],
}

impl Comparison<'_> {
    /// Says whether they are equal.
    pub(super) fn report(&self, out: &mut impl Write) -> io::Result<bool> {
        let pairs = self.cpu.chunks(self.size).zip(self.gpu.chunks(self.size)).enumerate();
        let (count, differing) = (pairs.len(), pairs.filter(|(_, (cpu, gpu))| cpu != gpu));
        let wrong = differing.clone().count();
        writeln!(out, "{}: {wrong} of {count} elements differ from the GPU's", self.name)?;
        for (index, (cpu, gpu)) in differing.take(SHOWN) {
            let [cpu, gpu] = [cpu, gpu]
                .map(|bytes| format!("{} {}", bits(bytes, self.ty), shown(bytes, self.ty)));
            writeln!(out, "  [{index}]  CPU {cpu}  GPU {gpu}")?;
        }
        Ok(wrong == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_are_of_bits_and_the_first_are_shown() {
        let (cpu, gpu) = ([f32::NAN, 0.0, 1.0], [f32::NAN, -0.0, 1.0]);
        let (cpu, gpu) = (bytemuck::cast_slice(&cpu), bytemuck::cast_slice(&gpu));
        let mut out = Vec::new();
        let comparison = Comparison { name: "y".into(), ty: Some(Type::F32), size: 4, cpu, gpu };
        assert!(!comparison.report(&mut out).unwrap());
        let wanted = "y: 1 of 3 elements differ from the GPU's\n  [1]  CPU 0x00000000 0.0  GPU 0x80000000 -0.0\n";
        assert_eq!(String::from_utf8(out).unwrap(), wanted);
    }
}
