//! Calls generated functions in ptxmath-exec.

use ptxmath_exec::{ArchId, Control, Launch, Memory, Module, Options};

use crate::gpu::BLOCK;
use crate::inputs::Inputs;

/// As the sm_90 GPU that made the recordings runs it, whatever its target.
pub(crate) fn load(ptx: &impl ToString) -> Module {
    Module::new(&ptx.to_string(), Options::new().arch(ArchId::plain(90))).unwrap()
}

pub(crate) fn call(module: &Module, inputs: &Inputs) -> Result<Vec<u128>, String> {
    let (arrays, mut results) = (inputs.arrays(), vec![0; inputs.result_bytes()]);
    let arrays: Vec<&[u8]> = arrays.iter().map(Vec::as_slice).collect();
    (module.function(inputs.function.symbol()))
        .and_then(|f| f.call(&arrays, &mut [&mut results], &mut Memory::new(), Control::new()))
        .map_err(|error| error.to_string())?;
    Ok(inputs.results(&results))
}

/// Runs one of the kernels of [`crate::gpu::callers`].
pub(crate) fn launch(module: &Module, inputs: &Inputs) -> Vec<u128> {
    let (arrays, mut results) = (inputs.arrays(), vec![0_u8; inputs.result_bytes()]);
    let mut memory = Memory::new();
    let mut arguments: Vec<_> = arrays.iter().map(|array| memory.map(array).into()).collect();
    arguments.push(memory.map_mut(&mut results).into());
    let launch = Launch::linear((inputs.len() / BLOCK) as u32, BLOCK as u32);
    let kernel = module.kernel(&format!("map{}", inputs.function)).unwrap();
    kernel.launch(launch, &arguments, &mut memory, Control::new()).unwrap();
    inputs.results(&results)
}
