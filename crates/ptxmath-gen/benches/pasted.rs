//! The time of a pasted `___exps` on the GPU, as a ratio to `expf` in the same kernel.

use std::time::Duration;

use anyhow::Context;
use ptxmath_device::{Arg, Device, Launch};
use ptxmath_gen::{Options, Toolkit};

/// With many rounds the kernel is bound by arithmetic, and with one by memory.
const KERNEL: &str = r#"
extern "C" __device__ float ___exps(float);
extern "C" __global__ void repeat(float* values) {
    float& value = values[blockIdx.x * blockDim.x + threadIdx.x];
    float x = value;
    #pragma unroll 8
    for (int round = 0; round < ROUNDS; round++) x = EXP(-x);
    value = x;
}"#;

const VALUES: u32 = 1 << 26;

fn main() -> anyhow::Result<()> {
    let device = match Device::open(0) {
        Err(error) if error.is_no_gpu() => {
            eprintln!("not measured: {error}");
            return Ok(());
        }
        device => device?,
    };
    let toolkit = Toolkit::find()?;
    let options = Options::new(device.info().compute_capability.to_arch_id());
    let library = toolkit.generate(&["___exps".parse()?], &options)?;
    let values = device.zeroed(4 * VALUES as usize)?;
    for rounds in [1, 256] {
        let compile = |function: &str| {
            let mut options = options.clone();
            options.extra_flags = vec![format!("-DEXP={function}"), format!("-DROUNDS={rounds}")];
            toolkit.compile("repeat.cu", KERNEL, &options)
        };
        let caller = compile("___exps")?;
        let entry = &caller[caller.find(".visible .entry").context("no kernel")?..];
        let mut kernels = Vec::new();
        for ptx in [compile("expf")?, library.paste_into(&caller)?, format!("{library}{entry}")] {
            kernels.push(device.load_ptx(&ptx)?.kernel("repeat")?);
        }
        let mut best = [Duration::MAX; 3];
        for _ in 0..30 {
            for (kernel, best) in kernels.iter().zip(&mut best) {
                let launch =
                    || kernel.launch(Launch::linear(VALUES / 256, 256), &[Arg::buffer(&values)]);
                *best = device.time(launch)?.min(*best);
            }
        }
        let [_, inlined, called] = best.map(|time| time.div_duration_f64(best[0]));
        println!(
            "{}, {rounds} a thread: expf {:?}; ___exps {inlined:.3}x inlined, {called:.3}x called",
            device.info().name,
            best[0],
        );
    }
    Ok(())
}
