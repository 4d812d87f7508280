//! Kernels and their launches.

use std::ffi::{CString, c_uint, c_void};
use std::ptr;
use std::sync::Mutex;

use bytemuck::Pod;
use ptxmath_arch::{ArchId, CudaVersion, Launch, Suffix};

use crate::device::Shared;
use crate::driver::{call, check};
use crate::{Buffer, Error, Module, sys};

/// The first driver with `cuFuncGetParamInfo`.
const REPORTS_PARAMETERS: CudaVersion = CudaVersion::new(12, 4);
/// The first driver with `cuLaunchKernelEx`.
const TAKES_ATTRIBUTES: CudaVersion = CudaVersion::new(11, 8);
/// No kernel has more bytes of parameters, and so no more parameters.
const MAX_PARAMETER_BYTES: usize = 32 * 1024;

/// The bytes of one kernel parameter.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a>(&'a [u8]);

impl<'a> Arg<'a> {
    /// A scalar, an array or a struct, by value.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self(bytemuck::bytes_of(value))
    }

    /// A parameter's bytes as the kernel reads them.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// A pointer to the start of a buffer.
    pub fn buffer(buffer: &'a Buffer) -> Self {
        Self(buffer.address_bytes())
    }
}

/// An entry point of a [`Module`].
#[derive(Debug)]
pub struct Kernel {
    module: Module,
    handle: Shared,
    name: String,
    parameter_sizes: Option<Vec<usize>>,
}

impl Module {
    /// The `.entry` with this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let missing = || Error::NoKernel(name.to_owned());
        let symbol = CString::new(name).map_err(|_| missing())?;
        let _current = self.0.device.enter()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the module is loaded, the name ends with a NUL, and the output is a live local.
        match unsafe { sys::cuModuleGetFunction(&mut handle, self.0.handle.0, symbol.as_ptr()) } {
            sys::CUDA_ERROR_NOT_FOUND => return Err(missing()),
            status => check("cuModuleGetFunction", status)?,
        }
        let mut kernel = Kernel {
            module: self.clone(),
            handle: Shared(handle),
            name: name.to_owned(),
            parameter_sizes: None,
        };
        if self.0.device.info().driver_cuda_version >= REPORTS_PARAMETERS {
            kernel.parameter_sizes = Some(kernel.query_parameter_sizes()?);
        }
        Ok(kernel)
    }
}

