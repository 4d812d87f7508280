//! Calls generated functions on a GPU, from kernels such as a JIT compiler would write.

use ptxmath_device::{Arg, Device, Launch, Module};
use ptxmath_gen::{Function, Library};

use crate::inputs::{Inputs, slot_bytes};

pub(crate) const BLOCK: usize = 256;

pub(crate) fn header(library: &Library) -> String {
    format!(".version {}\n.target {}\n.address_size 64\n", library.ptx_version(), library.target())
}

/// A module that declares each of the library's functions, and has a kernel to map it.
pub(crate) fn callers(library: &Library) -> String {
    header(library)
        + &library.functions().map(|f| f.ptx_prototype() + &kernel(f)).collect::<String>()
}

pub(crate) fn pasted(device: &Device, library: &Library) -> Module {
    let kernels: String = library.functions().map(kernel).collect();
    device.load_ptx(&(header(library) + &library.definitions() + &kernels)).unwrap()
}

pub(crate) fn inlined(device: &Device, library: &Library) -> Module {
    device.load_ptx(&library.paste_into(&callers(library)).unwrap()).unwrap()
}

pub(crate) fn linked(device: &Device, library: &Library) -> Module {
    device.load_cubin(&device.link(&[&callers(library), &library.to_string()]).unwrap()).unwrap()
}

/// `map___exps(array0, array1)`: the last array takes the results.
fn kernel(function: Function) -> String {
    let count = function.parameters().len();
    let types = function.parameters().iter().copied().chain([function.result()]);
    let (mut before, mut after) = (String::new(), String::new());
    for (k, ty) in types.enumerate() {
        let bytes = slot_bytes(ty);
        before += &format!(
            "{};\n.reg .b64 element{k};\nld.param.u64 element{k}, [array{k}];
            mad.wide.u32 element{k}, index, {bytes}, element{k};\n",
            ty.ptx_parameter(&format!("slot{k}")),
        );
        let (word, bits) = if bytes == 4 { ("narrow", 32) } else { ("wide", 64) };
        for offset in (0..bytes).step_by(8) {
            let (element, slot) = (format!("[element{k}+{offset}]"), format!("[slot{k}+{offset}]"));
            if k < count {
                before +=
                    &format!("ld.b{bits} {word}, {element}; st.param.b{bits} {slot}, {word};\n");
            } else {
                after +=
                    &format!("ld.param.b{bits} {word}, {slot}; st.b{bits} {element}, {word};\n");
            }
        }
    }
    let numbered =
        |prefix, count| Vec::from_iter((0..count).map(|k| format!("{prefix}{k}"))).join(", ");
    let (arrays, slots) = (numbered(".param .u64 array", count + 1), numbered("slot", count));
    format!(
        "\n.visible .entry map{function}({arrays}) {{
            .reg .b32 index, block, narrow;
            .reg .b64 wide;
            mov.u32 index, %tid.x;
            mov.u32 block, %ctaid.x;
            mad.lo.u32 index, block, {BLOCK}, index;
            {before}
            call (slot{count}), {function}, ({slots});
            {after}
            ret;
        }}\n"
    )
}

pub(crate) fn call(device: &Device, module: &Module, inputs: &Inputs) -> Vec<u128> {
    assert_eq!(inputs.len() % BLOCK, 0);
    let mut buffers: Vec<_> =
        inputs.arrays().iter().map(|array| device.upload(array).unwrap()).collect();
    buffers.push(device.zeroed(inputs.result_bytes()).unwrap());
    let launch = Launch::linear((inputs.len() / BLOCK) as u32, BLOCK as u32);
    let kernel = module.kernel(&format!("map{}", inputs.function)).unwrap();
    kernel.launch(launch, &Vec::from_iter(buffers.iter().map(Arg::buffer))).unwrap();
    inputs.results(&buffers.pop().unwrap().download::<u8>().unwrap())
}
