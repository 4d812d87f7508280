//! The GPU's side of `--compare-gpu`.

use std::fmt::Write;

use anyhow::{Context, ensure};
use ptxmath::ArchId;
use ptxmath_device::{Arg, Buffer, Device, Launch, Module};
use ptxmath_exec::{Address, Argument, Kernel};
use ptxmath_gen::Toolkit;
use ptxmath_syntax::{Space, Variable};

use crate::output;

const WRAPPER: &str = "ptxmath_compare_gpu";

pub(super) struct Gpu(Device);

impl Gpu {
    pub(super) fn open(index: usize) -> anyhow::Result<Self> {
        let device = Device::open(index)?;
        output::note!("comparing with {}", device.info().name);
        Ok(Self(device))
    }

    pub(super) fn arch(&self) -> ArchId {
        ArchId::plain(self.0.info().compute_capability.number())
    }

    fn load(&self, ptx: &str, fmad: bool) -> anyhow::Result<Module> {
        if fmad {
            return Ok(self.0.load_ptx(ptx)?);
        }
        let toolkit =
            Toolkit::find().context("the driver always fuses, so --no-fmad needs ptxas")?;
        let target = ptx.parse::<ptxmath_syntax::Module>()?.target;
        let arch = if target.number() == self.arch().number() { target } else { self.arch() };
        Ok(self.0.load_cubin(&toolkit.assemble(ptx, arch, &["--fmad=false"])?)?)
    }

    fn upload(&self, arrays: &[&[u8]]) -> anyhow::Result<Vec<Buffer>> {
        Ok(arrays.iter().map(|bytes| self.0.upload(bytes)).collect::<Result<_, _>>()?)
    }

    /// The arrays after the kernel has run.
    pub(super) fn launch(
        &self,
        (ptx, fmad): (&str, bool),
        kernel: &Kernel,
        launch: Launch,
        values: &[Argument],
        arrays: &[&[u8]],
    ) -> anyhow::Result<Vec<Vec<u8>>> {
        let buffers = self.upload(arrays)?;
        let on_gpu = |address: Address| {
            address.buffer_index().map_or(address, |at| Address::from_bits(buffers[at].address()))
        };
        let pairs = kernel.parameters().iter().zip(values);
        let bytes = pairs.map(|(parameter, value)| parameter.encode(&value.relocate(&on_gpu)));
        let bytes = bytes.collect::<Result<Vec<_>, _>>()?;
        let arguments: Vec<_> = bytes.iter().map(|bytes| Arg::bytes(bytes)).collect();
        self.load(ptx, fmad)?.kernel(kernel.name())?.launch(launch, &arguments)?;
        Ok(buffers.iter().map(Buffer::download).collect::<Result<_, _>>()?)
    }

    /// A function's results for `count` elements. An argument with one value serves them all.
    pub(super) fn call(
        &self,
        (ptx, fmad): (&str, bool),
        name: &str,
        count: usize,
        arguments: &[&[u8]],
    ) -> anyhow::Result<Vec<Vec<u8>>> {
        let syntax: ptxmath_syntax::Module = ptx.parse()?;
        let function = syntax.function(name).context("name the function itself, not an alias")?;
        ensure!(syntax.address_size == 64, "a GPU needs `.address_size 64`");
        let mut buffers = self.upload(arguments)?;
        for result in &function.results {
            buffers.push(self.0.zeroed(count * result.bytes() as usize)?);
        }
        if count > 0 {
            let wrapper = wrapper(function, count, arguments)?;
            let kernel = self
                .load(&format!("{}\n{wrapper}", ptx.trim_end_matches('\0')), fmad)?
                .kernel(WRAPPER)?;
            let launch = Launch::linear(count.div_ceil(128).try_into()?, 128);
            kernel.launch(launch, &buffers.iter().map(Arg::buffer).collect::<Vec<_>>())?;
        }
        Ok(buffers[arguments.len()..].iter().map(Buffer::download).collect::<Result<_, _>>()?)
    }
}

/// A kernel that calls `function` once in each thread. It takes an array for each parameter, and
/// then for each result.
fn wrapper(
    function: &ptxmath_syntax::Function,
    count: usize,
    arguments: &[&[u8]],
) -> anyhow::Result<String> {
    let variables: Vec<&Variable> = function.parameters.iter().chain(&function.results).collect();
    let (mut before, mut after) = (String::new(), String::new());
    for (index, variable) in variables.iter().enumerate() {
        let (size, ty, is_argument) = (variable.bytes(), variable.ty, index < arguments.len());
        let stride = if is_argument && arguments[index].len() as u64 == size { 0 } else { size };
        let text = if is_argument { &mut before } else { &mut after };
        writeln!(
            text,
            "ld.param.u64 %at, [array{index}]; mad.lo.u64 %at, %element, {stride}, %at;"
        )?;
        let declaration = if variable.space == Space::Reg {
            let access = if is_argument {
                format!("ld{ty} value{index}, [%at]")
            } else {
                format!("st{ty} [%at], value{index}")
            };
            writeln!(text, "{access};")?;
            format!(".reg {ty} value{index};\n")
        } else {
            let word = 1u64 << size.trailing_zeros().min(variable.align.trailing_zeros()).min(3);
            for (at, bits) in (0..size).step_by(word as usize).map(|at| (at, 8 * word)) {
                let places = [
                    format!(".global.b{bits}"),
                    format!("[%at+{at}]"),
                    format!(".param.b{bits}"),
                    format!("[value{index}+{at}]"),
                ];
                let [load, from, store, to] =
                    if is_argument { [0, 1, 2, 3] } else { [2, 3, 0, 1] }.map(|k| &places[k]);
                writeln!(text, "ld{load} %word, {from}; st{store} {to}, %word;")?;
            }
            match variable.dimensions[..] {
                [] => format!(".param {ty} value{index};\n"),
                _ => format!(".param .align {} .b8 value{index}[{size}];\n", variable.align),
            }
        };
        before.insert_str(0, &declaration);
    }
    let list = |prefix: &str, range: std::ops::Range<usize>| {
        output::joined(range.map(|index| format!("{prefix}{index}")))
    };
    let (inputs, all) = (arguments.len(), variables.len());
    let results =
        if all > inputs { format!("({}),", list("value", inputs..all)) } else { String::new() };
    Ok(format!(
        ".entry {WRAPPER}({}) {{
        .reg .b64 %element, %at, %word; .reg .b32 %block, %thread; .reg .pred %past;
        mov.u32 %block, %ctaid.x; mov.u32 %thread, %tid.x;
        cvt.u64.u32 %element, %thread; mad.wide.u32 %element, %block, 128, %element;
        setp.ge.u64 %past, %element, {count}; @%past ret;
        {{ {before} call {results} {}, ({});\n{after} }} }}\n",
        list(".param .u64 array", 0..all),
        function.name,
        list("value", 0..inputs),
    ))
}