impl Kernel {
    fn query_parameter_sizes(&self) -> Result<Vec<usize>, Error> {
        let mut sizes = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the driver has this function, and the outputs are live locals.
            match unsafe {
                sys::cuFuncGetParamInfo(self.handle.0, sizes.len(), &mut offset, &mut size)
            } {
                sys::CUDA_ERROR_INVALID_VALUE => return Ok(sizes),
                status => check("cuFuncGetParamInfo", status)?,
            }
            sizes.push(size);
        }
    }

    /// Each parameter's size in bytes. `None` before driver 12.4.
    pub fn parameter_sizes(&self) -> Option<&[usize]> {
        self.parameter_sizes.as_deref()
    }

    /// The virtual architecture: the `.target` of the PTX that the kernel came from.
    /// The driver does not report a suffix.
    pub fn virtual_arch(&self) -> Result<ArchId, Error> {
        // The driver calls this the "PTX version", which it is not.
        self.arch(sys::CU_FUNC_ATTRIBUTE_PTX_VERSION)
    }

    /// The real architecture: what the loaded machine code is for.
    /// The driver does not report a suffix.
    pub fn real_arch(&self) -> Result<ArchId, Error> {
        self.arch(sys::CU_FUNC_ATTRIBUTE_BINARY_VERSION)
    }

    fn arch(&self, attribute: c_uint) -> Result<ArchId, Error> {
        let number = self.attribute(attribute)? as u32;
        ArchId::new(number, Suffix::Plain).map_err(|problem| Error::Driver {
            call: "cuFuncGetAttribute",
            status: format!("{number} is {problem}"),
        })
    }

    fn attribute(&self, attribute: c_uint) -> Result<i32, Error> {
        let _current = self.module.0.device.enter()?;
        let mut value = 0;
        // SAFETY: the function is loaded, and the output is a live local.
        unsafe { call!(cuFuncGetAttribute(&mut value, attribute, self.handle.0)) }?;
        Ok(value)
    }

    /// Queues the kernel and returns. A fault shows at the next copy or
    /// [`synchronize`](crate::Device::synchronize). It opts in to more than 48 KiB of shared
    /// memory by itself.
    pub fn launch(&self, launch: Launch, arguments: &[Arg<'_>]) -> Result<(), Error> {
        self.check_arguments(arguments)?;
        let _current = self.module.0.device.enter()?;
        self.allow_shared_bytes(launch.shared_bytes)?;

        // The driver reads as many arguments as the kernel has, each at its parameter's size.
        // Where those are unknown, zeros stand behind everything that it could reach.
        let slack = if self.parameter_sizes.is_some() { 0 } else { MAX_PARAMETER_BYTES };
        let mut bytes: Vec<u8> = Vec::new();
        let mut offsets = Vec::with_capacity(arguments.len() + slack);
        for Arg(argument) in arguments {
            offsets.push(bytes.len());
            bytes.extend_from_slice(argument);
        }
        offsets.resize(arguments.len() + slack, bytes.len());
        bytes.resize(bytes.len() + slack, 0);
        let start = bytes.as_mut_ptr();
        let mut pointers: Vec<*mut c_void> =
            offsets.iter().map(|&offset| start.wrapping_add(offset).cast()).collect();

        let arguments = if pointers.is_empty() { ptr::null_mut() } else { pointers.as_mut_ptr() };
        // SAFETY: every parameter has its bytes behind a pointer.
        unsafe { self.enqueue(launch, arguments) }
    }

    /// # Safety
    ///
    /// `arguments` has a pointer to the bytes of each parameter, which the driver copies at once.
    unsafe fn enqueue(&self, launch: Launch, arguments: *mut *mut c_void) -> Result<(), Error> {
        let ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]) = (launch.grid, launch.block);
        let mut attributes = launch_attributes(launch);
        if attributes.is_empty() {
            // SAFETY: the function is loaded, and the caller vouches for the arguments.
            return unsafe {
                call!(cuLaunchKernel(
                    self.handle.0,
                    grid_x,
                    grid_y,
                    grid_z,
                    block_x,
                    block_y,
                    block_z,
                    launch.shared_bytes,
                    ptr::null_mut(),
                    arguments,
                    ptr::null_mut(),
                ))
            };
        }
        if self.module.0.device.info().driver_cuda_version < TAKES_ATTRIBUTES {
            let status = format!("it needs a driver for CUDA {TAKES_ATTRIBUTES} or later");
            return Err(Error::Driver { call: "cuLaunchKernelEx", status });
        }
        let config = sys::LaunchConfig {
            grid: launch.grid,
            block: launch.block,
            shared_bytes: launch.shared_bytes,
            stream: ptr::null_mut(),
            attribute_count: attributes.len() as u32,
            attributes: attributes.as_mut_ptr(),
        };
        // SAFETY: as above. The driver has this function, and the attributes outlive the call.
        unsafe { call!(cuLaunchKernelEx(&config, self.handle.0, arguments, ptr::null_mut())) }
    }

    fn check_arguments(&self, arguments: &[Arg<'_>]) -> Result<(), Error> {
        let Some(sizes) = self.parameter_sizes() else { return Ok(()) };
        let kernel = || self.name.clone();
        if sizes.len() != arguments.len() {
            let (expected, given) = (sizes.len(), arguments.len());
            return Err(Error::ArgumentCount { kernel: kernel(), expected, given });
        }
        for (index, (&expected, Arg(argument))) in sizes.iter().zip(arguments).enumerate() {
            let given = argument.len();
            if given != expected {
                return Err(Error::ArgumentSize { kernel: kernel(), index, expected, given });
            }
        }
        Ok(())
    }

    fn allow_shared_bytes(&self, bytes: u32) -> Result<(), Error> {
        const LIMIT: c_uint = sys::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // Under the lock the limit only grows, so no thread lowers it beneath another's launch.
        static RAISING: Mutex<()> = Mutex::new(());
        if bytes == 0 {
            return Ok(());
        }
        let bytes = i32::try_from(bytes).unwrap_or(i32::MAX);
        let _raising = RAISING.lock();
        if bytes > self.attribute(LIMIT)? {
            // SAFETY: the function is loaded.
            unsafe { call!(cuFuncSetAttribute(self.handle.0, LIMIT, bytes)) }?;
        }
        Ok(())
    }
}

fn launch_attributes(launch: Launch) -> Vec<sys::LaunchAttribute> {
    use sys::{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
    let cluster = launch.cluster.map(|size| (CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, size));
    let cooperative = launch.is_cooperative.then_some((CU_LAUNCH_ATTRIBUTE_COOPERATIVE, [1, 0, 0]));
    // Both values are leading words of a union.
    let attribute = |(id, words): (_, [u32; 3])| {
        let mut value = [0; 16];
        value[..3].copy_from_slice(&words);
        sys::LaunchAttribute { id, padding: 0, value }
    };
    cluster.into_iter().chain(cooperative).map(attribute).collect()
}
