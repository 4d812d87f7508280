//! Launches on fixed inputs, which run alike on the CPU and on a GPU.

use ptxmath_device as gpu;
use ptxmath_exec::{Address, Argument, Control, Error, Launch, Memory, Module, Options, TensorMap};

#[derive(Clone)]
pub(crate) enum Input {
    /// A buffer's number and an offset in bytes. It also serves for a struct that holds just that.
    Pointer(usize, u64),
    Value(Argument),
    /// A struct's bytes, and the offsets at which the addresses of some buffers are added.
    Struct(Vec<u8>, Vec<(usize, usize)>),
}

#[derive(Clone)]
pub(crate) struct Step {
    /// The kernel's name, or the start of a part of it if it is mangled.
    pub(crate) kernel: String,
    /// Its module, if that is not the case's.
    pub(crate) ptx: Option<String>,
    pub(crate) launch: Launch,
    /// Parameters past the end of these are zeros.
    pub(crate) inputs: Vec<Input>,
}

#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) ptx: String,
    pub(crate) fmad: bool,
    pub(crate) optimise: bool,
    /// `None` is the executor's default.
    pub(crate) arch: Option<ptxmath::ArchId>,
    pub(crate) buffers: Vec<Vec<u8>>,
    /// A buffer that is zeroed afterwards, since it holds addresses.
    pub(crate) scratch: Option<usize>,
    pub(crate) steps: Vec<Step>,
}

impl Input {
    /// The map's address is an offset into the buffer.
    pub(crate) fn map(map: &TensorMap, buffer: usize) -> Self {
        Self::Struct(map.encode().unwrap().to_vec(), vec![(0, buffer)])
    }
}

impl Step {
    pub(crate) fn new(kernel: &str, launch: Launch, inputs: impl Into<Vec<Input>>) -> Self {
        Self { kernel: kernel.into(), ptx: None, launch, inputs: inputs.into() }
    }

    pub(crate) fn prepare(
        &self,
        module: &Module,
        address: impl Fn(usize) -> u64,
    ) -> Result<(ptxmath_exec::Kernel, Vec<Vec<u8>>), Error> {
        let mangled = module
            .kernel_names()
            .find(|name| name.starts_with("_Z") && name.contains(&self.kernel));
        let kernel = module.kernel(mangled.unwrap_or(&self.kernel))?;
        let encode =
            |(index, parameter): (usize, &ptxmath_exec::Parameter)| match self.inputs.get(index) {
                None => Ok(vec![0; parameter.bytes()]),
                Some(Input::Value(argument)) => parameter.encode(argument),
                Some(&Input::Pointer(buffer, offset)) => {
                    Ok((address(buffer) + offset).to_le_bytes().to_vec())
                }
                Some(Input::Struct(bytes, pointers)) => {
                    let mut bytes = bytes.clone();
                    for &(at, buffer) in pointers {
                        let word = bytes[at..].first_chunk_mut().unwrap();
                        *word = (u64::from_le_bytes(*word) + address(buffer)).to_le_bytes();
                    }
                    Ok(bytes)
                }
            };
        let arguments =
            kernel.parameters().iter().enumerate().map(encode).collect::<Result<_, _>>()?;
        Ok((kernel, arguments))
    }
}

impl Case {
    pub(crate) fn new(name: &str, ptx: String, buffers: Vec<Vec<u8>>, steps: Vec<Step>) -> Self {
        Self {
            name: name.into(),
            ptx,
            fmad: true,
            optimise: true,
            arch: None,
            buffers,
            scratch: None,
            steps,
        }
    }

    /// For [`crate::kernel_text`], with an output of zeros.
    pub(crate) fn simple(name: &str, ptx: String, launch: Launch, input: Vec<u8>) -> Self {
        let output = vec![0; 64 * (launch.grid[0] * launch.block[0]) as usize];
        let step = Step::new("k", launch, [Input::Pointer(0, 0), Input::Pointer(1, 0)]);
        Self::new(name, ptx, vec![output, input], vec![step])
    }

    /// The buffers afterwards.
    pub(crate) fn on_cpu(&self, control: Control) -> Result<Vec<Vec<u8>>, Error> {
        let (buffers, outcome) = self.run(control);
        outcome.map(|()| buffers)
    }

    /// The buffers afterwards, even if a launch fails.
    pub(crate) fn run(&self, control: Control) -> (Vec<Vec<u8>>, Result<(), Error>) {
        let mut buffers = self.buffers.clone();
        let outcome = self.launch(&mut buffers, control);
        (self.without_scratch(buffers), outcome)
    }

    fn launch(&self, buffers: &mut [Vec<u8>], control: Control) -> Result<(), Error> {
        let options = Options::new().fmad(self.fmad).optimise(self.optimise);
        let module = Module::new(&self.ptx, self.arch.map_or(options, |arch| options.arch(arch)))?;
        let mut memory = Memory::new();
        buffers.iter_mut().for_each(|buffer| _ = memory.map_mut(buffer));
        for step in &self.steps {
            let own = step.ptx.as_deref().map(str::parse::<Module>).transpose()?;
            let (kernel, arguments) = step.prepare(own.as_ref().unwrap_or(&module), |index| {
                Address::of_buffer(index).bits()
            })?;
            let arguments: Vec<Argument> = arguments.into_iter().map(Argument::Bytes).collect();
            kernel.launch(step.launch, &arguments, &mut memory, control)?;
        }
        Ok(())
    }

    fn without_scratch(&self, mut buffers: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        self.scratch.inspect(|&buffer| buffers[buffer].fill(0));
        buffers
    }

    /// `loaded` is this case's PTX on the device.
    pub(crate) fn on_gpu(&self, device: &gpu::Device, loaded: &gpu::Module) -> Vec<Vec<u8>> {
        let module: Module = self.ptx.parse().unwrap();
        let buffers: Vec<_> =
            self.buffers.iter().map(|bytes| device.upload(bytes).unwrap()).collect();
        for step in &self.steps {
            let own =
                step.ptx.as_ref().map(|ptx| (ptx.parse().unwrap(), device.load_ptx(ptx).unwrap()));
            let (module, loaded) =
                own.as_ref().map_or((&module, loaded), |(module, loaded)| (module, loaded));
            let (kernel, arguments) =
                step.prepare(module, |index| buffers[index].address()).unwrap();
            let arguments: Vec<_> = arguments.iter().map(|bytes| gpu::Arg::bytes(bytes)).collect();
            loaded.kernel(kernel.name()).unwrap().launch(step.launch, &arguments).unwrap();
            device.synchronize().unwrap_or_else(|error| panic!("{}: {error}", self.name));
        }
        self.without_scratch(buffers.iter().map(|buffer| buffer.download().unwrap()).collect())
    }
}
