//! Compiles a user's own CUDA source, which may include the toolkit's headers, to PTX.

use ptxmath_gen::{ArchId, Options, Toolkit};

const SOURCE: &str = r#"
#include <cuda_fp16.h>
extern "C" __global__ void silu(__half* values) {
    float x = values[threadIdx.x];
    values[threadIdx.x] = x / (1 + expf(-x));
}"#;

fn main() -> anyhow::Result<()> {
    print!("{}", run(&Toolkit::find()?)?);
    Ok(())
}

pub(crate) fn run(toolkit: &Toolkit) -> anyhow::Result<String> {
    let mut options = Options::new(ArchId::plain(90));
    options.fast_math = true;
    Ok(toolkit.compile("silu.cu", SOURCE, &options)?)
}
