//! Tensor cores. `ptxmath-validate` compares Hopper's with the GPU's recording.

mod names;
mod products;
mod published;
mod random;
mod twins;

use ptxmath::ArchId;
use ptxmath::matrix::{Mma, TensorCore};
pub(crate) use random::{Case, Random};

use crate::Values;

fn core(name: &str, arch: u32) -> TensorCore {
    name.parse::<Mma>().unwrap().on(ArchId::plain(arch)).unwrap()
}

fn dot(core: TensorCore, a: &[u64], b: &[u64], c: u64) -> u64 {
    let [a_bytes, b_bytes, _] = core.operands().map(|ty| ty.bytes());
    core.dot(Values::new(a).column(a_bytes), Values::new(b).column(b_bytes), c).unwrap()
}
