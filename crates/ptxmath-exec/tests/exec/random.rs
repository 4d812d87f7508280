//! Seeded numbers that stay the same on every host and in every release, as recordings need.

use ptxmath::{DEFAULT_ARCH, Instruction};

/// SplitMix64.
pub(crate) struct Random(u64);

fn mix(mut x: u64) -> u64 {
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    parts.into_iter().flat_map(|part| part.chunks(8)).fold(1, |digest, bytes| {
        mix(bytes.iter().fold(digest, |word, &byte| word.rotate_left(8) ^ u64::from(byte)))
    })
}

impl Random {
    pub(crate) fn named(name: &str) -> Self {
        Self(digest([name.as_bytes()]))
    }

    pub(crate) fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.0)
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    pub(crate) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Bell-shaped between -8 and 8.
    pub(crate) fn real(&mut self) -> f64 {
        (0..4).map(|_| (self.bits() as i64) as f64 / (1u64 << 62) as f64).sum()
    }

    pub(crate) fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.bits() as u8).collect()
    }

    /// `ty` is a scalar float type in PTX's spelling.
    pub(crate) fn reals(&mut self, ty: &str, count: usize) -> Vec<u8> {
        let reals: Vec<u64> = (0..count).map(|_| self.real().to_bits()).collect();
        if ty == "f64" {
            return bytemuck::cast_slice(&reals).to_vec();
        }
        let convert: Instruction = format!("cvt.rn.{ty}.f64").parse().unwrap();
        let (evaluator, size) = (convert.on(DEFAULT_ARCH).unwrap(), convert.results()[0].bytes());
        let narrow =
            |real| evaluator.eval(&[real]).unwrap()[0].to_le_bytes().into_iter().take(size);
        reals.into_iter().flat_map(narrow).collect()
    }
}
